//! The methods of `str`.

use super::format::str_format;
use super::sequence::clamp_index;
use super::{Kind, collect, dict, entries, item, join, list, to_text, tuple, type_name};
use crate::diagnostic::Result;
use crate::template::limits::{check_items, check_text, push_text, repeat_text};
use crate::template::{Args, Value};

pub const METHODS: &str = "capitalize casefold center count encode endswith expandtabs find \
    format format_map index isalnum isalpha isascii isdecimal isdigit isidentifier islower \
    isnumeric isprintable isspace istitle isupper join ljust lower lstrip maketrans partition \
    removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split \
    splitlines startswith strip swapcase title translate upper zfill";

pub fn string_method(text: &str, name: &str, args: &Args) -> Result<Option<Value>> {
    let all = |test: fn(char) -> bool| Value::from(!text.is_empty() && text.chars().all(test));
    let has = |test: fn(char) -> bool| text.chars().any(test);
    Ok(Some(match name {
        "lower" => text.to_lowercase().into(),
        "upper" => text.to_uppercase().into(),
        "casefold" => {
            text.to_uppercase().chars().flat_map(char::to_lowercase).collect::<String>().into()
        }
        "capitalize" => recase(text, |before, _| before.is_none()).into(),
        "title" => title(text).into(),
        "swapcase" => recase(text, |_, c| c.is_lowercase()).into(),

        "isalnum" => all(char::is_alphanumeric),
        "isalpha" => all(char::is_alphabetic),
        "isdecimal" | "isdigit" => all(|c| c.is_ascii_digit()),
        "isnumeric" => all(char::is_numeric),
        "isspace" => all(char::is_whitespace),
        "isascii" => text.is_ascii().into(),
        "isprintable" => (!has(|c| c.is_control() || c.is_whitespace() && c != ' ')).into(),
        "isidentifier" if text.starts_with(char::is_numeric) => false.into(),
        "isidentifier" => all(|c| c.is_alphanumeric() || c == '_'),
        "islower" => (has(char::is_lowercase) && !has(char::is_uppercase)).into(),
        "isupper" => (has(char::is_uppercase) && !has(char::is_lowercase)).into(),
        "istitle" => (has(char::is_uppercase) && title(text) == text).into(),

        "strip" | "lstrip" | "rstrip" => {
            let chars = args.optional_text(0, "chars");
            let strips = |c: char| chars.as_ref().map_or(c.is_whitespace(), |it| it.contains(c));
            let text = if name == "rstrip" { text } else { text.trim_start_matches(strips) };
            if name == "lstrip" { text } else { text.trim_end_matches(strips) }.into()
        }
        "removeprefix" => text.strip_prefix(&string(args, 0, "prefix")?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(&string(args, 0, "suffix")?).unwrap_or(text).into(),
        "center" | "ljust" | "rjust" | "zfill" => pad(text, name, args)?.into(),
        "expandtabs" => expand_tabs(text, args.optional_count(0, "tabsize")?.unwrap_or(8))?.into(),

        "startswith" | "endswith" | "count" | "find" | "rfind" | "index" | "rindex" => {
            search(text, name, args)?
        }
        "split" | "rsplit" => strings(split(text, name == "rsplit", args)?)?,
        "splitlines" => strings(lines(text, args.flag(0, "keepends", false)))?,
        "partition" | "rpartition" => {
            let separator = separator(args)?;
            let (found, missing) = match name {
                "partition" => (text.split_once(&separator), [text, "", ""]),
                _ => (text.rsplit_once(&separator), ["", "", text]),
            };
            tuple(
                found
                    .map_or(missing, |(before, after)| [before, &separator, after])
                    .map(Value::from),
            )
        }
        "join" => join(text, collect(&args.required(0, "items")?)?)?,
        "replace" => {
            let (old, new) = (string(args, 0, "old")?, string(args, 1, "new")?);
            let most = limit(args, 2, "count")?;
            if new.len() > old.len() {
                let count = text.matches(&old).take(most).count();
                check_text(count.saturating_mul(new.len() - old.len()).saturating_add(text.len()))?;
            }
            text.replacen(&old, &new, most).into()
        }
        "maketrans" => translation_table(args)?,
        "translate" => translate(text, &args.required(0, "table")?)?.into(),
        "format" => str_format(text, args)?.into(),
        "format_map" => {
            let entries = entries(&args.required(0, "mapping")?)?.into_iter();
            let named = entries.map(|(key, value)| (to_text(&key), value)).collect();
            str_format(text, &Args { named, ..Args::default() })?.into()
        }
        "encode" => Value::from_bytes(text.into()),
        "decode" => text.into(),
        _ => return Ok(None),
    }))
}

fn string(args: &Args, index: usize, name: &str) -> Result<String> {
    let value = args.required(index, name)?;
    match value.as_str() {
        Some(text) => Ok(text.to_owned()),
        None => bail!("`{name}` of `{}` must be a str, not {}", args.name, type_name(&value)),
    }
}

fn separator(args: &Args) -> Result<String> {
    let separator = string(args, 0, "sep")?;
    if separator.is_empty() {
        bail!("`{}` needs a separator that is not empty", args.name);
    }
    Ok(separator)
}

/// A number of times, where a negative one means no limit.
fn limit(args: &Args, index: usize, name: &str) -> Result<usize> {
    Ok(args.optional_integer(index, name)?.and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX))
}

fn strings(parts: Vec<&str>) -> Result<Value> {
    check_items(parts.len())?;
    Ok(list(parts.into_iter().map(Value::from)))
}

