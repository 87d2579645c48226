//! Makes a module valid again after a panic has interrupted a change.

use super::handle::{Module, Value};
use super::shim;
use llvm_sys::core::*;

/// A copy of a module, which takes the module's place if a panic drops it.
struct Snapshot {
    module: Module,
    copy: Module,
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if std::thread::panicking() {
            llvm!(shim::typeart_replace_contents(self.module.raw(), self.copy.raw()));
        }
        llvm!(LLVMDisposeModule(self.copy.raw()));
    }
}

impl Module {
    /// Makes a change that a panic undoes, after which no earlier `Value` of the module is valid. It copies the
    /// whole module first, so it is not for changes that every compile makes.
    pub fn all_or_nothing<T>(self, change: impl FnOnce() -> T) -> T {
        let _snapshot = Snapshot { module: self, copy: Self::new(llvm!(LLVMCloneModule(self.raw()))) };
        change()
    }

    /// Deletes each function from [`Self::define_function`] that has not got its `ret`, and so has no user yet.
    pub fn delete_unfinished_functions(self) {
        let is_unfinished = |function: &Value| {
            let first = function.blocks().next();
            function.is_local() && first.is_none_or(|it| llvm!(LLVMGetBasicBlockTerminator(it.0)).is_null())
        };
        self.functions().filter(is_unfinished).collect::<Vec<_>>().into_iter().for_each(Value::delete);
    }
}
