//! Whatever is saved, the workbench stays up, says where the fault is, and recovers.

use super::{Bench, ORDERS};
use crate::support::Project;

#[test]
fn each_fault_is_placed_and_its_fix_clears_it() {
    let mut bench = Bench::built(ORDERS);
    let orders = "models/orders.sql";
    for (path, text, place, message) in [
        ("models/schema.yml", "models:\n  - name: [", "models/schema.yml:2", ""),
        ("dbt_project.yml", "name: p\nvars: [", "dbt_project.yml:2", ""),
        (orders, "select\n{% if %}", "models/orders.sql:2", "is never closed"),
        (orders, "select 1\nfrom from", "models/orders.sql:2", "syntax error"),
        (orders, "select 1\nfrom {{ ref('raww') }}", "models/orders.sql:2", "did you mean `raw`?"),
        (orders, "from {{ ref('totals') }}", "models/orders.sql", "orders -> totals -> orders"),
    ] {
        let good = bench.project.read(path);
        bench.write(path, text).sees(" problem").press("!").sees(place).sees(message);
        bench.write(path, &good).sees_no(" problem ").sees_no(" problems ");
        bench.sees("✔ orders").sees("✔ totals").sees("● live");
    }
    bench.write("models/other/orders.sql", "select 1").sees(" problem").press("!");
    bench.sees("models/other/orders.sql");
    let project = bench.close();
    std::fs::remove_dir_all(project.dir().join("models/other")).unwrap();
    assert_eq!(project.rows("from totals"), "2");
}

#[test]
fn an_unreadable_database_is_named_and_left_as_it_is() {
    let project = Project::new(ORDERS);
    project.write("p.duckdb", "not a database");
    let mut bench = Bench::open(project);
    bench.sees("could not open the database").press("B").sees("check the file");
    assert_eq!(bench.project.read("p.duckdb"), "not a database");
    std::fs::remove_file(bench.project.dir().join("p.duckdb")).unwrap();
    bench.press("B").sees("3 built").sees("apple");
}
