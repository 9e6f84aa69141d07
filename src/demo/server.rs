//! Just enough of an HTTP server for a stand-in: one request at a time, on a free loopback port.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use reqwest::{StatusCode, Url};
use serde_json::Value as Json;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

/// Stops when it is dropped.
pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: Vec<(&'static str, String)>,
    pub body: Json,
}

impl Server {
    pub fn start(mut answer: impl FnMut(&Url) -> Answer + Send + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Self { address: listener.local_addr()?, stopped: Arc::default() };
        let (stopped, base) = (Arc::clone(&server.stopped), server.url());
        thread::Builder::new().name("stand-in".to_owned()).spawn(move || {
            for stream in listener.incoming().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                // The client sees for itself that its connection broke.
                let _ = stream.and_then(|stream| serve(&stream, &base, &mut answer));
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

fn serve(
    mut stream: &TcpStream,
    base: &str,
    answer: impl FnOnce(&Url) -> Answer,
) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let lines = BufReader::new(stream.take(MAX_HEAD_BYTES)).lines();
    let head: Vec<_> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
    let url = Url::parse(&format!("{base}{target}")).map_err(io::Error::other)?;
    let Answer { status, headers, body } = answer(&url);
    let body = body.to_string();
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    stream.write_all(
        format!(
            "HTTP/1.1 {status}\r\n{headers}content-type: application/json\r\n\
             content-length: {length}\r\nconnection: close\r\n\r\n{body}"
        )
        .as_bytes(),
    )
}
