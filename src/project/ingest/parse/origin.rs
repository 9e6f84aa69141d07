//! Where a source's records come from: an API, files or a database.

use std::sync::Arc;

use encoding_rs::Encoding;

use super::KINDS;
use crate::diagnostic::Result;
use crate::formats::csv;
use crate::formats::records::Value;
use crate::formats::yaml::Yaml;
use crate::project::ingest::{
    Client, Endpoint, Files, Format, Origin, Query, RepeatedRows, Rest, is_url, placeholders,
};
use crate::project::schema::{self, source as keys};
use crate::project::section::Section;
use crate::warehouse::quote_identifier;

const CURSOR_VALUES: [&str; 4] = ["start_value", "initial_value", "last_value", "end_value"];

/// How many series a `parallelized` resource has under way.
const PARALLEL_SERIES: usize = 8;

/// The one of `client`, `files` and `database` that a source has.
pub struct Origins<'a> {
    pub section: Section<'a>,
    shared: Shared,
}

enum Shared {
    Api(Arc<Client>),
    Files(Arc<Client>),
    Database(Box<tokio_postgres::Config>),
}

impl<'a> Origins<'a> {
    pub fn parse(top: Section<'a>, secrets: &mut Vec<String>) -> Result<Self> {
        let found: Vec<_> = KINDS.iter().filter_map(|kind| top.get(kind)).collect();
        let [section] = found[..] else {
            return Err(top.error("a source needs exactly one of `client`, `files` and `database`"));
        };
        let shared = match section.key {
            "client" => {
                let base = section.keep_to(&schema::rest::CLIENT)?.require("base_url")?;
                if !is_url(&base.text()?) {
                    return Err(base.must_be("a URL such as https://api.example.com"));
                }
                Shared::Api(Arc::new(Client::parse(section, base.text()?)?))
            }
            "files" => {
                section.keep_to(&keys::FILES)?;
                Shared::Files(Arc::new(Client::parse(section, section.text_or("base_path", "")?)?))
            }
            _ => {
                let connection = connection(section)?;
                let password = connection.get_password().map(String::from_utf8_lossy);
                secrets.extend(password.map(String::from));
                Shared::Database(Box::new(connection))
            }
        };
        Ok(Self { section, shared })
    }

    pub fn resource_shape(&self) -> &'static schema::Shape {
        match self.shared {
            Shared::Api(_) => &keys::API_RESOURCE,
            Shared::Files(_) => &keys::FILE_RESOURCE,
            Shared::Database(_) => &keys::DATABASE_RESOURCE,
        }
    }

    pub fn of(
        &self,
        resource: Section<'_>,
        name: &str,
        cursor: Option<Section<'_>>,
    ) -> Result<Origin> {
        Ok(match &self.shared {
            Shared::Api(client) => Origin::Rest(self.rest(client, resource, name, cursor)?.into()),
            Shared::Files(client) => Origin::Files(self.files(client, resource)?),
            Shared::Database(connection) => {
                let sql = match (resource.get("query"), resource.get("table")) {
                    (Some(query), Some(_)) => {
                        return Err(query.error("give `table` or `query`, not both"));
                    }
                    (Some(query), None) => query.text()?.trim().trim_end_matches(';').to_owned(),
                    (None, _) => {
                        let table = resource.text_or("table", name)?;
                        let parts: Vec<_> = table.split('.').map(quote_identifier).collect();
                        format!("select * from {}", parts.join("."))
                    }
                };
                Origin::Database(Box::new(Query { connection: (**connection).clone(), sql }))
            }
        })
    }

    fn rest(
        &self,
        client: &Arc<Client>,
        resource: Section<'_>,
        name: &str,
        cursor: Option<Section<'_>>,
    ) -> Result<Rest> {
        let empty = Yaml { line: resource.yaml.line, value: super::Shape::Map(Vec::new()) };
        let section = resource.get("endpoint").unwrap_or(Section { yaml: &empty, ..resource });
        let mut endpoint = Endpoint::parse(section, self.section, name)?;
        // dlt's older spellings become placeholders.
        for param in section.read("params", Section::entries)?.into_iter().flatten() {
            let placeholder = match param.read("type", Section::text)?.as_deref() {
                Some("incremental") => "{incremental.start_value}".to_owned(),
                Some("resolve") => {
                    param.keep_to(&schema::rest::PARENT_FIELD)?;
                    let (parent, field) = (param.require("resource")?, param.require("field")?);
                    format!("{{resources.{}.{}}}", parent.text()?, field.text()?)
                }
                _ => continue,
            };
            endpoint.params[param.key] = placeholder.into();
        }
        // A parameter that the path names goes there instead.
        endpoint.params.retain(|key, value| {
            let (before, slot) = (endpoint.path.clone(), format!("{{{key}}}"));
            let text = crate::project::config::text(value);
            endpoint.path = before.replace(&slot, &text);
            !before.contains(&slot)
        });
        for (key, value) in [("start_param", "start_value"), ("end_param", "end_value")] {
            if let Some(param) = cursor.and_then(|cursor| cursor.get(key)) {
                endpoint.params.insert(param.text()?, format!("{{incremental.{value}}}").into());
            }
        }
        let is_parallel = resource.read("parallelized", Section::flag)? == Some(true);
        let concurrency =
            self.section.read("concurrency", Section::number::<std::num::NonZeroU8>)?;
        let usual = if is_parallel { PARALLEL_SERIES } else { 1 };
        Ok(Rest {
            client: Arc::clone(client),
            endpoint,
            parent: None,
            include_from_parent: (resource.read("include_from_parent", Section::texts)?)
                .unwrap_or_default(),
            concurrency: concurrency.map_or(usual, |limit| limit.get().into()),
        })
    }

    fn files(&self, client: &Arc<Client>, resource: Section<'_>) -> Result<Files> {
        let setting = |key| resource.get(key).or(self.section.get(key));
        let text = |key| setting(key).map(Section::text).transpose();
        let base = client.base_url.trim_end_matches('/');
        let place = |path: String| match base.is_empty() || is_url(&path) || path.starts_with('/') {
            true => path,
            false => format!("{base}/{path}"),
        };
        let delimiter = |written: Section<'_>| match written.text()?.as_bytes() {
            [delimiter] => Ok(*delimiter),
            b"\\t" => Ok(b'\t'),
            _ => Err(written.must_be("one ASCII character")),
        };
        let encoding = |label: Section<'_>| {
            Encoding::for_label(label.text()?.as_bytes())
                .ok_or_else(|| label.must_be("the name of an encoding, such as windows-1252"))
        };
        let separator = |written: Section<'_>| written.choice(&[(".", '.'), (",", ',')]);
        let repeats = [("skip", RepeatedRows::Skip), ("keep", RepeatedRows::Keep)];
        Ok(Files {
            patterns: resource.require("path")?.texts()?.into_iter().map(place).collect(),
            client: Arc::clone(client),
            format: setting("format").map(|name| name.choice(&Format::EXTENSIONS)).transpose()?,
            csv: csv::Options {
                delimiter: setting("delimiter").map(delimiter).transpose()?,
                decimal_separator: setting("decimal_separator").map(separator).transpose()?,
                date_format: text("date_format")?,
                skip_rows: setting("skip_rows").map(Section::number).transpose()?,
                header_rows: setting("header_rows").map(Section::number).transpose()?,
                skip_footer: setting("skip_footer").map(Section::number).transpose()?,
                ..csv::Options::default()
            },
            encoding: setting("encoding").map(encoding).transpose()?,
            sheet: text("sheet")?,
            repeated_rows: setting("repeated_rows").map(|it| it.choice(&repeats)).transpose()?,
            data_selector: setting("data_selector").map(Section::json_path).transpose()?,
        })
    }
}

