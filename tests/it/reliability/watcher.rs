//! However files change, the workbench ends up where a fresh build would.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::{Dice, script, setting, settles, sh, workbench};
use crate::support::{Project, Terminal};

const MODELS: usize = 6;

const CHAIN: &str = "
    === dbt_project.yml
    name: p
    vars: {rate: 1}
    === macros/bonus.sql
    {% macro bonus() %}1{% endmacro %}
    === seeds/base.csv
    n
    1
    === data/in/extra.csv
    n
    1
    === sources/s.yml
    schema: raw
    files: {base_path: data/in}
    resources: [{name: extra, path: '*.csv'}]";

/// Saves as one of the editors does.
fn save(style: usize, path: &Path, text: &str) {
    let beside = |suffix: &str| format!("{}{suffix}", path.display());
    match style {
        // Vim
        0 => {
            let probe = path.with_file_name("4913");
            fs::write(&probe, "").and_then(|()| fs::remove_file(probe)).unwrap();
            fs::rename(path, beside("~")).unwrap();
            fs::write(path, text).and_then(|()| fs::remove_file(beside("~"))).unwrap();
        }
        // JetBrains
        1 => {
            let (new, old) = (beside("___jb_tmp___"), beside("___jb_old___"));
            fs::write(&new, text).and_then(|()| fs::rename(path, &old)).unwrap();
            fs::rename(new, path).and_then(|()| fs::remove_file(old)).unwrap();
        }
        // VS Code
        2 => {
            let mut file = fs::File::create(path).unwrap();
            text.as_bytes().chunks(16).for_each(|part| file.write_all(part).unwrap());
        }
        // git
        _ => fs::remove_file(path).and_then(|()| fs::write(path, text)).unwrap(),
    }
}

/// Makes random edits that leave the project sound.
struct Editor<'a> {
    project: &'a Project,
    dice: Dice,
    /// The folder of each model.
    folders: [String; MODELS],
    new_folders: usize,
}

impl Editor<'_> {
    fn path(&self, model: usize) -> String {
        format!("models/{}/m{model}.sql", self.folders[model])
    }

    fn code(&mut self, model: usize) -> String {
        let parent = match self.dice.below(model + 2) {
            0 => "ref('base')".to_owned(),
            1 => "source('s', 'extra')".to_owned(),
            earlier => format!("ref('m{}')", earlier - 2),
        };
        let kind = ["view", "table", "table", "ephemeral"][self.dice.below(4)];
        let term = ["{{ bonus() }}", "{{ var('rate') }}", "0"][self.dice.below(3)];
        let (config, step) = (format!("config(materialized='{kind}')"), self.dice.below(3));
        format!("{{{{ {config} }}}} select n * 2 + {term} + {step} as n from {{{{ {parent} }}}}")
    }

    fn new_folder(&mut self) -> String {
        self.new_folders += 1;
        format!("f{}", self.new_folders)
    }

    fn edit(&mut self) {
        let (dir, model, number) =
            (self.project.dir(), self.dice.below(MODELS), self.dice.below(1000));
        let (style, path, code) =
            (self.dice.below(4), dir.join(self.path(model)), self.code(model));
        let other = |path: &str, text: String| save(style, &dir.join(path), &text);
        match self.dice.below(12) {
            0 => {
                other("macros/bonus.sql", format!("{{% macro bonus() %}}{number}{{% endmacro %}}"))
            }
            1 => other("dbt_project.yml", format!("name: p\nvars: {{rate: {number}}}")),
            2 => other("seeds/base.csv", format!("n\n{number}\n7\n")),
            3 => other("data/in/extra.csv", format!("n\n{number}\n8\n")),
            4 => {
                self.folders[model] = self.new_folder();
                let to = dir.join(self.path(model));
                fs::create_dir(to.parent().unwrap()).and_then(|()| fs::rename(path, to)).unwrap();
            }
            5 => {
                let (old, new) = (self.folders[model].clone(), self.new_folder());
                fs::rename(dir.join("models").join(&old), dir.join("models").join(&new)).unwrap();
                self.folders.iter_mut().filter(|it| **it == old).for_each(|it| it.clone_from(&new));
            }
            6 => {
                let folder = dir.join(["models", "seeds", "macros", "data"][style]);
                fs::rename(&folder, dir.join("away")).unwrap();
                self.pause();
                fs::rename(dir.join("away"), folder).unwrap();
            }
            7 => {
                save(
                    style,
                    &path,
                    ["{% if", "select from from", "", "from {{ ref('no') }}"][number % 4],
                );
                self.pause();
                save(style, &path, &code);
            }
            8 => {
                let text = fs::read_to_string(dir.join("dbt_project.yml")).unwrap();
                other("dbt_project.yml", "name: [".to_owned());
                self.pause();
                save(style, &path, &code);
                self.pause();
                other("dbt_project.yml", text);
            }
            _ => save(style, &path, &code),
        }
    }

    /// Lets the next edit meet the workbench at some other point of its work.
    fn pause(&mut self) {
        std::thread::sleep(Duration::from_millis([0, 1, 5, 30, 150][self.dice.below(5)]));
    }
}

