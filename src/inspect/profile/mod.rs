//! What a column holds: its nulls, its range, its commonest values and its spread.

mod edit;
mod suggest;

pub use self::edit::add_test;
pub use self::suggest::{Suggestion, suggest};
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::warehouse::{Cell, Column, quote_identifier, quote_literal};

const TOP_VALUES: usize = 10;
const BINS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub column: Column,
    /// SQL would misread its bare name.
    pub needs_quotes: bool,
    pub rows: u64,
    pub nulls: u64,
    /// NULL is not counted.
    pub distinct: u64,
    /// The least and the greatest value, unless all are NULL.
    pub range: Option<(String, String)>,
    /// The commonest values as the warehouse prints them, each with its rows.
    pub top: Vec<(String, u64)>,
    /// For numbers and times, the rows in equal parts of the range.
    pub histogram: Vec<u64>,
}

impl Profile {
    /// Reads the rows of `query` once.
    pub fn of(session: &Session, query: &str, column: &Column) -> Result<Self> {
        let number = match (column.is_numeric(), column.is_time()) {
            (true, _) => "value::double",
            (_, true) => "epoch(value)",
            _ => "null::double",
        };
        let sql = format!(
            "with counted as materialized (select {} as value, count(*) as n from (\n{query}\n) group by 1),
            placed as (select {number} as at_, n from counted where isfinite(at_)),
            bounds as (select min(at_) as low, max(at_) as high from placed)
            select sum(n), sum(n) filter (value is null), count(value), min(value)::varchar, max(value)::varchar,
                (select list([value::varchar, n::varchar] order by n desc, value)
                    from (from counted where value is not null order by n desc, value limit {TOP_VALUES})),
                (select list([bin, n]) from (
                    select least({BINS} - 1, floor({BINS} * ((at_ / 2 - low / 2) / (high / 2 - low / 2))))::bigint as bin, sum(n) as n
                    from placed, bounds where high > low group by 1)),
                (select count(*) from duckdb_keywords() where keyword_name = lower({}) and keyword_category in ('reserved', 'type_function'))
            from counted",
            quote_identifier(&column.name), quote_literal(&column.name)
        );
        let row = session.run(&sql, 1)?.rows.pop().unwrap_or_default();
        let count = |at: usize| row.get(at).and_then(Cell::as_count).unwrap_or(0);
        let text = |at: usize| row.get(at).cloned().and_then(Cell::into_text);
        let pairs = |at: usize| -> Vec<(String, u64)> {
            let Some(Cell::List(pairs)) = row.get(at) else { return Vec::new() };
            let pair = |pair: &Cell| match pair {
                Cell::List(pair) => {
                    Some((pair.first()?.to_string(), pair.get(1)?.to_string().parse().ok()?))
                }
                _ => None,
            };
            pairs.iter().filter_map(pair).collect()
        };
        let bins = pairs(6);
        let in_bin = |bin: usize| {
            bins.iter().find(|(name, _)| *name == bin.to_string()).map_or(0, |(_, rows)| *rows)
        };
        Ok(Self {
            column: column.clone(),
            needs_quotes: count(7) > 0
                || column.name.starts_with(char::is_numeric)
                || !column.name.chars().all(|c| c.is_alphanumeric() || c == '_'),
            rows: count(0),
            nulls: count(1),
            distinct: count(2),
            range: text(3).zip(text(4)),
            top: pairs(5),
            histogram: (0..BINS).filter(|_| !bins.is_empty()).map(in_bin).collect(),
        })
    }
}
