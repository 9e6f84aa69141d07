//! Figures as people read them.

use indicatif::HumanCount;

/// `1 row`, `1,200 rows`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}
