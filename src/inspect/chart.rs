//! A result as bars, lines or points, chosen from the types of its columns.

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{Cell, Column, quote_identifier};

const MOST_BARS: usize = 200;
const MOST_POINTS: usize = 10_000;
const MOST_SERIES: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Bar,
    Line,
    Scatter,
}

/// What the user has asked for instead of the first choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wish {
    pub form: Option<Form>,
    /// How many candidates to pass over for each axis; they go round.
    pub x: isize,
    pub y: isize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Chart {
    pub form: Form,
    pub x: String,
    pub y: String,
    /// Along x are seconds since 1970.
    pub is_over_time: bool,
    /// For bars, one series for each, with one point.
    pub series: Vec<Series>,
    /// What is left out.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

fn is_identifier(column: &Column) -> bool {
    let name = column.name.to_lowercase();
    name == "id" || name.ends_with("_id") || name.starts_with("_dlt_")
}

/// The candidates, those that only tell rows apart last.
fn among(columns: &[Column], test: impl Fn(&Column) -> bool) -> Vec<&Column> {
    let mut found: Vec<_> = columns.iter().filter(|column| test(column)).collect();
    found.sort_by_key(|column| is_identifier(column));
    found
}

fn turn<'a>(candidates: &[&'a Column], by: isize) -> Option<&'a Column> {
    Some(candidates[by.checked_rem_euclid(candidates.len() as isize)? as usize])
}

impl Chart {
    pub fn of(session: &Session, query: &str, columns: &[Column], wish: Wish) -> Result<Self> {
        let (numbers, times) =
            (among(columns, Column::is_numeric), among(columns, Column::is_time));
        let labels = among(columns, |column| !column.is_numeric() && !column.is_time());
        let measures = numbers.iter().filter(|column| !is_identifier(column)).count();
        let leads = |kind: &[&Column]| {
            kind.first()
                .is_some_and(|first| columns.iter().find(|it| !is_identifier(it)) == Some(first))
        };
        let form = wish.form.unwrap_or(match measures {
            _ if leads(&labels) => Form::Bar,
            _ if !times.is_empty() => Form::Line,
            2.. if labels.is_empty() => Form::Scatter,
            _ => Form::Bar,
        });
        let along = match form {
            Form::Bar => [&labels[..], &times, &numbers].concat(),
            Form::Line => [&times[..], &numbers].concat(),
            Form::Scatter => [&numbers[..], &times].concat(),
        };
        let lacking = || Diagnostic::warning("this chart needs a column of numbers or times");
        let x = turn(&along, wish.x).ok_or_else(lacking)?;
        let is_measure = |column: &&Column| *column != x && !is_identifier(column);
        let y = turn(&numbers.iter().copied().filter(is_measure).collect::<Vec<_>>(), wish.y);

        let (reading, rows) = (session.dialect.reading, format!("(\n{query}\n) as charted"));
        let position = |it: &Column| reading.position(&quote_identifier(&it.name), &it.sql_type());
        let (value, place) = (y.map_or("1".to_owned(), position), position(x));
        let split = if form == Form::Bar { None } else { few_valued(session, &rows, &labels)? };
        let name = split.map_or("''".to_owned(), |column| reading.column_text(column));
        let (most, points, order) = match form {
            Form::Bar => (
                MOST_BARS,
                format!(
                    "{}, 0, sum({value}), count(*) from {rows} group by 1",
                    reading.column_text(x)
                ),
                "y desc nulls last, name".to_owned(),
            ),
            Form::Line => (
                MOST_POINTS,
                format!("{name}, {place}, sum({value}), count(*) from {rows} group by 1, 2"),
                reading.scramble("name, x"),
            ),
            Form::Scatter => (
                MOST_POINTS,
                format!("distinct {name}, {place}, {value}, 1 from {rows}"),
                reading.scramble("name, x, y"),
            ),
        };
        let drawn =
            format!("select * from (select {points}) as points (name, x, y, n) order by {order}");
        let mut found = session.run(&format!("{drawn} limit {}", most + 1), most + 1)?.rows;
        let note = (found.len() > most).then(|| {
            if form == Form::Bar {
                format!("the {most} largest")
            } else {
                format!("a sample of {most}")
            }
        });
        found.truncate(most);

        let is_summed = found.iter().any(|row| row[3].as_count() > Some(1));
        let y = y.map_or("rows".to_owned(), |y| {
            format!("{}{}", if is_summed { "sum of " } else { "" }, y.name)
        });
        let mut series =
            gather(
                &found,
                |name| if split.is_some() || form == Form::Bar { name } else { y.clone() },
            );
        if form != Form::Bar {
            series.sort_by(|a, b| a.name.cmp(&b.name));
            series.iter_mut().for_each(|series| series.points.sort_by(|a, b| a.0.total_cmp(&b.0)));
        }
        Ok(Self { form, x: x.name.clone(), y, is_over_time: x.is_time(), series, note })
    }
}

/// The first column that has few enough values for each to get a colour.
fn few_valued<'a>(
    session: &Session,
    rows: &str,
    labels: &[&'a Column],
) -> Result<Option<&'a Column>> {
    let Some(first) = labels.first().filter(|column| !is_identifier(column)) else {
        return Ok(None);
    };
    let values = format!(
        "select count(*) from (select distinct {} from {rows}) as each_value",
        session.dialect.reading.ordered(first).0
    );
    Ok(session
        .run(&values, 1)?
        .count()
        .filter(|count| (2..=MOST_SERIES).contains(count))
        .map(|_| *first))
}

/// Rows of a name, x and y as series. What is NULL or not finite has no place to be drawn.
fn gather(rows: &[Vec<Cell>], rename: impl Fn(String) -> String) -> Vec<Series> {
    let number =
        |cell: &Cell| cell.to_string().parse::<f64>().ok().filter(|number| number.is_finite());
    let mut all: Vec<Series> = Vec::new();
    for (row, point) in
        rows.iter().filter_map(|row| Some((row, number(&row[1]).zip(number(&row[2]))?)))
    {
        let name = rename(match row[0].clone().into_text() {
            Some(text) if text == "NULL" || text.starts_with('\'') => format!("'{text}'"),
            text => text.unwrap_or_else(|| "NULL".to_owned()),
        });
        match all.iter_mut().find(|series| series.name == name) {
            Some(series) => series.points.push(point),
            None => all.push(Series { name, points: vec![point] }),
        }
    }
    all
}
