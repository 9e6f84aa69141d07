//! What differs between two versions of a table.
//!
//! Equal rows cancel out, as in a multiset. Of those left, an old and a new row with the same key
//! make a changed row. So a key that is missing, NULL or repeated still gives a true answer.

use std::fmt;

use super::syntax::Syntax;
use super::{Reader, Source};
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{NodeIndex, Project, Resource};
use crate::warehouse::{Cell, Column, Reading, SqlType, embedded, quote_identifier, table_of};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diff {
    /// Those that both versions have, as they are now.
    pub shared_columns: Vec<Column>,
    pub added_columns: Vec<Column>,
    pub removed_columns: Vec<Column>,
    /// Each as it was and as it is.
    pub retyped_columns: Vec<(Column, Column)>,
    /// Empty if rows were compared whole.
    pub key: Vec<String>,
    pub added: u64,
    pub removed: u64,
    /// Rows are compared in the columns that both versions have.
    pub changed: u64,
    /// Gives `+`, `-` or `~`, and then each shared column: `old → new` where it changed.
    pub query: String,
    is_reordered: bool,
}

/// The columns that tell a node's rows apart: its `unique_key`, or else what is tested to be
/// unique.
pub fn key_of(project: &Project, node: NodeIndex) -> Vec<String> {
    let declared = project.nodes[node].config.strings("unique_key");
    // A snapshot has a row for each version of a key.
    if !declared.is_empty() && project.nodes[node].resource != Resource::Snapshot {
        return declared;
    }
    let tested = project.keys(node).into_iter().next().unwrap_or_default();
    tested.iter().map(|column| column.trim_matches('"').to_owned()).collect()
}

/// The stored rows of a model.
pub fn stored(reader: &Reader, index: NodeIndex) -> Result<Source> {
    let node = &reader.project().nodes[index];
    if node.resource != Resource::Model || !node.is_stored() {
        return Err(Diagnostic::error(format!("{} is not a model with stored rows", node.label())));
    }
    let unbuilt = if reader.session.kind_of(&node.relation)?.is_none() {
        Some(&**node)
    } else {
        reader.missing_parent(node)?
    };
    if let Some(unbuilt) = unbuilt {
        let error = Diagnostic::error(format!("{} is not in the warehouse yet", unbuilt.label()));
        return Err(error.hint(format!("run `dabble build --select +{}` first", unbuilt.name)));
    }
    Source::new(&reader.session, format!("select * from {}", node.relation))
}

impl Diff {
    /// The name of the first column of [`Diff::query`].
    pub const SIGN: &str = "±";
    pub const ARROW: &str = " → ";

    /// Compares what is stored of a model with what its SQL gives now, as on a full refresh.
    pub fn pending(reader: &Reader, index: NodeIndex, key: &[String]) -> Result<Self> {
        let node = &reader.project().nodes[index];
        let (old, new) = (stored(reader, index)?, reader.rows_of(node)?);
        for (name, (side, source)) in key.iter().flat_map(|name| {
            [("is stored", &old), ("its SQL gives", &new)].map(|side| (name, side))
        }) {
            if !source.columns.iter().any(|column| column.is_named(name)) {
                let error = Diagnostic::error(format!(
                    "{}: no column `{name}` is in what {side}",
                    node.label()
                ));
                return Err(
                    error.suggest(name, source.columns.iter().map(|column| column.name.as_str()))
                );
            }
        }
        let key = if key.is_empty() { &key_of(reader.project(), index) } else { key };
        Self::of(&reader.session, old.sql(), new.sql(), key)
    }

