//! Snapshots: each version of a row is kept, with the times between which it was current.

use serde_json::Value as Json;

use super::Outcome;
use super::staged::Staged;
use super::store::{self, columns_of};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::project::context::{ColumnValue, lacking};
use crate::template::{self, Value, dict, from_json, list};
use crate::warehouse::{Column, RelationKind, quote_identifier};

/// The aliases that a strategy's SQL uses for the stored rows and the query's.
const OLD: &str = "snapshotted_data";
const NEW: &str = "source_data";

const BUILT_IN: [&str; 2] = ["timestamp", "check"];

pub fn take(cx: &NodeContext) -> Result<Outcome> {
    let sql = store::compile_query(cx)?;
    let relation = &cx.node().relation;
    let existing = cx.session().kind_of(relation)?;
    if existing == Some(RelationKind::View) {
        return Err(Diagnostic::error(format!(
            "{relation} is a view, but a snapshot needs a table"
        ))
        .hint("drop the view"));
    }
    store::with_hooks(cx, RelationKind::Table, || {
        let columns = store::describe(cx, &sql)?;
        let stored = existing.map(|_| columns_of(cx, relation)).transpose()?;
        let snapshot = Snapshot::new(cx, &sql, stored.as_deref())?;
        match stored {
            Some(stored) => snapshot.extend(&sql, &columns, &stored),
            None => store::replace(cx, RelationKind::Table, &snapshot.first_versions(&sql)),
        }
    })
    .map(Outcome::built)
}

#[derive(Clone, Copy, PartialEq)]
enum HardDeletes {
    Ignore,
    /// A vanished row's version is closed.
    Invalidate,
    /// It is closed, and a version marked as deleted is opened.
    NewRecord,
}

/// All but `cx` and `hard_deletes` are SQL.
struct Snapshot<'a> {
    cx: &'a NodeContext,
    keys: Vec<String>,
    updated_at: String,
    row_changed: String,
    scd_id: String,
    now: String,
    hard_deletes: HardDeletes,
}

impl<'a> Snapshot<'a> {
    /// `stored` are the columns of the table, if it exists.
    fn new(cx: &'a NodeContext, sql: &str, stored: Option<&[Column]>) -> Result<Self> {
        let mut snapshot = Self::as_configured(cx)?;
        match cx.node().config.text("strategy").unwrap_or_default() {
            name if BUILT_IN.contains(&name) => {
                snapshot.row_changed =
                    snapshot.change_test(name, sql, stored.unwrap_or_default(), [OLD, NEW])?;
            }
            custom => {
                offer_built_in_strategies(cx, sql, stored.unwrap_or_default());
                snapshot.adopt_strategy(custom, stored.is_some())?;
            }
        }
        Ok(snapshot)
    }

    /// All but `row_changed`, which is the strategy's.
    fn as_configured(cx: &'a NodeContext) -> Result<Self> {
        let config = &cx.node().config;
        let hard_deletes = match config.text("hard_deletes") {
            Some("new_record") => HardDeletes::NewRecord,
            Some("invalidate") => HardDeletes::Invalidate,
            None if config.flag("invalidate_hard_deletes") == Some(true) => HardDeletes::Invalidate,
            _ => HardDeletes::Ignore,
        };
        let now = cx.macro_sql("snapshot_get_time", &[])?;
        let (keys, updated_at) =
            (config.strings("unique_key"), config.text("updated_at").unwrap_or(&now).to_owned());
        let scd_id = hash(cx, keys.iter().chain([&updated_at]))?;
        Ok(Self { cx, keys, updated_at, row_changed: String::new(), scd_id, now, hard_deletes })
    }

