//! Dates as people write them: 31/01/2024, 1/31/2024 2:30 PM, 31 Jan 2024, 2024年1月31日.

use jiff::civil::{Date, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

impl Order {
    pub const BOTH: [Self; 2] = [Self::DayFirst, Self::MonthFirst];

    /// The order of a format such as `%d/%m/%Y`. One that starts with the year has none.
    pub fn of(format: &str) -> Option<Self> {
        let place = |letters: &[char]| format.find(letters);
        let (day, month) = (place(&['d', 'e'])?, place(&['m'])?);
        (place(&['Y', 'y'])? > day).then_some(if day < month {
            Self::DayFirst
        } else {
            Self::MonthFirst
        })
    }
}

/// Each gives a year of four digits, as 31/01/24 could be in 1924, 2024 or 2031.
const YEAR_FIRST: [&str; 4] = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y"];
const NAMED: [&str; 7] =
    ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"];
const CLOCKS: [&str; 4] = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"];

#[derive(Clone, Copy, PartialEq)]
pub struct Spelt {
    date: Date,
    pub time: Option<Time>,
    /// The format of the date alone.
    pub format: &'static str,
}

impl Spelt {
    pub fn read(value: &str, order: Order) -> Option<Self> {
        let (date, clock) = match value.find(':') {
            Some(colon) => value.split_at(value[..colon].rfind(' ')?),
            None => (value, ""),
        };
        let time = match clock.trim() {
            "" => None,
            clock => Some(CLOCKS.iter().find_map(|format| Time::strptime(format, clock).ok())?),
        };
        let numbered = if order == Order::DayFirst { DAY_FIRST } else { MONTH_FIRST };
        numbered.into_iter().chain(YEAR_FIRST).chain(NAMED).find_map(|format| {
            let date = Date::strptime(format, date.trim_end_matches([' ', ','])).ok()?;
            (date.year() >= 1000).then_some(Self { date, time, format })
        })
    }

    pub fn iso(self) -> String {
        self.time.map_or(self.date.to_string(), |time| self.date.to_datetime(time).to_string())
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
    /// The first value that is another day in each order.
    pub doubtful: Option<(u32, String)>,
}

impl Default for Spellings {
    fn default() -> Self {
        Self { fits: [true; 2], formats: [None; 2], has_times: false, doubtful: None }
    }
}

impl Spellings {
    pub fn add(&mut self, value: &str, line: u32) {
        let read = [0, 1].map(|at| self.fits[at].then(|| Spelt::read(value, Order::BOTH[at]))?);
        self.fits = read.map(|spelt| spelt.is_some());
        self.formats = [0, 1].map(|at| self.formats[at].or(read[at].map(|spelt| spelt.format)));
        self.has_times |= read.iter().flatten().any(|spelt| spelt.time.is_some());
        if let ([Some(one), Some(other)], None) = (read, &self.doubtful)
            && one.date != other.date
        {
            self.doubtful = Some((line, value.to_owned()));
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

    /// The order that the values prove, as 31/01/2024 does.
    pub fn proven(&self) -> Option<Order> {
        match Order::BOTH.map(|order| self.format(order)) {
            [Some(_), None] => Some(Order::DayFirst),
            [None, Some(_)] => Some(Order::MonthFirst),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_day() {
        let read = |value| Spelt::read(value, Order::DayFirst).map(Spelt::iso);
        for value in ["3/4/2024", "03.04.2024", "2024/4/3", "2024年4月3日", "April 3, 2024"] {
            assert_eq!(read(value).as_deref(), Some("2024-04-03"), "{value}");
        }
        for value in ["3 Apr 2024 14:30", "03-04-2024, 2:30 PM", "3.4.2024 14:30:00"] {
            assert_eq!(read(value).as_deref(), Some("2024-04-03T14:30:00"), "{value}");
        }
        for value in ["3/4/24", "1.2.3", "31/02/2024", "3/4/2024 25:00", "14:30", "3/4/20245"] {
            assert_eq!(read(value), None, "{value}");
        }
    }
}
