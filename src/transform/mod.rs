//! What building a node means: materializations and tests, written once over the warehouse.

mod custom;
mod external;
mod freshness;
mod incremental;
pub mod lakehouse;
mod microbatch;
mod python;
mod screen;
mod script;
mod seed;
mod snapshot;
mod staged;
mod store;
mod test;
mod unit_test;
mod unkeyed;

use serde_json::Value as Json;

pub use self::freshness::{check_freshness, has_freshness, judge_freshness};
pub use self::microbatch::{
    build as build_batches, build_one as build_batch, within as batches_within,
};
pub use self::screen::{can_be_screened, screen};
pub use self::script::require_products;
pub use self::store::clone_from;
pub use self::test::stores_failures;
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Materialization, Resource};
use crate::warehouse::RelationKind;

/// dbt's statuses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    Success,
    /// Some batches of a microbatch model failed.
    PartialSuccess,
    /// There is nothing to build.
    NoOp,
    Pass,
    Warn,
    Fail,
    Error,
    Skipped,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::PartialSuccess => "partial success",
            Self::NoOp => "no-op",
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }

    /// Whether what depends on the node must not run.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::PartialSuccess | Self::Fail | Self::Error | Self::Skipped)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The rows written; for a test, the rows that failed.
    pub rows: Option<u64>,
    pub message: Option<String>,
    pub error: Option<Diagnostic>,
    /// Further fields for the node's entry in an artifact.
    pub details: Json,
}

impl Outcome {
    pub fn of(verdict: Verdict) -> Self {
        Self { verdict, ..Self::default() }
    }

    fn built(rows: Option<u64>) -> Self {
        Self { rows, ..Self::default() }
    }
}

impl From<Diagnostic> for Outcome {
    fn from(error: Diagnostic) -> Self {
        Self { error: Some(error), ..Self::of(Verdict::Error) }
    }
}

/// Does to a node what `dabble build` does.
pub fn build(cx: &NodeContext) -> Result<Outcome> {
    match cx.node().resource {
        Resource::Asset => script::run(cx),
        Resource::Test => test::run(cx),
        Resource::UnitTest => unit_test::run(cx),
        Resource::Model if cx.node().is_python() => python::build(cx, materialize),
        Resource::Seed | Resource::Model | Resource::Snapshot => materialize(cx),
        _ => Ok(Outcome::of(Verdict::NoOp)),
    }
}

fn materialize(cx: &NodeContext) -> Result<Outcome> {
    match custom::run(cx)? {
        Some(main) => Ok(Outcome::built(custom::rows_affected(&main))),
        None => {
            let outcome = built_in(cx, cx.node().materialization())?;
            // Rendering a hook may have begun another transaction.
            Ok(cx.session().commit().map(|()| outcome)?)
        }
    }
}

fn built_in(cx: &NodeContext, materialization: Materialization<'_>) -> Result<Outcome> {
    let node = cx.node();
    if cx.project().is_consumer(node) {
        return lakehouse::consume(cx);
    }
    match materialization {
        Materialization::View => store::build_plain(cx, RelationKind::View).map(Outcome::built),
        Materialization::Table | Materialization::Clone => {
            store::build_plain(cx, RelationKind::Table).map(Outcome::built)
        }
        Materialization::Seed => seed::load(cx),
        Materialization::Incremental if node.is_microbatch() => microbatch::build(cx, None, &[]),
        Materialization::Incremental => incremental::build(cx),
        Materialization::Snapshot => snapshot::take(cx),
        Materialization::External => external::build(cx),
        Materialization::DynamicTable => lakehouse::refresh(cx),
        Materialization::MaterializedView => lakehouse::build_materialized_view(cx),
        Materialization::Ephemeral => cx.compile().map(|_| Outcome::of(Verdict::NoOp)),
        Materialization::Custom(name) => {
            Err(Diagnostic::error(format!("there is no materialization named `{name}`"))
                .at(&node.locate(name))
                .hint(format!("use one of {}, or define it", Materialization::BUILT_IN.join(", ")))
                .suggest(name, Materialization::BUILT_IN))
        }
    }
}
