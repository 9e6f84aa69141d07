//! HTTP with patience: retries, rate limits, and redirects that credentials do not follow abroad.

mod auth;
mod retry;
mod tape;

use std::any::Any;
use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url};

pub use self::auth::{FORM, form, set_param};
pub use self::tape::Tape;
use super::Context;
use crate::diagnostic::{Diagnostic, Result, root_cause};
use crate::ingest::secrets::hide;
use crate::project::ingest::{Auth, Client, STAND_IN, is_url};
use crate::warehouse::http_client;

const MAX_REDIRECTS: usize = 10;
const MAX_RESPONSE_BYTES: u64 = 256 << 20;
const MAX_DOWNLOAD_BYTES: u64 = 64 << 30;

/// A response that is no download may take this many times the longest silence, in all.
const PATIENCE: u32 = 10;

/// How much of a refusal an error quotes.
const QUOTED: usize = 200;

pub struct Http<'a> {
    context: &'a Context<'a>,
    settings: &'a Client,
    client: reqwest::Client,
    /// The base URL as it is written, and where that is.
    base: (&'a str, Url),
    token: tokio::sync::Mutex<Option<auth::Token>>,
    /// No request is made before this time, for this reason.
    pause: RefCell<(Instant, String)>,
    /// The source's own, and those that were made from them.
    secrets: RefCell<Vec<String>>,
    _stand_in: Option<Box<dyn Any + Send>>,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub url: Url,
    pub method: Method,
    /// Its type and its text.
    pub body: Option<(&'static str, String)>,
    /// Besides the client's.
    pub headers: Vec<(String, String)>,
    /// Instead of the client's.
    pub auth: Option<&'a Auth>,
    /// An origin besides the base URL's that the user named, and that may have credentials.
    pub trusted: Option<&'a Url>,
    /// Takes the body of a success, which may then be far larger.
    pub save_to: Option<&'a Path>,
}

pub struct Response {
    /// After any redirects.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// When its request left, with its credentials. Unset if there was none.
    sent: Option<Instant>,
}

enum Failure {
    /// Trying again may help.
    Passing(String),
    Final(Diagnostic),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let (is_ours, cause) = (error.is_builder(), root_cause(&error.without_url()));
        match is_ours {
            true => Self::Final(Diagnostic::error(format!("the request cannot be made: {cause}"))),
            false => Self::Passing(cause),
        }
    }
}

/// A URL without the parts that may hold secrets.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text)
        .map_err(|error| Diagnostic::error(format!("a URL is invalid: {error}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        other => {
            Err(Diagnostic::error(format!("{other}:// is not supported, only http and https")))
        }
    }
}

impl Request<'_> {
    pub fn get(url: Url) -> Self {
        let (body, headers, auth, trusted, save_to) = Default::default();
        Self { url, method: Method::GET, body, headers, auth, trusted, save_to }
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// When it was sent, by the server's own clock if it says.
    pub fn time(&self) -> Timestamp {
        self.header("date").and_then(retry::parse_date).unwrap_or_else(Timestamp::now)
    }

    /// Fails if the server says that this is only part of what was asked for.
    pub fn check_whole(&self) -> Result<()> {
        if self.status != StatusCode::PARTIAL_CONTENT {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{} sent only a part (206)", shown(&self.url)))
            .hint("if it is an API, name its `paginator`"))
    }

    pub fn is_html(&self) -> bool {
        self.body.trim_ascii_start().starts_with(b"<")
    }
}

impl<'a> Http<'a> {
    pub fn new(context: &'a Context<'a>, settings: &'a Client, base: &'a str) -> Result<Self> {
        let (url, stand_in) = match base.strip_prefix(STAND_IN).zip(context.options.stand_ins) {
            Some((address, start)) => {
                let (name, path) = address.split_once('/').unwrap_or((address, ""));
                let (url, server) = start(name, &context.options.project_dir)?;
                (parse_url(&format!("{url}/{path}"))?, Some(server))
            }
            None => (parse_url(base)?, None),
        };
        let mut builder =
            http_client(&url).connect_timeout(settings.timeout).read_timeout(settings.timeout);
        if stand_in.is_some() {
            // Reading the system's certificates takes longer than a demo's load.
            builder = builder.tls_certs_only([]);
        }
        Ok(Self {
            context,
            settings,
            client: builder.build().map_err(|error| Diagnostic::error(root_cause(&error)))?,
            base: (base, url),
            token: Default::default(),
            pause: RefCell::new((Instant::now(), String::new())),
            secrets: RefCell::new(context.load.source.secrets.clone()),
            _stand_in: stand_in,
        })
    }

