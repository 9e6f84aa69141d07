//! Rewrites the syntax that dbt accepts and minijinja's parser does not.
//!
//! The same pass over the tags refuses text too deeply chained to parse, and explains unbalanced
//! blocks better than the parser can.

use std::ops::Range;

use minijinja::machinery::{Token, tokenize};

use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::MAX_CHAIN;
use crate::template::source::Source;

const BLOCKS: &[&str] = &[
    "if",
    "for",
    "set",
    "call",
    "filter",
    "with",
    "block",
    "autoescape",
    "macro",
    "test",
    "materialization",
    "docs",
];
const OPERATOR_WORDS: &[&str] = &["and", "or", "not", "in", "is", "if", "elif", "else", "do"];

struct Lexeme<'s> {
    token: Token<'s>,
    range: Range<usize>,
    /// How many brackets surround it. A bracket does not surround itself.
    depth: usize,
}

impl Lexeme<'_> {
    fn is_word(&self, word: &str) -> bool {
        matches!(self.token, Token::Ident(it) if it == word)
    }

    fn ends_operand(&self) -> bool {
        match self.token {
            Token::Ident(word) => !OPERATOR_WORDS.contains(&word),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => true,
            Token::Str(_) | Token::String(_) => true,
            Token::Int(_) | Token::Int128(_) | Token::Float(_) => true,
            _ => false,
        }
    }
}

struct Patcher<'s> {
    source: &'s Source,
    edits: Vec<(Range<usize>, &'static str)>,
    /// The keyword and offset of each block that is still open.
    open: Vec<(&'s str, usize)>,
    elifs: usize,
}

pub fn patch(source: &Source) -> Result<Source> {
    let mut patcher = Patcher { source, edits: Vec::new(), open: Vec::new(), elifs: 0 };
    let (mut tag, mut depth, mut in_tag) = (Vec::new(), 0usize, false);
    for next in tokenize(&source.code, false, Default::default()) {
        // The parser stops at the same place, unless it finds an earlier mistake to report.
        let Ok((token, span)) = next else {
            in_tag = true;
            break;
        };
        let range = span.start_offset as usize..span.end_offset as usize;
        match token {
            Token::TemplateData(_) => {}
            Token::VariableStart | Token::BlockStart => in_tag = true,
            Token::VariableEnd | Token::BlockEnd => {
                patcher.tag(&tag, matches!(token, Token::BlockEnd))?;
                tag.clear();
                in_tag = false;
            }
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => {
                tag.push(Lexeme { token, range, depth });
                depth += 1;
            }
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                depth = depth.saturating_sub(1);
                tag.push(Lexeme { token, range, depth });
            }
            _ => tag.push(Lexeme { token, range, depth }),
        }
    }
    patcher.check_chain(&tag)?;
    // About a tag that never ends, the parser's complaint at the first odd token says more.
    if let (false, Some((keyword, offset))) = (in_tag, patcher.open.pop()) {
        return Err(patcher
            .error(offset, format!("this `{keyword}` is never closed"))
            .hint(format!("end it with `{{% end{keyword} %}}`")));
    }
    Ok(patcher.finish())
}

