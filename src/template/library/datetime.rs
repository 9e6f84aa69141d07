//! `modules.datetime` and `modules.pytz`.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};

use super::Module;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::values::temporal::{
    DATE_FIELDS, DAY, EPOCH, SECOND, Temporal, Zone, parse_iso, parse_iso_time, strptime,
};
use crate::template::values::{Arithmetic, Number, date, time, type_name};
use crate::template::{Args, Value};

const FIRST: DateTime = DateTime::constant(1, 1, 1, 0, 0, 0, 0);
const LAST: DateTime = DateTime::constant(9999, 12, 31, 23, 59, 59, 999_999_000);

/// The arguments of `timedelta`, in order, with their lengths in microseconds.
const UNITS: [(&str, i128); 7] = [
    ("days", DAY),
    ("seconds", SECOND),
    ("microseconds", 1),
    ("milliseconds", 1000),
    ("minutes", 60 * SECOND),
    ("hours", 3600 * SECOND),
    ("weeks", 7 * DAY),
];

pub fn module() -> Module {
    let timezone = Module::class("timezone", timezone, &[]).with("utc", utc());
    let times = Module::class(
        "time",
        |args| Temporal::Time(Time::MIN, None).replace(&args).map(Value::from),
        &[("fromisoformat", |args| parse_iso_time(&args.text(0, "text")?).map(Value::from))],
    );
    Module::new("datetime", &[])
        .nest(dates())
        .nest(datetimes())
        .nest(times.with("min", time(FIRST.time())).with("max", time(LAST.time())))
        .nest(Module::class("timedelta", timedelta, &[]))
        .nest(timezone)
}

pub fn pytz() -> Module {
    let functions: &[(_, super::Function)] = &[
        ("timezone", |args| Zone::named(&args.text(0, "zone")?).map(Value::from_object)),
        ("FixedOffset", |args| {
            Zone::fixed(i128::from(args.integer(0, "offset")?) * 60 * SECOND)
                .map(Value::from_object)
        }),
    ];
    Module::new("pytz", functions).with("utc", utc()).with("UTC", utc())
}

fn dates() -> Module {
    Module::class(
        "date",
        |args| construct(&Temporal::Date(EPOCH.date()), &args),
        &[
            ("today", |_| now(None).map(day)),
            ("fromisoformat", |args| parse_iso(&args.text(0, "text")?).map(day)),
            ("fromtimestamp", |args| from_timestamp(&args, None).map(day)),
            ("fromordinal", |args| Ok(date(Temporal::from_ordinal(args.integer(0, "n")?)?.date()))),
            ("fromisocalendar", |args| from_iso_calendar(&args).map(date)),
            ("strftime", strftime),
        ],
    )
    .with("min", date(FIRST.date()))
    .with("max", date(LAST.date()))
}

fn datetimes() -> Module {
    Module::class(
        "datetime",
        |args| construct(&Temporal::DateTime(EPOCH, None), &args),
        &[
            ("now", |args| now(Zone::argument(&args, 0, "tz")?).map(Value::from)),
            ("today", |_| now(None).map(Value::from)),
            ("utcnow", |_| Ok(naive(now(Some(Zone::utc()))?.civil()))),
            ("strptime", |args| {
                Ok(strptime(&args.text(0, "text")?, &args.text(1, "format")?)?.into())
            }),
            ("fromisoformat", |args| parse_iso(&args.text(0, "text")?).map(Value::from)),
            ("fromtimestamp", |args| {
                Ok(from_timestamp(&args, Zone::argument(&args, 1, "tz")?)?.into())
            }),
            ("utcfromtimestamp", |args| {
                Ok(naive(from_timestamp(&args, Some(Zone::utc()))?.civil()))
            }),
            ("fromordinal", |args| Temporal::from_ordinal(args.integer(0, "n")?).map(naive)),
            ("fromisocalendar", |args| Ok(naive(from_iso_calendar(&args)?.into()))),
            ("combine", |args| {
                let (date, time) = (temporal(&args, 0, "date")?, temporal(&args, 1, "time")?);
                let zone = Zone::argument(&args, 2, "tzinfo")?.or_else(|| time.zone().cloned());
                Ok(Temporal::DateTime(date.civil().date().to_datetime(time.civil().time()), zone)
                    .into())
            }),
            ("strftime", strftime),
        ],
    )
    .with("min", naive(FIRST))
    .with("max", naive(LAST))
}

