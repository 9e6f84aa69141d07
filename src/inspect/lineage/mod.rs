//! Column lineage across the project, from each node's syntax tree and the catalog.

mod resolve;
mod scope;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value as Json;

use self::resolve::{Resolver, Tables};
pub(super) use self::scope::{Output, Shape};
use super::Reader;
use super::syntax::{Syntax, name, same_name};
use crate::compile::{CTE_PREFIX, cte_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Node, NodeIndex, Project, Resource};
use crate::warehouse::Relation;

/// A column of a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub node: NodeIndex,
    pub column: String,
}

/// A column that another's values come from, or go to.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub at: Origin,
    /// Upstream: not all of its own origins are known. Downstream: it may or may not be reached.
    pub is_unknown: bool,
}

/// What one node's SQL says.
#[derive(Default)]
struct Analysis {
    shape: Shape,
    named: BTreeSet<Origin>,
}

/// Analyses each node once, when it is first needed.
pub struct Lineage<'a> {
    reader: &'a Reader,
    project: &'a Project,
    by_relation: HashMap<String, NodeIndex>,
    analyses: HashMap<NodeIndex, Arc<Analysis>>,
}

impl<'a> Lineage<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        let project = reader.project();
        // A seed that is also a source is known by the name that it is read under, in `node_of`.
        let stored = project.indices(|node| node.is_stored() || node.resource == Resource::Source);
        let by_relation =
            stored.map(|index| (project.nodes[index].relation.key(), index)).collect();
        Self { reader, project, by_relation, analyses: HashMap::new() }
    }

    /// The column as the node spells it, or why there is none.
    pub fn column(&mut self, node: NodeIndex, column: &str) -> Result<Origin> {
        let analysis = self.analysis(node);
        let known = analysis.shape.get(column).map(|found| found.name.as_str());
        let column = known.or(analysis.shape.is_open.then_some(column)).ok_or_else(|| {
            let names: Vec<_> =
                analysis.shape.columns.iter().map(|column| column.name.as_str()).collect();
            Diagnostic::error(format!(
                "{} has no column `{column}`",
                self.project.nodes[node].label()
            ))
            .hint(format!("it has {}", names.join(", ")))
            .suggest(column, names)
        })?;
        Ok(Origin { node, column: column.to_owned() })
    }

    /// The nearest first. The column itself is included only to say that it is unknown.
    pub fn upstream(&mut self, start: &Origin) -> Result<Vec<Link>> {
        let (mut links, mut seen) =
            (vec![Link { at: start.clone(), is_unknown: false }], BTreeSet::new());
        let mut next = 0;
        while let Some(at) = links.get(next).map(|link| link.at.clone()) {
            self.reader.session.cancel.check()?;
            let output = self
                .analysis(at.node)
                .shape
                .get(&at.column)
                .cloned()
                .unwrap_or_else(Output::unknown);
            links[next].is_unknown = output.is_unknown;
            let fresh = output.origins.into_iter().filter(|origin| seen.insert(origin.clone()));
            links.extend(fresh.map(|at| Link { at, is_unknown: false }));
            next += 1;
        }
        links.retain(|link| link.is_unknown || link.at != *start);
        Ok(links)
    }

    /// Parents before their children. A node whose columns cannot be listed has the column `*`.
    pub fn downstream(&mut self, start: &Origin) -> Result<Vec<Link>> {
        let (project, mut links) = (self.project, Vec::new());
        // For each column reached, whether that is in doubt.
        let mut reached = BTreeMap::from([(start.clone(), false)]);
        let below = project.graph.descendants([start.node], usize::MAX);
        for node in project.graph.order().iter().copied().filter(|node| below.contains(node)) {
            let reads_any = project
                .graph
                .parents(node)
                .any(|parent| reached.keys().any(|origin| origin.node == parent));
            if !reads_any || !project.nodes[node].resource.is_referable() {
                continue;
            }
            self.reader.session.cancel.check()?;
            let shape = &self.analysis(node).shape;
            for output in shape
                .columns
                .iter()
                .cloned()
                .chain(shape.is_open.then(|| Output::unknown().named("*")))
            {
                let doubt = |origin: &Origin| {
                    reached
                        .get(origin)
                        .or_else(|| reached.get(&Origin { column: "*".to_owned(), ..*origin }))
                };
                let through = output.origins.iter().filter_map(doubt).min().copied();
                if let Some(is_unknown) = through.or(output.is_unknown.then_some(true)) {
                    let at = Origin { node, column: output.name };
                    reached.insert(at.clone(), is_unknown);
                    links.push(Link { at, is_unknown });
                }
            }
        }
        Ok(links)
    }

    /// The models and tests that name a column, also where it reaches them through a `*`.
    pub fn users(&mut self, column: &Origin) -> Result<BTreeSet<NodeIndex>> {
        let (mut users, mut pending, project) =
            (BTreeSet::new(), vec![column.clone()], self.project);
        while let Some(column) = pending.pop() {
            for child in project.graph.children(column.node) {
                self.reader.session.cancel.check()?;
                let analysis = self.analysis(child);
                if analysis.named.contains(&column) {
                    users.insert(child);
                } else if let Some(passed) =
                    analysis.shape.get(&column.column).filter(|it| it.origins.contains(&column))
                {
                    pending.push(Origin { node: child, column: passed.name.clone() });
                }
            }
        }
        Ok(users)
    }

    /// The columns that a node has and `draft` of it would not, each with its users, if it has any.
    pub fn broken_by(
        &mut self,
        node: NodeIndex,
        draft: &Arc<Node>,
    ) -> Result<Vec<(String, BTreeSet<NodeIndex>)>> {
        let kept = self.syntax().describe(&self.reader.context(draft).compile()?.sql)?;
        let mut broken = Vec::new();
        for column in self
            .columns_of(node)
            .columns
            .into_iter()
            .filter(|old| !kept.iter().any(|new| new.is_named(&old.name)))
        {
            let users = self.users(&Origin { node, column: column.name.clone() })?;
            broken.extend((!users.is_empty()).then_some((column.name, users)));
        }
        Ok(broken)
    }

    fn syntax(&self) -> Syntax<'a> {
        Syntax(&self.reader.session)
    }

    fn analysis(&mut self, node: NodeIndex) -> Arc<Analysis> {
        if let Some(known) = self.analyses.get(&node) {
            return Arc::clone(known);
        }
        // This stands until the analysis is done, in case the node reads itself.
        let unknown = || Analysis { shape: Shape::unknown(), ..Analysis::default() };
        self.analyses.insert(node, Arc::new(unknown()));
        let analysis = Arc::new(self.analyse(node).unwrap_or_else(|_| unknown()));
        self.analyses.insert(node, Arc::clone(&analysis));
        analysis
    }

    fn analyse(&mut self, index: NodeIndex) -> Result<Analysis> {
        let node = &self.project.nodes[index];
        if node.code.is_none() {
            let columns =
                self.stored_names(index)?.into_iter().map(|name| Output::default().named(&name));
            return Ok(Analysis { shape: Shape::of(columns.collect()), ..Analysis::default() });
        }
        let sql = &self.reader.context(node).compile()?.sql;
        let (mut shape, named) = match self.syntax().parse(sql) {
            Ok(tree) => self.resolve(index, &tree),
            Err(_) => (Shape::unknown(), BTreeSet::new()),
        };
        // The warehouse has the last word on what the columns are.
        if let Ok(described) = self.syntax().describe_as_table(sql) {
            let lines_up = !shape.is_open && shape.columns.len() == described.len();
            let column = |(at, name): (usize, &str)| {
                let found = if lines_up { shape.columns.get(at) } else { shape.get(name) };
                found.cloned().unwrap_or_else(Output::unknown).named(name)
            };
            shape = Shape::of(
                described
                    .iter()
                    .map(|column| column.name.as_str())
                    .enumerate()
                    .map(column)
                    .collect(),
            );
        }
        if node.resource == Resource::Snapshot {
            let own = self
                .stored_names(index)
                .unwrap_or_default()
                .into_iter()
                .filter(|name| shape.get(name).is_none());
            shape.append(Shape::of(own.map(|name| Output::unknown().named(&name)).collect()));
        }
        Ok(Analysis { shape, named })
    }

    /// The columns of a query that belongs to `node`, and those that it names.
    pub(super) fn resolve(&mut self, node: NodeIndex, query: &Json) -> (Shape, BTreeSet<Origin>) {
        let mut tables = Parents { lineage: self, node };
        let mut resolver = Resolver::new(&mut tables);
        (resolver.query(query), resolver.named)
    }

    /// What a query reads when it reads the node.
    pub(super) fn stored_rows(&self, node: NodeIndex) -> Result<String> {
        Ok(format!(
            "select * from {}",
            self.reader.context(&self.project.nodes[node]).relation_of(node)?
        ))
    }

    fn stored_names(&self, node: NodeIndex) -> Result<Vec<String>> {
        Ok(self
            .syntax()
            .describe(&self.stored_rows(node)?)?
            .into_iter()
            .map(|column| column.name)
            .collect())
    }

    /// A node's columns as its readers see them, each its own origin.
    fn columns_of(&mut self, node: NodeIndex) -> Shape {
        let stored = self.stored_names(node).map(|names| {
            Shape::of(names.iter().map(|name| Output::default().named(name)).collect())
        });
        as_origin(node, stored.unwrap_or_else(|_| self.analysis(node).shape.clone()))
    }

    /// The node that a table in the SQL of `reader` stands for.
    pub(super) fn node_of(&self, reader: NodeIndex, table: &Json) -> Option<NodeIndex> {
        let (project, syntax) = (self.project, self.syntax());
        let (database, schema) = project.globals.target().warehouse.home();
        let part = |key: &str, home| {
            Some(name(&table[key])).filter(|part| !part.is_empty()).unwrap_or(home)
        };
        let key = Relation::new(
            part("catalog_name", database),
            part("schema_name", schema),
            name(&table["table_name"]),
        )
        .key();
        let mut bare = table.clone();
        (bare["alias"], bare["column_name_alias"]) = ("".into(), Json::Array(Vec::new()));
        let is_it = |parent: &NodeIndex| match project.nodes[*parent].field("external_sql").as_str()
        {
            Some(_) => {
                let theirs =
                    self.stored_rows(*parent).and_then(|rows| syntax.print(&syntax.parse(&rows)?));
                theirs.is_ok_and(|theirs| {
                    syntax.select("*", &bare, &[]).is_ok_and(|ours| ours == theirs)
                })
            }
            None => project.nodes[*parent].relation.key() == key,
        };
        // An ephemeral parent's own parents are read too.
        let read = project.graph.ancestors([reader], usize::MAX);
        project
            .graph
            .parents(reader)
            .chain(read)
            .find(is_it)
            .or_else(|| self.by_relation.get(&key).copied())
    }
}

