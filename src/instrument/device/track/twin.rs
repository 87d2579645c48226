//! A kernel's twin, and the code at its start that opens a thread's table. An OpenCL kernel gets that code too.

use super::graph;
use super::stage::{Stage, starting_point};
use crate::llvm::{Builder, Linkage, Node, Value};
use crate::memory::heap;
use crate::source::marker::Fact;
use crate::source::naming::demangle;
use foldhash::HashMap;
use typeart_layout::device::Kernel;
use typeart_layout::track::*;
use typeart_layout::{Purpose, Site, Space, TypeRef};

/// The bytes that every CUDA or HIP device allows for all of a kernel's arguments.
const GPU_ARGUMENT_BYTES: u64 = 4096;
const OPENCL_ARGUMENT_BYTES: u64 = 1024;
/// What must be left of those for a twin's last parameter, and for padding.
const SPARE_ARGUMENT_BYTES: u64 = 64;

/// What a twin's last parameter adds to each list of OpenCL's metadata.
const PARAMETER_TEXTS: &[(&str, &str)] = &[
    ("kernel_arg_access_qual", "none"),
    ("kernel_arg_type", "ulong*"),
    ("kernel_arg_base_type", "ulong*"),
    ("kernel_arg_type_qual", ""),
    ("kernel_arg_name", "__typeart_launch"),
];

/// What a kernel and its twin put in the table before their own code runs.
struct Opening {
    /// The memory whose size only the host knows. Each has its variable, unless it is a parameter.
    anchors: Vec<(Anchor, Option<Value>)>,
    variables: Vec<(Value, Site, Space)>,
    has_heap: bool,
    has_open_stack: bool,
    flags: u64,
}

