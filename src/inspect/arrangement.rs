//! How the user has sorted and filtered a result.

use std::fmt;

use crate::warehouse::{Column, quote_identifier, quote_literal};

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
    /// A query for the arranged rows of `query`. A sort by a column that has gone is ignored.
    pub(super) fn apply(&self, query: &str, columns: &[Column]) -> String {
        let mut sql = format!("select * from (\n{query}\n)");
        for (at, filter) in self.filters.iter().enumerate() {
            let keyword = if at == 0 { "where" } else { "and" };
            sql += &format!(" {keyword} ({}\n)", filter.condition(columns));
        }
        if let Some(Sort { column, descending }) = &self.sort
            && columns.iter().any(|it| it.name == *column)
        {
            let direction = if *descending { "desc" } else { "asc" };
            sql += &format!(" order by {} {direction} nulls last", quote_identifier(column));
        }
        sql
    }
}

/// A column's values as the warehouse prints them, which is exact for every type.
pub(super) fn as_text(column: &str) -> String {
    format!("cast({} as varchar)", quote_identifier(column))
}

impl Filter {
    fn condition(&self, columns: &[Column]) -> String {
        match self {
            Self::Where(condition) => condition.clone(),
            Self::Equals { column, value: None } => format!("{} is null", quote_identifier(column)),
            Self::Equals { column, value: Some(value) } => {
                format!("{} = {}", as_text(column), quote_literal(value))
            }
            Self::Contains(text) => {
                let text = quote_literal(text);
                let holds =
                    |it: &Column| format!("contains(lower({}), lower({text}))", as_text(&it.name));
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
