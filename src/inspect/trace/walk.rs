//! Through one node's SQL: from some of its rows to those of each table that it reads.

use serde_json::Value as Json;

use super::wanted::{Wanted, by_name, hash_of};
use super::{MOST_ROWS, Tracer};
use crate::diagnostic::{Diagnostic, Result};
use crate::inspect::syntax::{self, Syntax, cte_named, name, same_name, within};
use crate::project::NodeIndex;
use crate::project::config::items;
use crate::warehouse::{Column, quote_identifier};

#[derive(Clone, Copy)]
struct Select<'a> {
    tree: &'a Json,
    /// Its columns, under the names that `wanted` uses.
    outputs: &'a [Column],
    wanted: &'a Wanted,
}

impl Select<'_> {
    /// A query for the items of a list that is selected besides, over the wanted rows.
    fn origins(&self, syntax: &Syntax, list: Json) -> Result<String> {
        let mut carrying = self.tree.clone();
        carrying["select_list"] =
            items(&self.tree["select_list"]).iter().cloned().chain([list]).collect();
        // Rows that are alike are all origins of the one that `distinct` kept, and order matters
        // only where it decides which rows are kept.
        let modifiers = items(&self.tree["modifiers"]);
        let is_distinct = |it: &Json| {
            it["type"] == "DISTINCT_MODIFIER" && items(&it["distinct_on_targets"]).is_empty()
        };
        if modifiers.iter().any(is_distinct)
            || modifiers.iter().all(|it| it["type"] == "ORDER_MODIFIER")
        {
            carrying["modifiers"] = Json::Array(Vec::new());
        }
        let names: String = (0..self.outputs.len()).map(|at| format!("c{at}, ")).collect();
        let position = |column: &Column| {
            let at = self.outputs.iter().position(|other| same_name(&other.name, &column.name));
            at.map_or("null".to_owned(), |at| format!("c{at}"))
        };
        Ok(format!(
            "select distinct unnest(origins) from ({}) as traced({names}origins) where {}",
            syntax.print(&carrying)?,
            self.wanted.condition(position)
        ))
    }
}

impl Tracer<'_> {
    /// `outputs` are the query's columns, under the names that `wanted` uses.
    pub(super) fn query(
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
        let select = &Select { tree: select, outputs, wanted };
        let clauses = [&select.tree["select_list"], &select.tree["having"]];
        let clauses: Vec<_> = clauses.into_iter().flat_map(syntax::expressions).collect();
        let is_aggregate = |it: &&Json| {
            it["class"] == "FUNCTION" && self.aggregates.contains(name(&it["function_name"]))
        };
        let is_grouped = !items(&select.tree["group_expressions"]).is_empty()
            || select.tree["aggregate_handling"] == "FORCE_AGGREGATES"
            || clauses.iter().any(is_aggregate);
        let window = clauses.iter().find(|it| it["class"] == "WINDOW").filter(|_| !is_grouped);

        let label = self.reader.project().nodes[self.current].label();
        let (carried, caveat) = match (is_grouped, window) {
            (true, _) => ("list(%)", Some(format!("{label} aggregates: this is the whole group"))),
            (_, Some(_)) => (
                "list(%) over ()",
                Some(format!("{label} has a window: this is the whole partition")),
            ),
            _ => ("[%]", None),
        };
        let (mut named, mut inputs) = (select.tree.clone(), Vec::new());
        name_inputs(&mut named["from_table"], &mut inputs);
        let (select, syntax) = (&Select { tree: &named, ..*select }, Syntax(self.syntax.0));
        for input in &inputs {
            self.follow(select, input, syntax::ctes(&named), caveat.clone(), &|hash| {
                let mut extra = syntax.expression(&carried.replace('%', hash))?;
                window.iter().for_each(|window| extra["partitions"] = window["partitions"].clone());
                Ok(extra)
            })?;
        }
        let subqueries = syntax::expressions(&select.tree["select_list"]).into_iter();
        for subquery in subqueries.filter(|it| it["class"] == "SUBQUERY") {
            if self.subquery(select, &subquery["subquery"]["node"], &label).is_err() {
                self.reader.session.cancel.check()?;
                self.dead_ends.push("it has a subquery that cannot be traced".to_owned());
            }
        }
        Ok(())
    }

    /// Follows a subquery of the select list, which may refer to the row that it stands in.
    fn subquery(&mut self, select: &Select, subquery: &Json, label: &str) -> Result<()> {
        if subquery["type"] != "SELECT_NODE" {
            return Err(Diagnostic::error("it is no plain select"));
        }
        let (mut inner, mut inputs, syntax) = (subquery.clone(), Vec::new(), Syntax(self.syntax.0));
        name_inputs(&mut inner["from_table"], &mut inputs);
        let ctes = [syntax::ctes(select.tree), syntax::ctes(subquery)].concat();
        let caveat = format!("a subquery of {label} reads these");
        inputs.iter().try_for_each(|input| {
            self.follow(select, input, &ctes, Some(caveat.clone()), &|hash| {
                let mut extra = syntax.expression(&format!("(select list({hash}))"))?;
                for clause in ["cte_map", "from_table", "where_clause"] {
                    extra["subquery"]["node"][clause] = inner[clause].clone();
                }
                Ok(extra)
            })
        })
    }

    /// Finds the rows of one input behind the wanted rows. Given an expression for the hash of an
    /// input's row, `carry` makes one for the list of those behind a row of the select.
    fn follow(
        &mut self,
        select: &Select,
        (alias, table): &(String, Json),
        ctes: &[Json],
        caveat: Option<String>,
        carry: &dyn Fn(&str) -> Result<Json>,
    ) -> Result<()> {
        let rows = self.syntax.select("*", table, ctes)?;
        // An input that reads those beside it, as `unnest` does, has no rows of its own.
        let Ok(all) = self.syntax.describe(&rows) else { return Ok(()) };
        let node = cte_named(table, ctes)
            .is_none()
            .then(|| self.lineage.node_of(self.current, table))
            .flatten();
        let columns = match node {
            Some(node) => self.stable_columns(node, all.clone()),
            None => {
                let (shape, _) = self.lineage.resolve(self.current, &self.syntax.parse(&rows)?);
                let is_stable =
                    |column: &&Column| !shape.get(&column.name).is_some_and(|it| it.is_volatile);
                all.iter().filter(is_stable).cloned().collect()
            }
        };
        let hash =
            hash_of(&columns, |column| format!("{}.{}", quote_identifier(alias), by_name(column)));
        let hashes = self.hashes(&select.origins(&self.syntax, carry(&hash)?)?)?;
        let cut = (hashes.len() == MOST_ROWS)
            .then(|| format!("only {MOST_ROWS} of the rows are followed"));
        let next = Wanted { columns, hashes, caveats: select.wanted.caveats.clone() }
            .noting(caveat)
            .noting(cut);
        if next.hashes.is_empty() { Ok(()) } else { self.input(table, ctes, node, &all, next) }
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
