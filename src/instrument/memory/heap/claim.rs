//! Calls that may be wrappers of an allocator, and placement new.
//!
//! The pass cannot tell an `xmalloc` from an arena or an accessor. So after such a call it makes a *claim*: the result
//! holds this type, and the call had these integer arguments. The runtime's `judge` tests that against the real block.
//!
//! | The call | Claim |
//! |---|---|
//! | `get(n * sizeof(T))` | always |
//! | `get(n, sizeof(T))` | unless `get` is known as an accessor, or the result is only dereferenced |
//! | `get(bytes)` | the same, but only if `get` may allocate, and its result is converted or is a `void*` |
//! | `record.data()`, after `Record record(n * sizeof(T))` | if its result is converted to a `T*` that is stored. The two count as one call |

use super::flow::Pointee;
use super::pending::Pending;
use super::record::note;
use super::size::{Extra, Size};
use super::stage::Stage;
use crate::llvm::{Builder, Opcode, Value};
use crate::source::describe::underlying;
use crate::source::marker::{Fact, Marker};
use std::cmp::Reverse;
use std::iter::successors;
use typeart_layout::abi::{CLAIM_SIZES, EVIDENCE_SHIFT, Evidence};
use typeart_layout::entry;
use typeart_layout::{Purpose, Shape, Site};

/// How many instructions before `(T*)record.data()` are searched for the size.
const HELD_SIZE_REACH: usize = 256;

/// What is known about a call's size.
struct Sizing {
    evidence: Evidence,
    /// `None` if its formula was too long to spell.
    size: Option<Size>,
    /// The argument with the evidence comes first.
    arguments: Vec<Value>,
}

/// Where the block's address is after the call.
#[derive(Clone, Copy)]
enum Outcome {
    /// In the call's result, or in a conversion of that.
    Value(Value),
    /// In a variable, after `get(&p, size)`.
    Variable(Value),
    /// Perhaps behind this pointer, which the callee may also have ignored or freed.
    Through(Value),
}

