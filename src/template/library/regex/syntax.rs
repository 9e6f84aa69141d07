//! From Python's syntax for regular expressions to that of `fancy_regex`.

use std::fmt::Write;

const IGNORE_CASE: i64 = 2;
const MULTILINE: i64 = 8;
const DOT_ALL: i64 = 16;
pub const UNICODE: i64 = 32;
const VERBOSE: i64 = 64;
const ASCII: i64 = 256;

pub const FLAGS: [(&str, &str, i64); 7] = [
    ("IGNORECASE", "I", IGNORE_CASE),
    ("LOCALE", "L", 4),
    ("MULTILINE", "M", MULTILINE),
    ("DOTALL", "S", DOT_ALL),
    ("UNICODE", "U", UNICODE),
    ("VERBOSE", "X", VERBOSE),
    ("ASCII", "A", ASCII),
];

/// With `whole`, a match has to reach the end of the text.
pub fn translate(pattern: &str, flags: i64, whole: bool) -> String {
    let (mut rest, flags) = leading_flags(pattern, flags);
    let mut out = String::new();
    for (flag, prefix) in [(IGNORE_CASE, "(?i)"), (MULTILINE, "(?m)"), (DOT_ALL, "(?s)")] {
        out.push_str(if flags & flag != 0 { prefix } else { "" });
    }
    out.push_str(if whole { "(?:" } else { "" });
    // Inside a character class, where its members start in `out`.
    let mut class = None;
    while let Some(c) = take(&mut rest) {
        match (c, class) {
            ('\\', _) => match take(&mut rest) {
                Some(escaped) => translate_escape(escaped, class.is_some(), flags, &mut out),
                None => out.push(c),
            },
            ('[', None) => {
                out.push('[');
                out.extend(rest.starts_with('^').then(|| take(&mut rest)).flatten());
                class = Some(out.len());
            }
            (']', Some(start)) if out.len() > start => {
                out.push(']');
                class = None;
            }
            // Python has no nested classes and no set operations.
            ('[' | ']' | '&' | '~', Some(_)) => literal(c, &mut out),
            ('-', Some(_)) if out.ends_with('-') => literal(c, &mut out),
            ('#', None) if flags & VERBOSE != 0 => {
                rest = rest.split_once('\n').map_or("", |it| it.1)
            }
            (_, None) if flags & VERBOSE != 0 && c.is_whitespace() => {}
            // Python's `$` also matches before a final line break.
            ('$', None) if flags & MULTILINE == 0 => out.push_str(r"(?=\n?\z)"),
            ('{', None) => match rest.split_once('}').filter(|(bounds, _)| is_repetition(bounds)) {
                Some((bounds, after)) => {
                    _ = write!(
                        out,
                        "{{{}{bounds}}}",
                        if bounds.starts_with(',') { "0" } else { "" }
                    );
                    rest = after;
                }
                None => literal(c, &mut out),
            },
            _ => out.push(c),
        }
    }
    out.push_str(if whole { r")\z" } else { "" });
    out
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars().flat_map(|c| special(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Moves a leading `(?im)` into the flags.
fn leading_flags(pattern: &str, flags: i64) -> (&str, i64) {
    let moved = || {
        let (letters, rest) = pattern.strip_prefix("(?")?.split_once(')')?;
        let flag =
            |c: char| FLAGS.iter().find(|it| it.1.to_lowercase().starts_with(c)).map(|it| it.2);
        Some((rest, letters.chars().try_fold(flags, |flags, c| Some(flags | flag(c)?))?))
    };
    moved().unwrap_or((pattern, flags))
}

fn translate_escape(c: char, in_class: bool, flags: i64, out: &mut String) {
    let ascii_class = match c.to_ascii_lowercase() {
        'd' => "0-9",
        'w' => "0-9A-Za-z_",
        's' => r" \t-\r",
        _ => "",
    };
    match c {
        _ if flags & ASCII != 0 && !ascii_class.is_empty() => {
            _ = write!(out, "[{}{ascii_class}]", if c.is_uppercase() { "^" } else { "" });
        }
        'Z' => out.push_str(r"\z"),
        'b' if in_class => literal('\x08', out),
        '0' => literal('\0', out),
        _ if c.is_ascii_alphanumeric() => out.extend(['\\', c]),
        _ => literal(c, out),
    }
}

fn is_repetition(bounds: &str) -> bool {
    !bounds.is_empty() && bounds.replacen(',', "", 1).bytes().all(|byte| byte.is_ascii_digit())
}

fn literal(c: char, out: &mut String) {
    _ = write!(out, "\\x{{{:x}}}", u32::from(c));
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}
