//! A layout as declarative partitions.

use crate::warehouse::lakehouse::{Layout, PartitionKey};
use crate::warehouse::{Connection, Relation, SqlError, quote_identifier, random_tag};

/// Later values, and those beyond this many, share the default partition.
const MOST_PARTITIONS: usize = 256;

/// Puts a partitioned table with the same name and rows in the place of a new table.
/// It is divided by the first key's values or periods, and each part of it into buckets.
pub fn divide(
    layout: &Layout,
    connection: &mut dyn Connection,
    table: &Relation,
) -> Result<(), SqlError> {
    let names: Vec<_> = layout.clustered_by.iter().map(|it| quote_identifier(it)).collect();
    let by_hash = layout.buckets.map(|_| format!("partition by hash ({})", names.join(", ")));
    let (scheme, bounds) = match (layout.partition_by.first(), &by_hash) {
        (Some(key), _) => bounds_of(key, connection, table)?,
        (None, Some(by_hash)) => (by_hash.clone(), Vec::new()),
        (None, None) => return Ok(()),
    };
    // The old table's partitions stand until this one takes its place.
    let tag = random_tag(6);
    let stem = table.identifier().split("__dbt").next().unwrap_or_default();
    let part =
        |suffix: &str| table.sibling(&connection.dialect().fit(&format!("{stem}__{tag}{suffix}")));
    let (whole, name) = (part(""), table.unqualified());
    let mut statements =
        vec![format!("create table {whole} (like {table} including all) {scheme}")];
    let mut add = |parent: &Relation, suffix: &str, bound: &str| {
        statements.push(format!("create table {} partition of {parent} {bound}", part(suffix)));
    };
    let mut hashed = vec![String::new()];
    if !bounds.is_empty() {
        hashed = (0..bounds.len()).map(|at| format!("_{at}")).collect();
        for (suffix, bound) in hashed.iter().zip(bounds) {
            add(&whole, suffix, &format!("{bound} {}", by_hash.as_deref().unwrap_or_default()));
        }
    }
    let buckets = layout.buckets.unwrap_or(0);
    for (parent, at) in hashed.iter().flat_map(|it| (0..buckets).map(move |at| (it, at))) {
        let bound = format!("for values with (modulus {buckets}, remainder {at})");
        add(&part(parent), &format!("{parent}_b{at}"), &bound);
    }
    statements.push(format!(
        "insert into {whole} select * from {table}; drop table {table};
        alter table {whole} rename to {name}"
    ));

    connection.execute(&statements.join(";\n")).map_err(SqlError::unplaced)
}

/// The `partition by` clause, and the bounds of a partition for each value that is there.
fn bounds_of(
    key: &PartitionKey,
    connection: &mut dyn Connection,
    table: &Relation,
) -> Result<(String, Vec<String>), SqlError> {
    let column = quote_identifier(&key.column);
    let (method, value, bound) = match key.period {
        Some(period) => (
            "range",
            format!("date_trunc('{period}', {column})"),
            format!("format('for values from (%L) to (%L)', v, v + interval '1 {period}')"),
        ),
        None => ("list", column.clone(), "format('for values in (%L)', v)".to_owned()),
    };
    let query = format!(
        "select {bound} from (select distinct {value} as v from {table}) as present
        where v is not null order by v desc limit {MOST_PARTITIONS}"
    );
    let found = connection.query(&query, usize::MAX)?.rows.concat();
    let bounds = found.iter().map(ToString::to_string).chain(["default".to_owned()]);
    Ok((format!("partition by {method} ({column})"), bounds.collect()))
}
