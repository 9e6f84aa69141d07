//! One `select`: its clauses, its items, and which of them look at one row only.

use super::{AFTER_FROM, calls, functions, identifier, is_identifier};
use crate::sql::outline::{Piece, pieces};
use crate::sql::tokens::{Token, TokenKind};

/// An aggregate whose values for two sets of rows give its value for both together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Count,
    Sum,
    Min,
    Max,
}

pub struct Item {
    pub expression: Expression,
    pub name: Option<String>,
    pub fold: Option<Fold>,
    pub is_star: bool,
}

/// Tokens, with identifiers unquoted and in lower case.
pub type Expression = Vec<String>;

/// Operators that look like an alias.
const POSTFIX: [&str; 2] = ["isnull", "notnull"];

pub const TOO_MUCH: &str = "its query does more than project, filter and group one table";

#[derive(Default)]
pub struct Clauses<'a, 'b> {
    pub select: &'b [Piece<'a>],
    pub from: &'b [Piece<'a>],
    pub filter: &'b [Piece<'a>],
    pub group: &'b [Piece<'a>],
}

impl<'a, 'b> Clauses<'a, 'b> {
    pub fn of(level: &'b [Piece<'a>]) -> Result<Self, String> {
        let is_keyword = |at: &usize| {
            level[*at].is_any(&AFTER_FROM)
                || level[*at].is_any(&["from"]) && (*at < 2 || !level[at - 1].is_any(&["distinct"]))
        };
        let starts: Vec<_> = (0..level.len()).filter(is_keyword).chain([level.len()]).collect();
        let mut clauses = Self::default();
        for span in starts.windows(2) {
            let body = &level[span[0] + 1..span[1]];
            match &*identifier(&level[span[0]].first) {
                "select" if body.first().is_some_and(|first| first.is_any(&["distinct"])) => {
                    return Err("it uses `distinct`".to_owned());
                }
                "select" => clauses.select = body,
                "from" => clauses.from = body,
                "where" => clauses.filter = body,
                "group" => clauses.group = body.get(1..).unwrap_or_default(),
                // A table has no order.
                "order" => drop(row_wise(body)?),
                other => return Err(format!("it uses `{other}`")),
            }
        }
        let is_whole = starts[0] == 0 && !clauses.select.is_empty() && !clauses.from.is_empty();
        is_whole.then_some(clauses).ok_or_else(|| TOO_MUCH.to_owned())
    }
}

pub fn keys(group: &[Piece]) -> Result<Vec<Expression>, String> {
    group.split(|piece| piece.is_any(&[","])).filter(|key| !key.is_empty()).map(row_wise).collect()
}

/// The tokens of an expression that looks at one row only.
pub fn row_wise(level: &[Piece]) -> Result<Expression, String> {
    let mut all = Vec::new();
    for piece in level {
        all.push(piece.first);
        if let Some(inside) = piece.inside {
            if inside.first().is_some_and(|first| first.is_any(&["from"])) {
                return Err("it has a subquery".to_owned());
            }
            all.extend(inside.iter().copied().chain([Token { text: ")", ..piece.first }]));
        }
    }
    let starts_from = |pair: &[Token]| pair[0].text == "(" && pair[1].is_any(&["from"]);
    if all.iter().any(|token| token.is_any(&["select"])) || all.windows(2).any(starts_from) {
        return Err("it has a subquery".to_owned());
    }
    let word = all.iter().find(|token| token.is_any(&["over", "collate"])).map(|token| token.text);
    match word.or_else(|| calls(&all).find(|name| !functions::is_row_wise(name))) {
        Some(name) if Fold::named(name).is_some() => {
            Err("it computes with the result of an aggregate".to_owned())
        }
        Some(name) => Err(format!("it uses `{}`", name.to_lowercase())),
        None => {
            let spell = |token: &Token| match token.kind {
                TokenKind::Text => token.text.to_owned(),
                _ => identifier(token),
            };
            Ok(all.iter().map(spell).collect())
        }
    }
}

impl Fold {
    fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_lowercase() {
            "count" | "count_star" => Self::Count,
            "sum" => Self::Sum,
            "min" => Self::Min,
            "max" => Self::Max,
            _ => return None,
        })
    }
}

impl Item {
    pub fn of(item: &[Piece]) -> Result<Self, String> {
        let is_name = |piece: &Piece| is_identifier(&piece.first);
        let (body, name) = match item {
            [body @ .., keyword, name] if keyword.is_any(&["as"]) => (body, Some(name)),
            [_, Piece { inside: Some(_), .. }, name] if is_name(name) && !name.is_any(&POSTFIX) => {
                (&item[..2], Some(name))
            }
            [name] | [_, Piece { first: Token { text: ".", .. }, .. }, name] if is_name(name) => {
                (item, Some(name))
            }
            _ => (item, None),
        };
        let fold = match body {
            [call, arguments] => Some((call, arguments)),
            [call, arguments, filter, _] if filter.is_any(&["filter"]) => Some((call, arguments)),
            _ => None,
        };
        let fold = fold.and_then(|(call, it)| Some((Fold::named(call.first.text)?, it.inside?)));
        let expression = match fold {
            Some((fold, arguments)) => {
                let arguments = pieces(arguments);
                if arguments.first().is_some_and(|first| first.is_any(&["distinct"])) {
                    return Err("it aggregates `distinct` values".to_owned());
                }
                // `max(x, 3)` gives a list.
                if arguments.iter().any(|piece| piece.is_any(&[","])) {
                    return Err(TOO_MUCH.to_owned());
                }
                [vec![format!("{fold:?}").to_lowercase()], row_wise(&body[1..])?].concat()
            }
            None => row_wise(body)?,
        };
        let first = unqualified_start(&expression);
        Ok(Self {
            is_star: first == Some("*"),
            name: name.map(|name| identifier(&name.first)),
            fold: fold.map(|(fold, _)| fold),
            expression,
        })
    }
}

/// The first token after any `table.`.
fn unqualified_start(mut expression: &[String]) -> Option<&str> {
    while expression.get(1).is_some_and(|dot| dot == ".") {
        expression = &expression[2..];
    }
    expression.first().map(String::as_str)
}
