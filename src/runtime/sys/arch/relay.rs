//! Stubs that stand in for C functions whose arguments are all integers or pointers.
//!
//! A stub shows the call to one function before it goes on, and if that asks for it, to another afterwards. Only the stub's
//! own frame lies between the caller and the original, so an exception or a `longjmp` may pass.

use super::Registers;

pub const RELAY_STUBS: usize = 1024;
pub const STUB_BYTES: usize = 16;
const IN_REGISTERS: usize = 6;
const ON_STACK: usize = 8;

/// The start of a stub's frame. The stub fills in those from registers, and loads them again.
#[repr(C, align(16))]
pub struct Arguments {
    outgoing: [usize; ON_STACK],
    pub all: [usize; IN_REGISTERS + ON_STACK],
}

#[repr(C)]
pub struct Onward {
    pub function: usize,
    /// With 0 the stub jumps there.
    pub returns_here: usize,
}

impl Arguments {
    /// Fetches those that the caller has put on the stack.
    ///
    /// # Safety
    /// `frame` must be the stub's, and the caller's stack must have the words.
    #[inline(always)]
    pub unsafe fn gather(&mut self, frame: usize, count: usize) {
        for (index, word) in
            self.all[IN_REGISTERS..].iter_mut().take(count.saturating_sub(IN_REGISTERS)).enumerate()
        {
            // SAFETY: the caller's promise. The words follow the saved frame pointer and the return address.
            *word = unsafe { (frame as *const usize).add(2 + index).read_volatile() };
        }
    }

    /// Puts them where the original looks for them.
    #[inline(always)]
    pub fn scatter(&mut self, count: usize) {
        let words =
            self.outgoing.iter_mut().zip(&self.all[IN_REGISTERS..]).take(count.saturating_sub(IN_REGISTERS));
        // SAFETY: both are references. One store for each word is faster here than a call of `memcpy`.
        words.for_each(|(to, &word)| unsafe { std::ptr::write_volatile(to, word) });
    }
}

impl Registers {
    /// # Safety
    /// `frame` must be that of a stub which has not returned.
    #[inline(always)]
    pub unsafe fn of_caller(frame: usize) -> Self {
        // SAFETY: the caller's promise.
        let [saved, code] = unsafe { (frame as *const [usize; 2]).read() };
        Self { code, stack: frame + 2 * size_of::<usize>(), frame: saved }
    }
}

/// Defines the stubs, and `$address`, which gives that of each. `$frame` starts with [`Arguments`].
///
/// `$before` takes the stub's number, the `$frame` and the stub's frame pointer, and returns [`Onward`]. `$after` takes the
/// `$frame` and the original's `int`, and returns the result.
macro_rules! relay_stubs {
    ($address:ident: $frame:ty, $before:path, $after:path) => {
        fn $address(index: usize) -> usize {
            #[unsafe(naked)]
            extern "C" fn stubs() {
                std::arch::naked_asm!(
                    ".cfi_startproc",
                    ".set .Ltypeart_stub, 0",
                    ".rept {count}",
                    // `endbr64`, `mov r11d, NUMBER`, `jmp` and a filler, in bytes so that their length is fixed.
                    ".byte 0xf3, 0x0f, 0x1e, 0xfa, 0x41, 0xbb",
                    ".long .Ltypeart_stub",
                    ".byte 0xe9",
                    ".long ({count} - .Ltypeart_stub - 1) * 16 + 1",
                    ".byte 0xcc",
                    ".set .Ltypeart_stub, .Ltypeart_stub + 1",
                    ".endr",
                    "push rbp",
                    ".cfi_def_cfa_offset 16",
                    ".cfi_offset rbp, -16",
                    "mov rbp, rsp",
                    ".cfi_def_cfa_register rbp",
                    "sub rsp, {size}",
                    "mov [rsp + 64], rdi",
                    "mov [rsp + 72], rsi",
                    "mov [rsp + 80], rdx",
                    "mov [rsp + 88], rcx",
                    "mov [rsp + 96], r8",
                    "mov [rsp + 104], r9",
                    "mov edi, r11d",
                    "mov rsi, rsp",
                    "mov rdx, rbp",
                    "call {before}",
                    "test rdx, rdx",
                    "mov rdi, [rsp + 64]",
                    "mov rsi, [rsp + 72]",
                    "mov rdx, [rsp + 80]",
                    "mov rcx, [rsp + 88]",
                    "mov r8, [rsp + 96]",
                    "mov r9, [rsp + 104]",
                    "jz 2f",
                    "call rax",
                    "mov rdi, rsp",
                    "mov esi, eax",
                    "call {after}",
                    ".cfi_remember_state",
                    "leave",
                    ".cfi_def_cfa rsp, 8",
                    ".cfi_restore rbp",
                    "ret",
                    ".cfi_restore_state",
                    "2:",
                    "leave",
                    ".cfi_def_cfa rsp, 8",
                    ".cfi_restore rbp",
                    "jmp rax",
                    ".cfi_endproc",
                    count = const $crate::sys::arch::RELAY_STUBS,
                    size = const size_of::<$frame>(),
                    before = sym $before,
                    after = sym $after,
                )
            }
            stubs as extern "C" fn() as usize + index * $crate::sys::arch::STUB_BYTES
        }
    };
}
pub(crate) use relay_stubs;