impl Stage<'_> {
    /// Finds the size among a call's integers. Of several with a `sizeof`, one may be an alignment or the size of a
    /// header, so one that names the pointee is preferred, then one that is more than a bare `sizeof`, then the first.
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
            let is_one = |value| self.markers.look_through(value).integer() == Some(1);
            arguments.sort_by_key(|&value| (Reverse(value.ty().integer_bits()), is_one(value)));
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
        let since = Builder::before(call).call_runtime(entry::CLOCK, &[]);
        since.callee().inspect(|function| function.only_takes_notes());
        let builder = Builder::after(if let Outcome::Value(value) = outcome { value } else { call });
        let module = builder.module;
        let claim = if evidence == Evidence::None { Pending::Claim } else { Pending::SizedClaim };
        let evidence = module.int(32).constant((evidence as u64) << EVIDENCE_SHIFT);
        let site = builder.or(self.unit.id(&builder, site), evidence);
        let (pending, pointer) = match outcome {
            Outcome::Value(value) => (claim, value),
            Outcome::Variable(slot) => (claim, builder.freeze(builder.load(module.pointer(), slot))),
            Outcome::Through(slot) => (Pending::ClaimThrough, slot),
        };
        let sizes = sizes.iter().map(|&size| builder.word(size)).chain(std::iter::repeat(module.word(0)));
        let arguments: Vec<_> = [pointer, site, since].into_iter().chain(sizes.take(CLAIM_SIZES)).collect();
        pending.emit(&builder, &arguments);
    }

    /// For `(T*)((char*)call + offset)`: claims the rest of the block, if the size is that of a header and Ts.
    /// Returns whether it did.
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

    /// A call of any function that is no known allocator.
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
                let outcome = if is_variable { Outcome::Variable(slot) } else { Outcome::Through(slot) };
                self.claim(call, outcome, pointee, is_variable);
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
                // The function returns a typed pointer. Its caller knows more only in `base* create(sizeof(derived))`,
                // or if that is a `char*`.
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
        let is_void = sized.is_some_and(|marker| underlying(marker.first_type()).is_none());
        self.claim(call, Outcome::Value(call), pointee, is_void && !self.is_passed_on(call));
    }

    /// `keeps_void` says that the caller gets a `void*`. If it names no type for it, the block may hold any.
    fn claim(&mut self, call: Value, outcome: Outcome, pointee: Pointee, keeps_void: bool) {
        let Sizing { evidence, size, arguments } = self.sizing(call, pointee);
        let finds_element = matches!(outcome, Outcome::Value(_))
            && (self.callees.is_accessor(call) || self.flow.is_used_up(call));
        let is_wanted = match evidence {
            Evidence::None => {
                (keeps_void || matches!(pointee, Pointee::Typed(_)))
                    && self.callees.may_allocate(call)
                    && !finds_element
            }
            Evidence::Element => !finds_element,
            Evidence::Total | Evidence::Resize | Evidence::Rest | Evidence::Held => true,
        };
        if !is_wanted {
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
        if matches!(outcome, Outcome::Value(_)) && evidence != Evidence::None {
            self.claimed.insert(call, site.ty);
        }
        self.emit_claim(call, outcome, &site, evidence, &arguments);
    }

    /// `held` is the marker in `(T*)record.data()`. The nearest size before it that names T, on the only way there,
    /// is taken for that of the record's block. Only a member keeps its `T*` for as long as the block lives. A variable's
    /// may be one use of a buffer among several, so its type is weak if the record can give out another pointer.
    fn claim_held(&mut self, held: Value, marker: &Marker) -> Option<()> {
        let is_member = self.place_of(held)?.is(Opcode::LLVMGetElementPtr);
        let ty = self.unit.types.layout(marker.first_type()).element;
        let earlier = |at: &Value| at.previous().or_else(|| at.block().only_entrance());
        let mut before = successors(Some(held), earlier).take(HELD_SIZE_REACH);
        let (sized, size) = before.find_map(|it| {
            let size = it.is_call().then(|| self.size(it))??;
            size.terms.iter().any(|term| term.ty == ty).then_some((it, size))
        })?;
        let has_header = size.terms.len() > 1 || size.extra == Extra::Constant;
        if has_header && self.markers.look_through(held).is(Opcode::LLVMGetElementPtr) {
            let behind = Pointee::Behind { marker: held, ty, is_shared: false };
            return (is_member && self.claim_behind(sized, behind, Some(&size), false)).then_some(());
        }
        let (ty, shape) = self.verdict(Pointee::Typed(ty), Some(&size)).ok()?;
        let is_firm = is_member || self.is_only_pointer(held, sized);
        let shape = if is_firm || shape == Shape::Flexible { shape } else { Shape::Sized };
        let site = self.site(Purpose::Wrapper, held, self.flow.receiver(held), Ok((ty, shape)));
        self.emit_claim(sized, Outcome::Value(held), &site, Evidence::Held, &[sized]);
        Some(())
    }

    /// Whether `held` is from a local record that `sized` has constructed, and that has no other use.
    fn is_only_pointer(&self, held: Value, sized: Value) -> bool {
        let accessor = self.markers.look_through(held);
        let record = accessor.is_call().then(|| accessor.arguments().next()).flatten();
        let is_quiet = |user: Value| {
            let name = user.callee().map(|callee| callee.name().to_string()).unwrap_or_default();
            name.starts_with("llvm.lifetime.") || name.ends_with("D1Ev") || name.ends_with("D2Ev")
        };
        let constructs = |user: Value| sized.users().any(|it| it == user);
        record.is_some_and(|record| {
            record.is_alloca()
                && record.users().any(constructs)
                && record.users().all(|user| user == accessor || constructs(user) || is_quiet(user))
        })
    }

    /// Where a pointer is stored, also by way of a conditional.
    fn place_of(&self, pointer: Value) -> Option<Value> {
        pointer.users().find_map(|user| match user.opcode()? {
            Opcode::LLVMStore => (user.operand(0) == pointer).then(|| user.operand(1)),
            Opcode::LLVMPHI => self.place_of(user),
            _ => self.markers.of(user).and_then(|_| self.place_of(user)),
        })
    }

    /// A call of a marker. Those of placement new become calls of the runtime.
    pub(super) fn placement(&mut self, call: Value, marker: &Marker) {
        let (size, count) = match marker.fact {
            Fact::Place { size, is_counted: true } => (size, self.counts.pop()),
            Fact::Place { size, .. } => (size, call.arguments().last()),
            Fact::Held => return self.claim_held(call, marker).unwrap_or(()),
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
        let id = self.unit.id(&builder, &site);
        // The front end marks what a typed pool hands out with a count of 0.
        if count.integer() == Some(0) {
            return Pending::Recycled.emit(&builder, &[call.operand(0), id]);
        }
        let size = builder.multiply(builder.word(count), builder.module.word(size));
        note(&builder, entry::PLACE, &[call.operand(0), size, id]);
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
