//! Reads the project again after its files have changed.

use std::path::Path;
use std::sync::Arc;

use super::{Live, changes, data_files, overview};
use crate::engine::protocol::{Event, FilePath, Level};
use crate::project::Loader;

impl Live {
    pub(super) fn files_changed(&mut self, paths: &[FilePath]) {
        let is_touched =
            |file: &&FilePath| paths.iter().any(|path| Path::new(&***file).starts_with(&**path));
        self.open_files.iter().filter(is_touched).for_each(|file| self.send_file(file));
        self.reload(paths, false);
    }

    /// Reads the changed files and builds what they affect. A save made `here` counts even if
    /// it changed nothing.
    pub(super) fn reload(&mut self, paths: &[FilePath], here: bool) {
        let project_dir = self.project_dir();
        // First, so that nothing written to a new folder falls between reading and watching it.
        self.watcher.follow(&self.loader, &self.shared.board);
        let touches_setup =
            paths.iter().any(|it| self.loader.is_setup_file(&project_dir.join(&**it)));
        if touches_setup {
            self.reload_setup();
            self.watcher.follow(&self.loader, &self.shared.board);
        }
        self.unanswered.extend(paths.iter().cloned());
        if let Some(error) = &self.setup_error {
            if touches_setup || here {
                let overview = overview::of(&self.shared.project, Some(error));
                self.shared.board.send(Event::Project(Arc::new(overview)));
                self.shared.board.log(Level::Error, error);
            }
            return;
        }
        let paths = &Vec::from_iter(std::mem::take(&mut self.unanswered));
        let is_different = self.loader.refresh(paths);
        let data = self.data_files.among(&self.shared.project, paths, here);
        if !touches_setup && !is_different && !here && data.files.is_empty() {
            return;
        }
        let previous = std::mem::replace(&mut self.shared.project, Arc::new(self.loader.load()));
        self.shared.previous = Arc::clone(&previous);
        let (project, board) = (&self.shared.project, &self.shared.board);
        let same_shape = !touches_setup && changes::keeps_its_shape(project, &previous);
        if !same_shape {
            board.send(Event::Project(Arc::new(overview::of(project, None))));
            board.withdraw_consent(|id| project.index_of(id).is_none());
            changes::announce_faults(&self.shared, Some(&previous));
            self.watcher.data = data_files::folders(project);
            self.watcher.follow(&self.loader, board);
            self.announce_resources();
        }
        if !Arc::ptr_eq(previous.globals.target(), project.globals.target()) {
            self.enter_target();
        } else {
            let goal = changes::goal(&self.shared, &previous, paths, data, same_shape);
            if let Some(goal) = goal {
                self.begin(goal);
            }
        }
        self.desk.follow(&self.shared);
    }

    fn reload_setup(&mut self) {
        self.setup_error = match Loader::new(Arc::clone(&self.loader.globals().options)) {
            Ok(mut loader) => {
                loader.inherit_target(&self.loader);
                self.loader = loader;
                None
            }
            Err(error) => Some(error),
        };
    }
}
