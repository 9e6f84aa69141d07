//! What each verb asks of the engine.

mod build;
mod debug;
mod demo;
mod docs;
mod editors;
mod init;
mod inspect;
mod jobs;
mod list;
mod output;
mod push;
mod queries;
mod runs;
mod workbench;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use self::jobs::JobCommand;
use super::args::{Cli, Command, DocsCommand};
use super::printer::Printer;
use super::{Exit, Stopped, setup};
use crate::engine::arguments::{Global, Running};
use crate::engine::headless::{self, DocsSettings, Engine, Settings};
use crate::engine::history::Journal;
use crate::engine::{self, NodeResult};
use crate::formats::words::{counted, duration};
use crate::packages;
use crate::project::Options;
use crate::project::ingest::Backfill;
use crate::project::select::Selection;
use crate::warehouse::Cancel;

type Outcome = Result<Exit, Stopped>;

/// One invocation's arguments, and where it prints.
struct Client<'a> {
    global: &'a Global,
    running: Option<&'a Running>,
    printer: &'a Arc<Printer>,
    journal: Arc<Journal>,
    /// Unset until there is work to stop. The workbench has handlers of its own.
    stop: OnceLock<Cancel>,
}

pub fn dispatch(cli: Cli, printer: &Arc<Printer>) -> Outcome {
    let Cli { command, file, mut global } = cli;
    if let Some(Command::Demo { name, dir, reset, .. }) = &command {
        global.project_dir = Some(demo::write(name, dir.as_deref(), *reset, printer)?);
    }
    let running = command.as_ref().and_then(Command::running);
    let (journal, stop) = Default::default();
    let client = Client { global: &global, running, printer, journal, stop };
    let Some(command) = &command else { return client.without_a_verb(file.as_deref()) };
    let outcome = perform(&client, command);
    client.close_journal(&outcome);
    outcome
}

fn perform(client: &Client<'_>, command: &Command) -> Outcome {
    match command {
        Command::Task(task) => client.task(task),
        Command::Backfill { selecting, from, to, step } => {
            client.backfill(selecting.selection(), Backfill::parse(from, to, step.as_deref())?)
        }
        Command::Retry { full_refresh } => client.retry(*full_refresh),
        Command::Job(command) => client.job(command),
        Command::Schedule => client.schedule(),
        Command::Runs { id, job, limit, output } => {
            client.runs(*id, job.as_deref(), *limit, *output)
        }
        Command::Parse => client.parse(),
        Command::Docs(DocsCommand::Serve { port, .. }) => client.serve_docs(*port),
        &Command::Docs(DocsCommand::Generate {
            no_compile, empty_catalog, static_page, ..
        }) => {
            client.generate_docs(DocsSettings { compile: !no_compile, empty_catalog, static_page })
        }
        Command::Clean { no_clean_project_files_only, .. } => {
            client.clean(*no_clean_project_files_only)
        }
        Command::Deps { upgrade, lock, .. } => {
            client.install_packages(packages::Settings { upgrade: *upgrade, lock_only: *lock })
        }
        Command::Compile { inline, output, .. } => client.compile(inline.as_deref(), *output),
        Command::Ls { selecting, output, output_keys } => {
            client.list(selecting, *output, output_keys)
        }
        Command::Query { sql, output } => client.query(sql, *output),
        Command::Show { inline, limit, output, .. } => {
            client.show(inline.as_deref(), *limit, *output)
        }
        Command::Debug { config_dir: true, .. } => client.print_profiles_dir(),
        Command::Debug { connection, .. } => client.debug(*connection),
        Command::Init { dir, .. } => client.init(dir.as_deref()),
        Command::Push { selecting, to, replace } => {
            client.push(&selecting.selection(), to, *replace)
        }
        Command::Diff { model, key, limit, output } => client.diff(model, key, *limit, *output),
        Command::Lineage { column, downstream, output } => {
            client.lineage(column, *downstream, *output)
        }
        Command::Demo { tour: true, .. } => client.tour(None),
        Command::Demo { .. } => client.demo(),
        Command::Tour { name } => client.tour(name.as_deref()),
        Command::Schema { document } => editors::print_schema(*document),
        Command::Completions { shell } => editors::print_completions(*shell),
        Command::Mishap { mishap } => client.mishap(*mishap),
        Command::Advance { days } => client.advance(*days),
    }
}

impl Client<'_> {
    fn options(&self, which: &str) -> Result<(Options, Settings), Stopped> {
        Ok(setup::options(self.global, which, self.running)?)
    }

    fn open(&self, which: &str) -> Result<Engine, Stopped> {
        let (options, settings) = self.options(which)?;
        self.open_with(options, &settings)
    }

    fn open_with(&self, options: Options, settings: &Settings) -> Result<Engine, Stopped> {
        let report = self.journal.listen(self.printer.reporter());
        let opened = Engine::open(options, settings, self.stop().clone(), report);
        let mut engine = opened.map_err(Stopped)?;
        engine.on_load = Some(self.printer.load_watcher());
        self.remember(&mut engine);
        Ok(engine)
    }

    fn stop(&self) -> &Cancel {
        self.stop.get_or_init(cancel_on_signal)
    }

    fn selection(&self) -> Selection {
        self.running.map(|running| running.selecting.selection()).unwrap_or_default()
    }

    fn parse(&self) -> Outcome {
        let engine = self.open("parse")?;
        engine.write_manifest()?;
        self.printer.info(&format!(
            "{} parsed in {}",
            counted(engine.project.nodes.len() as u64, "node"),
            duration(engine.elapsed())
        ));
        Ok(Exit::Success)
    }

    /// As in dbt, SQL that does not compile stops the command.
    fn conclude_compiling(&self, results: &[NodeResult]) -> Exit {
        let problems = results
            .iter()
            .filter_map(NodeResult::problem)
            .inspect(|problem| self.printer.diagnostic(problem));
        if problems.count() == 0 { Exit::Success } else { Exit::CouldNotStart }
    }

    fn install_packages(&self, settings: packages::Settings) -> Outcome {
        let pinned = packages::install(self.options("deps")?.0, settings)?;
        for package in &pinned {
            self.printer.info(
                format!("{} {}", package.name, package.version.as_deref().unwrap_or_default())
                    .trim_end(),
            );
        }
        self.printer.info(&format!(
            "{} {}",
            counted(pinned.len() as u64, "package"),
            if settings.lock_only { "locked" } else { "installed" }
        ));
        Ok(Exit::Success)
    }

    fn clean(&self, also_outside: bool) -> Outcome {
        for path in headless::clean(self.options("clean")?.0, also_outside)? {
            self.printer.info(&format!("deleted {}", path.display()));
        }
        Ok(Exit::Success)
    }
}

/// The first Ctrl+C stops the work cleanly, and the second stops the process.
fn cancel_on_signal() -> Cancel {
    let (cancel, signalled) = (Cancel::default(), Arc::new(AtomicBool::new(false)));
    // Without these handlers a signal ends the process at once, which loses nothing committed.
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&signalled));
        let _ = signal_hook::flag::register(signal, Arc::clone(&signalled));
    }
    if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
        let cancel = cancel.clone();
        engine::spawn("signals", move || signals.forever().for_each(|_| cancel.cancel()));
    }
    cancel
}
