//! What a query reads, and whether rows that are added to it can be worked on by themselves.
//!
//! Both answers err on the safe side. A refusal is a reason, worded to follow "because".

mod chain;
mod functions;
mod select;

use std::ops::Range;

pub use self::chain::{Chain, Output};
pub use self::select::Fold;
use super::outline::{Piece, pieces};
use super::tokens::{Token, TokenKind, tokens};

const AFTER_FROM: [&str; 13] = [
    "where",
    "group",
    "having",
    "qualify",
    "window",
    "order",
    "limit",
    "offset",
    "fetch",
    "select",
    "union",
    "except",
    "intersect",
];

/// A relation as a query names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub written: String,
    /// Without their quotes.
    pub parts: Vec<String>,
}

impl Name {
    /// Reads text that is nothing but a name, such as `raw."Orders"`.
    pub fn parse(text: &str) -> Option<Self> {
        let all: Vec<_> = tokens(text).collect();
        let level = pieces(&all);
        let (name, _, rest) = leading_name(text, &level)?;
        (rest.is_empty() && name.parts.len() <= 3).then_some(name)
    }
}

/// The relations that a query reads, unless its result can change while they stay as they are.
pub fn inputs(sql: &str) -> Result<Vec<Name>, String> {
    let all: Vec<_> = tokens(sql).collect();
    if let Some(word) = all.iter().find(|token| token.is_any(&functions::UNSTEADY)) {
        return Err(format!("it uses `{}`", word.text.to_lowercase()));
    }
    if all.windows(2).any(|pair| pair[0].is_any(&["using"]) && pair[1].is_any(&["sample"])) {
        return Err("it takes a sample".to_owned());
    }
    if let Some(name) = calls(&all).find(|name| !functions::is_steady(name)) {
        return Err(format!("it calls `{name}`, which may depend on more than tables"));
    }
    let mut found = Vec::new();
    gather(sql, &pieces(&all), Vec::new(), false, &mut found)?;
    Ok(found)
}

/// What `drop` statements name, of these kinds: `table`, say.
pub fn dropped(sql: &str, kinds: &[&str]) -> Vec<Name> {
    let mut dropped = Vec::new();
    for statement in super::statements(sql) {
        if let [drop, kind, rest @ ..] = &pieces(&statement)[..]
            && drop.is_any(&["drop"])
            && kind.is_any(kinds)
        {
            let skipped = rest.iter().take_while(|it| it.is_any(&["if", "exists"])).count();
            let names = rest[skipped..].split(|piece| piece.is_any(&[","]));
            dropped.extend(names.filter_map(|name| Some(leading_name(sql, name)?.0)));
        }
    }
    dropped
}

/// The query of a `create view` that does not rename its columns.
pub fn view_body(statement: &str) -> Option<&str> {
    let head = tokens(statement).find(|token| token.is_any(&["as", "("]))?;
    (head.text != "(").then(|| statement[head.end()..].trim().trim_end_matches(';'))
}

/// The words before brackets, but for types and aliases. An engine quotes some when it prints a
/// view.
fn calls<'a>(all: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    let is_call = move |at: &usize| {
        matches!(all[*at].kind, TokenKind::Word | TokenKind::Quoted)
            && all.get(at + 1).is_some_and(|next| next.text == "(")
            && !at.checked_sub(1).is_some_and(|before| all[before].is_any(&["as", "with"]))
    };
    (0..all.len()).filter(is_call).map(|at| all[at].text.trim_matches('"'))
}

/// A level that starts `in_from` is a join in brackets.
fn gather(
    sql: &str,
    level: &[Piece],
    mut ctes: Vec<String>,
    mut in_from: bool,
    found: &mut Vec<Name>,
) -> Result<(), String> {
    let (own, level) = split_ctes(level)?;
    for (name, body) in own {
        gather(sql, &pieces(body), ctes.clone(), false, found)?;
        ctes.push(name);
    }
    if let Some(word) = level.first().filter(|it| {
        it.is_any(&["table", "pivot", "unpivot", "summarize", "describe", "show", "pivot_wider"])
    }) {
        return Err(format!("it uses `{}`", word.first.text.to_lowercase()));
    }
    // Elsewhere `from` is part of a call, as in `extract(year from day)`.
    let is_query = level.first().is_some_and(|first| first.is_any(&["from"]))
        || level.iter().any(|piece| piece.is_any(&["select"]));
    let mut wants_relation = in_from && !is_query;
    for (at, piece) in level.iter().enumerate() {
        if let Some(inside) = piece.inside {
            gather(sql, &pieces(inside), ctes.clone(), wants_relation, found)?;
        } else if wants_relation && !piece.is_any(&["lateral", "values", "only"]) {
            let (name, _, rest) = leading_name(sql, &level[at..]).ok_or("it reads files")?;
            let is_call = rest.first().is_some_and(|next| next.inside.is_some());
            let is_cte = matches!(&name.parts[..], [only] if ctes.contains(&only.to_lowercase()));
            if !is_call && !is_cte && !found.contains(&name) {
                found.push(name);
            }
        }
        let compares = at > 0 && level[at - 1].is_any(&["distinct"]);
        let opens = is_query && piece.is_any(&["from"]) && !compares;
        in_from = opens || in_from && !piece.is_any(&AFTER_FROM) && !piece.is_any(&["values"]);
        wants_relation = opens
            || in_from && piece.is_any(&["join", ","])
            || wants_relation && piece.is_any(&["lateral", "only"]);
    }
    Ok(())
}

