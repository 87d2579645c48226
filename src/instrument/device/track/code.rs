//! Calls of the device runtime, and the numbers that they pass.

use crate::device::target::Target;
use crate::llvm::{Builder, Module, Type, Value};
use crate::source::unit::Unit;
use foldhash::HashMap;
use typeart_layout::track::{self, Tracking, Twin, TypeTable};
use typeart_layout::{Shape, Site, Space, TypeRef};

const PREFIX: &str = "__typeart_device_";
/// Stands for the table of types until it is complete.
const TYPES: &str = "__typeart_pending_types";

pub struct Code<'a> {
    pub unit: &'a mut Unit,
    pub target: &'a Target,
    module: Module,
    /// The type of a generic pointer, if some question has one. Addresses are then compared in that form.
    generic: Option<Type>,
    table: TypeTable,
    numbers: HashMap<TypeRef, u64>,
    assertions: Vec<usize>,
}

impl<'a> Code<'a> {
    pub fn new(module: Module, target: &'a Target, questions: &[Value], unit: &'a mut Unit) -> Self {
        let mut pointers = questions.iter().map(|call| call.operand(0));
        let generic =
            pointers.find(|&pointer| target.space_of(pointer) == Some(Space::Generic)).map(Value::ty);
        Self {
            unit,
            target,
            module,
            generic,
            table: TypeTable::of_module(),
            numbers: HashMap::default(),
            assertions: Vec::new(),
        }
    }

    pub fn link_runtime(&self, kernel: Value) {
        assert!(kernel.link_device_runtime(self.target.name), "the device runtime links");
    }

    fn function(&self, name: &str) -> Value {
        self.module.function(&format!("{PREFIX}{name}")).expect("the device runtime has this function")
    }

    pub fn call(&self, builder: &Builder, name: &str, arguments: &[Value]) -> Value {
        builder.call_function(self.function(name), arguments)
    }

    fn parameter_of_open(&self, index: usize) -> Type {
        self.function("open").parameters().nth(index).expect("the function has this parameter").ty()
    }

    pub fn table_pointer(&self) -> Type {
        self.parameter_of_open(0)
    }

    pub fn launch_pointer(&self) -> Type {
        self.parameter_of_open(1)
    }

    pub fn types(&self) -> Value {
        let define = || self.module.define_constant_in(TYPES, self.module.word(0), self.parameter_of_open(2));
        self.module.global(TYPES).unwrap_or_else(define)
    }

    fn can_be_generic(&self, space: Space) -> bool {
        space != Space::Constant || !self.target.is_opencl
    }

    pub fn address(&self, builder: &Builder, pointer: Value) -> Value {
        let is_castable = self.target.space_of(pointer).is_some_and(|space| self.can_be_generic(space));
        builder.word(
            self.generic.filter(|_| is_castable).map_or(pointer, |ty| builder.cast_pointer(pointer, ty)),
        )
    }

    /// A bit for each space that the pointer may point into.
    pub fn spaces(&self, pointer: Value) -> Value {
        let own = self.target.space_of(pointer);
        let fits = |&&space: &&Space| {
            own == Some(space) || (own == Some(Space::Generic) && self.can_be_generic(space))
        };
        self.module.word(Space::ALL.iter().filter(fits).map(|&space| 1 << space as u64).sum())
    }

    /// The type's number in the module's table, to which it is added if need be.
    pub fn type_number(&mut self, ty: TypeRef) -> u64 {
        if let Some(&known) = self.numbers.get(&ty) {
            return known;
        }
        let Some(described) = self.unit.types.get(ty).cloned() else {
            return if let TypeRef::Builtin(builtin) = ty {
                typeart_layout::track::number_of(builtin)
            } else {
                0
            };
        };
        let members = described
            .members
            .iter()
            .map(|it| (it.role, it.offset, self.type_number(it.ty), it.count))
            .collect();
        let number = self.table.add(described.kind, described.size, members);
        *self.numbers.entry(ty).or_insert(number)
    }

    /// The word that gives a range its type, site and space. The device runtime knows only arrays, so a
    /// struct of another shape is bytes.
    pub fn info(&mut self, site: &Site, space: Space) -> u64 {
        let is_array =
            matches!(site.shape, Shape::Array | Shape::Sized) || !self.unit.types.is_record(site.ty);
        let site =
            if is_array { site } else { &Site { ty: TypeRef::BYTES, shape: Shape::Array, ..site.clone() } };
        track::info(self.type_number(site.ty), self.unit.position(site), space)
    }

    /// Adds a variable to the thread's table. The site must have a size.
    pub fn push(&mut self, builder: &Builder, table: Value, pointer: Value, site: &Site, space: Space) {
        let [size, info] =
            [site.bytes.unwrap_or(0), self.info(site, space)].map(|word| self.module.word(word));
        self.call(builder, "push", &[table, self.address(builder, pointer), size, info]);
    }

    /// The assertion's position in the log.
    pub fn assertion(&mut self, site: &Site) -> u64 {
        let site = self.unit.position(site);
        self.assertions.iter().position(|&known| known == site).unwrap_or_else(|| {
            self.assertions.push(site);
            self.assertions.len() - 1
        }) as u64
    }

    pub fn finish(self, twins: Vec<Twin>) -> Tracking {
        let (module, pending) = (self.module, self.types());
        let words: Vec<_> = self.table.words.iter().map(|&word| module.word(word)).collect();
        let array = module.int(64).constant_array(&words);
        pending.replace_uses_with(module.define_constant_in("__typeart_types", array, pending.ty()));
        pending.delete();
        module
            .definitions()
            .into_iter()
            .filter(|it| it.name().starts_with(PREFIX))
            .for_each(Value::make_local);
        let mut types: Vec<_> = self.numbers.into_iter().filter(|&(_, number)| number != 0).collect();
        types.sort_by_key(|&(_, number)| number);
        let (unit, table_words) = (self.unit.finished_record(), words.len() as u64);
        Tracking { unit, assertions: self.assertions, types, table_words, twins }
    }
}