impl<'s> Patcher<'s> {
    fn tag(&mut self, tag: &[Lexeme<'s>], is_statement: bool) -> Result<()> {
        self.check_chain(tag)?;
        match tag {
            [Lexeme { token: Token::Ident(keyword), range, .. }, rest @ ..] if is_statement => {
                self.balance(keyword, range.start, rest)?;
                self.statement(keyword, range.clone(), rest);
            }
            _ => self.bare_tuple(tag),
        }
        for (index, lexeme) in tag.iter().enumerate() {
            let before = index.checked_sub(1).map(|index| &tag[index]);
            let is_attribute = before.is_some_and(|it| matches!(it.token, Token::Dot));
            if matches!(lexeme.token, Token::Plus) && !before.is_some_and(Lexeme::ends_operand) {
                self.edits.push((lexeme.range.clone(), ""));
            } else if lexeme.is_word("self") && !is_attribute {
                self.edits.push((lexeme.range.clone(), "_self"));
            } else if matches!(lexeme.token, Token::BracketOpen)
                && before.is_some_and(Lexeme::ends_operand)
            {
                let inside = tag[index + 1..].split(|it| it.depth <= lexeme.depth).next();
                self.bare_tuple(inside.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn statement(&mut self, keyword: &str, at: Range<usize>, mut rest: &[Lexeme]) {
        if let [before @ .., Lexeme { token: Token::Colon, range, .. }] = rest {
            self.edits.push((range.clone(), ""));
            rest = before;
        }
        match (keyword, rest) {
            ("macro" | "test", _) => {
                self.edits.push((at, "macro"));
                self.parameter_types(rest);
            }
            ("materialization" | "docs", [name, ..]) => {
                self.edits.push((at, "macro"));
                self.edits.push((name.range.end..rest[rest.len() - 1].range.end, "()"));
            }
            ("endtest" | "endmaterialization" | "enddocs", _) => self.edits.push((at, "endmacro")),
            // minijinja's `do` takes only a call.
            ("do", _) => self.edits.push((at, "set __ =")),
            ("if" | "elif", _) => self.bare_tuple(rest),
            ("for", _) => {
                let start = rest.iter().position(|it| it.is_word("in")).map_or(0, |at| at + 1);
                let ends =
                    |it: &Lexeme| it.depth == 0 && (it.is_word("if") || it.is_word("recursive"));
                self.bare_tuple(rest[start..].split(ends).next().unwrap_or_default());
            }
            _ => {}
        }
    }

    /// Drops the `: type` of each parameter.
    fn parameter_types(&mut self, signature: &[Lexeme]) {
        let ends_type = |it: &Lexeme| {
            it.depth == 0 || it.depth == 1 && matches!(it.token, Token::Comma | Token::Assign)
        };
        for part in signature.split(ends_type) {
            if let [name, Lexeme { token: Token::Colon, depth: 1, .. }, .., last] = part {
                self.edits.push((name.range.end..last.range.end, ""));
            }
        }
    }

    /// Brackets `a, b`.
    fn bare_tuple(&mut self, expression: &[Lexeme]) {
        if let [first, .., last] = expression
            && expression
                .iter()
                .any(|it| it.depth == first.depth && matches!(it.token, Token::Comma))
        {
            self.edits.push((first.range.start..first.range.start, "("));
            self.edits.push((last.range.end..last.range.end, ")"));
        }
    }

    fn balance(&mut self, keyword: &'s str, offset: usize, rest: &[Lexeme]) -> Result<()> {
        let assigns = || rest.iter().any(|it| it.depth == 0 && matches!(it.token, Token::Assign));
        if BLOCKS.contains(&keyword) && !(keyword == "set" && assigns()) {
            self.open.push((keyword, offset));
        } else if let Some(block) = keyword.strip_prefix("end").filter(|it| BLOCKS.contains(it)) {
            match self.open.pop() {
                Some((open, _)) if open == block => {}
                Some((open, start)) => {
                    let line = self.source.locate(start).line.unwrap_or_default();
                    let message = format!(
                        "unexpected `{keyword}`: the `{open}` on line {line} is still open"
                    );
                    return Err(self.error(offset, message));
                }
                None => {
                    return Err(
                        self.error(offset, format!("`{keyword}` has no `{block}` to close"))
                    );
                }
            }
        } else if keyword == "elif" {
            self.elifs += 1;
            if self.elifs > MAX_CHAIN {
                return Err(self.error(offset, format!("more than {MAX_CHAIN} `elif`s")));
            }
        }
        Ok(())
    }

    /// Counts the tokens that deepen the syntax tree without counting towards minijinja's limit.
    fn check_chain(&self, tag: &[Lexeme]) -> Result<()> {
        let chains = |pair: &&[Lexeme]| match pair[1].token {
            Token::Comma | Token::Colon | Token::Assign | Token::BraceOpen => false,
            Token::ParenOpen | Token::BracketOpen => {
                pair[0].ends_operand() || matches!(pair[0].token, Token::ParenOpen)
            }
            _ => !pair[1].ends_operand(),
        };
        if tag.windows(2).filter(chains).count() > MAX_CHAIN {
            let message = format!("more than {MAX_CHAIN} operators in one tag");
            return Err(self.error(tag[0].range.start, message));
        }
        Ok(())
    }

    fn error(&self, offset: usize, message: String) -> Diagnostic {
        Diagnostic::error(format!("invalid Jinja: {message}")).at(&self.source.locate(offset))
    }

    fn finish(mut self) -> Source {
        self.edits.sort_by_key(|(range, _)| (range.start, range.end));
        let written = &self.source.written;
        let (mut code, mut shifts, mut copied) = (String::new(), Vec::new(), 0);
        for (range, replacement) in self.edits {
            // An edit inside code that an earlier one dropped is moot.
            if range.start >= copied {
                code.extend([&written[copied..range.start], replacement]);
                copied = range.end;
                shifts.push((code.len(), copied));
            }
        }
        code.push_str(&written[copied..]);
        Source { code: code.into(), shifts, ..self.source.clone() }
    }
}
