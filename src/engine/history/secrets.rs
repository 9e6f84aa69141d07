//! What must not appear in a run's log, whoever prints it.

use std::cmp::Reverse;

use serde_json::Value as Json;

use crate::diagnostic::without_secrets;
use crate::project::Project;

/// A name that has one of these among its words holds a secret.
const SECRET_WORDS: [&str; 9] =
    ["token", "secret", "password", "passwd", "key", "apikey", "credentials", "webhook", "dsn"];

/// Hiding shorter values would blot out ordinary words. `dabble.yml` reads all sorts of settings
/// from the environment, so more is asked of those.
const SHORTEST: usize = 6;
const SHORTEST_UNNAMED: usize = 12;

pub struct Secrets(Vec<String>);

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("password") || name.split(['_', '-']).any(|word| SECRET_WORDS.contains(&word))
}

fn from_profile(key: &str, value: &Json, found: &mut Vec<String>) {
    match value {
        Json::String(text) if is_secret_name(key) => found.push(text.clone()),
        Json::Array(items) => items.iter().for_each(|item| from_profile(key, item, found)),
        Json::Object(fields) => fields.iter().for_each(|(key, it)| from_profile(key, it, found)),
        _ => {}
    }
}

impl Secrets {
    pub fn of(project: &Project) -> Self {
        let variables = std::env::vars_os()
            .filter(|(name, _)| is_secret_name(&name.to_string_lossy()))
            .filter_map(|(_, value)| value.into_string().ok());
        let mut found: Vec<_> = variables.collect();
        let (yml, output) = (&project.dabble_yml, &project.globals.target().output);
        found.extend(yml.variables.iter().filter(|it| it.len() >= SHORTEST_UNNAMED).cloned());
        found.extend(yml.jobs.iter().filter_map(|job| job.webhook.clone()?.ok()));
        let loads = project.nodes.iter().filter_map(|node| node.load());
        found.extend(loads.flat_map(|load| load.source.secrets.clone()));
        output.iter().for_each(|(key, value)| from_profile(key, value, &mut found));
        // Output comes line by line, and so would a private key.
        let lines = found.iter().flat_map(|secret| secret.lines());
        let mut found: Vec<_> =
            lines.filter(|it| it.len() >= SHORTEST).map(str::to_owned).collect();
        found.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        found.dedup();
        Self(found)
    }

    pub fn hide(&self, text: &str) -> String {
        let present = self.0.iter().filter(|secret| text.contains(*secret));
        without_secrets(present.fold(text.to_owned(), |text, it| text.replace(it, "*****")))
    }
}
