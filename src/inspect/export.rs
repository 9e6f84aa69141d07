//! Writes out all of a result, as it is sorted and filtered.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use super::arrangement::{Arrangement, as_text};
use super::source::{Row, Source, texts};
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::export::{Format, Layout, Workbook};
use crate::warehouse::{Column, quote_identifier};

/// Terminals drop what is much longer, in bytes.
const LARGEST_COPY: usize = 700_000;

impl Source {
    /// Gives the number of rows. The file appears whole or not at all.
    pub fn export(&self, session: &Session, arrangement: &Arrangement, path: &Path) -> Result<u64> {
        let (format, failed) = (Format::of(path)?, |error| Diagnostic::io("write", path, error));
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        let workspace = tempfile::tempdir_in(folder).map_err(failed)?;
        let draft = workspace.path().join("rows");
        let copy = |expression: fn(&Column) -> String, options| {
            self.copy(session, &self.select(arrangement, "", expression), &draft, options)
        };
        let rows = match format {
            Format::Json => copy(for_json, "format json, array true")?,
            Format::Parquet => copy(for_parquet, "format parquet")?,
            Format::Xlsx => {
                let mut book = Workbook::new(&self.columns)?;
                let rows = self.each_row(session, arrangement, |row| book.add(&row))?;
                book.save(&draft).map(|()| rows)?
            }
            Format::Text(layout) => {
                let mut out = BufWriter::new(File::create(&draft).map_err(failed)?);
                layout.write_header(&mut out, &self.columns).map_err(failed)?;
                let write = |row: Row| writeln!(out, "{}", layout.line(&row)).map_err(failed);
                let rows = self.each_row(session, arrangement, write)?;
                out.flush().map(|()| rows).map_err(failed)?
            }
        };
        fs::rename(draft, path).map(|()| rows).map_err(failed)
    }

    /// The rows as a spreadsheet takes them from the clipboard, and their number.
    pub fn tab_separated(
        &self,
        session: &Session,
        arrangement: &Arrangement,
    ) -> Result<(String, u64)> {
        let mut header = Vec::new();
        Layout::Tsv.write_header(&mut header, &self.columns).map_err(Diagnostic::error)?;
        let mut text = String::from_utf8_lossy(&header).into_owned();
        let rows = self.each_row(session, arrangement, |row| {
            text.extend([&Layout::Tsv.line(&row), "\n"]);
            let too_many = || Diagnostic::error("these are too many rows for the clipboard");
            if text.len() > LARGEST_COPY { Err(too_many().hint("export them")) } else { Ok(()) }
        })?;
        Ok((text, rows))
    }

    fn each_row(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<u64> {
        let (query, mut rows, mut outcome) = (self.select_text(arrangement, ""), 0, Ok(()));
        let streamed = session.stream(&query, &mut |batch| {
            rows += batch.rows.len() as u64;
            outcome = batch.rows.into_iter().map(texts).try_for_each(&mut take);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        streamed.map_err(|error| self.explain(&query, error))?;
        // An interrupted stream may simply end.
        session.cancel.check().and(outcome).map(|()| rows)
    }
}

/// JSON has no NaN or infinity, so those become text.
fn for_json(column: &Column) -> String {
    let (name, text) = (quote_identifier(&column.name), as_text(&column.name));
    match &*column.data_type {
        "DOUBLE" | "FLOAT" => {
            format!("if(isfinite({name}), cast({text} as json), to_json({text}))")
        }
        _ => name,
    }
}

/// Left alone, the widest integers would be rounded to doubles.
fn for_parquet(column: &Column) -> String {
    let name = quote_identifier(&column.name);
    match &*column.data_type {
        "HUGEINT" | "UHUGEINT" => format!("cast({name} as decimal(38, 0))"),
        _ => name,
    }
}
