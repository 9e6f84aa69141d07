//! CSV files as people save them: finds the separator and the header, and refuses ragged rows.
//!
//! A file is streamed twice, first to check it and learn its types from every row, then to load it.

mod layout;
mod rows;
mod types;

use std::borrow::Cow;
use std::io::Read;
use std::time::SystemTime;

use csv::{ReaderBuilder, StringRecord};

use self::layout::Layout;
use self::rows::Rows;
use self::types::Evidence;
pub use self::types::{ColumnType, Width};
use super::data_file::DataFile;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::warehouse::Cancel;

/// How much of a file is read to find its layout.
const HEAD_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub delimiter: Option<u8>,
    /// `.` or `,`.
    pub decimal_separator: Option<char>,
    /// How dates are spelt, as for `strptime`.
    pub date_format: Option<String>,
    /// How many rows stand above the header, empty lines aside.
    pub skip_rows: Option<usize>,
    /// As dbt does for seeds: keep a row of bare separators, and take `'` as a quote.
    pub like_dbt: bool,
}

pub struct Csv {
    pub names: Vec<String>,
    /// What was read as it stands, but may not be meant so.
    pub doubts: Vec<String>,
    file: DataFile,
    stamp: (SystemTime, u64),
    layout: Layout,
    options: Options,
    columns: Vec<Evidence>,
}

/// A row's values, spelt as SQL casts them.
pub type Row<'r, 'a> = &'r mut dyn Iterator<Item = Option<Cow<'a, str>>>;

impl Csv {
    pub fn scan(file: &DataFile, options: &Options, cancel: &Cancel) -> Result<Self> {
        let (stamp, mut head) = (file.stamp()?, Vec::new());
        let read = file.open()?.take(HEAD_BYTES).read_to_end(&mut head);
        read.map_err(|error| file.unreadable(error))?;
        let layout = Layout::find(&String::from_utf8_lossy(&head), options)
            .map_err(|error| error.at(&Location::line(file.shown.clone(), 1)))?;
        let ((names, doubts, columns), options) = (Default::default(), options.clone());
        let mut csv = Self { names, doubts, file: file.clone(), stamp, layout, options, columns };
        // dbt takes `'` as the quote in a file that has no `"` and never leaves one unclosed.
        if csv.survey(cancel)? && csv.options.like_dbt && !head.contains(&b'"') {
            csv.layout.strips_apostrophes = true;
            csv.survey(cancel)?;
        }
        Ok(csv)
    }

    /// Learns the columns from every row, and says whether `'` seems to quote values.
    fn survey(&mut self, cancel: &Cancel) -> Result<bool> {
        let (file, options) = (&self.file, &self.options);
        let (mut rows, mut all_closed) = (Rows::open(file, &self.layout)?, None);
        let width = rows.header.len();
        let mut columns = vec![Evidence::default(); width];
        // The narrowest row, since only at the end is it known how many columns are in use.
        let (mut narrowest, mut record) = ((width, 0), StringRecord::new());
        let (mut first_row, mut last_row) = (None, (0, false));
        while let Some(line) = rows.next(&mut record)? {
            cancel.check()?;
            (first_row, last_row) =
                (first_row.or_else(|| Some((line, is_units(&record)))), (line, is_total(&record)));
            if record.iter().skip(width).any(|extra| !extra.trim().is_empty()) {
                return Err(ragged(file, (record.len(), line), width));
            }
            narrowest = narrowest.min((record.len(), line));
            for (column, value) in columns.iter_mut().zip(&record) {
                column.add(value, line, options);
                if value.starts_with('\'') {
                    *all_closed.get_or_insert(true) &= rows::within_apostrophes(value).is_some();
                }
            }
        }
        // A separator at the end of each line makes a column with no name and no values.
        let is_used =
            |index: &usize| !rows.header[*index].trim().is_empty() || !columns[*index].is_empty();
        let used = (0..width).rfind(is_used).map_or(0, |last| last + 1);
        if narrowest.0 < used {
            return Err(ragged(file, narrowest, width));
        }
        self.names = column_names(&rows.header, used, options)
            .map_err(|error| error.at(&Location::line(file.shown.clone(), rows.header_line)))?;
        let has_gaps = rows.header.iter().take(used).skip(1).any(|name| name.trim().is_empty());
        let doubts = [
            (
                (rows.header_line, has_gaps),
                "some columns have no name: if the header is below, set `skip_rows`",
            ),
            (
                (
                    rows.header_line,
                    rows.header.get(0).is_some_and(|name| name.trim().parse::<i64>().is_ok()),
                ),
                "this looks like a row of data, and was taken for the header",
            ),
            (
                first_row.unwrap_or_default(),
                "this looks like a row of units, and was loaded as data",
            ),
            (last_row, "this looks like a row of totals, and was loaded as data"),
        ];
        let doubts = doubts.into_iter().filter(|((_, applies), _)| *applies);
        self.doubts =
            doubts.map(|((line, _), doubt)| format!("{}:{line}: {doubt}", file.shown)).collect();
        for (name, column) in self.names.iter().zip(&columns) {
            if column.is_like_dates && column.conclude(options, true) == Ok(ColumnType::Text) {
                self.doubts.push(format!(
                    "{}: `{name}` stays text until `date_format` is set, as to %d/%m/%Y",
                    file.shown
                ));
            }
        }
        self.columns = columns;
        Ok(all_closed == Some(true))
    }

