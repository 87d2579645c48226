//! The checks around OpenCL calls. `typeart_layout::opencl` lists the functions.

mod argument;
mod buffer;
mod compare;
mod foreign;
mod kernel;
mod launch;
mod library;
mod log;
mod order;
mod svm;
mod transfer;
mod twin;

use crate::call::Frame;
use crate::matcher::{self, Rules, Run};
use crate::process::{KeepErrno, OPTIONS};
use crate::report;
use crate::site::{Origin, SiteId};
use buffer::{Buffer, Contents, Object, Place};
use kernel::{Kernel, Kernels};
use library::{Handle, Library};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use transfer::Transfer;
use typeart_layout::opencl::Function::{self, *};
use typeart_layout::opencl::Returns;

pub struct State {
    objects: BTreeMap<Handle, Object>,
    /// The sizes of the blocks from `clSVMAlloc`.
    shared: BTreeMap<usize, usize>,
    kernels: BTreeMap<Handle, Option<Arc<Kernel>>>,
    /// By their encoded records.
    modules: BTreeMap<Vec<u8>, Kernels>,
    /// By kernel and index.
    doubts: BTreeMap<(Handle, usize), argument::Doubt>,
    /// Those of launches that a user event may hold back.
    held_back: Vec<argument::Doubt>,
    /// Those that are not yet set.
    user_events: BTreeSet<Handle>,
    twins: BTreeMap<Handle, Arc<twin::Held>>,
    logs: Vec<log::Pending>,
}

static STATE: Mutex<State> = Mutex::new(State {
    objects: BTreeMap::new(),
    shared: BTreeMap::new(),
    kernels: BTreeMap::new(),
    modules: BTreeMap::new(),
    doubts: BTreeMap::new(),
    held_back: Vec::new(),
    user_events: BTreeSet::new(),
    twins: BTreeMap::new(),
    logs: Vec::new(),
});

/// Its holder takes no other lock, and does not call OpenCL, whose callbacks take this one.
pub fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A child of `fork` answers only for what it does itself.
pub fn forget_parent() {
    state().doubts.clear();
    state().held_back.clear();
    state().logs.clear();
}

struct Call<'a> {
    library: Library<'a>,
    site: SiteId,
    function: Function,
    arguments: &'a [usize],
}

