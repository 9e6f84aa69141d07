//! The columns of a table within a query, and what a name means among them.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::Origin;
use crate::inspect::syntax::{names, same_name};

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub name: String,
    pub origins: BTreeSet<Origin>,
    /// It may have other origins than these.
    pub is_unknown: bool,
    /// Its values differ from run to run.
    pub is_volatile: bool,
}

impl Output {
    pub fn unknown() -> Self {
        Self { is_unknown: true, ..Self::default() }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn absorb(&mut self, other: Self) {
        self.origins.extend(other.origins);
        self.is_unknown |= other.is_unknown;
        self.is_volatile |= other.is_volatile;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub columns: Vec<Output>,
    /// It has further columns, in unknown places.
    pub is_open: bool,
}

impl Shape {
    pub fn of(columns: Vec<Output>) -> Self {
        Self { columns, is_open: false }
    }

    pub fn unknown() -> Self {
        Self { columns: Vec::new(), is_open: true }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| same_name(&column.name, name))
    }

    pub fn get(&self, name: &str) -> Option<&Output> {
        self.position(name).map(|at| &self.columns[at])
    }

    pub fn whole_row(&self) -> Output {
        let mut row = Output { is_unknown: self.is_open, ..Output::default() };
        self.columns.iter().for_each(|column| row.absorb(column.clone()));
        row
    }

    pub fn append(&mut self, other: Self) {
        self.columns.extend(other.columns);
        self.is_open |= other.is_open;
    }

    /// Adds the rows of another table, column by column.
    pub fn unite(&mut self, other: Self) {
        if self.is_open || other.is_open {
            self.columns.iter_mut().for_each(|column| column.is_unknown = true);
        } else {
            self.columns
                .iter_mut()
                .zip(other.columns)
                .for_each(|(column, other)| column.absorb(other));
        }
    }

    pub fn unite_by_name(&mut self, other: Self) {
        let is_uncertain = self.is_open || other.is_open;
        for column in other.columns {
            match self.position(&column.name) {
                Some(at) => self.columns[at].absorb(column),
                None => self.columns.push(column),
            }
        }
        self.columns.iter_mut().for_each(|column| column.is_unknown |= is_uncertain);
        self.is_open = is_uncertain;
    }

    /// As an outer query sees it: under `aliases`, and with repeated names numbered.
    pub fn into_table(mut self, aliases: &Json) -> Self {
        if self.is_open && names(aliases).next().is_some() {
            return Self {
                columns: names(aliases).map(|alias| Output::unknown().named(alias)).collect(),
                is_open: true,
            };
        }
        self.columns
            .iter_mut()
            .zip(names(aliases))
            .for_each(|(column, alias)| alias.clone_into(&mut column.name));
        for at in 0..self.columns.len() {
            let (base, mut number) = (self.columns[at].name.clone(), 0);
            while !base.is_empty() && self.position(&self.columns[at].name) < Some(at) {
                number += 1;
                self.columns[at].name = format!("{base}_{number}");
            }
        }
        self
    }
}

pub struct Input {
    pub alias: String,
    pub shape: Shape,
}

/// The names that one select can use.
#[derive(Default)]
pub struct Scope {
    pub inputs: Vec<Input>,
    /// What `*` means.
    pub everything: Shape,
    /// The entries of the select list so far that have an alias.
    pub aliases: Vec<Output>,
}

impl Scope {
    pub fn input(&self, alias: &str) -> Option<&Shape> {
        self.inputs.iter().find(|input| same_name(&input.alias, alias)).map(|input| &input.shape)
    }

    /// What a dotted name means. Parts after the column are a struct's fields.
    pub fn find(&self, path: &[&str]) -> Option<Output> {
        // Which of a struct's origins one field has is not kept.
        let pick = |column: &Output, length: usize| Output {
            is_unknown: column.is_unknown || path.len() > length && column.origins.len() > 1,
            ..column.clone()
        };
        let qualified = path.windows(2).take(3).enumerate().find_map(|(at, pair)| {
            let table = self.input(pair[0])?;
            table.get(pair[1]).map(|it| pick(it, at + 2)).or(table.is_open.then(Output::unknown))
        });
        let first = *path.first()?;
        let alias = || self.aliases.iter().rfind(|alias| same_name(&alias.name, first));
        // A column wins over an alias, so among unknown columns nothing further can be trusted.
        (qualified.or_else(|| self.everything.get(first).map(|it| pick(it, 1))))
            .or_else(|| self.everything.is_open.then(Output::unknown))
            .or_else(|| alias().map(|it| pick(it, 1)))
            .or_else(|| self.input(first).map(Shape::whole_row))
    }
}
