//! MotherDuck, which DuckDB reaches through an extension.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::secrets::keep_secret;
use crate::warehouse::{quote_identifier, quote_literal};

const PREFIX: &str = "motherduck_";
const TOKEN: &str = "motherduck_token";

/// It locks the other options, so it is set last.
const SAAS_MODE: &str = "motherduck_saas_mode";

/// The options that a profile's `settings` may name without the prefix.
const SHORT_NAMES: [&str; 3] = ["token", "attach_mode", "saas_mode"];

pub fn is_path(path: &str) -> bool {
    let scheme = path.split_once(':').map_or("", |(scheme, _)| scheme);
    ["md", "motherduck"].iter().any(|name| scheme.eq_ignore_ascii_case(name))
}

/// What the extension must be told before anything is attached, by the options' full names.
#[derive(Default)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    fn set(&mut self, name: &str, value: &str) {
        let name = format!("{PREFIX}{}", name.to_lowercase().trim_start_matches(PREFIX));
        let value = value.trim();
        if name == TOKEN {
            keep_secret(value);
        }
        if !value.is_empty() {
            self.0.insert(name, value.to_owned());
        }
    }

    /// A profile's own options win over these.
    pub fn from_environment() -> Self {
        let mut options = Self::default();
        for name in [TOKEN.to_uppercase(), TOKEN.to_owned()] {
            options.set(TOKEN, &std::env::var(name).unwrap_or_default());
        }
        options
    }

    /// Takes what follows `?` out of a path.
    pub fn take_from_path(&mut self, path: &mut String) {
        let Some((database, query)) = path.split_once('?') else { return };
        // As written too, which may differ from what it stands for.
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        pairs
            .filter(|(name, _)| name.to_lowercase().ends_with("token"))
            .for_each(|(_, it)| keep_secret(it));
        form_urlencoded::parse(query.as_bytes()).for_each(|(name, value)| self.set(&name, &value));
        path.truncate(database.len());
    }

    /// Takes MotherDuck's own out of DuckDB's settings.
    pub fn take_from_settings(&mut self, settings: &mut Map<String, Json>) {
        settings.retain(|name, value| {
            let name = name.to_lowercase();
            let is_ours = name.starts_with(PREFIX) || SHORT_NAMES.contains(&name.as_str());
            if is_ours {
                self.set(&name, &super::profile::text(value));
            }
            !is_ours
        });
    }

    /// Without a token the extension would open a browser to log in, and wait.
    pub fn statements(&self) -> Result<Vec<String>> {
        if !self.0.contains_key(TOKEN) {
            return Err(Diagnostic::error("MotherDuck needs a token")
                .hint("set the environment variable MOTHERDUCK_TOKEN"));
        }
        let mut options: Vec<_> = self.0.iter().collect();
        options.sort_by_key(|(name, _)| (*name != TOKEN, *name == SAAS_MODE));
        let set = |(name, value): (&String, &String)| {
            format!("set {} = {}", quote_identifier(name), quote_literal(value))
        };
        let load = "install motherduck; load motherduck".to_owned();
        Ok([load].into_iter().chain(options.into_iter().map(set)).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::profile::Profile;

    #[test]
    fn options_are_set_ahead_of_an_attachment_that_has_neither_them_nor_an_alias() {
        let output = json!({
            "path": "md:shop?saas_mode=true&motherduck_token=made%2Dup-token",
            "settings": {"ATTACH_MODE": "single", "threads": 1},
        });
        let profile = Profile::parse(output.as_object().unwrap()).unwrap();
        assert_eq!(
            profile.start_statements().unwrap(),
            [
                "install motherduck; load motherduck",
                r#"set "motherduck_token" = 'made-up-token'"#,
                r#"set "motherduck_attach_mode" = 'single'"#,
                r#"set "motherduck_saas_mode" = 'true'"#,
            ]
        );
        assert_eq!(profile.attachments()[0].statement().trim(), "attach 'md:shop'");
        assert_eq!((profile.database(), profile.settings().count()), ("shop", 1));
    }
}
