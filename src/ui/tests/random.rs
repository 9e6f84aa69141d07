//! No sequence of keys, clicks, events and sizes makes the workbench panic or print a control code.

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::layout::Size;

use super::{SMALL, Session, fixtures, key_named};
use crate::diagnostic::{Diagnostic, Location};
use crate::engine::protocol::{
    Event, Level, LoadNews, LoadProgress, NodeId, NodeState, Rows, SCRATCH, Status, Subject,
    Summary,
};
use crate::ui::app::Message;
use crate::ui::command;
use crate::ui::panes::geometry::Pane;

const PATHS: [&str; 3] = ["models/staging/stg_orders.sql", "models/schema.yml", SCRATCH];

fn text() -> impl Strategy<Value = String> {
    let pieces = &[
        "",
        "a",
        "word ",
        "\n",
        "\r\n",
        "\t",
        "数据",
        "👩‍🔬",
        "\u{301}",
        "\x1b[2J",
        "\u{202e}",
        "{{",
        "(",
    ];
    vec(select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

fn node() -> impl Strategy<Value = NodeId> {
    select(&["stg_orders", "daily_revenue", "unique_stg_orders_order_id", "m0_0", "gone"])
        .prop_map(NodeId::from)
}

fn diagnostic() -> impl Strategy<Value = Diagnostic> {
    (text(), select(&PATHS), 0..12u32, 0..60u32).prop_map(|(text, path, line, column)| {
        Diagnostic::error(&text).hint(text).at(&Location::point(path, line, column))
    })
}

fn outcome<T: std::fmt::Debug>(
    value: impl Strategy<Value = T>,
) -> impl Strategy<Value = Result<T, Diagnostic>> {
    prop::result::maybe_ok_weighted(0.7, value, diagnostic())
}

/// Rows need not be as long as the header.
fn rows() -> impl Strategy<Value = Arc<Rows>> {
    (vec(text(), 0..6), vec(vec(prop::option::of(text()), 0..6), 0..6), any::<bool>()).prop_map(
        |(names, cells, is_counted)| {
            let columns: Vec<_> = names.iter().map(|name| (&**name, "INTEGER")).collect();
            Arc::new(Rows {
                columns: fixtures::columns(&columns),
                total: is_counted.then_some(cells.len() as u64),
                cells,
                ..Rows::default()
            })
        },
    )
}

fn event() -> impl Strategy<Value = Event> {
    let cycle = fixtures::project("a: b a\nb: a\nunique_alone\nstg_orders: b b unique_alone");
    let projects =
        [fixtures::shop(), fixtures::tangle(), fixtures::layers(8), fixtures::project(""), cycle];
    let status = select(&[
        Status::Stale,
        Status::Queued,
        Status::Running,
        Status::Ok,
        Status::Fail,
        Status::Error,
    ]);
    let state = (status, prop::option::of(text()), prop::option::of(diagnostic()))
        .prop_map(|(status, reason, error)| NodeState { reason, error, ..fixtures::state(status) });
    prop_oneof![
        select(projects.map(Arc::new).to_vec()).prop_map(Event::Project),
        vec((node(), state), 1..4).prop_map(Event::States),
        node().prop_map(Event::Saved),
        node().prop_map(|node| Event::Stored(vec![(node, None)])),
        text().prop_map(|cause| Event::RunStarted { cause, steps: 0 }),
        any::<bool>()
            .prop_map(|cancelled| Event::RunFinished(Summary { cancelled, ..Summary::default() })),
        (node(), outcome(rows()))
            .prop_map(|(node, rows)| Event::Rows { subject: Subject::Node(node), rows }),
        (0..3u64, outcome(rows()))
            .prop_map(|(id, rows)| Event::Rows { subject: Subject::Query(id), rows }),
        (0..3u64).prop_map(Event::QueryWrites),
        (node(), text()).prop_map(|(node, column)| {
            Event::Loads(LoadNews::Resources([(node, fixtures::resource(&column))].into()))
        }),
        (node(), prop::option::of((text(), any::<Duration>()))).prop_map(|(node, waiting)| {
            Event::Loads(LoadNews::Progress(node, LoadProgress { waiting, ..Default::default() }))
        }),
        (select(&PATHS), outcome(text()))
            .prop_map(|(path, text)| Event::File { path: path.into(), text }),
        outcome(Just(())).prop_map(|outcome| Event::FileSaved { path: PATHS[0].into(), outcome }),
        prop::option::of(text()).prop_map(Event::NeedsConsent),
        prop::option::of(text()).prop_map(Event::Waiting),
        text().prop_map(|text| Event::Log { level: Level::Error, text }),
    ]
}

fn message() -> impl Strategy<Value = Message> {
    let bound = command::bindings().flat_map(|binding| binding.default_keys());
    let selecting = ["Shift+←", "Shift+↑", "Shift+↓", "Shift+End", "Ctrl+Shift+→"];
    let keys: Vec<_> = bound.chain(selecting).map(key_named).collect();
    let left = MouseButton::Left;
    let mouse =
        [MouseEventKind::Down(left), MouseEventKind::Drag(left), MouseEventKind::ScrollDown];
    let size = prop_oneof![(1..8u16, 1..8u16), (1..170u16, 1..50u16)];
    prop_oneof![
        14 => select(keys).prop_map(Message::Key),
        2 => (select(mouse.to_vec()), 0..90u16, 0..26u16).prop_map(|(kind, column, row)| {
            Message::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })
        }),
        1 => text().prop_map(Message::Paste),
        1 => size.prop_map(|(width, height)| Message::Resize(Size::new(width, height))),
        4 => event().prop_map(Message::Engine),
    ]
}

fn seeded(cases: u32) -> ProptestConfig {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(1), None);
    ProptestConfig { cases, rng_seed, failure_persistence, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn nothing_panics(messages in vec(message(), 120), vim: bool) {
        let settings = format!("vim = {vim}\nascii = {vim}");
        let mut session = Session::with_settings(fixtures::shop(), SMALL, &settings);
        for message in messages {
            let screen = session.update(message).screen();
            prop_assert!(!screen.contains(|it: char| it.is_control() && it != '\n'));
        }
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_editing_can_be_undone(
        start in text(),
        keys in vec(select("d c y v V g G w b e i a o O p P x J . 2 $ 0 ( % > < ~ r f j k Esc Esc Enter Tab Backspace Ctrl+K".split(' ').collect::<Vec<_>>()), 40),
        vim: bool,
    ) {
        let mut session = Session::editing(&format!("vim = {vim}"), "");
        session.hear(Event::File { path: PATHS[0].into(), text: Ok(start.replace('\r', "")) });
        let before = session.press("Ctrl+W").text();
        for key in keys {
            session.press(key).app.focus = Pane::Editor;
            session.app.layers.clear();
        }
        while session.text() != before {
            let revision = |it: &Session| it.app.editor.active().unwrap().document.revision;
            let last = revision(&session);
            prop_assert_ne!(revision(session.press("Ctrl+Z")), last);
        }
    }
}
