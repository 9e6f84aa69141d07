//! From offsets in a template, or in its output, back to lines and columns of the user's file.

use std::sync::Arc;

use crate::diagnostic::Location;

/// The text of a template and its place in a file.
#[derive(Clone, Debug)]
pub struct Source {
    pub file: Arc<str>,
    pub first_line: u32,
    pub written: Arc<str>,
    /// What the parser reads, and all offsets refer to: `written` after any patches.
    pub code: Arc<str>,
    /// For the end of each patch, its offset in `code` and in `written`.
    pub shifts: Vec<(usize, usize)>,
}

impl Source {
    pub fn new(file: Arc<str>, first_line: u32, written: Arc<str>) -> Self {
        Self { file, first_line, code: written.clone(), written, shifts: Vec::new() }
    }

    /// The source as Jinja lexes it, with `\n` for every kind of line break.
    pub fn normalised(&self) -> Self {
        if !self.written.contains('\r') {
            return self.clone();
        }
        let written = self.written.replace("\r\n", "\n").replace('\r', "\n");
        Self::new(self.file.clone(), self.first_line, written.into())
    }

    pub fn locate(&self, offset: usize) -> Location {
        let shift = self.shifts.iter().rfind(|(in_code, _)| *in_code <= offset);
        let offset = shift.map_or(offset, |(in_code, written)| offset - in_code + written);
        let before = &self.written[..self.written.floor_char_boundary(offset)];
        let line = self.first_line.saturating_add(before.matches('\n').count() as u32);
        let column = before.chars().rev().take_while(|c| *c != '\n').count() as u32 + 1;
        Location::point(self.file.clone(), line, column)
    }
}

/// Where a piece of output came from, as an offset in the source.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// Copied from here, byte for byte.
    Literal(u32),
    /// Computed by the tag here.
    Tag(u32),
}

/// Says where each byte of a template's output came from.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    source: Option<Arc<Source>>,
    /// The first output byte of each piece, in order.
    pieces: Vec<(u32, Origin)>,
}

impl SourceMap {
    pub(super) fn new(source: Arc<Source>, pieces: Vec<(u32, Origin)>) -> Self {
        Self { source: Some(source), pieces }
    }

    /// The exact place for literal text; for a value, the place of the tag that printed it.
    pub fn locate(&self, output_byte: usize) -> Option<Location> {
        let after = self.pieces.partition_point(|(start, _)| *start as usize <= output_byte);
        let (start, origin) = self.pieces[after.checked_sub(1)?];
        Some(self.source.as_ref()?.locate(match origin {
            Origin::Literal(offset) => {
                (output_byte - start as usize).saturating_add(offset as usize)
            }
            Origin::Tag(offset) => offset as usize,
        }))
    }
}
