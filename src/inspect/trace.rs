//! From a row back to the rows that made it: in each parent, down to the sources.
//!
//! Each select is run again with the rows of one of its inputs carried along, and is kept to the
//! rows that are being traced. So the answer is exact wherever one row comes of one row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use serde_json::Value as Json;

use super::lineage::{Lineage, Origin};
use super::syntax::{self, Syntax, cte_named, name, same_name, within};
use super::{Reader, Row};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config::items;
use crate::project::{NodeIndex, Resource};
use crate::warehouse::{Column, quote_identifier, quote_literal};

/// How many distinct rows are followed through one step.
const MOST_ROWS: usize = 10_000;

/// The rows of one node that lie behind the traced row.
#[derive(Clone, Debug, PartialEq)]
pub struct Lead {
    pub node: NodeIndex,
    /// Gives those rows.
    pub query: String,
    pub rows: u64,
    /// Its columns that the traced cell's value comes from.
    pub columns: Vec<String>,
    /// Why these are not simply the row's own origin, step by step.
    pub caveats: Vec<String>,
    /// For a seed or a source, what brought the rows.
    pub arrival: Option<String>,
}

/// Some rows of a table, known by a hash of their values.
#[derive(Clone, Default)]
struct Wanted {
    /// The columns that are hashed. With none, every row is wanted.
    columns: Vec<Column>,
    hashes: BTreeSet<u64>,
    caveats: Vec<String>,
}

fn is_float(column: &Column) -> bool {
    matches!(column.data_type.as_str(), "DOUBLE" | "FLOAT")
}

/// A sum of floats varies in its last digits from run to run, so those are left out.
fn hash_of(columns: &[Column], value: impl Fn(&Column) -> String) -> String {
    let text = |column: &Column| {
        let data_type = if is_float(column) { "FLOAT" } else { &column.data_type };
        format!("cast(try_cast({} as {data_type}) as varchar)", value(column))
    };
    format!(
        "hash(0{})",
        columns.iter().map(|column| format!(", {}", text(column))).collect::<String>()
    )
}

impl Wanted {
    fn condition(&self, value: impl Fn(&Column) -> String) -> String {
        if self.columns.is_empty() {
            return "true".to_owned();
        }
        let hashes: Vec<_> = self.hashes.iter().map(u64::to_string).collect();
        format!(
            "{} in (select unnest('[{}]'::ubigint[]))",
            hash_of(&self.columns, value),
            hashes.join(",")
        )
    }

    fn noting(mut self, caveat: Option<String>) -> Self {
        self.caveats.extend(caveat.filter(|caveat| !self.caveats.contains(caveat)));
        self
    }
}

fn by_name(column: &Column) -> String {
    quote_identifier(&column.name)
}

pub struct Tracer<'a> {
    reader: &'a Reader,
    syntax: Syntax<'a>,
    lineage: Lineage<'a>,
    aggregates: &'static BTreeSet<String>,
    /// The node whose SQL is being taken apart.
    current: NodeIndex,
    found: BTreeMap<NodeIndex, Wanted>,
    /// What could not be followed in the current node.
    dead_ends: Vec<String>,
}

impl<'a> Tracer<'a> {
    pub fn new(reader: &'a Reader) -> Result<Self> {
        // Listing them takes longer than most traces do.
        static AGGREGATES: OnceLock<BTreeSet<String>> = OnceLock::new();
        let aggregates = match AGGREGATES.get() {
            Some(known) => known,
            None => {
                let sql = "select distinct function_name from duckdb_functions() where function_type = 'aggregate'";
                let listed = reader.session.execute(sql)?;
                AGGREGATES
                    .get_or_init(|| listed.rows.iter().flatten().map(ToString::to_string).collect())
            }
        };
        let (syntax, lineage) = (Syntax(&reader.session), Lineage::new(reader));
        Ok(Self {
            reader,
            syntax,
            lineage,
            aggregates,
            current: 0,
            found: BTreeMap::new(),
            dead_ends: Vec::new(),
        })
    }

