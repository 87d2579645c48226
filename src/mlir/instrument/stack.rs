//! Keeps the `memref.alloca`s that escape on the shadow stack.
//!
//! An alloca lives until control leaves its scope: the nearest region that is not a mere branch. Each scope
//! notes the shadow stack's height on entry and restores it on exit. Only a function opens a frame, which
//! `longjmp` and exceptions pop as they do those of C.

use super::{escape, record, start};
use crate::failure::Result;
use crate::ir::{self, Block, Op, Operations};
use crate::runtime;
use crate::unit::Unit;
use melior::ir::operation::OperationLike;
use melior::ir::{BlockLike, RegionLike};
use std::iter::successors;
use typeart_layout::Purpose;
use typeart_layout::entry;

/// These may yield an alloca of their own.
const BRANCHES: &[&str] = &["scf.if", "affine.if", "scf.while", "scf.index_switch", "scf.execute_region"];

/// The entry block of the alloca's scope.
fn scope_of(alloca: Op) -> Option<Block> {
    let is_in_branch =
        |op: &Op| op.parent_operation().is_some_and(|parent| BRANCHES.contains(&parent.kind()));
    let outermost = [alloca].into_iter().chain(alloca.ancestors()).find(|op| !is_in_branch(op))?;
    outermost.block()?.parent_region()?.first_block()
}

fn open(entry: Block, function: Option<Op>) -> Result<()> {
    let Some(first) = entry.first_operation() else { return Ok(()) };
    let position = if function.is_some() { "llvm.intr.stacksave" } else { "llvm.mlir.zero" };
    let call = runtime::call(entry::STACK_OPEN, "%position");
    let code = format!("%position = {position} : !llvm.ptr\n%height = {call}");
    let height = Unit::insert(first, first, None, &[], &code)?[1].values();
    let ends = successors(Some(entry), BlockLike::next_in_region).filter_map(|block| block.terminator());
    for exit in ends.filter(|end| end.successor_count() == 0) {
        Unit::insert(exit, exit, None, &height, &runtime::call(entry::STACK_CLOSE, "%in0"))?;
    }
    if let Some(function) = function.filter(|function| !function.has_attribute("personality")) {
        function.set("personality", ir::attribute(&format!("@{}", entry::PERSONALITY.symbol))?);
        // The personality pops one frame for each that is unwound.
        function.set("no_inline", ir::attribute("unit")?);
    }
    Ok(())
}

pub fn track(code: &[Op], unit: &mut Unit) -> Result<()> {
    // An asynchronous region may end on another thread than it began on.
    let stays = |op: &Op| !op.ancestors().any(|outer| outer.kind().starts_with("async."));
    let allocas = code.iter().copied().filter(|op| op.is("memref.alloca")).filter(stays);
    let allocas: Vec<_> = allocas.filter(|op| op.values().into_iter().any(escape::escapes)).collect();
    let mut opened = Vec::new();
    for alloca in allocas {
        let Some(scope) = scope_of(alloca).filter(|scope| scope.terminator().is_some()) else { continue };
        let Some(function) = alloca.ancestors().find(|outer| outer.kind().ends_with(".func")) else {
            continue;
        };
        for (entry, function) in [(function.blocks()[0], Some(function)), (scope, None)] {
            if !opened.contains(&entry) {
                opened.push(entry);
                open(entry, function)?;
            }
        }
        record(alloca, Purpose::Stack, unit, |memref| {
            start(memref) + &runtime::call(entry::STACK_ADD, "%start, %size, %site")
        })?;
    }
    Ok(())
}
