//! The files of a project and its packages, kept in step with the disk.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Bound;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::dabble_yml;
use crate::diagnostic::Diagnostic;
use crate::formats::text;
use crate::project::Package;

pub const IGNORE_FILE: &str = ".dbtignore";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Model,
    Seed,
    Snapshot,
    Analysis,
    Test,
    Macro,
    Docs,
    Fixture,
    Properties,
    /// YAML that says what to ingest.
    Ingest,
    DabbleYml,
    /// `dbt_project.yml`, or text that is in no file.
    Other,
}

pub struct SourceFile {
    /// Relative to the root project.
    pub path: Arc<str>,
    pub package: Arc<str>,
    pub(super) role: Role,
    /// Where in `path` the package's folder ends, and where the searched folder does.
    offsets: (usize, usize),
    /// Empty for a seed, which is read only when it is loaded.
    pub text: Arc<str>,
    pub(super) unreadable: Option<Diagnostic>,
    checksum: OnceLock<String>,
}

impl SourceFile {
    /// A file that no search found.
    pub(super) fn unlisted(package: &Package, path: Arc<str>, text: Arc<str>) -> Self {
        let offset = if path.starts_with(&package.folder) { package.folder.len() } else { 0 };
        let (package, checksum) = (package.name.clone(), OnceLock::new());
        Self {
            path,
            package,
            role: Role::Other,
            offsets: (offset, offset),
            text,
            unreadable: None,
            checksum,
        }
    }

    /// `models/staging/orders.sql`
    pub fn path_in_package(&self) -> &str {
        &self.path[self.offsets.0..]
    }

    /// `staging/orders.sql`
    pub fn path_in_folder(&self) -> &str {
        &self.path[self.offsets.1..]
    }

    /// `staging`
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.path_in_folder()
            .rsplit_once('/')
            .into_iter()
            .flat_map(|(folders, _)| folders.split('/'))
    }

    /// `orders`
    pub fn stem(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }

    /// dbt's checksum: of the text without the white space around it.
    pub fn checksum(&self, project_dir: &Path) -> &str {
        self.checksum.get_or_init(|| {
            let seed = (self.role == Role::Seed).then(|| fs::read(project_dir.join(&*self.path)));
            let seed = seed.map(Result::unwrap_or_default);
            super::fingerprint::hex(&Sha256::digest(
                seed.as_deref().unwrap_or(self.text.as_bytes()).trim_ascii(),
            ))
        })
    }
}

/// A folder that a package says to search.
struct Root {
    /// Relative to the root project: empty, or ending in `/`.
    folder: String,
    package: Arc<Package>,
    role: Role,
}

impl Root {
    fn role_of(&self, path: &str) -> Option<Role> {
        let inner = path.strip_prefix(&self.folder)?;
        let name = inner.rsplit('/').next()?;
        if name.starts_with(['.', '#', '~']) {
            return None;
        }
        match (self.role, name.rsplit_once('.')?.1.to_ascii_lowercase().as_str()) {
            (Role::Ingest, "yml" | "yaml") => Some(Role::Ingest),
            (Role::Ingest, _) => None,
            (_, "md") => Some(Role::Docs),
            (Role::Docs, _) => None,
            (_, "yml" | "yaml") => Some(Role::Properties),
            (Role::Test, "sql" | "csv") if inner.starts_with("fixtures/") => Some(Role::Fixture),
            (Role::Test, "sql") if inner.starts_with("generic/") => Some(Role::Macro),
            (Role::Seed, "csv") | (Role::Model, "py") => Some(self.role),
            (role, "sql") if role != Role::Seed => Some(role),
            _ => None,
        }
    }
}

pub struct Files {
    roots: Vec<Root>,
    ignored: GlobSet,
    by_path: BTreeMap<Arc<str>, Arc<SourceFile>>,
}

impl Files {
    pub fn scan(project_dir: &Path, packages: &[Arc<Package>]) -> Self {
        let mut files = Self { ignored: ignore_patterns(project_dir), ..Self::unread(packages) };
        let folders = files.folders();
        files.refresh(project_dir, folders.iter().map(String::as_str).chain([dabble_yml::FILE]));
        files
    }

    /// Knows where to search, and nothing more.
    pub fn unread(packages: &[Arc<Package>]) -> Self {
        let mut roots = Vec::new();
        for package in packages {
            roots.extend(package.searched().map(|(path, role)| {
                let inner = if path == "." { String::new() } else { format!("{path}/") };
                Root { folder: package.folder.clone() + &inner, package: Arc::clone(package), role }
            }));
        }
        // Only the root project may call APIs and read files.
        roots.extend(packages.first().map(|root| Root {
            folder: format!("{}/", super::ingest::FOLDER),
            package: Arc::clone(root),
            role: Role::Ingest,
        }));
        Self { roots, ignored: GlobSet::empty(), by_path: BTreeMap::new() }
    }

