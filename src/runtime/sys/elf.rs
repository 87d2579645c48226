//! Reads and redirects the dynamic symbols of loaded objects.
//!
//! Changing the value of a definition redirects every later lookup: lazy bindings, and libraries that are
//! yet to be loaded. Rebinding changes the slots that already hold its address. `dlsym` cannot say where a
//! function is defined, since it returns the program's PLT entry if the program takes the address.

use crate::sys::lock::with_loader_lock;
use crate::sys::{PAGE, SignalsHeld};
use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};
use object::elf;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A loaded object. It is used only while it must stay loaded: in constructors and destructors, or while its code runs.
pub struct Object {
    base: usize,
    path: *const c_char,
    segments: &'static [Elf64_Phdr],
    /// The loader's number for its thread-locals, and the calling thread's block of them.
    thread_locals: (usize, usize),
}

/// Calls `visit` on the objects in load order until it returns true.
fn each_object<F: FnMut(Object) -> bool>(mut visit: F) {
    unsafe extern "C" fn callback<F: FnMut(Object) -> bool>(
        info: *mut dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes an object's description, and the closure below.
        unsafe {
            let segments = slice::from_raw_parts((*info).dlpi_phdr, (*info).dlpi_phnum.into());
            let thread_locals = ((*info).dlpi_tls_modid, (*info).dlpi_tls_data.addr());
            let (base, path) = ((*info).dlpi_addr as usize, (*info).dlpi_name);
            (*visit.cast::<F>())(Object { base, path, segments, thread_locals }).into()
        }
    }
    // A handler that has interrupted the taking of the loader's lock would wait for it.
    let _signals = SignalsHeld::new();
    // SAFETY: the closure outlives the call.
    with_loader_lock(|| unsafe { libc::dl_iterate_phdr(Some(callback::<F>), (&raw mut visit).cast()) });
}

pub fn is_in_program(address: usize) -> bool {
    Object::program().is_some_and(|program| program.holds(address))
}

/// For a thread-local of the calling thread: its object's position in load order, that object's number for
/// thread-locals, and the start of its block.
pub fn thread_local_block(address: usize) -> Option<(usize, usize, usize)> {
    let (mut found, mut position) = (None, 0);
    each_object(|object| {
        let (module, start) = object.thread_locals;
        let holds = |segment: &Elf64_Phdr| {
            segment.p_type == elf::PT_TLS && (address.wrapping_sub(start) as u64) < segment.p_memsz
        };
        found = object.segments.iter().any(holds).then_some((position, module, start));
        position += 1;
        found.is_some()
    });
    found
}

/// The handle of a library that is loaded, and that then stays so.
pub fn keep_loaded(file: &CStr) -> Option<*mut libc::c_void> {
    type Open = unsafe extern "C" fn(*const libc::c_char, libc::c_int) -> *mut libc::c_void;
    // SAFETY: this is the function's signature. Naming `dlopen` would make every static link warn.
    let library = unsafe {
        let open = libc::dlsym(libc::RTLD_DEFAULT, c"dlopen".as_ptr());
        std::mem::transmute::<*mut libc::c_void, Option<Open>>(open)?(
            file.as_ptr(),
            libc::RTLD_LAZY | libc::RTLD_NOLOAD,
        )
    };
    (!library.is_null()).then_some(library)
}

/// The first definition of a symbol outside the runtime, or 0.
pub fn first_address(name: &CStr) -> usize {
    let mut address = 0;
    each_object(|object| {
        if !object.holds(first_address as fn(&CStr) -> usize as usize) {
            address = object.definition(name).map_or(0, |symbol| object.address_of(symbol));
        }
        address != 0
    });
    address
}

/// The first definition of a function in an object that was loaded after the runtime.
pub fn next_address(name: &CStr) -> Option<usize> {
    let (mut address, mut is_behind) = (None, false);
    each_object(|object| {
        address = object.definition(name).filter(|_| is_behind).map(|symbol| object.address_of(symbol));
        is_behind |= object.holds(first_address as fn(&CStr) -> usize as usize);
        address.is_some()
    });
    address
}

/// How many objects the process has loaded so far.
pub fn loads() -> u64 {
    unsafe extern "C" fn first(info: *mut dl_phdr_info, _: usize, count: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object's description, and the variable below.
        unsafe { *count.cast() = (*info).dlpi_adds };
        1
    }
    let mut count = 0u64;
    // SAFETY: the variable outlives the call.
    with_loader_lock(|| unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut count).cast()) });
    count
}

impl Object {
    pub fn program() -> Option<Self> {
        let mut first = None;
        each_object(|program| {
            first = Some(program);
            true
        });
        first
    }

    pub fn all() -> Vec<Self> {
        let mut objects = Vec::new();
        each_object(|object| {
            objects.push(object);
            false
        });
        objects
    }

