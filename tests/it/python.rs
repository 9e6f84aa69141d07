//! Python models. Those that run need an interpreter, which `DABBLE_TEST_PYTHON` names.

use crate::support::Project;

const ORDERS: &str = "
    === seeds/orders.csv
    id,item,amount
    1,apple,2
    2,pear,3
    3,apple,5
";

fn with_python(files: &str) -> Project {
    let python = std::env::var("DABBLE_TEST_PYTHON").expect("DABBLE_TEST_PYTHON is set");
    let project = Project::new(ORDERS).with_env("DABBLE_PYTHON", &python);
    project.write_all(files);
    project
}

fn model(body: &str) -> String {
    format!("def model(dbt, session):\n    {}\n", body.replace('\n', "\n    "))
}

#[test]
fn parsing_needs_no_python_and_refuses_what_it_cannot_read() {
    let project = Project::new(ORDERS).with_env("PATH", "");
    project.write("dbt_project.yml", "name: p\nmodels: {p: {+materialized: view}}");
    project.write("models/m.py", model("dbt.config(tags=['py'])\nreturn dbt.ref('orders')"));
    assert_eq!(project.ok("ls -s orders+,tag:py,config.materialized:table --output name"), "m\n");
    project.write("models/m.yml", "models: [{name: m, config: {materialized: incremental}}]");
    assert_eq!(project.ok("ls -s config.materialized:incremental --output name"), "m\n");
    let built = project.run("build").expect(1);
    assert!((built.stdout + &built.stderr).contains("need Python"));

    for (code, place, message) in [
        (model("name = 'orders'\nreturn dbt.ref(name)"), "m.py:3:20", "must be literals"),
        (model("return dbt.ref('ordres')"), "m.py:2:21", "did you mean `orders`?"),
        (model("dbt.config(materialized='view')"), "m.py:2", "cannot be built as `view`"),
        ("print('hi')".to_owned(), "m.py:1", "needs `def model(dbt, session):`"),
    ] {
        project.write("models/m.py", code);
        let said = project.run("parse").expect(2).stderr;
        assert!(said.contains(place) && said.contains(message), "{said}");
    }
}

#[test]
#[ignore = "needs Python with duckdb, pandas, polars and pyarrow"]
fn a_model_may_return_any_kind_of_frame() {
    let project = with_python(
        "
        === models/big.sql
        {{ config(materialized='ephemeral') }} from {{ ref('orders') }} where amount > 2
        === models/sources.yml
        sources: [{name: shop, schema: main, tables: [{name: orders}]}]
        ",
    );
    let kinds = [
        ("relation", "dbt.ref('big')"),
        ("pandas", "dbt.source('shop', 'orders').df().query('amount > 2')"),
        ("polars", "dbt.ref('big').pl()"),
        ("arrow", "dbt.ref('big').fetch_arrow_table()"),
        ("batches", "dbt.ref('big').fetch_arrow_reader(1)"),
    ];
    for (name, rows) in kinds {
        project
            .write(&format!("models/as_{name}.py"), model(&format!("print('hi')\nreturn {rows}")));
    }
    assert!(project.ok("build").contains("as_polars: hi"));
    for (name, _) in kinds {
        assert_eq!(project.rows(&format!("from as_{name} order by id")), "2,pear,3 | 3,apple,5");
    }
}

#[test]
#[ignore = "needs Python with duckdb"]
fn values_and_types_come_back_as_they_went() {
    let project = with_python(
        r#"
        === models/typed.sql
        {{ config(materialized='table') }}
        select 170141183460469231731687303715884105727::hugeint as "{{ '{{' }} a""b", 255::utinyint,
            -interval '1 day 1 microsecond' as i, '2024-01-01 00:00:00.123456789'::timestamp_ns as n,
            'infinity'::date as d, 'b'::enum('a', 'b') as e, {'x': [9007199254740993::hugeint]} as s,
            '\x00'::blob as b, uuid() as u, now() as z, 1.50::decimal(30, 2) as m, [1, 2]::int[2] as f,
            '{"a": 1}'::json as j, map {'k': 1} as p, null::varchar as t
        "#,
    );
    project.write("models/copied.py", model("return dbt.ref('typed')"));
    project.ok("build");
    for query in ["from", "describe"] {
        assert_eq!(
            project.rows(&format!("{query} copied")),
            project.rows(&format!("{query} typed"))
        );
    }
}

#[test]
#[ignore = "needs Python with duckdb"]
fn an_incremental_model_sees_its_own_table() {
    let project = with_python(
        r#"
        === models/log.py
        def model(dbt, session):
            dbt.config(materialized="incremental", unique_key="id", meta={"back": 1}, label="run")
            rows = dbt.ref("orders")
            if dbt.is_incremental:
                last = session.sql(f"select max(id) from {dbt.this}").fetchall()[0][0]
                rows = rows.filter(f"id > {last - dbt.config.meta_get('back')}")
            return rows.project(f"id, '{dbt.config.get('label')} {dbt.is_incremental}' as run")
        "#,
    );
    project.ok("build");
    project.edit("seeds/orders.csv", "3,apple,5", "3,apple,5\n4,plum,1");
    project.ok("build");
    let all = "from log order by id";
    assert_eq!(project.rows(all), "1,run False | 2,run False | 3,run True | 4,run True");
    project.ok("build --full-refresh");
    assert!(!project.rows(all).contains("True"));
}

#[test]
#[ignore = "needs Python with duckdb"]
fn a_failure_points_at_its_line_and_leaves_the_table_whole() {
    let project = with_python("=== models/after.sql\nfrom {{ ref('m') }}");
    project.write("models/m.py", model("return dbt.ref('orders')"));
    project.ok("build");
    for (body, place, message) in [
        ("def half(n):\n    return n / 0\nreturn half(1)", "m.py:3", "ZeroDivisionError"),
        ("import json\njson.loads('{')", "m.py:3", "JSONDecodeError"),
        ("a = 1\nb = = 2", "m.py:3", "SyntaxError"),
        ("import no_such_package", "m.py:2", "install `no_such_package`"),
        ("return session.sql('from orders')", "m.py:2", "holds only the tables"),
        ("return 5", "m.py:1", "not int"),
        ("return dbt.ref('orders').project('item::int')", "m.py:1", "ConversionException"),
        ("import os\nos._exit(0)", "m.py:1", "ended without a result"),
    ] {
        project.write("models/m.py", model(body));
        let failed = project.run("run").expect(1);
        let said = failed.stdout + &failed.stderr;
        assert!(said.contains(place) && said.contains(message), "{body}: {said}");
        assert!(!said.contains("runner.py"), "{said}");
        assert_eq!(project.statuses(), "after:skipped m:error");
    }
    assert_eq!(project.rows("select count(*) from m"), "3");
}

#[test]
#[ignore = "needs Python with duckdb"]
fn a_model_shows_no_secrets_and_is_told_when_it_returns_nothing() {
    let project = with_python("").with_env("SHOP_TOKEN", "swordfish");
    let leaks = "import os\nkey = os.environ['SHOP_TOKEN']\nprint('sent', key)\nint(key)";
    project.write("models/leaks.py", model(leaks));
    project.write("models/forgets.py", model("rows = 1"));
    let built = project.run("build").expect(1);
    let said = built.stdout + &built.stderr;
    assert!(said.contains("sent *****") && !said.contains("swordfish"), "{said}");
    assert!(said.contains("must return a DuckDB relation"), "{said}");
}
