//! The readers of SQL, on text that is mostly not SQL, and against DuckDB's own parser.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SOUP: &str = r#"(select |with |from |as |join |recursive |a|é|1|e'|\$\$|\$x\$|--|/\*|\*/|\{\{|\}\}|\{%|%\}|\{#|#\}|[ \n\r'"\\(),.;]){0,30}"#;

/// What may hide a `;`, each whole.
const VALUE: &str = r#"('([a;é"-]|''|\\){0,4}'|e'([a;]|\\'|''|\\\\){0,4}'|\$x\$[a;']{0,4}\$x\$|1 as "([a;']|""){1,4}")"#;
const COMMENT: &str = r"( |--[a;']{0,3}\n|/\*[a;']{0,3}(/\*;\*/)?;\*/)";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn any_text_gives_spans_that_lie_within_it(text in SOUP, at in 0_usize..80) {
        let at = text.floor_char_boundary(at);
        prop_assert_eq!(jinja::mask(&text).len(), text.len());
        let spans = statement_spans(&text).into_iter().chain([statement_at(&text, at), word_at(&text, at)]);
        for span in spans {
            prop_assert!(text.get(span).is_some());
        }
        prop_assert_eq!(effect(&essence(&text)), effect(&text));
        Outline::at(&text, at);
    }

    #[test]
    fn statements_end_where_duckdb_ends_them(parts in prop::collection::vec((VALUE, COMMENT), 1..4)) {
        thread_local!(static PARSER: duckdb::Connection = duckdb::Connection::open_in_memory().unwrap());
        let text: String = parts.iter().map(|(value, gap)| format!("select {gap}{value}{gap};")).collect();
        let count = "select json_array_length(json_serialize_sql(?::varchar), '$.statements')";
        let theirs: usize = PARSER.with(|it| it.query_row(count, [&text], |row| row.get(0))).unwrap();
        prop_assert_eq!(statement_spans(&text).len(), theirs);
    }
}
