//! Literals, read the way Python reads them.

use minijinja::machinery::ast::{Expr, UnaryOpKind};
use minijinja::machinery::parse_expr;

use crate::template::limits::MAX_CHAIN;
use crate::template::{Value, ValueKind, values};

/// The value of the constant written as `code`, which minijinja took for `parsed`.
pub fn constant(parsed: &Value, code: &str) -> Value {
    if parsed.kind() == ValueKind::String && code.contains('\\') {
        return unescape(code).into();
    }
    parsed.clone()
}

/// Whether Jinja would turn the expression into text while compiling.
pub fn is_constant(expression: &Expr) -> bool {
    expression.as_const().is_some()
}

/// Decodes one or more adjacent string literals. minijinja's escapes are JSON's, not Python's.
fn unescape(code: &str) -> String {
    let mut text = String::with_capacity(code.len());
    let mut quote = None;
    let mut chars = code.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (None, _) => {}
            (Some(open), _) if c == open => quote = None,
            (_, '\\') => match escape(chars.as_str()) {
                Some((decoded, rest)) => {
                    text.extend(decoded);
                    chars = rest.chars();
                }
                None => text.push('\\'),
            },
            _ => text.push(c),
        }
    }
    text
}

/// What the escape after a backslash stands for, and the code after it.
fn escape(code: &str) -> Option<(Option<char>, &str)> {
    let numeric = |start: usize, digits: usize, radix: u32| {
        let number = u32::from_str_radix(code.get(start..start + digits)?, radix).ok()?;
        Some((Some(char::from_u32(number)?), &code[start + digits..]))
    };
    let decoded = match code.chars().next()? {
        '\n' => None,
        c @ ('\\' | '\'' | '"') => Some(c),
        'a' => Some('\x07'),
        'b' => Some('\x08'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\x0b'),
        'x' => return numeric(1, 2, 16),
        'u' => return numeric(1, 4, 16),
        'U' => return numeric(1, 8, 16),
        '0'..='7' => {
            return numeric(0, code.chars().take(3).take_while(|c| c.is_digit(8)).count(), 8);
        }
        _ => return None,
    };
    Some((decoded, &code[1..]))
}

/// Python's `ast.literal_eval`.
pub fn python_literal(text: &str) -> Option<Value> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let operators = text.bytes().filter(|byte| b"+-*/%~|.([ ".contains(byte)).count();
    // Jinja's expressions are a superset, so only a text too intricate to parse safely is lost.
    (operators <= 2 * MAX_CHAIN).then(|| evaluate(&parse_expr(text).ok()?, text))?
}

fn evaluate(expression: &Expr, text: &str) -> Option<Value> {
    let all =
        |items: &[Expr]| items.iter().map(|it| evaluate(it, text)).collect::<Option<Vec<_>>>();
    match expression {
        Expr::Const(it) => {
            let code = text.get(it.span().start_offset as usize..it.span().end_offset as usize)?;
            let padded = code.starts_with('0') && code.bytes().all(|byte| byte.is_ascii_digit());
            let jinja_only =
                matches!(code, "true" | "false" | "none") || padded && it.value.is_true();
            (!jinja_only).then(|| constant(&it.value, code))
        }
        Expr::UnaryOp(it) if matches!(it.op, UnaryOpKind::Neg) => {
            values::negate(&evaluate(&it.expr, text)?).ok()
        }
        Expr::List(list) => all(&list.items).map(values::list),
        Expr::Tuple(tuple) => all(&tuple.items).map(values::tuple),
        Expr::Map(map) => Some(values::dict(all(&map.keys)?.into_iter().zip(all(&map.values)?))),
        _ => None,
    }
}
