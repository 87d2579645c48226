//! What depends on x86-64 and on glibc's layout of things.

use std::arch::{asm, global_asm};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;

pub const RECENT_BLOCKS: usize = 16;

/// The runtime's state for one thread. Instrumented code reads the first two words as `__typeart_thread`.
#[repr(C)]
pub struct Thread {
    pub stack: Cell<*const crate::stack::Stack>,
    /// How many heap blocks this thread has recorded.
    pub clock: Cell<u64>,
    /// The block that this thread is freeing, and has already forgotten.
    pub releasing: Cell<usize>,
    /// The start of the block recorded at time `t` is at `t % RECENT_BLOCKS`.
    pub recent: [Cell<usize>; RECENT_BLOCKS],
}

const _: () = assert!(std::mem::offset_of!(Thread, clock) as u64 == typeart_layout::abi::CLOCK_OFFSET);

// Stable Rust can neither export a thread-local nor ask for the initial-exec model, which is the one that
// never allocates.
global_asm!(
    ".pushsection .tdata.__typeart_thread,\"awT\",@progbits",
    ".globl __typeart_thread",
    ".type __typeart_thread,@object",
    ".size __typeart_thread,{size}",
    ".balign 8",
    "__typeart_thread:",
    ".quad {detached}",
    ".zero {size} - 8",
    ".popsection",
    size = const size_of::<Thread>(),
    detached = sym crate::stack::DETACHED,
);

/// The calling thread's state. `Thread` is not `Sync`, so the reference cannot outlive its thread.
#[inline(always)]
pub fn thread() -> &'static Thread {
    let state: *const Thread;
    // SAFETY: this is the ABI's initial-exec sequence, and the symbol is initialised as a `Thread` above.
    unsafe {
        asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + __typeart_thread@GOTTPOFF]",
            out(reg) state,
            options(nostack, pure, nomem),
        );
        &*state
    }
}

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

/// Brings the second cache line after this word's into the cache.
#[inline(always)]
pub fn fetch_ahead(word: &AtomicU32) {
    // SAFETY: a prefetch never faults.
    unsafe { asm!("prefetcht0 [{} + 128]", in(reg) word, options(nostack, readonly, preserves_flags)) };
}

pub const SCANNED_WORDS: usize = 32;

/// Bit `i` is set if word `i` is not zero. A loop would mispredict its end, which costs more than the rest of
/// a query.
#[inline(always)]
pub fn nonzero_words(words: &[AtomicU32; SCANNED_WORDS]) -> u32 {
    let (low, high): (u32, u32);
    macro_rules! zeros_of_sixteen {
        ($mask:ident, $offset:literal) => {
            // SAFETY: every x86-64 has SSE2. The loads stay within the array, and read each aligned word in one
            // piece, as relaxed atomic loads would; Rust has no atomic vector load to say so with.
            unsafe {
                asm!(
                    "movdqu {a}, [{words} + {offset}]",
                    "movdqu {b}, [{words} + {offset} + 16]",
                    "movdqu {c}, [{words} + {offset} + 32]",
                    "movdqu {d}, [{words} + {offset} + 48]",
                    // Packing saturates, so what is not zero stays so.
                    "packssdw {a}, {b}",
                    "packssdw {c}, {d}",
                    "packsswb {a}, {c}",
                    "pxor {b}, {b}",
                    "pcmpeqb {a}, {b}",
                    "pmovmskb {mask:e}, {a}",
                    words = in(reg) words, offset = const $offset, mask = lateout(reg) $mask,
                    a = out(xmm_reg) _, b = out(xmm_reg) _, c = out(xmm_reg) _, d = out(xmm_reg) _,
                    options(nostack, readonly, preserves_flags),
                )
            }
        };
    }
    zeros_of_sixteen!(low, 0);
    zeros_of_sixteen!(high, 64);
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

/// Exports `$name`, which calls `$target` with its own arguments and then its return address. `$register`
/// is the one for that last argument.
macro_rules! export_with_caller {
    ($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?, $register:literal => $target:path) => {
        const _: extern "C" fn($($ty,)* usize) $(-> $result)? = $target;

        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        extern "C" fn $name($($argument: $ty),*) $(-> $result)? {
            std::arch::naked_asm!(concat!("mov ", $register, ", [rsp]"), "jmp {}", sym $target)
        }
    };
}
pub(crate) use export_with_caller;

/// Calls a C function of up to eleven integers or pointers. The caller pops the stack, so the function may take
/// fewer, or narrower ones.
///
/// # Safety
/// The arguments must suit the function.
pub unsafe fn invoke(function: usize, arguments: &[usize]) -> usize {
    type W = usize;
    type Widest = extern "C" fn(W, W, W, W, W, W, W, W, W, W, W) -> W;
    let [a, b, c, d, e, f, g, h, i, j, k] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the caller's.
    unsafe { std::mem::transmute::<usize, Widest>(function)(a, b, c, d, e, f, g, h, i, j, k) }
}
