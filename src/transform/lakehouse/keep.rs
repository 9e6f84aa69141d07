//! Keeps versions of tables, and puts them back.

use std::time::Duration;

use jiff::Timestamp;

use crate::compile::Session;
use crate::compile::lakehouse::versions::{Cause, History, Identity, Place, Version};
use crate::diagnostic::Result;
use crate::warehouse::{Listed, Relation, RelationKind};

/// For how long rows that were about to be lost are kept.
const RESCUED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// Once a table's rescued versions hold more rows than this, the oldest go. The newest never does.
const MOST_RESCUED_ROWS: u64 = 20_000_000;

/// What the versions have in common that are taken of a table and its child tables.
pub struct Occasion {
    pub cause: Cause,
    /// Microseconds since 1970.
    pub now: i64,
    /// Since when the rows have been as they are.
    pub since: i64,
    /// The table's `time_travel`.
    pub retention: Option<Duration>,
    pub load_state: Option<String>,
    /// Builds write to the table, rather than put another in its place.
    pub stays_one_table: bool,
}

impl Occasion {
    pub fn new(cause: Cause, retention: Option<Duration>) -> Self {
        let now = Timestamp::now().as_microsecond();
        Self { cause, now, since: now, retention, load_state: None, stays_one_table: false }
    }

    fn after(&self, time: Duration) -> Option<i64> {
        Some(self.now.saturating_add(time.as_micros().try_into().unwrap_or(i64::MAX)))
    }
}

pub(super) fn present_snapshot(session: &Session, table: &Relation) -> Option<i64> {
    let query = session.dialect.lakehouse().snapshots()?.current(table);
    session.query(&query).ok()?.rows.first()?.first()?.to_string().parse().ok()
}

/// Makes what stands under a name a version of it, unless it already is the latest.
pub fn keep(session: &Session, listed: &Listed, occasion: &Occasion) -> Result<()> {
    let (relation, is_rescue) = (&listed.relation, occasion.cause.is_rescue());
    let mut history = History::of(session, relation)?;
    let lakehouse = session.dialect.lakehouse();
    let view = match listed.kind {
        RelationKind::View => session.with(|it| lakehouse.view_query(it, relation))?,
        _ => None,
    };
    // A snapshot would go with its table.
    let snapshot = || {
        (!is_rescue && occasion.stays_one_table)
            .then(|| present_snapshot(session, relation))
            .flatten()
    };
    let place = view.map(Place::View).or_else(|| snapshot().map(Place::Snapshot));
    let place = place.unwrap_or(Place::Copy);
    let identity = match place {
        Place::View(_) => Identity::default(),
        _ => Identity::of(session, &relation.to_string())?,
    };
    let retention = occasion.retention.unwrap_or(RESCUED_FOR);
    let expires = is_rescue.then(|| occasion.after(retention.max(RESCUED_FOR))).flatten();

    let present = history.latest_mut().filter(|latest| latest.expires.is_none());
    let is_same = present.as_ref().is_some_and(|present| present.identity == identity);
    let is_kept = is_same && present.as_ref().is_some_and(|it| !is_rescue || it.place == place);
    let mut since = occasion.since;
    if let Some(present) = present {
        // The rows were seen just before a build or a restore, and held until it committed.
        if is_same || matches!(occasion.cause, Cause::Build | Cause::Restore) {
            present.until = occasion.now;
        }
        since = if is_same { present.since } else { since.max(present.until) };
        if !is_kept {
            present.expires = occasion.after(retention);
        } else if is_rescue {
            (present.expires, present.cause) = (expires, occasion.cause);
        }
    }
    if !is_kept {
        let (cause, until, load_state) =
            (occasion.cause, occasion.now, occasion.load_state.clone());
        let version = Version {
            number: 0,
            since,
            until,
            expires,
            cause,
            identity,
            place,
            load_state,
            fittings: Vec::new(),
        };
        history.add(session, version, &relation.to_string())?;
    }
    let is_dropped = occasion.cause == Cause::BeforeDrop;
    if is_dropped && let Some(latest) = history.latest_mut() {
        latest.fittings = fittings(session, relation)?;
    }
    // The version that is about to be restored may be among them.
    let surplus =
        if occasion.cause == Cause::BeforeRestore { Vec::new() } else { surplus(&history) };
    history.save(session, |version| {
        surplus.contains(&version.number)
            || is_dropped && matches!(version.place, Place::Snapshot(_))
    })
}

/// Whether a relation is there, and is what its latest version is.
pub fn stands_as_kept(session: &Session, relation: &Relation) -> Result<bool> {
    let history = History::of(session, relation)?;
    Ok(match history.versions().next_back() {
        Some(Version { place: Place::View(kept), .. }) => {
            let lakehouse = session.dialect.lakehouse();
            session.with(|it| lakehouse.view_query(it, relation))?.as_ref() == Some(kept)
        }
        Some(latest) => latest.identity == Identity::of(session, &relation.to_string())?,
        None => false,
    })
}

fn fittings(session: &Session, relation: &Relation) -> Result<Vec<String>> {
    let mut statements = Vec::new();
    if let Some(query) = session.dialect.lakehouse().fittings(relation) {
        statements.extend(session.query(&query)?.rows.iter().map(|row| row[0].to_string()));
    }
    let grants = session.with(|connection| connection.access(relation))?;
    statements.extend(Some(grants).filter(|it| !it.is_empty()));
    Ok(statements)
}

/// The numbers of the rescued versions that are past the limit of size.
fn surplus(history: &History) -> Vec<u32> {
    let mut rows = 0;
    let rescued = history.versions().rev().filter(|version| version.cause.is_rescue());
    let is_over = |(at, version): &(usize, &Version)| {
        rows += version.identity.mark.rows;
        *at > 0 && rows > MOST_RESCUED_ROWS
    };
    rescued.enumerate().filter(is_over).map(|(_, version)| version.number).collect()
}

/// Lets go of every version whose time is up, in the schema of `near`.
pub fn sweep(session: &Session, near: &Relation) -> Result<()> {
    let mut expired =
        History::all(session, near)?.into_iter().filter(History::has_expired_versions);
    expired.try_for_each(|history| history.save(session, |_| false))
}

/// Makes a relation what a version of it was. Call it within [`Session::atomically`].
pub fn put_back(session: &Session, history: &History, version: &Version) -> Result<RelationKind> {
    let (relation, from) = (&history.relation, history.rows_of(session, version));
    let (kind, query) = match &version.place {
        Place::View(query) => (RelationKind::View, query.clone()),
        _ => (RelationKind::Table, format!("select * from {from}")),
    };
    let existing = session.kind_of(relation)?;
    let is_table = existing == Some(RelationKind::Table) && kind == RelationKind::Table;
    // Refilling a table leaves it its indexes, constraints and partitions.
    if is_table && session.columns_of(relation)? == session.columns_of(&from)? {
        session.execute(&format!("delete from {relation}; insert into {relation} {query}"))?;
    } else if is_table && session.dialect.replaces_tables {
        session.execute(&format!("create or replace table {relation} as {query}"))?;
    } else {
        let staged = Listed { relation: session.dialect.suffixed(relation, "__restored"), kind };
        session.with(|connection| connection.create_schema(relation))?;
        session.execute(&format!("create {kind} {} as {query}", staged.relation))?;
        session.swap_in_with_additions(&staged, relation, &|_| false)?;
    }
    Ok(kind)
}
