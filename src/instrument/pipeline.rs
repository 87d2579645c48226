//! Runs the stages on a module, in two runs.
//!
//! Before the optimiser, the stages read the front end's markers and the debug information, put checks around
//! calls, and tag what is to be tracked. The markers go, and so does the debug information that the user did not
//! ask for. After the optimiser the tags that are left become code, so memory that was optimised away costs
//! nothing.
//!
//! A panic must not end the user's build, so [`guarded`] encloses each run as a whole. After one, no further
//! stage runs, since it might build on half-made facts. The module is left valid, without markers and tags, and
//! with a unit that never registers: to the runtime it is plain code.

use crate::llvm::{Module, fault, forget_names};
use crate::memory::escape::Escapes;
use crate::memory::{fortran, global, heap, stack};
use crate::source::marker::{self, Markers};
use crate::source::tag::{self, Tags};
use crate::source::unit::Unit;
use crate::source::{declared, stats};
use crate::witness::{self, Witnesses};
use crate::{calls, device};
use std::cell::RefCell;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use typeart_layout::abi::{DEBUG_INFO, MLIR_UNIT};
use typeart_options::Options;

/// The module flag that keeps a module from being instrumented twice.
const INSTRUMENTED: &str = "typeart";

/// For tests. With `STAGE:N` in this variable, the stage of that name panics at its N-th fault point, where
/// the first is its start.
const INJECTED_FAULT: &str = "__TYPEART_INJECT_PANIC";

/// What the first run on a host's module leaves for the second.
struct Host {
    options: Options,
    unit: Unit,
    tags: Tags,
    owners: heap::Owners,
    witnesses: Witnesses,
    globals: global::Candidates,
    fortran: fortran::Tables,
}

thread_local!(static HOST: RefCell<Option<Host>> = const { RefCell::new(None) });

/// Which stage is running.
struct Progress {
    stage: &'static str,
    injected_fault: Option<String>,
}

impl Progress {
    fn enter(&mut self, stage: &'static str) {
        self.stage = stage;
        let count = |fault: &str| fault.strip_prefix(stage)?.strip_prefix(':')?.parse().ok();
        fault::arm(self.injected_fault.as_deref().and_then(count).unwrap_or(0));
        fault::point();
    }
}

