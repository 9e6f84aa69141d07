//! Credentials on a request.

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName};
use reqwest::{Method, Url};
use serde_json::Value as Json;

use super::{Http, Request, Response, parse_url, shown};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::project::ingest::Auth;

pub const FORM: &str = "application/x-www-form-urlencoded";

pub struct Token {
    text: String,
    fetched: Instant,
    lasts: Duration,
}

pub fn form<'a>(fields: impl IntoIterator<Item = &'a (String, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// Replaces a URL's parameters of this name, and leaves the others exactly as they are spelt.
pub fn set_param(url: &mut Url, name: &str, value: Option<&str>) {
    let is_named = |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key == name);
    let pairs = url.query().unwrap_or_default().split('&');
    let kept: Vec<_> = pairs.filter(|pair| !pair.is_empty() && !is_named(pair)).collect();
    url.set_query(Some(kept.join("&")).filter(|query| !query.is_empty()).as_deref());
    if let Some(value) = value {
        url.query_pairs_mut().append_pair(name, value);
    }
}

impl Http<'_> {
    fn auth_of<'r>(&'r self, request: &Request<'r>) -> Option<&'r Auth> {
        request.auth.or(self.settings.auth.as_ref())
    }

    /// Adds the credentials, and gives the URL to use. An empty token means none at all.
    pub(super) async fn authorize(
        &self,
        request: &Request<'_>,
        headers: &mut HeaderMap,
    ) -> Result<Url> {
        let mut url = request.url.clone();
        let (name, value) = match self.auth_of(request) {
            None => return Ok(url),
            Some(Auth::Bearer(key) | Auth::ApiKey { key, .. }) if key.is_empty() => return Ok(url),
            Some(Auth::ApiKey { name, key, in_query: true }) => {
                set_param(&mut url, name, Some(key));
                return Ok(url);
            }
            Some(Auth::ApiKey { name, key, .. }) => (name.as_str(), key.clone()),
            Some(Auth::Bearer(token)) => (AUTHORIZATION.as_str(), format!("Bearer {token}")),
            Some(Auth::Basic { username, password }) => {
                let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
                self.keep_secret(encoded.clone());
                (AUTHORIZATION.as_str(), format!("Basic {encoded}"))
            }
            Some(Auth::OAuth2 { token_url, form, lifetime }) => {
                let token = Box::pin(self.token(token_url, form, *lifetime)).await?;
                (AUTHORIZATION.as_str(), format!("Bearer {token}"))
            }
        };
        let invalid = || Diagnostic::error("the credentials hold a character that HTTP forbids");
        let name: HeaderName = name.parse().map_err(|_| invalid())?;
        headers.insert(name, value.trim().parse().map_err(|_| invalid())?);
        Ok(url)
    }

    /// A user and a password in a URL are sent as a header, which a server may echo.
    pub(super) fn keep_login_secret(&self, url: &Url) {
        if !url.username().is_empty() || url.password().is_some() {
            let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let login: Vec<_> = percent_encoding::percent_decode_str(&login).collect();
            self.keep_secret(BASE64_STANDARD.encode(login));
        }
    }

    fn keep_secret(&self, secret: String) {
        let mut secrets = self.secrets.borrow_mut();
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }

    /// A server may copy the request's parameters, key and all, into the link that it gives.
    pub(super) fn without_credentials(&self, url: &Url) -> Url {
        let (mut bare, secrets) = (url.clone(), self.secrets.borrow());
        for (name, value) in url.query_pairs() {
            if secrets.iter().any(|secret| *secret == value) {
                set_param(&mut bare, &name, None);
            }
        }
        bare
    }

    /// Says whether a refused request used a token that can be fetched again. Another series may
    /// have done so already.
    pub(super) async fn forget_token(&self, request: &Request<'_>, refused: &Response) -> bool {
        let can_renew = matches!(self.auth_of(request), Some(Auth::OAuth2 { .. }));
        if can_renew {
            let sent = refused.sent;
            self.token.lock().await.take_if(|token| Some(token.fetched) <= sent);
        }
        can_renew
    }

    async fn token(
        &self,
        url: &str,
        fields: &[(String, String)],
        lifetime: Duration,
    ) -> Result<String> {
        let mut held = self.token.lock().await;
        if let Some(token) = held.as_ref().filter(|token| token.fetched.elapsed() < token.lasts) {
            return Ok(token.text.clone());
        }
        let (url, anonymous) = (parse_url(url)?, Auth::Bearer(String::new()));
        let request = Request {
            method: Method::POST,
            body: Some((FORM, form(fields))),
            auth: Some(&anonymous),
            trusted: Some(&url),
            ..Request::get(url.clone())
        };
        let response = self.send(&request).await?;
        self.check(&response)?;
        let answer: Json = serde_json::from_slice(&response.body).unwrap_or_default();
        let token = answer["access_token"].as_str().map(str::to_owned);
        let token = token
            .ok_or_else(|| Diagnostic::error(format!("{} gave no `access_token`", shown(&url))))?;
        let stated = config::text(&answer["expires_in"]).parse::<u32>();
        let lifetime = stated.map_or(lifetime, |seconds| Duration::from_secs(seconds.into()));
        self.keep_secret(token.clone());
        // It is renewed a little early, so that it does not expire on its way.
        *held = Some(Token {
            text: token.clone(),
            fetched: Instant::now(),
            lasts: lifetime.mul_f64(0.9),
        });
        Ok(token)
    }
}
