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
    /// How many rows the header takes, and how many at the end are no data.
    pub header_rows: usize,
    pub footer_rows: usize,
    /// It is a seed that dbt can read, so a project may count on dbt's rows and types.
    pub follows_dbt: bool,
    pub strips_apostrophes: bool,
    /// A space follows each separator, and is no part of the value.
    pub is_spaced: bool,
}

impl Layout {
    pub fn find(head: &str, options: &Options) -> Result<Self> {
        // Excel honours a first line such as `sep=;`.
        let announced =
            head.lines().next().and_then(|line| line.strip_prefix("sep=")?.bytes().next());
        let delimiter = match options.delimiter.or(announced) {
            Some(declared) => declared,
            None if options.skip_rows.is_some() => separator(head),
            None => unless_one_column(head, separator(head))?,
        };
        let (records, skipped) = (sample(head, delimiter), announced.iter().len());
        if options.delimiter.is_some() {
            check_delimiter(&records, delimiter)?;
        }
        let titles = || skipped + title_rows(records.get(skipped..).unwrap_or(&[]));
        let preamble = options.skip_rows.unwrap_or_else(titles);
        let is_spaced =
            |row: &StringRecord| row.len() > 1 && row.iter().skip(1).all(|it| it.starts_with(' '));
        let follows_dbt =
            options.like_dbt && preamble == 0 && delimiter == options.delimiter.unwrap_or(b',');
        Ok(Self {
            delimiter,
            preamble,
            header_rows: options.header_rows.unwrap_or(1),
            footer_rows: options.skip_footer.unwrap_or(0),
            is_spaced: !follows_dbt && records.get(preamble).is_some_and(is_spaced),
            follows_dbt,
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

/// One column whose values hold `found` looks just like titles above a table. Taking it for that
/// would drop rows, so it needs more than one sign.
fn unless_one_column(head: &str, found: u8) -> Result<u8> {
    let records = sample(head, found);
    let (titles, table) = records.split_at(title_rows(&records));
    let (Some(title), [header, rows @ ..]) = (titles.iter().find(|row| !is_blank(row)), table)
    else {
        return Ok(found);
    };
    if title.len() > 1 || found != b',' && sample(head, b',').iter().any(|row| row.len() > 1) {
        return Ok(found);
    }
    let rows: Vec<_> = rows.iter().filter(|row| !is_blank(row)).collect();
    let holds_figures = |column: usize| {
        let mut cells =
            rows.iter().filter_map(|row| row.get(column)).filter(|it| !it.is_empty()).peekable();
        !is_figure(&header[column]) && cells.peek().is_some() && cells.all(is_figure)
    };
    let above = head.lines().take_while(|line| !line.as_bytes().contains(&found));
    let is_set_apart = above.last().is_some_and(|line| line.trim().is_empty());
    let is_prose = title[0].trim().contains([' ', ':']);
    // Names over figures count for more once there are several rows of them.
    let figures = if (0..header.len()).any(holds_figures) { rows.len().min(2) } else { 0 };
    let could_be_table = rows.iter().all(|row| row.len() == header.len())
        && !header.iter().any(|name| name.contains('@') || name.contains("://"));
    match usize::from(is_set_apart) + usize::from(is_prose) + figures {
        2.. => Ok(found),
        1 if found == b',' => Ok(found),
        0 if found == b',' => Err(Diagnostic::error(
            "this may name the file's one column, or be a title above its header",
        )
        .hint("quote the values that hold a comma, or leave an empty line below the title")),
        1 if could_be_table => {
            let found = char::from(found);
            Err(Diagnostic::error(format!(
                "this may name the file's one column, \
                or be a title above columns separated by {found:?}"
            ))
            .hint(format!("set its `delimiter` to ',' for one column, or else to {found:?}")))
        }
        _ => Ok(b','),
    }
}

/// A number, a date or a time.
pub fn is_figure(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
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
