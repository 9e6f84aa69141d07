//! Seeds: a CSV file loaded whole into a table.

use encoding_rs::{Encoding, UTF_8};

use super::{Outcome, store};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::csv::{self, ColumnType, Csv};
use crate::formats::text;
use crate::project::{Node, config};
use crate::warehouse::{RelationKind, quote_identifier};

pub fn load(cx: &NodeContext) -> Result<Outcome> {
    let node = cx.node();
    let csv = read(cx)?;
    let (mut types, mut definitions) = (Vec::new(), Vec::new());
    for (index, name) in csv.names.iter().enumerate() {
        let declared = node.config.get("column_types").as_object().into_iter().flatten();
        let declared = declared
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, kind)| config::text(kind))
            .next();
        let is_text = |kind: &String| {
            ["char", "text", "string"].iter().any(|word| kind.to_lowercase().contains(word))
        };
        let kind = if declared.as_ref().is_some_and(is_text) {
            ColumnType::Text
        } else {
            csv.infer(index)?
        };
        definitions.push(format!(
            "{} {}",
            quote_identifier(name),
            declared.as_deref().unwrap_or(kind.sql())
        ));
        types.push(kind);
    }
    let rows = if cx.invocation().flags.empty { 0 } else { csv.row_count() };
    store::with_hooks(cx, RelationKind::Table, || {
        store::clear_the_way(cx, Some(RelationKind::Table))?;
        cx.execute(&format!(
            "create or replace table {} ({})",
            node.relation,
            definitions.join(", ")
        ))?;
        let appended = cx.session().with(|connection| {
            Ok(connection.append(&node.relation, &mut csv.rows(&types).take(rows)))
        })?;
        appended.map_err(|(row, error)| {
            let location = row.map_or(node.location(), |row| csv.row_location(row));
            Diagnostic::from(error)
                .at(&location)
                .hint("correct the value, or the seed's `column_types`")
        })
    })?;
    Ok(Outcome::built(Some(rows as u64)))
}

fn read(cx: &NodeContext) -> Result<Csv> {
    let node = cx.node();
    let encoding = match node.config.text("encoding") {
        Some(label) => Encoding::for_label(label.as_bytes())
            .ok_or_else(|| invalid(node, "encoding", "such as windows-1252"))?,
        None => UTF_8,
    };
    let delimiter = match node.config.get("delimiter").as_str().map(str::as_bytes) {
        None => None,
        Some([delimiter]) => Some(*delimiter),
        Some(_) => return Err(invalid(node, "delimiter", "one ASCII character")),
    };
    let decimal_separator = match node.config.text("decimal_separator") {
        None => None,
        Some(separator @ ("." | ",")) => separator.chars().next(),
        Some(_) => return Err(invalid(node, "decimal_separator", "\".\" or \",\"")),
    };
    let path = cx.project().globals.options.project_dir.join(&*node.file.path);
    let text =
        text::read_as(&path, &node.file.path, encoding).map_err(|error| match error.hint {
            Some(_) => error
                .hint("save the file as UTF-8, or set the seed's `encoding`, such as windows-1252"),
            None => error,
        })?;
    Csv::parse(&node.file.path, &text, &csv::Options { delimiter, decimal_separator })
}

fn invalid(node: &Node, key: &str, expected: &str) -> Diagnostic {
    Diagnostic::error(format!("the seed's `{key}` cannot be {}", node.config.get(key)))
        .at(&node.location())
        .hint(format!("give a value that is {expected}"))
}
