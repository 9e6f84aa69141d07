//! The engine behind the workbench: watches the project, and answers each save with a run.
//!
//! One thread owns the project and never touches the warehouse. It starts tasks, of which one
//! builds at a time while others read.

mod board;
mod build;
mod changes;
mod consent;
mod data_files;
mod deltas;
mod desk;
mod files;
mod lakehouse;
mod loads;
mod memory;
mod overview;
mod probes;
mod provenance;
mod reads;
mod reload;
mod requests;
mod safety;
mod survey;
mod targets;
mod tour;
mod watch;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, bounded, never, select, tick, unbounded};
use parking_lot::{Mutex, MutexGuard};

use self::board::Board;
use self::build::{BuildTask, Goal};
use self::data_files::DataFiles;
use self::deltas::Aftermath;
use self::desk::Desk;
pub use self::loads::AdvanceClock;
use self::loads::Resources;
use self::memory::Note;
pub use self::memory::preset_layout;
use self::requests::Errands;
use self::survey::Surveyor;
use self::tour::{Director, Stopping};
use self::watch::Watcher;
use super::database::Database;
use super::protocol::{Event, FilePath, NodeId, Request, Scope};
use super::store::Store;
use super::{FIRST_THREAD, jobs, spawn};
use crate::compile::Invocation;
use crate::diagnostic::{Diagnostic, Result};
use crate::inspect::Reader;
use crate::project::{Loader, NodeIndex, Options, Project};
use crate::warehouse::Cancel;

/// How long after the last work the database is left to other programs.
const IDLE: Duration = Duration::from_secs(2);

pub struct Handle {
    pub requests: Sender<Request>,
    pub events: Receiver<Event>,
    /// Ends, with the database closed, once `requests` has been dropped.
    pub thread: JoinHandle<()>,
}

/// Starts the engine. With `build_first` it begins by building everything.
pub fn start(options: Options, build_first: bool, advance_clock: AdvanceClock) -> Result<Handle> {
    let options = Arc::new(options);
    let loader = Loader::new(Arc::clone(&options))?;
    let warehouse = Arc::clone(&loader.globals().target().warehouse);
    spawn("warm-up", move || warehouse.warm_up());
    let ((requests, inbox), (outbox, events)) = (unbounded(), unbounded());
    let thread = spawn("engine", move || {
        let mut director = Director::new(options, outbox.clone());
        let mut next = Some((loader, build_first));
        while let Some((loader, build_first)) = next {
            let board = Arc::new(Board::new(outbox.clone()));
            let (notes, memory) =
                memory::start(Store::of(&loader.globals().options.project_dir), &board);
            let live = Live::new(loader, board, notes, advance_clock);
            let stopping = live.serve(&inbox, build_first, &mut director);
            let _ = memory.join();
            next = director.move_on(stopping, &inbox).map(|it| (it, director.take_owed_build()));
        }
    });
    Ok(Handle { requests, events, thread })
}

/// What every task needs.
#[derive(Clone)]
struct Shared {
    project: Arc<Project>,
    /// The project before the last change to its files.
    previous: Arc<Project>,
    aftermath: Arc<Mutex<Aftermath>>,
    database: Database,
    board: Arc<Board>,
    surveyor: Surveyor,
    resources: Resources,
    /// Held by a build or a query that writes, so that neither makes the other's catalog wrong.
    writer: Arc<Mutex<()>>,
    /// Told whenever a task has ended.
    done: Sender<()>,
    /// How many tasks have begun whose end the engine has yet to hear of.
    tasks: Arc<AtomicUsize>,
}

impl Shared {
    fn spawn(&self, name: &str, work: impl FnOnce(&Self) + Send + 'static) {
        self.tasks.fetch_add(1, Ordering::SeqCst);
        let shared = self.clone();
        spawn(name, move || {
            work(&shared);
            let _ = shared.done.send(());
        });
    }

    /// A client may ask about a node that a save has just removed.
    fn index_of(&self, id: &str) -> Result<NodeIndex> {
        self.project
            .index_of(id)
            .ok_or_else(|| Diagnostic::warning("this is no longer in the project"))
    }

    /// A connection that can only read.
    fn reader(&self, cancel: &Cancel) -> Result<Reader> {
        Ok(Reader::new(
            Invocation::new(Arc::clone(&self.project)),
            self.database.open(cancel, true)?,
        ))
    }

    fn take_turn(&self, cancel: &Cancel) -> Result<MutexGuard<'_, ()>> {
        jobs::take_turn(&self.writer, cancel)
    }
}

struct Live {
    loader: Loader,
    shared: Shared,
    tasks_done: Receiver<()>,
    watcher: Watcher,
    data_files: DataFiles,
    advance_clock: AdvanceClock,
    /// While `dbt_project.yml` or the profile is broken, what is wrong with it.
    setup_error: Option<Diagnostic>,
    /// What has been saved meanwhile.
    unanswered: BTreeSet<FilePath>,
    /// The build under way or last made. It gives the nodes that it was stopped before finishing.
    build: Option<(Cancel, Receiver<BTreeSet<NodeId>>)>,
    errands: Errands,
    desk: Desk,
    notes: Sender<Note>,
    open_files: BTreeSet<FilePath>,
    has_consent: bool,
    release_at: Option<Instant>,
}

