//! Every case, in the order of `docs/performance.md`.

mod commands;
mod jobs;
mod lakehouse;
mod loads;
mod postgres;
mod tour;
mod workbench;

use crate::Case;

pub const ALL: &[&[Case]] = &[
    commands::CASES,
    loads::CASES,
    jobs::CASES,
    lakehouse::CASES,
    workbench::CASES,
    tour::CASES,
    postgres::CASES,
];
