//! Finds the functions that have left the stack by a tail call.
//!
//! ```c
//! void step(void) { share(field, n, MPI_FLOAT); }   // a jump: share returns straight to step's caller
//! ```
//!
//! The instruction before a return address names the function that was called. If another one now has that return
//! address, the code is searched for the jumps that lead from the first to the second. That needs no debug information.
//! Bytes are not decoded into instructions, since others will hardly spell a jump to just the start of a function.

use super::walk::{Call, function_around};
use crate::sys::arch::runtime_code;
use crate::sys::elf::Object;

/// How many tail calls in a row are followed.
const LONGEST_CHAIN: usize = 3;
/// How many functions are searched for one call.
const EFFORT: usize = 64;

fn bytes(address: usize) -> Option<&'static [u8]> {
    Object::holding(address)?.bytes_from(address)
}

/// Where the distance at the front of `operand` leads, which ends its instruction.
fn relative(operand: &[u8]) -> Option<usize> {
    let distance = i32::from_le_bytes(*operand.first_chunk()?);
    Some((operand.as_ptr().addr() + size_of::<i32>()).wrapping_add_signed(distance as isize))
}

/// The same for a distance to an entry of the global offset table.
fn indirect(operand: &[u8]) -> Option<usize> {
    Some(usize::from_le_bytes(*bytes(relative(operand)?)?.first_chunk()?))
}

/// The function that an entry of the procedure linkage table stands for. Any other address stands for itself.
fn behind_stub(address: usize) -> usize {
    const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    const BND: &[u8] = &[0xf2];
    let code = bytes(address).unwrap_or_default();
    let code = [ENDBR64, BND].iter().fold(code, |code, prefix| code.strip_prefix(*prefix).unwrap_or(code));
    code.strip_prefix(&[0xff, 0x25]).and_then(indirect).unwrap_or(address)
}

/// `None` for a call through a pointer.
fn called_before(return_address: usize) -> Option<usize> {
    match bytes(return_address.checked_sub(6)?)? {
        [_, 0xe8, operand @ ..] => relative(operand).map(behind_stub),
        [0xff, 0x15, operand @ ..] => indirect(operand),
        _ => None,
    }
}

/// The jumps that leave a function, each with its address and its target.
fn jumps_out_of(function: usize) -> Option<Vec<(usize, usize)>> {
    let range = function_around(function).filter(|range| range.start == function)?;
    let code = bytes(function)?.get(..range.len())?;
    let jump = |offset: usize| {
        let target = match &code[offset..] {
            [0xe9, operand @ ..] | [0x0f, 0x80..=0x8f, operand @ ..] => relative(operand)?,
            [0xff, 0x25, operand @ ..] => indirect(operand)?,
            &[0xeb, distance, ..] => (function + offset + 2).wrapping_add_signed((distance as i8).into()),
            _ => return None,
        };
        (!range.contains(&target)).then(|| (function + offset, behind_stub(target)))
    };
    Some((0..code.len()).filter_map(jump).collect())
}

/// Each chain of jumps from one function to another, innermost first. `None` if the search takes too long.
fn chains(from: usize, to: usize, length: usize, effort: &mut usize) -> Option<Vec<Vec<usize>>> {
    // The runtime's own jumps are of no interest.
    if from == to || (runtime_code().contains(&from) && runtime_code().contains(&to)) {
        return Some(vec![Vec::new()]);
    }
    let Some(jumps) = (length != 0).then(|| jumps_out_of(from)).flatten() else { return Some(Vec::new()) };
    *effort = effort.checked_sub(1)?;
    let mut found = Vec::new();
    for (address, target) in jumps {
        found.extend(
            chains(target, to, length - 1, effort)?.into_iter().map(|rest| [rest, vec![address]].concat()),
        );
    }
    Some(found)
}

/// Each way that control may have taken from a call to its callee, as the addresses of its jumps, innermost first.
pub fn ways(call: Call) -> Vec<Vec<usize>> {
    let called = called_before(call.return_address);
    called.and_then(|called| chains(called, call.callee, LONGEST_CHAIN, &mut { EFFORT })).unwrap_or_default()
}
