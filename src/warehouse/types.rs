//! Column types, whichever engine spells them.

use std::sync::Arc;

use super::arrow::datatypes::{DataType, Field, TimeUnit};

/// The most digits that Arrow's, DuckDB's and Trino's decimals hold.
pub const MOST_DIGITS: u8 = 38;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SqlType {
    Boolean,
    TinyInt,
    SmallInt,
    Integer,
    BigInt,
    /// 128 bits.
    HugeInt,
    Real,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// A decimal of no fixed size, or of more than [`MOST_DIGITS`].
    Numeric,
    Text,
    Binary,
    Date,
    Time,
    Timestamp,
    /// A timestamp with time zone.
    Instant,
    Interval,
    Json,
    Uuid,
    List(Box<SqlType>),
    Struct(Vec<(String, SqlType)>),
    Map(Box<SqlType>, Box<SqlType>),
    /// One engine's own, as it spells it. Its values travel as text.
    Other(String),
}

impl SqlType {
    /// Reads the name that any of the engines gives a column's type.
    pub fn parse(name: &str) -> Self {
        let name = name.trim();
        if let Some((item, _)) = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            return Self::List(Self::parse(item).into());
        }
        let (before, rest) = name.split_once('(').unwrap_or((name, ")"));
        let (inside, after) = rest.rsplit_once(')').unwrap_or_default();
        let base = format!("{}{after}", before.trim_end()).to_ascii_lowercase();
        match (base.as_str(), &arguments(inside)[..]) {
            ("boolean" | "bool", _) => Self::Boolean,
            ("tinyint", _) => Self::TinyInt,
            ("smallint" | "int2" | "utinyint", _) => Self::SmallInt,
            ("integer" | "int" | "int4" | "usmallint", _) => Self::Integer,
            ("bigint" | "int8" | "uinteger", _) => Self::BigInt,
            ("hugeint" | "ubigint", _) => Self::HugeInt,
            ("real" | "float" | "float4", _) => Self::Real,
            ("double" | "double precision" | "float8", _) => Self::Double,
            ("decimal" | "numeric", [precision, scale]) => Self::decimal(precision, scale),
            ("decimal" | "numeric", [precision]) => Self::decimal(precision, "0"),
            ("decimal" | "numeric" | "uhugeint" | "bignum", _) => Self::Numeric,
            ("varchar" | "text" | "character varying" | "character" | "char" | "string", _) => {
                Self::Text
            }
            ("blob" | "bytea" | "varbinary", _) => Self::Binary,
            ("date", _) => Self::Date,
            ("time" | "time without time zone", _) => Self::Time,
            ("timestamp with time zone" | "timestamptz", _) => Self::Instant,
            (base, _) if base.starts_with("timestamp") => Self::Timestamp,
            (base, _) if base.starts_with("interval") => Self::Interval,
            ("json" | "jsonb", _) => Self::Json,
            ("uuid", _) => Self::Uuid,
            ("array", [item]) => Self::List(Self::parse(item).into()),
            ("map", [key, value]) => Self::Map(Self::parse(key).into(), Self::parse(value).into()),
            ("struct" | "row", fields @ [_, ..]) => {
                let fields = fields.iter().map(|field| named_type(field));
                let fields = fields.map(|field| field.map(|(name, it)| (name, Self::parse(it))));
                fields.collect::<Option<_>>().map_or(Self::Other(name.to_owned()), Self::Struct)
            }
            _ => Self::Other(name.to_owned()),
        }
    }

    fn decimal(precision: &str, scale: &str) -> Self {
        match (precision.parse(), scale.parse()) {
            (Ok(precision @ 1..=MOST_DIGITS), Ok(scale)) if scale <= precision => {
                Self::Decimal { precision, scale }
            }
            _ => Self::Numeric,
        }
    }

    pub fn is_whole(&self) -> bool {
        use SqlType::{BigInt, HugeInt, Integer, SmallInt, TinyInt};
        matches!(self, TinyInt | SmallInt | Integer | BigInt | HugeInt)
    }

    pub fn is_numeric(&self) -> bool {
        use SqlType::*;
        matches!(self, TinyInt | SmallInt | Integer | BigInt | HugeInt | Real | Double)
            || matches!(self, Decimal { .. } | Numeric)
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Instant)
    }

    /// How its values travel in a batch. What Arrow cannot hold exactly is text.
    pub fn arrow(&self) -> DataType {
        let field = |name: &str, of: &Self| Field::new(name, of.arrow(), true);
        match self {
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Integer => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Real => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Time => DataType::Time64(TimeUnit::Microsecond),
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Instant => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
            // DuckDB's appender takes a NULL among Arrow's intervals for zero.
            Self::Interval => DataType::Utf8,
            Self::List(item) => DataType::List(Arc::new(field("item", item))),
            Self::Struct(fields) => {
                DataType::Struct(fields.iter().map(|(name, of)| field(name, of)).collect())
            }
            Self::Map(_, value) => {
                let pair = [Field::new("key", DataType::Utf8, false), field("value", value)];
                let entries = DataType::Struct(pair.into_iter().collect());
                DataType::Map(Arc::new(Field::new("entries", entries, false)), false)
            }
            Self::HugeInt | Self::Numeric | Self::Text | Self::Json | Self::Uuid => DataType::Utf8,
            Self::Other(_) => DataType::Utf8,
        }
    }
}

