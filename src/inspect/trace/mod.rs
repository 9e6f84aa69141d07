//! From a row back to the rows that made it: in each parent, down to the sources.
//!
//! Each select is run again with the rows of one of its inputs carried along, and is kept to the
//! rows that are being traced. So the answer is exact wherever one row comes of one row.

mod walk;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::wanted::{Wanted, by_name, hash_of};
use super::lineage::{Lineage, Origin};
use super::syntax::Syntax;
use super::{Reader, Row};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{NodeIndex, Resource};
use crate::warehouse::{Column, embedded, quote_literal};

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
        let reading = reader.session.dialect.reading;
        if !reading.is_duckdb() {
            let message = format!("rows cannot be traced on {}", reading.engine());
            return Err(Diagnostic::warning(message)
                .note("a trace runs each query again in a form that only DuckDB takes")
                .hint("follow the column's lineage, or switch to a DuckDB target"));
        }
        // Listing them takes longer than most traces do.
        static AGGREGATES: OnceLock<BTreeSet<String>> = OnceLock::new();
        let aggregates = match AGGREGATES.get() {
            Some(known) => known,
            None => {
                let listed = reader.session.query(embedded::AGGREGATES)?;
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
        let Some(subject) = project.subject_of(&project.nodes[test]) else {
            return Ok(None);
        };
        self.open(test, &Wanted::default())?;
        let wanted = std::mem::take(&mut self.found).remove(&subject);
        wanted.map(|wanted| Ok((subject, self.query_for(subject, &wanted)?))).transpose()
    }

    /// The row's own node first, then those that the cell's value comes from, then the others.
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
        // The value's own way comes first, and then the rows that only joined it.
        leads.sort_by_key(|lead| lead.columns.is_empty());
        Ok(leads)
    }

    fn query_for(&self, node: NodeIndex, wanted: &Wanted) -> Result<String> {
        let described = &self.reader.project().nodes[node];
        let rows = match described.is_stored() || described.code.is_none() {
            true => self.lineage.stored_rows(node)?,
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
        let sql = embedded::load_times(&node.relation.sibling("_dlt_loads"), query);
        // Only a table that a load made has these.
        let brought =
            (node.resource == Resource::Source).then(|| self.reader.session.run(&sql, 1))?.ok()?;
        let moment = |at: usize| {
            let seconds = brought.rows.first()?.get(at)?.as_count()?;
            let moment = Timestamp::from_second(seconds.try_into().ok()?).ok()?;
            let local = moment.to_zoned_datetime(TimeZone::system());
            Some(local.strftime("%Y-%m-%d at %H:%M").to_string())
        };
        Some(match (moment(0)?, moment(1)?) {
            (first, last) if first == last => format!("loaded on {first}"),
            (first, last) => format!("loaded between {first} and {last}"),
        })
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
        self.query(&self.syntax.parse(sql)?, &[], &self.syntax.describe_as_table(sql)?, wanted)
    }
}
