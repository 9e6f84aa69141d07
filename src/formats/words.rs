//! Figures as people read them.

use std::time::Duration;

use indicatif::HumanCount;

/// `1 row`, `1,200 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// In at most six cells: `<1ms`, `31ms`, `1.5s`, `2m05s`, `3h20m`.
pub fn duration(time: Duration) -> String {
    let seconds = time.as_secs();
    match time.as_millis() {
        0 => "<1ms".to_owned(),
        millis @ 1..1000 => format!("{millis}ms"),
        1000..59_950 => format!("{:.1}s", time.as_secs_f64()),
        59_950..3_600_000 => format!("{}m{:02}s", seconds.max(60) / 60, seconds.max(60) % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// `0:42`, which reaches `0:00` only when the wait is over.
pub fn countdown(left: Duration) -> String {
    let seconds = left.as_millis().div_ceil(1000);
    format!("{}:{:02}", seconds / 60, seconds % 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_takes_the_units_that_suit_it() {
        let spelt =
            [0, 31, 1540, 59_990, 125_000, 12_000_000].map(Duration::from_millis).map(duration);
        assert_eq!(spelt, ["<1ms", "31ms", "1.5s", "1m00s", "2m05s", "3h20m"]);
    }
}
