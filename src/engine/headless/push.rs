//! `dabble push`: copies built tables to another target.
//!
//! Every table is copied under a name of its own before any takes its place, so a failure on the
//! way changes nothing there.

use std::fs;
use std::sync::Arc;

use uuid::Uuid;

use super::{Engine, Settings};
use crate::compile::{Message, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Progress;
use crate::engine::database::Database;
use crate::engine::ledger::{self, Record};
use crate::project::select::Selection;
use crate::project::{Node, Options, Resource};
use crate::warehouse::{Cancel, Listed, Relation, RelationKind, Warehouse, transfer};

/// What is to be pushed, which has been found possible.
pub struct Push<'a> {
    from: &'a Engine,
    to: &'a Engine,
    database: Database,
    tables: Vec<Table<'a>>,
}

struct Table<'a> {
    source: &'a Node,
    /// The same node as the destination names and configures it.
    destination: &'a Node,
    staged: Relation,
}

pub struct Pushed {
    pub name: String,
    pub relation: Relation,
    pub rows: u64,
}

impl Engine {
    /// The same project under other options. Its warnings have been told once already.
    pub fn under(&self, options: Options, settings: &Settings) -> Result<Self, Vec<Diagnostic>> {
        let report = self.report.clone();
        let quieter = move |progress: Progress<'_>| {
            if matches!(progress, Progress::Waiting(_)) {
                report(progress);
            }
        };
        Self::open(options, settings, self.cancel.clone(), Arc::new(quieter))
    }

    /// `to` has the same project open, under another target.
    pub fn plan_push<'a>(
        &'a self,
        to: &'a Engine,
        selection: &Selection,
        may_replace: bool,
    ) -> Result<Push<'a>> {
        let target = &to.project.globals.target().name;
        // One process must not open a file twice.
        let is_shared = are_one(&*self.database.warehouse, &*to.database.warehouse);
        let database = if is_shared { self.database.clone() } else { to.database.clone() };
        let selected = self.select(selection)?.into_iter().map(|index| &*self.project.nodes[index]);
        let (mut tables, tag) = (Vec::new(), Uuid::new_v4().as_fields().0);
        for source in selected.filter(|node| node.has_table()) {
            if source.resource == Resource::Source {
                self.warn_of_source(source, target)?;
                continue;
            }
            let refuse = |why| Diagnostic::error(format!("{} {why}", source.label()));
            let index = to.project.index_of(&source.id);
            let destination = &*to.project.nodes
                [index.ok_or_else(|| refuse(format!("is disabled on the target `{target}`")))?];
            if is_shared && destination.relation.key() == source.relation.key() {
                return Err(refuse(format!("is one and the same table on the target `{target}`")));
            }
            let suffix = format!("__dabble_push_{tag:08x}");
            let staged = database.warehouse.dialect().suffixed(&destination.relation, &suffix);
            tables.push(Table { source, destination, staged });
        }
        let push = Push { from: self, to, database, tables };
        push.check(may_replace).map(|()| push)
    }

    /// A load's rows belong with its cursor: without it, the next load there would add them again.
    fn warn_of_source(&self, source: &Node, target: &str) -> Result<()> {
        if source.load().is_none() {
            return Ok(());
        }
        let warning = Diagnostic::warning(format!("the source {} is not pushed", source.label()));
        self.raise(warning.hint(format!("load it there with `dabble ingest --target {target}`")))
    }
}

fn are_one(a: &dyn Warehouse, b: &dyn Warehouse) -> bool {
    let place = |it: &dyn Warehouse| {
        let address = it.address();
        let file = fs::canonicalize(&address).ok().filter(|_| !it.is_remote());
        (it.dialect().name, file.unwrap_or(address.into()))
    };
    place(a) == place(b)
}

