//! Files, on this machine or behind URLs: which there are, and which reader takes each.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;

use super::appended::Ledger;
use super::chunk::{CHUNK_BYTES, Gatherer, Payload, Place};
use super::http::{Http, Request, Tape, shown};
use super::{Chunk, Context, Extracted, Series, Sink, rest, series_key, tables};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::data_file::{self, DataFile, MAX_RECORD_BYTES};
use crate::formats::records::json::{self, SyntaxError};
use crate::formats::temporary_folder;
use crate::formats::text::line_of;
use crate::ingest::secrets::hide;
use crate::project::ingest::{Disposition, Files, Format, glob, is_url, split_glob};

/// A JSON document, unlike any other file, is held in memory.
const MAX_DOCUMENT_BYTES: u64 = 1 << 30;

pub struct Input {
    pub file: DataFile,
    pub format: Format,
    pub series: Arc<Series>,
}

pub fn extract(context: &Context<'_>, files: &Files, sink: Sink<'_>) -> Result<Extracted> {
    let scratch = temporary_folder()?;
    let mut extracted = Extracted::default();
    let mut inputs = find(context, files, scratch.path(), &mut extracted)?;
    let stamps: Vec<_> = inputs
        .iter()
        .map(|input| Ok((input.file.clone(), input.file.stamp()?)))
        .collect::<Result<_>>()?;
    // A backfill, or a cursor with an `end_value`, takes only part of a file.
    let is_open = context.load.incremental.iter().all(|it| it.end_value.is_none());
    let is_tracked = context.load.appends() && is_open && context.slice.is_none();
    let mut ledger = is_tracked.then(|| Ledger::new(context, files));
    if let Some(ledger) = &mut ledger {
        for input in std::mem::take(&mut inputs) {
            inputs.extend(ledger.admit(&input)?.then_some(input));
        }
        let skipped = stamps.len() - inputs.len();
        extracted.notes.extend((skipped > 0).then(|| format!("files already appended: {skipped}")));
    }
    let tables = tables::scan(context, files, &inputs, scratch.path())?;
    for (input, table) in inputs.iter().zip(tables) {
        let mut notes = table.as_ref().map_or_else(Vec::new, |table| table.csv.doubts.clone());
        let mut read = |sink: Sink<'_>| match (input.format, &table) {
            (_, Some(table)) => table.read(input, sink),
            (Format::Parquet, None) => tables::read_parquet(input, sink),
            (Format::JsonLines, None) => read_lines(input, sink),
            (_, None) => read_document(input, files, sink, &mut notes),
        };
        let note = match &mut ledger {
            Some(ledger) => ledger.append(input, read, sink)?,
            None => read(sink).map(|()| None)?,
        };
        // A file with rows to skip is read twice.
        notes.dedup();
        extracted.notes.extend(notes.into_iter().chain(note));
    }
    extracted.files = ledger.map(|ledger| ledger.added).unwrap_or_default();
    stamps.iter().try_for_each(|(file, stamp)| file.check_unchanged(*stamp))?;
    Ok(extracted)
}

/// Lists the files in the order of their patterns and names, and downloads those behind URLs.
fn find(
    context: &Context<'_>,
    files: &Files,
    scratch: &Path,
    extracted: &mut Extracted,
) -> Result<Vec<Input>> {
    let (load, project_dir) = (context.load, &context.options.project_dir);
    let mut inputs: Vec<Input> = Vec::new();
    let mut listed = std::collections::HashSet::new();
    for values in &load.for_each {
        let series = context.series(series_key(values), values.clone())?;
        for (number, pattern) in files.patterns_for(values).into_iter().enumerate() {
            let found = if is_url(&pattern) {
                let path = scratch.join(inputs.len().to_string());
                let tape = Tape::new(context, load, &format!("{} {number}", series.key))?;
                let download = download(context, files, tape, (&pattern, &path), extracted);
                vec![(context.block_on(download)?, path)]
            } else {
                let names = matches(project_dir, &pattern)?.into_iter();
                names.map(|name| (name.clone(), project_dir.join(name))).collect()
            };
            if found.is_empty() {
                // An inbox may be empty, but a snapshot with a part missing would lose rows.
                let problem = format!("no file matches {pattern}");
                if !context.had_rows || load.disposition == Disposition::Scd2 {
                    return Err(
                        Diagnostic::error(problem).hint("paths start from the project's folder")
                    );
                }
                extracted.notes.push(problem);
            }
            for (name, path) in found.into_iter().filter(|(_, path)| listed.insert(path.clone())) {
                let format = files.format.or_else(|| Format::of(&name)).ok_or_else(|| {
                    Diagnostic::error(format!("the name of {name} does not tell its format"))
                        .hint("set `format` to csv, tsv, json, jsonl, parquet or xlsx")
                })?;
                let file = DataFile { path, shown: name.into(), encoding: files.encoding };
                inputs.push(Input { file, format, series: Arc::clone(&series) });
            }
        }
    }
    Ok(inputs)
}

