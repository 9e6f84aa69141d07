//! Rows that may not be data, or not the header. Only the user can tell, so each names its key.

use csv::StringRecord;

use super::Options;
use super::evidence::Evidence;
use super::layout::is_figure;

const TOTALS: [&str; 10] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "合计",
    "总计",
    "合計",
];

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
    let is_number = |row: &StringRecord| row[0].trim().parse::<i64>().is_ok();
    if is_labels && first[0].is_empty() {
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

pub fn is_total(row: &StringRecord) -> bool {
    let label = row.get(0).unwrap_or_default().trim().trim_end_matches(':');
    row.len() > 1 && TOTALS.iter().any(|word| label.eq_ignore_ascii_case(word))
}

pub fn totals(line: u32) -> Doubt {
    Doubt {
        line,
        what: "this looks like a row of totals",
        remedy: "set `skip_footer` to 1 to leave it out, or to 0 if it is data",
    }
}
