//! From a datatype's handle to its layout.
//!
//! MPI is asked how a datatype was made when it is first used, so it does not matter who made it. The answer
//! is kept until an attribute on the datatype is deleted, which MPI does before it reuses the handle. An MPI
//! that ends and starts anew, as between sessions, reuses handles without that.

use super::abi::DATATYPE_NULL;
use super::constructor::{self, Combiner};
use super::library::{DeletionHook, Handle, Library, out};
use super::predefined;
use crate::matcher::{Class, Layout, Part, Run};
use crate::sys::lock::{Guard, Level, Lock};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::sync::{Arc, OnceLock};
use typeart_layout::mpi::Symbol::*;

/// How many derived datatypes one may be made of. Open MPI hands out a copy for each use of one.
const MAX_PARTS: usize = 1 << 20;

#[derive(Clone)]
pub struct Datatype {
    /// `None` if it cannot be checked.
    pub layout: Option<Arc<Layout>>,
    pub extent: i64,
    pub name: &'static str,
}

impl Datatype {
    pub fn part(&self, offset: i64, count: i64) -> Option<Part> {
        Some(Part { offset, count, stride: self.extent, item: self.layout.clone()? })
    }

    #[inline]
    pub fn run(&self, offset: i64, count: i64) -> Option<Run<'_>> {
        Some(Run { offset, count, stride: self.extent, item: self.layout.as_deref()? })
    }
}

const SLOTS: usize = 512;
/// An open-addressed table that only grows. An MPI has fewer than 100 predefined datatypes.
static PREDEFINED: [OnceLock<(Handle, Datatype)>; SLOTS] = [const { OnceLock::new() }; _];

type Derived = BTreeMap<Handle, Datatype>;
static DERIVED: Lock<Derived> = Lock::new(Level::Datatypes, BTreeMap::new());

/// Its holder does not call MPI.
fn lock() -> Guard<'static, Derived> {
    DERIVED.lock()
}

static ON_DELETION: DeletionHook = DeletionHook::new(PMPI_Type_create_keyval, PMPI_Type_set_attr, deleted);

extern "C" fn deleted(_: i64, _: c_int, handle: i64) -> c_int {
    lock().remove(&Handle(handle));
    0
}

/// Only the handles of named datatypes outlast MPI's end.
pub fn forget_all() {
    ON_DELETION.forget_keyval();
    lock().clear();
}

#[inline]
fn slots(handle: Handle) -> impl Iterator<Item = &'static OnceLock<(Handle, Datatype)>> {
    let first = (handle.0 as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOTS.ilog2());
    (first..first + SLOTS).map(|index| &PREDEFINED[index % SLOTS])
}

/// `None` if asking about the handle would raise an error.
#[inline(always)]
pub fn of(library: Library, handle: Handle) -> Option<Cow<'static, Datatype>> {
    known_predefined(handle).map(Cow::Borrowed).or_else(|| find(library, handle).map(Cow::Owned))
}

/// A named datatype that [`find`] has been asked about.
#[inline(always)]
pub fn known_predefined(handle: Handle) -> Option<&'static Datatype> {
    slots(handle).map_while(OnceLock::get).find(|entry| entry.0 == handle).map(|entry| &entry.1)
}

#[inline(never)]
fn find(library: Library, handle: Handle) -> Option<Datatype> {
    if let Some(known) = lock().get(&handle) {
        return Some(known.clone());
    }
    if !library.is_valid(handle, DATATYPE_NULL) || !library.is_usable() {
        return None;
    }
    let mut decoder = Decoder { library, done: BTreeMap::new(), borrowed: Vec::new() };
    let decoded = decoder.decode(handle);
    for mut part in decoder.borrowed {
        // SAFETY: `MPI_Type_get_contents` gave out this reference. An `int` handle is the low half of the word.
        unsafe { library.call(PMPI_Type_free, [out(&mut part.0)]) };
    }
    let datatype = decoded.unwrap_or(Datatype { layout: None, extent: 0, name: "" });
    let is_kept = match envelope(library, handle)?.0 {
        Some(combiner) if combiner.is_predefined() => combiner != Combiner::Named,
        // SAFETY: the program is about to use the datatype.
        _ => unsafe { ON_DELETION.attach(library, handle, handle.0) }.is_some(),
    };
    if is_kept {
        lock().insert(handle, datatype.clone());
    }
    Some(datatype)
}

