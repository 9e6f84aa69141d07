//! Projects, and an engine in miniature that answers requests about them.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::Location;
use crate::engine::protocol::{
    Answer, Candidate, ChangeKind, Checked, ColumnInfo, Details, Event, Freshness, Kind,
    LoadedTable, NodeId, NodeOverview, NodeState, Overview, PAGE, Question, Request, ResourceState,
    Rows, SchemaChange, Status, Stored, Window,
};

pub const SQL: &str = "\
{{ config(materialized='table') }}

-- One row per order that has an amount.
select
    cast(order_id as integer) as order_id,
    lower(trim(status)) as status,
    round(amount * 1.2, 2) as amount
from {{ ref('raw_orders') }}
where amount is not null and status <> 'test'
";

const YAML: &str = "\
models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [unique, not_null] # the key
";

/// One node a line: `name: parent parent`. The name's prefix gives its kind, and its id is its name.
pub fn project(nodes: &str) -> Overview {
    let lines = nodes.lines().map(|line| line.trim().split_once(':').unwrap_or((line.trim(), "")));
    let lines: Vec<_> = lines.collect();
    let index: std::collections::HashMap<_, _> =
        lines.iter().zip(0..).map(|(it, at)| (it.0, at)).collect();
    let node = |&(name, parents): &(&str, &str)| {
        let sql = |folder| Location::file(format!("{folder}/{name}.sql"));
        let yaml = Location::line("models/schema.yml", 5);
        let (kind, materialized, folder, location) = match name.split(['_', '.']).next() {
            Some("app") => (Kind::Source, "", "sources/app", yaml),
            Some("raw") => {
                (Kind::Seed, "seed", "seeds", Location::file(format!("seeds/{name}.csv")))
            }
            Some("unique" | "not") => (Kind::Test, "test", "models", yaml),
            Some("stg") => (Kind::Model, "view", "models/staging", sql("models/staging")),
            _ => (Kind::Model, "table", "models/marts", sql("models/marts")),
        };
        NodeOverview {
            id: name.into(),
            name: name.to_owned(),
            kind,
            materialized: materialized.to_owned(),
            location,
            properties: None,
            folder: folder.split('/').map(str::to_owned).collect(),
            description: String::new(),
            parents: parents.split_whitespace().map(|parent| index[parent]).collect(),
        }
    };
    let (project, target, engine) = ("shop".to_owned(), "dev".to_owned(), "duckdb".to_owned());
    Overview {
        project,
        target,
        engine,
        server: None,
        traffic: Default::default(),
        models_folder: "models".to_owned(),
        nodes: lines.iter().map(node).collect(),
        problems: Vec::new(),
    }
}

pub fn shop() -> Overview {
    project(
        "raw_customers
        raw_orders
        stg_orders: raw_orders
        stg_customers: raw_customers
        customer_metrics: stg_customers stg_orders
        daily_revenue: stg_orders
        unique_stg_orders_order_id: stg_orders
        not_null_stg_orders_order_id: stg_orders
        unique_customer_metrics_customer_id: customer_metrics",
    )
}

pub fn tangle() -> Overview {
    project(
        "app.orders
        app.items
        app.users
        app.payments
        app.events
        raw_regions
        raw_rates
        stg_orders: app.orders
        stg_items: app.items
        stg_users: app.users raw_regions
        stg_payments: app.payments raw_rates
        stg_events: app.events
        order_items: stg_orders stg_items
        paid_orders: stg_orders stg_payments
        sessions: stg_events stg_users
        orders: order_items paid_orders stg_users
        customers: stg_users paid_orders sessions
        products: stg_items order_items
        funnel: sessions stg_orders
        revenue: orders raw_rates
        cohorts: customers orders
        churn: customers sessions
        margins: products revenue
        regions: revenue raw_regions
        board: cohorts churn funnel revenue",
    )
}

/// Ten layers of `width` models, each with two tests. `m0_0` feeds much of the second layer.
pub fn layers(width: usize) -> Overview {
    let models = (0..10).flat_map(|layer| (0..width).map(move |at| (layer, at)));
    let lines = models.map(|(layer, at): (usize, usize)| {
        let name = format!("m{layer}_{at}");
        let parents = [at, (at * 7 + 3) % width, if layer == 1 && at % 5 == 0 { 0 } else { at }];
        let parents =
            layer.checked_sub(1).map(|above| parents.map(|at| format!("m{above}_{at}")).join(" "));
        format!(
            "{name}: {}\nunique_{name}: {name}\nnot_null_{name}: {name}\n",
            parents.unwrap_or_default()
        )
    });
    project(&lines.collect::<String>())
}

