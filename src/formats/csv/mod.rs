//! CSV files as people save them: finds the separator and the header, and refuses ragged rows.
//!
//! A file is streamed twice, first to check it and learn its types from every row, then to load it.

mod dates;
mod doubts;
mod evidence;
mod layout;
mod notes;
mod rows;
#[cfg(test)]
mod tests;
mod titles;
mod types;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use self::dates::{Order, Orders};
use self::doubts::{Doubt, Tail};
use self::evidence::{Evidence, Marks};
use self::layout::Layout;
use self::rows::Rows;
pub use self::types::{ColumnType, Width, plain_spelling};
use super::data_file::{DataFile, Stamp};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::warehouse::Cancel;

/// How much of a file is read to find its layout.
const HEAD_BYTES: u64 = 256 << 10;

const BELOW_A_TITLE: &str = "if a title stands above the header, set `skip_rows` to its rows";
const ABOVE_A_FOOTER: &str = "if the last rows are no data, set `skip_footer` to their number";

/// Stands for a worksheet's formula that was saved without its value. No cell can hold this text.
pub const UNCOMPUTED: &str = "\0=";

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub delimiter: Option<u8>,
    /// `.` or `,`.
    pub decimal_separator: Option<char>,
    /// How dates are spelt, as for `strptime`.
    pub date_format: Option<String>,
    /// How many rows stand above the header, empty lines aside.
    pub skip_rows: Option<usize>,
    /// How many rows the header takes. The first names the columns.
    pub header_rows: Option<usize>,
    /// How many rows at the end are no data.
    pub skip_footer: Option<usize>,
    /// For seeds: where dbt can read the file, give dbt's rows and types.
    pub like_dbt: bool,
    /// It was written from a worksheet, and may hold [`UNCOMPUTED`].
    pub is_sheet: bool,
    /// Its numbers never end in a decimal zero, so 1.10 was typed as text.
    pub keeps_zeros: bool,
}

