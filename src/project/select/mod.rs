//! dbt's node selection: `--select`, `--exclude` and `selectors.yml`.

mod methods;
mod spec;
mod state;

use std::collections::BTreeSet;

use clap::ValueEnum;

use self::spec::{Criterion, Spec};
pub use self::state::State;
use super::{Globals, Node, NodeIndex, Project, Resource};
use crate::diagnostic::{Diagnostic, Result, WarningName};

type Nodes = BTreeSet<NodeIndex>;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub select: Vec<String>,
    pub exclude: Vec<String>,
    /// The name of one in `selectors.yml`.
    pub selector: Option<String>,
    /// By default, what the project's `flags` say.
    pub indirect: Option<Indirect>,
    /// If any are given, only these are kept.
    pub resource_types: Vec<Resource>,
    pub excluded_resource_types: Vec<Resource>,
}

/// Which tests come along with the nodes that they test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Indirect {
    /// Those with any parent selected.
    #[default]
    Eager,
    /// Those with every parent selected.
    Cautious,
    /// Those whose parents are all selected, or upstream of the selection.
    Buildable,
    /// None.
    Empty,
}

pub struct Selected {
    pub nodes: Nodes,
    pub warnings: Vec<Diagnostic>,
}

impl Project {
    /// The nodes that a selector picks, as typed after `--select`: with `--exclude` if need be.
    pub fn select_typed(&self, selector: &str) -> Result<Nodes> {
        let (select, exclude) = selector.split_once("--exclude").unwrap_or((selector, ""));
        let [select, exclude] =
            [select, exclude].map(|part| part.split_whitespace().map(str::to_owned).collect());
        let selected = Selection { select, exclude, ..Selection::default() }.apply(self, None)?;
        let nothing = || Diagnostic::warning(format!("`{selector}` selects nothing"));
        match selected.nodes.is_empty() {
            true => Err(selected.warnings.into_iter().next().unwrap_or_else(nothing)),
            false => Ok(selected.nodes),
        }
    }
}

impl Selection {
    pub(super) fn indirect_in(&self, globals: &Globals) -> Indirect {
        let configured =
            || globals.packages.first()?.setting("flags")["indirect_selection"].as_str();
        self.indirect.or_else(|| Indirect::from_str(configured()?, true).ok()).unwrap_or_default()
    }

    /// `state` is what an earlier invocation left, for the methods that compare with it.
    pub fn apply(&self, project: &Project, state: Option<&State>) -> Result<Selected> {
        let spec = Spec::of(self, project)?;
        let indirect = self.indirect_in(&project.globals);
        let mut selector = Selector { project, state, indirect, warnings: Vec::new() };
        let mut nodes = selector.evaluate(&spec, true)?.direct;
        nodes.retain(|index| {
            let resource = project.nodes[*index].resource;
            (self.resource_types.is_empty() || self.resource_types.contains(&resource))
                && !self.excluded_resource_types.contains(&resource)
                && resource != Resource::Operation
        });
        Ok(Selected { nodes, warnings: selector.warnings })
    }
}

struct Selector<'a> {
    project: &'a Project,
    state: Option<&'a State>,
    indirect: Indirect,
    warnings: Vec<Diagnostic>,
}

#[derive(Default)]
struct Found {
    direct: Nodes,
    /// Also the tests that a wider selection may yet bring in.
    possible: Nodes,
}

impl Selector<'_> {
    fn evaluate(&mut self, spec: &Spec, must_match: bool) -> Result<Found> {
        let (parts, combine): (_, fn(&Nodes, &Nodes) -> Nodes) = match spec {
            Spec::All => {
                let direct: Nodes = (0..self.project.nodes.len()).collect();
                return Ok(Found { possible: direct.clone(), direct });
            }
            Spec::Criterion(criterion) => return self.criterion(criterion, must_match),
            Spec::Union(parts) => (parts, |a, b| a | b),
            Spec::Intersection(parts) => (parts, |a, b| a & b),
            Spec::Difference(parts) => (parts, |a, b| a - b),
        };
        let mut combined: Option<Found> = None;
        for (position, part) in parts.iter().enumerate() {
            let is_excluded = position > 0 && matches!(spec, Spec::Difference(_));
            let next = self.evaluate(part, must_match && !is_excluded)?;
            combined = Some(match combined {
                Some(found) => Found {
                    direct: combine(&found.direct, &next.direct),
                    possible: combine(&found.possible, &next.possible),
                },
                None => next,
            });
        }
        let mut found = combined.unwrap_or_default();
        let mode =
            if self.indirect == Indirect::Eager { Indirect::Cautious } else { self.indirect };
        let admitted = self.admit(&found.direct, &(&found.possible - &found.direct), mode);
        found.direct.extend(admitted);
        Ok(found)
    }

    fn criterion(&mut self, criterion: &Criterion, must_match: bool) -> Result<Found> {
        let (project, graph) = (self.project, &self.project.graph);
        let matched = methods::search(project, self.state, &criterion.method, &criterion.value)?;
        if matched.is_empty() && must_match && !criterion.method.starts_with("state") {
            let names = project
                .nodes
                .iter()
                .filter(|node| !node.resource.is_test())
                .map(|node| &*node.name);
            let warning = Diagnostic::warning(format!("`{}` selects nothing", criterion.written));
            let warning = warning.named(WarningName::NoNodesForSelectionCriteria);
            let is_meant =
                |it: &Node| it.resource == Resource::Source && it.label() == criterion.value;
            self.warnings.push(match project.nodes.iter().find(|it| is_meant(it)) {
                Some(source) => warning.hint(format!("did you mean `source:{}`?", source.label())),
                None => warning.suggest(&criterion.value, names),
            });
        }
        let mut direct = matched.clone();
        direct.extend(graph.ancestors(matched.iter().copied(), criterion.parents));
        direct.extend(graph.descendants(matched.iter().copied(), criterion.children));
        if criterion.childrens_parents {
            direct.extend(graph.descendants(matched, usize::MAX));
            direct.extend(graph.ancestors(direct.clone(), usize::MAX));
        }
        let mode = criterion.indirect.unwrap_or(self.indirect);
        let mut tests =
            graph.descendants(direct.iter().copied(), usize::from(mode != Indirect::Empty));
        tests.retain(|index| project.nodes[*index].resource.is_test());
        direct.extend(self.admit(&direct, &tests, mode));
        Ok(Found { possible: &direct | &tests, direct })
    }

    /// Those of `tests` that come along with `selected`.
    fn admit(&self, selected: &Nodes, tests: &Nodes, mode: Indirect) -> Vec<NodeIndex> {
        let (project, graph) = (self.project, &self.project.graph);
        let is_buildable = mode == Indirect::Buildable;
        let upstream =
            graph.ancestors(selected.iter().copied(), if is_buildable { usize::MAX } else { 0 });
        let is_covered = |parent: NodeIndex| {
            selected.contains(&parent)
                || is_buildable
                    && (upstream.contains(&parent)
                        || project.nodes[parent].resource == Resource::Source)
        };
        let comes_along = |test: &NodeIndex| match mode {
            Indirect::Eager => true,
            Indirect::Cautious | Indirect::Buildable => graph.parents(*test).all(is_covered),
            Indirect::Empty => false,
        };
        tests.iter().copied().filter(comes_along).collect()
    }
}
