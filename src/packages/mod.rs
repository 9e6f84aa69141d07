//! `dabble deps`: resolves a project's packages, installs them, and writes the lock file.

mod fetch;
mod hub;
mod request;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use self::fetch::Fetcher;
use self::request::{Origin, Request, Requests};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::context::Context;
use crate::project::{Options, config};

const LOCK_FILE: &str = "package-lock.yml";

/// A dependency whose choice changes another's can unsettle the rest only so often.
const MOST_ROUNDS: usize = 50;

#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// Resolves afresh, even if the lock file is up to date.
    pub upgrade: bool,
    /// Writes the lock file, and installs nothing.
    pub lock_only: bool,
}

/// One package at one exact version.
#[derive(Clone)]
pub struct Pinned {
    pub name: String,
    /// A version or a commit, for those that have one.
    pub version: Option<String>,
    request: Request,
    /// Where its files lie until it is installed.
    folder: PathBuf,
}

/// Nothing in the project changes unless every package could be fetched.
pub fn install(options: Options, settings: Settings) -> Result<Vec<Pinned>> {
    let project_dir = options.project_dir.clone();
    let context = Context::for_credentials(Arc::new(options))?;
    let project = request::project_file(&project_dir, &context)?;
    let install_dir =
        project_dir.join(project["packages-install-path"].as_str().unwrap_or("dbt_packages"));
    let wanted = Requests::of_project(&project_dir, "", &context)?;
    let locked = Requests::read(&project_dir, "", LOCK_FILE, &context)?.unwrap_or_default();
    if wanted.listed.is_empty() && locked.listed.is_empty() {
        return Ok(Vec::new());
    }

    let mut fetcher = Fetcher::new(&project_dir, context)?;
    let is_locked = !settings.upgrade && locked.hash == Some(wanted.digest());
    let pinned = if is_locked {
        locked.listed.iter().map(|request| fetcher.pin(&[request])).collect::<Result<_>>()?
    } else {
        resolve(&mut fetcher, &wanted.listed)?
    };
    check_names(&pinned, &project["name"])?;
    if !settings.lock_only {
        let unwanted = locked.listed.iter().filter_map(|request| request.name.as_deref());
        for name in unwanted
            .filter(|name| is_plain_name(name))
            .chain(pinned.iter().map(|package| package.name.as_str()))
        {
            remove(&install_dir.join(name))?;
        }
        pinned.iter().try_for_each(|package| place(package, &install_dir))?;
    }
    if !is_locked {
        let packages: Json = pinned.iter().map(Pinned::lock_entry).collect();
        let lock = json!({"packages": packages, "sha1_hash": wanted.digest()});
        text::replace(
            &project_dir.join(LOCK_FILE),
            serde_saphyr::to_string(&lock).map_err(Diagnostic::error)?.as_bytes(),
        )?;
    }
    Ok(pinned)
}

/// Picks the newest versions that satisfy the project and the packages picked, until they settle.
fn resolve(fetcher: &mut Fetcher, direct: &[Request]) -> Result<Vec<Pinned>> {
    let mut requests = direct.to_vec();
    for _ in 0..MOST_ROUNDS {
        let mut by_origin: IndexMap<_, Vec<_>> = IndexMap::new();
        for request in &requests {
            by_origin.entry(fetcher.identity(request)?).or_default().push(request);
        }
        let pinned =
            by_origin.values().map(|same| fetcher.pin(same)).collect::<Result<Vec<_>>>()?;
        let mut next = direct.to_vec();
        for package in &pinned {
            next.extend(fetcher.dependencies(package)?);
        }
        if next == requests {
            return Ok(pinned);
        }
        requests = next;
    }
    Err(Diagnostic::error("the packages' requirements never settle on one version each")
        .hint("pin their versions exactly"))
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// A name becomes a folder's, so it must be a plain one, and must not be taken.
fn check_names(pinned: &[Pinned], root_name: &Json) -> Result<()> {
    for (position, package) in pinned.iter().enumerate() {
        let name = &package.name;
        let fault = if !is_plain_name(name) {
            format!("a package cannot be named `{name}`")
        } else if *name == config::text(root_name)
            || pinned[..position].iter().any(|earlier| earlier.name == *name)
        {
            format!("two projects would be named `{name}`")
        } else {
            continue;
        };
        return Err(Diagnostic::error(fault)
            .at(&package.request.location)
            .hint("remove one, or correct its dbt_project.yml"));
    }
    Ok(())
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(Diagnostic::io("delete", path, error))
        }
        _ => Ok(()),
    }
}

/// A local package is linked, so that edits to it show at once.
fn place(package: &Pinned, install_dir: &Path) -> Result<()> {
    let destination = install_dir.join(&package.name);
    let placed = fs::create_dir_all(install_dir).and_then(|()| match package.request.origin {
        Origin::Local(_) => std::os::unix::fs::symlink(&package.folder, &destination),
        _ => fs::rename(&package.folder, &destination),
    });
    placed.map_err(|error| Diagnostic::io("install", &destination, error))
}

impl Pinned {
    /// Addresses stay as they were written, since a rendered one may hold a token.
    fn lock_entry(&self) -> Json {
        let (name, written) = (&self.name, &self.request.written);
        match &self.request.origin {
            Origin::Hub(package) => {
                json!({"name": name, "package": package, "version": self.version})
            }
            Origin::Local(path) => json!({"local": path, "name": name}),
            Origin::Tarball(_) => json!({"name": name, "tarball": written["tarball"]}),
            Origin::Git { subdirectory: None, .. } => {
                json!({"git": written["git"], "name": name, "revision": self.version})
            }
            Origin::Git { subdirectory, .. } => {
                json!({
                    "git": written["git"],
                    "name": name,
                    "revision": self.version,
                    "subdirectory": subdirectory,
                })
            }
        }
    }
}
