//! The versions that are kept of a table, and which of them held at a given time.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

use super::{Mark, Measurable, Note};
use crate::compile::{NodeContext, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Project, config, md5};
use crate::warehouse::{Cell, Parts, Relation, SqlType};

const TOPIC: &str = "kept";

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    relation: Parts<String>,
    /// The number of the last version, even if that has gone.
    count: u32,
    /// The oldest first.
    versions: Vec<Version>,
}

/// Times are microseconds since 1970.
#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub number: u32,
    /// The table is known to have held these rows from `since` to `until`.
    pub since: i64,
    pub until: i64,
    /// None while it is the present version of a table with `time_travel`.
    pub expires: Option<i64>,
    pub cause: Cause,
    pub identity: Identity,
    pub place: Place,
    /// For a loaded table, the cursors that speak for these rows.
    pub load_state: Option<String>,
    /// For what was dropped, the statements that give it back its constraints, indexes and grants.
    #[serde(default)]
    pub fittings: Vec<String>,
}

/// Why a version was kept.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Build,
    Restore,
    /// The rows were there, and no build had made them.
    Found,
    BeforeFullRefresh,
    /// Its model has become one that is made from nothing by every build.
    BeforeReplacement,
    BeforeRestore,
    BeforeDrop,
}

impl Cause {
    /// Whether the rows were about to be lost, and were kept without being asked for.
    pub fn is_rescue(self) -> bool {
        !matches!(self, Self::Build | Self::Restore | Self::Found)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Build => "written",
            Self::Restore => "restored",
            Self::Found => "found",
            Self::BeforeFullRefresh => "before a full refresh",
            Self::BeforeReplacement => "before it was replaced",
            Self::BeforeRestore => "before a restore",
            Self::BeforeDrop => "before it was dropped",
        }
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    Copy,
    Snapshot(i64),
    /// It was a view of this query.
    View(String),
}

/// Equal for two tables with the same columns and rows.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    columns: String,
    pub mark: Mark,
}

impl Identity {
    pub fn of(session: &Session, from: &str) -> Result<Self> {
        let columns = session.columns_of(from)?;
        let mark = Measurable::by_content(session, from, &columns).mark(session)?;
        let spelt = columns.iter().map(|column| format!("{} {},", column.name, column.data_type));
        Ok(Self { columns: md5(&spelt.collect::<String>()), mark })
    }
}

impl Version {
    /// Unknown for a view.
    pub fn rows(&self) -> Option<u64> {
        (!matches!(self.place, Place::View(_))).then_some(self.identity.mark.rows)
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|at| at <= Timestamp::now().as_microsecond())
    }
}

pub struct History {
    pub relation: Relation,
    note: Note<Kept>,
}

impl History {
    pub fn of(session: &Session, relation: &Relation) -> Result<Self> {
        let mut note = Note::<Kept>::read(session, TOPIC, relation)?;
        note.value.relation = relation.folded().parts;
        Ok(Self { relation: relation.clone(), note })
    }

    /// Those of every table in the schema of `near`, dropped ones too.
    pub fn all(session: &Session, near: &Relation) -> Result<Vec<Self>> {
        let history = |note: Note<Kept>| Self {
            relation: Relation { parts: note.value.relation.clone(), quoted: [true; 3] },
            note,
        };
        let mut all: Vec<_> = Note::all(session, TOPIC, near)?.into_iter().map(history).collect();
        all.sort_by_key(|history| history.relation.key());
        Ok(all)
    }

