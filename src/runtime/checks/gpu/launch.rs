//! The checks of launches.
//!
//! A launch with `<<<>>>` happens in the kernel's stub. The user's line is that of the configuration, which
//! the vendor keeps on a stack for each thread until the stub takes it, and so does this module.

use super::kernel::{Kernel, Passed, Pointer, Role, kernels};
use super::{Call, vendor};
use crate::matcher::{self, Fault, Layout, Rules, Run, Verdict};
use crate::memory::device::space_of;
use crate::memory::{Block, Launch, stack};
use crate::model::{Origin, SiteId};
use crate::report;
use crate::sys::OPTIONS;
use std::cell::Cell;
use typeart_layout::Space;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::gpu::Action;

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

impl Pointer {
    /// Only the type of the first element counts, since a launch does not say how many are used.
    fn verdict(&self, address: usize) -> Verdict {
        let pointee = self.pointee.actual();
        let layout =
            self.layout.get_or_init(|| Layout::of_type(pointee).filter(|_| !pointee.is_raw_storage()));
        let Some(layout) = layout else { return Verdict::default() };
        let rules = Rules { puns: !OPTIONS.strict, ..Rules::chosen() };
        let verdict = matcher::check(address, Run::once(0, layout), rules);
        let fault = verdict.fault.filter(|fault| match fault {
            Fault::Mismatch(_) | Fault::Shift(_) => true,
            // `__half` is a struct around an unsigned integer.
            Fault::Sign(_) => {
                OPTIONS.strict && !pointee.is_record() && !verdict.block.is_some_and(|it| it.ty.is_record())
            }
            Fault::Overflow { .. } | Fault::Absolute | Fault::Null => false,
        });
        Verdict { fault, ..verdict }
    }

    /// Whether the address may be the `end` of a range in the block before, as in `kernel<<<…>>>(begin, end)`. A
    /// vendor's blocks may touch, so only a pointer straight from an allocator is known to be a start.
    fn may_be_end(&self, address: usize, launch: &[Passed]) -> bool {
        if preparing(|next| next.starts.get()).contains(&address)
            && launch.iter().filter(|other| other.1 == address).count() == 1
        {
            return false;
        }
        let before = Block::find(address - 1).filter(|block| block.start + block.size == address);
        let Some(before) = before else { return false };
        let last = address.saturating_sub(self.pointee.actual().size).max(before.start);
        space_of(last, Some(&before)) != Some(Space::Host) && self.verdict(last).fault.is_none()
    }

    /// Whether the kernel can be taken to use this pointer. `is_alone` says that no other pointer in its
    /// argument leads to the device's memory.
    fn is_for_device(&self, is_alone: bool) -> bool {
        let pointee = self.pointee.actual();
        match self.role {
            // A functor or an allocator without data is never read.
            _ if pointee.is_record() && pointee.members.is_empty() && pointee.size <= 1 => false,
            Role::Parameter => true,
            _ if pointee.is_raw_storage() => false,
            Role::Capture => true,
            Role::Member => (is_alone || OPTIONS.strict) && !pointee.may_hold_pointers(),
        }
    }
}

fn check_pointers(call: &Call, kernel: &Kernel, launch: &[Passed], at: &'static Origin) {
    let is_pageable = |address| space_of(address, Block::find(address).as_ref()) == Some(Space::Host);
    for &(pointer, address) in launch {
        let block = Block::find(address);
        report::count(call.site, block, false);
        let Some(block) = block else { continue };
        if space_of(address, Some(&block)) == Some(Space::Host) {
            let mut siblings = launch.iter().filter(|other| other.0.parameter == pointer.parameter);
            let is_alone = siblings.all(|other| is_pageable(other.1));
            if !pointer.is_for_device(is_alone) || pointer.may_be_end(address, launch) {
                continue;
            }
            if call.library.cannot_reach(address) {
                report::emit(
                    Kind::AddressSpace,
                    Severity::Error,
                    report::Subject::from(at).with(Some(block)),
                    || {
                        let problem = "points to the host's pageable memory, which the device cannot reach";
                        (
                            format!("{} of {} {problem}", pointer.name, kernel.name),
                            vec![report::allocation(&block)],
                        )
                    },
                );
                continue;
            }
        }
        let verdict = pointer.verdict(address);
        if verdict.fault.is_some() && !pointer.may_be_end(address, launch) {
            let action = || {
                format!("{} takes {} as a pointer to {}", kernel.name, pointer.name, pointer.pointee.name())
            };
            report::fault(at, &verdict, action);
        }
    }
}

pub(super) fn check(call: &Call) {
    check_launch(call);
    preparing(|launch| launch.starts.take());
}

fn check_launch(call: &Call) {
    let at = preparing(|launch| launch.announced.take()).unwrap_or(call.site).site().origin;
    let (handle, block, arguments) = if call.row.action == Action::Launch {
        let (xy, z) = (call.argument(3), call.argument(4));
        (call.argument(0), Some([xy as u32, (xy >> 32) as u32, z as u32]), call.argument(5))
    } else {
        // SAFETY: a configuration starts with the grid and the block.
        let shapes: Option<[[u32; 3]; 2]> = unsafe { call.behind(0) };
        (call.argument(1), shapes.map(|[_, block]| block), call.argument(2))
    };
    let kernel = kernels().get(&handle).cloned();
    let (Some(kernel), Some(block)) = (kernel, block) else { return };
    kernel.check_block(block, at);
    if arguments == 0 || vendor::lacks_device() {
        return;
    }
    // SAFETY: this is the array of the program's launch.
    check_pointers(call, &kernel, &unsafe { kernel.passed(arguments) }, at);
}
