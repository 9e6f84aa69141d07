//! The binary on a pseudo-terminal, seen through a terminal emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

const FRAME_START: &[u8] = b"\x1b[?2026h";
const FRAME_END: &[u8] = b"\x1b[?2026l";
/// What a terminal is asked last when it is asked for its colours, and a white one's answers.
const COLOURS: (&[u8], &str) =
    (b"\x1b[c", "\x1b]10;rgb:0000/0000/0000\x07\x1b]11;rgb:ffff/ffff/ffff\x07\x1b[?62c");

pub struct Terminal {
    parser: vt100::Parser,
    /// All that has been printed, and how much of it is on the screen.
    printed: Vec<u8>,
    shown: usize,
    output: Receiver<Vec<u8>>,
    input: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let pty = native_pty_system()
            .openpty(PtySize { rows, cols: columns, ..PtySize::default() })
            .unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm-256color");
        // Otherwise the terminal is asked for its colours, and keys pressed meanwhile are lost.
        builder.env("COLORFGBG", "15;0");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pty.slave.spawn_command(builder).unwrap();

        let (mut reader, (sender, output)) = (pty.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer)
                && sender.send(buffer[..count].to_vec()).is_ok()
            {}
        });
        let input = pty.master.take_writer().unwrap();
        Self {
            parser: vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
            printed: Vec::new(),
            shown: 0,
            output,
            input,
            child,
            master: pty.master,
        }
    }

    /// Like a real terminal, it never shows half of a frame.
    fn take(&mut self, bytes: &[u8]) {
        let last = |bytes: &[u8], mark: &[u8]| bytes.windows(mark.len()).rposition(|it| it == mark);
        if last(bytes, COLOURS.0).is_some() {
            self.press(COLOURS.1);
        }
        self.printed.extend(bytes);
        let new = &self.printed[self.shown..];
        let open = last(new, FRAME_START).filter(|start| last(new, FRAME_END) < Some(*start));
        let whole = &new[..open.unwrap_or(new.len())];
        self.parser.process(whole);
        self.shown += whole.len();
    }

    /// Whether this has been printed at any time, escape sequences included.
    pub fn has_printed(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.printed).contains(text)
    }

    /// Whether keys are echoed and lines edited, as a shell leaves things.
    pub fn is_cooked(&self) -> bool {
        let device = self.master.tty_name().unwrap();
        let settings = Command::new("stty").arg("-a").stdin(File::open(device).unwrap()).output();
        String::from_utf8(settings.unwrap().stdout).unwrap().contains(" icanon")
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen()
            .rows(0, self.screen().size().1.get())
            .map(|row| format!("{}\n", row.trim_end()))
            .collect()
    }

    pub fn press(&mut self, keys: &str) {
        self.input.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |terminal| terminal.text().contains(text));
    }

    #[track_caller]
    pub fn wait_for_no(&mut self, text: &str) {
        self.wait_until(&format!("the end of {text}"), |terminal| !terminal.text().contains(text));
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(bytes) => self.take(&bytes),
                Err(RecvTimeoutError::Timeout) => panic!("never saw {what:?} in:\n{}", self.text()),
                Err(RecvTimeoutError::Disconnected) => {
                    panic!("it ended before {what:?} with:\n{}", self.text())
                }
            }
        }
    }

    /// Waits until the program has taken the whole screen, or else has ended.
    pub fn opens_a_screen(&mut self) -> bool {
        while !self.screen().alternate_screen()
            && let Ok(bytes) = self.output.recv_timeout(PATIENCE)
        {
            self.take(&bytes);
        }
        self.screen().alternate_screen()
    }

    /// Waits for something that prints nothing.
    #[track_caller]
    pub fn eventually(what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds() {
            assert!(Instant::now() < deadline, "it never happened that {what}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn wait_until_stopped(&self) {
        let state = || Command::new("ps").args(["-o", "stat=", "-p", &self.pid()]).output();
        Self::eventually("it stops", || state().unwrap().stdout.trim_ascii().starts_with(b"T"));
    }

    pub fn pid(&self) -> String {
        self.child.process_id().unwrap().to_string()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.pid()]).status().unwrap().success());
    }

    /// Reads all that is left to print, and gives the exit code.
    pub fn finish(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while let Ok(bytes) = self.output.recv_timeout(left()) {
            self.take(&bytes);
        }
        let child = std::cell::RefCell::new(&mut self.child);
        Self::eventually("it exits", || child.borrow_mut().try_wait().unwrap().is_some());
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
