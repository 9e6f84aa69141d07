//! What each verb asks of the engine.

mod inspect;
mod workbench;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde_json::{Map, Value as Json};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::args::{Cli, Command, DocsCommand, Global, Running, SourceCommand};
use super::printer::{Printer, count, duration};
use super::{Exit, Stopped, setup};
use crate::engine::headless::{self, Engine, Retry, Settings, Verb};
use crate::engine::{self, NodeResult, summarize};
use crate::packages;
use crate::project::Options;
use crate::project::select::Selection;
use crate::warehouse::Cancel;

type Outcome = Result<Exit, Stopped>;

/// One invocation's arguments, and where it prints.
struct Client<'a> {
    global: &'a Global,
    running: Option<&'a Running>,
    printer: &'a Arc<Printer>,
}

pub fn dispatch(cli: Cli, printer: &Arc<Printer>) -> Outcome {
    let Cli { command, mut global } = cli;
    if let Some(Command::Demo { name, dir, reset }) = &command {
        global.project_dir = Some(workbench::write_demo(name, dir.as_deref(), *reset, printer)?);
    }
    let client =
        Client { global: &global, running: command.as_ref().and_then(Command::running), printer };
    let Some(command) = &command else { return client.workbench(false) };
    match command {
        Command::Build(_) => client.run(Verb::Build),
        Command::Ingest(_) => client.run(Verb::Ingest),
        Command::Run(_) => client.run(Verb::Run),
        Command::Test(_) => client.run(Verb::Test),
        Command::Seed { show: false, .. } => client.run(Verb::Seed),
        Command::Seed { show: true, .. } => client.seed_and_show(),
        Command::Snapshot(_) => client.run(Verb::Snapshot),
        Command::Clone(_) => client.run(Verb::Clone),
        Command::Source(SourceCommand::Freshness(_)) => client.run(Verb::Freshness),
        Command::Retry => client.retry(),
        Command::Parse => client.parse(),
        Command::RunOperation { name, args } => {
            let arguments = setup::mapping("--args", args.as_deref())?;
            client.operation(&client.open("run-operation")?, name, &arguments)
        }
        Command::Docs(DocsCommand::Generate { no_compile, .. }) => {
            client.generate_docs(!no_compile)
        }
        Command::Clean => client.clean(),
        Command::Deps { upgrade, lock } => {
            client.install_packages(packages::Settings { upgrade: *upgrade, lock_only: *lock })
        }
        Command::Compile { inline, .. } => client.compile(inline.as_deref()),
        Command::Ls { selecting, output, output_keys } => {
            client.list(&selecting.selection(), *output, output_keys)
        }
        Command::Query { sql, output } => client.query(sql, *output),
        Command::Show { inline, limit, output, .. } => {
            client.show(inline.as_deref(), *limit, *output)
        }
        Command::Debug => client.debug(),
        Command::Init { dir } => client.init(dir.as_deref()),
        Command::Demo { .. } => client.demo(),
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
        let opened = Engine::open(options, settings, cancel_on_signal(), self.printer.reporter());
        let mut engine = opened.map_err(Stopped)?;
        engine.on_load = Some(self.printer.load_watcher());
        Ok(engine)
    }

    fn selection(&self) -> Selection {
        self.running.map(|running| running.selecting.selection()).unwrap_or_default()
    }

    fn run(&self, verb: Verb) -> Outcome {
        let engine = self.open(&verb.name())?;
        Ok(self.conclude(&engine, &engine.run(verb, &self.selection())?))
    }

    fn conclude(&self, engine: &Engine, results: &[NodeResult]) -> Exit {
        let summary = summarize(results, engine.elapsed());
        self.printer.conclude(results, &summary);
        match results.iter().any(|result| result.outcome.verdict.is_failure()) {
            _ if summary.cancelled => Exit::CouldNotStart,
            true => Exit::NodeFailed,
            false => Exit::Success,
        }
    }

    fn retry(&self) -> Outcome {
        let (mut options, settings) = self.options("retry")?;
        let retry = Retry::read(&mut options, settings.state.as_deref())?;
        let engine = self.open_with(options, &settings)?;
        match retry.operation() {
            Some((name, arguments)) => self.operation(&engine, name, &arguments),
            None => Ok(self.conclude(&engine, &retry.run(&engine)?)),
        }
    }

    fn operation(&self, engine: &Engine, name: &str, arguments: &Map<String, Json>) -> Outcome {
        let failure = engine.run_operation(name, arguments)?.err();
        Ok(failure
            .inspect(|error| self.printer.diagnostic(error))
            .map_or(Exit::Success, |_| Exit::NodeFailed))
    }

    fn parse(&self) -> Outcome {
        let engine = self.open("parse")?;
        engine.write_manifest()?;
        self.printer.info(&format!(
            "{} parsed in {}",
            count(engine.project.nodes.len() as u64, "node"),
            duration(engine.elapsed())
        ));
        Ok(Exit::Success)
    }

    fn generate_docs(&self, compile: bool) -> Outcome {
        let engine = self.open("generate")?;
        let (path, results) = engine.generate_docs(&self.selection(), compile)?;
        self.printer.info(&format!("wrote {}", path.display()));
        Ok(self.conclude_compiling(&results))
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
            count(pinned.len() as u64, "package"),
            if settings.lock_only { "locked" } else { "installed" }
        ));
        Ok(Exit::Success)
    }

    fn clean(&self) -> Outcome {
        for path in headless::clean(self.options("clean")?.0)? {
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
