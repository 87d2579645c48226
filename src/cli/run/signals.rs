//! Takes signals one at a time, without handlers: they are blocked, and waited for.

use libc::{c_int, sigset_t};
use rustix::process::Signal;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::ptr::{null, null_mut};
use std::time::Instant;

/// Batch systems announce the end of a job's time with the last two.
const PASSED_ON: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

/// The status that a shell gives a command that died of Ctrl-C.
pub const INTERRUPTED: u8 = 128 + libc::SIGINT as u8;

pub enum Event {
    Deadline,
    Child,
    Signal { signal: Signal, is_from_terminal: bool },
}

/// The signals stay blocked until this process ends, so that a second Ctrl-C does not cut the findings short.
pub struct Blocked(sigset_t);

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    // SAFETY: the set is plain data, and the calls write only to it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// As under nohup.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: the action is plain data, and without a new one the call changes nothing.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

impl Blocked {
    /// The command starts with the mask that this process had.
    pub fn except_in(command: &mut Command) -> Self {
        let passed_on = PASSED_ON.iter().map(|signal| signal.as_raw()).filter(|&signal| !is_ignored(signal));
        let (set, mut before) = (set_of(passed_on.chain([libc::SIGCHLD])), set_of([]));
        // SAFETY: the sets are valid, this process has one thread, and `sigprocmask` may follow a `fork`.
        unsafe {
            // Were it ignored, the kernel would discard the command's status.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &set, &mut before);
            command.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &before, null_mut());
                Ok(())
            });
        }
        Self(set)
    }

    pub fn next(&self, deadline: Option<Instant>) -> Event {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let time = left.map(|left| libc::timespec {
                tv_sec: left.as_secs() as _,
                tv_nsec: left.subsec_nanos().into(),
            });
            // SAFETY: the information is plain data, and each pointer is valid or, for no limit, null.
            let (number, code) = unsafe {
                let mut info: libc::siginfo_t = zeroed();
                (
                    libc::sigtimedwait(&self.0, &mut info, time.as_ref().map_or(null(), |time| time)),
                    info.si_code,
                )
            };
            if let Some(&signal) = PASSED_ON.iter().find(|signal| signal.as_raw() == number) {
                let has_key = [Signal::INT, Signal::QUIT].contains(&signal);
                return Event::Signal { signal, is_from_terminal: has_key && code == libc::SI_KERNEL };
            } else if number == libc::SIGCHLD {
                return Event::Child;
            } else if left.is_some_and(|left| left.is_zero()) {
                return Event::Deadline;
            }
        }
    }
}

/// A shell stops its script or loop only if the command died of the signal. A status of 130 is not enough.
pub fn die_of_interrupt() -> ExitCode {
    // SAFETY: the set is valid, and the signal's action is the default one.
    unsafe {
        libc::raise(libc::SIGINT);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set_of([libc::SIGINT]), null_mut());
    }
    INTERRUPTED.into()
}
