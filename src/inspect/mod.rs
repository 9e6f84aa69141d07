//! Looks into a project and its data without changing either: pages of results, what an editor
//! needs to know about unsaved text, and what changed, where it broke and why.

mod arrangement;
pub mod baseline;
pub mod chart;
mod complete;
mod define;
pub mod diff;
mod draft;
mod export;
pub mod lineage;
mod paging;
pub mod plan;
pub mod profile;
pub mod rename;
mod source;
pub mod steps;
mod syntax;
pub mod timeline;
pub mod trace;

pub use self::arrangement::{Arrangement, Filter, Sort};
pub use self::complete::Candidate;
pub use self::define::Definition;
pub use self::draft::{Checked, Draft, Reader};
pub use self::source::{Row, Source, exactly};
