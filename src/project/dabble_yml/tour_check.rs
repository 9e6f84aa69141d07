//! Finds the names in a tour that the project lacks, before an audience does.

use super::{Move, Tour};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;

/// Files of other kinds may be written by a run, and so be missing at first.
const AUTHORED: [&str; 3] = [".sql", ".yml", ".py"];

impl Project {
    /// Covers the moves up to the first that may add a node or a file.
    pub fn tour_faults(&self, tour: &Tour) -> Vec<Diagnostic> {
        let mut open_file = "";
        let moves = tour.steps.iter().flat_map(|step| &step.moves).take_while(|(it, _)| match it {
            Move::Open(file) => {
                open_file = file;
                true
            }
            Move::Replace { .. } => open_file.ends_with(".sql"),
            Move::Press(name) => name != "staging-model",
            Move::Create { .. } | Move::Type(_) => false,
            _ => true,
        });
        moves.filter_map(|(it, location)| Some(self.check_move(it).err()?.at(location))).collect()
    }

    pub(in crate::project) fn tour_warnings(&self) -> Vec<Diagnostic> {
        let faults = self.dabble_yml.tours.iter().flat_map(|tour| self.tour_faults(tour));
        faults.map(Diagnostic::into_warning).collect()
    }

    fn check_move(&self, it: &Move) -> Result<()> {
        match it {
            Move::Select(name) => {
                let labels: Vec<_> = self.nodes.iter().map(|node| node.label()).collect();
                let of_column = name.rsplit_once('.').map_or(&**name, |(node, _)| node);
                if labels.iter().any(|label| label == name || label == of_column) {
                    return Ok(());
                }
                Err(Diagnostic::error(format!("there is no node named `{name}`"))
                    .suggest(name, labels.iter().map(String::as_str)))
            }
            Move::Build(selector) | Move::Test(selector) | Move::Filter(selector) => {
                self.select_typed(selector).map(drop)
            }
            Move::Open(file)
                if AUTHORED.iter().any(|ending| file.ends_with(ending))
                    && !file.starts_with("target/")
                    && !self.globals.options.project_dir.join(&**file).exists() =>
            {
                let hint = "give its path from the project's folder";
                Err(Diagnostic::error(format!("there is no file {file}")).hint(hint))
            }
            _ => Ok(()),
        }
    }
}
