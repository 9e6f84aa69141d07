//! A digest of all that decides what a node builds, blind to comments and descriptions.

use std::collections::BTreeSet;
use std::fmt::Write;

use md5::{Digest, Md5};
use serde_json::json;

use super::macros::Definition;
use super::{Detail, Materialization, Node, NodeIndex, Project, Resource, config};
use crate::sql;

/// Settings that change nothing in the warehouse.
const DESCRIPTIVE: [&str; 5] = ["docs", "tags", "group", "access", "meta"];

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

pub fn md5(text: &str) -> String {
    hex(&Md5::digest(text))
}

/// A template without its comments, and the words in its tags.
pub struct Summary {
    digest: String,
    words: BTreeSet<String>,
}

impl Summary {
    fn new(mut text: &str) -> Self {
        let (mut literal, mut tags) = (String::new(), String::new());
        while let Some(start) = text
            .match_indices('{')
            .map(|(at, _)| at)
            .find(|at| text[at + 1..].starts_with(['{', '%', '#']))
        {
            let closer = match text.as_bytes()[start + 1] {
                b'{' => "}}",
                b'%' => "%}",
                _ => "#}",
            };
            let end = text[start + 2..].find(closer).map_or(text.len(), |at| start + at + 4);
            literal += &text[..start];
            if closer != "#}" {
                // The mark keeps the tag's place, and the tag counts even inside an SQL comment.
                literal.push('\u{1}');
                tags += &text[start..end];
            }
            text = &text[end..];
        }
        literal += text;
        Self { digest: md5(&(sql::essence(&literal) + &tags)), words: words(&tags).collect() }
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
}

impl Definition {
    fn summary(&self) -> &Summary {
        self.summary.get_or_init(|| Summary::new(&self.block.text))
    }
}

impl Project {
    pub fn fingerprint(&self, index: NodeIndex) -> &str {
        let node = &self.nodes[index];
        node.fingerprint.get_or_init(|| md5(&self.ingredients(node)))
    }

    /// The user's macros that a node could reach. Matching by name alone finds those in branches
    /// that parsing never enters, at the price of a few that are never called.
    pub fn reachable_macros(&self, node: &Node) -> Vec<&Definition> {
        self.reach(node, &summary_of(node)).0
    }

    /// Also returns every word met on the way.
    fn reach(&self, node: &Node, own: &Summary) -> (Vec<&Definition>, BTreeSet<String>) {
        let dialect = self.globals.target().warehouse.dialect().name;
        let mut pending: Vec<_> = own.words.iter().cloned().collect();
        for value in node
            .config
            .entries()
            .values()
            .chain(node.generic_test().iter().flat_map(|test| test.arguments.values()))
        {
            pending.extend(words(&value.to_string()));
        }
        if node.is_stored() {
            let is_view = node.materialization() == Materialization::View;
            pending.push(if is_view { "create_view_as" } else { "create_table_as" }.to_owned());
            pending.extend(
                [dialect, "default"]
                    .map(|prefix| format!("materialization_{}_{prefix}", node.materialized())),
            );
        }
        let (mut macros, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some(word) = pending.pop() {
            if !seen.insert(word.clone()) {
                continue;
            }
            // A variable's value may call macros too.
            pending.extend(
                self.globals
                    .var(&word, node.package())
                    .iter()
                    .flat_map(|value| words(&value.to_string()).collect::<Vec<_>>()),
            );
            for name in [format!("{dialect}__{word}"), format!("default__{word}"), word] {
                for found in
                    self.globals.macros.named(&name).iter().filter(|found| found.file.is_some())
                {
                    pending.extend(
                        found.summary().words.iter().filter(|word| !seen.contains(*word)).cloned(),
                    );
                    macros.push(found);
                }
            }
        }
        (macros, seen)
    }

    fn ingredients(&self, node: &Node) -> String {
        let own = summary_of(node);
        let (macros, words) = self.reach(node, &own);
        let settings = node.config.entries().iter();
        let settings = settings.filter(|(key, _)| {
            !DESCRIPTIVE.contains(&key.as_str()) || words.contains(*key) && *key == "meta"
        });
        let mut parts =
            vec![json!([own.digest, node.relation.to_string(), settings.collect::<Vec<_>>()])];
        parts.extend(macros.iter().map(|found| json!(found.summary().digest)));
        for word in &words {
            parts.extend(
                self.globals.var(word, node.package()).filter(|_| words.contains("var")).cloned(),
            );
            parts.extend(
                words
                    .contains("env_var")
                    .then(|| std::env::var(word).ok())
                    .flatten()
                    .map(Into::into),
            );
        }
        if node.config.enforces_contract() || words.contains("model") && words.contains("columns") {
            let columns = node.properties.columns.iter();
            parts.extend(columns.map(|column| {
                json!([column.name, column.data_type, column.constraints, column.meta])
            }));
            parts.push(json!(node.properties.constraints));
        }
        match &node.detail {
            Detail::GenericTest(test) => parts.push(test.metadata()),
            Detail::UnitTest(test) => {
                parts.push(json!([test.given, test.expect, test.overrides]));
                let fixtures = test
                    .given
                    .iter()
                    .chain([&test.expect])
                    .map(|rows| config::text(&rows["fixture"]));
                parts.extend(
                    fixtures
                        .filter_map(|name| Some(json!(self.fixture(&name, node.package())?.text))),
                );
            }
            Detail::Fields(_) => parts.push(node.field("external_sql").clone()),
            Detail::Load(detail) => parts.push(detail.load.digest.as_str().into()),
            Detail::Asset(detail) => parts.push(detail.asset.command_line().into()),
            Detail::None if node.is_python() => parts.push((*node.file.text).into()),
            Detail::None if node.resource == Resource::Seed => {
                parts.push(node.file.checksum(&self.globals.options.project_dir).into());
            }
            Detail::None => {}
        }
        json!(parts).to_string()
    }
}

fn summary_of(node: &Node) -> Summary {
    let code = node.code.as_ref().or_else(|| node.asset()?.sql.as_ref());
    Summary::new(code.map_or("", |code| code.text()))
}

#[cfg(test)]
mod tests {
    use super::Summary;

    #[test]
    fn only_comments_and_spacing_leave_the_digest_alone() {
        let digest = |text| Summary::new(text).digest;
        let plain = digest("select a from {{ ref('t') }}");
        assert_eq!(
            plain,
            digest("{# why #}\n-- it's a note\nselect a\n  from {{ ref('t') }} /* {x} */\n")
        );
        assert_ne!(plain, digest("select a from {{ ref('t') }} -- {{ ref('u') }}"));
        assert_ne!(digest("select {{ '--' }} a"), digest("select {{ '--' }} b"));
    }
}
