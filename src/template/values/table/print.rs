//! A table as text, for its `print_*` methods.

use super::{Table, data_type};
use crate::diagnostic::Result;
use crate::template::values::{JsonStyle, dict, dump_json, to_text, tuple};
use crate::template::{Args, Value};

impl Table {
    pub(super) fn markdown(&self, args: &Args) -> Result<String> {
        let most = |index, name, default| match args.given(index, name) {
            Some(_) => args.optional_count(index, name).map(|it| it.unwrap_or(usize::MAX)),
            None => Ok(default),
        };
        let (rows, columns) = (most(0, "max_rows", 20)?, most(1, "max_columns", 6)?);
        let widest = most(3, "max_column_width", 20)?.max(3);
        let cell = |value: &Value| match cell_text(value) {
            long if long.chars().count() > widest => {
                long.chars().take(widest - 3).chain("...".chars()).collect()
            }
            short => short,
        };
        let line = |cells: &[Value]| -> Vec<String> {
            let elided = (cells.len() > columns).then(|| "...".to_owned());
            cells.iter().take(columns).map(cell).chain(elided).collect()
        };
        let mut lines = vec![line(&self.names)];
        lines.extend(self.rows.iter().take(rows).map(|row| line(&row.values)));
        if self.rows.len() > rows {
            lines.push(vec!["...".to_owned(); lines[0].len()]);
        }
        let width =
            |at: usize| lines.iter().map(|line| line[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
        let is_text: Vec<_> =
            (0..widths.len()).map(|at| data_type(self.cells(at)) == "Text").collect();
        let align = |(at, cell): (usize, &String)| {
            let gap = " ".repeat(widths[at] - cell.chars().count());
            if is_text[at] { format!(" {cell}{gap} |") } else { format!(" {gap}{cell} |") }
        };
        let lines = lines.iter().map(|line| line.iter().enumerate().map(align).collect::<String>());
        Ok(lines.map(|cells| format!("|{cells}")).collect::<Vec<_>>().join("\n"))
    }

    pub(super) fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for cells in
            std::iter::once(&self.names[..]).chain(self.rows.iter().map(|it| &it.values[..]))
        {
            // Writing rows of one length to memory cannot fail.
            _ = writer.write_record(cells.iter().map(cell_text));
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).trim_end().to_owned()
    }

    pub(super) fn json(&self, args: &Args) -> Result<String> {
        let indent = args.optional_count(usize::MAX, "indent")?;
        let rows = tuple(self.rows.iter().map(|row| dict(row.entries())));
        dump_json(&rows, JsonStyle { sort_keys: false, indent, escape: "" })
    }
}

fn cell_text(value: &Value) -> String {
    if value.is_none() { String::new() } else { to_text(value) }
}
