//! The heap stage's state while it reads one function, and the steps that every kind of allocation shares.

use super::callees::Callees;
use super::flow::{Flow, Pointee};
use super::rules::{Verdict, decide};
use super::size::Size;
use crate::llvm::{Opcode, Value};
use crate::source::describe::{Types, underlying};
use crate::source::marker::{Fact, Markers};
use crate::source::naming::demangle;
use crate::source::tag::Tags;
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use std::cell::OnceCell;
use typeart_layout::{Purpose, Shape, Site, TypeRef};

/// The calls whose result is claimed with a `sizeof`, each with the type. Its block will not firmly have another there.
pub type Claimed = HashMap<Value, TypeRef>;

pub struct Stage<'a> {
    pub markers: &'a Markers,
    pub flow: Flow<'a>,
    pub unit: &'a mut Unit,
    pub tags: &'a mut Tags,
    pub callees: &'a Callees,
    /// The `Fact::Count` markers whose placement new has not been reached yet.
    pub counts: Vec<Value>,
    /// The calls that may give a block a type.
    pub typing_calls: HashSet<Value>,
    pub claimed: Claimed,
    /// The blocks that the function returns an address inside of, as in `return (void*)(header + 1)`.
    pub headers: OnceCell<HashSet<Value>>,
    /// Where the pointers that the function returns come from.
    pub results: OnceCell<Vec<Value>>,
}

/// The bytes that a new-expression keeps before an array: Clang stores the count, and then steps over it.
fn cookie(call: Value) -> u32 {
    let step = |user: Value| {
        let is_step = user.is(Opcode::LLVMGetElementPtr) && user.element_type().integer_bits() == Some(8);
        is_step.then(|| user.operand(1).integer())?
    };
    let cookies = call.users().filter_map(|user| {
        let size = step(user)?;
        let is_poisoning = |previous: &Value| previous.calls("__asan_poison_cxx_array_cookie");
        let previous = user.previous().and_then(|previous| {
            if is_poisoning(&previous) { previous.previous() } else { Some(previous) }
        })?;
        let slot = previous.is(Opcode::LLVMStore).then(|| previous.operand(1))?;
        let offset = if slot == call { 0 } else { step(slot).filter(|_| slot.operand(0) == call)? };
        (previous.operand(0).ty().integer_bits() == Some(64) && offset + 8 == size).then_some(size as u32)
    });
    cookies.max().unwrap_or(0)
}

/// What the marker on a size argument says. `None` if its formula was too long to spell.
pub fn size_of(argument: Value, markers: &Markers, types: &mut Types) -> Option<Size> {
    let Some(marker) = markers.of(argument) else { return Some(Size::unknown()) };
    let Fact::Size(formula) = &marker.fact else { return Some(Size::unknown()) };
    Size::parse(formula, |number| types.layout(marker.types.get(number).copied().flatten()).element)
}

impl<'a> Stage<'a> {
    pub fn new(
        function: Value,
        markers: &'a Markers,
        unit: &'a mut Unit,
        tags: &'a mut Tags,
        callees: &'a Callees,
    ) -> Self {
        let flow = Flow::new(function, markers);
        Self {
            markers,
            flow,
            unit,
            tags,
            callees,
            counts: Vec::new(),
            typing_calls: HashSet::default(),
            claimed: Claimed::default(),
            headers: OnceCell::new(),
            results: OnceCell::new(),
        }
    }

    pub fn size(&mut self, argument: Value) -> Option<Size> {
        size_of(argument, self.markers, &mut self.unit.types)
    }

    /// The size that is the product of these arguments.
    pub fn product(&mut self, factors: &[Value]) -> Option<Size> {
        // `calloc(1, size)` is no array.
        let factors = factors.iter().filter(|factor| factor.integer() != Some(1));
        let sizes = factors.map(|&factor| self.size(factor)).collect::<Option<Vec<_>>>()?;
        Some(sizes.into_iter().reduce(Size::times).unwrap_or(Size::unknown()))
    }

    /// For `f((void**)&p)`: what `p` points to, or if `p` is a `void*`, what it is converted to afterwards.
    pub fn pointee_through(&mut self, call: Value, argument: Value) -> Pointee {
        match self
            .markers
            .of(argument)
            .and_then(|marker| underlying(marker.first_type()).and(marker.first_type()))
        {
            Some(pointee) => Pointee::Typed(self.unit.types.layout(Some(pointee)).element),
            None => self.flow.of_slot(call, self.markers.look_through(argument), &mut self.unit.types),
        }
    }

    pub fn verdict(&self, pointee: Pointee, size: Option<&Size>) -> Verdict {
        match pointee {
            Pointee::Unused | Pointee::Untyped => decide(None, size, &self.unit.types),
            Pointee::Typed(ty) => decide(Some(ty), size, &self.unit.types),
            Pointee::Behind { .. } => Err("its first bytes are not what it is converted to"),
            Pointee::Conflicting => Err("it is converted to several types"),
        }
    }

    /// The site of a call, with the type of the verdict. `name` is the variable that receives the block.
    pub fn site(&mut self, purpose: Purpose, call: Value, name: Option<String>, verdict: Verdict) -> Site {
        let site = self.unit.site(purpose, call.location(), &name.unwrap_or_default());
        let is_header = matches!(verdict, Ok((_, Shape::Presumed))) && self.hands_out_part(call);
        match if is_header { Err("it is converted to the type of its header") } else { verdict } {
            Ok((ty, shape)) => {
                self.typing_calls.insert(call);
                self.unit.spelled(Site { ty, shape, ..site })
            }
            Err(reason) => {
                self.unit.untyped.push((site.clone(), reason));
                if reason == super::rules::CARVED { Site { shape: Shape::Carved, ..site } } else { site }
            }
        }
    }

    /// `None` unless the call is that of a new-expression, whose type Clang attaches to it.
    pub fn site_of_new(&mut self, purpose: Purpose, call: Value) -> Option<Site> {
        let node = call.allocated_by_new().filter(|_| call.calls("_Z"))?;
        let ty = self.unit.types.layout(Some(node)).element;
        let header = if self.unit.types.is_record(ty) { cookie(call) } else { 0 };
        Some(Site { header, ..self.site(purpose, call, self.flow.receiver(call), Ok((ty, Shape::Array))) })
    }

    pub fn site_of_free(&mut self, call: Value) -> Site {
        let symbol = call.callee().map(Value::name).unwrap_or_default();
        let name = demangle(&symbol, false).unwrap_or(symbol.into());
        self.unit.site(Purpose::Free, call.location(), &name)
    }
}
