//! Requests to the one server of a profile, and which of them may be made again.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Certificate, RequestBuilder, StatusCode, Url};
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};

use super::profile::{Profile, Trust};
use crate::diagnostic::{Diagnostic, Result, root_cause};
use crate::secrets::hide;
use crate::warehouse::{SqlError, http_client};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that is at work still answers every second.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// How long whoever cancels waits to hear that the server has been told. The request goes on.
const CANCEL_WAIT: Duration = Duration::from_secs(1);
/// How much of an error page is worth quoting, in characters.
const LONGEST_QUOTE: usize = 200;
const CHECK_ADDRESS: &str = "check the target's `host`, `port` and `http_scheme` in profiles.yml";

pub struct Client {
    pub profile: Arc<Profile>,
    pub runtime: Runtime,
    http: reqwest::Client,
}

pub struct Response {
    pub headers: HeaderMap,
    pub body: Bytes,
}

struct Failure {
    error: SqlError,
    /// The server cannot have acted on the request.
    is_unheard: bool,
    /// If another try could succeed, the least time to wait for it.
    retry_after: Option<Duration>,
}

impl Client {
    pub fn new(profile: &Arc<Profile>) -> Result<Self> {
        let builder = http_client(&profile.url)
            .default_headers(profile.headers.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT);
        let builder = match &profile.trust {
            // Reading the system's certificates is slow.
            _ if profile.url.scheme() == "http" => builder.tls_certs_only([]),
            Trust::System => builder,
            Trust::File(path) => builder.tls_certs_only(certificates(path)?),
            Trust::Any => builder.tls_danger_accept_invalid_certs(true),
        };
        let unready =
            |cause| Diagnostic::error(format!("could not set up Trino's client: {cause}"));
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            profile: Arc::clone(profile),
            runtime: runtime.map_err(|error| unready(root_cause(&error)))?,
            http: builder.build().map_err(|error| unready(root_cause(&error)))?,
        })
    }

    /// One that `writes` is sent again only if the server cannot have taken it.
    pub async fn submit(
        &self,
        statement: &str,
        session: HeaderMap,
        writes: bool,
    ) -> Result<Response, SqlError> {
        let (url, body) = (&self.profile.url, Bytes::from(statement.to_owned()));
        let request = || self.http.post(url.clone()).headers(session.clone()).body(body.clone());
        self.persist(request, !writes).await
    }

    /// Asking twice for one page gives the same page, and runs nothing twice.
    pub async fn fetch(&self, page: &Url) -> Result<Response, SqlError> {
        self.persist(|| self.http.get(page.clone()), true).await
    }

    /// Stops the statement that `page` belongs to, which would otherwise run on for minutes.
    pub fn abandon(&self, page: Url) {
        let request = self.http.delete(page);
        // If the server does not hear of it, its own time limit is all that is left.
        let _ = self
            .runtime
            .block_on(async { timeout(CANCEL_WAIT, tokio::spawn(request.send())).await });
    }

    /// The address of a next page, unless following it would take the credentials elsewhere.
    pub fn own_url(&self, address: &str) -> Result<Url, SqlError> {
        let url = Url::parse(address).map_err(|_| self.not_trino())?;
        if url.origin() == self.profile.url.origin() {
            return Ok(url);
        }
        let (own, other) = (self.origin(), url.origin().ascii_serialization());
        let message =
            format!("Trino at {own} wants the result fetched from {other}, which is not done");
        Err(SqlError::new(message).hint(
            "make that the target's address; behind a proxy, the server needs \
             `http-server.process-forwarded=true`",
        ))
    }

    pub fn not_trino(&self) -> SqlError {
        let message = format!("what answers at {} does not speak Trino's protocol", self.origin());
        SqlError::new(message).hint(CHECK_ADDRESS)
    }

    fn origin(&self) -> String {
        self.profile.url.origin().ascii_serialization()
    }

    async fn persist(
        &self,
        request: impl Fn() -> RequestBuilder,
        is_repeatable: bool,
    ) -> Result<Response, SqlError> {
        let (mut retries, mut backoff) = (self.profile.retries, FIRST_BACKOFF);
        loop {
            let failure = match self.send(request()).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            match failure.retry_after.filter(|wait| retries > 0 && *wait <= LONGEST_WAIT) {
                Some(wait) if is_repeatable || failure.is_unheard => sleep(wait.max(backoff)).await,
                Some(_) => {
                    let hint = "the statement writes, so it was not sent again; run it once more";
                    return Err(failure.error.hint(hint));
                }
                None => return Err(failure.error),
            }
            (retries, backoff) = (retries - 1, LONGEST_WAIT.min(backoff * 3));
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|error| self.broken(&error))?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.bytes().await.map_err(|error| self.broken(&error))?;
        let response = Response { headers, body };
        if status == StatusCode::OK { Ok(response) } else { Err(self.refused(status, &response)) }
    }

    fn broken(&self, error: &reqwest::Error) -> Failure {
        let (origin, cause, is_unheard) = (self.origin(), root_cause(error), error.is_connect());
        let hint = match cause.contains("certificate") {
            true => "set `cert` to the PEM file of the authority that signed it",
            false => CHECK_ADDRESS,
        };
        // Each try at a host that stays silent would take as long again.
        let retry_after = (!(is_unheard && error.is_timeout())).then_some(Duration::ZERO);
        let error = match is_unheard {
            true => {
                SqlError::new(format!("could not connect to Trino at {origin}: {cause}")).hint(hint)
            }
            false => SqlError::new(format!("lost the connection to Trino at {origin}: {cause}")),
        };
        Failure { error, is_unheard, retry_after }
    }

    fn refused(&self, status: StatusCode, response: &Response) -> Failure {
        let header = |name| response.headers.get(name)?.to_str().ok();
        let said =
            hide(String::from_utf8_lossy(&response.body).into_owned(), &self.profile.secrets);
        let said = said.lines().next().filter(|line| !line.is_empty() && !line.starts_with('<'));
        let said = said.map_or(String::new(), |line| {
            format!(": {}", line.chars().take(LONGEST_QUOTE).collect::<String>())
        });
        let hint = match status.as_u16() {
            401 => {
                Some("check the target's `method`, `user`, and `password` or `jwt_token`".into())
            }
            300..=399 => {
                let to = header(LOCATION).and_then(|to| self.profile.url.join(to).ok());
                let to = to.map_or("it".to_owned(), |to| to.origin().ascii_serialization());
                Some(format!("redirects are not followed; if you trust {to}, make it the target"))
            }
            404 | 405 => Some(CHECK_ADDRESS.into()),
            _ => None,
        };
        let message = format!("Trino at {} answered {status}{said}", self.origin());
        let asked = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        Failure {
            error: SqlError { message, hint, position: None },
            // A gateway says 502 or 504 without knowing what became of the request.
            is_unheard: matches!(status.as_u16(), 429 | 503),
            retry_after: matches!(status.as_u16(), 429 | 502..=504)
                .then(|| Duration::from_secs(asked.unwrap_or(0))),
        }
    }
}

fn certificates(path: &str) -> Result<Vec<Certificate>> {
    let pem = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, error))?;
    let found = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Diagnostic::error(format!("the `cert` {path} holds no PEM certificate")))
}
