//! The files that describe a loaded object: its own, and those that hold its debug information. Any of them may be
//! missing, damaged, or from another build, and is then left out.

use crate::mapping::Mapping;
use object::LittleEndian as Little;
use object::elf::{self, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, SectionHeader, SectionTable, Sym};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use typeart_layout::ledger::{Object, hash};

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

    /// The file at this path, if it is the object's build.
    pub fn of(object: &Object, path: &Path) -> Option<Self> {
        let image = Self::open(path.into())?;
        let part = |offset: u64, length: u64| image.bytes.get(offset as usize..)?.get(..length as usize);
        let is_same =
            object.identity.iter().all(|&(offset, length, sum)| part(offset, length).map(hash) == Some(sum));
        is_same.then_some(image)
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
