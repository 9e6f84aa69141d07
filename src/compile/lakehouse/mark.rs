//! A relation's rows in three numbers, by which to tell later whether any were added or changed.

use serde::{Deserialize, Serialize};

use crate::compile::Session;
use crate::diagnostic::Result;
use crate::warehouse::{Cell, Column};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub rows: u64,
    digest: u64,
    /// The highest position of any row.
    pub last: Option<i64>,
}

impl Mark {
    pub fn has_same_rows(&self, other: &Self) -> bool {
        (self.rows, self.digest) == (other.rows, other.digest)
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        let digest = self.digest.wrapping_add(other.digest);
        Self { rows: self.rows + other.rows, digest, last: self.last.max(other.last) }
    }

    fn from_row(row: &[Cell]) -> Self {
        let number = |at: usize| row[at].to_string().parse::<i128>().ok();
        let [rows, digest] = [1, 2].map(|at| number(at).unwrap_or(0) as u64);
        Self { rows, digest, last: number(3).map(|last| last as i64) }
    }
}

/// Rows that can be marked.
#[derive(Clone)]
pub struct Measurable {
    from: String,
    digest: String,
    /// Only a stored table's rows have one.
    position: Option<&'static str>,
}

impl Measurable {
    /// Goes by values alone, so equal rows have equal marks wherever they are.
    pub fn by_content(session: &Session, from: &str, columns: &[Column]) -> Self {
        let digest = session.dialect.lakehouse().content_digest(columns);
        Self { from: from.to_owned(), digest, position: None }
    }

    /// Goes the cheapest way that notices a write to those of its `columns` that are `used`. Call
    /// it outside any transaction.
    pub fn by_storage(session: &Session, from: &str, columns: &[Column], used: &[Column]) -> Self {
        let lakehouse = session.dialect.lakehouse();
        let position = lakehouse.position();
        let probe = format!("select {position} from {from}");
        if columns.iter().any(|column| column.is_named(position))
            || session.with(|connection| connection.describe(&probe)).is_err()
        {
            return Self::by_content(session, from, used);
        }
        let digest = lakehouse.storage_digest(used);
        Self { from: from.to_owned(), digest, position: Some(position) }
    }

    /// The rows whose positions are above `after` and at most `until`.
    pub fn between(&self, after: Option<i64>, until: Option<i64>) -> Option<Self> {
        let position = self.position?;
        let bound = |sign, at: Option<i64>| at.map(|at| format!(" and {position} {sign} {at}"));
        let bounds: String =
            [bound(">", after), bound("<=", until)].into_iter().flatten().collect();
        Some(Self { from: format!("{} where true{bounds}", self.from), ..self.clone() })
    }

    /// For rows of which only [`Mark::has_same_rows`] is asked.
    #[must_use]
    pub fn without_positions(self) -> Self {
        Self { position: None, ..self }
    }

    pub fn rows_sql(&self) -> String {
        format!("select * from {}", self.from)
    }

    /// Marks them all in one statement, and so at one moment.
    pub fn measure(session: &Session, all: &[Self]) -> Result<Vec<Mark>> {
        let select = |(at, Self { from, digest, position }): (usize, &Self)| {
            let last = position.map_or("cast(null as bigint)".into(), |it| format!("max({it})"));
            format!("select {at}, count(*), cast({digest} as varchar), {last} from {from}")
        };
        if all.is_empty() {
            return Ok(Vec::new());
        }
        let selects: Vec<_> = all.iter().enumerate().map(select).collect();
        let mut rows = session.query(&selects.join("\nunion all\n"))?.rows;
        rows.sort_by_key(|row| row[0].as_count());
        Ok(rows.iter().map(|row| Mark::from_row(row)).collect())
    }

    pub fn mark(&self, session: &Session) -> Result<Mark> {
        Ok(Self::measure(session, std::slice::from_ref(self))?.pop().unwrap_or_default())
    }
}
