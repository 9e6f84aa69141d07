//! Finds the top-level blocks of a file by skimming its tags, without parsing what they hold.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Location, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Macro,
    Test,
    Materialization,
    Snapshot,
    Docs,
}

impl BlockKind {
    fn from_keyword(keyword: &str) -> Option<Self> {
        Some(match keyword {
            "macro" => Self::Macro,
            "test" => Self::Test,
            "materialization" => Self::Materialization,
            "snapshot" => Self::Snapshot,
            "docs" => Self::Docs,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// A test is `test_<name>`, a materialization `materialization_<name>_<adapter or default>`.
    pub name: String,
    pub line: u32,
    /// The block with its tags.
    pub text: Arc<str>,
    pub body: Arc<str>,
    pub body_line: u32,
}

/// The blocks of a `.sql` file, or the docs blocks of a `.md` file. Other text is ignored.
pub fn blocks(file: &Arc<str>, text: &str) -> Result<Vec<Block>> {
    let prose = file.ends_with(".md");
    let kind_of = |tag: &Tag| {
        BlockKind::from_keyword(tag.keyword)
            .filter(|kind| (!prose || *kind == BlockKind::Docs) && !word(tag.rest).0.is_empty())
    };
    let (mut line, mut counted) = (1, 0);
    let mut line_at = |offset: usize| {
        line += text[counted..offset].bytes().filter(|byte| *byte == b'\n').count() as u32;
        counted = offset;
        line
    };

    let mut tags = Tags { text, at: 0, quotes_matter: !prose, damaged: false };
    let mut blocks = Vec::new();
    while let Some(open) = tags.next() {
        let Some(kind) = kind_of(&open) else { continue };
        let line = line_at(open.range.start);
        let closes = |tag: &Tag| tag.keyword.strip_prefix("end") == Some(open.keyword);
        // A docs block may talk about other blocks; in code, another one means a missing end tag.
        let close = tags.find(|tag| closes(tag) || kind_of(tag) == Some(kind)).filter(closes);
        let Some(close) = close else {
            let (keyword, name) = (open.keyword, word(open.rest).0);
            return Err(Diagnostic::error(format!("{keyword} `{name}` is never closed"))
                .hint(format!("end it with `{{% end{keyword} %}}`"))
                .at(&Location::line(file.clone(), line)));
        };
        let mut body = &text[open.range.end..close.range.start];
        if text[..open.range.end].ends_with("-%}") {
            body = body.trim_start();
        }
        let body_line = line_at(close.range.start - body.len());
        if text[close.range.start..].starts_with("{%-") {
            body = body.trim_end();
        }
        let (name, text) = (name(kind, open.rest), &text[open.range.start..close.range.end]);
        blocks.push(Block { kind, name, line, text: text.into(), body: body.into(), body_line });
    }
    Ok(blocks)
}

fn name(kind: BlockKind, header: &str) -> String {
    let (name, options) = word(header);
    match kind {
        BlockKind::Test => format!("test_{name}"),
        BlockKind::Materialization => {
            let adapter = options.split(',').find_map(|option| {
                let (key, value) = option.split_once('=')?;
                (key.trim() == "adapter").then(|| value.split(['\'', '"']).nth(1))?
            });
            format!("materialization_{name}_{}", adapter.unwrap_or("default"))
        }
        BlockKind::Macro | BlockKind::Snapshot | BlockKind::Docs => name.to_owned(),
    }
}

/// The first word of `text`, and what follows it.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// `{% keyword rest %}`
struct Tag<'a> {
    range: Range<usize>,
    keyword: &'a str,
    rest: &'a str,
}

/// The statement tags of a text, except those in comments, strings and raw blocks.
struct Tags<'a> {
    text: &'a str,
    at: usize,
    /// In prose an apostrophe opens no string.
    quotes_matter: bool,
    /// Something was left open. Only plain tags are sought from then on, which keeps the scan
    /// linear and leaves the parser to say what is wrong.
    damaged: bool,
}

impl<'a> Tags<'a> {
    /// The offset just past the first `closer` from `start` on.
    fn end(&self, start: usize, closer: &str) -> Option<usize> {
        self.text[start..].find(closer).map(|found| start + found + closer.len())
    }

    /// Like `end`, for a closer that is outside any string.
    fn end_of_code(&self, start: usize, closer: &str) -> Option<usize> {
        if !self.quotes_matter || self.damaged {
            return self.end(start, closer);
        }
        let bytes = self.text.as_bytes();
        let (mut at, mut quote) = (start, None);
        loop {
            match (quote, *bytes.get(at)?) {
                (Some(_), b'\\') => at += 1,
                (Some(open), byte) if byte == open => quote = None,
                (None, byte @ (b'\'' | b'"')) => quote = Some(byte),
                (None, b'%' | b'}') if bytes[at..].starts_with(closer.as_bytes()) => {
                    return Some(at + closer.len());
                }
                _ => {}
            }
            at += 1;
        }
    }

    fn end_of_raw(&self, mut at: usize) -> Option<usize> {
        loop {
            at = self.end(at, "{%")?;
            if word(self.text[at..].trim_start_matches(['-', '+'])).0 == "endraw" {
                return self.end(at, "%}");
            }
        }
    }

    fn skip_to(&mut self, end: Option<usize>) {
        self.damaged |= end.is_none();
        self.at = end.unwrap_or(self.at);
    }
}

impl<'a> Iterator for Tags<'a> {
    type Item = Tag<'a>;

    fn next(&mut self) -> Option<Tag<'a>> {
        loop {
            let start = self.at + self.text[self.at..].find('{')?;
            let inside = start + 2;
            self.at = start + 1;
            match self.text.as_bytes().get(self.at)? {
                b'#' if !self.damaged => self.skip_to(self.end(inside, "#}")),
                b'{' if !self.damaged && self.quotes_matter => {
                    self.skip_to(self.end_of_code(inside, "}}"));
                }
                b'%' => {
                    let (keyword, _) = word(self.text[inside..].trim_start_matches(['-', '+']));
                    if keyword.is_empty() {
                        continue;
                    }
                    self.skip_to(self.end_of_code(inside, "%}"));
                    if self.damaged {
                        self.at = self.end(inside, "%}")?;
                    }
                    if keyword == "raw" && !self.damaged {
                        self.skip_to(self.end_of_raw(self.at));
                        continue;
                    }
                    let (_, rest) = self.text[inside..self.at].split_once(keyword)?;
                    return Some(Tag { range: start..self.at, keyword, rest });
                }
                _ => {}
            }
        }
    }
}
