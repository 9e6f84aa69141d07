//! Files of rows and columns: CSV, TSV, worksheets and Parquet.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::chunk::{Gatherer, Place};
use super::files::Input;
use super::{Context, Sink};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::csv::{ColumnType, Csv, Width};
use crate::formats::data_file::DataFile;
use crate::formats::parquet::Parquet;
use crate::formats::records::{DataType, Field, Value};
use crate::formats::xlsx;
use crate::project::ingest::{Files, Format, convert_name};

/// A file that has been checked, and whose columns have their types.
pub struct Table {
    pub csv: Csv,
    readings: Vec<ColumnType>,
    fields: Vec<Field>,
}

/// Gives a table for each input that is text or a worksheet. Columns of one name get one type,
/// which holds the values of every file.
pub fn scan(
    context: &Context<'_>,
    files: &Files,
    inputs: &[Input],
    scratch: &Path,
) -> Result<Vec<Option<Table>>> {
    let mut united: HashMap<String, DataType> = HashMap::new();
    let mut tables = Vec::new();
    for (number, input) in inputs.iter().enumerate() {
        let converted = scratch.join(format!("{number}.csv"));
        let table = open(context, files, input, &converted)?.map(|csv| Table::new(context, csv));
        let table = table.transpose()?;
        for (name, own) in table.iter().flat_map(|table| &table.fields) {
            if let Some(own) = *own {
                united
                    .entry(convert_name(name))
                    .and_modify(|all| *all = unite(*all, own))
                    .or_insert(own);
            }
        }
        tables.push(table);
    }
    let with_commas: Vec<_> =
        tables.iter().flatten().flat_map(Table::with_decimal_commas).collect();
    for table in tables.iter_mut().flatten() {
        let names = table.csv.names.iter().enumerate();
        names
            .filter(|(_, name)| with_commas.contains(&convert_name(name)))
            .try_for_each(|(at, _)| table.csv.check_points(at))?;
        for ((name, data_type), reading) in table.fields.iter_mut().zip(&mut table.readings) {
            *data_type = united.get(&convert_name(name)).copied();
            if *data_type == Some(DataType::Text) {
                *reading = ColumnType::Text;
            }
        }
    }
    Ok(tables)
}

fn open(
    context: &Context<'_>,
    files: &Files,
    input: &Input,
    converted: &Path,
) -> Result<Option<Csv>> {
    let (mut file, mut options) = (input.file.clone(), files.csv.clone());
    let mut note = None;
    match input.format {
        Format::Json | Format::JsonLines | Format::Parquet => return Ok(None),
        Format::Csv => {}
        Format::Tsv => options.delimiter = options.delimiter.or(Some(b'\t')),
        Format::Xlsx => {
            let out = File::create(converted)
                .map_err(|error| Diagnostic::io("write", converted, error))?;
            let mark = *options.decimal_separator.get_or_insert('.');
            note = xlsx::write_csv(&file, files.sheet.as_deref(), mark, out)?;
            file = DataFile { path: converted.to_owned(), encoding: None, ..file };
            options.delimiter = Some(b',');
        }
    }
    let mut csv = Csv::scan(&file, &options, context.cancel)?;
    csv.doubts.extend(note);
    Ok(Some(csv))
}

fn unite(a: DataType, b: DataType) -> DataType {
    use DataType::{Bigint, Date, Double, Text, Timestamp};
    match (a, b) {
        _ if a == b => a,
        (Bigint, Double) | (Double, Bigint) => Double,
        (Date, Timestamp) | (Timestamp, Date) => Timestamp,
        _ => Text,
    }
}

impl Table {
    fn new(context: &Context<'_>, mut csv: Csv) -> Result<Self> {
        let (mut readings, mut fields) = (Vec::new(), Vec::new());
        for (index, name) in csv.names.iter().enumerate() {
            let hint = context.load.hint(&context.load.table, &convert_name(name));
            let is_text = hint.is_some_and(|hint| hint.data_type == Some(DataType::Text));
            let reading = if is_text { ColumnType::Text } else { csv.infer(index)? };
            let data_type = match reading {
                ColumnType::Number { width: Width::Integer | Width::Bigint, .. } => {
                    DataType::Bigint
                }
                ColumnType::Number { width: Width::Double, .. } => DataType::Double,
                ColumnType::Number { width: Width::Hugeint, .. } => DataType::Text,
                ColumnType::Boolean => DataType::Bool,
                ColumnType::Date => DataType::Date,
                ColumnType::Timestamp | ColumnType::Instant => DataType::Timestamp,
                ColumnType::Text if csv.holds_timestamps(index) && !is_text => DataType::Timestamp,
                ColumnType::Text => DataType::Text,
            };
            csv.doubts.extend(csv.why_text(index).filter(|_| !is_text));
            readings.push(reading);
            fields.push((name.clone(), (!csv.is_empty(index)).then_some(data_type)));
        }
        Ok(Self { csv, readings, fields })
    }

    fn with_decimal_commas(&self) -> impl Iterator<Item = String> {
        let columns = self.csv.names.iter().zip(&self.readings);
        columns
            .filter(|(_, it)| matches!(it, ColumnType::Number { decimal_separator: ',', .. }))
            .map(|(name, _)| convert_name(name))
    }

    pub fn read(self, input: &Input, sink: Sink<'_>) -> Result<()> {
        let place = Place::LineOf(input.file.shown.clone());
        let mut chunks = Gatherer::new(&input.series, place, Some(self.fields.into()), sink);
        self.csv.read(&self.readings, |line, row| {
            chunks.push(line, Value::List(row.zip(&self.readings).map(value).collect()))
        })?;
        chunks.finish()
    }
}

/// A number keeps its digits, in case its column is text or a decimal.
fn value((cell, reading): (Option<Cow<'_, str>>, &ColumnType)) -> Value<'static> {
    let Some(text) = cell else { return Value::Null };
    if !matches!(reading, ColumnType::Number { .. }) {
        return Value::text(text.into_owned());
    }
    let digits = text.strip_prefix('+').unwrap_or(&text);
    digits.parse().map_or_else(|_| Value::Number(digits.to_owned().into()), Value::Int)
}

pub fn read_parquet(input: &Input, sink: Sink<'_>) -> Result<()> {
    let parquet = Parquet::open(&input.file)?;
    let (place, fields) =
        (Place::RecordOf(input.file.shown.to_string()), Arc::from(&*parquet.fields));
    let (mut chunks, mut number) = (Gatherer::new(&input.series, place, Some(fields), sink), 0_u32);
    parquet.read(|row| {
        number = number.saturating_add(1);
        chunks.push(number, Value::List(row))
    })?;
    chunks.finish()
}
