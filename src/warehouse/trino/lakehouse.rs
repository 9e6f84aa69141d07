//! On Trino a table is files that never change, and an Iceberg table remembers its snapshots.

use crate::warehouse::lakehouse::{Lakehouse, Layout, PartitionKey, Snapshots, first_text};
use crate::warehouse::{
    Column, Connection, Relation, SqlError, SqlType, quote_identifier, quote_literal,
};

pub struct TrinoLakehouse;

fn digest(text: &str) -> String {
    format!("sum(cast(from_big_endian_64(xxhash64(to_utf8({text}))) as decimal(38, 0)))")
}

impl Lakehouse for TrinoLakehouse {
    fn position(&self) -> &'static str {
        r#"cast(to_unixtime("$file_modified_time") * 1000 as bigint)"#
    }

    /// `checksum` would not notice two rows that swap a value.
    fn content_digest(&self, columns: &[Column]) -> String {
        let hash = |column: &Column| {
            let name = quote_identifier(&column.name);
            match column.sql_type() {
                SqlType::Binary => format!("to_hex({name})"),
                SqlType::List(_) | SqlType::Struct(_) | SqlType::Map(..) => {
                    format!("if({name} is not null, format('%s', {name}))")
                }
                _ => format!("cast({name} as varchar)"),
            }
        };
        let values: Vec<_> = columns.iter().map(hash).collect();
        digest(&format!("json_format(cast(array[{}] as json))", values.join(", ")))
    }

    /// Dropping a column and adding it again writes no file, but leaves the last column NULL.
    fn storage_digest(&self, columns: &[Column]) -> String {
        let last = columns.last().map(|it| format!(" + count({})", quote_identifier(&it.name)));
        digest(r#""$path""#) + &last.unwrap_or_default()
    }

    fn circumstances(&self, _: &[&str]) -> String {
        "select current_timezone()".to_owned()
    }

    fn view_query(
        &self,
        connection: &mut dyn Connection,
        view: &Relation,
    ) -> Result<Option<String>, SqlError> {
        let [_, schema, name] = view.parts.each_ref().map(|it| quote_literal(&it.to_lowercase()));
        let query = format!(
            "select view_definition from {}.information_schema.views
            where table_schema = {schema} and table_name = {name}",
            quote_identifier(view.database())
        );
        first_text(connection, &query)
    }

    fn create_materialized_view(&self, view: &Relation, query: &str) -> String {
        format!(
            "create materialized view {view} as (\n{query}\n); refresh materialized view {view}"
        )
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }

    fn lacks(&self, feature: &str) -> bool {
        feature != "buckets"
    }

    fn table_properties(&self, layout: &Layout) -> Vec<(&'static str, String)> {
        iceberg_properties(layout)
    }

    fn optimize(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
        condition: Option<&str>,
    ) -> Result<String, SqlError> {
        let filter = condition.map(|condition| format!(" where (\n{condition}\n)"));
        let statement =
            format!("alter table {table} execute optimize{}", filter.unwrap_or_default());
        connection.execute(&statement).map(|()| "merged its small files".to_owned())
    }

    fn set(
        &self,
        connection: &mut dyn Connection,
        key: &str,
        value: &str,
    ) -> Result<bool, SqlError> {
        let name = key.split('.').map(quote_identifier).collect::<Vec<_>>().join(".");
        let is_bare = value.parse::<bool>().is_ok() || value.parse::<i64>().is_ok();
        let value = if is_bare { value.to_owned() } else { quote_literal(value) };
        connection.execute(&format!("set session {name} = {value}")).map(|()| true)
    }
}

impl Snapshots for TrinoLakehouse {
    fn current(&self, table: &Relation) -> String {
        let refs = Relation::new(
            table.database(),
            table.schema(),
            &format!("{}$refs", table.identifier()),
        );
        format!("select snapshot_id from {refs} where name = 'main'")
    }

    fn at_snapshot(&self, table: &Relation, id: i64) -> String {
        format!("{table} for version as of {id}")
    }

    fn at_time(&self, table: &Relation, instant: &str) -> String {
        format!("{table} for timestamp as of {instant}")
    }

    fn roll_back(&self, table: &Relation, id: i64) -> String {
        let [_, schema, name] = table.parts.each_ref().map(|it| quote_literal(&it.to_lowercase()));
        let catalog = quote_identifier(table.database());
        format!("call {catalog}.system.rollback_to_snapshot({schema}, {name}, {id})")
    }

    fn stop_writes(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
    ) -> Result<(), SqlError> {
        let running = format!(
            r"select query_id from system.runtime.queries
            where state not in ('FINISHED', 'FAILED') and user = current_user
              and regexp_like(query, '(?i)\b(into|table|delete\s+from|update)\s+\Q' || {} || '\E')
              and strpos(query, 'system.runtime.queries') = 0",
            quote_literal(&table.to_string())
        );
        while let Some(id) = first_text(connection, &running)? {
            // This fails if the query has just ended, which the next look shows.
            let _ = connection.execute(&format!(
                "call system.runtime.kill_query({}, 'its client has gone')",
                quote_literal(&id)
            ));
        }
        Ok(())
    }
}

/// Iceberg's table properties, as SQL.
fn iceberg_properties(layout: &Layout) -> Vec<(&'static str, String)> {
    let name = |column: &String| quote_identifier(&column.to_lowercase());
    let by_key = layout.partition_by.iter().map(|PartitionKey { column, period }| {
        period.map_or(name(column), |period| format!("{period}({})", name(column)))
    });
    let (mut partitioning, mut sorted_by): (Vec<_>, _) = (by_key.collect(), Vec::new());
    for column in layout.clustered_by.iter().map(name) {
        match layout.buckets {
            Some(buckets) => partitioning.push(format!("bucket({column}, {buckets})")),
            None => sorted_by.push(column),
        }
    }
    let array = |items: Vec<String>| {
        let items: Vec<_> = items.iter().map(|item| quote_literal(item)).collect();
        (!items.is_empty()).then(|| format!("array[{}]", items.join(", ")))
    };
    let all = [("partitioning", partitioning), ("sorted_by", sorted_by)].into_iter();
    all.filter_map(|(property, items)| Some((property, array(items)?))).collect()
}
