//! Questions to the vendor's runtime. They are asked only on the way to a report, apart from a buffer's id
//! and what the launch of a twin needs.

use crate::checks::symbols::Symbols;
use crate::memory::device::Numbering;
use crate::sys::arch::invoke;
use std::ffi::{CStr, CString, c_int, c_void};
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

    /// The program must not find an error of ours. One of its own may be replaced, and in ROCm 6.2
    /// any call that succeeds clears it.
    pub fn unnoticed<T>(self, ask: impl FnOnce() -> T) -> T {
        // SAFETY: neither function takes an argument.
        let last_error = |symbol| unsafe { self.status(symbol, &[]) };
        let was_clear = last_error(PeekAtLastError) == Some(0);
        let answer = ask();
        if was_clear {
            last_error(GetLastError);
        }
        answer
    }

    /// Whether the current device cannot use this address in the host's ordinary memory.
    pub fn cannot_reach(self, address: usize) -> bool {
        self.unnoticed(|| self.says_pageable_is_out_of_reach() == Some(true) && !self.is_mapped(address))
    }

    /// The library's file is taken from a function that the program calls.
    fn open_hip(self) -> Option<Numberer> {
        let mut found = MaybeUninit::<libc::Dl_info>::uninit();
        let function = self.symbols.address(GetDevice)? as *const c_void;
        // SAFETY: the function fills the struct unless it returns 0, and the name is then a C string.
        let file = unsafe {
            (libc::dladdr(function, found.as_mut_ptr()) != 0)
                .then(|| CStr::from_ptr(found.assume_init().dli_fname))
        };
        let find = symbols_in(file?)?;
        Some(Numberer {
            attribute: find("hipPointerGetAttribute")?,
            table: SYMBOLS.iter().map(|name| find(&format!("hip{name}")).unwrap_or(0)).collect(),
        })
    }

    /// `None` if the vendor's library cannot be asked.
    pub fn numbering(self) -> Option<&'static dyn Numbering> {
        static NUMBERERS: [OnceLock<Option<Numberer>>; 2] = [const { OnceLock::new() }; 2];
        let numberer = NUMBERERS[self.vendor as usize].get_or_init(|| match self.vendor {
            Vendor::Cuda => Some(Numberer {
                attribute: symbols_in(c"libcuda.so.1")?("cuPointerGetAttribute")?,
                table: Vec::new(),
            }),
            Vendor::Hip => self.open_hip(),
        });
        numberer.as_ref().map(|numberer| numberer as _)
    }
}

/// The symbols of a library that is loaded, and that then stays so.
fn symbols_in(file: &CStr) -> Option<impl Fn(&str) -> Option<usize> + use<>> {
    let library = crate::sys::elf::keep_loaded(file)?;
    Some(move |name: &str| {
        let name = CString::new(name).ok()?;
        // SAFETY: the library is never closed.
        Some(unsafe { libc::dlsym(library, name.as_ptr()) }.addr()).filter(|&address| address != 0)
    })
}

/// What numbers a vendor's allocations: NVIDIA's driver, or HIP's runtime.
struct Numberer {
    attribute: usize,
    /// HIP's symbols, with which its last error is kept clear. NVIDIA's driver has no such state.
    table: Vec<usize>,
}

impl Numbering for Numberer {
    fn number_at(&self, address: usize) -> Option<u64> {
        const BUFFER_ID: usize = 7;
        let mut number = 0u64;
        // SAFETY: NVIDIA writes 64 bits, and HIP the lower 32.
        let ask =
            || unsafe { invoke(self.attribute, &[(&raw mut number) as usize, BUFFER_ID, address]) } as i32;
        (Queries::new(Vendor::Hip, &self.table).unnoticed(ask) == 0).then_some(number)
    }
}
