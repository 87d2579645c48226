//! Bounds the stack that claims cost. A function that makes a claim after its last call keeps a frame which plain code
//! would have given up. Where such a call leads straight to another, they form a *chain*, and only the outer
//! [`LONGEST_CHAIN`] calls of one may do so.
//!
//! A thread keeps the stack pointer of its innermost such call. The next one is in the same chain if its function's frame
//! lies right below that. So what an exception or `longjmp` leaves behind needs no cleaning up: it matches no later frame.

use crate::memory::thread;

const LONGEST_CHAIN: usize = 32;
/// A thread's word has a stack pointer above so many bits for the length of the chain.
const LENGTH_BITS: u32 = 6;
const RETURN_ADDRESS: usize = size_of::<usize>();

/// See `entry::TAIL_ENTER`.
#[inline(always)]
pub fn tail_enter(frame: usize, arguments: usize, stack_pointer: usize) -> usize {
    let outer = thread().tail_call.get();
    let (outer_pointer, outer_length) = (outer >> LENGTH_BITS, outer % (1 << LENGTH_BITS));
    let length = match outer_pointer.wrapping_sub(frame + RETURN_ADDRESS) {
        distance if distance <= arguments => outer_length + 1,
        // Inlining at link time has put both calls into one frame.
        _ if outer_pointer == stack_pointer => outer_length,
        _ => 1,
    };
    if length > LONGEST_CHAIN {
        return 0;
    }
    thread().tail_call.set(stack_pointer << LENGTH_BITS | length);
    !outer
}

#[inline(always)]
pub fn tail_leave(entered: usize) {
    thread().tail_call.set(!entered);
}
