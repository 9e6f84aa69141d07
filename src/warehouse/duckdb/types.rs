//! DuckDB's names for types.

use duckdb::core::{LogicalTypeHandle, LogicalTypeId};

use crate::warehouse::{SqlType, quote_identifier};

/// The type of a result's column.
pub fn reported(logical: &LogicalTypeHandle) -> String {
    if let Some(alias) = logical.get_alias() {
        return alias;
    }
    match logical.id() {
        LogicalTypeId::Decimal => {
            format!("DECIMAL({},{})", logical.decimal_width(), logical.decimal_scale())
        }
        LogicalTypeId::List | LogicalTypeId::Array => format!("{}[]", reported(&logical.child(0))),
        LogicalTypeId::SqlNull => "NULL".to_owned(),
        other => format!("{other:?}").to_uppercase(),
    }
}

pub fn name(of: &SqlType) -> String {
    let name = match of {
        SqlType::Boolean => "BOOLEAN",
        SqlType::TinyInt => "TINYINT",
        SqlType::SmallInt => "SMALLINT",
        SqlType::Integer => "INTEGER",
        SqlType::BigInt => "BIGINT",
        SqlType::HugeInt => "HUGEINT",
        SqlType::Real => "FLOAT",
        SqlType::Double => "DOUBLE",
        SqlType::Decimal { precision, scale } => &format!("DECIMAL({precision},{scale})"),
        SqlType::Numeric | SqlType::Text | SqlType::Other(_) => "VARCHAR",
        SqlType::Binary => "BLOB",
        SqlType::Date => "DATE",
        SqlType::Time => "TIME",
        SqlType::Timestamp => "TIMESTAMP",
        SqlType::Instant => "TIMESTAMP WITH TIME ZONE",
        SqlType::Interval => "INTERVAL",
        SqlType::Json => "JSON",
        SqlType::Uuid => "UUID",
        SqlType::List(item) => &format!("{}[]", name(item)),
        SqlType::Map(key, value) => &format!("MAP({}, {})", name(key), name(value)),
        SqlType::Struct(fields) => {
            let field =
                |(label, of): &(String, _)| format!("{} {}", quote_identifier(label), name(of));
            &format!("STRUCT({})", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
    };
    name.to_owned()
}
