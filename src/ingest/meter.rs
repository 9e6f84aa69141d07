//! A load's progress, which each of its threads adds to.

use std::time::Instant;

use parking_lot::Mutex;

use crate::compile::{LoadEvent, LoadProgress, LoadWatcher};
use crate::project::Node;

pub struct Meter<'a> {
    node: &'a Node,
    watcher: Option<&'a LoadWatcher>,
    started: Instant,
    progress: Mutex<LoadProgress>,
}

impl<'a> Meter<'a> {
    pub fn new(node: &'a Node, watcher: Option<&'a LoadWatcher>) -> Self {
        let meter = Self { node, watcher, started: Instant::now(), progress: Mutex::default() };
        meter.update(|_| {});
        meter
    }

    pub fn pages(&self) -> u64 {
        self.progress.lock().pages
    }

    pub fn update(&self, change: impl FnOnce(&mut LoadProgress)) {
        let mut progress = self.progress.lock();
        change(&mut progress);
        progress.elapsed = self.started.elapsed();
        self.tell(LoadEvent::Progress(&progress));
    }

    pub fn tell(&self, event: LoadEvent<'_>) {
        self.watcher.inspect(|watcher| watcher(self.node, event));
    }
}
