//! Arrow batches as the data of `copy`.
//!
//! The binary format spares the server all parsing. Where a value cannot be put into it exactly,
//! the batches go as text instead, and the server casts them or says which row is at fault.

use std::pin::pin;

use bytes::{BufMut, Bytes};
use futures_util::SinkExt;
use tokio_postgres::Client;
use tokio_postgres::types::{Kind, Type};

use super::errors::{explain, explain_copy};
use super::values;
use crate::warehouse::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use crate::warehouse::arrow::compute::{CastOptions, cast_with_options};
use crate::warehouse::arrow::datatypes::{
    DataType, Date32Type, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimeUnit, TimestampMicrosecondType,
};
use crate::warehouse::{Relation, SqlError, SqlType, batch};

/// Small enough that the server takes one in while the next is being written.
const CHUNK_BYTES: usize = 64 << 10;

const SIGNATURE: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

/// From Arrow's epoch to PostgreSQL's.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

/// Writes one row's value in a column.
type Encoder = Box<dyn Fn(usize, &mut Vec<u8>)>;

pub async fn send(
    client: &Client,
    relation: &Relation,
    names: &str,
    batches: &[RecordBatch],
) -> Result<(), SqlError> {
    let described = client.prepare(&format!("select {names} from {relation}")).await;
    let described = described.map_err(|error| explain("", &error).unplaced())?;
    let types: Vec<_> = described.columns().iter().map(|column| column.type_()).collect();
    let binary: Option<Vec<Vec<_>>> = (batches.iter())
        .map(|batch| batch.columns().iter().zip(&types).map(|(it, of)| binary(it, of)).collect())
        .collect();
    let (is_binary, width) = (binary.is_some(), types.len() as i16);
    let encoders = binary.unwrap_or_else(|| {
        let of = |batch: &RecordBatch| batch.columns().iter().zip(&types).map(text).collect();
        batches.iter().map(of).collect()
    });

    let format = if is_binary { "binary" } else { "text" };
    let statement = format!("copy {relation} ({names}) from stdin (format {format})");
    let stream = async {
        let mut sink = pin!(client.copy_in::<_, Bytes>(&statement).await?);
        let mut chunk = if is_binary { SIGNATURE.to_vec() } else { Vec::new() };
        for (batch, columns) in batches.iter().zip(&encoders) {
            for row in 0..batch.num_rows() {
                if is_binary {
                    chunk.put_i16(width);
                }
                columns.iter().for_each(|encode| encode(row, &mut chunk));
                if !is_binary {
                    chunk.pop();
                    chunk.push(b'\n');
                }
                if chunk.len() >= CHUNK_BYTES {
                    let next = Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8);
                    sink.send(std::mem::replace(&mut chunk, next).into()).await?;
                }
            }
        }
        if is_binary {
            chunk.put_i16(-1);
        }
        sink.send(chunk.into()).await?;
        sink.finish().await
    };
    stream.await.map(drop).map_err(|error| explain_copy(&error))
}

/// Writes a value, and the tab that follows it.
fn text((array, of): (&ArrayRef, &&Type)) -> Encoder {
    let of = match of.kind() {
        _ if *array.data_type() == DataType::Utf8 => SqlType::Text,
        Kind::Array(item) => SqlType::List(SqlType::parse(item.name()).into()),
        _ => SqlType::parse(of.name()),
    };
    let array = ArrayRef::clone(array);
    Box::new(move |row, out| {
        match values::write(batch::cell(&array, row), &of) {
            None => out.extend(br"\N"),
            Some(text) => text.bytes().for_each(|byte| match byte {
                b'\\' => out.extend(br"\\"),
                b'\n' => out.extend(br"\n"),
                b'\r' => out.extend(br"\r"),
                b'\t' => out.extend(br"\t"),
                _ => out.push(byte),
            }),
        }
        out.push(b'\t');
    })
}

