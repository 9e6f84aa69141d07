//! The ids of loads and of rows, and digests of records.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use jiff::Timestamp;
use sha3::Shake128;
use sha3::digest::ExtendableOutput;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::formats::csv::plain_spelling;
use crate::formats::records::{Value, json};

/// Base64's characters in the order in which they sort.
const ALPHABET: &[u8; 64] = b"+/0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const CHUNK_BITS: u32 = 20;
const ROW_BITS: u32 = 24;
pub const MAX_ROWS_PER_CHUNK: usize = 1 << ROW_BITS;

/// When a load began, in milliseconds since 1970. No two loads of a table share one.
#[derive(Clone, Copy, Debug)]
pub struct LoadId(pub i64);

impl LoadId {
    /// Now, unless the clock has not passed `last`.
    pub fn after(last: i64) -> Self {
        static NEWEST: AtomicI64 = AtomicI64::new(0);
        let earliest = Timestamp::now().as_millisecond().max(last + 1);
        NEWEST.fetch_max(earliest - 1, Ordering::SeqCst);
        Self(NEWEST.fetch_add(1, Ordering::SeqCst) + 1)
    }

    pub fn micros(self) -> i64 {
        self.0 * 1000
    }

    /// A `_dlt_id`. Those of one load sort in the order in which their records arrived, which
    /// lets a merge pick the newest; and their common prefix compresses to almost nothing.
    pub fn row(self, chunk: usize, row: usize) -> RowId {
        let number = ((self.0 as u128) << (CHUNK_BITS + ROW_BITS))
            + ((chunk as u128) << ROW_BITS)
            + row as u128;
        RowId(std::array::from_fn(|place| ALPHABET[(number >> (6 * (13 - place))) as usize % 64]))
    }
}

/// Seconds with a fraction, as dlt writes it.
impl fmt::Display for LoadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowId([u8; 14]);

impl RowId {
    /// The id that dlt gives this version of a record under `scd2`.
    pub fn of_content(record: &Value<'_>) -> Self {
        Self::parse(&digest::<10>(record)).expect("ten bytes take 14 characters")
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.as_bytes().try_into().ok().map(Self)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("an id is made from text")
    }
}

/// What a row of a file says, whatever the order of its columns, their types, and those left empty.
#[derive(Clone, Copy, Default)]
pub struct Content(pub u64);

impl Content {
    pub fn of(record: &Value<'_>) -> Self {
        let mut content = Self::default();
        let mut add = |name: &str, value: &Value<'_>| match value {
            Value::Null => {}
            Value::Text(text) | Value::Number(text) => content.add(Self::column(name), text),
            other => content.add(Self::column(name), &json::write(other, true)),
        };
        match record {
            Value::Object(entries) => entries.iter().for_each(|(name, value)| add(name, value)),
            other => add("value", other),
        }
        content
    }

    pub fn column(name: &str) -> u64 {
        let letters = name.bytes().map(|byte| u64::from(byte.to_ascii_lowercase()));
        // FNV-1a, which needs no lower-case copy.
        letters.fold(0xcbf2_9ce4_8422_2325, |hash, it| (hash ^ it).wrapping_mul(0x0100_0000_01b3))
    }

    pub fn add(&mut self, column: u64, value: &str) {
        let value = plain_spelling(value);
        if !value.is_empty() {
            self.0 = self.0.wrapping_add(xxh3_64_with_seed(value.as_bytes(), column));
        }
    }
}

/// dlt's digest of a value, whatever the order of its keys.
pub fn digest<const BYTES: usize>(value: &Value<'_>) -> String {
    let mut bytes = [0; BYTES];
    Shake128::digest_xof(json::write(value, true), &mut bytes);
    BASE64_STANDARD_NO_PAD.encode(bytes)
}
