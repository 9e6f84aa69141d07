//! `tours:` in `dabble.yml`.

use std::path::{Component, Path};
use std::sync::Arc;

use super::DabbleYml;
use super::reader::Reader;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::yaml::Shape;
use crate::project::ingest::glob;
use crate::project::schema::dabble_yml as keys;
use crate::project::section::Section;

const MOST_STEPS: usize = 100;
/// In characters. It is what the caption's box holds in 80 columns.
const LONGEST_CAPTION: usize = 210;

#[derive(Debug, PartialEq)]
pub struct Tour {
    pub name: String,
    pub title: String,
    /// Globs of the project's files that the tour starts without.
    pub leave_out: Vec<String>,
    /// Never empty.
    pub steps: Vec<TourStep>,
}

#[derive(Debug, PartialEq)]
pub struct TourStep {
    pub title: String,
    pub caption: String,
    pub moves: Vec<(Move, Location)>,
}

/// Something that the presenter would otherwise do by hand.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// A node's name, with `.column` after it or not.
    Select(String),
    /// In dbt's selector syntax, as are `Test` and `Filter`.
    Build(String),
    Test(String),
    Filter(String),
    Open(Arc<str>),
    /// Text that the open file holds once.
    Highlight(String),
    /// Saves the open file with `old`, which it holds once, changed to `new`.
    Replace {
        old: String,
        new: String,
    },
    Create {
        file: Arc<str>,
        text: String,
    },
    Query(String),
    /// The name of one of the workbench's commands.
    Press(String),
    Type(String),
}

/// Its faults are only warnings, since no build depends on a tour.
pub fn read(reader: &Reader, list: Section<'_>, parsed: &mut DabbleYml) -> Result<()> {
    let mut problems = Vec::new();
    match reader.entries(list, "tour", &["steps"], &mut problems, tour) {
        Ok(tours) => parsed.tours = tours,
        Err(error) => problems.push(error),
    }
    parsed.problems.extend(problems.iter().cloned().map(Diagnostic::into_warning));
    parsed.tour_problems = problems;
    Ok(())
}

impl DabbleYml {
    /// The tour of that name, or else all of them. Never none.
    pub fn tours_named(&self, name: Option<&str>) -> Result<Vec<Arc<Tour>>> {
        let is_wanted = |tour: &&Arc<Tour>| name.is_none_or(|name| tour.name == name);
        let found: Vec<_> = self.tours.iter().filter(is_wanted).cloned().collect();
        let names: Vec<_> = self.tours.iter().map(|tour| tour.name.as_str()).collect();
        match (self.tour_problems.first(), name) {
            _ if !found.is_empty() => Ok(found),
            (Some(problem), _) => Err(problem.clone()),
            (None, Some(name)) if !names.is_empty() => {
                Err(Diagnostic::error(format!("there is no tour named `{name}`"))
                    .hint(format!("the tours are: {}", names.join(", "))))
            }
            (None, _) => Err(Diagnostic::error("this project has no tour")
                .hint(format!("write one under `tours:` in {}", super::FILE))),
        }
    }
}

fn tour(name: String, section: Section<'_>) -> Result<Arc<Tour>> {
    section.keep_to(&keys::TOUR)?;
    let pattern = |written: Section<'_>| {
        let text = written.text()?.trim_start_matches("./").trim_end_matches('/').to_owned();
        glob(&text).map(|_| text).map_err(|_| written.must_be("globs such as `*.duckdb`"))
    };
    let leave_out = section.get("leave_out").map(Section::items).unwrap_or_default();
    let steps = section.require("steps")?;
    if !matches!(&steps.yaml.value, Shape::List(all) if (1..=MOST_STEPS).contains(&all.len())) {
        return Err(steps.must_be(&format!("a list of 1 to {MOST_STEPS} steps")));
    }
    Ok(Arc::new(Tour {
        title: section.text_or("title", &name)?,
        name,
        leave_out: leave_out.into_iter().map(pattern).collect::<Result<_>>()?,
        steps: steps.items().into_iter().map(step).collect::<Result<_>>()?,
    }))
}

fn step(section: Section<'_>) -> Result<TourStep> {
    let section = Section { key: "step", ..section }.keep_to(&keys::TOUR_STEP)?;
    let said = section.require("say")?;
    let caption = said.text()?.split_whitespace().collect::<Vec<_>>().join(" ");
    if caption.chars().count() > LONGEST_CAPTION {
        return Err(said.must_be(&format!("at most {LONGEST_CAPTION} characters")));
    }
    let mut moves = Vec::new();
    for entry in section.get("do").map(Section::items).unwrap_or_default() {
        if !entry.is_mapping() {
            return Err(entry.must_be("a list of entries such as `- build: orders`"));
        }
        for written in entry.keep_to(&keys::MOVE)?.entries()? {
            let read = MOVES.iter().filter(|(name, _)| *name == written.key);
            for (_, read) in read {
                moves.extend(read(written)?.into_iter().map(|it| (it, written.location())));
            }
        }
    }
    Ok(TourStep { title: section.text_or("title", "")?, caption, moves })
}

type ReadMove = fn(Section<'_>) -> Result<Vec<Move>>;

const MOVES: [(&str, ReadMove); 10] = [
    ("select", |it| Ok(vec![Move::Select(words(it)?)])),
    ("build", |it| Ok(vec![Move::Build(words(it)?)])),
    ("test", |it| Ok(vec![Move::Test(words(it)?)])),
    ("filter", |it| Ok(vec![Move::Filter(words(it)?)])),
    ("open", open),
    ("edit", edit),
    ("create", create),
    ("query", |it| Ok(vec![Move::Query(words(it)?)])),
    ("press", |it| it.items().into_iter().map(|name| words(name).map(Move::Press)).collect()),
    ("type", |it| Ok(vec![Move::Type(words(it)?)])),
];

fn words(section: Section<'_>) -> Result<String> {
    let text = section.text()?;
    if section.yaml.is_null() || text.trim().is_empty() {
        return Err(section.error(format!("`{}` needs a value", section.key)));
    }
    Ok(text.trim_end_matches('\n').to_owned())
}

fn open(section: Section<'_>) -> Result<Vec<Move>> {
    if !section.is_mapping() {
        return Ok(vec![Move::Open(inner_file(section)?)]);
    }
    let file = inner_file(section.keep_to(&keys::OPEN)?.require("file")?)?;
    Ok(vec![Move::Open(file), Move::Highlight(words(section.require("at")?)?)])
}

fn edit(section: Section<'_>) -> Result<Vec<Move>> {
    let file = inner_file(section.keep_to(&keys::EDIT)?.require("file")?)?;
    let old = words(section.require("replace")?)?;
    let new = section.require("with")?.text()?.trim_end_matches('\n').to_owned();
    Ok(vec![Move::Open(file), Move::Replace { old, new }])
}

fn create(section: Section<'_>) -> Result<Vec<Move>> {
    let file = inner_file(section.keep_to(&keys::CREATE)?.require("file")?)?;
    Ok(vec![Move::Create { file, text: words(section.require("text")?)? + "\n" }])
}

fn inner_file(section: Section<'_>) -> Result<Arc<str>> {
    let path = words(section)?;
    let path = path.trim_start_matches("./");
    if Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(path.into());
    }
    Err(section.must_be("a path inside the project"))
}
