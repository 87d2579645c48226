//! Gives the program the twin of a kernel that asks for types, in the kernel's place.
//!
//! So every argument reaches the twin, whoever sets it. The twin's own last argument is null except during a
//! launch that the runtime makes, and the program's questions about kernels get the answers without twins.

use super::buffer::Buffer;
use super::kernel::Kernel;
use super::library::*;
use super::{Call, log, order, state};
use crate::checks::twin::{Launch, Start, has_twins};
use crate::memory::Block;
use crate::model::Type;
use crate::sys::lock::{Guard, Lock};
use crate::sys::{KeepErrno, OPTIONS};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Acquire};
use typeart_layout::opencl::{self as row, Action, Inquiry, KernelList, Symbol};
use typeart_layout::track::original_of;
use typeart_layout::{Shape, Space};

const INVALID_VALUE: i32 = -30;
const INVALID_ARG_INDEX: i32 = -49;

/// The process has asked for an extension's function that sets arguments, and whose calls are not seen.
pub static HAS_OTHER_SETTERS: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
enum Argument {
    Buffer(Buffer),
    Pointer(usize),
    LocalBytes(usize),
}

/// A twin that the program holds. Threads may launch one kernel at once, and take turns on this lock.
pub struct Held {
    kernel: Arc<Kernel>,
    arguments: Lock<BTreeMap<usize, Argument>>,
}

impl Held {
    /// The handle of a released twin may now be another kernel's.
    fn find(library: Library, handle: Handle) -> Option<Arc<Self>> {
        let held = state().twins.get(&handle).cloned()?;
        (library.about(handle).text(KERNEL_FUNCTION_NAME)? == held.kernel.twin.as_ref()?.symbol)
            .then_some(held)
    }

    fn arguments(&self) -> Guard<'_, BTreeMap<usize, Argument>> {
        self.arguments.lock()
    }

    fn remember(handle: Handle, kernel: Arc<Kernel>, arguments: BTreeMap<usize, Argument>) {
        state().twins.insert(handle, Arc::new(Self { kernel, arguments: Lock::outermost(arguments) }));
    }
}

pub fn is_twin(kernel: Handle) -> bool {
    state().twins.contains_key(&kernel)
}

fn note_argument(kernel: Handle, index: usize, argument: impl FnOnce() -> Option<Argument>) {
    // The runtime sets the twin's last argument while it holds the lock.
    let held = state().twins.get(&kernel).filter(|held| index < held.kernel.parameters.len()).cloned();
    if let Some((held, argument)) = held.map(|held| (held, argument())) {
        let mut arguments = held.arguments();
        arguments.remove(&index);
        arguments.extend(argument.map(|argument| (index, argument)));
    }
}

/// Follows a call that has set an argument to the bytes at `value`.
pub fn note_value(kernel: Handle, index: usize, size: usize, value: usize) {
    note_argument(kernel, index, || match value {
        0 => Some(Argument::LocalBytes(size)),
        _ if size != size_of::<Handle>() => None,
        // SAFETY: OpenCL has just read the same bytes.
        _ => Buffer::find(unsafe { (value as *const Handle).read_unaligned() }).map(Argument::Buffer),
    });
}

pub fn note_pointer(kernel: Handle, index: usize, pointer: usize) {
    note_argument(kernel, index, || Some(Argument::Pointer(pointer)));
}

pub fn note_clone(call: &Call, clone: Handle) {
    if let Some(held) = Held::find(call.library, call.subject()) {
        let arguments = held.arguments().clone();
        Held::remember(clone, held.kernel.clone(), arguments);
    }
}

fn set_launch_block(library: Library, handle: Handle, kernel: &Kernel, block: Handle) -> bool {
    let arguments = [handle, kernel.parameters.len(), size_of::<Handle>(), (&raw const block) as usize];
    // SAFETY: these are a kernel, an index, and the size and address of a buffer's handle.
    unsafe { library.status(Symbol::clSetKernelArg, &arguments) == 0 }
}

fn create(library: Library, program: Handle, name: &str) -> Option<Handle> {
    let name = CString::new(name).ok()?;
    // SAFETY: these are a program, a C string and no place for the status.
    unsafe { library.object(Symbol::clCreateKernel, &[program, name.as_ptr() as usize, 0]) }
}

/// Returns the kernel's twin and releases the kernel, if it has one.
fn exchange(library: Library, program: Handle, original: Handle) -> Handle {
    let twin = Kernel::fresh(library, original).and_then(|kernel| {
        let handle = create(library, program, &kernel.twin.as_ref()?.symbol)?;
        let is_ready = set_launch_block(library, handle, &kernel, 0);
        library.release(Symbol::clReleaseKernel, if is_ready { original } else { handle });
        is_ready.then(|| Held::remember(handle, kernel, BTreeMap::new())).map(|()| handle)
    });
    twin.unwrap_or(original)
}

/// `None` for a program without twins.
fn names_without_twins(library: Library, program: Handle) -> Option<Vec<String>> {
    let all = library.about(program).text(PROGRAM_KERNEL_NAMES)?;
    let (twins, own): (Vec<_>, _) =
        all.split(';').map(String::from).partition(|name| original_of(name).is_some());
    (!twins.is_empty()).then_some(own)
}

/// Answers a `clGet*Info` call.
fn answer(call: &Call, inquiry: Inquiry, bytes: &[u8]) -> i32 {
    let [room, place, size] =
        [inquiry.room, inquiry.answer, inquiry.answer_size].map(|index| call.argument(index));
    if place != 0 && room < bytes.len() {
        return INVALID_VALUE;
    }
    // SAFETY: the program has asked for these to be written, and the answer fits.
    unsafe {
        (place != 0).then(|| bytes.as_ptr().copy_to(place as *mut u8, bytes.len()));
        (size != 0).then(|| (size as *mut usize).write_unaligned(bytes.len()));
    }
    0
}

