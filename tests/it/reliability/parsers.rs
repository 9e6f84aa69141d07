//! The small parsers, on text that is nearly right. Those of SQL, Jinja, CSV and JSON have their
//! properties beside them.

use dabble::formats::records::{JsonPath, json};
use dabble::formats::yaml;
use dabble::warehouse::SqlType;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Dice;
use crate::support::Project;

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 2000,
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn a_json_path_is_refused_or_reads_the_same_when_written_again(text in r#"(\$|a|é|-1|0|[.*\[\]'" ]){0,10}"#) {
        if let Ok(path) = text.parse::<JsonPath>() {
            path.all(&json::parse(r#"{"a": [{"é": [1]}, 2]}"#).unwrap());
            prop_assert_eq!(path.to_string().parse::<JsonPath>().ok(), Some(path));
        }
    }

    #[test]
    fn no_name_of_a_type_panics(text in r#"(struct|row|map|array|decimal|varchar|int|timestamp| with time zone|é|99999999999|5|[(),\[\]" <>]){0,10}"#) {
        SqlType::parse(&text);
    }

    #[test]
    fn yaml_is_read_or_refused_with_its_file(text in r#"(a|é|yes|2024-01-01T00:00:00|1|&a|\*a|<<|: |- |\n|\n  |[\[\]{},|>'"+#!?-]){0,14}"#) {
        if let Err(error) = yaml::parse(&"f.yml".into(), &text) {
            prop_assert!(error.location.is_some());
        }
    }
}

/// One value of a sound project at a time is swapped for one of the wrong kind.
#[test]
fn settings_and_selectors_of_the_wrong_kind_never_panic() {
    const SETTINGS: [(&str, &str); 4] = [
        (
            "dbt_project.yml",
            "{ name: p , vars: { a: 1 } , models: { p: { +tags: [ x ] , +materialized: view } } }",
        ),
        (
            "models/a.yml",
            "{ models: [ { name: a , config: { meta: { k: v } } , columns: [ { name: n , data_tests: [ unique , { accepted_values: { values: [ 1 ] } } ] } ] } ] }",
        ),
        (
            "sources/s.yml",
            "{ client: { base_url: demo://github , paginator: { type: offset , limit: 5 } } , resources: [ { name: t , for_each: { y: { from: 1 , to: 2 } } , endpoint: 'a/{y}' , incremental: { cursor_path: a.b , lag: 1 } } ] }",
        ),
        (
            "dabble.yml",
            "{ jobs: [ { name: j , schedule: { every: 5m } , retries: 1 , steps: [ { name: s , run: build , timeout: 1s } ] } , { name: k , select: a , schedule: { cron: '@daily' } } ] }",
        ),
    ];
    const ODD: [&str; 12] = [
        "~",
        "[]",
        "{}",
        "''",
        "-1",
        "0",
        "1e99",
        "99999999999999999999s",
        "é",
        "'{é'",
        "[[a]]",
        "'{{ none }}'",
    ];
    const TERMS: [&str; 12] =
        ["a", "+", "@", "99999999999999999999", ",", ":", "*", "[", "é", ".", "tag:", "config."];
    let (project, mut dice) = (Project::new("=== models/a.sql\nselect 1 as n"), Dice::new());
    SETTINGS.iter().for_each(|(path, text)| project.write(path, text));
    project.ok("parse");
    for _ in 0..super::setting("DABBLE_TEST_ROUNDS", 60) {
        let (path, text) = SETTINGS[dice.below(SETTINGS.len())];
        let mut words: Vec<_> = text.split(' ').collect();
        let values: Vec<_> = (0..words.len())
            .filter(|at| words[*at].ends_with(|c: char| c.is_alphanumeric() || c == '\''))
            .collect();
        words[values[dice.below(values.len())]] = ODD[dice.below(ODD.len())];
        project.write(path, words.join(" "));
        let selector: String = (0..4).map(|_| TERMS[dice.below(TERMS.len())]).collect();
        let said = project.run_args(&["ls", "-s", &selector]).stderr;
        assert!(!said.contains("panicked"), "{}\n{selector}\n{said}", words.join(" "));
        project.write(path, text);
    }
}
