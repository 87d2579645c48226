//! The calls into the runtime around an allocator.

use super::allocators::{Action, Row};
use super::owner::Owners;
use super::pending;
use crate::llvm::{Builder, Busy, Module, Opcode, Predicate, Value};
use crate::source::tag::{Found, Tag};
use crate::source::unit::Unit;
use foldhash::HashSet;
use typeart_layout::entry::{self, EntryPoint};
use typeart_layout::{Builtin, Purpose, Site, TypeRef};

/// Calls an entry point that neither writes the program's memory nor keeps a pointer for the program to use,
/// and tells the optimiser so. The call is never a tail call, so the return address lies in the caller.
pub fn note(builder: &Builder, entry: EntryPoint, arguments: &[Value]) {
    let call = builder.call_runtime(entry, arguments);
    call.forbid_tail_call();
    call.callee().inspect(|function| function.only_takes_notes());
}

/// The product may wrap. The allocator then fails, and a null block is not recorded.
pub fn product(builder: &Builder, factors: impl Iterator<Item = Value>) -> Value {
    let words = factors.map(|factor| builder.word(factor));
    words.reduce(|a, b| builder.multiply(a, b)).unwrap_or(builder.module.word(0))
}

/// Puts the calls of the runtime around an allocator's call, which stays.
pub fn emit(call: Value, row: Row, site: &Site, unit: &mut Unit) {
    let before = Builder::before(call);
    let module = before.module;
    let size = product(&before, row.size.iter().map(|&index| call.operand(index)));
    let id = unit.id(&before, site);
    let after = || Builder::after(call);
    match row.action {
        Action::Allocate => note(&after(), entry::RECORD, &[call, size, id]),
        Action::AllocateThrough(slot) => {
            let builder = after();
            let succeeded = builder.compare(Predicate::LLVMIntEQ, call, call.ty().zero());
            let block = builder.freeze(builder.load(module.pointer(), call.operand(slot)));
            note(
                &builder,
                entry::RECORD,
                &[builder.select(succeeded, block, module.pointer().zero()), size, id],
            );
        }
        Action::Duplicate => note(&after(), entry::RECORD_STRING, &[call, id]),
        Action::Resize => {
            let (word, old) = (module.int(64), before.word(call.operand(0)));
            let held = before.call_runtime(entry::HOLD, &[old, id]);
            // A product that wraps to 0 must not look like a request to free.
            let asked = row.size.iter().map(|&index| before.word(call.operand(index)));
            let smallest = asked.reduce(|a, b| before.call("llvm.umin.i64", word, &[a, b])).unwrap_or(size);
            let builder = after();
            let (held_size, held_site) = (builder.field(held, 0), builder.field(held, 1));
            note(&builder, entry::RESTORE, &[call, smallest, old, held_size, held_site]);
            note(&builder, entry::RECORD_RESIZED, &[call, size, id, held_site]);
        }
        Action::Map => note(&after(), entry::RECORD_MAPPING, &[call, size, id]),
        Action::Remap => {
            note(&before, entry::UNMAP, &[call.operand(0), before.word(call.operand(1))]);
            note(&after(), entry::RECORD_MAPPING, &[call, size, id]);
        }
        Action::Free => note(&before, entry::FORGET, &[call.operand(0), id]),
        Action::Unmap => note(&before, entry::UNMAP, &[call.operand(0), size]),
    }
}

/// Replaces a free by one call that forgets the block and frees it, so that the runtime's own `free` need
/// not look the block up again.
fn release(call: Value, site: &Site, unit: &mut Unit) {
    let builder = Builder::before(call);
    let mut more = call.arguments().skip(1).map(|argument| builder.word(argument));
    let [b, c] = [(); 2].map(|()| more.next().unwrap_or(builder.module.word(0)));
    let free = call.callee().expect("a row is a direct call");
    builder.call_runtime(entry::RELEASE, &[call.operand(0), b, c, unit.id(&builder, site), free]);
    call.erase();
}

