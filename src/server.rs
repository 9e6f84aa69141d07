//! Just enough of an HTTP server for the stand-ins and the docs site. It answers only this machine.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{StatusCode, Url};
use serde_json::Value as Json;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

/// Stops when it is dropped.
pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

pub struct Answer<B = Json> {
    pub status: StatusCode,
    pub headers: Vec<(&'static str, String)>,
    pub body: B,
}

/// A media type, and text of that type.
pub struct Body(pub &'static str, pub String);

impl From<Json> for Body {
    fn from(json: Json) -> Self {
        Self("application/json", json.to_string())
    }
}

impl Answer<Body> {
    /// `text` as the given media type, or else 404.
    pub fn found(media_type: &'static str, text: Option<String>) -> Self {
        match text {
            Some(text) => Self { body: Body(media_type, text), ..Self::bare(StatusCode::OK) },
            None => Self::bare(StatusCode::NOT_FOUND),
        }
    }

    fn bare(status: StatusCode) -> Self {
        Self { status, headers: Vec::new(), body: Body("text/plain", status.to_string()) }
    }
}

impl Server {
    /// On a free port.
    pub fn start<B: Into<Body>>(
        answer: impl FnMut(&Url) -> Answer<B> + Send + 'static,
    ) -> io::Result<Self> {
        Self::on(0, answer)
    }

    pub fn on<B: Into<Body>>(
        port: u16,
        mut answer: impl FnMut(&Url) -> Answer<B> + Send + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let server = Self { address: listener.local_addr()?, stopped: Arc::default() };
        let (stopped, base) = (Arc::clone(&server.stopped), server.url());
        let answer = Arc::new(Mutex::new(move |url: &Url| {
            let Answer { status, headers, body } = answer(url);
            Answer { status, headers, body: body.into() }
        }));
        thread::Builder::new().name("server".to_owned()).spawn(move || {
            let streams = listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst));
            for stream in streams.flatten() {
                let (base, answer) = (base.clone(), Arc::clone(&answer));
                // Browsers open connections that they may never use, so none waits for another.
                // A client sees for itself that its connection broke.
                let _ = thread::Builder::new()
                    .spawn(move || serve(&stream, &base, |url| answer.lock()(url)));
            }
        })?;
        Ok(server)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // This wakes the thread, unless it has already gone.
        let _ = TcpStream::connect(self.address);
    }
}

/// A web page can point its own domain at this machine, and would then be let read the answers.
fn names_another_host(header: &str) -> bool {
    let host = header.to_ascii_lowercase();
    let name = host.strip_prefix("host:").and_then(|host| host.trim().split(':').next());
    name.is_some_and(|name| !["localhost", "127.0.0.1"].contains(&name))
}

fn serve(
    mut stream: &TcpStream,
    base: &str,
    answer: impl FnOnce(&Url) -> Answer<Body>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let lines = BufReader::new(stream.take(MAX_HEAD_BYTES)).lines();
    let head: Vec<_> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return Ok(()) };
    let url = Url::parse(&format!("{base}{target}")).map_err(io::Error::other)?;
    let Answer { status, headers, body: Body(media_type, body) } =
        match head.iter().any(|header| names_another_host(header)) {
            true => Answer::bare(StatusCode::FORBIDDEN),
            false => answer(&url),
        };
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    stream.write_all(
        format!(
            "HTTP/1.1 {status}\r\n{headers}content-type: {media_type}\r\n\
             content-length: {length}\r\nconnection: close\r\n\r\n{body}"
        )
        .as_bytes(),
    )
}