    /// A whole URL, or a path below the base URL.
    pub fn resolve(&self, path: &str) -> Result<Url> {
        let (written, base) = &self.base;
        let below = path
            .strip_prefix(written.trim_end_matches('/'))
            .filter(|_| written.starts_with(STAND_IN));
        let path = match below {
            None if is_url(path.split('?').next().unwrap_or(path)) => return parse_url(path),
            _ => below.unwrap_or(path).trim_start_matches('/'),
        };
        let (mut url, (path, query)) = (base.clone(), path.split_once('?').unwrap_or((path, "")));
        if !path.is_empty() {
            url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
        }
        let queries: Vec<_> =
            base.query().into_iter().chain([query]).filter(|it| !it.is_empty()).collect();
        url.set_query(Some(queries.join("&")).filter(|query| !query.is_empty()).as_deref());
        Ok(url)
    }

    /// Gives the first response that is not worth another try, whatever its status.
    pub async fn send(&self, request: &Request<'_>) -> Result<Response> {
        let (mut attempt, mut is_renewed) = (0, false);
        loop {
            self.sit_out_pause().await;
            attempt += 1;
            let is_last = attempt >= self.settings.max_attempts;
            let backoff = self.settings.retry_delay.saturating_mul(1 << (attempt - 1).min(16));
            let was_renewed = std::mem::take(&mut is_renewed);
            let (reason, wait) = match self.follow(request).await {
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing(cause)) if is_last => {
                    let url = shown(&request.url);
                    return Err(Diagnostic::error(format!(
                        "the connection to {url} failed: {cause}"
                    ))
                    .note(format!("attempts made: {attempt}")));
                }
                Err(Failure::Passing(_)) => {
                    ("the connection failed".to_owned(), backoff.min(retry::MAX_BACKOFF))
                }
                Ok(response) => {
                    let remaining = retry::remaining(&response);
                    self.context.meter.update(|it| it.rate_limit = remaining.or(it.rate_limit));
                    // A token may be revoked before its time.
                    if response.status == StatusCode::UNAUTHORIZED
                        && !was_renewed
                        && self.forget_token(request, &response).await
                    {
                        (is_renewed, attempt) = (true, attempt - 1);
                        continue;
                    }
                    match retry::wait(&response, backoff).filter(|_| !is_last) {
                        Some(wait) => wait,
                        None => return Ok(response),
                    }
                }
            };
            let mut pause = self.pause.borrow_mut();
            *pause = pause.clone().max((Instant::now() + wait, reason));
        }
    }

    /// Waits, with a countdown, as long as any series has been told to.
    async fn sit_out_pause(&self) {
        let mut has_waited = false;
        loop {
            let (until, reason) = self.pause.borrow().clone();
            let left = until.saturating_duration_since(Instant::now());
            if has_waited || !left.is_zero() {
                self.context
                    .meter
                    .update(|it| it.waiting = (!left.is_zero()).then_some((reason, left)));
            }
            if left.is_zero() {
                return;
            }
            has_waited = true;
            tokio::time::sleep(left.min(Duration::from_secs(1))).await;
        }
    }

    async fn follow(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let mut request = request.clone();
        for _ in 0..MAX_REDIRECTS {
            let mut builder = self.prepare(&request).await.map_err(Failure::Final)?;
            if request.save_to.is_none() {
                builder = builder.timeout(self.settings.timeout.saturating_mul(PATIENCE));
            }
            let response = read(builder, &request).await?;
            let location =
                response.header(LOCATION.as_str()).filter(|_| response.status.is_redirection());
            let Some(url) = location.and_then(|location| request.url.join(location).ok()) else {
                return Ok(response);
            };
            request.url = url;
            if response.status == StatusCode::SEE_OTHER {
                (request.method, request.body) = (Method::GET, None);
            }
        }
        let url = shown(&request.url);
        Err(Failure::Final(Diagnostic::error(format!(
            "{url} redirects more than {MAX_REDIRECTS} times"
        ))))
    }

    /// Another origin gets neither the credentials nor the headers and body, which may hold some.
    async fn prepare(&self, request: &Request<'_>) -> Result<reqwest::RequestBuilder> {
        let origin = request.url.origin();
        let mut homes = request.trusted.into_iter().chain([&self.base.1]);
        if !homes.any(|home| home.origin() == origin) {
            if request.body.is_some() {
                let url = shown(&request.url);
                return Err(Diagnostic::error(format!("a request's body is not sent on to {url}"))
                    .hint("if that server is to be trusted, make it the `base_url`"));
            }
            let url = self.without_credentials(&request.url);
            return Ok(self.client.request(request.method.clone(), url));
        }
        let mut headers = HeaderMap::new();
        let usual = request.save_to.is_none().then_some((ACCEPT.as_str(), "application/json"));
        let usual =
            usual.into_iter().chain(request.body.as_ref().map(|it| (CONTENT_TYPE.as_str(), it.0)));
        let written = self.settings.headers.iter().chain(&request.headers);
        for (name, value) in usual.chain(written.map(|(name, value)| (&**name, value.trim()))) {
            let invalid = || {
                Diagnostic::error(format!(
                    "the header `{name}` holds a character that HTTP forbids"
                ))
            };
            let name: reqwest::header::HeaderName = name.parse().map_err(|_| invalid())?;
            headers.insert(name, value.parse().map_err(|_| invalid())?);
        }
        let url = self.authorize(request, &mut headers).await?;
        self.keep_login_secret(&url);
        let builder = self.client.request(request.method.clone(), url).headers(headers);
        Ok(request.body.iter().fold(builder, |builder, (_, body)| builder.body(body.clone())))
    }

    /// Fails unless the response is a success.
    pub fn check(&self, response: &Response) -> Result<()> {
        if response.status.is_success() {
            return Ok(());
        }
        let (written, base) = &self.base;
        let mut url = shown(&response.url);
        // A stand-in's port is new each time, and means nothing to the user.
        if written.starts_with(STAND_IN) {
            url = url.replacen(shown(base).trim_end_matches('/'), written.trim_end_matches('/'), 1);
        }
        let error = Diagnostic::error(format!("{url} answered {}", response.status));
        let error = match response.status.as_u16() {
            _ if retry::is_rate_limit(response) => {
                error.hint("its rate limit was reached: try again later")
            }
            401 | 403 => error.hint("check the source's `auth`, and what its credentials may read"),
            404 => error.hint("check the path; some APIs also answer so when access is lacking"),
            _ => error,
        };
        Err(self.quote(response).into_iter().fold(error, Diagnostic::note))
    }

    fn unquotable(&self) -> Vec<String> {
        [&self.secrets.borrow()[..], &self.context.load.source.unquotable].concat()
    }

    /// The start of a response, fit to be shown.
    pub fn quote(&self, response: &Response) -> Option<String> {
        if response.is_html() {
            return Some("it sent an HTML page".to_owned());
        }
        let text = hide(response.text().into_owned(), &self.unquotable());
        let text: String = text
            .trim()
            .chars()
            .take(QUOTED)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        (!text.is_empty()).then(|| format!("it said: {text}"))
    }
}

