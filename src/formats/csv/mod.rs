//! CSV files as people save them: finds the separator and the header, and refuses ragged rows.

mod types;

use std::borrow::Cow;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};

pub use self::types::ColumnType;
use crate::diagnostic::{Diagnostic, Location, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How many records are read to find the separator and the header.
const SAMPLE: usize = 50;

#[derive(Default)]
pub struct Options {
    pub delimiter: Option<u8>,
    /// `.` or `,`.
    pub decimal_separator: Option<char>,
}

pub struct Csv {
    file: Arc<str>,
    pub names: Vec<String>,
    records: Vec<StringRecord>,
    decimal_separator: Option<char>,
    delimiter: u8,
}

impl Csv {
    pub fn parse(file: &Arc<str>, text: &str, options: &Options) -> Result<Self> {
        // Excel honours a first line such as `sep=;`.
        let announced =
            text.lines().next().and_then(|line| line.strip_prefix("sep=")?.bytes().next());
        let delimiter = options.delimiter.or(announced).unwrap_or_else(|| separator(text));
        let mut records: Vec<_> = read(text, delimiter).skip(announced.iter().len()).collect();
        records.drain(..title_rows(&records));
        let mut records = records.into_iter().skip_while(is_blank);
        let Some(header) = records.next() else {
            return Err(Diagnostic::error("the file is empty")
                .at(&Location::file(file.clone()))
                .hint("give it a header row"));
        };
        // As in dbt, a row of bare separators is a row of NULLs. Only an empty line is no row.
        let records =
            records.filter(|record| record.len() >= header.len() || !is_blank(record)).collect();
        let decimal_separator = options.decimal_separator;
        let mut csv =
            Self { file: file.clone(), names: Vec::new(), records, decimal_separator, delimiter };
        csv.names = csv.column_names(&header)?;
        csv.check_widths(text, header.len())?;
        csv.check_separator(&header, options)?;
        csv.strip_single_quotes(text);
        Ok(csv)
    }

    fn column_names(&self, header: &StringRecord) -> Result<Vec<String>> {
        // A separator at the end of each line makes a column with no name and no values.
        let is_used = |index| {
            std::iter::once(header)
                .chain(&self.records)
                .any(|record| !field(record, index).trim().is_empty())
        };
        let width = (0..header.len()).rfind(|index| is_used(*index)).map_or(0, |last| last + 1);
        let mut names: Vec<String> = Vec::new();
        for (index, name) in header.iter().take(width).map(str::trim).enumerate() {
            let name = if name.is_empty() { format!("column{index}") } else { name.to_owned() };
            if names.iter().any(|earlier| earlier.eq_ignore_ascii_case(&name)) {
                return Err(Diagnostic::error(format!("two columns are named `{name}`"))
                    .at(&self.location(header))
                    .hint("rename one of them"));
            }
            names.push(name);
        }
        Ok(names)
    }

    fn check_widths(&self, text: &str, width: usize) -> Result<()> {
        let is_ragged = |record: &&StringRecord| {
            record.len() < self.names.len()
                || record.iter().skip(width).any(|extra| !extra.trim().is_empty())
        };
        if let Some(record) = self.records.iter().find(is_ragged) {
            let found = record.len();
            return Err(Diagnostic::error(format!(
                "this row has {found} fields, but the header has {width}"
            ))
            .at(&self.location(record))
            .hint("quote values that hold the separator, or set the seed's `delimiter`"));
        }
        // An unclosed quote in the last column swallows the rest of the file without a ragged row.
        let last =
            self.records.last().and_then(|last| Some((last, last.position()?.byte() as usize)));
        match last {
            Some((last, start))
                if last.as_slice().contains('\n')
                    && text[start..].matches('"').count() % 2 == 1 =>
            {
                Err(Diagnostic::error("a quote opened in this row is never closed")
                    .at(&self.location(last))
                    .hint("close it, and write a quote inside a value as \"\""))
            }
            _ => Ok(()),
        }
    }

    /// A declared separator that splits nothing, in a file full of another, is a mistake.
    fn check_separator(&self, header: &StringRecord, options: &Options) -> Result<()> {
        let is_everywhere = |other: &&u8| {
            std::iter::once(header)
                .chain(&self.records)
                .all(|row| row.as_slice().as_bytes().contains(other))
        };
        let other = SEPARATORS
            .iter()
            .filter(|_| header.len() == 1 && options.delimiter.is_some())
            .find(is_everywhere);
        other.filter(|other| **other != self.delimiter).map_or(Ok(()), |other| {
            let (declared, found) = (char::from(self.delimiter), char::from(*other));
            Err(Diagnostic::error(format!(
                "the `delimiter` is {declared:?}, but the file is separated by {found:?}"
            ))
            .at(&self.location(header))
            .hint("correct it, or leave it out"))
        })
    }

    /// dbt takes `'` as the quote in a file that has no `"` and never leaves one unclosed.
    fn strip_single_quotes(&mut self, text: &str) {
        fn inner(value: &str) -> Option<&str> {
            value.strip_prefix('\'')?.strip_suffix('\'').filter(|inner| !inner.contains('\''))
        }
        let is_closed = |value: &str| !value.starts_with('\'') || inner(value).is_some();
        if text.contains('\'')
            && !text.contains('"')
            && self.records.iter().flatten().all(is_closed)
        {
            for record in &mut self.records {
                let position = record.position().cloned();
                *record = record.iter().map(|value| inner(value).unwrap_or(value)).collect();
                record.set_position(position);
            }
        }
    }

    fn location(&self, record: &StringRecord) -> Location {
        Location::line(self.file.clone(), record.position().map_or(1, |at| at.line() as u32))
    }

    pub fn row_count(&self) -> usize {
        self.records.len()
    }

    pub fn row_location(&self, row: usize) -> Location {
        self.records
            .get(row)
            .map_or(Location::file(self.file.clone()), |record| self.location(record))
    }

    /// The narrowest type that holds every value of a column exactly.
    pub fn infer(&self, column: usize) -> Result<ColumnType> {
        let values = self.records.iter().map(|record| field(record, column));
        let may_use_comma = self.delimiter != b',';
        types::infer(values, self.decimal_separator, may_use_comma).map_err(|row| {
            let (name, value) = (&self.names[column], field(&self.records[row], column));
            Diagnostic::error(format!(
                "in `{name}`, the comma of {value} may mark decimals or thousands"
            ))
            .at(&self.row_location(row))
            .hint("set the seed's `decimal_separator` to \",\" or \".\"")
        })
    }

    /// Each row's values, spelt as SQL casts them to `types`.
    pub fn rows<'a>(
        &'a self,
        types: &'a [ColumnType],
    ) -> impl Iterator<Item = Vec<Option<Cow<'a, str>>>> {
        self.records.iter().map(move |record| {
            types
                .iter()
                .enumerate()
                .map(|(index, kind)| kind.normalize(field(record, index)))
                .collect()
        })
    }
}

