//! What the start of a file says of the rest: its separator, and which row is its header.

use csv::StringRecord;

use super::Options;
use crate::diagnostic::{Diagnostic, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many records are read to find the separator and the header.
const SAMPLE: usize = 50;

pub struct Layout {
    pub delimiter: u8,
    /// How many records stand above the header.
    pub preamble: usize,
    pub uses_crlf: bool,
    /// A row of bare separators is a row of NULLs.
    pub keeps_bare_rows: bool,
    pub strips_apostrophes: bool,
    /// A space follows each separator, and is no part of the value.
    pub is_spaced: bool,
}

impl Layout {
    pub fn find(head: &str, options: &Options) -> Result<Self> {
        // Excel honours a first line such as `sep=;`.
        let announced =
            head.lines().next().and_then(|line| line.strip_prefix("sep=")?.bytes().next());
        let delimiter = options.delimiter.or(announced).unwrap_or_else(|| separator(head));
        let (records, skipped) = (sample(head, delimiter), announced.iter().len());
        if options.delimiter.is_some() {
            check_delimiter(&records, delimiter)?;
        }
        let titles = || skipped + title_rows(records.get(skipped..).unwrap_or(&[]));
        let preamble = options.skip_rows.unwrap_or_else(titles);
        let is_spaced =
            |row: &StringRecord| row.len() > 1 && row.iter().skip(1).all(|it| it.starts_with(' '));
        Ok(Self {
            delimiter,
            preamble,
            is_spaced: !options.like_dbt && records.get(preamble).is_some_and(is_spaced),
            uses_crlf: head.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')),
            keeps_bare_rows: options.like_dbt,
            strips_apostrophes: false,
        })
    }
}

/// A declared separator that splits nothing, in a file full of another, is a mistake.
fn check_delimiter(records: &[StringRecord], declared: u8) -> Result<()> {
    let is_everywhere = |other: &u8| {
        let holds =
            |row: &StringRecord| row.len() == 1 && row.as_slice().as_bytes().contains(other);
        *other != declared && !records.is_empty() && records.iter().all(holds)
    };
    SEPARATORS.into_iter().find(is_everywhere).map_or(Ok(()), |found| {
        let (declared, found) = (char::from(declared), char::from(found));
        Err(Diagnostic::error(format!(
            "the `delimiter` is {declared:?}, but the file is separated by {found:?}"
        ))
        .hint("correct it, or leave it out"))
    })
}

fn sample(head: &str, delimiter: u8) -> Vec<StringRecord> {
    super::reader(head.as_bytes(), delimiter).into_records().flatten().take(SAMPLE).collect()
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|field| !field.trim().is_empty()).count()
}

pub fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|field| field.trim().is_empty())
}

/// The separator under which most rows are as wide as the header, and wider than one field.
fn separator(head: &str) -> u8 {
    let agreement = |separator: &u8| {
        let sample: Vec<_> = sample(head, *separator);
        let rows = &sample[title_rows(&sample)..];
        let width = rows.first().map_or(0, StringRecord::len);
        if width < 2 { 0 } else { rows.iter().filter(|row| row.len() == width).count() }
    };
    // Of equals the last wins, so the comma is tried last.
    SEPARATORS.into_iter().rev().max_by_key(agreement).unwrap_or(b',')
}

/// How many rows stand above the header: blank ones, and titles that fill one cell.
fn title_rows(records: &[StringRecord]) -> usize {
    let Some(header) = records.iter().take(SAMPLE).position(|record| filled(record) > 1) else {
        return 0;
    };
    let (above, below) = (&records[..header], &records[header + 1..]);
    // In a file of one column, a value that holds the separator must not pass for a header.
    let is_table = below.iter().find(|row| !is_blank(row)).is_some_and(|row| row.len() > 1)
        && records[header].iter().all(|name| name.trim().parse::<f64>().is_err());
    let are_titles =
        above.iter().all(|title| title.iter().skip(1).all(|cell| cell.trim().is_empty()));
    if above.iter().all(is_blank) || is_table && are_titles { header } else { 0 }
}
