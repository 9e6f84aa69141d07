//! Jinja's global functions, and those of dbt's that need no project.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use md5::{Digest, Md5};
use serde_json::Value as Json;

use super::{Function, Module, datetime, itertools, regex};
use crate::diagnostic::Result;
use crate::template::runtime::Return;
use crate::template::values::{
    self, JsonStyle, Kind, Namespace, collect, dict, dump_json, entries, from_json, list, sequence,
    text, to_json, tuple,
};
use crate::template::{Args, Error, Object, ObjectRepr, State, Value, function, method, raise};

/// The limit of the sandbox that dbt runs Jinja in.
const MAX_RANGE: usize = 100_000;

const FUNCTIONS: &[(&str, Function)] = &[
    ("range", range),
    ("dict", |args| values::dict_from_args(&args)),
    ("namespace", |args| Ok(Value::from_object(Namespace(values::dict_from_args(&args)?)))),
    ("cycler", cycler),
    ("joiner", joiner),
    ("fromjson", |args| {
        let parsed = serde_json::from_str(&args.text(0, "string")?).ok();
        Ok(or_default(parsed.as_ref().map(from_json), &args, 1))
    }),
    ("tojson", |args| {
        let style =
            JsonStyle { sort_keys: args.flag(2, "sort_keys", false), indent: None, escape: "" };
        Ok(or_default(dump_json(&args.required(0, "value")?, style).ok(), &args, 1))
    }),
    ("fromyaml", |args| {
        let parsed = parse_yaml(&args.text(0, "value")?);
        Ok(or_default(parsed.as_ref().map(from_json), &args, 1))
    }),
    ("toyaml", |args| {
        let mut json = to_json(&args.required(0, "value")?);
        if args.flag(2, "sort_keys", false) {
            json.sort_all_objects();
        }
        Ok(or_default(serde_saphyr::to_string(&json).ok(), &args, 1))
    }),
    ("set", |args| Ok(or_default(values::set(&args.required(0, "value")?).ok(), &args, 1))),
    ("set_strict", |args| values::set(&args.required(0, "value")?)),
    ("zip", |args| Ok(or_default(itertools::zip(&args).ok(), &args, usize::MAX))),
    ("zip_strict", |args| itertools::zip(&args)),
    ("local_md5", |args| {
        let digest = Md5::digest(args.text(0, "value")?);
        Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into())
    }),
    ("diff_of_two_dicts", diff_of_two_dicts),
];

pub fn globals() -> impl Iterator<Item = (&'static str, Value)> {
    let modules = Module::new("modules", &[])
        .nest(datetime::module())
        .nest(datetime::pytz())
        .nest(regex::module())
        .nest(itertools::module());
    let functions = FUNCTIONS.iter().map(|&(name, body)| (name, function(name, body)));
    functions.chain([("modules", modules.into()), ("return", Value::from_object(ReturnFunction))])
}

fn or_default(result: Option<impl Into<Value>>, args: &Args, index: usize) -> Value {
    result.map_or_else(|| args.get(index, "default").into(), Into::into)
}

/// In dbt's YAML `yes` and `on` are booleans but `y` and `n` are not. The parser takes all of them
/// for booleans or none, so the two readings are merged.
fn parse_yaml(text: &str) -> Option<Json> {
    fn keep_letters(lenient: &mut Json, strict: &Json) {
        match (lenient, strict) {
            (Json::Array(a), Json::Array(b)) => {
                a.iter_mut().zip(b).for_each(|(a, b)| keep_letters(a, b))
            }
            (Json::Object(a), Json::Object(b)) => {
                a.values_mut().zip(b.values()).for_each(|(a, b)| keep_letters(a, b));
            }
            (lenient, Json::String(word)) if word.len() == 1 => *lenient = strict.clone(),
            _ => {}
        }
    }
    let read = |strict| {
        let options = serde_saphyr::options! { strict_booleans: strict };
        serde_saphyr::from_str_with_options(text, options).ok()
    };
    let mut parsed = read(false)?;
    keep_letters(&mut parsed, &read(true)?);
    Some(parsed)
}

fn range(args: Args) -> Result<Value> {
    let (start, stop) = match args.positional.len() {
        0 | 1 => (0, args.integer(0, "stop")?),
        _ => (args.integer(0, "start")?, args.integer(1, "stop")?),
    };
    let step = args.optional_integer(2, "step")?.unwrap_or(1);
    if step == 0 {
        bail!("the step of a range cannot be zero");
    }
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step))
        .take_while(|number| if step > 0 { *number < stop } else { *number > stop });
    if numbers.clone().nth(MAX_RANGE).is_some() {
        bail!("a range cannot have more than {MAX_RANGE} items");
    }
    Ok(sequence(Kind::Range(start, stop, step), numbers.map(Value::from)))
}

/// The values under each key of the first dict that the second lacks, ignoring case.
fn diff_of_two_dicts(args: Args) -> Result<Value> {
    let fold = |value: &Value| text(value).to_lowercase();
    let others = entries(&args.required(1, "dict_b")?)?;
    let mut difference = Vec::new();
    for (key, items) in entries(&args.required(0, "dict_a")?)? {
        let Some((_, known)) = others.iter().rfind(|(other, _)| fold(other) == fold(&key)) else {
            difference.push((key, items));
            continue;
        };
        let known: Vec<_> = collect(known)?.iter().map(fold).collect();
        let missing =
            list(collect(&items)?.into_iter().filter(|item| !known.contains(&fold(item))));
        if missing.is_true() {
            difference.push((key, missing));
        }
    }
    Ok(dict(difference))
}

fn joiner(args: Args) -> Result<Value> {
    let separator = args.optional_text(0, "sep").unwrap_or_else(|| ", ".into());
    let used = AtomicBool::new(false);
    Ok(function("joiner", move |_| {
        Ok(if used.swap(true, Relaxed) { &separator } else { "" }.into())
    }))
}

fn cycler(args: Args) -> Result<Value> {
    args.required(0, "item")?;
    Ok(Value::from_object(Cycler { items: tuple(args.positional), turn: AtomicUsize::new(0) }))
}

struct Cycler {
    items: Value,
    turn: AtomicUsize,
}

impl Cycler {
    fn item(&self, turn: usize) -> Option<Value> {
        self.items.get_item_by_index(turn % self.items.len()?).ok()
    }
}

impl fmt::Debug for Cycler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<cycler>")
    }
}

impl Object for Cycler {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        (key.as_str()? == "current").then(|| self.item(self.turn.load(Relaxed)))?
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |_| {
            Ok(match name {
                "next" => self.item(self.turn.fetch_add(1, Relaxed)),
                "reset" => {
                    self.turn.store(0, Relaxed);
                    Some(().into())
                }
                _ => None,
            })
        })
    }
}

#[derive(Debug)]
struct ReturnFunction;

impl Object for ReturnFunction {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State, args: &[Value]) -> Result<Value, Error> {
        Err(Return(Args::new("return", args).required(0, "data").map_err(raise)?).unwind())
    }
}
