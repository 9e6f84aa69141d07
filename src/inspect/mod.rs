//! Looks into a project and its data without changing either: pages of results, and what an editor
//! needs to know about unsaved text.

mod arrangement;
mod complete;
mod define;
mod draft;
mod export;
pub mod rename;
mod source;

pub use self::arrangement::{Arrangement, Filter, Sort};
pub use self::complete::Candidate;
pub use self::define::Definition;
pub use self::draft::{Checked, Draft, Reader};
pub use self::source::{Row, Source};
