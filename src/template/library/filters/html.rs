//! Filters for HTML and URLs.

use std::fmt::Write;

use crate::diagnostic::Result;
use crate::template::library::Filter;
use crate::template::limits::check_text;
use crate::template::values::{collect, entries, join, text, to_text, unpack};
use crate::template::{Args, Value, ValueKind};

const ENTITIES: [(&str, &str); 5] =
    [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&#34;"), ("'", "&#39;")];

pub const FILTERS: &[(&str, Filter)] = &[
    ("safe", |it, _| Ok(Value::from_safe_string(to_text(it)))),
    ("escape e", |it, _| if it.is_safe() { Ok(it.clone()) } else { escape(&text(it)) }),
    ("forceescape", |it, _| escape(&text(it))),
    ("striptags", striptags),
    ("urlencode", urlencode),
    ("urlize", urlize),
    ("xmlattr", |it, args| {
        let mut attributes = Vec::new();
        for (key, value) in entries(it)? {
            if !value.is_none() && !value.is_undefined() {
                attributes.push(format!(
                    " {}=\"{}\"",
                    escape(&text(&key))?,
                    escape(&text(&value))?
                ));
            }
        }
        let joined = join("", attributes.into_iter().map(Value::from))?;
        Ok(if args.flag(0, "autospace", true) { joined } else { text(&joined).trim_start().into() })
    }),
];

fn escape(text: &str) -> Result<Value> {
    let escaped =
        ENTITIES.iter().fold(text.to_owned(), |text, (raw, name)| text.replace(raw, name));
    check_text(escaped.len())?;
    Ok(Value::from_safe_string(escaped))
}

fn striptags(value: &Value, _: &Args) -> Result<Value> {
    let strip = |text: &str, open: &str, close: &str| {
        let (mut kept, mut rest) = (String::new(), text);
        while let Some((before, inside)) = rest.split_once(open)
            && let Some((_, after)) = inside.split_once(close)
        {
            kept.push_str(before);
            rest = after;
        }
        kept + rest
    };
    let stripped = strip(&strip(&text(value), "<!--", "-->"), "<", ">");
    let spaced = stripped.split_whitespace().collect::<Vec<_>>().join(" ").replace("&quot;", "\"");
    Ok(ENTITIES.iter().rev().fold(spaced, |text, (raw, name)| text.replace(name, raw)).into())
}

fn urlencode(value: &Value, _: &Args) -> Result<Value> {
    let quote = |value: &Value, in_query: bool| {
        let mut quoted = String::new();
        for byte in text(value).bytes() {
            match byte {
                b' ' if in_query => quoted.push('+'),
                b'/' if !in_query => quoted.push('/'),
                _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => {
                    quoted.push(byte.into())
                }
                _ => _ = write!(quoted, "%{byte:02X}"),
            }
        }
        quoted
    };
    let pair = |pair: &Value| unpack(pair, 2).map(|it| (it[0].clone(), it[1].clone()));
    let pairs = match value.kind() {
        ValueKind::Map => entries(value)?,
        ValueKind::Seq => collect(value)?.iter().map(pair).collect::<Result<_>>()?,
        _ => return join("", [Value::from(quote(value, false))]),
    };
    join(
        "&",
        pairs.iter().map(|(k, v)| Value::from(format!("{}={}", quote(k, true), quote(v, true)))),
    )
}

/// Links the words that start with `http://`, `https://` or `www.`.
fn urlize(value: &Value, args: &Args) -> Result<Value> {
    let longest = args.optional_count(0, "trim_url_limit")?.unwrap_or(usize::MAX);
    let rel = if args.flag(1, "nofollow", false) { "nofollow noopener" } else { "noopener" };
    let target =
        args.optional_text(2, "target").map(|it| format!(" target=\"{it}\"")).unwrap_or_default();
    let link = |word: &str| {
        let (before, rest) = word.split_at(word.len() - word.trim_start_matches('(').len());
        let (url, after) = rest.split_at(rest.trim_end().trim_end_matches(['.', ',', ')']).len());
        let scheme = match url {
            _ if url.starts_with("http://") || url.starts_with("https://") => "",
            _ if url.starts_with("www.") => "https://",
            _ => return Value::from(word),
        };
        let cut = url.char_indices().nth(longest);
        let label = cut.map_or_else(|| url.to_owned(), |(end, _)| format!("{}...", &url[..end]));
        format!("{before}<a href=\"{scheme}{url}\" rel=\"{rel}\"{target}>{label}</a>{after}").into()
    };
    join("", text(&escape(&text(value))?).split_inclusive(char::is_whitespace).map(link))
}
