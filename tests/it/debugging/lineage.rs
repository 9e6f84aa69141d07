use std::collections::BTreeSet;

use dabble::inspect::Draft;
use dabble::inspect::lineage::{Lineage, Link};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;

use super::{built, node, rows, runner};
use crate::support::Project;

const SALES: &str = "
    === seeds/raw.csv
    id,qty,price,note
    1,2,3,x
    === models/lines.sql
    {{ config(materialized='ephemeral') }}
    select * exclude (note), qty * price as amount from {{ ref('raw') }}
    === models/sales.sql
    with l as (from {{ ref('lines') }} where id > 0)
    select id, sum(amount) over (order by id) as running, 1 as one from l
    === models/wide.sql
    pivot {{ ref('sales') }} on one in (1) using sum(running)
    === models/sales.yml
    models:
      - {name: sales, columns: [{name: id, data_tests: [unique]}]}";

#[test]
fn lineage_goes_both_ways_and_marks_what_it_cannot_know() {
    let project = Project::new(SALES);
    project.ok("build");
    insta::assert_snapshot!(project.ok("lineage sales.RUNNING"), @r#"
    node   column  note
    ─────  ──────  ────
    lines  amount
    lines  id
    raw    price
    raw    qty
    raw    id
    "#);
    insta::assert_snapshot!(project.ok("lineage raw.price --downstream --output json"), @r#"[{"node":"lines","column":"price","unique_id":"model.p.lines"},{"node":"lines","column":"amount","unique_id":"model.p.lines"},{"node":"sales","column":"running","unique_id":"model.p.sales"},{"node":"wide","column":"id","unique_id":"model.p.wide","unknown":true},{"node":"wide","column":"1","unique_id":"model.p.wide","unknown":true}]"#);
    assert_eq!(project.ok("lineage sales.one --output json"), "[]\n");
    insta::assert_snapshot!(project.run("lineage sales.runing").expect(2).stderr, @r#"
    error: sales has no column `runing`
     |
    help: did you mean `running`?
    "#);
}

#[test]
fn a_draft_that_drops_a_column_is_told_who_uses_it() {
    let project = Project::new(SALES);
    let reader = built(&project).reader().unwrap();
    let broken = |model: &str, text: &str| {
        let draft = Draft { project: reader.project(), path: "draft.sql", text };
        let found = Lineage::new(&reader)
            .broken_by(node(&reader, model), &draft.node(draft.path, text).unwrap())
            .unwrap();
        let name = |index: &usize| reader.project().nodes[*index].label();
        found
            .iter()
            .map(|(column, users)| {
                format!("{column}: {}", users.iter().map(name).collect::<Vec<_>>().join(" "))
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(broken("lines", "select 1 as id, 2 as total"), ["amount: sales"]);
    assert!(
        broken("sales", "select 1 as key, 2 as running, 1 as one")[0].contains("unique_sales_id")
    );
}

const COLUMNS: [&str; 3] = ["a", "b", "c"];
const SHAPES: [&str; 13] = [
    "select X as a, Y || Z as b, 'k' as c from (P) where X is not null order by Y",
    "select * exclude (X), Y || Z as X from (P)",
    "select * replace (Y as X) from (P)",
    "select * rename (a as b, b as a) from (P)",
    "with k as (P), j as (select * replace (Z as Y) from k) select j.* from j",
    "from (P) t(c, a, b)",
    "select l.X as a, r.Y || l.Z as b, r.* exclude (a, b) from (P) l join (Q) r on l.Z is not null",
    "(P) union all (Q)",
    "(P) union all by name (Q)",
    "select * replace ((select string_agg(distinct Y) from (Q)) as X) from (P)",
    "select * replace (string_agg(Y) over () as X) from (P) where exists (Q)",
    "select X as a, string_agg(distinct Y) as b, string_agg(distinct Z) as c from (P) group by 1",
    "select * exclude (d, e) replace (e as X) from (select *, Y as d, d || Z as e from (P))",
];

/// A query with the columns `a`, `b` and `c`, each of which keeps all the text that it is made of.
fn query() -> impl Strategy<Value = String> {
    let table = select(&["s", "t", "middle"][..])
        .prop_map(|name| format!("select * from {{{{ ref('{name}') }}}}"));
    table.prop_recursive(3, 8, 2, |inner| {
        let column = || select(&COLUMNS[..]);
        (select(&SHAPES[..]), [column(), column(), column()], inner.clone(), inner).prop_map(
            |(shape, [x, y, z], p, q)| {
                shape
                    .replace('X', x)
                    .replace('Y', y)
                    .replace('Z', z)
                    .replace('P', &p)
                    .replace('Q', &q)
            },
        )
    })
}

/// Each seed's cell holds its own column's name, so a model's values spell out their origins.
#[test]
fn any_lineage_agrees_with_where_the_values_went() {
    let project = Project::new(
        "
        === seeds/s.csv
        a,b,c
        <s.a>,<s.b>,<s.c>
        === seeds/t.csv
        c,a,b
        <t.c>,<t.a>,<t.b>
        === models/middle.sql
        select s.b as a, t.a || s.c as b, t.b as c from {{ ref('s') }} s, {{ ref('t') }} t",
    );
    let mut runner = runner(1);
    let models: Vec<_> = (0..60)
        .map(|n| (format!("m{n}"), query().new_tree(&mut runner).unwrap().current()))
        .collect();
    models.iter().for_each(|(name, sql)| project.write(&format!("models/{name}.sql"), sql));
    let reader = built(&project).reader().unwrap();
    let mut lineage = Lineage::new(&reader);
    let mut linked = |table: &str, column: &str, downstream: bool| -> BTreeSet<String> {
        let start = lineage.column(node(&reader, table), column).unwrap();
        let links = if downstream { lineage.downstream(&start) } else { lineage.upstream(&start) };
        let name = |Link { at, is_unknown }| {
            let name = format!("<{}.{}>", reader.project().nodes[at.node].name, at.column);
            assert!(!is_unknown, "{name}");
            name
        };
        links.unwrap().into_iter().map(name).collect()
    };
    let seeded = ["s", "t"].into_iter().flat_map(|seed| COLUMNS.map(|column| (seed, column)));
    let seeded: Vec<_> = seeded
        .map(|(seed, column)| (format!("<{seed}.{column}>"), linked(seed, column, true)))
        .collect();
    for ((model, sql), column) in
        models.iter().flat_map(|model| COLUMNS.map(|column| (model, column)))
    {
        let (values, origins) = (
            rows(&reader, &format!("select distinct {column} from {model}")),
            linked(model, column, false),
        );
        for (origin, reached) in &seeded {
            let found =
                [origins.contains(origin), reached.contains(&format!("<{model}.{column}>"))];
            assert_eq!(found, [values.contains(origin); 2], "{origin} in {column} of {sql}");
        }
    }
}

#[test]
fn a_field_of_a_struct_is_not_given_its_siblings_origins_for_certain() {
    let project = Project::new(SALES);
    project.write(
        "models/field.sql",
        "select s.a from (select {'a': id, 'b': qty} as s from {{ ref('raw') }})",
    );
    project.ok("build");
    assert!(project.ok("lineage field.a --output csv").contains("field,a,unknown"));
}
