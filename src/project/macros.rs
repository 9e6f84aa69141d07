//! Every macro and docs block of a project, its packages and dabble itself, by name.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::files::{Role, SourceFile};
use super::fingerprint::Summary;
use crate::diagnostic::{Diagnostic, Location};
use crate::template::{self, Block, BlockKind, Macro};
use crate::warehouse::{Dialect, lakehouse};

/// The namespace of the built-in macros.
pub const BUILT_IN: &str = "dbt";

const BUILT_IN_FILES: [(&str, &str); 6] = [
    ("<built-in>/lakehouse.sql", include_str!("builtins/lakehouse.sql")),
    ("<built-in>/tests.sql", include_str!("builtins/tests.sql")),
    ("<built-in>/cross_database.sql", include_str!("builtins/cross_database.sql")),
    ("<built-in>/relations.sql", include_str!("builtins/relations.sql")),
    ("<built-in>/materializations.sql", include_str!("builtins/materializations.sql")),
    ("<built-in>/helpers.sql", include_str!("builtins/helpers.sql")),
];

/// Steps of dbt's own materializations that ours do not take by way of a macro.
const NEVER_CALLED: [&str; 10] = [
    "create_csv_table",
    "reset_csv_table",
    "load_csv_rows",
    "build_snapshot_table",
    "snapshot_staging_table",
    "snapshot_merge_sql",
    "post_snapshot",
    "snapshot_timestamp_strategy",
    "snapshot_check_strategy",
    "get_unit_test_sql",
];

pub struct Definition {
    pub id: Arc<str>,
    pub package: Arc<str>,
    /// None for a built-in one.
    pub file: Option<Arc<SourceFile>>,
    pub block: Block,
    pub compiled: Arc<Macro>,
    pub(super) summary: OnceLock<Summary>,
}

struct Doc {
    package: Arc<str>,
    text: String,
}

#[derive(Default)]
pub struct Macros {
    /// Few packages share a name, so a list is quicker than a second map.
    by_name: HashMap<String, Vec<Definition>>,
    /// The built-in names that have a `default__` or a dialect's implementation.
    dispatched: HashSet<String>,
    docs: HashMap<String, Vec<Doc>>,
    pub(super) problems: Vec<Diagnostic>,
}

impl Macros {
    pub(super) fn index(files: &[Arc<SourceFile>], dialect: &Dialect) -> Self {
        let built_in = BUILT_IN_FILES.into_iter().chain([
            ("<built-in>/dialect.sql", dialect.macros),
            ("<built-in>/physical.sql", lakehouse::MACROS),
        ]);
        let sources: Vec<(Arc<str>, &str, _)> = built_in
            .map(|(path, text)| (path.into(), text, None))
            .chain(files.iter().map(|file| (file.path.clone(), &*file.text, Some(file))))
            .collect();
        let split: Vec<_> =
            sources.par_iter().map(|(path, text, _)| template::blocks(path, text)).collect();
        let mut macros = Self::default();
        for ((path, _, file), blocks) in sources.into_iter().zip(split) {
            macros.problems.extend(file.and_then(|file| file.unreadable.clone()));
            match blocks {
                Ok(blocks) => blocks
                    .into_iter()
                    .for_each(|block| macros.add(&path, file, block, dialect.name)),
                Err(error) => macros.problems.push(error),
            }
        }
        macros
    }

    fn add(
        &mut self,
        path: &Arc<str>,
        file: Option<&Arc<SourceFile>>,
        block: Block,
        dialect: &str,
    ) {
        let package = file.map_or_else(|| BUILT_IN.into(), |file| file.package.clone());
        let in_docs_file = file.is_some_and(|file| file.role == Role::Docs);
        match block.kind {
            BlockKind::Docs if in_docs_file => {
                self.docs
                    .entry(block.name)
                    .or_default()
                    .push(Doc { package, text: block.body.trim().into() });
            }
            BlockKind::Macro | BlockKind::Test | BlockKind::Materialization if !in_docs_file => {
                let same_name = self.by_name.entry(block.name.clone()).or_default();
                if let Some(earlier) = same_name.iter().find(|earlier| earlier.package == package) {
                    let first = earlier.file.as_ref().map_or("", |file| &file.path);
                    self.problems.push(
                        Diagnostic::error(format!("the macro `{}` is defined twice", block.name))
                            .at(&Location::line(path.clone(), block.line))
                            .hint(format!(
                                "rename this one or the one at {first}:{}",
                                earlier.block.line
                            )),
                    );
                    return;
                }
                if let Some((_, name)) = block.name.split_once("__").filter(|_| file.is_none()) {
                    self.dispatched.insert(name.to_owned());
                }
                let bare = block.name.rsplit("__").next().unwrap_or_default();
                let is_for_us =
                    [bare.to_owned(), format!("default__{bare}"), format!("{dialect}__{bare}")]
                        .contains(&block.name);
                if is_for_us && NEVER_CALLED.contains(&bare) {
                    let warning = Diagnostic::warning(format!(
                        "overriding `{bare}` has no effect: dabble does that step itself"
                    ));
                    self.problems.push(warning.at(&Location::line(path.clone(), block.line)));
                }
                let id = format!("macro.{package}.{}", block.name).into();
                let compiled = Arc::new(Macro::new(path.clone(), &block));
                same_name.push(Definition {
                    id,
                    package,
                    file: file.cloned(),
                    block,
                    compiled,
                    summary: OnceLock::new(),
                });
            }
            _ => {}
        }
    }

    /// Every package's macro of this name.
    pub fn named(&self, name: &str) -> &[Definition] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, package: &str, name: &str) -> Option<&Definition> {
        self.named(name).iter().find(|definition| *definition.package == *package)
    }

    pub(super) fn is_dispatched(&self, name: &str) -> bool {
        self.dispatched.contains(name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Definition> {
        self.by_name.values().flatten()
    }

    /// A docs block's text, from the first of `preferred` that has one, or else from any package.
    pub fn doc(&self, name: &str, preferred: &[&str]) -> Option<&str> {
        let blocks = self.docs.get(name)?;
        let chosen =
            preferred.iter().find_map(|wanted| blocks.iter().find(|doc| *doc.package == **wanted));
        chosen.or(blocks.first()).map(|doc| doc.text.as_str())
    }

    pub(super) fn doc_names(&self) -> impl Iterator<Item = &str> {
        self.docs.keys().map(String::as_str)
    }
}
