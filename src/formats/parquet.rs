//! Parquet files, read by a DuckDB of their own, whatever the project's warehouse is.

use std::ops::ControlFlow;

use super::data_file::DataFile;
use super::records::{DataType, Field};
use crate::diagnostic::Result;
use crate::warehouse::arrow::array::RecordBatch;
use crate::warehouse::{Connection, embedded, quote_identifier};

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

    pub fn read(mut self, mut receive: impl FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        let streamed = self.connection.stream_arrays(&self.query, &mut |batch| {
            outcome = receive(batch);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        streamed.map_err(|error| self.file.unreadable(error.message)).and(outcome)
    }
}
