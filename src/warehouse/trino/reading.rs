//! Trino's SQL for looking into data.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{plan, values};
use crate::warehouse::reading::pairs;
use crate::warehouse::{
    Cell, Column, Connection, Operator, Reading, SqlError, SqlType, quote_identifier, quote_literal,
};

const RESERVED: &str = "alter and as between by case cast constraint create cross cube \
    current_catalog current_date current_path current_role current_schema current_time \
    current_timestamp current_user deallocate delete describe distinct drop else end escape except \
    execute exists extract false for from full group grouping having in inner insert intersect \
    into is join json_array json_exists json_object json_query json_table json_value left like \
    listagg localtime localtimestamp natural normalize not null on or order outer prepare \
    recursive right rollup select skip table then trim true uescape union unnest using values when \
    where with";

/// The most numbers that `sequence` gives.
const LONGEST_SEQUENCE: usize = 10_000;

pub struct TrinoReading;

impl Reading for TrinoReading {
    fn engine(&self) -> &'static str {
        "Trino"
    }

    fn keeps_order(&self) -> bool {
        false
    }

    fn is_ordered(&self, of: &SqlType) -> bool {
        use SqlType::*;
        !matches!(of, Json | List(_) | Struct(_) | Map(..) | Other(_))
    }

    fn text(&self, value: &str, of: &SqlType) -> String {
        text(value, of, 0)
    }

    /// Pages are printed here rather than by the server, which spells some values in its own way.
    fn shows(&self, column: &Column, shown: &str) -> String {
        let (name, of) = (quote_identifier(&column.name), column.sql_type());
        match (&of, shown) {
            (SqlType::Real | SqlType::Double, "nan") => format!("is_nan({name})"),
            (SqlType::Real | SqlType::Double | SqlType::Instant, _) => {
                let literal = quote_literal(&shown.replace("inf", "Infinity"));
                format!("{name} = cast({literal} as {})", column.data_type)
            }
            (SqlType::Binary, _) => {
                let bytes = Cell::Text(shown.to_owned()).to_bytes().unwrap_or_default();
                format!("{name} = from_base64('{}')", BASE64_STANDARD.encode(bytes))
            }
            _ => format!("{} = {}", text(&name, &of, 0), quote_literal(shown)),
        }
    }

    fn seconds(&self, value: &str) -> String {
        format!("to_unixtime(with_timezone(cast({value} as timestamp(6)), 'UTC'))")
    }

    fn scramble(&self, list: &str) -> String {
        format!("xxhash64(to_utf8(json_format(cast(row({list}) as json))))")
    }

    fn repeat(&self, count: &str) -> String {
        format!(
            "unnest(sequence(0, {count} - 1, {LONGEST_SEQUENCE})) as block_of (earlier)
            cross join unnest(sequence(1, least({LONGEST_SEQUENCE}, {count} - earlier)))
                as copy_of (place)"
        )
    }

    fn is_reserved(&self, name: &str) -> String {
        RESERVED.split(' ').any(|word| word == name).to_string()
    }

    fn stored_type(&self, column: &Column) -> String {
        values::type_name(&column.sql_type())
    }

    fn clock(&self) -> Option<&'static str> {
        Some("select cast(current_timestamp at time zone 'UTC' as varchar)")
    }

    fn functions(
        &self,
        connection: &mut dyn Connection,
    ) -> Result<Vec<(String, String)>, SqlError> {
        pairs(connection, "show functions", [0, 2])
    }

    fn plan(
        &self,
        connection: &mut dyn Connection,
        query: &str,
    ) -> Result<Option<Operator>, SqlError> {
        let rows = connection.query(&format!("explain analyze {query}"), usize::MAX)?.rows;
        Ok(rows.iter().flatten().next().and_then(|text| plan::parse(&text.to_string())))
    }
}

/// Trino casts no nested value to text. This spells each as [`Cell`] does.
fn text(value: &str, of: &SqlType, depth: usize) -> String {
    let item = format!("item{depth}");
    let inner = |value: &str, of| format!("coalesce({}, 'NULL')", text(value, of, depth + 1));
    let joined = |[open, close]: [char; 2], list: &str, each: String| {
        format!("('{open}' || array_join(transform({list}, {item} -> {each}), ', ') || '{close}')")
    };
    match of {
        // A cast would give 1.5E0.
        SqlType::Real | SqlType::Double => {
            format!("if({value} is not null, format('%s', {value}))")
        }
        SqlType::Time | SqlType::Timestamp | SqlType::Instant => {
            format!(r"regexp_replace(cast({value} as varchar), '(?:(\.\d*[1-9])0*|\.0+)\b', '$1')")
        }
        SqlType::Binary => format!("to_hex({value})"),
        SqlType::Json => format!("json_format({value})"),
        SqlType::Other(name) if name.starts_with("row(") => {
            format!("json_format(cast({value} as json))")
        }
        SqlType::List(of) => joined(['[', ']'], value, inner(&item, of)),
        SqlType::Map(key, of) => {
            let (key, of) = (inner(&format!("{item}[1]"), key), inner(&format!("{item}[2]"), of));
            let each = format!("'''' || {key} || ''': ' || {of}");
            joined(['{', '}'], &format!("map_entries({value})"), each)
        }
        SqlType::Struct(fields) => {
            let field = |at: usize| {
                let label = quote_literal(&format!("'{}': ", fields[at].0));
                format!("{label} || {}", inner(&format!("{value}[{}]", at + 1), &fields[at].1))
            };
            let fields = (0..fields.len()).map(field).collect::<Vec<_>>().join(" || ', ' || ");
            format!("if({value} is not null, '{{' || {fields} || '}}')")
        }
        _ => format!("cast({value} as varchar)"),
    }
}