    /// The node that a generic test is about, and a query for its whole rows that fail the test.
    pub fn offenders(&mut self, test: NodeIndex) -> Result<Option<(NodeIndex, String)>> {
        let project = self.reader.project();
        let node = &project.nodes[test];
        let Some(subject) = node
            .generic_test()
            .and_then(|test| project.resolve(&test.subject, node.package()).ok())
        else {
            return Ok(None);
        };
        self.open(test, &Wanted::default())?;
        let wanted = std::mem::take(&mut self.found).remove(&subject);
        wanted.map(|wanted| Ok((subject, self.query_for(subject, &wanted)?))).transpose()
    }

    /// The row's own node first, then each node before those that it reads.
    pub fn trace(
        &mut self,
        node: NodeIndex,
        columns: &[Column],
        row: &Row,
        cell: &str,
    ) -> Result<Vec<Lead>> {
        let project = self.reader.project();
        let value = |column: &Column| {
            let text = columns
                .iter()
                .zip(row)
                .find(|(other, _)| other.name == column.name)
                .and_then(|(_, text)| text.as_deref());
            text.map_or("null".to_owned(), quote_literal)
        };
        let stable = self.stable_columns(node, columns.to_vec());
        let hashes = self.hashes(&format!("select {}", hash_of(&stable, value)))?;
        self.found =
            BTreeMap::from([(node, Wanted { columns: stable, hashes, caveats: Vec::new() })]);
        let start = Origin { node, column: cell.to_owned() };
        let feeding: Vec<_> =
            self.lineage.upstream(&start)?.into_iter().map(|link| link.at).chain([start]).collect();

        let mut leads = Vec::new();
        for index in project.graph.order().iter().rev().copied() {
            let Some(wanted) = self.found.remove(&index) else { continue };
            let (is_model, before) = (project.nodes[index].code.is_some(), self.found.len());
            if is_model
                && let Err(error) =
                    self.open(index, &Wanted { caveats: Vec::new(), ..wanted.clone() })
            {
                self.reader.session.cancel.check()?;
                self.dead_ends.push(format!("the trace stops here: {}", error.message));
            } else if is_model
                && self.found.len() == before
                && self.found.is_empty()
                && self.dead_ends.is_empty()
            {
                self.dead_ends.push("no row that it reads gives this one now".to_owned());
            }
            let query = self.query_for(index, &wanted)?;
            let columns: BTreeSet<_> =
                feeding.iter().filter(|at| at.node == index).map(|at| at.column.clone()).collect();
            leads.push(Lead {
                node: index,
                rows: self
                    .reader
                    .session
                    .run(&format!("select count(*) from ({query}\n)"), 1)?
                    .count()
                    .unwrap_or(0),
                columns: columns.into_iter().collect(),
                caveats: [wanted.caveats, std::mem::take(&mut self.dead_ends)].concat(),
                arrival: self.arrival(index, &query),
                query,
            });
        }
        Ok(leads)
    }

    fn query_for(&self, node: NodeIndex, wanted: &Wanted) -> Result<String> {
        let described = &self.reader.project().nodes[node];
        let rows = match described.is_stored() || described.code.is_none() {
            true => self.lineage.rows_of(node)?,
            false => self
                .reader
                .context(described)
                .compile()?
                .sql
                .trim_end()
                .trim_end_matches(';')
                .to_owned(),
        };
        Ok(format!("select * from (\n{rows}\n) where {}", wanted.condition(by_name)))
    }

    fn arrival(&self, node: NodeIndex, query: &str) -> Option<String> {
        let node = &self.reader.project().nodes[node];
        if node.resource == Resource::Seed {
            return Some(format!("loaded from {}", node.file.path));
        }
        let loads = node.relation.sibling("_dlt_loads");
        let sql = format!(
            "select string_agg('load ' || load_id || ' at ' || date_trunc('second', inserted_at), ', ' order by inserted_at desc)
            from (from {loads} where load_id in (select _dlt_load_id from ({query})) order by inserted_at desc limit 3)"
        );
        // Only a table that a load made has these.
        let brought =
            (node.resource == Resource::Source).then(|| self.reader.session.run(&sql, 1))?.ok()?;
        brought
            .rows
            .into_iter()
            .flatten()
            .next()?
            .into_text()
            .map(|loads| format!("brought by {loads}"))
    }

