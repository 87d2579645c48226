//! The program's MPI library, reached through the table of weak references that each unit carries.
//!
//! Open MPI's handles are pointers, and those of MPICH and its derivatives (Intel MPI, MVAPICH, Cray MPICH)
//! are integers. Either travels in one register, so one declaration of each function serves both. A handle
//! of any other ABI fails the tests here, so its calls go unchecked.

use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use typeart_layout::mpi::Symbol::{self, *};

/// An MPI handle: a pointer, or a sign-extended `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub i64);

/// The constants of mpi.h that the two ABIs number differently.
pub struct Abi {
    pub handle_bytes: usize,
    pub in_place: i64,
    pub proc_null: i64,
    pub root: i64,
    pub cartesian: c_int,
    pub graph: c_int,
    /// Both list the combiners in one order, which starts here.
    pub combiner_named: c_int,
    pub order_c: i64,
    /// `MPI_DISTRIBUTE_CYCLIC` and `MPI_DISTRIBUTE_NONE` follow.
    pub distribute_block: i64,
}

const OPEN_MPI: Abi = Abi {
    handle_bytes: 8,
    in_place: 1,
    proc_null: -2,
    root: -4,
    cartesian: 1,
    graph: 2,
    combiner_named: 0,
    order_c: 0,
    distribute_block: 0,
};

const MPICH: Abi = Abi {
    handle_bytes: 4,
    in_place: -1,
    proc_null: -1,
    root: -3,
    cartesian: 2,
    graph: 1,
    combiner_named: 1,
    order_c: 56,
    distribute_block: 121,
};

/// A predefined handle, as Open MPI's variable and as MPICH's number.
#[derive(Clone, Copy)]
pub struct Constant(Symbol, i64);

pub const COMM_WORLD: Constant = Constant(ompi_mpi_comm_world, 0x4400_0000);
pub const COMM_NULL: Constant = Constant(ompi_mpi_comm_null, 0x0400_0000);
pub const DATATYPE_NULL: Constant = Constant(ompi_mpi_datatype_null, 0x0c00_0000);
pub const NO_OP: Constant = Constant(ompi_mpi_op_no_op, 0x5800_000e);
pub const MESSAGE_NO_PROC: Constant = Constant(ompi_message_no_proc, 0x6c00_0000);

/// How many MPI 4 sessions are open.
pub static SESSIONS: AtomicI32 = AtomicI32::new(0);

/// A word that stands for a result.
pub fn out<T>(place: &mut T) -> i64 {
    std::ptr::from_mut(place).expose_provenance() as i64
}

#[derive(Clone, Copy)]
pub struct Library<'a> {
    symbols: &'a [usize],
    pub abi: &'static Abi,
}

impl<'a> Library<'a> {
    /// `None` if the program links stubs in place of MPI.
    #[inline]
    pub fn new(symbols: &'a [usize]) -> Option<Self> {
        let library = Self { symbols, abi: &MPICH };
        let abi = if library.has(ompi_mpi_comm_world) { &OPEN_MPI } else { &MPICH };
        (library.has(PMPI_Comm_rank) || library.has(ompi_mpi_comm_world)).then_some(Self { symbols, abi })
    }

    #[inline]
    fn address(self, symbol: Symbol) -> usize {
        self.symbols.get(symbol as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn has(self, symbol: Symbol) -> bool {
        self.address(symbol) != 0
    }

    pub fn constant(self, constant: Constant) -> Handle {
        Handle(if self.abi.handle_bytes == 8 { self.address(constant.0) as i64 } else { constant.1 })
    }

    /// Whether a handle can be of the same kind as `null`, and is not null.
    pub fn is_valid(self, handle: Handle, null: Constant) -> bool {
        // MPICH keeps the kind of object in these bits, and above them where it is stored, which is not 0.
        const KIND: i64 = 0x3c00_0000;
        match self.abi.handle_bytes {
            8 => handle.0 >= crate::process::PAGE as i64 && handle != self.constant(null),
            _ => i32::try_from(handle.0).is_ok_and(|bits| bits >> 30 != 0) && handle.0 & KIND == null.1,
        }
    }

    /// MPICH's handles are the same in both languages. Open MPI gives null for a number that is none.
    #[cold]
    pub fn handle_from_fortran(self, handle: i64, convert: Symbol) -> Handle {
        if self.abi.handle_bytes == 4 {
            return Handle(handle);
        }
        // SAFETY: the address is null or that of an `MPI_*_f2c`, which takes any number.
        let convert = unsafe {
            std::mem::transmute::<usize, Option<extern "C" fn(c_int) -> i64>>(self.address(convert))
        };
        Handle(convert.filter(|_| self.is_usable()).map_or(0, |convert| convert(handle as c_int)))
    }

    #[cold]
    pub fn buffer_from_fortran(self, address: i64) -> i64 {
        let (bottom, in_place) = match self.abi.handle_bytes {
            8 => (self.address(mpi_fortran_bottom_), self.address(mpi_fortran_in_place_)),
            _ => (self.address(mpipriv1_), self.address(mpipriv1_) + size_of::<c_int>()),
        };
        match address as usize {
            it if it == bottom => 0,
            it if it == in_place => self.abi.in_place,
            _ => address,
        }
    }

    /// Whether this is a handle that MPI gives to all requests that complete at once.
    pub fn is_shared_request(self, handle: Handle) -> bool {
        match self.abi.handle_bytes {
            8 => handle.0 == self.address(ompi_request_empty) as i64,
            // MPICH calls such objects built in.
            _ => handle.0 >> 30 == 1,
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
        type Function = unsafe extern "C" fn(i64, i64, i64, i64, i64, i64, i64, i64, i64) -> c_int;
        let mut all = [0; 9];
        all[..N].copy_from_slice(&arguments);
        let [a, b, c, d, e, f, g, h, i] = all;
        // SAFETY: the address is null or that of a C function, which ignores the arguments that it lacks.
        let function = unsafe { std::mem::transmute::<usize, Option<Function>>(self.address(function)) }?;
        // SAFETY: the caller's promise.
        (unsafe { function(a, b, c, d, e, f, g, h, i) } == 0).then_some(())
    }

    fn flag(self, function: Symbol) -> Option<bool> {
        let mut flag: c_int = 0;
        // SAFETY: `MPI_Initialized` and `MPI_Finalized` take one flag, and may be called at any time.
        unsafe { self.call(function, [out(&mut flag)]) }.map(|()| flag != 0)
    }

    /// Whether the program is between `MPI_Init` and `MPI_Finalize`.
    #[inline]
    pub fn has_world(self) -> bool {
        static INITIALIZED: AtomicBool = AtomicBool::new(false);
        if !INITIALIZED.load(Relaxed) && self.flag(PMPI_Initialized) == Some(true) {
            INITIALIZED.store(true, Relaxed);
        }
        INITIALIZED.load(Relaxed) && self.flag(PMPI_Finalized) == Some(false)
    }

    pub fn is_usable(self) -> bool {
        self.has_world() || SESSIONS.load(Relaxed) > 0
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
pub struct Obituary {
    keyval: AtomicI32,
    create: Symbol,
    set: Symbol,
    /// Gets the value that the attribute was set to.
    deleted: extern "C" fn(object: i64, keyval: c_int, value: i64) -> c_int,
}

impl Obituary {
    const NONE: c_int = c_int::MIN;

    pub const fn new(create: Symbol, set: Symbol, deleted: extern "C" fn(i64, c_int, i64) -> c_int) -> Self {
        Self { keyval: AtomicI32::new(Self::NONE), create, set, deleted }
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
