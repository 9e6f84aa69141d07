//! Follows each column of one query back to the columns of the tables that it reads.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::Origin;
use super::scope::{Input, Output, Scope, Shape};
use crate::inspect::syntax::{self, name, names, same_name};
use crate::project::config::items;

/// Functions that give another value each time a query runs. Some are written with no brackets.
#[rustfmt::skip]
const VOLATILE: [&str; 15] = [
    "now", "today", "random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "nextval", "current_date", "current_time",
    "current_timestamp", "localtime", "localtimestamp", "get_current_timestamp", "transaction_timestamp",
];

/// What lies outside the query.
pub trait Tables {
    /// The columns of a table, a file or a table function, if they can be known.
    fn shape(&mut self, table: &Json) -> Option<Shape>;

    /// The same columns as those of a node, if this common table expression stands for one.
    fn inlined(&mut self, _name: &str, shape: Shape) -> Shape {
        shape
    }
}

pub struct Resolver<'a> {
    tables: &'a mut dyn Tables,
    ctes: Vec<(String, Shape)>,
    /// The enclosing selects, the innermost last.
    scopes: Vec<Scope>,
    /// The columns that the query names anywhere, in a filter or a join too.
    pub named: BTreeSet<Origin>,
}

impl<'a> Resolver<'a> {
    pub fn new(tables: &'a mut dyn Tables) -> Self {
        Self { tables, ctes: Vec::new(), scopes: Vec::new(), named: BTreeSet::new() }
    }

    pub fn query(&mut self, query: &Json) -> Shape {
        let outer = self.ctes.len();
        for cte in syntax::ctes(query) {
            let (key, body) = (name(&cte["key"]), &cte["value"]);
            let shape = self.cte(key, &body["query_node"], &body["aliases"]);
            self.ctes.push((key.to_owned(), self.tables.inlined(key, shape)));
        }
        let shape = match name(&query["type"]) {
            "SELECT_NODE" => self.select(query),
            "SET_OPERATION_NODE" => {
                let branches: Vec<_> =
                    items(&query["children"]).iter().map(|branch| self.query(branch)).collect();
                let combine = |mut all: Shape, next| {
                    match name(&query["setop_type"]) {
                        "EXCEPT" => {}
                        "UNION_BY_NAME" => all.unite_by_name(next),
                        _ => all.unite(next),
                    }
                    all
                };
                branches.into_iter().reduce(combine).unwrap_or_default()
            }
            _ => Shape::unknown(),
        };
        self.ctes.truncate(outer);
        shape
    }

    fn cte(&mut self, key: &str, body: &Json, aliases: &Json) -> Shape {
        if body["type"] != "RECURSIVE_CTE_NODE" {
            return self.query(body).into_table(aliases);
        }
        // Each round can carry an origin on to one more column.
        let mut shape = self.query(&body["left"]).into_table(aliases);
        for _ in 0..=shape.columns.len() {
            self.ctes.push((key.to_owned(), shape.clone()));
            shape.unite(self.query(&body["right"]));
            self.ctes.pop();
        }
        shape
    }

    fn select(&mut self, select: &Json) -> Shape {
        self.scopes.push(Scope::default());
        let everything = self.table(&select["from_table"]);
        self.scope().everything = everything;
        let mut shape = Shape::default();
        for item in items(&select["select_list"]) {
            let selected = self.item(item);
            let aliased = selected.columns.iter().filter(|_| !name(&item["alias"]).is_empty());
            self.scope().aliases.extend(aliased.cloned().collect::<Vec<_>>());
            shape.append(selected);
        }
        for clause in ["where_clause", "group_expressions", "having", "qualify", "modifiers"] {
            self.expression(&select[clause]);
        }
        self.scopes.pop();
        shape
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("only a select has tables and expressions")
    }

