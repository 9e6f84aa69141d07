//! The built-in operations, and the versions that are kept of tables.

/// A relation is named as the user would: a model, a source's table, or `schema.table`.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Refresh { model: String },
    Optimize { relation: String, condition: Option<String> },
    Drop { relation: String },
    Undrop { relation: String },
    Restore { relation: String, version: u32 },
    ShowHistory { schema: Option<String> },
    UsePool { name: String },
}
