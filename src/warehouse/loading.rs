//! What a load must know of an engine, beyond its types and its names.

#[derive(Clone, Copy)]
pub struct Loading {
    /// Comes first in a load's transaction. It waits for any other process that has begun one with
    /// the same key. Unset where only one process can write, or where there are no transactions.
    pub take_turn: Option<fn(key: i64) -> String>,
    /// Follows text that is to be sorted by its bytes.
    pub bytewise: &'static str,
    /// Text may hold the character U+0000.
    pub holds_nul: bool,
}

impl Loading {
    pub const STANDARD: Self = Self { take_turn: None, bytewise: "", holds_nul: true };
}