impl Push<'_> {
    fn check(&self, may_replace: bool) -> Result<()> {
        let (from, cancel) = (self.from, &self.from.cancel);
        if self.tables.is_empty() {
            return Err(Diagnostic::error("nothing that is selected has a table to push"));
        }
        let unbuilt = match from.database.warehouse.exists() {
            true => self.names_where(&*from.database.open(cancel, true)?, |it| it.source, false)?,
            false => self.tables[0].source.label(),
        };
        if !unbuilt.is_empty() {
            return Err(Diagnostic::error(format!("not built yet: {unbuilt}"))
                .hint("run `dabble build` first"));
        }
        if may_replace || !self.database.warehouse.exists() {
            return Ok(());
        }
        let session = self.database.open(cancel, true)?;
        match self.names_where(&session, |table| table.destination, true)?.as_str() {
            "" => Ok(()),
            taken => {
                let target = &self.to.project.globals.target().name;
                Err(Diagnostic::error(format!("the target `{target}` already has {taken}"))
                    .hint("pass `--replace` to overwrite what is there"))
            }
        }
    }

    fn names_where(
        &self,
        session: &Session,
        node: impl for<'a> Fn(&'a Table) -> &'a Node,
        exists: bool,
    ) -> Result<String> {
        let mut names = Vec::new();
        for node in self.tables.iter().map(node) {
            if session.kind_of(&node.relation)?.is_some() == exists {
                names.push(node.label());
            }
        }
        Ok(names.join(", "))
    }

    pub fn run(self) -> Result<Vec<Pushed>> {
        let session = self.database.session(&self.from.cancel)?;
        let outcome = self.deliver(&session);
        if outcome.is_err() && !session.dialect.has_transactions {
            self.drop_staged();
        }
        drop(session);
        [self.from, self.to].into_iter().for_each(Engine::close);
        outcome
    }

    fn deliver(&self, session: &Session) -> Result<Vec<Pushed>> {
        let mut schemas: Vec<_> = self.tables.iter().map(|it| it.staged.sibling("")).collect();
        schemas.dedup();
        for schema in schemas {
            session.with(|connection| connection.create_schema(&schema))?;
        }
        let source = self.from.database.open(&self.from.cancel, true)?;
        let pushed = session.atomically(|| {
            let pushed = self.tables.iter().map(|table| self.copy(&source, session, table));
            let pushed = pushed.collect::<Result<Vec<_>>>()?;
            self.tables.iter().try_for_each(|table| self.publish(session, table)).map(|()| pushed)
        })?;
        if let Err(error) = self.record(session) {
            let error = error.note("the tables were pushed, but that could not be recorded");
            self.warn(error.into_warning());
        }
        Ok(pushed)
    }

    fn warn(&self, warning: Diagnostic) {
        (self.from.report)(Progress::Message(Message::Warning(warning)));
    }

    fn copy(&self, source: &Session, session: &Session, table: &Table) -> Result<Pushed> {
        let (name, query) =
            (table.source.label(), format!("select * from {}", table.source.relation));
        let copied = source
            .read_only(|from| session.with(|to| transfer::copy(from, &query, to, &table.staged)));
        // An interrupted stream may simply end.
        self.from.cancel.check()?;
        let copied = copied.map_err(|error| {
            Diagnostic::from(error).note(format!("while copying {name}; nothing was replaced"))
        })?;
        for (column, stored) in copied.retyped {
            let (column, was) = (column.name, column.data_type);
            let text = format!("{name}.{column} is {was}, which is stored there as {stored}");
            self.warn(Diagnostic::warning(text));
        }
        Ok(Pushed { name, relation: table.destination.relation.clone(), rows: copied.rows })
    }

    fn publish(&self, session: &Session, table: &Table) -> Result<()> {
        let staged = Listed { relation: table.staged.clone(), kind: RelationKind::Table };
        let is_pushed = |view: &Relation| {
            self.tables.iter().any(|table| table.destination.relation.key() == view.key())
        };
        session.swap_in_with_additions(&staged, &table.destination.relation, &is_pushed)
    }

    /// So that a save there knows which of the tables hold history.
    fn record(&self, session: &Session) -> Result<()> {
        let built_at = jiff::Timestamp::now().as_microsecond();
        let record = |table: &Table| {
            let materialized = table.source.materialized().to_owned();
            let record = Record { materialized, fingerprint: String::new(), built_at };
            (table.destination.relation.clone(), record)
        };
        let records: Vec<_> = self.tables.iter().map(record).collect();
        ledger::write(&self.to.project.globals, session, &records)
    }

    /// On a connection of its own, since the other may have been cancelled.
    fn drop_staged(&self) {
        let drop = |table: &Table| format!("drop table if exists {};", table.staged);
        let statements: String = self.tables.iter().map(drop).collect();
        // Whatever keeps this from working is what the push has already failed with.
        let _ = self.database.session(&Cancel::default()).map(|it| it.execute(&statements));
    }
}
