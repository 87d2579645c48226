//! What depends on x86-64 and on glibc's layout of things.

mod relay;

pub(crate) use relay::relay_stubs;
pub use relay::{Arguments, Onward, RELAY_STUBS, STUB_BYTES};

use std::arch::asm;
use std::sync::atomic::AtomicU8;

/// Defines the exported thread-local `$symbol` and the function `$accessor` that returns the calling thread's instance.
/// Its first word starts as the address of `$first`, and the rest as zeros. Stable Rust can neither export a
/// thread-local nor ask for the initial-exec model, which is the one that never allocates.
macro_rules! initial_exec_thread_local {
    ($(#[$doc:meta])* $accessor:ident: $ty:ty = $symbol:literal, $first:path) => {
        std::arch::global_asm!(
            concat!(".pushsection .tdata.", $symbol, ",\"awT\",@progbits"),
            concat!(".globl ", $symbol),
            concat!(".type ", $symbol, ",@object"),
            concat!(".size ", $symbol, ",{size}"),
            ".balign 8",
            concat!($symbol, ":"),
            ".quad {first}",
            ".zero {size} - 8",
            ".popsection",
            size = const size_of::<$ty>(),
            first = sym $first,
        );

        $(#[$doc])*
        #[inline(always)]
        pub fn $accessor() -> &'static $ty {
            let instance: *const $ty;
            // SAFETY: this is the ABI's initial-exec sequence, and the symbol is initialised above.
            unsafe {
                std::arch::asm!(
                    "mov {0}, qword ptr fs:[0]",
                    concat!("add {0}, qword ptr [rip + ", $symbol, "@GOTTPOFF]"),
                    out(reg) instance,
                    options(nostack, pure, nomem),
                );
                &*instance
            }
        }
    };
}
pub(crate) use initial_exec_thread_local;

/// The calling thread's control block. Static thread-locals lie at fixed distances below it, and below
/// those, in every thread but the first, lies the stack.
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer in the first word of the control block.
    unsafe { asm!("mov {}, qword ptr fs:[0]", out(reg) pointer, options(nostack, pure, nomem)) };
    pointer
}

/// An entry of glibc's table of the calling thread's thread-local blocks. Entry -1 is the table's length,
/// and entry 0 its generation.
///
/// # Safety
/// The index must not be above the length.
unsafe fn thread_vector(index: isize) -> usize {
    // SAFETY: the second word of the control block points to entry 0, and an entry is two words.
    unsafe { (thread_pointer() as *const *const [usize; 2]).add(1).read().offset(index).read()[0] }
}

/// Up to which load or unload of a library the calling thread's blocks are current.
pub fn thread_local_generation() -> usize {
    // SAFETY: entry 0 always exists.
    unsafe { thread_vector(0) }
}

/// The calling thread's block for a library, if it has allocated one.
pub fn thread_local_block(module: usize) -> Option<usize> {
    // SAFETY: the index is checked against the length.
    let block = unsafe { (module <= thread_vector(-1)).then(|| thread_vector(module as isize)) };
    block.filter(|&block| block != 0 && block != usize::MAX)
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer
}

pub const SCANNED_BYTES: usize = 32;

/// Bit `i` is set if byte `i` is not zero. A loop would mispredict its end, which costs more than the rest of
/// a query.
#[inline(always)]
pub fn nonzero_bytes(bytes: &[AtomicU8; SCANNED_BYTES]) -> u32 {
    let (low, high): (u32, u32);
    // SAFETY: every x86-64 has SSE2. The loads stay within the array, and read each byte as a relaxed atomic load would;
    // Rust has no atomic vector load to say so with.
    unsafe {
        asm!(
            "movdqu {a}, [{bytes}]",
            "movdqu {b}, [{bytes} + 16]",
            "pxor {zero}, {zero}",
            "pcmpeqb {a}, {zero}",
            "pcmpeqb {b}, {zero}",
            "pmovmskb {low:e}, {a}",
            "pmovmskb {high:e}, {b}",
            bytes = in(reg) bytes, low = lateout(reg) low, high = lateout(reg) high,
            a = out(xmm_reg) _, b = out(xmm_reg) _, zero = out(xmm_reg) _,
            options(nostack, readonly, preserves_flags),
        );
    }
    !(low | high << 16)
}

/// The stack pointer that `longjmp` will restore.
///
/// # Safety
/// `buffer` must have been filled by `setjmp`.
pub unsafe fn jump_target(buffer: *const usize) -> usize {
    let guard: usize;
    // SAFETY: glibc keeps the stack pointer in word 6, xored with the guard at fs:0x30 and rotated.
    unsafe {
        asm!("mov {}, qword ptr fs:[0x30]", out(reg) guard, options(nostack, pure, nomem));
        buffer.add(6).read().rotate_right(17) ^ guard
    }
}

/// The code that passes the return address to `{}` as the argument after these.
macro_rules! pass_caller {
    ($a:ident $b:ident) => {
        "mov rdx, [rsp]; jmp {}"
    };
    ($a:ident $b:ident $c:ident) => {
        "mov rcx, [rsp]; jmp {}"
    };
    ($a:ident $b:ident $c:ident $d:ident) => {
        "mov r8, [rsp]; jmp {}"
    };
    ($a:ident $b:ident $c:ident $d:ident $e:ident) => {
        "mov r9, [rsp]; jmp {}"
    };
    ($a:ident $b:ident $c:ident $d:ident $e:ident $f:ident) => {
        ".cfi_startproc; push qword ptr [rsp]; .cfi_def_cfa_offset 16; call {}
        pop rcx; .cfi_def_cfa_offset 8; ret; .cfi_endproc"
    };
}
pub(crate) use pass_caller;

