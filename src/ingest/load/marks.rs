//! Settles a load's new rows against the old ones, and against each other, in one query: it marks
//! the root rows that must go, each with the reason.

use crate::formats::records::DataType;
use crate::ingest::Report;
use crate::ingest::schema::{ID, Table, VALID_TO};
use crate::ingest::site::Site;
use crate::project::ingest::{Disposition, convert_name};

/// Where several apply to a row, the first counts.
#[derive(Clone, Copy)]
pub enum Reason {
    /// A new row, of which there is the same or a later version.
    Superseded,
    /// A new row that says its record is gone.
    Tombstone,
    /// An old row whose record is gone.
    Deleted,
    /// An old row that was sent again.
    Replaced,
    /// An old row that stays, as a version that has ended.
    Closed,
}

impl Reason {
    pub const COUNT: usize = Self::Closed as usize + 1;
}

/// Moves the marked rows, counted by reason, out of a report's new ones.
pub fn account(report: &mut Report, counts: [u64; Reason::COUNT]) {
    let [superseded, tombstones, deleted, replaced, closed] = counts;
    let kept = report.new.saturating_sub(superseded + tombstones);
    report.updated = replaced.min(kept);
    report.new = kept - report.updated;
    report.deleted = deleted + replaced - report.updated;
    report.skipped += superseded;
    report.closed = closed;
}

pub struct Marks<'a> {
    pub site: Site<'a>,
    pub root: &'a Table,
    /// The root rows from before this load, if there are any, as something to select from.
    pub old: Option<String>,
    /// Those of this load, with the same columns.
    pub new: String,
    /// The new rows may be older than the stored ones.
    pub is_backfill: bool,
}

/// A query for row ids, and the reason that they share.
type Branch = (Reason, String);

