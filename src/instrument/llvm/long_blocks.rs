//! Cuts the blocks that instrumenting has made very long.
//!
//! The code generator's time is quadratic or worse in the length of a block, once values such as the address of a frame are
//! used all along it. It would merge two blocks with a plain jump between them, so a cut is a branch that is never taken.

use super::handle::{Module, Value};
use super::{Builder, Opcode, Predicate};
use llvm_sys::core::LLVMGetMetadata;
use typeart_layout::entry;

/// How many added stores and calls a block may have.
const MAX_ADDED: usize = 192;

fn is_added(instruction: &Value) -> bool {
    let is_unsanitized =
        || !llvm!(LLVMGetMetadata(instruction.raw(), instruction.metadata_kind("nosanitize"))).is_null();
    (instruction.is(Opcode::LLVMStore) && is_unsanitized()) || instruction.calls(entry::PREFIX)
}

impl Module {
    pub fn cut_long_blocks(self) {
        let mut never = None;
        for function in self.definitions() {
            let added = function.blocks().map(|block| block.instructions().filter(is_added));
            let cuts: Vec<_> = added.flat_map(|all| all.step_by(MAX_ADDED).skip(1)).collect();
            if !cuts.is_empty() {
                // Static allocas must stay in the first block.
                Builder::body_of(function);
            }
            // Splitting a block moves all that follows, so the last split comes first.
            for cut in cuts.into_iter().rev() {
                let (builder, zero) = (Builder::before(cut), self.word(0));
                let never =
                    *never.get_or_insert_with(|| self.define_global("__typeart_never", zero, false, 8));
                let is_set =
                    builder.compare(Predicate::LLVMIntNE, builder.load_volatile(zero.ty(), never), zero);
                Builder::unlikely(is_set, cut).store_volatile(zero, never);
            }
        }
    }
}
