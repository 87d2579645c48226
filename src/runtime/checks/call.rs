//! The one reader of checked calls. `typeart_layout::abi::frame` gives the form in which instrumented code hands one over.
//!
//! The name of a call's site is that of its function. It leads to the function's row in the API's table once, and the
//! row is then kept with the site.

use crate::index::Table;
use crate::model::{Origin, SiteId};
use std::cell::Cell;
use std::ptr::null_mut;
use std::slice;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use typeart_layout::abi::frame;
use typeart_layout::call::Api;

/// The position of an argument, from 0.
pub type Argument = usize;

/// What is particular to the checks of one API.
pub trait Checks: Sized {
    /// What its table says of a function.
    type Row: Sync + 'static;
    /// The way to its library, which the runtime does not link.
    type Library<'a>;

    /// `None` for a function that is not checked, or a namesake.
    fn row(origin: &'static Origin, arguments: usize, flags: u64) -> Option<Self::Row>;
    /// `symbols` has the address of each of the API's symbols, or null. `None` if calls go unchecked with this library.
    fn library<'a>(row: &Self::Row, symbols: &'a [usize]) -> Option<Self::Library<'a>>;
    fn enter(call: &Call<Self>);
    /// `caller` is the code after the call.
    fn leave(call: &Call<Self>, result: usize, caller: usize);
}

pub struct Call<'a, C: Checks> {
    pub row: &'static C::Row,
    pub library: C::Library<'a>,
    pub site: SiteId,
    /// Those of `frame`.
    pub flags: u64,
    pub arguments: &'a [usize],
    /// One word for each buffer, if the frame is `WITNESSED`.
    witnesses: *const usize,
    /// The pass may fill these, and they last from `enter` to `leave`.
    pub scratch: &'a [Cell<usize>; frame::SCRATCH_WORDS],
}

/// Enough for most programs, which so need no walk through the table.
static FIRST_ROWS: [AtomicPtr<()>; 1 << 16] = [const { AtomicPtr::new(null_mut()) }; _];
static ROWS: Table<AtomicPtr<()>> = Table::new();

#[inline(always)]
fn row_at<C: Checks>(site: SiteId, arguments: usize, flags: u64) -> Option<&'static C::Row> {
    #[cold]
    fn look_up<C: Checks>(
        site: SiteId,
        arguments: usize,
        flags: u64,
        slot: &AtomicPtr<()>,
    ) -> Option<&'static C::Row> {
        let row = Box::leak(Box::new(C::row(site.site().origin, arguments, flags)?));
        slot.store(std::ptr::from_mut(row).cast(), Release);
        Some(row)
    }
    let index = site.get() as usize;
    let slot = FIRST_ROWS.get(index).or_else(|| ROWS.get_or_map(index))?;
    // SAFETY: the pointer is null or a leaked row. It is one of this API, since no two have a function of one name.
    unsafe { slot.load(Acquire).cast::<C::Row>().as_ref() }
        .or_else(|| look_up::<C>(site, arguments, flags, slot))
}

/// # Safety
/// Here and below: `words` must be the address of a frame that instrumented code has filled.
#[inline(always)]
pub unsafe fn api_of(words: usize) -> Option<Api> {
    // SAFETY: the caller's promise.
    Api::of_shape(unsafe { *(words as *const u64).add(frame::SHAPE) })
}

impl<'a, C: Checks> Call<'a, C> {
    /// For a call that has come with no frame.
    #[inline(always)]
    pub fn relayed(
        row: &'static C::Row,
        library: C::Library<'a>,
        site: SiteId,
        flags: u64,
        arguments: &'a [usize],
        scratch: &'a [Cell<usize>; frame::SCRATCH_WORDS],
    ) -> Self {
        Self {
            row,
            library,
            site,
            flags: flags | frame::RELAYED,
            arguments,
            witnesses: std::ptr::null(),
            scratch,
        }
    }

    /// The begin and the end of the vector that a buffer is taken from, or zeros.
    ///
    /// # Safety
    /// The function's row must have so many buffers.
    #[inline(always)]
    pub unsafe fn vector(&self, buffer: usize, buffers: usize) -> [usize; 2] {
        if self.flags & frame::IN_VECTORS == 0 {
            return [0; 2];
        }
        // SAFETY: the caller's promise, and the flag's.
        unsafe { self.witnesses.add(buffers + 2 * buffer).cast::<[usize; 2]>().read() }
    }

    /// `None` if the call goes unchecked.
    #[inline(always)]
    pub unsafe fn read(words: usize) -> Option<Self> {
        let words = words as *const usize;
        // SAFETY: a frame has these words, and the unit's table of symbols starts with its length.
        unsafe {
            let (table, shape) =
                (*words.add(frame::LIBRARY) as *const usize, *words.add(frame::SHAPE) as u64);
            let (site, count) = (SiteId::passed(*words.add(frame::SITE) as u32), usize::from(shape as u8));
            let row = row_at::<C>(site, count, shape)?;
            Some(Self {
                row,
                library: C::library(row, slice::from_raw_parts(table.add(1), *table))?,
                site,
                flags: shape,
                arguments: slice::from_raw_parts(words.add(frame::ARGUMENTS), count),
                witnesses: words.add(frame::ARGUMENTS + count),
                scratch: &*words.add(frame::SCRATCH).cast(),
            })
        }
    }

    pub fn origin(&self) -> &'static Origin {
        self.site.site().origin
    }

    /// 0 for one that the call lacks.
    #[inline(always)]
    pub fn argument(&self, index: Argument) -> usize {
        self.arguments.get(index).copied().unwrap_or(0)
    }

    /// The site that tells what the pointer for a buffer points to.
    ///
    /// # Safety
    /// The function's row must have a buffer at this position.
    #[inline(always)]
    pub unsafe fn witness(&self, buffer: usize) -> Option<SiteId> {
        if self.flags & frame::WITNESSED == 0 {
            return None;
        }
        // SAFETY: the caller's promise, and the flag's.
        SiteId::from_low_bits(unsafe { *self.witnesses.add(buffer) } as u64)
    }

    /// What an argument points to. `None` if it is null.
    ///
    /// # Safety
    /// The function must take the address of a `T` there, which any bytes must be valid for.
    pub unsafe fn behind<T>(&self, index: Argument) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { self.element(index, 0) }
    }

    /// # Safety
    /// The same, for an array that reaches the position.
    pub unsafe fn element<T>(&self, index: Argument, position: usize) -> Option<T> {
        let array = self.argument(index) as *const T;
        // SAFETY: the library reads or writes the same memory.
        (!array.is_null()).then(|| unsafe { array.add(position).read_unaligned() })
    }
}

/// For a call that the runtime has made in the program's place: a function that only hands this thread the result.
pub fn returning(result: usize) -> usize {
    thread_local!(static RESULT: Cell<usize> = const { Cell::new(0) });
    extern "C" fn done() -> usize {
        RESULT.get()
    }
    RESULT.set(result);
    done as *const () as usize
}