/// A URL, alone or under `url`; or its parts, named as in a dbt profile.
fn connection(section: Section<'_>) -> Result<tokio_postgres::Config> {
    const PARTS: [&str; 6] = ["host", "port", "user", "password", "dbname", "sslmode"];
    let mut url = Some(section);
    if section.is_mapping() {
        section.keep_to(&keys::CONNECTION)?;
        section.read("type", |kind| kind.choice(&[("postgres", ()), ("postgresql", ())]))?;
        url = section.get("url");
    }
    let written = match url {
        Some(_) if PARTS.iter().any(|part| section.has(part)) => {
            return Err(section.error("give the database's `url` or its parts, not both"));
        }
        Some(url) => url.text()?,
        None => {
            let pair = |part: Section<'_>| {
                let value = part.text()?.replace('\\', "\\\\").replace('\'', "\\'");
                Ok(format!("{}='{value}' ", part.key))
            };
            section.require("host")?;
            PARTS.iter().filter_map(|part| section.get(part)).map(pair).collect::<Result<_>>()?
        }
    };
    // A certificate is always verified, so these ask for nothing more.
    let written = written.replace("verify-full", "require").replace("verify-ca", "require");
    written.parse().map_err(|_| {
        (section.error("the database's address cannot be read"))
            .hint("write it as postgresql://USER:PASSWORD@HOST:5432/NAME")
    })
}

/// A cursor may stand on the resource, on its endpoint, or in a parameter.
pub fn find_incremental(resource: Section<'_>) -> Option<Section<'_>> {
    let endpoint = resource.get("endpoint");
    let in_params = || {
        let mut params = endpoint?.get("params")?.entries().ok()?;
        params.find(|param| param.yaml.get("type").and_then(Yaml::as_str) == Some("incremental"))
    };
    resource.get("incremental").or_else(|| endpoint?.get("incremental")).or_else(in_params)
}

/// Checks that every placeholder can be filled, and gives the parent resource that they name.
pub fn check_placeholders(
    resource: Section<'_>,
    rest: &Rest,
    for_each: &[(String, Value<'_>)],
    cursor: Option<Section<'_>>,
) -> Result<Option<String>> {
    let (section, endpoint) = (resource.get("endpoint").unwrap_or(resource), &rest.endpoint);
    let names = endpoint.placeholders();
    let mut parent: Option<&str> = None;
    for name in &names {
        let is_in_path = placeholders(&endpoint.path).any(|other| other == name);
        let unknown = section.error(format!("nothing fills the placeholder `{{{name}}}`"));
        match name.splitn(3, '.').collect::<Vec<_>>()[..] {
            ["resources", named, _] if *parent.get_or_insert(named) == named => {}
            ["resources", _, _] => return Err(section.error("a resource can have only one parent")),
            ["incremental", ..] if cursor.is_none() => {
                return Err(unknown.hint("give the resource an `incremental` with a `cursor_path`"));
            }
            ["incremental", value] if CURSOR_VALUES.contains(&value) => {}
            ["incremental", value] => return Err(unknown.suggest(value, CURSOR_VALUES)),
            _ if for_each.iter().any(|(key, _)| key == name) => {}
            // Elsewhere braces may be the API's own, as in GraphQL.
            [first, ..] if is_in_path || first == "resources" => {
                let known = for_each.iter().map(|(key, _)| key.as_str());
                return Err(unknown.hint("list its values under `for_each`").suggest(name, known));
            }
            _ => {}
        }
    }
    match resource.get("include_from_parent") {
        Some(written) if parent.is_none() => Err(written
            .error("this resource has no parent")
            .hint("name one with a placeholder such as {resources.issues.id}")),
        _ => Ok(parent.map(str::to_owned)),
    }
}
