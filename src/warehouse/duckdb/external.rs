//! The SQL that writes a table to files, and reads them back.

use indexmap::IndexMap;

use crate::warehouse::quote_literal;

/// Options of `copy` that take a string, each with the name that reading knows it by.
const TEXT_OPTIONS: [(&str, &str); 7] = [
    ("delimiter", "delim"),
    ("quote", "quote"),
    ("escape", "escape"),
    ("null", "nullstr"),
    ("nullstr", "nullstr"),
    ("dateformat", "dateformat"),
    ("timestampformat", "timestampformat"),
];

pub struct ExternalFiles {
    pub location: String,
    pub format: String,
    /// Those of `copy`, as the user wrote them.
    pub options: IndexMap<String, String>,
    /// Each value is SQL.
    pub read_options: IndexMap<String, String>,
}

impl ExternalFiles {
    pub fn write_sql(&self, table: &str) -> String {
        let option = |(key, value): (&String, &String)| match key.as_str() {
            "partition_by" => format!("{key} ({})", value.trim_matches(['(', ')'])),
            _ if TEXT_OPTIONS.iter().any(|(name, _)| name == key) => {
                format!("{key} {}", as_literal(value))
            }
            _ => format!("{key} {value}"),
        };
        let options: Vec<_> = self.options.iter().map(option).collect();
        format!("copy {table} to {} ({})", quote_literal(&self.location), options.join(", "))
    }

    /// Whether the files tell their columns even when they hold no rows.
    pub fn keeps_columns(&self) -> bool {
        self.format == "parquet" && self.depth() == 0
    }

    /// How many levels of folders lie between the location and the files.
    fn depth(&self) -> usize {
        let is_split = self
            .options
            .get("per_thread_output")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        self.options
            .get("partition_by")
            .map_or(usize::from(is_split), |columns| columns.split(',').count() + 1)
    }

    pub fn read_sql(&self) -> String {
        let pattern = match self.depth() {
            0 => self.location.clone(),
            depth => format!("{}{}.{}*", self.location, "/*".repeat(depth), self.format),
        };
        let mut arguments = IndexMap::new();
        if self.format == "csv" {
            let shared = TEXT_OPTIONS.iter().filter_map(|(write, read)| {
                Some(((*read).to_owned(), as_literal(self.options.get(*write)?)))
            });
            arguments.extend(shared.chain(
                self.options.get("header").map(|header| ("header".to_owned(), header.clone())),
            ));
        }
        if let Some(compression) =
            self.options.get("compression").filter(|_| self.format != "parquet")
        {
            arguments.insert("compression".to_owned(), as_literal(compression));
        }
        arguments.extend(self.read_options.clone());
        let arguments: String =
            arguments.iter().map(|(key, value)| format!(", {key} = {value}")).collect();
        format!("select * from read_{}({}{arguments})", self.format, quote_literal(&pattern))
    }
}

fn as_literal(value: &str) -> String {
    let is_quoted = value.len() > 1 && value.starts_with('\'') && value.ends_with('\'');
    if is_quoted { value.to_owned() } else { quote_literal(value) }
}
