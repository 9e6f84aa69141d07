//! Which tables and views exist, asked once and then kept up to date.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::warehouse::{Connection, Listed, Relation, RelationKind, SqlError};

#[derive(Default)]
pub struct Catalog(Mutex<Knowledge>);

#[derive(Default)]
enum Knowledge {
    #[default]
    Unread,
    Complete(HashMap<String, Listed>),
    /// The user's SQL may have made or dropped anything, so each question goes to the warehouse.
    Unreliable,
}

impl Catalog {
    /// Lists everything, unless that has been done.
    pub(super) fn read(&self, connection: &mut dyn Connection) -> Result<(), SqlError> {
        let mut knowledge = self.0.lock();
        if matches!(*knowledge, Knowledge::Unread) {
            let all = connection.relations(None)?.into_iter();
            *knowledge =
                Knowledge::Complete(all.map(|listed| (listed.relation.key(), listed)).collect());
        }
        Ok(())
    }

    pub(super) fn find(
        &self,
        connection: &mut dyn Connection,
        relation: &Relation,
    ) -> Result<Option<Listed>, SqlError> {
        self.read(connection)?;
        let knowledge = self.0.lock();
        if let Knowledge::Complete(all) = &*knowledge {
            return Ok(all.get(&relation.key()).cloned());
        }
        drop(knowledge);
        Ok(connection.relations(Some(relation))?.pop())
    }

    /// Notes a committed build.
    pub fn record(&self, relation: &Relation, kind: RelationKind) {
        if let Knowledge::Complete(all) = &mut *self.0.lock() {
            all.insert(relation.key(), Listed { relation: relation.clone(), kind });
        }
    }

    /// Notes a committed drop.
    pub fn remove(&self, relation: &Relation) {
        if let Knowledge::Complete(all) = &mut *self.0.lock() {
            all.remove(&relation.key());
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
