//! Queries about where memory comes from.

use super::{Out, Status, put, status};
use crate::index::Entry;
use crate::memory::{Block, heap};
use crate::model::{Origin, Site, SiteId, Type, label};
use std::ffi::c_char;
use typeart_layout::{Builtin, Purpose};

#[unsafe(no_mangle)]
extern "C" fn typeart_get_return_address(address: usize, return_address: Out<usize>) -> Status {
    let found = Block::find(address).map(|block| block.site.return_address());
    status(|| put(return_address, found.unwrap_or(0)).and(found.map(drop).ok_or(Status::UnknownAddress)))
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_name(address: usize, name: Out<*const c_char>) -> Status {
    let block = Block::find(address).ok_or(Status::UnknownAddress);
    let text = |block: Block| label::intern(block.name().as_bytes()).map_or(c"".as_ptr(), |it| it.as_ptr());
    status(|| put(name, text(block?)))
}

/// A tracked copy that the caller frees, or null.
fn copy(text: &str) -> *mut c_char {
    static ORIGIN: Origin = Origin::nowhere(Purpose::Heap);
    // SAFETY: `strndup` reads no more than the text's bytes.
    let copy = unsafe { libc::strndup(text.as_ptr().cast(), text.len()) };
    if let Some(site) = Site::new(&ORIGIN, Type::builtin(Builtin::Char)).intern().filter(|_| !copy.is_null())
    {
        heap::record_unclaimed(Entry { start: copy.addr(), size: text.len() + 1, site });
    }
    copy
}

#[unsafe(no_mangle)]
extern "C" fn typeart_get_source_location(
    address: usize,
    file: Out<*mut c_char>,
    function: Out<*mut c_char>,
    line: Out<*mut c_char>,
) -> Status {
    let (Some(file), Some(function), Some(line)) = (file, function, line) else { return Status::Error };
    let site = Block::find(address).map(|block| block.site).or_else(|| SiteId::with_return_address(address));
    let Some(origin) = site.map(|site| site.site().origin).filter(|origin| !origin.file.is_empty()) else {
        return Status::UnknownAddress;
    };
    let copies = [
        *file.write(copy(origin.file)),
        *function.write(copy(origin.function)),
        *line.write(copy(&origin.line.to_string())),
    ];
    if copies.iter().any(|copy| copy.is_null()) { Status::Error } else { Status::Ok }
}
