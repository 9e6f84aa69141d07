//! Keeps a source's credentials out of what is shown or stored, however a server spells them.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::diagnostic::Diagnostic;
use crate::secrets::longest_first;

/// Each as it is, and as JSON or a URL may hold it.
pub fn spellings(secrets: &[String]) -> Vec<String> {
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let each = secrets.iter().filter(|secret| !secret.is_empty()).flat_map(|secret| {
        let escaped = secret.replace('\\', "\\\\").replace('"', "\\\"");
        let in_form = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let in_path = utf8_percent_encode(secret, RESERVED).to_string();
        [secret.clone(), escaped.replace('/', "\\/"), escaped, in_form, in_path]
    });
    let mut all: Vec<_> = each.collect();
    longest_first(&mut all);
    all
}

pub fn hide(text: String, secrets: &[String]) -> String {
    crate::secrets::hide(text, &spellings(secrets))
}

pub fn hide_in(error: Diagnostic, secrets: &[String]) -> Diagnostic {
    let hide = |text| hide(text, secrets);
    let (message, hint) = (hide(error.message), error.hint.map(hide));
    Diagnostic { message, hint, notes: error.notes.into_iter().map(hide).collect(), ..error }
}
