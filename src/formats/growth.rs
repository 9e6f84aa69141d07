//! Tells a file that has only grown from one that has been written anew.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use xxhash_rust::xxh3::Xxh3;

use super::data_file::DataFile;

pub struct Growth {
    /// Stands for the file as it is, for the next comparison.
    pub digest: String,
    /// How many lines it had before, if it still starts with them.
    pub old_lines: Option<u32>,
}

#[derive(Default)]
struct Tally {
    hasher: Xxh3,
    bytes: u64,
    line_feeds: usize,
    last: u8,
}

impl Tally {
    fn add(&mut self, mut input: impl BufRead) -> io::Result<()> {
        while let block @ [.., last] = input.fill_buf()? {
            let length = block.len();
            self.hasher.update(block);
            self.line_feeds += memchr::memchr_iter(b'\n', block).count();
            (self.bytes, self.last) = (self.bytes + length as u64, *last);
            input.consume(length);
        }
        Ok(())
    }

    fn digest(&self) -> String {
        format!("{}:{:032x}", self.bytes, self.hasher.digest128())
    }
}

impl Growth {
    pub fn since(file: &DataFile, earlier: Option<&str>) -> io::Result<Self> {
        let mut input = BufReader::with_capacity(1 << 20, File::open(&file.path)?);
        // In these, a byte that looks like a line feed need not be one.
        let is_opaque = file.is_packed()
            || file.encoding.is_some_and(|encoding| !encoding.is_ascii_compatible())
            || Encoding::for_bom(input.fill_buf()?)
                .is_some_and(|(it, _)| !it.is_ascii_compatible());
        let old_bytes = earlier.and_then(|digest| digest.split_once(':')?.0.parse().ok());
        let mut tally = Tally::default();
        tally.add((&mut input).take(old_bytes.unwrap_or(0)))?;
        let is_kept = !is_opaque && earlier == Some(&tally.digest());
        let old_lines = match (tally.last, input.fill_buf()?) {
            (b'\n', _) => Some(tally.line_feeds),
            (_, [b'\n', ..] | [b'\r', b'\n', ..]) => Some(tally.line_feeds + 1),
            _ => None,
        };
        let old_lines = old_lines.filter(|_| is_kept).and_then(|lines| lines.try_into().ok());
        tally.add(input)?;
        Ok(Self { digest: tally.digest(), old_lines })
    }
}
