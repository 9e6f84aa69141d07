//! The editor's help, the files that it makes, and the text that it never loses.

use std::fs;

use super::{Bench, ENTER, ORDERS, RUN, SAVE, SELECT_ALL};
use crate::support::{Project, Terminal};

const DEFINITION: &str = "\x02";

#[test]
fn completion_knows_refs_ctes_columns_macros_and_functions() {
    let macros = "\n    === macros/m.sql\n    {% macro cents(amount) %}{% endmacro %}";
    let mut bench = Bench::built(&format!("{ORDERS}{macros}"));
    bench
        .scratch("with fruit as (select id * 1.5 as weight from ")
        .press("ord")
        .sees("orders  model");
    bench.press("\t").sees("{{ ref('orders') }}").paste(")\nfrom ").press("fr").sees("fruit  cte");
    bench.press("\t f select f.").sees("weight  decimal(12,1)").press("\t, date_tru");
    bench.sees("date_trunc  (").press(" {{ cen").sees("cents  (amount)");
    bench
        .press("\x0ftotals\r")
        .sees("count(*)")
        .press(SELECT_ALL)
        .press("select it")
        .sees("item  ");
}

#[test]
fn faults_are_underlined_before_any_save_and_nothing_is_run() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("select id, item").press("e").press(SELECT_ALL);
    bench.paste("{# why #}\nselect itme from {{ ref('raw') }}").sees("✘ 2  select itme");
    bench.press(SELECT_ALL).paste("from {{ ref('rae') }}").sees("✘ 1  from");
    bench.press(SELECT_ALL).paste("select error('ran') from {{ ref('raw') }}").press("\x1b[19~");
    bench.sees("│ select error('ran') from \"p\".\"main\".\"raw\"").sees_no("✘");
    bench.scratch("drop table totals;\nselec 1").sees("✘ 2  selec 1");
    assert_eq!(bench.close().rows("from totals"), "2");
}

#[test]
fn going_to_a_definition_and_back() {
    let mut bench = Bench::built(ORDERS);
    bench.scratch("from {{ ref('totals') }}").press(DEFINITION).sees("count(*) as orders");
    bench.press("\x14").sees("from {{ ref('totals') }}").sees("1:25");
}

#[test]
fn a_query_becomes_a_model_and_a_rename_follows_every_ref() {
    let mut bench = Bench::built(ORDERS);
    bench.scratch("select upper(item) as loud from {{ ref('orders') }};").answer(SAVE, "shouts");
    bench.sees("✔ shouts").sees("APPLE").sees_no("scratch 1").leave_editor();
    bench.answer("n", "shouts").sees("already exists").select("orders");
    bench.answer("R", "totals").sees("is taken").answer("R", "sales").sees("✔ sales");
    bench.sees("3 built").sees_no(" problem");
    assert!(bench.project.read("models/shouts.sql").ends_with("{{ ref('sales') }}\n"));
    assert!(bench.project.read("models/schema.yml").contains("- name: sales\n"));
}

#[test]
fn drafts_and_layout_survive_a_kill_and_meet_a_newer_file_with_a_diff() {
    let mut bench = Bench::built(ORDERS);
    bench.select("totals").sees("count(*)").press("e").paste("-- mine\n").scratch("select 'kept'");
    let store = bench.project.dir().join(".dabble");
    let is_kept = |text: &str| {
        let files = fs::read_dir(&store).into_iter().flatten().flatten();
        let mut files = files.filter(|file| file.file_name().to_string_lossy().ends_with("json"));
        files.any(|file| fs::read_to_string(file.path()).is_ok_and(|it| it.contains(text)))
    };
    Terminal::eventually("the drafts are kept", || {
        is_kept("'kept'") && is_kept("\"scratch 1\",\"splits")
    });
    bench.terminal.signal("KILL");
    let project = bench.close();
    project.edit("models/totals.sql", "count(*)", "count(id)");
    let mut bench = Bench::open(project);
    bench.sees("select 'kept'").sees("totals.sql ●").select("totals").sees("changed on disk");
    bench.press(SAVE).sees("+   1  -- mine").sees("-   2  select count(id)").press("y");
    bench.sees_no("totals.sql ●");
    assert!(bench.project.read("models/totals.sql").starts_with("-- mine"));
    assert_eq!(bench.project.read(".dabble/.gitignore"), "*\n");
}

#[test]
fn corrupt_state_is_set_aside_and_history_is_searchable() {
    let project = Project::new(ORDERS);
    for name in ["layout", "history", "consent", "drafts-1"] {
        project.write(&format!(".dabble/{name}.json"), "{\"version\": 1, \"dra");
    }
    let mut bench = Bench::open(project);
    bench.scratch("create secret (type http, bearer_token 'hush')").press(RUN).sees("Run it?");
    bench.press("y").sees_no("Run it?").sees_no("querying");
    bench.press(SELECT_ALL).paste("select 6 * 7007 as n").press(RUN).sees("42042");
    let history = || fs::read_to_string(bench.project.dir().join(".dabble/history.json"));
    Terminal::eventually("it is recorded", || history().is_ok_and(|it| it.contains("7007")));
    assert!(!history().unwrap().contains("hush"));
    bench.leave_editor().press("H").sees("History").press("7007").press(ENTER).sees("scratch 2");
    assert!(bench.project.read(".dabble/drafts-1.json.unreadable").ends_with("dra"));
}

#[test]
fn the_users_own_editor_gets_the_keys_and_its_text_comes_back() {
    let script = "echo ready; read line; echo \"$line\" > \"$1\"";
    let project = Project::new(ORDERS).with_env("EDITOR", "sh edit.sh");
    project.write("edit.sh", script);
    let mut bench = Bench::open(project);
    bench.sees("select id").press("E").sees("ready").press("select 6 * 7007 as id\r").sees("42042");
    bench
        .scratch("old")
        .press("\x15")
        .terminal
        .wait_until("the editor", |it| !it.screen().alternate_screen());
    bench.press("select 'fresh'\r").sees("1  select 'fresh'");
}

#[test]
fn a_light_terminal_gets_a_light_theme_and_users_can_have_their_own() {
    let project = Project::new(ORDERS).with_env("COLORFGBG", "").with_env("COLORTERM", "truecolor");
    let mine = "inherits = 'light'\npalette.background = '#fffefd'";
    project.write("../.config/dabble/themes/light.toml", mine);
    let paper = vt100::Color::Rgb(0xff, 0xfe, 0xfd);
    project.open(&[], 80, 24).wait_until("a light screen", |terminal| {
        terminal.screen().cell(0, 0).is_some_and(|cell| cell.bgcolor() == paper)
    });
}
