//! Runs a command to its end, or ends it with all that it started.
//!
//! The command stays in our process group, so it reads the terminal and stops on Ctrl-Z as it would alone. It is
//! not started through `duct`, which waits for its own child: here one loop reaps the command and every orphan.

use super::processes::Descendants;
use super::signals::{Blocked, Event, INTERRUPTED};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

/// How long a command has to act on Ctrl-C. srun only prints its tasks' states, and a shell waits for its child.
const TIME_AFTER_INTERRUPT: Duration = Duration::from_secs(2);
/// How long processes have between SIGTERM and SIGKILL. A launcher ends the ranks on other nodes in this time.
const TIME_AFTER_TERM: Duration = Duration::from_secs(5);
/// A process that waits for a device or a file server outlives even SIGKILL.
const TIME_AFTER_KILL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// As a shell gives it: 128 and the number for a signal.
    Status(u8),
    TimedOut,
    Interrupted,
}

struct Job {
    command: Pid,
    /// The command's, once it has been reaped. Its number may then be another process's.
    status: Option<u8>,
    descendants: Descendants,
    signals: Blocked,
}

impl Job {
    /// Orphans that we adopted are reaped too.
    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
            if pid == self.command {
                self.status = status
                    .exit_status()
                    .or(status.terminating_signal().map(|it| 128 + it))
                    .map(|it| it as u8);
            }
        }
    }

    /// Says whether all have ended within the time.
    fn wait_for_all(&mut self, time: Duration, repeated: Option<Signal>) -> bool {
        let start = Instant::now();
        loop {
            self.reap();
            let alive = self.descendants.alive();
            if alive.is_empty() || start.elapsed() > time {
                return alive.is_empty();
            }
            repeated.inspect(|&signal| alive.iter().for_each(|&pid| _ = kill_process(pid, signal)));
            std::thread::sleep(POLL);
        }
    }

    fn end_all(&mut self) {
        for pid in self.descendants.alive() {
            let _ = kill_process(pid, Signal::TERM).and_then(|()| kill_process(pid, Signal::CONT));
        }
        if !self.wait_for_all(TIME_AFTER_TERM, None) {
            self.wait_for_all(TIME_AFTER_KILL, Some(Signal::KILL));
        }
    }

    /// What a command leaves running when it ends by itself is left alone, as a shell would.
    fn finish(mut self, timeout: Option<Duration>) -> End {
        let mut deadline = timeout.and_then(|time| Instant::now().checked_add(time));
        let (mut is_interrupted, mut is_told_to_end) = (false, false);
        while self.status.is_none() {
            match self.signals.next(deadline) {
                Event::Deadline => break,
                Event::Child => self.reap(),
                Event::Signal { signal, is_from_terminal } => {
                    // The terminal has signalled the whole group. mpirun takes a second Ctrl-C as "do not clean up".
                    if !is_from_terminal {
                        let _ = kill_process(self.command, signal);
                    }
                    is_told_to_end |= ![Signal::USR1, Signal::USR2].contains(&signal);
                    if signal == Signal::INT && !std::mem::replace(&mut is_interrupted, true) {
                        deadline = Some(Instant::now() + TIME_AFTER_INTERRUPT);
                    }
                }
            }
        }
        let status = self.status;
        if status.is_none() || is_told_to_end {
            self.end_all();
        }
        match status {
            None | Some(INTERRUPTED) if is_interrupted => End::Interrupted,
            None => End::TimedOut,
            Some(status) => End::Status(status),
        }
    }
}

pub fn run(mut command: Command, timeout: Option<Duration>) -> io::Result<End> {
    let (descendants, signals) = (Descendants::from_now_on(), Blocked::except_in(&mut command));
    let command = Pid::from_child(&command.spawn()?);
    Ok(Job { command, status: None, descendants, signals }.finish(timeout))
}
