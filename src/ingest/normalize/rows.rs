//! Records to rows: child tables, new columns and variants, as far as the contract allows.

use std::borrow::Cow;

use super::coerce::{Scalar, coerce, natural_type};
use super::columns;
use super::sheet::{Field, MAX_COLUMNS, Sheet};
use super::{Job, Tally};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{self, DataType, Value, Values};
use crate::ingest::ids::{MAX_ROWS_PER_CHUNK, RowId};
use crate::ingest::schema::{
    Column, ID, LIST_INDEX, LOAD_ID, PARENT_ID, ROOT_ID, SYSTEM_COLUMNS, Schema, Table, VALID_FROM,
    VALID_TO,
};
use crate::project::ingest::{Disposition, Mode, SEPARATOR};

const MAX_TABLES: usize = 1000;

/// The sheet of the root table.
const ROOT: usize = 0;

pub struct Rows<'a> {
    /// Copied when first changed.
    pub schema: Cow<'a, Schema>,
    pub sheets: Vec<Sheet<'a>>,
    pub tally: Tally,
    job: &'a Job<'a>,
    load_id: String,
    chunk: usize,
    ids_taken: usize,
    /// For each sheet that has had its table set up: the slots that must be filled.
    required: Vec<Option<Vec<usize>>>,
}

/// What a row is to the others.
#[derive(Clone, Copy)]
pub enum Link {
    Root,
    /// A version of a record under `scd2`. One that returns shares its earlier children.
    Version {
        id: RowId,
        has_returned: bool,
    },
    Child {
        root: RowId,
        parent: RowId,
        index: usize,
    },
}

/// What it takes to store a value.
enum Need<'v> {
    Nothing(Scalar<'v>),
    Column(DataType),
    Variant(DataType),
    Widening,
}

fn system(name: &str) -> usize {
    SYSTEM_COLUMNS.iter().position(|column| *column == name).unwrap_or_default()
}

impl<'a> Rows<'a> {
    pub fn new(job: &'a Job<'a>, schema: &'a Schema, chunk: usize) -> Self {
        Self {
            schema: Cow::Borrowed(schema),
            sheets: vec![Sheet::new(job.load.table.clone(), job.load, schema)],
            tally: Tally::default(),
            job,
            load_id: job.id.to_string(),
            chunk,
            ids_taken: 0,
            required: vec![None],
        }
    }

    /// Takes the types of a file or a query, whose columns then exist even if they stay null.
    /// Gives their slots.
    pub fn declare(&mut self, declared: &[records::Field]) -> Result<Vec<usize>> {
        let entries = declared.iter().map(|(name, _)| (name.as_str(), &Value::Null));
        let fields = self.sheets[ROOT].flatten(entries, 0, &mut self.schema)?;
        let tables = self.job.load.contract.tables;
        let may_exist =
            tables == Mode::Evolve || self.schema.tables.contains_key(&self.job.load.table);
        for (field, (_, data_type)) in fields.iter().zip(declared) {
            let sheet = &mut self.sheets[ROOT];
            let slot = sheet.keys[field.key].slot;
            // A column with no values to tell its type by keeps the one that it had.
            let earlier = self.job.replaced.and_then(|it| it.columns.get(sheet.name_of(slot)));
            let known = &mut sheet.slots[slot];
            known.wanted = known.wanted.or(*data_type).or(earlier.map(|it| it.data_type));
            if let (Some(wanted), None) = (known.wanted, known.column)
                && may_exist
                && self.mode(ROOT, &Need::Column(wanted)) == Mode::Evolve
            {
                self.add_column(ROOT, slot, wanted, Some(field.key))?;
            }
        }
        if may_exist && !declared.is_empty() {
            self.set_up(ROOT)?;
        }
        Ok(fields.iter().map(|field| self.sheets[ROOT].keys[field.key].slot).collect())
    }

    /// Adds all the rows of the declared `slots`, or else none, if any needs a closer look.
    pub fn add_columns(&mut self, slots: &[usize], all: &[Values], rows: usize) -> Result<bool> {
        let (sheet, Some(required)) = (&mut self.sheets[ROOT], &self.required[ROOT]) else {
            return Ok(false);
        };
        let convert = |(slot, values): (&usize, _)| {
            Some((*slot, columns::convert(values, rows, &sheet.slots[*slot])?))
        };
        let Some(converted) = slots.iter().zip(all).map(convert).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let is_full =
            |slot| converted.iter().any(|(it, (_, filled))| it == slot && *filled == rows);
        if !required.iter().all(is_full) {
            return Ok(false);
        }
        for (slot, (values, filled)) in converted {
            (sheet.slots[slot].values, sheet.slots[slot].was_null) = (values, filled < rows);
        }
        (self.tally.read, self.tally.offered) = (rows as u64, rows as u64);
        (0..rows).try_for_each(|_| self.close_row(ROOT, Link::Root).map(drop)).map(|()| true)
    }

