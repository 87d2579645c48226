//! The host's side of CUDA and HIP: the call stage here, and the unit's kernels in `registry`.
//! `typeart_layout::gpu` has the table of functions.

pub mod registration;
mod start;

use crate::calls::frame::{self as call, Frames};
use crate::llvm::{Builder, Module, Value};
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use std::collections::HashMap;
use std::path::Path;
use typeart_layout::abi::frame;
use typeart_layout::gpu::{Action, BLOCK_SITE, Function, SYMBOLS, Vendor, default_stream, written_name};
use typeart_layout::{Purpose, Site};

/// Where the vendors define C++ overloads of their functions. Users may have overloads of their own.
const HEADERS: &[&str] = &["cuda_runtime.h", "device_functions.h", "hip_runtime_api.h", "hip_ext.h"];

/// Those of `hipExtLaunchKernel`.
const MAX_ARGUMENTS: usize = 11;

pub struct Callee {
    function: Function,
    name: String,
    default_stream: u64,
}

impl Callee {
    fn of(function: Value) -> Option<Self> {
        let symbol = function.name();
        let name = if symbol.starts_with("_Z") {
            let facts = function.subprogram()?.facts();
            HEADERS.iter().find(|header| Path::new(&*facts.file.get()).ends_with(header))?;
            facts.name.get().split('<').next()?.into()
        } else {
            // The program may stand in for the vendor, with macros or functions that are its own.
            Some(symbol.into_owned()).filter(|_| function.is_declaration())?
        };
        Some(Self {
            function: Function::named(&name)?,
            name: written_name(&name).into(),
            default_stream: default_stream(&name),
        })
    }
}

#[derive(Default)]
pub struct Calls {
    callees: HashMap<Value, Callee>,
    /// In the module's order, which keeps objects reproducible.
    calls: Vec<Value>,
    /// The site of the block that each allocating call makes.
    blocks: HashMap<Value, Site>,
}

impl Calls {
    pub fn find(
        module: Module,
        markers: &Markers,
        options: &typeart_options::Options,
        unit: &mut Unit,
    ) -> Self {
        let callees = module.functions().filter_map(|function| Some((function, Callee::of(function)?)));
        let mut all = Self { callees: callees.collect(), ..Self::default() };
        let users = module.functions().filter(|f| all.callees.contains_key(f)).flat_map(call::of);
        all.calls = users.filter(|&call| all.callee(call).is_some()).collect();
        for &call in all.calls.iter().filter(|_| options.heap) {
            if let Some(Action::Allocate(_, extent)) = all.action(call) {
                all.blocks.insert(call, crate::memory::heap::site_of_gpu_block(call, extent, markers, unit));
            }
        }
        all
    }

    /// An overload stands for the function that it calls, so that reports have the user's line.
    pub fn is_overload(&self, function: Value) -> bool {
        self.callees.get(&function).is_some_and(|callee| callee.function.action != Action::Announce)
    }

    /// `None` also for a namesake with another signature.
    pub fn callee(&self, call: Value) -> Option<&Callee> {
        let callee = self.callees.get(&call.callee()?)?;
        let is_word =
            |value: Value| value.ty().is_pointer() || matches!(value.ty().integer_bits(), Some(..=64));
        let fits = callee.function.action == Action::Announce
            || (call.arguments().count() >= callee.function.arguments()
                && call.arguments().all(is_word)
                && callee.function.direction().is_none_or(|at| !call.operand(at).ty().is_pointer())
                && call.ty().integer_bits() == Some(32));
        (fits && !call.must_be_tail_call() && !self.is_overload(call.function())).then_some(callee)
    }

    fn action(&self, call: Value) -> Option<Action> {
        self.callee(call).map(|callee| callee.function.action)
    }

    /// The calls and functions that the heap stage is to leave alone.
    pub fn handled(&self) -> std::collections::HashSet<Value> {
        let overloads = self.callees.keys().filter(|&&function| self.is_overload(function));
        overloads.chain(&self.calls).copied().collect()
    }

    pub fn instrument(&self, module: Module, markers: &Markers, unit: &mut Unit) {
        if !self.calls.is_empty() {
            start::announce(module, self, markers);
        }
        for vendor in [Vendor::Cuda, Vendor::Hip] {
            let calls = self.calls.iter().filter_map(|&call| Some((call, self.callee(call)?)));
            let calls = calls.filter(|(_, callee)| callee.function.vendor == vendor);
            let symbols: Vec<_> = SYMBOLS.iter().map(|name| format!("{}{name}", vendor.prefix())).collect();
            let symbols: Vec<_> = symbols.iter().map(String::as_str).collect();
            if let Some(mut frames) = Frames::new(vendor.prefix(), &symbols, calls.clone().map(|call| call.0))
            {
                calls.for_each(|(call, callee)| self.hook(call, callee, &mut frames, unit));
            }
        }
    }

    fn hook(&self, call: Value, callee: &Callee, frames: &mut Frames, unit: &mut Unit) {
        let Callee { function, name, default_stream } = callee;
        if function.may_wait() {
            Builder::after(call).call_void("__typeart_gpu_waited", &[call]);
        }
        let block = self.blocks.get(&call);
        if function.action == Action::Wait
            || (matches!(function.action, Action::Allocate(..)) && block.is_none())
        {
            return;
        }
        let site = unit.site(Purpose::Call, call.location(), name);
        let is_by_handle = function.action == Action::Launch && name.starts_with("__");
        let is_routed = function.may_involve_twin() && !is_by_handle;
        let count = if is_routed { MAX_ARGUMENTS } else { function.arguments() };
        let words = frames.fill_first(count, call, &site, 0, unit);
        let before = Builder::before(call);
        let store = |index: usize, value| before.store(value, before.offset(words, 8 * index as u64));
        if let Some(block) = block {
            store(BLOCK_SITE, before.word(unit.id(&before, block)));
        }
        if let Some(kernel) = is_by_handle.then(|| registration::kernel_of_stub(call.function())).flatten() {
            store(frame::ARGUMENTS, kernel);
        }
        match function.is_followed() {
            true => Builder::after(call).call_void("__typeart_gpu_leave", &[words, call]).forbid_tail_call(),
            false => _ = before.call_void("__typeart_gpu_enter", &[words]),
        }
        if is_routed {
            let arguments = [words, call.called_value(), before.module.word(*default_stream)];
            call.call_through(before.call("__typeart_gpu_route", before.module.pointer(), &arguments));
        }
    }
}
