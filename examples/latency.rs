//! Times a workbench from outside, through a pseudo-terminal: typing in a long model, the first page
//! and the last of a huge table, and the CPU that it uses when idle. It reads `/proc`, so needs Linux.
//!
//!     cargo build --release && cargo run --example latency -- target/release/dabble

use std::error::Error;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LINES: usize = 2000;
const ROWS: usize = 100_000_000;
const TYPED: &str = "lower(label) as lowered, id + 1 as successor, ";
const BETWEEN_KEYS: Duration = Duration::from_millis(60);
const IDLE: Duration = Duration::from_secs(10);

struct Screen {
    parser: vt100::Parser,
    output: Receiver<(Instant, Vec<u8>)>,
    input: Box<dyn Write + Send>,
}

impl Screen {
    /// The time from pressing `keys` to the arrival of the output that shows `text`.
    fn time(&mut self, keys: &str, text: &str) -> Result<Duration> {
        self.output.try_iter().for_each(|(_, bytes)| self.parser.process(&bytes));
        let start = Instant::now();
        self.input.write_all(keys.as_bytes())?;
        let mut arrived = start;
        while !self.parser.screen().contents().contains(text) {
            let missing =
                |_| format!("never saw `{text}` in:\n{}", self.parser.screen().contents());
            let (at, bytes) = self.output.recv_timeout(Duration::from_secs(60)).map_err(missing)?;
            self.parser.process(&bytes);
            arrived = at;
        }
        Ok(arrived.saturating_duration_since(start))
    }
}

fn write_project(binary: &Path, folder: &Path) -> Result<()> {
    let columns: String = (3..LINES).map(|n| format!("    id * {n} as column_{n},\n")).collect();
    fs::create_dir(folder.join("models"))?;
    fs::write(folder.join("dbt_project.yml"), "name: bench\n")?;
    for (name, sql) in [
        ("base", "select 1 as id, 'a' as label".to_owned()),
        ("long", format!("select\n{columns}    label\nfrom {{{{ ref('base') }}}}")),
        (
            "huge",
            format!(
                "{{{{ config(materialized='table') }}}} select range + 7000000000 as n from range({ROWS})"
            ),
        ),
    ] {
        fs::write(folder.join(format!("models/{name}.sql")), sql)?;
    }
    let built = Command::new(binary).arg("build").current_dir(folder).output()?;
    if built.status.success() { Ok(()) } else { Err(String::from_utf8(built.stdout)?.into()) }
}

/// All that the process's threads have run for.
fn cpu_time(pid: u32) -> Result<Duration> {
    let mut nanoseconds = 0;
    for task in fs::read_dir(format!("/proc/{pid}/task"))? {
        let statistics = fs::read_to_string(task?.path().join("schedstat"))?;
        nanoseconds += statistics.split(' ').next().unwrap_or_default().parse::<u64>()?;
    }
    Ok(Duration::from_nanos(nanoseconds))
}

fn resident_memory(pid: u32) -> Result<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    Ok(size.unwrap_or_default().trim().to_owned())
}

fn main() -> Result<()> {
    let binary = fs::canonicalize(env::args().nth(1).ok_or("name the binary to time")?)?;
    let folder = tempfile::tempdir()?;
    write_project(&binary, folder.path())?;

    let pty = native_pty_system().openpty(PtySize { rows: 48, cols: 160, ..PtySize::default() })?;
    let mut command = CommandBuilder::new(&binary);
    command.cwd(folder.path());
    command.env("DABBLE_THEME", "dark");
    command.env("XDG_CONFIG_HOME", folder.path());
    let mut child = pty.slave.spawn_command(command)?;
    let pid = child.process_id().ok_or("it has no process id")?;
    let (mut reader, (sender, output)) = (pty.master.try_clone_reader()?, channel());
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut buffer)
            && sender.send((Instant::now(), buffer[..count].to_vec())).is_ok()
        {}
    });
    let parser = vt100::Parser::new(48.try_into()?, 160.try_into()?, 0);
    let mut screen = Screen { parser, output, input: pty.master.take_writer()? };

    screen.time("", "1 row ·")?;
    let (first, before) = (screen.time("/huge\r", "7000000000")?, resident_memory(pid)?);
    screen.time("", "100,000,000 rows")?;
    let last = screen.time("4G", "7099999999")?;
    println!("100,000,000 rows: first page {first:.1?}, last page {last:.1?}");
    println!("memory: {before} at the first page, {} at the last", resident_memory(pid)?);

    screen.time("2/long\r", "as column_3")?;
    screen.time("e\x071000\r", "as column_1001")?;
    thread::sleep(Duration::from_secs(2));
    let mut keys = Vec::new();
    for end in 1..=TYPED.len() {
        thread::sleep(BETWEEN_KEYS);
        keys.push(screen.time(&TYPED[end - 1..end], &format!(" 1000:{} ", end + 1))?);
    }
    keys.sort();
    let (median, worst) = (keys[keys.len() / 2], keys[keys.len() - 1]);
    println!("a key in a {LINES}-line model: median {median:.1?}, worst {worst:.1?}");

    thread::sleep(IDLE);
    let before = cpu_time(pid)?;
    thread::sleep(IDLE);
    println!("idle: {:.1?} of CPU in {IDLE:?}", cpu_time(pid)?.saturating_sub(before));
    Ok(child.kill()?)
}
