//! Calls of the allocators that `allocators` lists, `alloca`, and `TYPEART_ID_OF`.

use super::allocators::{self, Action, Row};
use super::pending::Pending;
use super::record;
use super::stage::Stage;
use crate::llvm::{Builder, Value};
use crate::source::tag::Tag;
use typeart_layout::entry;
use typeart_layout::{Builtin, Purpose, Shape, Site, TypeRef};

impl Stage<'_> {
    /// The site of a call that returns a block of the product of `factors`.
    pub fn site_of_result(&mut self, purpose: Purpose, call: Value, factors: &[Value]) -> Site {
        if let Some(site) = self.site_of_new(purpose, call) {
            return site;
        }
        let (pointee, size) = (self.flow.of_result(call, &mut self.unit.types), self.product(factors));
        if purpose == Purpose::Heap && self.claim_behind(call, pointee, size.as_ref(), true) {
            return self.unit.site(purpose, call.location(), "");
        }
        self.site(purpose, call, self.flow.receiver(call), self.verdict(pointee, size.as_ref()))
    }

    /// A direct call of a function that has a row.
    pub fn allocator(&mut self, call: Value, row: Row) {
        let factors: Vec<_> = row.size.iter().map(|&index| call.operand(index)).collect();
        let site = match row.action {
            Action::Free | Action::Unmap => self.site_of_free(call),
            Action::Duplicate => self.site(
                Purpose::Heap,
                call,
                self.flow.receiver(call),
                Ok((TypeRef::Builtin(Builtin::Char), Shape::Array)),
            ),
            Action::AllocateThrough(slot) => {
                let (pointee, size) =
                    (self.pointee_through(call, call.operand(slot)), self.product(&factors));
                let name = self.flow.name_at(self.markers.look_through(call.operand(slot)));
                self.site(Purpose::Heap, call, name, self.verdict(pointee, size.as_ref()))
            }
            _ => self.site_of_result(Purpose::Heap, call, &factors),
        };
        match row.action {
            _ if !row.is_late(call) => record::emit(call, row, &site, self.unit),
            Action::Free => self.tags.attach_to_free(call, site),
            _ => self.tags.attach(&Builder::after(call), call, Tag::Block(site)),
        }
    }

    /// For `hooks->allocate(size)`: records the block as bytes if the pointer turns out to be `malloc`,
    /// `calloc` or `realloc`. That code goes before any claim on the call, which then finds the block and
    /// types it.
    pub fn through_pointer(&mut self, call: Value) {
        let Some((name, factors)) = allocators::called_through_pointer(call) else { return };
        let (builder, arguments) =
            (Builder::after(call), call.arguments().map(Value::ty).collect::<Vec<_>>());
        let allocator = builder.module.declare_function(name, call.ty().function(&arguments));
        let site = self.unit.site(Purpose::Heap, call.location(), "");
        let size = record::product(&builder, factors.iter().map(|&index| call.operand(index)));
        let id = self.unit.id(&builder, &site);
        Pending::Record.emit(&builder, &[call, id, size, call.called_value(), allocator]);
    }

    /// A call of `alloca`, as opposed to a variable.
    pub fn alloca(&mut self, alloca: Value) {
        let count = alloca.operand(0);
        if alloca.allocated_type().integer_bits() == Some(8)
            && count.ty().integer_bits() == Some(64)
            && !self.flow.is_variable(alloca)
        {
            let site = self.site_of_result(Purpose::Stack, alloca, &[count]);
            self.tags.attach(&Builder::after(alloca), alloca, Tag::Block(site));
        }
    }

    /// `TYPEART_ID_OF(T)` is a call with `sizeof(T)`. It is answered by asking the runtime for the type of a
    /// site.
    pub fn type_id(&mut self, call: Value) {
        let size = call.arguments().next().and_then(|size| self.size(size));
        if let Some(term) = size.and_then(|size| size.terms.first().copied()) {
            let site =
                Site { ty: term.ty, ..self.unit.site(Purpose::Call, call.location(), "TYPEART_ID_OF") };
            let builder = Builder::before(call);
            call.replace_uses_with(
                builder.call_runtime(entry::TYPE_OF_SITE, &[self.unit.id(&builder, &site)]),
            );
        }
    }
}
