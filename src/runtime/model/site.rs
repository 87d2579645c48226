//! Sites by number. A site is a place in the source that allocates, frees or uses memory, with the type that it names.
//!
//! A block's record has room only for its size and a site's number. So whatever else is known about one block, such as
//! a wrapper's header or a type that came later, is kept in a *variant*: a copy of the site with that change, and with a
//! number of its own. Equal variants share their number.

use crate::index::SiteId;
use crate::index::{Table, Zeroed};
use crate::model::Type;
use crate::model::bounds::{Bounds, Declaration};
use crate::model::label::Label;
use crate::sys::log;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::{cell::UnsafeCell, mem::MaybeUninit, ptr};
use typeart_layout::{Purpose, Shape, Space, is_in_container};

/// A place in the source. Its texts may be empty.
#[derive(Debug)]
pub struct Origin {
    pub purpose: Purpose,
    pub file: &'static str,
    /// The compile directory, which a relative `file` starts from.
    pub directory: &'static str,
    pub function: &'static str,
    pub line: u32,
    pub column: u32,
    /// The variable that holds or receives the memory, or the function that is called.
    pub name: &'static str,
    /// The size of a variable, or 0 if the source does not fix it.
    pub bytes: usize,
    /// The id of the type that the site has here, and how the source spells that, if it differs from its name.
    pub spelling: Option<(i32, &'static str)>,
    /// Those of its unit. Empty unless that is Fortran.
    pub fortran: &'static [Declaration],
}

impl Origin {
    pub const fn nowhere(purpose: Purpose) -> Self {
        Self {
            purpose,
            file: "",
            directory: "",
            function: "",
            line: 0,
            column: 0,
            name: "",
            bytes: 0,
            spelling: None,
            fortran: &[],
        }
    }
}

/// The bytes of a block that a wrapper has added around what its caller asked for: a size header, ghost cells or
/// padding. They are inside the block's bounds, and have no type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Margins {
    pub before: u32,
    pub after: u32,
}

impl Margins {
    pub const NONE: Self = Self { before: 0, after: 0 };
}

#[derive(Clone, Copy)]
pub struct Site {
    pub origin: &'static Origin,
    pub ty: &'static Type,
    pub shape: Shape,
    /// Its integers match those of either sign.
    pub signless: bool,
    /// The block may well hold something other than its type, so only `strict` holds a call against that.
    pub is_weak: bool,
    pub space: Space,
    /// Bytes before the first element that are not the program's to use, such as the cookie of `new[]`.
    pub header: u32,
    pub margins: Margins,
    /// Unknown memory that the program may use can start right at the block's end.
    pub is_abutted: bool,
    /// Ranges were registered inside the block.
    pub has_ranges: bool,
    /// For a range: the site of the local variable that it lies in.
    pub parent: Option<SiteId>,
    /// For a block that a container has allocated: the site of the user's call into that.
    pub owner: Option<SiteId>,
    /// For a block that Fortran has allocated.
    pub bounds: Bounds,
    pub label: Option<Label>,
    /// Tells apart the sites of explicit callbacks, which have no origin.
    pub caller: usize,
}

impl Site {
    pub const fn new(origin: &'static Origin, ty: &'static Type) -> Self {
        Self {
            origin,
            ty,
            shape: Shape::Array,
            signless: false,
            is_weak: false,
            space: Space::Host,
            header: 0,
            margins: Margins::NONE,
            is_abutted: false,
            has_ranges: false,
            parent: None,
            owner: None,
            bounds: Bounds::Unknown,
            label: None,
            caller: 0,
        }
    }

    /// Whether the elements fill the whole block.
    #[inline(always)]
    pub fn fills_block(&self) -> bool {
        self.header == 0 && self.margins == Margins::NONE
    }

    fn key(&self) -> impl std::hash::Hash + Eq {
        let Self {
            origin,
            ty,
            shape,
            signless,
            is_weak,
            space,
            header,
            margins,
            is_abutted,
            has_ranges,
            parent,
            owner,
            bounds,
            label,
            caller,
        } = *self;
        let flags = [signless, is_weak, is_abutted, has_ranges];
        let label = label.map(ptr::from_ref);
        (
            ptr::from_ref(origin),
            ty.id,
            shape,
            space,
            header,
            margins,
            flags,
            parent,
            owner,
            bounds,
            label,
            caller,
        )
    }

