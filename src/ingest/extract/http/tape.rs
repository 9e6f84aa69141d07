//! Recordings of an API's responses, and their replay.
//!
//! A *take* is the responses of one series of requests, in order. No request is kept, and so no
//! credential: a take is found by the resource's settings, the series, and the range of cursor
//! values that it covers. A load whose own range was never asked for gets the latest take that
//! covers it, and the cursor drops what has been loaded already.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tempfile::NamedTempFile;

use super::{Http, Request, Response, shown};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::data_file::MAX_RECORD_BYTES;
use crate::formats::records::Value;
use crate::formats::text;
use crate::ingest::cursor::Window;
use crate::ingest::extract::Context;
use crate::ingest::secrets;
use crate::project::ingest::{Incremental, Load, Origin, Paginator, Traffic, convert_name};
use crate::project::md5;
use crate::secrets::{SHORT, may_name_secret};

/// In the project's folder.
const FOLDER: &str = Traffic::RECORDINGS;
const INDEX: &str = "takes.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    takes: Vec<Take>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Take {
    day: String,
    range: Range,
    /// The furthest cursor value in it.
    reached: Json,
}

/// The cursor values asked for. Null is no bound.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Range(Json, Json);

/// The line before each body.
#[derive(Serialize, Deserialize)]
struct Head {
    status: u16,
    headers: Vec<(String, String)>,
    bytes: u64,
}

impl Range {
    fn of(window: Option<&Window>) -> Self {
        let bound = |value: &Option<Value<'_>>| value.as_ref().map(Json::from).unwrap_or_default();
        window.map(|window| Self(bound(&window.start), bound(&window.end))).unwrap_or_default()
    }

    fn file(&self) -> String {
        format!("{}.responses", &md5(&json!(self).to_string())[..16])
    }
}

/// Stands between one series and the network.
pub struct Tape<'a> {
    context: &'a Context<'a>,
    /// The resource whose requests these are: the one being loaded, or its parent.
    load: &'a Load,
    folder: PathBuf,
    takes: Vec<Take>,
    range: Range,
    recording: Option<BufWriter<NamedTempFile>>,
    playing: Option<(String, BufReader<File>)>,
    has_masked: bool,
}

impl<'a> Tape<'a> {
    /// `series` tells it from the resource's others. It does nothing until it has been cued.
    pub fn new(context: &'a Context<'a>, load: &'a Load, series: &str) -> Result<Self> {
        let (range, recording, playing, mut folder, mut takes) = Default::default();
        if context.options.traffic != Traffic::Live {
            let owner = [&context.load.source.name, &context.load.name].map(|it| convert_name(it));
            let name = md5(&json!([load.name, load.request_digest, series]).to_string());
            folder = context.options.project_dir.join(FOLDER).join(owner.join(".")).join(name);
            takes = match read_index(&folder) {
                // Recording again is the way to mend it.
                Err(_) if context.options.traffic == Traffic::Record => Vec::new(),
                takes => takes?,
            };
        }
        Ok(Self { context, load, folder, takes, range, recording, playing, has_masked: false })
    }

    /// Whether a recording must start from the `first` window, since a replay into an empty
    /// warehouse would otherwise never come to this `window`.
    pub fn leaves_gap(&self, first: Option<&Window>, window: Option<&Window>) -> bool {
        let (first, Range(start, _)) = (Range::of(first), Range::of(window));
        let leads_on = |take: &Take| {
            let reached = if take.reached.is_null() { &take.range.0 } else { &take.reached };
            start.is_null() || !reached.is_null() && self.is_up_to(&start, reached)
        };
        self.context.options.traffic == Traffic::Record
            && !(self.takes.iter().any(|take| self.covers(&take.range, &first))
                && self.takes.iter().any(leads_on))
    }

