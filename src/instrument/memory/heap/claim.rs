//! Calls that may be wrappers of an allocator, and placement new. What they say about a block is a claim,
//! which the runtime's wrapper.rs tests.

use super::flow::Pointee;
use super::record::note;
use super::size::{Extra, Size};
use super::stage::Stage;
use crate::llvm::{Builder, Value};
use crate::source::describe::underlying;
use crate::source::marker::{Fact, Marker};
use std::cmp::Reverse;
use typeart_layout::abi::{CLAIM_SIZES, Evidence};
use typeart_layout::entry;
use typeart_layout::{Purpose, Shape, Site};

/// What is known about a call's size.
struct Sizing {
    evidence: Evidence,
    size: Option<Size>,
    /// The argument with the evidence comes first.
    arguments: Vec<Value>,
}

/// Where the block's address is after the call.
#[derive(Clone, Copy)]
enum Outcome {
    /// In this value, from there on.
    Value(Value),
    /// In a variable.
    Variable(Value),
    /// Perhaps behind this pointer.
    Through(Value),
}

impl Stage<'_> {
    /// Of several arguments with a `sizeof`, one may be an alignment or the size of a header.
    fn sizing(&mut self, call: Value, pointee: Pointee) -> Sizing {
        let mut arguments: Vec<_> =
            call.arguments().filter(|value| matches!(value.ty().integer_bits(), Some(16..=64))).collect();
        let marked = arguments.iter().enumerate().filter(|(_, value)| self.markers.of(**value).is_some());
        let sizes: Vec<_> =
            marked.collect::<Vec<_>>().into_iter().map(|(index, &value)| (index, self.size(value))).collect();
        let rank =
            |size: &Size| (size.terms.iter().any(|term| pointee == Pointee::Typed(term.ty)), !size.is_bare());
        let telling =
            sizes.into_iter().filter(|(_, size)| size.as_ref().is_none_or(|size| !size.terms.is_empty()));
        let Some((index, size)) = telling.rev().max_by_key(|(_, size)| size.as_ref().map(rank)) else {
            // Sizes are wide, and flags and line numbers are not.
            arguments.sort_by_key(|value| (Reverse(value.ty().integer_bits()), value.integer() == Some(1)));
            return Sizing { evidence: Evidence::None, size: Some(Size::unknown()), arguments };
        };
        // A count stands next to its size.
        let mut numbered: Vec<_> = arguments.into_iter().enumerate().collect();
        numbered.sort_by_key(|(position, _)| position.abs_diff(index));
        let mut arguments: Vec<_> = numbered.into_iter().map(|(_, value)| value).collect();
        let evidence = if size.as_ref().is_some_and(Size::is_bare) {
            Evidence::Element
        } else if let Some(index) = self.other_size(call, &arguments) {
            arguments.swap(1, index);
            Evidence::Resize
        } else {
            Evidence::Total
        };
        Sizing { evidence, size, arguments }
    }

    /// For a call such as `resize(block, old_size, new_size)`: the size that is not the first of `integers`. A
    /// constant with no `sizeof` in it is more likely an alignment.
    fn other_size(&mut self, call: Value, integers: &[Value]) -> Option<usize> {
        let is_block =
            |value: Value| value.ty().is_pointer() && !self.markers.look_through(value).is_global();
        let is_out = |value| matches!(self.markers.of(value), Some(Marker { fact: Fact::Out { .. }, .. }));
        call.arguments().find(|&value| is_block(value) || is_out(value))?;
        let mut others = (1..integers.len()).filter(|&index| integers[index].ty() == integers[0].ty());
        let is_total = |size: Size| !size.terms.is_empty() && !size.is_bare();
        let marked = others.clone().find(|&index| self.size(integers[index]).is_some_and(is_total));
        marked.or_else(|| {
            others.find(|&index| !integers[index].is_constant() && self.markers.of(integers[index]).is_none())
        })
    }

    fn emit_claim(
        &mut self,
        call: Value,
        outcome: Outcome,
        site: &Site,
        evidence: Evidence,
        sizes: &[Value],
    ) {
        let before = Builder::before(call);
        let (module, word) = (before.module, before.module.int(64));
        let since = before.call_runtime(entry::CLOCK, &[]);
        since.callee().inspect(|function| function.only_takes_notes());
        let builder = Builder::after(if let Outcome::Value(value) = outcome { value } else { call });
        let details = builder.local(word.array(1 + CLAIM_SIZES));
        let sizes = sizes.iter().map(|&size| builder.word(size)).chain(std::iter::repeat(module.word(0)));
        for (index, value) in (0..=CLAIM_SIZES as u64).zip(std::iter::once(since).chain(sizes)) {
            builder.store(value, builder.offset(details, 8 * index));
        }
        let site = builder.or(self.unit.id(&builder, site), module.int(32).constant((evidence as u64) << 24));
        let pointer = match outcome {
            Outcome::Value(value) => value,
            Outcome::Variable(slot) => builder.freeze(builder.load(module.pointer(), slot)),
            // The runtime reads only slots in memory that it tracks, so this call must make the slot escape.
            Outcome::Through(slot) => {
                builder.call_runtime(entry::CLAIM_THROUGH, &[slot, site, details]);
                return;
            }
        };
        note(&builder, entry::CLAIM, &[pointer, site, details]);
    }

    /// For `(T*)((char*)call + offset)`: claims the rest of the block, if the size is that of a header and Ts.
    pub(super) fn claim_behind(
        &mut self,
        call: Value,
        pointee: Pointee,
        size: Option<&Size>,
        is_allocator: bool,
    ) -> bool {
        let (Pointee::Behind { marker, ty, is_shared }, Some(size)) = (pointee, size) else { return false };
        let is_evident = match size.terms[..] {
            [] => is_allocator && !is_shared && size.extra == Extra::Variable,
            _ => {
                size.terms.iter().any(|term| term.ty == ty)
                    && size.terms.iter().all(|term| term.ty == ty || !term.repeats)
            }
        };
        if is_evident {
            let site = self.site(Purpose::Wrapper, call, self.flow.receiver(marker), Ok((ty, Shape::Array)));
            self.emit_claim(call, Outcome::Value(marker), &site, Evidence::Rest, &[]);
        }
        is_evident
    }

    pub(super) fn wrapper(&mut self, call: Value) {
        if !call.arguments().any(|argument| argument.ty().integer_bits().is_some()) {
            return;
        }
        if let Some(site) = self.site_of_new(Purpose::Wrapper, call) {
            let size = call.arguments().find(|argument| argument.ty().integer_bits() == Some(64));
            return self.emit_claim(call, Outcome::Value(call), &site, Evidence::Total, size.as_slice());
        }
        for argument in call.arguments() {
            if let Some(&Marker { fact: Fact::Out { is_pointer }, .. }) = self.markers.of(argument) {
                let (pointee, slot) =
                    (self.pointee_through(call, argument), self.markers.look_through(argument));
                let is_variable = is_pointer && (slot.is_alloca() || slot.is_global_variable());
                self.claim(
                    call,
                    if is_variable { Outcome::Variable(slot) } else { Outcome::Through(slot) },
                    pointee,
                );
            }
        }
        if call.ty().is_pointer() {
            self.claim_result(call);
        }
    }

    fn claim_result(&mut self, call: Value) {
        let sized = call
            .arguments()
            .find_map(|argument| self.markers.of(argument).filter(|m| matches!(m.fact, Fact::Size(_))));
        let pointee =
            match (self.flow.of_result(call, &mut self.unit.types), sized.and_then(Marker::first_type)) {
                (Pointee::Unused, _) => return,
                // The function has said what it returns. Only the size of a struct that begins so can say more.
                (Pointee::Untyped, declared) if underlying(declared).is_some() => {
                    let declared = self.unit.types.layout(declared).element;
                    let terms =
                        self.sizing(call, Pointee::Untyped).size.map(|size| size.terms).unwrap_or_default();
                    let types = &self.unit.types;
                    let says_more = terms.iter().any(|term| {
                        term.ty != declared
                            && types.is_record(term.ty)
                            && types.begins_with(term.ty, declared)
                    });
                    if !says_more && !types.is_raw_storage(declared) {
                        return;
                    }
                    Pointee::Typed(declared)
                }
                (pointee, _) => pointee,
            };
        self.claim(call, Outcome::Value(call), pointee);
    }

    fn claim(&mut self, call: Value, outcome: Outcome, pointee: Pointee) {
        let Sizing { evidence, size, arguments } = self.sizing(call, pointee);
        if evidence == Evidence::None
            && !(matches!(pointee, Pointee::Typed(_)) && self.allocating.includes(call))
        {
            return;
        }
        let name = match outcome {
            Outcome::Value(value) => self.flow.receiver(value),
            Outcome::Variable(slot) | Outcome::Through(slot) => self.flow.name_at(slot),
        };
        // A bare sizeof may be multiplied inside the call.
        let size =
            size.map(
                |size| if size.is_bare() && arguments.len() > 1 { size.times(Size::unknown()) } else { size },
            );
        let site = match self.claim_behind(call, pointee, size.as_ref(), false) {
            true => self.unit.site(Purpose::Wrapper, call.location(), ""),
            false => self.site(Purpose::Wrapper, call, name, self.verdict(pointee, size.as_ref())),
        };
        self.emit_claim(call, outcome, &site, evidence, &arguments);
    }

    pub(super) fn placement(&mut self, call: Value, marker: &Marker) {
        let (size, count) = match marker.fact {
            Fact::Place { size, is_counted: true } => (size, self.counts.pop()),
            Fact::Place { size, .. } => (size, call.arguments().last()),
            Fact::Count => return self.counts.push(call),
            Fact::End(size) => {
                let builder = Builder::before(call);
                note(&builder, entry::TRIM, &[call.operand(0), builder.module.word(size)]);
                return trim_to_count(call, size);
            }
            _ => return,
        };
        let Some(count) = count else { return };
        let ty = self.unit.types.layout(marker.first_type()).element;
        let site = self.site(Purpose::Wrapper, call, self.flow.receiver(call), Ok((ty, Shape::Array)));
        let builder = Builder::before(call);
        let size = builder.multiply(builder.word(count), builder.module.word(size));
        note(&builder, entry::PLACE, &[call.operand(0), size, self.unit.id(&builder, &site)]);
    }
}

/// `marker` yields the place of libstdc++'s `_Sp_counted_array`, whose last three words are the count of elements, a flag
/// and the block's address.
fn trim_to_count(marker: Value, size: u64) {
    let is_constructor = |user: &Value| user.is_call() && user.calls("_ZNSt17_Sp_counted_array");
    if let (Some(constructor), Some(offset)) = (marker.users().find(is_constructor), size.checked_sub(24)) {
        let (builder, trailer) = (Builder::after(constructor), marker.operand(0));
        let count = builder.load(builder.module.int(64), builder.offset(trailer, offset));
        note(&builder, entry::TRIM_TO_COUNT, &[trailer, count]);
    }
}
