//! The module's sites and types, and the constructor that hands them to the runtime.

use crate::element::{Element, Types};
use crate::failure::Result;
use crate::ir::{self, Op, Operations};
use crate::runtime;
use crate::source::Source;
use melior::ir::operation::OperationLike;
use std::collections::HashMap;
use typeart_layout::abi::{MLIR_UNIT, UNIT_PRIORITY};
use typeart_layout::entry::{self, UnitHeader, UnitVariable};
use typeart_layout::{self as layout, Purpose, Record, SECTION, Shape, Site, Text};

const IDS: &str = "__typeart_mlir_ids";
/// The words of the unit's header. Its table of types and its table of variables follow it in one array.
const HEADER_WORDS: usize = size_of::<UnitHeader<u8>>();
const VARIABLE_WORDS: usize = size_of::<UnitVariable<u8>>();

pub struct Unit {
    pub source: &'static Source,
    pub types: Types,
    record: layout::Unit,
    texts: HashMap<String, Text>,
    /// Each `memref.global` with its site.
    variables: Vec<(Op, usize)>,
    /// Records that only `typeart inspect` reads.
    others: Vec<u8>,
}

/// The type of a `memref.global`.
pub fn type_of_global(global: Op) -> Option<ir::Type> {
    Some(melior::ir::attribute::TypeAttribute::try_from(global.attribute("type").ok()?).ok()?.value())
}

/// The name of the function that an operation is in. Empty if there is none.
pub fn function_of(op: Op) -> String {
    op.ancestors().find(|outer| outer.kind().ends_with(".func")).map(Op::symbol).unwrap_or_default()
}

/// Declares the array of site ids, and the wanted entry points.
fn declarations(is_wanted: impl Fn(&str) -> bool, site_count: usize) -> String {
    let functions = runtime::declarations(is_wanted);
    let count = site_count.max(1);
    format!(
        "{functions} llvm.mlir.global private @{IDS}(dense<0> : tensor<{count}xi32>) : !llvm.array<{count} x i32>"
    )
}

impl Unit {
    pub fn new(source: &'static Source) -> Self {
        Self {
            source,
            types: Types::default(),
            record: layout::Unit { source: source.name.clone(), ..Default::default() },
            texts: HashMap::new(),
            variables: Vec::new(),
            others: Vec::new(),
        }
    }

    /// Whether the module has been instrumented before.
    pub fn is_in(module: Op) -> bool {
        module.children().into_iter().any(|op| op.symbol() == MLIR_UNIT)
    }

    fn text(&mut self, text: String) -> Text {
        *self.texts.entry(text).or_insert_with_key(|text| {
            self.record.texts.push(text.clone());
            Text(self.record.texts.len() as u32 - 1)
        })
    }

    /// `count` is that of the elements, where the type gives it.
    pub fn site(
        &mut self,
        purpose: Purpose,
        op: Op,
        name: String,
        element: Element,
        count: Option<u64>,
    ) -> usize {
        let position = self.source.position(op.location());
        let site = Site {
            purpose,
            file: self.text(position.file),
            function: self.text(function_of(op)),
            line: position.line,
            column: position.column,
            name: self.text(name),
            ty: element.ty,
            shape: if element.is_signless { Shape::Signless } else { Shape::Array },
            header: 0,
            bytes: count.and_then(|count| count.checked_mul(element.bytes())),
        };
        self.record.sites.push(site);
        self.record.sites.len() - 1
    }

    pub fn add_variable(&mut self, global: Op, site: usize) {
        self.variables.push((global, site));
    }

    pub fn add_records(&mut self, records: &[u8]) {
        self.others.extend(records);
    }

    /// Inserts code that may call the runtime. With a site, `%site` is the id that the runtime has given it.
    pub fn insert(
        before: Op,
        origin: Op,
        site: Option<usize>,
        inputs: &[ir::Value],
        code: &str,
    ) -> Result<Vec<Op>> {
        let id = site.map(|site| {
            format!(
                "%ids = llvm.mlir.addressof @{IDS} : !llvm.ptr
                %slot = llvm.getelementptr %ids[{site}] : (!llvm.ptr) -> !llvm.ptr, i32
                %site = llvm.load %slot : !llvm.ptr -> i32\n"
            )
        });
        let (declarations, code) =
            (&declarations(|symbol| code.contains(symbol), 1), &(id.unwrap_or_default() + code));
        ir::Snippet { declarations, inputs, code }.insert(before, origin)
    }

