//! Keys by the names that users read, which are also how the registry spells them.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// Such as `b`, `B`, `Ctrl+S`, `Shift+Tab` or `Ctrl+Shift+←`.
pub fn name(key: KeyEvent) -> String {
    let held = |modifier| key.modifiers.contains(modifier);
    let base = match key.code {
        KeyCode::Char(' ') => "Space".to_owned(),
        KeyCode::Char(character) if typed(key).is_some() => character.to_string(),
        // Terminals send one byte for both.
        KeyCode::Char('7') if held(KeyModifiers::CONTROL) => "/".to_owned(),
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

/// The key of a name. Arrows may be spelt out, and the case of all but a lone letter is free.
pub fn parse(written: &str) -> Option<KeyEvent> {
    use KeyCode::*;
    let arrows = [("left", "←"), ("right", "→"), ("down", "↓"), ("up", "↑"), ("pg↑", "pgup")];
    let loose =
        arrows.iter().fold(written.to_lowercase(), |it, (word, arrow)| it.replace(word, arrow));
    let special =
        [Up, Down, Left, Right, PageUp, PageDown, Home, End, Enter, Esc, Tab, Backspace, Delete];
    let codes = special.into_iter().chain((1..=12).map(F)).chain((' '..='~').map(Char));
    let mut keys = codes.flat_map(|code| {
        (0..8).map(move |bits| KeyEvent::new(code, KeyModifiers::from_bits_truncate(bits)))
    });
    keys.find(|&key| {
        if written.len() == 1 { name(key) == written } else { name(key).to_lowercase() == loose }
    })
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
