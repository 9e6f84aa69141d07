//! What must not appear in a run's log, whoever prints it.

use super::Project;
use crate::secrets::{SHORTEST, hide, is_secret_name, longest_first, without_secrets};

/// `dabble.yml` reads all sorts of settings from the environment, so only long ones count.
const SHORTEST_UNNAMED: usize = 12;

pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(project: &Project) -> Self {
        let variables = std::env::vars_os()
            .filter(|(name, _)| is_secret_name(&name.to_string_lossy()))
            .filter_map(|(_, value)| value.into_string().ok());
        let mut found: Vec<_> = variables.collect();
        let yml = &project.dabble_yml;
        found.extend(yml.variables.iter().filter(|it| it.len() >= SHORTEST_UNNAMED).cloned());
        found.extend(yml.jobs.iter().filter_map(|job| job.webhook.clone()?.ok()));
        let loads = project.nodes.iter().filter_map(|node| node.load());
        found.extend(loads.flat_map(|load| load.source.secrets.clone()));
        // Output comes line by line, and so would a private key.
        let lines = found.iter().flat_map(|secret| secret.lines());
        let mut found: Vec<_> =
            lines.filter(|it| it.len() >= SHORTEST).map(str::to_owned).collect();
        longest_first(&mut found);
        Self(found)
    }

    pub fn hide(&self, text: &str) -> String {
        without_secrets(hide(text.to_owned(), &self.0))
    }
}
