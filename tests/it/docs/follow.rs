//! Does what a page says, from top to bottom, as its reader would.

use std::path::Path;
use std::process::Command;

use super::page::{Page, Part};
use crate::support::{Project, Terminal};

/// Saves each named file, and types each line of `sh` into a shell. A `text` block after a command
/// is what it prints, and a table of keys is what to do in the workbench that it opens.
pub fn follow(page: &Page, folder: &Project) {
    let (mut here, mut printed) = (String::new(), String::new());
    for (index, part) in page.parts.iter().enumerate() {
        let Part::Block { language, path, text } = part else { continue };
        match (language.as_str(), path) {
            (_, Some(path)) => folder.write(&format!("{here}{path}"), text),
            ("text", _) => {
                for line in text.lines().map(timeless) {
                    let is_there = printed.lines().any(|it| timeless(it) == line);
                    assert!(is_there, "{}: `{line}` is not in:\n{printed}", page.name);
                }
            }
            ("sh", _) => {
                let keys = match page.parts.get(index + 1) {
                    Some(Part::Keys(rows)) => &rows[..],
                    _ => &[],
                };
                printed.clear();
                // The binary under test is what `cargo` would have made.
                for line in text.lines().filter(|line| !line.starts_with("cargo ")) {
                    match line.strip_prefix("cd ") {
                        Some(inner) => here += &format!("{inner}/"),
                        None => printed += &run(line, folder, &here, keys),
                    }
                }
            }
            _ => panic!("{}: nothing says what to do with:\n{text}", page.name),
        }
    }
}

fn run(line: &str, folder: &Project, here: &str, keys: &[[Vec<String>; 2]]) -> String {
    let usual = folder.command(&[]);
    let programs = Path::new(usual.get_program()).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(folder.dir().join(here));
    shell.envs(usual.get_envs().map(|(name, value)| (name, value.unwrap())));
    shell.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));

    let mut terminal = Terminal::start(&shell, 120, 40);
    if terminal.opens_a_screen() {
        terminal.wait_for("● live");
        for [pressed, seen] in keys {
            pressed.iter().for_each(|key| terminal.press(&bytes_of(key)));
            seen.iter().for_each(|text| terminal.wait_for(text));
        }
        if keys.is_empty() {
            terminal.wait_for("✔");
            terminal.press("\x11");
        }
    }
    assert_eq!(terminal.finish(), 0, "`{line}` failed:\n{}", terminal.text());
    terminal.text().trim_end().to_owned() + "\n"
}

/// Whatever is not the name of a key is typed.
fn bytes_of(key: &str) -> String {
    match (key, key.strip_prefix("Ctrl+").map(str::as_bytes)) {
        (_, Some([letter])) => char::from(letter & 0x1f).to_string(),
        ("Enter", _) => "\r".to_owned(),
        // In its long form, which cannot be taken for the start of the next key.
        ("Esc", _) => "\x1b[27u".to_owned(),
        _ => key.to_owned(),
    }
}

/// A line's words, but for those that are durations.
fn timeless(line: &str) -> String {
    let is_time = |word: &&str| {
        let number = word.trim_matches(['(', ')', ',']).trim_end_matches(['m', 'µ', 's']);
        word.trim_end_matches([')', ',']).ends_with('s') && number.parse::<f64>().is_ok()
    };
    line.split_whitespace().filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ")
}
