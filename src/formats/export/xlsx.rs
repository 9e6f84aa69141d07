//! One worksheet, written row by row in constant memory.

use std::path::Path;

use rust_xlsxwriter::{ExcelDateTime, Format, XlsxError};

use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::Column;

/// A spreadsheet keeps this many digits of a number, and silently rounds the rest.
const EXACT_DIGITS: usize = 15;

pub struct Workbook<'a> {
    book: rust_xlsxwriter::Workbook,
    columns: &'a [Column],
    date: Format,
    rows: u32,
}

impl<'a> Workbook<'a> {
    pub fn new(columns: &'a [Column]) -> Result<Self> {
        let mut book = rust_xlsxwriter::Workbook::new();
        let sheet = book.add_worksheet_with_constant_memory().map_err(failure)?;
        sheet.set_freeze_panes(1, 0).map_err(failure)?;
        for (at, column) in (0..=u16::MAX).zip(columns) {
            let width = column.name.chars().count().clamp(10, 40) as u32 + 2;
            (sheet.write_string_with_format(0, at, &column.name, &Format::new().set_bold()))
                .and_then(|sheet| sheet.set_column_width(at, width))
                .map_err(failure)?;
        }
        Ok(Self { book, columns, date: Format::new().set_num_format("yyyy-mm-dd"), rows: 0 })
    }

    pub fn add(&mut self, values: &[Option<String>]) -> Result<()> {
        self.rows += 1;
        let (row, sheet) = (self.rows, self.book.worksheet_from_index(0).map_err(failure)?);
        for ((at, column), value) in (0..=u16::MAX).zip(self.columns).zip(values) {
            let Some(text) = value else { continue };
            let is_plain_date = column.data_type == "DATE" && text.len() == "yyyy-mm-dd".len();
            if column.data_type == "BOOLEAN" {
                sheet.write_boolean(row, at, text == "true")
            } else if is_plain_date && let Ok(date) = ExcelDateTime::parse_from_str(text) {
                sheet.write_datetime_with_format(row, at, date, &self.date)
            } else if let Some(number) = exact_number(column, text) {
                sheet.write_number(row, at, number)
            } else {
                sheet.write_string(row, at, text)
            }
            .map_err(failure)?;
        }
        Ok(())
    }

    pub fn save(mut self, path: &Path) -> Result<()> {
        self.book.save(path).map_err(failure)
    }
}

fn exact_number(column: &Column, text: &str) -> Option<f64> {
    let digits = text.trim_matches(['-', '0', '.']).matches(char::is_numeric).count();
    let is_exact = digits <= EXACT_DIGITS || matches!(&*column.data_type, "DOUBLE" | "FLOAT");
    text.parse().ok().filter(|number: &f64| column.is_numeric() && is_exact && number.is_finite())
}

fn failure(error: XlsxError) -> Diagnostic {
    Diagnostic::error(format!("could not write the workbook: {error}"))
        .hint("a worksheet holds 1,048,576 rows; CSV and Parquet hold any number")
}
