//! The heap stage.
//!
//! Before the optimiser, [`tag`] visits each call that allocates or may do so, and gives it a site with a type.
//! There are two sources for that type: what the result is converted to (`flow`), and the `sizeof`s in the size
//! (`size`). `rules` weighs the two, and where they leave doubt the block is bytes.
//!
//! | The call | Example | Module |
//! |---|---|---|
//! | a known allocator | `malloc`, `new`, `mmap` | `direct`, from the rows of `allocators` |
//! | one that the user names | `pool_get(pool, size)` | `pool` |
//! | one that a declaration describes | `fftw_malloc` | `declared` |
//! | any other that may wrap one | `xmalloc(n * sizeof(T))` | `claim` |
//! | one of Kokkos, Thrust, RMM or Umpire | `Kokkos::View<T*>(label, n)` | `libraries` |
//! | CUDA's or HIP's | `cudaMalloc` | `gpu`, for the call stage |
//! | one inside a kernel | `malloc` | `device`, for the device stage |
//!
//! LLVM may remove or merge the calls of allocators that it knows. Those get only a tag, and [`instrument`] emits
//! their code after the optimiser. So does a claim, which stays `pending` until then. All other calls get their
//! code at once.

mod allocators;
mod callees;
mod claim;
mod declared;
mod device;
mod direct;
mod flow;
mod gpu;
mod libraries;
mod own;
mod owner;
mod pending;
mod pool;
mod record;
mod returned;
mod rules;
mod size;
mod stage;
mod tail;

pub use device::{is_on_device, on_device};
pub use gpu::site_of_gpu_block;
pub use owner::{Owners, erase_beacons};
pub use pending::erase_pending;
pub use record::{instrument, note};
pub use stage::Claimed;

use crate::llvm::Value;
use crate::source::declared::DeclaredCall;
use crate::source::describe::Types;
use crate::source::marker::Markers;
use crate::source::tag::Tags;
use crate::source::unit::Unit;
use allocators::Row;
use callees::Callees;
use flow::{Flow, Pointee};
use foldhash::{HashMap, HashSet};
use pool::Pool;
use rules::decide_for_handle;
use stage::{Stage, size_of};
use typeart_layout::frontend::ID_OF;
use typeart_layout::{Shape, TypeRef};
use typeart_options::Options;

/// The first step. `handled` has the calls and functions whose memory the call stage records itself.
pub fn tag(
    functions: &[Value],
    markers: &Markers,
    options: &Options,
    handled: &HashSet<Value>,
    declared: &[DeclaredCall],
    unit: &mut Unit,
    tags: &mut Tags,
) -> Claimed {
    own::announce(functions);
    let callees = Callees::new(functions, markers);
    let named = options.allocator.iter().flat_map(|it| [Some(&it.alloc), it.free.as_ref()]).flatten();
    unit.allocators.extend(named.map(|name| (name.clone(), false)));
    let (mut pools, mut claimed) = (HashMap::default(), Claimed::default());
    let declared: HashMap<_, _> = declared
        .iter()
        .filter_map(|it| Some((it.call, (it, it.function.declaration.allocation.as_ref()?))))
        .collect();
    for &function in functions {
        if handled.contains(&function) {
            continue;
        }
        let mut stage = Stage::new(function, markers, unit, tags, &callees);
        for instruction in
            function.instructions().filter(|i| i.is_call() || i.is_alloca()).collect::<Vec<_>>()
        {
            let pool = instruction.callee().filter(|_| !options.allocator.is_empty()).and_then(|callee| {
                pools.entry(callee).or_insert_with(|| Pool::of(callee, &options.allocator)).as_ref()
            });
            if instruction.is_alloca() {
                stage.alloca(instruction);
            } else if instruction.calls(ID_OF) {
                stage.type_id(instruction);
            } else if !options.heap || instruction.calls("llvm.") || handled.contains(&instruction) {
                continue;
            } else if let Some(marker) = markers.of(instruction) {
                stage.placement(instruction, marker);
            } else if let Some(pool) = pool {
                stage.unit.allocators.insert(pool.name().into(), true);
                stage.pool(instruction, pool);
            } else if let Some((call, allocation)) = declared.get(&instruction) {
                stage.declared(call, allocation);
            } else if let Some(row) = Row::of(instruction) {
                stage.allocator(instruction, row);
            } else if !instruction.must_be_tail_call() && !stage.umpire_call(instruction) {
                stage.wrapper(instruction);
                stage.through_pointer(instruction);
            }
        }
        stage.check_recycled(function);
        if options.heap {
            stage.own_allocator(function);
            stage.library_function(function);
        }
        claimed.extend(stage.claimed);
    }
    claimed
}

/// Whether this is a direct call of a function that is known to allocate or to free.
pub fn is_allocator(call: Value) -> bool {
    Row::of(call).is_some()
}

/// The type that a size alone names, as in `clCreateBuffer(context, flags, n * sizeof(float), ...)`.
pub fn type_of_size(size: Value, markers: &Markers, types: &mut Types) -> Option<(TypeRef, Shape)> {
    decide_for_handle(size_of(size, markers, types).as_ref(), types).ok()
}

/// The type that a call's result is converted to a pointer to.
pub fn type_of_conversion(call: Value, markers: &Markers, types: &mut Types) -> Option<(TypeRef, Shape)> {
    let Pointee::Typed(ty) = Flow::new(call.function(), markers).of_result(call, types) else { return None };
    Some((ty, Shape::Array))
}