fn create_all(call: &Call, list: KernelList, names: &[String]) -> Option<i32> {
    let (library, program) = (call.library, call.subject());
    let (room, place, count) =
        (call.number(list.room), call.argument(list.kernels), call.argument(list.count));
    if place != 0 && room < names.len() {
        return Some(INVALID_VALUE);
    }
    for (index, name) in names.iter().enumerate().filter(|_| place != 0) {
        let kernel = exchange(library, program, create(library, program, name)?);
        // SAFETY: the program's array has room for all.
        unsafe { (place as *mut Handle).add(index).write_unaligned(kernel) };
    }
    // SAFETY: the program has asked for the count.
    (count != 0).then(|| unsafe { (count as *mut u32).write_unaligned(names.len() as u32) });
    Some(0)
}

/// A buffer as one block, which has a type only if that fills it from its start.
fn whole(buffer: &Buffer) -> Block {
    let block = buffer.recorded(0).block;
    let before = buffer.start - block.start;
    let fills = block.size - before == buffer.size
        && (before == 0 || (block.shape == Shape::Array && before.is_multiple_of(block.ty.size)));
    if fills { Block { start: buffer.start, size: buffer.size, ..block } } else { buffer.block() }
}

fn launch(call: &Call, original: usize, handle: Handle, event: row::Argument) -> Option<i32> {
    let (library, queue, held) = (call.library, call.subject(), Held::find(call.library, handle)?);
    let (twin, arguments) = (held.kernel.twin.as_ref()?, held.arguments());
    let mut launch = Launch::new(twin, &held.kernel.name);
    for (position, anchor) in twin.anchors().iter().enumerate() {
        let declared: &Type = twin.site_of(anchor).site().ty;
        match (arguments.get(&anchor.parameter?), anchor.space) {
            (Some(&Argument::LocalBytes(size)), Space::Shared) => launch.add_shared(twin, position, size, 0),
            _ if HAS_OTHER_SETTERS.load(Acquire) => {}
            (Some(Argument::Buffer(buffer)), space) => {
                // A launch that is held back may find the buffer filled with another type.
                let block = if order::is_known() { whole(buffer) } else { buffer.block() };
                launch.add(Start::Before(0, position), block, space, declared, 0);
            }
            (Some(&Argument::Pointer(address)), space) => {
                let Some(block) = Block::find(address) else { continue };
                launch.add(Start::Before(address - block.start, position), block, space, declared, 0);
            }
            _ => {}
        }
    }
    let block = log::upload(library, queue, &launch.words())?;
    let status = set_launch_block(library, handle, &held.kernel, block)
        .then(|| log::enqueue(call, original, event, block, launch));
    set_launch_block(library, handle, &held.kernel, 0);
    library.release(Symbol::clReleaseMemObject, block);
    status
}

/// The result of a call that involves a twin. `None` if the program's own call is to be made.
fn result_of(call: &Call, original: usize) -> Option<usize> {
    let (library, subject) = (call.library, call.subject());
    let asks = |inquiry: Inquiry, question: Question| question.is(call.number(inquiry.question) as u32);
    let text = |inquiry, text: &str| answer(call, inquiry, &[text.as_bytes(), &[0]].concat());
    let status = match call.row.action {
        Action::CreateKernel => {
            // SAFETY: this is the program's own call.
            let kernel = unsafe { invoke(original, call.arguments) };
            return Some(if kernel == 0 { 0 } else { exchange(library, subject, kernel) });
        }
        Action::CreateKernels(list) => create_all(call, list, &names_without_twins(library, subject)?)?,
        Action::AskProgram(inquiry) if asks(inquiry, PROGRAM_KERNEL_NAMES) => {
            text(inquiry, &names_without_twins(library, subject)?.join(";"))
        }
        Action::AskProgram(inquiry) if asks(inquiry, PROGRAM_NUM_KERNELS) => {
            answer(call, inquiry, &names_without_twins(library, subject)?.len().to_ne_bytes())
        }
        Action::AskKernel(inquiry) if asks(inquiry, KERNEL_FUNCTION_NAME) => {
            text(inquiry, original_of(&Held::find(library, subject)?.kernel.twin.as_ref()?.symbol)?)
        }
        Action::AskKernel(inquiry) if asks(inquiry, KERNEL_NUM_ARGS) => answer(
            call,
            inquiry,
            &(Held::find(library, subject)?.kernel.parameters.len() as u32).to_ne_bytes(),
        ),
        Action::AskArgument { index } | Action::SetValue { index, .. } | Action::SetPointer { index, .. }
            if has_twins() =>
        {
            let own = Held::find(library, subject)?.kernel.parameters.len();
            (call.number(index) == own).then_some(INVALID_ARG_INDEX)?
        }
        Action::Launch { kernel, event, .. } => launch(call, original, call.argument(kernel), event)?,
        _ => return None,
    };
    Some(status as usize)
}

/// Returns the function that the program is to call: its own, or one that only hands over the result.
///
/// # Safety
/// `words` must be the address of a frame that instrumented code has filled.
pub unsafe fn route(words: usize, original: usize) -> usize {
    let _errno = KeepErrno::new();
    // SAFETY: the caller's promise.
    let call = unsafe { Call::read(words) }.filter(|_| OPTIONS.check);
    call.and_then(|call| result_of(&call, original)).map_or(original, crate::checks::call::returning)
}
