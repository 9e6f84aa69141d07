//! Between Arrow's columns and rows of plain values.

mod build;
mod read;

pub use self::build::from_rows;
pub use self::read::{EPOCH, cell, rows};
