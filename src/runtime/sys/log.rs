//! Warnings, and the trace that the option `log` asks for. Both are safe inside `malloc` and in signal handlers.

use super::KeepErrno;
use std::fmt::Arguments;
use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::finding::Plain;

static TRACING: AtomicBool = AtomicBool::new(false);

/// Writes one line to standard error, without a lock or an allocation.
fn say(prefix: &str, message: Arguments) {
    let _errno = KeepErrno::new();
    let mut buffer = [b'\n'; 1024];
    let mut line = Cursor::new(&mut buffer[..1023]);
    // A line that is too long is cut.
    let _ = write!(line, "typeart: {prefix}{}", Plain(message));
    let length = line.position() as usize + 1;
    write_error(&buffer[..length]);
}

pub fn write_error(text: &[u8]) {
    // SAFETY: the slice has that many bytes.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

pub fn warn(message: Arguments) {
    say("warning: ", message);
}

#[cold]
pub fn out_of_room() {
    static SAID: AtomicBool = AtomicBool::new(false);
    if !SAID.swap(true, Relaxed) {
        warn(format_args!("out of room: from here on some memory is not tracked"));
    }
}

pub fn start_tracing() {
    TRACING.store(true, Relaxed);
}

#[inline]
pub fn is_tracing() -> bool {
    TRACING.load(Relaxed)
}

pub fn trace(message: Arguments) {
    if TRACING.load(Relaxed) {
        say("", message);
    }
}
