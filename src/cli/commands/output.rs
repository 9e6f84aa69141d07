//! Prints a command's data, as opposed to its progress.

use std::io::{self, ErrorKind, Write};

use serde_json::{Value as Json, json};

use super::Outcome;
use crate::cli::Exit;
use crate::cli::printer::lines;
use crate::diagnostic::Diagnostic;
use crate::formats::output::{DataOutput, Format, RowWriter, aligned, json_rows};
use crate::warehouse::{Cell, Column, Table};

/// A reader such as `head` may stop listening, which is no failure.
pub fn written(outcome: io::Result<()>) -> Outcome {
    match outcome {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::io("write", "the output", error).into())
        }
        _ => Ok(Exit::Success),
    }
}

pub fn print(text: &str) -> Outcome {
    written(writeln!(io::stdout(), "{}", lines(text)))
}

pub fn print_json(node: Option<&str>, key: &str, value: Json) -> Outcome {
    let fields = node.map(|name| ("node", json!(name))).into_iter().chain([(key, value)]);
    print(&format!("{:#}", fields.collect::<Json>()))
}

pub fn show_table(node: Option<&str>, table: Table, format: Format) -> Outcome {
    if format == Format::Json {
        return print_json(node, "show", json_rows(&table).collect());
    }
    let mut writer = RowWriter::new(DataOutput::open(), format);
    written(writer.write(table).and_then(|()| writer.finish()))
}

/// The columns named in `figures` keep to the right.
pub fn table<const N: usize>(
    names: [&str; N],
    figures: &[&str],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let column = |name: &str| {
        let data_type = if figures.contains(&name) { "BIGINT" } else { "VARCHAR" };
        Column { name: name.to_owned(), data_type: data_type.to_owned() }
    };
    let rows = rows.map(|row| row.map(Cell::Text).into()).collect();
    aligned(&Table { columns: names.map(column).into(), rows })
}
