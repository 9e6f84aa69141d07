//! A worksheet as CSV, so that its header and its types are found as any table's are.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Write};

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxError, open_workbook};

use super::csv::UNCOMPUTED;
use super::data_file::{self, DataFile, MAX_COLUMNS, Unpacking};
use crate::diagnostic::{Diagnostic, Result};

/// Writes the named sheet, or else the first that is not hidden, so that each row keeps its number
/// as its line. Gives a note if other sheets were passed over unasked.
pub fn write_csv(
    file: &DataFile,
    sheet: Option<&str>,
    decimal_separator: char,
    out: impl Write,
) -> Result<Option<String>> {
    let room = file.room()?;
    check_unpacked_size(file, room).map_err(|error| file.unreadable(error))?;
    let unreadable = |error: XlsxError| file.unreadable(error);
    let mut book: Xlsx<_> = open_workbook(&file.path).map_err(unreadable)?;
    let sheets = book.sheets_metadata().iter();
    let sheets = sheets.filter(|it| sheet.is_some() || it.visible == SheetVisible::Visible);
    let names: Vec<_> = sheets.map(|it| it.name.clone()).collect();
    let Some(name) = names.iter().find(|name| sheet.is_none_or(|wanted| *name == wanted)) else {
        let wanted = sheet.unwrap_or_default();
        return Err(Diagnostic::error(format!("{} has no sheet named `{wanted}`", file.shown))
            .hint(format!("its sheets are: {}", names.join(", "))));
    };
    let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
    let mut rows: BTreeMap<u32, Vec<(u32, String)>> = BTreeMap::new();
    let (mut left, mut right, mut bytes) = (u32::MAX, 0, 0);
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
        let (row, column) = cell.pos;
        let text = match cell.value {
            DataRef::Empty if cell.formula.is_some() => UNCOMPUTED.to_owned(),
            value => text(&value, decimal_separator),
        };
        if !text.is_empty() {
            (left, right) = (left.min(column), right.max(column));
            // One shared string may fill any number of cells.
            bytes += text.len() as u64;
            if bytes > room {
                return Err(file.unreadable(data_file::unpacks_too_far()));
            }
            if column as usize >= MAX_COLUMNS {
                return Err(data_file::too_wide(&file.shown, row.saturating_add(1)));
            }
            rows.entry(row).or_default().push((column, text));
        }
    }
    let height = rows.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
    let width = right.saturating_sub(left) as usize + 1;
    if u64::from(height) * width as u64 > room {
        let error = format!("its cells lie as far apart as {height} rows and {width} columns");
        return Err(file.unreadable(error).hint("delete those that are no part of the table"));
    }
    // In quotes, a cell that says `null` stays text.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
    for number in 0..height {
        let mut fields = vec![""; width];
        for (column, text) in rows.get(&number).into_iter().flatten() {
            fields[(column - left) as usize] = text;
        }
        writer.write_record(fields).map_err(|error| file.unreadable(error))?;
    }
    writer.flush().map_err(|error| file.unreadable(error))?;
    Ok((sheet.is_none() && names.len() > 1).then(|| {
        let (file, others) = (&file.shown, names[1..].join("`, `"));
        format!("{file}: `{name}` was loaded, but not `{others}`: choose with `sheet`")
    }))
}

/// The parts are unpacked to be measured, since the sizes that an archive states may be false.
fn check_unpacked_size(file: &DataFile, mut room: u64) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(&file.path)?))?;
    for index in 0..archive.len() {
        room -=
            io::copy(&mut Unpacking { input: archive.by_index(index)?, room }, &mut io::sink())?;
    }
    Ok(())
}

fn text(cell: &DataRef<'_>, decimal_separator: char) -> String {
    let number = |value: f64| value.to_string().replace('.', &decimal_separator.to_string());
    match cell {
        DataRef::Empty => String::new(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::Bool(value) => value.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(moment) if moment.is_duration() => number(moment.as_f64()),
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
