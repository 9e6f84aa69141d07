//! Embedded DuckDB.
//!
//! Starting an instance costs ten times as much as attaching a file, so there is one in-memory
//! instance for the life of the process, and the project's files are attached only while in use.

mod connection;
mod errors;
mod external;
mod file;
mod held;
mod instance;
mod lakehouse;
mod memory;
mod motherduck;
mod profile;
mod reading;
mod types;

use std::fs;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, RwLock};
use serde_json::{Map, Value as Json};

use self::connection::DuckDbConnection;
pub use self::external::ExternalFiles;
use self::held::Held;
pub use self::instance::start_early;
use self::profile::{Attachment, Profile};
use super::{ConnectError, Connection, Dialect, Loan, Warehouse, quote_identifier, quote_literal};
use crate::diagnostic::{Diagnostic, Result};

pub const DIALECT: Dialect = Dialect {
    name: "duckdb",
    macros: include_str!("macros.sql"),
    has_transactions: true,
    has_temporary_tables: true,
    replaces_tables: true,
    binds_views: false,
    longest_name: usize::MAX,
    tells_case_apart: false,
    splits_type_sizes: false,
    has_key_constraints: true,
    needs_subquery_alias: false,
    renames_by_full_name: false,
    information_schema_home: Some("system"),
    time_literal_prefix: "",
    type_name: types::name,
    loading: super::Loading::STANDARD,
    reading: &reading::DuckDbReading,
    lakehouse: &lakehouse::DuckDbLakehouse,
};

/// A write to a database there cannot read a temporary table, which is here.
const MOTHERDUCK: Dialect = Dialect { has_temporary_tables: false, ..DIALECT };

/// The name that DuckDB gives an instance's own database.
const MEMORY: &str = "memory";

/// Under steady saves, what the last one left reading is always still at it when the next begins.
const WAIT_FOR_READERS: Duration = Duration::from_millis(100);

struct DuckDb {
    profile: Profile,
    state: Mutex<State>,
    /// Each open connection holds a clone.
    leases: Arc<RwLock<()>>,
}

#[derive(Default)]
struct State {
    instance: Option<duckdb::Connection>,
    attached: Vec<Attachment>,
    /// The files as they were when last released.
    stamps: Vec<Option<(SystemTime, u64)>>,
    epoch: u64,
    losses: u64,
    lost_at: Option<Instant>,
}

pub fn configure(output: &Map<String, Json>) -> Result<Arc<dyn Warehouse>> {
    let (state, leases) = Default::default();
    Ok(Arc::new(DuckDb { profile: Profile::parse(output)?, state, leases }))
}

impl DuckDb {
    fn start(&self) -> Result<duckdb::Connection> {
        let profile = &self.profile;
        let failed = |error| Diagnostic::from(errors::translate(&error));
        let instance =
            instance::start(&Vec::from_iter(profile.instance_options())).map_err(failed)?;
        if profile.attachments().iter().any(|attachment| attachment.name() == MEMORY) {
            let vacate = "attach ':memory:' as _dabble_home; use _dabble_home; detach memory";
            instance.execute_batch(vacate).map_err(failed)?;
        }
        instance.execute_batch("set errors_as_json = true").map_err(failed)?;
        for statement in profile.start_statements()? {
            instance.execute_batch(&statement).map_err(failed)?;
        }
        Ok(instance)
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.leases) == 1
    }

    fn stamps(&self) -> Vec<Option<(SystemTime, u64)>> {
        let stamp = |path: &str| fs::metadata(path).and_then(|m| Ok((m.modified()?, m.len()))).ok();
        let files = self.profile.attachments();
        files
            .iter()
            .flat_map(|file| [stamp(&file.path), stamp(&format!("{}.wal", file.path))])
            .collect()
    }

    fn open(&self, state: &mut State) -> Result<duckdb::Connection, ConnectError> {
        let instance = match state.instance.take() {
            Some(instance) => instance,
            None => self.start().map_err(ConnectError::Failed)?,
        };
        let instance = state.instance.insert(instance);
        if let Some(gone) = state.attached.iter().find(|attachment| attachment.is_gone()) {
            if !self.is_idle() {
                return Err(file::lost(
                    &gone.path,
                    *state.lost_at.get_or_insert_with(Instant::now),
                ));
            }
            let damage = gone.held.as_ref().and_then(|held| held.damage());
            state.attached.retain(|attachment| !detach(instance, attachment));
            (state.stamps, state.losses, state.lost_at) = (Vec::new(), state.losses + 1, None);
            damage.map_or(Ok(()), |damage| Err(ConnectError::Failed(damage.into())))?;
        }
        let mut detached = self.profile.attachments();
        detached.retain(|wanted| state.attached.iter().all(|had| had.name() != wanted.name()));
        if !detached.is_empty() && state.stamps != self.stamps() {
            state.epoch += 1;
        }
        for mut attachment in detached {
            Loan::respect(&attachment.path)?;
            // One database of MotherDuck's brings along the others of its workspace.
            let count = "select count(*) > 0 from duckdb_databases() where database_name = ?";
            let is_there = attachment.is_motherduck()
                && instance
                    .query_row(count, [attachment.name()], |row| row.get(0))
                    .unwrap_or(false);
            let found = file::identity(&attachment.path);
            if !is_there {
                (instance.execute_batch(&attachment.statement()))
                    .map_err(|error| errors::attaching(&attachment.path, &error))?;
            }
            attachment.held = Held::new(&attachment.path).map(Arc::new);
            // DuckDB may have opened a file other than the one that is held.
            if found.is_some() && found != file::identity(&attachment.path) {
                detach(instance, &attachment);
                return Err(ConnectError::Busy(format!("{} is being replaced", attachment.path)));
            }
            state.attached.push(attachment);
        }
        instance.try_clone().map_err(|error| ConnectError::Failed(errors::translate(&error).into()))
    }
}

