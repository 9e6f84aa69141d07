//! The workbench on a pseudo-terminal, with the real engine behind it.

mod assets;
mod bad_input;
mod debugging;
mod editor;
mod jobs;
mod lakehouse;
mod live_loop;
mod loads;
mod process;
mod results;
mod safety;
mod screens;
mod targets;

use std::collections::BTreeSet;

use crate::support::{Project, Terminal};

const ENTER: &str = "\r";
const SAVE: &str = "\x13";
const RUN: &str = "\x12";
const SELECT_ALL: &str = "\x01";

/// A seed, a view with a test, and a table.
const ORDERS: &str = "
    === seeds/raw.csv
    id,item
    1,apple
    2,pear
    === models/orders.sql
    select id, item
    from {{ ref('raw') }}
    === models/totals.sql
    {{ config(materialized='table') }}
    select count(*) as orders from {{ ref('orders') }}
    === models/schema.yml
    models:
      - name: orders
        columns:
          - name: id
            data_tests: [unique]
";

/// A project with its workbench open.
struct Bench {
    // Declared first, so that the process has ended before its folder goes.
    terminal: Terminal,
    project: Project,
    sentinels: usize,
}

impl Bench {
    fn open(project: Project) -> Self {
        let mut terminal = project.open(&[], 160, 60);
        terminal.wait_for("● live");
        Self { terminal, project, sentinels: 0 }
    }

    /// Opens a project that has been built.
    fn built(files: &str) -> Self {
        let project = Project::new(files);
        project.ok("build");
        let mut bench = Self::open(project);
        bench.sees("✔");
        bench
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.terminal.press(keys);
        self
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text}\x1b[201~"))
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        self.terminal.wait_for(text);
        self
    }

    #[track_caller]
    fn sees_no(&mut self, text: &str) -> &mut Self {
        self.terminal.wait_for_no(text);
        self
    }

    /// Waits for the editor to be left, since Esc and the next key together would read as Alt.
    #[track_caller]
    fn leave_editor(&mut self) -> &mut Self {
        self.sees("F1 help").press("\x1b").sees("? help")
    }

    /// Opens a scratch query that holds `sql`.
    fn scratch(&mut self, sql: &str) -> &mut Self {
        self.press("\x0e").press(SELECT_ALL).paste(sql)
    }

    /// Answers the prompt that `key` opens, in place of what it suggests.
    fn answer(&mut self, key: &str, text: &str) -> &mut Self {
        self.press(key).press("\x15").paste(text).press(ENTER)
    }

    fn select(&mut self, name: &str) -> &mut Self {
        self.press("/").press(name).press(ENTER)
    }

    fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.project.write(path, text);
        self
    }

    /// Quits, so that the database can be read at once.
    fn close(mut self) -> Project {
        self.terminal.signal("TERM");
        self.terminal.finish();
        self.project
    }

    /// The names of what the log says was built after `change`. A save of a model that nothing
    /// else reads marks the end, since it takes over whatever is left to do.
    #[track_caller]
    fn rebuilt_by(&mut self, change: impl FnOnce(&Project)) -> String {
        if self.sentinels == 0 {
            self.press("Lz").sees_no("Graph");
        }
        let built = |terminal: &Terminal| -> Vec<String> {
            let text = terminal.text();
            let names =
                text.lines().filter_map(|line| line.strip_prefix("│ ✔ ")?.split(' ').next());
            names.map(str::to_owned).collect()
        };
        let before = built(&self.terminal).len();
        change(&self.project);
        self.sentinels += 1;
        let sentinel = format!("sentinel_{}", self.sentinels);
        self.write(&format!("models/{sentinel}.sql"), "select 1");
        self.terminal.wait_until(&sentinel, |terminal| {
            built(terminal).contains(&sentinel) && terminal.text().contains("● live")
        });
        let names = built(&self.terminal).split_off(before).into_iter();
        let names: BTreeSet<_> = names.filter(|name| *name != sentinel).collect();
        Vec::from_iter(names).join(" ")
    }
}
