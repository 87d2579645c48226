//! The translation units that are loaded. All that they bring is copied, so that blocks keep their types after
//! `dlclose`.

use super::bounds::Declaration;
use super::{Origin, Registry, Site, SiteId};
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::log;
use foldhash::fast::FixedState;
use std::collections::{BTreeMap, HashMap};
use std::slice;
use typeart_layout::{DecodeError, Purpose, Record, Shape};
use xxhash_rust::xxh3::xxh3_128;

pub struct Units {
    pub types: Registry,
    /// The functions that the option `allocator` named, and whether any unit calls each.
    pub allocators: BTreeMap<&'static str, bool>,
    /// The sites of each record by its hash, so that loading a library again takes no more room.
    sites: BTreeMap<u128, Vec<SiteId>>,
}

const NO_UNITS: Units = Units { types: Registry::new(), allocators: BTreeMap::new(), sites: BTreeMap::new() };
static UNITS: Lock<Units> = Lock::new(Level::Units, NO_UNITS);

impl Default for Units {
    fn default() -> Self {
        NO_UNITS
    }
}

pub fn lock() -> Guard<'static, Units> {
    UNITS.lock()
}

/// # Safety
/// `start` must be a record that the pass emitted.
pub unsafe fn record_at<'a>(start: usize) -> Result<&'a [u8], DecodeError> {
    // SAFETY: a record starts with its header, which gives its length.
    unsafe { Ok(slice::from_raw_parts(start as *const u8, Record::length(&*(start as *const _))?)) }
}

impl Units {
    /// Gives each site an id. Remarks come last, and get none.
    pub fn add_sites(&mut self, unit: typeart_layout::Unit) -> Vec<SiteId> {
        let texts: &'static [String] = unit.texts.leak();
        let remarks = |purpose| unit.sites.iter().filter(move |site| site.purpose == purpose);
        let directories: BTreeMap<_, _> =
            remarks(Purpose::Directory).map(|it| (it.file.0, it.name)).collect();
        let mut spellings = HashMap::with_hasher(FixedState::default());
        spellings.extend(remarks(Purpose::Spelling).map(|it| (it.key(), &*texts[it.name.0 as usize])));
        for (purpose, is_used) in [(Purpose::UnusedAllocator, false), (Purpose::UsedAllocator, true)] {
            remarks(purpose)
                .for_each(|it| *self.allocators.entry(&texts[it.name.0 as usize]).or_default() |= is_used);
        }
        let declaration = |it: &typeart_layout::Site| Declaration {
            line: it.line,
            holder: self.types.get(it.ty).id,
            text: &texts[it.name.0 as usize],
        };
        let fortran = &*Vec::from_iter(remarks(Purpose::Fortran).map(declaration)).leak();
        let add = |site: &typeart_layout::Site| {
            let [file, function, name] =
                [site.file, site.function, site.name].map(|t| texts[t.0 as usize].as_str());
            let directory = directories.get(&site.file.0).map_or("", |name| &texts[name.0 as usize]);
            let &typeart_layout::Site { purpose, line, column, .. } = site;
            let spelling = spellings.get(&site.key()).map(|&text| (self.types.get(site.ty).id, text));
            let bytes = site.bytes.unwrap_or(0) as usize;
            let origin =
                Origin { purpose, file, directory, function, line, column, name, bytes, spelling, fortran };
            let plain = Site::new(Box::leak(Box::new(origin)), self.types.get(site.ty));
            let (signless, is_weak) = (site.shape == Shape::Signless, site.shape == Shape::Sized);
            let shape = if signless || is_weak { Shape::Array } else { site.shape };
            Site { shape, signless, is_weak, header: site.header, ..plain }.add().unwrap_or(SiteId::UNTYPED)
        };
        unit.sites.iter().take_while(|site| !site.purpose.is_remark()).map(add).collect()
    }

    /// The sites of a unit that has been loaded, by its encoded record.
    pub fn sites_of(&self, record: &[u8]) -> Option<&[SiteId]> {
        self.sites.get(&xxh3_128(record)).map(Vec::as_slice)
    }

    /// Takes in a unit's encoded record and those of its types. Returns each site's id.
    pub fn load<'a>(
        &mut self,
        bytes: &[u8],
        types: impl Iterator<Item = Result<&'a [u8], DecodeError>>,
    ) -> Result<&[SiteId], DecodeError> {
        let hash = xxh3_128(bytes);
        if !self.sites.contains_key(&hash) {
            for record in types {
                if let (Record::Type(ty), _) = Record::decode(record?)? {
                    self.types.add(ty);
                }
            }
            let (Record::Unit(unit), _) = Record::decode(bytes)? else {
                return Err(DecodeError::Damaged("a unit's header points to another kind of record"));
            };
            log::trace(format_args!("unit {} with {} sites", unit.source.escape_debug(), unit.sites.len()));
            let sites = self.add_sites(unit);
            self.sites.insert(hash, sites);
        }
        Ok(&self.sites[&hash])
    }
}
