//! Keys by the names that users read, which are also how the registry spells them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// Such as `b`, `B`, `Ctrl+S`, `Shift+Tab` or `Ctrl+Shift+←`.
pub fn name(key: KeyEvent) -> String {
    let held = |modifier| key.modifiers.contains(modifier);
    let base = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(character) if typed(key).is_some() => character.to_string(),
        KeyCode::Char(character) => character.to_ascii_uppercase().to_string(),
        KeyCode::F(number) => format!("F{number}"),
        code => special(code).to_owned(),
    };
    let shifted = match key.code {
        KeyCode::BackTab => true,
        KeyCode::Char(_) | KeyCode::Enter | KeyCode::Backspace => false,
        _ => held(KeyModifiers::SHIFT),
    };
    let prefixes = [
        (held(KeyModifiers::CONTROL), "Ctrl+"),
        (held(KeyModifiers::ALT), "Alt+"),
        (shifted, "Shift+"),
    ];
    prefixes.iter().filter(|(held, _)| *held).map(|(_, prefix)| *prefix).chain([&*base]).collect()
}

/// Not crossterm's own names, which differ between platforms.
fn special(code: KeyCode) -> &'static str {
    match code {
        KeyCode::Up => "↑",
        KeyCode::Down => "↓",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab | KeyCode::BackTab => "Tab",
        KeyCode::Backspace => "Backspace",
        KeyCode::Delete => "Delete",
        _ => "",
    }
}

/// The character that a key writes where text is being typed.
pub fn typed(key: KeyEvent) -> Option<char> {
    key.code
        .as_char()
        .filter(|_| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
}

/// Whether the key of this name writes a character, and so is no command while typing.
pub fn writes(name: &str) -> bool {
    name == "Space" || name.len() == 1
}
