//! The workbench on a pseudo-terminal, timed by when its output arrives.

use std::fs;
use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, PtySize, native_pty_system};

use super::project::binary;
use super::{Project, Result};

const SIZE: PtySize = PtySize { rows: 48, cols: 160, pixel_width: 0, pixel_height: 0 };
const PATIENCE: Duration = Duration::from_secs(20);
/// Silence for this long means that the workbench has nothing left to do.
const QUIET: Duration = Duration::from_millis(400);

pub struct Terminal {
    parser: vt100::Parser,
    output: Receiver<(Instant, Vec<u8>)>,
    input: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    pub launched: Instant,
}

impl Terminal {
    pub fn open(project: &Project) -> Result<Self> {
        let pty = native_pty_system().openpty(SIZE)?;
        let mut command = CommandBuilder::new(binary());
        command.cwd(project.folder());
        command.env("DABBLE_THEME", "dark");
        command.env("XDG_CONFIG_HOME", project.folder());
        let (mut reader, (sender, output)) = (pty.master.try_clone_reader()?, channel());
        let launched = Instant::now();
        let child = pty.slave.spawn_command(command)?;
        thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send((Instant::now(), buffer[..count].to_vec())).is_ok()
            {}
        });
        let parser = vt100::Parser::new(SIZE.rows.try_into()?, SIZE.cols.try_into()?, 0);
        Ok(Self { parser, output, input: pty.master.take_writer()?, child, launched })
    }

    /// The time from `start` to the arrival of the output that shows `text`.
    pub fn shown_since(&mut self, start: Instant, text: &str) -> Result<Duration> {
        let mut arrived = start;
        while !self.parser.screen().contents().contains(text) {
            let left = PATIENCE.saturating_sub(start.elapsed());
            let (at, bytes) = self.output.recv_timeout(left).map_err(|_| {
                format!("never saw `{text}` in:\n{}", self.parser.screen().contents())
            })?;
            self.parser.process(&bytes);
            arrived = at;
        }
        Ok(arrived.saturating_duration_since(start))
    }

    /// Presses keys without timing them, and waits for all that follows.
    pub fn prepare(&mut self, keys: &str) -> Result<()> {
        self.input.write_all(keys.as_bytes())?;
        while let Ok((_, bytes)) = self.output.recv_timeout(QUIET) {
            self.parser.process(&bytes);
        }
        Ok(())
    }

    /// The time from pressing `keys` to seeing `text`, which must not be on the screen before.
    pub fn time(&mut self, keys: &str, text: &str) -> Result<Duration> {
        self.output.try_iter().for_each(|(_, bytes)| self.parser.process(&bytes));
        if self.parser.screen().contents().contains(text) {
            return Err(format!("`{text}` was there before {keys:?} was pressed").into());
        }
        let start = Instant::now();
        self.input.write_all(keys.as_bytes())?;
        self.shown_since(start, text)
    }

    /// All that the process's threads have run for. This reads `/proc`, so needs Linux.
    pub fn cpu_time(&self) -> Result<Duration> {
        let pid = self.child.process_id().ok_or("it has no process id")?;
        let mut nanoseconds = 0;
        for task in fs::read_dir(format!("/proc/{pid}/task"))? {
            let statistics = fs::read_to_string(task?.path().join("schedstat"))?;
            nanoseconds += statistics.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
