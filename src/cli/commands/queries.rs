//! `compile`, `query` and `show`.

use std::io::{self, BufWriter};
use std::ops::ControlFlow;

use super::output::{print, print_json, show_table, written};
use super::{Client, Outcome};
use crate::cli::Exit;
use crate::cli::printer::lines;
use crate::diagnostic::Diagnostic;
use crate::engine::NodeResult;
use crate::engine::arguments::LogFormat;
use crate::engine::headless::{Engine, Verb};
use crate::formats::output::{DataOutput, Format, RowWriter};
use crate::formats::words::{counted, duration};
use crate::project::Resource;
use crate::project::select::Selection;

impl Client<'_> {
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
        let selection = self.flags.selection.clone();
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
            counted(compiled as u64, "node"),
            duration(engine.elapsed())
        ));
        Ok(self.conclude_compiling(&results))
    }

    /// As in dbt, SQL that does not compile stops the command.
    pub fn conclude_compiling(&self, results: &[NodeResult]) -> Exit {
        let problems = results
            .iter()
            .filter_map(NodeResult::problem)
            .inspect(|problem| self.printer.diagnostic(problem));
        if problems.count() == 0 { Exit::Success } else { Exit::CouldNotStart }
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
        let (selection, limit) =
            (self.flags.selection.clone(), usize::try_from(limit).unwrap_or(usize::MAX));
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
        let seeds =
            Selection { resource_types: vec![Resource::Seed], ..self.flags.selection.clone() };
        match self.conclude(&engine, &engine.run(verb, &self.flags.selection)?) {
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
}
