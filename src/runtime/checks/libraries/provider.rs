//! The file that a declared function really comes from: is it the declared library, and how wide are its integers?

use crate::sys::arch::invoke;
use crate::sys::elf::{Object, is_in_program};
use std::ffi::CString;
use typeart_layout::api::Linked;
use typeart_layout::api::symbols::integers::{SYMBOLS, Symbol};
use wildmatch::WildMatch;

pub struct Provider {
    /// Empty for the program itself.
    pub path: String,
    /// `None` if the library has nothing that shows it.
    pub integer_bytes: Option<u8>,
}

/// A function that the object defines. One that is linked statically is not exported, but the unit's table has it.
fn definition(object: &Object, name: &str, table: &impl Fn(&str) -> usize) -> Option<usize> {
    let exported = object.definition(&CString::new(name).ok()?).map(|symbol| object.address_of(symbol));
    exported.or(Some(table(name)).filter(|&address| object.holds(address) && !imports(object, name)))
}

fn imports(object: &Object, name: &str) -> bool {
    CString::new(name).is_ok_and(|name| object.imports(&name))
}

/// Calls a function that has no effects, in a way that is valid at either width.
fn integer_bytes(probe: Symbol, function: usize) -> Option<u8> {
    // The lower half says 2, and the whole is negative, for which the answer is 0.
    let (count, step, values) = (-1i64 << 32 | 2, 1i64, [0.0f64, 1.0]);
    let mut version = [-1i64; 3];
    let address = |number: &i64| std::ptr::from_ref(number).expose_provenance();
    let (values, parts) = (values.as_ptr().expose_provenance(), version.as_mut_ptr().expose_provenance());
    // SAFETY: these are the functions' arguments, and the object has been found to be such a library.
    let is_wide = unsafe {
        match probe {
            Symbol::idamax_ => invoke(function, &[address(&count), values, address(&step)]) as i32 == 0,
            Symbol::cblas_idamax => invoke(function, &[count as usize, values, 1]) as i32 == 0,
            Symbol::ilaver_ | Symbol::LAPACKE_ilaver => {
                invoke(function, &[parts, parts + 8, parts + 16]);
                (parts as *const i64).read_volatile() >= 0
            }
        }
    };
    Some(if is_wide { 8 } else { 4 })
}

impl Provider {
    fn in_object(object: &Object, linked: &Linked, table: &impl Fn(&str) -> usize) -> Option<Self> {
        let (library, path) =
            (&linked.declaration.library, String::from_utf8_lossy(object.path()).into_owned());
        let file = path.rsplit('/').next().unwrap_or_default();
        let is_library = library.files.iter().any(|pattern| WildMatch::new(pattern).matches(file))
            || library.companions.iter().any(|name| definition(object, name, table).is_some());
        let probes = [Symbol::idamax_, Symbol::cblas_idamax, Symbol::ilaver_, Symbol::LAPACKE_ilaver];
        let ask = |probe: Symbol| integer_bytes(probe, definition(object, SYMBOLS[probe as usize], table)?);
        let integer_bytes = match linked.is_wide {
            true => Some(8),
            false if is_library && linked.declaration.has_blas_integers() => probes.into_iter().find_map(ask),
            false => None,
        };
        (is_library || !library.may_have_namesakes()).then_some(Self { path, integer_bytes })
    }

    /// `None` for a namesake. `caller` is any address in the calling object. The function's own address is not to be had:
    /// a reference to it would make the loader refuse an object that lacks the function and never calls it.
    pub fn find(linked: &Linked, caller: usize, table: &impl Fn(&str) -> usize) -> Option<Self> {
        if !linked.declaration.library.may_have_namesakes() {
            return Some(Self { path: String::new(), integer_bytes: linked.is_wide.then_some(8) });
        }
        let (home, symbol) = (Object::holding(caller)?, CString::new(&*linked.symbol).ok()?);
        if !home.imports(&symbol) {
            return Self::in_object(&home, linked, table);
        }
        let objects = Object::all();
        let mut candidates = objects.iter().filter(|object| object.definition(&symbol).is_some());
        let mut first = Self::in_object(candidates.next()?, linked, table)?;
        // The program gets the first. A plugin may get one that was loaded just for it.
        if !is_in_program(caller) {
            for other in candidates {
                let other = Self::in_object(other, linked, table)?;
                first.integer_bytes = first.integer_bytes.filter(|&bytes| other.integer_bytes == Some(bytes));
            }
        }
        Some(first)
    }
}
