//! A loopback server that answers from a script, and keeps what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, unbounded};
use serde_json::{Value as Json, json};

use crate::warehouse::Connection;
use crate::warehouse::trino::{Client, Profile, TrinoConnection};

/// In a reply, this stands for the server's own origin.
const ORIGIN: &str = "ORIGIN";

#[derive(Clone)]
pub enum Reply {
    Send {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: String,
    },
    HangUp,
    /// Keeps the connection open, and never answers.
    Silence,
}

impl Reply {
    pub fn status(status: u16, body: &str) -> Self {
        Self::Send { status, headers: Vec::new(), body: body.to_owned() }
    }

    /// A page with these fields, and the `next` page's path unless that is empty.
    pub fn page(next: &str, mut fields: Json) -> Self {
        if fields["stats"].is_null() {
            fields["stats"] = json!({});
        }
        if !next.is_empty() {
            fields["nextUri"] = format!("{ORIGIN}{next}").into();
        }
        Self::status(200, &fields.to_string())
    }

    pub fn done() -> Self {
        Self::page("", json!({}))
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Send { headers, .. } = &mut self {
            headers.push((name, value.to_owned()));
        }
        self
    }
}

pub struct Request {
    /// As in `GET /1`.
    pub line: String,
    headers: Vec<(String, String)>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Vec<&str> {
        self.headers.iter().filter(|it| it.0 == name).map(|it| it.1.as_str()).collect()
    }

    fn read(stream: &TcpStream) -> Self {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |line: &String| line.split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let mut request = Self {
            line: head[0].trim_end_matches(" HTTP/1.1").to_owned(),
            headers: head[1..].iter().filter_map(header).collect(),
            body: String::new(),
        };
        let length = request.header("content-length").first().map_or(0, |it| it.parse().unwrap());
        reader.take(length).read_to_string(&mut request.body).unwrap();
        request
    }
}

pub struct Mock {
    pub port: u16,
    pub requests: Receiver<Request>,
}

impl Mock {
    /// Past the script's end it hangs up.
    pub fn start(script: impl Into<Vec<Reply>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, (asked, requests)) = (listener.local_addr().unwrap().port(), unbounded());
        let mut script = script.into().into_iter();
        thread::spawn(move || {
            let mut held = Vec::new();
            for mut stream in listener.incoming().map(Result::unwrap) {
                let _ = asked.send(Request::read(&stream));
                match script.next() {
                    Some(Reply::Send { status, headers, body }) => {
                        let body = body.replace(ORIGIN, &format!("http://127.0.0.1:{port}"));
                        let headers: String =
                            headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")).collect();
                        let framing =
                            format!("content-length: {}\r\nconnection: close", body.len());
                        let _ = write!(
                            stream,
                            "HTTP/1.1 {status} \r\n{headers}{framing}\r\n\r\n{body}"
                        );
                    }
                    Some(Reply::Silence) => held.push(stream),
                    Some(Reply::HangUp) | None => {}
                }
            }
        });
        Self { port, requests }
    }

    pub fn connect(&self) -> Box<dyn Connection> {
        self.connect_with(json!({}))
    }

    pub fn connect_with(&self, mut keys: Json) -> Box<dyn Connection> {
        (keys["port"], keys["http_scheme"]) = (self.port.into(), "http".into());
        let profile = Arc::new(Profile::parse(&output(keys)).unwrap());
        Box::new(TrinoConnection::new(Arc::new(Client::new(&profile).unwrap())))
    }

    /// The request lines so far.
    pub fn asked(&self) -> Vec<String> {
        self.requests.try_iter().map(|request| request.line).collect()
    }
}

/// A whole target, with `keys` over it.
pub fn output(keys: Json) -> serde_json::Map<String, Json> {
    let base = json!({
        "type": "trino", "host": "127.0.0.1", "port": 1, "user": "ann", "database": "lake",
        "schema": "dev", "retries": 2,
    });
    [base, keys].iter().flat_map(|it| it.as_object().unwrap().clone()).collect()
}