pub fn columns(columns: &[(&str, &str)]) -> Vec<ColumnInfo> {
    let column = |&(name, data_type): &(&str, &str)| ColumnInfo {
        name: name.to_owned(),
        data_type: data_type.to_owned(),
        numeric: matches!(data_type, "INTEGER" | "DOUBLE"),
    };
    columns.iter().map(column).collect()
}

/// A page of 5,000 orders.
pub fn orders(window: Window) -> Rows {
    let row = |at: usize| {
        vec![
            Some((at + 1).to_string()),
            Some(["completed", "shipped", "returned"][at % 3].to_owned()),
            (at % 7 != 2).then(|| format!("{}.{:02}", at * 37 % 480 + 5, at * 13 % 100)),
            Some(format!("2024-03-{:02}", at % 28 + 1)),
        ]
    };
    Rows {
        columns: columns(&[
            ("order_id", "INTEGER"),
            ("status", "VARCHAR"),
            ("amount", "DOUBLE"),
            ("ordered", "DATE"),
        ]),
        cells: (window.offset..5000).take(PAGE).map(row).collect(),
        window,
        total: Some(5000),
        preview: false,
        elapsed: Duration::from_millis(2),
    }
}

pub fn state(status: Status) -> NodeState {
    NodeState { status, elapsed: Some(Duration::from_millis(4)), ..NodeState::default() }
}

/// What an engine says on opening a project that is built.
pub fn opening(overview: Overview) -> [Event; 3] {
    let ids: Vec<NodeId> = overview.nodes.iter().map(|node| node.id.clone()).collect();
    let columns = orders(Window::default()).columns;
    let stored = |node: &NodeOverview| {
        let rows = (node.materialized != "view").then_some(5000);
        (node.id.clone(), Some(Stored { columns: columns.clone(), rows }))
    };
    let stored = overview.nodes.iter().filter(|node| node.kind != Kind::Test).map(stored).collect();
    let states = ids.into_iter().map(|id| (id, state(Status::Ok))).collect();
    [Event::Project(Arc::new(overview)), Event::States(states), Event::Stored(stored)]
}

/// The answer to a request that only reads.
pub fn answer(request: &Request) -> Option<Event> {
    match request.clone() {
        Request::Show { subject, window } => {
            Some(Event::Rows { subject, rows: Ok(Arc::new(orders(window))) })
        }
        Request::Open { path } => {
            let text = match path.rsplit('.').next() {
                Some("sql") => SQL,
                Some("yml") => YAML,
                _ => "order_id,status\n1,completed\n",
            };
            Some(Event::File { path, text: Ok(text.to_owned()) })
        }
        Request::Select(selector) => {
            let nodes = Ok(selector.split_whitespace().map(NodeId::from).collect());
            Some(Event::Selected { selector, nodes })
        }
        Request::Describe(node) => {
            let config = vec![("materialized".to_owned(), "view".to_owned())];
            let columns = vec![("order_id".to_owned(), "The key.".to_owned())];
            Some(Event::Details(Details { node, relation: None, config, columns }))
        }
        Request::Assist { ticket, question: Question::Complete(_), .. } => {
            let candidate = |ColumnInfo { name, data_type, .. }| Candidate {
                label: name.clone(),
                detail: data_type,
                text: name,
            };
            let candidates = orders(Window::default()).columns.into_iter().map(candidate).collect();
            Some(Event::Assisted { ticket, answer: Answer::Candidates(candidates) })
        }
        Request::Assist { ticket, text, question: Question::Check, .. } => {
            let answer = Answer::Checked(Checked { compiled: Some(text.into()), problem: None });
            Some(Event::Assisted { ticket, answer })
        }
        _ => None,
    }
}

/// A resource with a child table, whose last load added a column.
pub fn resource(column: &str) -> ResourceState {
    let table = |name: &str, rows, node: Option<&str>| LoadedTable {
        name: name.to_owned(),
        rows,
        node: node.map(Into::into),
        query: format!("select * from {name}"),
    };
    let kind = ChangeKind::NewColumn { column: column.to_owned(), data_type: "VARCHAR".to_owned() };
    ResourceState {
        tables: vec![table("orders", 450, Some("app.orders")), table("orders__items", 686, None)],
        cursors: vec![(String::new(), "2024-06-30T12:00:00Z".to_owned())],
        age: Some(Duration::from_secs(7200)),
        freshness: Some(Freshness::Late),
        changes: vec![SchemaChange { table: "orders".to_owned(), kind }],
        is_synthetic: false,
        has_clock: false,
    }
}
