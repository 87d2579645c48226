//! Runs the heap, stack and global stages on the kernels that ask for types, and links the device runtime.
//! `typeart_layout::track` has the scheme.
//!
//! A *question* is a call of a function of `typeart_device.h`. It is answered from the thread's *table*: a local
//! array of the kernel, which lists the memory that the thread knows.
//!
//! 1. Each kernel from which a question can be reached gets a *twin*: a clone with one more parameter, through
//!    which the host describes the launch. The twin opens the table.
//! 2. Each function on the way from such a kernel to a question or an allocation gets a *copy*, which takes the
//!    table as its last argument.
//! 3. In twins and copies, locals and blocks go into the table, and questions become calls of the device runtime.
//!
//! The originals stay for all other callers, and there each question keeps its body from the header, which says
//! "unknown". So a kernel that never asks does not change.
//!
//! Unlike on the host, all this happens before the optimiser. That gives every architecture of a build the same
//! sites, which the host relies on.

mod code;
mod graph;
mod stage;
mod twin;

use super::target::Target;
use crate::llvm::{Module, Value};
use crate::memory::{global, heap};
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use code::Code;
use graph::Question;
use stage::{Stage, named_type, replace, starting_point};
use typeart_layout::device::Kernel;
use typeart_layout::track::Tracking;
use typeart_options::Options;

/// `None` if the module has no use for `typeart_device.h`.
pub fn instrument(
    module: Module,
    target: &Target,
    kernels: &[Kernel],
    markers: &Markers,
    options: &Options,
    unit: &mut Unit,
) -> Option<Tracking> {
    let calls = module.definitions().into_iter().flat_map(Value::instructions);
    let (ids, questions): (Vec<_>, Vec<_>) = calls
        .filter(|&call| Question::of(call).is_some())
        .partition(|&call| Question::of(call) == Some(Question::Id));
    if ids.is_empty() && questions.is_empty() {
        return None;
    }
    // An OpenCL kernel is rewritten in place, and would not run if that stopped half-way.
    module.all_or_nothing(|| {
        let mut code = Code::new(module, target, &questions, unit);
        for call in ids {
            let ty = code.unit.types.layout(named_type(call, 0, markers)).element;
            replace(call, call.ty().constant(code.type_number(ty)));
        }

        let is_question = |call| Question::of(call).is_some();
        let asking = graph::leading_to(&module.definitions(), is_question);
        let kernels = kernels.iter().filter_map(|kernel| Some((kernel, module.function(&kernel.symbol)?)));
        let (kernels, entries): (Vec<_>, Vec<_>) =
            kernels.filter(|(_, function)| asking.contains(function)).unzip();
        if entries.is_empty() {
            return None;
        }
        let reached = graph::reach(&entries);
        let needing = graph::leading_to(&reached, |call| is_question(call) || heap::is_on_device(call));
        let originals: Vec<_> =
            reached[entries.len()..].iter().copied().filter(|it| needing.contains(it)).collect();

        let mut candidates = global::Candidates::new(markers);
        if options.global {
            candidates.collect(module, markers);
        }
        let globals = candidates.among(module, &graph::variables(&reached), code.unit);
        code.link_runtime(entries[0]);
        let copies = originals.iter().map(|&it| (it, it.copy_with_parameter(code.table_pointer()))).collect();
        let pushes = asking.into_iter().map(|function| (function, 0)).collect();
        let mut stage = Stage { code, markers, options, copies, pushes, globals };
        for original in originals {
            let copy = stage.copies[&original];
            let (table, start) =
                (copy.parameters().last().expect("a copy takes the table"), starting_point(copy));
            stage.rewrite(original, copy, table, start);
            start.erase();
        }
        let twins: Vec<_> =
            kernels.into_iter().zip(entries).filter_map(|(it, entry)| stage.kernel(it, entry)).collect();
        let (twins, functions): (Vec<_>, Vec<_>) = twins.into_iter().unzip();
        let tracking = stage.code.finish(twins);
        let fingerprint = tracking.fingerprint();
        tracking
            .twins
            .iter()
            .zip(functions)
            .for_each(|(twin, function)| function.rename(&twin.symbol(fingerprint)));
        Some(tracking)
    })
}
