//! Reads what a launch asks for, from whichever function makes it or puts it into a graph.

use super::Call;
use super::kernel::Values;
use typeart_layout::abi::frame::SCRATCH;
use typeart_layout::gpu::{Action, Argument, FUNCTOR_HANDLE, Vendor};

pub struct Request {
    pub handle: usize,
    pub block: [u32; 3],
    pub values: Option<Values>,
}

/// `cudaKernelNodeParams`, and the start of the driver's `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
struct CudaNode {
    kernel: usize,
    _grid: [u32; 3],
    block: [u32; 3],
    _shared_bytes: u32,
    arguments: usize,
    extras: usize,
}

/// `hipKernelNodeParams`
#[repr(C)]
struct HipNode {
    block: [u32; 3],
    extras: usize,
    kernel: usize,
    _grid: [u32; 3],
    arguments: usize,
}

/// The buffer in a list of extras, which has a word after each key. The vendors end it with different keys.
///
/// # Safety
/// The list must be null or that of a launch.
unsafe fn buffer_in(mut extras: *const usize) -> Option<Values> {
    const BUFFER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let (mut start, mut size) = (None, None);
    // SAFETY: the vendor is about to read the same.
    unsafe {
        while start.is_none() || size.is_none() {
            match *extras.as_ref()? {
                BUFFER if start.is_none() => start = Some(*extras.add(1)),
                BUFFER_SIZE if size.is_none() => size = Some(*(*extras.add(1) as *const usize).as_ref()?),
                _ => return None,
            }
            extras = extras.add(2);
        }
    }
    Some(Values::Packed { start: start.filter(|&start| start != 0)?, size: size? })
}

impl Request {
    /// # Safety
    /// `extras` must be null or the list of the launch.
    unsafe fn new(handle: usize, block: [u32; 3], arguments: usize, extras: usize) -> Self {
        let values = match arguments {
            // SAFETY: the caller's promise.
            0 => unsafe { buffer_in(extras as _) },
            array => Some(Values::Array(array)),
        };
        Self { handle, block, values }
    }

    /// # Safety
    /// The address must be null or that of the vendor's parameters of a kernel's node.
    unsafe fn of_node(vendor: Vendor, address: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            Some(match vendor {
                Vendor::Cuda => {
                    let node = (address as *const CudaNode).as_ref()?;
                    Self::new(node.kernel, node.block, node.arguments, node.extras)
                }
                Vendor::Hip => {
                    let node = (address as *const HipNode).as_ref()?;
                    Self::new(node.kernel, node.block, node.arguments, node.extras)
                }
            })
        }
    }

    pub fn of(call: &Call) -> Option<Self> {
        /// `cudaGraphNodeParams` starts with the node's type, and has the parameters of that at this offset.
        const NODE_PARAMETERS: usize = 16;
        const KERNEL_NODE: u32 = 0;
        let at = |index: Argument| call.argument(index);
        // SAFETY: `Action` says what the arguments are. A configuration starts with the grid and the block. A frame has
        // no more arguments than its row names, and those that it lacks read as 0.
        unsafe {
            Some(match call.row.action {
                Action::Launch => {
                    Self::new(at(0), [at(3) as u32, (at(3) >> 32) as u32, at(4) as u32], at(5), 0)
                }
                Action::LaunchConfigured => Self::new(at(1), call.element(0, 1)?, at(2), 0),
                Action::LaunchFunctionConfigured => Self::new(at(1), call.element(0, 1)?, at(2), at(3)),
                Action::LaunchFunction(_) => {
                    Self::new(at(0), [4, 5, 6].map(|it| at(it) as u32), at(9), at(10))
                }
                Action::LaunchFunctor => {
                    let handle = call.scratch[FUNCTOR_HANDLE - SCRATCH].get();
                    Self::new(handle, [1; 3], call.arguments.as_ptr().addr(), 0)
                }
                Action::KernelNode(index) => Self::of_node(call.row.vendor, at(index))?,
                Action::AnyNode => {
                    let last = call.arguments.len() - 1;
                    call.behind(last).filter(|&ty: &u32| ty == KERNEL_NODE)?;
                    Self::of_node(call.row.vendor, at(last) + NODE_PARAMETERS)?
                }
                _ => return None,
            })
        }
    }
}
