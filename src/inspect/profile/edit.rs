//! Adds a test to YAML by inserting text, so that the file keeps its comments and layout.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{Profile, Suggestion};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text;
use crate::formats::yaml::{self, Shape, Yaml};
use crate::project::{Node, Project, Resource, config};

/// One level of the way down to a column's tests: a list, and the name of an entry in it.
type Level<'a> = (&'a str, &'a str);

/// The file to save, and its new text.
pub fn add_test(
    project: &Project,
    node: &Node,
    profile: &Profile,
    test: &Suggestion,
) -> Result<(Arc<str>, String)> {
    if **node.package() != *project.name() {
        return Err(Diagnostic::error(format!(
            "{} belongs to a package, whose files are not yours to edit",
            node.label()
        )));
    }
    let beside = || {
        format!("{}/schema.yml", node.file.path.rsplit_once('/').map_or(".", |(folder, _)| folder))
            .into()
    };
    let file: Arc<str> =
        node.properties.file.as_ref().map_or_else(beside, |file| file.path.clone());
    let path = project.globals.options.project_dir.join(&*file);
    let old =
        if path.exists() { text::read(&path, &file)?.replace("\r\n", "\n") } else { String::new() };

    let (source, section) =
        (config::text(node.field("source_name")), format!("{}s", node.resource));
    let owner = match node.resource {
        Resource::Source => vec![("sources", &*source), ("tables", &*node.name)],
        _ => vec![(&*section, &*node.name)],
    };
    let levels = [owner, vec![("columns", &*profile.column.name)]].concat();
    with_test(&file, &old, &levels, test.entry(), profile.needs_quotes).map(|new| (file, new))
}

fn with_test(
    file: &Arc<str>,
    old: &str,
    levels: &[Level<'_>],
    test: Json,
    is_quoted: bool,
) -> Result<String> {
    let document = yaml::parse(file, old)?;
    // Down as far as the file goes; `pointer` is the same way through its JSON.
    let (mut owner, mut pointer, mut rest) = (&document, String::new(), levels);
    while let Some(((key, name), deeper)) = rest.split_first() {
        let is_it = |entry: &Yaml| {
            entry
                .get("name")
                .and_then(Yaml::as_str)
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        };
        let entries = owner.list(file, key)?;
        let Some(at) = entries.iter().position(is_it) else { break };
        (owner, pointer, rest) = (&entries[at], format!("{pointer}/{key}/{at}"), deeper);
    }
    if is_quoted && rest.is_empty() && owner.to_json()["quote"] != true {
        let error = Diagnostic::error("a test of this column needs `quote: true` beside its name");
        return Err(error.at(&Location::line(file.clone(), owner.line)));
    }
    let tests_key =
        if owner.get("tests").is_some() && rest.is_empty() { "tests" } else { "data_tests" };
    let (key, item) = rest.iter().rev().fold((tests_key, test), |(key, item), (outer, name)| {
        let quote = (is_quoted && key == tests_key).then_some(("quote", json!(true)));
        (
            outer,
            [("name", json!(name))]
                .into_iter()
                .chain(quote)
                .chain([(key, json!([item]))])
                .collect(),
        )
    });

    let mut expected = if document.is_null() { json!({}) } else { document.to_json() };
    if let Some(owner) = expected.pointer_mut(&pointer) {
        owner[key] = config::items(&owner[key]).iter().chain([&item]).cloned().collect();
    }
    let new = insert(old, owner, key, &item);
    new.filter(|new| yaml::parse(file, new).is_ok_and(|parsed| parsed.to_json() == expected))
        .ok_or_else(|| {
            Diagnostic::error("the test cannot be added here without changing the file's layout")
                .at(&Location::line(file.clone(), owner.line.max(1)))
                .hint(format!("add it under `{key}` by hand: {}", flow(&item)))
        })
}

fn insert(text: &str, owner: &Yaml, key: &str, item: &Json) -> Option<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let line_of = |yaml: &Yaml| (yaml.line as usize).saturating_sub(1);
    let existing = owner.entries().iter().find(|(name, _)| name == key).map(|(_, list)| list);
    let first_key = owner.entries().first().and_then(|(name, value)| {
        Some((line_of(value), lines.get(line_of(value))?.find(name.as_str())?))
    });
    let (start, indent) = first_key.unwrap_or((lines.len(), 0));
    match existing {
        Some(list)
            if lines
                .get(line_of(list))?
                .split_once(key)?
                .1
                .trim_start_matches([':', ' '])
                .starts_with('[') =>
        {
            let (line, is_empty) =
                (&mut lines[line_of(list)], config::items(&list.to_json()).is_empty());
            let code = line.split(" #").next()?.rfind(']')?;
            line.insert_str(code, &format!("{}{}", if is_empty { "" } else { ", " }, flow(item)));
        }
        Some(list) => {
            let first = if let Shape::List(items) = &list.value { items.first() } else { None };
            let dash =
                first.and_then(|first| lines.get(line_of(first))?.find('-')).unwrap_or(indent + 2);
            let end = end_of_block(&lines, line_of(list), |depth, line| {
                depth > indent || depth == indent && line.starts_with('-')
            });
            lines.splice(end..end, block(item, dash));
        }
        None => {
            let end = end_of_block(&lines, start, |depth, _| depth >= indent);
            lines.splice(
                end..end,
                [format!("{:indent$}{key}:", "")].into_iter().chain(block(item, indent + 2)),
            );
        }
    }
    Some(lines.join("\n") + "\n")
}

