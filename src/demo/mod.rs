//! The projects that ship inside the binary: the demos, their stand-in APIs, and the start of a
//! new project.

mod data_file;
mod first_source;
mod offers;
mod stand_in;

use std::fs;
use std::path::{Path, absolute};

use include_dir::{Dir, File, include_dir};

pub use self::data_file::project_for;
pub use self::first_source::{init_from, is_data};
pub use self::offers::{Offer, offers};
pub use self::stand_in::{advance, cause, start as start_stand_in};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::PROJECT_FILE;

pub const DEFAULT: &str = "github";

static PROJECTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/demo");

/// The folder of `demo/` that `init` writes, and the name that stands in its files.
const STARTER: &str = "starter";
const PLACEHOLDER: &str = "my_project";

/// Marks a folder as one that a demo was written to, and may be written to again.
const MARKER: &str = ".dabble-demo";

fn files<'a>(dir: &'a Dir<'a>) -> Vec<&'a File<'a>> {
    dir.files().chain(dir.dirs().flat_map(files)).collect()
}

/// Each file of an embedded project, by its path within that project.
fn contents(name: &str) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    let all = PROJECTS.get_dir(name).into_iter().flat_map(files);
    all.filter_map(move |file| Some((file.path().strip_prefix(name).ok()?, file.contents())))
}

pub fn names() -> Vec<&'static str> {
    PROJECTS.dirs().filter_map(|dir| dir.path().to_str()).filter(|name| *name != STARTER).collect()
}

/// Writes a demo, and gives how many of its files were left as the user had changed them.
pub fn write(name: &str, dir: &Path, reset: bool) -> Result<usize> {
    let is_ours = fs::read_to_string(dir.join(MARKER)).is_ok_and(|marked| marked.trim() == name);
    if !is_ours && fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Diagnostic::error(format!(
            "{} holds other files than the {name} demo",
            dir.display()
        ))
        .hint("name a new or empty folder"));
    }
    let edited = contents(name)
        .filter(|(path, original)| !fs::read(dir.join(path)).is_ok_and(|now| now == *original));
    if is_ours && !reset {
        return Ok(edited.count());
    }
    for stale in
        [format!("{name}.duckdb"), format!("{name}.duckdb.wal"), stand_in::CLOCK_FILE.to_owned()]
            .map(|file| dir.join(file))
            .iter()
            .filter(|path| path.exists())
    {
        fs::remove_file(stale).map_err(|error| Diagnostic::io("delete", stale, error))?;
    }
    edited.into_iter().try_for_each(|(path, original)| text::replace(&dir.join(path), original))?;
    text::replace(&dir.join(MARKER), name.as_bytes()).map(|()| 0)
}

/// Starts a project named after its folder, and gives that name. No file is overwritten.
pub fn init(dir: &Path) -> Result<String> {
    if dir.join(PROJECT_FILE).exists() {
        return Err(Diagnostic::error(format!("{} is already a project", dir.display()))
            .hint("open it with `dabble`"));
    }
    write_starter(dir, |_| true)
}

/// Writes those of a new project's files that are `wanted` and not there yet.
fn write_starter(dir: &Path, wanted: fn(&Path) -> bool) -> Result<String> {
    let folder = absolute(dir).map_err(|error| Diagnostic::io("find", dir, error))?;
    let name = project_name(&folder.file_name().unwrap_or_default().to_string_lossy());
    for (path, template) in
        contents(STARTER).filter(|(path, _)| wanted(path) && !dir.join(path).exists())
    {
        text::replace(
            &dir.join(path),
            String::from_utf8_lossy(template).replace(PLACEHOLDER, &name).as_bytes(),
        )?;
    }
    Ok(name)
}

/// A name that dbt accepts, and that DuckDB does not keep for a database or a schema of its own.
fn project_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("_").to_lowercase();
    let is_taken = [
        "main", "temp", "system", "memory", "dbt", "true", "false", "null", "yes", "no", "on",
        "off",
    ]
    .contains(&name.as_str());
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_taken {
        name
    } else {
        format!("project_{name}")
    }
}