    /// Gets ready for the requests that ask for this window.
    pub fn cue(&mut self, window: Option<&Window>) -> Result<()> {
        self.range = Range::of(window);
        match self.context.options.traffic {
            Traffic::Live => {}
            Traffic::Record => {
                let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
                made.map_err(unwritable)?;
                let ignore = self.context.options.project_dir.join(FOLDER).join(".gitignore");
                fs::write(ignore, "*\n").map_err(unwritable)?;
                let file = NamedTempFile::new_in(&self.folder).map_err(unwritable)?;
                self.recording = Some(BufWriter::new(file));
            }
            Traffic::Replay => {
                // Of those that would do, the last to be made knows the most.
                let take = self.takes.iter().rfind(|take| self.covers(&take.range, &self.range));
                if let Some(take) = take {
                    let file =
                        File::open(self.folder.join(take.range.file())).map_err(unreadable)?;
                    self.playing = Some((take.day.clone(), BufReader::new(file)));
                }
            }
        }
        Ok(())
    }

    pub async fn send(&mut self, http: &Http<'_>, request: &Request<'_>) -> Result<Response> {
        if self.context.options.traffic == Traffic::Replay {
            let played = self.playing.as_mut().map(|(_, reader)| play(reader, request));
            return played.transpose().map_err(unreadable)?.flatten().ok_or_else(|| {
                let (method, url) = (&request.method, shown(&request.url));
                Diagnostic::error(format!("the recording has no response to {method} {url}"))
                    .hint("load with `--record` first, and again after a change to the request")
            });
        }
        let response = http.send(request).await?;
        if self.recording.is_some() {
            let secrets = match response.status.is_success() {
                true => http.secrets.borrow().clone(),
                false => http.unquotable(),
            };
            self.record(&secrets, request, &response).map_err(unwritable)?;
        }
        Ok(response)
    }

    /// Keeps the take, now that it is whole, and gives what the load's report should say.
    pub fn finish(mut self, reached: Option<&Value<'_>>) -> Result<Vec<String>> {
        let Some(recording) = self.recording.take() else {
            let note = |(day, _)| format!("replayed from the recording of {day}");
            return Ok(self.playing.map(note).into_iter().collect());
        };
        let file = recording.into_inner().map_err(|error| unwritable(error.into_error()))?;
        file.persist(self.folder.join(self.range.file())).map_err(|it| unwritable(it.error))?;
        let (outdated, mut takes): (Vec<_>, Vec<_>) =
            self.takes.iter().cloned().partition(|take| self.covers(&self.range, &take.range));
        let day = Timestamp::now().to_string()[..10].to_owned();
        let reached = reached.map(Json::from).unwrap_or_default();
        takes.push(Take { day, range: self.range.clone(), reached });
        let index = json!(Index { version: VERSION, takes }).to_string();
        text::replace(&self.folder.join(INDEX), index.as_bytes())?;
        for name in outdated.iter().map(|it| it.range.file()).filter(|it| *it != self.range.file())
        {
            // One that stays is never read again.
            let _ = fs::remove_file(self.folder.join(name));
        }
        let masked = "a response repeats a credential, which the recording has as asterisks";
        let masked = self.has_masked.then(|| masked.to_owned());
        Ok([format!("recorded in {FOLDER}/")].into_iter().chain(masked).collect())
    }

    fn is_up_to(&self, a: &Json, b: &Json) -> bool {
        let order = |rule: &Incremental| rule.order(&a.into(), &b.into());
        self.load.incremental.as_ref().map(order).is_some_and(|it| it.is_ok_and(|it| it.is_le()))
    }

    fn covers(&self, outer: &Range, inner: &Range) -> bool {
        (outer.0.is_null() || !inner.0.is_null() && self.is_up_to(&outer.0, &inner.0))
            && (outer.1.is_null() || !inner.1.is_null() && self.is_up_to(&inner.1, &outer.1))
    }

