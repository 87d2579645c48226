//! Reads the header that a unit's constructor hands over.

use crate::index::Entry;
use crate::memory::globals::{self, Locator};
use crate::model::SiteId;
use crate::model::units::{self, record_at};
use crate::sys::allocator::{self, Releases};
use crate::sys::{elf, log};
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering};
use typeart_layout::Purpose;
use typeart_layout::entry::{UnitHeader, UnitVariable};

type Header = UnitHeader<usize>;

/// # Safety
/// Here and below: the header must be one that the compiler emitted.
unsafe fn variables<'a>(header: &Header, sites: &'a [SiteId]) -> impl Iterator<Item = Entry> + use<'a> {
    // SAFETY: the header gives the length of its array.
    let variables = unsafe {
        slice::from_raw_parts(header.variables as *const UnitVariable<usize>, header.variable_count)
    };
    variables.iter().filter_map(|variable| {
        let &site = sites.get(variable.site)?;
        Some(Entry { start: variable.address, size: site.site().origin.bytes, site })
    })
}

fn locator(variable: &Entry) -> Option<Locator> {
    let is_thread_local = variable.site.site().origin.purpose == Purpose::ThreadLocal;
    // SAFETY: the pass gives a thread-local's locator in place of its address.
    is_thread_local.then(|| unsafe { std::mem::transmute::<usize, Locator>(variable.start) })
}

/// A definition of `free` or `operator delete` has a site with its name, and with no place in the source.
fn defined_release(site: SiteId) -> Option<Releases> {
    let origin = Some(site.site().origin).filter(|it| it.purpose == Purpose::Free && it.file.is_empty())?;
    match origin.name {
        "free" => Some(Releases::Free),
        name => name.starts_with("operator delete").then_some(Releases::Delete),
    }
}

/// Gives the unit's sites their ids, and records its variables.
pub unsafe fn register(header: &Header) {
    let mut units = units::lock();
    // It would give out the ids of other types.
    if units.is_stand_in() {
        return;
    }
    // SAFETY: the header points to records, and gives the lengths of its arrays.
    let (record, types, ids) = unsafe {
        (
            record_at(header.record),
            slice::from_raw_parts(header.types as *const usize, header.type_count)
                .iter()
                .map(|&ty| record_at(ty)),
            slice::from_raw_parts(header.ids as *const AtomicU32, header.site_count),
        )
    };
    let sites = match record.and_then(|record| units.load(record, types)) {
        Ok(sites) => sites,
        Err(error) => return log::warn(format_args!("part of this program is not tracked: {error}")),
    };
    for (slot, id) in ids.iter().zip(sites) {
        slot.store(id.get(), Ordering::Release);
    }
    let releases = sites.iter().filter_map(|&site| defined_release(site));
    releases.filter(|_| elf::is_in_program(header.record)).for_each(allocator::reveal);
    // SAFETY: the caller's promise.
    for variable in unsafe { variables(header, sites) }.filter(|variable| variable.site != SiteId::UNTYPED) {
        match locator(&variable) {
            Some(locator) => globals::add_thread_local(locator, variable.size, variable.site),
            None => globals::add(variable),
        }
    }
}

/// Forgets the variables of a library that is unloaded.
pub unsafe fn unregister(header: &Header) {
    // The program is never unloaded, and libraries' destructors may still ask about its variables.
    if header.variable_count == 0 || elf::is_in_program(header.record) {
        return;
    }
    let units = units::lock();
    // SAFETY: the caller's promise.
    let Some(sites) = unsafe { record_at(header.record) }.ok().and_then(|bytes| units.sites_of(bytes)) else {
        return;
    };
    // SAFETY: as above.
    for variable in unsafe { variables(header, sites) } {
        match locator(&variable) {
            Some(locator) => globals::remove_thread_local(locator),
            None => globals::remove(variable),
        }
    }
}