impl Stage<'_> {
    /// The anchor for `extern __shared__ T name[]`. All such arrays of a kernel start at one address, so they
    /// have a type only if they agree on it.
    fn dynamic_shared_memory(
        &mut self,
        variables: &[Value],
        place: Option<Node>,
    ) -> Option<(Anchor, Option<Value>)> {
        let is_dynamic =
            |it: &&Value| it.is_declaration() && self.code.target.space_of(**it) == Some(Space::Shared);
        let arrays: Vec<_> = variables.iter().filter(is_dynamic).collect();
        let names = arrays.iter().map(|array| demangle(&array.name(), false).unwrap_or(array.name().into()));
        let names: Vec<_> = names.filter_map(|name| Some(name.rsplit("::").next()?.to_owned())).collect();
        let declared = self
            .markers
            .all()
            .filter(|(_, it)| matches!(&it.fact, Fact::Dynamic(name) if names.contains(name)));
        let mut types: Vec<_> =
            declared.map(|(_, it)| self.code.unit.types.layout(it.first_type()).element).collect();
        types.dedup();
        let ty = if let [only] = types[..] { only } else { TypeRef::BYTES };
        let site = self.anchor_site(names.first()?, ty, place);
        Some((Anchor { parameter: None, space: Space::Shared, site }, Some(*arrays[0])))
    }

    fn anchor_site(&mut self, name: &str, ty: TypeRef, place: Option<Node>) -> usize {
        self.code.type_number(ty);
        let site = Site { ty, ..self.code.unit.site(Purpose::Global, place, name) };
        self.code.unit.position(&site)
    }

    fn opening(&mut self, kernel: &Kernel, entry: Value) -> Opening {
        let reached = graph::reach(&[entry]);
        let (variables, place) = (graph::variables(&reached), entry.subprogram());
        let mut anchors = Vec::from_iter(self.dynamic_shared_memory(&variables, place));
        for (index, parameter) in kernel.parameters.iter().enumerate().filter(|(_, it)| it.is_pointer) {
            let site = self.anchor_site(&parameter.name, parameter.ty, place);
            // The host of a GPU knows the addresses that it passes.
            if let Some(space) = parameter.space.filter(|_| self.code.target.is_opencl) {
                anchors.push((Anchor { parameter: Some(index), space, site }, None));
            }
        }
        let tracked = |&global: &Value| {
            Some((global, self.globals.get(&global)?.clone(), self.code.target.space_of(global)?))
        };
        let any =
            |test: &dyn Fn(Value) -> bool| reached.iter().any(|function| function.instructions().any(test));
        let reuses_memory =
            any(&|call| matches!(self.markers.of(call).map(|it| &it.fact), Some(Fact::Place { .. })));
        Opening {
            anchors,
            variables: variables.iter().filter_map(tracked).collect(),
            // A function that the pass cannot see might free a block, which would then stay in the table.
            has_heap: self.options.heap && any(&heap::is_on_device) && !any(&graph::is_opaque),
            has_open_stack: any(&graph::is_opaque) || graph::recurses(&reached),
            flags: if reuses_memory { IS_LOOSE } else { 0 },
        }
    }

    /// `function` is the kernel `entry` or its twin.
    fn open_table(&mut self, entry: Value, function: Value, launch: Value, opening: &Opening) {
        self.pushes.insert(entry, 0);
        let callees = graph::heaviest_chain(entry, &self.pushes, MAX_VARIABLES, &mut HashMap::default());
        let (module, start) = (function.module(), starting_point(function));
        let first = starting_point(function);
        // The table's size is known only after the rewrite, so a placeholder stands for it until then.
        let pending = Builder::before(first).local(module.int(64));
        self.rewrite(entry, function, pending, start);

        let variables = MAX_VARIABLES.min(opening.variables.len() as u64 + self.pushes[&entry] + callees);
        let room = opening.anchors.len() as u64 + if opening.has_heap { MAX_BLOCKS } else { 0 } + variables;
        let builder = Builder::before(first);
        let table = builder.local(module.int(64).array((TABLE_HEADER + 3 * room) as usize));
        pending.replace_uses_with(table);
        let [room, flags, zero] = [room, opening.flags, 0].map(|word| module.word(word));
        self.code.call(&builder, "open", &[table, launch, self.code.types(), room, flags]);
        for (anchor, variable) in &opening.anchors {
            let pointer = variable.or_else(|| function.parameters().nth(anchor.parameter?));
            let address = pointer.map_or(zero, |pointer| self.code.address(&builder, pointer));
            self.code.call(&builder, "push", &[table, address, zero, zero]);
        }
        if opening.has_heap {
            self.code.call(&builder, "open_heap", &[table]);
        }
        for (global, site, space) in &opening.variables {
            self.code.push(&builder, table, *global, site, *space);
        }
        [pending, first, start].into_iter().for_each(Value::erase);
    }

    /// Returns the kernel's twin if it can have one. An OpenCL kernel gets a table of its own too.
    pub(super) fn kernel(&mut self, kernel: &Kernel, entry: Value) -> Option<(Twin, Value)> {
        let (module, opening) = (entry.module(), self.opening(kernel, entry));
        let size = |ty, is_pointer| {
            if is_pointer { 8 } else { self.code.unit.types.size(ty).max(1).next_multiple_of(8) }
        };
        let bytes: u64 = kernel.parameters.iter().map(|it| size(it.ty, it.is_pointer)).sum();
        let most = if self.code.target.is_opencl { OPENCL_ARGUMENT_BYTES } else { GPU_ARGUMENT_BYTES };
        let has_room = bytes + SPARE_ARGUMENT_BYTES <= most;
        let twin = (has_room && kernel.parameters.len() == entry.parameters().count()).then(|| {
            let twin = entry.copy_with_parameter(self.code.launch_pointer());
            twin.export_as(
                if entry.is_local() { Linkage::LLVMWeakODRLinkage } else { entry.linkage() },
                entry,
            );
            // A link fails if it brings in a function that needs more registers than its kernel may have.
            if !self.markers.has_relocatable_device_code() {
                (self.code.target.fit_any_block)(twin);
            }
            twin.extend_attachment("kernel_arg_addr_space", module.int(32).constant(1));
            PARAMETER_TEXTS
                .iter()
                .for_each(|(list, text)| twin.extend_attachment(list, module.node_text(text)));
            self.open_table(
                entry,
                twin,
                twin.parameters().last().expect("a twin takes the launch"),
                &opening,
            );
            twin
        });
        // On a GPU the table may make a launch fail, and the host then needs the kernel as it was.
        if self.code.target.is_opencl {
            self.open_table(entry, entry, self.code.launch_pointer().zero(), &opening);
        }
        let anchors = opening.anchors.into_iter().map(|(anchor, _)| anchor).collect();
        Some((Twin { kernel: kernel.symbol.clone(), anchors, has_open_stack: opening.has_open_stack }, twin?))
    }
}
