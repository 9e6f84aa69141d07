//! The verbs whose output is data: lists, SQL and rows.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::ops::ControlFlow;

use serde_json::{Value as Json, json};

use super::{Client, Outcome};
use crate::cli::Exit;
use crate::cli::args::Listing;
use crate::cli::printer::{count, duration, lines};
use crate::diagnostic::{Diagnostic, WarningName};
use crate::engine::arguments::{LogFormat, Selecting};
use crate::engine::headless::{Engine, Verb};
use crate::formats::output::{DataOutput, Format, RowWriter, json_rows};
use crate::project::select::Selection;
use crate::project::{NodeIndex, Project, Resource, manifest};
use crate::warehouse::Table;

/// What `ls --output json` prints of each node, unless told otherwise.
const LISTED_KEYS: [&str; 10] = [
    "name",
    "resource_type",
    "package_name",
    "original_file_path",
    "unique_id",
    "alias",
    "source_name",
    "config",
    "tags",
    "depends_on",
];

/// A reader such as `head` may stop listening, which is no failure.
fn written(outcome: io::Result<()>) -> Outcome {
    match outcome {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Diagnostic::io("write", "the output", error).into())
        }
        _ => Ok(Exit::Success),
    }
}

pub(super) fn print(text: &str) -> Outcome {
    written(writeln!(io::stdout(), "{}", lines(text)))
}

fn print_json(node: Option<&str>, key: &str, value: Json) -> Outcome {
    let fields = node.map(|name| ("node", json!(name))).into_iter().chain([(key, value)]);
    print(&format!("{:#}", fields.collect::<Json>()))
}

