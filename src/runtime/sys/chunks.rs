//! Asks whether memory is free, of an allocator that has no call for that.
//!
//! glibc keeps two words before each block: the size of the chunk before, if that is free, and the chunk's own size with
//! flags. Such words may be stale, or be a program's data. So only these count as proof:
//!
//! | The chunk is | Proof |
//! |---|---|
//! | given back to the kernel | the memory is not mapped |
//! | in a thread's cache | its second word is the process's random key, which `malloc` clears |
//! | in a bin, perhaps merged with others | both its neighbours in the bin's list point back to it |
//! | part of the top of the heap | `mallinfo2` gives the size of that |

use super::KeepErrno;
use super::allocator::IS_GLIBC;
use super::arch::weak_address;
use super::mapping::read_if_mapped;
use std::hint::black_box;

const WORD: usize = size_of::<usize>();
const HEADER: usize = 2 * WORD;
const FLAGS: usize = 7;
const FOLLOWS_USED: usize = 1;
/// How many headers are followed to the end of a merged chunk.
const HOPS: usize = 16;

fn size_word(chunk: usize) -> Option<usize> {
    read_if_mapped(chunk.checked_add(WORD)?)
}

fn end_of(chunk: usize) -> Option<usize> {
    let size =
        Some(size_word(chunk)? & !FLAGS).filter(|&size| size >= 2 * HEADER && size.is_multiple_of(HEADER))?;
    chunk.checked_add(size)
}

/// What a chunk that has just gone to the thread's cache has in its second word.
fn cache_key() -> Option<usize> {
    // SAFETY: the block has three words, and stays mapped after its free.
    unsafe {
        let block = black_box(libc::malloc(3 * WORD)).cast::<usize>();
        let second = (!block.is_null()).then(|| block.add(1))?;
        second.write_volatile(0);
        let address = black_box(second.expose_provenance());
        libc::free(black_box(block).cast());
        read_if_mapped(address).filter(|&key| key != 0)
    }
}

fn is_in_bin(chunk: usize) -> bool {
    let link = |chunk: usize, word: usize| read_if_mapped(chunk.checked_add(word * WORD)?);
    let (next, previous) = (2, 3);
    let leads_back = |there, back| {
        link(chunk, there).filter(|&it| it != chunk).and_then(|it| link(it, back)) == Some(chunk)
    };
    leads_back(next, previous) && leads_back(previous, next)
}

fn is_in_top(address: usize, heap_end: usize) -> bool {
    let function = weak_address!("mallinfo2");
    // SAFETY: the address is null or that of this function.
    let ask = unsafe { std::mem::transmute::<usize, Option<extern "C" fn() -> libc::mallinfo2>>(function) };
    // SAFETY: with 0 it only asks. Another thread may have moved the end meanwhile.
    let has_stayed = || unsafe { libc::sbrk(0) }.addr() == heap_end;
    ask.is_some_and(|ask| {
        (heap_end.saturating_sub(ask().keepcost) + WORD..heap_end).contains(&address) && has_stayed()
    })
}

/// Whether `address` is certainly in free memory. It lies in or behind a block that started at `start`, and was freed.
#[cold]
pub fn is_free(start: usize, address: usize) -> bool {
    let _errno = KeepErrno::new();
    let mut pages = [0u8];
    // SAFETY: it writes one byte for the one page. A device's memory may be mapped without being readable.
    let status = unsafe { libc::mincore((address & !(super::PAGE - 1)) as *mut _, 1, pages.as_mut_ptr()) };
    if status != 0 {
        return std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    }
    IS_GLIBC.holds() && start.is_multiple_of(HEADER) && is_free_chunk(start - HEADER, address) == Some(true)
}

fn is_free_chunk(chunk: usize, address: usize) -> Option<bool> {
    if address < end_of(chunk)? && Some(read_if_mapped(chunk + HEADER + WORD)?) == cache_key() {
        return Some(true);
    }
    // SAFETY: with 0 it only asks.
    let heap_end = unsafe { libc::sbrk(0) }.addr();
    let follows_free = size_word(chunk)? & FOLLOWS_USED == 0;
    let ends = std::iter::successors(end_of(chunk), |&next| end_of(next)).take(HOPS);
    for (hop, end) in ends.enumerate() {
        if chunk < heap_end && end >= heap_end {
            return Some((hop == 0 || follows_free) && is_in_top(address, heap_end));
        }
        if size_word(end)? & FOLLOWS_USED == 0 {
            let head = end.checked_sub(read_if_mapped(end)?)?;
            // A chunk's first word is the last of the block before it.
            return Some(
                (head + WORD..end).contains(&address) && end_of(head) == Some(end) && is_in_bin(head),
            );
        }
    }
    None
}
