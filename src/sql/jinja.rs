//! The Jinja in SQL that is still being typed, found without parsing it.

use std::ops::Range;
use std::sync::LazyLock;

use fancy_regex::Regex;

/// Where each tag is. One that is not closed ends with its line, and takes the line break.
fn tags(template: &str) -> impl Iterator<Item = Range<usize>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let (start, close) = template[from..].match_indices('{').find_map(|(at, _)| {
            let close = match template.as_bytes().get(from + at + 1)? {
                b'{' => "}}",
                b'%' => "%}",
                b'#' => "#}",
                _ => return None,
            };
            Some((from + at, close))
        })?;
        let (inside, open) = (&template[start + 2..], &template[start..start + 2]);
        let closed = inside.find(close).filter(|&end| !inside[..end].contains(open));
        let length = closed.map(|end| end + 2).or(inside.find('\n').map(|end| end + 1));
        from = start + 2 + length.unwrap_or(inside.len());
        Some(start..from)
    })
}

/// SQL of the same length, in which each `{{ value }}` is one word and any other tag is blank.
pub fn mask(template: &str) -> String {
    let mut sql = String::with_capacity(template.len());
    for tag in tags(template) {
        sql += &template[sql.len()..tag.start];
        sql += &if template[tag.clone()].starts_with("{{") { "_" } else { " " }.repeat(tag.len());
    }
    let rest = &template[sql.len()..];
    sql + rest
}

/// Whether the byte `at` is inside a `{{ }}` or `{% %}` tag.
pub fn is_in_code(template: &str, at: usize) -> bool {
    tags(template).take_while(|tag| tag.start + 2 <= at).last().is_some_and(|tag| {
        let text = &template[tag.clone()];
        !text.starts_with("{#") && (at < tag.end || at == tag.end && !text.ends_with(['}', '\n']))
    })
}

/// A call of `ref`, `source` or `var`, as far as its arguments are plain text.
pub struct Call<'a> {
    pub function: &'a str,
    pub whole: Range<usize>,
    /// Without their quotes. The last may be unfinished.
    pub arguments: Vec<Range<usize>>,
}

pub fn calls(text: &str) -> impl Iterator<Item = Call<'_>> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let argument = r#"\s*\\?['"]([\w.-]*)\\?['"]?"#;
        let pattern = format!(r"(ref|source|var)\s*\({argument}(?:\s*,{argument})?");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    CALL.captures_iter(text).flatten().filter_map(|found| {
        let whole = found.get(0)?.range();
        let arguments = [2, 3].iter().filter_map(|&at| Some(found.get(at)?.range())).collect();
        let call = Call { function: found.get(1)?.as_str(), whole, arguments };
        (!text[..call.whole.start].ends_with(super::is_word)).then_some(call)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masking_keeps_every_offset() {
        assert_eq!(mask("a {{ é }} {# ' #}b {% if\nc {x}"), "a ________        b       c {x}");
    }

    #[test]
    fn a_tag_that_is_being_typed_counts_as_code() {
        assert!(is_in_code("a {{ re", 7) && is_in_code("{{ re\nfrom {{ b }}", 5));
        assert!(!is_in_code("{{ a }}", 7) && !is_in_code("{# a #}", 4));
    }
}
