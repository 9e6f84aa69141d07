//! The user's own settings and themes, which hold for every project.

pub mod theme;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use self::theme::Themes;
use super::command::Keymap;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub theme: Option<String>,
    pub vim: bool,
    /// Draw with ASCII alone.
    pub ascii: bool,
    pub mouse: bool,
    keys: BTreeMap<String, String>,
    #[serde(skip)]
    pub keymap: Keymap,
}

impl Default for Settings {
    fn default() -> Self {
        let (theme, vim, ascii, keys, keymap) = Default::default();
        Self { theme, vim, ascii, mouse: true, keys, keymap }
    }
}

/// The themes, with the one `wanted` in use, and the settings or else what is wrong with them.
pub fn load(wanted: Option<&str>) -> Result<(Themes, Result<Settings>)> {
    let folder = folder();
    let themes = Themes::load(wanted, folder.as_deref(), |name| std::env::var(name).ok())?;
    Ok((themes, Settings::load(folder.as_deref())))
}

fn folder() -> Option<PathBuf> {
    let configured = std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let base =
        configured.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
    Some(base?.join("dabble"))
}

impl Settings {
    fn load(folder: Option<&Path>) -> Result<Self> {
        let file = folder.map(|folder| folder.join("config.toml")).filter(|file| file.exists());
        let Some(file) = file else { return Ok(Self::default()) };
        let shown = file.to_string_lossy();
        Self::parse(&shown, &text::read(&file, &shown)?)
    }

    pub fn parse(file: &str, source: &str) -> Result<Self> {
        let mut settings: Self = toml::from_str(source).map_err(|error| {
            let place = text::locate(file, source, error.span().unwrap_or_default().start);
            Diagnostic::error(error.message()).at(&place)
        })?;
        settings.keymap = Keymap::new(&settings.keys).map_err(|it| it.at(&Location::file(file)))?;
        Ok(settings)
    }
}
