//! What must not appear in a run's log, whoever prints it.

use super::Project;
use crate::secrets::{
    SHORT, SHORTEST_DOUBTFUL, hide, longest_first, may_name_secret, without_secrets,
};

pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of(project: &Project) -> Self {
        let variables = std::env::vars_os()
            .filter(|(name, _)| may_name_secret(&name.to_string_lossy()))
            .filter_map(|(_, value)| value.into_string().ok())
            // The environment is full of switches such as `TOKENIZERS_PARALLELISM=false`.
            .filter(|value| value.len() >= SHORT);
        let mut found: Vec<_> = variables.collect();
        let yml = &project.dabble_yml;
        // It reads all sorts of settings from the environment, so only long ones count.
        found.extend(yml.variables.iter().filter(|it| it.len() >= SHORTEST_DOUBTFUL).cloned());
        found.extend(yml.jobs.iter().filter_map(|job| job.webhook.clone()?.ok()));
        let loads = project.nodes.iter().filter_map(|node| node.load());
        found.extend(loads.flat_map(|load| load.source.secrets.clone()));
        // Output comes line by line, and so would a private key.
        let lines = found.iter().flat_map(|secret| secret.lines());
        let lines: Vec<_> = lines.filter(|it| it.len() >= SHORT).map(str::to_owned).collect();
        found.extend(lines);
        longest_first(&mut found);
        Self(found)
    }

    pub fn hide(&self, text: &str) -> String {
        without_secrets(hide(text.to_owned(), &self.0))
    }
}
