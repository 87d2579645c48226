//! From an address of code to its functions and lines. What has been read is kept for the next report.

use super::image::{Image, path_of};
use super::names;
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, LittleEndian};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use typeart_layout::finding::Location;
use typeart_layout::ledger::Object;

type Bytes = gimli::EndianSlice<'static, LittleEndian>;

/// A function that is under way. Its name is never empty.
#[derive(Clone, PartialEq)]
pub struct Frame {
    pub at: Location,
    /// False if the name is only an offset into a file.
    pub is_named: bool,
    /// It stands for all of a system's library, and has the name of that.
    pub is_system: bool,
}

/// What is known about one loaded object.
#[derive(Default)]
pub struct Module {
    path: PathBuf,
    is_system: bool,
    /// The object's own file comes first. All stay mapped, since `debug` borrows from them.
    images: Vec<&'static Image>,
    debug: Option<Context<Bytes>>,
    package: Option<DwarfPackage<Bytes>>,
    /// A split unit leaves its compile directory to its skeleton. By the id of the two.
    split_directories: BTreeMap<u64, Bytes>,
    frames: BTreeMap<u64, Vec<Frame>>,
}

fn section(image: &'static Image, name: Option<&str>) -> gimli::Result<Bytes> {
    Ok(Bytes::new(name.and_then(|name| image.section(name)).unwrap_or_default(), LittleEndian))
}

/// The other sections describe variables, types and macros, and may take long to unpack.
fn is_needed(section: &&str) -> bool {
    !["_loc", "_mac", "_names", "_types"].iter().any(|it| section.contains(it))
}

impl Module {
    fn keep(&mut self, image: Image) -> &'static Image {
        let image = Box::leak(Box::new(image));
        self.images.push(image);
        image
    }

    /// `other_path` may still lead to an object that has been removed or replaced.
    pub fn open(object: &Object, other_path: Option<&Path>) -> Self {
        let (path, is_system) = (path_of(&object.path), names::is_system_library(&object.path));
        let mut module = Self { path: path.into(), is_system, ..Self::default() };
        let mut paths = [path].into_iter().chain(other_path).filter(|_| !is_system);
        let Some(own) = paths.find_map(|path| Image::of(object, path)).map(|image| module.keep(image)) else {
            return module;
        };
        let separate = if own.has(".debug_info") { None } else { own.debug_file() };
        let described = separate.map_or(own, |image| module.keep(image));
        module.debug = Dwarf::load(|id| section(described, Some(id.name()).filter(is_needed)))
            .and_then(Context::from_dwarf)
            .ok();
        let mut package = own.path.clone().into_os_string();
        package.push(".dwp");
        module.package = Image::open(package.into()).and_then(|image| {
            let image = module.keep(image);
            DwarfPackage::load(|id| section(image, id.dwo_name()), Bytes::new(&[], LittleEndian)).ok()
        });
        module
    }

    /// The rest of a unit that was compiled with `-gsplit-dwarf`.
    fn split_unit(&mut self, wanted: &SplitDwarfLoad<Bytes>) -> Option<Dwarf<Bytes>> {
        self.split_directories.extend(wanted.comp_dir.map(|directory| (wanted.dwo_id.0, directory)));
        if let Some(Ok(Some(unit))) =
            self.package.as_ref().map(|it| it.find_cu(wanted.dwo_id, &wanted.parent))
        {
            return Some(unit);
        }
        let path = path_of(wanted.comp_dir.map_or(&[], |it| it.slice())).join(path_of(wanted.path?.slice()));
        let image = self.keep(Image::open(path)?);
        let mut dwarf = Dwarf::load(|id| section(image, id.dwo_name())).ok()?;
        let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
        dwarf.make_dwo(&wanted.parent);
        (unit.dwo_id == Some(wanted.dwo_id)).then_some(dwarf)
    }

    fn complete<L: LookupContinuation<Buf = Bytes>>(&mut self, mut lookup: LookupResult<L>) -> L::Output {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.split_unit(&load).map(Arc::new))
                }
            }
        }
    }

    /// Innermost first, with the functions' names as the file has them.
    fn described(&mut self, debug: &Context<Bytes>, address: u64) -> Option<Vec<Location>> {
        let mut frames = self.complete(debug.find_frames(address)).ok()?;
        // A split unit may be missing, and its skeleton still has lines.
        let unit = self.complete(debug.find_dwarf_and_unit(address))?;
        let directory = unit.comp_dir.or_else(|| self.split_directories.get(&unit.dwo_id?.0).copied());
        let directory = directory.map(|it| it.to_string_lossy()).unwrap_or_default();
        let mut found = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let function = frame.function.map(|it| it.name.to_string_lossy().into()).unwrap_or_default();
            let (path, line, column) =
                frame.location.map_or((None, None, None), |it| (it.file, it.line, it.column));
            let path = path.unwrap_or_default();
            let relative = path
                .strip_prefix(&*directory)
                .filter(|_| !directory.is_empty())
                .and_then(|it| it.strip_prefix('/'));
            found.push(Location {
                file: relative.unwrap_or(path).into(),
                directory: relative.map(|_| directory.to_string()).unwrap_or_default(),
                line: line.unwrap_or(0),
                column: column.unwrap_or(0),
                function,
            });
        }
        Some(found)
    }

    fn look_up(&mut self, address: u64) -> Vec<Frame> {
        if self.images.iter().any(|image| image.is_overwritten()) {
            (self.images, self.debug, self.package) = Default::default();
        }
        let debug = self.debug.take();
        let mut found = debug.as_ref().and_then(|debug| self.described(debug, address)).unwrap_or_default();
        self.debug = debug;
        let mut outermost = found.pop().unwrap_or_default();
        if !names::is_mangled(&outermost.function) {
            // Line tables alone name a function without its scope.
            let symbol = self.images.iter().take(2).find_map(|image| image.function_at(address));
            let is_better = |symbol: &String| outermost.function.is_empty() || names::is_mangled(symbol);
            let symbol = symbol.map(|it| String::from_utf8_lossy(it).into_owned()).filter(is_better);
            outermost.function = symbol.unwrap_or(outermost.function);
        }
        let frame = |at: Location| {
            let (name, file) =
                (names::demangle(&at.function), self.path.file_name().unwrap_or_default().display());
            let is_named = !name.is_empty();
            Frame {
                at: Location { function: if is_named { name } else { format!("{file}+{address:#x}") }, ..at },
                is_named,
                is_system: false,
            }
        };
        found.into_iter().chain([outermost]).map(frame).collect()
    }

    /// The functions at an address of the file, innermost first: all but the last are inlined.
    pub fn at(&mut self, address: u64) -> Vec<Frame> {
        if self.is_system {
            let function = self.path.file_name().unwrap_or_default().display().to_string();
            return vec![Frame {
                at: Location { function, ..Location::default() },
                is_named: true,
                is_system: true,
            }];
        }
        if !self.frames.contains_key(&address) {
            let frames = self.look_up(address);
            self.frames.insert(address, frames);
        }
        self.frames[&address].clone()
    }
}
