//! The one question behind every check: does the memory at this address hold this layout, this many times?
//!
//! Layouts match by their scalars, not by name. This file finds the blocks and checks their bounds; `walk`
//! compares the types. Nothing here knows an API, or reads the memory that it is asked about.

mod layout;
mod memo;
mod overlap;
mod region;
pub mod routine;
mod signature;
#[cfg(test)]
mod tests;
mod walk;
pub mod witness;

pub use layout::{Class, Cohesion, Layout, Part, Repeat, Run, Scalar};
pub use overlap::overlap;
pub use region::Held;
pub use walk::Clash;

use crate::index::Entry;
use crate::memory::{Block, find_allocation, find_record, ranges};
use crate::sys::OPTIONS;
use crate::sys::PAGE;
use crate::sys::allocator;
use crate::sys::mapping::read_if_mapped;
use region::Region;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use typeart_layout::Space;
use walk::Walk;

/// A piece that misses its block by more than this and the block's size is taken to mean other memory.
const NEAR: i64 = 1 << 16;
/// Every block of CUDA or HIP starts at a multiple of this.
const GPU_ALIGNMENT: usize = 256;
/// How many pieces of a loose layout are looked up.
const MAX_PIECES: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// Refuses characters over whole scalars of another type, and unsigned integers over pointers. Lets weak
    /// evidence of a type count.
    pub strict: bool,
    /// Accepts any scalar of the right width.
    pub puns: bool,
    /// Ignores the types of blocks.
    pub only_bounds: bool,
}

impl Rules {
    /// Those that the options ask for.
    #[inline(always)]
    pub fn chosen() -> Self {
        Self { strict: OPTIONS.strict, ..Self::default() }
    }
}

/// Offsets count from the start of the block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Mismatch(Clash),
    /// The types agree, but a displacement is not a whole number of them. Only a caller can tell.
    Shift(Clash),
    /// The only difference is the sign of an integer, or that one side has a logical.
    Sign(Clash),
    Overflow {
        low: i64,
        high: i64,
    },
    /// A piece lies as far from the buffer as some object does from address 0.
    Absolute,
    /// The address is null, so there is no block.
    Null,
}

/// With neither a block nor a fault, the memory is unknown.
#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub block: Option<Block>,
    pub fault: Option<Fault>,
}

impl Verdict {
    pub fn is_error(&self) -> bool {
        !matches!(self.fault, None | Some(Fault::Sign(_)))
    }
}

/// Whether the program has taken the address of known memory, and of unknown memory.
static ADDRESSES_TAKEN: [AtomicBool; 2] = [const { AtomicBool::new(false) }; _];

/// Notes that the program computes offsets from this address. From then on, a piece of a loose layout that
/// starts outside its buffer is taken to mean another object: an unknown one only if this one is unknown.
pub fn expect_offsets_from(address: usize) {
    ADDRESSES_TAKEN[0].store(true, Relaxed);
    if !ADDRESSES_TAKEN[1].load(Relaxed) && Block::find(address).is_none() {
        ADDRESSES_TAKEN[1].store(true, Relaxed);
    }
}

/// The block whose elements hold all of a run which is not empty, and the question about its types.
#[inline(always)]
fn locate(address: usize, record: Option<Entry>, run: Run, rules: Rules) -> Option<(Block, memo::Key)> {
    let (low, high) = run.span();
    let start = address.wrapping_add_signed(low as isize);
    let block = Some(Block::of(record.filter(|_| low == 0).or_else(|| find_record(start))?))
        .filter(|it| it.holds(start))?;
    let fits = (high - low) as usize <= block.start + block.size - start;
    (fits && low != -layout::REACH && high != layout::REACH)
        .then(|| (block, memo::Key::new(&block, start - block.start, run, rules)))
}

/// The usual case of [`check`], for a run that is not empty: the same question has had the answer yes. `record` is
/// that of the address, if the caller has looked it up.
#[inline(always)]
pub fn known_match(address: usize, record: Option<Entry>, run: Run, rules: Rules) -> Option<Block> {
    let (block, key) = locate(address, record, run, rules)?;
    key.has_matched().then_some(block)
}

