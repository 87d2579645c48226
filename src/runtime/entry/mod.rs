//! The ways into the runtime: from instrumented code, from programs and tools that ask, and from plain code's calls of
//! the functions that are interposed. They turn raw words into calls of the layers below.

mod api;
mod compiled;
pub mod interpose;
pub mod unit;

/// The Rust type of each `typeart_layout::entry::Value`.
pub mod value {
    pub type Int = u32;
    pub type Word = usize;
    pub type Pointer = usize;
    #[repr(C)]
    pub struct TwoWords(pub usize, pub usize);
    pub type TwoPointers = TwoWords;
}

/// Exports rows of `typeart_layout::entry`. Each calls the function of its name that is in scope, which takes the row's
/// parameters and then, if the row says `caller`, the return address.
macro_rules! export {
    ($($(#[$doc:meta])* $constant:ident = $name:ident($($parameter:ident: $ty:ident),*)
        $(-> $result:ident)? $(, $caller:ident)?;)*) => {
        $($crate::entry::export!(
            @row $name($($parameter: $crate::entry::value::$ty),*) $(-> $crate::entry::value::$result)? $(, $caller)?
        );)*
    };
    (@row $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)?) => {
        const _: () = {
            #[unsafe(export_name = concat!("__typeart_", stringify!($name)))]
            #[allow(unused_unsafe, reason = "only some rows take addresses to read")]
            unsafe extern "C" fn export($($parameter: $ty),*) $(-> $result)? {
                // SAFETY: only the compiler emits calls of an entry point.
                unsafe { $name($($parameter),*) }
            }
        };
    };
    // The hottest one saves the jump that passes the return address, unless it turns out to need that. The optimiser
    // must then make a jump of the call of `pass_caller`; tests/cases/queries/queries.c fails if it does not.
    (@row record($($parameter:ident: $ty:ty),*), $caller:ident) => {
        const _: () = {
            extern "C" fn with_caller($($parameter: $ty,)* $caller: usize) {
                record($($parameter,)* $caller);
            }
            #[unsafe(naked)]
            extern "C" fn pass_caller($($parameter: $ty),*) {
                std::arch::naked_asm!($crate::sys::arch::pass_caller!($($parameter)*), sym with_caller)
            }
            #[unsafe(export_name = "__typeart_record")]
            extern "C" fn export($($parameter: $ty),*) {
                $crate::memory::heap::record_usual_or($($parameter,)* || pass_caller($($parameter),*));
            }
        };
    };
    (@row $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)?, $caller:ident) => {
        const _: () = {
            #[allow(unused_unsafe, reason = "only some rows take addresses to read")]
            unsafe extern "C" fn with_caller($($parameter: $ty,)* $caller: usize) $(-> $result)? {
                // SAFETY: only the compiler emits calls of an entry point.
                unsafe { $name($($parameter,)* $caller) }
            }
            $crate::sys::arch::export_with_caller!(
                concat!("__typeart_", stringify!($name)), ($($parameter: $ty),*) $(-> $result)? => with_caller
            );
        };
    };
}
pub(crate) use export;
