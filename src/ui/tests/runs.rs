//! The Runs tab and the jobs in the tree.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{LARGE, SMALL, Session, fixtures};
use crate::diagnostic::Location;
use crate::engine::history::{Tally, Trigger};
use crate::engine::protocol::{
    Attempt, Ending, Event, Head, JobState, NodeRun, NodeStatus, PastRun, Request, RunId, RunNews,
    RunStatus, RunSummary, RunsRequest, Watched,
};

fn at(millis: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_millis(millis)
}

fn ending(status: RunStatus, millis: i64) -> Ending {
    Ending { status, ended_at: (status != RunStatus::Running).then(|| at(millis)), error: None }
}

fn summary(id: RunId, status: RunStatus) -> RunSummary {
    let head = Head {
        id,
        trigger: Trigger::Schedule,
        title: "hourly".to_owned(),
        job: Some("hourly".to_owned()),
        verb: None,
        target: "dev".to_owned(),
        started_at: at(0),
        resumes: None,
    };
    RunSummary { head, ending: ending(status, 900), tally: Tally::default(), retry_at: None }
}

fn list(runs: &[(RunId, RunStatus)]) -> Event {
    let runs = runs.iter().map(|(id, status)| summary(*id, *status)).collect();
    Event::Runs(RunNews::List { runs, now: at(1000) })
}

/// A run whose step has failed twice, and waits for a third try.
fn retrying() -> Event {
    let attempt = |number, start| {
        let node = NodeRun {
            id: "model.shop.orders".into(),
            name: "orders".to_owned(),
            status: NodeStatus::Failed,
            started_at: at(start + 100),
            seconds: 0.3,
            rows: None,
            message: Some("no such column: \x1b[31mtotal".to_owned()),
            batches: serde_json::Value::Null,
            code: None,
        };
        let (step, ending) = (Some("marts".to_owned()), ending(RunStatus::Failed, start + 400));
        Attempt { step, number, started_at: at(start), ending, nodes: vec![node] }
    };
    let summary = RunSummary { retry_at: Some(at(3800)), ..summary(7, RunStatus::Running) };
    let attempts = vec![attempt(1, 0), attempt(2, 1400)];
    let run = Arc::new(PastRun { summary, attempts, log: Vec::new(), is_closed: false });
    let trends = Arc::new([("model.shop.orders".into(), vec![0.1, 0.1, 0.2, 0.5])].into());
    Event::Runs(RunNews::Run { run, trends, now: at(2000) })
}

fn asked(session: &mut Session) -> Vec<RunsRequest> {
    let of_runs = |request| if let Request::Runs(request) = request { Some(request) } else { None };
    session.sent().into_iter().filter_map(of_runs).collect()
}

#[test]
fn history_is_watched_only_while_on_show_and_keys_act_on_the_run_under_the_cursor() {
    let session = &mut Session::shop();
    session.press("J").hear(list(&[(2, RunStatus::Running), (1, RunStatus::Crashed)]));
    session.shows("crashed").press("x j");
    session.hear(list(&[
        (3, RunStatus::Succeeded),
        (2, RunStatus::Failed),
        (1, RunStatus::Crashed),
    ]));
    session.press("R Enter Esc r");
    let expected = [
        RunsRequest::Watch(Watched::List),
        RunsRequest::Cancel(2),
        RunsRequest::Retry(1),
        RunsRequest::Watch(Watched::Run(1)),
        RunsRequest::Watch(Watched::List),
        RunsRequest::Watch(Watched::Nothing),
    ];
    assert_eq!(asked(session), expected);
}

#[test]
fn a_job_in_the_tree_runs_with_the_key_that_builds_and_its_timeline_opens() {
    for (name, size) in [("retrying_small", SMALL), ("retrying_large", LARGE)] {
        let session = &mut Session::new(fixtures::shop(), size);
        session.hear(Event::Runs(RunNews::Jobs(vec![JobState {
            name: "hourly".to_owned(),
            location: Location::line("dabble.yml", 2),
            schedule: Some("every 1h".to_owned()),
            next_in: Some(Duration::from_mins(12)),
            last: Some((7, RunStatus::Running)),
        }])));
        session.press("1 G b");
        assert_eq!(asked(session)[0], RunsRequest::Launch("hourly".to_owned()));
        let step = RunNews::Step { job: "hourly".to_owned(), step: Some("marts".to_owned()) };
        session.hear(Event::Runs(step)).hear(Event::Runs(RunNews::Launched(7))).hear(retrying());
        insta::assert_snapshot!(name, session.screen());
        session.press("q").shows("The job hourly will be cancelled");
    }
}