    /// The condition under which a built-in strategy takes a row to have changed.
    fn change_test(
        &self,
        strategy: &str,
        sql: &str,
        stored: &[Column],
        [old, new]: [&str; 2],
    ) -> Result<String> {
        if strategy == "timestamp" {
            return Ok(format!("{old}.{} < {new}.dbt_changed_at", self.meta("dbt_valid_from")));
        }
        let listed = self.cx.node().config.strings("check_cols");
        let selected = if listed == ["all"] { "*".to_owned() } else { listed.join(", ") };
        let checked = store::describe(
            self.cx,
            &format!("select {selected} from (\n{sql}\n) as snapshot_query"),
        )?;
        // As in dbt, starting to check a column that the table lacks changes every row.
        if !lacking(&checked, stored).is_empty() {
            return Ok("true".to_owned());
        }
        let names = checked.iter().map(|column| quote_identifier(&column.name));
        Ok(names
            .map(|name| format!("{old}.{name} is distinct from {new}.{name}"))
            .collect::<Vec<_>>()
            .join(" or "))
    }

    /// Takes its SQL from the user's `snapshot_<name>_strategy` macro.
    fn adopt_strategy(&mut self, name: &str, exists: bool) -> Result<()> {
        let (cx, node) = (self.cx, self.cx.node());
        let strategy =
            cx.context.snapshot_strategy(name).map_err(|error| error.at(&node.locate(name)))?;
        let config = from_json(&node.config.with_defaults(node.resource).into());
        let args = [cx.context.callable("model")?, OLD.into(), NEW.into(), config, exists.into()];
        let chosen = template::to_json(&cx.call(&strategy, &args, &[])?);
        self.keys = config::strings(&chosen["unique_key"]);
        [self.updated_at, self.row_changed, self.scd_id] =
            ["updated_at", "row_changed", "scd_id"].map(|key| config::text(&chosen[key]));
        Ok(())
    }