    fn record(
        &mut self,
        secrets: &[String],
        request: &Request<'_>,
        response: &Response,
    ) -> io::Result<()> {
        let headers = kept_headers(self.load, response, secrets)?;
        let (bytes, mut body): (_, Box<dyn BufRead>) = match request
            .save_to
            .filter(|_| response.status.is_success())
        {
            Some(path) => (fs::metadata(path)?.len(), Box::new(BufReader::new(File::open(path)?))),
            None => (response.body.len() as u64, Box::new(&response.body[..])),
        };
        let Some(out) = &mut self.recording else { return Ok(()) };
        writeln!(out, "{}", json!(Head { status: response.status.as_u16(), headers, bytes }))?;
        let (mut line, mut spellings) = (Vec::new(), secrets::spellings(secrets));
        // Among records, a short one is likelier to be a word of the data.
        spellings.retain(|secret| secret.len() >= SHORT || !response.status.is_success());
        while (&mut body).take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
            for secret in &spellings {
                for start in memchr::memmem::find_iter(&line, secret).collect::<Vec<_>>() {
                    line[start..start + secret.len()].fill(b'*');
                    self.has_masked = true;
                }
            }
            out.write_all(&line)?;
            line.clear();
        }
        Ok(())
    }
}

/// Leaves out those that may grant access. The date is kept, or made up, for cursors to go by.
fn kept_headers(
    load: &Load,
    response: &Response,
    secrets: &[String],
) -> io::Result<Vec<(String, String)>> {
    let paginator = match &load.origin {
        Origin::Rest(rest) => rest.endpoint.paginator.as_ref(),
        _ => None,
    };
    let is_kept = |name: &str| match paginator {
        Some(Paginator::HeaderCursor { header, .. }) if header.eq_ignore_ascii_case(name) => true,
        _ => !(may_name_secret(name) || name.contains("session") || name == "date"),
    };
    let kept = response.headers.iter().filter(|(name, _)| is_kept(name.as_str()));
    let kept = kept.filter_map(|(name, value)| {
        Some((name.to_string(), secrets::hide(value.to_str().ok()?.to_owned(), secrets)))
    });
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&response.time());
    Ok(kept.chain([("date".to_owned(), date.map_err(io::Error::other)?)]).collect())
}

/// The next response, if there is one.
fn play(reader: &mut BufReader<File>, request: &Request<'_>) -> io::Result<Option<Response>> {
    let mut line = String::new();
    if reader.read_line(&mut line)? == 0 {
        return Ok(None);
    }
    let head: Head = serde_json::from_str(&line)?;
    let (mut recorded, mut body) = (reader.take(head.bytes), Vec::new());
    let copied = match request.save_to {
        Some(path) => io::copy(&mut recorded, &mut File::create(path)?),
        None => io::copy(&mut recorded, &mut body),
    }?;
    if copied < head.bytes {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let header = |(name, value): &(String, String)| Some((name.parse().ok()?, value.parse().ok()?));
    let headers: HeaderMap = head.headers.iter().filter_map(header).collect();
    let status = head.status.try_into().map_err(io::Error::other)?;
    Ok(Some(Response { url: request.url.clone(), status, headers, body, sent: None }))
}

fn read_index(folder: &Path) -> Result<Vec<Take>> {
    let bytes = match fs::read(folder.join(INDEX)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        bytes => bytes.map_err(unreadable)?,
    };
    let index: Json = serde_json::from_slice(&bytes).map_err(unreadable)?;
    if index["version"] != VERSION {
        return Err(unreadable(format!("it has version {}, not {VERSION}", index["version"])));
    }
    Ok(serde_json::from_value::<Index>(index).map_err(unreadable)?.takes)
}

fn unreadable(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the recording in {FOLDER}/ cannot be read: {error}"))
        .hint("delete that folder, and load with `--record` again")
}

fn unwritable(error: io::Error) -> Diagnostic {
    Diagnostic::io("record in", FOLDER, error)
}
