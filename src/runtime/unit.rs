//! Takes in a translation unit's types, sites and variables when it is loaded. All of it is copied, so that
//! blocks keep their types after `dlclose`.

use crate::globals::{self, Locator};
use crate::index::Entry;
use crate::site::{Origin, Site, SiteId};
use crate::types::Registry;
use crate::{interpose, process};
use std::collections::BTreeMap;
use std::slice;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use typeart_layout::{DecodeError, Purpose, Record, Shape};

/// What the pass emits for a unit.
#[repr(C)]
struct Header {
    record: *const u8,
    /// Each type comes after the types of its members.
    types: *const *const u8,
    type_count: usize,
    /// One for each site, for the runtime to fill. The code passes them back.
    ids: *const AtomicU32,
    site_count: usize,
    variables: *const Variable,
    variable_count: usize,
}

#[repr(C)]
struct Variable {
    /// For a thread-local, its [`Locator`].
    address: usize,
    site: usize,
}

pub struct Units {
    pub types: Registry,
    /// The sites of each record, so that loading a library again takes no more room.
    sites: BTreeMap<Vec<u8>, Vec<(SiteId, usize)>>,
}

static UNITS: Mutex<Units> = Mutex::new(Units { types: Registry::new(), sites: BTreeMap::new() });

pub fn lock() -> MutexGuard<'static, Units> {
    UNITS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// # Safety
/// `start` must be a record that the pass emitted.
pub unsafe fn record_at<'a>(start: *const u8) -> Result<&'a [u8], DecodeError> {
    // SAFETY: a record starts with its header, which gives its length.
    unsafe { Ok(slice::from_raw_parts(start, Record::length(&*start.cast())?)) }
}

impl Header {
    /// # Safety
    /// Here and below: the header must be one that the pass emitted.
    unsafe fn variables<'a>(&self, sites: &'a [(SiteId, usize)]) -> impl Iterator<Item = Entry> + use<'a> {
        // SAFETY: the header gives the length of its array.
        let variables = unsafe { slice::from_raw_parts(self.variables, self.variable_count) };
        variables.iter().filter_map(|variable| {
            let &(site, size) = sites.get(variable.site)?;
            Some(Entry { start: variable.address, size, site })
        })
    }
}

fn locator(variable: &Entry) -> Option<Locator> {
    let is_thread_local = variable.site.site().origin.purpose == Purpose::ThreadLocal;
    // SAFETY: the pass gives a thread-local's locator in place of its address.
    is_thread_local.then(|| unsafe { std::mem::transmute::<usize, Locator>(variable.start) })
}

impl Units {
    /// Gives each site an id, which comes with its size.
    pub fn add_sites(&self, unit: typeart_layout::Unit) -> Vec<(SiteId, usize)> {
        let texts: &'static [String] = unit.texts.leak();
        let add = |site: &typeart_layout::Site| {
            let [file, function, name] =
                [site.file, site.function, site.name].map(|t| texts[t.0 as usize].as_str());
            let origin =
                Origin { purpose: site.purpose, file, function, line: site.line, column: site.column, name };
            let plain = Site::new(Box::leak(Box::new(origin)), self.types.get(site.ty));
            let signless = site.shape == Shape::Signless;
            let shape = if signless { Shape::Array } else { site.shape };
            let id = Site { shape, signless, header: site.header, ..plain }.add();
            (id.unwrap_or(SiteId::UNTYPED), site.bytes.unwrap_or(0) as usize)
        };
        unit.sites.iter().map(add).collect()
    }

    unsafe fn load(&mut self, header: &Header) -> Result<&[(SiteId, usize)], DecodeError> {
        // SAFETY: the header points to records.
        let bytes = unsafe { record_at(header.record)? };
        if !self.sites.contains_key(bytes) {
            // SAFETY: the header gives the length of its array.
            for &record in unsafe { slice::from_raw_parts(header.types, header.type_count) } {
                // SAFETY: as above.
                if let (Record::Type(ty), _) = Record::decode(unsafe { record_at(record)? })? {
                    self.types.add(ty);
                }
            }
            let (Record::Unit(unit), _) = Record::decode(bytes)? else {
                return Err(DecodeError::Damaged("a unit's header points to another kind of record"));
            };
            process::trace(format_args!(
                "unit {} with {} sites",
                unit.source.escape_debug(),
                unit.sites.len()
            ));
            let sites = self.add_sites(unit);
            self.sites.insert(bytes.to_vec(), sites);
        }
        Ok(&self.sites[bytes])
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_register_unit(header: &Header) {
    let _errno = process::KeepErrno::new();
    process::start();

    let mut units = lock();
    // SAFETY: only the pass emits calls of this function.
    let sites = match unsafe { units.load(header) } {
        Ok(sites) => sites,
        Err(error) => return process::warn(format_args!("part of this program is not tracked: {error}")),
    };
    // SAFETY: the header gives the length of its array.
    for (slot, (id, _)) in unsafe { slice::from_raw_parts(header.ids, header.site_count) }.iter().zip(sites) {
        slot.store(id.get(), Ordering::Release);
    }
    // SAFETY: as above.
    for variable in unsafe { header.variables(sites) }.filter(|variable| variable.site != SiteId::UNTYPED) {
        match locator(&variable) {
            Some(locator) => globals::add_thread_local(locator, variable.size, variable.site),
            None => globals::add(variable),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __typeart_unregister_unit(header: &Header) {
    // The program is never unloaded, and libraries' destructors may still ask about its variables.
    if header.variable_count == 0 || interpose::is_in_program(header.record.addr()) {
        return;
    }
    let units = lock();
    // SAFETY: only the pass emits calls of this function.
    let Some(sites) = unsafe { record_at(header.record) }.ok().and_then(|bytes| units.sites.get(bytes))
    else {
        return;
    };
    // SAFETY: as above.
    for variable in unsafe { header.variables(sites) } {
        match locator(&variable) {
            Some(locator) => globals::remove_thread_local(locator),
            None => globals::remove(variable),
        }
    }
}
