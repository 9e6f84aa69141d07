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
        select range as id, range % 3 as customer_id, ['new', 'it''s paid', null][range % 3 + 1] as state from range(12)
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
            let reader = built(&project).reader().unwrap();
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
            let Some(test) = profile::suggest(&reader, orders, &found).unwrap().pop() else {
                break;
            };
            let (path, text) = profile::add_test(
                reader.project(),
                &reader.project().nodes[orders],
                &found.column.name,
                &test,
            )
            .unwrap();
            project.write(&path, text);
        }
    }
    insta::assert_snapshot!(report + &project.read("models/schema.yml"), @"");
    assert!(project.ok("test").contains("6 passed"));
}
