//! How the user has sorted and filtered a result.

use std::fmt;

use crate::warehouse::{Column, Reading, quote_identifier, quote_literal, table_of};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrangement {
    pub sort: Option<Sort>,
    /// A row must pass them all.
    pub filters: Vec<Filter>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub column: String,
    pub descending: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// Some column holds this text, in any letter case.
    Contains(String),
    /// A condition in SQL.
    Where(String),
    /// The column shows this value; `None` is NULL.
    Equals { column: String, value: Option<String> },
}

impl Arrangement {
    /// A query for the arranged rows of `query`.
    pub(super) fn apply(
        &self,
        reading: &'static dyn Reading,
        query: &str,
        columns: &[Column],
    ) -> String {
        let mut sql = format!("select * from {}", table_of(query, columns));
        for (at, filter) in self.filters.iter().enumerate() {
            let keyword = if at == 0 { "where" } else { "and" };
            sql += &format!(" {keyword} ({}\n)", filter.condition(reading, columns));
        }
        if let Some((column, descending)) = self.sorted(columns) {
            let direction = if descending { "desc" } else { "asc" };
            sql += &format!(" order by {} {direction} nulls last", reading.ordered(column).0);
        }
        sql
    }

    /// The column to sort by, and whether downwards. A sort by one that has gone is ignored.
    pub(super) fn sorted<'a>(&self, columns: &'a [Column]) -> Option<(&'a Column, bool)> {
        let Sort { column, descending } = self.sort.as_ref()?;
        Some((columns.iter().find(|it| it.name == *column)?, *descending))
    }
}

impl Filter {
    fn condition(&self, reading: &'static dyn Reading, columns: &[Column]) -> String {
        match self {
            Self::Where(condition) => condition.clone(),
            Self::Equals { column, value } => {
                let known = columns.iter().find(|it| it.is_named(column));
                let known = columns.iter().find(|it| it.name == *column).or(known);
                // Of a column that has gone, the warehouse will say so.
                known.zip(value.as_ref()).map_or_else(
                    || format!("{} is null", quote_identifier(column)),
                    |(column, value)| reading.shows(column, value),
                )
            }
            Self::Contains(text) => {
                let text = quote_literal(text);
                let holds = |column: &Column| {
                    format!("strpos(lower({}), lower({text})) > 0", reading.column_text(column))
                };
                columns.iter().map(holds).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contains(text) => write!(f, "\"{text}\""),
            Self::Where(condition) => f.write_str(condition),
            Self::Equals { column, value: Some(value) } => write!(f, "{column} = {value}"),
            Self::Equals { column, value: None } => write!(f, "{column} is null"),
        }
    }
}
