//! Brings packages into a scratch folder: from the hub, a tarball's address, or git.

use std::collections::HashMap;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use flate2::read::GzDecoder;
use reqwest::blocking::{Client, Response};
use tempfile::TempDir;

use super::Pinned;
use super::hub::{self, Page};
use super::request::{self, Origin, Request, Requests};
use crate::diagnostic::{Diagnostic, Result, root_cause};
use crate::project::context::Context;
use crate::project::{PROJECT_FILE, config};

/// The most that one archive may unpack to.
const LARGEST_PACKAGE: u64 = 1 << 30;

pub struct Fetcher {
    project_dir: PathBuf,
    context: Arc<Context>,
    /// Inside the project, so that a package moves into place by a rename.
    scratch: TempDir,
    client: Option<Client>,
    pages: HashMap<String, Arc<Page>>,
    fetched: HashMap<(Origin, Vec<String>), Pinned>,
}

impl Fetcher {
    pub fn new(project_dir: &Path, context: Arc<Context>) -> Result<Self> {
        let scratch = TempDir::with_prefix_in(".packages", project_dir)
            .map_err(|error| Diagnostic::io("write in", project_dir, error))?;
        Ok(Self {
            project_dir: project_dir.to_owned(),
            context,
            scratch,
            client: None,
            pages: HashMap::new(),
            fetched: HashMap::new(),
        })
    }

    /// The same for all requests that mean one package.
    pub fn identity(&mut self, request: &Request) -> Result<Origin> {
        Ok(match &request.origin {
            Origin::Hub(package) => Origin::Hub(
                self.page(package).map_err(|error| error.at(&request.location))?.current_name(),
            ),
            Origin::Local(path) => {
                let found = self.project_dir.join(path).canonicalize();
                let found = found
                    .map_err(|error| Diagnostic::io("find", path, error).at(&request.location))?;
                Origin::Local(found.to_string_lossy().into_owned())
            }
            other => other.clone(),
        })
    }

    /// Fetches the version that satisfies all of `requests`, which have one identity.
    pub fn pin(&mut self, requests: &[&Request]) -> Result<Pinned> {
        let mut versions: Vec<_> =
            requests.iter().flat_map(|request| request.versions.clone()).collect();
        versions.sort();
        versions.dedup();
        let key = (self.identity(requests[0])?, versions);
        if let Some(known) = self.fetched.get(&key) {
            return Ok(known.clone());
        }
        let pinned = self
            .fetch(requests, &key.0, &key.1)
            .map_err(|error| error.at(&requests[0].location))?;
        Ok(self.fetched.entry(key).or_insert(pinned).clone())
    }

    fn fetch(
        &mut self,
        requests: &[&Request],
        identity: &Origin,
        versions: &[String],
    ) -> Result<Pinned> {
        let mut request = requests[0].clone();
        let destination = self.scratch.path().join(self.fetched.len().to_string());
        let (folder, version) = match identity {
            Origin::Local(path) => (PathBuf::from(path), None),
            Origin::Tarball(url) => (unpack(self.get(url)?, &destination)?, None),
            Origin::Hub(package) => {
                let page = self.page(package)?;
                let version = page.choose(requests)?;
                request.origin = identity.clone();
                (
                    unpack(self.get(&page.versions[version].downloads.tarball)?, &destination)?,
                    Some(version.to_owned()),
                )
            }
            Origin::Git { url, subdirectory } => {
                let commit = clone(url, versions, &destination)?;
                (
                    destination
                        .join(inside(Path::new(subdirectory.as_deref().unwrap_or_default()))?),
                    Some(commit),
                )
            }
        };
        if !folder.join(PROJECT_FILE).exists() {
            return Err(Diagnostic::error(format!("this package has no {PROJECT_FILE}"))
                .hint("check its address, and its `subdirectory`"));
        }
        let name = config::text(&request::project_file(&folder, &self.context)?["name"]);
        Ok(Pinned { name, version, request, folder })
    }

    pub fn dependencies(&mut self, package: &Pinned) -> Result<Vec<Request>> {
        match (&package.request.origin, &package.version) {
            (Origin::Hub(name), Some(version)) => {
                let page = self.page(name)?;
                let listed = page.versions[version].packages.iter();
                listed
                    .map(|entry| {
                        Request::new(
                            entry.clone(),
                            entry.clone(),
                            "",
                            package.request.location.clone(),
                        )
                    })
                    .collect()
            }
            (Origin::Local(path), _) => {
                Ok(Requests::of_project(&package.folder, path, &self.context)?.listed)
            }
            // Someone else's package does not get to put our secrets into its addresses.
            _ => Ok(Requests::of_project(
                &package.folder,
                &package.name,
                &self.context.without_secrets(),
            )?
            .listed),
        }
    }

