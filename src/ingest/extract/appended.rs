//! Under `append`: which files, and which of their rows, have been loaded before.
//!
//! A file that starts with the rows of an earlier one may have grown, or may be new and happen to
//! repeat them. Nothing in it tells which, so the user says.
//!
//! Rows are followed in two ways: as they are written, which outlasts a renamed column, and by
//! their [`Content`], which outlasts a new order, type or empty column.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::chunk::{CHUNK_BYTES, Chunk, Payload};
use super::files::Input;
use super::{Context, Sink};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::records::{Value, json};
use crate::formats::words::counted;
use crate::ingest::ids::Content;
use crate::project::ingest::{Files, RepeatedRows};

/// Digests of a file that has been appended.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Appended {
    /// It has no rows, or a cursor follows them.
    Bytes(String),
    Rows {
        bytes: String,
        series: String,
        first_row: u64,
        rows: u64,
        /// The same two, by content.
        #[serde(default)]
        content: Option<(u64, u64)>,
    },
}

impl Appended {
    fn bytes(&self) -> &str {
        let (Self::Bytes(bytes) | Self::Rows { bytes, .. }) = self;
        bytes
    }
}

pub struct Ledger<'a> {
    /// The files that this load appends.
    pub added: BTreeMap<String, Appended>,
    stored: &'a BTreeMap<String, Appended>,
    /// By series, and then by the digest of all their rows: the names of appended files.
    names: HashMap<String, HashMap<u64, String>>,
    repeats: Option<RepeatedRows>,
    /// It tells the rows of earlier loads from new ones, but not those of this load's files.
    has_cursor: bool,
    /// With a key, `append` rather than `merge` asks for every version of a record.
    has_key: bool,
}

/// What the rows of a file so far have shown.
#[derive(Default)]
struct Trail {
    /// Each digest is of the rows as written, and then by content.
    first_row: Option<[u64; 2]>,
    digests: [u64; 2],
    rows: usize,
    /// The most rows at its start that are all of an earlier file, and that file's name.
    repeated: Option<(usize, String)>,
}

impl<'a> Ledger<'a> {
    pub fn new(context: &Context<'a>, files: &Files) -> Self {
        let (load, repeats) = (context.load, files.repeated_rows);
        let mut ledger = Self {
            added: BTreeMap::new(),
            stored: &context.state.files,
            names: HashMap::default(),
            repeats,
            has_cursor: load.incremental.is_some(),
            has_key: !load.primary_key.is_empty(),
        };
        for (name, file) in ledger.stored.iter().filter(|_| load.incremental.is_none()) {
            if let Appended::Rows { series, rows, content, .. } = file {
                let digests = content.map(|(_, rows)| rows).into_iter().chain([*rows]);
                let names = ledger.names.entry(series.clone()).or_default();
                names.extend(digests.map(|digest| (digest, name.clone())));
            }
        }
        ledger
    }

    /// Whether the file is other than it was when it was last appended.
    pub fn admit(&mut self, input: &Input) -> Result<bool> {
        let bytes = digest(&input.file.path).map_err(|error| input.file.unreadable(error))?;
        let is_new = self.stored.get(&name(input)).is_none_or(|stored| stored.bytes() != bytes);
        if is_new {
            self.added.insert(name(input), Appended::Bytes(bytes));
        }
        Ok(is_new)
    }