fn field(record: &StringRecord, index: usize) -> &str {
    record.get(index).unwrap_or_default()
}

fn read(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let mut builder = ReaderBuilder::new();
    let reader =
        builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    // Text in memory that may be ragged gives the reader nothing to fail on.
    reader.into_records().flatten().map(|mut record| {
        // The reader places a record where the last one ended, before any line breaks between.
        if let Some(mut position) = record.position().cloned() {
            let breaks = text.as_bytes()[position.byte() as usize..]
                .iter()
                .take_while(|b| b"\r\n".contains(b));
            position
                .set_line(position.line() + breaks.filter(|byte| **byte == b'\n').count() as u64);
            record.set_position(Some(position));
        }
        record
    })
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|field| !field.trim().is_empty()).count()
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|field| field.trim().is_empty())
}

/// The separator under which most rows are as wide as the header, and wider than one field.
fn separator(text: &str) -> u8 {
    let agreement = |separator: &u8| {
        let sample: Vec<_> = read(text, *separator).take(SAMPLE).collect();
        let rows = &sample[title_rows(&sample)..];
        let width = rows.first().map_or(0, StringRecord::len);
        if width < 2 { 0 } else { rows.iter().filter(|row| row.len() == width).count() }
    };
    // Of equals the last wins, so the comma is tried last.
    SEPARATORS.into_iter().rev().max_by_key(agreement).unwrap_or(b',')
}

