//! Every case, in the order of `docs/performance.md`.

mod commands;
mod jobs;
mod loads;
mod workbench;

use crate::Case;

pub const ALL: &[&[Case]] = &[commands::CASES, loads::CASES, jobs::CASES, workbench::CASES];
