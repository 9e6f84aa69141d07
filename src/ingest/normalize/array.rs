//! One column of a batch, built a value at a time. Rows that skip it are null.

use std::sync::Arc;

use super::coerce::Scalar;
use crate::formats::records::DataType;
use crate::warehouse::arrow::array::{
    ArrayBuilder, ArrayRef, BinaryBuilder, BooleanBuilder, Decimal128Builder, Float64Builder,
    Int64Builder, StringBuilder,
};
use crate::warehouse::arrow::datatypes::{
    self, Date32Type, Time64MicrosecondType, TimestampMicrosecondType,
};

pub enum Builder {
    Text(StringBuilder),
    Int(Int64Builder),
    Float(Float64Builder),
    Bool(BooleanBuilder),
    Decimal(Decimal128Builder),
    Bytes(BinaryBuilder),
}

macro_rules! with_inner {
    ($builder:expr, $inner:ident => $body:expr) => {
        match $builder {
            Builder::Text($inner) => $body,
            Builder::Int($inner) => $body,
            Builder::Float($inner) => $body,
            Builder::Bool($inner) => $body,
            Builder::Decimal($inner) => $body,
            Builder::Bytes($inner) => $body,
        }
    };
}

impl Builder {
    pub fn new(data_type: DataType) -> Self {
        match data_type {
            DataType::Text | DataType::Json => Self::Text(StringBuilder::new()),
            DataType::Bigint | DataType::Timestamp | DataType::Date | DataType::Time => {
                Self::Int(Int64Builder::new())
            }
            DataType::Double => Self::Float(Float64Builder::new()),
            DataType::Bool => Self::Bool(BooleanBuilder::new()),
            DataType::Binary => Self::Bytes(BinaryBuilder::new()),
            DataType::Decimal { precision, scale } => {
                let exact = datatypes::DataType::Decimal128(precision, scale as i8);
                Self::Decimal(Decimal128Builder::new().with_data_type(exact))
            }
        }
    }

    fn pad_to(&mut self, rows: usize) {
        with_inner!(self, inner => if inner.len() < rows {
            inner.append_nulls(rows - inner.len());
        });
    }

    pub fn set(&mut self, row: usize, value: Scalar<'_>) {
        self.pad_to(row);
        match (self, value) {
            (Self::Text(inner), Scalar::Text(value)) => inner.append_value(value),
            (Self::Int(inner), Scalar::Int(value)) => inner.append_value(value),
            (Self::Float(inner), Scalar::Float(value)) => inner.append_value(value),
            (Self::Bool(inner), Scalar::Bool(value)) => inner.append_value(value),
            (Self::Decimal(inner), Scalar::Decimal(value)) => inner.append_value(value),
            (Self::Bytes(inner), Scalar::Bytes(value)) => inner.append_value(value),
            _ => unreachable!("a value is coerced to its column's type"),
        }
    }

    /// Turns integers into doubles.
    pub fn widen(&mut self) {
        if let Self::Int(integers) = self {
            let mut doubles = Float64Builder::new();
            doubles.extend(integers.finish().iter().map(|value| Some(value? as f64)));
            *self = Self::Float(doubles);
        }
    }

    pub fn finish(mut self, data_type: DataType, rows: usize) -> ArrayRef {
        self.pad_to(rows);
        match (&mut self, data_type) {
            (Self::Int(inner), DataType::Timestamp) => Arc::new(
                inner
                    .finish()
                    .reinterpret_cast::<TimestampMicrosecondType>()
                    .with_timezone("+00:00"),
            ),
            (Self::Int(inner), DataType::Time) => {
                Arc::new(inner.finish().reinterpret_cast::<Time64MicrosecondType>())
            }
            (Self::Int(inner), DataType::Date) => {
                Arc::new(inner.finish().unary::<_, Date32Type>(|days| days as i32))
            }
            (other, _) => with_inner!(other, inner => ArrayBuilder::finish(inner)),
        }
    }
}
