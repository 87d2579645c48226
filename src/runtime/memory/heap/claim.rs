//! Finds the block that a claim is about, and carries out the ruling of `judge`.
//!
//! A call that has long returned only the inside of older blocks, to no effect, is taken for an accessor and *muted*:
//! instrumented code then makes its claim only if the call has allocated. One that has ever acted as a pool is not.

use super::clock::{clock, latest_since, recorded_since};
use super::judge::{Age, Claim, Role, Ruling};
use super::precedents::Question;
use super::records::{self, SmallRecord, find, note_caller, routine_site};
use crate::index::Entry;
use crate::memory::stack::notes;
use crate::memory::{Block, find_allocation, ranges, viewed, weaken};
use crate::model::{Margins, Site, SiteId};
use crate::sys::log;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use typeart_layout::Space;
use typeart_layout::abi::{CLAIM_SIZES, EVIDENCE_SHIFT, Evidence};

/// What instrumented code knows of the call that it makes a claim after.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Request {
    /// The thread's clock before the call.
    pub since: usize,
    pub sizes: [usize; CLAIM_SIZES],
}

/// `passed` is the site's id below the evidence.
#[inline(always)]
fn claim_of(address: usize, site: &Site, passed: u32, request: &Request) -> Claim {
    let evidence = Evidence::from_code(passed >> EVIDENCE_SHIFT);
    Claim { address, ty: site.ty.actual(), evidence, sizes: request.sizes }
}

/// Whether a block of this site has nothing that another site would have to take over in a variant.
#[inline(always)]
fn is_plain(site: &Site) -> bool {
    site.fills_block() && site.space == Space::Host && !site.has_ranges && !site.is_abutted
}

/// Gives `size` bytes at `address` the type of `site`. The record keeps its bounds, and what it says of its memory.
/// Returns its new site, or `None` if it has had to become bytes.
pub fn type_part(entry: Entry, address: usize, size: usize, site: SiteId, caller: usize) -> Option<SiteId> {
    let (Ok(before), Ok(after)) =
        ((address - entry.start).try_into(), (entry.end() - address - size).try_into())
    else {
        records::untype(entry);
        return None;
    };
    let (old, margins) = (entry.site.site(), Margins { before, after });
    note_caller(site, caller);
    let variant = |site: &mut Site| {
        (site.margins, site.space, site.has_ranges, site.is_abutted) =
            (margins, old.space, old.has_ranges, old.is_abutted);
    };
    let typed = if is_plain(old) && margins == Margins::NONE { Some(site) } else { site.variant(variant) };
    match typed {
        Some(site) => _ = records::retype(entry, site),
        None => records::untype(entry),
    }
    typed
}

/// Makes a heap block bytes, or every instance of a variable.
#[cold]
pub fn untype_any(entry: Entry) {
    if Block::of(entry).is_on_heap() { records::untype(entry) } else { entry.site.mark_reused() }
}

#[inline(always)]
pub fn claim(address: usize, passed: u32, request: &Request, caller: usize) {
    if claim_exactly(address, passed, request).is_none() {
        claim_and_count(address, passed, request, caller);
    }
}

#[inline(always)]
pub fn claim_or_mute(address: usize, passed: u32, request: &Request, muted: &AtomicUsize, caller: usize) {
    #[inline(never)]
    extern "C" fn any(address: usize, passed: u32, request: &Request, muted: &AtomicUsize, caller: usize) {
        let is_muted = claim_and_count(address, passed, request, caller).map(usize::from);
        is_muted.filter(|&it| it != muted.load(Relaxed)).inspect(|&it| muted.store(it, Relaxed));
    }
    if muted.load(Relaxed) != 0 || claim_exactly(address, passed, request).is_none() {
        any(address, passed, request, muted, caller);
    }
}

/// As [`claim_or_mute`], with the test that instrumented code would make before that.
#[inline(always)]
pub fn claim_unless_tired(address: usize, passed: u32, request: &Request, caller: usize) {
    let is_done = match SiteId::passed(passed).is_tired() {
        true => clock() == request.since,
        false => claim_exactly(address, passed, request).is_some(),
    };
    if !is_done {
        claim_and_count(address, passed, request, caller);
    }
}

/// Returns whether the site is muted from now on, if this claim settles that.
#[inline(never)]
fn claim_and_count(address: usize, passed: u32, request: &Request, caller: usize) -> Option<bool> {
    let site = SiteId::passed(passed);
    let role = claim_by_precedent(address, passed, request);
    match role.unwrap_or_else(|| claim_any(address, passed, request, caller)) {
        Role::Accessor => {
            // With a `sizeof`, the claim stands for a view of its result, and is muted no sooner than that would be.
            if passed >> EVIDENCE_SHIFT != Evidence::None as u32 {
                viewed::note(address, site);
            }
            site.tires(false).then_some(true)
        }
        Role::Unclear => None,
        Role::Wrapper => Some(site.tires(true)),
        Role::Pool => {
            site.keep_hearing();
            Some(false)
        }
    }
}

