//! A module's sites and types, and the constants and constructor that hand them to the runtime.

use crate::llvm::{self, Builder, Facts, Linkage, Module, Node, Opcode, Value, dwarf};
use crate::source::describe::{Types, underlying};
use crate::source::files::Files;
use crate::source::marker::Markers;
use crate::source::naming;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;
use typeart_layout::entry::{self, UnitHeader, UnitVariable};
use typeart_layout::{self as layout, Purpose, Record, SECTION, Shape, Site, SiteKey, Text, TypeRef};

/// Stands for the array of site ids until its length is known.
const IDS: &str = "__typeart_ids";

/// A site's position in its unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SiteIndex(usize);

pub struct Unit {
    pub types: Types,
    pub record: layout::Unit,
    /// The sites that got no type, and why.
    pub untyped: Vec<(Site, &'static str)>,
    /// The functions that the option `allocator` names, and whether the unit calls each.
    pub allocators: BTreeMap<String, bool>,
    spellings: HashMap<SiteKey, String>,
    /// Fortran's arrays with their bounds, by their lines and names.
    pub bounds: HashMap<(u32, Text), String>,
    module: Module,
    files: Files,
    /// The files whose names start from the compile directory.
    local_files: HashSet<Text>,
    texts: HashMap<String, Text>,
    sites: HashMap<Site, SiteIndex>,
    exported: Vec<TypeRef>,
    variables: Vec<(Value, SiteIndex)>,
}

impl Unit {
    pub fn new(module: Module, markers: &Markers) -> Self {
        let files = Files::new(module, markers);
        Self {
            types: Types::new(markers),
            record: layout::Unit { source: files.source.clone(), ..Default::default() },
            untyped: Vec::new(),
            allocators: BTreeMap::new(),
            spellings: HashMap::default(),
            bounds: HashMap::default(),
            module,
            files,
            local_files: HashSet::default(),
            texts: HashMap::default(),
            sites: HashMap::default(),
            exported: Vec::new(),
            variables: Vec::new(),
        }
    }

    /// Adds a string to the unit's record, once.
    pub fn text(&mut self, text: &str) -> Text {
        if let Some(&known) = self.texts.get(text) {
            return known;
        }
        let index = Text(self.record.texts.len() as u32);
        self.record.texts.push(text.into());
        self.texts.insert(text.into(), index);
        index
    }

    fn file(&mut self, facts: &Facts) -> Text {
        let (name, is_local) = self.files.name(facts);
        let file = self.text(&name);
        self.local_files.extend(is_local.then_some(file));
        file
    }

    /// An untyped site at a debug location or a variable.
    pub fn site(&mut self, purpose: Purpose, place: Option<Node>, name: &str) -> Site {
        let (nothing, name) = (self.text(""), self.text(name));
        let (ty, shape) = (TypeRef::BYTES, Shape::Array);
        let site = Site {
            purpose,
            file: nothing,
            function: nothing,
            line: 0,
            column: 0,
            name,
            ty,
            shape,
            header: 0,
            bytes: None,
        };
        let Some(place) = place.map(Node::facts) else { return site };
        let function = self.text(&naming::enclosing_function(&place));
        Site { file: self.file(&place), function, line: place.line, column: place.column, ..site }
    }

    /// Notes how the source spells the site's type, which [`Types::layout`] has just given.
    pub fn spelled(&mut self, site: Site) -> Site {
        self.spellings.extend(self.types.spelling(site.ty).map(|spelling| (site.key(), spelling)));
        site
    }

    /// The site whose id this value is, as [`Self::id`] loads it.
    pub fn site_of_id(&self, id: Value) -> Option<Site> {
        let address = (id.is(Opcode::LLVMLoad) && id.operand(0).is_constant()).then(|| id.operand(0))?;
        let (ids, offset) =
            address.field_offset().map_or((address, 0), |offset| (address.operand(0), offset));
        self.record.sites.get(offset as usize / 4).filter(|_| Some(ids) == self.module.global(IDS)).cloned()
    }

