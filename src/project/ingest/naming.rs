//! dlt's snake case, except that the letters of every script are kept.

use unicode_normalization::char::is_combining_mark;

/// Stands between the levels of a flattened name.
pub const SEPARATOR: &str = "__";

/// The name of the table or column for a key.
pub fn convert_name(key: &str) -> String {
    let parts = key.split(SEPARATOR).map(str::trim).filter(|part| !part.is_empty());
    let parts: Vec<_> = parts.map(convert_part).collect();
    if parts.is_empty() { "_empty".to_owned() } else { parts.join(SEPARATOR) }
}

fn convert_part(part: &str) -> String {
    let mut letters = Vec::with_capacity(part.len());
    let mut in_gap = false;
    for letter in part.chars() {
        let kept = match letter {
            '+' | '*' => Some('x'),
            '-' | '_' => Some('_'),
            '@' => Some('a'),
            '|' => Some('l'),
            _ => (letter.is_alphanumeric() || is_combining_mark(letter)).then_some(letter),
        };
        letters.extend(kept.or((!in_gap).then_some('_')));
        in_gap = kept.is_none();
    }
    let trailing = letters.iter().rev().take_while(|letter| **letter == '_').count();
    let letters = &letters[..letters.len() - trailing];

    let mut name = String::with_capacity(part.len() + 4);
    for (index, letter) in letters.iter().enumerate() {
        let starts_word = match index.checked_sub(1).map(|before| letters[before]) {
            None => letter.is_ascii_digit(),
            Some(before) => {
                letter.is_uppercase()
                    && (before.is_lowercase()
                        || before.is_ascii_digit()
                        || letters.get(index + 1).is_some_and(|next| next.is_lowercase()))
            }
        };
        if (starts_word || *letter == '_') && !name.ends_with('_') {
            name.push('_');
        }
        name.extend(letter.to_lowercase().filter(|letter| *letter != '_'));
    }
    name + &"x".repeat(trailing)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn names_are_dlts_and_keep_every_script() {
        for (key, name) in [
            ("XMLHttpRequest", "xml_http_request"),
            ("cost (€)", "costx"),
            ("-1", "_1"),
            ("3d Model", "_3d_model"),
            ("a__B c", "a__b_c"),
            (" ", "_empty"),
            ("ДатаЗаказа", "дата_заказа"),
            ("हिन्दी", "हिन्दी"),
        ] {
            assert_eq!(convert_name(key), name);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_converted_name_converts_to_itself(key in "[aB1_ +$éÖ名-]{0,8}") {
            let name = convert_name(&key);
            prop_assert_eq!(convert_name(&name), name);
        }
    }
}
