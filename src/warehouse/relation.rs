//! The names of tables and views, and the quoting that keeps text from becoming SQL.

use std::fmt;

pub fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    Table,
    View,
    MaterializedView,
}

impl RelationKind {
    /// As dbt names it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::View => "view",
            Self::MaterializedView => "materialized_view",
        }
    }
}

/// As SQL names it.
impl fmt::Display for RelationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_str().replace('_', " "))
    }
}

/// One value each for database, schema and identifier.
pub type Parts<T> = [T; 3];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    /// An empty part is left out of the name.
    pub parts: Parts<String>,
    pub quoted: Parts<bool>,
}

impl Relation {
    /// The names that dbt gives the parts.
    pub const PART_NAMES: Parts<&str> = ["database", "schema", "identifier"];

    pub fn new(database: &str, schema: &str, identifier: &str) -> Self {
        Self { parts: [database, schema, identifier].map(str::to_owned), quoted: [true; 3] }
    }

    pub fn database(&self) -> &str {
        &self.parts[0]
    }

    pub fn schema(&self) -> &str {
        &self.parts[1]
    }

    pub fn identifier(&self) -> &str {
        &self.parts[2]
    }

    /// A relation in the same schema.
    #[must_use]
    pub fn sibling(&self, identifier: &str) -> Self {
        Self { quoted: self.quoted, ..Self::new(self.database(), self.schema(), identifier) }
    }

    /// Without its database and its schema.
    #[must_use]
    pub fn unqualified(&self) -> Self {
        Self { quoted: self.quoted, ..Self::new("", "", self.identifier()) }
    }

    /// With the parts that are not quoted in lower case, as PostgreSQL reads them.
    #[must_use]
    pub fn folded(&self) -> Self {
        let part = |index: usize| match self.quoted[index] {
            true => self.parts[index].clone(),
            false => self.parts[index].to_ascii_lowercase(),
        };
        Self { parts: std::array::from_fn(part), quoted: [true; 3] }
    }

    /// Whether it is `other`, or the schema that holds it, whatever their letter case.
    pub fn covers(&self, other: &Self) -> bool {
        let parts = if self.identifier().is_empty() { 2 } else { 3 };
        self.parts.iter().zip(&other.parts).take(parts).all(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    /// Equal for two names of one relation, whatever their letter case and quoting.
    pub fn key(&self) -> String {
        self.parts.join(".").to_ascii_lowercase()
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for (part, quoted) in self.parts.iter().zip(self.quoted).filter(|(p, _)| !p.is_empty()) {
            f.write_str(std::mem::replace(&mut separator, "."))?;
            if quoted { f.write_str(&quote_identifier(part)) } else { f.write_str(part) }?;
        }
        Ok(())
    }
}
