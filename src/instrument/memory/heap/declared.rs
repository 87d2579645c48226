//! Calls of the functions that a declaration says to allocate or to free.

use super::record;
use super::stage::Stage;
use crate::llvm::Builder;
use crate::source::declared::DeclaredCall;
use typeart_layout::api::Allocation;
use typeart_layout::{Builtin, Purpose, Shape, TypeRef, entry};

impl Stage<'_> {
    /// A block from `malloc` gets a record of the heap, which ends with any `free`. Any other is a range, as a pool's is.
    pub fn declared(&mut self, it: &DeclaredCall, allocation: &Allocation) {
        match *allocation {
            Allocation::Allocates { ref factors, bytes, element, is_from_malloc } => {
                if !it.call.ty().is_pointer() || it.call.must_be_tail_call() {
                    return;
                }
                let mut factors: Vec<_> =
                    factors.iter().map(|&parameter| it.argument(parameter.into())).collect();
                let builder = Builder::after(it.call);
                factors.extend((bytes != 1 || factors.is_empty()).then(|| builder.module.word(bytes)));
                let site = match element {
                    Builtin::Unknown => self.site_of_result(Purpose::Heap, it.call, &factors),
                    _ => {
                        let typed = Ok((TypeRef::Builtin(element), Shape::Array));
                        self.site(Purpose::Heap, it.call, self.flow.receiver(it.call), typed)
                    }
                };
                let entry = if is_from_malloc { entry::RECORD } else { entry::RECORD_POOLED };
                let size = record::product(&builder, factors.into_iter());
                record::note(&builder, entry, &[it.call, size, self.unit.id(&builder, &site)]);
            }
            Allocation::Frees { block, is_from_malloc } => {
                let (builder, site) = (Builder::before(it.call), self.site_of_free(it.call));
                let entry = if is_from_malloc { entry::FORGET } else { entry::FORGET_POOLED };
                record::note(&builder, entry, &[it.argument(block.into()), self.unit.id(&builder, &site)]);
            }
        }
    }
}
