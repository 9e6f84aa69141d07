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
use super::Session;
use crate::diagnostic::Result;
use crate::warehouse::{Column, SqlType, quote_identifier};

/// The columns of whatever can stand in a `from` clause.
pub fn columns_of(session: &Session, from: impl std::fmt::Display) -> Result<Vec<Column>> {
    Ok(session.with(|connection| connection.describe(&format!("select * from {from}")))?)
}

pub fn column_list(columns: &[Column]) -> String {
    columns.iter().map(|column| quote_identifier(&column.name)).collect::<Vec<_>>().join(", ")
}

fn instant_sql(session: &Session, at: jiff::Timestamp) -> String {
    let type_name = (session.dialect.type_name)(&SqlType::Instant);
    format!("cast('{}+00:00' as {type_name})", at.strftime("%Y-%m-%d %H:%M:%S%.6f"))
}
