//! Which block holds an address, whatever kind of memory it is in.

use crate::index::Entry;
use crate::memory::{globals, heap, ranges, stack};
use crate::model::{Form, Origin, SiteId, Type};
use crate::sys::{arch, log};
use std::ops::Range;
use typeart_layout::{Kind, Purpose, Shape, Space};

/// The elements of a heap block, a variable or a registered range. A heap block's [`Self::bounds`] may be wider.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    /// In bytes. The elements may leave a remainder.
    pub size: usize,
    /// Never of size 0. [`Type::bytes`] if the type is not evident.
    pub ty: &'static Type,
    pub shape: Shape,
    pub site: SiteId,
}

impl Block {
    /// The block whose elements hold the address.
    #[inline(always)]
    pub fn find(address: usize) -> Option<Self> {
        let block = Self::of(find_record(address)?);
        block.holds(address).then_some(block)
    }

    /// The block whose bounds hold the address.
    #[inline(always)]
    pub fn around(address: usize) -> Option<Self> {
        let block = Self::of(find_record(address)?);
        (block.bounds().start <= address).then_some(block)
    }

    #[inline(always)]
    pub fn of(entry: Entry) -> Self {
        let (site, is_reused) = entry.site.site_and_reuse();
        let header = entry.size.min(site.margins.before as usize + site.header as usize);
        let (ty, size) =
            (site.ty.actual(), (entry.size - header).saturating_sub(site.margins.after as usize));
        let plausible = match site.shape {
            _ if ty.size == 0 || is_reused => false,
            Shape::Carved => false,
            // A presumed struct that does not divide the block is a header before something else.
            Shape::Presumed if ty.is_record() => size.is_multiple_of(ty.size),
            Shape::Flexible => ty.tail().is_some_and(|(offset, _)| offset <= size),
            _ => size == 0 || size >= ty.size,
        };
        let (ty, shape) = if plausible { (ty, site.shape) } else { (Type::bytes(), Shape::Array) };
        Self { start: entry.start + header, size, ty, shape, site: entry.site }
    }

    /// Whether the address is among the elements. An empty block holds its own address.
    #[inline(always)]
    pub fn holds(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size.max(1)
    }

    /// The same as [`Self::bounds`], counted from the first element.
    #[inline(always)]
    pub fn reach(&self) -> Range<i64> {
        let site = self.site.site();
        let before = if site.margins.before == 0 {
            0
        } else {
            i64::from(site.margins.before) + i64::from(site.header)
        };
        -before..self.size as i64 + i64::from(site.margins.after)
    }

    /// All that the program may use: the elements and the margins.
    #[inline(always)]
    pub fn bounds(&self) -> Range<usize> {
        let reach = self.reach();
        self.start.wrapping_add_signed(reach.start as isize)..self.start + reach.end as usize
    }

    /// The address that the allocator returned, and is given to free the block.
    #[inline(always)]
    pub fn allocation_start(&self) -> usize {
        let site = self.site.site();
        self.start - site.margins.before as usize - site.header as usize
    }

    pub fn count(&self) -> usize {
        if self.shape == Shape::Flexible { 1 } else { self.size / self.ty.size }
    }

    pub fn origin(&self) -> &'static Origin {
        self.site.site().origin
    }

    /// Where a report says that the block comes from: at the user's call, if a container allocated it.
    pub fn told_origin(&self) -> &'static Origin {
        self.site.site().owner.unwrap_or(self.site).site().origin
    }

    /// The label that the program has given the block, or else the name of its variable. May be empty.
    pub fn name(&self) -> &'static str {
        self.site.site().label.and_then(|label| label.to_str().ok()).unwrap_or(self.told_origin().name)
    }

    pub fn space(&self) -> Space {
        self.site.site().space
    }

    pub fn is_on_heap(&self) -> bool {
        matches!(self.origin().purpose, Purpose::Heap | Purpose::Wrapper)
    }

    /// Whether this is no memory, but what a pointer's type says of the memory around it.
    pub fn stands_for_pointer(&self) -> bool {
        matches!(self.origin().purpose, Purpose::Argument | Purpose::View)
    }

    /// Writes a line of the trace.
    pub fn trace(&self, event: &str) {
        let (Self { start, ty, .. }, Origin { file, line, .. }) = (self, self.origin());
        let (count, name, file) = (self.count(), ty.name(), file.escape_debug());
        log::trace(format_args!("{event} {start:#x}: {count} x {name} from {file}:{line}"));
    }
}

/// Makes the type of the memory at this address weak evidence, since the program keeps another there.
pub fn weaken(address: usize) {
    let weak = |site: SiteId| site.variant(|site| site.is_weak = true).unwrap_or(SiteId::UNTYPED);
    match (ranges::find(address), find_allocation(address)) {
        (Some(range), _) => ranges::retype(range, weak(range.site)),
        (_, Some(entry)) if Block::of(entry).is_on_heap() => _ = heap::retype(entry, weak(entry.site)),
        (_, Some(variable)) => variable.site.mark_mixed(),
        _ => {}
    }
}

/// A range comes before the memory that it lies in.
#[inline(always)]
pub fn find_record(address: usize) -> Option<Entry> {
    if let Some(range) = ranges::find(address) {
        Some(range)
    } else if let Some(local) = near_local(address) {
        usable(local)
    } else if let Some(small) = heap::find_small(address) {
        // It is too small to be a stack.
        Some(small)
    } else {
        find_large(address)
    }
}

#[inline(never)]
fn find_large(address: usize) -> Option<Entry> {
    usable(beyond_small_blocks(address)?)
}

/// One that serves as a stack counts as unknown, since its type is not that of the locals there.
#[inline(always)]
fn usable(entry: Entry) -> Option<Entry> {
    (!entry.holds(arch::stack_pointer()) && !entry.site.is_hidden()).then_some(entry)
}

/// The heap block or variable around an address, whatever ranges lie in it.
#[inline(never)]
pub fn find_allocation(address: usize) -> Option<Entry> {
    usable(innermost(address)?)
}

/// Called before a thread leaves its stack for another. Forgets the block that this stack lies in.
pub fn leave_stack() {
    stack::HAS_SWITCHED.store(true, std::sync::atomic::Ordering::Relaxed);
    match innermost(arch::stack_pointer()) {
        Some(host) if Block::of(host).is_on_heap() => heap::forget_quietly(host.start),
        Some(host) => host.site.hide(),
        None => {}
    }
}

/// A stack may itself be a heap block or a variable, so locals come first where that is likely.
#[inline(always)]
fn near_local(address: usize) -> Option<Entry> {
    stack::is_near(address).then(|| stack::find_own(address))?
}

#[inline(always)]
fn innermost(address: usize) -> Option<Entry> {
    near_local(address).or_else(|| heap::find_small(address)).or_else(|| beyond_small_blocks(address))
}

#[inline(always)]
fn beyond_small_blocks(address: usize) -> Option<Entry> {
    let found = match heap::find_large(address) {
        None => globals::find(address),
        on_heap => on_heap,
    };
    let may_be_stack = |entry: &Entry| {
        let ty = entry.site.site().ty;
        entry.size >= libc::MINSIGSTKSZ && (ty.is_raw_storage() || ty.form == Form::Named(Kind::Declaration))
    };
    match found {
        Some(entry) if !may_be_stack(&entry) => found,
        _ => globals::find_thread_local(address).or_else(|| stack::find(address)).or(found),
    }
}