    /// The searched folders, each once.
    pub fn folders(&self) -> Vec<String> {
        let mut folders: Vec<_> =
            self.roots.iter().map(|root| root.folder.trim_end_matches('/').to_owned()).collect();
        folders.sort();
        folders.dedup();
        folders
    }

    pub fn get(&self, path: &str) -> Option<&Arc<SourceFile>> {
        self.by_path.get(path)
    }

    pub fn with_role(&self, roles: &[Role]) -> Vec<Arc<SourceFile>> {
        self.by_path.values().filter(|file| roles.contains(&file.role)).cloned().collect()
    }

    /// Reads again whatever lies at or under `paths`, and says whether anything differs. A file
    /// whose text is the same stays the same value, so that what was made from it can be kept.
    pub fn refresh<'a>(
        &mut self,
        project_dir: &Path,
        paths: impl Iterator<Item = &'a str>,
    ) -> bool {
        let (mut known, mut found) = (Vec::new(), Vec::new());
        for path in paths {
            let following = self.by_path.range::<str, _>((Bound::Included(path), Bound::Unbounded));
            let under =
                following.map(|(known, _)| known).take_while(|known| known.starts_with(path));
            known.extend(under.filter(|known| Path::new(&***known).starts_with(path)).cloned());
            if self
                .roots
                .iter()
                .any(|root| path.starts_with(&root.folder) || root.folder.starts_with(path))
            {
                found.extend(walk(project_dir, path));
            } else if path == dabble_yml::FILE && project_dir.join(path).is_file() {
                found.push(path.to_owned());
            }
        }
        let read: BTreeMap<_, _> = (found.into_par_iter())
            .filter_map(|path| self.read(project_dir, path))
            .map(|file| (file.path.clone(), file))
            .collect();
        let mut changed = false;
        for gone in known.iter().filter(|path| !read.contains_key(*path)) {
            changed |= self.by_path.remove(gone).is_some();
        }
        for (path, file) in read {
            let is_same = |old: &Arc<SourceFile>| {
                old.role != Role::Seed && old.text == file.text && old.unreadable == file.unreadable
            };
            if !self.by_path.get(&path).is_some_and(is_same) {
                self.by_path.insert(path, Arc::new(file));
                changed = true;
            }
        }
        changed
    }

    fn read(&self, project_dir: &Path, path: String) -> Option<SourceFile> {
        let (root, role, searched) = match path.as_str() {
            dabble_yml::FILE => (self.roots.last()?, Role::DabbleYml, 0),
            _ => (self.roots.iter())
                .find_map(|root| Some((root, root.role_of(&path)?, root.folder.len())))?,
        };
        if root.package.folder.is_empty() && self.ignored.is_match(&path) {
            return None;
        }
        let read = if role == Role::Seed {
            Ok(String::new())
        } else {
            text::read(&project_dir.join(&path), &path)
        };
        let text = read.as_deref().unwrap_or_default().into();
        Some(SourceFile {
            role,
            offsets: (root.package.folder.len(), searched),
            unreadable: read.err(),
            ..SourceFile::unlisted(&root.package, path.into(), text)
        })
    }
}

/// The files at or under `path`, each spelt as a continuation of it.
fn walk(project_dir: &Path, path: &str) -> Vec<String> {
    let top = project_dir.join(path);
    let entries = WalkDir::new(&top).follow_links(true).into_iter().flatten();
    let spell = |entry: walkdir::DirEntry| {
        let inner = entry.path().strip_prefix(&top).ok()?.to_str()?;
        Some(
            [path, inner]
                .iter()
                .filter(|part| !part.is_empty())
                .copied()
                .collect::<Vec<_>>()
                .join("/"),
        )
    };
    entries.filter(|entry| entry.file_type().is_file()).filter_map(spell).collect()
}

/// The patterns of `.dbtignore`, which read as git's do.
fn ignore_patterns(project_dir: &Path) -> GlobSet {
    let listed = text::read(&project_dir.join(IGNORE_FILE), IGNORE_FILE).unwrap_or_default();
    let mut set = GlobSet::builder();
    for line in
        listed.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let anchor = if line.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = format!("{anchor}{}", line.trim_matches('/'));
        for pattern in [format!("{pattern}/**"), pattern] {
            if let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() {
                set.add(glob);
            }
        }
    }
    set.build().unwrap_or_default()
}
