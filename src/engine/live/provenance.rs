//! How each stored relation came to be: from dabble's ledger, or from what dbt last ran.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use jiff::Timestamp;

use crate::compile::Session;
use crate::diagnostic::Result;
use crate::engine::ledger::{self, Record, Records};
use crate::project::{Materialization, NodeIndex, Project, Resource};
use crate::sql;

pub struct Provenance<'a> {
    project: &'a Project,
    ledger: Records,
}

impl<'a> Provenance<'a> {
    pub fn read(project: &'a Project, session: &Session) -> Result<Self> {
        Ok(Self { project, ledger: ledger::read(&project.globals, session)? })
    }

    /// Knows only of these nodes.
    pub fn read_of(
        project: &'a Project,
        session: &Session,
        nodes: &BTreeSet<NodeIndex>,
    ) -> Result<Self> {
        let relations: Vec<_> =
            nodes.iter().filter_map(|it| project.nodes[*it].recorded_as()).collect();
        Ok(Self { project, ledger: ledger::read_of(&project.globals, session, &relations)? })
    }

    pub fn of(&self, index: NodeIndex) -> Option<Record> {
        let ours = self.ledger.get(&self.project.nodes[index].recorded_as()?.key());
        match (ours, self.by_dbt(index)) {
            // dbt's run may have been for another target, so it never clears history of ours.
            (Some(ours), Some(dbts))
                if dbts.built_at > ours.built_at
                    && Materialization::parse(&ours.materialized).is_rebuildable() =>
            {
                Some(dbts)
            }
            (ours, dbts) => ours.cloned().or(dbts),
        }
    }

    /// dbt keeps the last statement that it ran for each node. One that starts with `create` made
    /// the whole relation from the node's SQL; any other added to what was there.
    fn by_dbt(&self, index: NodeIndex) -> Option<Record> {
        let (node, globals) = (&self.project.nodes[index], &self.project.globals);
        let modified =
            |path: &Path| Timestamp::try_from(fs::metadata(path).ok()?.modified().ok()?).ok();
        let ran = globals
            .target_dir()
            .join("run")
            .join(&**node.package())
            .join(node.file.path_in_package());
        let ran_at = modified(&ran)?;
        let is_whole = node.resource == Resource::Seed
            || sql::starts_with(&fs::read_to_string(&ran).ok()?, "create");
        let is_current = modified(&globals.options.project_dir.join(&*node.file.path))
            .is_some_and(|saved_at| saved_at <= ran_at);
        Some(Record {
            materialized: if is_whole { "table" } else { "incremental" }.to_owned(),
            fingerprint: if is_current {
                self.project.fingerprint(index).to_owned()
            } else {
                String::new()
            },
            built_at: ran_at.as_microsecond(),
        })
    }
}