/// Exports `$symbol`, which calls `$target` with its own arguments and then its return address.
macro_rules! export_with_caller {
    ($symbol:expr, ($($argument:ident: $ty:ty),*) $(-> $result:ty)? => $target:path) => {
        const _: () = {
            const _: unsafe extern "C" fn($($ty,)* usize) $(-> $result)? = $target;

            #[unsafe(export_name = $symbol)]
            #[unsafe(naked)]
            extern "C" fn export($($argument: $ty),*) $(-> $result)? {
                std::arch::naked_asm!($crate::sys::arch::pass_caller!($($argument)*), sym $target)
            }
        };
    };
}
pub(crate) use export_with_caller;

/// Calls a C function of up to eleven integers or pointers. The caller pops the stack, so the function may take
/// fewer, or narrower ones.
///
/// # Safety
/// The arguments must suit the function.
#[inline(always)]
pub unsafe fn invoke(function: usize, arguments: &[usize]) -> usize {
    type W = usize;
    type Widest = extern "C" fn(W, W, W, W, W, W, W, W, W, W, W) -> W;
    let [a, b, c, d, e, f, g, h, i, j, k] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's.
    unsafe { std::mem::transmute::<usize, Widest>(function)(a, b, c, d, e, f, g, h, i, j, k) }
}

/// The address of a symbol, or 0 if the link lacks it. Asking pulls no member out of an archive. A `hidden` symbol is
/// not sought in other objects, so that the shared runtime makes no program export its own.
macro_rules! weak_address {
    ($symbol:expr $(, $visibility:ident)?) => {{
        let address: usize;
        // SAFETY: reads an entry of the global offset table.
        unsafe {
            std::arch::asm!(
                concat!(".weak ", $symbol),
                $(concat!(".", stringify!($visibility), " ", $symbol),)?
                concat!("mov {}, qword ptr [rip + ", $symbol, "@GOTPCREL]"),
                out(reg) address,
                options(nostack, pure, nomem, preserves_flags),
            );
        }
        address
    }};
}
pub(crate) use weak_address;

/// A function that shows its first three arguments to `$look`, and then jumps to the address in the static `$next`.
/// That function finds the return address of the original caller.
macro_rules! look_then_jump {
    ($look:path, $next:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn hook(_: usize, _: usize, _: usize, _: usize, _: usize, _: usize) -> usize {
            std::arch::naked_asm!(
                "push rdi",
                "push rsi",
                "push rdx",
                "call {look}",
                "pop rdx",
                "pop rsi",
                "pop rdi",
                "jmp qword ptr [rip + {next}]",
                look = sym $look,
                next = sym $next,
            )
        }
        hook
    }};
}
pub(crate) use look_then_jump;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    Code(usize),
    /// Whatever address this word holds.
    Slot(usize),
}

/// Where a function leads, for as long as it does nothing but jump.
///
/// # Safety
/// The address must be that of a function.
pub unsafe fn jumps_from(function: usize) -> impl Iterator<Item = Destination> {
    let jump = |from: &Destination| {
        let &Destination::Code(mut at) = from else { return None };
        let starts = |at: usize, bytes: &[u8]| {
            // SAFETY: each byte is read only once those before it have shown that the instruction goes on.
            (at..).zip(bytes).all(|(at, byte)| unsafe { *(at as *const u8) } == *byte)
        };
        // `endbr64`, a frame that is made and left at once, and the prefix `bnd`.
        for idle in [&[0xf3, 0x0f, 0x1e, 0xfa][..], &[0x55, 0x48, 0x89, 0xe5, 0x5d], &[0xf2]] {
            at += if starts(at, idle) { idle.len() } else { 0 };
        }
        // SAFETY: the opcode says that a distance of this size follows.
        let far =
            |at: usize| (at + 4).wrapping_add_signed(unsafe { (at as *const i32).read_unaligned() } as isize);
        // SAFETY: as above.
        let near = |at: usize| (at + 1).wrapping_add_signed(unsafe { *(at as *const i8) }.into());
        (starts(at, &[0xe9]).then(|| Destination::Code(far(at + 1))))
            .or_else(|| starts(at, &[0xeb]).then(|| Destination::Code(near(at + 1))))
            .or_else(|| starts(at, &[0xff, 0x25]).then(|| Destination::Slot(far(at + 2))))
    };
    std::iter::successors(Some(Destination::Code(function)), jump).take(8)
}

/// What it takes to unwind a frame.
#[derive(Clone, Copy)]
pub struct Registers {
    pub code: usize,
    pub stack: usize,
    pub frame: usize,
}

impl Registers {
    #[inline(always)]
    pub fn here() -> Self {
        let (code, stack, frame);
        // SAFETY: reads registers. The outputs are named, so that none of them is `rbp`.
        unsafe {
            asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") code, out("rcx") stack, out("rdx") frame);
        }
        Self { code, stack, frame }
    }
}

/// The runtime's own code, which in a static link lies amid the program's. build/stage.rs marks its ends.
#[inline(always)]
pub fn runtime_code() -> std::ops::Range<usize> {
    unsafe extern "C" {
        static runtime_code_start: u8;
        static runtime_code_end: u8;
    }
    if cfg!(test) {
        0..0
    } else {
        (&raw const runtime_code_start).addr()..(&raw const runtime_code_end).addr()
    }
}
