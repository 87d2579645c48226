//! Compares a run with the types of the one block that it lies in.
//!
//! The walk descends both sides at once. Items that fall into one part of a region go down together, and an
//! item that straddles parts is split into its own. Over an array, the positions of a run's items within
//! the elements repeat, so only one cycle is visited. Hence the cost follows the two descriptions and not
//! their counts. A pair for which that fails, such as large coprime strides, is given up as unknown.
//! So is one that needs more stack than a small thread has.

use super::Rules;
use super::layout::{Class, Layout, Run, Scalar, gcd};
use super::region::{Contents, Region};

const STEPS: u64 = 100_000;
const STEPS_PER_PART: u64 = 64;
const MAX_STEPS: u64 = 1 << 26;
/// Below this many regions the walk spends time to save stack.
const SHALLOW: u32 = 8;
const MAX_DEPTH: u32 = 40;

static CHAR: Layout = Layout::scalar(Scalar { class: Class::Char, size: 1, name: "char" });

/// A scalar that the memory at an offset does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clash {
    pub offset: i64,
    pub wanted: Scalar,
}

pub struct Walk {
    rules: Rules,
    steps: u64,
    /// How many regions it has recursed into.
    depth: u32,
    /// The layout has scalars of several types.
    is_mixed: bool,
    /// The first scalar that differs in its sign alone, or as a logical does from an integer.
    pub sign: Option<Clash>,
}

/// How many items of a run with a positive stride, from its first on, end inside `region`.
fn items_within(region: &Region, run: Run) -> i64 {
    let room = region.end - (run.offset + run.item.high);
    if room < 0 { 0 } else { run.count.min(room / run.stride + 1) }
}

impl Walk {
    #[inline]
    pub fn new(rules: Rules, layout: &Layout) -> Self {
        let steps = layout.weight.saturating_mul(STEPS_PER_PART).saturating_add(STEPS).min(MAX_STEPS);
        Self { rules, steps, depth: 0, is_mixed: !layout.uniform, sign: None }
    }

    #[inline]
    fn scalar(&mut self, clash: Clash, held: Scalar) -> Result<(), Clash> {
        use Class::*;
        let agrees = match (clash.wanted.class, held.class) {
            _ if clash.wanted.size != held.size => false,
            (Logical, Integer) | (Integer, Logical) => true,
            (Signed, Unsigned)
            | (Unsigned, Signed)
            | (Logical, Signed | Unsigned)
            | (Signed | Unsigned | Address, Logical) => {
                self.sign.get_or_insert(clash);
                true
            }
            (Signed | Unsigned | Integer | Address, Signed | Unsigned | Integer) | (Address, Pointer) => true,
            (Extended | Quad, Float) | (Float, Quad) => true,
            // Few APIs have a type for 16-bit floats, and hosts keep them as `cl_half` or `unsigned short`.
            (Signed | Unsigned | Integer, Float) | (Float, Signed | Unsigned | Integer) if held.size == 2 => {
                true
            }
            (Unsigned, Pointer) if !self.rules.strict => true,
            (wanted, held) => wanted == held || self.rules.puns,
        };
        if agrees { Ok(()) } else { Err(clash) }
    }

