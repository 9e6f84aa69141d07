//! Text before, keys, text after.

use super::Session;

/// Keys are separated by spaces, and a word that names no key is typed.
#[track_caller]
fn check(settings: &str, before: &str, keys: &str, after: &str) {
    let mut session = Session::editing(settings, before);
    for word in keys.split(' ') {
        match word.starts_with(char::is_uppercase) && crate::ui::command::key::parse(word).is_some()
        {
            true => session.press(word),
            false => session.write(word),
        };
    }
    assert_eq!(session.text(), after, "{keys}");
}

#[test]
fn plain_keys() {
    for (before, keys, after) in [
        ("  a\n\n   b", "Ctrl+A Ctrl+/", "  -- a\n\n  --  b"),
        ("  a\n\n   b", "Ctrl+A Ctrl+/ Ctrl+/", "  a\n\n   b"),
        ("a\nb", "Ctrl+A Ctrl+/ Ctrl+Z", "a\nb"),
        ("", "f( Enter a Enter )", "f(\n    a\n)"),
        ("Id id é id", "Ctrl+F id Tab key Ctrl+A", "key key é key"),
        ("id id id", "Ctrl+F id Tab key Enter Down Enter", "key id key"),
        ("id id", "Ctrl+F id Tab x Ctrl+A Ctrl+Z", "id id"),
        ("a\nb\nc", "Ctrl+G 3 Enter x", "a\nb\nxc"),
        ("", "ord Tab", "order_id"),
        ("", "ord Down Enter", "ordered"),
        ("", "ord Enter", "ord\n"),
    ] {
        check("", before, keys, after);
    }
}

#[test]
fn vim_keys() {
    for (before, keys, after) in [
        ("one two three", "dw", "two three"),
        ("one two three", "w cwx Esc w .", "one x x"),
        ("a\nb\nc", "2dd p", "c\na\nb"),
        ("a\nb", "G dd", "a"),
        ("f(a, (b)) c", "fa ci(z Esc", "f(z) c"),
        ("x 'é b' y", "di'", "x '' y"),
        ("a\nb\nc", "V j > gg gcc", "    -- a\n    b\nc"),
        ("abc", "v l d $ p", "cab"),
        ("a\n  b", "J A ! Esc", "a b!"),
        ("a", "ob Esc u Ctrl+R", "a\nb"),
        ("a b a", "/a Enter n x", "a b "),
        ("abc", "2rx l ~", "xxC"),
    ] {
        check("vim = true", before, keys, after);
    }
}
