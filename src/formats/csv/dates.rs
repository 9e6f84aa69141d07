//! Dates as people write them: 31/01/2024, 1/31/2024 2:30 PM, 31. März 2024, 2024年1月31日.

use jiff::civil::{Date, Time};

use super::evidence::{Sighting, keep_first};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];

    /// The order of a format such as `%d/%m/%Y`. One that starts with the year has none.
    fn of(format: &str) -> Option<Self> {
        let place = |letters: &[char]| format.find(letters);
        let (day, month) = (place(&['d', 'e'])?, place(&['m'])?);
        (place(&['Y', 'y'])? > day).then_some(if day < month {
            Self::DayFirst
        } else {
            Self::MonthFirst
        })
    }
}

/// What stands between day and month. Dates with one mark say nothing of those with another.
const MARKS: [char; 3] = ['/', '.', '-'];

/// For each of [`MARKS`], the order that is known.
pub type Orders = [Option<Order>; 3];

/// The orders that `date_format` declares, or else that all telling columns agree on.
pub fn known_orders<'a>(
    date_format: Option<&str>,
    columns: impl Iterator<Item = &'a Spellings> + Clone,
) -> Orders {
    std::array::from_fn(|mark| {
        let declared = date_format.map(|it| it.replace("%-", "%").replace("%.", "%"));
        let declared = declared.filter(|format| format.contains(MARKS[mark]));
        let dates = columns.clone().filter(|column| column.could_fit());
        let mut proven = dates.filter_map(|column| column.proofs[mark]);
        let agreed = proven.next().filter(|first| proven.all(|other| other == *first));
        declared.as_deref().and_then(Order::of).or(agreed)
    })
}

/// Each gives a year of four digits, as 31/01/24 could be in 1924, 2024 or 2031.
const YEAR_FIRST: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];
const CLOCKS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];

/// In English, German, French, Spanish, Italian, Portuguese and Dutch.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
];

/// The words of a date that say nothing more: 1st of May, 1er mai, 1 de mayo.
const FILLERS: [&str; 8] = ["st", "nd", "rd", "th", "of", "er", "de", "del"];

/// Longer text is no date.
const LONGEST: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub struct Spelt {
    date: Date,
    pub time: Option<Time>,
    /// The format of the date alone.
    pub format: &'static str,
}

impl Spelt {
    pub fn read(value: &str, order: Order) -> Option<Self> {
        let (date, clock) = split_clock(value)?;
        let time = match clock.trim() {
            "" => None,
            clock => Some(CLOCKS.iter().find_map(|format| Time::strptime(format, clock).ok())?),
        };
        let numbered = if order == Order::DayFirst { DAY_FIRST } else { MONTH_FIRST };
        let (date, format) = named(date).or_else(|| {
            numbered.into_iter().chain(YEAR_FIRST).find_map(|format| {
                Some((Date::strptime(format, date).ok().filter(|it| it.year() >= 1000)?, format))
            })
        })?;
        Some(Self { date, time, format })
    }

    pub fn iso(self) -> String {
        self.time.map_or(self.date.to_string(), |time| self.date.to_datetime(time).to_string())
    }
}

fn split_clock(value: &str) -> Option<(&str, &str)> {
    let (date, clock) = match value.find(':') {
        _ if value.len() > LONGEST => return None,
        Some(colon) => value.split_at(value[..colon].rfind(' ')?),
        None => (value, ""),
    };
    Some((date.trim_end_matches([' ', ',']), clock))
}

fn numbers(date: &str) -> impl Iterator<Item = &str> {
    date.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty())
}

fn words(date: &str) -> impl Iterator<Item = &str> {
    let words = date.split(|c: char| !c.is_alphabetic());
    words.filter(|word| !word.is_empty() && !FILLERS.contains(word))
}

/// The number of the one month that has this name, or a name that starts so.
fn month(word: &str) -> Option<i8> {
    let word = Some(word.to_lowercase()).filter(|word| word.chars().count() >= 3)?;
    let mut months = (1..).zip(MONTHS);
    let fits = |(_, names): &(i8, &str)| names.split(' ').any(|name| name.starts_with(&word));
    months.find(fits).filter(|_| !months.any(|it| fits(&it))).map(|(number, _)| number)
}

/// A date whose month is a word, and a format that describes it.
fn named(date: &str) -> Option<(Date, &'static str)> {
    let (mut words, mut numbers) = (words(date), numbers(date));
    let (word, day, year) = (words.next()?, numbers.next()?, numbers.next()?);
    let is_plain = date.chars().all(|c| c.is_alphanumeric() || " \u{a0}.,-/".contains(c));
    if !is_plain || day.len() > 2 || year.len() != 4 || words.next().or(numbers.next()).is_some() {
        return None;
    }
    let format = if date.starts_with(word) { "%B %d %Y" } else { "%d %B %Y" };
    let year = year.parse().ok().filter(|year| *year >= 1000)?;
    Some((Date::new(year, month(word)?, day.parse().ok()?).ok()?, format))
}

