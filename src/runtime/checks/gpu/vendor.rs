//! Questions to the vendor's runtime. They are asked only on the way to a report, apart from a buffer's id
//! and what the launch of a twin needs.

use super::driver::{BUFFER_ID, Driver, symbols_in};
use crate::checks::symbols::Symbols;
use crate::memory::device::Numbering;
use crate::sys::arch::invoke;
use crate::sys::other_thread;
use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::gpu::Symbol::{self, *};
use typeart_layout::gpu::{SYMBOLS, Vendor};

/// A stub library, a driver that is too old, no device, and an invalid one. Both vendors use these numbers.
const NO_DEVICE: [i32; 4] = [34, 35, 100, 101];
static LACKS_DEVICE: AtomicBool = AtomicBool::new(false);

pub fn note_status(status: i32) {
    if status == 0 || NO_DEVICE.contains(&status) {
        LACKS_DEVICE.store(status != 0, Relaxed);
    }
}

/// Allocations fail then, and a program that goes on regardless passes pointers that mean nothing.
pub fn lacks_device() -> bool {
    LACKS_DEVICE.load(Relaxed)
}

#[derive(Clone, Copy)]
pub struct Queries<'a> {
    pub vendor: Vendor,
    symbols: Symbols<'a, Symbol>,
}

impl<'a> Queries<'a> {
    pub fn new(vendor: Vendor, table: &'a [usize]) -> Self {
        Self { vendor, symbols: Symbols::new(table) }
    }

    /// See [`Symbols::status`].
    pub unsafe fn status(self, function: Symbol, arguments: &[usize]) -> Option<i32> {
        // SAFETY: the caller's promise.
        unsafe { self.symbols.status(function, arguments) }
    }

    /// The calling thread's.
    pub fn device(self) -> Option<c_int> {
        let mut device: c_int = 0;
        // SAFETY: the function writes one `int`.
        (unsafe { self.status(GetDevice, &[(&raw mut device) as usize]) }? == 0).then_some(device)
    }

    fn says_pageable_is_out_of_reach(self) -> Option<bool> {
        let attribute = match self.vendor {
            Vendor::Cuda => 88,
            Vendor::Hip => 65,
        };
        let mut reaches: c_int = 1;
        let arguments = [(&raw mut reaches) as usize, attribute, self.device()? as usize];
        // SAFETY: the function writes one `int`.
        Some(unsafe { self.status(DeviceGetAttribute, &arguments) }? == 0 && reaches == 0)
    }

    /// An uninstrumented library may have pinned the memory.
    fn is_mapped(self, address: usize) -> bool {
        // The second word of either vendor's attributes is the address on the device.
        let mut attributes = [0usize; 32];
        // SAFETY: the array is larger than the struct of any version.
        let found =
            unsafe { self.status(PointerGetAttributes, &[attributes.as_mut_ptr() as usize, address]) };
        found == Some(0) && attributes[1] != 0
    }

    /// Whether the program has yet to fetch an error. `None` if the library keeps none.
    pub fn has_pending_error(self) -> Option<bool> {
        // SAFETY: the function takes no argument.
        unsafe { self.status(PeekAtLastError, &[]) }.map(|error| error != 0)
    }

    /// Leaves the calling thread's last error as it is. A call that fails would replace a pending one, and up to ROCm 6.2
    /// one that succeeds would clear it. So while there is one, another thread asks. `None` if none can be started.
    pub fn unnoticed<T>(self, ask: impl FnOnce() -> T) -> Option<T> {
        if self.has_pending_error() != Some(true) {
            let answer = ask();
            // SAFETY: the function takes no argument.
            unsafe { self.status(GetLastError, &[]) };
            return Some(answer);
        }
        let context = Driver::loaded().filter(|_| self.vendor == Vendor::Cuda).and_then(Driver::lend_context);
        // SAFETY: the vendors' functions may be called from any thread.
        unsafe {
            other_thread::run(|| {
                context.into_iter().for_each(|adopt| adopt());
                ask()
            })
        }
    }

    /// The same for work on the calling thread's device, just before a call of the program's. Asking for the device clears
    /// an error only where that call will too.
    pub fn unnoticed_on_device<T>(self, work: impl FnOnce(c_int) -> T) -> Option<T> {
        let device = self.device()?;
        self.unnoticed(|| {
            if self.device() != Some(device) {
                // SAFETY: the argument is a number.
                unsafe { self.status(SetDevice, &[device as usize]) };
            }
            work(device)
        })
    }

    /// Whether the current device cannot use this address in the host's ordinary memory.
    pub fn cannot_reach(self, address: usize) -> bool {
        self.unnoticed(|| self.says_pageable_is_out_of_reach() == Some(true) && !self.is_mapped(address))
            == Some(true)
    }

    /// Whether the vendor may have allocated or pinned the memory.
    pub fn knows(self, address: usize) -> bool {
        self.unnoticed(|| self.is_mapped(address)) != Some(false)
    }

    /// The library's file is taken from a function that the program calls.
    fn open_hip(self) -> Option<HipNumbers> {
        let mut found = MaybeUninit::<libc::Dl_info>::uninit();
        let function = self.symbols.address(GetDevice)? as *const c_void;
        // SAFETY: the function fills the struct unless it returns 0, and the name is then a C string.
        let file = unsafe {
            (libc::dladdr(function, found.as_mut_ptr()) != 0)
                .then(|| CStr::from_ptr(found.assume_init().dli_fname))
        };
        let find = symbols_in(file?)?;
        Some(HipNumbers {
            attribute: find("hipPointerGetAttribute")?,
            table: SYMBOLS.iter().map(|name| find(&format!("hip{name}")).unwrap_or(0)).collect(),
        })
    }

    /// `None` if the vendor's library cannot be asked.
    pub fn numbering(self) -> Option<&'static dyn Numbering> {
        static HIP: OnceLock<Option<HipNumbers>> = OnceLock::new();
        match self.vendor {
            Vendor::Cuda => Driver::loaded().map(|driver| driver as _),
            Vendor::Hip => HIP.get_or_init(|| self.open_hip()).as_ref().map(|numbers| numbers as _),
        }
    }
}

/// HIP's runtime, which stays loaded when the unit that has led to it goes.
struct HipNumbers {
    attribute: usize,
    table: Vec<usize>,
}

impl Numbering for HipNumbers {
    fn number_at(&self, address: usize) -> Option<u64> {
        let mut number = 0u64;
        // SAFETY: the function writes the lower 32 bits.
        let ask =
            || unsafe { invoke(self.attribute, &[(&raw mut number) as usize, BUFFER_ID, address]) } as i32;
        (Queries::new(Vendor::Hip, &self.table).unnoticed(ask)? == 0).then_some(number)
    }
}
