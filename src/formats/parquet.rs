//! Parquet files, read by a DuckDB of their own, whatever the project's warehouse is.

use std::ops::ControlFlow;

use super::data_file::DataFile;
use super::records::{DataType, Field, Value};
use crate::diagnostic::Result;
use crate::warehouse::{Cell, Connection, embedded, quote_identifier};

pub struct Parquet {
    pub fields: Vec<Field>,
    file: DataFile,
    query: String,
    connection: Box<dyn Connection>,
}

impl Parquet {
    pub fn open(file: &DataFile) -> Result<Self> {
        let mut connection = embedded::connect_apart()?;
        let from = format!("from {}", embedded::read_parquet(&file.path));
        let columns = connection.describe(&from).map_err(|error| file.unreadable(error.message))?;
        let fields: Vec<_> = (columns.into_iter())
            .map(|column| (column.name, DataType::from_sql(&column.data_type)))
            .collect();
        let select = |(name, kind): &Field| match kind {
            Some(DataType::Binary) => format!("base64({})", quote_identifier(name)),
            _ => quote_identifier(name),
        };
        let list = fields.iter().map(select).collect::<Vec<_>>().join(", ");
        let query = format!("select {list} {from}");
        Ok(Self { fields, file: file.clone(), query, connection })
    }

    pub fn read(
        mut self,
        mut receive: impl FnMut(Vec<Value<'static>>) -> Result<()>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        let streamed = self.connection.stream(&self.query, &mut |batch| {
            let mut rows = batch.rows.into_iter();
            outcome = rows.try_for_each(|row| receive(row.into_iter().map(value).collect()));
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        streamed.map_err(|error| self.file.unreadable(error.message)).and(outcome)
    }
}

fn value(cell: Cell) -> Value<'static> {
    match cell {
        Cell::Null => Value::Null,
        Cell::Bool(value) => Value::Bool(value),
        Cell::Integer(value) => i64::try_from(value)
            .map_or_else(|_| Value::Number(value.to_string().into()), Value::Int),
        Cell::Float(value) => Value::Float(value),
        Cell::Decimal(digits) => Value::Number(digits.into()),
        Cell::Text(text) => Value::text(text),
        Cell::Instant(instant) => Value::text(instant.timestamp().to_string()),
        Cell::List(items) => Value::List(items.into_iter().map(value).collect()),
        Cell::Struct(entries) => Value::Object(
            entries.into_iter().map(|(key, cell)| (key.into(), value(cell))).collect(),
        ),
        other => Value::text(other.to_string()),
    }
}