    fn add(&mut self, site: &Site) -> SiteIndex {
        *self.sites.entry(site.clone()).or_insert_with(|| {
            self.record.sites.push(site.clone());
            SiteIndex(self.record.sites.len() - 1)
        })
    }

    /// Where the site is in the unit's record.
    pub fn position(&mut self, site: &Site) -> usize {
        self.add(site).0
    }

    /// Loads the 32-bit id that the runtime has given to the site.
    pub fn id(&mut self, builder: &Builder, site: &Site) -> Value {
        builder.load(self.module.int(32), self.id_address(builder, site))
    }

    pub fn id_address(&mut self, builder: &Builder, site: &Site) -> Value {
        let ids = self.module.declare_global(IDS, self.module.int(32).array(0));
        builder.offset(ids, 4 * self.add(site).0 as u64)
    }

    /// `address` is the variable, or for a thread-local a function that locates it.
    pub fn add_variable(&mut self, address: Value, site: &Site) {
        let site = self.add(site);
        self.variables.push((address, site));
    }

    /// Has the runtime learn the structs in the signatures of the module's public functions. Another file may
    /// allocate a `struct grid` that it only declares, and the runtime then joins the two by their key.
    pub fn export_definitions(&mut self, functions: &[Value]) {
        let public = functions.iter().filter(|function| function.linkage() == Linkage::LLVMExternalLinkage);
        for parameter in public.filter_map(|function| function.signature()).flatten() {
            let is_pointer = |facts: &Facts| matches!(facts.tag, dwarf::POINTER | dwarf::REFERENCE);
            let pointee =
                underlying(parameter).map(Node::facts).filter(is_pointer).map(|pointer| pointer.base);
            let node = underlying(pointee.unwrap_or(parameter));
            let is_defined = |facts: Facts| {
                naming::is_record(&facts)
                    && !facts.has(dwarf::DECLARATION)
                    && !naming::is_in_standard_library(&facts)
            };
            if node.map(Node::facts).is_some_and(is_defined) {
                let ty = self.types.layout(node).element;
                self.exported.extend(self.types.get(ty).is_some_and(|ty| !ty.key.is_empty()).then_some(ty));
            }
        }
    }

    /// Has the runtime learn these types, though no site has them.
    pub fn export(&mut self, types: impl IntoIterator<Item = TypeRef>) {
        self.exported.extend(types);
    }

    /// The record, with remarks after the sites that code refers to.
    pub fn finished_record(&self) -> layout::Unit {
        let mut record = self.record.clone();
        let mut spelled = HashSet::default();
        for site in &self.record.sites {
            if let Some(spelling) = self.spellings.get(&site.key()).filter(|_| spelled.insert(site.key())) {
                record.remark(Purpose::Spelling, site, spelling);
            }
        }
        for (site, (name, &is_used)) in self.record.sites.iter().take(1).cycle().zip(&self.allocators) {
            record.remark(
                if is_used { Purpose::UsedAllocator } else { Purpose::UnusedAllocator },
                site,
                name,
            );
        }
        self.add_fortran_remarks(&mut record);
        record.add_directory(&self.files.directory, |file| self.local_files.contains(&file));
        record
    }

    fn add_fortran_remarks(&self, record: &mut layout::Unit) {
        let Some(first) = self.record.sites.first().filter(|_| self.types.is_fortran) else { return };
        record.remark(Purpose::Fortran, first, "");
        for site in &self.record.sites {
            self.bounds
                .get(&(site.line, site.name))
                .inspect(|text| record.remark(Purpose::Fortran, site, text));
        }
        for ty in self.types.closure(self.record.sites.iter().map(|site| site.ty)) {
            let holder = Site { ty: TypeRef::Named(ty.hash()), line: 0, ..*first };
            let components = self.types.components.get(&holder.ty).into_iter().flatten();
            components.for_each(|text| record.remark(Purpose::Fortran, &holder, text));
        }
    }

