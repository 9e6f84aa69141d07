//! `dabble` where there is no project, and `dabble FILE`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::support::{Project, Terminal};

const SALES: &str = "Item;Price\ntea;3,50\ncoffee;4,20\n";

fn contents(folder: &Project) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(folder.dir()).into_iter().flatten();
    entries.map(|entry| (entry.path().to_owned(), std::fs::read(entry.path()).ok())).collect()
}

/// A folder that holds only the file that a query writes to `OUT`.
fn folder_with(name: &str, sql: &str) -> Project {
    let (maker, folder) = (Project::new(""), Project::empty());
    let path = folder.dir().join(name).to_string_lossy().replace('\'', "''");
    let path = path.replace('{', "{{ '{' }}");
    maker.run_args(&["query", &sql.replace("OUT", &format!("'{path}'"))]).expect(0);
    folder
}

fn query(terminal: &mut Terminal, sql: &str) {
    terminal.press(&format!("\x0e\x01\x1b[200~{sql}\x1b[201~\x12"));
}

fn quit(terminal: &mut Terminal) {
    terminal.press("\x11");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn a_csv_file_opens_and_nothing_is_left_beside_it() {
    let (folder, name) = (Project::empty(), "Sales [1] {{x}}.csv");
    folder.write(name, SALES);
    let before = contents(&folder);
    let mut terminal = folder.open(&[name], 120, 40);
    terminal.wait_for("coffee");
    terminal.wait_for("4.2");
    quit(&mut terminal);
    assert_eq!(contents(&folder), before);
}

#[test]
fn queries_about_a_file_are_kept_and_exports_go_to_the_current_folder() {
    let folder = Project::empty().with_env("DBT_TARGET", "prod");
    folder.write("sales.csv", SALES);
    let mut terminal = folder.open(&["sales.csv"], 120, 40);
    terminal.wait_for("coffee");
    query(&mut terminal, "select max(upper(item)) as last from sales");
    terminal.wait_for("TEA");
    quit(&mut terminal);

    let mut terminal = folder.open(&["sales.csv"], 120, 40);
    terminal.wait_for("scratch 1");
    terminal.wait_for("coffee");
    terminal.press("4X\x15copy.csv\r");
    Terminal::eventually("it exports", || folder.dir().join("copy.csv").exists());
    quit(&mut terminal);
    assert_eq!(folder.read("sales.csv"), SALES);
}

#[test]
fn a_parquet_file_opens_as_it_is() {
    let folder = folder_with("it's*.parquet", "copy (select 'kept' as \"Odd Name\") to OUT");
    folder.write("it's another.parquet", "not Parquet");
    let before = contents(&folder);
    let mut terminal = folder.open(&["it's*.parquet"], 120, 40);
    terminal.wait_for("Odd Name");
    terminal.wait_for("kept");
    quit(&mut terminal);
    assert_eq!(contents(&folder), before);
}

#[test]
fn a_database_opens_and_cannot_be_written_to() {
    let tables = "attach OUT as made; create table made.orders as select 'pear' as item; \
        create schema made.\"a {{ b\"; create view made.\"a {{ b\".yes as select 1; detach made";
    let folder = folder_with("{{ shop.db", &tables.replace("{{", "{{ '{{' }}"));
    let before = contents(&folder);
    let mut terminal = folder.open(&["{{ shop.db"], 120, 40);
    terminal.wait_for("a {{ b.yes");
    query(&mut terminal, "select upper(item) from orders");
    terminal.wait_for("PEAR");
    query(&mut terminal, "select 'of ' || item from \"{{ '{{' }} shop\".main.orders");
    terminal.wait_for("of pear");
    query(&mut terminal, "delete from orders");
    terminal.wait_for("Run it?");
    terminal.press("y");
    terminal.wait_for("read-only");
    quit(&mut terminal);
    assert_eq!(contents(&folder), before);
}

#[test]
fn a_word_that_is_no_data_file_is_refused_with_its_cause() {
    let folder = Project::empty();
    folder.write("notes.txt", "some words, and no data");
    folder.write("sales.csv", SALES);
    for (line, cause) in [
        ("biuld", "'build'"),
        ("biuld -s orders", "'build'"),
        ("gone.csv", "could not find gone.csv"),
        ("notes.txt", "not a kind of file"),
        ("sales.csv build", "cannot come before a command"),
        ("sales.csv", "needs a terminal"),
    ] {
        let said = folder.run(line).expect(2).stderr;
        assert!(said.contains(cause), "`{line}` said: {said}");
    }
}

#[test]
fn a_folder_with_no_project_offers_its_files() {
    let folder = Project::empty();
    folder.write("sales.csv", SALES);
    folder.write("notes.txt", "");
    let before = contents(&folder);
    let mut terminal = folder.open(&[], 80, 24);
    terminal.wait_for("sales.csv");
    assert!(terminal.text().contains("github") && !terminal.text().contains("notes.txt"));
    terminal.press("G\r");
    terminal.wait_for("coffee");
    quit(&mut terminal);
    assert!(terminal.is_cooked() && !terminal.screen().alternate_screen());
    assert_eq!(contents(&folder), before);
}

#[test]
fn an_empty_folder_can_become_a_project_or_stay_empty() {
    let folder = Project::empty();
    let mut terminal = folder.open(&[], 80, 24);
    terminal.wait_for("new project");
    terminal.signal("TERM");
    terminal.finish();
    assert!(!terminal.screen().alternate_screen());
    assert_eq!(contents(&folder).len(), 1);

    let mut terminal = folder.open(&[], 120, 40);
    terminal.wait_for("new project");
    terminal.press("G\r");
    terminal.wait_for("sales_by_product");
    quit(&mut terminal);
    assert!(folder.ok("build").contains("2 built"));
}

#[test]
fn completions_name_verbs_and_flags() {
    let script = Project::empty().ok("completions bash");
    let ask = "COMP_WORDS=(dabble build --full); COMP_CWORD=2; _dabble dabble --full build";
    let script = format!("{script}\n{ask}; echo ${{COMPREPLY[@]}}");
    let folder = Project::empty();
    folder.write("ask.sh", script);
    let output = std::process::Command::new("bash").arg(folder.dir().join("ask.sh")).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), "--full-refresh\n");
}