    fn segment(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let holds = |segment: &Elf64_Phdr| {
            (address.wrapping_sub(self.base) as u64).wrapping_sub(segment.p_vaddr) < segment.p_memsz
        };
        self.segments.iter().find(|segment| segment.p_type == kind && holds(segment))
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segment(elf::PT_LOAD, address).is_some()
    }

    pub fn holding(address: usize) -> Option<Self> {
        let mut found = None;
        each_object(|object| {
            found = Some(object).filter(|object| object.holds(address));
            found.is_some()
        });
        found
    }

    /// What is added to the addresses in its file.
    pub fn base(&self) -> usize {
        self.base
    }

    /// As the loader was given it. Empty for the program.
    pub fn path(&self) -> &[u8] {
        // SAFETY: the loader keeps the string with the object.
        if self.path.is_null() { &[] } else { unsafe { CStr::from_ptr(self.path) }.to_bytes() }
    }

    /// From an address to the end of its segment.
    pub fn bytes_from(&self, address: usize) -> Option<&'static [u8]> {
        let segment = self.segment(elf::PT_LOAD, address).filter(|it| it.p_flags & elf::PF_R != 0)?;
        let end = self.base.wrapping_add((segment.p_vaddr + segment.p_memsz) as usize);
        // SAFETY: the segment is mapped and readable.
        Some(unsafe { slice::from_raw_parts(address as *const u8, end - address) })
    }

    fn contents(&self, segment: &Elf64_Phdr) -> Option<&'static [u8]> {
        self.bytes_from(self.base.wrapping_add(segment.p_vaddr as usize))?.get(..segment.p_filesz as usize)
    }

    /// The section `.eh_frame_hdr`.
    pub fn unwind_header(&self) -> Option<&'static [u8]> {
        self.contents(self.segments.iter().find(|segment| segment.p_type == elf::PT_GNU_EH_FRAME)?)
    }

    /// The parts that tell one build from another, each with its offset in the file.
    pub fn identity(&self) -> impl Iterator<Item = (usize, &'static [u8])> {
        let tells =
            |it: &&Elf64_Phdr| matches!(it.p_type, elf::PT_PHDR | elf::PT_NOTE | elf::PT_GNU_EH_FRAME);
        self.segments.iter().filter(tells).filter_map(|it| Some((it.p_offset as usize, self.contents(it)?)))
    }

    fn dynamic(&self, tag: u32) -> Option<usize> {
        let segment = self.segments.iter().find(|segment| segment.p_type == elf::PT_DYNAMIC)?;
        let start = self.base.wrapping_add(segment.p_vaddr as usize) as *const [usize; 2];
        // SAFETY: the segment is mapped, and is an array of tags and values.
        let entries =
            unsafe { slice::from_raw_parts(start, segment.p_memsz as usize / size_of::<[usize; 2]>()) };
        entries
            .iter()
            .take_while(|[tag, _]| *tag != 0)
            .find(|entry| entry[0] == tag as usize)
            .map(|entry| entry[1])
    }

    /// The loader makes these addresses absolute only where the dynamic segment is writable.
    fn table<T>(&self, tag: u32) -> Option<*const T> {
        let value = self.dynamic(tag)?;
        Some(if self.holds(value) { value } else { self.base.wrapping_add(value) } as *const T)
    }

    /// The name by which others link it.
    pub fn name(&self) -> Option<&CStr> {
        let name = self.table::<c_char>(elf::DT_STRTAB)?.wrapping_add(self.dynamic(elf::DT_SONAME)?);
        // SAFETY: the entry is an offset into the object's string table.
        Some(unsafe { CStr::from_ptr(name) })
    }

    fn symbol(&self, index: usize) -> Option<(*const Elf64_Sym, &CStr)> {
        let (symbols, names) =
            (self.table::<Elf64_Sym>(elf::DT_SYMTAB)?, self.table::<c_char>(elf::DT_STRTAB)?);
        // SAFETY: the index comes from this object's own hash table or relocations.
        unsafe {
            Some((symbols.add(index), CStr::from_ptr(names.add((*symbols.add(index)).st_name as usize))))
        }
    }

    /// The indices of the symbols that may have this name.
    fn candidates(&self, name: &CStr) -> Option<std::ops::Range<usize>> {
        // SAFETY: both kinds of hash table are arrays of words, whose lengths their headers give.
        let word = |table: *const u32, index: usize| unsafe { table.add(index).read() } as usize;
        let Some(table) = self.table(elf::DT_GNU_HASH) else {
            return Some(0..word(self.table(elf::DT_HASH)?, 1));
        };
        let (bucket_count, first_hashed, buckets) = (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
        let first =
            word(table, buckets + (elf::gnu_hash(name.to_bytes()) as usize).checked_rem(bucket_count)?);
        let ends_chain = |index: &usize| word(table, buckets + bucket_count + index - first_hashed) % 2 == 1;
        (first != 0).then(|| Some(first..(first..).find(ends_chain)? + 1))?
    }

    pub fn definition(&self, name: &CStr) -> Option<*const Elf64_Sym> {
        self.definitions(name).next()
    }

    pub fn definitions(&self, name: &CStr) -> impl Iterator<Item = *const Elf64_Sym> {
        self.candidates(name).into_iter().flatten().filter_map(move |index| {
            let (symbol, _) = self.symbol(index).filter(|(_, found)| *found == name)?;
            // SAFETY: the symbol is in this object's table.
            let Elf64_Sym { st_info, st_shndx, .. } = unsafe { *symbol };
            (st_shndx != elf::SHN_UNDEF && matches!(st_info & 0xf, elf::STT_FUNC | elf::STT_OBJECT))
                .then_some(symbol)
        })
    }

    pub fn address_of(&self, symbol: *const Elf64_Sym) -> usize {
        // SAFETY: the symbol comes from `definition`.
        self.base.wrapping_add(unsafe { (*symbol).st_value } as usize)
    }

    /// Gives each symbol another address. False if one is left.
    pub fn move_symbols(&self, moves: impl IntoIterator<Item = (*const Elf64_Sym, usize)>) -> bool {
        let value = std::mem::offset_of!(Elf64_Sym, st_value);
        self.write(
            moves
                .into_iter()
                .map(|(symbol, to)| (symbol.addr() + value, to.wrapping_sub(self.base)))
                .collect(),
        )
    }

    /// The words that the loader fills with a symbol's address, each with the symbol's index.
    fn slots(&self) -> impl Iterator<Item = (usize, usize)> {
        let relocations = |(table, size)| {
            let (start, bytes) = (self.table::<[usize; 3]>(table)?, self.dynamic(size)?);
            // SAFETY: the table is mapped, and is an array of relocations with addends.
            Some(unsafe { slice::from_raw_parts(start, bytes / size_of::<[usize; 3]>()) })
        };
        let tables = [(elf::DT_RELA, elf::DT_RELASZ), (elf::DT_JMPREL, elf::DT_PLTRELSZ)];
        tables.into_iter().filter_map(relocations).flatten().filter_map(|&[offset, info, _]| {
            let slot = self.base.wrapping_add(offset);
            let binds =
                matches!(info as u32, elf::R_X86_64_64 | elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT);
            (binds && slot.is_multiple_of(size_of::<usize>())).then_some((slot, info >> 32))
        })
    }

    /// Whether the loader chooses what this object's uses of the name lead to.
    pub fn imports(&self, name: &CStr) -> bool {
        self.slots().any(|(_, symbol)| self.symbol(symbol).is_some_and(|it| it.1 == name))
    }

    /// The symbol that a slot is for, even if it is not yet bound.
    pub fn import_at(&self, address: usize) -> Option<&CStr> {
        Some(self.symbol(self.slots().find(|&(slot, _)| slot == address)?.1)?.1)
    }

    /// For each `(name, from, to)`, changes the slots that bind `name` to `from`. They are sorted by `from`. False if a slot
    /// is left.
    pub fn rebind(&self, moves: &[(&CStr, usize, usize)]) -> bool {
        let moved = |(slot, symbol)| {
            // SAFETY: the loader wrote this aligned word.
            let bound = unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.load(Ordering::Relaxed);
            let mut aliases =
                moves[moves.partition_point(|it| it.1 < bound)..].iter().take_while(|it| it.1 == bound);
            aliases
                .find(|it| self.symbol(symbol).is_some_and(|(_, name)| name == it.0))
                .map(|it| (slot, it.2))
        };
        self.write(self.slots().filter_map(moved).collect())
    }

    /// Writes aligned words of this object, and leaves their pages as protected as they were.
    fn write(&self, mut words: Vec<(usize, usize)>) -> bool {
        words.sort_unstable();
        words
            .chunk_by(|a, b| a.0 / PAGE == b.0 / PAGE)
            .fold(true, |all, words| self.write_in_page(words) & all)
    }

    fn write_in_page(&self, words: &[(usize, usize)]) -> bool {
        let Some(segment) = self.segment(elf::PT_LOAD, words[0].0) else { return false };
        let page = words[0].0 - words[0].0 % PAGE;
        // The loader protects only those pages of the RELRO segment that it fills to their end.
        let writable =
            segment.p_flags & elf::PF_W != 0 && self.segment(elf::PT_GNU_RELRO, page + PAGE - 1).is_none();
        let access = libc::PROT_READ | if segment.p_flags & elf::PF_X == 0 { 0 } else { libc::PROT_EXEC };
        // SAFETY: the page belongs to this object, and loses no access that it had.
        let protect = |access| writable || unsafe { libc::mprotect(page as *mut c_void, PAGE, access) } == 0;
        if !protect(access | libc::PROT_WRITE) {
            return false;
        }
        for &(address, value) in words {
            // SAFETY: the word is aligned and now writable. A thread that reads it gets either function.
            unsafe { AtomicUsize::from_ptr(address as *mut usize) }.store(value, Ordering::Release);
        }
        protect(access)
    }
}
