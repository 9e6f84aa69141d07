//! What keys and events lead to.

use std::sync::Arc;

use ratatui::layout::Size;

use super::fixtures::{self, SQL, state};
use super::{LARGE, Session};
use crate::diagnostic::{Diagnostic, Location};
use crate::engine::protocol::{
    Event, NodeState, Request, Rows, SCRATCH, Scope, Status, Subject, Window,
};
use crate::ui::app::Message;
use crate::ui::settings::Settings;

const PATH: &str = "models/staging/stg_orders.sql";

fn on_disk(text: &str) -> Event {
    Event::File { path: PATH.into(), text: Ok(text.to_owned()) }
}

fn show(node: &str, offset: usize) -> Request {
    let window = Window { offset, ..Window::default() };
    Request::Show { subject: Subject::Node(node.into()), window }
}

fn query(id: u64, sql: &str, may_write: bool) -> Request {
    Request::Query { id, path: "scratch 1".into(), sql: sql.into(), may_write }
}

#[test]
fn arrows_follow_edges_and_come_back_the_same_way() {
    let mut session = Session::shop();
    let path = ["→", "↑", "←", "←", "↓"].map(|key| session.press(key).selected().to_owned());
    assert_eq!(
        path,
        ["daily_revenue", "customer_metrics", "stg_orders", "raw_orders", "raw_orders"]
    );
}

#[test]
fn moving_down_reaches_every_child_of_a_hub() {
    let mut session = Session::new(fixtures::layers(200), LARGE);
    let children = session.app.project.links(0).children.clone();
    session.press("→");
    (0..children.len()).for_each(|_| _ = session.press("↑"));
    for child in children {
        assert_eq!(session.app.results.node, Some(child));
        session.press("↓");
    }
}

#[test]
fn keys_build_and_test() {
    let mut session = Session::shop();
    let id = || "stg_orders".into();
    let build = |scope, full_refresh| Request::Build { scope, full_refresh };
    let expected = [
        build(Scope::Node(id()), false),
        build(Scope::WithParents(id()), false),
        build(Scope::WithChildren(id()), false),
        build(Scope::Everything, false),
        Request::Test { scope: Scope::Node(id()) },
        build(Scope::Node(id()), true),
    ];
    assert_eq!(session.press("b u d B t F n F y").sent(), expected);
}

#[test]
fn a_buffer_is_dirty_until_its_save_is_confirmed() {
    let mut session = Session::shop();
    let text = format!("b{SQL}");
    assert_eq!(
        session.press("e b Ctrl+S").sent(),
        [Request::Save { path: PATH.into(), text: text.clone() }]
    );
    session
        .hear(Event::FileSaved { path: PATH.into(), outcome: Err(Diagnostic::error("disk full")) });
    session.shows("disk full").shows(".sql ●").press("Ctrl+S");
    session.hear(Event::FileSaved { path: PATH.into(), outcome: Ok(()) }).hides(".sql ●");
    session.write("x").hear(on_disk(&text)).hides("changed on disk");
}

#[test]
fn a_change_on_disk_reloads_clean_text_and_never_unsaved_text() {
    let mut session = Session::shop();
    assert_eq!(session.hear(on_disk("select 1")).text(), "select 1");
    session.press("e End").write("0").hear(on_disk("select 2")).shows("changed on disk");
    assert_eq!(session.text(), "select 10");
    assert_eq!(session.press("Ctrl+S").shows("Overwrite").press("n").sent(), []);
    assert_eq!(
        session.press("Ctrl+S y").sent(),
        [Request::Save { path: PATH.into(), text: "select 10".into() }]
    );
}

#[test]
fn unsaved_text_keeps_its_tab_and_is_not_lost_unasked() {
    let mut session = Session::shop();
    session.press("e x Esc →").shows("stg_orders.sql ●").shows("daily_revenue.sql");
    assert!(!session.press("q n").quit);
    assert_eq!(session.press("← Ctrl+W y").text(), SQL);
    assert!(session.press("q").quit);
}

#[test]
fn the_selection_follows_a_save_unless_the_user_is_typing() {
    let mut session = Session::shop();
    session.press("e ↓").hear(Event::Saved("daily_revenue".into()));
    assert_eq!(session.sent(), [show("stg_orders", 0)]);
    assert_eq!(
        session.pause().hear(Event::Saved("daily_revenue".into())).selected(),
        "daily_revenue"
    );
}

#[test]
fn a_new_model_is_followed_once_the_project_has_it() {
    let mut session = Session::shop();
    session.hear(Event::Saved("fresh".into()));
    session.hear(Event::Project(Arc::new(fixtures::project("stg_orders\nfresh: stg_orders"))));
    assert_eq!(session.selected(), "fresh");
}

#[test]
fn rows_look_current_only_when_they_are() {
    let rows = |preview| Event::Rows {
        subject: Subject::Node("stg_orders".into()),
        rows: Ok(Arc::new(Rows { preview, ..fixtures::orders(Window::default()) })),
    };
    let mut session = Session::shop();
    session.hear(Event::RunStarted { cause: "build".into(), steps: 1 });
    session.set("stg_orders", state(Status::Queued)).shows("out of date · queued");
    session
        .set("stg_orders", state(Status::Ok))
        .shows("out of date")
        .hear(rows(false))
        .hides("out of date");
    session.set("stg_orders", state(Status::Stale)).shows("out of date · stale");
    session.hear(rows(true)).hides("out of date").shows("preview");
}

#[test]
fn rows_are_fetched_again_after_a_cancelled_step() {
    let mut session = Session::shop();
    session.hear(Event::RunStarted { cause: "build".into(), steps: 1 });
    session.set("stg_orders", state(Status::Running)).set("stg_orders", state(Status::Ok));
    session.hear(Event::RunFinished(Default::default())).hides("out of date");
}

