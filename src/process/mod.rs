//! Child processes: their output comes line by line, and nothing that they start outlives them.

mod group;
mod lines;
mod program;

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{bounded, never, select};

use self::group::{GRACE, Group};
pub use self::program::{check_command, find_program};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::Cancel;

const CANCEL_CHECK: Duration = Duration::from_millis(20);

/// A command line as `sh` reads it.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

/// Runs a process to its end, and hands each line of its two outputs to `say`, free of secrets and
/// control characters. Fails if it could not start, was cancelled or ran out of time.
pub fn run(
    command: Command,
    timeout: Option<Duration>,
    cancel: &Cancel,
    say: &mut dyn FnMut(String),
) -> Result<ExitStatus> {
    cancel.check()?;
    let program = command.get_program().to_owned();
    let started = Instant::now();
    let objection = || {
        cancel.check().err().or_else(|| {
            let timeout = timeout.filter(|timeout| started.elapsed() >= *timeout)?;
            Some(Diagnostic::error(format!("timed out after {timeout:?}")))
        })
    };
    supervise(command, &objection, say).map_err(|error| Diagnostic::io("run", program, error))?
}

/// Fails unless the process, known to the user as `name`, ended well.
pub fn require_success(name: &str, status: ExitStatus) -> Result<()> {
    let ending = match (status.code(), status.signal()) {
        (Some(0), _) => return Ok(()),
        (Some(code), _) => format!("exited with status {code}"),
        (None, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    };
    Err(Diagnostic::error(format!("`{name}` {ending}")))
}

/// Stops the process once there is an `objection` to its going on.
fn supervise(
    mut command: Command,
    objection: &dyn Fn() -> Option<Diagnostic>,
    say: &mut dyn FnMut(String),
) -> io::Result<Result<ExitStatus>> {
    let (group, (output, input)) = (Group::new()?, io::pipe()?);
    // Python holds back what it prints to a pipe.
    command.env("PYTHONUNBUFFERED", "1").process_group(group.id());
    let mut child =
        command.stdin(Stdio::null()).stdout(input.try_clone()?).stderr(input).spawn()?;
    // It holds the pipe open.
    drop(command);
    let (ended, exit) = bounded(1);
    let lines = lines::of(output)?;
    thread::Builder::new().spawn(move || ended.send(child.wait()))?;

    let mut unread = lines.clone();
    let ending = loop {
        select! {
            recv(unread) -> line => line.map_or_else(|_| unread = never(), &mut *say),
            recv(exit) -> status => break Ok(status.map_err(io::Error::other)??),
            default(CANCEL_CHECK) => {}
        }
        if let Some(reason) = objection() {
            let deadline = Instant::now() + GRACE;
            group.terminate();
            // A shell ends at once, but the pipe stays open while what it started is tidying up.
            lines::drain(&lines, deadline, say);
            let _ = exit.recv_deadline(deadline);
            break Err(reason);
        }
    };
    drop(group);
    // A daemon that has left the group may keep the pipe open for ever.
    lines::drain(&lines, Instant::now() + GRACE, say);
    Ok(ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_running(pid: &str) -> bool {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        state.trim_ascii().first().is_some_and(|state| *state != b'Z')
    }

    fn output(line: &str) -> (Vec<String>, Result<()>) {
        let mut lines = Vec::new();
        let status = run(shell(line), None, &Cancel::default(), &mut |line| lines.push(line));
        (lines, require_success("it", status.unwrap()))
    }

    #[test]
    fn both_outputs_come_in_order_as_plain_text() {
        let (lines, ending) =
            output(r"echo a; printf '\033[31mb\033[0m\r\n1%%\r9%%\n\377\a' >&2; exit 3");
        assert_eq!(lines, ["a", "b", "9%", "\u{fffd}"]);
        assert_eq!(ending.unwrap_err().message, "`it` exited with status 3");
    }

    #[test]
    fn what_a_command_leaves_behind_is_stopped() {
        let (lines, ending) = output("sleep 600 & echo $!");
        assert_eq!(ending, Ok(()));
        while is_running(&lines[0]) {}
    }

    #[test]
    fn cancelling_lets_children_tidy_up_and_kills_those_that_will_not_stop() {
        let tidy = "sh -c 'trap \"echo tidied; exit\" TERM; echo $$; while :; do sleep 1; done' &";
        let deaf = "sh -c 'trap \"\" TERM; echo $$; exec sleep 600' &";
        let (cancel, mut lines) = (Cancel::default(), Vec::new());
        let ending = run(shell(&format!("{tidy} {deaf} wait")), None, &cancel, &mut |line| {
            lines.push(line);
            if lines.len() == 2 {
                cancel.cancel();
            }
        });
        assert_eq!(ending.unwrap_err().message, "cancelled");
        assert!(lines.contains(&"tidied".to_owned()), "{lines:?}");
        while lines[..2].iter().any(|pid| is_running(pid)) {}
    }

    #[test]
    fn a_process_that_never_stops_talking_still_times_out() {
        let timeout = Some(Duration::from_millis(50));
        let ending = run(shell("yes"), timeout, &Cancel::default(), &mut drop);
        assert_eq!(ending.unwrap_err().message, "timed out after 50ms");
    }
}
