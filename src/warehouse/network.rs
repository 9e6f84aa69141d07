//! What all of dabble's clients share, whichever server they reach.

use std::net::IpAddr;
use std::sync::Arc;

use reqwest::{ClientBuilder, Url, redirect};

/// The cryptography of every TLS connection. This also makes it the process's default.
pub fn install_tls() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "the other provider is minutes of C to compile")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if it has been done already.
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

/// Whether a host's name, or its address, is this machine's own.
pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The start of a client that sends credentials to `server`. It follows no redirect, and reaches
/// this machine through no proxy, since either would take them elsewhere.
pub fn http_client(server: &Url) -> ClientBuilder {
    install_tls();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("dabble/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none());
    if server.host_str().is_some_and(is_loopback) { builder.no_proxy() } else { builder }
}
