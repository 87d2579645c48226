//! The LLVM pass plugin.
//!
//! It runs twice on a module. At the start of the pipeline it reads the front end's markers and the debug
//! information, tags what is to be tracked, and strips what the user did not ask for. After the optimiser it
//! turns the tags that are left into code, so memory that was optimised away costs nothing.

use crate::calls::{gpu, mpi, opencl};
use crate::device;
use crate::llvm::Module;
use crate::memory::{escape, fortran, global, heap, stack};
use crate::source::marker::{self, Markers};
use crate::source::stats;
use crate::source::tag::Tags;
use crate::source::unit::Unit;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use typeart_layout::abi::DEBUG_INFO;
use typeart_options::Options;

/// The module flag that keeps a module from being instrumented twice.
const INSTRUMENTED: &str = "typeart";

/// What the first run leaves for the second.
struct Pending {
    options: Options,
    unit: Unit,
    tags: Tags,
    globals: global::Candidates,
    fortran: fortran::Tables,
}

thread_local!(static PENDING: RefCell<Option<Pending>> = const { RefCell::new(None) });

fn is_host(module: Module) -> bool {
    let triple = module.triple();
    triple.starts_with("x86_64-") && triple.ends_with("-linux-gnu") && !module.has_flag("openmp-device")
}

/// A fault in one stage leaves some memory untracked, and must not fail the user's build.
fn guarded(module: Module, stage: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(stage)).is_err() {
        eprintln!(
            "typeart: warning: {} is only partly instrumented; please report this",
            module.source_file().escape_debug()
        );
    }
}

fn emit_ir(module: Module, options: &Options, phase: &str) {
    if options.wrapper_emit_ir {
        let source = module.source_file();
        let name = format!("{}_{phase}.ll", Path::new(&*source).file_stem().unwrap_or_default().display());
        if let Err(error) = std::fs::write(&name, module.to_text()) {
            eprintln!("typeart: warning: cannot write {}: {error}", name.escape_debug());
        }
    }
}

pub fn before_optimiser(module: Module) {
    let markers = Markers::read(module);
    // The driver has refused bad options already.
    let (mut options, _) = Options::from_env_lenient(|name| std::env::var_os(name));
    if module.global(typeart_layout::abi::MLIR_UNIT).is_some() {
        (options.heap, options.stack, options.global, options.stats) = (false, false, false, false);
    }
    let (mut pending, is_fortran) = (None, fortran::is_fortran(module));
    if is_host(module) && !module.has_flag(INSTRUMENTED) {
        emit_ir(module, &options, "base");
        module.set_flag(INSTRUMENTED);
        let (mut unit, mut tags) = (Unit::new(module, &markers), Tags::default());
        unit.types.is_fortran = is_fortran;
        let mut fortran = fortran::Tables::default();
        let mut globals = global::Candidates::new(&markers);
        let functions: Vec<_> = module.definitions().into_iter().filter(|&f| !marker::is_marker(f)).collect();
        let mut mpi_calls = mpi::Calls::default();
        guarded(module, || mpi_calls = mpi::Calls::find(module, &markers, is_fortran));
        let mut opencl_calls = opencl::Calls::default();
        guarded(module, || opencl_calls = opencl::Calls::find(module, &markers, &mut unit));
        guarded(module, || unit.export_definitions(&functions));
        let mut gpu_calls = gpu::Calls::default();
        if options.gpu {
            guarded(module, || gpu_calls = gpu::Calls::find(module, &markers, &options, &mut unit));
        }
        guarded(module, || {
            heap::tag(&functions, &markers, &options, &gpu_calls.handled(), &mut unit, &mut tags)
        });
        if is_fortran {
            guarded(module, || fortran.tag(module, &options, &mut globals, &mut unit, &mut tags));
        }
        if options.stack && !is_fortran {
            guarded(module, || stack::tag(&functions, &markers, &options, &mut tags));
        }
        if options.global && !is_fortran {
            guarded(module, || globals.collect(module, &markers));
        }
        guarded(module, || mpi_calls.instrument(&mut unit));
        guarded(module, || opencl_calls.instrument(&mut unit));
        if options.gpu {
            guarded(module, || gpu_calls.instrument(module, &markers, &mut unit));
            guarded(module, || device::host::register(module, &markers, &mut unit));
        }
        pending = Some(Pending { options: options.clone(), unit, tags, globals, fortran });
    }
    if let Some(target) = device::Target::of(module).filter(|_| !module.has_flag(INSTRUMENTED)) {
        module.set_flag(INSTRUMENTED);
        guarded(module, || device::describe(module, target, &markers, &options));
    }
    markers.erase(module);
    if let Some(asked) = std::env::var_os(DEBUG_INFO).filter(|_| is_fortran) {
        marker::restore_debug_info(module, |word| asked == word);
    }
    if let Some(pending) = &pending {
        emit_ir(module, &pending.options, "heap");
    }
    PENDING.set(pending);
}

pub fn after_optimiser(module: Module) {
    guarded(module, || device::printf::gather(module));
    let Some(Pending { options, mut unit, tags, globals, fortran }) = PENDING.take() else { return };
    emit_ir(module, &options, "opt");
    let found = tags.find(module);
    if options.heap {
        guarded(module, || heap::instrument(module, &found, &mut unit));
    }
    let escapes = escape::Escapes::new(&options, unit.types.is_fortran);
    if options.stack {
        guarded(module, || stack::instrument(module, &found, &escapes, &mut unit));
    }
    guarded(module, || globals.list(module, &escapes, &mut unit));
    guarded(module, || fortran.list(module, &mut unit));
    found.erase();
    if options.stats {
        eprint!("{}", stats::summary(&unit));
    }
    unit.emit();
    emit_ir(module, &options, "stack");
}
