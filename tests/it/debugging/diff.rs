use dabble::inspect::diff::Diff;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{built, check};
use crate::support::Project;

const PRICES: &str = "
    === models/prices.sql
    {{ config(materialized='table') }}
    select * from (values (1, 'tea', 3), (2, 'jam', 5), (3, 'rye', null)) t(id, item, price)
    === models/prices.yml
    models:
      - name: prices
        columns:
          - {name: id, data_tests: [unique]}
          - {name: item, data_tests: [unique]}";

#[test]
fn an_edit_is_compared_by_the_tested_key_and_nothing_is_stored() {
    let project = Project::new(PRICES);
    project.ok("build");
    project.edit(
        "models/prices.sql",
        "(2, 'jam', 5), (3, 'rye', null)",
        "(3, 'oat', 2.5), (4, 'fig', 1)",
    );
    project.edit("models/prices.sql", "select *", "select *, true as sold");
    insta::assert_snapshot!(project.ok("diff prices"), @r#"
    1 added, 1 removed, 1 changed, by id
    + sold BOOLEAN
    ~ price INTEGER → DECIMAL(11,1)
    ±  id  item       price
    ─  ──  ─────────  ──────────
    -   2  jam        5.0
    ~   3  rye → oat  NULL → 2.5
    +   4  fig        1.0
    "#);
    insta::assert_snapshot!(project.ok("diff prices --key item --output json"), @r#"{"added":2,"removed":2,"changed":0,"key":["item"],"columns":{"added":[{"name":"sold","type":"BOOLEAN"}],"removed":[],"retyped":[{"name":"price","from":"INTEGER","to":"DECIMAL(11,1)"}]}}"#);
    assert_eq!(project.rows("from prices"), "1,tea,3 | 2,jam,5 | 3,rye,");
}

#[test]
fn an_incremental_model_is_compared_whole() {
    let project = Project::new(
        "
        === models/days.sql
        {{ config(materialized='incremental', unique_key='day') }}
        select range as day, 1 as n from range(3) {% if is_incremental() %} where day > 9 {% endif %}",
    );
    project.ok("run");
    project.edit("models/days.sql", "1 as n", "day as n");
    assert!(project.ok("diff days").starts_with("0 added, 0 removed, 2 changed, by day\n"));
}

#[test]
fn what_cannot_be_compared_is_named() {
    let project = Project::new(PRICES);
    let refusal = |line| project.run(line).expect(2).stderr;
    let unbuilt = refusal("diff prices");
    project.ok("run");
    let misspelt = [refusal("diff price"), refusal("diff prices --key itme")].concat();
    project.edit("models/prices.sql", "select *", "select nope");
    insta::assert_snapshot!([unbuilt, misspelt, refusal("diff prices")].concat(), @r#"
    error: prices is not in the warehouse yet
     |
    help: run `dabble build --select +prices` first

    error: the project has no model `price`
     |
    help: did you mean `prices`?

    error: prices: no column `itme` is in what is stored
     |
    help: did you mean `item`?

    error: Referenced column "nope" not found in FROM clause
     --> models/prices.sql:2:8
      |
    2 | select nope from (values (1, 'tea', 3), (2, 'jam', 5), (3, 'rye', null)) t(id, item, price)
      |        ^^^^
      |
    help: Candidate bindings: "item"
    "#);
}

type Row = [&'static str; 3];

/// Cancels equal rows one by one, and then pairs what is left by its first `keys` values.
fn by_hand(old: &[Row], new: &[Row], keys: usize) -> [u64; 3] {
    let cancel = |old: &mut Vec<Row>, new: &mut Vec<Row>, width: usize| {
        old.retain(|row| {
            new.iter()
                .position(|other| other[..width] == row[..width])
                .map(|at| new.remove(at))
                .is_none()
        });
    };
    let (mut old, mut new) = (old.to_vec(), new.to_vec());
    cancel(&mut old, &mut new, 3);
    let differing = old.len();
    if keys > 0 {
        cancel(&mut old, &mut new, keys);
    }
    [new.len(), old.len(), differing - old.len()].map(|count| count as u64)
}

#[test]
fn any_diff_agrees_with_one_made_by_hand() {
    let project = Project::new(PRICES);
    let reader = built(&project).reader().unwrap();
    let row = [
        select(&["1", "2", "3", "null"][..]),
        select(&["'a'", "''", "'NULL'", "null"][..]),
        select(&["0.5", "'nan'::double", "null"][..]),
    ];
    let query = |rows: &[Row]| {
        let rows: String = rows.iter().map(|row| format!(", ({})", row.join(", "))).collect();
        format!("from (values (0, '', 0::double){rows}) t(a, b, c) offset 1")
    };
    // Few rows seldom repeat a key, and many always do.
    let rows = prop_oneof![vec(row.clone(), 0..4), vec(row, 0..14)];
    check(100, (rows.clone(), rows, 0..3usize), |(old, new, keys)| {
        let key = ["a", "b"].map(String::from);
        let diff = Diff::of(&reader.session, &query(&old), &query(&new), &key[..keys]).unwrap();
        let expected = by_hand(&old, &new, keys);
        prop_assert_eq!([diff.added, diff.removed, diff.changed], expected);
        let listed = reader.session.run(&diff.query, usize::MAX).unwrap().rows;
        let marked = |sign| listed.iter().filter(|row| row[0].to_string() == sign).count() as u64;
        prop_assert_eq!(["+", "-", "~"].map(marked), expected);
        prop_assert_eq!(diff.is_empty(), expected == [0; 3]);
        Ok(())
    });
}

#[test]
fn a_difference_that_readers_would_see_is_never_empty() {
    let project = Project::new(PRICES);
    let reader = built(&project).reader().unwrap();
    for (old, new) in [
        ("1 as a, 2 as b", "2 as b, 1 as a"),
        ("1 as a", "1 as A"),
        ("1 as a", "1::bigint as a"),
        ("1 as a", "1 as a, null as b"),
        ("1 as a, 2 as b", "2 as a, 1 as b"),
        ("[1, 2] as a", "[2, 1] as a"),
        ("interval 30 day as a", "interval 1 month as a"),
        ("'a' collate nocase as a", "'A' collate nocase as a"),
    ] {
        let diff =
            Diff::of(&reader.session, &format!("select {old}"), &format!("select {new}"), &[]);
        assert!(!diff.unwrap().is_empty(), "{old} against {new}");
    }
}
