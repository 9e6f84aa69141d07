//! `dabble demo` and `dabble init`.

use crate::support::Project;

#[test]
fn the_shop_gives_its_published_answers() {
    let shop = Project::empty();
    assert!(shop.ok("demo shop .").contains("8 built, 15 passed"));
    assert_eq!(
        shop.rows("select customer_id, completed_orders, completion_rate from customer_metrics order by total_spent desc limit 5"),
        "500,11,61.1 | 12,13,72.2 | 450,11,64.7 | 424,11,64.7 | 154,14,77.8"
    );
    assert_eq!(
        shop.rows("from daily_revenue order by daily_revenue desc limit 5"),
        "2024-03-27,22,6402.33,22 | 2024-02-26,20,6305.61,20 | 2024-01-10,17,6156.52,16 \
         | 2024-05-21,17,6081.54,16 | 2024-01-27,22,6060.85,21"
    );
}

#[test]
fn edits_to_a_demo_stay_until_it_is_reset() {
    let (shop, model) = (Project::empty(), "models/marts/daily_revenue.sql");
    shop.ok("demo shop .");
    shop.edit(model, "order by order_date", "order by order_date limit 3");
    shop.write("models/mine.sql", "select 1 as one");
    assert!(shop.ok("demo shop .").contains("your edits to 1 file"));
    assert_eq!(shop.rows("select count(*) from daily_revenue"), "3");
    shop.ok("demo shop . --reset");
    assert_eq!(shop.rows("select count(*), (from mine) from daily_revenue"), "209,1");
}

#[test]
fn a_demo_is_never_written_over_other_files() {
    let mine = Project::new("");
    assert!(mine.run("demo shop . --reset").expect(2).stderr.contains("holds other files"));
    assert_eq!(mine.read("dbt_project.yml"), "name: p\n");
}

#[test]
fn a_new_project_builds() {
    let folder = Project::empty();
    assert!(folder.run_args(&["init", "My Shop"]).expect(0).stdout.contains("`my_shop`"));
    assert!(
        folder
            .run_args(&["build", "--project-dir", "My Shop"])
            .expect(0)
            .stdout
            .contains("2 built, 2 passed")
    );
    assert!(folder.dir().join("My Shop/my_shop.duckdb").exists());
    assert!(folder.run_args(&["init", "My Shop"]).expect(2).stderr.contains("already a project"));
}

#[test]
fn on_a_terminal_the_demo_builds_in_the_workbench() {
    let folder = Project::empty();
    let mut terminal = folder.open(&["demo", "shop"], 160, 48);
    terminal.wait_for("8 built");
    assert!(terminal.screen().alternate_screen());
    terminal.signal("TERM");
    terminal.finish();
    assert!(!terminal.screen().alternate_screen());
    let mut again = folder.open(&["--project-dir", "shop-demo"], 160, 48);
    again.wait_for("stg_orders");
    again.press("q");
    assert_eq!(again.finish(), 0);
}
