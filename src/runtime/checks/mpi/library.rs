//! The program's MPI library, reached through the table of weak references that each unit carries.
//!
//! A handle is a pointer or an integer. Either travels in one register, so one declaration of each function
//! serves all ABIs. A handle of an unknown ABI fails the tests here, so its calls go unchecked.

use super::abi::{Abi, Constant, Family, MPICH, OPEN_MPI, STANDARD};
use crate::checks::symbols::Symbols;
use crate::sys::PAGE;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use typeart_layout::mpi::Symbol::{self, *};

/// An MPI handle: a pointer, or a sign-extended `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Handle(pub i64);

/// How many MPI 4 sessions are open.
pub static SESSIONS: AtomicI32 = AtomicI32::new(0);

/// Set by the program's `MPI_Init` until its `MPI_Finalize`. It saves asking MPI before each collective.
pub static RUNNING: AtomicBool = AtomicBool::new(false);

/// A word that stands for a result.
pub fn out<T>(place: &mut T) -> i64 {
    std::ptr::from_mut(place).expose_provenance() as i64
}

#[derive(Clone, Copy)]
pub struct Library<'a> {
    symbols: Symbols<'a, Symbol>,
    pub abi: &'static Abi,
}

impl<'a> Library<'a> {
    /// `None` if the program links stubs in place of MPI.
    #[inline(always)]
    pub fn new(symbols: &'a [usize]) -> Option<Self> {
        let symbols = Symbols::new(symbols);
        let library = Self { symbols, abi: &MPICH };
        let abi = if library.has(PMPI_Abi_get_version) && library.has_standard_abi() {
            &STANDARD
        } else if library.has(ompi_mpi_comm_world) {
            &OPEN_MPI
        } else {
            library.has(PMPI_Comm_rank).then_some(&MPICH)?
        };
        Some(Self { symbols, abi })
    }

    #[inline(never)]
    fn has_standard_abi(self) -> bool {
        /// Negative for a library with an ABI of its own, and 0 until it has been asked.
        static VERSION: AtomicI32 = AtomicI32::new(0);
        if VERSION.load(Relaxed) == 0 {
            let [mut major, mut minor]: [c_int; 2] = [-1; 2];
            // SAFETY: these are the function's arguments, and it may be called at any time.
            unsafe { self.call(PMPI_Abi_get_version, [out(&mut major), out(&mut minor)]) };
            VERSION.store(major, Relaxed);
        }
        VERSION.load(Relaxed) == 1
    }

    /// Whether MPI may be given a [`Constant`]. An unknown ABI is read as MPICH's, but lacks a function that
    /// MPICH's mpi.h names.
    pub fn knows_constants(self) -> bool {
        self.abi.family != Family::Mpich || self.has(MPIR_Dup_fn)
    }

    #[inline]
    pub fn address(self, symbol: Symbol) -> usize {
        self.symbols.address(symbol).unwrap_or(0)
    }

    #[inline]
    pub fn has(self, symbol: Symbol) -> bool {
        self.address(symbol) != 0
    }

    #[inline(always)]
    pub fn constant(self, constant: Constant) -> Handle {
        Handle(match self.abi.family {
            Family::OpenMpi => self.address(constant.open_mpi) as i64,
            Family::Mpich => constant.mpich,
            Family::Standard => constant.standard,
        })
    }

    /// Whether a handle can be of the same kind as `null`, and is not null.
    #[inline(always)]
    pub fn is_valid(self, handle: Handle, null: Constant) -> bool {
        // MPICH keeps the kind of object in these bits, and above them where it is stored, which is not 0.
        const KIND: i64 = 0x3c00_0000;
        match self.abi.family {
            Family::OpenMpi => handle.0 >= PAGE as i64 && handle != self.constant(null),
            Family::Mpich => {
                i32::try_from(handle.0).is_ok_and(|bits| bits >> 30 != 0) && handle.0 & KIND == null.mpich
            }
            Family::Standard => handle.0 as u64 > null.standard as u64,
        }
    }

