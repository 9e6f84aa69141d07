//! What the start of a file says of the rest: its separator, and which row is its header.

use csv::StringRecord;

use super::Options;
use super::dates::is_like_date;
use super::titles::{Sample, Titles, names_figures};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::time;

const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Layout {
    pub delimiter: u8,
    pub titles: Titles,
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
        let sample = Sample::new(head, delimiter);
        if options.delimiter.is_some() {
            check_delimiter(&sample.records, delimiter)?;
        }
        let titles = match options.skip_rows {
            Some(rows) => Titles { rows, ..Titles::default() },
            None => sample.titles(announced.iter().len()),
        };
        let is_spaced =
            |row: &StringRecord| row.len() > 1 && row.iter().skip(1).all(|it| it.starts_with(' '));
        let follows_dbt =
            options.like_dbt && titles.rows == 0 && delimiter == options.delimiter.unwrap_or(b',');
        Ok(Self {
            delimiter,
            header_rows: options.header_rows.unwrap_or(1),
            footer_rows: options.skip_footer.unwrap_or(0),
            is_spaced: !follows_dbt && sample.records.get(titles.rows).is_some_and(is_spaced),
            titles,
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

pub fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|field| field.trim().is_empty())
}

/// The separator under which most rows are as wide as the header, and wider than one field.
fn separator(head: &str) -> u8 {
    let agreement = |separator: &u8| {
        let sample = Sample::new(head, *separator);
        let rows = &sample.records[sample.titles(0).rows..];
        let width = rows.first().map_or(0, StringRecord::len);
        let vote = |row: &StringRecord| match row.len() == width {
            true => 1,
            false => -i32::from(!is_blank(row)),
        };
        (width > 1).then(|| rows.iter().map(vote).sum::<i32>())
    };
    // Of equals the last wins, so the comma is tried last.
    SEPARATORS.into_iter().rev().max_by_key(agreement).unwrap_or(b',')
}

/// One column whose values hold `found` looks just like titles above a table. Taking it for that
/// would drop rows, so it needs more than one sign.
fn unless_one_column(head: &str, found: u8) -> Result<u8> {
    let sample = Sample::new(head, found);
    let (titles, table) = sample.records.split_at(sample.titles(0).rows);
    let (Some(title), [header, rows @ ..]) = (titles.iter().find(|row| !is_blank(row)), table)
    else {
        return Ok(found);
    };
    let is_split = |rows: &[StringRecord]| rows.iter().any(|row| row.len() > 1);
    if is_split(titles) || found != b',' && is_split(&Sample::new(head, b',').records) {
        return Ok(found);
    }
    let rows: Vec<_> = rows.iter().filter(|row| !is_blank(row)).collect();
    let is_set_apart = sample.is_set_apart(titles.len());
    let is_prose = title[0].trim().contains([' ', ':']);
    // Names over figures count for more once there are several rows of them.
    let figures = if names_figures(header, &rows) { rows.len().min(2) } else { 0 };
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
    let cell = cell.trim();
    let is_spelt =
        || cell.parse::<f64>().is_ok() || time::instant(cell).is_some() || is_like_date(cell);
    cell.contains(|c: char| c.is_ascii_digit())
        && (!cell.contains(char::is_alphabetic) || is_spelt())
}
