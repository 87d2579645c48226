//! The files that describe a loaded object: its own, and those that hold its debug information. Any of them may be
//! missing, damaged, or from another build, and is then left out.

use crate::sys::elf::Object;
use crate::sys::mapping::Mapping;
use object::LittleEndian as Little;
use object::elf::{self, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, SectionHeader, SectionTable, Sym};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

type Header = FileHeader64<Little>;

/// A mapped ELF file.
pub struct Image {
    pub path: PathBuf,
    file: Metadata,
    bytes: Mapping,
}

pub fn path_of(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// The kernel's name for the file that is mapped at an address. The loader's may start from another folder than the
/// current one, or be a link.
fn mapped_at(address: usize) -> Option<PathBuf> {
    let maps = fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (range, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds =
            str::from_utf8(range).ok()?.split(['-', ' ']).map(|it| usize::from_str_radix(it, 16).ok());
        (bounds.next()??..bounds.next()??).contains(&address).then(|| path_of(path).into())
    })
}

fn decompress(kind: u32, packed: &[u8], bytes: u64) -> Option<Mapping> {
    Mapping::filled(bytes as usize, |out| {
        let written = match kind {
            elf::ELFCOMPRESS_ZLIB => {
                miniz_oxide::inflate::decompress_slice_iter_to_slice(out, [packed].into_iter(), true, false)
                    .ok()
            }
            elf::ELFCOMPRESS_ZSTD => ruzstd::decoding::FrameDecoder::new().decode_all(packed, out).ok(),
            _ => None,
        };
        written == Some(out.len())
    })
}

impl Image {
    pub fn open(path: PathBuf) -> Option<Self> {
        // To open a named pipe would wait for its writer.
        let opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path).ok()?;
        let file = opened.metadata().ok().filter(Metadata::is_file)?;
        Some(Self { bytes: Mapping::of_file(&opened, file.len() as usize)?, path, file })
    }

    /// The file that an object was loaded from, unless it has been replaced. `address` is one of the object's.
    pub fn of(object: &Object, address: usize) -> Option<Self> {
        let given = if object.path().is_empty() { "/proc/self/exe".as_ref() } else { path_of(object.path()) };
        let is_loaded = |image: &Self| {
            object
                .identity()
                .all(|(offset, loaded)| image.bytes.get(offset..).is_some_and(|it| it.starts_with(loaded)))
        };
        mapped_at(address).into_iter().chain([given.into()]).filter_map(Self::open).find(is_loaded)
    }

    /// Whether the file has been written to, so that its mapping must not be read. One that was removed, or replaced by
    /// another, lives on.
    pub fn is_overwritten(&self) -> bool {
        let contents = |file: &Metadata| (file.len(), file.mtime(), file.mtime_nsec());
        fs::metadata(&self.path)
            .is_ok_and(|now| now.ino() == self.file.ino() && contents(&now) != contents(&self.file))
    }

    fn sections(&self) -> Option<SectionTable<'_, Header>> {
        Header::parse(&*self.bytes).ok()?.sections(Little, &*self.bytes).ok()
    }

    pub fn has(&self, section: &str) -> bool {
        self.sections().is_some_and(|all| all.section_by_name(Little, section.as_bytes()).is_some())
    }

    /// A compressed one is unpacked, and kept for good.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        let (_, section) = self.sections()?.section_by_name(Little, name.as_bytes())?;
        let Some((header, start, length)) = section.compression(Little, &*self.bytes).ok()? else {
            return section.data(Little, &*self.bytes).ok();
        };
        let packed = self.bytes.get(start as usize..)?.get(..length as usize)?;
        Some(Box::leak(Box::new(decompress(header.ch_type(Little), packed, header.ch_size(Little))?)))
    }

    /// The symbol of the function around an address of the file.
    pub fn function_at(&self, address: u64) -> Option<&[u8]> {
        [elf::SHT_SYMTAB, elf::SHT_DYNSYM].into_iter().find_map(|kind| {
            let table = self.sections()?.symbols(Little, &*self.bytes, kind).ok()?;
            let symbol = table.iter().find(|symbol| {
                symbol.st_type() == elf::STT_FUNC
                    && address.wrapping_sub(symbol.st_value(Little)) < symbol.st_size(Little)
            })?;
            table.symbol_name(Little, symbol).ok()
        })
    }

    fn build_id(&self) -> Option<&[u8]> {
        let (_, section) = self.sections()?.section_by_name(Little, b".note.gnu.build-id")?;
        Some(section.notes(Little, &*self.bytes).ok()??.next().ok()??.desc())
    }

    /// The separate file with this one's debug information. It is sought where gdb seeks it.
    pub fn debug_file(&self) -> Option<Self> {
        let folder = self.path.parent()?;
        self.by_build_id(SYSTEM_DEBUG_FOLDER.as_ref())
            .or_else(|| self.by_build_id(folder))
            .or_else(|| self.by_link(folder))
    }

    fn by_build_id(&self, folder: &Path) -> Option<Self> {
        let (first, rest) = self.build_id()?.split_first()?;
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        Self::open(folder.join(format!(".build-id/{first:02x}/{rest}.debug")))
            .filter(|it| it.build_id() == self.build_id())
    }

    fn by_link(&self, folder: &Path) -> Option<Self> {
        let (name, checksum) = self.section(".gnu_debuglink")?.split_last_chunk()?;
        let name = path_of(name.split(|&byte| byte == 0).next()?);
        let belongs = |file: &Self| match self.build_id() {
            Some(id) => file.build_id() == Some(id) && file.has(".debug_info"),
            None => crc32fast::hash(&file.bytes) == u32::from_le_bytes(*checksum),
        };
        let in_system = Path::new(SYSTEM_DEBUG_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
        [folder.into(), folder.join(".debug"), in_system]
            .into_iter()
            .filter_map(|it| Self::open(it.join(name)))
            .find(belongs)
    }
}
