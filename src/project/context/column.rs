//! dbt's `Column`, as templates use it.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::base::unknown_method;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{self, Args, DynObject, Error, Object, ObjectRepr, State, Value, raise};
use crate::warehouse::{Column, Dialect, quote_identifier, struct_fields};

const DEFAULT_STRING_SIZE: i64 = 256;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnValue {
    name: String,
    dtype: String,
    char_size: Option<i64>,
    precision: Option<i64>,
    scale: Option<i64>,
    /// Without a size, its text has no limit rather than dbt's usual one.
    is_unbounded: bool,
}

impl ColumnValue {
    pub fn list(dialect: &Dialect, columns: impl IntoIterator<Item = Column>) -> Value {
        let value = |Column { name, data_type }| match dialect.splits_type_sizes {
            true => Self { is_unbounded: true, ..Self::from_description(name, data_type) },
            false => Self::new(name, data_type),
        };
        template::list(columns.into_iter().map(value).map(Value::from_object))
    }

    /// The type as the warehouse spells it.
    fn sized_type(&self) -> String {
        let sizes = [self.char_size, self.precision, self.scale].into_iter().flatten();
        let sizes: Vec<_> = sizes.map(|size| size.to_string()).collect();
        if sizes.is_empty() {
            self.dtype.clone()
        } else {
            format!("{}({})", self.dtype, sizes.join(","))
        }
    }

    pub(super) fn read_list(columns: &Value) -> Result<Vec<Column>> {
        let read = |value: Value| {
            let column = value.downcast_object_ref::<Self>().ok_or_else(|| {
                Diagnostic::error(format!(
                    "expected a column, but got `{}`",
                    template::to_text(&value)
                ))
            })?;
            Ok(Column { name: column.name.clone(), data_type: column.sized_type() })
        };
        columns.try_iter().into_iter().flatten().map(read).collect()
    }

    /// Takes the sizes out of a type such as `decimal(10,2)` or `varchar(8)`.
    fn from_description(name: String, described: String) -> Self {
        let split = described.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (dtype, sizes) = split.unwrap_or_default();
        let sizes: Option<Vec<i64>> =
            sizes.split(',').map(|size| size.trim().parse().ok()).collect();
        let bare = Self::new(name, dtype.trim().to_owned());
        match sizes.as_deref() {
            Some(&[size]) => Self { char_size: Some(size), ..bare },
            Some(&[precision, scale]) => {
                Self { precision: Some(precision), scale: Some(scale), ..bare }
            }
            _ => Self { dtype: described, ..bare },
        }
    }

    fn new(name: String, dtype: String) -> Self {
        Self { name, dtype, char_size: None, precision: None, scale: None, is_unbounded: false }
    }

    fn is_any(&self, types: &[&str]) -> bool {
        types.iter().any(|name| self.dtype.eq_ignore_ascii_case(name))
    }

    fn is_string(&self) -> bool {
        self.is_any(&["text", "character varying", "character", "varchar"])
    }

    /// As in dbt-duckdb, `DECIMAL(18,3)` does not count: only the bare names do.
    fn is_numeric(&self) -> bool {
        self.is_any(&["numeric", "decimal"])
    }

    fn is_float(&self) -> bool {
        self.is_any(&["real", "float", "float4", "float8", "double", "double precision"])
    }

    fn is_integer(&self) -> bool {
        self.is_any(&[
            "tinyint",
            "smallint",
            "integer",
            "bigint",
            "hugeint",
            "utinyint",
            "usmallint",
            "uinteger",
            "ubigint",
            "int",
            "int1",
            "int2",
            "int4",
            "int8",
            "short",
            "signed",
            "long",
        ])
    }

    fn string_size(&self) -> i64 {
        self.char_size.unwrap_or(DEFAULT_STRING_SIZE)
    }

    fn data_type(&self) -> String {
        match (self.is_string(), self.is_numeric()) {
            _ if self.is_unbounded => self.sized_type(),
            (true, _) => string_type(self.string_size()),
            (_, true) => numeric_type(&self.dtype, self.precision, self.scale),
            _ => self.dtype.clone(),
        }
    }

    /// A struct's fields, read from a type such as `STRUCT(a INTEGER, "b c" STRUCT(d DATE))`.
    fn fields(&self) -> Vec<Self> {
        let fields = struct_fields(&self.dtype).into_iter();
        fields.map(|(name, dtype)| Self::new(name, dtype.to_owned())).collect()
    }

