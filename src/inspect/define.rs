//! Where a name in a draft is defined.

use std::sync::Arc;

use super::Draft;
use crate::diagnostic::Location;
use crate::formats::text::locate;
use crate::project::{NodeIndex, Reference};
use crate::sql::{self, Outline, jinja};

#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    pub location: Location,
    /// The id of the node that is defined there, if one is.
    pub node: Option<Arc<str>>,
}

impl Draft<'_> {
    pub fn define(&self, at: usize) -> Option<Definition> {
        let word = &self.text[sql::word_at(self.text, at)];
        let place = |location| Definition { location, node: None };
        let node = |index: NodeIndex| {
            let node = &self.project.nodes[index];
            Definition { location: node.location(), node: Some(node.id.clone()) }
        };
        let by_name = || self.resolve(&Reference::model(word, None));
        (self.called(at).map(node))
            .or_else(|| self.in_query(word, at).map(place))
            .or_else(|| self.macro_named(word).map(place))
            .or_else(|| by_name().map(node))
    }

    fn resolve(&self, reference: &Reference) -> Option<NodeIndex> {
        self.project.resolve(reference, self.project.name()).ok()
    }

    fn called(&self, at: usize) -> Option<NodeIndex> {
        // A little leeway takes in the braces around the call.
        let near = |call: &jinja::Call| call.whole.start <= at + 3 && at <= call.whole.end + 4;
        let call = jinja::calls(self.text).find(near)?;
        let mut names = call.arguments.iter().rev().map(|it| self.text[it.clone()].to_owned());
        let (name, scope) = (names.next()?, names.next());
        self.resolve(&match call.function {
            "ref" => Reference::Ref { package: scope, name, version: None },
            "source" => Reference::Source { source: scope?, table: name },
            _ => return None,
        })
    }

    /// A common table expression, or the alias of a table or a column.
    fn in_query(&self, word: &str, at: usize) -> Option<Location> {
        if self.is_yaml() || jinja::is_in_code(self.text, at) {
            return None;
        }
        let Outline { ctes, inputs, aliases, .. } = Outline::at(self.text, at);
        let inputs = inputs.into_iter().filter(|it| it.name != it.relation).map(|it| it.name);
        let mut names = ctes.into_iter().map(|cte| cte.name).chain(inputs).chain(aliases);
        let name =
            names.find(|it| self.text[it.clone()].trim_matches('"').eq_ignore_ascii_case(word));
        Some(locate(self.path, self.text, name?.start))
    }

    fn macro_named(&self, word: &str) -> Option<Location> {
        let macros = &self.project.globals.macros;
        let all = macros.named(word).iter().chain(macros.named(&format!("test_{word}")));
        let written = all.filter(|definition| definition.file.is_some());
        let found = written.min_by_key(|it| *it.package != *self.project.name())?;
        Some(Location::line(found.file.as_ref()?.path.clone(), found.block.line))
    }
}
