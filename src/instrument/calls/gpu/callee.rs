//! Which calls of a module are those of CUDA and HIP.

use crate::llvm::{Module, Value};
use foldhash::HashMap;
use std::path::Path;
use typeart_layout::gpu::{Action, Function, KOKKOS_INVOKERS, default_stream, written_name};

/// Where the vendors define C++ overloads of their functions. Users may have overloads of their own.
const HEADERS: &[&str] = &["cuda_runtime.h", "device_functions.h", "hip_runtime_api.h", "hip_ext.h"];

pub struct Callee {
    pub function: Function,
    /// As the user writes it.
    pub name: String,
    pub default_stream: u64,
}

/// The class of a function through which Kokkos starts a functor that is too large for a kernel's arguments.
pub fn kokkos_invoker(function: Value) -> Option<&'static str> {
    /// How a class's name ends if its functor is an argument, and so is checked at the launch.
    const BY_ARGUMENT: [&str; 2] = ["LaunchMechanism)4>", "::LocalMemory>"];
    let facts = Some(function).filter(|it| it.name().contains("13invoke_kernelE"))?.subprogram()?.facts();
    let class = facts.scope?.facts().name.get();
    let (name, _) = KOKKOS_INVOKERS.into_iter().find(|(name, _)| class.starts_with(name))?;
    (!BY_ARGUMENT.iter().any(|end| class.ends_with(end))).then_some(name)
}

impl Callee {
    fn of(function: Value) -> Option<Self> {
        let symbol = function.name();
        let name = if let Some(class) = kokkos_invoker(function) {
            class.into()
        } else if symbol.starts_with("_Z") {
            let facts = function.subprogram()?.facts();
            HEADERS.iter().find(|header| Path::new(&*facts.file.get()).ends_with(header))?;
            facts.name.get().split('<').next()?.into()
        } else {
            // A program that is built without a GPU may define its own `cudaMalloc`, which is then ordinary code.
            Some(symbol.into_owned()).filter(|_| function.is_declaration())?
        };
        Some(Self {
            function: Function::named(&name)?,
            name: written_name(&name).into(),
            default_stream: default_stream(&name),
        })
    }

    /// Whether it is a template of any signature, whose own calls are checked too.
    fn leads_to_launch(&self) -> bool {
        matches!(self.function.action, Action::Announce | Action::LaunchFunctor)
    }
}

/// The module's functions that have a row.
pub struct Callees(HashMap<Value, Callee>);

impl Callees {
    pub fn find(module: Module) -> Self {
        Self(module.functions().filter_map(|function| Some((function, Callee::of(function)?))).collect())
    }

    /// The calls that are checked, in the module's order.
    pub fn calls(&self, module: Module) -> Vec<(Value, &Callee)> {
        let functions = module.functions().filter(|function| self.0.contains_key(function));
        functions.flat_map(Value::direct_calls).filter_map(|call| Some((call, self.callee(call)?))).collect()
    }

    /// Whether this is a vendor's wrapper, such as `cudaMalloc(T**, size_t)`. Its call is checked in place of the
    /// call inside it, so that reports have the user's line.
    pub fn is_overload(&self, function: Value) -> bool {
        self.0.get(&function).is_some_and(|callee| !callee.leads_to_launch())
    }

    /// `None` also for a function that has the name of a row and another signature.
    pub fn callee(&self, call: Value) -> Option<&Callee> {
        let callee = self.0.get(&call.callee()?)?;
        let is_word =
            |value: Value| value.ty().is_pointer() || matches!(value.ty().integer_bits(), Some(..=64));
        let fits = callee.leads_to_launch()
            || (call.arguments().count() >= callee.function.arguments()
                && call.arguments().all(is_word)
                && callee.function.direction().is_none_or(|at| !call.operand(at).ty().is_pointer())
                && call.ty().integer_bits() == Some(32));
        (fits && !call.must_be_tail_call() && !self.is_overload(call.function())).then_some(callee)
    }

    pub fn action(&self, call: Value) -> Option<Action> {
        self.callee(call).map(|callee| callee.function.action)
    }
}
