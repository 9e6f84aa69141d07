//! The macros behind the names of incremental and snapshot strategies.

use std::sync::Arc;

use super::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::Value;

pub const INCREMENTAL: [&str; 5] =
    ["append", "delete+insert", "merge", "insert_overwrite", "microbatch"];

impl Context {
    pub fn incremental_strategy(self: &Arc<Self>, name: &str) -> Result<Value> {
        self.callable(&format!("get_incremental_{}_sql", name.replace('+', "_"))).map_err(|_| {
            Diagnostic::error(format!(
                "`{name}` is not an incremental strategy, and no macro \
                 `get_incremental_{name}_sql` defines it"
            ))
            .hint(format!("use one of {}", INCREMENTAL.join(", ")))
        })
    }

    /// `name` may start with a package's.
    pub fn snapshot_strategy(self: &Arc<Self>, name: &str) -> Result<Value> {
        let (package, bare) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
        self.callable(&format!("{package}snapshot_{bare}_strategy")).map_err(|_| {
            Diagnostic::error(format!("`{name}` is not a snapshot strategy"))
                .hint("use timestamp or check")
        })
    }
}