    pub fn add_record(&mut self, record: &Value<'_>, link: Link) -> Result<()> {
        self.tally.offered += 1;
        self.add_row(ROOT, record, self.job.load.max_nesting, link)
    }

    fn add_row(&mut self, sheet: usize, value: &Value<'_>, levels: i32, link: Link) -> Result<()> {
        let levels = levels - i32::from(matches!(value, Value::List(_)));
        let (flat, schema) = (&mut self.sheets[sheet], &mut self.schema);
        let fields = match value {
            Value::Object(entries) => {
                flat.flatten(entries.iter().map(|(key, value)| (&**key, value)), levels, schema)
            }
            Value::List(_) => flat.flatten([("list", value)].into_iter(), levels, schema),
            _ => flat.flatten([("value", value)].into_iter(), levels, schema),
        }?;
        if !self.admits(sheet, &fields)? {
            self.tally.discarded_rows += 1;
            return Ok(());
        }
        for field in fields.iter().filter(|field| !field.is_table) {
            self.store(sheet, field)?;
        }
        let mut required = self.required[sheet].iter().flatten();
        if let Some(slot) = required.find(|slot| !self.sheets[sheet].is_filled(**slot)) {
            return Err(unfilled(&self.sheets[sheet], *slot));
        }
        let id = self.close_row(sheet, link)?;
        let root = match link {
            Link::Version { has_returned: true, .. } => return Ok(()),
            Link::Child { root, .. } => root,
            Link::Root | Link::Version { .. } => id,
        };
        for field in fields.iter().filter(|field| field.is_table) {
            let Value::List(items) = field.value else { continue };
            let child = self.child(sheet, field.key)?;
            for (index, item) in items.iter().enumerate() {
                self.add_row(child, item, levels - 1, Link::Child { root, parent: id, index })?;
            }
        }
        Ok(())
    }

    /// Whether the contract lets the row in. Nothing of one that it discards may be left behind.
    fn admits(&mut self, sheet: usize, fields: &[Field<'_>]) -> Result<bool> {
        let contract = self.job.load.contract;
        if self.required[sheet].is_none() {
            let name = &self.sheets[sheet].name;
            match contract.tables {
                _ if self.schema.tables.contains_key(name) => {}
                Mode::Evolve => {}
                Mode::Freeze => return Err(frozen(&format!("the new table `{name}`"), "tables")),
                Mode::DiscardRow | Mode::DiscardValue => return Ok(false),
            }
            self.set_up(sheet)?;
        }
        if ![contract.columns, contract.data_type].contains(&Mode::DiscardRow) {
            return Ok(true);
        }
        let mut values = fields.iter().filter(|field| !field.is_table && !field.value.is_null());
        Ok(values.all(|field| {
            let (_, need) = self.find_place(sheet, field);
            self.mode(sheet, &need) != Mode::DiscardRow
        }))
    }

    fn store(&mut self, sheet: usize, field: &Field<'_>) -> Result<()> {
        if field.value.is_null() {
            let sheet = &mut self.sheets[sheet];
            sheet.slots[sheet.keys[field.key].slot].was_null = true;
            return Ok(());
        }
        let (slot, need) = self.find_place(sheet, field);
        match (self.mode(sheet, &need), need) {
            (_, Need::Nothing(value)) => {
                if self.sheets[sheet].slots[slot].is_first_long_integer(&value) {
                    self.change_column(sheet, slot, |column| column.has_long_integer = true);
                }
                self.sheets[sheet].set(slot, value);
                return Ok(());
            }
            (Mode::DiscardRow | Mode::DiscardValue, _) => {
                self.tally.discarded_values += 1;
                return Ok(());
            }
            (Mode::Freeze, need) => {
                let sheet = &self.sheets[sheet];
                let name =
                    format!("`{}.{}`", sheet.name, sheet.name_of(sheet.keys[field.key].slot));
                return Err(match need {
                    Need::Column(_) => frozen(&format!("the new column {name}"), "columns"),
                    _ => {
                        let found = natural_type(field.value).name();
                        frozen(&format!("a value of type {found} in {name}"), "data_type")
                    }
                });
            }
            (Mode::Evolve, Need::Column(kind)) => {
                self.add_column(sheet, slot, kind, Some(field.key))?
            }
            (Mode::Evolve, Need::Variant(kind)) => self.add_column(sheet, slot, kind, None)?,
            (Mode::Evolve, Need::Widening) => {
                self.change_column(sheet, slot, |column| column.data_type = DataType::Double);
                self.sheets[sheet].slots[slot].values.iter_mut().for_each(|values| values.widen());
            }
        }
        self.store(sheet, field)
    }

    /// The slot in which a value belongs: its key's own, or else a variant of that.
    fn find_place<'v>(&mut self, sheet: usize, field: &Field<'v>) -> (usize, Need<'v>) {
        let (sheet, value) = (&mut self.sheets[sheet], field.value);
        let mut slot = sheet.keys[field.key].slot;
        let own = &sheet.slots[slot];
        let Some(column) = own.column else {
            return (slot, Need::Column(own.wanted.unwrap_or_else(|| natural_type(value))));
        };
        if let Some(value) = coerce(value, column.data_type, own.is_hinted) {
            return (slot, Need::Nothing(value));
        }
        let kind = match (column.data_type, natural_type(value)) {
            (DataType::Bigint, DataType::Double) if !own.is_hinted && !column.has_long_integer => {
                return (slot, Need::Widening);
            }
            // A double would round what was meant to be exact.
            (DataType::Decimal { .. }, _) if matches!(value, Value::Number(_)) => DataType::Text,
            (_, kind) => kind,
        };
        loop {
            let name = format!("{}{SEPARATOR}v_{}", sheet.name_of(slot), kind.name());
            slot = sheet.slot(&name, &self.schema);
            match sheet.slots[slot].column.map(|column| coerce(value, column.data_type, false)) {
                _ if sheet.is_taken(slot) => {}
                None => return (slot, Need::Variant(kind)),
                Some(Some(value)) => return (slot, Need::Nothing(value)),
                Some(None) => {}
            }
        }
    }

