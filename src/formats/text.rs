//! Text files: reading them as people save them, and replacing them whole.

use std::fs;
use std::io::Write;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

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
/// its line endings and its encoding.
pub fn save(path: &Path, text: &str) -> Result<()> {
    if fs::metadata(path).is_ok_and(|old| old.permissions().readonly()) {
        return Err(Diagnostic::io("write", path, "it is read-only"));
    }
    let old = fs::read(path).unwrap_or_default();
    let (encoding, mark) = Encoding::for_bom(&old).unwrap_or((UTF_8, 0));
    let uses_crlf = encoding.decode(&old).0.contains("\r\n");
    let text = if uses_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
    let mut bytes = old[..mark].to_vec();
    match encoding {
        it if it == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        it if it == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
    replace_with(path, &bytes, fs::File::sync_data)
}

/// Reads a file as it is edited: with `\n` line endings, whatever it has.
pub fn read_for_editing(path: &Path, shown: &str) -> Result<String> {
    read(path, shown).map(|text| text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Where a byte of a file's text is.
pub fn locate(file: &str, text: &str, byte: usize) -> Location {
    let before = &text[..text.floor_char_boundary(byte)];
    let column = before.chars().rev().take_while(|character| *character != '\n').count();
    Location::point(file, line_of(text, byte), column as u32 + 1)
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_save_keeps_line_endings_encoding_permissions_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink(&file, &link).unwrap();
        for (old, new) in [
            (&b"\xEF\xBB\xBFa\r\n"[..], &b"\xEF\xBB\xBFb\r\n"[..]),
            (b"\xFF\xFEa\0\n\0", b"\xFF\xFEb\0\n\0"),
        ] {
            fs::write(&file, old).unwrap();
            fs::set_permissions(&file, PermissionsExt::from_mode(0o640)).unwrap();
            save(&link, "b\n").unwrap();
            assert_eq!(fs::read(&file).unwrap(), new);
            assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        }
        assert!(link.is_symlink());
    }
}
