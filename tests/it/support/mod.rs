//! A project in a temporary folder, and the binary run on it with nothing inherited.

mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

pub use self::terminal::Terminal;

pub struct Project {
    home: TempDir,
    env: Vec<(String, String)>,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A folder with nothing in it.
    pub fn empty() -> Self {
        let project = Self { home: TempDir::new().unwrap(), env: Vec::new() };
        fs::create_dir(project.dir()).unwrap();
        project
    }

    /// A project named `p`, with no profile unless `files` has one. See [`Project::write_all`].
    pub fn new(files: &str) -> Self {
        let project = Self::empty();
        project.write("dbt_project.yml", "name: p\n");
        project.write_all(files);
        project
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn dir(&self) -> PathBuf {
        self.home.path().join("project")
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.dir().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Writes each file that a line `=== path` starts, less that line's indentation.
    pub fn write_all(&self, files: &str) {
        let indent = files.split("=== ").next().unwrap().rsplit('\n').next().unwrap();
        let text: String = files
            .lines()
            .map(|line| format!("{}\n", line.strip_prefix(indent).unwrap_or(line.trim_start())))
            .collect();
        for file in text.split("=== ").skip(1) {
            let (path, contents) = file.split_once('\n').unwrap();
            self.write(path, format!("{}\n", contents.trim_end()));
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir().join(path)).unwrap()
    }

    /// Replaces text that must be in the file.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dabble"));
        command.args(args).current_dir(self.dir()).env_clear();
        command
            .env("HOME", self.home.path())
            .env("TZ", "UTC")
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.envs(self.env.clone());
        command
    }

    /// Runs a command line whose arguments hold no spaces.
    pub fn run(&self, line: &str) -> Output {
        self.run_args(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run_args(&self, args: &[&str]) -> Output {
        let output = self.command(args).output().unwrap();
        let text = |bytes| {
            String::from_utf8(bytes).unwrap().replace(&*self.dir().to_string_lossy(), "[project]")
        };
        Output {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs a command line that must succeed, and gives what it printed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).expect(0).stdout
    }

    /// A query's rows as CSV with no header, separated by ` | `.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> String {
        let output = self.run_args(&["query", "--output", "csv", sql]).expect(0);
        output.stdout.lines().skip(1).collect::<Vec<_>>().join(" | ")
    }

    pub fn artifact(&self, name: &str) -> Json {
        serde_json::from_str(&self.read(&Path::new("target").join(name).to_string_lossy())).unwrap()
    }

    /// The last run's `name:status` pairs, sorted.
    pub fn statuses(&self) -> String {
        let results = self.artifact("run_results.json");
        let pair = |result: &Json| {
            let id = result["unique_id"].as_str().unwrap();
            let name = id.split('.').nth(if id.starts_with("unit_test") { 3 } else { 2 }).unwrap();
            format!("{name}:{}", result["status"].as_str().unwrap())
        };
        let mut pairs: Vec<_> = results["results"].as_array().unwrap().iter().map(pair).collect();
        pairs.sort();
        pairs.join(" ")
    }

    /// Starts the binary on a pseudo-terminal.
    pub fn open(&self, args: &[&str], columns: u16, rows: u16) -> Terminal {
        Terminal::start(&self.command(args), columns, rows)
    }
}

impl Output {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }
}
