//! Works out what renaming a model or a seed changes in a project's files.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::{Node, PROJECT_FILE, Project, Resource};
use crate::sql::{self, jinja};

pub struct Renaming {
    /// Where the node's own file goes, once the edits are made.
    pub destination: Arc<str>,
    /// Each file that changes, with its new text.
    pub edits: Vec<(Arc<str>, String)>,
}

pub fn plan(project: &Project, node: &Node, name: &str) -> Result<Renaming> {
    let (globals, own) = (&project.globals, project.name());
    let is_a_file_of_ours = matches!(node.resource, Resource::Model | Resource::Seed)
        && **node.package() == *own
        && node.properties.version.is_none();
    if !is_a_file_of_ours {
        return Err(Diagnostic::error(
            "only this project's unversioned models and seeds can be renamed",
        ));
    }
    if name.is_empty() || !name.chars().all(sql::is_word) {
        return Err(Diagnostic::error("a name is made of letters, digits and underscores"));
    }
    let old = Path::new(&*node.file.path);
    let destination = old.with_file_name(name).with_extension(old.extension().unwrap_or_default());
    let is_taken =
        |it: &Arc<Node>| it.resource.is_referable() && it.name.eq_ignore_ascii_case(name);
    if project.nodes.iter().any(is_taken) || globals.options.project_dir.join(&destination).exists()
    {
        return Err(Diagnostic::error(format!("the name `{name}` is taken")));
    }

    let nodes = project.nodes.iter().chain(&project.disabled);
    let files = (nodes.flat_map(|node| node.properties.file.iter().chain([&node.file])))
        .chain(globals.macros.all().flat_map(|definition| &definition.file))
        .filter(|file| *file.package == *own && file.text.contains(&*node.name));
    let paths: BTreeSet<_> = files.map(|it| it.path.clone()).chain([PROJECT_FILE.into()]).collect();
    let mut edits = Vec::new();
    for path in paths {
        let before = text::read_for_editing(&globals.options.project_dir.join(&*path), &path)?;
        let after = rewrite(&path, &before, own, &node.name, name);
        edits.extend((after != before).then_some((path, after)));
    }
    Ok(Renaming { destination: destination.to_string_lossy().into(), edits })
}

fn rewrite(path: &str, text: &str, package: &str, old: &str, new: &str) -> String {
    let refs = jinja::calls(text).filter(|call| call.function == "ref");
    let mut places: Vec<_> = refs
        .filter_map(|call| match &call.arguments[..] {
            [scope, _] if text[scope.clone()] != *package => None,
            arguments => arguments.last().cloned(),
        })
        .collect();
    if !path.ends_with(".sql") {
        places.extend(yaml_names(text, path == PROJECT_FILE));
    }
    places.retain(|place| text[place.clone()] == *old);
    places.sort_by_key(|place| place.start);
    let mut text = text.to_owned();
    places.into_iter().rev().for_each(|place| text.replace_range(place, new));
    text
}

/// Where YAML names nodes other than by `ref`. Going by lines keeps its comments and layout.
fn yaml_names(text: &str, is_project_file: bool) -> Vec<Range<usize>> {
    let (mut places, mut start, mut section, mut item_indent) = (Vec::new(), 0, "", None);
    for line in text.split_inclusive('\n') {
        let indent = line.len() - line.trim_start().len();
        let word_after = |at: usize| {
            let rest = line[at..].trim_start_matches([' ', '\'', '"']);
            sql::word_at(text, start + line.len() - rest.len())
        };
        // The keys of a list's own items, and not those of the columns inside them.
        let mut value_of = |key: &str| {
            let outermost = *item_indent.get_or_insert(indent);
            let is_own =
                indent == outermost || indent == outermost + 2 && !line.trim().starts_with('-');
            let at = line.find(key).filter(|&at| is_own && !line[..at].ends_with(sql::is_word))?;
            Some(word_after(at + key.len()))
        };
        if line.starts_with(sql::is_word) {
            (section, item_indent) = (line.split(':').next().unwrap_or_default(), None);
        } else if !line.trim().is_empty() && !line.trim().starts_with('#') {
            places.extend(match section {
                // The first level there is the package.
                "models" | "seeds" if is_project_file => {
                    (indent > *item_indent.get_or_insert(indent)).then(|| word_after(indent))
                }
                "models" | "seeds" => value_of("name:"),
                "unit_tests" => value_of("model:"),
                _ => None,
            });
        }
        start += line.len();
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `marked` has `@` for each name that should change, and `a` for those that should not.
    fn check(path: &str, marked: &str) {
        let renamed = rewrite(path, &marked.replace('@', "a"), "p", "a", "new");
        assert_eq!(renamed, marked.replace('@', "new"));
    }

    #[test]
    fn only_references_to_the_node_change() {
        check(
            "m.sql",
            "select a, 'a' from {{ ref( \"@\") }}, {{ ref('p', '@') }}, {{ ref('q', 'a') }}",
        );
        check("m.sql", "{{ ref('a_b') }} {{ xref('a') }} {{ source('a', 'a') }}");
        check(PROJECT_FILE, "name: p\nmodels:\n  p:\n    @:\n      +schema: a\nvars:\n  a: 1\n");
        check(
            "schema.yml",
            "models:\n  # a\n  - name: '@' # a\n    columns:\n    - name: a\n      to: ref('@')\n\
             sources:\n  - name: a\nunit_tests:\n  - name: a\n    model: @\n",
        );
    }
}
