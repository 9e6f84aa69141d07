//! Scheduling on a controlled clock.

use std::cell::Cell;
use std::sync::Arc;

use dabble::engine::headless::Settings;
use dabble::engine::jobs::{self, Audience, Claim, Scheduler};
use dabble::project::Options;
use dabble::warehouse::Cancel;
use jiff::{SignedDuration, Timestamp};

use super::{each, job, json};
use crate::support::Project;

type Loaded = Arc<dabble::project::Project>;

fn load(project: &Project) -> Loaded {
    jobs::load(&Options { project_dir: project.dir(), ..Options::default() }).unwrap()
}

fn scheduled(schedule: &str) -> (Project, Loaded) {
    let project = job(&format!("schedule: {schedule}\nsteps: [{{name: s, query: select 1}}]"), "");
    let loaded = load(&project);
    (project, loaded)
}

/// A time in UTC, of 2026.
fn at(time: &str) -> Timestamp {
    format!("2026-{time}Z").parse().unwrap()
}

fn claim(scheduler: &mut Scheduler, project: &Loaded, time: &str) -> Option<Claim> {
    scheduler.claim_due(project, at(time)).pop().transpose().unwrap()
}

/// When two schedulers, each looking every minute, launch the job.
fn launches(schedule: &str, from: &str, hours: i64) -> Vec<String> {
    let ((_folder, project), mut both) = (scheduled(schedule), <[Scheduler; 2]>::default());
    let mut launches = Vec::new();
    for now in (0..=hours * 60).map(|minute| at(from) + SignedDuration::from_mins(minute)) {
        both.reverse();
        let count: usize = both.iter_mut().map(|it| it.claim_due(&project, now).len()).sum();
        launches.extend(vec![now.strftime("%d %H:%M").to_string(); count]);
    }
    launches
}

#[test]
fn two_schedulers_launch_each_tick_once() {
    let expected = ["01 10:15", "01 10:30", "01 10:45", "01 11:00"];
    assert_eq!(launches("{every: 15m}", "01-01T10:07", 1), expected);
}

#[test]
fn changing_the_clocks_neither_skips_nor_doubles_a_run() {
    let nightly = "{cron: '30 2 * * *', timezone: Europe/Berlin}";
    assert_eq!(launches(nightly, "03-28T00:00", 60), ["28 01:30", "29 01:00", "30 00:30"]);
    assert_eq!(launches(nightly, "10-24T00:00", 60), ["24 00:30", "25 00:30", "26 01:30"]);
    let hourly = "{cron: '0 * * * *', timezone: Europe/Berlin}";
    assert_eq!(launches(hourly, "03-28T23:30", 3), ["29 00:00", "29 01:00", "29 02:00"]);
    assert_eq!(launches(hourly, "10-24T23:30", 3), ["25 00:00", "25 01:00", "25 02:00"]);
}

#[test]
fn missed_ticks_catch_up_once_after_a_restart() {
    let (_folder, project) = scheduled("{cron: '0 * * * *'}");
    assert!(claim(&mut Scheduler::default(), &project, "01-01T10:30").is_none());
    let restarted = &mut Scheduler::default();
    assert!(claim(restarted, &project, "01-03T15:20").is_some());
    assert!(claim(restarted, &project, "01-03T15:59").is_none());
    assert!(claim(restarted, &project, "01-03T16:00").is_some());
}

#[test]
fn ticks_that_come_during_a_run_wait_for_it() {
    let (_folder, project) = scheduled("{every: 1m}");
    let [one, other] = &mut <[Scheduler; 2]>::default();
    claim(one, &project, "01-01T10:00:30");
    let running = claim(one, &project, "01-01T10:01").unwrap();
    assert!(claim(one, &project, "01-01T10:02").is_none());
    assert!(claim(other, &project, "01-01T10:03").is_none());
    drop(running);
    assert!(claim(other, &project, "01-01T10:03:10").is_some());
    assert!(claim(one, &project, "01-01T10:03:20").is_none());
}

#[test]
fn a_clock_that_is_put_back_repeats_nothing() {
    let (_folder, project) = scheduled("{cron: '0 * * * *'}");
    let scheduler = &mut Scheduler::default();
    claim(scheduler, &project, "01-01T09:30");
    assert!(claim(scheduler, &project, "01-01T10:00").is_some());
    assert!(claim(scheduler, &project, "01-01T09:55").is_none());
    assert!(claim(scheduler, &project, "01-01T10:00").is_none());
}

#[test]
fn a_new_schedule_has_missed_nothing_and_a_damaged_record_loses_no_tick() {
    let (folder, project) = scheduled("{cron: '0 6 * * *'}");
    let scheduler = &mut Scheduler::default();
    claim(scheduler, &project, "01-01T07:00");
    folder.edit("dabble.yml", "0 6", "0 8");
    let project = load(&folder);
    assert!(claim(scheduler, &project, "01-01T09:00").is_none());
    folder.write(".dabble/schedule.json", "{\"vers");
    assert!(claim(scheduler, &project, "01-02T08:00").is_some());
}

#[test]
fn the_service_goes_by_the_clock_that_it_is_given() {
    let project = job("schedule: {cron: '0 0 1 1 *'}\nsteps: [{name: s, query: select 1}]", "");
    project.write("profiles.yml", "p: {outputs: {default: {type: duckdb, path: ':memory:'}}}");
    let options = Options { profiles_dirs: vec![project.dir()], ..Options::default() };
    let loaded = jobs::load(&Options { project_dir: project.dir(), ..options }).unwrap();
    let (stop, times) = (Cancel::default(), Cell::new(at("06-01T00:00")));
    let stopper = stop.clone();
    let hear = move |news: jobs::News<'_>| {
        if let jobs::News::Ended(..) = news {
            stopper.cancel();
        }
    };
    let audience = Audience { report: Arc::new(|_| {}), on_load: None, hear: Arc::new(hear) };
    let clock = || times.replace("2029-01-01T00:00Z".parse().unwrap());
    jobs::serve(loaded, Settings::default(), &audience, &clock, &stop);
    let runs = json(&project, "runs");
    assert_eq!([each(&runs, "trigger"), each(&runs, "status")], ["schedule", "succeeded"]);
}

#[test]
fn a_paused_schedule_is_never_due_and_makes_up_no_tick() {
    let (folder, project) = scheduled("{cron: '0 * * * *', paused: false}");
    let scheduler = &mut Scheduler::default();
    claim(scheduler, &project, "01-01T09:30");
    folder.edit("dabble.yml", "false", "true");
    assert!(claim(scheduler, &load(&folder), "01-01T12:00").is_none());
    let listed = json(&folder, "job ls");
    assert_eq!(each(&listed, "schedule"), "paused: 0 * * * * UTC");
    assert_eq!(each(&listed, "next_at"), "null");
    folder.ok("job run j");

    folder.edit("dabble.yml", "true", "false");
    let resumed = load(&folder);
    assert!(claim(scheduler, &resumed, "01-01T14:30").is_none());
    assert!(claim(scheduler, &resumed, "01-01T15:00").is_some());
}