/// `None` unless every value is sure to mean in binary what the server would make of its text.
fn binary(array: &ArrayRef, of: &Type) -> Option<Encoder> {
    let given = array.data_type();
    let is_text = *given == DataType::Utf8;
    let cast = |to: DataType, is_exact: bool| {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        (is_exact || *given == to).then(|| cast_with_options(array, &to, &strict).ok())?
    };
    macro_rules! fixed {
        ($array:expr, $arrow:ty, $to_wire:expr) => {{
            let values = $array.as_primitive::<$arrow>().values().clone();
            framed(array, move |row, out| out.extend($to_wire(values[row]).to_be_bytes()))
        }};
    }
    let same = std::convert::identity;
    let is_whole = is_text || given.is_integer();
    // The greatest value is `infinity` to both. The least, to which this saturates, is `-infinity`.
    let shifted = |at: i64| if at == i64::MAX { at } else { at.saturating_sub(EPOCH_MICROS) };
    Some(match *of {
        Type::BOOL => {
            let values = cast(DataType::Boolean, is_text)?.as_boolean().values().clone();
            framed(array, move |row, out| out.push(values.value(row).into()))
        }
        Type::INT2 => fixed!(cast(DataType::Int16, is_whole)?, Int16Type, i16::from),
        Type::INT4 => fixed!(cast(DataType::Int32, is_whole)?, Int32Type, i32::from),
        Type::INT8 => fixed!(cast(DataType::Int64, is_whole)?, Int64Type, same),
        Type::FLOAT4 => fixed!(cast(DataType::Float32, is_whole)?, Float32Type, f32::to_bits),
        Type::FLOAT8 => fixed!(cast(DataType::Float64, is_whole)?, Float64Type, f64::to_bits),
        Type::DATE => {
            let is_plain = is_text && all_text(array, |date| date.len() == "2000-01-01".len());
            let shifted =
                |day: i32| if day == i32::MAX { day } else { day.saturating_sub(EPOCH_DAYS) };
            fixed!(cast(DataType::Date32, is_plain)?, Date32Type, shifted)
        }
        Type::TIME => {
            fixed!(
                cast(DataType::Time64(TimeUnit::Microsecond), false)?,
                Time64MicrosecondType,
                same
            )
        }
        Type::TIMESTAMP => {
            let to = DataType::Timestamp(TimeUnit::Microsecond, None);
            fixed!(cast(to, is_text)?, TimestampMicrosecondType, shifted)
        }
        Type::TIMESTAMPTZ
            if matches!(given, DataType::Timestamp(TimeUnit::Microsecond, Some(_))) =>
        {
            fixed!(array, TimestampMicrosecondType, shifted)
        }
        Type::BYTEA => {
            let values = array.as_binary_opt::<i32>()?.clone();
            framed(array, move |row, out| out.extend_from_slice(values.value(row)))
        }
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::JSON | Type::JSONB => {
            let (values, has_version) = (array.as_string_opt::<i32>()?.clone(), *of == Type::JSONB);
            framed(array, move |row, out| {
                out.extend(has_version.then_some(1));
                out.extend_from_slice(values.value(row).as_bytes());
            })
        }
        Type::NUMERIC => {
            let is_decimal = matches!(given, DataType::Decimal128(..));
            let texts = cast(DataType::Utf8, is_whole || is_decimal)?;
            let values =
                all_text(&texts, is_plain_number).then(|| texts.as_string::<i32>().clone())?;
            framed(array, move |row, out| numeric(values.value(row), out))
        }
        _ => return None,
    })
}

fn all_text(array: &ArrayRef, holds: impl Fn(&str) -> bool) -> bool {
    array.as_string::<i32>().iter().flatten().all(holds)
}

/// Puts each value's length ahead of it, or marks it as NULL.
fn framed(array: &ArrayRef, write: impl Fn(usize, &mut Vec<u8>) + 'static) -> Encoder {
    let nulls = array.nulls().cloned();
    Box::new(move |row, out| {
        out.extend_from_slice(&(-1_i32).to_be_bytes());
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            let start = out.len();
            write(row, out);
            let length = (out.len() - start) as i32;
            out[start - 4..start].copy_from_slice(&length.to_be_bytes());
        }
    })
}

fn digits_of(number: &str) -> (&str, &str) {
    let unsigned = number.strip_prefix('-').unwrap_or(number);
    unsigned.split_once('.').unwrap_or((unsigned, ""))
}

fn is_plain_number(text: &str) -> bool {
    let (whole, fraction) = digits_of(text);
    !whole.is_empty()
        && text.len() < 1000
        && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
}

/// A `numeric` is its digits in groups of four, counted from the point.
fn numeric(number: &str, out: &mut Vec<u8>) {
    let (whole, fraction) = digits_of(number);
    let value =
        |digits: &[u8]| digits.iter().fold(0, |sum, digit| sum * 10 + u16::from(digit - b'0'));
    let before = whole.as_bytes().rchunks(4).rev().map(value);
    let after = fraction.as_bytes().chunks(4).map(|it| value(it) * 10_u16.pow(4 - it.len() as u32));
    out.put_u16((before.len() + after.len()) as u16);
    out.put_u16(before.len() as u16 - 1);
    out.put_u16(if number.starts_with('-') { 0x4000 } else { 0 });
    out.put_u16(fraction.len() as u16);
    before.chain(after).for_each(|group| out.put_u16(group));
}
