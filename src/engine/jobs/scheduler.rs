//! Decides which jobs are due. It is told the time, and keeps no clock of its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::claim::{Claim, lock_file};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::store::Store;
use crate::project::Project;
use crate::project::dabble_yml::{Job, Timetable};
use crate::project::stage::is_stage;

const FILE: &str = "schedule.json";

/// A clock that is put back by up to this much repeats no tick. One that is put back further had
/// been wrong, and waiting for it to catch up could take years.
const LONGEST_SETBACK: SignedDuration = SignedDuration::from_hours(24);
/// How long to leave a job alone after failing to keep track of it.
const AFTER_AN_ERROR: SignedDuration = SignedDuration::from_mins(1);

/// What all of a project's schedulers share, by `job@target`.
#[derive(Default, Serialize, Deserialize)]
struct Ticks {
    jobs: BTreeMap<String, Mark>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Mark {
    /// A new schedule has missed nothing.
    schedule: String,
    /// Every tick up to this moment has had its run.
    served: Timestamp,
}

#[derive(Default)]
pub struct Scheduler {
    /// As last seen, which spares the disk until a tick has come.
    marks: HashMap<String, Mark>,
    failed_at: HashMap<String, Timestamp>,
}

impl Mark {
    fn holds(&self, timetable: &Timetable, now: Timestamp) -> bool {
        self.schedule == timetable.to_string() && self.served.duration_since(now) <= LONGEST_SETBACK
    }

    fn is_due(&self, timetable: &Timetable, now: Timestamp) -> bool {
        timetable.next_after(self.served).is_some_and(|tick| tick <= now)
    }
}

impl Scheduler {
    /// Claims each job for which a tick has come, however many have. One that is still running
    /// stays due.
    pub fn claim_due(&mut self, project: &Project, now: Timestamp) -> Vec<Result<Claim>> {
        // Nothing may happen in a tour but its steps.
        if is_stage(&project.globals.options.project_dir) {
            return Vec::new();
        }
        let claim = |job: &Arc<Job>| {
            let (timetable, target) = (job.schedule.as_ref()?, &project.globals.target().name);
            let key = format!("{}@{target}", job.name);
            let is_waiting = |it: &Mark| it.holds(timetable, now) && !it.is_due(timetable, now);
            let is_recent = |at: &Timestamp| now.duration_since(*at).abs() < AFTER_AN_ERROR;
            if self.marks.get(&key).is_some_and(is_waiting)
                || self.failed_at.get(&key).is_some_and(is_recent)
            {
                return None;
            }
            let claimed = self.claim(project, job, timetable, &key, now);
            self.failed_at.extend(claimed.is_err().then_some((key, now)));
            claimed.transpose()
        };
        super::all(project).iter().filter_map(claim).collect()
    }

    fn claim(
        &mut self,
        project: &Project,
        job: &Arc<Job>,
        timetable: &Timetable,
        key: &str,
        now: Timestamp,
    ) -> Result<Option<Claim>> {
        let project_dir = &project.globals.options.project_dir;
        let (store, lock) = (Store::of(project_dir), lock_file(project_dir, "schedule")?);
        lock.lock().map_err(|error| Diagnostic::io("lock", FILE, error))?;
        // A damaged file has been set aside, and what this scheduler remembers takes its place.
        let mut ticks: Ticks = store.read(FILE).unwrap_or_default();
        let fresh = Mark { schedule: timetable.to_string(), served: now };
        let known = ticks.jobs.get(key).or(self.marks.get(key));
        let served = if job.starts_at_once { Timestamp::UNIX_EPOCH } else { now };
        let known = known.filter(|mark| mark.holds(timetable, now)).cloned();
        let mark = known.unwrap_or_else(|| Mark { served, ..fresh.clone() });
        let claim = match mark.is_due(timetable, now) {
            true => Claim::try_take(project_dir, job)?,
            false => None,
        };
        let mark = if claim.is_some() { fresh } else { mark };
        if ticks.jobs.insert(key.to_owned(), mark.clone()).as_ref() != Some(&mark) {
            store.write(FILE, &ticks)?;
        }
        self.marks.insert(key.to_owned(), mark);
        Ok(claim)
    }
}
