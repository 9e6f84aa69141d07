//! Filters on text. Each takes any value, as it would be printed.

use crate::diagnostic::Result;
use crate::template::library::Filter;
use crate::template::limits::{push_text, repeat_text};
use crate::template::values::{
    dict, join, lines, pretty, printf, string_method, text, to_text, tuple,
};
use crate::template::{Args, Value};

pub const FILTERS: &[(&str, Filter)] = &[
    ("string", |it, _| Ok(text(it).into())),
    ("lower upper capitalize", |it, args| via_method(it, &args.name, args)),
    ("trim", |it, args| via_method(it, "strip", args)),
    ("replace", |it, args| {
        let (old, new) = (args.text(0, "old")?, args.text(1, "new")?);
        let positional = vec![old.into(), new.into(), args.get(2, "count").into()];
        via_method(it, "replace", &Args { positional, ..args.clone() })
    }),
    ("center", |it, args| {
        let positional = vec![args.get(0, "width").unwrap_or_else(|| 80.into())];
        via_method(it, "center", &Args { positional, ..args.clone() })
    }),
    ("title", title),
    ("format", |it, args| {
        let operand = match args.named.is_empty() {
            true => tuple(args.positional.clone()),
            false => dict(args.named.clone()),
        };
        printf(&text(it), &operand).map(Value::from)
    }),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("wordcount", |it, _| {
        let text = text(it);
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        Ok(words.filter(|word| !word.is_empty()).count().into())
    }),
    ("pprint", |it, _| Ok(pretty(it).into())),
];

fn via_method(value: &Value, name: &str, args: &Args) -> Result<Value> {
    string_method(&text(value), name, args).map(Value::from)
}

/// Unlike `str.title`, this starts a word only after a space, a hyphen or an opening bracket.
fn title(value: &Value, args: &Args) -> Result<Value> {
    let text = text(value);
    let words = text.split_inclusive(|c: char| c.is_whitespace() || "-({[<".contains(c));
    let words = words.map(|word| via_method(&word.into(), "capitalize", args));
    join("", words.collect::<Result<Vec<_>>>()?)
}

fn indent(value: &Value, args: &Args) -> Result<Value> {
    let margin = match args.get(0, "width").as_ref().and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => repeat_text(" ", args.optional_count(0, "width")?.unwrap_or(4))?,
    };
    let (first, blank) = (args.flag(1, "first", false), args.flag(2, "blank", false));
    let mut out = String::new();
    for (index, line) in lines(&(to_text(value) + "\n"), false).into_iter().enumerate() {
        let indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.push_str(if index > 0 { "\n" } else { "" });
        push_text(&mut out, if indented { &margin } else { "" })?;
        push_text(&mut out, line)?;
    }
    Ok(out.into())
}

fn truncate(value: &Value, args: &Args) -> Result<Value> {
    let length = args.optional_count(0, "length")?.unwrap_or(255);
    let end = args.optional_text(2, "end").unwrap_or_else(|| "...".into());
    let leeway = args.optional_count(3, "leeway")?.unwrap_or(5);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        bail!("`truncate` cannot fit `{end}` into {length} characters");
    };
    let text = text(value);
    if text.chars().count() <= length.saturating_add(leeway) {
        return Ok(value.clone());
    }
    let kept: String = text.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').filter(|_| !args.flag(1, "killwords", false));
    Ok([whole_words.map_or(&*kept, |(before, _)| before), &end].concat().into())
}

fn wordwrap(value: &Value, args: &Args) -> Result<Value> {
    let width = args.optional_count(0, "width")?.unwrap_or(79).max(1);
    let break_long_words = args.flag(1, "break_long_words", true);
    let break_on_hyphens = args.flag(3, "break_on_hyphens", true);
    let mut wrapped = Vec::new();
    for paragraph in lines(&text(value), false) {
        let (mut line, mut used) = (String::new(), 0);
        for word in paragraph.split_inclusive(|c| c == ' ' || break_on_hyphens && c == '-') {
            let length = word.trim_end().chars().count();
            let splits = break_long_words && length > width;
            let mut starts_line = used > 0 && length > 0 && used + length > width && !splits;
            for c in word.chars() {
                if std::mem::take(&mut starts_line) || splits && used >= width && c != ' ' {
                    wrapped.push(Value::from(std::mem::take(&mut line).trim_end()));
                    used = 0;
                }
                line.push(c);
                used += 1;
            }
        }
        wrapped.push(line.trim_end().into());
    }
    join(args.optional_text(2, "wrapstring").as_deref().unwrap_or("\n"), wrapped)
}
