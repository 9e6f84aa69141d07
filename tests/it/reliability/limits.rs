//! Input past a limit is refused with its cause, in little memory.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{assert_has, sh, workbench};
use crate::support::Project;

const ENDLESS: &str = "{% for _ in modules.itertools.count() %}{% endfor %}";

/// Builds with 1.5 GB for all data and stacks, and gives the refusal. Past that, it would abort.
#[track_caller]
fn refusal(project: &Project) -> String {
    let build = "ulimit -d 1500000; RAYON_NUM_THREADS=2 $DABBLE build --threads 1 || echo exit $?";
    let said = sh(project, "", build);
    assert!(said.ends_with("exit 1\n") || said.ends_with("exit 2\n"), "{said}");
    assert!(said.len() < 5000, "the message takes {} bytes", said.len());
    said
}

fn with_data(name: &str, bytes: impl AsRef<[u8]>) -> Project {
    let source = format!("=== sources/s.yml\nfiles: {{}}\nresources: [{{name: t, path: {name}}}]");
    let project = Project::new(&source);
    project.write(name, bytes);
    project
}

/// `head`, then 4 GB of `filler`.
fn bomb(head: &str, filler: &str) -> Vec<u8> {
    let pack = |text: &str| {
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(text.as_bytes()).and_then(|()| packed.finish()).unwrap()
    };
    [pack(head), pack(&filler.repeat((1 << 20) / filler.len())).repeat(4096)].concat()
}

#[test]
fn data_files_past_a_limit_are_refused() {
    let keys: Vec<_> = (0..50_000).map(|key| format!("\"k{key}\": 1")).collect();
    for (name, bytes, cause) in [
        ("t.jsonl", "{\"a\":".repeat(100_000).into_bytes(), "more than 100 levels"),
        ("t.json", "[".repeat(100_000).into(), "more than 100 levels"),
        ("t.jsonl", format!("{{{}}}", keys.join(",")).into(), "columns"),
        ("t.csv", "a,".repeat(1_000_000).into(), "more than 16384 columns"),
        ("t.csv.gz", bomb("a,b\n1,\"", "x"), "longer than 64 MB"),
        ("t.jsonl.gz", bomb("{\"a\": \"", "x"), "longer than 64 MB"),
        ("t.parquet", b"PAR1 and nothing that Parquet has PAR1".into(), "could not read t.parquet"),
        ("t.xlsx", b"a,b\n1,2\n".into(), "could not read t.xlsx"),
        ("t.csv.gz", bomb("a\n", "1\n")[..500].into(), "could not read t.csv.gz"),
    ] {
        assert_has(&refusal(&with_data(name, bytes)), &[cause]);
    }
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    // Little over the limit, since the limit grows with the packed size.
    let packed = bomb("[", " ");
    assert_has(
        &refusal(&with_data("t.json.gz", &packed[..packed.len() / 16])),
        &["unpacks to over"],
    );
}

#[test]
fn a_workbook_that_unpacks_without_end_is_refused() {
    let (mut sparse, mut repeated) =
        (rust_xlsxwriter::Workbook::new(), rust_xlsxwriter::Workbook::new());
    sparse.add_worksheet().write(0, 0, "a").unwrap().write(1_000_000, 16_000, "b").unwrap();
    let long = "x".repeat(32_000);
    repeated.add_worksheet().write_column(0, 0, std::iter::repeat_n(&long, 4_000)).unwrap();
    for (mut book, cause) in [(sparse, "as far apart as"), (repeated, "unpacks to over")] {
        assert_has(&refusal(&with_data("t.xlsx", book.save_to_buffer().unwrap())), &[cause]);
    }
}

#[test]
fn project_files_past_a_limit_are_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let laughs = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    let echoes = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(10_000));
    let doubling = "{% set n = namespace(s='x') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}";
    for (path, text, cause) in [
        ("models/a.yml", laughs, "too large"),
        ("models/a.yml", echoes, "too large"),
        ("models/a.yml", format!("a: {}{}", "[".repeat(50_000), "]".repeat(50_000)), "too large"),
        ("models/a.sql", doubling.to_owned(), "longer than 64 MiB"),
        ("models/a.sql", "{{ [0] * 10**12 }}".to_owned(), "more than 2000000 items"),
        ("models/a.sql", format!("{{{{ {} }}}}", "(".repeat(100_000)), "a.sql:1"),
        ("models/a.sql", "{{ range(100001) }}".to_owned(), "more than 100000 items"),
        ("models/a.sql", "{% do config(meta=['x' * 9999] * 999999) %}".to_owned(), "too large"),
        ("models/a.sql", "{{ again() }}".to_owned(), "more than 250 deep"),
        (
            "models/a.sql",
            format!("select {}1{}", "(".repeat(50_000), ")".repeat(50_000)),
            "a.sql:1",
        ),
    ] {
        let project =
            Project::new("=== macros/m.sql\n{% macro again() %}{{ again() }}{% endmacro %}");
        project.write(path, text);
        assert_has(&refusal(&project), &[cause]);
    }
}

