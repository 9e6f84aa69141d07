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
mod project;
mod push;
mod queries;
mod runs;
mod workbench;

use std::sync::{Arc, OnceLock};

pub use self::jobs::JobCommand;
use super::args::{Cli, Command, DocsCommand};
use super::printer::Printer;
use super::signals::cancel_on_signal;
use super::{Exit, Stopped, setup};
use crate::engine::arguments::Global;
use crate::engine::headless::{DocsSettings, Engine, Settings};
use crate::engine::history::Journal;
use crate::packages;
use crate::project::{Flags, Options};
use crate::warehouse::Cancel;

type Outcome = Result<Exit, Stopped>;

/// One invocation's arguments, and where it prints.
struct Client<'a> {
    global: &'a Global,
    /// Those of the verb's own options.
    flags: Flags,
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
    let flags = command.as_ref().map(Command::flags).transpose()?.unwrap_or_default();
    let (journal, stop) = Default::default();
    let client = Client { global: &global, flags, printer, journal, stop };
    let Some(command) = &command else { return client.without_a_verb(file.as_deref()) };
    let outcome = perform(&client, command);
    client.close_journal(&outcome);
    match outcome {
        Ok(Exit::NodeFailed) if client.was_stopped() => Ok(Exit::CouldNotStart),
        other => other,
    }
}

fn perform(client: &Client<'_>, command: &Command) -> Outcome {
    match command {
        Command::Task(task) => client.task(task),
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
        Command::Demo { tour: true, .. } => client.tour(None, true),
        Command::Demo { .. } => client.demo(),
        Command::Tour { name } => client.tour(name.as_deref(), false),
        Command::Schema { document } => editors::print_schema(*document),
        Command::Completions { shell } => editors::print_completions(*shell),
        Command::Mishap { mishap } => client.mishap(*mishap),
        Command::Advance { days } => client.advance(*days),
    }
}

impl Client<'_> {
    fn options(&self, which: &str) -> Result<(Options, Settings), Stopped> {
        Ok(setup::options(self.global, which, self.flags.clone())?)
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

    fn was_stopped(&self) -> bool {
        self.stop.get().is_some_and(Cancel::is_cancelled)
    }

    fn stop(&self) -> &Cancel {
        self.stop.get_or_init(cancel_on_signal)
    }
}
