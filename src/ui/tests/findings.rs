//! Findings with awkward figures and names, on screens of any size.

use std::time::Duration;

use ratatui::layout::Size;
use ratatui::style::Color;

use super::{Message, SMALL, Session, fixtures};
use crate::engine::protocol::{Chart, Event, Finding, Form, Operator, Request, Series, Span, Stop};

const NAME: &str = "名\x1b[2J";

fn chart(form: Form, points: &[(f64, f64)]) -> Finding {
    let series = vec![Series { name: NAME.into(), points: points.into() }];
    Finding::Chart(Chart {
        form,
        x: NAME.into(),
        y: "y".into(),
        is_over_time: form == Form::Line,
        series,
        note: None,
    })
}

#[test]
fn a_chart_keeps_the_background_of_the_theme() {
    let mut session = Session::with_settings(fixtures::shop(), SMALL, "theme = 'projector'");
    let Some(Request::Probe { ticket, .. }) = session.press("V").sent().pop() else { panic!() };
    let finding = Ok(chart(Form::Line, &[(0.0, 0.0), (1.0, 1.0)]));
    session.hear(Event::Probed { ticket, finding, is_final: true });
    assert!(session.cells().content.iter().all(|cell| cell.bg != Color::Reset));
}

#[test]
fn each_is_drawn_harmlessly_at_any_size() {
    let instant = Operator {
        name: NAME.into(),
        detail: NAME.into(),
        rows: u64::MAX,
        elapsed: Duration::ZERO,
        inputs: Vec::new(),
    };
    let span = Span { node: NAME.into(), time: Duration::ZERO..Duration::ZERO, is_critical: true };
    let extremes = [(f64::MIN, f64::MAX), (f64::MAX, f64::MIN), (0.0, 0.0)];
    for (key, finding) in [
        ("V", chart(Form::Bar, &[(0.0, 0.0)])),
        ("V", chart(Form::Line, &[(1e300, 1e300)])),
        ("V", chart(Form::Line, &extremes)),
        ("V", chart(Form::Scatter, &extremes)),
        ("W", Finding::Plan(instant)),
        ("M", Finding::Timeline(vec![span])),
        ("4 U", Finding::Trail(vec![Stop { title: NAME.into(), ..Stop::default() }])),
    ] {
        let mut session = Session::shop();
        let Some(Request::Probe { ticket, .. }) = session.press(key).sent().pop() else {
            panic!("{key} asked for nothing")
        };
        session.hear(Event::Probed { ticket, finding: Ok(finding), is_final: true }).shows("名");
        for (width, height) in [1, 2, 3, 5, 9, 14, 61]
            .into_iter()
            .flat_map(|width| [1, 2, 4, 5, 7, 19].map(|it| (width, it)))
        {
            assert!(
                !session
                    .update(Message::Resize(Size::new(width, height)))
                    .screen()
                    .contains('\x1b')
            );
        }
    }
}
