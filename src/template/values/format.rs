//! `%` formatting and `str.format`. The fields are resolved here, and minijinja lays each one out.

use minijinja::formatting::{self, FormatStyle};

use super::temporal::Temporal;
use super::{Kind, Number, cast, collect, item, repr, text, type_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::{MAX_FIELD, push_text};
use crate::template::{Args, Value, ValueKind};

/// `format % operand`
pub fn printf(format: &str, operand: &Value) -> Result<String> {
    let is_tuple = Kind::of(operand) == Some(Kind::Tuple) && !super::table::is_agate(operand);
    let mut values = if is_tuple { collect(operand)? } else { vec![operand.clone()] }.into_iter();
    let (mut out, mut rest) = (String::new(), format);
    while let Some((literal, field)) = rest.split_once('%') {
        push_text(&mut out, literal)?;
        let keyed = field.strip_prefix('(').and_then(|field| field.split_once(')'));
        let field = keyed.map_or(field, |(_, field)| field);
        let (flags, field) =
            field.split_at(field.find(|c| !"#0- +.*123456789".contains(c)).unwrap_or(field.len()));
        let mut chars = field.trim_start_matches(['h', 'l', 'L']).chars();
        let Some(conversion) = chars.next() else {
            bail!("`{format}` ends in the middle of a `%`")
        };
        rest = chars.as_str();
        if conversion == '%' {
            out.push('%');
            continue;
        }
        let mut next = || {
            values.next().ok_or_else(|| Diagnostic::error(format!("too few values for `{format}`")))
        };
        let mut flags = flags.to_owned();
        while flags.contains('*') {
            flags = flags.replacen('*', &next()?.as_i64().unwrap_or(0).to_string(), 1);
        }
        let value = match keyed {
            Some((key, _)) => field_value(operand, &key.into())?,
            None => next()?,
        };
        let (conversion, value) = match (conversion, Number::of(&value)) {
            ('s', _) => ('s', text(&value).into()),
            ('r' | 'a', _) => ('s', repr(&value).into()),
            ('c', _) => ('c', value),
            ('d' | 'i' | 'u', Some(number)) => ('d', number.to_int().into()),
            (_, Some(number)) => (conversion, primitive(number)),
            (_, None) => bail!("`%{conversion}` needs a number, not {}", type_name(&value)),
        };
        push_text(
            &mut out,
            &lay_out(FormatStyle::Printf, &format!("%{flags}{conversion}"), value)?,
        )?;
    }
    if values.next().is_some()
        && (is_tuple || operand.as_object().is_none() && !operand.is_undefined())
    {
        bail!("too many values for `{format}`");
    }
    push_text(&mut out, rest)?;
    Ok(out)
}

/// `format.format(...)`
pub fn str_format(format: &str, args: &Args) -> Result<String> {
    Fields { args, next: 0 }.expand(format, true)
}

struct Fields<'a> {
    args: &'a Args,
    /// The argument that the next `{}` stands for.
    next: usize,
}

impl Fields<'_> {
    fn expand(&mut self, format: &str, may_nest: bool) -> Result<String> {
        let (mut out, mut rest) = (String::new(), format);
        while let Some(brace) = rest.find(['{', '}']) {
            push_text(&mut out, &rest[..brace])?;
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let mut depth = 0;
            let end = rest.find(|c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                depth <= 0
            });
            let Some(end @ 1..) = end else { bail!("unmatched brace in `{format}`") };
            push_text(&mut out, &self.field(&rest[1..end], may_nest)?)?;
            rest = &rest[end + 1..];
        }
        push_text(&mut out, rest)?;
        Ok(out)
    }

    /// `name.attribute[index]!conversion:spec`
    fn field(&mut self, field: &str, may_nest: bool) -> Result<String> {
        let (path, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = path.split_once('!').unwrap_or((path, ""));
        let mut steps = path.split(['.', '[']).map(|step| step.trim_end_matches(']'));
        let argument = match steps.next().unwrap_or_default() {
            "" => {
                self.next += 1;
                self.args.positional.get(self.next - 1)
            }
            name => self.args.passed(name.parse().unwrap_or(usize::MAX), name),
        };
        let Some(argument) = argument else { bail!("`format` has no value for `{{{path}}}`") };
        let value = steps.try_fold(argument.clone(), |value, step| {
            field_value(&value, &step.parse::<i64>().map_or_else(|_| step.into(), Value::from))
        })?;
        let value = match conversion {
            "" => value,
            "s" => text(&value).into(),
            "r" | "a" => repr(&value).into(),
            _ => bail!("unknown conversion `!{conversion}`"),
        };
        let spec = if may_nest { self.expand(spec, false)? } else { spec.to_owned() };
        if spec.is_empty() {
            return Ok(text(&value).into_owned());
        }
        if let Some(temporal) = cast::<Temporal>(&value) {
            return temporal.strftime(&spec);
        }
        let value = Number::of(&value).map_or_else(|| text(&value).into(), primitive);
        lay_out(FormatStyle::StrFormat, &format!("{{:{spec}}}"), value)
    }
}

fn field_value(container: &Value, key: &Value) -> Result<Value> {
    let value = item(container, key);
    let present = || container.as_object().is_some_and(|it| it.get_value(key).is_some());
    if value.is_undefined() && container.kind() == ValueKind::Map && !present() {
        bail!("there is no {} to format", repr(key));
    }
    Ok(value)
}

fn primitive(number: Number) -> Value {
    match number {
        Number::Decimal(decimal) => decimal.to_float().into(),
        _ => number.into(),
    }
}

fn lay_out(style: FormatStyle, field: &str, value: Value) -> Result<String> {
    for size in field.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()) {
        if size.parse().unwrap_or(usize::MAX) > MAX_FIELD {
            bail!("a width or precision cannot be more than {MAX_FIELD}");
        }
    }
    formatting::format(style, field, &[value]).map_err(|error| {
        Diagnostic::error(format!(
            "cannot format `{field}`: {}",
            error.detail().unwrap_or_default()
        ))
    })
}
