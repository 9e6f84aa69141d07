//! What a column holds: its nulls, its range, its commonest values and its spread.

mod edit;
mod suggest;

pub use self::edit::add_test;
pub use self::suggest::{Suggestion, suggest};
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::warehouse::{Cell, Column};

const TOP_VALUES: usize = 10;
const BINS: u64 = 16;

/// The kinds of fact: about the whole column, one of its commonest values, and a bin.
const WHOLE: u64 = 0;
const COMMON: u64 = 1;
const BIN: u64 = 2;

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
    /// Takes one statement, whose rows are each a fact of one of three kinds.
    pub fn of(session: &Session, query: &str, column: &Column) -> Result<Self> {
        let reading = session.dialect.reading;
        let (value, of) = reading.ordered(column);
        let [least, greatest, each] = ["min(v)", "max(v)", "v"].map(|it| reading.text(it, &of));
        let spread = match of.is_numeric() || of.is_time() {
            true => histogram(&reading.position("v", &of)),
            false => String::new(),
        };
        let sql = format!(
            "with counted as (select {value} as v, count(*) as n from (\n{query}\n) \
                as profiled group by 1)
            select {WHOLE}, case when {} then 1 else 0 end, cast(sum(n) as bigint),
                cast(sum(case when v is null then n end) as bigint), count(v), {least}, {greatest}
            from counted
            union all
            select {COMMON}, row_number() over (order by n desc, v), n, 0, 0, {each}, null from (
                select * from counted where v is not null order by n desc, v limit {TOP_VALUES}
            ) as commonest
            {spread}",
            reading.is_reserved(&column.name.to_lowercase()),
        );
        let mut facts = session.run(&sql, usize::MAX)?.rows;
        let count = |fact: &[Cell], at: usize| fact.get(at).and_then(Cell::as_count).unwrap_or(0);
        let text = |fact: &[Cell], at: usize| fact.get(at).cloned().and_then(Cell::into_text);
        facts.sort_by_key(|fact| count(fact, 1));
        let of_kind = |kind| facts.iter().filter(move |fact| count(fact, 0) == kind);
        let whole = of_kind(WHOLE).next().map_or(&[][..], Vec::as_slice);
        let in_bin = |bin| of_kind(BIN).find(|it| count(it, 1) == bin).map_or(0, |it| count(it, 2));
        let name = &column.name;
        Ok(Self {
            column: column.clone(),
            needs_quotes: count(whole, 1) > 0
                || name.starts_with(char::is_numeric)
                || session.dialect.tells_case_apart && name.contains(char::is_uppercase)
                || !name.chars().all(|c| c.is_alphanumeric() || c == '_'),
            rows: count(whole, 2),
            nulls: count(whole, 3),
            distinct: count(whole, 4),
            range: text(whole, 5).zip(text(whole, 6)),
            top: of_kind(COMMON).filter_map(|it| Some((text(it, 5)?, count(it, 2)))).collect(),
            histogram: (0..BINS).filter(|_| of_kind(BIN).next().is_some()).map(in_bin).collect(),
        })
    }
}

/// The part of the statement that gives the rows in each bin. Halving keeps the widest range
/// finite.
fn histogram(position: &str) -> String {
    format!(
        "union all
        select {BIN}, bin, cast(sum(n) as bigint), 0, 0, null, null from (
            select cast(least({BINS} - 1, floor({BINS} * ((x / 2 - low / 2) / (high / 2 - low / 2)))) as bigint) as bin, n
            from (
                select x, n, min(x) over () as low, max(x) over () as high
                from (select {position} as x, n from counted) as placed where abs(x) <= {:e}
            ) as bounded
            where high > low
        ) as binned group by bin",
        f64::MAX
    )
}
