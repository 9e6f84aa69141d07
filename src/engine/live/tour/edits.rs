//! Sets aside what the presenter wrote in a tour's copy, before that is put back or deleted.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::copies::{Entry, Listing};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::live::memory::DRAFTS;
use crate::engine::protocol::{Draft, Move, Tour};
use crate::formats::text;

const FOLDER: &str = ".dabble/tour-edits";
/// What is larger, or lies in these folders, was written by a program.
const LARGEST_EDIT: u64 = 16 << 20;
const MADE: [&str; 3] = [".dabble", "target", "logs"];

/// A text is the presenter's if no checkpoint has it. Gives the folder, if any text is new to it.
pub fn keep(
    home: &Path,
    stage: &Path,
    checkpoints: &[PathBuf],
    tour: &Tour,
) -> Result<Option<String>> {
    if !stage.exists() {
        return Ok(None);
    }
    let mut is_news = false;
    let unsaved = unsaved(stage, checkpoints, tour);
    for (path, text) in saved(stage, checkpoints)?.into_iter().chain(unsaved) {
        is_news |= keep_version(&home.join(FOLDER).join(path), &text)?;
    }
    Ok(is_news.then(|| FOLDER.to_owned()))
}

fn saved(stage: &Path, checkpoints: &[PathBuf]) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut edits = Vec::new();
    for (inner, entry) in Listing::of_copy(stage)?.entries {
        let earlier = || checkpoints.iter().map(|folder| folder.join(&inner));
        let is_made = MADE.iter().any(|folder| inner.starts_with(folder))
            || inner.to_string_lossy().starts_with(".dabble-");
        if is_made
            || !matches!(entry, Entry::File { bytes: 1..=LARGEST_EDIT, .. })
            || earlier().any(|path| Entry::at(&path).as_ref() == Some(&entry))
        {
            continue;
        }
        let path = stage.join(&inner);
        let bytes = fs::read(&path).map_err(|error| Diagnostic::io("read", &path, error))?;
        let is_text = !bytes.contains(&0) || encoding_rs::Encoding::for_bom(&bytes).is_some();
        if is_text && !earlier().any(|path| fs::read(path).is_ok_and(|old| old == bytes)) {
            edits.push((inner, bytes));
        }
    }
    Ok(edits)
}

fn unsaved(stage: &Path, checkpoints: &[PathBuf], tour: &Tour) -> Vec<(PathBuf, Vec<u8>)> {
    let is_scripted = |draft: &Draft| {
        let mut moves = tour.steps.iter().flat_map(|step| &step.moves);
        moves.any(|(it, _)| matches!(it, Move::Query(sql) if *sql == draft.text))
    };
    // The draft of a scripted edit can outlast its save by a moment.
    let was_saved = |draft: &Draft| {
        let mut files = checkpoints.iter().map(|folder| folder.join(&*draft.path));
        files.any(|file| fs::read(file).is_ok_and(|saved| saved == draft.text.as_bytes()))
    };
    let files = fs::read_dir(stage.join(".dabble")).into_iter().flatten().flatten();
    let drafts = files.filter_map(|file| {
        file.file_name().to_str().filter(|name| name.starts_with(DRAFTS))?;
        let mut stored: Json = serde_json::from_slice(&fs::read(file.path()).ok()?).ok()?;
        serde_json::from_value::<Vec<Draft>>(stored.get_mut("drafts")?.take()).ok()
    });
    let place = |draft: Draft| {
        let ending = if draft.base.is_some() { "" } else { ".sql" };
        let name = Path::new(&*draft.path).file_name().unwrap_or_default().display();
        (format!("unsaved/{name}{ending}").into(), draft.text.into_bytes())
    };
    drafts
        .flatten()
        .filter(|it| !it.text.trim().is_empty() && !is_scripted(it) && !was_saved(it))
        .map(place)
        .collect()
}

/// Writes `path`, or else `path.2`, `path.3` and so on. False if one of them has this text already.
fn keep_version(path: &Path, text: &[u8]) -> Result<bool> {
    let mut version = path.to_owned();
    for number in 2.. {
        match fs::read(&version) {
            Ok(kept) if kept == text => return Ok(false),
            _ if version.exists() => version = path.with_added_extension(number.to_string()),
            _ => break,
        }
    }
    text::replace(&version, text).map(|()| true)
}
