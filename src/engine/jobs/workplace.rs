//! What the jobs of one process share: its options, its warehouse, and the turn to use it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::headless::Settings;
use crate::project::{Project, Target};
use crate::warehouse::{Cancel, Warehouse};

/// How often a step that waits for its turn looks whether it has been cancelled.
const TURN_CHECK: Duration = Duration::from_millis(10);

pub struct Workplace {
    pub(super) settings: Settings,
    /// Held by whatever writes, so that two jobs never rebuild one table at once.
    turn: Arc<Mutex<()>>,
    /// The target of the last step. A file's locks do not keep two instances in one process
    /// apart, so only one may have it open.
    current: Mutex<Arc<Target>>,
    /// The target that a workbench may read from at any moment.
    on_show: Option<Arc<Target>>,
}

impl Workplace {
    pub fn new(project: &Project, settings: Settings) -> Self {
        let current = Mutex::new(Arc::clone(project.globals.target()));
        Self { settings, turn: Arc::default(), current, on_show: None }
    }

    /// Beside a workbench, whose builds take the same `turn`.
    pub fn beside(project: &Project, turn: &Arc<Mutex<()>>) -> Self {
        let settings = Settings { lock_timeout: Duration::MAX, ..Settings::default() };
        let on_show = Some(Arc::clone(project.globals.target()));
        Self { turn: Arc::clone(turn), on_show, ..Self::new(project, settings) }
    }

    pub(super) fn take_turn(&self, cancel: &Cancel) -> Result<MutexGuard<'_, ()>> {
        take_turn(&self.turn, cancel)
    }

    /// The one warehouse through which to reach a target. Only for whoever has the turn.
    pub(super) fn warehouse(&self, target: &Arc<Target>) -> Result<Arc<dyn Warehouse>> {
        let file = |target: &Target| {
            let path = target.output.get("path")?.as_str()?;
            std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok()
        };
        let wanted = match &self.on_show {
            Some(shown) if shown.output == target.output => shown,
            Some(shown) if file(shown).is_some_and(|it| Some(it) == file(target)) => {
                let name = &target.name;
                return Err(Diagnostic::error(format!(
                    "the target `{name}` needs the file that the workbench has open as `{}`",
                    shown.name
                ))
                .hint("run this job with `dabble job run`"));
            }
            _ => target,
        };
        let mut current = self.current.lock();
        if current.output != wanted.output {
            std::mem::replace(&mut *current, Arc::clone(wanted)).warehouse.release();
        }
        Ok(Arc::clone(&current.warehouse))
    }

    /// Whether the last step ran on the target that a workbench shows.
    pub fn is_on_show(&self) -> bool {
        self.on_show.as_ref().is_some_and(|shown| shown.output == self.current.lock().output)
    }

    /// Leaves the database to other programs, unless something here is still using it.
    pub(super) fn release(&self) {
        let current = Arc::clone(&self.current.lock());
        current.warehouse.release();
    }
}

pub fn take_turn<'a>(turn: &'a Mutex<()>, cancel: &Cancel) -> Result<MutexGuard<'a, ()>> {
    loop {
        cancel.check()?;
        if let Some(turn) = turn.try_lock_for(TURN_CHECK) {
            return Ok(turn);
        }
    }
}
