//! A package's page on dbt's hub, and which of its versions to take.

use indexmap::IndexMap;
use semver::Version;
use serde::Deserialize;
use serde_json::Value as Json;

use super::request::Request;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::project::context::DBT_VERSION;

pub fn page_url(package: &str) -> String {
    let hub = std::env::var("DBT_PACKAGE_HUB_URL")
        .unwrap_or_else(|_| "https://hub.getdbt.com".to_owned());
    format!("{}/api/v1/{package}.json", hub.trim_end_matches('/'))
}

#[derive(Deserialize)]
pub struct Page {
    name: String,
    namespace: String,
    redirectname: Option<String>,
    redirectnamespace: Option<String>,
    pub versions: IndexMap<String, Release>,
}

#[derive(Deserialize)]
pub struct Release {
    #[serde(default)]
    pub packages: Vec<Json>,
    #[serde(default)]
    require_dbt_version: Json,
    pub downloads: Downloads,
}

#[derive(Deserialize)]
pub struct Downloads {
    pub tarball: String,
}

impl Page {
    /// The name that the package goes by now, if it has moved.
    pub fn current_name(&self) -> String {
        format!(
            "{}/{}",
            self.redirectnamespace.as_ref().unwrap_or(&self.namespace),
            self.redirectname.as_ref().unwrap_or(&self.name)
        )
    }

    /// The newest version that every request allows.
    pub fn choose(&self, requests: &[&Request]) -> Result<&str> {
        let conditions: Vec<_> =
            requests.iter().flat_map(|request| request.versions.clone()).collect();
        let allows_prerelease = requests.iter().any(|request| request.allows_prerelease)
            || conditions.iter().any(|text| text.contains('-'));
        let (wanted, ours) = (conditions_of(&conditions)?, parse_version(DBT_VERSION)?);
        let mut fitting = Vec::new();
        for (text, release) in &self.versions {
            let Ok(version) = parse_version(text) else { continue };
            let supports_us = conditions_of(&config::strings(&release.require_dbt_version))
                .is_ok_and(|allows| allows(&ours));
            if wanted(&version) && supports_us && (allows_prerelease || version.pre.is_empty()) {
                fitting.push((version, text.as_str()));
            }
        }
        fitting.into_iter().max().map(|(_, text)| text).ok_or_else(|| {
            let known: Vec<_> = self.versions.keys().map(String::as_str).collect();
            Diagnostic::error(format!(
                "no version of {} for dbt {DBT_VERSION} satisfies {}",
                self.current_name(),
                conditions.join(", ")
            ))
            .hint(format!("the hub has {}", known.join(", ")))
        })
    }
}

fn parse_version(text: &str) -> Result<Version> {
    text.trim().trim_start_matches('v').parse().map_err(|_| {
        Diagnostic::error(format!("`{text}` is not a version"))
            .hint("write all three numbers: 1.2.0")
    })
}

/// In dbt's ranges a bare version is exact, and a prerelease compares like any other version.
fn conditions_of(written: &[String]) -> Result<impl Fn(&Version) -> bool + use<>> {
    let condition = |text: &str| {
        let (signs, version) = text.split_at(text.find(|c| !"<>= ".contains(c)).unwrap_or(0));
        Ok((if signs.trim().is_empty() { "=" } else { signs }.to_owned(), parse_version(version)?))
    };
    let conditions = written
        .iter()
        .flat_map(|text| text.split(','))
        .map(condition)
        .collect::<Result<Vec<_>>>()?;
    Ok(move |version: &Version| {
        let sign = |bound| ['<', '=', '>'][(version.cmp_precedence(bound) as isize + 1) as usize];
        conditions.iter().all(|(signs, bound)| signs.contains(sign(bound)))
    })
}
