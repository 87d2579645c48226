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

pub use foreign::start;
pub use twin::route;

use super::call::{self, Argument, Checks};
use crate::matcher::{self, Rules, Run};
use crate::model::Origin;
use crate::report;
use crate::sys::lock::{Guard, Level, Lock};
use crate::sys::{KeepErrno, OPTIONS};
use buffer::{Buffer, Contents, Object, Place};
use kernel::{Kernel, Kernels};
use library::{Handle, Library};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use transfer::Transfer;
use typeart_layout::opencl::{Action, Function, Returns, SUBJECT};

#[derive(Default)]
struct State {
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

static STATE: Lock<State> = Lock::new(
    Level::OpenCl,
    State {
        objects: BTreeMap::new(),
        shared: BTreeMap::new(),
        kernels: BTreeMap::new(),
        modules: BTreeMap::new(),
        doubts: BTreeMap::new(),
        held_back: Vec::new(),
        user_events: BTreeSet::new(),
        twins: BTreeMap::new(),
        logs: Vec::new(),
    },
);

/// Its holder takes no other lock, and does not call OpenCL, whose callbacks take this one.
fn state() -> Guard<'static, State> {
    STATE.lock()
}

/// A child of `fork` answers only for what it does itself.
pub fn forget_parent() {
    state().doubts.clear();
    state().held_back.clear();
    state().logs.clear();
}

pub struct OpenCl;

type Call<'a> = call::Call<'a, OpenCl>;

impl Checks for OpenCl {
    type Row = Function;
    type Library<'a> = Library<'a>;

    fn row(origin: &'static Origin, arguments: usize, _flags: u64) -> Option<Function> {
        Function::named(origin.name, arguments)
    }

    fn library<'a>(_: &Function, symbols: &'a [usize]) -> Option<Library<'a>> {
        Some(Library::new(symbols))
    }

    fn enter(call: &Call) {
        let _errno = KeepErrno::new();
        foreign::watch();
        foreign::CHECKED.set(call.row.name);
        match call.row.action {
            Action::FreeShared { pointer } => svm::freed(call.argument(pointer)),
            Action::FreeManyShared { count, pointers } => call.words(count, pointers).for_each(svm::freed),
            _ if !OPTIONS.check => {}
            Action::CreateBuffer { flags, size, data } => call.check_host_data(flags, size, data),
            Action::SetValue { index, size, value } => {
                argument::set_value(call, call.number(index), call.argument(size), call.argument(value))
            }
            Action::SetPointer { index, pointer } => {
                argument::set_pointer(call, call.number(index), call.argument(pointer))
            }
            Action::Launch { kernel, shape, .. } => _ = launch::check(call, call.argument(kernel), shape),
            Action::Transfer(row) => _ = Transfer::of(call, row).and_then(|transfer| transfer.check(call)),
            _ => {}
        }
    }

    fn leave(call: &Call, result: usize, _caller: usize) {
        let _errno = KeepErrno::new();
        foreign::CHECKED.set("");
        match call.row.action {
            _ if (result == 0) != (call.row.returns() == Returns::Status) => {}
            Action::AllocateShared { size } => svm::allocated(result, call.argument(size)),
            _ if OPTIONS.check => call.follow(result),
            _ => {}
        }
    }
}