/// Unlike `eprint!`, this does not panic if the stream is closed or full.
fn say(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

fn guarded(module: Module, run: fn(Module, &mut Option<Host>, &mut Progress)) -> Option<Host> {
    let mut host = HOST.take();
    let mut progress = Progress { stage: "start", injected_fault: std::env::var(INJECTED_FAULT).ok() };
    let outcome = catch_unwind(AssertUnwindSafe(|| run(module, &mut host, &mut progress)));
    fault::arm(0);
    if outcome.is_ok() {
        return host;
    }
    say(&format!(
        "typeart: warning: {} is not instrumented, since the stage '{}' failed; please report this\n",
        module.source_file().escape_debug(),
        progress.stage
    ));
    let repairs: [&dyn Fn(); 7] = [
        &|| module.delete_unfinished_functions(),
        &|| host.iter().for_each(|host| host.unit.abandon()),
        &|| witness::erase(module),
        &|| heap::erase_pending(module),
        &|| heap::erase_beacons(module),
        &|| tag::erase(module),
        &|| erase_source_facts(module),
    ];
    // The last two are stages as well, and may fail again. A marker or a tag that stays changes no behaviour.
    for repair in repairs {
        _ = catch_unwind(AssertUnwindSafe(repair));
    }
    None
}

pub fn before_optimiser(module: Module) {
    HOST.set(None);
    forget_names();
    HOST.set(guarded(module, first_run));
}

pub fn after_optimiser(module: Module) {
    guarded(module, second_run);
}

fn is_host(module: Module) -> bool {
    typeart_layout::target::is_supported(&module.triple()) && !module.has_flag("openmp-device")
}

/// Writes the module to `SOURCE_PHASE.ll`, if the option `wrapper_emit_ir` asks for that.
fn emit_ir(module: Module, options: &Options, phase: &str) {
    if options.wrapper_emit_ir {
        let source = module.source_file();
        let name = format!("{}_{phase}.ll", Path::new(&*source).file_stem().unwrap_or_default().display());
        if let Err(error) = std::fs::write(&name, module.to_text()) {
            say(&format!("typeart: warning: cannot write {}: {error}\n", name.escape_debug()));
        }
    }
}

fn options_for(module: Module) -> Options {
    // The driver has refused bad options already.
    let (mut options, _) = Options::from_env_lenient(|name| std::env::var_os(name));
    // The MLIR stage has tracked this module's memory, and leaves only its calls to the pass.
    if module.global(MLIR_UNIT).is_some() {
        (options.heap, options.stack, options.global, options.stats) = (false, false, false, false);
    }
    options
}

/// Removes the markers, and the debug information that the user did not ask for.
fn erase_source_facts(module: Module) {
    marker::erase(module);
    if let Some(asked) = std::env::var_os(DEBUG_INFO).filter(|_| fortran::is_fortran(module)) {
        marker::restore_debug_info(module, |word| asked == word);
    }
}

fn first_run(module: Module, host: &mut Option<Host>, progress: &mut Progress) {
    let (options, target) = (options_for(module), device::Target::of(module));
    if (is_host(module) || target.is_some()) && !module.has_flag(INSTRUMENTED) {
        if target.is_none() {
            emit_ir(module, &options, "base");
        }
        module.set_flag(INSTRUMENTED);
        progress.enter("read-markers");
        let markers = Markers::read(module);
        let unit = Unit::new(module, &markers);
        if let Some(target) = target {
            progress.enter("describe-device");
            device::describe(module, target, &markers, &options, unit);
        } else {
            let (globals, tags, fortran) =
                (global::Candidates::new(&markers), Tags::default(), Default::default());
            read_host(
                module,
                &markers,
                host.insert(Host {
                    options,
                    unit,
                    tags,
                    owners: Default::default(),
                    witnesses: Witnesses::default(),
                    globals,
                    fortran,
                }),
                progress,
            );
        }
    }
    progress.enter("erase-markers");
    erase_source_facts(module);
    if let Some(host) = host {
        emit_ir(module, &host.options, "heap");
    }
}

fn read_host(module: Module, markers: &Markers, host: &mut Host, progress: &mut Progress) {
    let Host { options, unit, tags, owners, witnesses, globals, fortran } = host;
    let is_fortran = fortran::is_fortran(module);
    unit.types.is_fortran = is_fortran;
    let described = fortran::Described::new(module);
    let functions: Vec<_> = module.definitions().into_iter().filter(|&it| !marker::is_marker(it)).collect();

    progress.enter("read-witnesses");
    let (arguments, loans) = if is_fortran {
        (witnesses.read_fortran(module, &described, unit), Vec::new())
    } else {
        witnesses.read(markers)
    };
    progress.enter("plan-calls");
    let declared = declared::find(module, options);
    let calls =
        calls::plan(module, markers, &arguments, &witnesses.of_loans(&loans), &declared, options, unit);
    progress.enter("tag-loans");
    witnesses.lend(&loans, &calls.calls(), markers, unit);
    progress.enter("export-types");
    unit.export_definitions(&functions);
    progress.enter("tag-heap");
    let mut handled = calls.handled.clone();
    handled.extend(
        is_fortran
            .then(|| fortran::temporaries::tag(module, &described, options, unit, tags))
            .into_iter()
            .flatten(),
    );
    let claimed = heap::tag(&functions, markers, options, &handled, &declared, unit, tags);
    witnesses.drop_views(&claimed, unit);
    if is_fortran {
        progress.enter("tag-fortran");
        fortran.tag(module, &described, options, globals, unit, tags);
    }
    if options.stack && !is_fortran {
        progress.enter("tag-stack");
        stack::tag(&functions, markers, options, tags);
    }
    if options.global && !is_fortran {
        progress.enter("find-globals");
        globals.collect(module, markers);
    }
    if options.heap && !is_fortran {
        progress.enter("mark-owners");
        owners.mark(module, markers);
    }
    progress.enter("emit-calls");
    calls::emit(&calls, unit);
    if options.gpu {
        progress.enter("register-kernels");
        device::host::register(module, markers, unit);
    }
}

fn second_run(module: Module, host: &mut Option<Host>, progress: &mut Progress) {
    let Some(Host { options, unit, tags, owners, witnesses, globals, fortran }) = host else {
        if device::printf::is_at_risk(module) {
            progress.enter("gather-printf");
            device::printf::gather(module);
        }
        return;
    };
    emit_ir(module, options, "opt");
    progress.enter("find-tags");
    let found = std::mem::take(tags).find(module);
    if options.heap {
        progress.enter("emit-heap");
        owners.find(module);
        heap::instrument(module, &found, owners, unit);
    }
    let escapes = Escapes::new(options, unit.types.is_fortran);
    let mut private = stack::Private::default();
    if options.stack {
        progress.enter("emit-stack");
        private = stack::instrument(module, &found, &escapes, unit);
    }
    progress.enter("list-globals");
    private.extend(globals.list(module, &escapes, unit));
    fortran.list(module, unit);
    progress.enter("erase-tags");
    tag::erase(module);
    progress.enter("emit-witnesses");
    witnesses.emit(module, &private, unit);
    witness::erase(module);
    progress.enter("cut-blocks");
    module.cut_long_blocks();
    module.call_through_variables();
    progress.enter("emit-unit");
    if options.stats {
        say(&stats::summary(unit));
    }
    unit.emit();
    emit_ir(module, options, "stack");
}