    fn flatten(&self) -> Vec<Self> {
        let inner = self.fields().iter().flat_map(Self::flatten).collect::<Vec<_>>();
        if inner.is_empty() {
            return vec![self.clone()];
        }
        inner
            .into_iter()
            .map(|field| Self::new(format!("{}.{}", self.name, field.name), field.dtype))
            .collect()
    }

    fn method(&self, method: &str, args: &Args) -> Result<Value> {
        Ok(match method {
            "is_string" => self.is_string().into(),
            "is_numeric" => self.is_numeric().into(),
            "is_float" => self.is_float().into(),
            "is_integer" => self.is_integer().into(),
            "is_number" => (self.is_integer() || self.is_numeric() || self.is_float()).into(),
            "is_struct" => self.dtype.to_ascii_lowercase().starts_with("struct").into(),
            "string_size" if self.is_string() => self.string_size().into(),
            "string_size" => {
                return Err(Diagnostic::error(format!(
                    "the column `{}` is not a string",
                    self.name
                )));
            }
            "literal" => format!("{}::{}", args.text(0, "value")?, self.data_type()).into(),
            "flatten" => template::list(self.flatten().into_iter().map(Value::from_object)),
            "can_expand_to" => {
                let other = args.required(0, "other_column")?;
                let other = other.downcast_object_ref::<Self>().filter(|other| other.is_string());
                (self.is_string()
                    && other.is_some_and(|other| other.string_size() > self.string_size()))
                .into()
            }
            _ => return Class::method(method, args),
        })
    }
}

fn string_type(size: i64) -> String {
    format!("character varying({size})")
}

fn numeric_type(dtype: &str, precision: Option<i64>, scale: Option<i64>) -> String {
    precision.zip(scale).map_or_else(
        || dtype.to_owned(),
        |(precision, scale)| format!("{dtype}({precision},{scale})"),
    )
}

/// As Python prints it.
impl fmt::Debug for ColumnValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, dtype, fields) = (&self.name, &self.dtype, self.fields());
        let [size, precision, scale] = [self.char_size, self.precision, self.scale]
            .map(|size| size.map_or("None".to_owned(), |size| size.to_string()));
        write!(f, "DuckDBColumn(column='{name}', dtype='{dtype}', char_size={size}, ")?;
        write!(f, "numeric_precision={precision}, numeric_scale={scale}, fields={fields:?})")
    }
}

impl Object for ColumnValue {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "name" | "column" => self.name.as_str().into(),
            "quoted" => quote_identifier(&self.name).into(),
            "dtype" => self.dtype.as_str().into(),
            "data_type" | "expanded_data_type" => self.data_type().into(),
            "sized_type" => self.sized_type().into(),
            "char_size" => self.char_size.into(),
            "numeric_precision" => self.precision.into(),
            "numeric_scale" => self.scale.into(),
            "fields" => template::list(self.fields().into_iter().map(Value::from_object)),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        self.method(method, &Args::new(method, args)).map_err(raise)
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some((**self).cmp(other.downcast_ref::<Self>()?))
    }
}

/// `api.Column`
pub fn class() -> Value {
    Value::from_object(Class)
}

#[derive(Debug)]
struct Class;

impl Class {
    fn method(method: &str, args: &Args) -> Result<Value> {
        let number = |index, name| args.get(index, name).and_then(|value| value.as_i64());
        let translate = |dtype: String| {
            if dtype.eq_ignore_ascii_case("string") { "TEXT".to_owned() } else { dtype }
        };
        Ok(match method {
            "translate_type" => translate(args.text(0, "dtype")?).into(),
            "string_type" => string_type(number(0, "size").unwrap_or(DEFAULT_STRING_SIZE)).into(),
            "numeric_type" => {
                numeric_type(&args.text(0, "dtype")?, number(1, "precision"), number(2, "scale"))
                    .into()
            }
            "from_description" => Value::from_object(ColumnValue::from_description(
                args.text(0, "name")?,
                args.text(1, "raw_data_type")?,
            )),
            "create" => Value::from_object(ColumnValue::new(
                args.text(0, "name")?,
                translate(args.text(1, "label_or_dtype")?),
            )),
            "new" => Value::from_object(ColumnValue {
                char_size: number(2, "char_size"),
                precision: number(3, "numeric_precision"),
                scale: number(4, "numeric_scale"),
                ..ColumnValue::new(args.text(0, "column")?, args.text(1, "dtype")?)
            }),
            _ => return Err(unknown_method("column", method)),
        })
    }
}

impl Object for Class {
    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        self.call_method(state, "new", args)
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        Self::method(method, &Args::new(method, args)).map_err(raise)
    }
}