/// The run's offset counts from `address`.
#[inline(always)]
pub fn check(address: usize, run: Run, rules: Rules) -> Verdict {
    if run.is_empty() {
        return Verdict::default();
    }
    let Some((block, key)) = locate(address, None, run, rules) else { return search(address, run, rules) };
    if key.has_matched() {
        return Verdict { block: Some(block), fault: None };
    }
    let verdict = in_block(block, Run { offset: run.offset.wrapping_add(address as i64), ..run }, rules);
    if verdict.fault.is_none() {
        key.note_match();
    } else if !block.bounds().contains(&address) {
        return search(address, run, rules);
    }
    verdict
}

/// The overflow of a run whose `address` was computed from the variable at `anchor`, and has left it.
pub fn strayed(anchor: usize, address: usize, run: Run) -> Option<Verdict> {
    let variable = find_allocation(anchor).filter(|it| it.start == anchor && !it.holds(address))?;
    let start = address.wrapping_add_signed(run.span().0 as isize);
    let run = Run { offset: run.offset.saturating_add(address as i64), ..run };
    (!variable.holds(start)).then(|| overflow(Block::of(variable), run))
}

/// The run has an absolute offset.
fn overflow(block: Block, run: Run) -> Verdict {
    let (low, high) = Run { offset: run.offset.saturating_sub(block.start as i64), ..run }.span();
    Verdict { block: Some(block), fault: Some(Fault::Overflow { low, high }) }
}

#[inline(never)]
fn search(address: usize, run: Run, rules: Rules) -> Verdict {
    let address = (address as i64).clamp(-layout::REACH, layout::REACH);
    let run = Run { offset: run.offset.clamp(-layout::REACH, layout::REACH) + address, ..run };
    let loose = run.item.cohesion == Cohesion::Loose;
    let mut search = Search { address, rules, loose, as_rows: false, pieces: 0 };
    search.pieces(run, &mut Vec::new())
}

fn block_at(address: i64) -> Option<Block> {
    Block::around(usize::try_from(address).ok()?)
}

/// The heap block that ends at an unknown address, where that cannot be the start of untracked memory.
#[inline(never)]
fn block_ending_at(address: i64) -> Option<Block> {
    let block = block_at(address - 1).filter(|block| block.is_on_heap() && !block.site.site().is_abutted)?;
    let end = address as usize;
    let is_gap = match block.space() {
        // glibc puts a header between blocks. Other allocators, pools and `mmap` do not.
        Space::Host => {
            let start = block.allocation_start();
            !end.is_multiple_of(PAGE) && allocator::is_separated(start, end - start)
        }
        _ => !end.is_multiple_of(GPU_ALIGNMENT),
    };
    (is_gap && ranges::find(end - 1).is_none()).then_some(block)
}

/// The heap block that a run without gaps reaches into from the unknown memory just before it.
fn block_entered_by(run: Run) -> Option<Block> {
    let (low, high) = run.span();
    let block = block_at(high - 1).filter(|block| run.is_dense() && block.is_on_heap())?;
    let start = block.bounds().start;
    // An array's cookie, a pool and adjoining mappings are all the program's own memory.
    let stands_alone =
        block.site.site().header == 0 && !start.is_multiple_of(PAGE) && ranges::find(start).is_none();
    (stands_alone && block.space() == Space::Host && low < start as i64).then_some(block)
}

/// Runs have absolute offsets here.
struct Search {
    /// What the caller passed as the buffer.
    address: i64,
    rules: Rules,
    loose: bool,
    /// While a layout is tried as rows, each piece must fit a known block.
    as_rows: bool,
    pieces: u32,
}

impl Search {
    /// Takes a run apart until each piece starts in one block. `outer` has the counts and strides of the
    /// runs that it was taken from.
    fn pieces(&mut self, run: Run, outer: &mut Vec<(i64, i64)>) -> Verdict {
        self.pieces += 1;
        let starts = |offset: i64| run.offset.saturating_add(offset);
        let home = block_at(starts(run.item.first.0));
        let holds = |block: &Block, offset| block.bounds().contains(&(starts(offset) as usize));
        let (lowest, highest) = run.item.pieces;
        if lowest == highest || home.is_some_and(|home| holds(&home, lowest) && holds(&home, highest)) {
            return self.repeated(run, outer, home);
        }
        if run.item.cohesion != Cohesion::Rows || self.as_rows {
            return self.parts(run, outer);
        }
        // Unless every piece fits a row, the likelier meaning is a single block that the run overflows.
        self.as_rows = true;
        let as_rows = Some(self.parts(run, outer)).filter(|verdict| !verdict.is_error());
        self.as_rows = false;
        as_rows.unwrap_or_else(|| self.repeated(run, outer, home))
    }

