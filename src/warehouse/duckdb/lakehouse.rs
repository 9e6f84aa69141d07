//! DuckDB records nothing of who wrote a row or when, and a trigger would keep other programs from
//! using `merge`. So only the values themselves can tell that a table has merely grown.

use crate::sql;
use crate::warehouse::lakehouse::{Lakehouse, Layout, first_text};
use crate::warehouse::{
    Column, Connection, Relation, SqlError, column_list, quote_identifier, quote_literal,
};

pub struct DuckDbLakehouse;

impl Lakehouse for DuckDbLakehouse {
    fn position(&self) -> &'static str {
        "rowid"
    }

    fn content_digest(&self, columns: &[Column]) -> String {
        if columns.is_empty() {
            "0".to_owned()
        } else {
            format!("sum(hash({}))", column_list(columns))
        }
    }

    fn storage_digest(&self, columns: &[Column]) -> String {
        self.content_digest(columns)
    }

    fn circumstances(&self, _: &[&str]) -> String {
        "select current_setting('TimeZone')".to_owned()
    }

    fn view_query(
        &self,
        connection: &mut dyn Connection,
        view: &Relation,
    ) -> Result<Option<String>, SqlError> {
        let query = format!(
            "select sql from duckdb_views() where database_name <> 'system'
            and lower(concat_ws('.', database_name, schema_name, view_name)) = lower({})",
            quote_literal(&view.key())
        );
        Ok(first_text(connection, &query)?.and_then(|it| Some(sql::view_body(&it)?.to_owned())))
    }

    /// A collation makes `a` equal `A`, and a month equals 30 days.
    fn comparable(&self, value: &str, column: &Column) -> String {
        match ["VARCHAR", "INTERVAL"].iter().any(|name| column.data_type.contains(name)) {
            true => format!("encode(cast({value} as varchar))"),
            false => value.to_owned(),
        }
    }

    fn fittings(&self, table: &Relation) -> Option<String> {
        let [key, name] = [table.key(), table.to_string()].map(|it| quote_literal(&it));
        let is_its =
            format!("lower(concat_ws('.', database_name, schema_name, table_name)) = lower({key})");
        let quoted = |name: &str| format!(r#"'"' || replace({name}, '"', '""') || '"'"#);
        let (column, index) = (quoted("column_name"), quoted("index_name"));
        Some(format!(
            "select 'alter table ' || {name} || ' alter ' || {column} || ' set not null', 1
            from duckdb_columns() where {is_its} and not is_nullable
            union all
            select 'alter table ' || {name} || ' alter ' || {column} || ' set default ' || column_default, 2
            from duckdb_columns() where {is_its} and column_default is not null
            union all
            select 'alter table ' || {name} || ' add ' || constraint_text, 3
            from duckdb_constraints() where {is_its} and constraint_type <> 'NOT NULL'
            union all
            select 'create ' || if(is_unique, 'unique ', '') || 'index ' || {index} || ' on ' || {name}
                || regexp_extract(sql, '[(].*[)]'), 4
            from duckdb_indexes() where {is_its} and sql is not null
            order by 2"
        ))
    }

    fn has_materialized_views(&self) -> bool {
        false
    }

    fn lacks(&self, feature: &str) -> bool {
        ["grants", "buckets", "bloomfilter", "inverted", "vector"].contains(&feature)
    }

    /// A scan passes over each row group whose least and greatest values rule it out.
    fn sort_key<'a>(&self, layout: &'a Layout) -> Vec<&'a String> {
        layout.columns().collect()
    }

    fn optimize(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
        condition: Option<&str>,
    ) -> Result<String, SqlError> {
        connection.execute(&format!("analyze {table}"))?;
        let compacted = match connection
            .execute(&format!("checkpoint {}", quote_identifier(table.database())))
        {
            Ok(()) => "compacted the file",
            Err(error) if error.message.contains("transactions") => {
                "left compacting the file until other work has ended"
            }
            Err(error) => return Err(error),
        };
        let whole = condition.map(|_| "; `where` has no effect, as DuckDB has no partitions");
        Ok(format!("renewed its statistics and {compacted}{}", whole.unwrap_or_default()))
    }

    fn set(
        &self,
        connection: &mut dyn Connection,
        key: &str,
        value: &str,
    ) -> Result<bool, SqlError> {
        match connection.execute(&format!(
            "set session {} = {}",
            quote_identifier(key),
            quote_literal(value)
        )) {
            Err(error) if error.message.contains("cannot be set locally") => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}
