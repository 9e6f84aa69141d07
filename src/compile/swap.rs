//! Replacing a relation without losing what hangs on it: who may read it, and the views that do.
//!
//! All of this belongs within [`Session::atomically`].

use super::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{Listed, Relation, RelationKind, SqlError, UnboundView};

/// Whether a view that no longer works may be left dropped, because it is about to be rebuilt.
type MayGo<'a> = &'a dyn Fn(&Relation) -> bool;

impl Session {
    /// Does `work`, which drops or retypes `relation`, and keeps the views that read it. One that
    /// no longer fits fails the work, unless it `may_go`.
    pub fn keeping_views<T>(
        &self,
        relation: &Relation,
        may_go: MayGo<'_>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let views = self.unbind(relation)?;
        let value = work()?;
        self.rebind(relation, views, may_go).map(|()| value)
    }

    /// Drops `relation`, if it exists, and has `create` make it anew.
    pub fn recreate<T>(
        &self,
        relation: &Relation,
        may_go: MayGo<'_>,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(kind) = self.kind_of(relation)? else { return create() };
        self.keeping_views(relation, may_go, || self.keeping_access(relation, kind, create))
    }

    /// As [`Session::swap_in`], where no hook follows that might add the same things.
    pub fn swap_in_with_additions(
        &self,
        staged: &Listed,
        relation: &Relation,
        may_go: MayGo<'_>,
    ) -> Result<()> {
        let additions = self.additions(relation)?;
        self.swap_in(staged, relation, may_go)?;
        self.add_again(relation, &additions)
    }

    /// Puts `staged`, of the same schema, in the place of `relation`.
    pub fn swap_in(&self, staged: &Listed, relation: &Relation, may_go: MayGo<'_>) -> Result<()> {
        let rename = |kind, from: &Relation, to: &Relation| {
            Ok(self.execute(&self.dialect.renaming(kind, from, to))?)
        };
        let move_in = || rename(staged.kind, &staged.relation, relation);
        let Some(kind) = self.kind_of(relation)? else { return move_in() };
        if !self.dialect.has_transactions {
            let backup = self.dialect.suffixed(&staged.relation, "_old");
            rename(kind, relation, &backup)?;
            let moved = move_in();
            self.tidy(&match moved {
                Ok(()) => format!("drop {kind} {backup}"),
                Err(_) => self.dialect.renaming(kind, &backup, relation),
            });
            return moved;
        }
        match self.unbind(relation) {
            Ok(views) => {
                self.keeping_access(relation, kind, move_in)?;
                self.rebind(relation, views, may_go)
            }
            // Another role's view cannot be made again, but it can go on reading the same table.
            Err(_)
                if [kind, staged.kind] == [RelationKind::Table; 2]
                    && self.are_alike(&staged.relation, relation)? =>
            {
                let staged = &staged.relation;
                let refill = format!(
                    "delete from {relation}; insert into {relation} select * from {staged}; drop table {staged}"
                );
                Ok(self.execute(&refill)?)
            }
            Err(error) => Err(error),
        }
    }

    /// What people have added to a relation, for [`Session::add_again`] once it has been replaced.
    pub fn additions(&self, relation: &Relation) -> Result<String, SqlError> {
        self.with(|connection| connection.additions(relation))
    }

    pub fn add_again(&self, relation: &Relation, additions: &str) -> Result<()> {
        if additions.is_empty() {
            return Ok(());
        }
        self.execute(additions).map_err(|error| {
            Diagnostic::from(error)
                .note(format!(
                    "while giving the new {relation} the keys, indexes, triggers and publications \
                    that were added to the old"
                ))
                .hint("change or drop the one that no longer fits")
        })
    }

    /// Tries a `create or replace view`, which would by itself reset the view's security options.
    pub fn replace_view(&self, view: &Relation, statement: &str) -> Result<bool, SqlError> {
        let access = match self.kind_of(view)? {
            Some(_) => self.with(|connection| connection.access(view))?,
            None => String::new(),
        };
        Ok(self.attempt(&format!("{statement}\n;{access}"))?.is_ok())
    }

    /// Runs statements whose failure leaves the open transaction as it was. Only for engines that
    /// bind views.
    pub fn attempt(&self, statements: &str) -> Result<Result<(), SqlError>, SqlError> {
        self.with(|connection| {
            connection.execute("savepoint attempt")?;
            let outcome = connection.execute(statements);
            let undo = if outcome.is_err() { "rollback to attempt;" } else { "" };
            connection.execute(&format!("{undo} release attempt")).map(|()| outcome)
        })
    }

    fn are_alike(&self, a: &Relation, b: &Relation) -> Result<bool, SqlError> {
        Ok(self.columns_of(a)? == self.columns_of(b)?)
    }

    fn keeping_access<T>(
        &self,
        relation: &Relation,
        kind: RelationKind,
        create: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let access = self.with(|connection| connection.access(relation))?;
        self.execute(&format!("drop {kind} if exists {relation}"))?;
        let value = create()?;
        if !access.is_empty() {
            self.execute(&access).map_err(|error| {
                Diagnostic::from(error)
                    .note(format!("while giving the new {relation} its grants and row policies"))
                    .hint("change or drop a policy that no longer fits")
            })?;
        }
        Ok(value)
    }

    fn unbind(&self, relation: &Relation) -> Result<Vec<UnboundView>> {
        self.with(|connection| connection.unbind_views(relation)).map_err(|error| {
            Diagnostic::from(error)
                .note(format!("{relation} cannot be replaced without making the views on it again"))
        })
    }

    fn rebind(
        &self,
        relation: &Relation,
        views: Vec<UnboundView>,
        may_go: MayGo<'_>,
    ) -> Result<()> {
        for view in views {
            let Err(error) = self.attempt(&view.definition)? else { continue };
            if !may_go(&view.relation) {
                return Err(Diagnostic::error(format!(
                    "{} depends on {relation}, and would no longer work: {}",
                    view.relation, error.message
                ))
                .hint("select it too if it is a model; else change or drop it first"));
            }
            self.catalog.distrust();
        }
        Ok(())
    }
}
