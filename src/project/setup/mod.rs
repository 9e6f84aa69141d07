//! What is settled before any node is read: the options, the target and the packages.

pub(super) mod installed;
mod mishap;
mod options;
mod package;
mod profile;
pub mod stage;
mod warnings;

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

pub use self::mishap::{CauseMishap, Mishap};
pub use self::options::{Flags, Options, TimeWindow};
pub use self::package::{PROJECT_FILE, Package, require_project};
pub use self::profile::{PROFILES_FILE, Target};
pub use self::warnings::WarningRules;
use super::context::{Context, Settings};
use super::macros::Macros;
use crate::diagnostic::Result;

/// What every template of a project shares.
#[derive(Clone)]
pub struct Globals {
    pub options: Arc<Options>,
    /// None only while the profile itself is being read.
    pub(in crate::project) target: Option<Arc<Target>>,
    /// The root project comes first. Empty only while that is being read.
    pub packages: Vec<Arc<Package>>,
    pub macros: Arc<Macros>,
    pub started_at: Timestamp,
    pub invocation_id: Arc<str>,
}

impl Globals {
    /// Knows only the command line, which is all that `profiles.yml` may use.
    pub(in crate::project) fn bare(options: Arc<Options>) -> Self {
        let (macros, invocation_id) = (Arc::default(), uuid::Uuid::new_v4().to_string().into());
        Self {
            options,
            target: None,
            packages: Vec::new(),
            macros,
            started_at: Timestamp::now(),
            invocation_id,
        }
    }

    /// Reads `dbt_project.yml`, the profile and each installed package's settings, but no macros.
    pub(in crate::project) fn read(options: Arc<Options>) -> Result<Self> {
        let folder = &options.project_dir;
        let credentials = Context::for_credentials(Arc::clone(&options))?;
        let mut globals = Globals::clone(&credentials.globals);
        let (file, raw) = Package::read_raw(folder, "")?;
        let name = Package::name_in(&file, &raw, &credentials)?;
        let profile = raw
            .get("profile")
            .map(|profile| credentials.render_yaml_text(&file, profile))
            .transpose()?;
        globals.target = Some(Arc::new(Target::load(
            &options,
            &name,
            profile.as_deref().unwrap_or(&name),
            &credentials,
        )?));

        let settings = |globals: &Globals| {
            Context::new(&Arc::new(globals.clone()), &"".into(), Arc::new(Settings))
        };
        let root = Arc::new(Package::new(String::new(), file, raw, &settings(&globals))?);
        globals.packages.push(Arc::clone(&root));
        let context = settings(&globals);
        for installed in installed::folders(folder, root.packages_folder()) {
            let (file, raw) = Package::read_raw(folder, &installed)?;
            globals.packages.push(Arc::new(Package::new(installed, file, raw, &context)?));
        }
        Arc::make_mut(&mut globals.options).flags.adopt(&root)?;
        Ok(globals)
    }

    pub fn root(&self) -> &Package {
        &self.packages[0]
    }

    pub fn target(&self) -> &Arc<Target> {
        self.target.as_ref().expect("the profile is read before anything that needs it")
    }

    pub fn package(&self, name: &str) -> Option<&Arc<Package>> {
        self.packages.iter().find(|package| *package.name == *name)
    }

    /// The folder for artifacts.
    pub fn target_dir(&self) -> PathBuf {
        let configured = self.root().setting("target-path").as_str();
        self.options
            .project_dir
            .join(self.options.target_path.as_deref().or(configured).unwrap_or("target"))
    }

    /// A variable as `package` sees it: the command line's, the root project's, then its own.
    pub fn var(&self, name: &str, package: &str) -> Option<&Json> {
        let owners = self.packages.first().into_iter().chain(self.package(package));
        self.options
            .vars
            .get(name)
            .or_else(|| owners.into_iter().find_map(|owner| owner.var(name, package)))
    }
}
