//! The checks of launches. `pointers` has those of their arguments.
//!
//! A launch with `<<<>>>` happens in the kernel's stub. The user's line is that of the configuration, which
//! the vendor keeps on a stack for each thread until the stub takes it, and so does this module.

use super::kernel::{Alias, Kernel, Values, kernels};
use super::pointers::Pointers;
use super::request::Request;
use super::{Call, vendor};
use crate::memory::{Launch, stack};
use crate::model::{Origin, SiteId};
use crate::report;
use std::cell::Cell;
use typeart_layout::finding::{Kind, Severity};

/// No device of either vendor runs a larger block.
const MAX_THREADS: u64 = 1024;

/// Without memory for the thread's notes, each step starts from nothing.
fn preparing<T>(step: impl FnOnce(&Launch) -> T) -> T {
    match stack::attached_notes() {
        Some(notes) => step(&notes.launch),
        None => step(&Launch::default()),
    }
}

fn push_front<T: Copy, const N: usize>(list: &Cell<[T; N]>, item: T) {
    let mut items = list.get();
    items.rotate_right(1);
    items[0] = item;
    list.set(items);
}

/// The next launch is passed this address, which comes straight from an allocator.
pub fn note_start(address: usize) {
    preparing(|launch| push_front(&launch.starts, address));
}

pub fn is_known_start(address: usize) -> bool {
    preparing(|launch| launch.starts.get()).contains(&address)
}

pub fn configure(site: SiteId) {
    preparing(|launch| {
        push_front(&launch.configured, Some(site));
        launch.starts.take();
    });
}

pub fn take_configuration() {
    preparing(|launch| {
        let mut sites = launch.configured.get();
        launch.announced.set(sites[0].take());
        sites.rotate_left(1);
        launch.configured.set(sites);
    });
}

pub fn announce(site: SiteId) {
    preparing(|launch| launch.announced.set(Some(site)));
}

impl Kernel {
    fn check_block(&self, block: [u32; 3], at: &'static Origin) {
        let block = block.map(u64::from);
        let threads = block.into_iter().fold(1, u64::saturating_mul);
        let shape = |[x, y, z]: [u64; 3]| format!("{x} x {y} x {z}");
        let problem = match (self.max_threads, self.required_threads) {
            (Some(most), _) if threads > most => {
                format!("{threads} threads in a block, but it allows {most}")
            }
            // A kernel that declares its block may be launched without one.
            (_, Some(required)) if threads > 1 && block != required => {
                format!("blocks of {}, but it requires {}", shape(block), shape(required))
            }
            _ if threads > MAX_THREADS => {
                format!("{threads} threads in a block, but devices allow {MAX_THREADS}")
            }
            _ => return,
        };
        report::emit(Kind::LaunchBounds, Severity::Error, at, || {
            (format!("{} is launched with {problem}", self.name), Vec::new())
        });
    }
}

pub(super) fn check(call: &Call) {
    check_launch(call);
    preparing(|launch| launch.starts.take());
}

fn check_launch(call: &Call) -> Option<()> {
    let at = preparing(|launch| launch.announced.take()).unwrap_or(call.site).site().origin;
    let Request { handle, block, values } = Request::of(call)?;
    let Alias { kernel, module } = kernels().get(handle)?;
    // Another build of a kernel may have other limits.
    if module == 0 {
        kernel.check_block(block, at);
    }
    let values = match values.filter(|_| !vendor::lacks_device())? {
        Values::Array(array) if module != 0 && !kernel.is_mangled() => Values::DoubtfulArray(array),
        values => values,
    };
    // SAFETY: these are the values of the program's launch.
    Pointers { call, kernel: &kernel, passed: &unsafe { kernel.passed(values) }, at }.check();
    Some(())
}
