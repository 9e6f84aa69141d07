//! What to tell of a column that was read in another way than its user may expect.

use super::{ColumnType, Csv};

impl Csv {
    /// For a column whose type is inferred.
    pub fn notes(&self, column: usize) -> Vec<String> {
        match self.infer(column) {
            Ok(ColumnType::Text) => {
                [self.why_text(column), self.of_nulls(column)].into_iter().flatten().collect()
            }
            Ok(ColumnType::Number { decimal_separator: '.', .. }) => {
                Vec::from_iter(self.of_points(column))
            }
            _ => Vec::new(),
        }
    }

    /// Why a column that looks like one of dates or numbers is one of text.
    fn why_text(&self, column: usize) -> Option<String> {
        let (file, name, evidence) = (&self.file.shown, &self.names[column], &self.columns[column]);
        let until = |setting: &str| format!("{file}: `{name}` stays text until {setting}");
        if let Some((line, value)) = evidence.code() {
            return Some(format!(
                "{file}:{line}: `{name}` is text until its type is declared, \
                as {value} may be a code"
            ));
        }
        Some(match self.order_of(column) {
            _ if evidence.is_iso => return None,
            Err(doubt) => format!("{doubt}; it stays text, as in dbt"),
            Ok(Some(order)) => {
                let format = evidence.spellings.format(order)?;
                until(&format!("`date_format` is set to \"{format}\", as dbt keeps it text"))
            }
            _ if evidence.is_like_dates => until("`date_format` fits all its values"),
            _ if evidence.proven_mark() == Some(',') => until("`decimal_separator` is \",\""),
            _ => {
                let (line, value) = evidence.odd_one_out()?;
                let value: String = value.chars().take(40).collect();
                let remedy = match self.first_line == Some(*line) {
                    true => ": if this row is the header, set `skip_rows`",
                    false => "",
                };
                format!("{file}:{line}: `{name}` is text, as {value:?} is not a number{remedy}")
            }
        })
    }

    /// A seed is told where it differs from dbt, and any other file where it has lost a word.
    fn of_nulls(&self, column: usize) -> Option<String> {
        let (file, name) = (&self.file.shown, &self.names[column]);
        if self.layout.follows_dbt {
            let (line, value) = self.columns[column].first_null.as_ref()?;
            return Some(format!(
                "{file}:{line}: in `{name}`, {value:?} stays text: for NULL, leave it empty"
            ));
        }
        let line = self.bare_nulls.get(&column)?;
        Some(format!("{file}:{line}: in `{name}`, null is read as NULL: quote it to keep it text"))
    }

    /// A source would have stopped at this.
    fn of_points(&self, column: usize) -> Option<String> {
        let is_open = self.options.decimal_separator.is_none() && !self.marks.has_points;
        let doubtful = self.columns[column].doubtful_point();
        let (line, value) = doubtful.filter(|_| is_open && self.marks.suggests_commas)?;
        Some(format!(
            "{}:{line}: the point of {value} marks decimals, as in dbt: \
            `decimal_separator` changes that",
            self.file.shown
        ))
    }
}
