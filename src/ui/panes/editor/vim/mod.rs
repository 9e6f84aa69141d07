//! Vim's keys: counts, operators, motions, text objects, visual mode and `.`.

mod motion;

use std::ops::Range;

use self::motion::{Extent, Parsed, Text};
use super::document::{Document, Edit, Place};
use crate::ui::command::{Ask, Command};

/// No count is worth more repetitions than this.
const LARGEST_COUNT: usize = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Normal,
    /// Since the cursor was there.
    Insert(Place),
    Visual {
        anchor: usize,
        head: usize,
        lines: bool,
    },
}

#[derive(Default)]
pub struct Vim {
    pub mode: Mode,
    /// The keys of a command that is not finished.
    pub pending: String,
    /// The keys of the last change, and what was then typed.
    last_change: (String, String),
}

/// What keys work on. Text in the register that ends in a line break is whole lines.
pub struct Workpiece<'a> {
    pub document: &'a mut Document,
    pub register: &'a mut String,
    pub comment: &'a str,
}

fn split_count(keys: &str) -> (Option<usize>, &str) {
    let rest = keys.trim_start_matches(|key: char| key.is_ascii_digit() && !keys.starts_with('0'));
    (keys[..keys.len() - rest.len()].parse().ok().map(|it: usize| it.min(LARGEST_COUNT)), rest)
}

