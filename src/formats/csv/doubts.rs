//! Rows that may not be data, or not the header. Only the user can tell, so each names its key.

use csv::StringRecord;

use super::Options;
use super::evidence::Evidence;
use super::layout::is_figure;
use super::titles::{filled, is_label, is_word};
use super::types::trim;

const TOTALS: [&str; 14] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "insgesamt",
    "totale",
    "totaal",
    "gesamtergebnis",
    "合计",
    "总计",
    "合計",
];

const UNITS: [&str; 12] = ["%", "$", "€", "£", "eur", "usd", "gbp", "chf", "kg", "km", "pcs", "°c"];

pub struct Doubt {
    pub line: u32,
    pub what: &'static str,
    pub remedy: &'static str,
}

/// What stands out at the top of a table. `below` is the evidence of the rows below `first`.
pub fn at_the_top(
    (header_line, header): (u32, &StringRecord),
    (first_line, first): (u32, &StringRecord),
    below: &[Evidence],
    options: &Options,
) -> Option<Doubt> {
    if options.header_rows.is_some() {
        return None;
    }
    let over_figures = || {
        let cells = first.iter().zip(below).filter(|(_, column)| column.holds_figures());
        cells.map(|(cell, _)| cell.trim()).filter(|cell| !cell.is_empty())
    };
    let is_labels = over_figures().next().is_some() && !over_figures().any(is_figure);
    let has_gaps = header.iter().zip(first).any(|(name, it)| name.is_empty() && !it.is_empty());
    let is_unit = |cell: &str| {
        let is_bracketed = cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        is_bracketed || UNITS.iter().any(|unit| cell.eq_ignore_ascii_case(unit))
    };
    // One word above figures may be a value; words above all of several columns hardly are.
    let is_second_header = is_labels
        && !first.iter().any(is_figure)
        && (over_figures().filter(|cell| is_word(cell)).count() > 1 || over_figures().any(is_unit));
    let is_number = |row: &StringRecord| row[0].trim().parse::<i64>().is_ok();
    if is_labels && first[0].is_empty() && over_figures().any(is_word) {
        Some(Doubt {
            line: first_line,
            what: "this looks like a row of units",
            remedy: "set `header_rows` to 2 to leave it out, or to 1 if it is data",
        })
    } else if is_labels && has_gaps && options.skip_rows.is_none() {
        Some(Doubt {
            line: first_line,
            what: "this looks like the header, below a row with gaps",
            remedy: "set `skip_rows` to the number of rows above the header",
        })
    } else if is_second_header {
        Some(Doubt {
            line: first_line,
            what: "this looks like a second row of names, or of units",
            remedy: "set `header_rows` to 2 to leave it out, or to 1 if it is data; \
                or `skip_rows` to the number of rows above it, if it is the header",
        })
    } else if is_number(header) && is_number(first) {
        Some(Doubt {
            line: header_line,
            what: "this looks like a row of data, not of names",
            remedy: "set `header_rows` to 0 if it is data, or to 1 if it is the header",
        })
    } else {
        None
    }
}

pub fn rival_header(line: u32) -> Doubt {
    Doubt {
        line,
        what: "this may be the header, below a title",
        remedy: "set `skip_rows` to the number of rows above the header, or to 0 if this is data",
    }
}

/// The last rows so far, as long as each is a total or fills only its first cell.
#[derive(Default)]
pub struct Tail {
    start: Option<u32>,
    has_label: bool,
    /// The first total in the file. A label that also stands higher up is one of the values.
    first_total: Option<u32>,
    /// The first of them that is words below a gap, or has one field, and the rows from there on.
    footer: Option<(u32, usize)>,
    followed_gap: bool,
}

impl Tail {
    pub fn add(&mut self, row: &StringRecord, line: u32, follows_gap: bool) {
        // Where empty lines are everywhere, they set nothing apart.
        let is_apart = !std::mem::replace(&mut self.followed_gap, follows_gap) && follows_gap;
        let label = row.iter().map(trim).find(|cell| !cell.is_empty()).unwrap_or_default();
        let is_total = is_total(label);
        self.first_total = self.first_total.or(is_total.then_some(line));
        // Words beside it and nothing summed, as in `Total,Recall`, make it a value.
        let may_sum = || {
            row.as_slice().contains(|c: char| c.is_ascii_digit())
                || row.iter().filter(|cell| is_word(cell)).count() == 1
        };
        let is_alone =
            row.get(1).is_none_or(str::is_empty) && !row[0].is_empty() && filled(row) == 1;
        let is_remark = (is_apart || self.footer.is_some()) && label.ends_with(':');
        if is_total && may_sum() || is_alone || is_remark {
            self.start.get_or_insert(line);
            self.has_label |= is_label(label);
            if row.len() == 1 || is_apart && is_word(label) {
                self.footer.get_or_insert((line, 0));
            }
            self.footer.iter_mut().for_each(|(_, rows)| *rows += 1);
        } else {
            (self.start, self.has_label, self.footer) = (None, false, None);
        }
    }

    /// How many rows the footer has, if `line` is in it.
    pub fn footer_rows(&self, line: u32) -> Option<usize> {
        self.footer.filter(|(start, _)| *start <= line).map(|(_, rows)| rows)
    }

    /// `first` is the line of the first row, and `column` the evidence of the first column.
    pub fn doubt(&self, first: u32, column: &Evidence) -> Option<Doubt> {
        let line = self.start.filter(|start| *start > first)?;
        let breaks_numbers = column.odd_one_out().is_some_and(|(at, _)| *at == line);
        let (line, what) = match self.first_total.filter(|total| *total >= line) {
            Some(total) => (total, "this looks like a row of totals"),
            None if self.has_label || breaks_numbers => (line, "this looks like a footer"),
            None => (self.footer?.0, "this looks like a footer"),
        };
        let remedy = "set `skip_footer` to the number of last rows to leave out, or to 0 for none";
        Some(Doubt { line, what, remedy })
    }
}

/// As in `Total`, `Total:` and `Total (EUR)`.
fn is_total(label: &str) -> bool {
    let end = label.bytes().position(|byte| matches!(byte, b':' | b'(' | b'0'..=b'9'));
    let (word, rest) = label.split_at(end.unwrap_or(label.len()));
    let is_whole = !rest.starts_with(|c: char| c.is_ascii_digit()) || word.ends_with(' ');
    is_whole && !word.is_empty() && TOTALS.iter().any(|it| trim(word).eq_ignore_ascii_case(it))
}
