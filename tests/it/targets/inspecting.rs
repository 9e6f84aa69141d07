//! What the workbench asks of a warehouse, through the library.

use std::sync::Arc;

use dabble::engine::headless::{self, Settings};
use dabble::inspect::chart::{Chart, Form, Wish};
use dabble::inspect::diff::Diff;
use dabble::inspect::plan::{self, Operator};
use dabble::inspect::profile::Profile;
use dabble::inspect::steps::Steps;
use dabble::inspect::{Arrangement, Draft, Filter, Reader, Row, Sort, Source};
use dabble::project::Options;
use dabble::warehouse::{Cancel, Column};
use serde_json::json;

use super::{Engine, Target};

on_every_engine!(
    results_are_paged_sorted_filtered_and_exported,
    every_kind_of_value_can_be_searched_matched_and_profiled,
    rows_are_compared_charted_and_planned,
    a_model_is_completed_checked_stepped_through_and_followed,
);

const DIGITS: &str = "(values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))";

/// A query for `n` from 0 to 29,999, in no promised order.
fn numbers() -> String {
    let places: String = ["b", "c", "d"].map(|name| format!(", {DIGITS} {name} (x)")).concat();
    format!(
        "select e.x * 10000 + d.x * 1000 + c.x * 100 + b.x * 10 + a.x as n
        from {DIGITS} a (x){places}, (values (0), (1), (2)) e (x) group by 1"
    )
}

fn opened(target: &Target) -> headless::Engine {
    // This process does not run in the project's folder.
    target.write_profile("p", &json!({"path": target.dir().join("p.duckdb"), "timezone": "UTC"}));
    let options = Options {
        project_dir: target.dir(),
        profiles_dirs: vec![target.dir()],
        ..Options::default()
    };
    headless::Engine::open(options, &Settings::default(), Cancel::default(), Arc::new(|_| {}))
        .unwrap()
}

fn reader(target: &Target) -> Reader {
    opened(target).reader().unwrap()
}

fn spelt(rows: &[Row]) -> String {
    let value = |value: &Option<String>| value.clone().unwrap_or("∅".to_owned());
    let row = |row: &Row| row.iter().map(value).collect::<Vec<_>>().join(",");
    rows.iter().map(row).collect::<Vec<_>>().join(" | ")
}

fn filtered(filter: Filter) -> Arrangement {
    Arrangement { sort: None, filters: vec![filter] }
}

fn results_are_paged_sorted_filtered_and_exported(engine: Engine) {
    let target = engine.project("");
    let (reader, plain) = (reader(&target), Arrangement::default());
    let session = &*reader.session;
    let source =
        Source::new(session, format!("select n, n, n % 3 from ({}) t", numbers())).unwrap();
    assert_eq!(source.columns[1].name, "n_1");
    let page =
        |arrangement: &_, offset, limit| source.page(session, arrangement, offset, limit).unwrap();
    let mut all = [page(&plain, 15_000, 15_000), page(&plain, 0, 15_000)].concat();
    all.sort();
    all.dedup();
    assert_eq!(all.len(), 30_000);

    let mut arranged = filtered(Filter::Where("n_1 % 2 = 0".into()));
    arranged.sort = Some(Sort { column: "n".into(), descending: true });
    assert_eq!(spelt(&page(&arranged, 0, 1)), "29998,29998,1");
    assert_eq!(spelt(&page(&arranged, 14_999, 9)), "0,0,0");
    arranged.filters.push(Filter::Contains("2999".into()));
    assert_eq!(source.count(session, &arranged).unwrap(), 5);

    let ordered =
        format!("select n, cast(n as decimal(7, 1)) as d from ({}) t order by n desc", numbers());
    let ordered = Source::new(session, ordered).unwrap();
    assert_eq!(spelt(&ordered.page(session, &plain, 0, 1).unwrap()), "29999,29999.0");
    assert_eq!(spelt(&ordered.page(session, &plain, 29_998, 1).unwrap()), "1,1.0");
    let exported = |source: &Source, arrangement, name| {
        source.export(session, arrangement, &target.dir().join(name)).unwrap();
        target.read(name)
    };
    assert!(exported(&ordered, &plain, "a.csv").ends_with("\n1,1.0\n0,0.0\n"));
    let objects: serde_json::Value = exported(&source, &arranged, "a.json").parse().unwrap();
    assert_eq!((&objects[0]["n_1"], &objects[4]["n"]), (&json!(29998), &json!(29990)));
}