    /// Whether a column holds only nulls.
    pub fn is_empty(&self, column: usize) -> bool {
        self.columns[column].is_empty()
    }

    /// Whether a column holds only ISO dates and times, in more spellings than dbt reads.
    pub fn holds_timestamps(&self, column: usize) -> bool {
        self.columns[column].is_iso
    }

    /// The narrowest type that holds every value of a column exactly.
    pub fn infer(&self, column: usize) -> Result<ColumnType> {
        let may_use_comma = self.layout.delimiter != b',';
        let found = self.columns[column].conclude(&self.options, may_use_comma);
        found.map_err(|(line, value)| {
            let name = &self.names[column];
            self.ambiguous(
                line,
                format!("in `{name}`, the comma of {value} may mark decimals or thousands"),
            )
        })
    }

    /// For a column that has decimal commas in another file: fails if it could be read either way.
    pub fn check_points(&self, column: usize) -> Result<()> {
        let is_open = self.options.decimal_separator.is_none() && self.layout.delimiter != b',';
        let Some((line, value)) = self.columns[column].doubtful_point().filter(|_| is_open) else {
            return Ok(());
        };
        let name = &self.names[column];
        Err(self.ambiguous(
            *line,
            format!(
                "in `{name}`, the point of {value} may mark thousands, as it does in another file"
            ),
        ))
    }

    fn ambiguous(&self, line: u32, message: String) -> Diagnostic {
        Diagnostic::error(message)
            .at(&Location::line(self.file.shown.clone(), line))
            .hint("set its `decimal_separator` to \",\" or \".\"")
    }

    /// Hands over each row with its line, its values spelt for `types`.
    pub fn read(
        &self,
        types: &[ColumnType],
        mut receive: impl FnMut(u32, Row<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut record) = (Rows::open(&self.file, &self.layout)?, StringRecord::new());
        while let Some(line) = rows.next(&mut record)? {
            let values = record.iter().chain(std::iter::repeat(""));
            let spell = |(kind, value)| ColumnType::normalize(kind, value, &self.options);
            receive(line, &mut types.iter().copied().zip(values).map(spell))?;
        }
        self.file.check_unchanged(self.stamp)
    }
}

/// Nothing in the first column, and no digit anywhere.
fn is_units(row: &StringRecord) -> bool {
    row.get(0) == Some("") && !row.as_slice().bytes().any(|byte| byte.is_ascii_digit())
}

fn is_total(row: &StringRecord) -> bool {
    let first = row.get(0).unwrap_or_default().trim();
    ["total", "totals", "grand total", "sum"].iter().any(|word| first.eq_ignore_ascii_case(word))
}

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(input)
}