    /// A constant with an encoded record, in the section that `typeart inspect` reads.
    pub fn record_global(&self, name: &str, record: &Record) -> Value {
        let global = self.module.define_global(name, self.module.constant_bytes(&record.encode()), true, 1);
        global.set_section(SECTION);
        global
    }

    /// The type's descriptor, of which a program keeps one copy.
    pub fn emit_type(&self, ty: &layout::Type) -> Value {
        let name = format!("__typeart_type_{}", ty.hash());
        self.module.global(&name).unwrap_or_else(|| {
            let global = self.record_global(&name, &Record::Type(ty.clone()));
            self.module.merge_by_name(global);
            global
        })
    }

    /// Defines the array of site ids, which are 0 until the runtime fills them in.
    fn define_ids(&self) -> Value {
        let zeros = self.module.int(32).array(self.record.sites.len()).zero();
        let ids = self.module.define_global("__typeart_site_ids", zeros, false, 4);
        if let Some(placeholder) = self.module.global(IDS) {
            placeholder.replace_uses_with(ids);
            placeholder.delete();
        }
        ids
    }

    /// Instead of [`Self::emit`], or after an interrupted one: lets the code that is there link, and keeps the
    /// runtime from ever learning of the unit. That code then passes site 0, as it does before any unit's
    /// constructor has run, and the runtime takes that for an unknown type or call.
    pub fn abandon(&self) {
        if self.module.global(IDS).is_some() {
            self.define_ids();
        }
        let registering = [
            entry::REGISTER_UNIT,
            entry::UNREGISTER_UNIT,
            entry::GPU_REGISTER,
            entry::GPU_UNREGISTER,
            entry::FORTRAN_TYPE,
        ];
        let functions = registering.into_iter().filter_map(|entry| self.module.function(entry.symbol));
        functions.flat_map(Value::direct_calls).collect::<Vec<_>>().into_iter().for_each(Value::erase);
    }

    /// Emits the records, the header that leads to them, and the constructor that registers it.
    pub fn emit(&self) {
        let module = self.module;
        let roots = self.record.sites.iter().map(|site| site.ty).chain(self.exported.iter().copied());
        let types: Vec<_> = self.types.closure(roots).into_iter().map(|ty| self.emit_type(ty)).collect();
        let site_count = self.record.sites.len();
        if site_count == 0 && types.is_empty() {
            return;
        }
        let ids = self.define_ids();
        let pair = |&(address, site): &(Value, SiteIndex)| {
            module
                .constant_structure(&UnitVariable { address, site: module.word(site.0 as u64) }.into_words())
        };
        let variables: Vec<_> = self.variables.iter().map(pair).collect();
        let pair_type =
            module.structure(&UnitVariable { address: module.pointer(), site: module.int(64) }.into_words());
        let table =
            |name, ty: llvm::Type, items| module.define_global(name, ty.constant_array(items), true, 8);
        let header = UnitHeader {
            record: self.record_global("__typeart_sites", &Record::Unit(self.finished_record())),
            types: table("__typeart_types", module.pointer(), &types),
            type_count: module.word(types.len() as u64),
            ids,
            site_count: module.word(site_count as u64),
            variables: table("__typeart_variables", pair_type, &variables),
            variable_count: module.word(variables.len() as u64),
        };
        let header =
            module.define_global("__typeart_unit", module.constant_structure(&header.into_words()), true, 8);
        let calling = |name, entry| module.function_calling(name, entry, &[header]);
        let constructor = calling("__typeart_load", entry::REGISTER_UNIT);
        let destructor = (!variables.is_empty()).then(|| calling("__typeart_unload", entry::UNREGISTER_UNIT));
        module.run_at_load(constructor, destructor, layout::abi::UNIT_PRIORITY);
    }
}
