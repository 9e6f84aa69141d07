//! What an engine can do, and how it spells what engines spell differently.

use std::borrow::Cow;
use std::fmt::Display;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use super::lakehouse::Lakehouse;
use super::{Column, Loading, Reading, Relation, SqlType};

pub struct Dialect {
    /// dbt's adapter type.
    pub name: &'static str,
    /// The Jinja macros that spell this dialect's SQL.
    pub macros: &'static str,
    /// Several statements can commit together. Without this, each one commits as it ends.
    pub has_transactions: bool,
    pub has_temporary_tables: bool,
    /// `create or replace table` exists, and is atomic.
    pub replaces_tables: bool,
    /// A view holds on to the relations that it reads rather than to their names, so they cannot be
    /// dropped or retyped under it.
    pub binds_views: bool,
    /// In bytes.
    pub longest_name: usize,
    /// Two quoted names that differ only in letter case are two names.
    pub tells_case_apart: bool,
    /// To dbt's adapter, `varchar(8)` is the type `varchar` with a size, which contracts ignore.
    pub splits_type_sizes: bool,
    /// A table can have constraints other than `not null`.
    pub has_key_constraints: bool,
    pub needs_subquery_alias: bool,
    /// A new name with no schema would move a relation to the default one.
    pub renames_by_full_name: bool,
    /// The database whose `information_schema` serves them all, unless each has its own.
    pub information_schema_home: Option<&'static str>,
    /// What must stand ahead of `'2024-01-01 00:00:00+00:00'` for it to be compared with a time.
    pub time_literal_prefix: &'static str,
    /// The type of a stored column that holds every value of this one.
    pub type_name: fn(&SqlType) -> String,
    pub loading: Loading,
    pub reading: &'static dyn Reading,
    pub(super) lakehouse: &'static dyn Lakehouse,
}

/// A name of at most `longest` bytes. Long names that differ stay different.
pub fn shorten(name: &str, longest: usize) -> Cow<'_, str> {
    if name.len() <= longest {
        return name.into();
    }
    let tag = format!("_{:012x}", xxh3_64(name.as_bytes()) >> 16);
    format!("{}{tag}", &name[..name.floor_char_boundary(longest - tag.len())]).into()
}

/// So many random hexadecimal digits, up to 12, for a name that no other run is using.
pub fn random_tag(digits: usize) -> String {
    uuid::Uuid::new_v4().simple().to_string()[..digits].to_owned()
}

impl Dialect {
    pub fn lakehouse(&self) -> &'static dyn Lakehouse {
        self.lakehouse
    }

    /// The SQL for a moment, to the microsecond.
    pub fn instant(&self, at: Timestamp) -> String {
        let type_name = (self.type_name)(&SqlType::Instant);
        format!("cast('{}+00:00' as {type_name})", at.strftime("%Y-%m-%d %H:%M:%S%.6f"))
    }

    /// A name that the engine will not cut.
    pub fn fit<'a>(&self, name: &'a str) -> Cow<'a, str> {
        shorten(name, self.longest_name)
    }

    /// Whether a column of the one type keeps a contract that names the other.
    pub fn is_same_type(&self, a: &Column, b: &Column) -> bool {
        let sizeless = |column: &Column| match column.sql_type() {
            SqlType::Decimal { .. } => SqlType::Numeric,
            other => other,
        };
        a.data_type == b.data_type || self.splits_type_sizes && sizeless(a) == sizeless(b)
    }

    /// The statement that renames a relation within its schema.
    pub fn renaming(&self, kind: impl Display, from: impl Display, to: &Relation) -> String {
        let bare = to.unqualified();
        format!(
            "alter {kind} {from} rename to {}",
            if self.renames_by_full_name { to } else { &bare }
        )
    }

    /// A relation beside `relation`, whose name has `suffix` added.
    pub fn suffixed(&self, relation: &Relation, suffix: &str) -> Relation {
        relation.sibling(&self.fit(&format!("{}{suffix}", relation.identifier())))
    }

    /// One of dabble's own tables about what is in `schema`. On a server, whose users share a
    /// database and not their privileges, each schema has its own.
    pub fn own_table(&self, database: &str, schema: &str, name: &str) -> Relation {
        let is_server = self.loading.take_turn.is_some() || !self.has_transactions;
        let own = if is_server { &format!("_dabble_{schema}") } else { "_dabble" };
        Relation::new(database, &self.fit(own), name)
    }

    /// Equal for two names just if this engine takes them for one relation.
    pub fn key(&self, relation: &Relation) -> String {
        if self.tells_case_apart { relation.folded().parts.join(".") } else { relation.key() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_are_cut_between_characters_and_stay_apart() {
        let [a, b] = ["a", "b"].map(|end| format!("x{}{end}", "é".repeat(40)));
        assert_ne!(shorten(&a, 63), shorten(&b, 63));
        assert_eq!(shorten(&a, 63).len(), 62);
        assert_eq!(shorten(&"n".repeat(63), 63), "n".repeat(63));
    }
}
