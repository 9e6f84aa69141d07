//! Rows into a table. The protocol has no upload and planning a long `values` list takes minutes,
//! so each statement carries its rows as one JSON string, in which every value is text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value as Json;

use crate::warehouse::arrow::array::RecordBatch;
use crate::warehouse::{
    Cell, Column, Connection, Relation, SqlError, SqlType, batch, quote_identifier,
};

/// The server's default `query.max-length`. It counts characters, of which bytes are no fewer.
const LONGEST_STATEMENT: usize = 1_000_000;

/// Each statement commits by itself, so a failure may leave the earlier rows in the table.
pub fn append(
    connection: &mut dyn Connection,
    relation: &Relation,
    batches: &[RecordBatch],
) -> Result<(), SqlError> {
    let Some(first) = batches.iter().find(|batch| batch.num_rows() > 0) else { return Ok(()) };
    let stored =
        connection.describe(&format!("select * from {relation}")).map_err(SqlError::unplaced)?;
    let find = |name: &str| {
        let found = stored.iter().find(|column| column.name == name.to_lowercase());
        found.ok_or_else(|| SqlError::new(format!("{relation} has no column `{name}`")))
    };
    let columns = first.schema_ref().fields().iter().map(|field| find(field.name()));
    let columns: Vec<_> = columns.collect::<Result<_, _>>()?;
    let types: Vec<_> = columns.iter().map(|column| column.sql_type()).collect();
    let mut insert = Insert::new(relation, &columns, &types);
    for batch in batches {
        for index in 0..batch.num_rows() {
            let values = batch.columns().iter().zip(&types);
            let values = values.map(|(array, of)| sent(batch::cell(array, index), of));
            insert.add(connection, values.collect::<Json>().to_string().replace('\'', "''"))?;
        }
    }
    insert.send(connection)
}

/// The statement that is being filled.
struct Insert {
    head: String,
    tail: String,
    /// Each as it stands in the SQL.
    rows: Vec<String>,
    bytes: usize,
    /// How many rows earlier statements took.
    sent: usize,
}

impl Insert {
    fn new(relation: &Relation, columns: &[&Column], types: &[SqlType]) -> Self {
        let list = |item: &dyn Fn(usize) -> String| joined((0..columns.len()).map(item));
        let names = list(&|at| quote_identifier(&columns[at].name));
        let values = list(&|at| match (received(&format!("c{at}"), &types[at], 0), &types[at]) {
            // A cast would cut what is too long for a `varchar(n)` without a word.
            (value, SqlType::Text) => value,
            (value, _) => format!("cast({value} as {})", columns[at].data_type),
        });
        let layout = list(&|at| sent_type(&types[at]));
        let aliases = list(&|at| format!("c{at}"));
        // Behind `values`, the planner leaves the JSON alone instead of folding it into a constant.
        let head = format!("insert into {relation} ({names}) select {values} from (values '[");
        let tail = format!(
            "]') as sent (text), \
             unnest(cast(json_parse(text) as array(row({layout})))) as each_row ({aliases})"
        );
        Self { head, tail, rows: Vec::new(), bytes: 0, sent: 0 }
    }

    fn add(&mut self, connection: &mut dyn Connection, row: String) -> Result<(), SqlError> {
        let room = LONGEST_STATEMENT.saturating_sub(self.head.len() + self.tail.len());
        if row.len() > room {
            let message = format!("a row of {} bytes is too large to send to Trino", row.len());
            let error =
                SqlError::new(message).hint("a statement holds 1,000,000 characters at most");
            return Err(SqlError { position: Some(self.sent + self.rows.len()), ..error });
        }
        if self.bytes + row.len() > room {
            self.send(connection)?;
        }
        self.bytes += row.len() + 1;
        self.rows.push(row);
        Ok(())
    }

    fn send(&mut self, connection: &mut dyn Connection) -> Result<(), SqlError> {
        let rows = std::mem::take(&mut self.rows);
        connection.execute(&[&*self.head, &rows.join(","), &self.tail].concat()).map_err(
            |error| {
                let position = culprit(&rows, &error.message).map(|index| self.sent + index);
                SqlError { position, ..error }
            },
        )?;
        (self.sent, self.bytes) = (self.sent + rows.len(), 0);
        Ok(())
    }
}

/// The server names a value that it could not cast, but not its row.
fn culprit(rows: &[String], message: &str) -> Option<usize> {
    let is_named = |value: &str| {
        message.contains(&format!("'{value}'")) || message.ends_with(&format!(": {value}"))
    };
    rows.iter().position(|row| {
        let values: Vec<Json> = serde_json::from_str(&row.replace("''", "'")).unwrap_or_default();
        values.iter().filter_map(Json::as_str).any(is_named)
    })
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// A value as text that Trino casts to `to`.
fn sent(cell: Cell, to: &SqlType) -> Json {
    let is_float = matches!(to, SqlType::Real | SqlType::Double);
    match (cell, to) {
        (Cell::Null, _) => Json::Null,
        (Cell::List(items), SqlType::List(of)) => {
            items.into_iter().map(|it| sent(it, of)).collect()
        }
        (Cell::Struct(values), SqlType::Struct(fields)) => {
            values.into_iter().zip(fields).map(|((_, value), (_, of))| sent(value, of)).collect()
        }
        (Cell::Struct(entries), SqlType::Map(_, of)) => {
            Json::Object(entries.into_iter().map(|(key, value)| (key, sent(value, of))).collect())
        }
        (cell, SqlType::Binary) => BASE64_STANDARD
            .encode(cell.to_bytes().unwrap_or_else(|| cell.to_string().into()))
            .into(),
        (Cell::Text(mut text), SqlType::Timestamp | SqlType::Instant) => {
            // Trino does not read the `T` of ISO 8601.
            if text.get(10..11) == Some("T") {
                text.replace_range(10..11, " ");
            }
            text.into()
        }
        (cell, _) => {
            let text = cell.into_text().unwrap_or_default();
            match is_float.then(|| text.parse::<f64>()) {
                Some(Ok(number)) if !number.is_finite() => {
                    number.to_string().replace("inf", "Infinity").into()
                }
                _ => text.into(),
            }
        }
    }
}

fn sent_type(of: &SqlType) -> String {
    match of {
        SqlType::List(item) => format!("array({})", sent_type(item)),
        SqlType::Map(_, value) => format!("map(varchar, {})", sent_type(value)),
        SqlType::Struct(fields) => {
            format!("row({})", joined(fields.iter().map(|it| sent_type(&it.1))))
        }
        _ => "varchar".to_owned(),
    }
}

/// Undoes what [`sent`] did that a cast would not.
fn received(value: &str, of: &SqlType, depth: usize) -> String {
    let within = |of| received(&format!("v{depth}"), of, depth + 1);
    match of {
        SqlType::Binary => format!("from_base64({value})"),
        SqlType::Json => format!("json_parse({value})"),
        SqlType::List(item) => format!("transform({value}, v{depth} -> {})", within(item)),
        SqlType::Map(_, item) => {
            format!("transform_values({value}, (k{depth}, v{depth}) -> {})", within(item))
        }
        SqlType::Struct(fields) => {
            let field = |at: usize| received(&format!("{value}[{}]", at + 1), &fields[at].1, depth);
            format!("if({value} is not null, row({}))", joined((0..fields.len()).map(field)))
        }
        _ => value.to_owned(),
    }
}
