//! What the values of a column so far say of its type.

use super::Options;
use super::dates::{Spellings, is_like_date};
use super::types::{ColumnType, Width, is_null, iso_moment, moment, plain_number, trim, width};
use crate::formats::records::time;

/// Once words outnumber a column's numbers by this many, it is plainly one of text.
const PLAINLY_TEXT: i64 = 20;

const MOMENTS: [ColumnType; 3] = [ColumnType::Date, ColumnType::Timestamp, ColumnType::Instant];

/// A line, and the value on it.
pub type Sighting = (u32, String);

/// The first row of a file is looked at last.
pub fn keep_first(first: &mut Option<Sighting>, line: u32, value: &str) {
    if first.as_ref().is_none_or(|(known, _)| line < *known) {
        *first = Some((line, value.to_owned()));
    }
}

/// What the other columns of a file, and its separator, suggest of a column's numbers.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub may_use_comma: bool,
    /// Some column can be read only with decimal commas; some only with points.
    pub has_commas: bool,
    pub has_points: bool,
    /// The file may come from where 1.500 is fifteen hundred.
    pub suggests_commas: bool,
    /// That, or a column of decimal commas, is reason to stop at such a number.
    pub doubts_points: bool,
}

/// The readings of a column that its values so far still allow.
#[derive(Clone)]
pub struct Evidence {
    is_empty: bool,
    with_point: Option<Numbers>,
    with_comma: Option<Numbers>,
    first_comma: Option<Sighting>,
    first_point: Option<Sighting>,
    first_word: Option<Sighting>,
    /// `Null` or a quoted `null`, which only a column of text keeps.
    pub first_null: Option<Sighting>,
    /// A number that is spelt as codes are: +49 or 12E3.
    first_code: Option<Sighting>,
    /// A worksheet's text that would lose a zero as a number: 1.10.
    first_padded: Option<Sighting>,
    /// A value starts as 31.01.2024 does.
    has_dotted_day: bool,
    /// An amount is spelt as 12,50 € is.
    has_comma_amount: bool,
    /// A number has a minus sign, a fraction or groups of digits, as no code has.
    has_quantity: bool,
    /// How many more numbers than words it holds.
    lead_of_numbers: i64,
    is_boolean: bool,
    pub is_iso: bool,
    pub is_like_dates: bool,
    /// The widest of [`MOMENTS`].
    moment: Option<usize>,
    pub spellings: Spellings,
}

#[derive(Clone, Copy)]
struct Numbers {
    widest: Width,
    exact_as_double: bool,
}

impl Default for Evidence {
    fn default() -> Self {
        let numbers = Some(Numbers { widest: Width::Integer, exact_as_double: true });
        Self {
            is_empty: true,
            with_point: numbers,
            with_comma: numbers,
            first_comma: None,
            first_point: None,
            first_word: None,
            first_null: None,
            first_code: None,
            first_padded: None,
            has_dotted_day: false,
            has_comma_amount: false,
            has_quantity: false,
            lead_of_numbers: 0,
            is_boolean: true,
            is_iso: true,
            is_like_dates: true,
            moment: Some(0),
            spellings: Spellings::default(),
        }
    }
}

impl Numbers {
    fn add(self, value: &str, decimal_separator: char) -> Option<Self> {
        let number = plain_number(value, decimal_separator)?;
        let width = width(&number)?;
        // Far decimals are noise, but a double with a longer whole part has no room for cents.
        let is_exact =
            number.len() <= 15 || number.find(['.', 'e', 'E']).unwrap_or(number.len()) <= 15;
        Some(Self {
            widest: self.widest.max(width),
            exact_as_double: self.exact_as_double && is_exact,
        })
    }
}

impl Evidence {
    pub fn is_empty(&self) -> bool {
        self.is_empty && self.first_null.is_none()
    }

    pub fn holds_only_null_words(&self) -> bool {
        self.is_empty && self.first_null.is_some()
    }

