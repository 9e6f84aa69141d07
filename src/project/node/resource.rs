//! The kinds of node.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Resource {
    Source,
    Seed,
    Model,
    Snapshot,
    Asset,
    Analysis,
    Test,
    UnitTest,
    Exposure,
    Metric,
    SemanticModel,
    SavedQuery,
    /// An `on-run-start` or `on-run-end` hook, or SQL that was typed.
    #[value(skip)]
    Operation,
}

impl Resource {
    /// dbt's `resource_type`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Seed => "seed",
            Self::Model => "model",
            Self::Snapshot => "snapshot",
            Self::Asset => "asset",
            Self::Analysis => "analysis",
            Self::Test => "test",
            Self::UnitTest => "unit_test",
            Self::Exposure => "exposure",
            Self::Metric => "metric",
            Self::SemanticModel => "semantic_model",
            Self::SavedQuery => "saved_query",
            Self::Operation => "operation",
        }
    }

    /// The sections of `dbt_project.yml` that configure it.
    pub(in crate::project) fn config_keys(self) -> &'static [&'static str] {
        match self {
            Self::Source => &["sources"],
            Self::Seed => &["seeds"],
            Self::Model => &["models"],
            Self::Snapshot => &["snapshots"],
            Self::Analysis => &["analyses"],
            Self::Test => &["data_tests", "tests"],
            Self::UnitTest => &["unit_tests"],
            Self::Exposure => &["exposures"],
            Self::Metric => &["metrics"],
            Self::SemanticModel => &["semantic-models"],
            Self::SavedQuery => &["saved-queries"],
            Self::Asset | Self::Operation => &[],
        }
    }

    /// Whether `ref()` can name it.
    pub fn is_referable(self) -> bool {
        matches!(self, Self::Seed | Self::Model | Self::Snapshot | Self::Asset)
    }

    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::UnitTest)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_str().replace('_', " "))
    }
}
