//! PostgreSQL's names for types.

use crate::warehouse::SqlType;

pub fn name(of: &SqlType) -> String {
    let name = match of {
        SqlType::Boolean => "boolean",
        SqlType::TinyInt | SqlType::SmallInt => "smallint",
        SqlType::Integer => "integer",
        SqlType::BigInt => "bigint",
        SqlType::HugeInt | SqlType::Numeric => "numeric",
        SqlType::Real => "real",
        SqlType::Double => "double precision",
        SqlType::Decimal { precision, scale } => &format!("numeric({precision},{scale})"),
        SqlType::Text | SqlType::Other(_) => "text",
        SqlType::Binary => "bytea",
        SqlType::Date => "date",
        SqlType::Time => "time without time zone",
        SqlType::Timestamp => "timestamp without time zone",
        SqlType::Instant => "timestamp with time zone",
        SqlType::Interval => "interval",
        SqlType::Uuid => "uuid",
        SqlType::Json | SqlType::Struct(_) | SqlType::Map(..) => "jsonb",
        // An array of arrays must be rectangular, which a list of lists need not be.
        SqlType::List(item) => match **item {
            SqlType::List(_) | SqlType::Struct(_) | SqlType::Map(..) => "jsonb",
            _ => &format!("{}[]", name(item)),
        },
    };
    name.to_owned()
}