    /// Compares the rows of two queries. Unless both have every column of `key`, there is no key.
    pub fn of(session: &Session, old: &str, new: &str, key: &[String]) -> Result<Self> {
        let reading = session.dialect.reading;
        let describe = |query| -> Result<Vec<_>> {
            let stored = |it: Column| Column { data_type: reading.stored_type(&it), ..it };
            Ok(Syntax(session).describe_as_table(query)?.into_iter().map(stored).collect())
        };
        let (before, after) = (describe(old)?, describe(new)?);
        let find = |columns: &[Column], name: &str| {
            columns.iter().find(|column| column.is_named(name)).cloned()
        };
        let shared: Vec<_> = after
            .iter()
            .filter_map(|column| Some((find(&before, &column.name)?, column.clone())))
            .collect();
        let positions: Option<Vec<_>> = key
            .iter()
            .map(|name| shared.iter().position(|(_, column)| column.is_named(name)))
            .collect();
        let positions = positions.unwrap_or_default();

        let sides = [(table_of(old, &before), -1), (table_of(new, &after), 1)]
            .map(|(rows, side)| comparable(reading, &rows, side, &shared));
        let delta = delta(&sides, shared.len());
        let [added, removed, changed] =
            match count_by_joining(session, &sides, shared.len(), &positions)? {
                Some(counts) => counts,
                None => count_by_cancelling(session, &delta, &positions)?,
            };
        Ok(Self {
            shared_columns: shared.iter().map(|(_, column)| column.clone()).collect(),
            added_columns: after
                .iter()
                .filter(|column| find(&before, &column.name).is_none())
                .cloned()
                .collect(),
            removed_columns: before
                .iter()
                .filter(|column| find(&after, &column.name).is_none())
                .cloned()
                .collect(),
            retyped_columns: shared
                .iter()
                .filter(|(old, new)| old.data_type != new.data_type)
                .cloned()
                .collect(),
            key: positions.iter().map(|at| shared[*at].1.name.clone()).collect(),
            query: listing(reading, &delta, &shared, &positions),
            is_reordered: !before
                .iter()
                .map(|column| &column.name)
                .eq(after.iter().map(|column| &column.name)),
            added,
            removed,
            changed,
        })
    }

    /// Whether nothing that reads the table could tell the versions apart, row order aside.
    pub fn is_empty(&self) -> bool {
        !self.has_other_columns() && self.added + self.removed + self.changed == 0
    }

    pub fn has_other_columns(&self) -> bool {
        self.is_reordered || !self.retyped_columns.is_empty()
    }
}

/// The counts, and then a line for each column that differs.
impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return write!(f, "nothing changed");
        }
        write!(f, "{} added, {} removed", self.added, self.removed)?;
        match self.key.join(", ").as_str() {
            "" => write!(f, "; with no key, rows are compared whole")?,
            key => write!(f, ", {} changed, by {key}", self.changed)?,
        }
        for (sign, columns) in [('+', &self.added_columns), ('-', &self.removed_columns)] {
            columns.iter().try_for_each(|column| {
                write!(f, "\n{sign} {} {}", column.name, column.data_type)
            })?;
        }
        self.retyped_columns.iter().try_for_each(|(old, new)| {
            write!(f, "\n~ {} {} → {}", new.name, old.data_type, new.data_type)
        })
    }
}

/// The type in which the two versions of a column are compared, unless that is as text.
fn common_type(reading: &dyn Reading, (old, new): &(Column, Column)) -> Option<SqlType> {
    let of = if matches!(old.sql_type(), SqlType::Real | SqlType::Double) { old } else { new };
    let are_comparable = old.data_type == new.data_type || old.is_numeric() && new.is_numeric();
    // SQL takes a month for 30 days, and under a collation `a` for `A`.
    let is_exact =
        of.sql_type() != SqlType::Text && !of.data_type.to_lowercase().contains("interval");
    Some(of.sql_type()).filter(|of| are_comparable && is_exact && reading.is_ordered(of))
}

/// A version's rows as its `side`, and its shared columns as `c0`, `c1`, ...
fn comparable(reading: &dyn Reading, rows: &str, side: i8, shared: &[(Column, Column)]) -> String {
    let value = |(at, versions): (usize, &(Column, Column))| {
        let column = if side < 0 { &versions.0 } else { &versions.1 };
        let name = quote_identifier(&column.name);
        match common_type(reading, versions) {
            Some(_) => format!(", {name} as c{at}"),
            None => format!(", {} as c{at}", reading.exact_text(&name, &column.sql_type())),
        }
    };
    // With no column in common, no row is like another.
    let values = if shared.is_empty() {
        format!(", {side} as c0")
    } else {
        shared.iter().enumerate().map(value).collect()
    };
    format!("select {side} as side{values} from {rows}")
}

fn names(positions: impl IntoIterator<Item = usize>) -> String {
    positions.into_iter().map(|at| format!("c{at}")).collect::<Vec<_>>().join(", ")
}

/// A query for each distinct row, and the `copies` of it gained or lost.
fn delta([old, new]: &[String; 2], width: usize) -> String {
    let all = names(0..width.max(1));
    format!(
        "select {all}, cast(sum(side) as bigint) as copies from ({old} union all {new}) as sides
        group by {all} having sum(side) <> 0"
    )
}

