//! `dabble schedule`: serves a project's schedules until it is stopped.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;

use super::{Audience, Launcher, News, Workplace, limit};
use crate::diagnostic::Diagnostic;
use crate::engine::headless::Settings;
use crate::project::{PROJECT_FILE, Project, dabble_yml};
use crate::warehouse::Cancel;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Any of a project's files may bear on its schedules, but few are worth watching for that.
const RELOAD_EVERY: Duration = Duration::from_mins(1);

/// The time that schedules go by.
pub type Clock<'a> = &'a dyn Fn() -> Timestamp;

/// The project as it last was without errors.
struct Config<'a> {
    project: Arc<Project>,
    audience: &'a Audience,
    stamps: Vec<Option<(SystemTime, u64)>>,
    read_at: Instant,
    /// What was last said, so that it is said once.
    said: (Vec<String>, Vec<Diagnostic>),
}

/// Returns once `stop` has been cancelled and the jobs under way have stopped.
pub fn serve(
    project: Arc<Project>,
    settings: Settings,
    audience: &Audience,
    clock: Clock<'_>,
    stop: &Cancel,
) {
    let mut launcher =
        Launcher::new(Arc::new(Workplace::new(&project, settings)), audience.clone());
    // With no stamps it reads once more, so that no save falls between reading and watching.
    let (stamps, said) = Default::default();
    let mut config = Config { project, audience, stamps, read_at: Instant::now(), said };
    loop {
        config.refresh();
        launcher.serve_schedules(&config.project, clock());
        if !limit::pause(stop, LOOK_EVERY) {
            return;
        }
    }
}

impl Config<'_> {
    fn refresh(&mut self) {
        let globals = &self.project.globals;
        let own = [dabble_yml::FILE, PROJECT_FILE].map(|it| globals.options.project_dir.join(it));
        let stamp = |path| fs::metadata(path).and_then(|it| Ok((it.modified()?, it.len()))).ok();
        let stamps: Vec<_> = own.iter().chain(&globals.target().file).map(stamp).collect();
        if stamps == self.stamps && self.read_at.elapsed() < RELOAD_EVERY {
            return;
        }
        let is_first = std::mem::replace(&mut self.stamps, stamps).is_empty();
        self.read_at = Instant::now();
        let loaded = super::load(&globals.options).map(|project| self.project = project);
        let jobs = super::all(&self.project);
        let problems = loaded.err().unwrap_or_else(|| {
            let found = jobs.iter().flat_map(|job| super::shortcomings(&self.project, job));
            found.map(Diagnostic::into_warning).collect()
        });
        let timed =
            jobs.iter().filter_map(|it| Some(format!("{} {}", it.name, it.schedule.as_ref()?)));
        let timed: Vec<_> = timed.collect();
        let tell = &self.audience.hear;
        if problems != self.said.1 {
            problems.iter().for_each(|problem| tell(News::Problem(problem)));
            if problems.iter().any(Diagnostic::is_error) {
                tell(News::Remark("the jobs stay as they were until the project can be read"));
            }
        }
        if is_first || timed != self.said.0 {
            tell(News::Scheduled(&jobs));
        }
        self.said = (timed, problems);
    }
}
