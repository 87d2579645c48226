//! Questions to the vendor's runtime. They are asked only on the way to a report, apart from a buffer's id
//! and what the launch of a twin needs.

use crate::arch::invoke;
use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::gpu::Symbol::{self, *};
use typeart_layout::gpu::Vendor;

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
    pub table: &'a [usize],
}

type Query = unsafe extern "C" fn(*mut c_void, usize, usize) -> c_int;

impl Queries<'_> {
    /// `None` if the vendor lacks the function.
    ///
    /// # Safety
    /// The arguments must suit it.
    pub unsafe fn status(self, symbol: Symbol, arguments: &[usize]) -> Option<i32> {
        let function = self.table.get(symbol as usize).filter(|&&address| address != 0)?;
        // SAFETY: as the caller promises.
        Some(unsafe { invoke(*function, arguments) } as i32)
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

    /// The program must not find an error of ours. One of its own may be replaced, but stays an error.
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

    /// `None` without NVIDIA's driver, and for an address that it does not know. HIP has such a number too,
    /// but asking for it changes the program's last error.
    pub fn buffer_id(self, address: usize) -> Option<BufferId> {
        (self.vendor == Vendor::Cuda).then(|| BufferId::at(address))?
    }
}

/// The driver numbers its allocations, and never uses a number twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BufferId(u64);

impl BufferId {
    pub fn at(address: usize) -> Option<Self> {
        const BUFFER_ID: usize = 7;
        static ATTRIBUTE: OnceLock<Option<Query>> = OnceLock::new();
        type Open = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;
        // SAFETY: these are the functions' signatures. Naming `dlopen` would make every static link warn.
        let attribute = ATTRIBUTE.get_or_init(|| unsafe {
            let open =
                transmute::<*mut c_void, Option<Open>>(libc::dlsym(libc::RTLD_DEFAULT, c"dlopen".as_ptr()))?;
            let driver = open(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let found =
                (!driver.is_null()).then(|| libc::dlsym(driver, c"cuPointerGetAttribute".as_ptr()))?;
            transmute::<*mut c_void, Option<Query>>(found)
        });
        let mut id = 0u64;
        // SAFETY: this attribute is an `unsigned long long`.
        (unsafe { (*attribute)?((&raw mut id).cast(), BUFFER_ID, address) } == 0).then_some(Self(id))
    }
}
