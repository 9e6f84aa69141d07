//! Sets aside what the presenter wrote in a tour's copy, before that is put back or deleted.

use std::collections::{HashMap, HashSet};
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

/// A text is the presenter's if no checkpoint has it and the script does not write it. Gives the
/// folder, if any text is new to it.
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
    let edits = saved(stage, checkpoints)?.into_iter().chain(unsaved(stage));
    let scripted = scripted_texts(tour, checkpoints);
    for (path, text) in edits.filter(|(_, text)| !scripted.contains(&plain(text))) {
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

/// Without what an editor or a system may change unasked.
fn plain(text: &[u8]) -> String {
    String::from_utf8_lossy(text).trim_start_matches('\u{feff}').trim_end().replace('\r', "")
}

/// All that the script writes, on the way to a checkpoint too: a step may be cut short, and the
/// draft of an edit can outlast its save.
fn scripted_texts(tour: &Tour, checkpoints: &[PathBuf]) -> HashSet<String> {
    let (mut texts, mut versions) = (HashSet::new(), HashMap::<_, HashSet<_>>::new());
    let mut open = None;
    for (it, _) in tour.steps.iter().flat_map(|step| &step.moves) {
        match (it, open) {
            (Move::Open(file), _) => open = Some(file),
            (Move::Query(sql), _) => _ = texts.insert(plain(sql.as_bytes())),
            (Move::Create { file, text }, _) => {
                texts.insert(plain(text.as_bytes()));
                versions.insert(file, HashSet::from([plain(text.as_bytes())]));
            }
            (Move::Replace { old, new }, Some(file)) => {
                let kept = checkpoints.iter().flat_map(|folder| fs::read(folder.join(&**file)));
                let before =
                    kept.map(|it| plain(&it)).chain(versions.remove(file).into_iter().flatten());
                let edited = before.filter(|text| text.contains(old));
                let after: HashSet<_> =
                    edited.map(|it| plain(it.replace(old, new).as_bytes())).collect();
                texts.extend(after.iter().cloned());
                versions.insert(file, after);
            }
            _ => {}
        }
    }
    texts
}

fn unsaved(stage: &Path) -> Vec<(PathBuf, Vec<u8>)> {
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
    drafts.flatten().filter(|it| !it.text.trim().is_empty()).map(place).collect()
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Location;
    use crate::engine::protocol::TourStep;

    #[test]
    fn a_step_that_is_cut_short_leaves_no_edit_of_the_presenters() {
        let replace = |old: &str, new: &str| Move::Replace { old: old.into(), new: new.into() };
        let moves = [Move::Open("a.sql".into()), replace("1", "2"), replace("2", "3")];
        let moves = moves.map(|it| (it, Location::file("dabble.yml"))).into();
        let (name, title, caption, leave_out) = Default::default();
        let steps = vec![TourStep { title: String::new(), caption, moves }];
        let tour = Tour { name, title, leave_out, steps };
        let home = tempfile::tempdir().unwrap();
        let (stage, checkpoints) = (home.path().join("stage"), [home.path().join("0")]);
        text::replace(&checkpoints[0].join("a.sql"), b"select 1").unwrap();
        for (saved, is_kept) in
            [("select 2\n", false), ("select 3\r\n", false), ("select 44", true)]
        {
            text::replace(&stage.join("a.sql"), saved.as_bytes()).unwrap();
            let kept = keep(home.path(), &stage, &checkpoints, &tour).unwrap();
            assert_eq!(kept.is_some(), is_kept, "{saved}");
        }
    }
}
