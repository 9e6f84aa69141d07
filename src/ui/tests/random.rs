//! No sequence of keys, clicks, events and sizes makes the workbench panic or print a control code.

use std::sync::Arc;

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::layout::Size;

use super::{Session, fixtures, key_named};
use crate::diagnostic::{Diagnostic, Location};
use crate::engine::protocol::{Event, Level, NodeId, NodeState, Rows, SCRATCH, Status, Summary};
use crate::ui::app::Message;
use crate::ui::command;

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
        |(names, cells, truncated)| {
            let columns: Vec<_> = names.iter().map(|name| (&**name, "INTEGER")).collect();
            Arc::new(Rows {
                columns: fixtures::columns(&columns),
                cells,
                truncated,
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
        (node(), outcome(rows())).prop_map(|(node, rows)| Event::Rows { node, rows }),
        outcome(rows()).prop_map(Event::QueryFinished),
        text().prop_map(|sql| Event::QueryWrites { sql }),
        (select(&PATHS), outcome(text()))
            .prop_map(|(path, text)| Event::File { path: path.into(), text }),
        outcome(Just(())).prop_map(|outcome| Event::FileSaved { path: PATHS[0].into(), outcome }),
        prop::option::of(text()).prop_map(Event::NeedsConsent),
        prop::option::of(text()).prop_map(Event::Waiting),
        text().prop_map(|text| Event::Log { level: Level::Error, text }),
    ]
}

fn message() -> impl Strategy<Value = Message> {
    let bound = command::bindings().flat_map(|binding| binding.keys());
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

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_panics(messages in vec(message(), 120)) {
        let mut session = Session::shop();
        for message in messages {
            let screen = session.update(message).screen();
            prop_assert!(!screen.contains(|it: char| it.is_control() && it != '\n'));
        }
    }
}
