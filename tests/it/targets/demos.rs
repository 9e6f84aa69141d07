//! The demos give DuckDB's rows on a server, with no SQL changed.

use super::{Engine, Target};
use crate::support::Project;

/// The same demo on DuckDB and on `engine`.
fn pair(engine: Engine, name: &str) -> [Target; 2] {
    [Engine::DuckDb, engine].map(|engine| {
        let project = Project::empty();
        project.ok(&format!("demo {name} ."));
        engine.adopt(project, name)
    })
}

/// Builds both, and gives the rows of the marts once they have been found equal.
#[track_caller]
fn build_alike(both: &[Target; 2], marts: &[&str]) -> Vec<String> {
    let [local, remote] = both.each_ref().map(|target| {
        target.ok("build");
        let rows = |mart: &&str| {
            let rows = target.rows(&format!("select * from {mart}"));
            let mut rows: Vec<_> = rows.split(" | ").collect();
            rows.sort();
            rows.join("\n")
        };
        (target.statuses(), marts.iter().map(rows).collect::<Vec<_>>())
    });
    assert_eq!(local.0, remote.0);
    for ((mart, local), remote) in marts.iter().zip(&local.1).zip(&remote.1) {
        let difference = local.lines().zip(remote.lines()).find(|(a, b)| a != b);
        assert!(local == remote && !local.is_empty(), "{mart}: {difference:?}");
    }
    local.1
}

fn shop(engine: Engine) {
    let marts = [
        "$.customer_metrics",
        "$.daily_revenue",
        "$.order_history",
        "(select customer_id, region, dbt_valid_to is null from $.customer_history) as versions (a, b, c)",
    ];
    let both = pair(engine, "shop");
    let before = build_alike(&both, &marts);
    assert_eq!(
        both[1].rows("select customer_id, completion_rate from $.customer_metrics order by total_spent desc limit 5"),
        "500,61.1 | 12,72.2 | 450,64.7 | 424,64.7 | 154,77.8"
    );
    for target in &both {
        let mut orders = target.read("seeds/raw_orders.csv");
        orders.truncate(orders.trim_end().rfind('\n').unwrap());
        orders += "\n5000,1,2024-07-27 07:00:00,1.01,refunded\n5001,2,2024-07-28 00:00:00,9.99,completed\n";
        target.write("seeds/raw_orders.csv", orders);
        target.edit(
            "seeds/raw_customers.csv",
            "Customer_1,east",
            "Customer_1,west,2023-01-01\n501,New,east",
        );
    }
    let after = build_alike(&both, &marts);
    let grown = before.iter().zip(&after).map(|(a, b)| b.lines().count() - a.lines().count());
    assert_eq!(grown.collect::<Vec<_>>(), [1, 1, 1, 2]);
}

fn github(engine: Engine) {
    let marts = ["$.mart_repo_summary", "$.mart_user_activity"];
    let both = pair(engine, "github");
    for target in &both {
        target.edit("sources/github.yml", "schema: raw", &format!("schema: {}_raw", target.schema));
    }
    let mut before = build_alike(&both, &marts);
    for _ in 0..2 {
        both.iter().for_each(|target| drop(target.ok("advance")));
        let after = build_alike(&both, &marts);
        assert_ne!(std::mem::replace(&mut before, after), before);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn shop_on_postgres() {
    shop(Engine::Postgres);
}

#[test]
#[ignore = "needs a Trino server"]
fn shop_on_trino() {
    shop(Engine::Trino);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn github_on_postgres() {
    github(Engine::Postgres);
}

#[test]
#[ignore = "needs a Trino server"]
fn github_on_trino() {
    github(Engine::Trino);
}
