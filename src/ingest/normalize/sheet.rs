//! One table's rows within a chunk, and the way from a record's keys to its columns.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::array::Builder;
use super::coerce::Scalar;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{DataType, Value};
use crate::ingest::schema::{Column, EXACT_AS_DOUBLE, SYSTEM_COLUMNS, Schema};
use crate::project::ingest::{Load, SEPARATOR, convert_name};
use crate::project::md5;
use crate::warehouse::arrow::array::RecordBatch;

pub const MAX_COLUMNS: usize = 2000;

/// Stands between the keys of a path.
const STEP: char = '\u{1f}';

pub struct Sheet<'a> {
    pub name: String,
    pub rows: usize,
    /// By converted name. The system's columns come first, in their order.
    pub slots: IndexMap<String, Slot, RandomState>,
    /// A tree, whose root is first, so that each key's name is converted once.
    pub keys: Vec<Key>,
    load: &'a Load,
    /// Counts the records that have been flattened.
    visit: usize,
}

/// A name in a table, which may or may not be a column yet.
#[derive(Default)]
pub struct Slot {
    pub column: Option<Column>,
    /// The type that the source file or the data's own schema asks for.
    pub wanted: Option<DataType>,
    pub is_hinted: bool,
    pub was_null: bool,
    /// The sheet that takes lists of this name.
    pub child: Option<usize>,
    pub values: Option<Builder>,
    /// The number of rows when it was last written to.
    filled: usize,
    /// The visit that last claimed it, and that claim's place among the row's fields.
    claim: (usize, usize),
}

impl Slot {
    /// Whether its column has yet to learn that a double would round one of its values.
    pub fn is_first_long_integer(&self, value: &Scalar<'_>) -> bool {
        matches!(value, Scalar::Int(number) if number.unsigned_abs() > EXACT_AS_DOUBLE)
            && self.column == Some(DataType::Bigint.into())
    }
}

#[derive(Default)]
pub struct Key {
    pub path: String,
    pub slot: usize,
    name: String,
    children: IndexMap<String, usize, RandomState>,
}

/// A value of a flattened row.
#[derive(Clone, Copy)]
pub struct Field<'v> {
    pub key: usize,
    pub value: &'v Value<'v>,
    /// It is a list that becomes rows of a child table.
    pub is_table: bool,
}

impl<'a> Sheet<'a> {
    pub fn new(name: String, load: &'a Load, schema: &Schema) -> Self {
        let (slots, keys) = (IndexMap::default(), vec![Key::default()]);
        let mut sheet = Self { name, rows: 0, slots, keys, load, visit: 0 };
        SYSTEM_COLUMNS.iter().for_each(|name| _ = sheet.slot(name, schema));
        sheet
    }

    pub fn slot(&mut self, name: &str, schema: &Schema) -> usize {
        self.slots.get_index_of(name).unwrap_or_else(|| {
            let wanted = self.load.hint(&self.name, name).and_then(|hint| hint.data_type);
            let column = schema.column(&self.name, name);
            let slot = Slot { column, wanted, is_hinted: wanted.is_some(), ..Slot::default() };
            self.slots.insert_full(name.to_owned(), slot).0
        })
    }

    pub fn name_of(&self, slot: usize) -> &str {
        self.slots.get_index(slot).map_or("", |(name, _)| name)
    }

    /// Whether a field of the current row has this slot, or has been written to it.
    pub fn is_taken(&self, slot: usize) -> bool {
        self.slots[slot].claim.0 == self.visit || self.is_filled(slot)
    }

    pub fn is_filled(&self, slot: usize) -> bool {
        self.slots[slot].filled > self.rows
    }

    /// Writes to the current row, if the slot is a column.
    pub fn set(&mut self, slot: usize, value: Scalar<'_>) {
        let slot = &mut self.slots[slot];
        if let Some(column) = slot.column {
            slot.values.get_or_insert_with(|| Builder::new(column.data_type)).set(self.rows, value);
            slot.filled = self.rows + 1;
        }
    }

