//! The OpenCL functions that are checked, and where each has the arguments that matter.
//!
//! A call's site has the function's name, and the type that [`Function::typing`] asks for.

mod number;
mod table;

pub use number::Number;

/// The position of an argument, from 0.
pub type Argument = usize;

/// Every function takes first the object that it acts on: a context, a queue, a program, a kernel or the like.
pub const SUBJECT: Argument = 0;

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Status,
    /// A handle or an address.
    Pointer,
    Nothing,
}

/// What the source says about the memory that a call makes or hands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// The `sizeof` in this argument.
    Size(Argument),
    /// The pointer type that the result is converted to.
    Conversion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// An address.
    Host(Argument),
    /// A `cl_mem`.
    Buffer(Argument),
}

/// Where a transfer starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub memory: Memory,
    pub offset: Option<Argument>,
}

/// One side of a rectangular transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rectangle {
    pub memory: Memory,
    pub origin: Argument,
    pub row_pitch: Argument,
    pub slice_pitch: Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Copy {
        from: Operand,
        to: Operand,
        size: Argument,
    },
    CopyRectangle {
        from: Rectangle,
        to: Rectangle,
        region: Argument,
    },
    Fill {
        pattern: Argument,
        pattern_size: Argument,
        to: Operand,
        size: Argument,
    },
    /// Only a buffer has `flags` that matter, since writes through its mapping may change its type.
    Map {
        memory: Operand,
        size: Argument,
        flags: Option<Argument>,
    },
}

/// The arguments of a `clGet*Info` function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inquiry {
    pub question: Argument,
    pub room: Argument,
    pub answer: Argument,
    pub answer_size: Argument,
}

/// The arguments of `clCreateKernelsInProgram`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelList {
    pub room: Argument,
    pub kernels: Argument,
    pub count: Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    CreateBuffer {
        flags: Argument,
        size: Argument,
        data: Argument,
    },
    CreateSubBuffer {
        kind: Argument,
        region: Argument,
    },
    /// The `cl_image_desc` may name a buffer as the image's storage.
    CreateImage {
        description: Option<Argument>,
    },
    /// From SPIR-V, or from a binary that may be.
    CreateProgram,
    CreateKernel,
    CloneKernel,
    CreateKernels(KernelList),
    CreateUserEvent,
    SetUserEvent,
    SetValue {
        index: Argument,
        size: Argument,
        value: Argument,
    },
    SetPointer {
        index: Argument,
        pointer: Argument,
    },
    /// `shape` is the number of dimensions and the local sizes. Without it, one work-item runs.
    Launch {
        kernel: Argument,
        shape: Option<(Argument, Argument)>,
        event: Argument,
    },
    /// Runs a function of the host, which may write anything to the buffers.
    LaunchNative {
        count: Argument,
        buffers: Argument,
    },
    Transfer(Transfer),
    /// Writes data of no known type to the buffer.
    Overwrite {
        buffer: Argument,
    },
    AllocateShared {
        size: Argument,
    },
    FreeShared {
        pointer: Argument,
    },
    FreeManyShared {
        count: Argument,
        pointers: Argument,
    },
    Wait,
    AskProgram(Inquiry),
    AskKernel(Inquiry),
    AskArgument {
        index: Argument,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub name: &'static str,
    arguments: usize,
    returns: Returns,
    pub action: Action,
    /// The flag that makes the call wait for the queue.
    pub blocking: Option<Argument>,
}

impl Function {
    /// `None` also for a namesake with another number of arguments.
    pub fn named(name: &str, arguments: usize) -> Option<Self> {
        table::ROWS.iter().find(|row| (row.name, row.arguments) == (name, arguments)).copied()
    }

    pub fn returns(self) -> Returns {
        self.returns
    }

    /// Such a call goes to the function that `entry::OPENCL_ROUTE` returns.
    pub fn may_involve_twin(self) -> bool {
        use Action::*;
        matches!(
            self.action,
            CreateKernel | CreateKernels(_) | SetValue { .. } | SetPointer { .. } | Launch { .. }
        ) || matches!(self.action, AskProgram(_) | AskKernel(_) | AskArgument { .. })
    }

    pub fn typing(self) -> Option<Typing> {
        match self.action {
            Action::CreateBuffer { size, .. } => Some(Typing::Size(size)),
            Action::Transfer(Transfer::Map { .. }) if self.returns == Returns::Pointer => {
                Some(Typing::Conversion)
            }
            _ => None,
        }
    }
}

crate::abi::symbols! {
    clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo clGetProgramInfo
    clGetCommandQueueInfo clGetContextInfo clGetDeviceInfo clSetMemObjectDestructorCallback
    clCreateKernel clReleaseKernel clSetKernelArg clCreateBuffer clReleaseMemObject clEnqueueReadBuffer
    clGetEventInfo clWaitForEvents clRetainEvent clReleaseEvent clFlush
}