/// How many rows stand above the header: blank ones, and titles that fill one cell.
fn title_rows(records: &[StringRecord]) -> usize {
    let Some(header) = records.iter().take(SAMPLE).position(|record| filled(record) > 1) else {
        return 0;
    };
    let (above, below) = (&records[..header], &records[header + 1..]);
    // In a file of one column, a value that holds the separator must not pass for a header.
    let is_table = below.iter().find(|row| !is_blank(row)).is_some_and(|row| row.len() > 1)
        && records[header].iter().all(|name| name.trim().parse::<f64>().is_err());
    let are_titles =
        above.iter().all(|title| title.iter().skip(1).all(|cell| cell.trim().is_empty()));
    if above.iter().all(is_blank) || is_table && are_titles { header } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<String> {
        let csv = Csv::parse(&"f.csv".into(), text, &Options::default())?;
        let types =
            (0..csv.names.len()).map(|column| csv.infer(column)).collect::<Result<Vec<_>>>()?;
        let header =
            csv.names.iter().zip(&types).map(|(name, kind)| format!("{name} {}", kind.sql()));
        let rows = csv.rows(&types).map(|row| {
            row.iter().map(|value| value.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join("|")
        });
        Ok(header.chain(rows).collect::<Vec<_>>().join(", "))
    }

    #[test]
    fn untidy_files_read_as_the_clean_one() {
        for text in [
            "id,price\n1,1200.5\n2,\n",
            "id;price\r\n1;1.200,5\r\n2;\r\n",
            "sep=;\nid;price\n1;1200,5\n2;null\n",
            "Price list\n\n id \tprice\n1\t1200.5\n \n2\t\n",
            "Price list,,\n,,\nid,price,\n1,\"1,200.5\",\n2,,\n",
        ] {
            assert_eq!(
                load(text).unwrap(),
                "id integer, price double, 1|1200.5, 2|NULL",
                "{text:?}"
            );
        }
    }

    #[test]
    fn types_are_dbts_unless_that_would_lose_data() {
        let text = "a,b,c,d,e,f,g,h\n1.0,007,3000000000,,yes,TRUE,2024-01-31,2024-01-31T10:00:00\n";
        let types =
            "a integer, b text, c bigint, d integer, e text, f boolean, g date, h timestamp";
        assert!(load(text).unwrap().starts_with(types), "{}", load(text).unwrap());
    }

    #[test]
    fn seeds_keep_dbts_null_rows_and_single_quotes() {
        assert_eq!(
            load("a,b\n'x',it's\n,\n'',y\n").unwrap(),
            "a text, b text, x|it's, NULL|NULL, NULL|y"
        );
        assert_eq!(load("a,b\n'x','tis\n").unwrap(), "a text, b text, 'x'|'tis");
    }

    #[test]
    fn faults_name_their_line() {
        for (text, expected) in [
            ("a,b\r\n1,2\r\n\r\n3\r\n", "f.csv:4: this row has 1 fields"),
            ("a,b\n1,2\n3,4,5\n", "f.csv:3: this row has 3 fields"),
            ("a,b\n1,\"x\n2,y\n", "f.csv:2: a quote opened"),
            ("a;b\n1;1,234\n", "f.csv:2: in `b`, the comma of 1,234"),
            ("a,A\n1,2\n", "f.csv:1: two columns"),
        ] {
            let error = load(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
