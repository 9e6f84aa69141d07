//! A project in a temporary folder, and the commands that are timed in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use wait4::Wait4;
use walkdir::WalkDir;

use super::{Result, median};

const DATABASE: &str = "bench.duckdb";

pub struct Project(TempDir);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usage {
    pub time: Duration,
    pub peak_bytes: u64,
}

pub fn binary() -> PathBuf {
    std::env::var_os("DABBLE_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_dabble").into()).into()
}

/// The first argument of a copy of this program that only runs a command and prints its cost.
pub const METER: &str = "--meter";

/// A child's peak memory starts from its parent's, so the parent must be a new, small process.
pub fn meter(program: &str, arguments: &[String]) -> Result<()> {
    let start = Instant::now();
    let ended = Command::new(program).args(arguments).stdout(std::io::stderr()).spawn()?.wait4()?;
    println!("{} {}", start.elapsed().as_nanos(), ended.rusage.maxrss);
    if ended.status.success() { Ok(()) } else { Err(ended.status.to_string().into()) }
}

impl Project {
    pub fn new() -> Result<Self> {
        let project = Self(tempfile::tempdir()?);
        project.write("dbt_project.yml", "name: bench\n")?;
        Ok(project)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn read(&self, path: &str) -> Result<String> {
        Ok(fs::read_to_string(self.folder().join(path))?)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.folder().join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, content)?)
    }

    pub fn copy(&self) -> Result<Self> {
        let copy = Self::new()?;
        for entry in WalkDir::new(self.folder()).into_iter().flatten() {
            if entry.file_type().is_file() {
                copy.write(entry.path().strip_prefix(self.folder())?, fs::read(entry.path())?)?;
            }
        }
        // Otherwise the first commit would wait for the copy to reach the disk.
        rustix::fs::sync();
        Ok(copy)
    }

    /// The project's database in bare DuckDB.
    pub fn database(&self) -> Result<duckdb::Connection> {
        Ok(duckdb::Connection::open(self.folder().join(DATABASE))?)
    }

    /// Writes a query's rows to a file, in the format that its name suggests.
    pub fn export(&self, query: &str, path: &str) -> Result<()> {
        self.write(path, "")?;
        let copy = format!("copy ({query}) to '{}'", self.folder().join(path).display());
        Ok(duckdb::Connection::open_in_memory()?.execute_batch(&copy)?)
    }

    /// Fails unless a query gives this number, so that work left undone is never timed as fast.
    pub fn expect(&self, query: &str, wanted: usize) -> Result<()> {
        let found: i64 = self.database()?.query_row(query, [], |row| row.get(0))?;
        if found == wanted as i64 { Ok(()) } else { Err(format!("{query}: {found}").into()) }
    }

    /// Runs a command that must succeed.
    pub fn run(&self, line: &str) -> Result<Usage> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(METER).arg(binary()).args(line.split(' ')).current_dir(self.folder());
        let output = command.output()?;
        let (figures, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        match figures.trim().split_once(' ').filter(|_| output.status.success()) {
            Some((time, peak)) => {
                Ok(Usage { time: Duration::from_nanos(time.parse()?), peak_bytes: peak.parse()? })
            }
            None => Err(format!("`{line}` printed:\n{log}").into()),
        }
    }

    /// The median cost of a command on fresh copies. It leaves the project as the command would.
    pub fn measure(&self, line: &str) -> Result<Usage> {
        let usage = median(|_| self.copy()?.run(line))?;
        self.run(line).map(|_| usage)
    }

    /// The median time of bare statements on fresh copies, with opening and closing the database.
    pub fn floor(&self, statements: &[String]) -> Result<Duration> {
        median(|_| {
            let (copy, start) = (self.copy()?, Instant::now());
            let database = copy.database()?;
            statements.iter().try_for_each(|it| database.execute_batch(it))?;
            drop(database);
            Ok(start.elapsed())
        })
    }
}
