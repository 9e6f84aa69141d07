//! How a table's rows are to be laid out, and what each engine makes of that.

use crate::warehouse::{Connection, Relation, SqlError, quote_identifier, quote_literal};

/// Later values, and those beyond this many, share PostgreSQL's default partition.
const MOST_PARTITIONS: usize = 256;

#[derive(Default)]
pub struct Layout {
    pub partition_by: Vec<PartitionKey>,
    pub clustered_by: Vec<String>,
    /// How many parts the hash of `clustered_by` divides the rows into.
    pub buckets: Option<u32>,
}

pub struct PartitionKey {
    pub column: String,
    /// `year`, `month`, `day` or `hour`, if it is by such periods of the column.
    pub period: Option<&'static str>,
}

impl Layout {
    pub(super) fn columns(&self) -> impl Iterator<Item = &String> {
        self.partition_by.iter().map(|key| &key.column).chain(&self.clustered_by)
    }

    /// Iceberg's table properties, as SQL.
    pub(super) fn iceberg_properties(&self) -> Vec<(&'static str, String)> {
        let name = |column: &String| quote_identifier(&column.to_lowercase());
        let by_key = self.partition_by.iter().map(|PartitionKey { column, period }| {
            period.map_or(name(column), |period| format!("{period}({})", name(column)))
        });
        let (mut partitioning, mut sorted_by): (Vec<_>, _) = (by_key.collect(), Vec::new());
        for column in self.clustered_by.iter().map(name) {
            match self.buckets {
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

    /// Puts a partitioned table with the same name and rows in the place of a new PostgreSQL table.
    /// It is divided by the first key's values or periods, and each part of it into buckets.
    pub(super) fn divide(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
    ) -> Result<(), SqlError> {
        let names: Vec<_> = self.clustered_by.iter().map(|it| quote_identifier(it)).collect();
        let by_hash = self.buckets.map(|_| format!("partition by hash ({})", names.join(", ")));
        let (scheme, bounds) = match (self.partition_by.first(), &by_hash) {
            (Some(key), _) => key.bounds(connection, table)?,
            (None, Some(by_hash)) => (by_hash.clone(), Vec::new()),
            (None, None) => return Ok(()),
        };
        // The old table's partitions stand until this one takes its place.
        let tag = &uuid::Uuid::new_v4().simple().to_string()[..6];
        let stem = table.identifier().split("__dbt").next().unwrap_or_default();
        let part = |suffix: &str| {
            table.sibling(&connection.dialect().fit(&format!("{stem}__{tag}{suffix}")))
        };
        let (whole, name) = (
            part(""),
            Relation { quoted: table.quoted, ..Relation::new("", "", table.identifier()) },
        );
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
        let buckets = self.buckets.unwrap_or(0);
        for (parent, at) in hashed.iter().flat_map(|it| (0..buckets).map(move |at| (it, at))) {
            let bound = format!("for values with (modulus {buckets}, remainder {at})");
            add(&part(parent), &format!("{parent}_b{at}"), &bound);
        }
        statements.push(format!(
            "insert into {whole} select * from {table}; drop table {table};
            alter table {whole} rename to {name}"
        ));
        let unplaced = |error| SqlError { position: None, ..error };
        connection.execute(&statements.join(";\n")).map_err(unplaced)
    }
}

impl PartitionKey {
    /// The `partition by` clause, and the bounds of a partition for each value that is there.
    fn bounds(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
    ) -> Result<(String, Vec<String>), SqlError> {
        let column = quote_identifier(&self.column);
        let (method, value, bound) = match self.period {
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
}