#[test]
fn after_any_edits_the_live_state_equals_a_fresh_build() {
    let project = Project::new(CHAIN);
    let folders = std::array::from_fn(|_| "f0".to_owned());
    let mut editor = Editor { project: &project, dice: Dice::new(), folders, new_folders: 0 };
    (0..MODELS).for_each(|model| project.write(&editor.path(model), editor.code(model)));
    project.ok("build");
    let _terminal = workbench(&project);
    let column = |model| format!("(select list(n order by n) from {{{{ ref('m{model}') }}}})");
    let everything = format!("select {}", (0..MODELS).map(column).collect::<Vec<_>>().join(", "));
    for _ in 0..setting("DABBLE_TEST_ROUNDS", 4) {
        for _ in 0..10 {
            editor.edit();
            editor.pause();
        }
        let fresh = Project::empty();
        let copy = "cp -r dbt_project.yml models macros seeds data sources";
        sh(&project, "", &format!("{copy} '{}'", fresh.dir().display()));
        fresh.ok("build");
        settles(&project, &everything, &fresh.rows(&everything));
    }
}

fn table(value: impl std::fmt::Display) -> String {
    format!("{{{{ config(materialized='table') }}}} select {value} as n")
}

#[test]
fn a_checkout_of_500_files_is_built() {
    let project = Project::new("");
    let git = "git -c user.name=t -c user.email=t@example.com";
    sh(&project, "", "git init -q");
    for (branch, folder) in [(1, "old"), (2, "new/deep")] {
        for model in 0..500 {
            let folder = if model < 100 { folder } else { "same" };
            project
                .write(&format!("models/{folder}/m{model}.sql"), format!("select {branch} as n"));
        }
        let commit = format!("git add models; {git} commit -qm m; git tag v{branch}; rm -r models");
        sh(&project, "", &commit);
    }
    sh(&project, "", "git checkout -qf v1");
    project.ok("build");
    let _terminal = workbench(&project);
    sh(&project, "", "git checkout -q v2");
    let all: Vec<_> = (0..500).map(|model| format!("from m{model}")).collect();
    settles(&project, &format!("select sum(n) from ({})", all.join(" union all ")), "1000");
}

#[test]
fn files_behind_links_are_watched_even_if_the_link_is_new() {
    let project = Project::new("");
    ["file", "folder/b", "later/c", "other"]
        .iter()
        .for_each(|name| project.write(&format!("../shared/{name}.sql"), table(1)));
    sh(
        &project,
        "",
        "mkdir models; ln -s ../../shared/file.sql models/a.sql; ln -s ../../shared/folder models",
    );
    project.ok("build");
    let _terminal = workbench(&project);
    sh(&project, "", "ln -s ../../shared/later ../../shared/other.sql models");
    settles(&project, "from c, other", "1,1");
    for (style, name) in ["file", "folder/b", "later/c", "other"].into_iter().enumerate() {
        save(style, &project.dir().join(format!("../shared/{name}.sql")), &table(2));
    }
    settles(&project, "from a, b, c, other", "2,2,2,2");
}

#[test]
fn folders_that_come_later_are_watched() {
    let project =
        Project::new("=== dbt_project.yml\nname: p\nmodel-paths: [src/sql/models]\n=== src/notes");
    let mut terminal = workbench(&project);
    for value in [7007, 8008] {
        project.write("src/sql/models/a.sql", table(value));
        terminal.wait_for(&value.to_string());
        fs::remove_dir_all(project.dir().join("src/sql")).unwrap();
        terminal.wait_for_no("✔ a");
    }
}