    /// The one id of a variant. `None` if there is no room for another.
    pub fn intern(self) -> Option<SiteId> {
        const BUCKETS: usize = 1 << 18;
        const PROBES: usize = 64;
        static VARIANTS: Table<AtomicU32> = Table::new();

        let hash = foldhash::quality::FixedState::default().hash_one(self.key()) as usize;
        for probe in 0..PROBES {
            let bucket = VARIANTS.get_or_map(hash.wrapping_add(probe) % BUCKETS)?;
            if bucket.load(Acquire) == 0 {
                // If another thread takes the bucket first, this id stays unused.
                let _ = bucket.compare_exchange(0, self.add()?.get(), AcqRel, Acquire);
            }
            let id = SiteId::from_low_bits(bucket.load(Acquire).into())?;
            if id.site().key() == self.key() {
                return Some(id);
            }
        }
        None
    }

    /// A new id.
    pub fn add(self) -> Option<SiteId> {
        let Ok(id) = NEXT.fetch_update(Relaxed, Relaxed, |id| (id < 1 << SiteId::BITS).then_some(id + 1))
        else {
            log::out_of_room();
            return None;
        };
        let slot = FIRST_SITES.get(id as usize).or_else(|| SITES.get_or_map(id as usize))?;
        // SAFETY: the counter gave this slot to this call alone, and nothing reads it until it is ready.
        unsafe { (*slot.site.get()).write(self) };
        slot.return_address.store(self.caller, Relaxed);
        slot.ready.store(true, Release);
        SiteId::from_low_bits(id.into())
    }
}

/// After so many calls in a row that tell the runtime nothing, a site is muted.
const PATIENCE: u32 = 1024;
const ALWAYS_HEARD: u32 = u32::MAX;

struct Slot {
    site: UnsafeCell<MaybeUninit<Site>>,
    ready: AtomicBool,
    /// Set once the site's variable has been seen to hold other types than its own.
    reused: AtomicBool,
    /// Set once the program has kept a pointer of another type into the site's variable.
    mixed: AtomicBool,
    /// For a site that may be muted: how often in a row it has told the runtime nothing, or [`ALWAYS_HEARD`].
    idle: AtomicU32,
    /// Set once the site's variable has been seen to hold a stack.
    hidden: AtomicBool,
    return_address: AtomicUsize,
}

// SAFETY: `site` is written once, before `ready`, and only read after it.
unsafe impl Sync for Slot {}
// SAFETY: a zeroed slot is one that is not ready.
unsafe impl Zeroed for Slot {}

impl Slot {
    #[inline(always)]
    fn site(&self) -> Option<&Site> {
        // SAFETY: a ready slot is initialised and never written again.
        self.ready.load(Acquire).then(|| unsafe { (*self.site.get()).assume_init_ref() })
    }
}

/// Enough for most programs, which so need no mapping for their sites.
// SAFETY: as above.
static FIRST_SITES: [Slot; 1 << 16] = unsafe { std::mem::zeroed() };
static SITES: Table<Slot> = Table::new();
static NEXT: AtomicU32 = AtomicU32::new(SiteId::UNTYPED.get() + 1);
static UNTYPED: Site = Site::new(&Origin::nowhere(Purpose::Heap), Type::bytes());

