//! Weighs the two witnesses of a buffer's type: its allocation, and the pointer that the program passes.
//!
//! - Where the allocation firmly has the pointer's type at that address, it knows more than the pointer, and judges alone.
//!   So `MPI_Send(&cell.x, 4, MPI_DOUBLE, ...)` is an error if an `int` follows `x`.
//! - Otherwise the pointer judges the type, and the allocation only the bounds. So `int* pivots = (int*)work` may be sent
//!   as `MPI_INT`, and a `double*` into an arena may not be sent as `MPI_FLOAT`.
//! - `values + n` and `header + 1` may be where those end and something else starts. In a block that may be carved so,
//!   such a pointer says nothing.
//! - A pointer to characters says nothing against a call, and speaks only for one that uses characters.
//!
//! A pointer that goes out of sight, as into a `void*`, cannot do the second. So if it contradicts its allocation, it
//! leaves that weakened.

use super::layout::{Class, Cohesion, Layout, Run, Scalar};
use super::region::Region;
use super::{Fault, Rules, Verdict, in_block, memo};
use crate::index::Table;
use crate::memory::{self, Block, lent, viewed};
use crate::model::{Form, SiteId, Type};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};
use typeart_layout::{Shape, Space};

/// How far from a pointer its type is taken to reach, in either direction.
const REACH: usize = 1 << 50;

/// A pointer, and the site that tells what it points to.
#[derive(Clone, Copy)]
pub struct Pointer {
    address: usize,
    ty: &'static Type,
    site: SiteId,
}

/// What the allocation says about the pointer's type at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Allocation {
    Confirms,
    Contradicts,
    /// It is unknown, bytes or weak.
    Abstains,
}

