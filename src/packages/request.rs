//! What `packages.yml`, `dependencies.yml` and the lock file ask for.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use sha1::{Digest, Sha1};

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::{json, text, yaml};
use crate::project::context::Context;
use crate::project::{PROJECT_FILE, config, hex};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// `organisation/name`
    Hub(String),
    Git {
        url: String,
        subdirectory: Option<String>,
    },
    Tarball(String),
    /// Relative to the root project.
    Local(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub origin: Origin,
    /// Conditions on a hub package's version, or a git revision.
    pub versions: Vec<String>,
    pub allows_prerelease: bool,
    pub name: Option<String>,
    pub written: Json,
    rendered: Json,
    pub location: Location,
}

#[derive(Default)]
pub struct Requests {
    pub listed: Vec<Request>,
    /// For a lock file, the digest of the requests that it answers.
    pub hash: Option<String>,
}

impl Request {
    /// `base` is the folder that a local path starts from, relative to the root project.
    pub fn new(written: Json, rendered: Json, base: &str, location: Location) -> Result<Self> {
        let field = |key: &str| config::strings(&rendered[key]).pop();
        let origin = if let Some(package) = field("package") {
            Origin::Hub(package)
        } else if let Some(url) = field("git") {
            Origin::Git { url, subdirectory: field("subdirectory") }
        } else if let Some(url) = field("tarball") {
            Origin::Tarball(url)
        } else if let Some(path) = field("local") {
            Origin::Local(Path::new(base).join(path).to_string_lossy().into_owned())
        } else {
            return Err(Diagnostic::error(
                "a package needs one of `package`, `git`, `tarball` or `local`",
            )
            .at(&location)
            .hint("for a `private` package, give its `git` address"));
        };
        let versions =
            [config::strings(&rendered["version"]), config::strings(&rendered["revision"])]
                .concat();
        let allows_prerelease =
            ["install_prerelease", "install-prerelease"].iter().any(|key| rendered[key] == true);
        Ok(Self {
            origin,
            versions,
            allows_prerelease,
            name: field("name"),
            written,
            rendered,
            location,
        })
    }

    /// The entry with every field that dbt gives it, which is what dbt digests.
    fn canonical(&self) -> String {
        let mut fields = match self.origin {
            Origin::Hub(_) => json!({"install_prerelease": false}),
            Origin::Git { .. } => {
                json!({"revision": null, "warn-unpinned": null, "subdirectory": null})
            }
            Origin::Tarball(_) | Origin::Local(_) => json!({}),
        };
        for (key, value) in self.rendered.as_object().into_iter().flatten() {
            fields[key] = value.clone();
        }
        fields["unrendered"] = self.written.clone();
        fields.sort_all_objects();
        json::as_python_writes(&fields)
    }
}

impl Requests {
    pub fn of_project(folder: &Path, base: &str, context: &Arc<Context>) -> Result<Self> {
        let read = |name| Self::read(folder, base, name, context);
        Ok(read("packages.yml")?
            .filter(|requests| !requests.listed.is_empty())
            .or(read("dependencies.yml")?)
            .unwrap_or_default())
    }

    pub fn read(
        folder: &Path,
        base: &str,
        name: &str,
        context: &Arc<Context>,
    ) -> Result<Option<Self>> {
        let (path, file): (_, Arc<str>) =
            (folder.join(name), Path::new(base).join(name).to_string_lossy().into());
        if !path.exists() {
            return Ok(None);
        }
        let document = yaml::parse(&file, &text::read(&path, &file)?)?;
        if let Some(projects) = document.get("projects") {
            return Err(Diagnostic::error("references to other `projects` are not supported")
                .at(&projects.location(&file)));
        }
        let request = |entry: &yaml::Yaml| {
            Request::new(
                entry.to_json(),
                context.render_yaml(&file, entry, &[])?,
                base,
                entry.location(&file),
            )
        };
        let listed =
            document.list(&file, "packages")?.iter().map(request).collect::<Result<_>>()?;
        Ok(Some(Self {
            listed,
            hash: document.get("sha1_hash").map(|hash| config::text(&hash.to_json())),
        }))
    }

    /// The same as dbt's, so that either tool honours the other's lock file.
    pub fn digest(&self) -> String {
        let mut entries: Vec<_> = self.listed.iter().map(Request::canonical).collect();
        entries.sort();
        hex(&Sha1::digest(entries.join("\n")))
    }
}

/// The keys of a `dbt_project.yml` that installing needs. The rest may want a profile.
pub fn project_file(folder: &Path, context: &Arc<Context>) -> Result<Json> {
    let file = PROJECT_FILE.into();
    let document = yaml::parse(&file, &text::read(&folder.join(PROJECT_FILE), PROJECT_FILE)?)?;
    let wanted = document
        .entries()
        .iter()
        .filter(|(key, _)| ["name", "packages-install-path"].contains(&key.as_str()));
    wanted.map(|(key, value)| Ok((key.clone(), context.render_yaml(&file, value, &[])?))).collect()
}
