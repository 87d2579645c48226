//! The launch blocks of CUDA and HIP. They lie in pages of the runtime's that are mapped into the device, so a
//! log can be read without a call of the vendor, also after a kernel has crashed or the device has been reset.
//!
//! A slot starts with a stamp, which a fill that is queued behind the kernel sets. The slot is then free.

use super::vendor::Queries;
use crate::checks::twin::Launch;
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::{KeepErrno, pages};
use std::collections::BTreeMap;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use typeart_layout::gpu::Symbol::*;

/// For the launches that are queued on one device.
const ARENA_BYTES: usize = 4 << 20;
/// Two slots never share a cache line of the device.
const LINE_WORDS: usize = 16;
const STAMP: u64 = 0x0101_0101;
/// How both vendors say that a kernel has crashed: an illegal address, a timeout, an assertion, other faults.
const CRASHES: [i32; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];

struct Running {
    end: usize,
    launch: Arc<Launch>,
    /// Its log has been reported as it stood at a crash.
    is_read: bool,
}

pub struct Arena {
    words: &'static [AtomicU64],
    /// By the position of the stamp.
    running: BTreeMap<usize, Running>,
}

/// By device.
pub type Arenas = BTreeMap<i32, Arena>;

static IS_USED: AtomicBool = AtomicBool::new(false);

pub fn arenas() -> Guard<'static, Arenas> {
    static ARENAS: Lock<Arenas> = Lock::new(Level::GpuLogs, BTreeMap::new());
    ARENAS.lock()
}

impl Arena {
    fn new() -> Option<Self> {
        extern "C" fn exiting() {
            report(true);
        }
        // SAFETY: the pages are zeroed and never unmapped. The handler stays loaded, and runs before the one
        // that sets the exit status.
        unsafe {
            let words = slice::from_raw_parts(pages::map(ARENA_BYTES)?.cast().as_ptr(), ARENA_BYTES / 8);
            if !IS_USED.swap(true, Release) {
                libc::atexit(exiting);
            }
            Some(Self { words, running: BTreeMap::new() })
        }
    }

    /// After the last slot if there is room, and else in the first gap.
    fn room_for(&self, length: usize) -> Option<usize> {
        let next = |start| self.running.range(start..).next().map_or(self.words.len(), |(&next, _)| next);
        let ends = self.running.values().map(|running| running.end);
        ends.clone()
            .next_back()
            .into_iter()
            .chain([0])
            .chain(ends)
            .find(|&start| start + length <= next(start))
    }

    /// Takes out the launches that have ended, each with the front of its block. After a crash the others are read too,
    /// but keep their slots: the status does not say which device has stopped, and the rest still use theirs.
    fn take(&mut self, has_crashed: bool) -> Vec<(Arc<Launch>, Vec<u64>)> {
        let mut logs = Vec::new();
        self.running.retain(|&start, running| {
            let has_ended = self.words[start].load(Acquire) == STAMP;
            if has_ended || (has_crashed && !std::mem::replace(&mut running.is_read, true)) {
                let front = self.words[start + 1..][..running.launch.written_words()].iter();
                logs.push((running.launch.clone(), front.map(|word| word.load(Acquire)).collect()));
            }
            !has_ended
        });
        logs
    }
}

fn report(has_crashed: bool) {
    let ended: Vec<_> = arenas().values_mut().flat_map(|arena| arena.take(has_crashed)).collect();
    for (launch, front) in ended {
        launch.report(&front, |at| {
            format!("thread ({}, {}, {}) of block ({}, {}, {})", at[0], at[1], at[2], at[3], at[4], at[5])
        });
    }
}

/// The device's address of its arena. A reset of the device, seen or not, undoes the mapping.
fn mapped(vendor: Queries, device: i32) -> Option<usize> {
    const MAPPED: usize = 2;
    let (start, is_new) = {
        let mut all = arenas();
        let is_new = !all.contains_key(&device);
        if is_new {
            all.insert(device, Arena::new()?);
        }
        (all[&device].words.as_ptr() as usize, is_new)
    };
    let address = || {
        let mut address = 0;
        // SAFETY: the function writes one pointer.
        let status = unsafe { vendor.status(HostGetDevicePointer, &[(&raw mut address) as usize, start, 0]) };
        (status == Some(0)).then_some(address)
    };
    (!is_new).then(address).flatten().or_else(|| {
        // SAFETY: the pages stay. If another thread has just registered them, this fails and does no harm.
        unsafe { vendor.status(HostRegister, &[start, ARENA_BYTES, MAPPED]) };
        address()
    })
}

pub struct Slot {
    device: i32,
    start: usize,
    /// On the device.
    stamp: usize,
}

impl Slot {
    /// `None` if the device cannot map memory, or too many launches are queued.
    pub fn fill(vendor: Queries, device: i32, launch: Launch) -> Option<Self> {
        let (base, words) = (mapped(vendor, device)?, launch.words());
        let length = (1 + words.len()).next_multiple_of(LINE_WORDS);
        // The program may do its waiting in uninstrumented code.
        let queued = arenas().get(&device)?.running.len();
        if queued % 256 == 255 || arenas().get(&device)?.room_for(length).is_none() {
            report(false);
        }
        let mut all = arenas();
        let arena = all.get_mut(&device)?;
        let start = arena.room_for(length)?;
        arena.words[start..]
            .iter()
            .zip([0].into_iter().chain(words))
            .for_each(|(to, word)| to.store(word, Release));
        arena
            .running
            .insert(start, Running { end: start + length, launch: Arc::new(launch), is_read: false });
        Some(Self { device, start, stamp: base + 8 * start })
    }

    /// The launch block's address on the device.
    pub fn block(&self) -> usize {
        self.stamp + 8
    }

    /// Follows a launch into this stream. If the fill fails, the log is read at the program's exit.
    pub fn free_behind(self, vendor: Queries, stream: usize) {
        // SAFETY: the device has the stamp mapped, and has just taken the stream.
        unsafe { vendor.status(MemsetAsync, &[self.stamp, 1, 4, stream]) };
    }

    /// Follows a launch that has failed.
    pub fn free(self) {
        arenas().get_mut(&self.device).and_then(|arena| arena.running.remove(&self.start));
    }
}

/// Follows each call that may have waited for a kernel. A crash leaves the stamps unset.
pub fn waited(status: u32) {
    if IS_USED.load(Acquire) {
        let _errno = KeepErrno::new();
        report(CRASHES.contains(&(status as i32)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::twin::Twin;
    use typeart_layout::track::{self, Tracking};

    #[test]
    fn a_crash_frees_no_slot_whose_kernel_may_still_run() {
        let twins = vec![track::Twin { kernel: "kernel".into(), anchors: Vec::new(), has_open_stack: false }];
        let twin = Twin::all(Tracking { twins, ..Tracking::default() }).remove("kernel").unwrap();
        let running = Running { end: 256, launch: Arc::new(Launch::new(&twin, "kernel")), is_read: false };
        let words = Vec::leak((0..256).map(|_| AtomicU64::new(0)).collect());
        let mut arena = Arena { words, running: [(0, running)].into() };
        assert_eq!([false, true, true].map(|has_crashed| arena.take(has_crashed).len()), [0, 1, 0]);
        assert_eq!(arena.room_for(1), None);
        arena.words[0].store(STAMP, Release);
        assert_eq!(arena.take(false).len(), 1);
        assert_eq!(arena.room_for(256), Some(0));
    }
}