    /// # Safety
    /// `array` must have a handle at this index.
    pub unsafe fn handle_at(self, array: i64, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        Handle(unsafe { integer_at(array, index, self.abi.handle_bytes == 8) })
    }

    /// `None` if the function is missing or fails.
    ///
    /// # Safety
    /// The arguments must be what the function takes, and MPI must be usable.
    #[inline]
    pub unsafe fn call<const N: usize>(self, function: Symbol, arguments: [i64; N]) -> Option<()> {
        // SAFETY: the caller's promise.
        (unsafe { self.symbols.status(function, &arguments.map(|word| word as usize)) }? == 0).then_some(())
    }

    fn flag(self, function: Symbol) -> Option<bool> {
        let mut flag: c_int = 0;
        // SAFETY: `MPI_Initialized` and `MPI_Finalized` take one flag, and may be called at any time.
        unsafe { self.call(function, [out(&mut flag)]) }.map(|()| flag != 0)
    }

    /// Whether the program is between `MPI_Init` and `MPI_Finalize`.
    #[inline(never)]
    pub fn has_world(self) -> bool {
        static INITIALIZED: AtomicBool = AtomicBool::new(false);
        if !INITIALIZED.load(Relaxed) && self.flag(PMPI_Initialized) == Some(true) {
            INITIALIZED.store(true, Relaxed);
        }
        INITIALIZED.load(Relaxed) && self.flag(PMPI_Finalized) == Some(false)
    }

    #[inline(always)]
    pub fn is_usable(self) -> bool {
        RUNNING.load(Relaxed) || self.has_world() || SESSIONS.load(Relaxed) > 0
    }
}

/// # Safety
/// `array` must have an `int` at this index, or if `wide`, a 64-bit integer.
#[inline]
pub unsafe fn integer_at(array: i64, index: usize, wide: bool) -> i64 {
    // SAFETY: the caller's promise.
    unsafe {
        match wide {
            true => (array as *const i64).add(index).read_unaligned(),
            false => (array as *const c_int).add(index).read_unaligned().into(),
        }
    }
}

/// An attribute whose deletion tells the runtime that an object is gone, whoever freed it.
pub struct DeletionHook {
    keyval: AtomicI32,
    create: Symbol,
    set: Symbol,
    /// Gets the value that the attribute was set to.
    deleted: extern "C" fn(object: i64, keyval: c_int, value: i64) -> c_int,
}

impl DeletionHook {
    const NONE: c_int = c_int::MIN;

    pub const fn new(create: Symbol, set: Symbol, deleted: extern "C" fn(i64, c_int, i64) -> c_int) -> Self {
        Self { keyval: AtomicI32::new(Self::NONE), create, set, deleted }
    }

    /// The next [`Self::attach`] makes a new keyval.
    pub fn forget_keyval(&self) {
        self.keyval.store(Self::NONE, Relaxed);
    }

    /// # Safety
    /// The object must be valid and of this attribute's kind, and MPI must be usable.
    pub unsafe fn attach(&self, library: Library, object: Handle, value: i64) -> Option<()> {
        extern "C" fn never_copy(_: i64, _: c_int, _: i64, _: i64, _: i64, flag: &mut c_int) -> c_int {
            *flag = 0;
            0
        }
        let mut keyval = self.keyval.load(Relaxed);
        // SAFETY: these are the arguments of `MPI_*_create_keyval` and `MPI_*_set_attr`.
        unsafe {
            if keyval == Self::NONE {
                let [copy, delete] = [never_copy as *const (), self.deleted as *const ()].map(|f| f as i64);
                library.call(self.create, [copy, delete, out(&mut keyval), 0])?;
                // A keyval may not outlive the last session.
                if library.has_world() {
                    self.keyval.store(keyval, Relaxed);
                }
            }
            library.call(self.set, [object.0, keyval.into(), value])
        }
    }
}
