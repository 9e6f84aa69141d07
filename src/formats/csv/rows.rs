//! One pass over the rows below a file's header, each with the line on which it starts.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};

use csv::{ErrorKind, StringRecord};

use super::layout::{Layout, is_blank};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::data_file::{self, DataFile, MAX_COLUMNS, MAX_RECORD_BYTES};

/// Follows every file as a row of its own. The parser takes an unclosed quote to run to the end,
/// and says nothing; but then this row is swallowed too.
const LAST_ROW: &str = "\n\0end\0\n";

pub struct Rows<'a> {
    pub header: StringRecord,
    pub header_line: u32,
    /// For each column that has had a `null` with no quotes, the line of the first.
    pub bare_nulls: BTreeMap<usize, u32>,
    /// An empty line or row stands above the row that was last read.
    pub follows_gap: bool,
    /// The line below the latest record.
    next_line: u32,
    file: &'a DataFile,
    layout: &'a Layout,
    reader: csv::Reader<io::Take<Recent>>,
    /// The last line that has been accounted for.
    line: u32,
    /// A row that waits, with its line, behind the empty lines above it.
    held: Option<(u32, StringRecord)>,
    /// Rows read ahead, which are data only if enough others follow to make the footer.
    ahead: VecDeque<(u32, StringRecord)>,
}

/// Remembers the bytes of the parser's latest record.
struct Recent {
    input: Box<dyn Read>,
    bytes: Vec<u8>,
    /// Where in the file `bytes` start, and where the record does.
    start: u64,
    record_start: u64,
}

impl Read for Recent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes.drain(..(self.record_start - self.start) as usize);
        self.start = self.record_start;
        self.bytes.extend_from_slice(&buffer[..count]);
        Ok(count)
    }
}

impl<'a> Rows<'a> {
    pub fn open(file: &'a DataFile, layout: &'a Layout) -> Result<Self> {
        let input = Box::new(file.open()?.chain(LAST_ROW.as_bytes()));
        let input = Recent { input, bytes: Vec::new(), start: 0, record_start: 0 };
        let reader = super::reader(input.take(0), layout.delimiter);
        let mut rows = Self {
            header: StringRecord::new(),
            header_line: 0,
            bare_nulls: BTreeMap::new(),
            follows_gap: false,
            next_line: 1,
            file,
            layout,
            reader,
            line: 0,
            held: None,
            ahead: VecDeque::new(),
        };
        let mut header = StringRecord::new();
        for position in 0.. {
            rows.header_line = rows.next_record(&mut header)?.ok_or_else(|| {
                Diagnostic::error("the file is empty")
                    .at(&Location::file(file.shown.clone()))
                    .hint("give it a header row")
            })?;
            if position >= layout.titles.rows && !is_blank(&header) {
                break;
            }
        }
        if header.len() > MAX_COLUMNS {
            return Err(data_file::too_wide(&file.shown, rows.header_line));
        }
        rows.line = rows.header_line + line_breaks(&header);
        if layout.header_rows == 0 {
            let nameless = header.iter().map(|_| "").collect();
            rows.ahead.push_back((rows.header_line, std::mem::replace(&mut header, nameless)));
        }
        rows.header = header;
        let mut rest = StringRecord::new();
        for _ in 1..layout.header_rows {
            if rows.next_below_header(&mut rest)?.is_none() {
                break;
            }
        }
        Ok(rows)
    }

    pub fn next(&mut self, record: &mut StringRecord) -> Result<Option<u32>> {
        if self.layout.footer_rows == 0 && self.ahead.is_empty() {
            return self.next_below_header(record);
        }
        while self.ahead.len() <= self.layout.footer_rows {
            let Some(line) = self.next_below_header(record)? else { return Ok(None) };
            self.ahead.push_back((line, record.clone()));
        }
        Ok(self.ahead.pop_front().map(|(line, oldest)| {
            *record = oldest;
            line
        }))
    }

    fn next_below_header(&mut self, record: &mut StringRecord) -> Result<Option<u32>> {
        if self.header.len() > 1 || !self.layout.follows_dbt {
            return self.next_written(record);
        }
        // The parser passes over empty lines, but between the values of one column each is a NULL.
        let line = match self.held.take() {
            Some((line, held)) => {
                *record = held;
                line
            }
            None => {
                let Some(line) = self.next_written(record)? else { return Ok(None) };
                line
            }
        };
        if line > self.line + 1 {
            self.held = Some((line, std::mem::replace(record, [""].into_iter().collect())));
            self.line += 1;
            return Ok(Some(self.line));
        }
        self.line = line + line_breaks(record);
        Ok(Some(line))
    }