impl Call<'_> {
    /// # Safety
    /// The frame must be one that instrumented code has filled.
    unsafe fn read(words: *const usize) -> Option<Self> {
        // SAFETY: as the caller promises.
        let Frame { library, site, arguments } = unsafe { Frame::read(words) };
        let function = Function::named(site.site().origin.name, arguments.len())?;
        Some(Self { library: Library(library), site, function, arguments })
    }

    fn origin(&self) -> &'static Origin {
        self.site.site().origin
    }

    fn argument(&self, index: usize) -> usize {
        self.arguments[index]
    }

    /// A word of the array or struct that an argument points to. `None` if the pointer is null.
    fn element(&self, argument: usize, index: usize) -> Option<usize> {
        let array = self.argument(argument) as *const usize;
        // SAFETY: OpenCL reads the same word.
        (!array.is_null()).then(|| unsafe { array.add(index).read_unaligned() })
    }

    /// The type that the source gives to the call's memory.
    fn contents(&self) -> Option<Contents> {
        let site = self.site.site();
        Some((site.ty.actual(), site.shape)).filter(|(ty, _)| ty.size != 0 && !ty.is_raw_storage())
    }

    /// For a call that makes a buffer: its size, and the host's data if there are any.
    fn new_buffer(&self) -> (usize, Option<usize>) {
        const USES_OR_COPIES_HOST_DATA: usize = 8 | 32;
        let [.., flags, size, data, _] = *self.arguments else { return (0, None) };
        (size, Some(data).filter(|&data| data != 0 && flags & USES_OR_COPIES_HOST_DATA != 0))
    }

    fn check_host_data(&self) {
        let (size, Some(data)) = self.new_buffer() else { return };
        let run = Run { offset: 0, count: size.min(1 << 56) as i64, stride: 1, item: &compare::BYTE };
        let verdict = matcher::check(data, run, Rules::default());
        report::count(&verdict);
        let action = || (format!("{} takes {size} bytes", self.origin().name), Vec::new());
        report::fault_in("the host memory", self.origin(), &verdict, action);
    }

    fn check(&self) {
        match self.function {
            clCreateBuffer | clCreateBufferWithProperties => self.check_host_data(),
            clSetKernelArg => argument::set_value(self),
            clSetKernelArgSVMPointer => argument::set_pointer(self),
            clEnqueueNDRangeKernel => launch::range(self),
            clEnqueueTask => launch::task(self),
            _ => _ = Transfer::of(self).and_then(|transfer| transfer.check(self)),
        }
    }

    fn created(&self) -> Option<Object> {
        const REGION: usize = 0x1220;
        /// The position of `mem_object` in a `cl_image_desc`, in words.
        const IMAGE_STORAGE: usize = 8;
        Some(match self.function {
            clCreateBuffer | clCreateBufferWithProperties => {
                let (size, data) = self.new_buffer();
                let contents = data.and_then(Place::on_host).and_then(|place| place.contents(size));
                let contents = contents.or(self.contents()).filter(|(ty, _)| ty.size <= size);
                Object::Buffer(Buffer::new(size, contents, self.site))
            }
            clCreateSubBuffer if self.argument(2) == REGION => Object::Buffer(
                Buffer::find(self.argument(0))?.part(self.element(3, 0)?, self.element(3, 1)?, self.site),
            ),
            clCreateImage | clCreateImageWithProperties => {
                let storage = self.element(self.arguments.len() - 3, IMAGE_STORAGE);
                storage.and_then(Buffer::find).inspect(Buffer::give_up);
                Object::Image(self.site)
            }
            clCreateImage2D | clCreateImage3D => Object::Image(self.site),
            _ => return None,
        })
    }

    /// For a call that has made an object. Sub-buffers came with the same version as the callback.
    fn can_learn_of_destruction(&self) -> bool {
        self.function == clCreateSubBuffer || !self.library.is_before(self.argument(0), [1, 1])
    }

    /// The call may write anything to the buffer.
    fn erase(&self, handle: Handle) {
        Buffer::find(handle).inspect(|buffer| buffer.overwrite(0, buffer.size, None, self.site));
    }

    fn blocks(&self) -> bool {
        let flag = match self.function {
            clEnqueueReadBuffer | clEnqueueWriteBuffer | clEnqueueMapBuffer => 2,
            clEnqueueReadBufferRect | clEnqueueWriteBufferRect => 2,
            clEnqueueSVMMemcpy | clEnqueueSVMMap => 1,
            _ => return false,
        };
        self.argument(flag) != 0
    }

    /// Follows a call that has succeeded.
    fn follow(&self, result: usize) {
        match self.function {
            clCreateProgramWithIL | clCreateProgramWithBinary => kernel::note_il(),
            clCreateUserEvent => order::event_created(result),
            clSetUserEventStatus => order::event_set(self.argument(0)),
            clCreateKernel | clCloneKernel => {
                argument::settle((result, 0)..=(result, usize::MAX));
                state().kernels.remove(&result);
                if self.function == clCloneKernel {
                    twin::note_clone(self, result);
                }
            }
            clSetKernelArg | clSetKernelArgSVMPointer => _ = twin::note_argument(self.arguments),
            clFinish | clWaitForEvents => log::report_ended(),
            clCreateKernelsInProgram => state().kernels.clear(),
            clEnqueueCopyImageToBuffer => self.erase(self.argument(2)),
            clEnqueueNativeKernel => (0..self.argument(4) as u32 as usize)
                .filter_map(|index| self.element(5, index))
                .for_each(|buffer| self.erase(buffer)),
            _ => {
                let object = self.created().filter(|_| self.can_learn_of_destruction());
                object.into_iter().for_each(|object| object.remember(self.library, result));
                Transfer::of(self).inspect(|transfer| transfer.apply(self));
                if self.blocks() {
                    log::report_ended();
                }
            }
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __typeart_opencl_enter(words: *const usize) {
    let _errno = KeepErrno::new();
    // SAFETY: only the pass emits calls of this function.
    let Some(call) = (unsafe { Call::read(words) }) else { return };
    match call.function {
        clSVMFree => svm::freed(call.argument(1)),
        clEnqueueSVMFree => svm::queued_frees(&call),
        _ if OPTIONS.check => call.check(),
        _ => {}
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __typeart_opencl_leave(words: *const usize, result: usize) {
    let _errno = KeepErrno::new();
    // SAFETY: only the pass emits calls of this function.
    let Some(call) = (unsafe { Call::read(words) }) else { return };
    match call.function {
        function if (result == 0) != (function.returns() == Returns::Status) => {}
        clSVMAlloc => svm::allocated(result, call.argument(2)),
        _ if OPTIONS.check => call.follow(result),
        _ => {}
    }
}