/// The combiner, and how many integers, addresses, large counts and datatypes the constructor took.
fn envelope(library: Library, Handle(handle): Handle) -> Option<(Option<Combiner>, [usize; 4])> {
    let (mut counts, mut combiner) = ([0usize; 4], 0);
    let [integers, addresses, large, datatypes] = counts.each_mut().map(out);
    // SAFETY: these are the functions' arguments; an `int` fills the low half of a zeroed count. Where both
    // functions exist, the older one raises an error for a datatype with large counts.
    unsafe {
        match library.has(PMPI_Type_get_envelope_c) {
            true => library.call(
                PMPI_Type_get_envelope_c,
                [handle, integers, addresses, large, datatypes, out(&mut combiner)],
            ),
            false => library
                .call(PMPI_Type_get_envelope, [handle, integers, addresses, datatypes, out(&mut combiner)]),
        }?;
    }
    Some((library.abi.combiner(combiner), counts))
}

/// A derived datatype whose parts are being decoded.
struct Pending {
    handle: Handle,
    combiner: Combiner,
    numbers: Vec<i64>,
    parts: Vec<Handle>,
    decoded: Vec<Datatype>,
}

struct Decoder<'a> {
    library: Library<'a>,
    done: BTreeMap<Handle, Datatype>,
    /// Freed only at the end, so that no handle in `done` is reused.
    borrowed: Vec<Handle>,
}

