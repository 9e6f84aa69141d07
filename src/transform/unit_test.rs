//! Unit tests: a model's SQL run over given rows, and its result compared with the expected rows.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};

use super::{Outcome, Verdict, store};
use crate::compile::{CTE_PREFIX, NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::output::aligned;
use crate::project::context::RelationValue;
use crate::project::{Detail, NodeIndex, Reference, UnitTest, config};
use crate::template::{Value, from_json, function};
use crate::warehouse::{
    Cell, Column, SqlType, Table, column_list, quote_identifier, quote_literal,
};

enum Fixture {
    Rows(Vec<Map<String, Json>>),
    Sql(String),
}

pub fn run(cx: &NodeContext) -> Result<Outcome> {
    let (node, project) = (cx.node(), cx.project());
    let (Detail::UnitTest(test), Some(model)) = (&node.detail, node.references.first()) else {
        return Ok(Outcome::of(Verdict::NoOp));
    };
    let model = project.resolve(model, node.package())?;
    let (mut overrides, mut inputs, mut ctes) = (overrides(test), HashMap::new(), Vec::new());
    for (position, given) in test.given.iter().enumerate() {
        let call = config::text(&given["input"]);
        let input = if call.trim() == "this" { model } else { resolve(cx, &call)? };
        let name = format!("{CTE_PREFIX}{}_{position}", project.nodes[input].name);
        let name = quote_identifier(&cx.session().dialect.fit(&name));
        if input == model {
            overrides.names.insert("this".to_owned(), RelationValue::cte(&name).into());
        }
        inputs.insert(input, RelationValue::cte(&name));
        ctes.push((
            name,
            fixture(cx, given)?.into_sql(
                cx,
                || input_columns(cx, input),
                Some(&project.nodes[input].name),
            )?,
        ));
    }
    overrides.inputs = Some(inputs);

    let under_test = cx.beside(&project.nodes[model], overrides);
    let actual = under_test.compile_with(ctes)?;
    cx.session().admit(&actual.sql)?;
    let expected = fixture(cx, &test.expect)?.into_sql(
        cx,
        || store::describe(&under_test, &actual.sql),
        None,
    )?;
    let names = column_list(&store::describe(cx, &expected)?);
    // One statement, so that both sides come in the same types.
    let both = format!(
        "select 'got' as \"row\", {names} from (\n{}\n) as got
        union all select 'expected', {names} from (\n{expected}\n) as expected",
        actual.sql
    );
    Ok(compare(under_test.run(&both, usize::MAX)?))
}

fn overrides(test: &UnitTest) -> Overrides {
    let listed = |key: &str| {
        test.overrides[key]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), from_json(value)))
    };
    let constant = |value: Value| function("override", move |_| Ok(value.clone()));
    let macros =
        [("is_incremental".to_owned(), Value::from(false))].into_iter().chain(listed("macros"));
    let variables = |function, key| listed(key).map(move |(name, value)| ((function, name), value));
    Overrides {
        names: macros
            .map(|(name, value)| (name.trim_start_matches("dbt.").to_owned(), constant(value)))
            .collect(),
        variables: variables("var", "vars").chain(variables("env_var", "env_vars")).collect(),
        ..Overrides::default()
    }
}

/// The node that an `input`, such as `ref('orders')`, names.
fn resolve(cx: &NodeContext, call: &str) -> Result<NodeIndex> {
    let mut overrides = Overrides::default();
    for name in ["ref", "source"] {
        let (project, package) = (cx.invocation().project.clone(), cx.node().package().clone());
        let find = move |args| {
            project.resolve(&Reference::from_call(name, &args)?, &package).map(Value::from)
        };
        overrides.names.insert(name.to_owned(), function(name, find));
    }
    let found = cx.beside(cx.node(), overrides).context.evaluate(cx.node(), call)?.as_usize();
    found.filter(|index| *index < cx.project().nodes.len()).ok_or_else(|| {
        Diagnostic::error(format!("`{call}` is not an input"))
            .hint("write ref('name'), source('name', 'table') or this")
    })
}

fn input_columns(cx: &NodeContext, input: NodeIndex) -> Result<Vec<Column>> {
    let node = &cx.project().nodes[input];
    let query = match node.is_ephemeral() {
        true => cx.beside(node, Overrides::default()).compile()?.sql.to_string(),
        false => format!("select * from {}", cx.relation_of(input)?.name()),
    };
    store::describe(cx, &query).map_err(|error| {
        error.hint(format!(
            "build `{}` first: the test takes its column types from it",
            node.label()
        ))
    })
}