impl SiteId {
    #[inline(always)]
    fn slot(self) -> Option<&'static Slot> {
        FIRST_SITES.get(self.get() as usize).or_else(|| SITES.get(self.get() as usize))
    }

    /// [`Self::site`], where that takes no walk through a table.
    #[inline(always)]
    pub fn first_site(self) -> Option<&'static Site> {
        FIRST_SITES.get(self.get() as usize)?.site()
    }

    #[inline]
    pub fn site(self) -> &'static Site {
        self.site_and_reuse().0
    }

    /// The site, and whether [`Self::mark_reused`] was called.
    #[inline(always)]
    pub fn site_and_reuse(self) -> (&'static Site, bool) {
        let known = self.slot().and_then(|slot| Some((slot.site()?, slot.reused.load(Relaxed))));
        known.unwrap_or((&UNTYPED, false))
    }

    /// This site with a change.
    #[inline(never)]
    pub fn variant(self, change: impl FnOnce(&mut Site)) -> Option<Self> {
        let mut site = *self.site();
        change(&mut site);
        if site.key() == self.site().key() {
            return Some(self);
        }
        let variant = site.intern()?;
        variant.note_caller(self.slot().map_or(0, |slot| slot.return_address.load(Relaxed)));
        Some(variant)
    }

    /// This site, weakly of another's type. A `realloc` in a wrapper asks for it at every call.
    #[inline]
    pub fn with_type_of(self, other: Self) -> Option<Self> {
        static ANSWERS: Answers = Answers::new();
        ANSWERS.get(self, other, || {
            self.variant(|site| {
                (site.ty, site.shape, site.is_weak) = (other.site().ty, other.site().shape, true)
            })
        })
    }

    /// This site with an owner, if it is in a container and has none.
    #[inline]
    pub fn owned_by(self, owner: Self) -> Option<Self> {
        static ANSWERS: Answers = Answers::new();
        ANSWERS.get(self, owner, || {
            self.variant(|site| {
                site.owner = site.owner.or(is_in_container(site.origin.function).then_some(owner))
            })
        })
    }

    /// This site, for a block that turned out to hold other types in any part of it.
    pub fn as_bytes(self) -> Self {
        let untype = |site: &mut Site| {
            (site.ty, site.shape, site.header, site.margins) = (Type::bytes(), Shape::Array, 0, Margins::NONE)
        };
        self.variant(untype).unwrap_or(Self::UNTYPED)
    }

    /// Makes every instance of a local or global variable bytes.
    pub fn mark_reused(self) {
        self.slot().inspect(|slot| slot.reused.store(true, Relaxed));
    }

    /// Makes the type of every instance of a local or global variable weak evidence.
    pub fn mark_mixed(self) {
        self.slot().inspect(|slot| slot.mixed.store(true, Relaxed));
    }

    /// Whether the site's type is only weak evidence of what its memory holds.
    #[inline(always)]
    pub fn is_weak(self) -> bool {
        self.slot()
            .is_some_and(|slot| slot.mixed.load(Relaxed) || slot.site().is_some_and(|site| site.is_weak))
    }

    /// Counts a call from this site, and returns whether the site has long been of no use and may be muted.
    #[inline]
    pub fn tires(self, was_useful: bool) -> bool {
        let Some(idle) = self.slot().map(|slot| &slot.idle) else { return true };
        match idle.load(Relaxed) {
            ALWAYS_HEARD => false,
            count => {
                let next = if was_useful { 0 } else { count + 1 };
                // A needless store would take the line away from other threads.
                next != count
                    && idle.compare_exchange(count, next, Relaxed, Relaxed).is_ok()
                    && next >= PATIENCE
            }
        }
    }

    /// Whether [`Self::tires`] has last said so.
    #[inline(always)]
    pub fn is_tired(self) -> bool {
        self.slot().is_none_or(|slot| (PATIENCE..ALWAYS_HEARD).contains(&slot.idle.load(Relaxed)))
    }

    /// From now on the site never [`Self::tires`].
    #[inline]
    pub fn keep_hearing(self) {
        if let Some(slot) = self.slot().filter(|slot| slot.idle.load(Relaxed) != ALWAYS_HEARD) {
            slot.idle.store(ALWAYS_HEARD, Relaxed);
        }
    }

    /// Makes every instance of a local or global variable unknown.
    pub fn hide(self) {
        self.slot().inspect(|slot| slot.hidden.store(true, Relaxed));
    }

    pub fn is_hidden(self) -> bool {
        self.slot().is_some_and(|slot| slot.hidden.load(Relaxed))
    }

    #[inline(always)]
    pub fn note_caller(self, return_address: usize) {
        if let Some(slot) = self.slot()
            && slot.return_address.load(Relaxed) == 0
        {
            slot.return_address.store(return_address, Relaxed);
        }
    }

    /// The code after the site's call. A variable has no call, so the address of its origin stands in.
    pub fn return_address(self) -> usize {
        let noted = self.slot().map(|slot| slot.return_address.load(Relaxed)).filter(|&address| address != 0);
        noted.unwrap_or(ptr::from_ref(self.site().origin).addr())
    }

    pub fn with_return_address(address: usize) -> Option<Self> {
        let ids = (0..NEXT.load(Relaxed)).rev().filter_map(|id| Self::from_low_bits(id.into()));
        ids.into_iter().find(|id| id.return_address() == address)
    }
}

/// A cache of the variants that pairs of sites lead to.
struct Answers([AtomicU64; Self::PLACES as usize]);

impl Answers {
    const PLACES: u32 = 1 << 10;

    const fn new() -> Self {
        Self([const { AtomicU64::new(0) }; _])
    }

    #[inline(always)]
    fn get(&self, site: SiteId, other: SiteId, work_out: impl FnOnce() -> Option<SiteId>) -> Option<SiteId> {
        // An entry omits the low bits of `other`. They follow from its position and `site`, so a match is exact.
        let place = &self.0[((site.get().wrapping_mul(37) ^ other.get()) % Self::PLACES) as usize];
        let question = u64::from(other.get() / Self::PLACES) << SiteId::BITS | u64::from(site.get());
        let known = place.load(Acquire);
        if known >> SiteId::BITS == question {
            return SiteId::from_low_bits(known);
        }
        let answer = work_out()?;
        place.store(question << SiteId::BITS | u64::from(answer.get()), Release);
        Some(answer)
    }
}
