//! Who may read and build what on PostgreSQL.

use serde_json::json;

use super::{Engine, Target};

/// A built table `m` of two rows, and a role that may log in and use its schema.
fn table_and_reader() -> (Target, String) {
    let p = Engine::Postgres.project(
        "=== models/m.sql\n{{ config(materialized='table') }} select generate_series(1, 2) as a, 0 as b",
    );
    p.ok("run");
    let (role, schema) = (format!("{}_reader", p.schema), &p.schema);
    p.psql(&format!(
        "create role {role} login password 'its-secret'; grant usage on schema {schema} to {role}"
    ));
    (p, role)
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_rebuild_shows_a_reader_no_more_rows_and_no_fewer_columns() {
    let (p, role) = table_and_reader();
    p.psql(&format!(
        r#"grant select (a, b) on $.m to {role};
        alter table $.m enable row level security, force row level security;
        create policy "Any" on $.m using (true) with check (a > 0);
        create policy low on $.m as restrictive for select to {role} using (a < 2 and '%' <> '')"#
    ));
    let policies = "select p.*, relforcerowsecurity from pg_policies p
        join pg_class on relname = tablename order by policyname";
    let (before, seen) = (p.psql(policies), || p.psql(&format!("set role {role}; table $.m")));
    p.edit("models/m.sql", ", 0 as b", "");
    p.ok("run");
    assert_eq!([p.psql(policies), seen()], [before, "1".to_owned()]);

    p.edit("models/m.sql", "as a", "as renamed");
    assert!(p.run("run").expect(1).stderr.contains("row policies"));
    assert_eq!(seen(), "1");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_rebuilt_view_keeps_its_security_options() {
    let p = Engine::Postgres.project("=== models/v.sql\nselect 1 as a");
    p.ok("run");
    p.psql("alter view $.v set (security_barrier = true)");
    // The first is replaced in place, and the second dropped and made again.
    for (old, new) in [("1 as a", "2 as a"), ("as a", "as b")] {
        p.edit("models/v.sql", old, new);
        p.ok("run");
        let options = p.psql("select reloptions from pg_class where relname = 'v'");
        assert_eq!(options, "{security_barrier=true}");
    }
    p.edit("models/v.sql", "select", "{{ config(materialized='table') }} select");
    p.ok("run");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_hook_may_create_its_policy_on_every_build() {
    let (p, role) = table_and_reader();
    let hook =
        "grant select on {{ this }} to public; alter table {{ this }} enable row level security;
        create policy one on {{ this }} using (a = {{ var('a') }})";
    p.edit("models/m.sql", "'table'", &format!("'table', post_hook=\"{hook}\""));
    for a in ["1", "2"] {
        p.run_args(&["run", "--vars", &format!("a: {a}")]).expect(0);
        assert_eq!(p.psql(&format!("set role {role}; select a from $.m")), a);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_view_that_is_made_again_gains_no_default_privileges() {
    let (p, role) = table_and_reader();
    p.psql(&format!(
        r#"create view "It's private" as table $.m;
        alter default privileges grant select on tables to {role}, public"#
    ));
    p.ok("run");
    let may_read = format!(r#"select has_table_privilege('{role}', '"It''s private"', 'select')"#);
    assert_eq!(p.psql(&may_read), "f");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_function_that_is_bound_to_a_table_is_named() {
    let (p, _) = table_and_reader();
    p.psql("create function total() returns bigint return (select sum(a) from $.m)");
    let error = p.run("run").expect(1).stderr;
    assert!(error.contains("function total()") && error.contains("drop that first"), "{error}");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_user_who_cannot_build_is_told_why() {
    let (p, role) = table_and_reader();
    assert_eq!(p.run("debug").expect(0).stderr, "");
    for (schema, expected) in [(&*p.schema, "lacks USAGE or CREATE"), ("new", "may not create it")]
    {
        p.write_profile("p", &json!({"user": role, "password": "its-secret", "schema": schema}));
        assert!(p.run("debug").expect(0).stderr.contains(expected), "{schema}");
    }
    assert!(p.run("run").expect(1).stderr.contains("CREATE on the database"));
}
