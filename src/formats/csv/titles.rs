//! Which rows at the start of a file are titles, and which is its header.

use csv::StringRecord;

use super::layout::{is_blank, is_figure};

/// How many records are read to find the separator and the header.
const SAMPLE: usize = 50;

/// More rows of several cells than this are a table, not a title.
const MOST_TITLES: usize = 12;

/// The first records of a file, as one separator splits them.
pub struct Sample {
    pub records: Vec<StringRecord>,
    /// For each, its line, and whether an empty line or row is above it.
    places: Vec<(u32, bool)>,
}

#[derive(Default)]
pub struct Titles {
    /// How many records stand above the header.
    pub rows: usize,
    /// The header's line, if a row above it has several cells, and so might have been data.
    pub inferred: Option<u32>,
    /// The line of a later row that may just as well be the header.
    pub rival: Option<u32>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    No,
    Perhaps,
    Yes,
}

impl Sample {
    pub fn new(head: &str, delimiter: u8) -> Self {
        let records = super::reader(head.as_bytes(), delimiter).into_records();
        let records: Vec<_> = records.flatten().take(SAMPLE).collect();
        let place = |(index, record): (usize, &StringRecord)| {
            // The reader places a record where the last one ended, before any empty lines.
            let rest = record.position().and_then(|at| head.get(at.byte() as usize..));
            let rest = rest.unwrap_or_default().trim_start_matches(['\r', '\n']);
            let above = &head[..head.len() - rest.len()];
            let gap = &above[above.trim_end_matches(['\r', '\n']).len()..];
            let has_gap = gap.matches('\n').count() > 1 || gap.ends_with("\r\r");
            let line = memchr::memchr_iter(b'\n', above.as_bytes()).count() as u32 + 1;
            (line, index > 0 && (has_gap || is_blank(&records[index - 1])))
        };
        let places = records.iter().enumerate().map(place).collect();
        Self { records, places }
    }

    pub fn is_set_apart(&self, row: usize) -> bool {
        self.places[row].1
    }

    /// The titles from the record `start` on.
    pub fn titles(&self, start: usize) -> Titles {
        let plain = start + plain_titles(self.records.get(start..).unwrap_or_default());
        let mut titles = Titles { rows: plain, ..Titles::default() };
        for header in (plain + 1..self.records.len()).take(MOST_TITLES) {
            let line = self.places[header].0;
            match self.is_header(plain, header) {
                Verdict::Yes => return Titles { rows: header, inferred: Some(line), rival: None },
                Verdict::Perhaps => titles.rival = titles.rival.or(Some(line)),
                Verdict::No => {}
            }
        }
        titles
    }

    /// Whether the row at `at` heads a table, and those from `start` up to it are titles. A mistake
    /// would drop rows, so that takes two signs.
    fn is_header(&self, start: usize, at: usize) -> Verdict {
        let header = &self.records[at];
        let below = (at + 1..self.records.len()).filter(|row| !is_blank(&self.records[*row]));
        // Where empty lines are everywhere, they set nothing apart.
        let is_apart = self.is_set_apart(at) && !below.clone().all(|row| self.is_set_apart(row));
        let below: Vec<_> = below.map(|row| &self.records[row]).collect();
        let fitting = below.iter().filter(|row| row.len() == header.len()).count();
        let is_name = |(column, cell): (usize, &str)| {
            !is_figure(cell) && !is_label(cell) || is_apart && column > 0 && is_year(cell)
        };
        if filled(header) < 2
            || fitting * 2 <= below.len()
            || !header.iter().enumerate().all(is_name)
        {
            return Verdict::No;
        }
        let has_figures = names_figures(header, &below);
        let is_below_label = is_labelled(&self.records[start]);
        let verdict = |title: &StringRecord| {
            let first = title[0].trim();
            let is_sentence = |cell: &str| cell.starts_with(' ') && !header[1].starts_with(' ');
            let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
            let rest = || title.iter().skip(1);
            let is_prose = is_labelled(title) || rest().any(|it| is_sentence(it) && has_digit(it));
            let may_be_prose =
                is_below_label || rest().any(|cell| is_sentence(cell) || is_figure(cell));
            // With gaps between its cells, it names groups of columns.
            let is_short = reach(title) < reach(header) && reach(title) == filled(title);
            // One separator more or less may just end the line.
            let slack = usize::from(reach(title) == reach(header));
            let is_misfit = is_short || title.len().abs_diff(header.len()) > slack;
            // As `Report,2024-01-31` is. Several figures name the columns of a pivot table.
            let is_dated = at == start + 1
                && rest().filter(|cell| is_figure(cell)).count() == 1
                && title.iter().zip(header).any(|(cell, name)| {
                    is_figure(cell) && is_word(name) && name.contains(char::is_alphabetic)
                });
            let signs = usize::from(is_apart) + usize::from(has_figures);
            match signs {
                _ if is_figure(first) && filled(title) > 1 => Verdict::No,
                _ if is_misfit && is_prose => Verdict::Yes,
                1.. if is_misfit || is_prose => Verdict::Yes,
                2 if may_be_prose => Verdict::Yes,
                2 => Verdict::Perhaps,
                1 if is_below_label || rest().any(is_sentence) => Verdict::Perhaps,
                1 if has_figures && is_dated => Verdict::Perhaps,
                _ if is_prose => Verdict::Perhaps,
                _ => Verdict::No,
            }
        };
        let above: Vec<_> = self.records[start..at].iter().filter(|row| !is_blank(row)).collect();
        // Names over figures of their own are the header of another table.
        let is_table = above.split_first().is_some_and(|(names, rows)| {
            let is_alike =
                rows.iter().all(|row| filled(row) == filled(names) && !is_label(&row[0]));
            is_alike && rows.len() > 1 && names_figures(names, rows)
        });
        above.into_iter().map(verdict).min().filter(|_| !is_table).unwrap_or(Verdict::No)
    }
}

/// Whether some column of `rows` holds only figures, below a name in `header`.
pub fn names_figures(header: &StringRecord, rows: &[&StringRecord]) -> bool {
    header.iter().enumerate().any(|(column, name)| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        let mut cells = cells.filter(|cell| !cell.is_empty()).peekable();
        is_word(name) && cells.peek().is_some() && cells.all(is_figure)
    })
}

/// Neither a figure, nor what people write in place of one.
pub fn is_word(cell: &str) -> bool {
    const MISSING: [&str; 12] =
        ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "tbd", "k.a."];
    !is_figure(cell) && !MISSING.iter().any(|word| cell.trim().eq_ignore_ascii_case(word))
}

/// As in `Exported:` or `Exported: today`.
pub fn is_label(cell: &str) -> bool {
    cell.trim_end().ends_with([':', '：']) || cell.contains(": ")
}

/// A label and its value, unlike the names `Q1: age` and `Q2: town`.
fn is_labelled(row: &StringRecord) -> bool {
    let is_label_alone = row[0].trim_end().ends_with([':', '：']) || filled(row) == 1;
    is_label(&row[0]) && is_label_alone && !row.iter().skip(1).any(is_label)
}

fn is_year(cell: &str) -> bool {
    matches!(cell.trim().parse(), Ok(1900..2200))
}

pub fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|field| !field.trim().is_empty()).count()
}

/// Its width, less the empty cells with which a spreadsheet pads it.
fn reach(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|field| field.trim().is_empty()).count()
}

/// How many rows at the start are blank, or titles that fill one cell.
fn plain_titles(records: &[StringRecord]) -> usize {
    let Some(header) = records.iter().position(|record| filled(record) > 1) else {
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