    /// The run must not be empty, and must start inside the region.
    pub fn run(&mut self, region: &Region, mut run: Run) -> Result<(), Clash> {
        let item = run.item;
        let (first, wanted) = item.first;
        let untyped = item.uniform && wanted.class == Class::Byte;
        if untyped || matches!(region.contents, Contents::Anything) || self.steps == 0 {
            return Ok(());
        }
        self.steps -= 1;
        if run.count == 1 || run.stride == 0 {
            (run.count, run.stride) = (1, wanted.size);
        } else if run.stride < 0 {
            (run.offset, run.stride) = (run.offset + (run.count - 1) * run.stride, -run.stride);
        }
        let maybe_bytes = wanted.class == Class::Char && !self.rules.strict;
        if maybe_bytes && run.is_dense() {
            // A length and some text may be put together in an `int buffer[128]`.
            if self.is_mixed && matches!(region.contents, Contents::Scalars(_)) {
                return Ok(());
            }
            let (low, high) = run.span();
            let cut = [low, high].into_iter().find(|&byte| region.splits_a_scalar(byte));
            return cut.map_or(Ok(()), |offset| Err(Clash { offset, wanted }));
        }
        // The sizes of scalars are powers of two.
        if let Contents::Scalars(held) = region.contents
            && item.uniform
            && !maybe_bytes
            && ((run.offset - region.start) | run.stride | item.grain) & (held.size - 1) == 0
        {
            return self.scalar(Clash { offset: run.offset + first, wanted }, held);
        }
        if let Some(period) = region.period() {
            run.count = run.count.min(period / gcd(period, run.stride));
        }
        while run.count > 0 && self.steps > 0 {
            self.steps -= 1;
            let done = match self.in_one_part(region, run)? {
                0 => self.item(region, run.offset, item).map(|()| 1)?,
                done => done,
            };
            (run.offset, run.count) = (run.offset + done * run.stride, run.count - done);
        }
        Ok(())
    }

    /// Matches the leading items that lie in one part of the region, and returns how many they are.
    fn in_one_part(&mut self, region: &Region, run: Run) -> Result<i64, Clash> {
        let low = run.offset + run.item.low;
        let Contents::Union(ty) = region.contents else {
            let Some(part) = region.part(low) else { return Ok(0) };
            return self.in_part(part, run);
        };
        let (sign, mut furthest) = (self.sign, 0);
        for member in ty.members.iter().filter(|member| !member.is_repeat) {
            let part = region.member(member);
            if part.start > low || furthest == run.count {
                break;
            }
            furthest = furthest.max(match self.in_part(part, run) {
                Ok(count) => count,
                Err(clash) if run.item.is_scalar() => (clash.offset - low) / run.stride,
                Err(_) => 0,
            });
        }
        self.sign = sign;
        Ok(furthest)
    }

    #[inline(always)]
    fn in_part(&mut self, mut part: Region, mut run: Run) -> Result<i64, Clash> {
        run.count = items_within(&part, run);
        if run.count > 0 && self.depth < MAX_DEPTH {
            if self.depth >= SHALLOW {
                self.descend(&mut part, &mut run);
            }
            self.depth += 1;
            let result = self.run(&part, run);
            self.depth -= 1;
            result?;
        }
        Ok(run.count)
    }

    /// Narrows both to the innermost part that holds the first item, and the items that this holds. The caller
    /// comes back for the others. An array is entered only with all the items, since it may let some be skipped.
    #[inline(never)]
    fn descend(&mut self, region: &mut Region, run: &mut Run) {
        let low = run.offset + run.item.low;
        while self.steps > 0
            && let Some(part) = region.part(low)
            && let count @ 1.. = items_within(&part, *run)
            && (count == run.count || region.period().is_none())
        {
            (*region, run.count, self.steps) = (part, count, self.steps - 1);
        }
    }

    /// Matches one item that no part of the region holds whole.
    fn item(&mut self, region: &Region, offset: i64, item: &Layout) -> Result<(), Clash> {
        if item.dense && item.first.1.class == Class::Char && !self.rules.strict {
            return self.run(region, Run::once(offset, item));
        }
        if !item.is_scalar() {
            return item.parts.iter().try_for_each(|part| self.run(region, part.run(offset)));
        }
        let clash = Clash { offset, wanted: item.first.1 };
        match region.contents {
            Contents::Scalar(held) if region.start == offset => self.scalar(clash, held),
            // Raw storage may come in pieces smaller than the scalar.
            Contents::Array(_) | Contents::Struct(_) | Contents::Block { .. } if item.high > 1 => {
                let mut exact = Self { rules: Rules { strict: true, ..Rules::default() }, ..*self };
                let result = exact.run(region, Run { offset, count: item.high, stride: 1, item: &CHAR });
                self.steps = exact.steps;
                result.or(Err(clash))
            }
            _ => Err(clash),
        }
    }
}
