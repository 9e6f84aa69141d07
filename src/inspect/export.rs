//! Writes out all of a result, as it is sorted and filtered.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use super::arrangement::Arrangement;
use super::source::{Row, Source, texts};
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::export::{Format, Layout, Workbook};
use crate::warehouse::arrow::array::{Array, AsArray, RecordBatch};
use crate::warehouse::arrow::compute::cast;
use crate::warehouse::arrow::datatypes::DataType;
use crate::warehouse::embedded::{self, FileFormat};
use crate::warehouse::transfer;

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
        let write = |format| self.on(session, |it| self.write(it, arrangement, &draft, format));
        let rows = match format {
            Format::Json => write(FileFormat::Json)?,
            Format::Parquet => write(FileFormat::Parquet)?,
            Format::Xlsx => {
                let mut book = Workbook::new(&self.columns)?;
                let rows = self.each_row(session, arrangement, |row| book.add(&row))?;
                book.save(&draft).map(|()| rows)?
            }
            Format::Text(layout) => {
                let mut out = BufWriter::new(File::create(&draft).map_err(failed)?);
                layout.write_header(&mut out, &self.columns).map_err(failed)?;
                let write = |lines: &str| out.write_all(lines.as_bytes()).map_err(failed);
                let rows = self.lines(session, arrangement, layout, write)?;
                out.flush().map(|()| rows).map_err(failed)?
            }
        };
        fs::rename(draft, path).map(|()| rows).map_err(failed)
    }

    /// DuckDB writes these formats, so another engine's rows pass through a database beside `file`.
    fn write(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        file: &Path,
        format: FileFormat,
    ) -> Result<u64> {
        if session.dialect.reading.is_duckdb() {
            let query = self.select(session, arrangement, "", |column| format.value(column));
            return self.copy(session, &query, file, format);
        }
        let query = match self.must_run_bare(session, arrangement) {
            true => self.sql().to_owned(),
            false => self.arranged(session, arrangement),
        };
        session.admit(&query)?;
        let (mut own, table) = embedded::relay(file)?;
        session.read_only(|from| transfer::copy(from, &query, &mut *own, &table))?;
        let own = Session::new(own, &Default::default(), &session.cancel, true);
        let spooled = Self::new(&own, format!("select * from {table}"))?;
        spooled.write(&own, &Arrangement::default(), file, format)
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
        let rows = self.lines(session, arrangement, Layout::Tsv, |lines| {
            text.push_str(lines);
            let too_many = || Diagnostic::error("these are too many rows for the clipboard");
            if text.len() > LARGEST_COPY { Err(too_many().hint("export them")) } else { Ok(()) }
        })?;
        Ok((text, rows))
    }

    /// Hands over whole lines, and gives their number.
    fn lines(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        layout: Layout,
        mut take: impl FnMut(&str) -> Result<()>,
    ) -> Result<u64> {
        if !session.dialect.reading.is_duckdb() {
            return self.each_row(session, arrangement, |row| take(&(layout.line(&row) + "\n")));
        }
        // DuckDB's own columns of text need not be taken apart into values.
        let (mut lines, mut rows, mut outcome) = (String::new(), 0, Ok(()));
        let query = self.select_text(session, arrangement, "");
        session.admit(&query)?;
        let receive = &mut |batch: RecordBatch| {
            // A setting can change which of Arrow's types DuckDB gives text in.
            let texts = batch.columns().iter().flat_map(|it| cast(it, &DataType::Utf8));
            let columns: Vec<_> = texts.map(|it| it.as_string::<i32>().clone()).collect();
            lines.clear();
            for row in 0..batch.num_rows() {
                let values = columns.iter().map(|it| it.is_valid(row).then(|| it.value(row)));
                layout.push_row(&mut lines, values);
                lines.push('\n');
            }
            (rows, outcome) = (rows + batch.num_rows() as u64, take(&lines));
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let streamed = session.read_only(|connection| connection.stream_arrays(&query, receive));
        streamed.map_err(|error| self.explain(&query, error))?;
        session.cancel.check().and(outcome).map(|()| rows)
    }

    fn each_row(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<u64> {
        let (mut rows, mut outcome) = (0, Ok(()));
        self.on(session, |session| {
            let query = match self.must_run_bare(session, arrangement) {
                true => self.sql().to_owned(),
                false => self.select_text(session, arrangement, ""),
            };
            let streamed = session.stream(&query, &mut |batch| {
                rows += batch.rows.len() as u64;
                outcome = batch.rows.into_iter().map(texts).try_for_each(&mut take);
                if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            streamed.map_err(|error| self.explain(&query, error))
        })?;
        // An interrupted stream may simply end.
        session.cancel.check().and(outcome).map(|()| rows)
    }
}