/// Raises the characters that `raises` picks, given the one before, and lowers the others.
fn recase(text: &str, raises: impl Fn(Option<char>, char) -> bool) -> String {
    let (mut out, mut before) = (String::with_capacity(text.len()), None);
    for c in text.chars() {
        if raises(before.replace(c), c) {
            out.extend(c.to_uppercase());
        } else {
            out.extend(c.to_lowercase());
        }
    }
    out
}

fn title(text: &str) -> String {
    recase(text, |before, _| !before.is_some_and(|c| c.is_lowercase() || c.is_uppercase()))
}

fn pad(text: &str, name: &str, args: &Args) -> Result<String> {
    let width = args.count(0, "width")?;
    let missing = width.saturating_sub(text.chars().count());
    let fill = args.optional_text(1, "fillchar").unwrap_or_else(|| " ".into());
    let before = match name {
        "zfill" => {
            let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
            return Ok([sign, &repeat_text("0", missing)?, digits].concat());
        }
        "ljust" => 0,
        "rjust" => missing,
        _ => missing / 2 + (missing & width & 1),
    };
    Ok([&repeat_text(&fill, before)?, text, &repeat_text(&fill, missing - before)?].concat())
}

fn expand_tabs(text: &str, size: usize) -> Result<String> {
    let (mut out, mut column) = (String::new(), 0);
    for c in text.chars() {
        if c == '\t' {
            let spaces = size - usize::checked_rem(column, size).unwrap_or(0);
            push_text(&mut out, &repeat_text(" ", spaces)?)?;
            column += spaces;
        } else {
            out.push(c);
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(out)
}

/// The methods that look for something between an optional start and end.
fn search(text: &str, name: &str, args: &Args) -> Result<Value> {
    let offset = |index: i64| {
        let index = clamp_index(index, text.chars().count());
        text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset)
    };
    let start = args.optional_integer(1, "start")?.map_or(0, offset);
    let end = args.optional_integer(2, "end")?.map_or(text.len(), offset);
    let window = text.get(start..end).unwrap_or_default();
    if name.ends_with("with") {
        let wanted = args.required(0, "affix")?;
        let affixes = match Kind::of(&wanted) {
            Some(_) => collect(&wanted)?.iter().map(to_text).collect(),
            None => vec![string(args, 0, "affix")?],
        };
        let fits = |it: &String| {
            if name == "endswith" { window.ends_with(it) } else { window.starts_with(it) }
        };
        return Ok(affixes.iter().any(fits).into());
    }
    let wanted = string(args, 0, "sub")?;
    let found = match name {
        "count" => return Ok(window.matches(&wanted).count().into()),
        "find" | "index" => window.find(&wanted),
        _ => window.rfind(&wanted),
    };
    match found {
        Some(found) => Ok(text[..start + found].chars().count().into()),
        None if name.ends_with("find") => Ok((-1).into()),
        None => bail!("`{wanted}` is not in the text"),
    }
}

fn split<'a>(text: &'a str, backwards: bool, args: &Args) -> Result<Vec<&'a str>> {
    let most = limit(args, 1, "maxsplit")?;
    let mut parts = Vec::new();
    if args.get(0, "sep").is_some() {
        let (separator, pieces) = (separator(args)?, most.saturating_add(1));
        if backwards {
            parts.extend(text.rsplitn(pieces, &separator));
        } else {
            parts.extend(text.splitn(pieces, &separator));
        }
    } else {
        let mut rest = text;
        loop {
            rest = if backwards { rest.trim_end() } else { rest.trim_start() };
            let cut = match backwards {
                _ if parts.len() == most => None,
                true => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
                false => rest.split_once(char::is_whitespace),
            };
            let Some((word, remaining)) = cut else { break };
            parts.push(word);
            rest = remaining;
        }
        parts.extend(Some(rest).filter(|rest| !rest.is_empty()));
    }
    if backwards {
        parts.reverse();
    }
    Ok(parts)
}

/// Python's `splitlines`.
pub fn lines(mut text: &str, keep_ends: bool) -> Vec<&str> {
    let breaks =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (at, found) = text.match_indices(breaks).next().unwrap_or((text.len(), ""));
        let end = at + if text[at..].starts_with("\r\n") { 2 } else { found.len() };
        lines.push(&text[..if keep_ends { end } else { at }]);
        text = &text[end..];
    }
    lines
}

fn translation_table(args: &Args) -> Result<Value> {
    let code = |c: char| Value::from(u32::from(c));
    let Some(to) = args.optional_text(1, "to") else {
        let key =
            |key: Value| key.as_str().and_then(|it| it.chars().next()).map_or(key.clone(), code);
        return Ok(dict(
            entries(&args.required(0, "from")?)?.into_iter().map(|(k, v)| (key(k), v)),
        ));
    };
    let (from, removed) =
        (args.text(0, "from")?, args.optional_text(2, "remove").unwrap_or_default());
    let replaced = from.chars().map(code).zip(to.chars().map(code));
    Ok(dict(replaced.chain(removed.chars().map(|c| (code(c), ().into())))))
}

fn translate(text: &str, table: &Value) -> Result<String> {
    let mut out = String::new();
    for c in text.chars() {
        let replacement = item(table, &u32::from(c).into());
        match replacement.as_str() {
            Some(text) => push_text(&mut out, text)?,
            None if replacement.is_undefined() => out.push(c),
            None => out.extend(u32::try_from(replacement).ok().and_then(char::from_u32)),
        }
    }
    Ok(out)
}
