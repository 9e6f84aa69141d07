//! Hands text to the user's own editor, and waits for it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::{temporary_folder, text};

/// Edits the file at `path`, or else a copy of `unsaved`, whose new text it then gives.
pub fn edit(path: &str, unsaved: Option<String>) -> Result<Option<String>> {
    let Some(unsaved) = unsaved else { return run(Path::new(path)).map(|()| None) };
    let folder = temporary_folder()?;
    let name = Path::new(path).file_name().filter(|_| path.contains('.'));
    let copy = folder.path().join(name.unwrap_or("scratch.sql".as_ref()));
    fs::write(&copy, unsaved).map_err(|error| Diagnostic::io("write", &copy, error))?;
    run(&copy)?;
    text::read_for_editing(&copy, path).map(Some)
}

fn run(file: &Path) -> Result<()> {
    let set = ["VISUAL", "EDITOR"].into_iter().flat_map(env::var).find(|it| !it.is_empty());
    let editor = set.unwrap_or_else(|| "vi".to_owned());
    // As with git, the variable may hold arguments. The path stays one argument.
    let script = format!("{editor} \"$@\"");
    let status =
        Command::new("sh").args(["-c", &script, "sh"]).arg(Path::new(".").join(file)).status();
    match status.map_err(|error| Diagnostic::io("start", &editor, error))? {
        status if status.success() => Ok(()),
        status => {
            Err(Diagnostic::error(format!("`{editor}` failed: {status}")).hint("set $EDITOR"))
        }
    }
}
