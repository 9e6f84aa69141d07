//! Lengths of time, as a project's files write them.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

/// Reads `5 MINUTE`, `7d` or `1h 30m`.
pub fn parse(text: &str) -> Option<Duration> {
    let span = text.trim().to_lowercase().parse::<Span>().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// `1h 30m`.
pub fn spell(length: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(length).unwrap_or_default())
}
