//! A forgiving SQL lexer: an unclosed string or comment runs to the end.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    /// A quoted identifier.
    Quoted,
    Text,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.text.eq_ignore_ascii_case(keyword))
    }
}

/// Every token but comments and white space.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut comments_nest) = (0, true);
    std::iter::from_fn(move || {
        while at < sql.len() {
            let (kind, length) = next(&sql[at..], &mut comments_nest);
            let start = at;
            at += length;
            if let Some(kind) = kind {
                return Some(Token { kind, text: &sql[start..at], start });
            }
        }
        None
    })
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The kind and length of what `rest` starts with. Comments and white space have no kind.
fn next(rest: &str, comments_nest: &mut bool) -> (Option<TokenKind>, usize) {
    let until = |from: usize, end: &str| {
        rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
    };
    let first = rest.chars().next().unwrap_or_default();
    match first {
        '-' if rest.starts_with("--") => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => {
            // Trino's do not nest. What has no end if they do is read that way, and what has none
            // either way is a token, so that the engine is asked about it and nothing is skipped.
            let nested = comments_nest.then(|| nested_comment(rest.as_bytes())).flatten();
            *comments_nest = nested.is_some();
            match nested.or_else(|| rest[2..].find("*/").map(|at| at + 4)) {
                Some(length) => (None, length),
                None => (Some(TokenKind::Text), rest.len()),
            }
        }
        '\'' => (Some(TokenKind::Text), until(1, "'")),
        '"' => (Some(TokenKind::Quoted), until(1, "\"")),
        'e' | 'E' if rest[1..].starts_with('\'') => {
            (Some(TokenKind::Text), escape_string(rest.as_bytes()))
        }
        '$' => match rest[1..].find(|c| !is_word(c)).filter(|at| rest[at + 1..].starts_with('$')) {
            Some(at) => (Some(TokenKind::Text), until(at + 2, &rest[..at + 2])),
            None => (Some(TokenKind::Symbol), 1),
        },
        c if is_word(c) => {
            (Some(TokenKind::Word), rest.find(|c| !is_word(c) && c != '$').unwrap_or(rest.len()))
        }
        c => ((!c.is_whitespace()).then_some(TokenKind::Symbol), c.len_utf8()),
    }
}

fn nested_comment(bytes: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (2, 1);
    while at < bytes.len() && depth > 0 {
        (at, depth) = match &bytes[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    (depth == 0).then_some(at)
}

fn escape_string(bytes: &[u8]) -> usize {
    let mut at = 2;
    while at < bytes.len() {
        match &bytes[at..] {
            [b'\\', ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return at + 1,
            _ => at += 1,
        }
    }
    bytes.len()
}
