//! One row for each function: its name, its number of arguments, and what it does with them.

use super::Action::{self, *};
use super::Memory::{self, Buffer, Host};
use super::Transfer::{self, *};
use super::{Argument, Function, Inquiry, KernelList, Operand, Rectangle, Returns};

/// A function that returns a status.
const fn does(name: &'static str, arguments: usize, action: Action) -> Function {
    Function { name, arguments, returns: Returns::Status, action, blocking: None }
}

/// A function that returns a handle or an address.
const fn makes(name: &'static str, arguments: usize, action: Action) -> Function {
    Function { returns: Returns::Pointer, ..does(name, arguments, action) }
}

const fn moves(
    name: &'static str,
    arguments: usize,
    blocking: Option<Argument>,
    transfer: Transfer,
) -> Function {
    Function { blocking, ..does(name, arguments, Action::Transfer(transfer)) }
}

const fn host(address: Argument) -> Operand {
    Operand { memory: Host(address), offset: None }
}

const fn buffer(handle: Argument, offset: Argument) -> Operand {
    Operand { memory: Buffer(handle), offset: Some(offset) }
}

const fn rectangle(memory: Memory, origin: Argument, row_pitch: Argument) -> Rectangle {
    Rectangle { memory, origin, row_pitch, slice_pitch: row_pitch + 1 }
}

const INQUIRY: Inquiry = Inquiry { question: 1, room: 2, answer: 3, answer_size: 4 };

#[rustfmt::skip]
pub const ROWS: &[Function] = &[
    makes("clCreateBuffer", 5, CreateBuffer { flags: 1, size: 2, data: 3 }),
    makes("clCreateBufferWithProperties", 6, CreateBuffer { flags: 2, size: 3, data: 4 }),
    makes("clCreateSubBuffer", 5, CreateSubBuffer { kind: 2, region: 3 }),
    makes("clCreateImage", 6, CreateImage { description: Some(3) }),
    makes("clCreateImageWithProperties", 7, CreateImage { description: Some(4) }),
    makes("clCreateImage2D", 8, CreateImage { description: None }),
    makes("clCreateImage3D", 10, CreateImage { description: None }),
    makes("clCreateProgramWithIL", 4, CreateProgram),
    makes("clCreateProgramWithBinary", 7, CreateProgram),
    makes("clCreateKernel", 3, CreateKernel),
    makes("clCloneKernel", 2, CloneKernel),
    does("clCreateKernelsInProgram", 4, CreateKernels(KernelList { room: 1, kernels: 2, count: 3 })),
    makes("clCreateUserEvent", 2, CreateUserEvent),
    does("clSetUserEventStatus", 2, SetUserEvent),

    does("clSetKernelArg", 4, SetValue { index: 1, size: 2, value: 3 }),
    does("clSetKernelArgSVMPointer", 3, SetPointer { index: 1, pointer: 2 }),
    does("clEnqueueNDRangeKernel", 9, Launch { kernel: 1, shape: Some((2, 5)), event: 8 }),
    does("clEnqueueTask", 5, Launch { kernel: 1, shape: None, event: 4 }),
    does("clEnqueueNativeKernel", 10, LaunchNative { count: 4, buffers: 5 }),

    moves("clEnqueueReadBuffer", 9, Some(2), Copy { from: buffer(1, 3), to: host(5), size: 4 }),
    moves("clEnqueueWriteBuffer", 9, Some(2), Copy { from: host(5), to: buffer(1, 3), size: 4 }),
    moves("clEnqueueCopyBuffer", 9, None, Copy { from: buffer(1, 3), to: buffer(2, 4), size: 5 }),
    moves("clEnqueueFillBuffer", 9, None, Fill { pattern: 2, pattern_size: 3, to: buffer(1, 4), size: 5 }),
    moves("clEnqueueReadBufferRect", 14, Some(2),
        CopyRectangle { from: rectangle(Buffer(1), 3, 6), to: rectangle(Host(10), 4, 8), region: 5 }),
    moves("clEnqueueWriteBufferRect", 14, Some(2),
        CopyRectangle { from: rectangle(Host(10), 4, 8), to: rectangle(Buffer(1), 3, 6), region: 5 }),
    moves("clEnqueueCopyBufferRect", 13, None,
        CopyRectangle { from: rectangle(Buffer(1), 3, 6), to: rectangle(Buffer(2), 4, 8), region: 5 }),
    Function {
        returns: Returns::Pointer,
        ..moves("clEnqueueMapBuffer", 10, Some(2), Map { memory: buffer(1, 4), size: 5, flags: Some(3) })
    },
    does("clEnqueueCopyImageToBuffer", 9, Overwrite { buffer: 2 }),

    makes("clSVMAlloc", 4, AllocateShared { size: 2 }),
    Function { returns: Returns::Nothing, ..does("clSVMFree", 2, FreeShared { pointer: 1 }) },
    does("clEnqueueSVMFree", 8, FreeManyShared { count: 1, pointers: 2 }),
    moves("clEnqueueSVMMemcpy", 8, Some(1), Copy { from: host(3), to: host(2), size: 4 }),
    moves("clEnqueueSVMMemFill", 8, None, Fill { pattern: 2, pattern_size: 3, to: host(1), size: 4 }),
    moves("clEnqueueSVMMap", 8, Some(1), Map { memory: host(3), size: 4, flags: None }),

    does("clFinish", 1, Wait),
    does("clWaitForEvents", 2, Wait),
    does("clGetProgramInfo", 5, AskProgram(INQUIRY)),
    does("clGetKernelInfo", 5, AskKernel(INQUIRY)),
    does("clGetKernelArgInfo", 6, AskArgument { index: 1 }),
];