#[test]
fn a_template_cannot_hold_more_in_many_values_than_in_one() {
    const START: &str = "{% set all, big, small = [], 'X' * 30000000, 'x' * 99999 %}";
    for hoard in [
        "{% for n in range(9999) %}{% do all.append(big ~ n) %}{% endfor %}",
        "{% for n in range(9999) %}{% do all.append([n] * 1000000) %}{% endfor %}",
        "{% for n in range(99999) %}{% do all.append(small ~ n) %}{% endfor %}",
        "{{ ([big] * 9999) | map('trim') | list | length }}",
        "{{ ([small] * 99999) | sort | length }}",
        "{{ again(big) }}",
    ] {
        let project = Project::new(
            "=== macros/m.sql\n{% macro again(text) %}{{ again(text ~ 1) }}{% endmacro %}",
        );
        project.write("models/a.sql", format!("{START}{{% if execute %}}{hoard}{{% endif %}}"));
        assert_has(&refusal(&project), &["holds more than 512 MiB", ".sql:1"]);
    }
    // What it has let go of does not count.
    let churn = "{% for n in range(40) %}{% set copy = big ~ n %}{% endfor %}";
    let project = Project::new("");
    project.write("models/a.sql", format!("{START}{{% if execute %}}{churn}{{% endif %}}select 1"));
    project.ok("build");
}

#[test]
fn an_endless_macro_is_stopped_once_and_not_once_for_each_model() {
    let project =
        Project::new(&format!("=== macros/m.sql\n{{% macro spin() %}}{ENDLESS}{{% endmacro %}}"));
    (0..40).for_each(|model| project.write(&format!("models/m{model}.sql"), "select {{ spin() }}"));
    // Without that it would need 80 s of processor time.
    let said = sh(&project, "", "ulimit -t 40; RAYON_NUM_THREADS=2 $DABBLE parse || echo exit $?");
    assert_has(&said, &["macros/m.sql:1", "does not end within 2s", "exit 2"]);
}

#[test]
fn a_loop_of_few_slow_turns_is_stopped_in_time_too() {
    let slow = "{% set big = 'x' * 30000000 %}{% for _ in range(9999) %}{{ big[:1] }}{% endfor %}";
    let project = Project::new(&format!("=== models/a.sql\n{slow}"));
    let said = sh(&project, "", "ulimit -t 30; $DABBLE parse || echo exit $?");
    assert_has(&said, &["does not end within 2s", "exit 2"]);
}

#[test]
fn a_loop_that_is_endless_only_when_run_is_stopped() {
    let project =
        Project::new(&format!("=== models/a.sql\n{{% if execute %}}{ENDLESS}{{% endif %}}"));
    assert_has(&refusal(&project), &["models/a.sql:1", "does not end within 10s"]);
}

#[test]
fn endless_jinja_and_queries_never_freeze_the_workbench() {
    const QUERY: &str = "select sum(hash(range)) as n from range(1000000000000000)";
    let project = Project::new("=== models/a.sql\nselect 1 as n");
    project.ok("build");
    let mut terminal = workbench(&project);
    for (round, (text, sign)) in [
        (ENDLESS.to_owned(), "does not end"),
        (format!("{{% if execute %}}{ENDLESS}{{% endif %}}"), "running"),
        (format!("{{% do run_query('{QUERY}') %}} select 1"), "running"),
        (QUERY.to_owned(), "running"),
    ]
    .into_iter()
    .enumerate()
    {
        project.write("models/a.sql", text);
        terminal.wait_for(sign);
        project.write("models/a.sql", format!("select 'round' || {round} as n"));
        terminal.wait_for(&format!("round{round}"));
        terminal.wait_for("● live");
    }
    project.write("models/a.sql", QUERY);
    terminal.wait_for("running");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
}
