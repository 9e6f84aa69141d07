//! Resources in the tree, and the panel of loads.

use std::time::Duration;

use insta::assert_snapshot;
use ratatui::layout::Size;

use super::fixtures::{self, state};
use super::{LARGE, SMALL, Session};
use crate::engine::protocol::{
    Event, LoadNews, LoadProgress, NodeState, Request, Stage, Status, Summary,
};
use crate::ui::app::Message;

fn progress(node: &str, progress: LoadProgress) -> Event {
    Event::Loads(LoadNews::Progress(node.into(), progress))
}

/// With `app.orders` selected, and its load under way.
fn loading(size: Size) -> Session {
    let overview = fixtures::project("app.orders\napp.users\nstg_orders: app.orders app.users");
    let mut session = Session::new(overview, size);
    let resources =
        [("app.orders", fixtures::resource("sector")), ("app.users", Default::default())];
    let resources = resources.map(|(id, resource)| (id.into(), resource)).into();
    let (elapsed, rate_limit) = (Duration::from_secs(2), Some(4988));
    let so_far = LoadProgress { pages: 12, rows: 1200, elapsed, rate_limit, ..Default::default() };
    session
        .hear(Event::Loads(LoadNews::Resources(resources)))
        .press("/")
        .write("app.orders")
        .press("Enter")
        .hear(Event::RunStarted { cause: "build everything".to_owned(), steps: 3 })
        .set("app.orders", state(Status::Running))
        .hear(progress("app.orders", LoadProgress { stage: Stage::Normalize, ..so_far }));
    session
}

#[test]
fn running_loads() {
    assert_snapshot!("loading_small", loading(SMALL).screen());
    let waiting = Some(("the rate limit was reached".to_owned(), Duration::from_secs(42)));
    let waiting = LoadProgress { waiting, rate_limit: Some(0), ..Default::default() };
    assert_snapshot!("loading_large", loading(LARGE).hear(progress("app.users", waiting)).screen());
}

#[test]
fn finished_loads_give_their_room_back() {
    let finished = || {
        let mut session = loading(SMALL);
        let loaded = NodeState { reason: Some("12 new".to_owned()), ..state(Status::Ok) };
        session.press("4").shows("Loading").set("app.orders", loaded);
        session.hear(Event::RunFinished(Summary::default())).shows("✔ Load");
        session
    };
    finished().press("2").hides("Extract");
    finished().pause().update(Message::Alarm).hides("Extract");
}

#[test]
fn a_schema_change_is_announced_until_the_next_run() {
    let change = fixtures::resource("sector").changes.remove(0);
    let mut session = loading(SMALL);
    session.hear(Event::Loads(LoadNews::SchemaChanged(change)));
    session.hear(Event::RunFinished(Summary::default())).pause().update(Message::Alarm);
    session.shows("Schema change in orders: + sector VARCHAR");
    session.hear(Event::RunStarted { cause: String::new(), steps: 1 }).hides("Schema change");
}

#[test]
fn the_cursor_passes_over_notes_to_a_child_table() {
    let mut session = loading(SMALL);
    session.press("1 ↓").sent();
    let staging =
        Request::WriteStagingModel { resource: "app.orders".into(), table: "orders__items".into() };
    assert!(session.press("N").sent().contains(&staging));
    assert_eq!(session.press("↓").selected(), "app.users");
    assert_eq!(session.press("↑ ↑ ↑ ↑ ↓ ↓").selected(), "app.orders");
}