    fn mode(&self, sheet: usize, need: &Need<'_>) -> Mode {
        let is_new = || self.schema.tables.get(&self.sheets[sheet].name).is_none_or(|it| it.is_new);
        match need {
            Need::Column(_) if !is_new() => self.job.load.contract.columns,
            Need::Nothing(_) | Need::Column(_) => Mode::Evolve,
            Need::Variant(_) | Need::Widening => self.job.load.contract.data_type,
        }
    }

    /// Fills the system's columns.
    fn close_row(&mut self, index: usize, link: Link) -> Result<RowId> {
        let sheet = &mut self.sheets[index];
        self.ids_taken += 1;
        if self.ids_taken == MAX_ROWS_PER_CHUNK {
            return Err(Diagnostic::error(format!(
                "this makes more than {MAX_ROWS_PER_CHUNK} rows"
            )));
        }
        let id = match link {
            Link::Version { id, .. } => id,
            _ => self.job.id.row(self.chunk, self.ids_taken),
        };
        sheet.set(system(ID), Scalar::Text(id.as_str().into()));
        if let Link::Child { root, parent, index } = link {
            sheet.set(system(ROOT_ID), Scalar::Text(root.as_str().into()));
            sheet.set(system(PARENT_ID), Scalar::Text(parent.as_str().into()));
            sheet.set(system(LIST_INDEX), Scalar::Int(index as i64));
        } else {
            sheet.set(system(LOAD_ID), Scalar::Text(self.load_id.as_str().into()));
            sheet.set(system(VALID_FROM), Scalar::Int(self.job.id.micros()));
            self.tally.written += 1;
        }
        sheet.rows += 1;
        Ok(id)
    }

    fn child(&mut self, parent: usize, key: usize) -> Result<usize> {
        let sheet = &self.sheets[parent];
        let slot = sheet.keys[key].slot;
        if let Some(child) = sheet.slots[slot].child {
            return Ok(child);
        }
        let child = self.sheet(format!("{}{SEPARATOR}{}", sheet.name, sheet.name_of(slot)))?;
        self.sheets[parent].slots[slot].child = Some(child);
        Ok(child)
    }

    fn sheet(&mut self, name: String) -> Result<usize> {
        if let Some(known) = self.sheets.iter().position(|sheet| sheet.name == name) {
            return Ok(known);
        }
        if self.sheets.len().max(self.schema.tables.len()) > MAX_TABLES {
            return Err(Diagnostic::error(format!(
                "this would make more than {MAX_TABLES} tables"
            ))
            .hint("keep lists whole, with `data_type: json` or `max_table_nesting`"));
        }
        self.sheets.push(Sheet::new(name, self.job.load, &self.schema));
        self.required.push(None);
        Ok(self.sheets.len() - 1)
    }

