//! Puts a relay in the place of each function of MPI's shared library that has a row, under its `MPI_` and its `PMPI_` name.
//!
//! The library's own symbols are moved. So a tool that defines `MPI_Send` is still found first, and reaches the relay when it
//! calls `PMPI_Send`. Libraries that are loaded later, and `dlsym`, find the relays too.

use super::super::library::Library;
use super::super::lifetime;
use super::super::sight;
use super::{Passage, RELAYS, Relay, arrive, depart};
use crate::report::miss_plain_calls;
use crate::sys::arch::{RELAY_STUBS, relay_stubs};
use crate::sys::elf::{self, Object};
use crate::sys::{KeepErrno, OPTIONS};
use std::ffi::{CStr, CString, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use typeart_layout::mpi::{Function, SYMBOLS};

relay_stubs!(stub_address: Passage, arrive, depart);

static IS_DONE: AtomicBool = AtomicBool::new(false);

/// Asks the process's shared MPI library, if it has one. `question` is `PMPI_Initialized` or `PMPI_Finalized`.
pub fn library_says(question: &CStr) -> Option<bool> {
    // SAFETY: the address is null or that of such a function, which may be called at any time.
    let ask = unsafe {
        std::mem::transmute::<usize, Option<extern "C" fn(&mut c_int) -> c_int>>(elf::first_address(question))
    };
    let mut flag = 0;
    (ask?(&mut flag) == 0).then_some(flag != 0)
}

/// Looks for MPI among the objects, if there are new ones.
pub fn notice_library() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    if IS_DONE.load(Relaxed) || !OPTIONS.check {
        return;
    }
    let loads = elf::loads();
    if LOADS.swap(loads, Relaxed) == loads {
        return;
    }
    let (_errno, objects) = (KeepErrno::new(), Object::all());
    // The program reaches its own copy of MPI directly.
    let position = objects.iter().position(|object| object.definition(c"PMPI_Wait").is_some());
    if let Some(position) = position.filter(|&it| it != 0 && !IS_DONE.swap(true, Relaxed)) {
        install(&objects, &objects[position]);
    }
}

/// Comes when an instrumented call has started MPI.
pub fn expect_relays() {
    if !IS_DONE.load(Relaxed) {
        miss_plain_calls("MPI is linked statically");
    }
}

/// A program may have its own copy of a variable.
fn library_of(mpi: &Object) -> Option<Library<'static>> {
    let address = |name: &&str| {
        let name = CString::new(*name).unwrap_or_default();
        let own = mpi.definition(&name).filter(|_| name.as_bytes().starts_with(b"P"));
        own.map_or_else(|| elf::first_address(&name), |symbol| mpi.address_of(symbol))
    };
    Library::new(SYMBOLS.iter().map(address).collect::<Vec<_>>().leak()).filter(|it| it.knows_constants())
}

fn install(objects: &[Object], mpi: &Object) {
    let Some(library) = library_of(mpi) else { return miss_plain_calls("this MPI has an unknown ABI") };
    // The relays lead into it, so it must stay even if the plug-in that has brought it is closed.
    CString::new(mpi.path()).ok().and_then(|path| elf::keep_loaded(&path));
    let (mut relays, mut symbols, mut moves) = (Vec::new(), Vec::new(), Vec::new());
    for (name, prefix) in Function::names().flat_map(|name| [(name.clone(), ""), (name, "P")]) {
        let Ok(symbol) = CString::new(format!("{prefix}{name}")) else { continue };
        let Some(original) = mpi.definition(&symbol).map(|it| mpi.address_of(it)) else { continue };
        let Some(function) = Function::named(&name).filter(|_| relays.len() < RELAY_STUBS) else { continue };
        let (symbol, stub) = (&*Box::leak(symbol.into_boxed_c_str()), stub_address(relays.len()));
        // There is a symbol for each version.
        symbols.extend(
            mpi.definitions(symbol).filter(|&it| mpi.address_of(it) == original).map(|it| (it, stub)),
        );
        moves.push((symbol, original, stub));
        let (name, is_shifted, row) = (&*name.leak(), !prefix.is_empty(), OnceLock::new());
        relays.push(Relay {
            name,
            function,
            arguments: function.most_arguments(),
            leaves_no_loan: lifetime::leaves_no_loan(function),
            is_shifted,
            original,
            library,
            row,
        });
    }
    let mut is_whole = relays.len() < RELAY_STUBS;
    RELAYS.get_or_init(|| relays);
    moves.sort_by_key(|&(_, original, _)| original);
    is_whole &= mpi.move_symbols(symbols);
    objects.iter().for_each(|object| is_whole &= object.rebind(&moves));
    let gaps = [
        (!is_whole, "the system forbids changing the tables of a library"),
        (
            library_says(c"PMPI_Initialized") != Some(false),
            "MPI was already running when the runtime was loaded",
        ),
        (mpi.definition(c"mpi_wait_").is_some(), "MPI's Fortran binding is part of its C library"),
    ];
    let gap = gaps.into_iter().find(|gap| gap.0).inspect(|gap| miss_plain_calls(gap.1));
    sight::begin(gap.is_none());
}
