//! Remembers the correct buffers whose verdict holds for any count and any element of their block.
//!
//! That is so for a row of scalars, in an array of scalars of that size or of bytes, behind a pointer to such scalars or
//! none. It is also so for a row of `MPI_BYTE` in anything. Then only the sites and the datatype decide, and the next check
//! needs no more than the bounds. A site may later become weak or bytes, which never turns a correct buffer into a faulty one.

use super::layout::{Class, Run, Scalar};
use super::witness;
use crate::index::Entry;
use crate::memory::Block;
use crate::model::{SiteId, Type};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::Shape;
use typeart_layout::ledger::mix;

/// Each is a hash, with the size of an element in its lowest byte. A collision could only hide a fault.
static KNOWN: [AtomicU64; 1 << 9] = [const { AtomicU64::new(0) }; _];

#[derive(Clone, Copy)]
pub struct Routine(u64);

impl Routine {
    /// `datatype` is any number that will always stand for the same one.
    #[inline(always)]
    pub fn new(record: Entry, witness: Option<SiteId>, datatype: i64) -> Self {
        let sites = u64::from(record.site.get()) << 32 | u64::from(witness.map_or(0, SiteId::get));
        Self(mix(sites, datatype as u64) << u8::BITS)
    }

    #[inline(always)]
    fn slot(self) -> &'static AtomicU64 {
        &KNOWN[(self.0 >> (u64::BITS - KNOWN.len().ilog2())) as usize]
    }

    /// Where so many elements end, if such a buffer has been noted, and they are elements of the record around the address.
    #[inline(always)]
    pub fn end_of(self, record: Entry, address: usize, count: i64) -> Option<usize> {
        let size = Some((self.slot().load(Relaxed) ^ self.0) as usize)
            .filter(|size| (1..=u8::MAX.into()).contains(size))?;
        let end = address.checked_add(usize::try_from(count).ok()?.checked_mul(size)?)?;
        // The size is a power of two.
        (address < end && end <= record.end() && (address - record.start) & (size - 1) == 0).then_some(end)
    }

    /// For a buffer that has been found correct.
    #[inline(always)]
    pub fn note(
        address: usize,
        record: Entry,
        witness: Option<SiteId>,
        datatype: i64,
        run: Run,
    ) -> Option<()> {
        let is_alike = |ty: &'static Type| {
            !ty.is_record()
                && (ty.is_bytes()
                    || ty.is_raw_storage()
                    || Scalar::of(ty).is_some_and(|it| it.size == run.stride))
        };
        // A presumed type is firm only in its first element, so a verdict there holds for all the others.
        let speaks_for_all =
            |shape| shape == Shape::Array || (shape == Shape::Presumed && address == record.start);
        let site = Some(record.site.site()).filter(|it| it.header == 0)?;
        let size = u8::try_from(run.stride).ok().filter(|it| it.is_power_of_two())?;
        let is_scalar =
            run.item.uniform && run.item.dense && (run.item.low, run.item.high) == (0, run.stride);
        let witness = witness::site_of(address, witness);
        let holds = match run.item.first.1.class {
            _ if !is_scalar => false,
            Class::Byte => witness.is_none_or(|it| it.site().shape != Shape::Owning),
            // A wrapper's margins may hold anything.
            _ => {
                speaks_for_all(site.shape)
                    && site.margins.before.is_multiple_of(size.into())
                    && is_alike(site.ty)
                    && Block::of(record).ty.is(site.ty)
                    && witness.is_none_or(|it| is_alike(it.site().ty))
            }
        };
        let routine = Self::new(record, witness, datatype);
        holds.then(|| routine.slot().store(routine.0 | u64::from(size), Relaxed))
    }
}
