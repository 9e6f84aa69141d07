//! Jobs, schedules and the history of runs.

mod clock;
mod config;
mod history;
mod processes;
mod steps;

use std::process::{Child, Command, Stdio};

use serde_json::Value as Json;

use crate::support::{Project, Terminal};

/// Runs until the file `go` exists, having written its process id to `pid`.
const WAITS: &str = "echo $$ > pid.new; mv pid.new pid; until [ -e go ]; do sleep 0.02; done";

/// A project whose one job, `j`, has these lines.
fn job(lines: &str, files: &str) -> Project {
    let project = Project::new(files);
    let lines: String = lines.trim().lines().map(|line| format!("    {}\n", line.trim())).collect();
    project.write("dabble.yml", format!("jobs:\n  - name: j\n{lines}"));
    project
}

fn json(project: &Project, line: &str) -> Json {
    serde_json::from_str(&project.ok(&format!("{line} --output json"))).unwrap()
}

/// The values of a key in each item of a list, separated by spaces.
fn each(list: &Json, key: &str) -> String {
    let spell = |item: &Json| item[key].to_string().trim_matches('"').to_owned();
    list.as_array().unwrap().iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// Each attempt of a run as `step:status`, with the nodes that it ran in brackets.
fn attempts(project: &Project, id: u64) -> String {
    let spell = |attempt: &Json| {
        let [step, status] = ["step", "status"].map(|key| attempt[key].as_str().unwrap_or(""));
        let nodes = each(&attempt["nodes"], "name");
        let mut nodes: Vec<_> = nodes.split_whitespace().collect();
        nodes.sort_unstable();
        format!("{step}:{status}[{}]", nodes.join(" ")).replace("[]", "")
    };
    let run = json(project, &format!("runs {id}"));
    run["attempts"].as_array().unwrap().iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// A dabble that runs while the test goes on, and does not outlive it.
struct Background(Child);

impl Background {
    fn start(project: &Project, line: &str) -> Self {
        let log =
            std::fs::File::options().append(true).create(true).open(project.dir().join("out"));
        let (log, mut command) = (log.unwrap(), project.command(&Vec::from_iter(line.split(' '))));
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self(command.spawn().unwrap())
    }

    fn end_with(&mut self, signal: &str) -> Option<i32> {
        let pid = self.0.id().to_string();
        assert!(Command::new("kill").args(["-s", signal, &pid]).status().unwrap().success());
        self.finish()
    }

    fn finish(&mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn await_text(project: &Project, file: &str, text: &str) {
    let read = || std::fs::read_to_string(project.dir().join(file));
    Terminal::eventually(text, || read().is_ok_and(|found| found.contains(text)));
}
