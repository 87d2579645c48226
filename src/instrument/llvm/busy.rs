//! Where one more call of the runtime goes unnoticed.
//!
//! Code that tests or stores inline is the quickest to run, but each of its branches costs the code generator as much as
//! several calls. So it is kept for the places that may be hot and short. A *busy* place lies in a loop, or outside of all
//! loops in a function, that makes many calls of its own. There the runtime makes the same tests and stores.

use super::handle::{Block, Value};
use super::shim;
use foldhash::{HashMap, HashSet};
use llvm_sys::prelude::LLVMBasicBlockRef;
use typeart_layout::entry;

/// How many calls make a function busy, and how many a loop.
const FUNCTION_CALLS: usize = 4;
const LOOP_CALLS: usize = 12;

fn calls_in(block: Block) -> usize {
    let is_uncounted = |callee: Value| {
        let stands_in =
            || [entry::ALLOCATE, entry::RESIZE, entry::RELEASE].iter().any(|it| callee.is_named(it.symbol));
        callee.is_named("llvm.") || (callee.is_named(entry::PREFIX) && !stands_in())
    };
    // A call such as that of `abort` is on no hot path.
    let returns = !block.terminator().is(super::Opcode::LLVMUnreachable);
    let calls = block.instructions().filter(|it| it.is_call() && !it.is_inline_assembly());
    calls.filter(|call| returns && !call.callee().is_some_and(is_uncounted)).count()
}

/// Of a function as it is before any block is split.
#[derive(Default)]
pub struct Busy(HashSet<Block>);

impl Busy {
    fn of(function: Value) -> Self {
        let blocks: Vec<_> = function.blocks().map(|block| (block, calls_in(block))).collect();
        if blocks.iter().map(|(_, calls)| calls).sum::<usize>() < FUNCTION_CALLS {
            return Self::default();
        }
        let mut headers = vec![std::ptr::null_mut(); blocks.len()];
        llvm!(shim::typeart_loop_headers(function.raw(), headers.as_mut_ptr()));
        let mut calls = HashMap::<_, usize>::default();
        headers
            .iter()
            .zip(&blocks)
            .for_each(|(header, (_, count))| *calls.entry(header).or_default() += count);
        let is_busy = |header: &LLVMBasicBlockRef| {
            calls[header] >= if header.is_null() { FUNCTION_CALLS } else { LOOP_CALLS }
        };
        Self(headers.iter().zip(&blocks).filter(|it| is_busy(it.0)).map(|(_, (block, _))| *block).collect())
    }

    fn at(&self, instruction: Value) -> bool {
        self.0.contains(&instruction.block())
    }

    /// Whether each call of the function is busy, whichever way it takes.
    pub fn on_every_path(function: Value) -> bool {
        function.blocks().next().is_some_and(|first| calls_in(first) >= FUNCTION_CALLS)
    }

    /// Those of the instructions that are in busy places.
    pub fn among(instructions: impl Iterator<Item = Value>) -> HashSet<Value> {
        let mut known = HashMap::default();
        let is_busy =
            |it: &Value| known.entry(it.function()).or_insert_with(|| Self::of(it.function())).at(*it);
        instructions.filter(is_busy).collect()
    }
}
