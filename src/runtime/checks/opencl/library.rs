//! The program's OpenCL library, reached through the table of weak references that each unit carries.
//!
//! Apart from launching twins, the runtime only asks questions, about handles that the program is about to
//! use or has just been given. It does not hold its state while it calls.

use crate::checks::symbols::Symbols;
pub use crate::sys::arch::invoke;
use std::ffi::CStr;
use std::mem::transmute;
use std::ptr::null_mut;
use typeart_layout::opencl::Symbol::{self, *};

pub type Handle = usize;

/// A `clGet*Info` function, and the number of what it is asked.
#[derive(Clone, Copy)]
pub struct Question(Symbol, u32);

const DEVICE_VERSION: Question = Question(clGetDeviceInfo, 0x102F);
pub const DEVICE_SVM_CAPABILITIES: Question = Question(clGetDeviceInfo, 0x1053);
pub const CONTEXT_DEVICES: Question = Question(clGetContextInfo, 0x1081);
pub const QUEUE_CONTEXT: Question = Question(clGetCommandQueueInfo, 0x1090);
pub const QUEUE_DEVICE: Question = Question(clGetCommandQueueInfo, 0x1091);
pub const PROGRAM_SOURCE: Question = Question(clGetProgramInfo, 0x1164);
pub const PROGRAM_NUM_KERNELS: Question = Question(clGetProgramInfo, 0x1167);
pub const PROGRAM_KERNEL_NAMES: Question = Question(clGetProgramInfo, 0x1168);
pub const PROGRAM_IL: Question = Question(clGetProgramInfo, 0x1169);
pub const KERNEL_FUNCTION_NAME: Question = Question(clGetKernelInfo, 0x1190);
pub const KERNEL_NUM_ARGS: Question = Question(clGetKernelInfo, 0x1191);
pub const KERNEL_CONTEXT: Question = Question(clGetKernelInfo, 0x1193);
pub const KERNEL_PROGRAM: Question = Question(clGetKernelInfo, 0x1194);
pub const ARG_ADDRESS_QUALIFIER: Question = Question(clGetKernelArgInfo, 0x1196);
pub const ARG_TYPE_NAME: Question = Question(clGetKernelArgInfo, 0x1198);
pub const ARG_TYPE_QUALIFIER: Question = Question(clGetKernelArgInfo, 0x1199);
pub const ARG_NAME: Question = Question(clGetKernelArgInfo, 0x119A);
pub const COMPILE_WORK_GROUP_SIZE: Question = Question(clGetKernelWorkGroupInfo, 0x11B1);
pub const EVENT_STATUS: Question = Question(clGetEventInfo, 0x11D3);

impl Question {
    pub fn is(self, number: u32) -> bool {
        self.1 == number
    }
}

/// No answer that the runtime wants is larger than a module.
const MAX_ANSWER: usize = typeart_layout::spirv::MAX_BYTES as usize;

#[derive(Clone, Copy)]
pub struct Library<'a>(pub Symbols<'a, Symbol>);

/// What a question is about: a handle, and for a kernel perhaps an argument's index or a device.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    library: Library<'a>,
    handle: Handle,
    detail: Option<usize>,
}

impl<'a> Library<'a> {
    pub fn new(table: &'a [usize]) -> Self {
        Self(Symbols::new(table))
    }

    pub fn about(self, handle: Handle) -> Subject<'a> {
        Subject { library: self, handle, detail: None }
    }

    pub fn about_part(self, kernel: Handle, detail: usize) -> Subject<'a> {
        Subject { library: self, handle: kernel, detail: Some(detail) }
    }

    /// Whether a context is known to be older than this major and minor version. The loader has all functions,
    /// and passes their calls on without asking whether the driver does.
    pub fn is_before(self, context: Handle, version: [u32; 2]) -> bool {
        let own = || {
            let text =
                self.about(*self.about(context).words(CONTEXT_DEVICES)?.first()?).text(DEVICE_VERSION)?;
            let (major, minor) = text.split(' ').nth(1)?.split_once('.')?;
            Some([major.parse().ok()?, minor.parse().ok()?])
        };
        own().is_some_and(|own| own < version)
    }

    /// Calls a function that returns a status, which is not 0 if the library lacks the function.
    ///
    /// # Safety
    /// Here and below: as for [`invoke`].
    pub unsafe fn status(self, symbol: Symbol, arguments: &[usize]) -> i32 {
        // SAFETY: the caller's.
        unsafe { self.0.status(symbol, arguments) }.unwrap_or(-1)
    }

    /// Calls a function that makes an object.
    pub unsafe fn object(self, symbol: Symbol, arguments: &[usize]) -> Option<Handle> {
        // SAFETY: the caller's.
        unsafe { self.0.call(symbol, arguments) }.filter(|&handle| handle != 0)
    }

    /// Gives up a reference that the runtime holds.
    pub fn release(self, symbol: Symbol, handle: Handle) {
        // SAFETY: each `clRelease*` takes one handle.
        unsafe { self.status(symbol, &[handle]) };
    }

    /// Has OpenCL call `callback` before it frees the object, whoever releases it. Returns whether it will.
    pub fn on_destruction(self, memory: Handle, callback: extern "C" fn(Handle, usize)) -> bool {
        type Register = extern "C" fn(Handle, extern "C" fn(Handle, usize), usize) -> i32;
        // SAFETY: this is the function's signature, and the runtime is never unloaded.
        let register = |address| unsafe { transmute::<usize, Register>(address) }(memory, callback, 0);
        self.0.address(clSetMemObjectDestructorCallback).map(register) == Some(0)
    }
}

impl Subject<'_> {
    /// Returns the size of the whole answer.
    fn ask(self, Question(symbol, name): Question, answer: &mut [u8]) -> Option<usize> {
        type Plain = extern "C" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;
        type Detailed = extern "C" fn(Handle, usize, u32, usize, *mut u8, *mut usize) -> i32;
        let function = self.library.0.address(symbol).filter(|_| self.handle != 0)?;
        let (room, mut size) = (answer.len(), 0);
        let into = if room == 0 { null_mut() } else { answer.as_mut_ptr() };
        // SAFETY: these are the two signatures of the questions above. An index fits the register of a word.
        let status = unsafe {
            match self.detail {
                None => transmute::<usize, Plain>(function)(self.handle, name, room, into, &mut size),
                Some(detail) => {
                    transmute::<usize, Detailed>(function)(self.handle, detail, name, room, into, &mut size)
                }
            }
        };
        (status == 0).then_some(size)
    }

    pub fn size(self, question: Question) -> Option<usize> {
        self.ask(question, &mut [])
    }

    /// `None` also for an empty answer.
    pub fn bytes(self, question: Question) -> Option<Vec<u8>> {
        let mut answer = vec![0; self.size(question).filter(|size| (1..=MAX_ANSWER).contains(size))?];
        self.ask(question, &mut answer).map(|_| answer)
    }

    pub fn text(self, question: Question) -> Option<String> {
        Some(CStr::from_bytes_until_nul(&self.bytes(question)?).ok()?.to_string_lossy().into())
    }

    /// An integer or a handle of up to 64 bits.
    pub fn word(self, question: Question) -> Option<usize> {
        let mut answer = [0; 8];
        self.ask(question, &mut answer).map(|_| usize::from_le_bytes(answer))
    }

    pub fn words(self, question: Question) -> Option<Vec<usize>> {
        Some(self.bytes(question)?.as_chunks().0.iter().copied().map(usize::from_le_bytes).collect())
    }
}