    /// Brings a `from` clause into scope, and gives what `*` means for it.
    fn table(&mut self, table: &Json) -> Shape {
        let (shape, own_name) = match name(&table["type"]) {
            "EMPTY" => return Shape::default(),
            "JOIN" => return self.join(table),
            "SUBQUERY" => (self.query(&table["subquery"]["node"]), ""),
            "BASE_TABLE" => {
                let own_name = name(&table["table_name"]);
                let is_it = |(key, _): &&(String, Shape)| {
                    same_name(key, own_name) && name(&table["schema_name"]).is_empty()
                };
                let cte = self.ctes.iter().rfind(is_it).map(|(_, shape)| shape.clone());
                (cte.or_else(|| self.tables.shape(table)).unwrap_or_else(Shape::unknown), own_name)
            }
            "EXPRESSION_LIST" => {
                let mut rows = Vec::new();
                for row in items(&table["values"]) {
                    let cell = |(at, value)| self.expression(value).named(&format!("col{at}"));
                    rows.push(Shape::of(items(row).iter().enumerate().map(cell).collect()));
                }
                (
                    rows.into_iter()
                        .reduce(|mut all, row| {
                            all.unite(row);
                            all
                        })
                        .unwrap_or_default(),
                    "",
                )
            }
            "TABLE_FUNCTION" => {
                (self.table_function(table), name(&table["function"]["function_name"]))
            }
            _ => (Shape::unknown(), ""),
        };
        let shape = shape.into_table(&table["column_name_alias"]);
        let alias =
            Some(name(&table["alias"])).filter(|alias| !alias.is_empty()).unwrap_or(own_name);
        self.scope().inputs.push(Input { alias: alias.to_owned(), shape: shape.clone() });
        shape
    }

    /// One that reads the tables beside it, as `unnest(tags)` does, has its arguments' origins.
    fn table_function(&mut self, table: &Json) -> Shape {
        if let Some(shape) = self.tables.shape(table) {
            return shape;
        }
        let mut beside = Shape::default();
        self.scope().inputs.iter().for_each(|input| beside.append(input.shape.clone()));
        self.scope().everything = beside;
        let value = self.expression(&table["function"]["arguments"]);
        let listed: Vec<_> =
            names(&table["column_name_alias"]).map(|alias| value.clone().named(alias)).collect();
        match name(&table["function"]["function_name"]) {
            "unnest" if listed.is_empty() => Shape::of(vec![value.named("unnest")]),
            "unnest" => Shape::of(listed),
            _ => Shape { columns: listed, is_open: true },
        }
    }

    fn join(&mut self, join: &Json) -> Shape {
        let mut left = self.table(&join["left"]);
        self.scope().everything = left.clone();
        let visible = self.scope().inputs.len();
        let mut right = self.table(&join["right"]);
        let mut both = left.clone();
        both.append(right.clone());
        self.scope().everything = both;
        self.expression(&join["condition"]);

        let shared: Vec<_> = match name(&join["ref_type"]) {
            "NATURAL" => left
                .columns
                .iter()
                .map(|it| it.name.clone())
                .filter(|it| right.position(it).is_some())
                .collect(),
            _ => names(&join["using_columns"]).map(str::to_owned).collect(),
        };
        let kind = name(&join["join_type"]);
        for key in &shared {
            let other =
                right.position(key).map_or_else(Output::unknown, |at| right.columns.remove(at));
            self.named.extend(other.origins.iter().cloned());
            let Some(kept) = left.position(key).map(|at| &mut left.columns[at]) else { continue };
            self.named.extend(kept.origins.iter().cloned());
            match kind {
                "RIGHT" => *kept = other.named(key),
                "FULL" | "OUTER" => kept.absorb(other),
                _ => {}
            }
        }
        if matches!(kind, "SEMI" | "ANTI") {
            self.scope().inputs.truncate(visible);
        } else {
            left.append(right);
        }
        left
    }

    /// The columns that one entry of a select list gives.
    fn item(&mut self, item: &Json) -> Shape {
        if item["class"] == "STAR" {
            return self.star(item);
        }
        let output = self.expression(item);
        if syntax::expressions(item).iter().any(|inner| inner["class"] == "STAR") {
            return Shape::unknown();
        }
        let implied = names(&item["column_names"]).last().unwrap_or_default();
        Shape::of(vec![output.named(
            Some(name(&item["alias"])).filter(|alias| !alias.is_empty()).unwrap_or(implied),
        )])
    }