fn counts<const N: usize>(session: &Session, sql: &str) -> Result<[u64; N]> {
    let row = session.run(sql, 1)?.rows.pop().unwrap_or_default();
    Ok(std::array::from_fn(|at| row.get(at).and_then(Cell::as_count).unwrap_or(0)))
}

/// The rows added, removed and changed, in half the time of [`count_by_cancelling`]. `None` unless
/// the key matches each row with one at most, and the engine joins NULL to NULL quickly.
fn count_by_joining(
    session: &Session,
    sides: &[String; 2],
    width: usize,
    key: &[usize],
) -> Result<Option<[u64; 3]>> {
    if key.is_empty() || !session.dialect.reading.is_duckdb() {
        return Ok(None);
    }
    let same = |at: usize| format!("old.c{at} is not distinct from new.c{at}");
    let on = key.iter().copied().map(same).collect::<Vec<_>>().join(" and ");
    let alike = (0..width).map(same).collect::<Vec<_>>().join(" and ");
    let sql = embedded::join_counts(sides, &on, &alike);
    let [had, has, olds, news, pairs, changed] = counts(session, &sql)?;
    Ok(((olds, news) == (had, has)).then(|| [has - pairs, had - pairs, changed]))
}

fn count_by_cancelling(session: &Session, delta: &str, key: &[usize]) -> Result<[u64; 3]> {
    let (paired, keys) = match key {
        [] => ("0", "()".to_owned()),
        _ => ("least(gained, lost)", names(key.iter().copied())),
    };
    let total = |rows: &str| format!("cast(sum({rows}) as bigint)");
    let totals = [&format!("gained - {paired}"), &format!("lost - {paired}"), paired].map(total);
    let sql = format!(
        "select {} from (
            select sum(greatest(copies, 0)) as gained, sum(greatest(-copies, 0)) as lost
            from ({delta}) as delta group by {keys}
        ) as each_key",
        totals.join(", ")
    );
    counts(session, &sql)
}

/// The nth old row of a key and its nth new row are a pair, which the new one stands for.
fn listing(
    reading: &dyn Reading,
    delta: &str,
    shared: &[(Column, Column)],
    key: &[usize],
) -> String {
    let (sign, arrow, width) = (Diff::SIGN, Diff::ARROW, shared.len().max(1));
    let (all, keys) =
        (names(0..width), key.iter().map(|at| format!(", c{at}")).collect::<String>());
    // What cannot show a change keeps its type, and sorts as it should.
    let can_change = |at: &usize| !key.is_empty() && !key.contains(at);
    let earlier = |at| format!(", first_value(c{at}) over pair as was{at}");
    let earlier: String = (0..width).filter(can_change).map(earlier).collect();
    let cell = |(at, versions): (usize, &(Column, Column))| {
        let name = quote_identifier(&versions.1.name);
        if !can_change(&at) {
            return format!(", c{at} as {name}");
        }
        let of = common_type(reading, versions).unwrap_or(SqlType::Text);
        let [old, new] = ["was", "c"].map(|version| reading.text(&format!("{version}{at}"), &of));
        let [from, to] = [&old, &new].map(|text| {
            format!(
                "case when {text} in ('', 'NULL') or {text} <> trim({text})
                then '''' || {text} || '''' else coalesce({text}, 'NULL') end"
            )
        });
        format!(
            ", case when was{at} is not distinct from c{at} then {old}
            else {from} || '{arrow}' || {to} end as {name}"
        )
    };
    let order: Vec<_> = if key.is_empty() { (0..width).collect() } else { key.to_vec() };
    let order: String = order.iter().map(|at| format!("paired.c{at}, ")).collect();
    format!(
        "select case when members = 2 then '~' when is_new then '+' else '-' end as \"{sign}\"{}
        from (
            select {all}, is_new, count(*) over pair as members{earlier}
            from (
                select {all}, copies > 0 as is_new,
                    row_number() over (partition by copies > 0{keys} order by {all}) as nth
                from ({delta}) as delta cross join {}
            ) as each_copy
            window pair as (
                partition by nth{} order by is_new
                rows between unbounded preceding and unbounded following
            )
        ) as paired
        where is_new or members = 1
        order by {order}members desc, is_new",
        shared.iter().enumerate().map(cell).collect::<String>(),
        reading.repeat("abs(copies)"),
        if key.is_empty() { ", is_new" } else { &keys },
    )
}
