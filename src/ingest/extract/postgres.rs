//! A PostgreSQL table or query, streamed as text so that every digit arrives.

use std::pin::pin;
use std::sync::Arc;

use futures_util::TryStreamExt;
use tokio_postgres::types::{Kind, Type};
use tokio_postgres::{Column, SimpleQueryMessage};

use super::chunk::{Gatherer, Place};
use super::{Context, Extracted, Series, Sink};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{DataType, Field, Value, time};
use crate::project::ingest::{Incremental, Query};
use crate::warehouse::postgres::{Server, explain};
use crate::warehouse::{quote_identifier, quote_literal};

/// Fixes how values are spelt, and keeps a user's query from writing.
const SETUP: &str = "set timezone = 'UTC'; set datestyle = 'ISO'; set extra_float_digits = 3;
    set standard_conforming_strings = on; begin isolation level repeatable read read only";

pub async fn extract(context: &Context<'_>, query: &Query, sink: Sink<'_>) -> Result<Extracted> {
    let server = Server::source(query.connection.clone());
    let client = server.connect().await.map_err(|refusal| refusal.diagnostic)?.client;
    client.batch_execute(SETUP).await.map_err(failed)?;
    let from = format!("from ({}\n) as source", query.sql);
    let described = client.prepare(&format!("select * {from}")).await.map_err(failed)?;
    let columns = described.columns();
    let fields: Arc<[Field]> =
        columns.iter().map(|it| (it.name().to_owned(), Some(data_type(it)))).collect();

    let series = context.series(String::new(), Vec::new())?;
    let filter = context.load.incremental.as_ref().map(|rule| filter(rule, &series, &fields));
    let list = columns.iter().map(select).collect::<Vec<_>>().join(", ");
    let sql = format!("select {list} {from} where true{}", filter.unwrap_or_default());
    let mut messages = pin!(client.simple_query_raw(&sql).await.map_err(failed)?);
    let place = Place::RecordOf("the query".to_owned());
    let (mut chunks, mut number) =
        (Gatherer::new(&series, place, Some(Arc::clone(&fields)), sink), 0_u32);
    while let Some(message) = messages.try_next().await.map_err(failed)? {
        if let SimpleQueryMessage::Row(row) = message {
            let cells = fields.iter().enumerate().map(|(index, (_, kind))| {
                Ok(row
                    .try_get(index)
                    .map_err(failed)?
                    .map_or(Value::Null, |text| value(text, *kind)))
            });
            number = number.saturating_add(1);
            chunks.push(number, Value::List(cells.collect::<Result<_>>()?))?;
        }
    }
    chunks.finish().map(|()| Extracted::default())
}

fn failed(error: tokio_postgres::Error) -> Diagnostic {
    Diagnostic::from(explain("", &error)).note("while reading from PostgreSQL")
}

fn data_type(column: &Column) -> DataType {
    match *column.type_() {
        Type::BOOL => DataType::Bool,
        Type::INT2 | Type::INT4 | Type::INT8 => DataType::Bigint,
        Type::FLOAT4 | Type::FLOAT8 => DataType::Double,
        Type::DATE => DataType::Date,
        Type::TIME => DataType::Time,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => DataType::Timestamp,
        Type::JSON | Type::JSONB => DataType::Json,
        Type::BYTEA => DataType::Binary,
        Type::NUMERIC if column.type_modifier() < 0 => DataType::DECIMAL,
        Type::NUMERIC => match (column.type_modifier() - 4).to_be_bytes() {
            [0, precision @ 1..=38, 0, scale] if scale <= precision => {
                DataType::Decimal { precision, scale }
            }
            _ => DataType::Text,
        },
        ref other if matches!(other.kind(), Kind::Array(_)) => DataType::Json,
        _ => DataType::Text,
    }
}

fn select(column: &Column) -> String {
    let name = quote_identifier(column.name());
    match column.type_() {
        &Type::BYTEA => format!("translate(encode({name}, 'base64'), chr(10), '')"),
        other if matches!(other.kind(), Kind::Array(_)) => format!("to_json({name})"),
        _ => name,
    }
}

fn value(text: &str, data_type: Option<DataType>) -> Value<'static> {
    let typed = match data_type {
        Some(DataType::Bool) => Some(Value::Bool(text == "t")),
        Some(DataType::Bigint) => text.parse().ok().map(Value::Int),
        Some(DataType::Double) => text.parse().ok().map(Value::Float),
        Some(DataType::Decimal { .. }) if text.ends_with(|c: char| c.is_ascii_digit()) => {
            Some(Value::Number(text.to_owned().into()))
        }
        _ => None,
    };
    typed.unwrap_or_else(|| Value::text(text.to_owned()))
}

/// Spares the server from sending rows that the cursor would drop. It may let too many through,
/// but never too few: so text, which the server may sort in another way, is left alone.
fn filter(rule: &Incremental, series: &Series, fields: &[Field]) -> String {
    let Some((name, Some(kind))) =
        fields.iter().find(|(name, _)| rule.cursor_path.keys() == Some(vec![name]))
    else {
        return String::new();
    };
    let literal = |bound: &Value<'_>| match kind {
        DataType::Timestamp | DataType::Date => {
            Some(quote_literal(&time::spell(time::instant(bound.as_str()?)?)?))
        }
        DataType::Bigint | DataType::Decimal { .. } => {
            Some(bound.to_string()).filter(|digits| digits.parse().is_ok_and(f64::is_finite))
        }
        _ => None,
    };
    let start = series.window.as_ref().and_then(|window| window.start.as_ref());
    let end = series.window.as_ref().and_then(|window| window.end.as_ref());
    let comparisons = if rule.falls { ["<=", ">="] } else { [">=", "<="] };
    let condition = |(bound, comparison): (Option<&Value<'_>>, &str)| {
        let name = quote_identifier(name);
        Some(format!(" and ({name} {comparison} {} or {name} is null)", literal(bound?)?))
    };
    [start, end].into_iter().zip(comparisons).filter_map(condition).collect()
}