impl Marks<'_> {
    /// Under a merge: each row's id, and its reason.
    pub fn of_merge(&self) -> Option<String> {
        let mut branches = Vec::new();
        let repeats = self.repeats();
        branches.extend(repeats.clone().map(|ids| (Reason::Superseded, ids)));
        let wins = repeats.map_or("true".to_owned(), |ids| {
            format!("not exists (select 1 from ({ids}) r where r.{ID} = b.{ID})")
        });
        if let Some(is_gone) = self.is_tombstone("a") {
            let ids = format!("select {ID} from {} a where {is_gone}", self.new);
            branches.push((Reason::Tombstone, ids));
        }
        for (old, key) in self.old.iter().flat_map(|old| self.keys().map(move |key| (old, key))) {
            if self.site.load.disposition == Disposition::InsertOnly {
                branches.push((Reason::Superseded, self.sharing(&self.new, &key, old, "true")));
                continue;
            }
            if let Some(is_gone) = self.is_tombstone("b") {
                let deletes = format!("{is_gone} and {wins}");
                branches.push((Reason::Deleted, self.sharing(old, &key, &self.new, &deletes)));
            }
            let replaces = if self.is_backfill { &wins } else { "true" };
            branches.push((Reason::Replaced, self.sharing(old, &key, &self.new, replaces)));
        }
        unite(branches)
    }

    /// Under `scd2`: the current versions that are not among those `sent`, a table of ids.
    /// Unless the load `is_snapshot`, only those whose key was sent.
    pub fn of_versions(&self, sent: &str, is_snapshot: bool) -> Option<String> {
        let (load, old) = (self.site.load, self.old.as_ref()?);
        let is_sent = |row| format!("exists (select 1 from {sent} s where s.id = {row}.{ID})");
        let ended =
            format!("(select * from {old} a where {VALID_TO} is null and not {})", is_sent("a"));
        let key = if load.merge_key.is_empty() { &load.primary_key } else { &load.merge_key };
        let ids = match key.is_empty() {
            _ if is_snapshot => format!("select {ID} from {ended} a"),
            true => return None,
            false => {
                let columns = format!("{ID}, {}", self.site.columns(key));
                let all = format!(
                    "(select {columns} from {old} a union all select {columns} from {} a)",
                    self.new
                );
                self.sharing(&ended, key, &all, &is_sent("b"))
            }
        };
        unite(vec![(Reason::Closed, ids)])
    }

    /// Under `append`: the new rows that are stored already, alike in these columns. Of three
    /// that are alike, where two are stored, one is kept.
    pub fn of_overlap(&self, identity: &[String]) -> Option<String> {
        let columns = Some(self.site.columns(identity)).filter(|columns| !columns.is_empty())?;
        let old = self.old_in_range()?;
        let ids = format!(
            "select {ID} from (
                select {ID}, _dlt_old, sum(_dlt_old) over (partition by {columns}) as _dlt_stored,
                    row_number() over (partition by {columns} order by _dlt_old) as _dlt_place
                from (
                    select {ID}, {columns}, 0 as _dlt_old from {} a
                    union all select {ID}, {columns}, 1 from {old} a
                ) a
            ) a where _dlt_old = 0 and _dlt_place <= _dlt_stored",
            self.new
        );
        unite(vec![(Reason::Superseded, ids)])
    }

    /// The old rows that lie where the new ones do.
    pub fn old_in_range(&self) -> Option<String> {
        let (old, new) = (self.old.as_ref()?, &self.new);
        let Some(cursor) = self.cursor().map(|name| self.site.column(&name)) else {
            return Some(old.clone());
        };
        Some(format!(
            "(select * from {old} a where {cursor} is null or {cursor}
            between (select min({cursor}) from {new} b) and (select max({cursor}) from {new} b))"
        ))
    }

    /// The columns that tell appended records apart, if the resource has a key.
    pub fn keyed_identity(&self) -> Option<Vec<String>> {
        let mut names = Some(self.site.load.primary_key.clone()).filter(|key| !key.is_empty())?;
        let series = self.site.load.for_each.first().into_iter().flatten();
        for name in series.map(|(name, _)| convert_name(name)).chain([self.cursor()?]) {
            if self.root.columns.contains_key(&name) && !names.contains(&name) {
                names.push(name);
            }
        }
        Some(names)
    }

    /// The column that holds the cursor.
    fn cursor(&self) -> Option<String> {
        let name = self.site.load.incremental.as_ref()?.column()?;
        self.root.columns.contains_key(&name).then_some(name)
    }

    /// A backfill may bring only some of the rows that share a merge key, so it replaces only
    /// those at the same cursor value.
    fn keys(&self) -> impl Iterator<Item = Vec<String>> {
        let mut merge_key = self.site.load.merge_key.clone();
        merge_key.extend(self.cursor().filter(|_| self.is_backfill && !merge_key.is_empty()));
        [self.site.load.primary_key.clone(), merge_key].into_iter().filter(|key| !key.is_empty())
    }

    /// The `rows` that share a key with one of the `others`, known as `b`, that meets a condition.
    fn sharing(&self, rows: &str, key: &[String], others: &str, condition: &str) -> String {
        let equal: String =
            key.iter().map(|name| format!(" and a.{0} = c.{0}", self.site.column(name))).collect();
        format!(
            "select {ID} from {rows} a where exists (
                select 1 from (select * from {others} b where {condition}) c where true{equal})"
        )
    }

    /// The new rows that are not the newest version of their key.
    fn repeats(&self) -> Option<String> {
        let key =
            Some(self.site.columns(&self.site.load.primary_key)).filter(|key| !key.is_empty())?;
        let mut rivals = format!("select a.*, 0 as _dlt_old from {} a", self.new);
        if let Some(old) = self.old.as_ref().filter(|_| self.is_backfill) {
            rivals += &format!(" union all select a.*, 1 from {old} a");
        }
        Some(format!(
            "select {ID} from (
                select {ID}, _dlt_old,
                    row_number() over (partition by {key} order by {}) as _dlt_place
                from ({rivals}) a join (
                    select {key} from ({rivals}) a
                    group by {key} having count(*) > 1 and min(_dlt_old) = 0
                ) r using ({key})
            ) ranked where _dlt_place > 1 and _dlt_old = 0",
            self.newest_first()
        ))
    }

    /// By `dedup_sort`, then by the cursor, then by the order of arrival.
    fn newest_first(&self) -> String {
        let load = self.site.load;
        let hints = load.hints.iter().filter(|hint| hint.table == load.table);
        let hinted =
            hints.filter_map(|hint| Some((hint.column.clone(), hint.dedup_descending?, false)));
        let cursor = self.cursor().zip(load.incremental.as_ref());
        let cursor = cursor.map(|(name, rule)| (name, !rule.falls, true));
        let (mut terms, bytewise) = (Vec::new(), self.site.session.dialect.loading.bytewise);
        for (name, descending, is_cursor) in hinted.chain(cursor) {
            let Some(column) = self.root.columns.get(&name) else { continue };
            let (name, order) = (self.site.column(&name), if descending { "desc" } else { "asc" });
            if is_cursor && column.data_type == DataType::Text {
                // Of two numbers stored as text, without leading zeros, the longer is greater.
                let is_number = format!("translate({name}, '0123456789', '') = ''");
                terms.push(format!(
                    "case when {is_number} then length({name}) end {order} nulls last"
                ));
            }
            let collation = if column.data_type == DataType::Text { bytewise } else { "" };
            terms.push(format!("{name}{collation} {order} nulls last"));
        }
        terms.push(format!("_dlt_old, {ID}{bytewise} desc"));
        terms.join(", ")
    }

    fn is_tombstone(&self, row: &str) -> Option<String> {
        let load = self.site.load;
        let hint = load.hints.iter().find(|hint| hint.hard_delete && hint.table == load.table)?;
        let is_flag = self.root.columns.get(&hint.column)?.data_type == DataType::Bool;
        let test = if is_flag { "= true" } else { "is not null" };
        Some(format!("{row}.{} {test}", self.site.column(&hint.column)))
    }
}

fn unite(branches: Vec<Branch>) -> Option<String> {
    let of_new =
        branches.iter().filter(|it| matches!(it.0, Reason::Superseded | Reason::Tombstone));
    let of_new = of_new.count();
    let may_mark_twice = of_new > 1 || branches.len() - of_new > 1;
    let select = |(reason, ids): Branch| {
        format!("select {ID} as id, {} as reason from ({ids}) a", reason as u8)
    };
    let all = branches.into_iter().map(select).reduce(|a, b| format!("{a} union all {b}"))?;
    Some(match may_mark_twice {
        true => format!("select id, min(reason) as reason from ({all}) a group by id"),
        false => all,
    })
}
