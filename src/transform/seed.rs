//! Seeds: a CSV file loaded whole into a table.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::staged::Staged;
use super::{Outcome, store};
use crate::compile::{Message, NodeContext};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::csv::{self, ColumnType, Csv};
use crate::formats::data_file::DataFile;
use crate::project::{Node, config};
use crate::warehouse::arrow::array::{ArrayRef, RecordBatch, StringBuilder};
use crate::warehouse::{Relation, RelationKind, SqlError, SqlType, quote_identifier};

const BATCH_BYTES: usize = 4 << 20;
const CORRECTION: &str = "correct the value, or the seed's `column_types`";

pub fn load(cx: &NodeContext) -> Result<Outcome> {
    let node = cx.node();
    let (csv, dialect) = (read(cx)?, cx.session().dialect);
    // Not warnings, since `--warn-error` must pass wherever it does in dbt.
    csv.doubts.iter().for_each(|doubt| (cx.invocation().say)(Message::Info(doubt.clone())));
    let (mut types, mut definitions, mut whole) = (Vec::new(), Vec::new(), Vec::new());
    for (index, name) in csv.names.iter().enumerate() {
        let declared = node.config.get("column_types").as_object().into_iter().flatten();
        let declared = declared
            .filter(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, kind)| config::text(kind))
            .next();
        let notes = if declared.is_none() { csv.notes(index) } else { Vec::new() };
        notes.into_iter().for_each(|note| (cx.invocation().say)(Message::Info(note)));
        let kind =
            declared.as_ref().map_or_else(|| csv.infer(index), |it| csv.read_as(index, it))?;
        whole.push(declared.as_ref().is_some_and(|it| SqlType::parse(it).is_whole()));
        definitions.push(format!(
            "{} {}",
            quote_identifier(&column_name(cx, name)),
            declared.unwrap_or_else(|| (dialect.type_name)(&SqlType::parse(kind.sql())))
        ));
        types.push(kind);
    }
    let create = |verb: &str, table: &Relation| {
        cx.execute(&format!("{verb} table {table} ({})", definitions.join(", ")))?;
        if cx.invocation().flags.empty { Ok(0) } else { fill(cx, table, &csv, &types, &whole) }
    };
    let rows = store::with_hooks(cx, RelationKind::Table, || {
        if dialect.replaces_tables && dialect.has_transactions {
            store::clear_the_way(cx, Some(RelationKind::Table))?;
            return create("create or replace", &node.relation);
        }
        let staged = Staged::beside(cx, RelationKind::Table);
        let rows = create("create", &staged.relation)?;
        if !dialect.replaces_tables {
            return staged.swap_in().map(|()| rows);
        }
        store::replace(cx, RelationKind::Table, &format!("select * from {}", staged.relation))?;
        staged.discard().map(|()| rows)
    })?;
    Ok(Outcome::built(Some(rows)))
}

/// The name that the warehouse would have made of a header, quoted or not.
fn column_name(cx: &NodeContext, header: &str) -> String {
    let dialect = cx.session().dialect;
    let is_folded =
        dialect.tells_case_apart && cx.node().config.flag("quote_columns") == Some(false);
    dialect.fit(&if is_folded { header.to_ascii_lowercase() } else { header.to_owned() }).into()
}

/// Appends the file as text, which the warehouse casts, and gives the number of rows. `whole` says
/// which columns are declared to hold whole numbers.
fn fill(
    cx: &NodeContext,
    table: &Relation,
    csv: &Csv,
    types: &[ColumnType],
    whole: &[bool],
) -> Result<u64> {
    let mut columns: Vec<_> = types.iter().map(|_| StringBuilder::new()).collect();
    let (mut lines, mut bytes, mut rows) = (Vec::new(), 0, 0);
    csv.read(types, |line, values| {
        for (index, (column, value)) in columns.iter_mut().zip(values).enumerate() {
            if let Some(value) = value.as_deref().filter(|it| whole[index] && has_fraction(it)) {
                let name = &csv.names[index];
                return Err(Diagnostic::error(format!(
                    "`{name}` holds whole numbers, and would round {value}"
                ))
                .at(&Location { line: Some(line), ..cx.node().location() })
                .hint(CORRECTION));
            }
            bytes += value.as_ref().map_or(0, |text| text.len()) + size_of::<i32>();
            column.append_option(value);
        }
        lines.push(line);
        rows += 1;
        if bytes >= BATCH_BYTES {
            bytes = 0;
            append(cx, table, csv, &mut columns, &std::mem::take(&mut lines))?;
        }
        Ok(())
    })?;
    append(cx, table, csv, &mut columns, &lines).map(|()| rows)
}

fn has_fraction(number: &str) -> bool {
    number.parse::<f64>().is_ok_and(|number| number.fract().abs() > 0.0)
}

fn append(
    cx: &NodeContext,
    table: &Relation,
    csv: &Csv,
    columns: &mut [StringBuilder],
    lines: &[u32],
) -> Result<()> {
    let node = cx.node();
    let arrays = columns.iter_mut().map(|column| Arc::new(column.finish()) as ArrayRef);
    let batch =
        RecordBatch::try_from_iter(csv.names.iter().map(|name| column_name(cx, name)).zip(arrays));
    let batch = batch.map_err(Diagnostic::error)?;
    let appended = cx.session().with(|it| it.append_batches(table, vec![batch]));
    appended.map_err(|error| {
        let line = error.position.and_then(|row| lines.get(row).copied());
        let location = Location { line, ..node.location() };
        let hint = line.map(|_| CORRECTION.to_owned());
        Diagnostic::from(SqlError { hint: hint.or(error.hint), ..error }).at(&location)
    })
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
    let rows = |key| match node.config.get(key) {
        serde_json::Value::Null => Ok(None),
        rows => (rows.as_u64().map(|rows| Some(rows as usize)))
            .ok_or_else(|| invalid(node, key, "a number of rows")),
    };
    let path = cx.project().globals.options.project_dir.join(&*node.file.path);
    let date_format = node.config.text("date_format").map(str::to_owned);
    let file = DataFile { path, shown: node.file.path.clone(), encoding: Some(encoding) };
    let options = csv::Options {
        delimiter,
        decimal_separator,
        date_format,
        skip_rows: rows("skip_rows")?,
        header_rows: rows("header_rows")?,
        skip_footer: rows("skip_footer")?,
        like_dbt: true,
        ..csv::Options::default()
    };
    Csv::scan(&file, &options, &cx.session().cancel)
}

fn invalid(node: &Node, key: &str, expected: &str) -> Diagnostic {
    Diagnostic::error(format!("the seed's `{key}` cannot be {}", node.config.get(key)))
        .at(&node.location())
        .hint(format!("give a value that is {expected}"))
}
