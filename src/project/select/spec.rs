//! Reads a selection, from the command line's syntax or from `selectors.yml`.

use std::sync::Arc;

use clap::ValueEnum;
use serde_json::Value as Json;

use super::{Indirect, Selection};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::{text, yaml};
use crate::project::context::{Context, Settings};
use crate::project::{Project, config};

const SELECTORS_FILE: &str = "selectors.yml";

pub enum Spec {
    All,
    Criterion(Criterion),
    Union(Vec<Spec>),
    Intersection(Vec<Spec>),
    /// The first, less all the others.
    Difference(Vec<Spec>),
}

/// One term, such as `2+tag:daily+`.
pub struct Criterion {
    pub written: String,
    pub method: String,
    pub value: String,
    /// How many edges to follow upstream.
    pub parents: usize,
    pub children: usize,
    pub childrens_parents: bool,
    pub indirect: Option<Indirect>,
}

impl Criterion {
    fn parse(written: &str) -> Self {
        let is_depth = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_digit());
        let depth = |digits: &str| digits.parse().unwrap_or(usize::MAX);
        let (childrens_parents, rest) =
            written.strip_prefix('@').map_or((false, written), |rest| (true, rest));
        let upstream =
            rest.split_once('+').filter(|(digits, rest)| is_depth(digits) && !rest.is_empty());
        let (parents, rest) = upstream.map_or((0, rest), |(digits, rest)| (depth(digits), rest));
        let downstream = rest.rsplit_once('+').filter(|(_, digits)| is_depth(digits));
        let (children, rest) = downstream.map_or((0, rest), |(rest, digits)| (depth(digits), rest));
        let (method, value) = match rest.split_once(':') {
            Some(both) => both,
            None if rest.contains('/') => ("path", rest),
            None if [".sql", ".py", ".csv"].iter().any(|ending| rest.ends_with(ending)) => {
                ("file", rest)
            }
            None => ("fqn", rest),
        };
        let (written, method, value) = (written.to_owned(), method.to_owned(), value.to_owned());
        Self { written, method, value, parents, children, childrens_parents, indirect: None }
    }
}

impl Spec {
    pub fn of(selection: &Selection, project: &Project) -> Result<Self> {
        let selectors = Selectors::read(project)?;
        let is_unspecified = selection.select.is_empty() && selection.exclude.is_empty();
        let default = selectors
            .listed
            .iter()
            .find(|(_, selector)| config::flag(&selector["default"]) == Some(true));
        let default =
            default.filter(|_| is_unspecified).and_then(|(_, selector)| selector["name"].as_str());
        if let Some(name) = selection.selector.as_deref().or(default) {
            return selectors.named(name, 0);
        }
        let included = if selection.select.is_empty() {
            Self::All
        } else {
            selectors.line(&selection.select.join(" "), 0)?
        };
        Ok(Self::Difference(vec![included, selectors.line(&selection.exclude.join(" "), 0)?]))
    }
}

struct Selectors {
    listed: Vec<(Location, Json)>,
}

impl Selectors {
    fn read(project: &Project) -> Result<Self> {
        let path = project.globals.options.project_dir.join(SELECTORS_FILE);
        if !path.exists() {
            return Ok(Self { listed: Vec::new() });
        }
        let file = SELECTORS_FILE.into();
        let document = yaml::parse(&file, &text::read(&path, SELECTORS_FILE)?)?;
        let context =
            Context::new(&project.globals, &project.globals.root().name, Arc::new(Settings));
        let listed = document.list(&file, "selectors")?.iter();
        let listed = listed.map(|selector| {
            Ok((selector.location(&file), context.render_yaml(&file, selector, &[])?))
        });
        Ok(Self { listed: listed.collect::<Result<_>>()? })
    }

    /// `depth` counts the selectors that led here.
    fn named(&self, name: &str, depth: usize) -> Result<Spec> {
        let Some((location, selector)) =
            self.listed.iter().find(|(_, selector)| selector["name"] == name)
        else {
            return Err(Diagnostic::error(format!(
                "{SELECTORS_FILE} has no selector named `{name}`"
            ))
            .suggest(
                name,
                self.listed.iter().filter_map(|(_, selector)| selector["name"].as_str()),
            ));
        };
        if depth > self.listed.len() {
            return Err(
                Diagnostic::error(format!("the selector `{name}` includes itself")).at(location)
            );
        }
        self.definition(&selector["definition"], depth + 1).map_err(|error| error.at(location))
    }

    /// Spaces unite, and commas intersect.
    fn line(&self, line: &str, depth: usize) -> Result<Spec> {
        let intersection = |word: &str| {
            let terms = word.split(',').filter(|term| !term.is_empty());
            terms
                .map(|term| self.term(Criterion::parse(term), depth))
                .collect::<Result<_>>()
                .map(Spec::Intersection)
        };
        line.split_whitespace().map(intersection).collect::<Result<_>>().map(Spec::Union)
    }

    fn term(&self, criterion: Criterion, depth: usize) -> Result<Spec> {
        if criterion.method == "selector" {
            self.named(&criterion.value, depth)
        } else {
            Ok(Spec::Criterion(criterion))
        }
    }

    fn definition(&self, definition: &Json, depth: usize) -> Result<Spec> {
        let all = |items: &[&Json]| {
            items.iter().map(|item| self.definition(item, depth)).collect::<Result<Vec<_>>>()
        };
        let fields = match definition {
            Json::String(line) => return self.line(line, depth),
            Json::Object(fields) if !fields.is_empty() => fields,
            _ => {
                return Err(Diagnostic::error(
                    "a selector needs a `definition`: a string or a mapping",
                ));
            }
        };
        let mut excluded: Vec<_> = config::items(&definition["exclude"]).iter().collect();
        let included = if let Some(listed) = fields.get("union").or(fields.get("intersection")) {
            let is_exclusion = |item: &&Json| {
                item.as_object().is_some_and(|item| item.len() == 1 && item.contains_key("exclude"))
            };
            let (exclusions, parts): (Vec<_>, Vec<_>) =
                config::items(listed).iter().partition(is_exclusion);
            excluded.extend(
                exclusions.into_iter().flat_map(|exclusion| config::items(&exclusion["exclude"])),
            );
            if fields.contains_key("union") {
                Spec::Union(all(&parts)?)
            } else {
                Spec::Intersection(all(&parts)?)
            }
        } else {
            // The short form is `tag: daily`.
            let short = fields.iter().next().map(|(method, value)| (method.as_str(), value));
            let (method, value) = definition["method"]
                .as_str()
                .zip(fields.get("value"))
                .or(short)
                .unwrap_or(("", definition));
            let mut criterion = Criterion::parse(&format!("{method}:{}", config::text(value)));
            let reach = |key: &str| {
                let depth = definition[format!("{key}_depth")]
                    .as_u64()
                    .map_or(usize::MAX, |depth| depth as usize);
                (definition[key] == true).then_some(depth)
            };
            criterion.parents = reach("parents").unwrap_or(criterion.parents);
            criterion.children = reach("children").unwrap_or(criterion.children);
            criterion.childrens_parents = definition["childrens_parents"] == true;
            let indirect = definition["indirect_selection"]
                .as_str()
                .map(|mode| Indirect::from_str(mode, true));
            criterion.indirect = indirect.transpose().map_err(Diagnostic::error)?;
            self.term(criterion, depth)?
        };
        Ok(Spec::Difference([included].into_iter().chain(all(&excluded)?).collect()))
    }
}
