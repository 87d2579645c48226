//! Types that reach a block after its allocation: from the caller of a wrapper, or from placement new.
//!
//! The pass cannot tell an `xmalloc` from an arena or an accessor, so it makes a claim after every call
//! that might be a wrapper. The claim holds if the block was allocated during the call and a size argument
//! reaches from the result to about the block's end. Claims arrive from the inside out, so the outermost
//! wins. A claim on an older block under another type shows that the block is reused, and makes it bytes.

use crate::arch::{export_with_caller, thread};
use crate::block::{self, Block};
use crate::heap::{self, BLOCKS};
use crate::index::{Entry, Small};
use crate::resolve::resolve;
use crate::site::SiteId;
use crate::types::{FIRST_NAMED_ID, Form, Type};
use crate::{globals, process, ranges, stack};
use typeart_layout::abi::{CLAIM_SIZES, Evidence};
use typeart_layout::{Kind, Purpose, Shape, Space};

/// What a wrapper may add to a size, by rounding or as a trailer.
const SLACK: usize = 64;
/// What it may add for alignment.
const ALIGNMENT: usize = 4096;

struct Claim {
    address: usize,
    site: SiteId,
    evidence: Evidence,
    /// Unused ones are 0.
    sizes: [usize; CLAIM_SIZES],
}

impl Claim {
    /// The site's id is below the evidence, which is in the top byte.
    #[inline(always)]
    fn new(address: usize, site: u32, sizes: [usize; CLAIM_SIZES]) -> Self {
        Self { address, site: SiteId::passed(site), evidence: Evidence::from_code(site >> 24), sizes }
    }

    /// How many bytes the caller asked for, if the block is about that large.
    fn requested(&self, entry: &Entry) -> Option<usize> {
        let (header, rest) = (self.address - entry.start, entry.end() - self.address);
        if header > ALIGNMENT + SLACK {
            return None;
        }
        let alignment = if header == 0 { 0 } else { ALIGNMENT.min(1 << self.address.trailing_zeros()) };
        let fits = |&size: &usize| rest.checked_sub(size).is_some_and(|slack| slack <= SLACK + alignment);
        // Without a sizeof, a number that is less than half of the block is more likely a count.
        let fills = |size: &usize| fits(size) && *size > rest / 2;
        let may_be_alignment = |size: usize| size.is_power_of_two() && self.address.is_multiple_of(size);
        let [a, b, c] = self.sizes;
        match self.evidence {
            Evidence::Rest => Some(rest),
            Evidence::Total => [a, a.saturating_mul(b), a.saturating_mul(c)]
                .into_iter()
                .find(|&size| size == rest)
                .or(Some(a).filter(fits)),
            Evidence::Resize if [a, b, a.saturating_mul(b), a.saturating_mul(c)].contains(&rest) => {
                Some(rest)
            }
            Evidence::Resize => {
                [Some(a), Some(b).filter(|&b| !may_be_alignment(b))].into_iter().flatten().filter(fits).max()
            }
            // With two dimensions, more than their product is a third one, or a table of rows.
            Evidence::Element if b > 1 && c > 1 && a.saturating_mul(b).saturating_mul(c) <= rest => {
                Some(rest).filter(|_| a * b * c == rest)
            }
            Evidence::Element => {
                let products =
                    [a.saturating_mul(b), a.saturating_mul(c)].into_iter().filter(|&size| size != 0);
                let is_one = |size: &usize| fills(size) || (b >= 16 && may_be_alignment(b) && fits(size));
                products.filter(fits).max().or(Some(a).filter(is_one)).or(Some(0).filter(|_| rest == 0))
            }
            Evidence::None => {
                let sizes = [a, b, c, a.saturating_mul(b), a.saturating_mul(c), b.saturating_mul(c)];
                if sizes.contains(&rest) {
                    return Some(rest);
                }
                let filling = sizes.into_iter().filter(fills);
                let is_aligned = header != 0 && !filling.clone().all(may_be_alignment);
                let mut candidates = filling.filter(|&size| !(is_aligned && may_be_alignment(size)));
                candidates.next().filter(|&size| candidates.all(|other| other == size))
            }
        }
    }

    fn on_new_block(&self, entry: Entry, caller: usize) {
        let (ty, inner) = (self.site.site().ty.actual(), Block::of(entry));
        if ty.id == 0 && self.evidence == Evidence::None {
            return;
        }
        // A constructor function whose arguments happen to multiply to the size of its object.
        if inner.start == self.address
            && inner.shape == Shape::Array
            && inner.ty.is_record()
            && inner.size == inner.ty.size
            && !ty.begins_with(inner.ty)
        {
            return;
        }
        match self.requested(&entry) {
            Some(size) => self.retype(entry, size, caller),
            None if self.evidence != Evidence::None => self.on_old_block(entry),
            None => {}
        }
    }

