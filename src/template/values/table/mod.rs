//! The result of a query, shaped like the agate table that dbt hands to macros.

mod keyed;
mod print;

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, OnceLock};

use self::keyed::{Keyed, Role};
use super::temporal::Temporal;
use super::{Kind, Number, cast, collect, item, repr, sort_by_key, text, to_text, tuple};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Args, Enumerator, Error, Object, ObjectRepr, State, Value, ValueKind};
use crate::template::{call, method};

/// A table with these columns. A row shorter than the header is filled with none.
pub fn table(column_names: Vec<String>, rows: Vec<Vec<Value>>) -> Value {
    // Like agate, number the later columns that share a name.
    let mut seen = HashSet::new();
    let names: Arc<[Value]> = (column_names.iter())
        .map(|name| {
            let numbered = (2..).map(|number| format!("{name}_{number}"));
            std::iter::once(name.clone()).chain(numbered).find(|it| seen.insert(it.clone())).into()
        })
        .collect();
    let row = |mut cells: Vec<Value>| {
        cells.resize(names.len(), ().into());
        Arc::new(Keyed { role: Role::Row, keys: names.clone(), values: cells })
    };
    let rows = rows.into_iter().map(row).collect();
    Value::from_object(Table { names, rows, row_list: OnceLock::new(), columns: OnceLock::new() })
}

/// Whether `value` is a table or a part of one. They are sequences, but print in their own way.
pub fn is_agate(value: &Value) -> bool {
    is_tuple_like(value) || cast::<Table>(value).is_some()
}

pub fn is_tuple_like(value: &Value) -> bool {
    cast::<Keyed>(value).is_some()
}

/// The names and cells of a row.
pub fn keyed_entries(value: &Value) -> Option<Vec<(Value, Value)>> {
    cast::<Keyed>(value).filter(|it| !it.keys.is_empty()).map(|it| it.entries().collect())
}

#[derive(Debug)]
struct Table {
    names: Arc<[Value]>,
    rows: Vec<Arc<Keyed>>,
    row_list: OnceLock<Value>,
    columns: OnceLock<Value>,
}

impl Table {
    fn cells(&self, column: usize) -> impl Iterator<Item = Value> {
        self.rows.iter().map(move |row| row.values[column].clone())
    }

    fn row_values(&self) -> impl Iterator<Item = Value> {
        self.rows.iter().cloned().map(Value::from_dyn_object)
    }

    fn columns(&self) -> Value {
        let column = |(index, name): (usize, &Value)| {
            let role = Role::Column { name: name.clone(), index };
            Value::from_object(Keyed {
                role,
                keys: Arc::new([]),
                values: self.cells(index).collect(),
            })
        };
        let values = self.names.iter().enumerate().map(column).collect();
        Value::from_object(Keyed { role: Role::List, keys: self.names.clone(), values })
    }

    /// The positions of the columns that `key` names: one, or a list of them.
    fn positions(&self, key: &Value) -> Result<Vec<usize>> {
        let keys = if Kind::of(key).is_some() { collect(key)? } else { vec![key.clone()] };
        let position = |key: &Value| {
            let position = self.names.iter().position(|name| name == key);
            position.or(key.as_usize().filter(|it| *it < self.names.len())).ok_or_else(|| {
                Diagnostic::error(format!("the table has no column {}", repr(key)))
                    .suggest(&text(key), self.names.iter().filter_map(Value::as_str))
            })
        };
        keys.iter().map(position).collect()
    }

    fn with_columns(&self, positions: &[usize]) -> Value {
        let names = positions.iter().map(|at| to_text(&self.names[*at])).collect();
        table(names, self.rows.iter().map(|row| row.pick(positions)).collect())
    }

    fn with_rows(&self, rows: impl IntoIterator<Item = Value>) -> Result<Value> {
        let rows = rows.into_iter().map(|row| collect(&row)).collect::<Result<_>>()?;
        Ok(table(self.names.iter().map(to_text).collect(), rows))
    }

    /// What `key`, a function or the names of columns, makes of each row.
    fn row_key(&self, key: Option<Value>) -> Result<impl Fn(&Value) -> Result<Value>> {
        let positions = match &key {
            Some(key) if key.kind() != ValueKind::Plain => Some(self.positions(key)?),
            _ => None,
        };
        Ok(move |row: &Value| match (&positions, &key) {
            (Some(at), _) => Ok(tuple(at.iter().map(|at| item(row, &(*at).into())))),
            (_, Some(function)) => call(function, std::slice::from_ref(row), &[]),
            _ => Ok(row.clone()),
        })
    }

