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
use crate::warehouse::{Cell, Column, quote_identifier};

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

/// The columns that tell a node's rows apart: its `unique_key`, or else what is tested to be unique.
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
        let describe = |query| Syntax(session).describe_as_table(query);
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

        let sides = [comparable(old, -1, &shared), comparable(new, 1, &shared)];
        let delta = delta(&sides);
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
            query: listing(&delta, &shared, &positions),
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

/// A version's rows as its `side`, and its shared columns as `c0`, `c1`, ...
fn comparable(query: &str, side: i8, shared: &[(Column, Column)]) -> String {
    let value = |(at, (old, new)): (usize, &(Column, Column))| {
        let are_comparable = old.data_type == new.data_type || old.is_numeric() && new.is_numeric();
        // SQL takes a month for 30 days, and under a collation `a` for `A`.
        let is_exact =
            are_comparable && new.data_type != "VARCHAR" && !new.data_type.contains("INTERVAL");
        let exactly = if is_exact { "" } else { "::varchar collate \"binary\"" };
        format!("{}{exactly} as c{at}, ", quote_identifier(&new.name))
    };
    // With no column in common, no row is like another.
    let values = if shared.is_empty() {
        "side as c0, ".to_owned()
    } else {
        shared.iter().enumerate().map(value).collect()
    };
    format!("select {side} as side, {values}from (\n{query}\n)")
}

/// A query for each distinct row, and the `copies` of it gained or lost.
fn delta([old, new]: &[String; 2]) -> String {
    format!(
        "select * exclude (side), sum(side)::bigint as copies from ({old} union all {new}) group by all having copies <> 0"
    )
}

fn counts<const N: usize>(session: &Session, sql: &str) -> Result<[u64; N]> {
    let row = session.run(sql, 1)?.rows.pop().unwrap_or_default();
    Ok(std::array::from_fn(|at| row.get(at).and_then(Cell::as_count).unwrap_or(0)))
}

/// The rows added, removed and changed, in half the time of [`count_by_cancelling`]. `None` unless
/// the key matches each row with one at most.
fn count_by_joining(
    session: &Session,
    [old, new]: &[String; 2],
    width: usize,
    key: &[usize],
) -> Result<Option<[u64; 3]>> {
    if key.is_empty() {
        return Ok(None);
    }
    let same = |at: usize| format!("old.c{at} is not distinct from new.c{at}");
    let on = key.iter().copied().map(same).collect::<Vec<_>>().join(" and ");
    let alike = (0..width).map(same).collect::<Vec<_>>().join(" and ");
    // The limit is reached only by a key that multiplies rows, which could do so without end.
    let sql = format!(
        "with dabble_new as materialized ({new}),
        dabble_sizes as materialized (select (select count(*) from ({old})) as had, (select count(*) from dabble_new) as has)
        select (select had from dabble_sizes), (select has from dabble_sizes), count(was), count(now), count(was + now), count(was + now) filter (not alike)
        from (
            select old.side as was, new.side as now, {alike} as alike from ({old}) as old full join dabble_new as new on {on}
            limit (select had + has + 1 from dabble_sizes)
        )"
    );
    let [had, has, olds, news, pairs, changed] = counts(session, &sql)?;
    Ok(((olds, news) == (had, has)).then(|| [has - pairs, had - pairs, changed]))
}

fn count_by_cancelling(session: &Session, delta: &str, key: &[usize]) -> Result<[u64; 3]> {
    let keys: String = key.iter().map(|at| format!("c{at}, ")).collect();
    let paired = if key.is_empty() { "0" } else { "least(gained, lost)" };
    let sql = format!(
        "select sum(gained - {paired}), sum(lost - {paired}), sum({paired}) from (
            select sum(greatest(copies, 0)) as gained, sum(greatest(-copies, 0)) as lost
            from ({delta}) group by {keys}()
        )"
    );
    counts(session, &sql)
}

fn listing(delta: &str, shared: &[(Column, Column)], key: &[usize]) -> String {
    let (sign, arrow) = (Diff::SIGN, Diff::ARROW);
    let keys: Vec<_> = key.iter().map(|at| format!("c{at}")).collect();
    let all: Vec<_> = (0..shared.len().max(1)).map(|at| format!("c{at}")).collect();
    let same: Vec<_> =
        keys.iter().map(|key| format!("old.{key} is not distinct from new.{key}")).collect();
    let pairing = if key.is_empty() {
        "false".to_owned()
    } else {
        format!("{} and old.nth = new.nth", same.join(" and "))
    };
    let partition: String = keys.iter().map(|key| format!(", {key}")).collect();
    let cell = |(at, (_, column)): (usize, &(Column, Column))| {
        let name = quote_identifier(&column.name);
        // What cannot show a change keeps its type, and sorts as it should.
        if key.is_empty() || key.contains(&at) {
            return format!(", coalesce(new.c{at}, old.c{at}) as {name}");
        }
        let [old, new] = ["old", "new"].map(|side| format!("{side}.c{at}::varchar"));
        let [from, to] = [&old, &new].map(|text| {
            format!("if({text} in ('', 'NULL') or {text} <> trim({text}), '''' || {text} || '''', coalesce({text}, 'NULL'))")
        });
        format!(
            ", case when old.nth is null then {new} when new.nth is null or old.c{at} is not distinct from new.c{at} then {old}
            else {from} || '{arrow}' || {to} end as {name}"
        )
    };
    let order = if key.is_empty() { &all } else { &keys }
        .iter()
        .map(|column| format!("coalesce(new.{column}, old.{column})"));
    format!(
        "with each_copy as materialized (
            select *, row_number() over (partition by copies > 0{partition} order by {}) as nth
            from (select *, unnest(range(abs(copies))) from ({delta}))
        )
        select case when old.nth is null then '+' when new.nth is null then '-' else '~' end as \"{sign}\"{}
        from (from each_copy where copies < 0) as old full join (from each_copy where copies > 0) as new on {pairing}
        order by {}, 1 desc",
        all.join(", "),
        shared.iter().enumerate().map(cell).collect::<String>(),
        order.collect::<Vec<_>>().join(", "),
    )
}
