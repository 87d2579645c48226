//! Which block holds an address, whatever kind of memory it is in.

use crate::index::Entry;
use crate::site::{Origin, SiteId};
use crate::types::{Form, Type};
use crate::{arch, globals, heap, ranges, stack};
use typeart_layout::{Kind, Purpose, Shape, Space};

/// Memory of one type: a heap block without its header, a variable or a registered range.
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
    #[inline(always)]
    pub fn find(address: usize) -> Option<Self> {
        // A small block is too small to be a stack.
        let entry = if let Some(range) = ranges::find(address) {
            range
        } else if let Some(small) = heap::BLOCKS.find_small(address) {
            small
        } else {
            find_allocation(address)?
        };
        let block = Self::of(entry);
        (block.start <= address).then_some(block)
    }

    #[inline(always)]
    pub fn of(entry: Entry) -> Self {
        let (site, is_reused) = entry.site.site_and_reuse();
        let header = entry.size.min(site.header as usize);
        let (ty, size) = (site.ty.actual(), entry.size - header);
        let plausible = match site.shape {
            _ if ty.size == 0 || is_reused => false,
            // A presumed struct that does not divide the block is a header before something else.
            Shape::Presumed if ty.is_record() => size.is_multiple_of(ty.size),
            Shape::Flexible => ty.tail().is_some_and(|(offset, _)| offset <= size),
            _ => size == 0 || size >= ty.size,
        };
        let (ty, shape) = if plausible { (ty, site.shape) } else { (Type::bytes(), Shape::Array) };
        Self { start: entry.start + header, size, ty, shape, site: entry.site }
    }

    pub fn count(&self) -> usize {
        if self.shape == Shape::Flexible { 1 } else { self.size / self.ty.size }
    }

    pub fn origin(&self) -> &'static Origin {
        self.site.site().origin
    }

    pub fn space(&self) -> Space {
        self.site.site().space
    }

    pub fn is_on_heap(&self) -> bool {
        matches!(self.origin().purpose, Purpose::Heap | Purpose::Wrapper)
    }
}

/// What a block says about a stack that lies in it is not true of the locals there.
#[inline(never)]
pub fn find_allocation(address: usize) -> Option<Entry> {
    let entry = innermost(address)?;
    (!entry.holds(arch::stack_pointer()) && !entry.site.is_hidden()).then_some(entry)
}

/// Called before a thread leaves its stack for another. Forgets the block that this stack lies in.
#[unsafe(no_mangle)]
extern "C" fn __typeart_stack_switch() {
    match innermost(arch::stack_pointer()) {
        Some(host) if Block::of(host).is_on_heap() => _ = heap::BLOCKS.remove(host.start),
        Some(host) => host.site.hide(),
        None => {}
    }
}

/// A stack may itself be a heap block or a variable, so locals come first where that is likely.
#[inline(always)]
fn innermost(address: usize) -> Option<Entry> {
    if stack::is_near(address)
        && let Some(local) = stack::find_own(address)
    {
        return Some(local);
    }
    let found = match heap::BLOCKS.find_inline(address) {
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