    fn retype(&self, entry: Entry, size: usize, caller: usize) {
        let (old, header) = (entry.site.site(), self.address - entry.start);
        heap::note_caller(self.site, caller);
        let trimmed = old.trimmed || header + size < entry.size;
        let site = if header == 0 && !trimmed && !old.carved && old.space == Space::Host {
            Some(self.site)
        } else {
            self.site.variant(|site| {
                site.header += header as u32;
                (site.trimmed, site.carved, site.space) = (trimmed, old.carved, old.space);
            })
        };
        let typed = Entry { start: entry.start, size: header + size, site: site.unwrap_or(SiteId::UNTYPED) };
        BLOCKS.replace(entry, typed);
        process::trace_block("retype", typed);
    }

    /// Whether an argument can be the size of an array of the claimed type that fits in the block.
    fn asks_for_part(&self, entry: &Entry) -> bool {
        let (ty, [a, b, _]) = (self.site.site().ty.actual(), self.sizes);
        let fits =
            |size: usize| (1..=entry.end() - self.address).contains(&size) && size.is_multiple_of(ty.size);
        !ty.is_raw_storage() && [a, b, a.saturating_mul(b)].into_iter().any(fits)
    }

    fn on_old_block(&self, entry: Entry) {
        let block = Block::of(entry);
        let handed_out = matches!(self.evidence, Evidence::Element | Evidence::Total | Evidence::Resize)
            || (block.start == self.address
                && block.origin().purpose == Purpose::Wrapper
                && self.requested(&entry).is_some())
            || (self.evidence == Evidence::None && self.asks_for_part(&entry));
        if !handed_out {
            return;
        }
        let outgrown = match self.evidence {
            Evidence::Total => self.sizes[0] > entry.end() - self.address,
            Evidence::Resize => self.sizes[0].max(self.sizes[1]) > entry.end() - self.address,
            _ => false,
        };
        let trimmed = entry.site.site().trimmed;
        if (trimmed && outgrown) || !agrees(&block, self.address, self.site.site().ty.actual()) {
            reused(entry);
        }
    }
}

/// Whether an object of `ty` at `address` leaves the block's type true.
fn agrees(block: &Block, address: usize, ty: &Type) -> bool {
    // A union is expected to hold one member after another, and raw storage to hold anything.
    fn admits(held: &Type, ty: &Type) -> bool {
        held.is(ty)
            || held.is_raw_storage()
            || matches!(held.form, Form::Named(Kind::Union | Kind::Declaration))
            || held
                .members
                .iter()
                .take_while(|member| member.offset == 0)
                .any(|member| admits(member.ty(), ty))
    }
    address >= block.start && resolve(block, address).is_ok_and(|run| admits(run.ty, ty))
}

#[cold]
fn reused(entry: Entry) {
    process::trace_block("reused", entry);
    if !Block::of(entry).is_on_heap() {
        entry.site.mark_reused();
    } else if entry.site.site().trimmed {
        // Its true size is lost, and a wrong one would raise false alarms.
        BLOCKS.remove(entry.start);
    } else {
        let site = entry.site.as_bytes().variant(|site| site.header = 0).unwrap_or(SiteId::UNTYPED);
        BLOCKS.insert(Entry { site, ..entry });
    }
}

/// What the C calling convention has no register left for.
#[repr(C)]
struct Call {
    since: u64,
    sizes: [usize; CLAIM_SIZES],
}

export_with_caller!(__typeart_claim(address: usize, site: u32, call: &Call), "rcx" => claim);
extern "C" fn claim(address: usize, site: u32, call: &Call, caller: usize) {
    if claim_plainly(address, site, call).is_none() {
        claim_any(address, site, call, caller);
    }
}

/// The usual case: the call returns the last block that it allocated, which has just the size asked and is
/// no other struct.
#[inline(always)]
fn claim_plainly(address: usize, site: u32, call: &Call) -> Option<()> {
    if !heap::is_latest(address, call.since) || ranges::are_in_use() {
        return None;
    }
    // A site becomes routine by typing a block.
    let (evidence, site) = (site >> 24, heap::routine_site(site % (1 << 24))?);
    let (block, [a, b, _]) = (BLOCKS.small(address)?, &call.sizes);
    let (size, is) = (block.entry.size, |kind: Evidence| evidence == kind as u32);
    let fills = *a == size
        || (*b == size && (is(Evidence::None) || is(Evidence::Resize)))
        || (is(Evidence::Element) && a.checked_mul(*b) == Some(size));
    let old = block.entry.site.first_site().filter(|old| fills && !old.trimmed && !old.carved)?;
    (old.ty.id < FIRST_NAMED_ID || old.ty.is(site.first_site()?.ty)).then(|| block.retype(site))
}