/// The same for `malloc` and `realloc`, whose last argument is the size.
fn replace(call: Value, entry: EntryPoint, site: &Site, unit: &mut Unit) {
    let builder = Builder::before(call);
    let mut arguments: Vec<_> = call.arguments().collect();
    let size = arguments.len() - 1;
    arguments.extend([unit.id(&builder, site), call.callee().expect("a row is a direct call")]);
    let result = builder.call_runtime(entry, &arguments);
    result.set_size_argument(size as u32);
    call.replace_uses_with(result);
    call.erase();
}

fn heap_tags(pointer: Value, found: &Found) -> Vec<(Value, &Site)> {
    let heap = found.on(pointer).filter_map(|(at, tag)| match tag {
        Tag::Block(site) if site.purpose == Purpose::Heap => Some((at, site)),
        _ => None,
    });
    heap.collect()
}

/// Whether the tag is reached every time that the call returns. It is not where the optimiser has hoisted the
/// calls in `if (c) a = malloc(n); else b = malloc(n);` into one.
fn is_own_tag(call: Value, tag: Value) -> bool {
    let next = call.is(Opcode::LLVMInvoke).then(|| call.block().successors().next()).flatten();
    tag.block() == call.block() || (Some(tag.block()) == next && tag.block().has_one_predecessor())
}

/// One call in place of two spares the code generator, but hides the caller from profilers of the heap. So that is only
/// for a unit with very many, as a generator writes them.
fn mallocs_to_replace(module: Module) -> HashSet<Value> {
    const MANY: usize = 512;
    let calls = module.function("malloc").into_iter().flat_map(Value::direct_calls);
    let calls: Vec<_> = calls.filter(|call| call.arguments().count() == 1).collect();
    Busy::among(calls.iter().copied().filter(|_| calls.len() > MANY))
}

/// Instruments the calls that the optimiser has left. Where it merged those of several sites, the block is
/// recorded as bytes, and gets its type where the paths part.
pub fn instrument(module: Module, found: &Found, owners: &Owners, unit: &mut Unit) {
    owners.emit(unit);
    // Tags are looked up by the `Value` of their pointer, so a call that has one is replaced only at the end.
    let mut replaced = Vec::new();
    let busy = mallocs_to_replace(module);
    for instruction in module.definitions().into_iter().flat_map(Value::instructions).collect::<Vec<_>>() {
        let row = Row::of(instruction).filter(|row| row.is_late(instruction));
        let is_merge = matches!(instruction.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMSelect));
        if row.is_none() && !is_merge {
            continue;
        }
        let mut tags = heap_tags(instruction, found);
        if let Some(row) = row {
            let site = match tags[..] {
                _ if row.action == Action::Free => found.site_of_free(instruction).cloned(),
                [(tag, _)] if is_own_tag(instruction, tag) => tags.pop().map(|(_, site)| site.clone()),
                _ => None,
            };
            let site = site.unwrap_or_else(|| match row.action {
                Action::Free => unit.site(Purpose::Free, None, ""),
                Action::Duplicate => {
                    Site { ty: TypeRef::Builtin(Builtin::Char), ..unit.site(Purpose::Heap, None, "") }
                }
                _ => unit.site(Purpose::Heap, None, ""),
            });
            let site = owners.tell(instruction, site, unit);
            let is_plain = instruction.is(Opcode::LLVMCall) && !instruction.must_be_tail_call();
            match row.action {
                Action::Free if is_plain && instruction.users().next().is_none() => {
                    release(instruction, &site, unit)
                }
                Action::Resize if is_plain && row.size == [1] && tags.is_empty() => {
                    unit.position(&site);
                    replaced.push((instruction, entry::RESIZE, site));
                }
                Action::Allocate if is_plain && busy.contains(&instruction) && tags.is_empty() => {
                    unit.position(&site);
                    replaced.push((instruction, entry::ALLOCATE, site));
                }
                _ => {
                    // The jump through the PLT that this saves pays for one of the record's.
                    instruction.callee().inspect(|allocator| allocator.add("nonlazybind"));
                    emit(instruction, row, &site, unit)
                }
            }
        }
        for (tag, site) in tags {
            let (builder, site) = (Builder::before(tag), owners.tell(tag, site.clone(), unit));
            note(&builder, entry::RETAG, &[instruction, unit.id(&builder, &site)]);
        }
    }
    for (call, entry, site) in replaced {
        replace(call, entry, &site, unit);
    }
    pending::lower(module);
    super::own::show_delete(module);
}
