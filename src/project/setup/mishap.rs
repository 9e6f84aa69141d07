//! What a demo's stand-in can be told to do wrong.

use std::path::Path;

use crate::diagnostic::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mishap {
    /// The next two loads of issues fail
    Outage,
    /// A day passes, and one of its new issues has no user
    DeletedUser,
}

/// Arranges a mishap at the stand-in of the project in a folder, and says what will happen.
pub type CauseMishap = fn(&Path, Mishap) -> Result<String>;
