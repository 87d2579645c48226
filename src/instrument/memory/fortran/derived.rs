//! Tells the runtime which of Flang's type constants stands for which derived type.

use crate::llvm::{Builder, Module, Node, Value, dwarf};
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use std::cell::OnceCell;
use typeart_layout::entry;
use typeart_layout::{Purpose, Site, TypeRef};

/// Right after the constructor that gives the unit's sites their ids.
const PRIORITY: i32 = typeart_layout::abi::UNIT_PRIORITY + 1;

/// The global with this symbol, unless it is an unused declaration. A reference to that one might not link.
pub fn kept(module: Module, symbol: &str) -> Option<Value> {
    module.global(symbol).filter(|global| !global.is_declaration() || global.users().next().is_some())
}

/// A descriptor names its derived type by the address of a constant of Flang's. This has the symbol of each
/// such constant whose type the debug information describes.
#[derive(Default)]
pub struct DerivedTypes(Vec<(String, TypeRef)>);

/// The derived types that a module's variables lead to. They are searched for once, when first asked for.
pub struct Described {
    module: Module,
    by_name: OnceCell<HashMap<String, Vec<Node>>>,
}

impl Described {
    pub fn new(module: Module) -> Self {
        Self { module, by_name: OnceCell::new() }
    }

    pub fn by_name(&self) -> &HashMap<String, Vec<Node>> {
        self.by_name.get_or_init(|| described_types(self.module))
    }
}

fn described_types(module: Module) -> HashMap<String, Vec<Node>> {
    let globals = module.globals().flat_map(Value::variables_within).map(|(variable, _)| variable);
    let locals = module.definitions().into_iter().flat_map(Value::local_variables).map(|it| it.node);
    let (mut pending, mut seen): (Vec<_>, _) = (globals.chain(locals).collect(), HashSet::default());
    let mut types = HashMap::<_, Vec<_>>::default();
    while let Some(node) = pending.pop() {
        if seen.insert(node) {
            let facts = node.facts();
            pending.extend(facts.base);
            if facts.tag == dwarf::STRUCTURE {
                pending.extend(Node::items(facts.elements).into_iter().flatten());
                types.entry(facts.name.get().into()).or_default().push(node);
            }
        }
    }
    types
}

impl DerivedTypes {
    /// Only its name ties a constant to a type, so a name that several scopes use is left out.
    pub fn find(module: Module, described: &HashMap<String, Vec<Node>>, unit: &mut Unit) -> Self {
        let named = |global: Value| Some((global.name().split_once("EXdtX")?.1.to_owned(), global.name()));
        let constants: Vec<_> = module.globals().filter_map(named).collect();
        let mut uses = HashMap::<_, u32>::default();
        constants.iter().for_each(|(name, _)| *uses.entry(name).or_default() += 1);
        let found = constants.iter().filter(|(name, _)| uses[name] == 1).filter_map(|(name, symbol)| {
            let mut types = described.get(name)?.iter().map(|&node| unit.types.layout(Some(node)).element);
            types.next().filter(|&ty| types.all(|other| other == ty)).map(|ty| (symbol.to_string(), ty))
        });
        Self(found.collect())
    }

    pub fn register(&self, module: Module, unit: &mut Unit) {
        let constants: Vec<_> =
            self.0.iter().filter_map(|(symbol, ty)| Some((kept(module, symbol)?, *ty))).collect();
        if constants.is_empty() {
            return;
        }
        let constructor = module.define_function("__typeart_fortran_types", module.void().function(&[]));
        let builder = Builder::starting(constructor);
        for (constant, ty) in constants {
            let site = Site { ty, ..unit.site(Purpose::Wrapper, None, "") };
            builder.call_runtime(entry::FORTRAN_TYPE, &[constant, unit.id(&builder, &site)]);
        }
        builder.finish(None);
        module.run_at_load(constructor, None, PRIORITY);
    }
}
