//! Keeps history within its bounds.

use std::collections::HashMap;
use std::fs::{self, File};

use super::{History, RunId, cancel_marker, is_locked};

/// Of saves, of other builds, and of each job.
const KEPT_RUNS: usize = 200;
const KEPT_BYTES: u64 = 64 << 20;
/// What a file takes on disk, however short it is.
const BLOCK: u64 = 4096;

/// A sweep looks at every file, so only one run in this many pays for one, and any large run.
const SWEEP_EVERY: RunId = 32;
const LARGE_RUN: u64 = 256 << 10;

pub fn is_sweep_due(id: RunId, bytes: u64) -> bool {
    id.is_multiple_of(SWEEP_EVERY) || bytes >= LARGE_RUN
}

impl History {
    /// Deletes the oldest runs, but never the last of a group, nor one that is under way.
    pub(super) fn sweep(&self) {
        let (files, mut seen, mut bytes) = (self.files(), HashMap::new(), 0);
        for file in &files {
            let count = *seen.entry(&file.group).and_modify(|count| *count += 1).or_insert(1);
            if count <= KEPT_RUNS {
                bytes += file.bytes().max(BLOCK);
            }
            let is_surplus = count > KEPT_RUNS || count > 1 && bytes > KEPT_BYTES;
            if is_surplus && !File::open(&file.path).is_ok_and(|open| is_locked(&open)) {
                // The next sweep tries again.
                let _ = fs::remove_file(&file.path);
                let _ = fs::remove_file(cancel_marker(&self.folder, file.id));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_keeps_its_newest_runs_and_the_whole_keeps_its_size() {
        let project = tempfile::tempdir().unwrap();
        let history = History::of(project.path());
        fs::create_dir_all(&history.folder).unwrap();
        let add = |id: RunId, group: &str, bytes| {
            let file = File::create(history.folder.join(format!("{id}.{group}.jsonl"))).unwrap();
            file.set_len(bytes).map(|()| file).unwrap()
        };
        let kept = || {
            history.sweep();
            history.files().iter().rev().map(|file| file.id).collect::<Vec<_>>()
        };
        add(1, "job-nightly", 10);
        let under_way = add(2, "save", 10);
        under_way.lock().unwrap();
        (3..=300).for_each(|id| drop(add(id, "save", 10)));
        assert_eq!(kept(), [1, 2].into_iter().chain(101..=300).collect::<Vec<_>>());

        (301..=304).for_each(|id| drop(add(id, "job-loud", KEPT_BYTES / 2)));
        assert_eq!(kept(), [1, 2, 300, 303, 304]);
    }
}
