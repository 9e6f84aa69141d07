//! Hostile keys, values and file names alter no SQL, steer no terminal and become no formula.

use calamine::{Reader, Xlsx, open_workbook};
use serde_json::json;

use super::{said, workbench};
use crate::support::Project;

/// Each would set the terminal's title.
const ESCAPES: [&str; 2] = ["\x1b]0;taken\x07", "\u{9d}0;taken\u{9c}"];
const INJECTION: &str =
    "'); drop table precious; --\"); drop table precious; --{{ 1 // 0 }}<script>";

fn hostile() -> String {
    format!("={INJECTION}{}", ESCAPES.concat())
}

fn project() -> Project {
    let project = Project::new(
        "
        === sources/s.yml
        schema: raw
        files: {base_path: data}
        resources:
          - {name: records, path: '*.jsonl', primary_key: id, incremental: {cursor_path: id}}
          - {name: rows, path: '*.csv', write_disposition: append}
        === models/shown.sql
        {{ config(materialized='incremental', on_schema_change='append_new_columns') }}
        from {{ ref('seeded') }}
        === dabble.yml
        jobs: [{name: all, select: '*'}]",
    );
    let (text, name) = (hostile(), hostile().replace('/', ""));
    let quoted = format!("\"{}\"", text.replace('"', "\"\""));
    // The second column's values make a note that names it.
    let table = format!("v,{quoted}\n{quoted},1\n{quoted},2\n{quoted},{quoted}\n");
    project.write("seeds/seeded.csv", &table);
    project.write(&format!("data/{name}.csv"), &table);
    let record = json!({"id": text, &text: {&text: [{&text: text}]}, "list": [text], "x": null});
    project.write(&format!("data/{name}.jsonl"), record.to_string());
    project.rows("create table precious as select 1 as n");
    project
}

#[test]
fn hostile_text_is_stored_as_it_is() {
    let project = project();
    (0..2).for_each(|_| _ = project.ok("build"));
    let values = "select distinct hex(v) from (select v from shown union all select v from raw.rows
        union all select id from raw.records union all select value from raw.records__list)";
    let expected: String = hostile().bytes().map(|byte| format!("{byte:02X}")).collect();
    assert_eq!(project.rows(values), expected);
    assert_eq!(project.rows("from precious"), "1");
    let csv = project.run_args(&["query", "--output", "csv", "from seeded"]).expect(0).stdout;
    let mut rows = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    let cells: Vec<_> = rows
        .records()
        .flatten()
        .flat_map(|row| Vec::from_iter(row.iter().map(str::to_owned)))
        .collect();
    assert!(cells.len() == 8 && cells.iter().all(|cell| !cell.starts_with('=')), "{csv}");
}

#[test]
fn a_workbook_holds_a_formula_as_text() {
    let project = Project::new("=== models/a.sql\nselect '=6*7' as \"=1+1\"");
    project.ok("build");
    let mut terminal = workbench(&project);
    terminal.wait_for("1 row");
    terminal.press("4X");
    terminal.wait_for("a.csv");
    terminal.press("\x15a.xlsx\r");
    terminal.wait_for("Wrote 1 row");
    let mut book: Xlsx<_> = open_workbook(project.dir().join("a.xlsx")).unwrap();
    let sheet = book.sheet_names().remove(0);
    let cells = book.worksheet_range(&sheet).unwrap();
    let texts: Vec<_> = cells.cells().map(|(.., cell)| cell.to_string()).collect();
    assert_eq!(texts, ["=1+1", "=6*7"]);
    assert!(book.worksheet_formula(&sheet).unwrap().is_empty());
}

#[test]
fn no_verb_sends_hostile_text_to_a_terminal() {
    let project = project();
    let name = ESCAPES.concat();
    let check = |args: &[&str]| {
        let mut terminal = project.open(args, 200, 50);
        terminal.finish();
        assert!(
            !ESCAPES.iter().any(|it| terminal.has_printed(it)),
            "{args:?}:\n{}",
            said(project.run_args(args)).escape_debug()
        );
    };
    project.write(&format!("models/{name}.sql"), format!("select 1 as \"{name}\""));
    for line in [
        "build",
        "ls",
        "ls --output json",
        "ls --output path",
        "compile",
        "show -s shown",
        "show -s shown --output json",
        "diff shown",
        "lineage shown",
        "job run all",
        "runs 1",
    ] {
        check(&line.split(' ').collect::<Vec<_>>());
    }
    ["table", "csv", "json"].iter().for_each(|it| check(&["query", "--output", it, "from seeded"]));
    project.write(&format!("models/{name}.sql"), format!("select \"{name}\" -- {name}"));
    project.write(&format!("data/{name}.csv"), format!("a,b\n{name}\n1,2,{name}"));
    project.write(
        "models/cast.sql",
        "{{ config(materialized='table') }} select v::int from {{ ref('seeded') }}",
    );
    [&["build"][..], &["build", "--log-format", "json"], &["job", "run", "all"], &["runs"]]
        .into_iter()
        .for_each(check);
    project.write(&format!("models/{name}.yml"), format!("{name}: ["));
    check(&["parse"]);
}

#[test]
fn the_workbench_sends_no_hostile_text_to_its_terminal() {
    let project = project();
    project.write(
        &format!("models/{}.sql", ESCAPES.concat()),
        format!("select nope -- {}", hostile()),
    );
    let mut terminal = workbench(&project);
    terminal.press("B");
    terminal.wait_for("4 built");
    for (keys, sign) in [
        ("/shown\rr", "drop table"),
        ("S", "distinct"),
        ("L", "finished in"),
        ("/taken\rr", "division by zero"),
    ] {
        terminal.press(keys);
        terminal.wait_for(sign);
    }
    assert!(!ESCAPES.iter().any(|it| terminal.has_printed(it)));
}