    /// Those of a node's stored columns that its SQL would give again.
    fn stable_columns(&mut self, node: NodeIndex, mut columns: Vec<Column>) -> Vec<Column> {
        let described = &self.reader.project().nodes[node];
        let sql =
            described.code.as_ref().and_then(|_| self.reader.context(described).compile().ok());
        if let Some(sql) = sql.map(|compiled| compiled.sql.clone())
            && let Ok((tree, given)) =
                self.syntax.parse(&sql).and_then(|tree| Ok((tree, self.syntax.describe(&sql)?)))
        {
            let (shape, _) = self.lineage.resolve(node, &tree);
            let is_volatile =
                |column: &Column| shape.get(&column.name).is_some_and(|output| output.is_volatile);
            columns.retain(|column| {
                given.iter().any(|other| other.is_named(&column.name)) && !is_volatile(column)
            });
        }
        columns
    }

    fn hashes(&self, query: &str) -> Result<BTreeSet<u64>> {
        Ok(self
            .reader
            .session
            .run(query, MOST_ROWS)?
            .rows
            .iter()
            .filter_map(|row| row[0].as_count())
            .collect())
    }

    /// Finds the rows of a node's parents behind some of its own.
    fn open(&mut self, node: NodeIndex, wanted: &Wanted) -> Result<()> {
        self.current = node;
        let sql = &self.reader.context(&self.reader.project().nodes[node]).compile()?.sql;
        self.query(
            &self.syntax.parse(sql)?,
            &[],
            &self.syntax.describe(&format!("select * from (\n{sql}\n)"))?,
            wanted,
        )
    }

    /// `outputs` are the query's columns, under the names that `wanted` uses.
    fn query(
        &mut self,
        query: &Json,
        outer: &[Json],
        outputs: &[Column],
        wanted: &Wanted,
    ) -> Result<()> {
        let query = within(outer, query.clone());
        let ctes = syntax::ctes(&query);
        match (name(&query["type"]), name(&query["setop_type"])) {
            ("SELECT_NODE", _) => self.select(&query, outputs, wanted),
            ("SET_OPERATION_NODE", "UNION_BY_NAME") => {
                items(&query["children"]).iter().try_for_each(|branch| {
                    let own =
                        self.syntax.describe(&self.syntax.print(&within(ctes, branch.clone()))?)?;
                    self.query(branch, ctes, &own, wanted)
                })
            }
            ("SET_OPERATION_NODE", operation) => {
                let contributing = if operation == "EXCEPT" { 1 } else { usize::MAX };
                items(&query["children"])
                    .iter()
                    .take(contributing)
                    .try_for_each(|branch| self.query(branch, ctes, outputs, wanted))
            }
            _ => Err(Diagnostic::error("a recursive query cannot be traced")),
        }
    }

