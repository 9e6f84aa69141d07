//! Runs a plan on a few threads. A failure skips only what waits for it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex, RwLock};

use super::plan::Plan;
use super::{NodeResult, Run, Stopwatch, Work};
use crate::compile::{NodeContext, Overrides, Session};
use crate::diagnostic::Diagnostic;
use crate::engine::lakehouse::pools::Assignment;
use crate::engine::{Progress, thread_builder};
use crate::project::NodeIndex;
use crate::transform::{self, Outcome, Verdict};

struct Executor<'a> {
    run: &'a Run,
    plan: &'a Plan,
    pools: Assignment<'a>,
    queue: Mutex<Queue>,
    changed: Condvar,
    /// In a run with commands: each takes it for itself, and the other steps share it.
    database: Option<RwLock<()>>,
}

struct Queue {
    /// How many nodes each node still waits for.
    waiting_for: Vec<usize>,
    /// The failure that dooms each node, if one does.
    doomed_by: Vec<Option<NodeIndex>>,
    /// How many rows each step that is done has written.
    written: Vec<Option<u64>>,
    /// By rank.
    ready: BTreeSet<(usize, NodeIndex)>,
    in_progress: usize,
    /// How many of those are in each pool.
    in_pools: BTreeMap<String, usize>,
    /// Set once no further step is to start.
    halted: bool,
    results: Vec<NodeResult>,
}

/// Unless it `may_start`, every step is skipped.
pub fn execute(run: &Run, plan: &Plan, may_start: bool) -> Vec<NodeResult> {
    let count = plan.followers.len();
    let mut waiting_for = vec![0; count];
    plan.followers.iter().flatten().for_each(|follower| waiting_for[*follower] += 1);
    let roots = (0..count).filter(|index| waiting_for[*index] == 0).collect();
    let (ready, in_progress, in_pools, results) = Default::default();
    let mut queue = Queue {
        waiting_for,
        doomed_by: vec![None; count],
        written: vec![None; count],
        ready,
        in_progress,
        in_pools,
        halted: !may_start,
        results,
    };
    queue.unblock(plan, roots);

    let database = run.has_commands().then(RwLock::default);
    let pools = Assignment::of(&run.invocation.project);
    let executor =
        Executor { run, plan, pools, queue: Mutex::new(queue), changed: Condvar::new(), database };
    let workers =
        run.invocation.project.globals.target().threads.min(run.invocation.selected.len());
    thread::scope(|scope| {
        for number in 2..=workers {
            // Without this thread the others do its share.
            let _ =
                thread_builder(&format!("Thread-{number}")).spawn_scoped(scope, || executor.work());
        }
        executor.work();
    });
    executor.queue.into_inner().results
}

impl Queue {
    /// Queues the steps among `free`, and passes straight through the other nodes.
    fn unblock(&mut self, plan: &Plan, mut free: Vec<NodeIndex>) {
        while let Some(index) = free.pop() {
            if plan.is_step[index] {
                self.ready.insert((plan.rank[index], index));
            } else {
                free.extend(self.release(plan, index, self.doomed_by[index]));
            }
        }
    }

    /// Tells a node's followers that it is done, and gives those that now wait for nothing.
    fn release(
        &mut self,
        plan: &Plan,
        index: NodeIndex,
        failure: Option<NodeIndex>,
    ) -> Vec<NodeIndex> {
        let is_free = |follower: &NodeIndex| {
            self.doomed_by[*follower] = self.doomed_by[*follower].or(failure);
            self.waiting_for[*follower] -= 1;
            self.waiting_for[*follower] == 0
        };
        plan.followers[index].iter().copied().filter(is_free).collect()
    }
}

/// Steps that one thread takes together.
enum Task {
    /// One step, or tests that can share a scan.
    Perform(Vec<NodeIndex>),
    Skip(NodeIndex, String),
}

