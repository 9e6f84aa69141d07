//! The promises of docs/reliability.md: nothing lost, nothing misread, nothing leaked.

mod files;

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}
