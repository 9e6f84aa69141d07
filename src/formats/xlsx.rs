//! A worksheet as CSV, so that its header and its types are found as any table's are.

use std::collections::BTreeMap;
use std::io::Write;

use calamine::{DataRef, Reader, Xlsx, XlsxError, open_workbook};

use super::data_file::DataFile;
use crate::diagnostic::{Diagnostic, Result};

/// Writes the named sheet, or else the first, so that each row keeps its number as its line.
pub fn write_csv(file: &DataFile, sheet: Option<&str>, out: impl Write) -> Result<()> {
    let unreadable = |error: XlsxError| file.unreadable(error);
    let mut book: Xlsx<_> = open_workbook(&file.path).map_err(unreadable)?;
    let names = book.sheet_names();
    let Some(name) = names.iter().find(|name| sheet.is_none_or(|wanted| *name == wanted)) else {
        let wanted = sheet.unwrap_or_default();
        return Err(Diagnostic::error(format!("{} has no sheet named `{wanted}`", file.shown))
            .hint(format!("its sheets are: {}", names.join(", "))));
    };
    let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
    let mut rows: BTreeMap<u32, Vec<(u32, String)>> = BTreeMap::new();
    let (mut left, mut right) = (u32::MAX, 0);
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        if !text.is_empty() {
            (left, right) = (left.min(column), right.max(column));
            rows.entry(row).or_default().push((column, text));
        }
    }
    let mut writer = csv::Writer::from_writer(out);
    for number in rows.last_key_value().map_or(0..0, |(last, _)| 0..last.saturating_add(1)) {
        let mut fields = vec![""; (right - left) as usize + 1];
        for (column, text) in rows.get(&number).into_iter().flatten() {
            fields[(column - left) as usize] = text;
        }
        writer.write_record(fields).map_err(|error| file.unreadable(error))?;
    }
    writer.flush().map_err(|error| file.unreadable(error))
}

fn text(cell: &DataRef<'_>) -> String {
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => value.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(moment) if moment.is_duration() => moment.as_f64().to_string(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let time = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
            match moment.as_f64() {
                days if days < 1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date}T{time}"),
            }
        }
    }
}