/// The line after the last one, from `start` on, that belongs. Comments that follow are left to
/// what follows them.
fn end_of_block(lines: &[String], start: usize, belongs: impl Fn(usize, &str) -> bool) -> usize {
    let code = lines
        .iter()
        .enumerate()
        .skip(start + 1)
        .filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let inside = code
        .take_while(|(_, line)| belongs(line.len() - line.trim_start().len(), line.trim_start()));
    (inside.last().map_or(start, |(at, _)| at) + 1).min(lines.len())
}

/// An entry of a block list, with its dash at `indent`.
fn block(item: &Json, indent: usize) -> Vec<String> {
    let Some(fields) = item.as_object() else {
        return vec![format!("{:indent$}- {}", "", flow(item))];
    };
    let mut lines = Vec::new();
    for (key, value) in fields {
        let lead = if lines.is_empty() { "- " } else { "  " };
        let lead = format!("{:indent$}{lead}{key}:", "");
        match value {
            Json::Array(items) => lines.extend(
                [lead].into_iter().chain(items.iter().flat_map(|item| block(item, indent + 4))),
            ),
            Json::Object(inner) => {
                lines.push(lead);
                lines.extend(
                    inner
                        .iter()
                        .map(|(key, value)| format!("{:indent$}    {key}: {}", "", flow(value))),
                );
            }
            scalar => lines.push(format!("{lead} {}", flow(scalar))),
        }
    }
    lines
}

/// A value on one line, quoted only where YAML would misread it.
fn flow(value: &Json) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Json::Array(items) => format!("[{}]", join(items.iter().map(flow).collect())),
        Json::Object(fields) => format!(
            "{{{}}}",
            join(fields.iter().map(|(key, value)| format!("{key}: {}", flow(value))).collect())
        ),
        Json::String(text) => {
            let is_word = text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || "_()'".contains(c));
            let reads_back =
                || yaml::parse(&"".into(), text).is_ok_and(|parsed| parsed.to_json() == *value);
            if is_word && reads_back() { text.clone() } else { value.to_string() }
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(text: &str, column: &str, test: &Suggestion) -> Result<String> {
        with_test(
            &"s.yml".into(),
            text,
            &[("models", "m"), ("columns", column)],
            test.entry(),
            false,
        )
    }

    const FILE: &str = "\
models:
- name: m  # the model
  columns:
  - name: flow
    tests: [unique]  # [sic]
  - name: block
    data_tests:
    - unique
    description: |
      Two
      lines
  - name: bare

# The next one
- name: other
";

    #[test]
    fn only_the_new_lines_differ() {
        for (column, old, new) in [
            ("flow", "[unique]", "[unique, not_null]"),
            ("block", "    - unique\n", "    - unique\n    - not_null\n"),
            ("bare", "name: bare\n", "name: bare\n    data_tests:\n      - not_null\n"),
            (
                "no",
                "name: bare\n",
                "name: bare\n  - name: \"no\"\n    data_tests:\n      - not_null\n",
            ),
        ] {
            assert_eq!(
                added(FILE, column, &Suggestion::NotNull).unwrap(),
                FILE.replacen(old, new, 1)
            );
        }
    }

    #[test]
    fn a_new_file_gets_the_whole_entry() {
        let test = Suggestion::AcceptedValues(vec!["a b".into(), "yes".into(), "it's".into()]);
        insta::assert_snapshot!(added("", "c", &test).unwrap(), @r#"
        models:
          - name: m
            columns:
              - name: c
                data_tests:
                  - accepted_values:
                      arguments: {values: ["a b", "yes", it''s]}
        "#);
    }

    #[test]
    fn a_layout_that_would_be_harmed_is_left_to_the_user() {
        let error = added("models: [{name: m}]\n", "c", &Suggestion::Unique).unwrap_err();
        assert!(error.hint.unwrap().contains("{name: c, data_tests: [unique]}"));
    }
}
