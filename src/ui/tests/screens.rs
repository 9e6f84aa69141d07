//! Whole screens, as a user sees them.

use std::sync::Arc;
use std::time::Duration;

use insta::assert_snapshot;

use super::fixtures::{self, state};
use super::{LARGE, SMALL, Session};
use crate::diagnostic::{Diagnostic, Location};
use crate::engine::protocol::{Event, NodeState, Overview, Rows, Status, Subject, Summary};

fn broken() -> NodeState {
    let error = Diagnostic::error("there is no column named `status`")
        .at(&Location::point("models/staging/stg_orders.sql", 6, 16))
        .hint("did you mean `state`?")
        .note("raw_orders has order_id, state and amount");
    NodeState { error: Some(error), ..state(Status::Error) }
}

#[test]
fn opening() {
    assert_snapshot!("opening_small", Session::shop().screen());
    assert_snapshot!("opening_large", Session::new(fixtures::shop(), LARGE).press("1 →").screen());
}

#[test]
fn empty_project() {
    assert_snapshot!(Session::new(fixtures::project(""), SMALL).screen());
}

#[test]
fn tangled_graph() {
    assert_snapshot!(Session::new(fixtures::tangle(), LARGE).press("z").screen());
}

#[test]
fn big_project() {
    assert_snapshot!(Session::new(fixtures::layers(200), LARGE).shows("m0_0").press("→").screen());
}

#[test]
fn folders() {
    assert_snapshot!(Session::new(fixtures::tangle(), SMALL).press("v v z").screen());
}

#[test]
fn ascii() {
    let screen = Session::with_settings(fixtures::shop(), SMALL, "ascii = true").screen();
    assert!(screen.is_ascii(), "{screen}");
    assert_snapshot!(screen);
}

#[test]
fn running() {
    let mut session = Session::shop();
    session.hear(Event::RunStarted { cause: "saved stg_orders.sql".into(), steps: 5 });
    session.set("stg_orders", state(Status::Running)).set("daily_revenue", state(Status::Queued));
    assert_snapshot!(session.screen());
}

#[test]
fn error() {
    let mut session = Session::new(fixtures::shop(), LARGE);
    session.set("stg_orders", broken()).set("daily_revenue", state(Status::Skipped));
    assert_snapshot!("error_large", session.screen());
    assert_snapshot!("error_small", Session::shop().set("stg_orders", broken()).screen());
}

#[test]
fn problems() {
    let warning = Diagnostic::warning("`tests` is now `data_tests`")
        .at(&Location::line("models/schema.yml", 5));
    let problems = vec![warning, broken().error.unwrap()];
    let mut session = Session::new(Overview { problems, ..fixtures::shop() }, SMALL);
    assert_snapshot!(session.set("stg_orders", broken()).press("!").screen());
}

#[test]
fn failing_tests() {
    let mut session = Session::shop();
    for (test, rows) in
        [("unique_stg_orders_order_id", 3), ("unique_customer_metrics_customer_id", 1)]
    {
        session.set(test, NodeState { rows: Some(rows), ..state(Status::Fail) });
    }
    let elapsed = Duration::from_millis(31);
    session.hear(Event::RunFinished(Summary {
        built: 3,
        passed: 1,
        failed: 2,
        elapsed,
        ..Summary::default()
    }));
    assert_snapshot!(session.press("f").screen());
}

#[test]
fn awkward_values() {
    let values = [Some("数据库"), Some("👩‍🔬 ok"), Some(""), None, Some("a\tb\nc\x1b[31m\u{202e}")];
    let rows = Rows {
        columns: fixtures::columns(&[("x", "VARCHAR"), ("x", "INTEGER"), ("bell\x07", "VARCHAR")]),
        cells: values
            .map(|it| vec![it.map(Into::into), Some("42".into()), Some("end".into())])
            .into(),
        total: Some(5),
        preview: true,
        ..Rows::default()
    };
    let mut session = Session::shop();
    assert_snapshot!(
        session
            .hear(Event::Rows {
                subject: Subject::Node("stg_orders".into()),
                rows: Ok(Arc::new(rows))
            })
            .screen()
    );
}

#[test]
fn popups() {
    assert_snapshot!("help", Session::shop().press("?").screen());
    assert_snapshot!("finder", Session::shop().press("/").write("stord").screen());
    assert_snapshot!("palette", Session::shop().press(":").write("build").screen());
    assert_snapshot!("details", Session::shop().press("i").screen());
    assert_snapshot!("record", Session::shop().press("4 Enter →").screen());
    assert_snapshot!("question", Session::shop().press("e x Ctrl+Q").screen());
}
