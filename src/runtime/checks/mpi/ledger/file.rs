//! The ledger's mapped file. It takes room on the disk before it uses it, since a store to a page that the disk cannot hold
//! would kill the process. The program never meets a descriptor of ours.

use crate::sys::{KeepErrno, files};
use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, compiler_fence};
use typeart_layout::ledger::{self, EXTENSION, Id, MAX_BYTES, Record, SLOT_BYTES, Slot, header, seal};

const FIRST_BYTES: usize = 16 << 10;
const LARGEST_STEP: usize = 1 << 20;

/// Null while there is no ledger.
static HEADER: AtomicPtr<[AtomicU64; 8]> = AtomicPtr::new(null_mut());

/// Its words may be changed without the ledger's lock.
#[derive(Clone, Copy)]
pub struct Header(&'static [AtomicU64; 8]);

impl Header {
    #[inline(always)]
    pub fn get() -> Option<Self> {
        // SAFETY: the file is never unmapped.
        unsafe { HEADER.load(Acquire).as_ref() }.map(Self)
    }

    /// The child of a `fork` shares its parent's pages.
    pub fn forget() {
        HEADER.store(null_mut(), Release);
    }

    #[inline(always)]
    pub fn word(self, word: usize) -> u32 {
        self.0[word].load(Relaxed) as u32
    }

    #[inline(always)]
    pub fn set(self, word: usize, value: u32) {
        // The process may be killed between any two stores.
        compiler_fence(SeqCst);
        self.0[word].store(seal(value), Relaxed);
        compiler_fence(SeqCst);
    }

    pub fn change(self, word: usize, change: impl Fn(u32) -> u32) {
        let _ = self.0[word].fetch_update(Relaxed, Relaxed, |old| Some(seal(change(old as u32))));
    }

    pub fn flag(self, flags: u32) {
        self.change(header::FLAGS, |old| old | flags);
    }
}

pub struct File {
    slots: &'static mut [Slot],
    pub header: Header,
    pub path: PathBuf,
    pub is_full: bool,
    used: usize,
    /// How many bytes the disk has for it.
    bytes: usize,
}

fn reserve(file: &fs::File, from: usize, to: usize) -> io::Result<()> {
    files::allow_size(to as u64)?;
    // SAFETY: the descriptor is open.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), from as i64, (to - from) as i64) } {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}

/// Hands `create` the first name beside this stem that is free. An earlier process may have had the same id.
pub fn with_free_name<T>(
    stem: &std::path::Path,
    create: impl Fn(&PathBuf) -> io::Result<T>,
) -> io::Result<(PathBuf, T)> {
    let mut attempts = (0..).map(|number| {
        let mut path = stem.as_os_str().to_owned();
        path.push(if number == 0 { format!(".{EXTENSION}") } else { format!(".{number}.{EXTENSION}") });
        let path = PathBuf::from(path);
        create(&path).map(|made| (path, made))
    });
    let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    attempts.find(|it| !it.as_ref().is_err_and(is_taken)).unwrap_or(Err(io::ErrorKind::AlreadyExists.into()))
}

impl File {
    pub fn create(stem: &std::path::Path) -> io::Result<Self> {
        let (path, file) = with_free_name(stem, |path| {
            fs::File::options().read(true).write(true).create_new(true).open(path)
        })?;
        reserve(&file, 0, FIRST_BYTES)?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping touches no existing memory. It comes straight from the kernel, since `mmap` is interposed.
        let start = unsafe {
            libc::syscall(
                libc::SYS_mmap,
                0usize,
                MAX_BYTES,
                access,
                libc::MAP_SHARED,
                file.as_raw_fd(),
                0usize,
            )
        };
        if start == -1 {
            return Err(io::Error::last_os_error());
        }
        let start = start as *mut Slot;
        // SAFETY: the mapping stays for ever, and the two parts lie apart. Only slots that the disk has are touched.
        let (header, slots) = unsafe {
            (Header(&*start.cast()), std::slice::from_raw_parts_mut(start.add(1), MAX_BYTES / SLOT_BYTES - 1))
        };
        (header::USED..header.0.len()).for_each(|word| header.set(word, u32::from(word == header::USED)));
        header.0[header::VERSION].store(ledger::VERSION, Relaxed);
        header.0[header::MAGIC].store(ledger::MAGIC, Relaxed);
        HEADER.store(start.cast(), Release);
        Ok(Self { slots, header, path, is_full: false, used: 1, bytes: FIRST_BYTES })
    }

    #[cold]
    fn grow(&mut self, needed: usize) -> Option<()> {
        let _errno = KeepErrno::new();
        let bytes = needed.max(self.bytes + self.bytes.min(LARGEST_STEP)).min(MAX_BYTES);
        let file = fs::File::options().read(true).write(true).open(&self.path).ok();
        let has_grown =
            needed <= MAX_BYTES && file.is_some_and(|file| reserve(&file, self.bytes, bytes).is_ok());
        if has_grown {
            self.bytes = bytes
        } else {
            self.is_full = true;
            self.header.flag(header::FULL)
        }
        has_grown.then_some(())
    }

    /// After a `None`, the ledger is full and takes no more calls.
    #[inline(always)]
    pub fn append(&mut self, slots: &[Slot]) -> Option<Id> {
        let (first, end) = (self.used, self.used + slots.len());
        // One more is for the copy that `put` makes.
        if (end + 1) * SLOT_BYTES > self.bytes {
            self.grow((end + 1) * SLOT_BYTES)?;
        }
        self.slots[first - 1..end - 1].copy_from_slice(slots);
        self.used = end;
        self.header.set(header::USED, end as u32);
        Some(first as Id)
    }

    #[inline(always)]
    pub fn add(&mut self, record: impl Record) -> Option<Id> {
        self.append(&[record.to_slot()])
    }

    /// A slot takes several stores. If the process is killed between them, the reader takes the copy.
    #[inline(always)]
    pub fn put(&mut self, id: Id, record: impl Record) {
        let slot = record.to_slot();
        self.slots[self.used - 1] = slot;
        self.header.set(header::BUSY, id);
        self.slots[id as usize - 1] = slot;
        compiler_fence(SeqCst);
    }

    #[inline(always)]
    pub fn change<R: Record>(&mut self, id: Id, change: impl FnOnce(&mut R)) {
        let mut record = R::of_slot(&self.slots[id as usize - 1]);
        change(&mut record);
        self.put(id, record);
    }
}
