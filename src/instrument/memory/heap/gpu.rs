//! The types of the blocks that CUDA and HIP allocate. The call stage passes them on with the calls.

use super::callees::Callees;
use super::flow::Pointee;
use super::rules::{Verdict, decide_for_handle};
use super::stage::Stage;
use crate::llvm::{Opcode, Value};
use crate::source::marker::Markers;
use crate::source::tag::Tags;
use crate::source::unit::Unit;
use typeart_layout::frontend::GPU_EXTENT_MAKERS;
use typeart_layout::gpu::Extent;
use typeart_layout::{Purpose, Site};

/// How many copies of a `cudaExtent` are followed back to where it was made.
const COPIES: usize = 4;

/// For `cudaMalloc3D(&p, make_cudaExtent(width, height, depth))`: the width, which has the `sizeof`. `None`
/// unless exactly one such call fills the local.
fn width_of(mut extent: Value) -> Option<Value> {
    for _ in 0..COPIES {
        let writes = |user: &Value| {
            user.operand(0) == extent && !user.calls("llvm.lifetime.") || user.is(Opcode::LLVMStore)
        };
        let [writer] = extent.is_alloca().then(|| extent.users().filter(writes).collect::<Vec<_>>())?[..]
        else {
            return None;
        };
        let callee = writer.callee()?.name();
        if GPU_EXTENT_MAKERS.iter().any(|maker| callee.contains(maker)) {
            return writer.arguments().nth(1);
        }
        extent = callee.starts_with("llvm.memcpy").then(|| writer.operand(1))?;
    }
    None
}

/// The site of the block that a call such as `cudaMalloc` makes.
pub fn site_of_gpu_block(call: Value, extent: Extent, markers: &Markers, unit: &mut Unit) -> Site {
    let (tags, callees) = (&mut Tags::default(), &Callees::default());
    Stage::new(call.function(), markers, unit, tags, callees).gpu_block(call, extent)
}

impl Stage<'_> {
    fn gpu_block(&mut self, call: Value, extent: Extent) -> Site {
        let slot = call.operand(0);
        let (pointee, size) = match extent {
            Extent::Bytes => (self.pointee_through(call, slot), self.size(call.operand(1))),
            Extent::Rows => (self.pointee_through(call, slot), self.size(call.operand(2))),
            Extent::Slices => {
                (Pointee::Untyped, width_of(call.operand(1)).and_then(|width| self.size(width)))
            }
        };
        // `cuMemAlloc` gives an integer, and `cudaMalloc3D` a struct.
        let is_handle = pointee == Pointee::Untyped && self.markers.of(slot).is_none();
        let slot = self.markers.look_through(slot);
        let verdict: Verdict = match self.recycles(call.function(), slot) {
            true => Err("its function also hands out older blocks"),
            false if is_handle => decide_for_handle(size.as_ref(), &self.unit.types),
            false => self.verdict(pointee, size.as_ref()),
        };
        self.site(Purpose::Heap, call, self.flow.name_at(slot), verdict)
    }
}
