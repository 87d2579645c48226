//! Calls of the pool allocators that the user names with the option `allocator`.

use super::record;
use super::stage::Stage;
use crate::llvm::{Builder, Value};
use crate::source::naming::{demangle, outside_brackets};
use typeart_layout::Purpose;
use typeart_layout::entry;
use typeart_options::Allocator;

/// A function that the option `allocator` names.
pub enum Pool<'a> {
    Allocate(&'a Allocator),
    Free(&'a Allocator),
}

impl<'a> Pool<'a> {
    /// As the option has it.
    pub fn name(&self) -> &'a str {
        match self {
            Self::Allocate(allocator) => &allocator.alloc,
            Self::Free(allocator) => allocator.free.as_deref().unwrap_or_default(),
        }
    }

    /// A name without template arguments stands for every instance.
    pub fn of(function: Value, allocators: &'a [Allocator]) -> Option<Self> {
        let symbol = function.name();
        let name = allocators.first().and_then(|_| demangle(&symbol, false)).unwrap_or(symbol.into());
        let squeezed = |name: &str| name.replace(' ', "");
        let is =
            |wanted: &str| [squeezed(&name), squeezed(&outside_brackets(&name))].contains(&squeezed(wanted));
        allocators.iter().find_map(|allocator| {
            let frees = allocator.free.as_deref().is_some_and(is);
            is(&allocator.alloc)
                .then_some(Self::Allocate(allocator))
                .or(frees.then_some(Self::Free(allocator)))
        })
    }
}

/// The arguments as the source has them: without `this`.
fn written_arguments(call: Value) -> Vec<Value> {
    let signature =
        call.callee().and_then(|callee| demangle(&callee.name(), true)).map(|name| outside_brackets(&name));
    let parameters = signature.as_deref().and_then(|signature| Some(signature.split_once('(')?.1));
    let written =
        parameters.map(|list| if list.starts_with(')') { 0 } else { list.matches(',').count() + 1 });
    let has_this = written.is_some_and(|written| call.arguments().count() > written)
        && call.argument_has(0, "dereferenceable");
    call.arguments().skip(has_this.into()).collect()
}

impl Stage<'_> {
    /// Unless the option says which arguments count, the size is the one with a `sizeof` or else the first
    /// integer, or both integers in `get(n, sizeof(T))`. A free takes its last pointer.
    pub fn pool(&mut self, call: Value, pool: &Pool) {
        let arguments = written_arguments(call);
        let numbered = |number: &u32| arguments.get((*number as usize).checked_sub(1)?).copied();
        let is_integer = |value: &Value| value.ty().integer_bits().is_some();
        let done = match pool {
            Pool::Allocate(allocator) => {
                let integers: Vec<_> = arguments.iter().copied().filter(is_integer).collect();
                let factors = match (
                    &allocator.size[..],
                    integers.iter().find(|&&value| self.markers.of(value).is_some()),
                ) {
                    ([], Some(&size))
                        if integers.len() == 2
                            && self.size(size).is_some_and(|size| size.is_bare())
                            && size == integers[1] =>
                    {
                        Some(integers)
                    }
                    ([], sized) => sized.or(integers.first()).map(|&size| vec![size]),
                    (numbers, _) => {
                        numbers.iter().map(|number| numbered(number).filter(is_integer)).collect()
                    }
                };
                factors.filter(|_| call.ty().is_pointer() && !call.must_be_tail_call()).map(|factors| {
                    let site = self.site_of_result(Purpose::Heap, call, &factors);
                    let builder = Builder::after(call);
                    let size = record::product(&builder, factors.into_iter());
                    record::note(
                        &builder,
                        entry::RECORD_POOLED,
                        &[call, size, self.unit.id(&builder, &site)],
                    );
                })
            }
            Pool::Free(allocator) => {
                let last_pointer = || arguments.iter().copied().rfind(|value| value.ty().is_pointer());
                allocator
                    .pointer
                    .as_ref()
                    .map_or_else(last_pointer, numbered)
                    .filter(|value| value.ty().is_pointer())
                    .map(|block| {
                        let (builder, site) = (Builder::before(call), self.site_of_free(call));
                        record::note(&builder, entry::FORGET_POOLED, &[block, self.unit.id(&builder, &site)]);
                    })
            }
        };
        if done.is_none() {
            let site = self.site_of_free(call);
            let (file, name) =
                (self.unit.record.text(site.file).escape_debug(), self.unit.record.text(site.name));
            eprintln!(
                "{file}:{}:{}: warning: the option 'allocator' does not fit this call of {name}: an allocator takes an \
                 integer size and returns a pointer, and its free takes that pointer",
                site.line, site.column
            );
        }
    }
}
