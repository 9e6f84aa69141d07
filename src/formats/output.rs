//! Rows written out as an aligned table, CSV or JSON.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use serde_json::Value as Json;
use unicode_width::UnicodeWidthStr;

use crate::warehouse::{Cell, Table};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Csv,
    Json,
}

/// Takes a result batch by batch. Only a table, which must be measured first, is held in memory.
pub struct RowWriter<W: Write> {
    out: W,
    format: Format,
    held: Table,
    batches: usize,
    rows: usize,
}

impl<W: Write> RowWriter<W> {
    pub fn new(out: W, format: Format) -> Self {
        Self { out, format, held: Table::default(), batches: 0, rows: 0 }
    }

    pub fn write(&mut self, batch: Table) -> io::Result<()> {
        match self.format {
            Format::Table => {
                self.held.columns = batch.columns;
                self.held.rows.extend(batch.rows);
            }
            Format::Csv => {
                // By way of memory, since the CSV writer would hide what kind of failure `out` had.
                let mut csv = csv::Writer::from_writer(Vec::new());
                if self.batches == 0 {
                    csv.write_record(
                        batch.columns.iter().map(|column| inert(column.name.clone())),
                    )?;
                }
                for row in batch.rows {
                    csv.write_record(row.into_iter().map(|cell| match cell {
                        Cell::Text(text) => inert(text),
                        other => other.into_text().unwrap_or_default(),
                    }))?;
                }
                csv.flush()?;
                self.out.write_all(csv.get_ref())?;
                self.out.flush()?;
            }
            Format::Json => {
                for row in json_rows(&batch) {
                    write!(self.out, "{}{row}", if self.rows == 0 { "[\n  " } else { ",\n  " })?;
                    self.rows += 1;
                }
            }
        }
        self.batches += 1;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        match self.format {
            Format::Table if self.batches > 0 => {
                self.out.write_all(aligned(&self.held).as_bytes())?
            }
            Format::Json => writeln!(self.out, "{}", if self.rows == 0 { "[]" } else { "\n]" })?,
            Format::Table | Format::Csv => {}
        }
        self.out.flush()
    }
}

/// Keeps a spreadsheet from running text as a formula.
pub fn inert(text: String) -> String {
    if is_formula(&text) { format!("'{text}") } else { text }
}

pub fn is_formula(text: &str) -> bool {
    matches!(text.as_bytes(), [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', _, ..])
        && text.parse::<f64>().is_err()
}

/// Spells out control characters, so that text cannot steer the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}

/// The last guard before a terminal: leaves lines, tabs and, if asked, colours, and spells out
/// every other control character as JSON would.
pub fn harmless(text: &str, keeps_colours: bool) -> String {
    let is_colour = |rest: &str| {
        let code = rest.strip_prefix("\x1b[").filter(|_| keeps_colours);
        code.is_some_and(|it| {
            it.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
        })
    };
    let mut safe = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        match character.is_control() && !matches!(character, '\n' | '\t') && !is_colour(&text[at..])
        {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}

/// Standard output for data. A file or a pipe gets it as it is, and a terminal [`harmless`].
pub struct DataOutput {
    is_terminal: bool,
}

impl DataOutput {
    pub fn open() -> Self {
        Self { is_terminal: io::stdout().is_terminal() }
    }
}

impl Write for DataOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_terminal {
            return io::stdout().write(bytes);
        }
        let text = harmless(&String::from_utf8_lossy(bytes), false);
        io::stdout().write_all(text.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

pub fn aligned(table: &Table) -> String {
    let header = table.columns.iter().map(|column| printable(&column.name).into_owned()).collect();
    let body = table
        .rows
        .iter()
        .map(|row| row.iter().map(|cell| printable(&cell.to_string()).into_owned()).collect());
    let mut lines: Vec<Vec<String>> = std::iter::once(header).chain(body).collect();
    let widths: Vec<_> = (0..table.columns.len())
        .map(|index| lines.iter().map(|line| line[index].width()).max().unwrap_or(0))
        .collect();
    lines.insert(1, widths.iter().map(|width| "─".repeat(*width)).collect());
    let mut text = String::new();
    for line in lines {
        let cells = line.iter().zip(&widths).zip(&table.columns).map(|((cell, width), column)| {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if column.is_numeric() { padding + cell } else { format!("{cell}{padding}") }
        });
        text += cells.collect::<Vec<_>>().join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// One object per row. A repeated column name gets a number, so that no value is lost.
pub fn json_rows(table: &Table) -> impl Iterator<Item = Json> {
    let mut names: Vec<String> = Vec::new();
    for column in &table.columns {
        let numbered = (1..).map(|number| format!("{}_{number}", column.name));
        let free =
            std::iter::once(column.name.clone()).chain(numbered).find(|name| !names.contains(name));
        names.extend(free);
    }
    table.rows.iter().map(move |row| names.iter().cloned().zip(row.iter().map(json)).collect())
}

pub fn json(cell: &Cell) -> Json {
    let text = || Json::String(cell.to_string());
    match cell {
        Cell::Null => Json::Null,
        Cell::Bool(value) => (*value).into(),
        Cell::Integer(value) => {
            serde_json::Number::from_i128(*value).map_or_else(text, Json::Number)
        }
        Cell::Float(value) if value.is_finite() => (*value).into(),
        // A double holds fifteen digits exactly; a longer decimal keeps its digits as text.
        Cell::Decimal(digits) if digits.trim_matches(['-', '0']).len() <= 16 => {
            digits.parse().unwrap_or_else(|_| text())
        }
        Cell::List(items) => items.iter().map(json).collect(),
        Cell::Struct(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), json(value))).collect()
        }
        _ => text(),
    }
}