    /// The name of one of the snapshot's own columns.
    fn meta(&self, column: &'a str) -> &'a str {
        self.cx
            .node()
            .config
            .get("snapshot_meta_column_names")
            .get(column)
            .and_then(Json::as_str)
            .unwrap_or(column)
    }

    /// What `dbt_valid_to` holds while a version is current.
    fn open_end(&self) -> &str {
        self.cx.node().config.text("dbt_valid_to_current").unwrap_or("null")
    }

    /// The snapshot's own columns, each with its value for a new version.
    fn bookkeeping(&self, scd_id: &str, at: &str, is_deleted: &str) -> Vec<(&'a str, String)> {
        let mut columns = vec![
            (self.meta("dbt_scd_id"), scd_id.to_owned()),
            (self.meta("dbt_updated_at"), at.to_owned()),
            (self.meta("dbt_valid_from"), at.to_owned()),
            // The branch that is never taken gives the column the type of the times.
            (
                self.meta("dbt_valid_to"),
                format!("case when false then {at} else {} end", self.open_end()),
            ),
        ];
        columns.extend(
            (self.hard_deletes == HardDeletes::NewRecord)
                .then(|| (self.meta("dbt_is_deleted"), format!("'{is_deleted}'"))),
        );
        columns
    }

    fn first_versions(&self, sql: &str) -> String {
        let own = self.bookkeeping(&self.scd_id, &self.updated_at, "False").into_iter();
        let own: Vec<_> = own.map(|(name, value)| format!("{value} as {name}")).collect();
        format!("select *, {} from (\n{sql}\n) as snapshot_query", own.join(", "))
    }

    /// Closes the versions that are no longer current, and adds the new ones.
    fn extend(&self, sql: &str, columns: &[Column], stored: &[Column]) -> Result<Option<u64>> {
        let (cx, table) = (self.cx, &self.cx.node().relation);
        self.check_bookkeeping(stored)?;
        let this = store::value(table, RelationKind::Table);
        cx.macro_sql(
            "alter_relation_add_remove_columns",
            &[this, ColumnValue::list(cx.session().dialect, lacking(columns, stored))],
        )?;

        let (scd_id, valid_to) = (self.meta("dbt_scd_id"), self.meta("dbt_valid_to"));
        let key_names: Vec<_> =
            (1..=self.keys.len()).map(|number| format!("dbt_key_{number}")).collect();
        let keys: Vec<_> = self
            .keys
            .iter()
            .zip(&key_names)
            .map(|(key, name)| format!("{key} as {name}"))
            .collect();
        let same = |name| {
            cx.macro_sql("same_key_sql", &[OLD, NEW].map(|it| format!("{it}.{name}").into()))
        };
        let same_key = key_names.iter().map(same).collect::<Result<Vec<_>>>()?;
        let (keys, same_key) = (keys.join(", "), same_key.join(" and "));
        let is_open = format!("({valid_to} is null or {valid_to} = {})", self.open_end());
        let current = format!("(select *, {keys} from {table} where {is_open}) as {OLD}");
        let is_deleted = match self.hard_deletes {
            HardDeletes::NewRecord => {
                format!("coalesce({OLD}.{} = 'True', false)", self.meta("dbt_is_deleted"))
            }
            _ => "false".to_owned(),
        };

        let (at, id) = (&self.updated_at, &self.scd_id);
        let source = Staged::new(
            cx,
            &format!(
                "select *, {keys}, {at} as dbt_changed_at, {id} as dbt_new_id \
                from (\n{sql}\n) as snapshot_query"
            ),
        )?;
        let incoming = format!("{} as {NEW}", source.relation);
        let changed = Staged::verbatim(
            cx,
            "__dbt_changed",
            &format!(
                "select {NEW}.*, {OLD}.{scd_id} as dbt_old_id from {incoming} \
                left join {current} on {same_key}
                where {OLD}.{scd_id} is null or ({}) or {is_deleted}",
                self.row_changed
            ),
        )?;
        self.check_keys(&changed, &key_names.join(", "))?;
        let vanished = Staged::verbatim(
            cx,
            "__dbt_vanished",
            &format!(
                "select *, {} as dbt_changed_at, {scd_id} as dbt_old_id from {current}
                where {} and not {is_deleted} \
                and not exists (select 1 from {incoming} where {same_key})",
                self.now,
                self.hard_deletes != HardDeletes::Ignore
            ),
        )?;

        let closed = [&changed, &vanished]
            .map(|rows| format!("select dbt_old_id, dbt_changed_at from {}", rows.relation));
        let mut added = vec![(&changed, "dbt_new_id".to_owned(), "False")];
        if self.hard_deletes == HardDeletes::NewRecord {
            added.push((&vanished, hash(cx, [&scd_id.to_owned(), &self.now])?, "True"));
        }
        let count = added.iter().filter_map(|(rows, ..)| rows.rows).sum();
        if changed.rows != Some(0) || vanished.rows != Some(0) {
            self.apply(columns, &closed.join(" union all "), &added, &is_open)?;
        }
        [source, changed, vanished].into_iter().try_for_each(Staged::discard)?;
        Ok(Some(count))
    }

    /// Closes the versions that the query `closed` lists, and adds a version of each staged row,
    /// with the id and the mark of deletion that stand beside it.
    fn apply(
        &self,
        columns: &[Column],
        closed: &str,
        added: &[(&Staged<'_>, String, &str)],
        is_open: &str,
    ) -> Result<()> {
        let copied = || columns.iter().map(|column| quote_identifier(&column.name));
        let own = self.bookkeeping("", "", "").into_iter().map(|(name, _)| name.to_owned());
        let names: Vec<_> = copied().chain(own).collect();
        let version = |(rows, id, is_deleted): &(&Staged<'_>, String, &str)| {
            let own = self.bookkeeping(id, "dbt_changed_at", is_deleted).into_iter();
            let values: Vec<_> = copied().chain(own.map(|(_, value)| value)).collect();
            format!("{} from {}", values.join(", "), rows.relation)
        };
        let (table, listed) = (&self.cx.node().relation, names.join(", "));
        let is_closed =
            format!("{} = dbt_change.dbt_old_id and {is_open}", self.meta("dbt_scd_id"));
        let close = format!("set {} = dbt_change.dbt_changed_at", self.meta("dbt_valid_to"));
        let versions = added.iter().map(version);
        let statements = if self.cx.session().dialect.has_transactions {
            let inserts =
                versions.map(|rows| format!("; insert into {table} ({listed}) select {rows}"));
            let inserts: String = inserts.collect();
            format!(
                "update {table} {close} from ({closed}) as dbt_change where {is_closed}{inserts}"
            )
        } else {
            // It must be one statement. A new version has no old id, and so matches nothing.
            let values: Vec<_> = (0..names.len()).map(|at| format!("dbt_value_{at}")).collect();
            let (values, padding) = (values.join(", "), ", null".repeat(names.len()));
            let new: String =
                versions.map(|it| format!(" union all select true, null, null, {it}")).collect();
            format!(
                "merge into {table} using (select false, *{padding} from ({closed}){new})
                as dbt_change (dbt_is_new, dbt_old_id, dbt_changed_at, {values}) on {is_closed}
                when matched then update {close}
                when not matched and dbt_is_new then insert ({listed}) values ({values})"
            )
        };
        self.cx.execute(&statements)
    }

    fn check_bookkeeping(&self, stored: &[Column]) -> Result<()> {
        let mut own = self.bookkeeping("", "", "").into_iter().map(|(name, _)| name);
        let is_stored = |name: &str| stored.iter().any(|it| it.is_named(name.trim_matches('"')));
        let Some(name) = own.find(|name| !is_stored(name)) else { return Ok(()) };
        let table = &self.cx.node().relation;
        Err(Diagnostic::error(format!("{table} lacks the snapshot column `{name}`")).hint(
            "add or rename it in the table, \
            or restore `snapshot_meta_column_names` and `hard_deletes`",
        ))
    }

    /// With two changes to one key, there is no telling which version follows which.
    fn check_keys(&self, changed: &Staged<'_>, keys: &str) -> Result<()> {
        let query = format!(
            "select {keys} from {} where dbt_old_id is not null \
            group by {keys} having count(*) > 1 limit 1",
            changed.relation
        );
        self.cx.query(&query)?.rows.first().map_or(Ok(()), |key| {
            let key: Vec<_> = key.iter().map(ToString::to_string).collect();
            Err(Diagnostic::error(format!(
                "the snapshot's `unique_key` is not unique: {} has several rows",
                key.join(", ")
            ))
            .at(&self.cx.node().locate("unique_key"))
            .hint("remove the duplicates, or add columns to the key"))
        })
    }
}

/// Lets the user's own strategy build on `snapshot_timestamp_strategy` or
/// `snapshot_check_strategy`.
fn offer_built_in_strategies(cx: &NodeContext, sql: &str, stored: &[Column]) {
    for strategy in BUILT_IN {
        let name = format!("snapshot_{strategy}_strategy");
        let (sql, stored) = (sql.to_owned(), stored.to_vec());
        let is_taken = cx.project().globals.is_overridden(&name);
        cx.define(if is_taken { format!("dbt.{name}") } else { name }, move |cx, args| {
            let snapshot = Snapshot::as_configured(cx)?;
            let (old, new) = (args.text(1, "snapshotted_rel")?, args.text(2, "current_rel")?);
            let row_changed = snapshot.change_test(strategy, &sql, &stored, [&old, &new])?;
            Ok(dict([
                ("unique_key", from_json(cx.node().config.get("unique_key"))),
                ("updated_at", snapshot.updated_at.into()),
                ("row_changed", format!("({row_changed})").into()),
                ("scd_id", snapshot.scd_id.into()),
                (
                    "invalidate_hard_deletes",
                    (snapshot.hard_deletes == HardDeletes::Invalidate).into(),
                ),
            ]))
        });
    }
}

fn hash<'s>(cx: &NodeContext, parts: impl IntoIterator<Item = &'s String>) -> Result<String> {
    cx.macro_sql("snapshot_hash_arguments", &[list(parts.into_iter().map(Value::from))])
}
