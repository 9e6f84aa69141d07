use serde_json::{Value as Json, json};

use super::{Engine, Lake};

/// A setting of one connection: its name, a value, and SQL that reads it.
fn setting(engine: Engine) -> (&'static str, &'static str, &'static str) {
    match engine {
        Engine::DuckDb => ("TimeZone", "Asia/Tokyo", "select current_setting('TimeZone')"),
        Engine::Postgres => ("work_mem", "7MB", "select current_setting('work_mem')"),
        Engine::Trino => ("query_max_run_time", "77m", "show session like 'query_max_run_time'"),
    }
}

on!(a_pool_limits_its_models_and_gives_only_them_its_settings: duckdb postgres trino);
fn a_pool_limits_its_models_and_gives_only_them_its_settings(engine: Engine) {
    let (name, value, read) = setting(engine);
    let pools =
        json!({"vclusters": {"narrow": {"threads": 1, "settings": {name: value}}, "wide": {}}});
    let lake = Lake::with_profile(
        engine,
        &pools,
        "
        === dbt_project.yml
        {name: p, models: {p: {+materialized: table, heavy: {+vcluster: NARROW}}}}",
    );
    let model = |path: &str, config: &str| {
        let tell = format!(
            "{{% do log(model.name ~ ' sees ' ~ run_query(\"{read}\")[0] | join(' '), true) %}}"
        );
        let sql = format!(
            "{{{{ config({config}) }}}} {{% if execute %}}{tell}{{% endif %}} select 1 as n"
        );
        lake.write(&format!("models/{path}.sql"), sql);
    };
    ["heavy/a", "heavy/b", "light"].iter().for_each(|path| model(path, "tags='x'"));
    model("c", "materialized='dynamic_table', vcluster='wide', refresh_vc='narrow'");
    let with_setting = |output: String| {
        let lines = output.lines().filter(|line| line.contains(value));
        let mut names: Vec<_> = lines.filter_map(|line| line.split(" sees ").next()).collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(with_setting(lake.ok("run --threads 4")), "a b c");

    let results = lake.artifact("run_results.json");
    let span = |result: &Json| {
        let at = |step: usize, end| result["timing"][step][end].as_str().unwrap().to_owned();
        (at(0, "started_at"), at(1, "completed_at"))
    };
    let pooled = results["results"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["unique_id"] != "model.p.light");
    let mut spans: Vec<_> = pooled.map(span).collect();
    spans.sort();
    assert!(spans.len() == 3 && spans.windows(2).all(|pair| pair[0].1 <= pair[1].0), "{spans:?}");

    // One thread, so that `light` would take over a connection that kept the setting.
    assert_eq!(with_setting(lake.ok("run --threads 1 --select a light")), "a");
    lake.operate("use_vcluster", "{vcluster: narrow}").expect(0);
    assert_eq!(with_setting(lake.ok("run --select light")), "light");
    lake.operate("use_vcluster", "{vcluster: default}").expect(0);
    assert_eq!(with_setting(lake.ok("run --select light")), "");
}

#[test]
fn what_a_pool_cannot_do_is_said_once() {
    let models = "
        === models/a.sql
        {{ config(vcluster='large') }} select 1
        === models/b.sql
        {{ config(vcluster='large') }} select 1";
    let once = |lake: &Lake, warning: &str| {
        let output = lake.run("run").expect(0);
        assert_eq!((output.stdout + &output.stderr).matches(warning).count(), 1);
    };
    once(&Lake::new(Engine::DuckDb, models), "`vcluster` has no effect: the target `dev` has no");
    let pools = json!({"vclusters": {"large": {"settings": {"memory_limit": "1GB"}}}});
    let lake = Lake::with_profile(Engine::DuckDb, &pools, models);
    once(&lake, "`memory_limit` of the vcluster `large` has no effect");

    lake.operate("use_vcluster", "{vcluster: larg}").expect(1).says("did you mean `large`?");
    lake.edit("models/b.sql", "large", "larger");
    lake.run("run").expect(2).says("no vcluster named `larger`").says("models/b.sql:1");
    lake.write_profile("p", &json!({"vclusters": {"large": {"thread": 2}}}));
    lake.run("run").expect(2).says("unknown field `thread`").says("profiles.yml:1");
}
