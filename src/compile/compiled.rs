//! A node's SQL, and the way back from a byte of it to the user's own line.

use std::ops::Range;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Location};
use crate::project::context::ALIAS_MARK;
use crate::sql;
use crate::template::SourceMap;
use crate::warehouse::SqlError;

/// The output of one template.
#[derive(Clone)]
pub struct Fragment {
    pub sql: Arc<str>,
    pub map: Arc<SourceMap>,
}

impl Fragment {
    /// SQL that stands on no line of the user's.
    pub fn generated(sql: String) -> Self {
        Self { sql: sql.into(), map: Arc::default() }
    }
}

/// Blanks the alias of each filtered `ref` that the user went on to give one. No byte moves.
pub fn without_spare_aliases(mut text: String) -> String {
    const ENDS_A_TABLE: [&str; 25] = [
        ")",
        ",",
        ";",
        "where",
        "join",
        "inner",
        "left",
        "right",
        "full",
        "cross",
        "natural",
        "on",
        "using",
        "group",
        "having",
        "window",
        "order",
        "limit",
        "offset",
        "fetch",
        "for",
        "union",
        "intersect",
        "except",
        "when",
    ];
    let marks: Vec<_> = text.match_indices(ALIAS_MARK).map(|(at, _)| at).collect();
    for start in marks {
        let name = start + ALIAS_MARK.len();
        let mut is_quoted = false;
        let length = text[name..].find(|c| {
            is_quoted ^= c == '"';
            !is_quoted && c != '"'
        });
        let end = length.map_or(text.len(), |length| name + length);
        let rest = &text[end..];
        let is_needed = ENDS_A_TABLE.iter().any(|word| sql::starts_with(rest, word))
            || sql::effect(rest) == sql::Effect::Nothing;
        if !is_needed {
            text.replace_range(start..end, &" ".repeat(end - start));
        }
    }
    text
}

pub struct Compiled {
    pub sql: Arc<str>,
    location: Location,
    pieces: Vec<Piece>,
}

/// A stretch of the SQL that is a fragment's, from the fragment's byte `from` on.
struct Piece {
    range: Range<usize>,
    from: usize,
    map: Arc<SourceMap>,
}

impl Compiled {
    /// Puts `ctes` ahead of `body`, within its own `with` clause if it has one.
    pub(super) fn assemble(
        location: Location,
        ctes: &[(String, Fragment)],
        body: &Fragment,
    ) -> Self {
        let (mut text, mut pieces) = (String::new(), Vec::new());
        let mut copy = |text: &mut String, fragment: &Fragment, part: Range<usize>| {
            let range = text.len()..text.len() + part.len();
            pieces.push(Piece { range, from: part.start, map: Arc::clone(&fragment.map) });
            text.push_str(&fragment.sql[part]);
        };
        let own_with = if ctes.is_empty() { None } else { sql::after_leading_with(&body.sql) };
        copy(&mut text, body, 0..own_with.unwrap_or(0));
        for (position, (name, fragment)) in ctes.iter().enumerate() {
            text += match (position, own_with) {
                (0, None) => "with ",
                (0, Some(_)) => " ",
                _ => ", ",
            };
            text += &format!("{name} as (\n");
            copy(&mut text, fragment, 0..fragment.sql.len());
            text += "\n)";
        }
        text += if own_with.is_some() {
            ","
        } else if ctes.is_empty() {
            ""
        } else {
            " "
        };
        copy(&mut text, body, own_with.unwrap_or(0)..body.sql.len());
        Self { sql: text.into(), location, pieces }
    }

    pub fn locate(&self, byte: usize) -> Option<Location> {
        let piece = self.pieces.iter().find(|piece| piece.range.contains(&byte))?;
        piece.map.locate(byte - piece.range.start + piece.from)
    }

    /// Places an error from a statement that holds this SQL.
    pub fn explain(&self, statement: &str, error: SqlError) -> Diagnostic {
        let place = || {
            let byte = error.position?.checked_sub(statement.find(&*self.sql)?)?;
            // A parser that runs past the end stops in our own text, but the fault is the user's.
            self.locate(byte.min(self.sql.trim_end().len().checked_sub(1)?))
        };
        let location = place().unwrap_or_else(|| self.location.clone());
        Diagnostic::from(error).at(&location)
    }
}
