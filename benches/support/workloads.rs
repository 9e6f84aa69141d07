//! Projects that several cases use, each with the bare statements that do the same work.

use super::{Project, Result};

pub struct Workload {
    pub project: Project,
    /// For each model in order: its build and its two tests, as DuckDB alone would run them.
    pub bare: Vec<String>,
}

const LAYERS: usize = 5;

/// A query that gives this many orders.
pub fn orders(count: usize) -> String {
    format!(
        "select range as id, (hash(range) % {customers})::bigint as customer,
            (timestamp '2023-01-01' + to_minutes(range % 900000))::text as placed,
            ['New', ' paid', 'SENT '][range % 3 + 1] as status, (hash(range, 1) % 50000) / 100 as net
        from range({count})",
        customers = count / 10
    )
}

impl Workload {
    fn over(raw: &str) -> Result<Self> {
        let project = Project::new()?;
        project.database()?.execute_batch(&format!("create schema raw; {raw}"))?;
        let sources = "sources: [{name: raw, tables: [{name: orders}, {name: customers}]}]";
        project.write("models/sources.yml", sources)?;
        Ok(Self { project, bare: Vec::new() })
    }

    /// Adds a model whose `id` is tested. In `sql`, `@name` is a model and `raw.name` a source.
    fn model(&mut self, path: &str, kind: &str, sql: &str) -> Result<()> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let templated = |word: &str| match (word.strip_prefix('@'), word.strip_prefix("raw.")) {
            (Some(model), _) => format!("{{{{ ref('{model}') }}}}"),
            (_, Some(table)) => format!("{{{{ source('raw', '{table}') }}}}"),
            _ => word.to_owned(),
        };
        let code = sql.split(' ').map(templated).collect::<Vec<_>>().join(" ");
        let config = format!("{{{{ config(materialized='{kind}') }}}}");
        self.project.write(format!("models/{path}.sql"), format!("{config}\n{code}\n"))?;
        let columns = "[{name: id, data_tests: [unique, not_null]}]";
        let properties = format!("models: [{{name: {name}, columns: {columns}}}]");
        self.project.write(format!("models/{path}.yml"), properties)?;
        self.bare.push(format!(
            "create or replace {kind} {name} as {};
            select count(*) from {name} where id is null;
            select count(*) from (select id from {name} group by id having count(*) > 1);",
            sql.replace('@', "")
        ));
        Ok(())
    }

    /// Two staging tables and two marts over this many orders.
    pub fn shop(size: usize) -> Result<Self> {
        let mut shop = Self::over(&format!(
            "create table raw.orders as {};
            create table raw.customers as select range as id, 'Customer ' || range as name
            from range({})",
            orders(size),
            size / 10
        ))?;
        shop.model("customers", "table", "select id, upper(name) as name from raw.customers")?;
        shop.model(
            "orders",
            "table",
            "select id, customer, placed::timestamp as placed_at, lower(trim(status)) as status, net
            from raw.orders",
        )?;
        shop.model(
            "spending",
            "table",
            "select c.id, c.name, count(o.id) as bought, round(sum(o.net), 2) as spent
            from @customers c left join @orders o on o.customer = c.id group by all",
        )?;
        shop.model(
            "takings",
            "table",
            "select placed_at::date as id, round(sum(net), 2) as taken from @orders group by all",
        )?;
        Ok(shop)
    }

    /// This many models in layers of views and tables by turns. `model_L_N` joins two of layer L-1.
    pub fn layers(size: usize) -> Result<Self> {
        let mut graph = Self::over(&format!("create table raw.orders as {}", orders(1000)))?;
        let width = size / LAYERS;
        for (layer, n) in (0..LAYERS).flat_map(|layer| (0..width).map(move |n| (layer, n))) {
            let sql = match layer.checked_sub(1) {
                None => format!("select id, net + {n} as net from raw.orders"),
                Some(below) => format!(
                    "select a.id, (a.net + b.net) / 2 as net
                    from @model_{below}_{n} a join @model_{below}_{} b using (id)",
                    (n * 7 + 3 * layer) % width
                ),
            };
            let kind = if layer % 2 == 0 { "view" } else { "table" };
            graph.model(&format!("layer_{layer}/model_{layer}_{n}"), kind, &sql)?;
        }
        Ok(graph)
    }
}
