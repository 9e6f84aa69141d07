//! The names in scope at one place in a query, which need not be valid yet.

use std::ops::Range;

use super::tokens::{Token, TokenKind, tokens};
use super::{jinja, statement_at, word_at};

const AFTER_FROM: [&str; 8] =
    ["where", "group", "having", "qualify", "window", "order", "limit", "select"];
#[rustfmt::skip]
const JOINING: [&str; 17] = [
    "join", "left", "right", "full", "inner", "cross", "natural", "semi", "anti", "asof",
    "positional", "on", "using", "pivot", "unpivot", "tablesample", "lateral",
];

#[derive(Default)]
pub struct Outline {
    /// Those of the statement's outermost `with`, in order.
    pub ctes: Vec<Cte>,
    /// What the enclosing `from` clauses read, the innermost first.
    pub inputs: Vec<Input>,
    /// Where the names are that `as` gives to columns.
    pub aliases: Vec<Range<usize>>,
    /// The place follows `from` or `join`.
    pub wants_relation: bool,
    /// The place is in a string or a comment.
    pub is_in_prose: bool,
    pub statement: Range<usize>,
}

pub struct Cte {
    pub name: Range<usize>,
    /// The byte after its closing bracket.
    pub end: usize,
}

pub struct Input {
    /// A name, a tag, a call or a subquery.
    pub relation: Range<usize>,
    /// Its alias, or else the last part of its name.
    pub name: Range<usize>,
}

/// A token, or a bracket and all that it holds.
pub(super) struct Piece<'a> {
    pub first: Token<'a>,
    pub span: Range<usize>,
    pub inside: Option<&'a [Token<'a>]>,
}

impl Piece<'_> {
    pub fn is_any(&self, keywords: &[&str]) -> bool {
        self.first.is_any(keywords)
    }

    fn is_name(&self) -> bool {
        matches!(self.first.kind, TokenKind::Word | TokenKind::Quoted)
            && !self.is_any(&AFTER_FROM)
            && !self.is_any(&JOINING)
    }
}

pub(super) fn pieces<'a>(mut tokens: &'a [Token<'a>]) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    while let Some(&first) = tokens.first() {
        let mut depth = 0;
        let last = tokens.iter().position(|token| {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            depth <= 0
        });
        let inside = (first.text == "(").then(|| &tokens[1..last.unwrap_or(tokens.len())]);
        let span = first.start..last.map_or(usize::MAX, |last| tokens[last].end());
        pieces.push(Piece { first, span, inside });
        tokens = last.map_or(&[], |last| &tokens[last + 1..]);
    }
    pieces
}

impl Outline {
    pub fn at(template: &str, at: usize) -> Self {
        let (sql, statement) = (jinja::mask(template), statement_at(template, at));
        let all: Vec<_> = tokens(&sql).filter(|token| statement.contains(&token.start)).collect();
        let word = word_at(&sql, at).start;
        let previous = all.iter().rfind(|token| token.start < word);
        let gap = &sql[previous.map_or(statement.start, Token::end).min(word)..word];
        let mut outline = Self {
            wants_relation: previous.is_some_and(|token| token.is_any(&["from", "join"])),
            is_in_prose: previous.is_some_and(|it| it.kind == TokenKind::Text && at <= it.end())
                || gap.rsplit('\n').next().is_some_and(|line| line.contains("--"))
                || gap.rfind("/*") > gap.rfind("*/"),
            statement,
            ..Self::default()
        };
        let mut level = pieces(&all);
        outline.ctes = ctes(&level);
        loop {
            let mut branches = level.split(|piece| piece.is_any(&["union", "except", "intersect"]));
            let begun = |branch: &&[Piece]| branch.first().is_some_and(|it| it.span.start <= at);
            outline.read(branches.rfind(begun).unwrap_or_default());
            let holds = |piece: &Piece| piece.span.start < at && at < piece.span.end;
            let Some((end, inside)) =
                level.iter().find(|it| holds(it)).and_then(|it| Some((it.span.end, it.inside?)))
            else {
                return outline;
            };
            // A common table expression sees nothing of the query that follows it.
            if outline.ctes.iter().any(|cte| cte.end == end) {
                (outline.inputs, outline.aliases) = Default::default();
            }
            level = pieces(inside);
        }
    }

    fn read(&mut self, select: &[Piece]) {
        let (mut inputs, mut in_from) = (Vec::new(), false);
        for (at, piece) in select.iter().enumerate() {
            let rest = &select[at + 1..];
            in_from = piece.is_any(&["from"]) || in_from && !piece.is_any(&AFTER_FROM);
            if in_from && piece.is_any(&["from", "join", ","]) {
                inputs.extend(input(rest));
            } else if !in_from && piece.is_any(&["as"]) {
                let name = rest.first().filter(|next| next.is_name());
                self.aliases.extend(name.map(|name| name.span.clone()));
            }
        }
        self.inputs.splice(..0, inputs);
    }
}

fn ctes(level: &[Piece]) -> Vec<Cte> {
    let head = level.split(|piece| piece.is_any(&["select", "from"])).next().unwrap_or_default();
    let cte = |part: &[Piece]| {
        let keyword = part.iter().position(|piece| piece.is_any(&["as"]))?;
        let name = part[..keyword].iter().rfind(|piece| piece.is_name())?;
        let body = part[keyword..].iter().find(|piece| piece.inside.is_some())?;
        Some(Cte { name: name.span.clone(), end: body.span.end })
    };
    head.split(|piece| piece.is_any(&[","])).filter_map(cte).collect()
}

fn input(pieces: &[Piece]) -> Option<Input> {
    let first =
        pieces.first().filter(|it| it.first.kind != TokenKind::Symbol || it.inside.is_some());
    let (start, mut last) = (first?.span.start, 0);
    while let Some(next) = pieces.get(last + 1)
        && (next.is_any(&["."]) || next.inside.is_some() || pieces[last].is_any(&["."]))
    {
        last += 1;
    }
    let relation = start..Some(pieces[last].span.end).filter(|&end| end != usize::MAX)?;
    let alias = pieces[last + 1..].iter().find(|piece| !piece.is_any(&["as"]));
    let name = alias.filter(|alias| alias.is_name()).unwrap_or(&pieces[last]);
    Some(Input { relation, name: name.span.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inputs at `|`, as `relation=name`.
    fn inputs(marked: &str) -> Vec<String> {
        let (text, at) = (marked.replace('|', ""), marked.find('|').unwrap());
        let spell =
            |it: &Input| format!("{}={}", &text[it.relation.clone()], &text[it.name.clone()]);
        Outline::at(&text, at).inputs.iter().map(spell).collect()
    }

    #[test]
    fn inputs_are_those_in_scope() {
        assert_eq!(
            inputs("select f(|) from {{ ref('a') }} as x left join s.b using (k), range(3) r"),
            ["{{ ref('a') }}=x", "s.b=b", "range(3)=r"]
        );
        assert_eq!(inputs("with c as (select | from a) select * from c"), ["a=a"]);
        assert_eq!(inputs("from a union select | from b where 1; from z"), ["b=b"]);
        assert_eq!(inputs("from a where x in (select | from b"), ["b=b", "a=a"]);
    }

    #[test]
    fn strings_and_comments_are_prose() {
        let at_end = |text: &str| Outline::at(text, text.len()).is_in_prose;
        assert!(["select 'a b", "select 1 -- so", "select /* a\nb"].into_iter().all(at_end));
        assert!(!["select 'a' b", "select -- so\nb", "select /**/ b"].into_iter().any(at_end));
    }
}
