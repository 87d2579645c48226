//! The callers of a finding.
//!
//! `walk` gives the return addresses, `tail` adds the functions that tail calls have taken off the stack, and
//! `typeart_stacks` turns addresses into functions and lines. A `trace` keeps a stack for a finding that may come later.

mod tail;
mod trace;
mod walk;

pub use trace::Trace;
pub use walk::hash;

use crate::sys::arch::Registers;
use crate::sys::elf::Object;
use crate::sys::lock::{Level, Lock};
use crate::sys::side_stack;
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use typeart_layout::finding::{Location, RawCall};
use typeart_layout::ledger;
use typeart_stacks::{Callers, Frame, Module, path_of};

const PROGRAM: &str = "/proc/self/exe";

/// An object's address, its path and its build, since another library may come to lie where one was.
pub type ObjectKey = (usize, Vec<u8>, Vec<(u64, u64, u64)>);

static MODULES: Lock<BTreeMap<ObjectKey, Module>> = Lock::new(Level::Symbols, BTreeMap::new());

pub fn key_of(object: &Object) -> ObjectKey {
    let part = |(offset, bytes): (usize, &[u8])| (offset as u64, bytes.len() as u64, ledger::hash(bytes));
    (object.base(), object.path().into(), object.identity().map(part).collect())
}

/// The kernel's name for the file that is mapped at an address. The loader's may start from another folder than the
/// current one, or be a link.
fn mapped_at(address: usize) -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (range, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds =
            str::from_utf8(range).ok()?.split(['-', ' ']).map(|it| usize::from_str_radix(it, 16).ok());
        let path = path.strip_suffix(b" (deleted)").unwrap_or(path);
        (bounds.next()??..bounds.next()??).contains(&address).then(|| path.into())
    })
}

/// The file of the object at an address.
pub fn file_of((_, given, identity): ObjectKey, address: usize) -> ledger::Object {
    let program = || std::fs::read_link(PROGRAM).ok().map(|path| path.into_os_string().into_vec());
    let path = if given.starts_with(b"/") { None } else { mapped_at(address).or_else(program) };
    ledger::Object { path: path.unwrap_or(given), identity }
}

fn frames_at(address: usize, modules: &mut BTreeMap<ObjectKey, Module>) -> Vec<Frame> {
    let Some(object) = Object::holding(address) else { return Vec::new() };
    let open = |key: &ObjectKey| {
        let mapped = mapped_at(address).unwrap_or_default();
        let other = if key.1.is_empty() { PROGRAM.as_ref() } else { path_of(&mapped) };
        Module::open(&file_of(key.clone(), address), Some(other))
    };
    modules.entry(key_of(&object)).or_insert_with_key(open).at(address.wrapping_sub(object.base()) as u64)
}

fn raw(calls: Vec<walk::Call>) -> Vec<RawCall<usize>> {
    calls
        .into_iter()
        .map(|call| RawCall { at: call.return_address.wrapping_sub(1), ways: tail::ways(call) })
        .collect()
}

/// `calls` runs where a reader of files may.
fn describe(site: Location, is_below: bool, calls: impl FnOnce() -> Vec<RawCall<usize>>) -> Callers {
    let Some(mut modules) = MODULES.lock_if_safe() else { return Callers::none(site) };
    let find = || Callers::find(site.clone(), &calls(), is_below, |address| frames_at(address, &mut modules));
    // SAFETY: the lock keeps other threads out, and is released here.
    unsafe { side_stack::run(find) }.unwrap_or_else(|| Callers::none(site))
}

/// `from` must belong to a function of this thread that has not returned, and that `site` has called. Also says whether
/// the stack goes on beyond the callers.
pub fn callers(site: Location, from: Registers) -> (Callers, bool) {
    let mut is_cut = false;
    let callers = describe(site, false, || {
        let calls;
        (calls, is_cut) = walk::calls(from);
        raw(calls)
    });
    (callers, is_cut)
}