    pub fn summary(&self) -> String {
        let count = |purpose| self.record.sites.iter().filter(|site| site.purpose == purpose).count();
        let [heap, stack, global, free] =
            [Purpose::Heap, Purpose::Stack, Purpose::Global, Purpose::Free].map(count);
        let source = self.source.name.escape_debug();
        format!("typeart: {source}: {heap} heap, {stack} stack and {global} global memrefs, {free} frees\n")
    }

    /// The code that fills the header. A `memref.global` has no address that a constant could hold.
    fn filling(&self, type_offsets: &[usize], unit_offset: usize) -> String {
        let mut code = format!(
            "%header = llvm.mlir.addressof @{MLIR_UNIT} : !llvm.ptr
            %records = llvm.mlir.addressof @__typeart_mlir_records : !llvm.ptr
            %ids = llvm.mlir.addressof @{IDS} : !llvm.ptr\n"
        );
        let within = |base: &str, offset: usize| {
            (format!("llvm.getelementptr %{base}[{offset}] : (!llvm.ptr) -> !llvm.ptr, i8"), "!llvm.ptr")
        };
        let number = |value: usize| (format!("llvm.mlir.constant({value} : i64) : i64"), "i64");
        let header = UnitHeader {
            record: within("records", unit_offset),
            types: within("header", 8 * HEADER_WORDS),
            type_count: number(type_offsets.len()),
            ids: within("ids", 0),
            site_count: number(self.record.sites.len()),
            variables: within("header", 8 * (HEADER_WORDS + type_offsets.len())),
            variable_count: number(self.variables.len()),
        };
        let mut words = Vec::from(header.into_words());
        words.extend(type_offsets.iter().map(|&offset| within("records", offset)));
        for &(global, site) in &self.variables {
            let (name, ty) = declared(global);
            code += &format!(
                "%global{site} = memref.get_global @{name} : {ty}
                %at{site} = memref.extract_aligned_pointer_as_index %global{site} : {ty} -> index\n"
            );
            let address = (format!("arith.index_cast %at{site} : index to i64"), "i64");
            words.extend(UnitVariable { address, site: number(site) }.into_words());
        }
        for (at, (value, ty)) in words.into_iter().enumerate() {
            let place = within("header", 8 * at).0;
            code += &format!(
                "%word{at} = {value}\n%place{at} = {place}\nllvm.store %word{at}, %place{at} : {ty}, !llvm.ptr\n"
            );
        }
        code
    }

    pub fn emit(self, module: Op) -> Result<()> {
        if self.record.sites.is_empty() && self.others.is_empty() {
            return Ok(());
        }
        let (mut records, mut type_offsets) = (Vec::new(), Vec::new());
        for record in self.types.records() {
            type_offsets.push(records.len());
            records.extend(record);
        }
        let filling = self.filling(&type_offsets, records.len());
        let mut record = self.record.clone();
        record.add_directory(&self.source.directory, |_| true);
        records.extend(Record::Unit(record).encode().iter().chain(&self.others));
        let (records, words) = (
            ir::literal(&records),
            HEADER_WORDS + type_offsets.len() + VARIABLE_WORDS * self.variables.len(),
        );
        let order = format!("priorities = [{UNIT_PRIORITY} : i32], data = [#llvm.zero]");
        let [register, unregister] =
            [entry::REGISTER_UNIT, entry::UNREGISTER_UNIT].map(|entry| runtime::call(entry, "%header"));
        let mut text = format!(
            "{}
            llvm.mlir.global private constant @__typeart_mlir_records({records})
                {{section = \"{SECTION}\", alignment = 1 : i64}}
            llvm.mlir.global private @{MLIR_UNIT}(dense<0> : tensor<{words}xi64>) : !llvm.array<{words} x i64>
            llvm.func internal @__typeart_mlir_load() {{
                {filling}
                {register}
                llvm.return
            }}
            llvm.mlir.global_ctors ctors = [@__typeart_mlir_load], {order}
            llvm.func internal @__typeart_mlir_unload() {{
                %header = llvm.mlir.addressof @{MLIR_UNIT} : !llvm.ptr
                {unregister}
                llvm.return
            }}
            llvm.mlir.global_dtors dtors = [@__typeart_mlir_unload], {order}\n",
            declarations(|_| true, self.record.sites.len())
        );
        for (name, ty) in self.variables.iter().map(|&(global, _)| declared(global)) {
            text += &format!("memref.global @{name} : {ty}\n");
        }
        ir::append(module, &text)
    }
}

/// The name and type of a `memref.global`, as text.
fn declared(global: Op) -> (String, String) {
    let ty = type_of_global(global).map(|ty| ty.to_string());
    (ir::literal(global.symbol().as_bytes()), ty.unwrap_or_default())
}
