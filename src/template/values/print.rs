//! Python's `str` and `repr`, and its names for types.

use std::borrow::{Borrow, Cow};
use std::fmt::{self, Write};

use super::compare::address;
use super::decimal::Decimal;
use super::mapping::{Dict, Namespace};
use super::set::Set;
use super::temporal::Temporal;
use super::{Kind, Number, cast, collect, entries, table};
use crate::diagnostic::Result;
use crate::template::limits::{MAX_NESTING, MAX_TEXT_BYTES, push_text};
use crate::template::{Value, ValueKind};

/// Python's `str()`.
pub fn to_text(value: &Value) -> String {
    text(value).into_owned()
}

/// Like [`to_text`], but borrows a string.
pub fn text(value: &Value) -> Cow<'_, str> {
    match (value.as_str(), value.kind()) {
        (Some(text), _) => text.into(),
        (_, ValueKind::Number | ValueKind::Seq) => repr(value).into(),
        _ => value.to_string().into(),
    }
}

pub fn join(separator: &str, items: impl IntoIterator<Item = impl Borrow<Value>>) -> Result<Value> {
    let mut joined = String::new();
    for (index, item) in items.into_iter().enumerate() {
        push_text(&mut joined, if index > 0 { separator } else { "" })?;
        push_text(&mut joined, &text(item.borrow()))?;
    }
    Ok(joined.into())
}

/// Python's `repr()`. It stops just past the longest text allowed, which then fails to print.
pub fn repr(value: &Value) -> String {
    Printer::default().print(value)
}

/// Like [`repr`], with the keys of each dict in order.
pub fn pretty(value: &Value) -> String {
    Printer { sort_keys: true, ..Printer::default() }.print(value)
}

/// Whether `value` is a mapping and nothing more: a relation is one too, but prints as its name.
pub fn is_plain_mapping(value: &Value) -> bool {
    /// Keeps the first character, and stops the rest from being rendered.
    struct First(Option<char>);
    impl Write for First {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 = self.0.or(text.chars().next());
            self.0.map_or(Ok(()), |_| Err(fmt::Error))
        }
    }
    let mut first = First(None);
    cast::<Dict>(value).is_some()
        || value.kind() == ValueKind::Map
            && write!(first, "{value}").is_err()
            && first.0 == Some('{')
}

pub fn type_name(value: &Value) -> &'static str {
    match (value.kind(), Number::of(value), Kind::of(value)) {
        (ValueKind::Undefined, ..) => "an undefined value",
        (ValueKind::None, ..) => "None",
        (ValueKind::Bool, ..) => "bool",
        (ValueKind::String, ..) => "str",
        (ValueKind::Bytes, ..) => "bytes",
        (_, Some(Number::Int(_)), _) => "int",
        (_, Some(Number::Float(_)), _) => "float",
        (_, Some(Number::Decimal(_)), _) => "Decimal",
        (.., Some(Kind::List)) => "list",
        (.., Some(Kind::Tuple | Kind::Named(_))) => "tuple",
        (.., Some(Kind::Generator)) => "generator",
        (.., Some(Kind::View(name))) => name,
        (.., Some(Kind::Range(..))) => "range",
        _ if is_plain_mapping(value) => "dict",
        _ if cast::<Set>(value).is_some() => "set",
        _ if cast::<Namespace>(value).is_some() => "namespace",
        _ => cast(value).map_or("object", Temporal::type_name),
    }
}

/// The shortest text that reads back as `float`, laid out as Python does.
fn float_text(float: f64) -> String {
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e').and_then(|(it, power)| Some((it, power.parse().ok()?)));
    match parts {
        None => scientific.to_lowercase(),
        Some((_, -4..16)) if float.fract() == 0.0 => format!("{float}.0"),
        Some((_, -4..16)) => float.to_string(),
        Some((mantissa, power @ i32::MIN..)) => format!("{mantissa}e{power:+03}"),
    }
}

#[derive(Default)]
struct Printer {
    out: String,
    sort_keys: bool,
    /// The containers being printed, to notice one that holds itself.
    path: Vec<Option<*const ()>>,
}

impl Printer {
    fn print(mut self, value: &Value) -> String {
        self.value(value);
        self.out
    }

    fn value(&mut self, value: &Value) {
        if let Some(kind) = Kind::of(value).filter(|_| !table::is_agate(value)) {
            return self.sequence(value, kind);
        }
        if is_plain_mapping(value) {
            let mut entries = entries(value).unwrap_or_default();
            if self.sort_keys {
                entries.sort_by_cached_key(|(key, _)| (key.as_i64(), to_text(key)));
            }
            return self.container(value, "{", "}", entries, |printer, (key, value)| {
                printer.value(&key);
                printer.out.push_str(": ");
                printer.value(&value);
            });
        }
        if let Some(Namespace(attributes)) = cast(value) {
            return self.container(value, "<Namespace ", ">", [attributes], Self::value);
        }
        let text = match Number::of(value) {
            Some(Number::Float(float)) => float_text(float),
            _ if value.is_undefined() => "Undefined".to_owned(),
            _ if cast::<Decimal>(value).is_some() => format!("Decimal('{value}')"),
            _ if cast::<Set>(value).is_some() && value.is_true() => {
                return self.items(value, "{", "}");
            }
            _ if cast::<Set>(value).is_some() => "set()".to_owned(),
            _ => cast(value).map_or_else(|| format!("{value:?}"), Temporal::repr),
        };
        self.out.push_str(&text);
    }

    fn sequence(&mut self, value: &Value, kind: Kind) {
        match kind {
            Kind::List | Kind::Generator => self.items(value, "[", "]"),
            Kind::Tuple | Kind::Named(_) if value.len() == Some(1) => self.items(value, "(", ",)"),
            Kind::Tuple | Kind::Named(_) => self.items(value, "(", ")"),
            Kind::View(name) => self.items(value, &format!("{name}(["), "])"),
            Kind::Range(start, stop, 1) => _ = write!(self.out, "range({start}, {stop})"),
            Kind::Range(start, stop, step) => {
                _ = write!(self.out, "range({start}, {stop}, {step})")
            }
        }
    }

    fn items(&mut self, value: &Value, open: &str, close: &str) {
        let items = collect(value).unwrap_or_default();
        self.container(value, open, close, &items, Self::value);
    }

    fn container<T>(
        &mut self,
        container: &Value,
        open: &str,
        close: &str,
        items: impl IntoIterator<Item = T>,
        print: impl Fn(&mut Self, T),
    ) {
        self.out.push_str(open);
        let address = address(container);
        if self.path.len() >= MAX_NESTING || address.is_some() && self.path.contains(&address) {
            self.out.push_str("...");
        } else {
            self.path.push(address);
            for (index, item) in items.into_iter().enumerate() {
                if self.out.len() > MAX_TEXT_BYTES {
                    break;
                }
                self.out.push_str(if index > 0 { ", " } else { "" });
                print(self, item);
            }
            self.path.pop();
        }
        self.out.push_str(close);
    }
}
