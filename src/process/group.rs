//! A process group that cannot outlive dabble.
//!
//! Its leader is a shell that reads from a pipe. However dabble ends, the pipe closes, and the
//! shell stops the group.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// How long a process has to end once it has been asked to.
pub const GRACE: Duration = Duration::from_secs(5);

/// Dropping it kills every member.
pub struct Group {
    leader: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let seconds = GRACE.as_secs();
        let watch =
            format!("trap '' TERM HUP; read _; kill -TERM 0; sleep {seconds}; kill -KILL 0");
        let mut leader = super::shell(&watch);
        leader.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { leader: leader.spawn()? })
    }

    pub fn id(&self) -> i32 {
        Pid::from_child(&self.leader).as_raw_pid()
    }

    /// Asks every member to end.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// The leader has not been waited for, so the id cannot have passed to a stranger.
    fn signal(&self, signal: Signal) {
        // This fails only if nobody is left.
        let _ = kill_process_group(Pid::from_child(&self.leader), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.leader.wait();
    }
}
