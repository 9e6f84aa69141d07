//! Which tables and views exist, asked once and then kept up to date.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use crate::warehouse::{Connection, Dialect, Listed, Relation, RelationKind, SqlError};

#[derive(Default)]
pub struct Catalog(Mutex<Knowledge>);

#[derive(Default)]
enum Knowledge {
    #[default]
    Unread,
    Complete(Listing),
    /// The user's SQL may have made or dropped anything, so each question goes to the warehouse.
    Unreliable,
}

struct Listing {
    dialect: &'static Dialect,
    relations: HashMap<String, Listed>,
    /// Those known to be listed in full, in lower case. A server may list only the one in use.
    databases: HashSet<String>,
}

impl Catalog {
    /// Lists everything, unless that has been done.
    pub(super) fn read(&self, connection: &mut dyn Connection) -> Result<(), SqlError> {
        let mut knowledge = self.0.lock();
        if matches!(*knowledge, Knowledge::Unread) {
            let (dialect, all) = (connection.dialect(), connection.relations(None)?);
            let databases = all.iter().map(|it| it.relation.database().to_lowercase()).collect();
            let relations = all.into_iter().map(|it| (dialect.key(&it.relation), it)).collect();
            *knowledge = Knowledge::Complete(Listing { dialect, relations, databases });
        }
        Ok(())
    }

    pub(super) fn find(
        &self,
        connection: &mut dyn Connection,
        relation: &Relation,
    ) -> Result<Option<Listed>, SqlError> {
        self.read(connection)?;
        if let Knowledge::Complete(listing) = &*self.0.lock() {
            let found = listing.relations.get(&listing.dialect.key(relation));
            if found.is_some()
                || connection.lists_every_database()
                || listing.databases.contains(&relation.database().to_lowercase())
            {
                return Ok(found.cloned());
            }
        }
        Ok(connection.relations(Some(relation))?.pop())
    }

    /// Notes a committed build.
    pub fn record(&self, relation: &Relation, kind: RelationKind) {
        if let Knowledge::Complete(Listing { dialect, relations, .. }) = &mut *self.0.lock() {
            relations.insert(dialect.key(relation), Listed { relation: relation.clone(), kind });
        }
    }

    /// Notes a committed drop.
    pub fn remove(&self, relation: &Relation) {
        if let Knowledge::Complete(Listing { dialect, relations, .. }) = &mut *self.0.lock() {
            relations.remove(&dialect.key(relation));
        }
    }

    pub(super) fn distrust(&self) {
        *self.0.lock() = Knowledge::Unreliable;
    }

    /// Starts afresh. Call it only while nothing is being built.
    pub fn forget(&self) {
        *self.0.lock() = Knowledge::Unread;
    }

    pub fn is_reliable(&self) -> bool {
        !matches!(*self.0.lock(), Knowledge::Unreliable)
    }
}
