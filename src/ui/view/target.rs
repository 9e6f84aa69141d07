//! The target in the header, and the progress of its server.

use super::canvas::Spans;
use super::span;
use crate::engine::protocol::{Overview, StatementProgress};
use crate::ui::parts::text;
use crate::ui::settings::theme::Theme;

const GAUGE_CELLS: usize = 8;

/// A narrower header has no room for the server's address.
const WIDE: usize = 140;

/// A remote target stands out, in words as well as in colour.
pub fn badge(overview: &Overview, theme: &Theme, width: usize) -> Spans {
    let name = format!("{}·{}", overview.target, overview.engine);
    let Some(server) = &overview.server else { return span(name, theme.muted) };
    let mut badge = span(format!(" REMOTE {name} "), theme.error.reversed().bold());
    badge.extend((width >= WIDE).then(|| (format!(" {server}"), theme.muted)));
    badge
}

pub fn progress(progress: StatementProgress, theme: &Theme) -> Spans {
    let read = (format!("{} read", text::short_rows(progress.rows_read)), theme.muted);
    let Some(share) = progress.share else { return vec![read] };
    let done = (share * GAUGE_CELLS as f32) as usize;
    vec![
        ("█".repeat(done), theme.accent),
        ("▁".repeat(GAUGE_CELLS.saturating_sub(done)), theme.muted),
        (format!(" {:.0}% ", (share * 100.0).floor()), theme.accent),
        read,
    ]
}
