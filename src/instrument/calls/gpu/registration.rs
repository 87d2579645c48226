//! How a unit tells the vendor's runtime which handle stands for which kernel.

use crate::llvm::{Builder, Module, Value};

/// Where Clang's new offload driver leaves registration to the linker.
const ENTRIES: &str = "llvm_offload_entries";

#[derive(Clone, Copy)]
pub enum Registration {
    /// `__cudaRegisterFunction(module, handle, symbol, symbol, ...)`, or the same of HIP.
    Call(Value),
    /// LLVM's `EntryTy`: four numbers, the handle, the symbol, a size that is 0 for a kernel, and more.
    Entry(Value),
}

impl Registration {
    pub fn all(module: Module) -> Vec<Self> {
        let calls = ["__cudaRegisterFunction", "__hipRegisterFunction"].map(|name| calls_of(module, name));
        let entries = module.globals().filter(|global| global.name().starts_with(".offloading.entry."));
        let is_kernel = |entry: &Value| entry.operands().nth(6).and_then(Value::integer) == Some(0);
        let entries = entries.filter_map(Value::initializer).filter(is_kernel);
        calls.concat().into_iter().map(Self::Call).chain(entries.map(Self::Entry)).collect()
    }

    /// The values, and the position of the handle among them.
    fn fields(self) -> (Vec<Value>, usize) {
        match self {
            Self::Call(call) => (call.arguments().collect(), 1),
            Self::Entry(entry) => (entry.operands().collect(), 4),
        }
    }

    /// The handle and the symbol.
    pub fn subject(self) -> Option<(Value, String)> {
        let (fields, at) = self.fields();
        Some((*fields.get(at)?, fields.get(at + 1)?.c_text()?))
    }

    /// Registers another kernel of the same device module.
    pub fn repeat_for(self, module: Module, handle: Value, symbol: &str) {
        let (mut fields, at) = self.fields();
        let text = module.constant_bytes(&[symbol.as_bytes(), &[0]].concat());
        let (old, new) = (fields[at + 1], module.define_global("__typeart_symbol", text, true, 1));
        fields.iter_mut().filter(|field| **field == old).for_each(|field| *field = new);
        fields[at] = handle;
        match self {
            Self::Call(call) => _ = Builder::after(call).call_function(call.called_value(), &fields),
            Self::Entry(_) => {
                let entry =
                    module.define_global("__typeart_entry", module.constant_structure(&fields), true, 8);
                entry.set_section(ENTRIES);
                module.keep(&[entry]);
            }
        }
    }
}

/// The direct calls of the function with this name, in the order in which they were made.
pub fn calls_of(module: Module, name: &str) -> Vec<Value> {
    let mut calls: Vec<_> = module.function(name).into_iter().flat_map(Value::direct_calls).collect();
    calls.reverse();
    calls
}

/// From CUDA 13 on, a stub launches by a handle that it first gets for its kernel.
pub fn kernel_of_stub(stub: Value) -> Option<Value> {
    let call = stub.instructions().find(|call| call.calls("__cudaGetKernel"))?;
    call.arguments().nth(1).filter(|kernel| kernel.is_constant())
}
