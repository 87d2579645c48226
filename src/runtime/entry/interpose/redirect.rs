//! Puts a hook in the place of a function that another library defines.

use super::actions::Function;
use crate::memory::heap;
use crate::sys::allocator::Releases;
use crate::sys::elf::Object;
use crate::sys::log;
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Redirect {
    pub name: &'static CStr,
    pub hook: Function,
    pub original: &'static AtomicUsize,
}

pub const fn c_name(name: &'static str) -> &'static CStr {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a name lacks its terminator") };
    name
}

macro_rules! redirect {
    ($name:expr, $action:expr) => {{
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
        static ORIGINAL: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "C" fn hook(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
            // SAFETY: the original is stored before anything is redirected here.
            unsafe { $action(ORIGINAL.load(Relaxed), [a, b, c, d, e, f]) }
        }
        Redirect { name: c_name(concat!($name, "\0")), hook, original: &ORIGINAL }
    }};
}
pub(super) use redirect;

/// The symbols that have been moved, each with its old and its new address.
#[derive(Default)]
pub struct Moves(Vec<(&'static CStr, usize, usize)>);

impl Moves {
    /// Redirects later lookups of the object's definition, if it has one.
    pub fn add(&mut self, object: &Object, redirect: &Redirect) {
        let Some(first) = object.definition(redirect.name) else { return };
        let (original, hook) = (object.address_of(first), redirect.hook as usize);
        if original == hook {
            return;
        }
        redirect.original.store(original, Relaxed);
        // There is a symbol for each version.
        let symbols = object.definitions(redirect.name).filter(|&it| object.address_of(it) == original);
        if !object.move_symbols(symbols.map(|symbol| (symbol, hook))) {
            self.fail(redirect.name);
        }
        self.0.insert(self.0.partition_point(|it| it.1 < original), (redirect.name, original, hook));
    }

    /// A system may forbid writing to a library's tables. The exported functions are then seen all the same.
    fn fail(&self, name: &CStr) {
        log::trace(format_args!("cannot redirect {name:?}"));
        if name == c"free" || name == c"_ZdlPv" {
            heap::give_up(Releases::Other);
        }
    }

    pub fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|(moved, ..)| *moved == name)
    }

    /// Redirects the lookups that have been made already.
    pub fn rebind(&self, objects: &[Object]) {
        if !self.0.is_empty() && !objects.iter().fold(true, |all, object| object.rebind(&self.0) & all) {
            self.0.iter().for_each(|(name, ..)| self.fail(name));
        }
    }
}
