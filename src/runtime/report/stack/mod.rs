//! The callers of a finding.
//!
//! `walk` gives the return addresses, `tail` adds the functions that tail calls have taken off the stack, and `symbols`
//! turns addresses into functions and lines. This module cuts the result to what helps. The innermost frame is always
//! the finding's own site, which the compiler has described whether or not there is debug information.

mod image;
mod names;
mod symbols;
mod tail;
mod walk;

pub use walk::hash;

use crate::sys::arch::Registers;
use crate::sys::lock::{Level, Lock};
use crate::sys::side_stack;
use symbols::{Frame, Symbols};
use typeart_layout::finding::{Finding, Location, Note};

static SYMBOLS: Lock<Symbols> = Lock::new(Level::Symbols, Symbols::NONE);

#[derive(Default)]
pub struct Callers {
    /// The user's, nearest first.
    frames: Vec<Location>,
    /// The stack goes on beyond them.
    pub is_cut: bool,
}

/// The optimiser copies jumps, so several ways may read the same in the source. If they do not, only the function that was
/// called is certain.
fn left_by_tail_calls(call: walk::Call, symbols: &mut Symbols) -> Vec<Vec<Frame>> {
    let describe = |jumps: Vec<usize>| jumps.into_iter().map(|jump| symbols.at(jump)).collect::<Vec<_>>();
    let mut ways: Vec<_> = tail::ways(call).into_iter().map(describe).collect();
    let Some(way) = ways.pop() else { return Vec::new() };
    if ways.iter().all(|other| *other == way) {
        return way;
    }
    let called = way.into_iter().last().and_then(|mut frames| frames.pop());
    Vec::from_iter(called.map(|it| vec![Frame { at: Location { line: 0, column: 0, ..it.at }, ..it }]))
}

/// For each function that has a frame of its own, or had one before a tail call: those inlined into it, and then itself.
fn functions(calls: &[walk::Call], symbols: &mut Symbols) -> Vec<Vec<Frame>> {
    let mut functions = Vec::new();
    for &call in calls {
        functions.extend(left_by_tail_calls(call, symbols));
        functions.push(symbols.at(call.return_address.wrapping_sub(1)));
    }
    functions
}

/// Which of a function's frames is the site's. There is none if it was inlined and has no debug information.
fn position_of(site: &Location, frames: &[Frame]) -> Option<usize> {
    let file_name = |at: &Location| at.file.rsplit('/').next().map(String::from);
    let has_line = |Frame { at, .. }: &Frame| at.line == site.line && file_name(at) == file_name(site);
    let has_name = |Frame { at, is_named }: &Frame| {
        !is_named
            || names::bare(&at.function) == names::bare(&site.function)
            || (at.is_entry() && site.is_entry())
    };
    frames.iter().position(has_line).or_else(|| frames.iter().position(has_name))
}

fn fold(site: &Location, mut functions: Vec<Vec<Frame>>) -> Vec<Location> {
    // The symbol of an external procedure ends in an underscore.
    for Frame { at, .. } in functions.iter_mut().flatten() {
        if if at.file.is_empty() { site.is_fortran() } else { at.is_fortran() } {
            at.function = at.function.strip_suffix('_').unwrap_or(&at.function).into();
        }
    }
    // A launch is checked inside its kernel's stub, some calls below its site.
    let is_launch = functions.iter().flatten().any(|frame| names::is_kernel_stub(&frame.at));
    let mut searched = functions.iter().take(if is_launch { usize::MAX } else { 1 }).enumerate();
    let found = searched.find_map(|(index, frames)| Some((index, position_of(site, frames)? + 1)));
    let (inner_functions, inner_frames) = found.unwrap_or_default();
    let mut callers: Vec<Location> = Vec::new();
    for Frame { at, .. } in functions.into_iter().skip(inner_functions).flatten().skip(inner_frames) {
        if callers.last().unwrap_or(site).is_entry() {
            break;
        }
        // The parts of an OpenMP region repeat one place. Without lines, that is the function alone.
        let last = callers.last().unwrap_or(site);
        let repeats = at.function == last.function && (at.line == 0 || at.line == last.line);
        if !repeats && !names::is_in_library(&at) {
            callers.push(at);
        }
    }
    callers
}

impl Callers {
    /// `from` must belong to a function of this thread that has not returned, and that `site` has called.
    pub fn find(site: &Location, from: Registers) -> Self {
        let Some(mut symbols) = SYMBOLS.lock_if_safe() else { return Self::default() };
        let find = || {
            let (calls, is_cut) = walk::calls(from);
            Self { frames: fold(site, functions(&calls, &mut symbols)), is_cut }
        };
        // SAFETY: the lock keeps other threads out, and is released here.
        unsafe { side_stack::run(find) }.unwrap_or_default()
    }

    /// Gives a finding its stack and the notes about it, and moves its first line out of a library. `inside` is the note
    /// that the library's line then gets.
    pub fn add_to(self, finding: &mut Finding, inside: impl FnOnce() -> String) {
        let site = finding.location.clone();
        let note =
            |at: &Location| Note { location: at.clone(), message: format!("called from {}", at.function) };
        let mut notes: Vec<_> = self.frames.iter().map(note).collect();
        if let Some(nearest) =
            self.frames.first().filter(|nearest| nearest.line != 0 && names::is_in_library(&site))
        {
            finding.location = nearest.clone();
            notes.remove(0);
            notes.push(Note { location: site.clone(), message: inside() });
        }
        finding.notes.splice(..0, notes);
        finding.stack = [site].into_iter().chain(self.frames).collect();
    }
}
