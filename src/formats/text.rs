//! Text files: reading them as people save them, and replacing them whole.

use std::fs;
use std::io::Write;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use crate::diagnostic::{Diagnostic, Location, Result};

/// Reads UTF-8, or what a byte order mark declares. `shown` names the file in errors.
pub fn read(path: &Path, shown: &str) -> Result<String> {
    read_as(path, shown, UTF_8)
}

pub fn read_as(path: &Path, shown: &str, encoding: &'static Encoding) -> Result<String> {
    let bytes = fs::read(path)
        .map_err(|error| Diagnostic::io("read", shown, error).at(&Location::file(shown)))?;
    let (text, encoding, malformed) = encoding.decode(&bytes);
    if malformed {
        let line = line_of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        return Err(Diagnostic::error(format!("this line is not valid {}", encoding.name()))
            .at(&Location::line(shown, line))
            .hint("save the file as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The line, counted from 1, that holds a byte.
pub fn line_of(text: &str, byte: usize) -> u32 {
    text.bytes().take(byte).filter(|byte| *byte == b'\n').count() as u32 + 1
}

/// Replaces a file in one step, so that a reader or a crash meets the old text or the new.
/// Its permissions stay, and a symbolic link is written through.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    replace_with(path, contents, |_| Ok(()))
}

/// Replaces a file with text that the user typed, which must outlast a power cut. The file keeps
/// its line endings.
pub fn save(path: &Path, text: &str) -> Result<()> {
    let uses_crlf = fs::read(path).is_ok_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
    let text = if uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
    replace_with(path, text.as_bytes(), fs::File::sync_data)
}

fn replace_with(
    path: &Path,
    contents: &[u8],
    settle: fn(&fs::File) -> std::io::Result<()>,
) -> Result<()> {
    let write = || {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        if let Ok(old) = fs::metadata(&path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(contents)?;
        settle(draft.as_file())?;
        draft.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|error| Diagnostic::io("write", path, error))
}