    /// The fields of a row, with objects unpacked for `levels` levels.
    pub fn flatten<'v>(
        &mut self,
        entries: impl ExactSizeIterator<Item = (&'v str, &'v Value<'v>)>,
        levels: i32,
        schema: &mut Cow<'_, Schema>,
    ) -> Result<Vec<Field<'v>>> {
        self.visit += 1;
        let mut fields = Vec::with_capacity(entries.len() * 2);
        for (position, entry) in entries.enumerate() {
            self.unpack(0, position, entry, levels, &mut fields, schema);
        }
        if self.keys.len() > MAX_COLUMNS * 10 {
            return Err(self.too_wide());
        }
        Ok(fields)
    }

    pub fn too_wide(&self) -> Diagnostic {
        Diagnostic::error(format!("`{}` would have more than {MAX_COLUMNS} columns", self.name))
            .hint(
                "keep objects whose keys are data whole, \
            with `data_type: json` or `max_table_nesting`",
            )
    }

    fn unpack<'v>(
        &mut self,
        parent: usize,
        position: usize,
        (name, value): (&str, &'v Value<'v>),
        levels: i32,
        fields: &mut Vec<Field<'v>>,
        schema: &mut Cow<'_, Schema>,
    ) {
        let key = self.key(parent, position, name, schema);
        let opens = value.is_nested() && levels > 0 && {
            let slot = &self.slots[self.keys[key].slot];
            slot.column.map(|column| column.data_type).or(slot.wanted) != Some(DataType::Json)
        };
        match value {
            Value::Object(entries) if opens => {
                for (position, (name, value)) in entries.iter().enumerate() {
                    self.unpack(key, position, (name, value), levels - 1, fields, schema);
                }
            }
            _ => {
                fields.push(Field { key, value, is_table: opens });
                self.claim(fields.len() - 1, fields, schema);
            }
        }
    }

    /// Records mostly list their keys in one order, so `position` usually saves hashing the name.
    fn key(&mut self, parent: usize, position: usize, name: &str, schema: &Schema) -> usize {
        let known = &self.keys[parent].children;
        let guess = known.get_index(position).filter(|(known, _)| *known == name);
        if let Some(key) = guess.map(|(_, key)| key).or_else(|| known.get(name)) {
            return *key;
        }
        let above = &self.keys[parent];
        let (path, converted) = match parent {
            0 => (name.to_owned(), convert_name(name)),
            _ => (
                format!("{}{STEP}{name}", above.path),
                format!("{}{SEPARATOR}{}", above.name, convert_name(name)),
            ),
        };
        let slot = match schema.names.get(&self.name).and_then(|names| names.renamed.get(&path)) {
            Some(renamed) => self.slot(renamed, schema),
            None if SYSTEM_COLUMNS.contains(&&*converted) => {
                self.slot(&apart(&converted, &path), schema)
            }
            None => self.slot(&converted, schema),
        };
        let key = self.keys.len();
        self.keys.push(Key { path, slot, name: converted, children: IndexMap::default() });
        self.keys[parent].children.insert(name.to_owned(), key);
        key
    }

    /// Gives a field its slot. Where another of the row has the same, one of them is renamed.
    fn claim(&mut self, field: usize, fields: &mut [Field<'_>], schema: &mut Cow<'_, Schema>) {
        let key = fields[field].key;
        let slot = self.keys[key].slot;
        let (visit, rival) = std::mem::replace(&mut self.slots[slot].claim, (self.visit, field));
        if visit != self.visit {
            return;
        }
        if fields[rival].key == key {
            // Of a key that one object repeats, the last value counts.
            fields[rival] = Field { key, value: &Value::Null, is_table: false };
            return;
        }
        // The key that the column was made for keeps it, whatever the order of the record's keys.
        let name = self.name_of(slot).to_owned();
        let names = schema.to_mut().names.entry(self.name.clone()).or_default();
        let origin = names.origins.get(&name).unwrap_or(&name);
        let rank = |field: &usize| {
            let path = &self.keys[fields[*field].key].path;
            (path != origin, path.replace(STEP, SEPARATOR) != name, path)
        };
        let (keeper, mover) =
            if rank(&field) < rank(&rival) { (field, rival) } else { (rival, field) };
        self.slots[slot].claim.1 = keeper;
        let path = &self.keys[fields[mover].key].path;
        let renamed = apart(&name, path);
        names.renamed.insert(path.clone(), renamed.clone());
        self.keys[fields[mover].key].slot = self.slot(&renamed, schema);
        self.claim(mover, fields, schema);
    }

    /// Has every column of the table, so that the batches of one schema are alike.
    pub fn finish(mut self, schema: &Schema) -> Result<Option<(String, RecordBatch)>> {
        let Some(table) = schema.tables.get(&self.name).filter(|_| self.rows > 0) else {
            return Ok(None);
        };
        let arrays = table.columns.iter().map(|(name, Column { data_type, .. })| {
            let values = self.slots.get_mut(name).and_then(|slot| slot.values.take());
            let values = values.unwrap_or_else(|| Builder::new(*data_type));
            (name, values.finish(*data_type, self.rows), true)
        });
        let batch = RecordBatch::try_from_iter_with_nullable(arrays).map_err(Diagnostic::error)?;
        Ok(Some((self.name, batch)))
    }
}

/// A name that depends only on the key's own spelling.
fn apart(name: &str, path: &str) -> String {
    format!("{name}_{}", &md5(path)[..6])
}