    fn star(&mut self, star: &Json) -> Shape {
        let owner = name(&star["relation_name"]);
        let scope = self.scope();
        let mut shape = if owner.is_empty() {
            scope.everything.clone()
        } else {
            scope.input(owner).cloned().unwrap_or_else(Shape::unknown)
        };
        if !items(&star["qualified_exclude_list"]).is_empty() || !name(&star["alias"]).is_empty() {
            return Shape::unknown();
        }
        if !star["expr"].is_null() {
            let pattern = star["expr"]["literal"]["text"]
                .as_str()
                .and_then(|pattern| fancy_regex::Regex::new(pattern).ok());
            let Some(pattern) = pattern else { return Shape::unknown() };
            shape.columns.retain(|column| pattern.is_match(&column.name).unwrap_or(false));
        }
        for excluded in names(&star["exclude_list"]) {
            let removed = shape.columns.extract_if(.., |column| same_name(&column.name, excluded));
            self.named.extend(removed.flat_map(|column| column.origins));
        }
        for entry in items(&star["replace_list"]) {
            let (key, value) = (name(&entry["key"]), self.expression(&entry["value"]));
            shape
                .position(key)
                .into_iter()
                .for_each(|at| shape.columns[at] = value.clone().named(key));
        }
        // All are found first, since two may swap names.
        let renames = items(&star["rename_list"]).iter();
        let renames = renames.filter_map(|it| {
            Some((shape.position(name(&it["key"]["column"]))?, name(&it["value"])))
        });
        for (at, new) in renames.collect::<Vec<_>>() {
            self.named.extend(shape.columns[at].origins.iter().cloned());
            new.clone_into(&mut shape.columns[at].name);
        }
        shape
    }

    /// All that the values of an expression, or of a list of them, come from.
    fn expression(&mut self, tree: &Json) -> Output {
        let mut output = Output::default();
        let fields = match tree {
            Json::Object(fields) => fields,
            Json::Array(inner) => {
                inner.iter().for_each(|inner| output.absorb(self.expression(inner)));
                return output;
            }
            _ => return output,
        };
        match name(&tree["class"]) {
            "COLUMN_REF" => {
                return self
                    .column(&names(&tree["column_names"]).collect::<Vec<_>>())
                    .unwrap_or_else(Output::unknown);
            }
            "POSITIONAL_REFERENCE" => {
                let at = tree["index"].as_u64().and_then(|number| (number as usize).checked_sub(1));
                return at
                    .and_then(|at| self.scope().everything.columns.get(at).cloned())
                    .unwrap_or_else(Output::unknown);
            }
            "SUBQUERY" => {
                let inner = self.query(&tree["subquery"]["node"]);
                if tree["subquery_type"] != "EXISTS" {
                    output.absorb(inner.whole_row());
                }
                output.absorb(self.expression(&tree["child"]));
                return output;
            }
            "LAMBDA" => return self.lambda(tree),
            "FUNCTION" => {
                output.is_volatile = VOLATILE.contains(&name(&tree["function_name"]));
                // In `name.lower()` the column stands where a schema would.
                let path: Vec<_> = names(&tree["qualified_name"]["path"]).collect();
                let receiver = path
                    .split_last()
                    .filter(|(_, before)| !before.is_empty())
                    .and_then(|(_, before)| self.column(before));
                receiver.into_iter().for_each(|receiver| output.absorb(receiver));
            }
            _ => {}
        }
        fields.values().for_each(|inner| output.absorb(self.expression(inner)));
        output
    }

    /// `a -> b` is a function of `a`, unless `a` is a column of JSON.
    fn lambda(&mut self, lambda: &Json) -> Output {
        let parameters = syntax::expressions(&lambda["lhs"])
            .into_iter()
            .filter_map(|inner| names(&inner["column_names"]).last());
        let parameters: Vec<_> =
            parameters.map(|parameter| Output::default().named(parameter)).collect();
        if lambda["syntax_type"] == "SINGLE_ARROW" && lambda["expr"]["class"] == "CONSTANT" {
            return self.expression(&lambda["lhs"]);
        }
        self.scopes.push(Scope { everything: Shape::of(parameters), ..Scope::default() });
        let output = self.expression(&lambda["expr"]);
        self.scopes.pop();
        output
    }

    fn column(&mut self, path: &[&str]) -> Option<Output> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.find(path));
        let keyword = || matches!(path, [word] if VOLATILE.contains(&&*word.to_lowercase()));
        let found = found
            .or_else(|| keyword().then(|| Output { is_volatile: true, ..Output::default() }))?;
        self.named.extend(found.origins.iter().cloned());
        Some(found)
    }
}
