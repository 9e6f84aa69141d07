//! Questions about the text being typed.

use crate::inspect::{Candidate, Checked, Definition};

/// Places are bytes of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Check,
    Complete(usize),
    Define(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Checked(Checked),
    Candidates(Vec<Candidate>),
    Definition(Option<Definition>),
}
