//! An endpoint with its placeholders filled: the next request of a series.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::{Method, Url};
use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::Value;
use crate::ingest::extract::Series;
use crate::ingest::extract::http::{FORM, Http, Request, form, set_param};
use crate::project::config;
use crate::project::ingest::{Endpoint, Load, Slot, is_url, placeholders};

/// What would change the meaning of a URL. A slash stays, as in `owner/name`.
const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b'#').add(b'&').add(b'+').add(b'\\');

pub type Bindings = Vec<(String, Value<'static>)>;

pub struct Draft<'a> {
    pub url: Url,
    endpoint: &'a Endpoint,
    /// A URL that the user wrote in full.
    trusted: Option<Url>,
    json: Option<Json>,
    data: Option<Json>,
    headers: Vec<(String, String)>,
}

impl<'a> Draft<'a> {
    pub fn new(
        http: &Http<'_>,
        load: &Load,
        endpoint: &'a Endpoint,
        mut bindings: Bindings,
        series: &Series,
    ) -> Result<Self> {
        if let Some((rule, window)) = load.incremental.as_ref().zip(series.window.as_ref()) {
            let values = [
                ("start_value", &window.start),
                ("last_value", &window.last),
                ("initial_value", &rule.initial_value),
                ("end_value", &window.end),
            ];
            bindings.extend(
                values.map(|(name, it)| {
                    (format!("incremental.{name}"), it.clone().unwrap_or_default())
                }),
            );
        }
        let path = fill_path(&endpoint.path, &bindings)?;
        let mut url = http.resolve(&path)?;
        let fixed = endpoint.path.split('{').next().unwrap_or_default();
        let names_origin = fixed == endpoint.path || fixed.matches('/').count() > 2;
        let trusted = (is_url(fixed) && names_origin).then(|| url.clone());
        for (name, value) in pairs(&fill(&endpoint.params.clone().into(), &bindings)) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        let headers: Map<_, _> =
            endpoint.headers.iter().map(|(name, it)| (name.clone(), it.as_str().into())).collect();
        Ok(Self {
            url,
            endpoint,
            trusted,
            json: endpoint.json.as_ref().map(|body| fill(body, &bindings)),
            data: endpoint.data.as_ref().map(|body| fill(body, &bindings)),
            headers: pairs(&fill(&headers.into(), &bindings)),
        })
    }

    pub fn set(&mut self, slot: &Slot, value: Json) {
        match slot {
            Slot::Param(name) => set_param(&mut self.url, name, Some(&config::text(&value))),
            Slot::Body(keys) => {
                *keys.iter().fold(self.json.get_or_insert_default(), |inner, key| {
                    if !inner.is_object() {
                        *inner = Map::new().into();
                    }
                    &mut inner[key]
                }) = value;
            }
        }
    }

    pub fn request(&self) -> Request<'_> {
        let body = match (&self.json, &self.data) {
            (Some(json), _) => Some(("application/json", json.to_string())),
            (_, Some(Json::String(text))) => Some(("text/plain", text.clone())),
            (_, data) => data.as_ref().map(|fields| (FORM, form(&pairs(fields)))),
        };
        Request {
            method: if self.endpoint.is_post { Method::POST } else { Method::GET },
            body,
            headers: self.headers.clone(),
            auth: self.endpoint.auth.as_ref(),
            trusted: self.trusted.as_ref(),
            ..Request::get(self.url.clone())
        }
    }
}

/// A list repeats its name, and null leaves it out.
fn pairs(mapping: &Json) -> Vec<(String, String)> {
    let entries = mapping.as_object().into_iter().flatten();
    let each =
        entries.flat_map(|(name, values)| config::items(values).iter().map(move |it| (name, it)));
    each.filter(|(_, it)| !it.is_null())
        .map(|(name, it)| (name.clone(), config::text(it)))
        .collect()
}

fn lookup<'b>(bindings: &'b Bindings, name: &str) -> Option<&'b Value<'static>> {
    bindings.iter().find(|(known, _)| known == name).map(|(_, value)| value)
}

/// Replaces in one pass, so that a value which holds braces stays as it is.
fn substitute(text: &str, bindings: &Bindings, spell: impl Fn(&Value<'_>) -> String) -> String {
    let mut pieces = text.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |filled, piece| {
        match piece.split_once('}').and_then(|(name, rest)| Some((lookup(bindings, name)?, rest))) {
            Some((Value::Null, rest)) => filled + rest,
            Some((value, rest)) => filled + &spell(value) + rest,
            None => filled + "{" + piece,
        }
    })
}

/// A placeholder that is the whole of a string keeps its value's type. One with no value, as a
/// cursor has at first, makes the string null.
fn fill(template: &Json, bindings: &Bindings) -> Json {
    match template {
        Json::String(text) => {
            let whole =
                text.strip_prefix('{').and_then(|rest| lookup(bindings, rest.strip_suffix('}')?));
            let is_unset =
                placeholders(text).any(|name| lookup(bindings, name).is_some_and(Value::is_null));
            match whole {
                Some(value) => value.into(),
                None if is_unset => Json::Null,
                None => substitute(text, bindings, |value| value.to_string()).into(),
            }
        }
        Json::Array(items) => items.iter().map(|item| fill(item, bindings)).collect(),
        Json::Object(entries) => {
            entries.iter().map(|(key, it)| (key.clone(), fill(it, bindings))).collect()
        }
        other => other.clone(),
    }
}

fn fill_path(template: &str, bindings: &Bindings) -> Result<String> {
    let path = substitute(template, bindings, |value| match value.to_string() {
        link if is_url(&link) && template.starts_with('{') => link,
        text => utf8_percent_encode(&text, RESERVED).to_string(),
    });
    if path.split('/').any(|part| part == "..") && !template.contains("..") {
        return Err(Diagnostic::error(format!("a value would lead the path {template} elsewhere")));
    }
    Ok(path)
}
