//! When a function's locals live, and which of them can share an entry of its frame.
//!
//! The marks of lifetimes are numbered in the order of the blocks. A local's *span* runs from the lowest to the highest number
//! that control can pass while the local lives. Two locals whose spans do not overlap never live at once.

use crate::llvm::{Block, Opcode, Value};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A local that lives in more blocks than this is taken to live everywhere, which keeps the time linear.
const MAX_BLOCKS: usize = 64;
const EVERYWHERE: (usize, usize) = (0, usize::MAX);

pub fn is_exit(instruction: Value) -> bool {
    matches!(instruction.opcode(), Some(Opcode::LLVMRet | Opcode::LLVMResume))
}

pub fn starts(local: Value) -> Vec<Value> {
    local.users().filter(|user| user.calls("llvm.lifetime.start")).collect()
}

fn ends(local: Value) -> impl Iterator<Item = Value> {
    local.users().filter(|user| user.calls("llvm.lifetime.end"))
}

/// Of a function as it is before any block is split.
#[derive(Default)]
pub struct Lives {
    marks: HashMap<Value, usize>,
    /// The numbers before and after each block's marks.
    blocks: HashMap<Block, (usize, usize)>,
    /// The ends of lifetimes that only others separate from the function's end.
    last_ends: HashSet<Value>,
}

impl Lives {
    pub fn new(function: Value) -> Self {
        let (mut lives, mut numbers) = (Self::default(), 1..);
        let mut number = || numbers.next().unwrap_or(usize::MAX);
        for block in function.blocks() {
            let first = number();
            let marks = block.instructions().filter(|it| it.calls("llvm.lifetime."));
            lives.marks.extend(marks.map(|mark| (mark, number())));
            lives.blocks.insert(block, (first, number()));
            if is_exit(block.terminator()) {
                let before = std::iter::successors(block.terminator().previous(), |it| it.previous());
                lives.last_ends.extend(before.take_while(|it| it.calls("llvm.lifetime.end")));
            }
        }
        lives
    }

    /// Where a local dies and its function goes on.
    pub fn early_ends(&self, local: Value) -> Vec<Value> {
        ends(local).filter(|end| !self.last_ends.contains(end)).collect()
    }

    fn span(&self, local: Value) -> (usize, usize) {
        let place = |mark: Value| (mark.block(), self.marks[&mark]);
        let mut pending: Vec<_> = starts(local).into_iter().map(place).collect();
        // The last of each block.
        let mut ending = HashMap::default();
        // An end clears the entry even on a path where the local has not lived, so each belongs to the span.
        let mut passed = Vec::new();
        for (block, at) in ends(local).map(place) {
            ending.entry(block).and_modify(|last| *last = at.max(*last)).or_insert(at);
            passed.push(at);
        }
        if pending.is_empty() {
            return EVERYWHERE;
        }
        let mut seen = HashSet::default();
        while let Some((block, from)) = pending.pop() {
            // A block without marks, such as the pad that all exceptions leave through, fills and clears no entry.
            let (first, last) = self.blocks[&block];
            let has_marks = last > first + 1;
            passed.extend(has_marks.then_some(from));
            if ending.get(&block).is_none_or(|&end| end < from) {
                passed.extend(has_marks.then_some(last));
                let next = block.successors().filter(|&next| seen.insert(next));
                pending.extend(next.map(|next| (next, self.blocks[&next].0)));
            }
            if seen.len() > MAX_BLOCKS {
                return EVERYWHERE;
            }
        }
        passed.into_iter().fold((usize::MAX, 0), |(low, high), at| (low.min(at), high.max(at)))
    }

    /// Gives each local an entry, from 0 on, that none other has while it lives.
    pub fn share(&self, locals: impl Iterator<Item = Value>) -> Vec<u64> {
        let mut spans: Vec<_> = locals.map(|local| self.span(local)).zip(0..).collect();
        spans.sort();
        let (mut entries, mut taken) = (vec![0; spans.len()], BinaryHeap::new());
        for ((low, high), local) in spans {
            let is_free = taken.peek().is_some_and(|&Reverse((until, _))| until < low);
            let freed = is_free.then(|| taken.pop()).flatten();
            entries[local] = freed.map_or(taken.len() as u64, |Reverse((_, entry))| entry);
            taken.push(Reverse((high, entries[local])));
        }
        entries
    }
}