/// Whether people would take it for a date, as they would 03/04/24 or 31 marca 2024.
pub fn is_like_date(value: &str) -> bool {
    let Some((date, _)) = split_clock(value) else { return false };
    let mut lengths = [0; 4];
    lengths.iter_mut().zip(numbers(date)).for_each(|(length, digits)| *length = digits.len());
    let has_month = || words(date).any(|word| month(word).is_some());
    match (lengths, words(date).count()) {
        ([4, 1 | 2, 1 | 2, 0] | [1 | 2, 1 | 2, 4, 0] | [2, 2, 2, 0], 0) => date.contains(MARKS),
        ([1 | 2, 1 | 2, 2, 0], 0) => date.contains('/'),
        ([1 | 2, 4, 0, 0], 1 | 2) => date.starts_with(|c: char| c.is_ascii_digit()) || has_month(),
        ([1 | 2 | 4, 1 | 2, 0, 0], 1 | 2) => has_month(),
        _ => false,
    }
}

/// What the values of a column so far say of how it spells dates.
#[derive(Clone)]
pub struct Spellings {
    /// For each of [`Order::BOTH`], whether it reads every value.
    fits: [bool; 2],
    /// For each, the format of the first value.
    formats: [Option<&'static str>; 2],
    pub has_times: bool,
    /// For each of [`MARKS`], the order that a value such as 31/01/2024 proves.
    proofs: Orders,
    /// For each, the first value that is another day in each order.
    doubtful: [Option<Sighting>; 3],
}

impl Default for Spellings {
    fn default() -> Self {
        let (formats, has_times, proofs, doubtful) = Default::default();
        Self { fits: [true; 2], formats, has_times, proofs, doubtful }
    }
}

impl Spellings {
    pub fn add(&mut self, value: &str, line: u32) {
        let mark = value.chars().find(|c| !c.is_ascii_digit());
        let mark = MARKS.iter().position(|it| Some(*it) == mark);
        // Once a mark's order is proven, the other order has nothing more to tell.
        let is_proven = mark.is_some_and(|mark| self.proofs[mark].is_some());
        let read = Order::BOTH.map(|order| {
            (self.fits[order as usize] || !is_proven).then(|| Spelt::read(value, order))?
        });
        self.fits = [0, 1].map(|at| self.fits[at] && read[at].is_some());
        self.formats = [0, 1].map(|at| self.formats[at].or(read[at].map(|spelt| spelt.format)));
        self.has_times |= read.iter().flatten().any(|spelt| spelt.time.is_some());
        let Some(mark) = mark.filter(|_| !is_proven) else { return };
        match read {
            [Some(_), None] => self.proofs[mark] = Some(Order::DayFirst),
            [None, Some(_)] => self.proofs[mark] = Some(Order::MonthFirst),
            [Some(one), Some(other)] if one.date != other.date => {
                keep_first(&mut self.doubtful[mark], line, value);
            }
            _ => {}
        }
    }

    /// Takes note of an ISO time. One with an offset does not mix with times that have none.
    pub fn add_iso_time(&mut self, has_offset: bool) {
        self.has_times = true;
        self.fits = self.fits.map(|fits| fits && !has_offset);
    }

    pub fn could_fit(&self) -> bool {
        self.fits.contains(&true)
    }

    /// The format of the column's dates, if every value is a date when read in `order`.
    pub fn format(&self, order: Order) -> Option<&'static str> {
        self.formats[order as usize].filter(|_| self.fits[order as usize])
    }

    /// The order in which every value is the date that was meant, if there is one. Fails with a
    /// value that nothing settles, and the two formats that it may have.
    pub fn order(&self, known: Orders) -> Result<Option<Order>, (&Sighting, [&'static str; 2])> {
        let mut possible = Order::BOTH.map(|order| self.format(order).map(|_| order));
        for (mark, doubtful) in self.doubtful.iter().enumerate() {
            let Some(sighting) = doubtful.as_ref().filter(|_| self.could_fit()) else { continue };
            let Some(order) = self.proofs[mark].or(known[mark]) else {
                return Err((sighting, [DAY_FIRST[mark], MONTH_FIRST[mark]]));
            };
            possible = possible.map(|it| it.filter(|it| *it == order));
        }
        Ok(possible.into_iter().flatten().next())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_day() {
        let read = |value| Spelt::read(value, Order::DayFirst).map(Spelt::iso);
        for value in [
            "3/4/2024",
            "03.04.2024",
            "2024/4/3",
            "2024年4月3日",
            "April 3, 2024",
            "3. Apr. 2024",
            "3rd of April 2024",
            "3 de abril de 2024",
        ] {
            assert_eq!(read(value).as_deref(), Some("2024-04-03"), "{value}");
        }
        for value in ["3 Apr 2024 14:30", "03-04-2024, 2:30 PM", "3.4.2024 14:30:00"] {
            assert_eq!(read(value).as_deref(), Some("2024-04-03T14:30:00"), "{value}");
        }
        for value in [
            "3/4/24",
            "1.2.3",
            "31/02/2024",
            "3/4/2024 25:00",
            "14:30",
            "3/4/20245",
            "3 jui 2024",
            "3 Main 2024",
        ] {
            assert_eq!(read(value), None, "{value}");
        }
    }
}