fn as_origin(node: NodeIndex, mut shape: Shape) -> Shape {
    for column in &mut shape.columns {
        let origins = [Origin { node, column: column.name.clone() }].into();
        *column = Output {
            origins,
            is_volatile: column.is_volatile,
            ..Output::default().named(&column.name)
        };
    }
    shape
}

/// What lies outside one node's query.
struct Parents<'a, 'b> {
    lineage: &'a mut Lineage<'b>,
    node: NodeIndex,
}

impl Tables for Parents<'_, '_> {
    fn shape(&mut self, table: &Json) -> Option<Shape> {
        if let Some(node) = self.lineage.node_of(self.node, table) {
            return Some(self.lineage.columns_of(node));
        }
        let syntax = self.lineage.syntax();
        let columns = syntax.describe(&syntax.select("*", table, &[]).ok()?).ok()?;
        // Numbers that a function counts out come from nowhere. Any other data come from outside.
        let is_unknown = !["range", "generate_series", "unnest"]
            .contains(&name(&table["function"]["function_name"]));
        Some(Shape::of(
            columns
                .iter()
                .map(|column| Output { is_unknown, ..Output::default() }.named(&column.name))
                .collect(),
        ))
    }

    fn inlined(&mut self, key: &str, shape: Shape) -> Shape {
        if !key.starts_with(CTE_PREFIX) {
            return shape;
        }
        let project = self.lineage.project;
        let is_it =
            |node: &Node| node.is_ephemeral() && same_name(cte_name(node).trim_matches('"'), key);
        let found = project
            .graph
            .ancestors([self.node], usize::MAX)
            .into_iter()
            .find(|index| is_it(&project.nodes[*index]));
        found.into_iter().fold(shape, |shape, node| as_origin(node, shape))
    }
}
