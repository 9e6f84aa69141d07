//! A process's output as lines that are fit for a log.

use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::thread;
use std::time::Instant;

use crossbeam_channel::{Receiver, bounded};

use crate::secrets::without_secrets;

/// A longer line comes in pieces.
const LONGEST_LINE: u64 = 64 * 1024;
/// A process that prints faster than its lines are taken has to wait.
const BACKLOG: usize = 256;

pub fn of(output: PipeReader) -> io::Result<Receiver<String>> {
    let ((sender, lines), mut output) = (bounded(BACKLOG), BufReader::new(output));
    thread::Builder::new().spawn(move || {
        let mut line = Vec::new();
        while (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && sender.send(plain(&line)).is_ok()
        {
            line.clear();
        }
    })?;
    Ok(lines)
}

/// Hands over lines until the output is closed or the time is up.
pub fn drain(lines: &Receiver<String>, deadline: Instant, say: &mut dyn FnMut(String)) {
    while Instant::now() < deadline
        && let Ok(line) = lines.recv_deadline(deadline)
    {
        say(line);
    }
}

/// What a terminal would be left showing, without the colours.
fn plain(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let last_drawn = line.trim_end().rsplit('\r').next().unwrap_or_default();
    let mut pieces = last_drawn.split("\x1b[");
    let first = pieces.next();
    let after_codes = pieces
        .map(|piece| piece.split_once(|c| ('@'..='~').contains(&c)).map_or("", |(_, text)| text));
    let mut text: String = first.into_iter().chain(after_codes).collect();
    text.retain(|character| character == '\t' || !character.is_control());
    without_secrets(text)
}
