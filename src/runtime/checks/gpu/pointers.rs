//! The checks of the pointers that a launch passes.

use super::kernel::{Kernel, Passed, Pointer, Role};
use super::launch::is_known_start;
use super::{Call, free};
use crate::matcher::{self, Fault, Layout, Rules, Run, Verdict};
use crate::memory::Block;
use crate::memory::device::{self, Released, space_of};
use crate::model::Origin;
use crate::report;
use crate::sys::OPTIONS;
use typeart_layout::Space;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::gpu::CaptureUse;

fn space_at(address: usize) -> Option<Space> {
    space_of(address, Block::find(address).as_ref())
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

    fn usage(&self) -> Option<CaptureUse> {
        let Role::Captured(usage, _) = self.role else { return None };
        Some(usage)
    }

    fn is_accessed(&self) -> bool {
        matches!(self.usage(), Some(CaptureUse::Accessed | CaptureUse::Conditional))
    }
}

/// One launch.
pub struct Pointers<'a, 'call> {
    pub call: &'a Call<'call>,
    pub kernel: &'a Kernel,
    pub passed: &'a [Passed<'a>],
    pub at: &'static Origin,
}

impl Pointers<'_, '_> {
    /// Whether the address is known to be what an allocator has returned, and not the result of arithmetic.
    fn is_start(&self, address: usize) -> bool {
        is_known_start(address) && self.passed.iter().filter(|other| other.1 == address).count() == 1
    }

    /// Whether the address may be the `end` of a range in the block before, as in `kernel<<<…>>>(begin, end)`. A
    /// vendor's blocks may touch.
    fn may_be_end(&self, (pointer, address): Passed) -> bool {
        let before = Block::find(address - 1).filter(|block| block.start + block.size == address);
        let Some(before) = before.filter(|_| !self.is_start(address)) else { return false };
        let last = address.saturating_sub(pointer.pointee.actual().size).max(before.start);
        space_of(last, Some(&before)) != Some(Space::Host) && pointer.verdict(last).fault.is_none()
    }

    /// Whether an address in a freed block may be meant for a neighbour that lives: as the end of one that has no record,
    /// or as `values - first`, for indices that do not start at 0.
    fn may_mean_neighbour(&self, passed @ (_, address): Passed, freed: &Released) -> bool {
        if self.is_start(address) {
            return false;
        }
        if address == freed.block.start {
            return self.may_be_end(passed)
                || freed.numbering.is_some_and(|it| device::is_foreign(address - 1, it));
        }
        address != Block::of(freed.block).start
            && device::block_after(address).is_some_and(|next| next.start - address <= next.size / 2)
    }

    /// Whether the kernel can be taken to follow a pointer that leads to no memory of the device. A struct or a lambda may
    /// carry one for the host's sake, so there it counts only
    ///
    /// - if it is *alone*: no other pointer of the struct, or of the lambda, may lead to the device;
    /// - or if the lambda reaches elements both through it and on the device. The body that the host's compiler sees may
    ///   not be the device's, but such a body is right for neither. A condition excuses a freed pointer, whose count is
    ///   usually 0 by then.
    fn is_followed(&self, pointer: &Pointer, is_freed: bool) -> bool {
        let pointee = pointer.pointee.actual();
        let is_useless = |address| match space_at(address) {
            Some(space) => space == Space::Host,
            None => device::released_at(address).is_some(),
        };
        let siblings = self.passed.iter().filter(|other| other.0.parameter == pointer.parameter);
        let are_useless = |chosen: &dyn Fn(&Pointer) -> bool| {
            OPTIONS.strict || siblings.clone().all(|&(other, address)| !chosen(other) || is_useless(address))
        };
        let accesses_device = |&(other, address): &Passed| {
            other.is_accessed() && space_at(address).is_some_and(|it| it != Space::Host)
        };
        match pointer.role {
            // A functor or an allocator without data is never read.
            _ if pointee.is_record() && pointee.members.is_empty() && pointee.size <= 1 => false,
            Role::Parameter => true,
            _ if pointee.is_raw_storage() && !pointer.is_accessed() => false,
            // Such a member is more likely a control block than an array.
            _ if !pointer.is_whole && pointee.may_hold_pointers() => false,
            Role::Member => are_useless(&|_| true),
            Role::Captured(CaptureUse::Measured, _) => false,
            Role::Captured(usage, _)
                if pointer.is_accessed()
                    && !(is_freed && usage == CaptureUse::Conditional)
                    && siblings.clone().any(accesses_device) =>
            {
                are_useless(&|other| other.role == pointer.role)
            }
            Role::Captured(..) => are_useless(&|other| other.usage().is_some()),
        }
    }

    fn check_unknown(&self, passed @ (pointer, address): Passed) {
        if let Some(freed) = free::dangling(self.call.library, address, true)
            && self.is_followed(pointer, true)
            && !self.may_mean_neighbour(passed, &freed)
        {
            report::use_after_free(self.at, freed.into(), || {
                format!("{} takes {}", self.kernel.name, pointer.name)
            });
        }
    }

    fn check_known(&self, passed @ (pointer, address): Passed, block: Block) {
        let (kernel, name) = (&self.kernel.name, &pointer.name);
        if space_of(address, Some(&block)) == Some(Space::Host) {
            if !self.is_followed(pointer, false) || self.may_be_end(passed) {
                return;
            }
            if self.call.library.cannot_reach(address) {
                let subject = report::Subject::from(self.at).with(Some(block));
                return report::emit(Kind::AddressSpace, Severity::Error, subject, || {
                    let problem = "points to the host's pageable memory, which the device cannot reach";
                    (format!("{name} of {kernel} {problem}"), vec![report::allocation(&block)])
                });
            }
        }
        let verdict = pointer.verdict(address);
        if verdict.fault.is_some() && !self.may_be_end(passed) {
            let action = || format!("{kernel} takes {name} as a pointer to {}", pointer.pointee.name());
            report::fault(self.at, &verdict, action);
        }
    }

    pub fn check(&self) {
        for &passed in self.passed {
            let block = Block::find(passed.1);
            report::count(self.call.site, block, false);
            match block {
                Some(block) => self.check_known(passed, block),
                None => self.check_unknown(passed),
            }
        }
    }
}