    /// Those in every schema that the project uses.
    pub fn of_project(project: &Project, session: &Session) -> Result<Vec<Self>> {
        let (database, schema) = project.globals.target().warehouse.home();
        let tables = project.nodes.iter().filter(|node| node.has_table());
        let used = tables
            .map(|node| node.relation.sibling(""))
            .chain([Relation::new(database, schema, "")]);
        let schemas: BTreeMap<_, _> = used.map(|schema| (schema.key(), schema)).collect();
        let each = schemas.values().map(|schema| Self::all(session, schema));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Those that have not expired, the oldest first.
    pub fn versions(&self) -> impl DoubleEndedIterator<Item = &Version> {
        self.note.value.versions.iter().filter(|version| !version.has_expired())
    }

    pub fn latest_mut(&mut self) -> Option<&mut Version> {
        self.note.value.versions.last_mut().filter(|version| !version.has_expired())
    }

    /// Adds a version under the next number. Its rows come from `from`, if they are to be copied.
    pub fn add(&mut self, session: &Session, mut version: Version, from: &str) -> Result<()> {
        self.note.prepare(session)?;
        self.note.value.count += 1;
        version.number = self.note.value.count;
        if let Place::Copy = version.place {
            let copy = self.note.annex(version.number);
            // A run that was killed may have left one.
            let sql =
                format!("drop table if exists {copy}; create table {copy} as select * from {from}");
            session.execute(&sql)?;
        }
        self.note.value.versions.push(version);
        Ok(())
    }

    /// Stores what has changed, and lets go of the versions that have expired or that `may_go`.
    pub fn save(mut self, session: &Session, may_go: impl Fn(&Version) -> bool) -> Result<()> {
        let versions = &mut self.note.value.versions;
        let gone: Vec<_> = versions.extract_if(.., |it| it.has_expired() || may_go(it)).collect();
        for version in gone.iter().filter(|version| matches!(version.place, Place::Copy)) {
            session
                .execute(&format!("drop table if exists {}", self.note.annex(version.number)))?;
        }
        self.note.write(session)
    }

    /// Stores this, which was read earlier, in place of what has been stored since.
    pub fn revert(self, session: &Session) -> Result<()> {
        let (mut now, Kept { count, mut versions, .. }) =
            (Self::of(session, &self.relation)?, self.note.value);
        let later = std::mem::take(&mut now.note.value.versions);
        let is_intact = |version: &Version| {
            version.place != Place::Copy || later.iter().any(|it| it.number == version.number)
        };
        versions.retain(is_intact);
        versions.extend(later.into_iter().filter(|version| version.number > count));
        (now.note.value.count, now.note.value.versions) = (count, versions);
        now.save(session, |version| version.number > count)
    }

    pub fn has_expired_versions(&self) -> bool {
        self.note.value.versions.iter().any(Version::has_expired)
    }

    /// A version's rows, to stand in a `from` clause.
    pub fn rows_of(&self, session: &Session, version: &Version) -> String {
        match (&version.place, session.dialect.lakehouse().snapshots()) {
            (Place::Snapshot(id), Some(snapshots)) => snapshots.at_snapshot(&self.relation, *id),
            (Place::View(query), _) => format!("(\n{query}\n) as kept"),
            _ => self.note.annex(version.number).to_string(),
        }
    }

    pub fn numbered(&self, number: u32) -> Result<&Version> {
        self.versions().find(|version| version.number == number).ok_or_else(|| {
            Diagnostic::error(format!("no version {number} of {} is kept", self.relation))
                .hint(self.how_to_list())
        })
    }

    fn how_to_list(&self) -> String {
        let schema = self.relation.schema();
        format!(
            "see what is: dabble run-operation show_tables_history --args '{{schema: {schema}}}'"
        )
    }

    /// The rows that the table held at a time, to stand in a `from` clause. Where that is not known
    /// it fails, and never gives the nearest version.
    pub fn rows_at(&self, session: &Session, at: Timestamp) -> Result<String> {
        let (table, micros) = (&self.relation, at.as_microsecond());
        if at > Timestamp::now() {
            return Err(Diagnostic::error(format!("{} has not come yet", local_time(micros))));
        }
        if let Some(snapshots) = session.dialect.lakehouse().snapshots() {
            let native = snapshots.at_time(table, &session.dialect.instant(at));
            if session.columns_of(&native).is_ok() {
                return Ok(native);
            }
        }
        let Some(version) = self.versions().rfind(|version| version.since <= micros) else {
            let error = Diagnostic::error(format!(
                "nothing is kept of {table} from as early as {}",
                local_time(micros)
            ));
            return Err(match self.versions().next() {
                Some(oldest) => {
                    error.hint(format!("its versions start at {}", local_time(oldest.since)))
                }
                None => error.hint("give it `time_travel: 7d` to keep its versions from now on"),
            });
        };
        let next = self.versions().find(|later| later.number > version.number);
        let is_unchanged =
            || Identity::of(session, &table.to_string()).is_ok_and(|it| it == version.identity);
        if micros <= version.until || next.is_none() && is_unchanged() {
            return Ok(self.rows_of(session, version));
        }
        Err(Diagnostic::error(format!("what {table} held at {} is not known", local_time(micros)))
            .note(format!(
                "it was changed unrecorded, between {} and {}",
                local_time(version.until),
                next.map_or("now".to_owned(), |next| local_time(next.since)),
            ))
            .hint(format!(
                "version {} is from before that, and can be asked for by number",
                version.number
            )))
    }
}

/// Rounded up, so that asking for the time at which a version is shown to start gives that version.
pub fn local_time(micros: i64) -> String {
    let at = Timestamp::from_millisecond((micros + 999) / 1000).unwrap_or_default();
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S%.3f").to_string()
}

/// Reads a time, which is local unless it has an offset, or has the warehouse work out SQL for one.
pub fn evaluate_time(session: &Session, written: &str) -> Result<Timestamp> {
    let bare = written.trim().trim_matches('\'');
    let local = || TimeZone::system().to_timestamp(bare.parse::<civil::DateTime>().ok()?).ok();
    if let Some(at) = bare.parse().ok().or_else(local) {
        return Ok(at);
    }
    // ClickZetta writes it with brackets, which the other engines refuse.
    let expression = written.to_lowercase().replace("current_timestamp()", "current_timestamp");
    let expression = if expression.len() == written.len() { written } else { &expression };
    let type_name = (session.dialect.type_name)(&SqlType::Instant);
    let unreadable = || {
        Diagnostic::error(format!("`{written}` is not a time")).hint(
            "write '2025-01-31 15:00:00', or SQL such as current_timestamp - interval '1' hour",
        )
    };
    let found = session
        .run(&format!("select cast(({expression}) as {type_name})"), 1)
        .map_err(|error| unreadable().note(error.message))?;
    match found.rows.concat().first() {
        Some(Cell::Instant(at)) => Ok(at.timestamp()),
        _ => Err(unreadable()),
    }
}

/// The query that a clone is a copy of.
pub fn clone_sql(cx: &NodeContext) -> Result<String> {
    let (node, session) = (cx.node(), cx.session());
    let (table, _) = cx.project().find_table(node.config.text("source").unwrap_or_default())?;
    let written = |key| node.config.has(key).then(|| config::text(node.config.get(key)));
    let from = if let Some(time) = written("at_timestamp") {
        evaluate_time(session, &time)
            .and_then(|at| History::of(session, &table)?.rows_at(session, at))
            .map_err(|error| error.at(&node.locate("at_timestamp")))?
    } else if let Some(number) = written("at_version").and_then(|it| it.parse().ok()) {
        let history = History::of(session, &table)?;
        let version = history.numbered(number).map_err(|it| it.at(&node.locate("at_version")))?;
        history.rows_of(session, version)
    } else {
        table.to_string()
    };
    let limit = if cx.invocation().flags.empty { " where false" } else { "" };
    Ok(format!("select * from {from}{limit}"))
}
