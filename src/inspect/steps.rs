//! A model one common table expression at a time, and the joins that change its number of rows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use super::Source;
use super::syntax::{self, Syntax, name};
use crate::compile::{CTE_PREFIX, Compiled, Session};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::project::config::items;
use crate::sql::{self, Outline};
use crate::warehouse::{quote_identifier, table_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// `None` for the final select.
    pub name: Option<String>,
    pub location: Option<Location>,
    /// Gives its rows. Up to the step's end it is the compiled SQL, byte for byte.
    pub query: String,
}

impl Step {
    /// Why the query's joins get no warnings, whatever they do to its rows.
    pub fn unchecked_joins(&self, session: &Session) -> Option<String> {
        let reading = session.dialect.reading;
        let applies = !reading.is_duckdb() && sql::mentions(&self.query, &["join"]);
        applies.then(|| {
            format!("on {}, joins are not checked for lost or multiplied rows", reading.engine())
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    pub rows: u64,
    /// To compute it and all that it reads.
    pub elapsed: Duration,
    pub joins: Vec<JoinEffect>,
}

/// What a join does to the rows on its left.
#[derive(Clone, Debug, PartialEq)]
pub struct JoinEffect {
    pub location: Option<Location>,
    pub before: u64,
    /// The rows that found no match, and are lost.
    pub dropped: u64,
    /// The extra rows that come of matching more than once.
    pub multiplied: u64,
}

impl JoinEffect {
    pub fn warning(&self) -> Diagnostic {
        let effects = [
            (self.multiplied > 0).then(|| format!("multiplies rows (+{})", self.multiplied)),
            (self.dropped > 0).then(|| format!("drops {} of {} rows", self.dropped, self.before)),
        ];
        let effects = effects.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        Diagnostic {
            location: self.location.clone(),
            ..Diagnostic::warning(format!("a join {effects}"))
        }
    }
}

pub struct Steps {
    compiled: Arc<Compiled>,
    pub steps: Vec<Step>,
}

impl Steps {
    pub fn of(compiled: &Arc<Compiled>) -> Self {
        let sql = compiled.sql.trim_end().trim_end_matches(';');
        let ctes = Outline::at(sql, sql.len()).ctes;
        let named = ctes.iter().filter_map(|cte| {
            let name = &sql[cte.name.clone()];
            let query = format!("{}\nselect * from {name}", sql.get(..cte.end)?);
            // An ephemeral parent is a model of its own.
            let is_own = !name.trim_matches('"').starts_with(CTE_PREFIX);
            is_own.then(|| Step {
                name: Some(name.to_owned()),
                location: compiled.locate(cte.name.start),
                query,
            })
        });
        let rest = sql.get(ctes.last().map_or(0, |last| last.end)..).unwrap_or_default();
        let start = sql.len() - rest.len()
            + sql::statement_spans(rest).first().map_or(0, |span| span.start);
        let last = Step { name: None, location: compiled.locate(start), query: sql.to_owned() };
        Self { compiled: Arc::clone(compiled), steps: named.chain([last]).collect() }
    }

    pub fn measure(&self, session: &Session, step: &Step) -> Result<Measured> {
        let described = Source::within(session, &self.compiled, step.query.clone())?;
        // Asking for more than the count keeps the warehouse from skipping the step's own work.
        let counts =
            described.columns.iter().map(|it| format!(", count({})", quote_identifier(&it.name)));
        let rows = table_of(&step.query, &described.columns);
        let statement = format!("select count(*){} from {rows}", counts.collect::<String>());
        let started = Instant::now();
        let counted = described.run(session, &statement)?;
        let (elapsed, mut joins) = (started.elapsed(), Vec::new());
        // Joins are counted by queries made from the tree, which only DuckDB can run.
        if session.dialect.reading.is_duckdb()
            && let Ok(whole) = Syntax(session).parse(&step.query)
        {
            let (own, outer) =
                match syntax::ctes(&whole).split_last().filter(|_| step.name.is_some()) {
                    Some((own, outer)) => (&own["value"]["query_node"], outer),
                    None => (&whole, [].as_slice()),
                };
            self.query_joins(session, own, outer, &mut joins);
        }
        session.cancel.check()?;
        Ok(Measured { rows: counted.count().unwrap_or(0), elapsed, joins })
    }

    fn query_joins(
        &self,
        session: &Session,
        query: &Json,
        outer: &[Json],
        found: &mut Vec<JoinEffect>,
    ) {
        let ctes = [outer, syntax::ctes(query)].concat();
        items(&query["children"])
            .iter()
            .for_each(|branch| self.query_joins(session, branch, &ctes, found));
        self.table_joins(session, &query["from_table"], &ctes, found);
        found.extend(self.cross_effect(session, query, &ctes));
    }

    fn table_joins(
        &self,
        session: &Session,
        table: &Json,
        ctes: &[Json],
        found: &mut Vec<JoinEffect>,
    ) {
        match name(&table["type"]) {
            "SUBQUERY" => self.query_joins(session, &table["subquery"]["node"], ctes, found),
            "JOIN" => {
                ["left", "right"]
                    .iter()
                    .for_each(|side| self.table_joins(session, &table[side], ctes, found));
                found.extend(
                    self.effect(session, table, ctes)
                        .filter(|effect| effect.dropped + effect.multiplied > 0),
                );
            }
            _ => {}
        }
    }

    /// The condition of a cross join, if it has one, is part of the `where` clause. So it is only
    /// known to be at fault when more rows are left than there were.
    fn cross_effect(&self, session: &Session, query: &Json, ctes: &[Json]) -> Option<JoinEffect> {
        let mut joins =
            std::iter::successors(Some(&query["from_table"]), |table| table.get("left"));
        let join = joins
            .find(|it| it["ref_type"] == "CROSS" && it["right"]["type"] != "TABLE_FUNCTION")?;
        let syntax = Syntax(session);
        let mut filtered =
            syntax.parse(&syntax.select("count(*)", &query["from_table"], ctes).ok()?).ok()?;
        filtered["where_clause"] = query["where_clause"].clone();
        let after = session.run(&syntax.print(&filtered).ok()?, 1).ok()?.count()?;
        let before = count(session, &join["left"], ctes)?;
        (after > before).then(|| JoinEffect {
            location: self.locate(&join["right"]),
            before,
            dropped: 0,
            multiplied: after - before,
        })
    }

    fn locate(&self, tree: &Json) -> Option<Location> {
        self.compiled.locate(tree["query_location"].as_u64()? as usize)
    }

    /// `None` for a join that has no condition, is there to filter, or that cannot stand alone.
    fn effect(&self, session: &Session, join: &Json, ctes: &[Json]) -> Option<JoinEffect> {
        let kind = name(&join["join_type"]);
        if !matches!(name(&join["ref_type"]), "REGULAR" | "NATURAL")
            || matches!(kind, "SEMI" | "ANTI")
        {
            return None;
        }
        let count_as = |kind: &str| {
            let mut variant = join.clone();
            variant["join_type"] = kind.into();
            count(session, &variant, ctes)
        };
        let (before, matched, pairs) =
            (count(session, &join["left"], ctes)?, count_as("SEMI")?, count_as("INNER")?);
        Some(JoinEffect {
            location: self.locate(join),
            before,
            dropped: if matches!(kind, "INNER" | "RIGHT") {
                before.saturating_sub(matched)
            } else {
                0
            },
            multiplied: pairs.saturating_sub(matched),
        })
    }
}

fn count(session: &Session, table: &Json, ctes: &[Json]) -> Option<u64> {
    session.run(&Syntax(session).select("count(*)", table, ctes).ok()?, 1).ok()?.count()
}
