//! Calls of the runtime, from the rows of `typeart_layout::entry`.

use super::builder::Builder;
use super::handle::{Module, Type, Value};
use llvm_sys::core::LLVMSetOperand;
use typeart_layout::entry::{self, EntryPoint};

impl Module {
    fn type_for(self, value: entry::Value) -> Type {
        match value {
            entry::Value::Int => self.int(32),
            entry::Value::Word => self.int(64),
            entry::Value::Pointer => self.pointer(),
            entry::Value::TwoWords => self.structure(&[self.int(64); 2]),
            entry::Value::TwoPointers => self.structure(&[self.pointer(); 2]),
        }
    }

    fn result_of(self, entry: EntryPoint) -> Type {
        entry.result.map_or(self.void(), |result| self.type_for(result))
    }

    pub fn declare_entry(self, entry: EntryPoint) -> Value {
        let parameters: Vec<_> = entry.parameters.iter().map(|&parameter| self.type_for(parameter)).collect();
        self.declare_function(entry.symbol, self.result_of(entry).function(&parameters))
    }

    /// Leads the calls that a busy place repeats through a variable of the program, which the loader fills and then protects.
    /// An address from the GOT would be kept in a register from one call to the next, and finding registers is much of what
    /// such a place costs the code generator. A call through the PLT would run the loader, perhaps on a small stack.
    pub fn call_through_variables(self) {
        use entry::{ALLOCATE, CLAIM_SIZED, FRAME_EXTEND, FRAME_FILL, LEND, LENT, VIEW};
        let repeated = [ALLOCATE, CLAIM_SIZED, FRAME_EXTEND, FRAME_FILL, LEND, LENT, VIEW];
        for function in repeated.into_iter().filter_map(|entry| self.function(entry.symbol)) {
            let calls: Vec<_> = function.direct_calls().collect();
            let name = format!("{}.address", function.name());
            let variable = self.define_global(&name, function, false, 8);
            variable.set_section(&format!(".data.rel.ro.{name}"));
            self.merge_by_name(variable);
            for call in calls {
                let address = Builder::before(call).load(self.pointer(), variable);
                llvm!(LLVMSetOperand(call.raw(), call.operands().len() as u32 - 1, address.raw()));
            }
        }
    }

    /// A new function that only calls the runtime, to be a constructor or a destructor.
    pub fn function_calling(self, name: &str, entry: EntryPoint, arguments: &[Value]) -> Value {
        let function = self.define_function(name, self.void().function(&[]));
        // Among the program's code they would shift it, and bring all its pages into memory.
        function.set_section(".typeart.init");
        let builder = Builder::starting(function);
        builder.call_runtime(entry, arguments);
        builder.finish(None);
        function
    }
}

impl Builder {
    /// Where the row has a word, any integer or pointer will do. Every other argument has the row's type.
    pub fn call_runtime(&self, entry: EntryPoint, arguments: &[Value]) -> Value {
        assert_eq!(arguments.len(), entry.parameters.len(), "the number of arguments of {}", entry.symbol);
        let fit = |(&argument, &parameter): (&Value, &entry::Value)| {
            let argument = if parameter == entry::Value::Word { self.word(argument) } else { argument };
            assert!(
                argument.ty() == self.module.type_for(parameter),
                "{} takes a {parameter:?}",
                entry.symbol
            );
            argument
        };
        let arguments: Vec<_> = arguments.iter().zip(entry.parameters).map(fit).collect();
        let call = self.call(entry.symbol, self.module.result_of(entry), &arguments);
        if entry.uses_caller {
            call.forbid_tail_call();
        }
        call
    }

    /// The address of the runtime's thread-local state.
    pub fn thread_state(&self) -> Value {
        let pointer = self.module.pointer();
        let state = self.module.declare_thread_local(entry::THREAD, pointer);
        self.call("llvm.threadlocal.address.p0", pointer, &[state])
    }
}