/// The scalars of one object of a type, worked out once.
fn layout_of(ty: &'static Type) -> Option<&'static Layout> {
    static LAYOUTS: Table<AtomicPtr<Option<Layout>>> = Table::new();
    let slot = LAYOUTS.get_or_map(ty.id as usize)?;
    if slot.load(Acquire).is_null() {
        // If another thread is faster, this copy stays unused.
        let _ = slot.compare_exchange(
            std::ptr::null_mut(),
            Box::leak(Box::new(Layout::of_type(ty))),
            AcqRel,
            Acquire,
        );
    }
    // SAFETY: the slot now holds a leaked value.
    unsafe { &*slot.load(Acquire) }.as_ref()
}

/// The fault of a run whose offset counts from the block's start, and that lies among its elements.
#[inline(always)]
fn fault_in(block: &Block, run: Run, rules: Rules) -> Option<Fault> {
    let key = memo::Key::new(block, run.span().0 as usize, run, rules);
    if key.has_matched() {
        return None;
    }
    let fault = in_block(Block { start: 0, ..*block }, run, rules).fault;
    if fault.is_none() {
        key.note_match();
    }
    fault
}

/// `site` is the call's own witness. Where it has none, the caller of a wrapper may have lent the address.
#[inline(always)]
pub fn site_of(address: usize, site: Option<SiteId>) -> Option<SiteId> {
    let site = site.or_else(|| lent::witness(address));
    if site.is_none() {
        viewed::reaches_check(address);
    }
    site
}

impl Pointer {
    #[inline(always)]
    pub fn passed(address: usize, site: Option<SiteId>) -> Option<Self> {
        Self::new(address, site_of(address, site)?)
    }

    /// The site of a pointer to an object whose bytes mean nothing elsewhere, if the run is those bytes.
    #[inline(always)]
    pub fn to_owning_object(address: usize, site: Option<SiteId>, run: Run) -> Option<SiteId> {
        let site = run.item.is_raw().then(|| site.or_else(|| lent::witness(address)))??;
        let covers_run =
            |ty: &Type| ty.members.first().is_some_and(|it| it.offset == 0 && it.size() as i64 >= run.size());
        let has_plain_start =
            |ty: &Type| covers_run(ty) && matches!(ty.members[0].ty().form, Form::Builtin(_));
        (site.site().shape == Shape::Owning && !has_plain_start(site.site().ty.actual())).then_some(site)
    }

    #[inline(always)]
    fn new(address: usize, site: SiteId) -> Option<Self> {
        let ty = site.site().ty.actual();
        (address != 0 && ty.size != 0 && !ty.is_bytes()).then_some(Self { address, ty, site })
    }

    /// The usual case of [`Allocation::Confirms`]: the address is that of an element of an array of the type.
    #[inline(always)]
    fn is_element_of(&self, block: &Block) -> bool {
        block.ty.is(self.ty)
            && block.shape == Shape::Array
            && block.holds(self.address)
            && !block.site.is_weak()
            && (block.start == self.address || (self.address - block.start).is_multiple_of(self.ty.size))
    }

    fn allocation(&self, block: Option<Block>, rules: Rules) -> Allocation {
        let Some(block) = block.filter(|block| block.holds(self.address)) else {
            return Allocation::Abstains;
        };
        let offset = (self.address - block.start) as i64;
        if self.is_element_of(&block) {
            return Allocation::Confirms;
        }
        let layout = (!block.ty.is_raw_storage()).then(|| layout_of(self.ty)).flatten();
        let layout = layout.filter(|layout| layout.low != layout.high);
        let Some(layout) = layout.filter(|_| Region::of(&block, rules).is_typed_at(offset)) else {
            return Allocation::Abstains;
        };
        // Characters must not pass for the bytes of something else here.
        let (run, exact) =
            (Run::once(offset, layout), Rules { strict: rules.strict || self.ty.is_raw_storage(), ..rules });
        let fits = run.span().1 <= block.size as i64;
        match if fits {
            fault_in(&block, run, exact)
        } else {
            in_block(Block { start: 0, ..block }, run, exact).fault
        } {
            None | Some(Fault::Overflow { .. }) => Allocation::Confirms,
            Some(_) => Allocation::Contradicts,
        }
    }

    /// What the pointer's type alone says of a run. The verdict's block stands for the pointer.
    #[inline(always)]
    fn verdict(&self, run: Run, rules: Rules) -> Verdict {
        // `&header`, or the address of a struct's first member, may be followed by anything.
        let is_array = !self.ty.is_record() && run.item.uniform && run.item.cohesion != Cohesion::Loose;
        let (shape, before) = if is_array { (Shape::Array, REACH) } else { (Shape::Presumed, 0) };
        let block = Block { start: 0, size: 2 * REACH, ty: self.ty, shape, site: self.site };
        let run = Run { offset: run.offset.saturating_add(before as i64), ..run };
        let (low, high) = run.span();
        let rules = Rules { strict: rules.strict && (is_array || self.ty.is_record()), ..rules };
        // A length may be followed by characters, so only an allocation can tell that they end inside a scalar.
        let is_bytes = !rules.strict && run.item.uniform && run.item.first.1.class == Class::Char;
        let applies = !is_bytes && low >= 0 && high <= block.size as i64;
        let fault = applies.then(|| fault_in(&block, run, rules)).flatten();
        Verdict { block: Some(block), fault }
    }

    /// Whether the pointer may have left the part of its block that has its type.
    fn may_have_left(&self, block: Option<Block>) -> bool {
        let may_be_carved = |block: Block| {
            let site = block.site.site();
            site.shape == Shape::Carved || (site.shape == Shape::Presumed && site.ty.is(self.ty))
        };
        self.site.site().shape == Shape::Carved && (self.ty.is_record() || block.is_some_and(may_be_carved))
    }

    /// Whether the pointer, and not the allocation, has the type that is held against a call.
    pub fn judges(&self, block: Option<Block>, rules: Rules) -> bool {
        !self.ty.is_raw_storage() && self.allocation(block, rules) != Allocation::Confirms
    }

    /// Whether [`Self::weigh`] would leave a verdict without a fault on `block` as it is.
    #[inline(always)]
    pub fn accepts(&self, block: &Block, run: Run, rules: Rules) -> bool {
        self.is_element_of(block) || self.ty.is_raw_storage() || self.verdict(run, rules).fault.is_none()
    }

    /// `by_allocation` gives the verdict of the allocation alone, under some rules.
    pub fn weigh(&self, run: Run, rules: Rules, by_allocation: impl Fn(Rules) -> Verdict) -> Verdict {
        let is_text = |scalar: Scalar| scalar.class == Class::Char && !rules.strict;
        let speaks_for_text =
            Scalar::of(self.ty).is_some_and(is_text) && run.item.uniform && is_text(run.item.first.1);
        let is_mute = self.ty.is_raw_storage() && !speaks_for_text;
        let block = Block::find(self.address);
        let allocation = self.allocation(block, rules);
        let is_mute =
            is_mute || (allocation == Allocation::Abstains && !rules.strict && self.may_have_left(block));
        if is_mute || allocation == Allocation::Confirms {
            return by_allocation(rules);
        }
        let own = self.verdict(run, rules);
        // Characters that start in a struct's own array of them must not run on into other members.
        let only_bounds = allocation == Allocation::Contradicts || !self.ty.is_raw_storage();
        let rest = by_allocation(Rules { only_bounds, ..rules });
        // A wrong type is the likelier cause of an overflow than a wrong count.
        if own.is_error() || (own.fault.is_some() && !rest.is_error()) { own } else { rest }
    }
}

/// Takes note of a pointer that goes out of sight. `id` is where its unit keeps the id of its site.
#[inline(always)]
pub fn view(address: usize, id: &AtomicU32) {
    SiteId::from_low_bits(id.load(Relaxed).into()).inspect(|&site| hear(address, site, id, false));
}

/// The same for a pointer that is passed to a function.
#[inline(always)]
pub fn lend(address: usize, id: &AtomicU32) {
    SiteId::from_low_bits(id.load(Relaxed).into()).inspect(|&site| hear(address, site, id, true));
}

#[inline(never)]
fn hear(address: usize, site: SiteId, id: &AtomicU32, is_loan: bool) {
    // A function that was lent a work array may keep another type in it.
    let supersedes = lent::site_of(address).is_some_and(|earlier| !earlier.site().ty.is(site.site().ty));
    if supersedes && !site.site().ty.is_raw_storage() {
        lent::end(address);
    }
    // A kernel's argument is no witness, since its prototype forces it. So a mere cast says nothing of a device's memory.
    let counts = |block: &Block| site.site().shape != Shape::Presumed || block.space() == Space::Host;
    let contradicts = Pointer::new(address, site).is_some_and(|pointer| {
        !pointer.ty.is_raw_storage()
            && pointer.allocation(Block::find(address).filter(counts), Rules::default())
                == Allocation::Contradicts
    });
    if contradicts {
        memory::weaken(address);
    }
    viewed::note(address, site);
    if site.tires(contradicts || supersedes) {
        id.store(0, Relaxed);
    } else if is_loan {
        lent::begin(address, site);
    }
}