    fn method(&self, state: &State, args: &Args) -> Result<Option<Value>> {
        Ok(Some(match args.name.as_str() {
            "select" => self.with_columns(&self.positions(&args.required(0, "key")?)?),
            "exclude" => {
                let excluded = self.positions(&args.required(0, "key")?)?;
                let kept = (0..self.names.len()).filter(|at| !excluded.contains(at));
                self.with_columns(&kept.collect::<Vec<_>>())
            }
            "rename" => {
                let new = args.get(0, "column_names").unwrap_or_default();
                let rename = |(index, name): (usize, &Value)| {
                    let key =
                        if new.kind() == ValueKind::Map { name.clone() } else { index.into() };
                    to_text(
                        &new.as_object()
                            .and_then(|new| new.get_value(&key))
                            .unwrap_or(name.clone()),
                    )
                };
                let rows = self.rows.iter().map(|row| row.values.clone()).collect();
                table(self.names.iter().enumerate().map(rename).collect(), rows)
            }
            "limit" => {
                let bound = |index, name| args.get(index, name).unwrap_or(().into());
                let (start, stop) = match (bound(0, "start_or_stop"), bound(1, "stop")) {
                    (stop, none) if none.is_none() => (none, stop),
                    bounds => bounds,
                };
                let rows =
                    super::slice(&tuple(self.row_values()), &start, &stop, &bound(2, "step"))?;
                self.with_rows(collect(&rows)?)?
            }
            name @ ("distinct" | "where") => {
                let key =
                    self.row_key(args.get(0, if name == "where" { "test" } else { "key" }))?;
                let (mut seen, mut rows) = (HashSet::new(), Vec::new());
                for row in self.row_values() {
                    let key = key(&row)?;
                    let keep = if name == "where" {
                        key.is_true()
                    } else {
                        seen.insert(repr(&nulls_last(&key)))
                    };
                    rows.extend(keep.then_some(row));
                }
                self.with_rows(rows)?
            }
            "order_by" => {
                let key = self.row_key(Some(args.required(0, "key")?))?;
                let key = |row: &Value| key(row).map(|key| nulls_last(&key));
                let reverse = args.flag(1, "reverse", false);
                self.with_rows(sort_by_key(self.row_values().collect(), reverse, key)?)?
            }
            name @ ("print_table" | "print_csv" | "print_json") => {
                let text = match name {
                    "print_table" => self.markdown(args)?,
                    "print_csv" => self.csv(),
                    _ => self.json(args)?,
                };
                // The terminal belongs to the host, so the text goes wherever its `print` sends it.
                match state.lookup("print") {
                    Some(print) => call(&print, &[text.into()], &[]).map(|_| ().into())?,
                    None => ().into(),
                }
            }
            _ => return Ok(None),
        }))
    }
}

/// A sort key for a cell, or a tuple of cells, that may be none.
fn nulls_last(key: &Value) -> Value {
    let cells =
        if Kind::of(key).is_some() { collect(key).unwrap_or_default() } else { vec![key.clone()] };
    tuple(cells.into_iter().flat_map(|cell| [cell.is_none().into(), cell]))
}

/// agate's name for the type of a column.
fn data_type(mut cells: impl Iterator<Item = Value>) -> &'static str {
    let Some(cell) = cells.find(|cell| !cell.is_none()) else { return "Integer" };
    match (Number::of(&cell), cast(&cell)) {
        _ if cell.kind() == ValueKind::Bool => "Boolean",
        (Some(Number::Int(_)), _) => "Integer",
        (Some(_), _) => "Number",
        (_, Some(Temporal::Date(_))) => "Date",
        (_, Some(Temporal::DateTime(..))) => "DateTime",
        (_, Some(Temporal::Delta(_))) => "TimeDelta",
        _ => "Text",
    }
}

impl Object for Table {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let rows = || {
            let values = self.row_values().collect();
            Value::from_object(Keyed { role: Role::List, keys: Arc::new([]), values })
        };
        Some(match key.as_str() {
            None => Value::from_dyn_object(self.rows.get(key.as_usize()?)?.clone()),
            Some("rows") => self.row_list.get_or_init(rows).clone(),
            Some("columns") => self.columns.get_or_init(|| self.columns()).clone(),
            Some("column_names") => tuple(self.names.iter().cloned()),
            Some("column_types") => {
                tuple((0..self.names.len()).map(|at| data_type(self.cells(at)).into()))
            }
            Some("row_names") => ().into(),
            Some(_) => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.rows.len())
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |args| self.method(state, args))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "<agate.Table: {} rows of {}>",
            self.rows.len(),
            tuple(self.names.iter().cloned())
        )
    }
}