impl Decoder<'_> {
    /// Keeps its own stack, since datatypes may nest deeper than a thread's stack allows.
    fn decode(&mut self, root: Handle) -> Option<Datatype> {
        let mut stack: Vec<Pending> = Vec::new();
        let mut next = root;
        loop {
            let mut finished = known_predefined(next).or(self.done.get(&next)).cloned();
            if finished.is_none() {
                match envelope(self.library, next)? {
                    (Some(combiner), _) if combiner.is_predefined() => {
                        finished = Some(self.predefined(next, combiner)?)
                    }
                    (combiner, counts) => stack.push(self.open(next, combiner?, counts)?),
                }
            }
            next = loop {
                let Some(top) = stack.last_mut() else { return finished };
                top.decoded.extend(finished.take());
                match top.parts.get(top.decoded.len()) {
                    Some(&part) => break part,
                    None => finished = Some(self.close(stack.pop()?)?),
                }
            };
        }
    }

    /// The extent, and the range of the bytes with data.
    fn bounds(&self, Handle(handle): Handle) -> Option<(i64, i64, i64)> {
        let [mut lower, mut extent, mut low, mut size] = [0i64; 4];
        // SAFETY: both take a datatype and the places for two `MPI_Aint`.
        unsafe {
            self.library.call(PMPI_Type_get_extent, [handle, out(&mut lower), out(&mut extent)])?;
            self.library.call(PMPI_Type_get_true_extent, [handle, out(&mut low), out(&mut size)])?;
        }
        Some((extent, low, low.checked_add(size)?))
    }

    fn predefined(&self, handle: Handle, combiner: Combiner) -> Option<Datatype> {
        let (extent, _, size) = self.bounds(handle)?;
        let with = |name, layout: Option<Layout>| Datatype { layout: layout.map(Arc::new), extent, name };
        let fortran = |class, count, name| Some(with(name, predefined::scalars(class, count, size, name)));
        match combiner {
            Combiner::Real => return fortran(Class::Float, 1, "a Fortran real"),
            Combiner::Complex => return fortran(Class::Float, 2, "a Fortran complex"),
            Combiner::Integer => return fortran(Class::Signed, 1, "a Fortran integer"),
            _ => {}
        }
        let (mut text, mut length) = ([0u8; 1024], 0);
        // SAFETY: the buffer is longer than any `MPI_MAX_OBJECT_NAME`.
        unsafe {
            self.library.call(PMPI_Type_get_name, [handle.0, out(&mut text), out::<c_int>(&mut length)])
        }?;
        let name: &str = CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned().leak();
        let datatype = with(name, predefined::layout(name, size));
        // The lock keeps a `fork` from finding a slot half filled.
        if let Some(_lock) = DERIVED.lock_if_safe() {
            slots(handle).find(|slot| slot.get_or_init(|| (handle, datatype.clone())).0 == handle);
        }
        Some(datatype)
    }

    fn open(&mut self, handle: Handle, combiner: Combiner, counts: [usize; 4]) -> Option<Pending> {
        if self.borrowed.len() > MAX_PARTS {
            return None;
        }
        let (library, [ni, na, nl, nd]) = (self.library, counts.map(|count| count as i64));
        let mut integers: Vec<c_int> = zeroed(counts[0])?;
        let mut wide: [Vec<i64>; 3] = [zeroed(counts[1])?, zeroed(counts[2])?, zeroed(counts[3])?];
        let (i, [a, l, d]) =
            (integers.as_mut_ptr() as i64, wide.each_mut().map(|list| list.as_mut_ptr() as i64));
        // SAFETY: the arrays have the lengths that the envelope gave, and MPI fills them.
        let parts: Vec<Handle> = unsafe {
            match library.has(PMPI_Type_get_envelope_c) {
                true => library.call(PMPI_Type_get_contents_c, [handle.0, ni, na, nl, nd, i, a, l, d]),
                false => library.call(PMPI_Type_get_contents, [handle.0, ni, na, nd, i, a, d]),
            }?;
            (0..counts[3]).map(|index| library.handle_at(d, index)).collect()
        };
        let is_derived = |&part: &Handle| {
            known_predefined(part).is_none()
                && envelope(library, part).and_then(|it| it.0).is_some_and(|it| !it.is_predefined())
        };
        let valid = |part: &Handle| library.is_valid(*part, DATATYPE_NULL);
        self.borrowed.extend(parts.iter().copied().filter(valid).filter(is_derived));
        // The three lists restore the order of the constructor's arguments, but for arrays of large sizes.
        let mut numbers: Vec<i64> = integers.iter().map(|&integer| integer.into()).collect();
        let before = match combiner {
            Combiner::Subarray => 1,
            Combiner::Darray => 3,
            _ => numbers.len(),
        };
        let before = before.min(numbers.len());
        numbers.splice(before..before, wide[..2].concat());
        parts.iter().all(valid).then_some(Pending { handle, combiner, numbers, parts, decoded: Vec::new() })
    }

    fn close(&mut self, pending: Pending) -> Option<Datatype> {
        let (extent, low, high) = self.bounds(pending.handle)?;
        // Where MPI and this reading of the standard disagree, MPI is the one that touches the memory.
        let agrees = |layout: &Arc<Layout>| {
            let run = Run::once(0, layout);
            run.is_empty() || (low <= run.span().0 && run.span().1 <= high)
        };
        let layout =
            constructor::layout(self.library.abi, pending.combiner, &pending.numbers, &pending.decoded);
        let name = match (pending.combiner, pending.decoded.first()) {
            (Combiner::Dup, Some(original)) => original.name,
            (combiner, _) => combiner.description(),
        };
        let datatype = Datatype { layout: layout.filter(agrees), extent, name };
        self.done.insert(pending.handle, datatype.clone());
        Some(datatype)
    }
}

/// `None` where there is no room. The list has an address even if it is empty, as MPI may insist.
fn zeroed<T: Default + Clone>(length: usize) -> Option<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(length.max(1)).ok()?;
    list.resize(length, T::default());
    Some(list)
}
