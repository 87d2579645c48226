//! The stages for a module from Flang, which has no front-end plugin: all types come from debug information.
//!
//! A dummy argument is the caller's memory whatever it is declared as, so it is never tracked.

mod derived;
mod designator;
mod heap;
pub mod section;
pub mod temporaries;

pub use derived::Described;

use crate::llvm::{Builder, Module, Node, Opcode, Value, dwarf};
use crate::memory::escape::is_plain_variable;
use crate::memory::global::Candidates;
use crate::memory::stack;
use crate::source::tag::{Local, Tag, Tags};
use crate::source::unit::Unit;
use derived::{DerivedTypes, kept};
use foldhash::HashSet;
use typeart_layout::abi::ZERO_LOCALS;
use typeart_layout::mpi::{FortranName, THUNK_SUFFIX};
use typeart_layout::{Builtin, Purpose, Site, TypeRef};
use typeart_options::Options;

/// How the names begin of the COMMON blocks that hold `MPI_IN_PLACE` and the like. Only their addresses have
/// a meaning.
const MPI_SENTINELS: &[&str] = &["mpi_fortran_", "mpipriv", "mpifcmb"];

/// For an `insertvalue` that gives a descriptor its address: the constant that has the descriptor's type.
pub fn template_of(mut descriptor: Value) -> Option<Vec<Value>> {
    while descriptor.is(Opcode::LLVMInsertValue) {
        descriptor = descriptor.operand(0);
    }
    descriptor.is_constant().then(|| descriptor.operands().collect())
}

/// The intrinsic type in such a constant.
pub fn builtin_in(template: &[Value]) -> Option<Builtin> {
    const ELEMENT_SIZE: usize = 1;
    const TYPE_CODE: usize = 4;
    Builtin::of_fortran(template.get(TYPE_CODE)?.integer()? as i8, template.get(ELEMENT_SIZE)?.integer()?)
}

pub fn is_fortran(module: Module) -> bool {
    let producers = module.named_nodes("llvm.ident").into_iter().flat_map(Value::node_operands);
    producers.flatten().filter_map(Value::node_text).any(|producer| producer.contains("flang version"))
}

/// The procedure of MPI that a call goes to. `None` also inside a thunk, whose caller is the one to check.
pub fn mpi_procedure(call: Value) -> Option<FortranName> {
    let name = FortranName::of(&call.callee()?.name())?;
    (!call.function().name().trim_end_matches('_').ends_with(THUNK_SUFFIX)).then_some(name)
}

/// What the first run finds, and the second hands to the runtime. It is kept by symbol, since the optimiser
/// erases values.
#[derive(Default)]
pub struct Tables {
    /// COMMON blocks, and the storage of variables under EQUIVALENCE.
    shared: Vec<(String, Site)>,
    derived_types: DerivedTypes,
}

impl Tables {
    pub fn tag(
        &mut self,
        module: Module,
        described: &Described,
        options: &Options,
        globals: &mut Candidates,
        unit: &mut Unit,
        tags: &mut Tags,
    ) {
        let functions = module.definitions();
        if std::env::var_os(ZERO_LOCALS).is_some() {
            functions.iter().copied().for_each(zero_locals);
        }
        if options.stack {
            functions.iter().for_each(|&function| tag_locals(function, options, unit, tags));
        }
        if options.global {
            let aliased = aliased(&functions, unit);
            module
                .globals()
                .for_each(|global| self.collect(global, aliased.contains(&global), globals, unit));
        }
        if options.heap {
            let described = described.by_name();
            functions.iter().for_each(|&function| heap::instrument(function, described, unit));
            self.derived_types = DerivedTypes::find(module, described, unit);
        }
    }

    fn collect(&mut self, global: Value, is_aliased: bool, globals: &mut Candidates, unit: &mut Unit) {
        let variables = global.variables_within();
        let Some(&(first, _)) = variables.first() else { return };
        let size = global.module().size_of(global.value_type());
        match first.facts().scope.map(Node::facts).filter(|scope| scope.tag == dwarf::COMMON_BLOCK) {
            Some(block) if MPI_SENTINELS.iter().any(|start| block.name.get().starts_with(start)) => {}
            // The unit that defines such storage may see only integers, and list it as those. So each unit that
            // sees another type lists it as bytes, and of two lists that disagree the runtime takes bytes.
            None if is_aliased => {
                let site = unit.site(Purpose::Global, Some(first), &first.facts().name.get());
                self.shared.push((global.name().into(), Site { bytes: Some(size), ..site }));
            }
            _ if global.is_declaration() => {}
            Some(block) => {
                let name = format!("/{}/", block.name.get().replace("__BLNK__", ""));
                let site = unit.site(Purpose::Global, Some(first), &name);
                let ty = unit.types.common_block(name, size, &variables).element;
                self.shared.push((global.name().into(), Site { ty, bytes: Some(size), ..site }));
            }
            None if unit.types.layout(first.facts().base).size == size => globals.add_described(global),
            None => {}
        }
    }