impl Call<'_> {
    fn subject(&self) -> Handle {
        self.argument(SUBJECT)
    }

    /// A `cl_uint`.
    fn number(&self, index: Argument) -> usize {
        self.argument(index) as u32 as usize
    }

    /// A word of the array or struct that an argument points to. `None` if the pointer is null.
    fn word(&self, array: Argument, position: usize) -> Option<usize> {
        // SAFETY: OpenCL reads the same word.
        unsafe { self.element(array, position) }
    }

    fn words(&self, count: Argument, array: Argument) -> impl Iterator<Item = usize> {
        (0..self.number(count)).filter_map(move |position| self.word(array, position))
    }

    /// The type that the source gives to the call's memory.
    fn contents(&self) -> Option<Contents> {
        let site = self.site.site();
        Some((site.ty.actual(), site.shape)).filter(|(ty, _)| ty.size != 0 && !ty.is_raw_storage())
    }

    /// For a call that makes a buffer: the host's data, if the buffer starts with them.
    fn host_data(&self, flags: Argument, data: Argument) -> Option<usize> {
        const USES_OR_COPIES_HOST_DATA: usize = 8 | 32;
        Some(self.argument(data))
            .filter(|&data| data != 0 && self.argument(flags) & USES_OR_COPIES_HOST_DATA != 0)
    }

    fn check_host_data(&self, flags: Argument, size: Argument, data: Argument) {
        let (size, Some(data)) = (self.argument(size), self.host_data(flags, data)) else { return };
        let run = Run { offset: 0, count: size.min(1 << 56) as i64, stride: 1, item: &compare::BYTE };
        let verdict = matcher::check(data, run, Rules::default());
        report::count(self.site, verdict.block, false);
        let action = || (format!("{} takes {size} bytes", self.origin().name), Vec::new());
        report::fault_in("the host memory", self.origin(), &verdict, action);
    }

    /// The buffer or image that the call has made, if OpenCL will tell of its destruction.
    fn created(&self) -> Option<Object> {
        const REGION: usize = 0x1220;
        /// The position of `mem_object` in a `cl_image_desc`, in words.
        const IMAGE_STORAGE: usize = 8;
        let object = match self.row.action {
            // Sub-buffers came with the same version as the callback.
            Action::CreateSubBuffer { kind, region } if self.argument(kind) == REGION => {
                let (offset, size) = (self.word(region, 0)?, self.word(region, 1)?);
                return Some(Object::Buffer(Buffer::find(self.subject())?.part(offset, size, self.site)));
            }
            Action::CreateBuffer { flags, size, data } => {
                let (size, data) = (self.argument(size), self.host_data(flags, data));
                let contents = data.and_then(Place::on_host).and_then(|place| place.contents(size));
                let contents = contents.or(self.contents()).filter(|(ty, _)| ty.size <= size);
                Object::Buffer(Buffer::new(size, contents, self.site))
            }
            Action::CreateImage { description } => {
                let storage = description.and_then(|description| self.word(description, IMAGE_STORAGE));
                storage.and_then(Buffer::find).inspect(Buffer::give_up);
                Object::Image(self.site)
            }
            _ => return None,
        };
        (!self.library.is_before(self.subject(), [1, 1])).then_some(object)
    }

    /// The call may write anything to the buffer.
    fn erase(&self, handle: Handle) {
        Buffer::find(handle).inspect(|buffer| buffer.overwrite(0, buffer.size, None, self.site));
    }

    /// Follows a call that has succeeded.
    fn follow(&self, result: usize) {
        match self.row.action {
            Action::CreateProgram => kernel::note_il(),
            Action::CreateUserEvent => order::event_created(result),
            Action::SetUserEvent => order::event_set(self.subject()),
            Action::CreateKernel | Action::CloneKernel => {
                argument::settle((result, 0)..=(result, usize::MAX));
                state().kernels.remove(&result);
                if self.row.action == Action::CloneKernel {
                    twin::note_clone(self, result);
                }
            }
            Action::CreateKernels(_) => state().kernels.clear(),
            Action::SetValue { index, size, value } => twin::note_value(
                self.subject(),
                self.number(index),
                self.argument(size),
                self.argument(value),
            ),
            Action::SetPointer { index, pointer } => {
                twin::note_pointer(self.subject(), self.number(index), self.argument(pointer))
            }
            Action::Wait => log::report_ended(),
            Action::Overwrite { buffer } => self.erase(self.argument(buffer)),
            Action::LaunchNative { count, buffers } => {
                self.words(count, buffers).for_each(|buffer| self.erase(buffer))
            }
            Action::Transfer(row) => _ = Transfer::of(self, row).inspect(|transfer| transfer.apply(self)),
            _ => self.created().into_iter().for_each(|object| object.remember(self.library, result)),
        }
        if self.row.blocking.is_some_and(|flag| self.argument(flag) != 0) {
            log::report_ended();
        }
    }
}