    /// Makes sure of a table's hinted and system columns. The root's brings hinted children along.
    fn set_up(&mut self, sheet: usize) -> Result<()> {
        let (load, name) = (self.job.load, self.sheets[sheet].name.clone());
        let hints = load.hints.iter().filter(|hint| hint.table == name);
        let hinted = hints.clone().filter_map(|hint| Some((hint.column.as_str(), hint.data_type?)));
        let (text, time) = (DataType::Text, DataType::Timestamp);
        let links: &[_] = match (sheet, load.disposition) {
            (ROOT, Disposition::Scd2) => &[(VALID_FROM, time), (VALID_TO, time), (LOAD_ID, text)],
            (ROOT, _) => &[(LOAD_ID, text)],
            (_, Disposition::Merge | Disposition::InsertOnly) => {
                &[(ROOT_ID, text), (PARENT_ID, text), (LIST_INDEX, DataType::Bigint)]
            }
            _ => &[(PARENT_ID, text), (LIST_INDEX, DataType::Bigint)],
        };
        for (column, data_type) in hinted.chain(links.iter().copied()).chain([(ID, text)]) {
            let slot = self.sheets[sheet].slot(column, &self.schema);
            if self.sheets[sheet].slots[slot].column.is_none() {
                self.add_column(sheet, slot, data_type, None)?;
            }
        }
        let slots =
            load.required(&name).map(|column| self.sheets[sheet].slot(column, &self.schema));
        self.required[sheet] = Some(slots.collect());
        if sheet == ROOT {
            for hint in
                load.hints.iter().filter(|hint| hint.table != name && hint.data_type.is_some())
            {
                let child = self.sheet(hint.table.clone())?;
                self.set_up(child)?;
            }
        }
        Ok(())
    }

    fn add_column(
        &mut self,
        sheet: usize,
        slot: usize,
        kind: DataType,
        key: Option<usize>,
    ) -> Result<()> {
        let (sheet, schema) = (&mut self.sheets[sheet], self.schema.to_mut());
        let name = sheet.name_of(slot).to_owned();
        if let Some(path) = key.map(|key| &sheet.keys[key].path).filter(|path| **path != name) {
            let names = schema.names.entry(sheet.name.clone()).or_default();
            names.origins.entry(name.clone()).or_insert_with(|| path.clone());
        }
        let new = Table { is_new: true, ..Table::default() };
        let columns = &mut schema.tables.entry(sheet.name.clone()).or_insert(new).columns;
        if columns.len() >= MAX_COLUMNS {
            return Err(sheet.too_wide());
        }
        columns.insert(name, kind.into());
        sheet.slots[slot].column = Some(kind.into());
        Ok(())
    }

    fn change_column(&mut self, sheet: usize, slot: usize, change: fn(&mut Column)) {
        let sheet = &mut self.sheets[sheet];
        let column = &mut self.schema.to_mut().tables[&sheet.name].columns[sheet.name_of(slot)];
        change(column);
        sheet.slots[slot].column = Some(*column);
    }
}

fn frozen(what: &str, part: &str) -> Diagnostic {
    Diagnostic::error(format!("the schema contract refuses {what}"))
        .hint(format!("correct the data, or set `schema_contract: {{{part}: evolve}}`"))
}

fn unfilled(sheet: &Sheet<'_>, slot: usize) -> Diagnostic {
    let name = sheet.name_of(slot);
    let prefix = format!("{name}{SEPARATOR}v_");
    let mut variants =
        (0..sheet.slots.len()).filter(|other| sheet.name_of(*other).starts_with(&prefix));
    match sheet.slots[slot].column {
        Some(column) if variants.any(|variant| sheet.is_filled(variant)) => Diagnostic::error(
            format!("the key `{name}` has a value that is no {}", column.data_type),
        )
        .hint(format!(
            "set `columns: {{{name}: {{data_type: text}}}}`, and run `dabble ingest --full-refresh`"
        )),
        _ => Diagnostic::error(format!("the key `{name}` is null or missing"))
            .hint("a key, or a column that is not `nullable`, needs a value in every record")
            .suggest(
                name,
                sheet
                    .slots
                    .keys()
                    .map(String::as_str)
                    .filter(|other| *other != name && sheet.slots[slot].column.is_none()),
            ),
    }
}
