//! A job's `schedule`: the moments at which it is due.

use std::fmt;
use std::time::Duration;

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::reader::duration;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::duration::spell;
use crate::project::schema::dabble_yml as keys;
use crate::project::section::Section;

#[derive(Clone, Debug)]
pub enum Timetable {
    /// At multiples of this since 1970, so that all schedulers agree and no restart moves it.
    Every(Duration),
    Cron {
        line: String,
        pattern: Box<Cron>,
        zone: TimeZone,
    },
    /// Never. To a scheduler it is another schedule, so resuming makes up no tick.
    Paused(Box<Self>),
}

impl Timetable {
    pub(super) fn read(section: Section<'_>) -> Result<Self> {
        if !section.is_mapping() {
            return Err(section.must_be("`{every: 15m}` or `{cron: \"0 * * * *\"}`"));
        }
        let timetable = Self::ticks(section.keep_to(&keys::SCHEDULE)?)?;
        let is_paused = section.read("paused", Section::flag)? == Some(true);
        Ok(if is_paused { Self::Paused(Box::new(timetable)) } else { timetable })
    }

    fn ticks(section: Section<'_>) -> Result<Self> {
        match (section.get("every"), section.get("cron"), section.get("timezone")) {
            (Some(every), None, None) => match duration(every)? {
                interval if interval >= Duration::from_secs(1) => Ok(Self::Every(interval)),
                _ => Err(every.must_be("at least 1s")),
            },
            (Some(_), None, Some(zone)) => Err(zone
                .error("`every` counts elapsed time, so it has no `timezone`")
                .hint("for a time of day, write `cron: \"0 6 * * *\"`")),
            (None, Some(cron), zone) => {
                let zone = zone.map(time_zone).transpose()?.unwrap_or(TimeZone::UTC);
                Self::cron(&cron.text()?, zone).map_err(|error| error.at(&cron.location()))
            }
            _ => Err(section.error("`schedule` needs exactly one of `every` and `cron`")),
        }
    }

    pub fn cron(line: &str, zone: TimeZone) -> Result<Self> {
        let fields: Vec<_> = line.split_whitespace().collect();
        // When the clocks change, what runs in every hour keeps its pace, and anything else runs
        // once for each of its times of day.
        let is_hourly = matches!(fields[..], ["@hourly"] | [_, "*" | "*/1" | "0-23", ..]);
        let rule = if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let line = fields.join(" ");
        let invalid = |cause: &dyn fmt::Display| {
            Diagnostic::error(format!("`{line}` is not a usable cron line: {cause}")).hint(
                "its five fields are minute, hour, day, month and weekday: `30 6 * * MON-FRI`",
            )
        };
        if fields.len() != 5 && !line.starts_with('@') {
            return Err(invalid(&format!("it needs 5 fields, and has {}", fields.len())));
        }
        let pattern =
            parser.fixed_time_rule(rule).build().parse(&line).map_err(|error| invalid(&error))?;
        let timetable = Self::Cron { line: line.clone(), pattern: Box::new(pattern), zone };
        match timetable.next_after(Timestamp::now()) {
            Some(_) => Ok(timetable),
            None => Err(invalid(&"no day matches it")),
        }
    }

    /// The first tick that is later than `moment`.
    pub fn next_after(&self, moment: Timestamp) -> Option<Timestamp> {
        match self {
            Self::Paused(_) => None,
            Self::Every(interval) => {
                let step = i64::try_from(interval.as_millis()).ok()?;
                Timestamp::from_millisecond((moment.as_millisecond().div_euclid(step) + 1) * step)
                    .ok()
            }
            Self::Cron { pattern, zone, .. } => {
                let from = Timestamp::from_second(moment.as_second())
                    .ok()?
                    .to_zoned_datetime(zone.clone());
                Some(pattern.find_next_occurrence(&from, false).ok()?.timestamp())
            }
        }
    }
}

fn time_zone(section: Section<'_>) -> Result<TimeZone> {
    let name = section.text()?;
    TimeZone::get(&name).map_err(|_| {
        let known: Vec<_> = jiff::tz::db().available().map(|name| name.to_string()).collect();
        section
            .error(format!("there is no time zone `{name}`"))
            .hint("write a name such as Europe/Berlin or America/New_York")
            .suggest(&name, known.iter().map(String::as_str))
    })
}

impl fmt::Display for Timetable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paused(timetable) => write!(f, "paused: {timetable}"),
            Self::Every(interval) => write!(f, "every {}", spell(*interval)),
            Self::Cron { line, zone, .. } => {
                write!(f, "{line} {}", zone.iana_name().unwrap_or("UTC"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The next ticks in Berlin, as its clocks show them.
    fn ticks(line: &str, from: &str, count: usize) -> String {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let timetable = Timetable::cron(line, zone.clone()).unwrap();
        let all = std::iter::successors(from.parse().ok(), |at| timetable.next_after(*at));
        let spell =
            |at: Timestamp| at.to_zoned_datetime(zone.clone()).strftime("%d %H:%M%z").to_string();
        all.skip(1).take(count).map(spell).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_time_that_the_clocks_jump_over_runs_when_they_land() {
        let from = "2026-03-29T01:00+01:00";
        assert_eq!(ticks("30 2 * * *", from, 2), "29 03:00+0200, 30 02:30+0200");
        assert_eq!(ticks("0 */2 * * *", from, 2), "29 03:00+0200, 29 04:00+0200");
        assert_eq!(ticks("0 * * * *", from, 2), "29 03:00+0200, 29 04:00+0200");
    }

    #[test]
    fn a_time_that_the_clocks_show_twice_runs_once() {
        let from = "2026-10-25T01:00+02:00";
        assert_eq!(ticks("30 2 * * *", from, 2), "25 02:30+0200, 26 02:30+0100");
        assert_eq!(ticks("0 */2 * * *", from, 2), "25 02:00+0200, 25 04:00+0100");
        assert_eq!(ticks("30 2 * * *", "2026-10-25T02:10+01:00", 1), "26 02:30+0100");
    }

    #[test]
    fn an_hourly_job_stays_hourly_through_the_long_night() {
        let hourly = ticks("0 * * * *", "2026-10-25T01:00+02:00", 3);
        assert_eq!(hourly, "25 02:00+0200, 25 02:00+0100, 25 03:00+0100");
    }

    #[test]
    fn an_interval_falls_on_its_multiples() {
        let quarterly = Timetable::Every(Duration::from_mins(15));
        let next = |from: &str| quarterly.next_after(from.parse().unwrap()).unwrap().to_string();
        assert_eq!(next("2026-01-01T10:07:30Z"), "2026-01-01T10:15:00Z");
        assert_eq!(next("2026-01-01T10:15:00Z"), "2026-01-01T10:30:00Z");
    }
}
