//! The libraries whose arrays no general rule can type, since the allocation and the type are in different functions, or
//! the memory comes from a pool. Each has a function in its headers that knows both, and that gets a call of the runtime.
//!
//! | Library | Function | Tells |
//! |---|---|---|
//! | Kokkos | the constructor of a new View's `ViewValueFunctor` | elements and label |
//! | Thrust | `mr::allocator::allocate` | the type of the latest block |
//! | RMM | the members of `device_uvector` that change its storage | a piece of a block |
//! | Umpire | `Allocator::allocate` and `deallocate`, at their calls | a piece of a block |

use super::record::note;
use super::stage::Stage;
use crate::llvm::{Builder, Node, Predicate, Value};
use crate::source::describe::underlying;
use crate::source::naming;
use typeart_layout::{Purpose, Shape, Site, entry};

const VIEW_FUNCTORS: &[&str] =
    &["_ZN6Kokkos4Impl16ViewValueFunctorI", "_ZN6Kokkos4Impl34ViewValueFunctorSequentialHostInitI"];
const RMM_VECTOR: &str = "14device_uvectorI";

/// The size is their last argument.
const UMPIRE_ALLOCATORS: &[&str] = &["_ZN6umpire9Allocator8allocateE", "umpire_allocator_allocate"];
/// The piece is the argument after the object.
const UMPIRE_RELEASES: &[&str] = &[
    "_ZN6umpire9Allocator10deallocateE",
    "_ZN6umpire15ResourceManager10deallocateE",
    "_ZN6umpire15ResourceManager10reallocateE",
    "_ZN6umpire15ResourceManager4moveE",
    "umpire_allocator_deallocate",
    "umpire_resourcemanager_deallocate",
];

fn is_word(value: &Value) -> bool {
    value.ty().integer_bits() == Some(64)
}

/// The characters of a `std::string`. libstdc++'s starts with their address. libc++'s has that in its third word if its
/// first bit is set, and otherwise has them behind its first byte.
fn characters(builder: &Builder, string: Value, is_of_libcxx: bool) -> Value {
    let (pointer, byte) = (builder.module.pointer(), builder.module.int(8));
    if !is_of_libcxx {
        return builder.load(pointer, string);
    }
    let first = builder.load(byte, string);
    let is_long = builder.compare(Predicate::LLVMIntEQ, builder.or(first, byte.constant(1)), first);
    builder.select(is_long, builder.load(pointer, builder.offset(string, 16)), builder.offset(string, 1))
}

