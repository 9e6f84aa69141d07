//! Python's data model, on minijinja's [`Value`].

mod access;
mod arithmetic;
mod compare;
mod decimal;
mod format;
mod json;
mod mapping;
mod number;
mod print;
mod sequence;
mod set;
mod string;
mod table;
pub mod temporal;

pub use self::access::{
    call_method, collect, entries, is_callable, item, iterate, length, loop_items, slice, unpack,
};
pub use self::arithmetic::{Arithmetic, negate};
pub use self::compare::{Comparison, equal, identical, sort_by_key};
pub use self::decimal::decimal;
pub use self::format::printf;
pub use self::json::{JsonStyle, dump_json, from_json, to_json};
pub use self::mapping::{Namespace, dict, dict_from_args, dict_literal, set_attribute};
pub use self::number::Number;
pub use self::print::{join, pretty, repr, text, to_text, type_name};
pub use self::sequence::{Kind, generator, is_list, list, sequence, tuple};
pub use self::set::{hashable, set};
pub use self::string::{lines, string_method};
pub use self::table::table;
pub use self::temporal::{date, datetime, time, timedelta};
use super::Value;

/// The `T` inside `value`, if that is what it is.
fn cast<T: 'static>(value: &Value) -> Option<&T> {
    value.downcast_object_ref()
}

/// Whether `name` is one of the space-separated `names`.
fn among(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}