    pub fn list(&self, module: Module, unit: &mut Unit) {
        for (symbol, site) in self.shared.iter().filter(|(_, site)| site.bytes != Some(0)) {
            kept(module, symbol).inspect(|&global| unit.add_variable(global, site));
        }
        self.derived_types.register(module, unit);
    }
}

/// The storage of variables under EQUIVALENCE, as in `equivalence (i, x)`. It shows as a global that is
/// described as integers, in which a procedure has a variable of another type.
fn aliased(functions: &[Value], unit: &mut Unit) -> HashSet<Value> {
    use Builtin::{Int8, Int16, Int32, Int64, Int128};
    let mut element = |variable: Node| unit.types.layout(variable.facts().base).element;
    let variables = functions.iter().flat_map(|function| function.local_variables());
    let found = variables.filter_map(|variable| {
        let global = Some(storage_of(variable.address)).filter(|it| it.is_global_variable())?;
        let storage = element(global.described()?);
        let is_integer = matches!(storage, TypeRef::Builtin(Int8 | Int16 | Int32 | Int64 | Int128));
        (is_integer && element(variable.node) != storage).then_some(global)
    });
    found.collect()
}

fn storage_of(mut address: Value) -> Value {
    let is_offset = |it: Value| it.is_constant() && !it.is_global() && it.operands().next().is_some();
    while address.is(Opcode::LLVMGetElementPtr) || is_offset(address) {
        address = address.operand(0);
    }
    address
}

fn is_malloc(value: Value) -> bool {
    value.is_call() && value.callee().is_some_and(|callee| callee.name() == "malloc")
}

/// gfortran's `-finit-local-zero`, which Flang lacks. Default values and descriptors are stored afterwards.
fn zero_locals(function: Value) {
    let (module, mut seen, uses) = (function.module(), HashSet::default(), stack::FirstUses::default());
    let storage = function.local_variables().into_iter().map(|variable| storage_of(variable.address));
    for memory in storage.filter(|&it| (it.is_alloca() || is_malloc(it)) && seen.insert(it)) {
        let (count, is_fixed) = (memory.operand(0), memory.is_alloca() && memory.operand(0).is_constant());
        let builder = if is_fixed { uses.of(memory) } else { Builder::after(memory) };
        let element = if memory.is_alloca() { module.size_of(memory.allocated_type()) } else { 1 };
        let size = builder.multiply(builder.word(count), module.word(element));
        let arguments = [memory, module.int(8).zero(), size, module.int(1).zero()];
        builder.call("llvm.memset.p0.i64", module.void(), &arguments);
    }
}

fn tag_locals(function: Value, options: &Options, unit: &mut Unit, tags: &mut Tags) {
    let (module, mut seen, uses) = (function.module(), HashSet::default(), stack::FirstUses::default());
    for variable in function.local_variables() {
        let alloca = storage_of(variable.address);
        if !alloca.is_alloca()
            || variable.is_indirect
            || is_plain_variable(alloca)
            || stack::is_filtered(&variable, options)
            || !seen.insert((alloca, variable.node))
        {
            continue;
        }
        let (size, declared) = (stack::size_of_alloca(alloca), variable.node.facts().base);
        let layout = unit.types.layout(declared);
        let is_whole = alloca == variable.address;
        let ty = match size {
            // Variables under EQUIVALENCE share an array of bytes.
            Some(size) if alloca.allocated_type() == module.int(8).array(size as usize) => {
                declared.filter(|_| is_whole && layout.size == size && layout.element_size == 1)
            }
            Some(size) if is_whole && layout.size == size => declared,
            None if is_whole
                && module.size_of(alloca.allocated_type()).is_multiple_of(layout.element_size) =>
            {
                declared
            }
            // A descriptor, or an associate name for a part of a variable.
            _ => continue,
        };
        let point = if size.is_some() { uses.of(alloca) } else { Builder::after(alloca) };
        let local = Local {
            variable: Some(variable.node),
            location: variable.location,
            ty,
            size,
            parameter_of: None,
        };
        tags.attach(&point, alloca, Tag::Local(local));
    }
}