fn column_names(header: &StringRecord, used: usize, options: &Options) -> Result<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    // dbt's are a to z, then aa, bb and so on.
    let lettered = |index: usize| {
        let letters = char::from(b'a' + (index % 26) as u8).to_string().repeat(index / 26 + 1);
        let is_taken = header.iter().any(|name| name.trim().eq_ignore_ascii_case(&letters));
        if is_taken { letters + "_2" } else { letters }
    };
    let name = |(index, name): (usize, &str)| {
        let name = match name {
            "" if options.like_dbt => lettered(index),
            "" => format!("column{index}"),
            name => name.to_owned(),
        };
        if seen.insert(name.to_ascii_lowercase()) {
            return Ok(name);
        }
        Err(Diagnostic::error(format!("two columns are named `{name}`")).hint("rename one of them"))
    };
    header.iter().take(used).map(str::trim).enumerate().map(name).collect()
}

fn ragged(file: &DataFile, (found, line): (usize, u32), width: usize) -> Diagnostic {
    Diagnostic::error(format!("this row has {found} fields, but the header has {width}"))
        .at(&Location::line(file.shown.clone(), line))
        .hint("quote values that hold the separator, or set its `delimiter`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<String> {
        let stored = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&stored, text).unwrap();
        let file = DataFile { path: stored.path().into(), shown: "f.csv".into(), encoding: None };
        let csv = Csv::scan(
            &file,
            &Options { like_dbt: true, ..Options::default() },
            &Cancel::default(),
        )?;
        let types =
            (0..csv.names.len()).map(|column| csv.infer(column)).collect::<Result<Vec<_>>>()?;
        let header =
            csv.names.iter().zip(&types).map(|(name, kind)| format!("{name} {}", kind.sql()));
        let mut lines: Vec<_> = header.collect();
        csv.read(&types, |_, row| {
            lines.push(
                row.map(|value| value.unwrap_or("NULL".into())).collect::<Vec<_>>().join("|"),
            );
            Ok(())
        })?;
        Ok(lines.join(", "))
    }

    #[test]
    fn untidy_files_read_as_the_clean_one() {
        for text in [
            "id,price\n1,1200.5\n2,\n",
            "id;price\r\n1;1.200,5\r\n2;\r\n",
            "sep=;\nid;price\n1;1200,5\n2;null\n",
            "Price list\n\n id \tprice\n1\t1200.5\n \n2\t\n",
            "id;price\n1;1\u{a0}200,5\n2;\n",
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
    fn one_column_is_not_taken_for_titles_above_a_table() {
        for text in [
            "tags\nplain\nother\na;b\nc;d\n",
            "name\nSmith|J\nx|y\n",
            "mail list\na@x.com;b@x.com\nc@x.com;d@x.com\n",
            "tag list\na;b\nc;d\ne\n",
        ] {
            assert_eq!(
                load(text).unwrap(),
                text.trim().replacen('\n', " text\n", 1).replace('\n', ", ")
            );
        }
        assert_eq!(load("Prices\nid;n\n1;2\n3;4\n").unwrap(), "id integer, n integer, 1|2, 3|4");
        assert_eq!(
            load("Our staff\n\nname|city\nAl|Rome\n").unwrap(),
            "name text, city text, Al|Rome"
        );
        let doubt = load("Our staff\nname|city\nAl|Rome\n").unwrap_err().to_string();
        assert!(doubt.starts_with("f.csv:1: this may name") && doubt.contains("`delimiter`"));
    }

    #[test]
    fn an_empty_line_among_the_values_of_one_column_is_null() {
        for text in ["id\n1\n\n3\n", "id\r\n1\r\n\r\n3", "\nid\r\n1\n\n3\r\n\r\n"] {
            assert_eq!(load(text).unwrap(), "id integer, 1, NULL, 3", "{text:?}");
        }
        assert_eq!(load("s\n\"a\n\nb\"\nc\n").unwrap(), "s text, a\n\nb, c");
        assert!(!load(&"n1\r\n".repeat(9000)).unwrap().contains("NULL"));
    }

    #[test]
    fn a_seeds_nameless_columns_get_dbts_letters() {
        assert_eq!(load("id,,\n1,x,y\n").unwrap(), "id integer, b text, c text, 1|x|y");
        assert_eq!(load("b,\nx,y\n").unwrap(), "b text, b_2 text, x|y");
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