/// The usual case of [`claim_any`], which makes no call: the result is the last block that the call allocated, and the
/// claim fits it exactly. `None` if this is not it.
#[inline(always)]
pub(super) fn claim_exactly(address: usize, passed: u32, request: &Request) -> Option<()> {
    if latest_since(request.since) != Some(address) || ranges::are_in_use() {
        return None;
    }
    let (site, record) = (routine_site(passed % (1 << EVIDENCE_SHIFT))?, SmallRecord::at(address)?);
    let (claim, old) =
        (claim_of(address, site.first_site()?, passed, request), record.entry().site.first_site()?);
    (is_plain(old) && claim.fits_exactly(record.entry().size, old.ty)).then(|| record.retype(site))
}

/// The next most usual case: the result is in the last block that the call allocated, and the claim has a precedent.
#[inline(always)]
pub(super) fn claim_by_precedent(address: usize, passed: u32, request: &Request) -> Option<Role> {
    /// Apart, since an entry that may come from a call is kept in memory.
    #[inline(never)]
    fn on_large(start: usize, address: usize, passed: u32, request: &Request) -> Option<Role> {
        let entry = records::starting_at(start)?;
        let (site, role) = precedent(entry, address, passed, request)?;
        records::retype(entry, site);
        Some(role)
    }
    let start = latest_since(request.since).filter(|_| !ranges::are_in_use())?;
    let Some(record) = SmallRecord::at(start) else { return on_large(start, address, passed, request) };
    let (site, role) = precedent(record.entry(), address, passed, request)?;
    if site != record.entry().site {
        record.retype(site);
    }
    Some(role)
}

#[inline(always)]
fn precedent(entry: Entry, address: usize, passed: u32, request: &Request) -> Option<(SiteId, Role)> {
    notes().filter(|_| entry.holds(address))?.precedents.get(Question::new(entry, address, passed, request))
}

#[inline(never)]
pub(super) extern "C" fn claim_any(address: usize, passed: u32, request: &Request, caller: usize) -> Role {
    let site = SiteId::passed(passed);
    let (claim, has_allocated) = (claim_of(address, site.site(), passed, request), clock() != request.since);
    // Such a claim is only ever about a new block.
    if !has_allocated && claim.evidence == Evidence::Rest {
        return Role::Accessor;
    }
    if address == 0 {
        return Role::Unclear;
    }
    let age = |entry: Entry| if recorded_since(entry.start, request.since) { Age::New } else { Age::Old };
    if let Some(range) = ranges::find(address) {
        let (block, age) = (Block::of(range), age(range));
        match claim.judge(&block, age) {
            Ruling::Type { .. } if range.start == address => ranges::retype(range, site),
            _ if claim.contradicts(&block) => weaken(address),
            _ => {}
        }
        return claim.role(&block, age, Ruling::Keep);
    }
    // An empty block behind a header ends where it starts.
    let empty = || find(address - 1).filter(|&entry| entry.end() == address && age(entry) == Age::New);
    // Only a `sizeof` is reason enough to look for a pool in a variable.
    let variable = || (claim.evidence != Evidence::None).then(|| find_allocation(address))?;
    let Some(entry) = find(address).or_else(empty).or_else(variable) else { return Role::Accessor };
    let (block, age) = (Block::of(entry), age(entry));
    let ruling = claim.judge(&block, age);
    let outcome = match ruling {
        Ruling::Keep => Some(entry.site),
        Ruling::Type { size } => type_part(entry, address, size, site, caller),
        Ruling::Untype => {
            untype_any(entry);
            None
        }
        Ruling::Weaken => {
            weaken(address);
            None
        }
    };
    let sets_precedent = age == Age::New && block.is_on_heap() && !log::is_tracing();
    if let Some((site, notes)) = outcome.filter(|_| sets_precedent).zip(notes()) {
        notes.precedents.note(Question::new(entry, address, passed, request), site, ruling != Ruling::Keep);
    }
    claim.role(&block, age, ruling)
}

/// For a call that may have written a block's address to `slot`, or may have used the slot for anything else.
///
/// # Safety
/// The program must have passed the slot as the address of a pointer.
pub unsafe fn claim_through(slot: usize, passed: u32, request: &Request, caller: usize) {
    // The callee may have freed the slot, or been given one that is not to be read.
    if clock() == request.since || find_allocation(slot).is_none() {
        return;
    }
    // SAFETY: the caller's promise, and the slot is in live memory.
    let address = unsafe { (slot as *const usize).read_unaligned() };
    if find(address).is_some_and(|entry| recorded_since(entry.start, request.since)) {
        claim(address, passed, request, caller);
    }
}
