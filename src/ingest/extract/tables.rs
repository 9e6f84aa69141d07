//! Files of rows and columns: CSV, TSV, worksheets and Parquet.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::chunk::{CHUNK_BYTES, Chunk, Payload, Place};
use super::files::Input;
use super::{Context, Sink};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::csv::{ColumnType, Csv, Width};
use crate::formats::data_file::DataFile;
use crate::formats::parquet::Parquet;
use crate::formats::records::{DataType, Field, Values};
use crate::formats::xlsx;
use crate::project::ingest::{Files, Format, convert_name};
use crate::warehouse::arrow::array::StringBuilder;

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
            (options.is_sheet, options.keeps_zeros) = (true, options.decimal_separator.is_none());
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
            let hinted = hint.and_then(|hint| hint.data_type);
            let is_text = hinted == Some(DataType::Text);
            let is_number = hinted.is_some_and(|it| it.sql_type().is_numeric());
            let reading = match hinted {
                Some(hinted) if is_text || is_number => csv.read_as(index, hinted.name())?,
                _ => csv.infer(index)?,
            };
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
            if !is_text && (!is_number || reading == ColumnType::Text) {
                csv.doubts.extend(csv.notes(index));
            }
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

    /// Sends a last chunk even if it is empty, since its fields alone make a table.
    pub fn read(&self, input: &Input, sink: Sink<'_>) -> Result<()> {
        let fields: Arc<[Field]> = self.fields.as_slice().into();
        let mut send = |texts: &mut [StringBuilder], numbers| {
            let finish = |(texts, reading): (&mut StringBuilder, &ColumnType)| match reading {
                ColumnType::Number { .. } => Values::Digits(texts.finish()),
                _ => Values::Text(texts.finish()),
            };
            let columns = texts.iter_mut().zip(&self.readings).map(finish).collect();
            sink(Chunk {
                series: Arc::clone(&input.series),
                place: Place::LineOf(input.file.shown.clone()),
                payload: Payload::Columns { fields: Arc::clone(&fields), numbers, columns },
            })
        };
        let mut texts: Vec<_> = fields.iter().map(|_| StringBuilder::with_capacity(0, 0)).collect();
        let (mut lines, mut bytes) = (Vec::new(), 0);
        self.csv.read(&self.readings, |line, row| {
            for (texts, value) in texts.iter_mut().zip(row) {
                bytes += value.as_ref().map_or(0, |text| text.len()) + size_of::<i64>();
                texts.append_option(value);
            }
            lines.push(line);
            if bytes < CHUNK_BYTES {
                return Ok(());
            }
            bytes = 0;
            send(&mut texts, std::mem::take(&mut lines))
        })?;
        send(&mut texts, lines)
    }
}

pub fn read_parquet(input: &Input, sink: Sink<'_>) -> Result<()> {
    let parquet = Parquet::open(&input.file)?;
    let (fields, mut numbers) = (Arc::from(&*parquet.fields), (1..=u32::MAX).cycle());
    let mut send = |rows: usize, columns| {
        let (fields, numbers) = (Arc::clone(&fields), numbers.by_ref().take(rows).collect());
        sink(Chunk {
            series: Arc::clone(&input.series),
            place: Place::RecordOf(input.file.shown.to_string()),
            payload: Payload::Columns { fields, numbers, columns },
        })
    };
    parquet.read(|batch| {
        let all = batch.num_rows();
        let step = all.div_ceil(batch.get_array_memory_size() / CHUNK_BYTES + 1).max(1);
        (0..all).step_by(step).try_for_each(|start| {
            let part = batch.slice(start, step.min(all - start));
            send(part.num_rows(), part.columns().iter().map(Values::of).collect())
        })
    })?;
    // The fields alone make a table.
    send(0, Vec::new())
}
