use dabble::inspect::Source;
use dabble::inspect::profile::{self, Profile};

use super::{built, node};
use crate::support::Project;

#[test]
fn every_suggested_test_can_be_added_and_passes() {
    let project = Project::new(
        "
        === models/customers.sql
        select range as id from range(3)
        === models/orders.sql
        select range as id, range % 3 as customer_id, ['new', 'it''s paid', null][range % 3 + 1] as \"order\" from range(12)
        === models/schema.yml
        models:
          # Who buys
          - name: customers
            columns:
              - {name: id, data_tests: [unique]}
          - name: orders",
    );
    let mut report = String::new();
    for column in 0..3 {
        for nth in 0.. {
            let engine = built(&project);
            let reader = engine.reader().unwrap();
            let (orders, source) = (
                node(&reader, "orders"),
                Source::new(&reader.session, "from orders".into()).unwrap(),
            );
            let found =
                Profile::of(&reader.session, source.sql(), &source.columns[column]).unwrap();
            if nth == 0 {
                let Profile { nulls, distinct, range, top, histogram, .. } = &found;
                report += &format!(
                    "{nulls} nulls, {distinct} distinct, {range:?}, {:?}, {histogram:?}\n",
                    top[0]
                );
            }
            let test = profile::suggest(&reader, orders, &found).unwrap().pop();
            let orders = &engine.project.nodes[orders];
            let edit =
                test.map(|test| profile::add_test(&engine.project, orders, &found, &test).unwrap());
            drop(reader);
            engine.close();
            let Some((path, text)) = edit else { break };
            project.write(&path, text);
        }
    }
    insta::assert_snapshot!(report + &project.read("models/schema.yml"), @r#"
    0 nulls, 12 distinct, Some(("0", "11")), ("0", 1), [1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 1, 1]
    0 nulls, 3 distinct, Some(("0", "2")), ("0", 4), [4, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 4]
    4 nulls, 2 distinct, Some(("it's paid", "new")), ("it's paid", 4), []
    models:
      # Who buys
      - name: customers
        columns:
          - {name: id, data_tests: [unique]}
      - name: orders
        columns:
          - name: id
            data_tests:
              - not_null
              - unique
          - name: customer_id
            data_tests:
              - relationships:
                  arguments: {to: ref('customers'), field: id}
              - not_null
          - name: order
            quote: true
            data_tests:
              - accepted_values:
                  arguments: {values: ["it''s paid", new]}
    "#);
    assert!(project.ok("test").contains("6 passed"));
}
