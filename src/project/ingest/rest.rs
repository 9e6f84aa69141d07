//! The settings of HTTP requests: the client, its credentials, endpoints and their paging.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Map, Value as Json, json};

use super::placeholders;
use crate::diagnostic::Result;
use crate::formats::records::JsonPath;
use crate::project::schema::{Shape, rest as keys};
use crate::project::section::Section;

pub struct Client {
    pub base_url: String,
    pub headers: Vec<(String, String)>,
    pub auth: Option<Auth>,
    pub max_attempts: u32,
    /// The first wait after a failure. Each later one is twice as long.
    pub retry_delay: Duration,
    /// The longest silence to put up with.
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum Auth {
    Bearer(String),
    ApiKey { name: String, key: String, in_query: bool },
    Basic { username: String, password: String },
    OAuth2 { token_url: String, form: Vec<(String, String)>, lifetime: Duration },
}

pub struct Endpoint {
    pub path: String,
    pub is_post: bool,
    pub params: Map<String, Json>,
    pub json: Option<Json>,
    /// A form's fields, or text to send as it is.
    pub data: Option<Json>,
    pub headers: Vec<(String, String)>,
    pub auth: Option<Auth>,
    /// Unset, the first response decides.
    pub paginator: Option<Paginator>,
    pub data_selector: Option<JsonPath>,
    pub ignored: Vec<Ignored>,
}

/// A response that ends a series quietly.
pub struct Ignored {
    pub status: Option<u16>,
    pub content: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Paginator {
    SinglePage,
    HeaderLink { relation: String },
    JsonLink { path: JsonPath },
    HeaderCursor { header: String, slot: Slot },
    Cursor { path: JsonPath, slot: Slot, has_more: Option<JsonPath>, stops_when_empty: bool },
    Counter(Counter),
}

/// Paging by offset or by page number.
#[derive(Clone, Debug)]
pub struct Counter {
    pub slot: Slot,
    pub first: i64,
    /// The number of the very first page or record.
    pub base: i64,
    /// For offsets: where the page's size goes, and that size.
    pub limit: Option<(Slot, i64)>,
    pub maximum: Option<i64>,
    pub total: Option<JsonPath>,
    pub has_more: Option<JsonPath>,
    pub stops_when_empty: bool,
}

/// Where in a request a paging value goes.
#[derive(Clone, Debug)]
pub enum Slot {
    Param(String),
    Body(Vec<String>),
}

fn seconds(section: Section<'_>) -> Result<Duration> {
    let seconds = section.number::<f64>().ok().filter(|seconds| *seconds < 1e9);
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .ok_or_else(|| section.must_be("a number of seconds"))
}

fn pairs(section: Section<'_>) -> Result<Vec<(String, String)>> {
    section.entries()?.map(|entry| Ok((entry.key.to_owned(), entry.text()?))).collect()
}

impl Client {
    pub(super) fn parse(section: Section<'_>, base_url: String) -> Result<Self> {
        Ok(Self {
            base_url,
            headers: section.read("headers", pairs)?.unwrap_or_default(),
            auth: section.read("auth", Auth::parse)?,
            max_attempts: section.read("max_attempts", Section::number)?.unwrap_or(5),
            retry_delay: section.read("retry_delay", seconds)?.unwrap_or(Duration::from_secs(1)),
            timeout: section.read("timeout", seconds)?.unwrap_or(Duration::from_secs(60)),
        })
    }
}

impl Auth {
    fn parse(section: Section<'_>) -> Result<Self> {
        type Read = fn(Section<'_>) -> Result<Auth>;
        let kinds: [(&str, Read); 4] = [
            ("bearer", Self::bearer),
            ("api_key", Self::api_key),
            ("http_basic", Self::basic),
            ("oauth2_client_credentials", Self::oauth2),
        ];
        let read = section.read("type", |kind| kind.choice(&kinds))?;
        read.unwrap_or(Self::bearer)(section)
    }

    fn bearer(section: Section<'_>) -> Result<Self> {
        section.keep_to(&keys::BEARER)?.require("token")?.text().map(Self::Bearer)
    }

    fn api_key(section: Section<'_>) -> Result<Self> {
        section.keep_to(&keys::API_KEY)?;
        let places = [("header", false), ("query", true), ("param", true)];
        Ok(Self::ApiKey {
            name: section.text_or("name", "Authorization")?,
            key: section.require("api_key")?.text()?,
            in_query: section.read("location", |place| place.choice(&places))?.unwrap_or(false),
        })
    }

    fn basic(section: Section<'_>) -> Result<Self> {
        section.keep_to(&keys::HTTP_BASIC)?;
        let username = section.require("username")?.text()?;
        Ok(Self::Basic { username, password: section.text_or("password", "")? })
    }

    fn oauth2(section: Section<'_>) -> Result<Self> {
        section.keep_to(&keys::OAUTH2)?;
        let mut form = vec![("grant_type".to_owned(), "client_credentials".to_owned())];
        for key in ["client_id", "client_secret"] {
            form.push((key.to_owned(), section.require(key)?.text()?));
        }
        for (key, value) in section.read("access_token_request_data", pairs)?.unwrap_or_default() {
            form.retain(|(other, _)| *other != key);
            form.push((key, value));
        }
        let lifetime =
            section.read("default_token_expiration", seconds)?.unwrap_or(Duration::from_secs(3600));
        Ok(Self::OAuth2 { token_url: section.require("access_token_url")?.text()?, form, lifetime })
    }
}

impl Endpoint {
    /// The names between braces in any of its parts, each once.
    pub fn placeholders(&self) -> BTreeSet<String> {
        let parts = json!([self.path, self.params, self.json, self.data, self.headers]);
        placeholders(&parts.to_string()).map(str::to_owned).collect()
    }

