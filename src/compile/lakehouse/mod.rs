//! What `source()` gives for a stream and what a clone's SQL is, and the state behind both.

mod mark;
mod note;
pub mod stream;
mod upkeep;
pub mod versions;

pub use self::mark::{Mark, Measurable};
pub use self::note::Note;
pub(super) use self::upkeep::answer;
pub use self::upkeep::{enter_pool, optimize};
