//! Moving the workbench from one target to another, and watching a server at work.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::board::Board;
use super::build::Goal;
use super::survey::Surveyor;
use super::{Live, Shared, changes, consent, deltas};
use crate::diagnostic::Result;
use crate::engine::database::{Database, Watchers};
use crate::engine::protocol::{Event, Level, TargetNews, TargetRequest};
use crate::formats::{text, yaml};
use crate::project::{Loader, Options, PROJECT_FILE, Project};
use crate::warehouse::StatementProgress;

/// How long cancelled work may take to let go of a file, and to tell a server to stop.
const FILE_PATIENCE: Duration = Duration::from_secs(30);
const SERVER_PATIENCE: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(2);

/// The progress of quicker statements would only flicker.
const WORTH_SHOWING: Duration = Duration::from_millis(400);

impl Live {
    pub(super) fn answer_about_targets(&mut self, request: TargetRequest) {
        let outcome = match request {
            TargetRequest::List => list(&self.shared.project)
                .map(|all| self.shared.board.send(Event::Targets(TargetNews::Listed(all)))),
            TargetRequest::Switch(name) => self.switch_target(name),
        };
        outcome.unwrap_or_else(|error| self.shared.board.log(Level::Error, error));
    }

    /// If the target cannot be read, the workbench stays where it is.
    fn switch_target(&mut self, name: String) -> Result<()> {
        let options = Options::clone(&self.loader.globals().options);
        let mut loader = Loader::new(Arc::new(Options { target: Some(name), ..options }))?;
        loader.inherit_target(&self.loader);
        self.loader = loader;
        self.reload(&[PROJECT_FILE.into()], true);
        Ok(())
    }

    /// The project has been read for another warehouse, which nobody has asked to build in.
    pub(super) fn enter_target(&mut self) {
        self.stop_for_good();
        let shared = &mut self.shared;
        // Whatever is still waiting for the old warehouse keeps the old board and the old turn.
        (shared.board, shared.writer) = (shared.board.successor(), Arc::default());
        shared.board.send(Event::Targets(TargetNews::Entered));
        shared.surveyor = Surveyor::start(&shared.board, &shared.done);
        (shared.previous, shared.aftermath) = (Arc::clone(&shared.project), Arc::default());
        shared.resources = Default::default();
        let old = std::mem::replace(&mut shared.database, shared.board.database(&shared.project));
        // The new target may name the same file, which one process must not open twice.
        if !old.warehouse.is_remote() {
            wind_down(&old);
        }
        changes::announce_faults(shared, None);
        self.has_consent = consent::is_given(&self.shared.project);
        self.announce_resources();
        self.begin(Goal::Survey);
    }

    /// Cancels all work in the warehouse, that which nobody asked for too.
    pub(super) fn stop_for_good(&mut self) {
        self.stop_everything();
        self.shared.board.forget_node_on_show();
        self.desk.close(&self.shared);
        self.shared.surveyor.stop();
        // Its baselines are files, which other tasks might otherwise keep past the process's end.
        deltas::forget(&self.shared);
    }
}

/// While it lives, the workbench says that it does not know yet what a server holds.
pub struct Asking<'a>(&'a Board);

impl<'a> Asking<'a> {
    pub fn if_slow(shared: &'a Shared) -> Option<Self> {
        let Shared { board, database, .. } = shared;
        (database.warehouse.is_remote() && board.needs_survey(database)).then(|| {
            let text = format!("asking {} what it holds", database.warehouse.address());
            board.send(Event::Waiting(Some(text)));
            Self(board)
        })
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.send(Event::Waiting(None));
    }
}

/// Waits a while for cancelled work to end, and closes the database.
pub fn wind_down(database: &Database) {
    let patience = if database.warehouse.is_remote() { SERVER_PATIENCE } else { FILE_PATIENCE };
    let deadline = Instant::now() + patience;
    while database.has_other_users() && Instant::now() < deadline {
        thread::sleep(LOOK_EVERY);
    }
    database.warehouse.release();
}

/// The name and the type of each output of the project's profile.
fn list(project: &Project) -> Result<Vec<(String, String)>> {
    let target = project.globals.target();
    let Some(path) = &target.file else {
        return Ok(vec![(target.name.clone(), target.warehouse.dialect().name.to_owned())]);
    };
    let file: Arc<str> = path.to_string_lossy().into();
    let profiles = yaml::parse(&file, &text::read(path, &file)?)?;
    let outputs = profiles.get(&target.profile).and_then(|profile| profile.get("outputs"));
    let entry = |(name, output): &(String, yaml::Yaml)| {
        let kind = output.get("type").and_then(yaml::Yaml::as_str);
        (name.clone(), kind.unwrap_or_default().to_owned())
    };
    Ok(outputs.into_iter().flat_map(|outputs| outputs.entries()).map(entry).collect())
}

/// The statements that a server is running, by their connections.
#[derive(Default)]
struct Underway {
    statements: BTreeMap<u64, (Instant, StatementProgress)>,
    told: Option<StatementProgress>,
}

/// Tells the board how far the statement that has run the longest has come.
pub fn watchers(board: &Arc<Board>) -> Watchers {
    let (board, underway) = (Arc::clone(board), Arc::new(Mutex::new(Underway::default())));
    let connections = AtomicU64::default();
    Arc::new(move || {
        let (board, underway) = (Arc::clone(&board), Arc::clone(&underway));
        let connection = connections.fetch_add(1, Ordering::Relaxed);
        Arc::new(move |progress| {
            let Underway { statements, told } = &mut *underway.lock();
            let since =
                statements.remove(&connection).map_or_else(Instant::now, |(since, _)| since);
            statements.extend(progress.map(|progress| (connection, (since, progress))));
            let oldest = statements.values().min_by_key(|(since, _)| *since);
            let news = oldest.filter(|(since, _)| since.elapsed() >= WORTH_SHOWING).map(|it| it.1);
            if std::mem::replace(told, news) != news {
                board.send(Event::Targets(TargetNews::Progress(news)));
            }
        })
    })
}
