//! Takes a launch block to the device, and its log back.
//!
//! The read of the log is queued behind the kernel. A call that waits for the device then reports the logs
//! of the kernels that have ended, and so does the program's exit. Another thread may have queued a command
//! between the two that waits for this thread, so nothing here waits for a read without a limit.

use super::library::*;
use super::{Call, state};
use crate::checks::call::Argument;
use crate::checks::twin::Launch;
use std::sync::Once;
use std::time::{Duration, Instant};
use typeart_layout::opencl::Symbol::*;

/// How long the read of a log may take once its kernel has ended. After that it is left for a later call.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_micros(20);

pub struct Pending {
    /// A copy, since the unit that launched may be unloaded.
    library: Vec<usize>,
    launch: Launch,
    kernel: Handle,
    read: Handle,
    /// OpenCL writes to it until `read` is complete.
    words: Vec<u64>,
    is_overdue: bool,
}

pub fn upload(library: Library, queue: Handle, words: &[u64]) -> Option<Handle> {
    const READ_WRITE_COPY: usize = 1 | 32;
    let context = library.about(queue).word(QUEUE_CONTEXT)?;
    // SAFETY: the words are copied during the call.
    unsafe {
        library.object(
            clCreateBuffer,
            &[context, READ_WRITE_COPY, size_of_val(words), words.as_ptr() as usize, 0],
        )
    }
}

/// Makes the program's launch, and queues the read. `event` is the argument with the place for its event.
pub fn enqueue(call: &Call, original: usize, event: Argument, block: Handle, launch: Launch) -> i32 {
    let (library, mut arguments, mut kernel, mut read) = (call.library, call.arguments.to_vec(), 0, 0);
    let wanted = std::mem::replace(&mut arguments[event], (&raw mut kernel) as usize) as *mut Handle;
    // SAFETY: this is the program's own call, with another place for the event.
    let status = unsafe { invoke(original, &arguments) } as i32;
    if status != 0 {
        return status;
    }
    if !wanted.is_null() {
        // SAFETY: the event is live, and the program has asked for it.
        unsafe {
            library.status(clRetainEvent, &[kernel]);
            wanted.write_unaligned(kernel);
        }
    }
    let mut words = vec![0u64; launch.written_words()];
    let (size, place) = (size_of_val(&*words), words.as_mut_ptr() as usize);
    let reading =
        [call.subject(), block, 0, 0, size, place, 1, (&raw const kernel) as usize, (&raw mut read) as usize];
    // SAFETY: the words stay until the read is complete.
    if !launch.has_assertions() || unsafe { library.status(clEnqueueReadBuffer, &reading) } != 0 {
        library.release(clReleaseEvent, kernel);
        return 0;
    }
    // SAFETY: this is the program's queue.
    unsafe { library.status(clFlush, &[call.subject()]) };
    static HOOKED: Once = Once::new();
    extern "C" fn exiting() {
        report_ended();
    }
    // SAFETY: the handler stays loaded. It runs before OpenCL's own and the one that sets the exit status.
    HOOKED.call_once(|| _ = unsafe { libc::atexit(exiting) });
    state().logs.push(Pending {
        library: library.0.table.to_vec(),
        launch,
        kernel,
        read,
        words,
        is_overdue: false,
    });
    // The program may do its waiting in uninstrumented code. This may be a callback, which must not wait.
    let waiting = state().logs.len();
    if waiting >= 256 && waiting.is_power_of_two() {
        report_read(None);
    }
    0
}

impl Pending {
    /// Returns itself if the log has not been read by the deadline.
    fn report(self, deadline: Option<Instant>) -> Option<Self> {
        let library = Library::new(&self.library);
        let is_open = |event| library.about(event).word(EVENT_STATUS).is_some_and(|status| status as i32 > 0);
        if is_open(self.kernel) {
            return Some(self);
        }
        while is_open(self.read) {
            match deadline.filter(|_| !self.is_overdue) {
                Some(deadline) if Instant::now() < deadline => std::thread::sleep(PAUSE),
                Some(_) => return Some(Self { is_overdue: true, ..self }),
                None => return Some(self),
            }
        }
        // SAFETY: this is a list of one live event.
        if unsafe { library.status(clWaitForEvents, &[1, (&raw const self.read) as usize]) } == 0 {
            self.launch.report(&self.words, |at| format!("work-item ({}, {}, {})", at[0], at[1], at[2]));
        } else {
            // It is not known whether the read is still to come.
            std::mem::forget(self.words);
        }
        [self.kernel, self.read].into_iter().for_each(|event| library.release(clReleaseEvent, event));
        None
    }
}

pub fn report_ended() {
    report_read(Some(Instant::now() + PATIENCE));
}

fn report_read(deadline: Option<Instant>) {
    let all = std::mem::take(&mut state().logs);
    let running: Vec<_> = all.into_iter().filter_map(|log| log.report(deadline)).collect();
    state().logs.extend(running);
}
