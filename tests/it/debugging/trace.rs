use dabble::inspect::trace::Tracer;
use dabble::inspect::{Arrangement, Reader, Source};

use super::{built, node, rows};
use crate::support::Project;

const SHOP: &str = "
    === sources/shop.yml
    name: shop
    files: {}
    resources:
      - {name: people, path: data/people.csv}
    === data/people.csv
    id,name
    1,a
    2,b
    2,B
    === seeds/sales.csv
    id,person,amount
    10,1,5
    11,1,7
    12,2,9
    === models/people.sql
    {{ config(materialized='ephemeral') }}
    select id as person, upper(name) as name, name as spelt from {{ source('shop', 'people') }}
    === models/named.sql
    {{ config(materialized='table') }}
    with s as (from {{ ref('sales') }})
    select s.id, spelt, amount * 2 as doubled, now() as at_ from s join {{ ref('people') }} using (person)
    === models/totals.sql
    select spelt, sum(doubled) as total from {{ ref('named') }} group by 1
    === models/named.yml
    models:
      - {name: named, columns: [{name: id, data_tests: [unique]}]}";

/// Traces the first row of `query`, and prints the first two columns of each lead's rows.
fn traced(reader: &Reader, model: &str, query: &str, cell: &str) -> String {
    let source = Source::new(&reader.session, query.to_owned()).unwrap();
    let row = &source.page(&reader.session, &Arrangement::default(), 0, 1).unwrap()[0];
    let leads = Tracer::new(reader)
        .unwrap()
        .trace(node(reader, model), &source.columns, row, cell)
        .unwrap();
    let lines = leads.iter().map(|lead| {
        let found = rows(
            reader,
            &format!(
                "select * from (select #1, #2 from (select *, null from ({}))) order by all",
                lead.query
            ),
        );
        let arrival =
            lead.arrival.as_deref().unwrap_or_default().split(char::is_numeric).next().unwrap();
        let line = format!(
            "{} {:?}: {found} {} {arrival}",
            reader.project().nodes[lead.node].label(),
            lead.columns,
            lead.caveats.join("; ")
        );
        format!("{}\n", line.trim_end())
    });
    lines.collect()
}

#[test]
fn a_duplicate_key_leads_to_its_source_record_and_load() {
    let project = Project::new(SHOP);
    let reader = built(&project).reader().unwrap();
    let (subject, query) =
        Tracer::new(&reader).unwrap().offenders(node(&reader, "unique_named_id")).unwrap().unwrap();
    assert_eq!(subject, node(&reader, "named"));
    assert_eq!(
        rows(&reader, &format!("select id, spelt, doubled from ({query}) order by all")),
        "12,B,18 | 12,b,18"
    );
    insta::assert_snapshot!(traced(&reader, "named", &format!("from ({query}) order by spelt"), "spelt"), @r#"
    named ["spelt"]: 12,B
    shop.people ["name"]: 2,B  loaded on
    sales []: 12,2  loaded from seeds/sales.csv
    "#);
}

#[test]
fn an_aggregate_leads_to_its_whole_group_and_says_so() {
    let project = Project::new(SHOP);
    let reader = built(&project).reader().unwrap();
    insta::assert_snapshot!(traced(&reader, "totals", "from totals where spelt = 'a'", "total"), @r#"
    totals ["total"]: a,24
    named ["doubled"]: 10,a | 11,a totals aggregates: this is the whole group
    sales ["amount"]: 10,1 | 11,1  loaded from seeds/sales.csv
    shop.people []: 1,a  loaded on
    "#);
}

#[test]
fn a_subquery_is_followed_and_a_limit_is_kept() {
    let project = Project::new(SHOP);
    project.write_all(
        "
        === models/spent.sql
        select id, (select sum(amount) from {{ ref('sales') }} s where s.person = p.id) as spent
        from {{ source('shop', 'people') }} p
        === models/oldest.sql
        select person from (select person from {{ ref('sales') }} order by id limit 1)",
    );
    let reader = built(&project).reader().unwrap();
    let spent = traced(&reader, "spent", "from spent where id = 1", "spent");
    insta::assert_snapshot!(spent + &traced(&reader, "oldest", "from oldest", "person"), @r#"
    spent ["spent"]: 1,12
    sales ["amount"]: 10,1 | 11,1 a subquery of spent reads these loaded from seeds/sales.csv
    shop.people []: 1,a  loaded on
    oldest ["person"]: 1,NULL
    sales ["person"]: 10,1  loaded from seeds/sales.csv
    "#);
}