impl Stage<'_> {
    /// Does nothing unless the function is one of the table's.
    pub(super) fn library_function(&mut self, function: Value) {
        let symbol = function.name();
        if VIEW_FUNCTORS.iter().any(|start| symbol.starts_with(start)) {
            self.kokkos_view(function);
        } else if symbol.starts_with("_ZN3rmm") && symbol.contains(RMM_VECTOR) {
            self.rmm_vector(function);
        } else if symbol.contains("8allocate") {
            self.thrust_allocator(function);
        }
    }

    /// The site of an array of this type at the function's end, and the size of an element.
    fn site_of_array(&mut self, function: Value, ty: Option<Node>) -> Option<(Site, Value)> {
        let layout = self.unit.types.layout(ty);
        let site =
            self.site(Purpose::Wrapper, function.returns().next()?, None, Ok((layout.element, Shape::Array)));
        Some((site, function.module().word(layout.size)))
    }

    /// The constructor ends in `(T* elements, size_t count, std::string label)`, and may move from the label.
    fn kokkos_view(&mut self, function: Value) -> Option<()> {
        let name = function.subprogram()?.facts().name.get();
        let [elements, count, label] = *function.parameters().collect::<Vec<_>>().last_chunk()?;
        let [pointer, _, string] = *function.signature()?.last_chunk()?;
        let is_string = underlying(string)?.facts().name.get().starts_with("basic_string<char,");
        if !name.starts_with("ViewValueFunctor")
            || !elements.ty().is_pointer()
            || !is_word(&count)
            || !is_string
        {
            return None;
        }
        let (site, element_size) = self.site_of_array(function, underlying(pointer)?.facts().base)?;
        let builder = Builder::before(Builder::body_of(function));
        let label = characters(&builder, label, function.name().contains("St3__1"));
        let arguments =
            [elements, builder.multiply(count, element_size), self.unit.id(&builder, &site), label];
        builder.call_runtime(entry::RECORD_VIEW, &arguments).forbid_tail_call();
        Some(())
    }

    /// A vector starts with the address of its storage and its size in bytes. New storage has just the size that is asked for.
    fn rmm_vector(&mut self, function: Value) -> Option<()> {
        let facts = function.subprogram()?.facts();
        let class =
            Some(facts.scope?.facts()).filter(|class| class.name.get().starts_with("device_uvector<"))?;
        let element = (*Node::items(class.template_parameters).first()?)?.facts().base;
        let mut parameters = function.parameters().skip_while(|it| it.holds_result());
        let (this, count) = (parameters.next()?, parameters.next().filter(is_word));
        let (module, name) = (function.module(), facts.name.get());
        let (null, start) = (module.pointer().zero(), Builder::before(Builder::body_of(function)));
        let old = match &*name {
            "~device_uvector" | "operator=" | "release" => {
                let site = self.site_of_free(function.returns().next()?);
                let arguments = [start.load(module.pointer(), this), self.unit.id(&start, &site)];
                note(&start, entry::FORGET_POOLED, &arguments);
                return Some(());
            }
            // A move leaves the storage as it is.
            "device_uvector" if function.parameters().count() > 2 => null,
            "resize" | "reserve" | "shrink_to_fit" => start.load(module.pointer(), this),
            _ => return None,
        };
        let (site, element_size) = self.site_of_array(function, element)?;
        let end = Builder::before(function.returns().next()?);
        let (new, id) = (end.load(module.pointer(), this), self.unit.id(&end, &site));
        let size = match count {
            Some(count) => end.multiply(count, element_size),
            None => end.load(module.int(64), end.offset(this, 8)),
        };
        let has_moved = end.compare(Predicate::LLVMIntNE, new, old);
        note(&end, entry::FORGET_POOLED, &[end.select(has_moved, old, null), id]);
        note(&end, entry::RECORD_PIECE, &[end.select(has_moved, new, null), size, id]);
        Some(())
    }

    /// Thrust's allocator gets its block through several layers of untyped smart pointers. Its default
    /// resources make one allocation for each request, so the block is the one of that size.
    fn thrust_allocator(&mut self, function: Value) -> Option<()> {
        let subprogram = function.subprogram()?;
        let class = subprogram.facts().scope?.facts();
        let name = naming::qualified(&class);
        let is_direct = name.contains("cuda_memory_resource<") && !name.contains("pool");
        if subprogram.facts().name.get() != "allocate"
            || !name.starts_with("thrust::mr::allocator<")
            || !is_direct
        {
            return None;
        }
        let count = function.parameters().last().filter(|count| count.ty().integer_bits() == Some(64))?;
        let element =
            self.unit.types.layout((*Node::items(class.template_parameters).first()?)?.facts().base);
        let exit = function.returns().next()?;
        let site = self.site(Purpose::Wrapper, exit, None, Ok((element.element, Shape::Array)));
        let since = Builder::before(Builder::body_of(function)).call_runtime(entry::CLOCK, &[]);
        let builder = Builder::before(exit);
        let size = builder.multiply(count, builder.module.word(element.size));
        note(&builder, entry::GPU_CLAIM, &[since, size, self.unit.id(&builder, &site)]);
        Some(())
    }

    /// Returns whether the call is one of Umpire's that hands out a piece or takes one back.
    pub(super) fn umpire_call(&mut self, call: Value) -> bool {
        let Some(symbol) = call.callee().map(Value::name).filter(|it| it.contains("umpire")) else {
            return false;
        };
        let is_in =
            |list: &[&str]| list.iter().any(|start| symbol.starts_with(start)) && !call.must_be_tail_call();
        if let Some(size) = call.arguments().last().filter(is_word)
            && call.ty().is_pointer()
            && is_in(UMPIRE_ALLOCATORS)
        {
            let (site, builder) = (self.site_of_result(Purpose::Heap, call, &[size]), Builder::after(call));
            note(&builder, entry::RECORD_PIECE, &[call, size, self.unit.id(&builder, &site)]);
        } else if let Some(piece) = call.arguments().nth(1).filter(|it| it.ty().is_pointer())
            && is_in(UMPIRE_RELEASES)
        {
            let (site, builder) = (self.site_of_free(call), Builder::before(call));
            note(&builder, entry::FORGET_POOLED, &[piece, self.unit.id(&builder, &site)]);
        } else {
            return false;
        }
        true
    }
}
