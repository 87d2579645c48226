//! The stack stage: tags the locals whose address is used, and after optimisation gives those that still
//! escape an entry on the shadow stack.

mod frame;
mod lives;

use crate::llvm::{Builder, Module, Opcode, Value, Variable, dwarf};
use crate::memory::escape::{Escapes, is_plain_variable};
use crate::memory::variable::describe_variable;
use crate::source::describe::underlying;
use crate::source::marker::{Fact, Markers};
use crate::source::tag::{Found, Local, Tag, Tags};
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use std::cell::OnceCell;
use typeart_layout::{Purpose, Shape, Site, TypeRef};
use typeart_options::Options;

/// `None` if it is known only at run time.
pub fn size_of_alloca(alloca: Value) -> Option<u64> {
    alloca.function().module().size_of(alloca.allocated_type()).checked_mul(alloca.operand(0).integer()?)
}

/// Whether an option leaves the variable out.
pub fn is_filtered(variable: &Variable, options: &Options) -> bool {
    let tag = underlying(variable.node.facts().base).map(|ty| ty.facts().tag);
    (options.analysis_filter_non_array_alloca && tag != Some(dwarf::ARRAY))
        || (options.analysis_filter_pointer_alloca && tag == Some(dwarf::POINTER))
}

/// The argument that points to a variable in the caller's memory: a large struct that is passed by value, or
/// a local that is built directly as the function's result.
fn passed_in_memory(variable: &Variable) -> Option<Value> {
    let stored =
        || variable.address.users().find(|user| user.is(Opcode::LLVMStore)).map(|store| store.operand(0));
    let address = if variable.is_indirect { stored()? } else { variable.address };
    (address.is_argument() && (variable.node.facts().argument != 0 || address.holds_result()))
        .then_some(address)
}

/// The first step: tags each variable and temporary whose address is used.
pub fn tag(functions: &[Value], markers: &Markers, options: &Options, tags: &mut Tags) {
    for &function in functions {
        let (mut seen, uses) = (HashSet::default(), FirstUses::default());
        for variable in function.local_variables() {
            if !seen.insert((variable.address, variable.node)) || is_filtered(&variable, options) {
                continue;
            }
            let (address, ty) = (variable.address, variable.node.facts().base);
            let local = Local {
                variable: Some(variable.node),
                location: variable.location,
                ty,
                size: None,
                parameter_of: None,
            };
            if let Some(argument) = passed_in_memory(&variable) {
                let size = underlying(ty).map(|ty| ty.facts().size_bits / 8);
                let local = Local { size, parameter_of: Some(function.name().into()), ..local };
                tags.attach(&Builder::before(Builder::body_of(function)), argument, Tag::Local(local));
            } else if address.is_alloca() && !variable.is_indirect && !is_plain_variable(address) {
                let point =
                    if address.operand(0).is_constant() { uses.of(address) } else { Builder::after(address) };
                tags.attach(&point, address, Tag::Local(Local { size: size_of_alloca(address), ..local }));
            }
        }
    }
    for (function, marker) in markers.all().filter(|(_, marker)| marker.fact == Fact::Temporary) {
        for call in function.users().filter(|call| call.is_call() && call.operand(0).is_alloca()) {
            let (address, location, ty) = (call.operand(0), call.location(), marker.first_type());
            let local =
                Local { variable: None, location, ty, size: size_of_alloca(address), parameter_of: None };
            tags.attach(&Builder::before(call), address, Tag::Local(local));
        }
    }
}

/// Where the tags of one function's locals go.
#[derive(Default)]
pub struct FirstUses {
    body: OnceCell<Value>,
}

impl FirstUses {
    /// At the start of the local's lifetime, or else after the function's allocas, which must stay together.
    pub fn of(&self, alloca: Value) -> Builder {
        match lives::starts(alloca).pop() {
            Some(start) => Builder::after(start),
            None if alloca.block().is_entry() => {
                Builder::before(*self.body.get_or_init(|| Builder::body_of(alloca.function())))
            }
            None => Builder::after(alloca),
        }
    }
}

/// The site for an alloca or a parameter, if its tags call for one. Tags that disagree give bytes.
fn site_of(address: Value, function: Value, found: &Found, unit: &mut Unit) -> Option<Site> {
    let actual = address.is_alloca().then(|| size_of_alloca(address)).flatten();
    // After `struct { S only; } v = {make()};` is inlined, `v` also has the tag of the result of `make`. Its own wins.
    let is_result = |tag: &Tag| matches!(tag, Tag::Local(Local { parameter_of: Some(_), variable: Some(node), .. }) if node.facts().argument == 0);
    let is_named = address.is_alloca() && !found.on(address).all(|(_, tag)| is_result(tag));
    let mut sites = found.on(address).filter_map(|(_, tag)| match tag {
        _ if is_named && is_result(tag) => None,
        Tag::Block(site) => (site.purpose == Purpose::Stack).then(|| Site { bytes: actual, ..site.clone() }),
        // Inlining may move a callee's tag onto an argument of this function, which can point into anything.
        Tag::Local(local) if address.is_argument() => (local.parameter_of.as_deref()
            == Some(&function.name()))
        .then(|| describe_variable(local, Purpose::Stack, local.size.unwrap_or(0), unit))
        .filter(|site| site.bytes.is_some()),
        // The optimiser may also build a local directly inside a larger one, and its tag then lands there.
        Tag::Local(local) if local.size.is_some() && local.size != actual => None,
        Tag::Local(local) => Some(describe_variable(local, Purpose::Stack, actual.unwrap_or(0), unit)),
    });
    let first = sites.next()?;
    Some(sites.fold(first, |kept, other| {
        if (kept.ty, kept.shape) == (other.ty, other.shape) {
            kept
        } else {
            Site { ty: TypeRef::BYTES, shape: Shape::Array, ..kept }
        }
    }))
}

/// The locals of a function that are to be tracked.
pub fn escaping(function: Value, found: &Found, escapes: &Escapes, unit: &mut Unit) -> Vec<(Value, Site)> {
    let addresses =
        function.parameters().chain(function.instructions().filter(|instruction| instruction.is_alloca()));
    let escaping =
        addresses.filter(|&address| found.on(address).next().is_some() && escapes.escapes(address));
    escaping.filter_map(|address| Some((address, site_of(address, function, found, unit)?))).collect()
}

/// The locals that one call alone gets to see, each with the type that its entry has.
pub type Private = HashMap<Value, TypeRef>;

/// The second step: gives a frame to each function that still has an escaping local.
pub fn instrument(module: Module, found: &Found, escapes: &Escapes, unit: &mut Unit) -> Private {
    let mut private = Private::default();
    for function in module.definitions() {
        // The locals of a coroutine that is split only at link time may yet move to the heap.
        let is_off_limits = ["naked", "presplitcoroutine", "disable_sanitizer_instrumentation"]
            .iter()
            .any(|a| function.has(a));
        if is_off_limits || function.resolves_ifunc() {
            continue;
        }
        let locals = escaping(function, found, escapes, unit);
        frame::pop_after_jumps(function);
        if !locals.is_empty() {
            // This is settled first, since an entry lets its local escape.
            let once: HashSet<_> =
                locals.iter().map(|it| it.0).filter(|&it| escapes.escapes_once(it)).collect();
            let tracked = frame::emit(function, locals, unit).into_iter().filter(|it| once.contains(&it.0));
            let firm = tracked.filter(|(_, site)| site.shape == Shape::Array);
            private.extend(firm.map(|(local, site)| (local, site.ty)));
        }
    }
    private
}
