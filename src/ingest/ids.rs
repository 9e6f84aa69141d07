//! The ids of loads and of rows, and digests of records.

use std::fmt;
use std::sync::atomic::{AtomicI64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use jiff::Timestamp;
use sha3::Shake128;
use sha3::digest::ExtendableOutput;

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

/// dlt's digest of a value, whatever the order of its keys.
pub fn digest<const BYTES: usize>(value: &Value<'_>) -> String {
    let mut bytes = [0; BYTES];
    Shake128::digest_xof(json::write(value, true), &mut bytes);
    BASE64_STANDARD_NO_PAD.encode(bytes)
}