    fn parts(&mut self, run: Run, outer: &mut Vec<(i64, i64)>) -> Verdict {
        let depth = outer.len();
        outer.extend(Some((run.count, run.stride)).filter(|_| run.count > 1));
        let mut verdict = Verdict::default();
        for part in &run.item.parts {
            if verdict.is_error() || self.pieces > MAX_PIECES || run.offset.abs() > 2 * layout::REACH {
                break;
            }
            let next = self.pieces(part.run(run.offset), outer);
            if next.is_error()
                || (verdict.fault.is_none() && (next.fault.is_some() || verdict.block.is_none()))
            {
                verdict = next;
            }
        }
        outer.truncate(depth);
        verdict
    }

    fn repeated(&self, run: Run, outer: &[(i64, i64)], home: Option<Block>) -> Verdict {
        let Some((&(count, stride), outer)) = outer.split_last() else { return self.piece(run, home) };
        let inner = Part { offset: 0, count: run.count, stride: run.stride, item: run.item.clone().into() };
        let Some(item) = &Layout::of([inner], Cohesion::Rigid) else { return Verdict::default() };
        self.repeated(Run { offset: run.offset, count, stride, item }, outer, home)
    }

    /// The buffer's block, if a piece starts in no memory at all because its displacement is an address.
    #[cold]
    fn left_absolute(&self, start: i64) -> Option<Block> {
        let anchor = block_at(start - self.address).and(block_at(self.address))?;
        read_if_mapped(start as usize & !7).is_none().then_some(anchor)
    }

    /// Judges a piece whose first scalar lies in `home`.
    #[inline]
    fn piece(&self, run: Run, home: Option<Block>) -> Verdict {
        let start = run.offset.saturating_add(run.item.first.0);
        let verdict = home.map_or(Verdict::default(), |home| in_block(home, run, self.rules));
        if self.as_rows {
            // Any error will do, since it only ends the attempt.
            let no_row = Verdict { block: None, fault: Some(Fault::Null) };
            return if home.is_some() { verdict } else { no_row };
        }
        let is_anchor = |block: Block| block.bounds().contains(&(self.address as usize));
        if home.is_some_and(|home| is_anchor(home) || !verdict.is_error()) {
            return verdict;
        }
        if self.address == 0 && (0..PAGE as i64).contains(&start) {
            return Verdict { block: None, fault: Some(Fault::Null) };
        }
        if let Some(anchor) = self.left_absolute(start).filter(|_| home.is_none()) {
            return Verdict { block: Some(anchor), fault: Some(Fault::Absolute) };
        }
        let may_be_foreign = self.loose && ADDRESSES_TAKEN[usize::from(home.is_none())].load(Relaxed);
        let anchor = match start == self.address {
            true if home.is_some() => None,
            true => block_ending_at(start).or_else(|| block_entered_by(run)),
            false => block_at(self.address).filter(|_| !may_be_foreign),
        };
        let is_near = |anchor: &Block| start.abs_diff(self.address) <= NEAR as u64 + 2 * anchor.size as u64;
        anchor.filter(is_near).map_or(verdict, |anchor| overflow(anchor, run))
    }
}

/// Judges a run with an absolute offset whose first scalar starts in `block`.
#[inline(never)]
pub fn in_block(block: Block, run: Run, rules: Rules) -> Verdict {
    let run = Run { offset: run.offset - block.start as i64, ..run };
    let (region, (low, high)) = (Region::of(&block, rules), run.span());
    let mut walk = Walk::new(rules, run.item);
    let fault = if low >= region.start && high <= region.end {
        walk.run(&region, run).err().map(Fault::Mismatch).or(walk.sign.map(Fault::Sign))
    } else {
        // A wrong type is the likelier cause of an overflow than a wrong count.
        let (first, scalar) = run.item.first;
        let (offset, item) = (run.offset + first, &Layout::scalar(scalar));
        let typed =
            (region.start..region.end).contains(&offset) && (rules.strict || scalar.class != Class::Char);
        let clash = typed.then(|| walk.run(&region, Run::once(offset, item)).err()).flatten();
        Some(clash.map_or(Fault::Overflow { low, high }, Fault::Mismatch))
    };
    Verdict { block: Some(block), fault }
}