    fn next_written(&mut self, record: &mut StringRecord) -> Result<Option<u32>> {
        let adjacent = self.next_line;
        loop {
            let line = self.next_record(record)?;
            // With one column, an empty row is the only way to write NULL.
            let width = self.header.len();
            let may_be_blank = width == 1 || self.layout.follows_dbt && record.len() >= width;
            if self.layout.is_spaced {
                *record = record.iter().map(|it| it.strip_prefix(' ').unwrap_or(it)).collect();
            }
            if self.layout.strips_apostrophes {
                *record = record.iter().map(|it| within_apostrophes(it).unwrap_or(it)).collect();
            }
            let Some(line) = line else { return Ok(None) };
            if may_be_blank || !is_blank(record) {
                self.follows_gap = line > adjacent;
                if record.iter().any(spells_null) {
                    self.empty_bare_nulls(record, line);
                }
                return Ok(Some(line));
            }
        }
    }

    /// Quotes make `null` a word like any other. The parser does not tell which fields had them.
    fn empty_bare_nulls(&mut self, record: &mut StringRecord, line: u32) {
        let written = self.written();
        let start = written.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let (mut rest, mut columns) = (&written[start..], Vec::new());
        let mut emptied = StringRecord::with_capacity(record.as_slice().len(), record.len());
        for (column, value) in record.iter().enumerate() {
            let is_null = spells_null(value) && !rest.starts_with(b"\"");
            columns.extend(is_null.then_some(column));
            emptied.push_field(if is_null { "" } else { value });
            rest = after_field(rest, self.layout.delimiter);
        }
        columns.into_iter().for_each(|column| _ = self.bare_nulls.entry(column).or_insert(line));
        *record = emptied;
    }

    /// The latest record as the file has it, after any line ends above it.
    fn written(&self) -> &[u8] {
        let Recent { bytes, start, record_start, .. } = self.reader.get_ref().get_ref();
        &bytes[(record_start - start) as usize..(self.reader.position().byte() - start) as usize]
    }

    fn next_record(&mut self, record: &mut StringRecord) -> Result<Option<u32>> {
        let shown = &self.file.shown;
        self.reader.get_mut().set_limit(MAX_RECORD_BYTES as u64);
        self.reader.get_mut().get_mut().record_start = self.reader.position().byte();
        let outcome = self.reader.read_record(record);
        // The reader places a record where the last one ended, before any blank lines between.
        let after = self.reader.position().line();
        let before = record.position().map_or(1, csv::Position::line);
        let inside = u64::from(line_breaks(record));
        // It also stops before the line feed of a CRLF, and has then not yet counted it.
        let ended_by = u64::from(self.written().ends_with(b"\n"));
        let line = after.saturating_sub(inside + ended_by).max(before) as u32;
        self.next_line = line.saturating_add(inside as u32 + 1);
        match outcome {
            _ if self.reader.get_ref().limit() == 0 => Err(data_file::too_long(shown, line)),
            Err(error) if matches!(error.kind(), ErrorKind::Utf8 { .. }) => {
                Err(data_file::not_utf8(shown, line))
            }
            Err(error) => Err(self.file.unreadable(error)),
            Ok(_) if record.as_slice().ends_with(LAST_ROW) => {
                Err(Diagnostic::error("a quote opened in this row is never closed")
                    .at(&Location::line(shown.clone(), (after - inside) as u32))
                    .hint("close it, and write a quote inside a value as \"\""))
            }
            Ok(found) => Ok((found && record.as_slice() != LAST_ROW.trim()).then_some(line)),
        }
    }
}

fn spells_null(value: &str) -> bool {
    matches!(value, "null" | "NULL")
}

/// What follows the first field of a row, and its separator.
fn after_field(row: &[u8], delimiter: u8) -> &[u8] {
    let mut rest = row;
    // A doubled quote closes the field and opens it again.
    while let [b'"', inner @ ..] = rest {
        rest = memchr::memchr(b'"', inner).map_or(&[], |closing| &inner[closing + 1..]);
    }
    memchr::memchr(delimiter, rest).map_or(&[], |end| &rest[end + 1..])
}

fn line_breaks(record: &StringRecord) -> u32 {
    memchr::memchr_iter(b'\n', record.as_slice().as_bytes()).count() as u32
}

pub fn within_apostrophes(value: &str) -> Option<&str> {
    value.strip_prefix('\'')?.strip_suffix('\'').filter(|inner| !inner.contains('\''))
}