impl Vim {
    pub fn mode_name(&self) -> &'static str {
        match self.mode {
            Mode::Normal => "NORMAL",
            Mode::Insert(_) => "INSERT",
            Mode::Visual { .. } => "VISUAL",
        }
    }

    pub fn is_inserting(&self) -> bool {
        matches!(self.mode, Mode::Insert(_))
    }

    pub fn escape(&mut self, document: &mut Document) {
        let (row, column) = document.cursor();
        let place = match std::mem::take(&mut self.mode) {
            Mode::Insert(start) => {
                self.last_change.1 = document.text_in(start.min((row, column))..(row, column));
                (row, column.saturating_sub(1))
            }
            Mode::Visual { head, .. } => Text(document.text().chars().collect()).place(head),
            Mode::Normal => (row, column),
        };
        self.pending.clear();
        document.select(place, place);
    }

    /// Takes a key outside insert mode. Gives the command that it stands for, if it does.
    pub fn press(&mut self, key: char, piece: &mut Workpiece) -> Option<Command> {
        let keys = format!("{}{key}", std::mem::take(&mut self.pending));
        let command = match split_count(&keys).1 {
            "/" | "?" => Command::Ask(Ask::Search),
            ":" => Command::Ask(Ask::Ex),
            "n" => Command::FindAgain { forwards: true },
            "N" => Command::FindAgain { forwards: false },
            "gd" => Command::GoToDefinition,
            "u" => Command::Edit(Edit::Undo),
            "." => {
                let (keys, typed) = self.last_change.clone();
                self.run(&keys, piece);
                if self.is_inserting() {
                    piece.document.insert(&typed);
                    self.escape(piece.document);
                }
                return None;
            }
            _ => {
                let (revision, was_normal) = (piece.document.revision, self.mode == Mode::Normal);
                if !self.run(&keys, piece) {
                    self.pending = keys;
                } else if was_normal && (piece.document.revision != revision || self.is_inserting())
                {
                    self.last_change = (keys, String::new());
                }
                return None;
            }
        };
        self.escape(piece.document);
        Some(command)
    }

    /// False if more keys are needed.
    fn run(&mut self, keys: &str, piece: &mut Workpiece) -> bool {
        let (text, (count, keys)) =
            (Text(piece.document.text().chars().collect()), split_count(keys));
        let outcome = match self.mode {
            Mode::Visual { anchor, head, lines } => {
                let [anchor, head] = [anchor, head].map(|at| at.min(text.0.len()));
                self.visual(&text, (anchor, head, lines), (count, keys), piece)
            }
            _ => self.normal(&text, count, keys, piece),
        };
        let document = &mut *piece.document;
        match self.mode {
            Mode::Visual { anchor, head, lines } => {
                let Range { start, end } = span(&text, anchor, head, lines);
                let (from, to) = if head < anchor { (end, start) } else { (start, end) };
                document.select(text.place(from), text.place(to));
            }
            // The cursor stands on a character, not after the last.
            Mode::Normal => {
                let (row, column) = document.cursor();
                let place = (row, column.min(document.line_end(row).1.saturating_sub(1)));
                document.select(place, place);
            }
            Mode::Insert(_) => self.mode = Mode::Insert(document.cursor()),
        }
        !matches!(outcome, Parsed::Unfinished)
    }

    fn visual(
        &mut self,
        text: &Text,
        (anchor, head, lines): (usize, usize, bool),
        (count, keys): (Option<usize>, &str),
        piece: &mut Workpiece,
    ) -> Parsed<()> {
        let mut select = |anchor, head, lines| self.mode = Mode::Visual { anchor, head, lines };
        match keys {
            "o" => select(head, anchor, lines),
            "v" | "V" if lines == (keys == "V") => self.escape(piece.document),
            "v" | "V" => select(anchor, head, !lines),
            "d" | "x" | "c" | "s" | "y" | ">" | "<" | "gc" | "p" | "~" => {
                let operator = keys.replace('x', "d").replace('s', "c");
                self.operate(&operator, text, span(text, anchor, head, lines), lines, piece);
            }
            _ if keys.starts_with(['i', 'a']) => {
                let object = text.object(head, keys);
                return object.map(|it| select(it.start, it.end.saturating_sub(1), false));
            }
            _ => return text.motion(head, keys, count).map(|(to, _)| select(anchor, to, lines)),
        }
        Parsed::Whole(())
    }

    fn normal(
        &mut self,
        text: &Text,
        count: Option<usize>,
        keys: &str,
        piece: &mut Workpiece,
    ) -> Parsed<()> {
        let document = &mut *piece.document;
        let (at, (row, _)) = (text.offset(document.cursor()), document.cursor());
        let (line, times) = (text.line(at), count.unwrap_or(1));
        let between = |from, to| text.place(from)..text.place(to);
        let (next, indent) = ((at + 1).min(line.end), document.indentation(row).to_owned());
        let shorthand = [
            ("x", "dl"),
            ("X", "dh"),
            ("s", "cl"),
            ("S", "cc"),
            ("D", "d$"),
            ("C", "c$"),
            ("Y", "yy"),
            ("~", "~l"),
        ];
        let keys =
            shorthand.iter().find(|(short, _)| *short == keys).map_or(keys, |(_, long)| long);
        let mut insert_at = |document: &mut Document, at| {
            document.select(text.place(at), text.place(at));
            self.mode = Mode::Insert(document.cursor());
        };
        match keys {
            "i" => insert_at(document, at),
            "a" => insert_at(document, next),
            "I" => insert_at(document, text.first_word(at)),
            "A" => insert_at(document, line.end),
            "o" => {
                insert_at(document, line.end);
                document.edit(Edit::Newline, piece.register, piece.comment);
            }
            "O" => {
                document.splice(between(line.start, line.start), &format!("{indent}\n"));
                document.move_to((row, indent.len()));
                self.mode = Mode::Insert(document.cursor());
            }
            "v" | "V" => self.mode = Mode::Visual { anchor: at, head: at, lines: keys == "V" },
            "J" if line.end < text.0.len() => {
                document.splice(between(line.end, text.first_word(line.end + 1)), " ");
                document.move_to(text.place(line.end));
            }
            "p" | "P" => {
                let pasted = piece.register.repeat(times);
                let (at, pasted, below) = match (pasted.strip_suffix('\n'), keys) {
                    (Some(lines), "p") => (line.end, format!("\n{lines}"), Some(1)),
                    (Some(_), _) => (line.start, pasted, Some(0)),
                    (None, _) => (if keys == "p" { next } else { at }, pasted, None),
                };
                document.splice(between(at, at), &pasted);
                let (last_row, end) = document.cursor();
                document
                    .move_to(below.map_or((last_row, end.saturating_sub(1)), |it| (row + it, 0)));
            }
            "r" => return Parsed::Unfinished,
            _ if keys.starts_with('r') && at + times <= line.end => {
                document.splice(between(at, at + times), &keys[1..].repeat(times));
                document.move_to(text.place(at + times - 1));
            }
            _ => {
                let mut operators = ["d", "c", "y", ">", "<", "gc", "~"].into_iter();
                let Some(operator) = operators.find(|operator| keys.starts_with(operator)) else {
                    return text
                        .motion(at, keys, count)
                        .map(|(to, _)| document.move_to(text.place(to)));
                };
                let reach = reach(text, at, operator, &keys[operator.len()..], count);
                return reach
                    .map(|(range, lines)| self.operate(operator, text, range, lines, piece));
            }
        }
        Parsed::Whole(())
    }

    /// If it is whole `lines`, the range leaves out the last line break.
    fn operate(
        &mut self,
        operator: &str,
        text: &Text,
        range: Range<usize>,
        lines: bool,
        piece: &mut Workpiece,
    ) {
        let Workpiece { document, register, comment } = piece;
        let (start, end) = (text.place(range.start), text.place(range.end));
        let (taken, pasted) = (document.text_in(start..end), register.clone());
        if matches!(operator, "d" | "c" | "y" | "p") && (lines || !taken.is_empty()) {
            **register = format!("{taken}{}", if lines { "\n" } else { "" });
        }
        self.mode = Mode::Normal;
        match operator {
            "y" => document.select(start, start),
            "d" if lines => {
                let is_last = range.end == text.0.len();
                let from = text.place(range.start.saturating_sub(is_last.into()));
                document.splice(from..text.place(range.end + 1), "");
                let row = document.cursor().0;
                document.move_to((row, document.indentation(row).len()));
            }
            "d" => document.splice(start..end, ""),
            "c" => {
                let from = if lines { text.place(text.first_word(range.start)) } else { start };
                document.splice(from..end, "");
                self.mode = Mode::Insert(from);
            }
            "p" => document.splice(start..end, pasted.strip_suffix('\n').unwrap_or(&pasted)),
            "~" => {
                let flip = |it: char| match it.is_uppercase() {
                    true => it.to_lowercase().to_string(),
                    false => it.to_uppercase().to_string(),
                };
                document.splice(start..end, &taken.chars().map(flip).collect::<String>());
            }
            _ => {
                let edit = match operator {
                    ">" => Edit::Indent,
                    "<" => Edit::Outdent,
                    _ => Edit::Comment,
                };
                document.select((start.0, 0), document.line_end(end.0));
                document.edit(edit, register, comment);
                document.move_to((start.0, document.indentation(start.0).len()));
            }
        }
    }
}

