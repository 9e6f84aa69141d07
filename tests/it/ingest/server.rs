//! A loopback HTTP server that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    pub target: String,
    pub head: String,
    pub body: String,
}

impl Request {
    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.target.split_once('?')?.1.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }
}

/// All the bytes of a response.
pub struct Reply(pub String);

impl Reply {
    pub fn text(status: u16, body: &str) -> Self {
        Self(format!(
            "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        ))
    }

    /// Written with `'` for `"`.
    pub fn json(body: &str) -> Self {
        Self::text(200, &body.replace('\'', "\""))
    }

    pub fn with(self, header: &str) -> Self {
        Self(self.0.replacen("\r\n", &format!("\r\n{header}\r\n"), 1))
    }
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + 'static) -> Self {
        Self::start_raw(move |request, mut stream| {
            _ = stream.write_all(answer(request).0.as_bytes())
        })
    }

    /// Hands over each connection, once its request has been read.
    pub fn start_raw(answer: impl Fn(&Request, TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (mut reader, mut head, mut body) =
                    (BufReader::new(&stream), String::new(), String::new());
                while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
                let length = head
                    .lines()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                reader.take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
                let target = head.split(' ').nth(1).unwrap_or_default().to_owned();
                let request = Request { number: log.lock().len(), target, head, body };
                log.lock().push(request.clone());
                answer(&request, stream);
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().clone()
    }

    /// Each request's target and body, separated by spaces.
    pub fn log(&self) -> String {
        self.requests()
            .iter()
            .map(|it| format!("{}{}", it.target, it.body))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