pub struct Csv {
    pub names: Vec<String>,
    /// What was read as it stands, but may not be meant so.
    pub doubts: Vec<String>,
    file: DataFile,
    stamp: Stamp,
    layout: Layout,
    options: Options,
    columns: Vec<Evidence>,
    marks: Marks,
    orders: Orders,
    /// For each column that has a `null` with no quotes, the line of the first.
    bare_nulls: BTreeMap<usize, u32>,
    /// The line of the first row below the header.
    first_line: Option<u32>,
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
        let ((names, doubts, columns, marks, orders, bare_nulls), options) =
            (Default::default(), options.clone());
        let file = file.clone();
        let mut csv = Self {
            names,
            doubts,
            file,
            stamp,
            layout,
            options,
            columns,
            marks,
            orders,
            bare_nulls,
            first_line: None,
        };
        let mut surveyed = csv.survey(cancel);
        // dbt takes `'` as the quote in a file that has no `"` and never leaves one unclosed.
        if surveyed == Ok(true) && csv.options.like_dbt && !head.contains(&b'"') {
            csv.layout.strips_apostrophes = true;
            surveyed = csv.survey(cancel);
        }
        // What looks like a fault in the file may be the seam between two versions of it.
        csv.file.check_unchanged(stamp).and(surveyed)?;
        csv.find_conventions();
        Ok(csv)
    }

    /// Learns the columns from every row, and says whether `'` seems to quote values.
    fn survey(&mut self, cancel: &Cancel) -> Result<bool> {
        let (file, options) = (&self.file, &self.options);
        let (mut rows, mut all_closed) = (Rows::open(file, &self.layout)?, None);
        let width = rows.header.len();
        let mut columns = vec![Evidence::default(); width];
        let add = |columns: &mut [Evidence], record: &StringRecord, line| {
            columns.iter_mut().zip(record).for_each(|(it, value)| it.add(value, line, options));
        };
        // The narrowest row, since only at the end is it known how many columns are in use.
        let (mut narrowest, mut record) = ((width, 0), StringRecord::new());
        let (mut first, mut tail, mut last) = (None, Tail::default(), 0);
        self.check_computed(&rows.header, rows.header_line)?;
        while let Some(line) = rows.next(&mut record)? {
            cancel.check()?;
            self.check_computed(&record, line)?;
            if record.len() > width && record.iter().skip(width).any(|it| !it.trim().is_empty()) {
                let error = ragged(file, (record.len(), line), width);
                return Err(match first {
                    None => error.note(BELOW_A_TITLE),
                    Some(_) if rows.follows_gap => error.note(ABOVE_A_FOOTER),
                    Some(_) => error,
                });
            }
            (narrowest, last) = (narrowest.min((record.len(), line)), line);
            if width > 1 {
                tail.add(&record, line, rows.follows_gap);
            }
            for value in record.iter().filter(|value| options.like_dbt && value.starts_with('\'')) {
                *all_closed.get_or_insert(true) &= rows::within_apostrophes(value).is_some();
            }
            match first {
                None => first = Some((line, record.clone())),
                Some(_) => add(&mut columns, &record, line),
            }
        }
        let rival = self.layout.titles.rival.filter(|_| options.header_rows.is_none());
        let mut found = Vec::from_iter(rival.map(doubts::rival_header));
        if let Some((line, first)) = &first {
            let header = (rows.header_line, &rows.header);
            found.extend(doubts::at_the_top(header, (*line, first), &columns, options));
            add(&mut columns, first, *line);
            found.extend(tail.doubt(*line, &columns[0]).filter(|_| options.skip_footer.is_none()));
        }
        // A separator at the end of each line makes a column with no name and no values.
        let is_used =
            |index: &usize| !rows.header[*index].trim().is_empty() || !columns[*index].is_empty();
        let used = (0..width).rfind(is_used).map_or(0, |last| last + 1);
        if narrowest.0 < used {
            let error = ragged(file, narrowest, width);
            let is_first = first.is_some_and(|(line, _)| line == narrowest.1);
            return Err(match tail.footer_rows(narrowest.1).filter(|_| !is_first) {
                Some(rows) => error.hint(format!(
                    "if it is part of a footer, set `skip_footer` to {}",
                    rows + self.layout.footer_rows
                )),
                None if narrowest.1 == last => error.note(ABOVE_A_FOOTER),
                None if is_first => error.note(BELOW_A_TITLE),
                None => error,
            });
        }
        self.doubts = found.into_iter().map(|doubt| self.raise(doubt)).collect::<Result<_>>()?;
        self.names = column_names(&rows.header, used, options)
            .map_err(|error| error.at(&Location::line(file.shown.clone(), rows.header_line)))?;
        (self.columns, self.bare_nulls) = (columns, rows.bare_nulls);
        self.first_line = first.map(|(line, _)| line);
        self.doubts.extend(self.layout.titles.inferred.map(|line| {
            let place = Location::line(file.shown.clone(), line);
            format!("{place}: this is read as the header, below a title: `skip_rows` changes that")
        }));
        Ok(all_closed == Some(true))
    }

    fn check_computed(&self, row: &StringRecord, line: u32) -> Result<()> {
        if !self.options.is_sheet || row.iter().all(|cell| cell != UNCOMPUTED) {
            return Ok(());
        }
        Err(Diagnostic::error("a formula in this row was saved without its value")
            .at(&Location::line(self.file.shown.clone(), line))
            .hint("open the workbook in a spreadsheet program and save it, which computes it")
            .note(ABOVE_A_FOOTER))
    }

    /// A doubt stops the load, unless dbt has always loaded the file and a project counts on that.
    fn raise(&self, Doubt { line, what, remedy }: Doubt) -> Result<String> {
        let place = Location::line(self.file.shown.clone(), line);
        match self.layout.follows_dbt {
            true => Ok(format!("{place}: {what}, but is read as dbt reads it: {remedy}")),
            false => Err(Diagnostic::error(what).at(&place).hint(remedy)),
        }
    }

    /// One program wrote the whole file, so a column that is clear settles those that are not.
    fn find_conventions(&mut self) {
        let has = |mark| self.columns.iter().any(|column| column.proven_mark() == Some(mark));
        let (delimiter, has_commas) = (self.layout.delimiter, has(','));
        let suggests_commas = delimiter == b';'
            || delimiter != b',' && self.columns.iter().any(Evidence::suggests_commas);
        self.marks = Marks {
            suggests_commas,
            may_use_comma: delimiter != b',',
            has_commas,
            has_points: has('.'),
            doubts_points: has_commas || !self.layout.follows_dbt && suggests_commas,
        };
        let spellings = self.columns.iter().map(|column| &column.spellings);
        self.orders = dates::known_orders(self.options.date_format.as_deref(), spellings);
    }

    /// The order in which a column's values are all dates, though not all ISO's.
    fn order_of(&self, column: usize) -> Result<Option<Order>> {
        let name = &self.names[column];
        match self.columns[column].spellings.order(self.orders) {
            Ok(order) => Ok(order),
            // A file has one `date_format`, and it is taken by another spelling.
            Err(_) if self.options.date_format.is_some() => Ok(None),
            Err(((line, value), [day, month])) => Err(Diagnostic::error(format!(
                "in `{name}`, {value} may have the day or the month first"
            ))
            .at(&Location::line(self.file.shown.clone(), *line))
            .hint(format!("set its `date_format` to \"{day}\" or \"{month}\""))),
        }
    }

    /// Whether a column holds only nulls.
    pub fn is_empty(&self, column: usize) -> bool {
        self.columns[column].is_empty()
    }

    /// Whether a column holds only ISO dates and times, in more spellings than dbt reads.
    pub fn holds_timestamps(&self, column: usize) -> bool {
        self.columns[column].is_iso && self.columns[column].holds_figures()
    }

    /// The narrowest type that holds every value of a column exactly.
    pub fn infer(&self, column: usize) -> Result<ColumnType> {
        let evidence = &self.columns[column];
        if evidence.holds_only_null_words() || evidence.code().is_some() {
            return Ok(ColumnType::Text);
        }
        // A dbt project parses such dates itself, and would fail on any other type than text.
        self.conclude(column, !self.layout.follows_dbt || self.options.date_format.is_some())
    }

    /// How to read a column that the user has given a type of the warehouse's.
    pub fn read_as(&self, column: usize, declared: &str) -> Result<ColumnType> {
        let declared = declared.to_lowercase();
        if ["char", "text", "string"].iter().any(|word| declared.contains(word)) {
            return Ok(ColumnType::Text);
        }
        self.conclude(column, declared.starts_with("date") || declared.starts_with("timestamp"))
    }

    fn conclude(&self, column: usize, reads_any_date: bool) -> Result<ColumnType> {
        let evidence = &self.columns[column];
        let found = evidence.conclude(&self.options, self.marks).map_err(|(line, value)| {
            let (name, mark) =
                (&self.names[column], if value.contains(',') { "comma" } else { "point" });
            let message =
                format!("in `{name}`, the {mark} of {value} may mark decimals or thousands");
            self.ambiguous(*line, message)
        })?;
        if found != ColumnType::Text || !reads_any_date || self.order_of(column)?.is_none() {
            return Ok(found);
        }
        Ok(if evidence.spellings.has_times { ColumnType::Timestamp } else { ColumnType::Date })
    }

    /// For a column that has decimal commas in another file: fails if it could be read either way.
    pub fn check_points(&self, column: usize) -> Result<()> {
        let is_open = self.options.decimal_separator.is_none()
            && self.marks.may_use_comma
            && !self.marks.has_commas;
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
        let orders = (0..types.len()).map(|column| self.order_of(column).ok().flatten());
        let readings: Vec<_> = types.iter().copied().zip(orders).collect();
        let mut read = || {
            let mut rows = Rows::open(&self.file, &self.layout)?;
            let mut record = StringRecord::new();
            while let Some(line) = rows.next(&mut record)? {
                let values = record.iter().chain(std::iter::repeat(""));
                let spell = |(&(kind, order), value)| {
                    ColumnType::normalize(kind, value, order, &self.options)
                };
                receive(line, &mut readings.iter().zip(values).map(spell))?;
            }
            Ok(())
        };
        let outcome = read();
        self.file.check_unchanged(self.stamp).and(outcome)
    }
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