/// From one character to another, both included, or from the one's line to the other's.
fn span(text: &Text, one: usize, other: usize, lines: bool) -> Range<usize> {
    let (start, end) = (one.min(other), one.max(other));
    if lines {
        text.line(start).start..text.line(end).end
    } else {
        start..text.0.len().min(end + 1)
    }
}

/// What an operator at `at` takes, given the keys after it, and whether that is whole lines.
fn reach(
    text: &Text,
    at: usize,
    operator: &str,
    keys: &str,
    outer: Option<usize>,
) -> Parsed<(Range<usize>, bool)> {
    let (inner, keys) = split_count(keys);
    let count = outer.or(inner).map(|_| outer.unwrap_or(1).saturating_mul(inner.unwrap_or(1)));
    if !keys.is_empty() && operator.ends_with(keys) {
        let last = text.offset((text.place(at).0 + count.unwrap_or(1) - 1, 0));
        return Parsed::Whole((span(text, at, last, true), true));
    }
    if keys.starts_with(['i', 'a']) {
        return text.object(at, keys).map(|range| (range, false));
    }
    text.motion(at, keys, count).map(|(to, extent)| match extent {
        // A word ends with its line, and a change leaves the blanks after it.
        Extent::Exclusive if matches!(keys, "w" | "W") => {
            let is_kept =
                |it: &char| it.is_whitespace() && (operator == "c" || text.line(at).end < to);
            let blanks = text.0[at..to].iter().rev().take_while(|it| is_kept(it)).count();
            (at..to - blanks, false)
        }
        Extent::Exclusive => (at.min(to)..at.max(to), false),
        _ => (span(text, at, to, extent == Extent::Lines), extent == Extent::Lines),
    })
}