/// Splits at the commas that are within no brackets or quotes.
fn arguments(list: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0, false);
    let parts = list.split(move |c| {
        quoted ^= c == '"';
        depth += i32::from(!quoted && c == '(') - i32::from(!quoted && c == ')');
        c == ',' && depth == 0 && !quoted
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn named_type(field: &str) -> Option<(String, &str)> {
    match field.strip_prefix('"') {
        Some(rest) => rest.split_once("\" ").map(|(name, of)| (name.replace("\"\"", "\""), of)),
        None => field.split_once(' ').map(|(name, of)| (name.to_owned(), of)),
    }
}

/// The names and spelt types in `STRUCT(a INTEGER, "b c" DATE)` or `row(a integer)`.
pub fn struct_fields(name: &str) -> Vec<(String, &str)> {
    let inside = ["STRUCT(", "row("].iter().find_map(|start| name.strip_prefix(start));
    let inside = inside.and_then(|rest| rest.strip_suffix(')')).unwrap_or_default();
    arguments(inside).into_iter().filter_map(named_type).collect()
}

#[cfg(test)]
mod tests {
    use super::SqlType::{self, *};

    #[test]
    fn every_engines_spelling_is_read() {
        let cents = Decimal { precision: 10, scale: 2 };
        let pair = Struct(vec![("a".into(), cents.clone()), ("b, c".into(), List(Date.into()))]);
        for (names, expected) in [
            (&["DECIMAL(10,2)", "numeric(10,2)", "decimal(10, 2)"][..], cents),
            (&["numeric", "numeric(50,2)"], Numeric),
            (&["VARCHAR", "character varying(8)", "text"], Text),
            (&["TIMESTAMP WITH TIME ZONE", "timestamp(6) with time zone"], Instant),
            (&["TIMESTAMP_NS", "timestamp(3) without time zone", "timestamp(6)"], Timestamp),
            (&["INTEGER[]", "INTEGER[3]", "array(integer)"], List(Integer.into())),
            (
                &[
                    r#"STRUCT(a DECIMAL(10,2), "b, c" DATE[])"#,
                    r#"row(a decimal(10,2), "b, c" array(date))"#,
                ],
                pair,
            ),
            (&["MAP(VARCHAR, BIGINT)"], Map(Text.into(), BigInt.into())),
            (&["point"], Other("point".into())),
        ] {
            names.iter().for_each(|name| assert_eq!(SqlType::parse(name), expected, "{name}"));
        }
    }
}
