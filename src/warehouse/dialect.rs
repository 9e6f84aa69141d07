//! What an engine can do, and how it spells what engines spell differently.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

use super::{Loading, Relation, SqlType};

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
    /// The type of a stored column that holds every value of this one.
    pub type_name: fn(&SqlType) -> String,
    pub loading: Loading,
}

impl Dialect {
    /// A name that the engine will not cut. Long names that differ stay different.
    pub fn fit<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if name.len() <= self.longest_name {
            return name.into();
        }
        let tag = format!("_{:012x}", xxh3_64(name.as_bytes()) >> 16);
        let kept = name.floor_char_boundary(self.longest_name - tag.len());
        format!("{}{tag}", &name[..kept]).into()
    }

    /// A relation beside `relation`, whose name has `suffix` added.
    pub fn suffixed(&self, relation: &Relation, suffix: &str) -> Relation {
        relation.sibling(&self.fit(&format!("{}{suffix}", relation.identifier())))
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
        let dialect = Dialect { longest_name: 63, ..crate::warehouse::duckdb::DIALECT };
        let [a, b] = ["a", "b"].map(|end| format!("x{}{end}", "é".repeat(40)));
        assert_ne!(dialect.fit(&a), dialect.fit(&b));
        assert_eq!(dialect.fit(&a).len(), 62);
        assert_eq!(dialect.fit(&"n".repeat(63)), "n".repeat(63));
    }
}