async fn read(
    builder: reqwest::RequestBuilder,
    request: &Request<'_>,
) -> Result<Response, Failure> {
    let sent = Some(Instant::now());
    let mut response = builder.send().await?;
    // To a GET, this means that the answer is still being worked out.
    if response.status() == StatusCode::ACCEPTED && request.method == Method::GET {
        return Err(Failure::Passing("the answer is not ready (202)".to_owned()));
    }
    let (status, headers, mut body) = (response.status(), response.headers().clone(), Vec::new());
    let unsaved = |error| Failure::Final(Diagnostic::io("save", shown(&request.url), error));
    let file = request.save_to.filter(|_| status.is_success()).map(File::create);
    let mut file = file.transpose().map_err(unsaved)?;
    let limit = if file.is_some() { MAX_DOWNLOAD_BYTES } else { MAX_RESPONSE_BYTES };
    let check = |bytes: u64| match bytes <= limit {
        true => Ok(()),
        false => {
            let (url, limit) = (shown(&request.url), limit >> 20);
            let error = Diagnostic::error(format!("{url} sends more than {limit} MB at once"));
            Err(Failure::Final(
                error.hint("ask for smaller pages, or load it in parts under `files`"),
            ))
        }
    };
    let mut received = 0;
    check(response.content_length().unwrap_or(0))?;
    while let Some(bytes) = response.chunk().await? {
        received += bytes.len() as u64;
        check(received)?;
        match &mut file {
            Some(file) => file.write_all(&bytes).map_err(unsaved)?,
            None => body.extend_from_slice(&bytes),
        }
    }
    Ok(Response { url: request.url.clone(), status, headers, body, sent })
}
