//! Rows that a trace is after, known by a hash of their values.

use std::collections::BTreeSet;

use crate::warehouse::{Column, quote_identifier};

#[derive(Clone, Default)]
pub struct Wanted {
    /// The columns that are hashed. With none, every row is wanted.
    pub columns: Vec<Column>,
    pub hashes: BTreeSet<u64>,
    pub caveats: Vec<String>,
}

fn is_float(column: &Column) -> bool {
    matches!(column.data_type.as_str(), "DOUBLE" | "FLOAT")
}

/// A sum of floats varies in its last digits from run to run, so those are left out.
pub fn hash_of(columns: &[Column], value: impl Fn(&Column) -> String) -> String {
    let text = |column: &Column| {
        let data_type = if is_float(column) { "FLOAT" } else { &column.data_type };
        format!("cast(try_cast({} as {data_type}) as varchar)", value(column))
    };
    format!(
        "hash(0{})",
        columns.iter().map(|column| format!(", {}", text(column))).collect::<String>()
    )
}

impl Wanted {
    pub fn condition(&self, value: impl Fn(&Column) -> String) -> String {
        if self.columns.is_empty() {
            return "true".to_owned();
        }
        let hashes: Vec<_> = self.hashes.iter().map(u64::to_string).collect();
        format!(
            "{} in (select unnest('[{}]'::ubigint[]))",
            hash_of(&self.columns, value),
            hashes.join(",")
        )
    }

    pub fn noting(mut self, caveat: Option<String>) -> Self {
        self.caveats.extend(caveat.filter(|caveat| !self.caveats.contains(caveat)));
        self
    }
}

pub fn by_name(column: &Column) -> String {
    quote_identifier(&column.name)
}
