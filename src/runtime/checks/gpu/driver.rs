//! Questions to NVIDIA's driver, which a program need not link. Unlike its runtime, it keeps no last error.

use crate::memory::device::Numbering;
use crate::sys::arch::invoke;
use crate::sys::elf;
use std::ffi::{CStr, CString};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use typeart_layout::Space;

/// The `CUpointer_attribute`s. HIP numbers its own alike.
const MEMORY_TYPE: usize = 2;
pub const BUFFER_ID: usize = 7;
const IS_MANAGED: usize = 8;
const RANGE_START: usize = 11;
const RANGE_SIZE: usize = 12;

/// The symbols of a library that is loaded, and that then stays so.
pub fn symbols_in(file: &CStr) -> Option<impl Fn(&str) -> Option<usize> + use<>> {
    let library = elf::keep_loaded(file)?;
    Some(move |name: &str| {
        let name = CString::new(name).ok()?;
        // SAFETY: the library is never closed.
        Some(unsafe { libc::dlsym(library, name.as_ptr()) }.addr()).filter(|&address| address != 0)
    })
}

pub struct Driver {
    attribute: usize,
    get_context: Option<usize>,
    set_context: Option<usize>,
}

impl Driver {
    pub fn loaded() -> Option<&'static Self> {
        static DRIVER: OnceLock<Driver> = OnceLock::new();
        /// [`elf::loads`] at the last search that failed.
        static LOADS: AtomicU64 = AtomicU64::new(0);
        let open = || {
            let find = symbols_in(c"libcuda.so.1")?;
            let (get_context, set_context) = (find("cuCtxGetCurrent"), find("cuCtxSetCurrent"));
            Some(Self { attribute: find("cuPointerGetAttribute")?, get_context, set_context })
        };
        DRIVER.get().or_else(|| {
            let loads = Some(elf::loads()).filter(|&loads| loads != LOADS.load(Relaxed))?;
            let driver = open();
            if driver.is_none() {
                LOADS.store(loads, Relaxed);
            }
            driver.map(|driver| DRIVER.get_or_init(|| driver))
        })
    }

    fn attribute(&self, attribute: usize, address: usize) -> Option<usize> {
        let mut value = 0usize;
        // SAFETY: no attribute that is named here has more than 64 bits.
        let status = unsafe { invoke(self.attribute, &[(&raw mut value) as usize, attribute, address]) };
        (status as i32 == 0).then_some(value)
    }

    /// The start, the size and the space of the allocation around an address.
    pub fn block_at(&self, address: usize) -> Option<(usize, usize, Space)> {
        const ON_DEVICE: usize = 2;
        let space = match (self.attribute(IS_MANAGED, address)?, self.attribute(MEMORY_TYPE, address)?) {
            (0, ON_DEVICE) => Space::Global,
            (0, _) => Space::Pinned,
            _ => Space::Managed,
        };
        Some((self.attribute(RANGE_START, address)?, self.attribute(RANGE_SIZE, address)?, space))
    }

    /// Returns a step that gives another thread the calling thread's context.
    pub fn lend_context(&self) -> Option<impl FnOnce() + use<>> {
        let (mut context, set_context) = (0usize, self.set_context?);
        // SAFETY: the first function writes one pointer, and the second takes that.
        unsafe { invoke(self.get_context?, &[(&raw mut context) as usize]) };
        // SAFETY: as above.
        Some(move || _ = unsafe { invoke(set_context, &[context]) })
    }
}

impl Numbering for Driver {
    fn number_at(&self, address: usize) -> Option<u64> {
        self.attribute(BUFFER_ID, address).map(|number| number as u64)
    }
}
