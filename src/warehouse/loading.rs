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

    pub const POSTGRES: Self = Self {
        // The planner has no statistics of new rows, and would take them for one and loop over it.
        // And a load may sit out a rate limit in its transaction.
        take_turn: Some(|key| {
            format!(
                "set transaction isolation level read committed;
                set local enable_nestloop = off; set local jit = off;
                set local idle_in_transaction_session_timeout = 0;
                select pg_advisory_xact_lock({key})"
            )
        }),
        bytewise: " collate \"C\"",
        holds_nul: false,
    };
}
