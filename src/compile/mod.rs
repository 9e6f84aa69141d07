//! A node to SQL: dbt's run-time context, over a project and a connection.

mod adapter;
mod catalog;
mod compiled;
mod config_value;
mod contract;
pub mod external;
mod invocation;
pub mod lakehouse;
mod loading;
mod node_context;
mod phase;
mod session;
mod swap;
mod table_value;

pub use self::catalog::Catalog;
pub use self::compiled::Compiled;
pub use self::invocation::{Deferral, Invocation, Message};
pub use self::loading::{ChangeKind, LoadEvent, LoadProgress, LoadWatcher, SchemaChange, Stage};
pub use self::node_context::{NodeContext, Overrides};
pub use self::phase::{CTE_PREFIX, cte_name};
pub use self::session::Session;
