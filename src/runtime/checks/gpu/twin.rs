//! Launches the twin of a kernel that asks for types. Whatever goes wrong with that, the program's own launch
//! is made in its place, and gives the program the status that it would have had.

use super::Call;
use super::kernel::{Kernel, Values, kernels};
use super::log::Slot;
use super::vendor::Queries;
use crate::checks::call;
use crate::checks::twin::{self, Launch, Start};
use crate::memory::Block;
use crate::memory::device::{is_current, space_of};
use crate::sys::arch::invoke;
use crate::sys::{KeepErrno, OPTIONS, log};
use std::collections::BTreeSet;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use typeart_layout::Space;
use typeart_layout::finding::Plain;
use typeart_layout::gpu::Symbol::*;
use typeart_layout::gpu::{Action, PER_THREAD_STREAM};
use typeart_layout::track::IS_LOOSE;

/// Room for the largest table, and for the frames of the device runtime.
const MORE_STACK: usize = 4096;

pub struct Twin {
    pub described: twin::Twin,
    pub handle: usize,
    /// Of the kernel.
    pub parameters: usize,
}

/// What a launch passes, whichever function makes it.
struct LaunchArguments {
    /// The positions of these two among the call's arguments.
    kernel: usize,
    values: usize,
    shared_bytes: usize,
    stream: usize,
}

impl LaunchArguments {
    fn of(call: &Call, default_stream: usize) -> Option<Self> {
        let (kernel, values, [shared_bytes, stream]) = match call.row.action {
            Action::Launch => (0, 5, *call.arguments.get(6..)?.first_chunk()?),
            _ => {
                // SAFETY: in a configuration, these two follow the grid and the block.
                let [_, _, _, bytes, stream]: [usize; 5] = unsafe { call.behind(0) }?;
                (1, 2, [bytes, stream])
            }
        };
        let stream = if stream == 0 { default_stream } else { stream };
        Some(Self { kernel, values, shared_bytes: shared_bytes as u32 as usize, stream })
    }
}

fn describe(kernel: &Kernel, twin: &Twin, values: usize, shared_bytes: usize) -> Launch {
    let (mut launch, mut seen) = (Launch::new(&twin.described, &kernel.name), BTreeSet::new());
    // Kernels carve arrays of several types out of this memory.
    if !twin.described.anchors().is_empty() {
        launch.add_shared(&twin.described, 0, shared_bytes, if OPTIONS.strict { 0 } else { IS_LOOSE });
    }
    // SAFETY: this is the array of the program's launch.
    for (pointer, address) in unsafe { kernel.passed(Values::Array(values)) } {
        if let Some(block) =
            Block::find(address).filter(|block| seen.insert(block.start) && is_current(block))
        {
            let space = space_of(address, Some(&block)).unwrap_or(Space::Host);
            launch.add(Start::Address, block, space, pointer.pointee, 0);
        }
    }
    launch
}

/// A graph outlives the launch block, and shows the program its kernels and their arguments.
fn is_captured(vendor: Queries, stream: usize) -> bool {
    let mut capture = 0i32;
    // SAFETY: the function writes one `int`.
    let status = unsafe { vendor.status(StreamIsCapturing, &[stream, (&raw mut capture) as usize]) };
    status.is_some_and(|status| status != 0 || capture != 0)
}

/// Keeps the runtime's calls from ending a capture in another stream.
fn apart_from_captures<T>(vendor: Queries, work: impl FnOnce() -> T) -> T {
    const RELAXED: i32 = 2;
    let mut mode = RELAXED;
    // SAFETY: the function reads and writes one `int`.
    let mut exchange =
        || unsafe { vendor.status(ThreadExchangeStreamCaptureMode, &[(&raw mut mode) as usize]) };
    let is_exchanged = exchange() == Some(0);
    let result = work();
    is_exchanged.then(exchange);
    result
}

/// A driver sizes the stack of a recursive kernel by a limit, and the table must not use that up. Returns
/// whether the twin may run. A vendor without such a limit reserves far more.
fn widen_stack(vendor: Queries, device: i32) -> bool {
    const STACK_SIZE: usize = 0;
    static WIDENED: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; _];
    let limit = || {
        let mut bytes = 0usize;
        // SAFETY: the function writes one `size_t`.
        (unsafe { vendor.status(DeviceGetLimit, &[(&raw mut bytes) as usize, STACK_SIZE]) } == Some(0))
            .then_some(bytes)
    };
    let Some(widened) = WIDENED.get(device as usize) else { return false };
    let Some(bytes) = limit().filter(|&bytes| bytes != widened.load(Relaxed)) else { return true };
    // SAFETY: both arguments are numbers.
    let is_set =
        unsafe { vendor.status(DeviceSetLimit, &[STACK_SIZE, bytes + MORE_STACK]) }.unwrap_or(0) == 0;
    is_set.then(|| widened.store(limit().unwrap_or(0), Relaxed)).is_some()
}