#[test]
fn only_the_page_around_the_cursor_is_asked_for() {
    let mut session = Session::shop();
    assert_eq!(session.press("4 ↓ G").shows("5000").sent(), [show("stg_orders", 4698)]);
    session.press("#").write("2,500").press("Enter").shows("2500").hides("⋯");
}

#[test]
fn the_first_column_stays_in_view_until_it_is_thawed() {
    let mut session = Session::new(fixtures::shop(), Size::new(40, 12));
    session.press("4 End").shows("order_id").shows("ordered").press("p Home End").hides("order_id");
}

#[test]
fn a_selector_narrows_the_graph_and_what_is_built() {
    let mut session = Session::shop();
    session.press("z w").write("raw_customers stg_customers").press("Enter").hides("stg_orders");
    let scope = Scope::Selector("raw_customers stg_customers".into());
    assert_eq!(
        session.press("B").sent().pop(),
        Some(Request::Build { scope, full_refresh: false })
    );
    session.press("Esc Esc").shows("stg_orders");
}

#[test]
fn keys_can_be_remapped_and_the_footer_follows() {
    let mut session = Session::with_settings(fixtures::shop(), LARGE, "keys.test = 'b ctrl+up'");
    let test = || Request::Test { scope: Scope::Node("stg_orders".into()) };
    assert_eq!(session.shows("b test").press("t b Ctrl+↑").sent(), [test(), test()]);
    let error = Settings::parse("config.toml", "keys.biuld = 'b'").err().unwrap();
    assert_eq!(error.hint.unwrap(), "did you mean `build`?");
}

#[test]
fn an_answer_to_an_earlier_query_is_ignored() {
    let mut session = Session::shop();
    session.press("s F5 F5").hear(Event::QueryWrites(1)).hides("Run it?").shows("querying");
}

#[test]
fn enter_shows_the_rows_that_fail_a_test_and_esc_returns() {
    let mut session = Session::shop();
    session.set("unique_customer_metrics_customer_id", state(Status::Fail));
    assert_eq!(session.press("f Enter").sent()[0], show("unique_customer_metrics_customer_id", 0));
    session.shows("failing rows of").shows("3 customer_metrics.sql");
    assert_eq!(session.press("Esc").selected(), "customer_metrics");
}

#[test]
fn enter_goes_to_the_line_of_an_error() {
    let error = Diagnostic::error("bad macro").at(&Location::point("macros/cents.sql", 7, 5));
    let mut session = Session::shop();
    session.set("stg_orders", NodeState { error: Some(error), ..state(Status::Error) });
    session.press("Enter").shows("3 cents.sql").shows(" 7:5 ");
}

#[test]
fn a_query_runs_the_selection_and_its_error_lands_in_the_buffer() {
    let mut session = Session::shop();
    session.press("s Ctrl+A").update(Message::Paste("select 1;\rselect oops".into()));
    assert_eq!(session.press("Shift+Home Ctrl+R").sent(), [query(1, "select oops", false)]);
    let error = Diagnostic::error("no such column").at(&Location::point(SCRATCH, 1, 8));
    session
        .hear(Event::Rows { subject: Subject::Query(1), rows: Err(error) })
        .shows("at scratch 1:2:8")
        .shows("oops  ◂ no such column");
}

#[test]
fn a_query_that_writes_asks_first() {
    let mut session = Session::editing("", "select 1;\ndrop table t");
    assert_eq!(session.press("↓ F9").sent(), [query(1, "\ndrop table t", false)]);
    session.hear(Event::QueryWrites(1)).shows("Run it?");
    assert_eq!(session.press("y").sent(), [query(2, "\ndrop table t", true)]);
}

#[test]
fn consent_waits_for_its_key() {
    let mut session = Session::shop();
    session.press("e").hear(Event::NeedsConsent(Some("stg_orders has hooks.".into())));
    assert_eq!(session.write("ay").shows("F4 review").sent(), []);
    assert_eq!(
        session.press("F4").shows("has hooks").press("y").hides("consent").sent(),
        [Request::Consent]
    );
}

#[test]
fn waiting_is_plain_to_see() {
    let mut session = Session::shop();
    session
        .hear(Event::Waiting(Some("duckdb (pid 7) holds it".into())))
        .shows("waiting")
        .shows("pid 7");
    session.hear(Event::Waiting(None)).shows("● live");
}

#[test]
fn editing_indents_and_undoes() {
    let mut session = Session::shop();
    session.press("s Ctrl+A").write("a (").press("Enter b Enter c");
    assert_eq!(session.text(), "a (\n    b\n    c");
    assert_eq!(session.press("Shift+↑ Tab").text(), "a (\n        b\n        c");
    assert_eq!(session.press("End Shift+Tab Shift+Tab").text(), "a (\n        b\nc");
    assert_eq!(session.press("End Shift+Home Ctrl+X Ctrl+V Ctrl+V").text(), "a (\n        b\ncc");
    assert_eq!(session.press("Ctrl+Z").text(), "a (\n        b\nc");
}

#[test]
fn clicks_select_and_switch_tabs() {
    let mut session = Session::shop();
    assert_eq!(session.click("customer_metrics").selected(), "customer_metrics");
    session.click("Tests").shows("1 of 1 passed").click("seeds").shows("▸ seeds");
}

#[test]
fn an_idle_workbench_has_nothing_to_animate() {
    let mut session = Session::shop();
    assert!(session.hear(Event::RunStarted { cause: "build".into(), steps: 1 }).app.is_animated());
    assert!(!session.hear(Event::RunFinished(Default::default())).app.is_animated());
}