/// Says whether it worked. Detaching an in-memory database would lose it, and MotherDuck's is in
/// nobody's way.
fn detach(instance: &duckdb::Connection, attachment: &Attachment) -> bool {
    let statement = format!("detach {}", quote_identifier(attachment.name()));
    !attachment.is_in_memory()
        && !attachment.is_motherduck()
        && instance.execute_batch(&statement).is_ok()
}

impl Warehouse for DuckDb {
    fn dialect(&self) -> &'static Dialect {
        if self.profile.uses_motherduck() { &MOTHERDUCK } else { &DIALECT }
    }

    fn home(&self) -> (&str, &str) {
        (self.profile.database(), &self.profile.schema)
    }

    fn address(&self) -> String {
        self.profile.shown_path().to_owned()
    }

    fn shown_keys(&self) -> &'static [&'static str] {
        &["extensions", "settings", "config_options", "attach"]
    }

    fn warm_up(&self) {
        let mut state = self.state.lock();
        // Extensions and secrets may download or write, so they wait until they are needed.
        if state.instance.is_none()
            && self.profile.start_statements().is_ok_and(|it| it.is_empty())
            && !self.profile.acts_when_opened()
        {
            state.instance = self.start().ok();
        }
    }

    fn exists(&self) -> bool {
        if self.profile.acts_when_opened() && self.state.lock().instance.is_none() {
            return false;
        }
        self.profile.file().is_none_or(|file| self.is_remote() || fs::exists(file).unwrap_or(true))
    }

    fn is_remote(&self) -> bool {
        self.profile.file().is_some_and(profile::is_remote)
    }

    fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        let mut state = self.state.lock();
        let opened = self.open(&mut state)?;
        let files = state.attached.iter().filter_map(|it| it.held.clone()).collect();
        let mut connection =
            DuckDbConnection::new(opened, self.dialect(), Arc::clone(&self.leases), files);
        drop(state);
        let mut setup = format!(
            "set errors_as_json = true; use {};",
            quote_identifier(self.profile.database())
        );
        for (key, value) in self.profile.settings() {
            setup += &format!("set {} = {};", quote_identifier(key), quote_literal(&value));
        }
        connection.execute(&setup).map_err(|error| {
            ConnectError::Failed(
                Diagnostic::from(error).note("while applying the profile's settings"),
            )
        })?;
        Ok(Box::new(connection))
    }

    fn tidy(&self) {
        let start = Instant::now();
        while start.elapsed() < WAIT_FOR_READERS {
            let state = self.state.lock();
            let long =
                state.attached.iter().find(|it| file::has_long_log(&it.path) && !it.is_gone());
            let Some((instance, attachment)) = state.instance.as_ref().zip(long) else { return };
            if self.is_idle() {
                let checkpoint = format!("checkpoint {}", quote_identifier(attachment.name()));
                // If this fails the log only grows, until the file is let go.
                _ = instance.execute_batch(&checkpoint);
                return;
            }
            drop(state);
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn release(&self) {
        let state = &mut *self.state.lock();
        let Some(instance) = state.instance.as_ref() else { return };
        if !self.is_idle() || state.attached.is_empty() {
            return;
        }
        // Detaching writes, so a copy over the file must be found first.
        let is_lost = state.attached.iter().filter(|it| it.is_gone()).count() > 0;
        state.attached.retain(|attachment| !detach(instance, attachment));
        state.stamps = if is_lost { Vec::new() } else { self.stamps() };
        state.losses += u64::from(is_lost);
    }

    fn lend(&self) -> Result<Loan, ConnectError> {
        self.release();
        let state = self.state.lock();
        let is_in_use = state.attached.iter().any(|it| !it.is_in_memory() && !it.is_motherduck());
        let file = self.profile.file().filter(|_| !self.is_remote());
        file.map_or(Ok(Loan::default()), |file| Loan::take(file, is_in_use))
    }

    fn is_lost(&self) -> bool {
        self.state.lock().attached.iter().any(Attachment::is_gone)
    }

    fn losses(&self) -> u64 {
        let state = self.state.lock();
        state.losses + u64::from(state.attached.iter().any(Attachment::is_gone))
    }

    fn epoch(&self) -> u64 {
        self.state.lock().epoch
    }
}