impl Live {
    fn new(
        mut loader: Loader,
        board: Arc<Board>,
        notes: Sender<Note>,
        advance_clock: AdvanceClock,
    ) -> Self {
        let mut watcher = Watcher::new();
        watcher.follow(&loader, &board);
        let project = Arc::new(loader.load());
        board.send(Event::Project(Arc::new(overview::of(&project, None))));
        let (done, tasks_done) = unbounded();
        let database = board.database(&project);
        let (surveyor, writer) = (Surveyor::start(&board, &done), Arc::default());
        let (previous, aftermath) = (Arc::clone(&project), Arc::default());
        let resources = Resources::default();
        resources.announce(&project, &board);
        let shared = Shared {
            project,
            previous,
            aftermath,
            database,
            board,
            surveyor,
            resources,
            writer,
            done,
            tasks: Arc::default(),
        };
        watcher.data = data_files::folders(&shared.project);
        watcher.follow(&loader, &shared.board);
        changes::announce_faults(&shared, None);
        let has_consent = consent::is_given(&shared.project);
        let (setup_error, unanswered, build, errands, open_files, release_at) = Default::default();
        Self {
            loader,
            shared,
            tasks_done,
            watcher,
            data_files: DataFiles::default(),
            advance_clock,
            setup_error,
            unanswered,
            build,
            errands,
            desk: Desk::default(),
            notes,
            open_files,
            has_consent,
            release_at,
        }
    }

    fn serve(
        mut self,
        requests: &Receiver<Request>,
        build_first: bool,
        director: &mut Director,
    ) -> Stopping {
        let everything = Goal::Build { scope: Scope::Everything, full_refresh: false };
        self.begin(if build_first { everything } else { Goal::Survey });
        self.desk.follow(&self.shared);
        let ageing = tick(loads::AGEING);
        while !director.is_moving() {
            director.notice_rest(&self);
            select! {
                recv(requests) -> request => match request {
                    Ok(request) => self.answer(request, director),
                    Err(_) => break,
                },
                recv(self.watcher.changes()) -> first => {
                    let (project_dir, board) = (self.project_dir(), &self.shared.board);
                    let paths = self.watcher.gather(first.ok(), &project_dir, board);
                    self.files_changed(&paths);
                }
                recv(self.tasks_done) -> _ => self.task_ended(),
                recv(self.desk.beat()) -> _ => self.desk.serve_schedules(&self.shared),
                recv(self.desk.endings()) -> _ => {
                    if !self.is_building() {
                        self.begin(Goal::Survey);
                    }
                }
                recv(ageing) -> _ => self.announce_ages(),
                recv(self.release_at.map_or_else(never, at)) -> _ => {
                    self.release_at = None;
                    self.shared.database.warehouse.release();
                }
            }
        }
        let _ = self.notes.send(Note::Stop);
        self.stop_for_good();
        targets::wind_down(&self.shared.database);
        Stopping { warehouse: self.shared.database.warehouse, tasks_done: self.tasks_done }
    }

    fn project_dir(&self) -> PathBuf {
        self.shared.project.globals.options.project_dir.clone()
    }

    fn announce_resources(&self) {
        self.shared.resources.announce(&self.shared.project, &self.shared.board);
    }

    fn announce_ages(&self) {
        let mut nodes = self.shared.project.nodes.iter();
        if nodes.any(|node| node.load().is_some() || node.is_dynamic_table()) {
            self.announce_resources();
        }
    }

    fn stop_everything(&mut self) {
        self.errands.cancel();
        self.desk.cancel();
        self.shared.aftermath.lock().cancel.cancel();
        self.shared.board.stop_showing();
        self.stop_build();
    }

    fn send_file(&self, path: &FilePath) {
        let text = files::read(&self.project_dir(), path);
        self.shared.board.send(Event::File { path: path.clone(), text });
    }

    /// The newest goal wins. A save takes over what an interrupted save had left to do.
    fn begin(&mut self, goal: Goal) {
        let (earlier, cancel) = (self.stop_build(), Cancel::default());
        let mut task = BuildTask { goal, has_consent: self.has_consent, cancel: cancel.clone() };
        let (finish, unfinished) = bounded(1);
        self.shared.spawn(FIRST_THREAD, move |shared| {
            // Here rather than on the engine's thread, since a server may be slow to stop.
            let left = earlier.and_then(|earlier| earlier.recv().ok());
            if let Goal::Save { changed, .. } = &mut task.goal {
                changed.extend(left.into_iter().flatten());
            }
            let _ = finish.send(task.run(shared));
        });
        self.build = Some((cancel, unfinished));
        self.release_at = None;
    }

    /// Gives what tells of the build's end.
    fn stop_build(&mut self) -> Option<Receiver<BTreeSet<NodeId>>> {
        let (cancel, unfinished) = self.build.take()?;
        if unfinished.is_empty() {
            cancel.cancel();
        }
        Some(unfinished)
    }

    fn is_building(&self) -> bool {
        self.build.as_ref().is_some_and(|(_, unfinished)| unfinished.is_empty())
    }

    fn task_ended(&mut self) {
        self.shared.tasks.fetch_sub(1, Ordering::SeqCst);
        self.release_at = Some(Instant::now() + IDLE);
        if !self.is_building() && self.shared.board.is_outdated(&self.shared.database) {
            self.begin(Goal::Survey);
        }
    }
}
