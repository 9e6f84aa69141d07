//! A piece of a source, in whichever form is cheapest to hand to another thread.

use std::borrow::Cow;
use std::sync::Arc;

use super::Sink;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::data_file;
use crate::formats::records::{Field, Value, Values, json};
use crate::ingest::backfill::Slice;
use crate::ingest::cursor::{Cursor, Window};
use crate::project::ingest::Load;

/// About how much of a source one chunk holds.
pub const CHUNK_BYTES: usize = 1 << 20;

/// Records that share a cursor.
pub struct Series {
    pub key: String,
    pub window: Option<Window>,
    /// Added to each record.
    columns: Vec<(String, Value<'static>)>,
}

impl Series {
    pub fn new(
        load: &Load,
        saved: Option<&Cursor>,
        slice: Option<&Slice>,
        key: String,
        columns: Vec<(String, Value<'static>)>,
    ) -> Result<Arc<Self>> {
        let window = load.incremental.as_ref().map(|rule| match slice {
            Some(slice) => Window::of_slice(rule, slice),
            None => Window::new(load, rule, saved),
        });
        Ok(Arc::new(Self { key, window: window.transpose()?, columns }))
    }

    /// Where a record has a different value of its own under a column's name, both are kept.
    pub fn complete<'a>(&'a self, record: Value<'a>) -> Value<'a> {
        let mut entries = match record {
            Value::Object(entries) => entries,
            other => vec![("value".into(), other)],
        };
        for (name, value) in &self.columns {
            match entries.iter().find(|(key, _)| key == name) {
                None => entries.push((name.into(), value.borrowed())),
                Some((_, own)) if own.to_string() == value.to_string() => {}
                Some(_) => entries.push((format!("_{name}").into(), value.borrowed())),
            }
        }
        Value::Object(entries)
    }
}

pub struct Chunk {
    pub series: Arc<Series>,
    pub place: Place,
    pub payload: Payload,
}

/// What a record's number is a number of.
#[derive(Clone)]
pub enum Place {
    LineOf(Arc<str>),
    RecordOf(String),
}

pub enum Payload {
    /// Whole lines of JSON, not yet checked in any way.
    Lines {
        bytes: Vec<u8>,
        first: u32,
    },
    Records(Vec<(u32, Value<'static>)>),
    /// Each row is a list of values.
    Rows(Arc<[Field]>, Vec<(u32, Value<'static>)>),
    Columns {
        fields: Arc<[Field]>,
        numbers: Vec<u32>,
        columns: Vec<Values>,
    },
}

impl Chunk {
    /// The columns that the source itself declares.
    pub fn fields(&self) -> &[Field] {
        match &self.payload {
            Payload::Rows(fields, _) | Payload::Columns { fields, .. } => fields,
            Payload::Lines { .. } | Payload::Records(_) => &[],
        }
    }

    /// Its columns and their length, if those are all that there is to its records.
    pub fn columns(&self) -> Option<(&[Values], usize)> {
        let Payload::Columns { numbers, columns, .. } = &self.payload else { return None };
        self.series.columns.is_empty().then_some((columns, numbers.len()))
    }

    /// Hands over each record as an object. An error is given that record's place.
    pub fn each_record<'a>(
        &'a self,
        mut receive: impl FnMut(Value<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut give = |number, record| {
            receive(self.series.complete(record)).map_err(|error| self.place.locate(error, number))
        };
        match &self.payload {
            Payload::Lines { bytes, first } => {
                let file = self.place.name();
                let mut start = 0;
                let ends = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]);
                for (number, end) in (*first..).zip(ends) {
                    let line = &bytes[std::mem::replace(&mut start, end + 1)..end];
                    let line =
                        str::from_utf8(line).map_err(|_| data_file::not_utf8(&file, number))?;
                    if line.trim_ascii().is_empty() {
                        continue;
                    }
                    match json::parse(line).map_err(|error| error.locate(&file, line, number))? {
                        Value::List(page) => {
                            page.into_iter().try_for_each(|it| give(number, it))?
                        }
                        record => give(number, record)?,
                    }
                }
                Ok(())
            }
            Payload::Records(records) => {
                records.iter().try_for_each(|(number, record)| give(*number, record.borrowed()))
            }
            Payload::Rows(fields, rows) => rows.iter().try_for_each(|(number, row)| {
                let names = fields.iter().map(|(name, _)| Cow::from(name));
                give(
                    *number,
                    Value::Object(names.zip(row.items().iter().map(Value::borrowed)).collect()),
                )
            }),
            Payload::Columns { fields, numbers, columns } => {
                numbers.iter().enumerate().try_for_each(|(row, number)| {
                    let names = fields.iter().map(|(name, _)| Cow::from(name));
                    let values = columns.iter().map(|column| column.get(row));
                    give(*number, Value::Object(names.zip(values).collect()))
                })
            }
        }
    }
}

impl Place {
    fn name(&self) -> Arc<str> {
        match self {
            Self::LineOf(file) => Arc::clone(file),
            Self::RecordOf(source) => source.as_str().into(),
        }
    }

    fn locate(&self, error: Diagnostic, number: u32) -> Diagnostic {
        match self {
            Self::LineOf(file) => error.at(&Location::line(Arc::clone(file), number)),
            Self::RecordOf(source) => Diagnostic {
                message: format!("{}, in record {number} of {source}", error.message),
                ..error
            },
        }
    }
}

/// Gathers records or rows that come one at a time into chunks.
pub struct Gatherer<'s> {
    series: Arc<Series>,
    place: Place,
    fields: Option<Arc<[Field]>>,
    sink: Sink<'s>,
    records: Vec<(u32, Value<'static>)>,
    bytes: usize,
}

impl<'s> Gatherer<'s> {
    /// With `fields`, each record is a list of their values.
    pub fn new(
        series: &Arc<Series>,
        place: Place,
        fields: Option<Arc<[Field]>>,
        sink: Sink<'s>,
    ) -> Self {
        Self { series: Arc::clone(series), place, fields, sink, records: Vec::new(), bytes: 0 }
    }

    pub fn push(&mut self, number: u32, record: Value<'static>) -> Result<()> {
        self.bytes += weight(&record);
        self.records.push((number, record));
        if self.bytes >= CHUNK_BYTES { self.send() } else { Ok(()) }
    }

    /// Sends a last chunk even if it is empty, since its fields alone make a table.
    pub fn finish(mut self) -> Result<()> {
        self.send()
    }

    fn send(&mut self) -> Result<()> {
        let records = std::mem::take(&mut self.records);
        self.bytes = 0;
        let payload = match &self.fields {
            Some(fields) => Payload::Rows(Arc::clone(fields), records),
            None => Payload::Records(records),
        };
        (self.sink)(Chunk { series: Arc::clone(&self.series), place: self.place.clone(), payload })
    }
}

/// Roughly the memory that a value takes.
fn weight(value: &Value<'_>) -> usize {
    let items = value.items().iter().map(weight);
    let entries = value.entries().iter().map(|(key, value)| key.len() + weight(value));
    size_of::<Value<'_>>()
        + value.as_str().map_or(0, str::len)
        + items.chain(entries).sum::<usize>()
}
