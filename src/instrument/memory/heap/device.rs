//! The heap stage inside a kernel, where the only allocators are `malloc`, `free`, `new` and `delete`.

use super::allocators::{Action, Row};
use super::callees::Callees;
use super::stage::Stage;
use crate::llvm::Value;
use crate::source::marker::Markers;
use crate::source::tag::Tags;
use crate::source::unit::Unit;
use typeart_layout::{Purpose, Site};

/// Unlike `Row::of`, this accepts a local function, since that is how the vendors' headers define some.
fn row(call: Value) -> Option<Row> {
    let row = Row::named(&call.callee()?.name())?;
    let first = call.arguments().next()?.ty();
    let allocates = row.action == Action::Allocate && row.size == [0] && first.integer_bits().is_some();
    ((allocates && call.ty().is_pointer()) || (row.action == Action::Free && first.is_pointer()))
        .then_some(row)
}

/// Whether the instruction allocates or frees.
pub fn is_on_device(call: Value) -> bool {
    row(call).is_some()
}

/// The calls that free, and those that allocate with their sizes and sites.
pub fn on_device(function: Value, markers: &Markers, unit: &mut Unit) -> Vec<(Value, Option<(Value, Site)>)> {
    let (tags, callees) = (&mut Tags::default(), &Callees::default());
    let mut stage = Stage::new(function, markers, unit, tags, callees);
    let mut site_of = |call: Value| {
        stage.site_of_new(Purpose::Heap, call).unwrap_or_else(|| {
            let (pointee, size) =
                (stage.flow.of_result(call, &mut stage.unit.types), stage.size(call.operand(0)));
            stage.site(Purpose::Heap, call, stage.flow.receiver(call), stage.verdict(pointee, size.as_ref()))
        })
    };
    let calls =
        function.instructions().filter_map(|call| Some((call, row(call)?.action == Action::Allocate)));
    calls.map(|(call, allocates)| (call, allocates.then(|| (call.operand(0), site_of(call))))).collect()
}