fn every_kind_of_value_can_be_searched_matched_and_profiled(engine: Engine) {
    let target = engine.project("");
    let reader = reader(&target);
    let (session, plain) = (&*reader.session, Arrangement::default());
    let own = match engine {
        Engine::DuckDb => "{'a': n} as own, 'a'::blob as bytes",
        Engine::Postgres => "json_build_object('a', n) as own, 'a'::bytea as bytes",
        Engine::Trino => {
            "cast(row(n, map(array['k'], array[json '1'])) as row(a int, b map(varchar, json)))
            as own, x'61' as bytes"
        }
    };
    let query = format!(
        "select n as \"order\", cast(n as double precision) * 1500 as x, n > 1 as big,
            array[w, null] as words, case when n > 1 then timestamp '2020-01-02 03:04:05.120' end as t,
            cast('2020-01-02 03:04:05+02:00' as timestamp with time zone) as instant, {own}
        from (values (1, 'Ash'), (2, 'elm'), (2, 'elm')) t (n, w)"
    );
    let source = Source::new(session, query).unwrap();
    let rows = source.page(session, &filtered(Filter::Contains("ELM".into())), 0, 9).unwrap();
    assert_eq!(rows.len(), 2);
    let same = |(column, value): (&Column, &Option<String>)| Filter::Equals {
        column: column.name.clone(),
        value: value.clone(),
    };
    let filters = source.columns.iter().zip(&rows[0]).map(same).collect();
    let sort = Some(Sort { column: "own".into(), descending: false });
    assert_eq!(source.page(session, &Arrangement { sort, filters }, 0, 9).unwrap(), rows);

    let profile = |at: usize| {
        Profile::of(session, &source.filtered(session, &plain), &source.columns[at]).unwrap()
    };
    let first = profile(0);
    assert_eq!((first.needs_quotes, first.rows, first.distinct), (true, 3, 2));
    assert_eq!(first.top, [("2".to_owned(), 2), ("1".to_owned(), 1)]);
    assert_eq!((first.histogram[0], first.histogram[15]), (1, 2));
    let times = profile(4);
    assert_eq!((times.nulls, &*times.range.unwrap().0), (1, "2020-01-02 03:04:05.12"));
    assert_eq!([2, 3, 6].map(|at| profile(at).distinct), [2; 3]);
}

fn rows_are_compared_charted_and_planned(engine: Engine) {
    let target = engine.project("");
    let reader = reader(&target);
    let session = &*reader.session;
    let old = "select * from (values (1, 'a'), (2, 'b'), (2, 'b'), (null, 'c'), (4, 'd')) t (k, v)";
    let new =
        "select * from (values (1, 'A'), (2, 'b'), (null, ''), (4, 'd'), (5, 'long')) t (k, v)";
    let listed = |key: &[String]| {
        let diff = Diff::of(session, old, new, key).unwrap();
        let rows = Source::new(session, diff.query.clone()).unwrap();
        format!("{diff}: {}", spelt(&rows.page(session, &Arrangement::default(), 0, 9).unwrap()))
    };
    assert_eq!(
        listed(&["k".into()]),
        "1 added, 1 removed, 2 changed, by k: ~,1,a → A | -,2,b | +,5,long | ~,∅,c → ''"
    );
    assert!(
        listed(&[]).starts_with("3 added, 3 removed; with no key, rows are compared whole: +,1,A")
    );

    let sales = "select * from (values (date '1970-01-02', 'x', 1), (date '1970-01-02', 'x', 2),
        (date '1970-01-03', 'y', 5)) t (day, shop, sold)";
    let columns = Source::new(session, sales.into()).unwrap().columns;
    let points = |form| {
        let wish = Wish { form: Some(form), ..Wish::default() };
        let series = Chart::of(session, sales, &columns, wish).unwrap().series;
        format!("{:?}", series.into_iter().map(|it| (it.name, it.points)).collect::<Vec<_>>())
    };
    assert_eq!(points(Form::Bar), r#"[("y", [(0.0, 5.0)]), ("x", [(0.0, 3.0)])]"#);
    assert_eq!(points(Form::Line), r#"[("x", [(86400.0, 3.0)]), ("y", [(172800.0, 5.0)])]"#);
    assert!(points(Form::Scatter).contains("(5.0, 1.0)"));

    fn all(operator: &Operator) -> Vec<u64> {
        operator.inputs.iter().flat_map(all).chain([operator.rows]).collect()
    }
    let rows =
        all(&plan::explain(session, &format!("select sum(n) from ({}) t", numbers())).unwrap());
    assert!(rows.contains(&30_000) && rows.contains(&3) && rows.ends_with(&[1]), "{rows:?}");
}

fn a_model_is_completed_checked_stepped_through_and_followed(engine: Engine) {
    let target = engine.project(
        "
        === models/raw.sql
        select * from (values (1, '10'), (2, 'x')) t (id, cents)
        === models/paid.sql
        with kept as (select id, cents from {{ ref('raw') }} where id = 1)
        select id, cast(cents as integer) / 100 as amount from kept",
    );
    target.ok("build");
    let origins = target.ok("lineage paid.amount --output csv");
    assert_eq!(origins.lines().skip(1).collect::<Vec<_>>(), ["raw,cents,"]);
    target.edit("models/paid.sql", "id = 1", "id = 0");
    assert!(target.ok("diff paid").starts_with("0 added, 1 removed"));

    let engine = opened(&target);
    let first = engine.reader().unwrap();
    let draft = |text| Draft { project: first.project(), path: "models/new.sql", text };
    let broken = draft(
        "with a as (select * from {{ ref('raw') }}),\nb as (select cast(cents as integer) from a)
        select * from b",
    );
    let steps = Steps::of(
        &first.context(&broken.node(broken.path, broken.text).unwrap()).compile().unwrap(),
    );
    let rows =
        steps.steps.iter().map(|step| steps.measure(&first.session, step).ok().map(|it| it.rows));
    assert_eq!(rows.collect::<Vec<_>>(), [Some(2), None, None]);
    assert!(first.session.run("create table refused (n integer)", 1).is_err());

    let again = || engine.reader().ok();
    let offered = draft("select  from {{ ref('raw') }}").complete(7, again);
    assert_eq!([&offered[0].label, &offered[1].label], ["id", "cents"]);
    assert!(offered.iter().any(|candidate| candidate.label == "split_part"));
    let problem = draft("select id,\n  nope from {{ ref('raw') }}").check(again).problem.unwrap();
    assert_eq!(problem.location.unwrap().to_string(), "models/new.sql:2:3");
}