#[inline(never)]
extern "C" fn claim_any(address: usize, site: u32, call: &Call, caller: usize) {
    let claim = Claim::new(address, site, call.sizes);
    let allocated = thread().clock.get() != call.since;
    if address == 0 || (!allocated && claim.evidence == Evidence::Rest) {
        return;
    }
    if let Some(range) = ranges::find(address) {
        if range.start == address
            && heap::recorded_since(address, call.since)
            && claim.requested(&range).is_some()
        {
            ranges::retype(range, claim.site);
        }
        return;
    }
    // An empty block behind a header ends where it starts.
    let empty = || BLOCKS.find(address - 1).filter(|entry| allocated && entry.end() == address);
    match BLOCKS.find(address).or_else(empty) {
        Some(entry) if heap::recorded_since(entry.start, call.since) => claim.on_new_block(entry, caller),
        Some(entry) if entry.holds(address) => claim.on_old_block(entry),
        None if claim.evidence != Evidence::None => {
            block::find_allocation(address).inspect(|&variable| claim.on_old_block(variable));
        }
        _ => {}
    }
}

// For a call that may have written a block's address to `slot`, or may have used the slot for anything else.
export_with_caller!(__typeart_claim_through(slot: *const usize, site: u32, call: &Call), "rcx" => claim_through);
extern "C" fn claim_through(slot: *const usize, site: u32, call: &Call, caller: usize) {
    // The callee may have freed the slot, or been given one that is not to be read.
    if thread().clock.get() == call.since || block::find_allocation(slot.addr()).is_none() {
        return;
    }
    // SAFETY: the slot is in live memory, and the program passed it as the address of a pointer.
    let address = unsafe { slot.read_unaligned() };
    if BLOCKS.find(address).is_some_and(|entry| heap::recorded_since(entry.start, call.since)) {
        claim(address, site, call, caller);
    }
}

// Placement new types a block or variable that it fills. Over part of a block of another type, it makes that bytes.
export_with_caller!(__typeart_place(address: usize, size: usize, site: u32), "rcx" => place);
extern "C" fn place(address: usize, size: usize, site: u32, caller: usize) {
    let site = SiteId::passed(site);
    let is_its_own = |block: Small| block.entry.site.site().ty.is(site.site().ty);
    if ranges::are_in_use() || !BLOCKS.small(address).is_some_and(is_its_own) {
        place_any(address, size, site, caller);
    }
}

#[inline(never)]
fn place_any(address: usize, size: usize, site: SiteId, caller: usize) {
    let ty = site.site().ty.actual();
    if let Some(range) = ranges::find(address) {
        if !Block::of(range).ty.is(ty) {
            ranges::retype(
                range,
                if (range.start, range.size) == (address, size) { site } else { range.site.as_bytes() },
            );
        }
        return;
    }
    let Some(entry) = block::find_allocation(address) else { return };
    let block = Block::of(entry);
    let compatible = agrees(&block, address, ty);
    let retypes = (block.start, block.size) == (address, size) && (block.ty.is_raw_storage() || !compatible);
    let is_guest = entry.site.site().is_guest || (block.ty.id != 0 && block.ty.is_raw_storage());
    if retypes && block.is_on_heap() {
        let site = site.variant(|site| site.is_guest = is_guest).unwrap_or(SiteId::UNTYPED);
        let claim = Claim { address, site, evidence: Evidence::Total, sizes: [size, 0, 0] };
        return claim.retype(entry, size, caller);
    }
    let typed =
        || entry.site.variant(|site| (site.ty, site.shape, site.is_guest) = (ty, Shape::Array, is_guest));
    let retype = |site| stack::retype_own(entry, site) || globals::retype(entry, site);
    let is_retyped = retypes && typed().is_some_and(retype);
    if !is_retyped && !compatible {
        reused(entry);
    }
}

/// Ends a block's record where the C++ library keeps `size` bytes of its own behind the elements.
#[unsafe(no_mangle)]
extern "C" fn __typeart_trim(address: usize, size: usize) {
    let is_last =
        |entry: &Entry| entry.end() - address < size + Block::of(*entry).ty.size + align_of::<usize>();
    if let Some(entry) = BLOCKS.find(address).filter(is_last)
        && let Some(site) = entry.site.variant(|site| site.trimmed = true)
    {
        BLOCKS.replace(entry, Entry { start: entry.start, size: address - entry.start, site });
    }
}
