use crate::support::Project;

#[test]
fn each_build_is_a_day_that_the_audit_and_the_totals_follow() {
    let demo = Project::empty();
    demo.ok("demo lakehouse .");
    assert!(demo.ok("build").contains("incremental, from 40 new rows"));
    assert!(
        demo.ok("build").contains("recomputed, because rows of its input were changed or deleted")
    );
    assert_eq!(
        demo.rows("select version, change, count(*) from order_audit group by all order by all"),
        "1,INSERT,40 | 2,INSERT,40 | 2,UPDATE_AFTER,32 | 2,UPDATE_BEFORE,32 \
        | 3,DELETE,8 | 3,INSERT,40 | 3,UPDATE_AFTER,32 | 3,UPDATE_BEFORE,32"
    );
    assert_eq!(demo.rows("select sum(orders_then), sum(orders_now) from then_and_now"), "40,112");
}