    /// `client` supplies the paginator and the selector that the endpoint does not name.
    pub(super) fn parse(section: Section<'_>, client: Section<'_>, name: &str) -> Result<Self> {
        section.keep_to(&keys::ENDPOINT)?;
        let inherited = |key| section.get(key).or(client.get(key));
        let methods = [("GET", false), ("POST", true)];
        let actions = section.get("response_actions").map(Section::items).unwrap_or_default();
        if let Some(data) = section.get("data").filter(|_| section.get("json").is_some()) {
            return Err(data.error("an endpoint sends `json` or `data`, not both"));
        }
        Ok(Self {
            path: section.text_or("path", name)?,
            is_post: section.read("method", |method| method.choice(&methods))?.unwrap_or(false),
            params: section.read("params", Section::mapping)?.unwrap_or_default(),
            json: section.get("json").map(|body| body.yaml.to_json()),
            data: section.get("data").map(|body| body.yaml.to_json()),
            headers: section.read("headers", pairs)?.unwrap_or_default(),
            auth: section.read("auth", Auth::parse)?,
            paginator: inherited("paginator").map(Paginator::parse).transpose()?.flatten(),
            data_selector: inherited("data_selector").map(Section::json_path).transpose()?,
            ignored: actions.into_iter().map(Ignored::parse).collect::<Result<_>>()?,
        })
    }
}

impl Ignored {
    fn parse(section: Section<'_>) -> Result<Self> {
        section.keep_to(&keys::RESPONSE_ACTION)?;
        section.require("action")?.choice(&[("ignore", ())])?;
        let status = section.read("status_code", Section::number)?;
        match (status, section.read("content", Section::text)?) {
            (None, None) => {
                Err(section.error("a response action needs `status_code` or `content`"))
            }
            (status, content) => Ok(Self { status, content }),
        }
    }
}

impl Paginator {
    fn parse(section: Section<'_>) -> Result<Option<Self>> {
        type Read = fn(Section<'_>) -> Result<Option<Paginator>>;
        let kinds: [(&str, (&Shape, Read)); 8] = [
            ("auto", (&keys::PLAIN_PAGINATOR, |_| Ok(None))),
            ("single_page", (&keys::PLAIN_PAGINATOR, |_| Ok(Some(Self::SinglePage)))),
            ("header_link", (&keys::HEADER_LINK, Self::header_link)),
            ("json_link", (&keys::JSON_LINK, Self::json_link)),
            ("header_cursor", (&keys::HEADER_CURSOR, Self::header_cursor)),
            ("cursor", (&keys::CURSOR, Self::cursor)),
            ("offset", (&keys::OFFSET, Self::offset)),
            ("page_number", (&keys::PAGE_NUMBER, Self::page_number)),
        ];
        if !section.is_mapping() {
            return section.choice(&kinds)?.1(section);
        }
        let (shape, read) = section.require("type")?.choice(&kinds)?;
        read(section.keep_to(shape)?)
    }

    fn header_link(section: Section<'_>) -> Result<Option<Self>> {
        Ok(Some(Self::HeaderLink { relation: section.text_or("links_next_key", "next")? }))
    }

    fn json_link(section: Section<'_>) -> Result<Option<Self>> {
        let path = section.read("next_url_path", Section::json_path)?;
        Ok(Some(Self::JsonLink { path: path.unwrap_or(JsonPath::of_keys(["next"])) }))
    }

    fn header_cursor(section: Section<'_>) -> Result<Option<Self>> {
        let slot = Slot::Param(section.text_or("cursor_param", "cursor")?);
        Ok(Some(Self::HeaderCursor { header: section.text_or("cursor_key", "next")?, slot }))
    }

    fn cursor(section: Section<'_>) -> Result<Option<Self>> {
        let path = section.read("cursor_path", Section::json_path)?;
        Ok(Some(Self::Cursor {
            path: path.unwrap_or(JsonPath::of_keys(["cursors", "next"])),
            slot: Slot::parse(section, "cursor")?,
            has_more: section.read("has_more_path", Section::json_path)?,
            stops_when_empty: section.read("stop_after_empty_page", Section::flag)? == Some(true),
        }))
    }

    fn offset(section: Section<'_>) -> Result<Option<Self>> {
        let size = section.require("limit")?.number::<std::num::NonZeroU32>()?.get().into();
        Ok(Some(Self::Counter(Counter {
            first: section.read("offset", Section::number)?.unwrap_or(0),
            limit: Some((Slot::parse(section, "limit")?, size)),
            ..Counter::parse(section, "offset")?
        })))
    }

    fn page_number(section: Section<'_>) -> Result<Option<Self>> {
        let base = section.read("base_page", Section::number)?.unwrap_or(0);
        let first = section.read("page", Section::number)?.unwrap_or(base);
        Ok(Some(Self::Counter(Counter { base, first, ..Counter::parse(section, "page")? })))
    }
}

impl Counter {
    /// Counts from 0 until a page is empty.
    pub fn new(slot: Slot) -> Self {
        let (first, base, limit, maximum, total, has_more) = Default::default();
        Self { slot, first, base, limit, maximum, total, has_more, stops_when_empty: true }
    }

    fn parse(section: Section<'_>, word: &str) -> Result<Self> {
        let usual_total = (!section.has("total_path")).then(|| JsonPath::of_keys(["total"]));
        Ok(Self {
            maximum: section.read(&format!("maximum_{word}"), Section::number)?,
            total: section.read("total_path", Section::json_path)?.or(usual_total),
            has_more: section.read("has_more_path", Section::json_path)?,
            stops_when_empty: section.read("stop_after_empty_page", Section::flag)? != Some(false),
            ..Self::new(Slot::parse(section, word)?)
        })
    }
}

impl Slot {
    fn parse(section: Section<'_>, word: &str) -> Result<Self> {
        let in_body = section.read(&format!("{word}_body_path"), |written| {
            let path = written.json_path()?;
            let keys = path.keys().ok_or_else(|| written.must_be("keys with dots between"))?;
            Ok(Self::Body(keys.into_iter().map(str::to_owned).collect()))
        })?;
        Ok(in_body.unwrap_or(Self::Param(section.text_or(&format!("{word}_param"), word)?)))
    }
}
