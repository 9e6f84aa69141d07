//! `diff` and `lineage`.

use serde_json::{Value as Json, json};

use super::output::{print, show_table};
use super::{Client, Outcome};
use crate::cli::Exit;
use crate::cli::args::Report;
use crate::formats::output::Format;
use crate::inspect::diff::Diff;
use crate::inspect::lineage::Link;
use crate::warehouse::{Cell, Column, Table};

impl Client<'_> {
    pub fn diff(&self, model: &str, key: &[String], limit: usize, output: Report) -> Outcome {
        self.printer.keep_stdout_clean(None);
        let engine = self.open("diff")?;
        if let Report::Json = output {
            return print(&as_json(&engine.diff(model, key, 0)?.0).to_string());
        }
        let (diff, rows) = engine.diff(model, key, limit)?;
        print(&diff.to_string())?;
        if rows.rows.is_empty() { Ok(Exit::Success) } else { show_table(None, rows, Format::Table) }
    }

    pub fn lineage(&self, path: &str, downstream: bool, format: Format) -> Outcome {
        self.printer.keep_stdout_clean(None);
        let engine = self.open("lineage")?;
        let (links, nodes) = (engine.lineage(path, downstream)?, &engine.project.nodes);
        if format == Format::Json {
            let entry = |link: &Link| {
                let node = &nodes[link.at.node];
                let mut entry =
                    json!({"node": &*node.name, "column": link.at.column, "unique_id": &*node.id});
                if link.is_unknown {
                    entry["unknown"] = true.into();
                }
                entry
            };
            return print(&links.iter().map(entry).collect::<Json>().to_string());
        }
        let columns = ["node", "column", "note"]
            .map(|name| Column { name: name.to_owned(), data_type: "VARCHAR".to_owned() });
        let doubt = if downstream {
            "unknown: it may or may not be reached"
        } else {
            "unknown: its origins may be others"
        };
        let row = |link: Link| {
            [
                nodes[link.at.node].label(),
                link.at.column,
                if link.is_unknown { doubt } else { "" }.to_owned(),
            ]
            .map(Cell::Text)
            .into()
        };
        show_table(
            None,
            Table { columns: columns.into(), rows: links.into_iter().map(row).collect() },
            format,
        )
    }
}

fn as_json(diff: &Diff) -> Json {
    let listed = |columns: &[Column]| {
        columns.iter().map(|it| json!({"name": it.name, "type": it.data_type})).collect::<Json>()
    };
    let retyped = |(old, new): &(Column, Column)| {
        json!({
            "name": new.name,
            "from": old.data_type,
            "to": new.data_type,
        })
    };
    json!({
        "added": diff.added,
        "removed": diff.removed,
        "changed": diff.changed,
        "key": diff.key,
        "columns": {
            "added": listed(&diff.added_columns),
            "removed": listed(&diff.removed_columns),
            "retyped": diff.retyped_columns.iter().map(retyped).collect::<Json>(),
        },
    })
}
