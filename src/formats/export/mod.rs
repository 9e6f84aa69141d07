//! Writes results to files that people open, in which text stays text.

mod xlsx;

use std::io::{self, Write};
use std::path::Path;

pub use self::xlsx::Workbook;
use super::output::{is_formula, printable};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::Column;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text(Layout),
    Xlsx,
    Json,
    Parquet,
}

/// A format with one line to a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Csv,
    Tsv,
    Markdown,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match &*ending {
            "csv" => Self::Text(Layout::Csv),
            "tsv" => Self::Text(Layout::Tsv),
            "md" | "markdown" => Self::Text(Layout::Markdown),
            "xlsx" => Self::Xlsx,
            "json" => Self::Json,
            "parquet" => Self::Parquet,
            _ => {
                return Err(Diagnostic::error(format!("{} names no format", path.display()))
                    .hint("end it in .csv, .tsv, .json, .parquet, .md or .xlsx"));
            }
        })
    }
}

impl Layout {
    pub fn write_header(self, out: &mut impl Write, columns: &[Column]) -> io::Result<()> {
        let names: Vec<_> = columns.iter().map(|column| Some(column.name.clone())).collect();
        writeln!(out, "{}", self.line(&names))?;
        if self == Self::Markdown {
            let rule = |column: &Column| if column.is_numeric() { " ---: |" } else { " --- |" };
            writeln!(out, "|{}", columns.iter().map(rule).collect::<String>())?;
        }
        Ok(())
    }

    /// A row without its line break.
    pub fn line(self, row: &[Option<String>]) -> String {
        let mut line = String::new();
        self.push_row(&mut line, row.iter().map(Option::as_deref));
        line
    }

    /// NULL is nothing at all, and so unlike `""`.
    pub fn push_row<'a>(self, out: &mut String, values: impl Iterator<Item = Option<&'a str>>) {
        let separator = match self {
            Self::Csv => ',',
            Self::Tsv => '\t',
            Self::Markdown => {
                let cells: Vec<_> = values.map(|it| it.map_or("*NULL*".into(), markdown)).collect();
                return out.extend(["| ", &cells.join(" | "), " |"]);
            }
        };
        for (column, value) in values.enumerate() {
            if column > 0 {
                out.push(separator);
            }
            if let Some(text) = value {
                push_field(out, text);
            }
        }
    }
}

fn push_field(out: &mut String, text: &str) {
    let guard = if is_formula(text) { "'" } else { "" };
    let is_special = |byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\r' | b'\n');
    // With no quotes, these would be read back as NULL.
    if matches!(text, "" | "null" | "NULL") || text.bytes().any(is_special) {
        out.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
    } else {
        out.push_str(guard);
        out.push_str(text);
    }
}

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '\n' => escaped += "<br>",
            '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '<' | '>' | '&' | '~' | '$' => {
                escaped.extend(['\\', character]);
            }
            _ => escaped.push(character),
        }
    }
    printable(&escaped).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let row = [Some("=1+1"), Some("-5"), Some(""), None, Some("a|\"b\"\n<i>")];
        let row = row.map(|value| value.map(str::to_owned));
        assert_eq!(Layout::Csv.line(&row), "'=1+1,-5,\"\",,\"a|\"\"b\"\"\n<i>\"");
        assert_eq!(Layout::Csv.line(&[Some("null".into()), None]), "\"null\",");
        assert_eq!(Layout::Markdown.line(&row), r#"| =1+1 | -5 |  | *NULL* | a\|"b"<br>\<i\> |"#);
    }
}