    /// Has `read` hand an admitted file's rows to `sink`, but for those to skip. Gives a note.
    pub fn append(
        &mut self,
        input: &Input,
        mut read: impl FnMut(Sink<'_>) -> Result<()>,
        sink: Sink<'_>,
    ) -> Result<Option<String>> {
        if self.has_cursor && self.added.len() == 1 {
            return read(sink).map(|()| None);
        }
        let (name, skips) = (name(input), self.repeats == Some(RepeatedRows::Skip));
        let names = self.names.entry(input.series.key.clone()).or_default();
        let mut trail = Trail::default();
        read(&mut |chunk| {
            trail.follow(&chunk.payload, names);
            if skips { Ok(()) } else { sink(chunk) }
        })?;
        if let Some((added, first_row)) = self.added.get_mut(&name).zip(trail.first_row) {
            let (bytes, series) = (added.bytes().to_owned(), input.series.key.clone());
            if !self.has_cursor {
                let (rows, content) = (trail.digests[0], Some((first_row[1], trail.digests[1])));
                *added = Appended::Rows { bytes, series, first_row: first_row[0], rows, content };
            }
            names.extend(trail.digests.map(|digest| (digest, name.clone())));
        }
        if self.repeats == Some(RepeatedRows::Keep) {
            return Ok(None);
        }
        let is_edited = match (self.stored.get(&name), trail.first_row) {
            (Some(Appended::Rows { first_row, content, .. }), Some(now)) if !self.has_cursor => {
                *first_row == now[0] || content.is_some_and(|(first, _)| first == now[1])
            }
            _ => false,
        };
        let (mut old, finding, remedy) = match trail.repeated {
            Some((rows, of)) => (
                rows,
                format!("starts with {} already appended from {of}", counted(rows as u64, "row")),
                "set `repeated_rows` to `skip` if the file has grown or moved, \
                or to `keep` if those rows are new",
            ),
            None if is_edited => (
                0,
                "starts as it did when it was appended, but its rows have changed since".to_owned(),
                "`merge` it by a key, or set `repeated_rows` to `keep` if all its rows are new",
            ),
            None if skips => return read(sink).map(|()| None),
            None => return Ok(None),
        };
        let file = &input.file.shown;
        if skips && old > 0 {
            read(&mut |mut chunk: Chunk| {
                old -= chunk.payload.drop_first(old);
                sink(chunk)
            })?;
            Ok(Some(format!("{file} {finding}, which are skipped")))
        } else if self.has_key && !skips {
            Ok(Some(format!("{file} {finding}, and is appended whole: see `repeated_rows`")))
        } else {
            let error = Diagnostic::error(format!("this file {finding}"));
            Err(error.at(&Location::file(file.clone())).hint(remedy))
        }
    }
}

impl Trail {
    fn follow(&mut self, payload: &Payload, names: &HashMap<u64, String>) {
        // No UTF-8 holds this byte.
        const END_OF_VALUE: u8 = 0xff;
        let (mut written, mut scratch) = (Vec::new(), String::new());
        match payload {
            Payload::Lines { bytes, .. } => {
                for (_, line) in written_lines(bytes) {
                    // Parsing every line here would hold up the load. The first is enough to
                    // notice a file that was written anew.
                    let first =
                        (self.rows == 0).then(|| json::parse(str::from_utf8(line).ok()?).ok());
                    self.add(line, first.flatten().as_ref().map(Content::of), names);
                }
            }
            Payload::Records(records) | Payload::Rows(_, records) => {
                for (_, record) in records {
                    written.clear();
                    written.extend_from_slice(spell(record, &mut scratch).as_bytes());
                    written.push(END_OF_VALUE);
                    self.add(&written, Some(Content::of(record)), names);
                }
            }
            Payload::Columns { fields, numbers, columns } => {
                let keys: Vec<_> = fields.iter().map(|(name, _)| Content::column(name)).collect();
                for row in 0..numbers.len() {
                    let mut content = Content::default();
                    written.clear();
                    for (column, key) in columns.iter().zip(&keys) {
                        let value = match column.digits(row) {
                            Some(digits) => Value::text(digits),
                            None => column.get(row),
                        };
                        let text = spell(&value, &mut scratch);
                        content.add(*key, text);
                        written.extend_from_slice(text.as_bytes());
                        written.push(END_OF_VALUE);
                    }
                    self.add(&written, Some(content), names);
                }
            }
        }
    }

    fn add(&mut self, written: &[u8], content: Option<Content>, names: &HashMap<u64, String>) {
        let [as_written, by_content] = self.digests;
        let as_written = xxh3_64_with_seed(written, as_written);
        let by_content = content.map(|it| xxh3_64_with_seed(&it.0.to_le_bytes(), by_content));
        (self.digests, self.rows) = ([as_written, by_content.unwrap_or(as_written)], self.rows + 1);
        self.first_row.get_or_insert(self.digests);
        if let Some(name) = self.digests.iter().find_map(|digest| names.get(digest)) {
            self.repeated = Some((self.rows, name.clone()));
        }
    }
}

impl Payload {
    /// Leaves out up to `most` rows, as [`Trail`] counts them, and gives their number.
    fn drop_first(&mut self, most: usize) -> usize {
        match self {
            Self::Lines { bytes, first } => {
                let last = written_lines(bytes).take(most).enumerate().last();
                let (count, end) = last.map_or((0, 0), |(index, (end, _))| (index + 1, end));
                *first += bytes.drain(..end).filter(|byte| *byte == b'\n').count() as u32;
                count
            }
            Self::Records(records) | Self::Rows(_, records) => {
                records.drain(..most.min(records.len())).count()
            }
            Self::Columns { numbers, columns, .. } => {
                let count = numbers.drain(..most.min(numbers.len())).count();
                columns.iter_mut().for_each(|column| *column = column.after(count));
                count
            }
        }
    }
}

/// The lines that are not blank, each with where it ends.
fn written_lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
    let lines = ends.scan(0, |start, end| {
        Some((end, bytes[std::mem::replace(start, end + 1)..end].trim_ascii()))
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// A number is spelt as its text is, since later rows may change the type of a column.
fn spell<'a>(value: &'a Value<'_>, scratch: &'a mut String) -> &'a str {
    scratch.clear();
    match value {
        Value::Text(text) | Value::Number(text) => return text,
        Value::Null => return "null",
        Value::Int(number) => _ = write!(scratch, "{number}"),
        other => _ = write!(scratch, "{other}"),
    }
    scratch
}

fn name(input: &Input) -> String {
    format!("{} {}", input.series.key, input.file.shown).trim().to_owned()
}

fn digest(path: &Path) -> io::Result<String> {
    let (mut reader, mut hasher) =
        (BufReader::with_capacity(CHUNK_BYTES, File::open(path)?), Xxh3::new());
    while let block @ [_, ..] = reader.fill_buf()? {
        let length = block.len();
        hasher.update(block);
        reader.consume(length);
    }
    Ok(format!("{:032x}", hasher.digest128()))
}
