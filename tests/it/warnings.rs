//! Which warnings are given, and which of them stop a command.

use crate::support::Project;

const WARNED: &str = "
    === models/m.sql
    {% if execute and var('noisy', false) %}{{ exceptions.warn('mind the gap') }}{% endif %} select 1
    === tests/t.sql
    {{ config(severity='warn') }} select 1";

fn with_options(project: &Project, line: &str, options: &str) -> crate::support::Output {
    let args: Vec<_> = line.split(' ').chain(["--warn-error-options", options]).collect();
    project.run_args(&args)
}

#[test]
fn options_pick_warnings_by_dbts_names() {
    let project = Project::new(WARNED);
    for (line, options, code) in [
        ("test", "{error: all}", 1),
        ("test", "{include: [LogTestResult]}", 1),
        ("test", "{error: '*', warn: [LogTestResult]}", 0),
        ("test", "{error: [NothingToDo, Deprecations, SeedIncreased]}", 0),
        ("seed", "{error: [NothingToDo]}", 2),
        ("run -s m nope", "{error: [NoNodesForSelectionCriteria]}", 2),
        ("ls --exclude m t", "{error: [NoNodesSelected]}", 2),
        ("run --vars {\"noisy\":1}", "{error: [JinjaLogWarning]}", 1),
        ("run", "{error: [NothingTodo]}", 2),
        ("run", "{errors: all}", 2),
    ] {
        assert_eq!(with_options(&project, line, options).code, code, "{line} {options}");
    }
    let silenced = with_options(&project, "seed", "{error: all, silence: [NothingToDo]}");
    assert_eq!(silenced.expect(0).stderr, "");
}

#[test]
fn options_come_from_the_project_unless_given_elsewhere() {
    let project = Project::new(WARNED);
    project.write("dbt_project.yml", "name: p\nflags: {warn_error_options: {error: all}}");
    project.run("test").expect(1);
    project.with_env("DBT_WARN_ERROR_OPTIONS", "{error: []}").ok("test");
}

#[test]
fn a_config_path_that_leads_nowhere_is_named() {
    let project = Project::new(
        "
        === dbt_project.yml
        name: p
        models: {p: {+meta: {a: 1}, marts: {+tags: x, m: {+enabled: false}}, mrats: {+tags: x}}}
        === models/marts/m.sql
        select 1",
    );
    let said = project.run("parse").expect(0).stderr;
    assert_eq!(said.matches("is unused").count(), 1, "{said}");
    assert!(said.contains("`models.p.mrats` is unused") && said.contains("did you mean `marts`"));
    with_options(&project, "parse", "{error: [UnusedResourceConfigPath]}").expect(2);
}

#[test]
fn an_unknown_on_schema_change_counts_as_fail() {
    let project = Project::new(
        "
        === models/m.sql
        {{ config(materialized='incremental', on_schema_change='append') }} select 1 as a",
    );
    assert!(project.run("run").expect(0).stderr.contains("counts as fail"));
    project.edit("models/m.sql", "1 as a", "2 as a, 3 as b");
    assert!(project.run("run").expect(1).stderr.contains("added b"));
    assert_eq!(project.rows("from m order by a"), "1");
}

#[test]
fn packages_that_are_not_installed_stop_a_command() {
    let project = Project::new(
        "
        === packages.yml
        packages: [{local: tools}]
        === tools/dbt_project.yml
        name: tools",
    );
    assert!(project.run("parse").expect(2).stderr.contains("run `dabble deps`"));
    project.ok("deps");
    project.ok("parse");
}
