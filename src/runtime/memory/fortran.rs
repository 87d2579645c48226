//! Fortran's allocatables and pointers, as Flang's descriptors tell of them. `ISO_Fortran_binding.h` of
//! Flang 22 gives the form and the codes. Also the rule for COMMON blocks that several units describe.

use crate::index::{Entry, Table};
use crate::memory::heap;
use crate::model::bounds::{self, Bounds};
use crate::model::{Form, Member, SiteId, Type};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use typeart_layout::Builtin;

const DERIVED: i8 = 42;
const HAS_ADDENDUM: u8 = 1;
/// Not 0 for memory that does not come from `malloc`, such as CUDA Fortran's.
const ALLOCATOR: u8 = 0b1110;

/// `CFI_cdesc_t`. Its dimensions follow, and then any addendum, which starts with the derived type.
#[repr(C)]
struct Header {
    start: usize,
    element_size: usize,
    version: i32,
    rank: u8,
    code: i8,
    /// 0 for what is neither a pointer nor allocatable.
    attribute: u8,
    extra: u8,
}

#[derive(Hash)]
#[repr(C)]
struct Dimension {
    lower_bound: isize,
    extent: isize,
    stride: isize,
}

/// What a descriptor says about the block that it has.
#[derive(Hash)]
struct Allocation<'a> {
    dimensions: &'a [Dimension],
    start: usize,
    element_size: usize,
    size: usize,
    code: i8,
    /// The address of Flang's description of the derived type, or 0.
    derived: usize,
}

/// For each of Flang's descriptions, by its address: a site that has the type.
static DERIVED_TYPES: Table<AtomicU32> = Table::new();
/// A description is longer than this.
const GRANULE: usize = 64;

impl Allocation<'_> {
    /// # Safety
    /// Here and below: the address must be null or lead to a whole descriptor.
    unsafe fn of(header: usize) -> Option<Self> {
        let header = header as *const Header;
        // SAFETY: the caller's promise.
        let &Header { start, element_size, rank, code, attribute, extra, .. } = unsafe { header.as_ref() }?;
        if start == 0 || attribute == 0 || extra & ALLOCATOR != 0 {
            return None;
        }
        // SAFETY: the same, and the header says which parts follow it.
        let (dimensions, derived) = unsafe {
            let dimensions = std::slice::from_raw_parts(header.add(1).cast::<Dimension>(), rank.into());
            let is_derived = code == DERIVED && extra & HAS_ADDENDUM != 0;
            (
                dimensions,
                if is_derived { *header.add(1).cast::<Dimension>().add(rank.into()).cast() } else { 0 },
            )
        };
        let size = dimensions
            .iter()
            .try_fold(element_size, |size, it| size.checked_mul(it.extent.max(0) as usize))?;
        Some(Self { dimensions, start, element_size, size, code, derived })
    }

    /// Never 0.
    fn fingerprint(&self) -> usize {
        foldhash::fast::FixedState::with_seed(0).hash_one(self) as usize | 1
    }

    /// The last extent is left to follow from the size, so that arrays which differ only in that share a site.
    fn bounds(&self, site: SiteId, ty: &Type) -> Bounds {
        let is_open = |index| index + 1 == self.dimensions.len() && ty.form != Form::Builtin(Builtin::Char);
        let dimension = |(index, it): (usize, &Dimension)| bounds::Dimension {
            lower: it.lower_bound as i64,
            extent: (!is_open(index)).then_some(it.extent.max(0) as i64),
        };
        Bounds::keep(site, self.dimensions.iter().enumerate().map(dimension))
    }

    fn ty(&self) -> Option<&'static Type> {
        Builtin::of_fortran(self.code, self.element_size as u64).map(Type::builtin).or_else(|| {
            let site = SiteId::from_low_bits(DERIVED_TYPES.get(self.derived / GRANULE)?.load(Relaxed).into());
            Some(site?.site().ty).filter(|ty| ty.size == self.element_size)
        })
    }
}

/// Ties Flang's description of a derived type to a site that has the type.
pub fn note_type(description: usize, site: u32) {
    DERIVED_TYPES.get_or_map(description / GRANULE).inspect(|slot| slot.store(site, Relaxed));
}

/// A number that changes when the descriptor gets another block. 0 if it has none.
pub unsafe fn shape(descriptor: usize) -> usize {
    // SAFETY: the pass passes what the program passes to Flang's library.
    unsafe { Allocation::of(descriptor) }.map_or(0, |allocation| allocation.fingerprint())
}

/// Records the descriptor's block, unless its shape is still `earlier`.
pub unsafe fn record(descriptor: usize, earlier: usize, site: u32, caller: usize) {
    // SAFETY: as above, or null.
    let allocation = unsafe { Allocation::of(descriptor) };
    let Some(allocation) = allocation.filter(|it| it.fingerprint() != earlier) else { return };
    let ty = allocation.ty().unwrap_or(Type::bytes());
    let bounds = allocation.bounds(SiteId::passed(site), ty);
    if let Some(site) = SiteId::passed(site).variant(|site| (site.ty, site.bounds) = (ty, bounds)) {
        heap::record(allocation.start, allocation.size, site.get(), caller);
    }
}

/// Comes before a deallocation, to give it a site. A block of a derived type lasts until its `free`, since
/// a final procedure may still use it.
pub unsafe fn release(descriptor: usize, site: u32) {
    // SAFETY: the pass passes what the program passes to Flang's library.
    if let Some(allocation) = unsafe { Allocation::of(descriptor) }.filter(|it| it.code != DERIVED) {
        heap::forget(allocation.start, SiteId::from_low_bits(site.into()));
    }
}

/// Whether both describe one COMMON block, and `whole` has the type of each variable of `part` in its place.
/// Units may name the variables differently, and leave nameless gaps for those that they do not see.
pub fn covers(whole: Entry, part: Entry) -> bool {
    let variables = |entry: Entry| {
        let ty = entry.site.site().ty;
        ty.name().starts_with('/').then(|| ty.members.iter().filter(|member| !member.name.is_empty()))
    };
    let holds = |outer: &Member, inner: &Member| {
        outer.ty().is(inner.ty())
            && inner.offset.checked_sub(outer.offset).is_some_and(|offset| {
                offset.is_multiple_of(outer.ty().size) && offset + inner.size() <= outer.size()
            })
    };
    let (Some(outer), Some(mut inner)) = (variables(whole), variables(part)) else { return false };
    whole.start == part.start
        && whole.size >= part.size
        && inner.all(|inner| outer.clone().any(|outer| holds(outer, inner)))
}

/// Where the elements of an argument start. If there are gaps between them, also how many bytes they have.
///
/// # Safety
/// The address must lead to a whole descriptor.
pub unsafe fn section(header: usize) -> (usize, Option<isize>) {
    // SAFETY: the caller's promise, and the header says how many dimensions follow it.
    let (header, dimensions) = unsafe {
        let header = header as *const Header;
        (&*header, std::slice::from_raw_parts(header.add(1).cast::<Dimension>(), (*header).rank.into()))
    };
    let adjoins = |bytes: isize, it: &Dimension| {
        (it.extent == 1 || it.stride == bytes).then(|| bytes.wrapping_mul(it.extent))
    };
    let is_empty = dimensions.iter().any(|it| it.extent == 0);
    let size = header.element_size as isize;
    let has_gaps = !is_empty && dimensions.iter().try_fold(size, adjoins).is_none();
    (header.start, has_gaps.then(|| dimensions.iter().fold(size, |all, it| all.saturating_mul(it.extent))))
}