fn fixture(cx: &NodeContext, written: &Json) -> Result<Fixture> {
    let rows = cx.project().fixture_rows(written, cx.node().package())?;
    match (written["format"].as_str().unwrap_or("dict"), rows) {
        ("sql", Json::String(sql)) => Ok(Fixture::Sql(sql)),
        ("dict" | "csv", rows @ (Json::Array(_) | Json::Null)) => Ok(Fixture::Rows(
            config::items(&rows)
                .iter()
                .map(|row| row.as_object().cloned().unwrap_or_default())
                .collect(),
        )),
        (format, _) => {
            Err(Diagnostic::error(format!("these `rows` do not fit the format `{format}`"))
                .hint("give a list of mappings for dict, and text for csv or sql"))
        }
    }
}

impl Fixture {
    /// A query for the rows. An `input` has all of `columns`, and the expected rows those that
    /// they mention.
    fn into_sql(
        self,
        cx: &NodeContext,
        columns: impl FnOnce() -> Result<Vec<Column>>,
        input: Option<&str>,
    ) -> Result<String> {
        let rows = match self {
            Self::Sql(sql) => return Ok(sql),
            Self::Rows(rows) => rows,
        };
        let mut columns = columns()?;
        let named = || rows.iter().flat_map(Map::keys).map(|name| name.trim_matches('"'));
        if let Some(unknown) =
            named().find(|name| !columns.iter().any(|column| column.is_named(name)))
        {
            let known: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            let side = input.map_or("expected".to_owned(), |name| format!("given for `{name}`"));
            return Err(Diagnostic::error(format!(
                "the rows {side} have the column `{unknown}`, which is not among: {}",
                known.join(", ")
            ))
            .suggest(unknown, known));
        }
        if input.is_none() && named().next().is_some() {
            columns.retain(|column| named().any(|name| column.is_named(name)));
        }
        let select = |row: &Map<String, Json>| {
            let cell = |column: &Column| {
                let value = row
                    .iter()
                    .find(|(name, _)| column.is_named(name.trim_matches('"')))
                    .map_or(&Json::Null, |(_, value)| value);
                // As in dbt, a value that does not fit is NULL. An expected one must not pass for
                // it.
                let is_blank =
                    value.as_str().is_some_and(|text| ["", "null"].contains(&text.trim()));
                let value = match (value, column.sql_type()) {
                    (_, of) if is_blank && of != SqlType::Text => "null".to_owned(),
                    (Json::Array(_) | Json::Object(_), SqlType::Json) => {
                        quote_literal(&value.to_string())
                    }
                    _ => literal(value),
                };
                let cast = if input.is_some() { "safe_cast" } else { "cast" };
                let cast = cx.macro_sql(cast, &[value.into(), (&column.data_type).into()])?;
                Ok(format!("{cast} as {}", quote_identifier(&column.name)))
            };
            let cells = columns.iter().map(cell).collect::<Result<Vec<_>>>()?;
            Ok::<_, Diagnostic>(format!("select {}", cells.join(", ")))
        };
        Ok(match rows.is_empty() {
            true => format!("{} where false", select(&Map::new())?),
            false => rows.iter().map(select).collect::<Result<Vec<_>>>()?.join("\nunion all "),
        })
    }
}

fn literal(value: &Json) -> String {
    match value {
        Json::String(text) => quote_literal(text),
        Json::Array(items) => {
            format!("array[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Json::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(name, value)| format!("{}: {}", quote_literal(name), literal(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// Takes rows marked `got` or `expected`, and reports those that have no partner on the other side.
fn compare(mut both: Table) -> Outcome {
    // PostgreSQL keeps the zeros that a decimal was written with.
    let comparable = |cell: &Cell| match cell {
        Cell::Decimal(digits) if digits.contains('.') => {
            Cell::Decimal(digits.trim_end_matches('0').trim_end_matches('.').to_owned())
        }
        other => other.clone(),
    };
    let key = |row: &[Cell]| format!("{:?}", row[1..].iter().map(comparable).collect::<Vec<_>>());
    let sign = |row: &[Cell]| if row[0].to_string() == "got" { 1 } else { -1 };
    let mut surplus: HashMap<_, i64> = HashMap::new();
    both.rows.iter().for_each(|row| *surplus.entry(key(row)).or_default() += sign(row));
    both.rows.retain(|row| {
        let left = surplus.entry(key(row)).or_default();
        let is_unmatched = left.signum() == sign(row);
        *left -= sign(row) * i64::from(is_unmatched);
        is_unmatched
    });
    if both.rows.is_empty() {
        return Outcome { rows: Some(0), ..Outcome::of(Verdict::Pass) };
    }
    let message = format!("the rows differ from those expected:\n{}", aligned(&both).trim_end());
    Outcome {
        rows: Some(both.rows.len() as u64),
        message: Some(message),
        ..Outcome::of(Verdict::Fail)
    }
}
