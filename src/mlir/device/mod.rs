//! The `gpu.module`s: each is described, and then lowered apart from the host's code.

mod describe;
pub mod outline;
mod spirv;
mod target;
mod toolkit;

use crate::failure::Result;
use crate::ir::{self, Op, Operations};
use crate::request::{Product, Request};
use crate::source::Source;
use crate::{host, memory_space};
use melior::ir::BlockLike;
use melior::ir::operation::{OperationLike, OperationMutLike};
use target::{Family, Target};
use typeart_layout::Space;

pub struct Module {
    op: Op,
    source: &'static Source,
    target: Option<Target>,
    /// Its kernels and variables, encoded. Empty if it is not tracked.
    pub records: Vec<u8>,
}

impl Module {
    fn new(op: Op, source: &'static Source, request: &Request) -> Result<Self> {
        let target = Target::choose(op, source, request.architecture.as_deref())?;
        target.inspect(|target| op.set("targets", ir::array(&[target.attribute])));
        let records = if request.is_tracked { describe::records(op, target, source) } else { Vec::new() };
        Ok(Self { op, source, target, records })
    }

    pub fn all(host: Op, source: &'static Source, request: &Request) -> Result<Vec<Self>> {
        modules(host).into_iter().map(|op| Self::new(op, source, request)).collect()
    }

    fn target(&self) -> Result<Target> {
        let fix = "pass --offload-arch=sm_80, gfx90a, spirv64 or the like";
        self.target
            .ok_or_else(|| self.source.error(self.op, format_args!("this gpu.module has no target: {fix}")))
    }

    /// Returns a `gpu.binary`.
    fn compile(&self, as_assembly: bool, request: &Request) -> Result<Op> {
        let (target, holder, module) = (self.target()?, ir::parse(b"")?, self.op.copy());
        if !toolkit::knows(target) {
            let chip = target.chip();
            return Err(self.source.error(self.op, format_args!("LLVM knows no processor '{chip}'")));
        }
        holder.adopt(module);
        host::expand_copies(holder)?;
        ir::run_passes(holder, host::TO_LOOPS)?;
        hoist_allocas(module);
        let to_llvm = |dialect: &str, passes: &str| {
            ir::run_passes(holder, &format!("convert-scf-to-cf,{passes},reconcile-unrealized-casts"))?;
            host::expect_only(module, &["llvm.", dialect], self.source)
        };
        match target.family {
            Family::Nvvm => {
                toolkit::show_cuda(request);
                // MLIR puts NVPTX's locals into the default space, also where their type says 5.
                let is_private = |ty| memory_space::of(ty) == Some(Space::Private);
                memory_space::rewrite(holder, |ty| ir::space_of(ty).filter(|_| !is_private(ty)));
                to_llvm(
                    "nvvm.",
                    "convert-nvgpu-to-nvvm,gpu.module(convert-gpu-to-nvvm),convert-nvvm-to-llvm",
                )?;
            }
            Family::Rocdl => {
                toolkit::show_rocm(request)?;
                to_llvm(
                    "rocdl.",
                    &format!("gpu.module(convert-gpu-to-rocdl{{chipset={} runtime=HIP}})", target.chip()),
                )?;
            }
            Family::Spirv => spirv::lower(holder, module, target, self.source)?,
        }
        ir::run_passes(
            holder,
            &format!("gpu-module-to-binary{{format={}}}", if as_assembly { "isa" } else { "bin" }),
        )?;

        let binary = holder.children()[0];
        let object = binary.list("objects")[0];
        let code = ir::object_code(object);
        if target.family == Family::Spirv {
            binary.set(
                "objects",
                ir::array(&[ir::object_with_code(object, &spirv::with_records(code, &self.records))]),
            );
        } else if target.family == Family::Nvvm && toolkit::lacks_libdevice(code) {
            return Err(self
                .source
                .error(self.op, "its math needs CUDA's libdevice: pass --cuda-path, or set CUDA_PATH"));
        }
        Ok(binary)
    }

    /// Puts the module's code in its place. For NVIDIA that is PTX, which needs no toolkit.
    pub fn embed(&self, host: Op, request: &Request) -> Result<()> {
        let family = self.target()?.family;
        let (binary, name) = (self.compile(family == Family::Nvvm, request)?, self.op.symbol());
        let launches = host::launches(host, &name)?;
        self.op.erase();
        if launches.is_empty() {
            return export(host, &name, ir::object_code(binary.list("objects")[0]));
        }
        host.adopt(binary);
        if family == Family::Spirv { host::pass_addresses(&launches) } else { Ok(()) }
    }
}

/// For a host in another language, which then needs no GPU runtime of MLIR's. The symbols are weak, since
/// MLIR lets two files use one name.
fn export(host: Op, name: &str, code: &[u8]) -> Result<()> {
    let [start, size] = ["binary", "binary_size"].map(|end| ir::literal(format!("{name}_{end}").as_bytes()));
    // The drivers take PTX as a C string.
    let (length, text) = (code.len(), ir::literal(&[code, &[0]].concat()));
    let globals = format!(
        "llvm.mlir.global weak constant @{start}({text}) {{alignment = 8 : i64}}
        llvm.mlir.global weak constant @{size}({length} : i64) : i64"
    );
    ir::append(host, &globals)
}

/// Devices have room only for what a function allocates on entry.
fn hoist_allocas(module: Op) {
    for function in module.children() {
        let is_fixed = |op: &Op| op.is("memref.alloca") && op.operand_count() == 0;
        for alloca in function.descendants().into_iter().filter(is_fixed) {
            let first = function.blocks()[0].first_operation().filter(|&first| first != alloca);
            first.inspect(|&first| alloca.editable().move_before(first));
        }
    }
}

fn modules(host: Op) -> Vec<Op> {
    host.children().into_iter().filter(|op| op.is("gpu.module")).collect()
}

/// The code of all the file's `gpu.module`s as one, without the host's.
pub fn compile_alone(host: Op, source: &'static Source, request: &Request) -> Result<Vec<u8>> {
    let all = modules(host);
    let (&first, others) =
        all.split_first().ok_or_else(|| source.error(host, "there is no gpu.module to compile"))?;
    for &other in others {
        if request.architecture.is_none() && other.list("targets") != first.list("targets") {
            return Err(source.error(other, "one output cannot hold gpu.modules with different targets"));
        }
        other.children().into_iter().for_each(|op| first.adopt(op));
    }
    // Two of them may have had one name.
    if !first.verify() {
        return Err(crate::failure::Failed);
    }
    let module = Module::new(first, source, request)?;
    let as_assembly = request.product == Product::DeviceAssembly;
    let is_spirv = module.target()?.family == Family::Spirv;
    if is_spirv && as_assembly {
        return Err(
            source.error(first, "MLIR writes SPIR-V only as a binary: use -c, and spirv-dis on the result")
        );
    }
    let code = ir::object_code(module.compile(as_assembly, request)?.list("objects")[0]);
    Ok(code.strip_suffix(&[0]).filter(|_| as_assembly).unwrap_or(code).into())
}