    fn select(&mut self, select: &Json, outputs: &[Column], wanted: &Wanted) -> Result<()> {
        let mut select = select.clone();
        // Rows that are alike are all origins, whichever of them `distinct` or `limit` kept.
        select["modifiers"] = Json::Array(Vec::new());
        let clauses =
            [&select["select_list"], &select["having"]].into_iter().flat_map(syntax::expressions);
        let clauses: Vec<_> = clauses.collect();
        let is_grouped = !items(&select["group_expressions"]).is_empty()
            || select["aggregate_handling"] == "FORCE_AGGREGATES"
            || clauses.iter().any(|it| {
                it["class"] == "FUNCTION" && self.aggregates.contains(name(&it["function_name"]))
            });
        let window = clauses
            .iter()
            .find(|it| it["class"] == "WINDOW")
            .map(|window| window["partitions"].clone());

        let label = self.reader.project().nodes[self.current].label();
        let (carried, caveat) = match (is_grouped, &window) {
            (true, _) => ("list(%)", Some(format!("{label} aggregates: this is the whole group"))),
            (false, Some(_)) => (
                "list(%) over ()",
                Some(format!("{label} has a window: this is the whole partition")),
            ),
            (false, None) => ("[%]", None),
        };
        let mut inputs = Vec::new();
        name_inputs(&mut select["from_table"], &mut inputs);
        let ctes = syntax::ctes(&select);
        for (alias, table) in inputs {
            let rows = self.syntax.select("*", &table, ctes)?;
            // An input that reads those beside it, as `unnest` does, has no rows of its own.
            let Ok(all) = self.syntax.describe(&rows) else { continue };
            let node = cte_named(&table, ctes)
                .is_none()
                .then(|| self.lineage.node_of(self.current, &table))
                .flatten();
            let columns = match node {
                Some(node) => self.stable_columns(node, all.clone()),
                None => {
                    let (shape, _) = self.lineage.resolve(self.current, &self.syntax.parse(&rows)?);
                    all.iter()
                        .filter(|column| !shape.get(&column.name).is_some_and(|it| it.is_volatile))
                        .cloned()
                        .collect()
                }
            };

            let hash = hash_of(&columns, |column| {
                format!("{}.{}", quote_identifier(&alias), by_name(column))
            });
            let mut extra = self
                .syntax
                .parse(&format!("select {}", carried.replace('%', &hash)))?["select_list"][0]
                .take();
            if let Some(partitions) = window.as_ref().filter(|_| !is_grouped) {
                extra["partitions"] = partitions.clone();
            }
            let mut carrying = select.clone();
            carrying["select_list"] =
                items(&select["select_list"]).iter().cloned().chain([extra]).collect();
            let names: String = (0..outputs.len()).map(|at| format!("c{at}, ")).collect();
            let position = |column: &Column| {
                outputs
                    .iter()
                    .position(|other| same_name(&other.name, &column.name))
                    .map_or("null".to_owned(), |at| format!("c{at}"))
            };
            let hashes = self.hashes(&format!(
                "select distinct unnest(origins) from ({}) as traced({names}origins) where {}",
                self.syntax.print(&carrying)?,
                wanted.condition(position)
            ))?;
            let cut = (hashes.len() == MOST_ROWS)
                .then(|| format!("only {MOST_ROWS} of the rows are followed"));
            let next = Wanted { columns, hashes, caveats: wanted.caveats.clone() }
                .noting(caveat.clone())
                .noting(cut);
            if !next.hashes.is_empty() {
                self.input(&table, ctes, node, &all, next)?;
            }
        }
        Ok(())
    }

    fn input(
        &mut self,
        table: &Json,
        ctes: &[Json],
        node: Option<NodeIndex>,
        outputs: &[Column],
        wanted: Wanted,
    ) -> Result<()> {
        match (node, cte_named(table, ctes), name(&table["type"])) {
            (Some(node), ..) => {
                let known = self
                    .found
                    .entry(node)
                    .or_insert_with(|| Wanted { columns: wanted.columns, ..Wanted::default() });
                known.hashes.extend(wanted.hashes);
                *known = wanted
                    .caveats
                    .into_iter()
                    .fold(std::mem::take(known), |known, caveat| known.noting(Some(caveat)));
            }
            (_, Some(at), _) => {
                self.query(&ctes[at]["value"]["query_node"], &ctes[..at], outputs, &wanted)?
            }
            (.., "SUBQUERY") => self.query(&table["subquery"]["node"], ctes, outputs, &wanted)?,
            (.., "PIVOT") => self.dead_ends.push("a pivot cannot be traced".to_owned()),
            (.., "EXPRESSION_LIST") => self.dead_ends.push("it has values of its own".to_owned()),
            _ => self.dead_ends.push("it reads data from outside the project".to_owned()),
        }
        Ok(())
    }
}

/// Lists the tables that give a `from` clause its columns, giving a name to any that has none.
fn name_inputs(table: &mut Json, inputs: &mut Vec<(String, Json)>) {
    match name(&table["type"]) {
        "EMPTY" => {}
        "JOIN" => {
            name_inputs(&mut table["left"], inputs);
            if !matches!(name(&table["join_type"]), "SEMI" | "ANTI") {
                name_inputs(&mut table["right"], inputs);
            }
        }
        _ => {
            let is_file = name(&table["table_name"]).contains(['.', '/']);
            let implied =
                Some(name(&table["table_name"])).filter(|name| !name.is_empty() && !is_file);
            let own = Some(name(&table["alias"]))
                .filter(|alias| !alias.is_empty())
                .or(implied)
                .map(str::to_owned);
            let alias = own.unwrap_or_else(|| {
                table["alias"] = format!("input_{}", inputs.len()).into();
                name(&table["alias"]).to_owned()
            });
            inputs.push((alias, table.clone()));
        }
    }
}
