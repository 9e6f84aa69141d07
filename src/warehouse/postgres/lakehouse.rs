//! PostgreSQL stamps each row with the transaction that wrote it, and an update writes a new row.

use super::partitions;
use crate::warehouse::lakehouse::{Lakehouse, Layout, first_text};
use crate::warehouse::{Column, Connection, Relation, SqlError, column_list, quote_literal};

pub struct PostgresLakehouse;

/// `xmin` as a number. Going through text would take longer than most queries do.
const WRITTEN_BY: &str = "((select age('3'::xid)::bigint) - age(xmin))";

impl Lakehouse for PostgresLakehouse {
    fn position(&self) -> &'static str {
        WRITTEN_BY
    }

    fn content_digest(&self, columns: &[Column]) -> String {
        format!("sum(hashtextextended(row({})::text, 0))", column_list(columns))
    }

    fn storage_digest(&self, _: &[Column]) -> String {
        format!("sum(hashint8extended({WRITTEN_BY}, tableoid::bigint))")
    }

    /// Dropping a column and adding it again writes no row, but `relnatts` counts both.
    fn circumstances(&self, tables: &[&str]) -> String {
        let columns = |table: &&str| {
            format!(
                ", (select relnatts from pg_class where oid = to_regclass({}))",
                quote_literal(table)
            )
        };
        format!(
            "select current_setting('TimeZone'){}",
            tables.iter().map(columns).collect::<String>()
        )
    }

    fn view_query(
        &self,
        connection: &mut dyn Connection,
        view: &Relation,
    ) -> Result<Option<String>, SqlError> {
        // With no search path, every name comes out in full.
        let query = format!(
            "select rtrim(pg_get_viewdef({}::regclass), ';')
            from set_config('search_path', '', true)",
            quote_literal(&view.to_string())
        );
        first_text(connection, &query)
    }

    fn same(&self, left: &str, right: &str) -> String {
        // Alone, the second half could only be joined by a nested loop.
        format!("array[{left}] = array[{right}] and {left} is not distinct from {right}")
    }

    fn comparable(&self, value: &str, _: &Column) -> String {
        format!("({value}::text collate \"C\")")
    }

    fn fittings(&self, table: &Relation) -> Option<String> {
        let [oid, alter] =
            [table.to_string(), format!("alter table {table} ")].map(|it| quote_literal(&it));
        Some(format!(
            "select {alter} || format('alter %I set not null', attname), 1 from pg_attribute
            where attrelid = {oid}::regclass and attnum > 0 and attnotnull
            union all
            select {alter} || format('alter %I set default %s', attname, pg_get_expr(adbin, adrelid)), 2
            from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
            where adrelid = {oid}::regclass
            union all
            select {alter} || format('add constraint %I %s', conname, pg_get_constraintdef(oid)),
                case contype when 'f' then 5 else 3 end
            from pg_constraint where conrelid = {oid}::regclass and contype in ('p', 'u', 'c', 'x', 'f')
            union all
            select pg_get_indexdef(indexrelid), 4 from pg_index where indrelid = {oid}::regclass
                and indexrelid not in (select conindid from pg_constraint where contype <> 'f')
            order by 2"
        ))
    }

    fn lacks(&self, feature: &str) -> bool {
        feature == "vector"
    }

    /// The first key of `partition_by` has its partitions.
    fn sort_key<'a>(&self, layout: &'a Layout) -> Vec<&'a String> {
        layout.columns().skip(layout.partition_by.len().min(1)).collect()
    }

    fn partition(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
        layout: &Layout,
    ) -> Result<(), SqlError> {
        partitions::divide(layout, connection, table)
    }

    fn optimize(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
        condition: Option<&str>,
    ) -> Result<String, SqlError> {
        let mut parts = table.to_string();
        if let Some(condition) = condition {
            let holders = format!(
                "select string_agg(distinct tableoid::regclass::text, ', ') from {table}
                where (\n{condition}\n)"
            );
            let Some(holders) = first_text(connection, &holders)? else {
                return Ok("no rows meet the condition, so there was nothing to do".to_owned());
            };
            parts = holders;
        }
        connection.execute(&format!("vacuum (analyze) {parts}"))?;
        Ok(format!("vacuumed and analyzed {}", if condition.is_some() { &parts } else { "it" }))
    }

    fn set(
        &self,
        connection: &mut dyn Connection,
        key: &str,
        value: &str,
    ) -> Result<bool, SqlError> {
        let [key, value] = [key, value].map(quote_literal);
        connection.execute(&format!("select set_config({key}, {value}, false)")).map(|()| true)
    }
}
