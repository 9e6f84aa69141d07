//! dbt's cross-database macros, and how results are read.

use super::Engine;

on_every_engine!(cross_database_macros_agree, values_are_read_in_their_types);

/// Each pair is an expression over the rows `t`, and what it gives.
#[track_caller]
fn check(engine: Engine, cases: &[(&str, &str)]) {
    let columns = cases.iter().enumerate().map(|(at, (sql, _))| format!("{sql} as c{at}"));
    let rows = "(values ('b', true), ('a', false), ('c', false)) t(word, flag)";
    let query = format!("select count(*), {} from {rows}", columns.collect::<Vec<_>>().join(", "));
    let row = engine.project("").rows(&query);
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(row.as_bytes());
    let values = reader.records().next().unwrap().unwrap();
    let got: Vec<_> = cases.iter().map(|(sql, _)| *sql).zip(values.iter().skip(1)).collect();
    let wrong: Vec<_> = got.iter().zip(cases).filter(|(got, case)| got != case).collect();
    assert!(wrong.is_empty() && got.len() == cases.len(), "{wrong:#?}");
}

fn cross_database_macros_agree(engine: Engine) {
    // From the last moment of a year, which is a Saturday, to the first of the next.
    let between = |part: &str| {
        format!(
            r#"{{{{ datediff("timestamp '2022-12-31 23:59:59.999'", "'2023-01-01'", '{part}') }}}}"#
        )
    };
    let parts =
        ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"];
    let boundaries = parts.map(between);
    let mut cases = vec![
        (r#"{{ datediff("'2024-03-09'", "'2024-03-03'", 'week') }}"#, "0"),
        (r#"{{ datediff("'2024-03-01'", "'2022-12-31'", 'quarter') }}"#, "-5"),
        (r#"{{ dateadd('hour', '1 + 1', "date '2024-02-28'") }}"#, "2024-02-28 02:00:00"),
        (r#"{{ dateadd('quarter', -1, "date '2024-05-31'") }}"#, "2024-02-29 00:00:00"),
        (r#"{{ last_day("date '2024-02-03'", 'quarter') }}"#, "2024-03-31"),
        (r#"cast({{ date_trunc('month', "date '2024-02-03'") }} as date)"#, "2024-02-01"),
        ("{{ date(2024, 2, 3) }}", "2024-02-03"),
        (r#"{{ hash("'a'") }}"#, "0cc175b9c0f1b6a831c399e269772661"),
        (r#"{{ concat(["'a'", "'b'"]) }}"#, "ab"),
        (
            r#"{{ split_part("'a-b-c'", "'-'", 2) }} || {{ split_part("'a-b-c'", "'-'", -1) }}"#,
            "bc",
        ),
        (r#"{{ right("'abc'", 2) }} || {{ replace("'abc'", "'b'", "''") }}"#, "bcac"),
        (r#"{{ length("'é'") }} + {{ position("'c'", "'abc'") }}"#, "4"),
        (r#"{{ listagg('word', "'+'", 'order by word desc') }}"#, "c+b+a"),
        (r#"{{ listagg('word', "'+'", 'order by word', 2) }}"#, "a+b"),
        ("{{ bool_or('flag') }}", "true"),
        ("length({{ any_value('word') }})", "1"),
        ("{{ cast_bool_to_text('1 = 1') }}", "true"),
        (r#"{{ safe_cast("'12'", type_bigint()) }}"#, "12"),
        ("cast(1.5 as {{ type_numeric() }})", "1.500000"),
        ("cast(cast(1.5 as {{ type_float() }}) as {{ type_int() }})", "2"),
        ("cast(7 as {{ type_string() }})", "7"),
        (
            "{{ array_concat(array_append(array_construct([]), 1), array_construct([2, 3])) }}",
            "[1, 2, 3]",
        ),
        (
            r#"(select count(*) from ({{ date_spine('day', "date '2024-02-01'", "date '2024-03-01'") }}) s)"#,
            "29",
        ),
        ("{{ current_timestamp() }} > timestamp '2024-01-01 00:00:00'", "true"),
    ];
    cases.extend(boundaries.iter().map(|sql| (sql.as_str(), "1")));
    check(engine, &cases);
}

fn values_are_read_in_their_types(engine: Engine) {
    check(
        engine,
        &[
            ("9223372036854775807", "9223372036854775807"),
            ("cast(0.1 as real)", "0.1"),
            ("cast(-0.5 as decimal(30, 3))", "-0.500"),
            ("time '01:02:03.5'", "01:02:03.5"),
            ("timestamp '1969-12-31 23:59:59.000001'", "1969-12-31 23:59:59.000001"),
            ("interval '2' day", "2 days"),
            ("array['a b', null]", "[a b, NULL]"),
            (r"'back\slash; ''é'''", r"back\slash; 'é'"),
        ],
    );
}