/// Returns whether the twin is queued.
fn try_twin(
    call: &Call,
    original: usize,
    request: &LaunchArguments,
    kernel: &Kernel,
    twin: &Twin,
    device: i32,
) -> Option<bool> {
    let (vendor, array) = (call.library, call.argument(request.values));
    if is_captured(vendor, request.stream) || (array == 0 && twin.parameters != 0) {
        return None;
    }
    let launch = describe(kernel, twin, array, request.shared_bytes);
    let has_stack = || !twin.described.has_open_stack() || widen_stack(vendor, device);
    let slot = apart_from_captures(vendor, || has_stack().then(|| Slot::fill(vendor, device, launch)));
    let Some(slot) = slot else { return Some(false) };
    let block = slot.as_ref().map_or(0, Slot::block);
    // SAFETY: the array has the address of each argument.
    let own = (0..twin.parameters).map(|index| unsafe { (array as *const usize).add(index).read() });
    let values: Vec<_> = own.chain([(&raw const block) as usize]).collect();
    let mut arguments = call.arguments.to_vec();
    (arguments[request.kernel], arguments[request.values]) = (twin.handle, values.as_ptr() as usize);
    // SAFETY: this is the program's own call, with a kernel that takes one more value.
    let is_queued = unsafe { invoke(original, &arguments) } as i32 == 0;
    match slot {
        Some(slot) if is_queued => slot.free_behind(vendor, request.stream),
        Some(slot) => slot.free(),
        None if is_queued => {
            warn(kernel, "knows no buffers and reports nothing: there is no mapped memory for its log")
        }
        None => {}
    }
    Some(is_queued)
}

fn warn(kernel: &Kernel, problem: &str) {
    static SAID: Once = Once::new();
    SAID.call_once(|| log::warn(format_args!("kernel '{}' {problem}", Plain(&kernel.name))));
}

/// The status of the call. `None` if the program's own call is still to be made.
fn result_of(call: &Call, original: usize, default_stream: usize) -> Option<i32> {
    let request = (call.row.action != Action::SetAttribute)
        .then(|| LaunchArguments::of(call, default_stream))
        .flatten();
    let handle = call.argument(request.as_ref().map_or(0, |request| request.kernel));
    let kernel = kernels().own.get(&handle).filter(|kernel| kernel.twin.is_some()).cloned()?;
    let twin = kernel.twin.as_ref()?;
    if call.row.action == Action::SetAttribute {
        // SAFETY: this is the program's own call, about another kernel.
        call.library.unnoticed_on_device(|_| unsafe {
            invoke(original, &[twin.handle, call.argument(1), call.argument(2)])
        });
        return None;
    }
    let request = request?;
    // The thread that would leave the error alone has another such stream.
    if request.stream == PER_THREAD_STREAM as usize && call.library.has_pending_error() == Some(true) {
        warn(&kernel, "gets no answers in its thread's default stream while an error waits to be fetched");
        return None;
    }
    if call
        .library
        .unnoticed_on_device(|device| try_twin(call, original, &request, &kernel, twin, device))??
    {
        return Some(0);
    }
    // SAFETY: this is the program's own call.
    let status = unsafe { invoke(original, call.arguments) } as i32;
    if status == 0 {
        warn(
            &kernel,
            "gets no answers: with its table it needs more registers or memory than this launch leaves",
        );
    }
    Some(status)
}

/// Returns the function that the program is to call. `default_stream` is what the null stream stands for.
///
/// # Safety
/// `words` must be the address of a frame that instrumented code has filled.
pub unsafe fn route(words: usize, original: usize, default_stream: usize) -> usize {
    let _errno = KeepErrno::new();
    // SAFETY: the caller's promise.
    let call = twin::has_twins().then(|| unsafe { Call::read(words) }).flatten();
    call.and_then(|call| result_of(&call, original, default_stream))
        .map_or(original, |it| call::returning(it as usize))
}