type Ctes<'a> = Vec<(String, &'a [Token<'a>])>;

/// A query's common table expressions by their names in lower case, and what follows them.
fn split_ctes<'a, 'b>(level: &'b [Piece<'a>]) -> Result<(Ctes<'a>, &'b [Piece<'a>]), String> {
    let (mut ctes, mut rest) = (Vec::new(), level);
    let mut lead = "with";
    while rest.first().is_some_and(|piece| piece.is_any(&[lead])) {
        let skipped = |piece: &&Piece| piece.is_any(&["not", "materialized"]);
        let body = 3 + rest.iter().skip(3).take_while(skipped).count();
        match (rest, rest.get(body).and_then(|piece| piece.inside)) {
            ([_, name, keyword, ..], Some(inside)) if keyword.is_any(&["as"]) => {
                ctes.push((identifier(&name.first), inside));
            }
            _ => return Err("its `with` is recursive or renames columns".to_owned()),
        }
        (rest, lead) = (&rest[body + 1..], ",");
    }
    Ok((ctes, rest))
}

fn is_identifier(token: &Token) -> bool {
    token.kind == TokenKind::Quoted
        || token.kind == TokenKind::Word && !token.text.starts_with(|c: char| c.is_ascii_digit())
}

/// Without quotes, and in lower case.
fn identifier(token: &Token) -> String {
    token.text.trim_matches('"').to_lowercase()
}

/// The dotted name that `level` starts with, where it stands, and what follows it.
fn leading_name<'a, 'b>(
    sql: &str,
    level: &'b [Piece<'a>],
) -> Option<(Name, Range<usize>, &'b [Piece<'a>])> {
    let (mut parts, mut at) = (Vec::new(), 0);
    loop {
        let start = level.get(at).filter(|piece| is_identifier(&piece.first))?.span.start;
        // A doubled quote reads as the end of one token and the start of the next.
        while level.get(at + 1).is_some_and(|next| {
            [&level[at], next].iter().all(|piece| piece.first.kind == TokenKind::Quoted)
                && next.span.start == level[at].span.end
        }) {
            at += 1;
        }
        let text = &sql[start..level[at].span.end];
        parts.push(match text.strip_prefix('"') {
            Some(quoted) => quoted.strip_suffix('"')?.replace("\"\"", "\""),
            None => text.to_owned(),
        });
        if !level.get(at + 1).is_some_and(|next| next.is_any(&["."])) {
            let span = level[0].span.start..level[at].span.end;
            let name = Name { written: sql[span.clone()].to_owned(), parts };
            return Some((name, span, &level[at + 1..]));
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(sql: &str) -> String {
        let names = |names: Vec<Name>| names.iter().map(|it| it.parts.join("/")).collect();
        inputs(sql).map_or_else(|why| vec![why], names).join(" ")
    }

    #[test]
    fn inputs_are_found_at_any_depth() {
        for (sql, expected) in [
            (r#"select 1 from "d"."a""b" x, c left join s.e using (k)"#, r#"d/a"b c s/e"#),
            ("with a as (select * from a), b as (from a) select * from b, c", "a c"),
            ("select extract(year from d), a is distinct from b, c from t order by a, b", "t"),
            (
                "select (select max(x) from u) from ((a join b on (a.k = b.k)) join c on true)",
                "u a b c",
            ),
            ("from a where x in (select y from b) union all (select 1, 2 from c)", "a b c"),
            ("select * from (values (1), (2)) as v(n), range(3), lateral (select 1 from z)", "z"),
        ] {
            assert_eq!(read(sql), expected, "{sql}");
        }
    }

    #[test]
    fn what_changes_by_itself_is_refused() {
        for (sql, expected) in [
            ("select * from t where day = CURRENT_DATE", "it uses `current_date`"),
            ("select random() from t", "it calls `random`, which may depend on more than tables"),
            ("select * from 'orders.csv'", "it reads files"),
            ("select * from (pivot t on k)", "it uses `pivot`"),
            ("select * from t using sample 5", "it takes a sample"),
        ] {
            assert_eq!(read(sql), expected, "{sql}");
        }
    }

    #[test]
    fn a_name_is_nothing_but_a_name() {
        assert_eq!(Name::parse(r#" raw."A b" "#).unwrap().parts, ["raw", "A b"]);
        for text in ["", "a; drop table b", "a b", "a.", "\"a", "a.b.c.d", "(select 1)"] {
            assert_eq!(Name::parse(text), None, "{text}");
        }
    }
}