    pub fn add(&mut self, value: &str, line: u32, options: &Options) {
        let value = trim(value);
        let sight = |first: &mut _| keep_first(first, line, value);
        if is_null(value) {
            if !value.is_empty() {
                sight(&mut self.first_null);
            }
            return;
        }
        self.is_empty = false;
        self.with_point = self.with_point.and_then(|numbers| numbers.add(value, '.'));
        self.with_comma = self.with_comma.and_then(|numbers| numbers.add(value, ','));
        if self.with_point.is_some() || self.with_comma.is_some() {
            for byte in value.bytes().filter(|byte| !byte.is_ascii_digit()) {
                match byte {
                    b',' if self.with_comma.is_some() => sight(&mut self.first_comma),
                    b'.' if self.with_comma.is_some() => sight(&mut self.first_point),
                    b'+' | b'e' | b'E' => sight(&mut self.first_code),
                    _ => {}
                }
                self.has_quantity |= !matches!(byte, b'+' | b'e' | b'E');
            }
            let is_padded = || value.ends_with('0') && value.contains('.') && !value.contains(',');
            if options.keeps_zeros && is_padded() {
                sight(&mut self.first_padded);
            }
            // No code has a sign after its letter, as 1e+16 has.
            self.has_quantity |= self.first_code.is_some() && value.rfind('+') > Some(0);
        }
        self.is_boolean = self.is_boolean
            && ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word));
        self.is_iso = self.is_iso && time::instant(value).is_some();
        self.is_like_dates = self.is_like_dates && (self.is_iso || is_like_date(value));
        self.has_dotted_day |= self.is_like_dates
            && matches!(value.as_bytes(), [b'0'..=b'9', b'.', ..] | [_, b'0'..=b'9', b'.', ..]);
        if self.with_point.is_some() || self.with_comma.is_some() {
            self.lead_of_numbers += 1;
        } else if self.lead_of_numbers > -PLAINLY_TEXT {
            self.weigh(value, line);
        }
        let could_be_dates = self.moment.is_some() || self.spellings.could_fit();
        let found = could_be_dates.then(|| moment(&iso_moment(value, options))).flatten();
        let place = MOMENTS.iter().position(|kind| Some(*kind) == found);
        self.moment = self.moment.zip(place).map(|(widest, place)| widest.max(place));
        match found {
            None if could_be_dates => self.spellings.add(value, line),
            Some(ColumnType::Date) | None => {}
            Some(kind) => self.spellings.add_iso_time(kind == ColumnType::Instant),
        }
    }

    fn weigh(&mut self, value: &str, line: u32) {
        let is_part = |c: char| c.is_ascii_digit() || "+-.,".contains(c);
        let bare = value.trim_matches(|c| "$€£¥%() \u{a0}".contains(c));
        let is_amount =
            !bare.is_empty() && bare.chars().all(|c| is_part(c) || c.is_numeric() || c == '．');
        self.lead_of_numbers += if is_amount { 1 } else { -1 };
        let reads = |mark| plain_number(bare, mark).is_some_and(|it| width(&it).is_some());
        self.has_comma_amount |=
            is_amount && value.contains(['€', '%']) && !reads('.') && reads(',');
        if !value.chars().all(is_part) || value.ends_with('-') {
            keep_first(&mut self.first_word, line, value);
        }
    }

    /// The first value of a column of numbers that would lose its spelling, if they may be codes.
    pub fn code(&self) -> Option<&Sighting> {
        let code = self.first_code.as_ref().filter(|_| !self.has_quantity);
        code.or(self.first_padded.as_ref()).filter(|_| self.with_point.is_some())
    }

    /// Whether it is spelt as where commas mark decimals: 31.01.2024, 12,50 € or 1.234.567.
    pub fn suggests_commas(&self) -> bool {
        // Three points make a network address.
        let is_grouped = self.with_point.is_none()
            && self.doubtful_point().is_some_and(|(_, it)| it.matches('.').count() != 3);
        self.is_like_dates && self.has_dotted_day || self.has_comma_amount || is_grouped
    }

    /// The first value that is no number, in a column where most are.
    pub fn odd_one_out(&self) -> Option<&Sighting> {
        self.first_word.as_ref().filter(|_| self.lead_of_numbers > 0 && !self.is_like_dates)
    }

    pub fn holds_figures(&self) -> bool {
        let is_numbers = self.with_point.is_some() || self.with_comma.is_some();
        !self.is_empty && (is_numbers || self.is_iso || self.is_like_dates)
    }

    /// The decimal separator that its numbers prove, as 19,99 does.
    pub fn proven_mark(&self) -> Option<char> {
        match (self.with_point, self.with_comma) {
            (Some(_), None) => Some('.'),
            (None, Some(_)) => self.first_comma.as_ref().map(|_| ','),
            _ => None,
        }
    }

    /// A value such as 1.500, if every point in the column could be parting thousands.
    pub fn doubtful_point(&self) -> Option<&Sighting> {
        self.first_point
            .as_ref()
            .filter(|_| self.with_comma.is_some() && self.first_comma.is_none())
    }

    /// Fails with a line and its value if the column reads as different numbers in two ways.
    pub fn conclude(&self, options: &Options, marks: Marks) -> Result<ColumnType, &Sighting> {
        let moment = self.moment.map(|index| MOMENTS[index]);
        // A declared format such as `%Y%m%d` wins over numbers.
        if let Some(moment) = moment.filter(|_| options.date_format.is_some() && !self.is_empty) {
            return Ok(moment);
        }
        let numbers = |decimal_separator| {
            let found = if decimal_separator == ',' { self.with_comma } else { self.with_point }?;
            (found.widest != Width::Double || found.exact_as_double)
                .then_some(ColumnType::Number { width: found.widest, decimal_separator })
        };
        let only_commas = marks.may_use_comma && marks.has_commas && !marks.has_points;
        let doubts_points = marks.doubts_points && (marks.has_commas || !marks.has_points);
        let number = match (options.decimal_separator, numbers('.'), numbers(',')) {
            (Some(declared), ..) => numbers(declared),
            (None, point, _) if self.first_comma.is_none() && self.first_point.is_none() => point,
            (None, _, Some(comma)) if only_commas => Some(comma),
            (None, Some(point), Some(_)) => match (&self.first_comma, &self.first_point) {
                (Some(first), _) if marks.may_use_comma || doubts_points => return Err(first),
                (None, Some(first)) if doubts_points => return Err(first),
                _ => Some(point),
            },
            (None, None, comma) => {
                comma.filter(|_| marks.may_use_comma && self.first_comma.is_some())
            }
            (None, point, None) => point,
        };
        let boolean = self.is_boolean.then_some(ColumnType::Boolean);
        Ok(number.or(boolean).or(moment).unwrap_or(ColumnType::Text))
    }
}