impl Client<'_> {
    pub fn list(&self, selecting: &Selecting, listing: Listing, keys: &[String]) -> Outcome {
        let mut selection = selecting.selection();
        if !selecting.models.is_empty() {
            selection.resource_types = vec![Resource::Model];
        }
        self.printer.keep_stdout_clean(None);
        let engine = self.open("list")?;
        let project = &engine.project;
        let mut nodes: Vec<_> = engine.select(&selection)?.into_iter().collect();
        nodes.retain(|index| {
            project.nodes[*index].resource != Resource::Analysis
                || !selection.resource_types.is_empty()
        });
        if nodes.is_empty() {
            engine.raise(
                Diagnostic::warning("there is nothing to list").named(WarningName::NoNodesSelected),
            )?;
        }
        nodes.sort_by_key(|index| &project.nodes[*index].id);
        let mut out = BufWriter::new(DataOutput::open());
        written(
            nodes
                .iter()
                .try_for_each(|index| {
                    writeln!(out, "{}", lines(&entry(project, *index, listing, keys)))
                })
                .and_then(|()| out.flush()),
        )
    }

    pub fn compile(&self, inline: Option<&str>, format: LogFormat) -> Outcome {
        let print_sql = |node: Option<&str>, sql: &str| match format {
            LogFormat::Text => print(sql),
            LogFormat::Json => print_json(node, "compiled", sql.into()),
        };
        self.printer.keep_stdout_clean(inline);
        let engine = self.open("compile")?;
        if let Some(sql) = inline {
            return print_sql(None, &engine.compile_inline(sql)?);
        }
        let selection = self.selection();
        let results = engine.run(Verb::Compile, &selection)?;
        let named = results
            .iter()
            .filter(|result| selection.select.iter().any(|name| **name == *result.node.name));
        for (node, sql) in
            named.filter_map(|result| Some((&result.node, result.compiled.as_ref()?)))
        {
            print_sql(Some(&node.name), sql.trim())?;
        }
        let compiled = results.iter().filter(|result| result.compiled.is_some()).count();
        self.printer.info(&format!(
            "{} compiled in {}",
            count(compiled as u64, "node"),
            duration(engine.elapsed())
        ));
        Ok(self.conclude_compiling(&results))
    }

    pub fn query(&self, sql: &str, format: Format) -> Outcome {
        let read = || {
            io::read_to_string(io::stdin())
                .map_err(|error| Diagnostic::io("read", "the input", error))
        };
        let sql = if sql == "-" { read()? } else { sql.to_owned() };
        self.printer.keep_stdout_clean(Some(&sql));
        let engine = self.open("show")?;
        let (mut writer, mut outcome) =
            (RowWriter::new(BufWriter::new(DataOutput::open()), format), Ok(()));
        let ran = engine.query(&sql, &mut |batch| {
            outcome = writer.write(batch);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        match ran {
            Ok(()) => written(outcome.and_then(|()| writer.finish())),
            Err(error) => {
                self.printer.diagnostic(&error);
                Ok(Exit::NodeFailed)
            }
        }
    }

    pub fn show(&self, inline: Option<&str>, limit: i64, format: Format) -> Outcome {
        self.printer.keep_stdout_clean(inline);
        let (selection, limit) = (self.selection(), usize::try_from(limit).unwrap_or(usize::MAX));
        if inline.is_none() && selection.select.is_empty() && selection.selector.is_none() {
            return Err(Diagnostic::error("there is nothing to show")
                .hint("pass `--select NODE` or `--inline SQL`")
                .into());
        }
        let engine = self.open("show")?;
        if let Some(sql) = inline {
            return show_table(None, engine.show_inline(sql, limit)?, format);
        }
        self.show_nodes(&engine, &selection, limit, format)
    }

    pub fn run_and_show_seeds(&self, verb: Verb) -> Outcome {
        let engine = self.open(&verb.name())?;
        let seeds = Selection { resource_types: vec![Resource::Seed], ..self.selection() };
        match self.conclude(&engine, &engine.run(verb, &self.selection())?) {
            Exit::Success => self.show_nodes(&engine, &seeds, 10, Format::Table),
            failure => Ok(failure),
        }
    }

    fn show_nodes(
        &self,
        engine: &Engine,
        selection: &Selection,
        limit: usize,
        format: Format,
    ) -> Outcome {
        for shown in engine.show(selection, limit)? {
            if format == Format::Table {
                self.printer.info(&lines(&shown.node.label()));
            }
            show_table(Some(&shown.node.name), shown.table, format)?;
        }
        Ok(Exit::Success)
    }

    /// Where `profiles.yml` is, or else the first place that it is looked for.
    pub fn print_profiles_dir(&self) -> Outcome {
        let folders = self.options("debug")?.0.profiles_dirs;
        let found = folders.iter().find(|folder| folder.join("profiles.yml").exists());
        found.or(folders.first()).map_or(Ok(Exit::Success), |it| print(&it.to_string_lossy()))
    }

    pub fn debug(&self, only_connection: bool) -> Outcome {
        let describe = |text: &str| if only_connection { Ok(Exit::Success) } else { print(text) };
        let checked = self.open("debug").and_then(|engine| {
            let (project, target) = (&engine.project, engine.project.globals.target());
            let profiles = target
                .file
                .as_ref()
                .map_or("no profiles.yml".into(), |file| file.to_string_lossy());
            let (database, schema) = target.warehouse.home();
            describe(&format!(
                "project     {} in {}",
                project.name(),
                project.globals.options.project_dir.display()
            ))?;
            describe(&format!(
                "nodes       {}, in {}",
                project.nodes.len(),
                count(project.globals.packages.len() as u64, "package")
            ))?;
            describe(&format!("profile     {} ({profiles})", target.profile))?;
            describe(&format!(
                "target      {}: {database}.{schema}, {}",
                target.name,
                count(target.threads as u64, "thread")
            ))?;
            describe(&format!("address     {}", target.warehouse.address()))?;
            print(&format!(
                "connection  ok: {} {}",
                target.warehouse.dialect().name,
                engine.check_connection()?
            ))
        });
        // Finding a fault is this command's result, not a failure to start.
        Ok(checked.unwrap_or_else(|stopped| {
            stopped.0.iter().for_each(|error| self.printer.diagnostic(error));
            Exit::NodeFailed
        }))
    }
}

fn entry(project: &Project, index: NodeIndex, listing: Listing, keys: &[String]) -> String {
    let node = &project.nodes[index];
    match listing {
        Listing::Selector if matches!(manifest::section(node.resource), "nodes" | "assets") => {
            node.fqn.join(".")
        }
        Listing::Selector => {
            format!("{}:{}.{}", node.resource.as_str(), node.package(), node.label())
        }
        Listing::Name => node.label(),
        Listing::Path => node.file.path_in_package().to_owned(),
        Listing::Json => {
            let fields = manifest::node(project, index);
            let wanted = if keys.is_empty() {
                LISTED_KEYS.to_vec()
            } else {
                keys.iter().map(String::as_str).collect()
            };
            let field = |key: &str| {
                Some((
                    key.to_owned(),
                    key.split('.').try_fold(&fields, |inner, key| inner.get(key))?.clone(),
                ))
            };
            wanted.into_iter().filter_map(field).collect::<Json>().to_string()
        }
    }
}

pub(super) fn show_table(node: Option<&str>, table: Table, format: Format) -> Outcome {
    if format == Format::Json {
        return print_json(node, "show", json_rows(&table).collect());
    }
    let mut writer = RowWriter::new(DataOutput::open(), format);
    written(writer.write(table).and_then(|()| writer.finish()))
}