fn utc() -> Value {
    Value::from_object(Zone::utc())
}

fn naive(civil: DateTime) -> Value {
    Temporal::DateTime(civil, None).into()
}

fn day(moment: Temporal) -> Value {
    date(moment.civil().date())
}

fn now(zone: Option<Zone>) -> Result<Temporal> {
    Temporal::at(Timestamp::now().as_microsecond().into(), zone.as_ref())
}

fn temporal(args: &Args, index: usize, name: &str) -> Result<Temporal> {
    let value = args.required(index, name)?;
    match value.downcast_object_ref::<Temporal>() {
        Some(temporal) => Ok(temporal.clone()),
        None => bail!("`{}` needs a {name}, not {}", args.name, type_name(&value)),
    }
}

/// The method called through its class, as in `datetime.strftime(moment, format)`.
fn strftime(args: Args) -> Result<Value> {
    temporal(&args, 0, "date")?.strftime(&args.text(1, "format")?).map(Value::from)
}

fn construct(blank: &Temporal, args: &Args) -> Result<Value> {
    for (index, name) in DATE_FIELDS.into_iter().enumerate() {
        args.integer(index, name)?;
    }
    blank.replace(args).map(Value::from)
}

/// An argument that counts `unit`s, in microseconds.
fn micros(value: &Value, name: &str, unit: i128) -> Result<Number> {
    match Number::of(value) {
        Some(number) => number.calculate(Arithmetic::Multiply, Number::Int(unit)),
        None => bail!("`{name}` must be a number, not {}", type_name(value)),
    }
}

fn from_timestamp(args: &Args, zone: Option<Zone>) -> Result<Temporal> {
    let micros = micros(&args.required(0, "timestamp")?, "timestamp", SECOND)?;
    Temporal::at(micros.round(0).to_int().unwrap_or(i128::MAX), zone.as_ref())
}

fn from_iso_calendar(args: &Args) -> Result<Date> {
    let (year, week, day) =
        (args.integer(0, "year")?, args.integer(1, "week")?, args.integer(2, "day")?);
    let date = || {
        let weekday = Weekday::from_monday_one_offset(day.try_into().ok()?).ok()?;
        let year = year.try_into().ok().filter(|year| *year >= 1)?;
        ISOWeekDate::new(year, week.try_into().ok()?, weekday).ok().map(ISOWeekDate::date)
    };
    date()
        .ok_or_else(|| Diagnostic::error(format!("there is no day {day} in week {week} of {year}")))
}

fn timedelta(args: Args) -> Result<Value> {
    let names = || UNITS.iter().map(|unit| unit.0);
    if let Some(unknown) = args.named.keys().find(|key| names().all(|name| name != *key)) {
        let error = Diagnostic::error(format!("`timedelta` has no parameter `{unknown}`"));
        return Err(error.suggest(unknown, names()));
    }
    let mut total = Number::Int(0);
    for (index, (name, unit)) in UNITS.into_iter().enumerate() {
        if let Some(amount) = args.passed(index, name) {
            total = total.calculate(Arithmetic::Add, micros(amount, name, unit)?)?;
        }
    }
    Temporal::delta(total).map(Value::from)
}

fn timezone(args: Args) -> Result<Value> {
    match temporal(&args, 0, "offset")? {
        Temporal::Delta(micros) => Zone::fixed(micros).map(Value::from_object),
        other => bail!("`timezone` needs a timedelta, not {}", other.type_name()),
    }
}
