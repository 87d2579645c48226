//! The global stage: lists the variables with static or thread storage in the unit's table.

use crate::llvm::{Builder, Linkage, Module, Node, Opcode, Value};
use crate::memory::escape::Escapes;
use crate::memory::variable::describe_variable;
use crate::source::marker::{Fact, Markers};
use crate::source::tag::Local;
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use typeart_layout::{Kind, Purpose, Shape, Site, TypeRef};

/// The variables as they were before the optimiser. They are kept by symbol, since it may erase or shrink
/// them.
pub struct Candidates {
    variables: Vec<(String, Local)>,
    /// Whether the linker may be asked to drop each variable on its own.
    has_data_sections: bool,
}

/// Whether the constant leads to a function or to another file's symbol, as a table of callbacks does. With
/// `--gc-sections`, listing an unused one would keep references that the link may be unable to resolve.
fn keeps_code(constant: Value, seen: &mut HashSet<Value>) -> bool {
    if !seen.insert(constant) {
        return false;
    }
    if constant.is_global_variable() {
        return constant.initializer().is_none_or(|value| keeps_code(value, seen));
    }
    constant.is_global() || (constant.is_constant() && constant.operands().any(|part| keeps_code(part, seen)))
}

/// Whether the variable or a part of it has a view, which may be of another type.
fn is_mentioned(address: Value) -> bool {
    let is_part =
        |user: Value| user.is(Opcode::LLVMGetElementPtr) || (user.is_constant() && !user.is_global());
    address.users().any(|user| user.calls("llvm.assume") || (is_part(user) && is_mentioned(user)))
}

/// A function that returns the calling thread's instance of a thread-local.
fn locator(module: Module, variable: Value) -> Value {
    let function = module.define_function("__typeart_locate", module.pointer().function(&[]));
    let builder = Builder::starting(function);
    builder.finish(Some(builder.call("llvm.threadlocal.address.p0", module.pointer(), &[variable])));
    function
}

impl Candidates {
    pub fn new(markers: &Markers) -> Self {
        Self { variables: Vec::new(), has_data_sections: markers.has_data_sections() }
    }

    fn add(&mut self, global: Value, variable: Option<Node>, location: Option<Node>, ty: Option<Node>) {
        let size = Some(global.module().size_of(global.value_type()));
        self.variables
            .push((global.name().into(), Local { variable, location, ty, size, parameter_of: None }));
    }

    pub fn add_described(&mut self, global: Value) {
        // String literals have no name, and the linker overlaps them.
        if let Some(variable) = global.described().filter(|variable| !variable.facts().name.get().is_empty())
        {
            self.add(global, Some(variable), None, variable.facts().base);
        }
    }

    pub fn collect(&mut self, module: Module, markers: &Markers) {
        module.globals().for_each(|global| self.add_described(global));
        // Clang makes a constant temporary a global.
        for (function, marker) in markers.all().filter(|(_, marker)| marker.fact == Fact::Temporary) {
            for call in function.users().filter(|call| call.is_call() && call.operand(0).is_global_variable())
            {
                self.add(call.operand(0), None, call.location(), marker.first_type());
            }
        }
    }

    /// The variables that are to be tracked, with their sizes.
    fn tracked(&self, module: Module, escapes: &Escapes) -> impl Iterator<Item = (Value, &Local, u64)> {
        self.variables.iter().filter_map(move |(symbol, local)| {
            let global = module.global(symbol)?;
            let size = module.size_of(global.value_type());
            let is_here =
                !global.is_declaration() && global.linkage() != Linkage::LLVMAvailableExternallyLinkage;
            // The table must not refer to what the linker may discard, or keep what would fail to link.
            let is_discardable = global.has_section()
                || (global.is_local() && global.is_in_comdat())
                || (self.has_data_sections && keeps_code(global, &mut HashSet::default()));
            let is_listable = is_here && !is_discardable && size != 0 && Some(size) == local.size;
            (is_listable && (!global.is_local() || escapes.escapes(global))).then_some((global, local, size))
        })
    }

    /// Adds the variables that the optimiser has left to the unit's table. Returns those that one call alone
    /// gets to see, and that are one struct: another unit may well use an array as its work space.
    pub fn list(&self, module: Module, escapes: &Escapes, unit: &mut Unit) -> Vec<(Value, TypeRef)> {
        let mut structs = Vec::new();
        for (global, local, size) in self.tracked(module, escapes).filter(|it| it.0.ty().is_pointer()) {
            let purpose = if global.is_thread_local() { Purpose::ThreadLocal } else { Purpose::Global };
            let site = describe_variable(local, purpose, size, unit);
            unit.add_variable(if global.is_thread_local() { locator(module, global) } else { global }, &site);
            let is_struct =
                unit.types.get(site.ty).is_some_and(|ty| ty.kind == Kind::Struct && ty.size == size);
            structs.extend(
                (is_struct
                    && site.shape == Shape::Array
                    && escapes.escapes_once(global)
                    && !is_mentioned(global))
                .then_some((global, site.ty)),
            );
        }
        structs
    }

    /// For the device stage: the sites of those of `variables` that are to be tracked.
    pub fn among(&self, module: Module, variables: &[Value], unit: &mut Unit) -> HashMap<Value, Site> {
        let escapes = Escapes::to_anything();
        let tracked = self.tracked(module, &escapes).filter(|it| variables.contains(&it.0));
        tracked
            .map(|(global, local, size)| (global, describe_variable(local, Purpose::Global, size, unit)))
            .collect()
    }
}
