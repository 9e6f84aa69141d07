//! Each mistake is named with its file and line and what to do, and no table is lost.

use crate::support::Project;

/// Builds a good model, then adds `files` and gives what the next build says.
#[track_caller]
fn complaint(files: &str, code: i32) -> String {
    let project =
        Project::new("=== models/orders.sql\n{{ config(materialized='table') }} select 1 as id");
    project.ok("build");
    project.write_all(files);
    let output = project.run("build").expect(code);
    let stored = duckdb::Connection::open(project.dir().join("p.duckdb")).unwrap();
    assert_eq!(
        stored.query_row("select sum(id) from orders", [], |row| row.get::<_, i64>(0)).unwrap(),
        1
    );
    output.stderr
}

#[test]
fn sql_errors_sit_on_the_users_line_past_macros_and_ephemeral_models() {
    insta::assert_snapshot!(complaint("
        === macros/m.sql
        {% macro padding() %}
            1 as a,
            2 as b
        {% endmacro %}
        === models/base.sql
        {{ config(materialized='ephemeral') }}
        select 1 as amount
        === models/orders.sql
        {{ config(materialized='table') }}
        with x as (select {{ padding() }})
        select amuont
        from {{ ref('base') }}, x", 1), @r#"
    error: Referenced column "amuont" not found in FROM clause
     --> models/orders.sql:3:8
      |
    3 | select amuont
      |        ^^^^^^
      |
    help: Candidate bindings: "amount", "a"
    "#);
}

#[test]
fn an_error_in_an_ephemeral_model_is_placed_in_that_model() {
    let said = complaint(
        "
        === models/base.sql
        {{ config(materialized='ephemeral') }}
        select nope
        === models/orders.sql
        select * from {{ ref('base') }}",
        1,
    );
    assert!(said.contains("models/base.sql:2:8"), "{said}");
}

#[test]
fn invalid_yaml() {
    insta::assert_snapshot!(complaint("=== models/s.yml\nmodels:\n  - name: orders\n     description: x", 2), @r#"
    error: invalid YAML: mapping values are not allowed in this context
     --> models/s.yml:3:17
      |
    3 |      description: x
      |                 ^
      |
    help: check the indentation, and quote any value that holds `: ` or starts with `{{` or `*`
    "#);
}

#[test]
fn invalid_jinja() {
    insta::assert_snapshot!(complaint("=== models/orders.sql\nselect 1\n{% if true %}\n{{ 1 + }}\n{% endif %}", 2), @r#"
    error: invalid Jinja: unexpected `}}`
     --> models/orders.sql:3:8
      |
    3 | {{ 1 + }}
      |        ^
    "#);
}

#[test]
fn an_unknown_ref_suggests_the_near_miss() {
    insta::assert_snapshot!(complaint("=== models/totals.sql\nselect *\nfrom {{ ref('ordres') }}", 2), @r#"
    error: ref('ordres') names no model, seed or snapshot
     --> models/totals.sql:2:14
      |
    2 | from {{ ref('ordres') }}
      |              ^^^^^^
      |
    help: did you mean `orders`?
    "#);
}

#[test]
fn a_cycle_is_printed() {
    insta::assert_snapshot!(complaint("
        === models/a.sql
        from {{ ref('b') }}
        === models/b.sql
        from {{ ref('orders') }}, {{ ref('c') }}
        === models/c.sql
        from {{ ref('a') }}", 2), @r#"
    error: these refer to each other in a cycle: a -> b -> c -> a
     --> models/a.sql:1:14
      |
    1 | from {{ ref('b') }}
      |              ^
      |
    help: remove one of the references
    "#);
}

#[test]
fn a_duplicate_name_points_at_both() {
    insta::assert_snapshot!(complaint("=== models/x/orders.sql\nselect 2 as id", 2), @r#"
    error: the name `orders` is used twice
     --> models/x/orders.sql:1:1
      |
    1 | select 2 as id
      | ^^^^^^^^^^^^^^
      |
    help: rename this model or the one at models/orders.sql:1
    "#);
}

#[test]
fn other_mistakes_name_their_place_and_cause() {
    for (files, code, place, cause) in [
        (
            "=== models/orders.sql\nselect 2 as id;\ndrop table orders",
            1,
            "orders.sql:1:15",
            "no semicolon",
        ),
        (
            "=== models/m.sql\n{{ config(materialized='tabel') }}\nfrom x",
            1,
            "m.sql:1",
            "did you mean `table`",
        ),
        ("=== models/m.sql\nselect\n{{ var('absent') }}", 1, "m.sql:2", "`absent` is not set"),
        ("=== models/m.sql\nselect\n{{ env_var('ABSENT') }}", 2, "m.sql:2", "`ABSENT` is not set"),
        (
            "=== models/m.sql\n\n{{ config(alias='orders') }} select 1",
            2,
            "orders.sql",
            "both be built as",
        ),
        (
            "=== models/m.sql\n{% if execute %}\nfrom {{ ref('orders') }}{% endif %}",
            1,
            "m.sql:2",
            "-- depends_on:",
        ),
        (
            "=== models/s.yml\nmodels:\n- name: orders\n  tests: [uniqe]",
            2,
            "s.yml:3",
            "did you mean `unique`",
        ),
        ("=== models/s.yml\nmodels:\n  name: orders", 2, "s.yml:1", "`models` must be a list"),
        ("=== seeds/s.csv\na,b\n1,2\n3", 1, "s.csv:3", "1 fields"),
        (
            "=== snapshots/s.sql\n{% snapshot s %}select 1{% endsnapshot %}",
            2,
            "s.sql:1",
            "needs `strategy`",
        ),
        (
            "=== profiles.yml\np:\n  target: prd\n  outputs: {dev: {type: duckdb}}",
            2,
            "profiles.yml:3",
            "from: dev",
        ),
        (
            "=== profiles.yml\np:\n  outputs:\n    default: {type: snowflake}",
            2,
            "profiles.yml:3",
            "the supported types are duckdb",
        ),
    ] {
        let said = complaint(files, code);
        assert!(said.contains(place) && said.contains(cause), "{files}\n{said}");
    }
}

#[test]
fn a_folder_that_is_no_project() {
    for line in ["build", "deps", ""] {
        let said = Project::empty().run(line).expect(2).stderr;
        assert!(said.contains("has no dbt_project.yml") && said.contains("dabble init"), "{said}");
    }
}

#[test]
fn a_locked_database_is_waited_for_and_its_holder_named() {
    let project = Project::new("=== models/m.sql\nselect 1 as one");
    let holder = duckdb::Connection::open(project.dir().join("p.duckdb")).unwrap();
    let said = project.run("build --lock-timeout 0").expect(2).stderr;
    assert!(
        said.contains("p.duckdb is held by")
            && said.contains(&format!("PID {}", std::process::id())),
        "{said}"
    );

    let mut waiting = project.open(&["build"], 200, 24);
    waiting.wait_for("waiting: p.duckdb is held by");
    drop(holder);
    waiting.wait_for("1 built");
    assert_eq!(waiting.finish(), 0);
}

#[test]
fn a_file_that_is_no_database_is_left_alone() {
    let project = Project::new("=== models/m.sql\nselect 1\n=== p.duckdb\nmy notes");
    assert!(project.run("build").expect(2).stderr.contains("could not open the database p.duckdb"));
    assert_eq!(project.read("p.duckdb"), "my notes\n");
}

#[test]
fn secrets_stay_out_of_errors_and_models() {
    let project = Project::new("
        === profiles.yml
        p: {outputs: {default: {type: duckdb, settings: {threads: \"{{ env_var('DBT_ENV_SECRET_KEY') }}\"}}}}
        === models/m.sql
        select 1").with_env("DBT_ENV_SECRET_KEY", "hunter2");
    let said = project.run("build").expect(2).stderr;
    assert!(said.contains("*****") && !said.contains("hunter2"), "{said}");
    project.write("models/m.sql", "select '{{ env_var('DBT_ENV_SECRET_KEY') }}'");
    assert!(project.run("parse").expect(2).stderr.contains("only in profiles.yml"));
}