/// Hidden files and a spreadsheet's lock files match only by their exact names.
fn matches(project_dir: &Path, pattern: &str) -> Result<Vec<String>> {
    if project_dir.join(pattern).is_file() {
        return Ok(vec![pattern.to_owned()]);
    }
    let (folder, rest) = split_glob(pattern);
    let (top, matcher) = (project_dir.join(folder), glob(rest).map_err(Diagnostic::error)?);
    if !top.is_dir() {
        return Ok(Vec::new());
    }
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
    let walk =
        WalkDir::new(&top).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name();
    let is_shown =
        |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with(['.', '~']);
    let mut names = Vec::new();
    for entry in walk.into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| Diagnostic::io("list", folder, error))?;
        let inner = entry.path().strip_prefix(&top).unwrap_or(entry.path());
        if entry.file_type().is_file() && matcher.is_match(inner) {
            names.push(format!("{folder}{}", inner.display()));
        }
    }
    Ok(names)
}

/// Gives the URL as messages show it.
async fn download(
    context: &Context<'_>,
    files: &Files,
    mut tape: Tape<'_>,
    (url, path): (&str, &Path),
    extracted: &mut Extracted,
) -> Result<String> {
    let base = Some(files.client.base_url.as_str()).filter(|base| is_url(base));
    let http = Http::new(context, &files.client, base.unwrap_or(url))?;
    let request = Request { save_to: Some(path), ..Request::get(http.resolve(url)?) };
    tape.cue(None)?;
    let response = tape.send(&http, &request).await?;
    http.check(&response)?;
    response.check_whole()?;
    extracted.note_once(tape.finish(None)?);
    // A stand-in's port differs from run to run, and the name must not.
    let name = if url.starts_with("http") { shown(&request.url) } else { url.to_owned() };
    Ok(hide(name, &context.load.source.secrets))
}

/// Only cuts the file at line ends. The normalizing threads do the parsing.
fn read_lines(Input { file, series, .. }: &Input, sink: Sink<'_>) -> Result<()> {
    let (mut reader, mut first) = (BufReader::new(file.open()?), 1);
    loop {
        let mut bytes = Vec::with_capacity(CHUNK_BYTES + (CHUNK_BYTES >> 4));
        let read = (&mut reader).take(CHUNK_BYTES as u64).read_to_end(&mut bytes);
        let rest = read.and_then(|_| {
            (&mut reader).take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut bytes)
        });
        let lines = memchr::memchr_iter(b'\n', &bytes).count() as u32;
        if rest.map_err(|error| file.unreadable(error))? == MAX_RECORD_BYTES {
            return Err(data_file::too_long(&file.shown, first + lines));
        }
        if bytes.is_empty() {
            return Ok(());
        }
        let (place, payload) = (Place::LineOf(file.shown.clone()), Payload::Lines { bytes, first });
        sink(Chunk { series: Arc::clone(series), place, payload })?;
        first = first.saturating_add(lines);
    }
}

/// A list of records, one object that holds them, or objects that follow one another.
fn read_document(
    Input { file, series, .. }: &Input,
    files: &Files,
    sink: Sink<'_>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let mut bytes = Vec::new();
    let read = file.open()?.take(MAX_DOCUMENT_BYTES).read_to_end(&mut bytes);
    if read.map_err(|error| file.unreadable(error))? as u64 == MAX_DOCUMENT_BYTES {
        return Err(file
            .unreadable("a JSON document may take 1 GB")
            .hint("write it as JSON Lines"));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        data_file::not_utf8(
            &file.shown,
            line_of(&String::from_utf8_lossy(&bytes), error.valid_up_to()),
        )
    })?;
    let invalid = |error: SyntaxError| error.locate(&file.shown, text, 1);
    let whole = match text.trim_start().starts_with('[') && files.data_selector.is_none() {
        true => None,
        false => Some(json::parse(text)),
    };
    match whole {
        Some(Ok(document)) => {
            let selector =
                files.data_selector.clone().unwrap_or_else(|| rest::find_records(&document));
            let others = rest::other_lists(&document, &selector).join("`, `");
            if files.data_selector.is_none() && !others.is_empty() {
                notes.push(format!(
                    "{}: `{selector}` was loaded, but not `{others}`: choose with `data_selector`",
                    file.shown
                ));
            }
            let records = rest::select(&selector, &document, true)
                .map_err(|it| it.note(format!("in {}", file.shown)))?;
            let mut chunks =
                Gatherer::new(series, Place::RecordOf(file.shown.to_string()), None, sink);
            (1..)
                .zip(records)
                .try_for_each(|(number, record)| chunks.push(number, record.owned()))?;
            chunks.finish()
        }
        Some(Err(error)) if files.data_selector.is_some() || text.trim().is_empty() => {
            Err(invalid(error))
        }
        _ => {
            let mut chunks = Gatherer::new(series, Place::LineOf(file.shown.clone()), None, sink);
            let (mut line, mut counted) = (1, 0);
            json::each_value(text, invalid, |start, record| {
                line += line_of(&text[counted..], start - counted) - 1;
                counted = start;
                chunks.push(line, record.owned())
            })?;
            chunks.finish()
        }
    }
}