    fn page(&mut self, package: &str) -> Result<Arc<Page>> {
        if !self.pages.contains_key(package) {
            let response = self.get(&hub::page_url(package)).map_err(|error| {
                error.hint(format!("check the name `{package}`, and the network"))
            })?;
            let page = serde_json::from_reader(std::io::BufReader::new(response));
            let page = page.map_err(|error| {
                Diagnostic::error(format!("the hub's page for {package} cannot be read: {error}"))
            })?;
            self.pages.insert(package.to_owned(), Arc::new(page));
        }
        Ok(Arc::clone(&self.pages[package]))
    }

    fn get(&mut self, url: &str) -> Result<Response> {
        let client = match &mut self.client {
            Some(client) => client,
            unset => unset.insert(new_client()?),
        };
        client.get(url).send().and_then(Response::error_for_status).map_err(|error| {
            // The rest of an address may hold a token.
            let place = error
                .url()
                .map(|url| format!("{}{}", url.host_str().unwrap_or_default(), url.path()))
                .unwrap_or_default();
            let cause = root_cause(&error.without_url());
            Diagnostic::error(format!("could not download {place}: {cause}"))
        })
    }
}

fn new_client() -> Result<Client> {
    crate::warehouse::install_tls();
    Client::builder().build().map_err(|error| {
        Diagnostic::error(format!("nothing can be downloaded: {}", root_cause(&error)))
    })
}

/// A relative path that cannot lead out of the folder that it is joined to.
fn inside(path: &Path) -> Result<&Path> {
    let stays =
        path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if stays {
        Ok(path)
    } else {
        Err(Diagnostic::error(format!("the path {} leads outside the package", path.display())))
    }
}

/// Unpacks plain files only, since a link could lead anywhere. Gives the package's own folder.
fn unpack(archive: impl Read, destination: &Path) -> Result<PathBuf> {
    let unreadable = |error| Diagnostic::error(format!("the archive cannot be unpacked: {error}"));
    fs::create_dir_all(destination).map_err(unreadable)?;
    let (mut archive, mut size) = (tar::Archive::new(GzDecoder::new(archive)), 0_u64);
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        inside(&entry.path().map_err(unreadable)?)?;
        size = size.saturating_add(entry.size());
        if size > LARGEST_PACKAGE {
            return Err(Diagnostic::error(format!(
                "the archive unpacks to over {} GiB",
                LARGEST_PACKAGE >> 30
            )));
        }
        if entry.header().entry_type().is_file() {
            entry.unpack_in(destination).map_err(unreadable)?;
        }
    }
    let inner = fs::read_dir(destination).map_err(unreadable)?.flatten().map(|entry| entry.path());
    let mut candidates = std::iter::once(destination.to_owned()).chain(inner);
    Ok(candidates
        .find(|folder| folder.join(PROJECT_FILE).exists())
        .unwrap_or_else(|| destination.to_owned()))
}

/// Checks out a revision, and gives its commit.
fn clone(url: &str, revisions: &[String], destination: &Path) -> Result<String> {
    let revision = match revisions {
        [] => "HEAD",
        [revision] => revision,
        several => {
            return Err(Diagnostic::error(format!(
                "one git package is wanted at several revisions: {}",
                several.join(", ")
            )));
        }
    };
    let git = |args: &[&str]| {
        let output = Command::new("git")
            .arg("-C")
            .arg(destination)
            .args(args)
            .env("GIT_TERMINAL_PROMPT", "0")
            .output();
        let output =
            output.map_err(|error| Diagnostic::error(format!("git did not start: {error}")))?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(Diagnostic::error(format!("git {} failed: {}", args[0], text(&output.stderr))))
        }
    };
    fs::create_dir_all(destination)
        .map_err(|error| Diagnostic::io("create", destination, error))?;
    // git runs in the destination, so a repository on this machine is named absolutely.
    let local = Path::new(url).canonicalize().ok();
    git(&[
        "clone",
        "--quiet",
        "--no-checkout",
        "--filter=blob:none",
        "--",
        local.as_deref().and_then(Path::to_str).unwrap_or(url),
        ".",
    ])?;
    let find = |name: &str| {
        git(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{name}^{{commit}}"),
        ])
    };
    let commit = find(revision).or_else(|_| find(&format!("origin/{revision}")));
    let commit = commit.map_err(|_| {
        Diagnostic::error(format!("the repository has no tag, branch or commit named `{revision}`"))
    })?;
    git(&["checkout", "--quiet", "--detach", &commit])?;
    fs::remove_dir_all(destination.join(".git"))
        .map_err(|error| Diagnostic::io("tidy", destination, error))?;
    Ok(commit)
}
