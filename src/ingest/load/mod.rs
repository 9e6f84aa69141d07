//! Batches into tables.
//!
//! Where there are transactions, rows go straight into the real tables and a merge then deletes
//! those that they supersede: nothing is staged and copied. Elsewhere they go into scratch tables,
//! and [`journal`] publishes them.

pub mod bookkeeping;
pub mod journal;
mod marks;
pub mod merge;
mod publish;
mod writer;

pub use self::writer::Writer;