impl Executor<'_> {
    fn work(&self) {
        let mut session = None;
        while let Some((task, pool)) = self.next() {
            let results = match task {
                Task::Perform(mut steps) => {
                    let is_spared =
                        |step: &mut _| self.run.spare.as_ref().is_some_and(|spare| spare(*step));
                    let spare = |step| {
                        self.run.finish(step, &Stopwatch::start(), None, Outcome::of(Verdict::NoOp))
                    };
                    let mut results: Vec<_> = steps.extract_if(.., is_spared).map(spare).collect();
                    if !steps.is_empty() {
                        results.extend(self.perform_in_turn(&steps, &mut session));
                    }
                    results
                }
                Task::Skip(step, reason) => {
                    let outcome =
                        Outcome { message: Some(reason), ..Outcome::of(Verdict::Skipped) };
                    vec![self.run.finish(step, &Stopwatch::start(), None, outcome)]
                }
            };
            let mut queue = self.queue.lock();
            for result in results {
                let has_failed = result.has_failed();
                queue.halted |= has_failed && self.run.invocation.flags.fail_fast;
                let failure = queue.doomed_by[result.index].or(has_failed.then_some(result.index));
                let free = queue.release(self.plan, result.index, failure);
                queue.unblock(self.plan, free);
                queue.written[result.index] = result.outcome.rows;
                queue.results.push(result);
            }
            queue.in_progress -= 1;
            pool.and_then(|pool| queue.in_pools.get_mut(pool)).into_iter().for_each(|it| *it -= 1);
            self.changed.notify_all();
        }
    }

    /// Waits for a task, and gives it with its pool. There is none once every step is done.
    fn next(&self) -> Option<(Task, Option<&str>)> {
        let nodes = &self.run.invocation.project.nodes;
        let first = |queue: &Queue| {
            let mut ready = queue.ready.iter().copied();
            ready.find(|(_, step)| self.pools.has_room(&nodes[*step], &queue.in_pools))
        };
        let mut queue = self.queue.lock();
        self.changed
            .wait_while(&mut queue, |queue| first(queue).is_none() && queue.in_progress > 0);
        let (_, step) = first(&queue).inspect(|first| _ = queue.ready.remove(first))?;
        queue.in_progress += 1;
        let pool = self.pools.pool(&nodes[step]).map(|(name, _)| name);
        pool.into_iter().for_each(|pool| *queue.in_pools.entry(pool.to_owned()).or_default() += 1);
        Some((self.task(step, &mut queue), pool))
    }

    fn task(&self, step: NodeIndex, queue: &mut Queue) -> Task {
        let project = &self.run.invocation.project;
        if let Some(failure) = queue.doomed_by[step] {
            return Task::Skip(step, format!("{} failed", project.nodes[failure].label()));
        }
        if queue.halted || self.run.cancel.is_cancelled() {
            return Task::Skip(step, "the run stopped at a failure".to_owned());
        }
        let mut steps = vec![step];
        if let Some(subject) = self.screened_subject(step) {
            let siblings = project
                .graph
                .children(subject)
                .filter(|test| self.screened_subject(*test).is_some());
            steps.extend(
                siblings.filter(|test| queue.ready.remove(&(self.plan.rank[*test], *test))),
            );
        }
        Task::Perform(steps)
    }

    /// The node that a step tests, if the test can share a scan with others.
    fn screened_subject(&self, step: NodeIndex) -> Option<NodeIndex> {
        let (project, flags) = (&self.run.invocation.project, &self.run.invocation.flags);
        let is_screened = matches!(self.run.work, Work::Build)
            && project.fault(step).is_none()
            && transform::can_be_screened(&project.globals, flags, &project.nodes[step]);
        is_screened.then(|| project.graph.parents(step).next()).flatten()
    }

    fn perform_in_turn(
        &self,
        steps: &[NodeIndex],
        kept: &mut Option<Arc<Session>>,
    ) -> Vec<NodeResult> {
        let Some(database) = &self.database else { return self.perform(steps, kept) };
        if self.run.invocation.project.nodes[steps[0]].is_command() {
            let _alone = database.write();
            return vec![self.run.command(steps[0])];
        }
        let _shared = database.read();
        // A connection that was kept would hold the file.
        self.perform(steps, &mut None)
    }

    /// `kept` is the connection that this thread's last step left, if it is fit to use again.
    fn perform(&self, steps: &[NodeIndex], kept: &mut Option<Arc<Session>>) -> Vec<NodeResult> {
        let (run, watch) = (self.run, Stopwatch::start());
        let nodes = &run.invocation.project.nodes;
        steps.iter().for_each(|step| (run.report)(Progress::Started(&nodes[*step])));
        let opened = kept.take().map_or_else(|| run.database.open(&run.cancel, run.guarded), Ok);
        let session =
            match opened.and_then(|it| self.pools.enter(&run.invocation, it, &nodes[steps[0]])) {
                Ok(session) => session,
                Err(error) => {
                    return steps
                        .iter()
                        .map(|step| run.finish(*step, &watch, None, error.clone().into()))
                        .collect();
                }
            };
        let context = |step: &NodeIndex| {
            NodeContext::new(&run.invocation, &session, &nodes[*step], Overrides::default())
        };
        let contexts: Vec<_> = steps.iter().map(context).collect();
        let cleared = match self.screened_subject(steps[0]) {
            Some(subject) => {
                let written = self.queue.lock().written[subject];
                transform::screen(&contexts, written)
            }
            None => vec![None],
        };

        let finish = |((step, cx), cleared): ((&NodeIndex, &NodeContext), Option<Outcome>)| {
            let attempt =
                std::panic::AssertUnwindSafe(|| cleared.map_or_else(|| run.perform(*step, cx), Ok));
            // A step that never ended would leave the other threads waiting for it.
            let outcome = std::panic::catch_unwind(attempt)
                .unwrap_or_else(|_| Err(Diagnostic::error("dabble has a bug here")));
            run.finish(*step, &watch, Some(cx), outcome.unwrap_or_else(Outcome::from))
        };
        let results: Vec<_> = steps.iter().zip(&contexts).zip(cleared).map(finish).collect();
        let is_clean =
            session.is_pristine() && results.iter().all(|result| result.outcome.error.is_none());
        *kept = is_clean.then_some(session);
        results
    }
}
