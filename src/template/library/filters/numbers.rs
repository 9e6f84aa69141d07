//! Filters on numbers.

use crate::diagnostic::Result;
use crate::template::library::Filter;
use crate::template::values::temporal::Temporal;
use crate::template::values::{Number, negate, type_name};
use crate::template::{Args, Value};

pub const FILTERS: &[(&str, Filter)] = &[
    ("int", int),
    ("float", |it, args| {
        let default = || args.given(0, "default").unwrap_or_else(|| 0.0.into());
        Ok(to_float(defined(it, args)?).map_or_else(default, Value::from))
    }),
    ("abs", |it, args| match it.downcast_object_ref() {
        Some(Temporal::Delta(micros)) => Ok(Temporal::Delta(micros.abs()).into()),
        _ if number(it, args)?.to_float().is_sign_negative() => negate(it),
        _ => number(it, args).map(Value::from),
    }),
    ("round", round),
    ("filesizeformat", filesizeformat),
];

fn number(value: &Value, args: &Args) -> Result<Number> {
    match Number::of(value) {
        Some(number) => Ok(number),
        None => bail!("`{}` needs a number, not {}", args.name, type_name(value)),
    }
}

/// The conversions fall back to a default for anything but an undefined value.
fn defined<'a>(value: &'a Value, args: &Args) -> Result<&'a Value> {
    if value.is_undefined() {
        number(value, args)?;
    }
    Ok(value)
}

/// The text of a number without the spaces around it and the underscores between its digits.
fn digits(value: &Value) -> Option<String> {
    let text = value.as_str()?.trim();
    text.split('_').all(|part| !part.is_empty()).then(|| text.replace('_', "").to_lowercase())
}

fn to_float(value: &Value) -> Option<f64> {
    Number::of(value).map(Number::to_float).or_else(|| digits(value)?.parse().ok())
}

fn int(value: &Value, args: &Args) -> Result<Value> {
    let base = args.optional_integer(1, "base")?.unwrap_or(10);
    let parse = |text: String| {
        let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, radix)| {
            [0, *radix].contains(&base) && text.trim_start_matches(['+', '-']).starts_with(prefix)
        });
        let (prefix, radix) = prefixed.unwrap_or(("", if base == 0 { 10 } else { base }));
        let radix = u32::try_from(radix).ok().filter(|radix| (2..=36).contains(radix))?;
        i128::from_str_radix(&text.replacen(prefix, "", 1), radix).ok()
    };
    let integer = match Number::of(defined(value, args)?) {
        Some(number) => number.to_int(),
        None => digits(value).and_then(parse).or_else(|| Number::Float(to_float(value)?).to_int()),
    };
    let default = || args.given(0, "default").unwrap_or_else(|| 0.into());
    Ok(integer.map_or_else(default, |integer| Number::Int(integer).into()))
}

fn round(value: &Value, args: &Args) -> Result<Value> {
    let number = number(value, args)?;
    let digits = args.optional_integer(0, "precision")?.unwrap_or(0).clamp(-300, 300) as i32;
    let unit = 10f64.powi(digits);
    let scaled = number.to_float() * unit;
    Ok(match args.optional_text(1, "method").as_deref() {
        None | Some("common") => number.round(digits).into(),
        // Adding zero drops the sign of a negative zero, as Python's integer in between does.
        Some("ceil") => (scaled.ceil() / unit + 0.0).into(),
        Some("floor") => (scaled.floor() / unit + 0.0).into(),
        Some(other) => bail!("`round` knows `common`, `ceil` and `floor`, not `{other}`"),
    })
}

fn filesizeformat(value: &Value, args: &Args) -> Result<Value> {
    let bytes = to_float(value).map_or_else(|| number(value, args).map(Number::to_float), Ok)?;
    let binary = args.flag(0, "binary", false);
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    if bytes < base {
        return Ok(format!("{} Byte{}", bytes as i64, if bytes == 1.0 { "" } else { "s" }).into());
    }
    let power = (1..8).find(|power| bytes < base.powi(power + 1)).unwrap_or(8);
    let prefixes = if binary { "KMGTPEZY" } else { "kMGTPEZY" };
    let (prefix, unit) = (&prefixes[power as usize - 1..][..1], if binary { "iB" } else { "B" });
    Ok(format!("{:.1} {prefix}{unit}", bytes / base.powi(power)).into())
}