#[test]
fn fifty_saves_a_second_end_in_the_last() {
    let project = Project::new(
        "=== models/child.sql\n{{ config(materialized='table') }} from {{ ref('a') }}",
    );
    project.write("models/a.sql", table(0));
    project.ok("build");
    let _terminal = workbench(&project);
    for value in 1..=150 {
        save(value % 4, &project.dir().join("models/a.sql"), &table(value));
        std::thread::sleep(Duration::from_millis(20));
    }
    settles(&project, "from child", "150");
}

#[test]
#[cfg(target_os = "linux")]
fn a_data_file_is_not_loaded_while_its_writer_has_it_open() {
    let project = Project::new(CHAIN);
    project.ok("build");
    let mut terminal = workbench(&project);
    let mut file =
        fs::OpenOptions::new().append(true).open(project.dir().join("data/in/extra.csv")).unwrap();
    let (stop, stopped) = std::sync::mpsc::channel::<()>();
    let writer = std::thread::spawn(move || {
        let mut rows = 1;
        while file.write_all(b"2\n").is_ok_and(|()| {
            rows += 1;
            true
        }) && stopped.recv_timeout(Duration::from_millis(20)).is_err()
        {}
        rows
    });
    // Other saves go on meanwhile.
    project.write("models/a.sql", table("6 * 7007"));
    terminal.wait_for("42042");
    settles(&project, "select count(*) from raw.extra", "1");
    stop.send(()).unwrap();
    settles(&project, "select count(*) from raw.extra", &writer.join().unwrap().to_string());
}

/// The limit is that of a user namespace of the test's own.
#[test]
#[ignore = "needs Linux's user namespaces"]
fn with_no_watches_left_saves_are_found_by_polling() {
    // None at all, and enough for the start but not for the folders to come.
    for limit in [0, 6] {
        let project = Project::new("");
        project.write("models/a.sql", table(1));
        project.ok("build");
        let start = format!("echo {limit} > /proc/sys/user/max_inotify_watches && exec $DABBLE");
        let mut terminal = Terminal::start(&script(&project, "unshare -Ur", &start), 160, 50);
        terminal.wait_for("● live");
        for value in [7007, 8008] {
            project.write("models/1/2/3/4/5/6/7/8/b.sql", table(value));
            settles(&project, "from b", &value.to_string());
        }
        terminal.press("L");
        terminal.wait_for("checking for saves every");
        // Polling must not open the database's file, as closing it would drop the lock.
        project
            .write("models/a.sql", table("(select sum(hash(range)) from range(1000000000000000))"));
        terminal.wait_for("saved a.sql");
        std::thread::sleep(Duration::from_secs(1));
        project.run("build -s b --lock-timeout 0").expect(2);
    }
}

/// An hour of hard work is about 1,000 saves. `DABBLE_TEST_SAVES` sets the number.
#[test]
#[cfg(target_os = "linux")]
fn many_saves_leave_memory_and_the_file_bounded() {
    let rows = |save| {
        table(format!("'save' || {save} || '.' as s, md5(({save} + range)::text)"))
            + " from range(5000)"
    };
    let project = Project::new(
        "=== models/child.sql\n{{ config(materialized='table') }} from {{ ref('a') }}",
    );
    project.write("models/a.sql", rows(0));
    project.ok("build");
    let (mut terminal, saves) = (workbench(&project), setting("DABBLE_TEST_SAVES", 100));
    let mut peaks = [[0; 4]; 4];
    for save in 0..saves {
        project.write("models/a.sql", rows(save));
        terminal.wait_for(&format!("save{save}."));
        terminal.wait_for("● live");
        let process = |name| format!("/proc/{}/{name}", terminal.pid());
        let status = fs::read_to_string(process("status")).unwrap();
        let memory = status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap();
        let size = |name| fs::metadata(project.dir().join(name)).map_or(0, |found| found.len());
        let count = |name| fs::read_dir(process(name)).unwrap().count() as u64;
        let file = size("p.duckdb") + size("p.duckdb.wal");
        let now = [memory.parse::<u64>().unwrap() >> 10, file >> 20, count("fd"), count("task")];
        let quarter = &mut peaks[(4 * save / saves) as usize];
        *quarter = std::array::from_fn(|at| quarter[at].max(now[at]));
    }
    println!("MB of memory, MB of file, descriptors and threads in each quarter: {peaks:?}");
    let bounds = [250, 40, 60, 40];
    assert!(
        peaks.iter().all(|peak| peak.iter().zip(bounds).all(|(it, bound)| *it < bound)),
        "{peaks:?}"
    );
}
