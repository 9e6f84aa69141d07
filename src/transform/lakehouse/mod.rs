//! Dynamic tables, materialized views, the consumers of streams, and the keeping of versions.

mod consumer;
mod dynamic;
mod increment;
mod inputs;
pub mod keep;
mod layout;
mod materialized_view;

pub use self::consumer::consume;
pub use self::dynamic::{current_at, refresh};
pub(super) use self::layout::laid_out;
pub use self::materialized_view::build as build_materialized_view;
