//! The CUDA and HIP functions that are tracked or checked, and how instrumented code passes their calls on.
//!
//! Arguments count from 0 as the x86-64 ABI has them: a `dim3` is two, and a larger struct is its address.

use crate::Space;

/// The word of an allocating call's frame that has the site of its block.
pub const BLOCK_SITE: usize = crate::abi::frame::SCRATCH;
/// The word of a [`LaunchFunctor`] call's frame that has the called function, under which its functor is described.
pub const FUNCTOR_HANDLE: usize = crate::abi::frame::SCRATCH;

// Without the vendor's prefix.
crate::abi::symbols! {
    GetDevice DeviceGetAttribute PointerGetAttributes PeekAtLastError GetLastError
    HostRegister HostGetDevicePointer MemsetAsync StreamIsCapturing ThreadExchangeStreamCaptureMode
    DeviceGetLimit DeviceSetLimit SetDevice
}

/// The property of a parameter that is a lambda, whose members are what its body uses.
pub const CLOSURE: &str = "closure";
/// The property of a stub's parameter that has a lambda in it. It has one text for each of the parameter's pointers: the
/// letter of a [`CaptureUse`] and the name of the capture that the pointer is in, or nothing.
pub const CAPTURES: &str = "captures";

/// What the body of a lambda does with a capture. frontend/captures.h writes the letters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureUse {
    /// `a`: it reaches an element through it, as in `p[i]` or `view(i)`, in every thread.
    Accessed,
    /// `c`: the same under a condition such as `i < n`, which is no flag of the launch.
    Conditional,
    /// `m`: it only takes numbers from it, as in `view.extent(0)` or `grid.dx`.
    Measured,
    /// `u`
    Unknown,
}

impl CaptureUse {
    /// Takes a text of [`CAPTURES`] apart.
    pub fn with_name(text: &str) -> Option<(Self, &str)> {
        Some(match text.split_at_checked(1)? {
            ("a", name) => (Self::Accessed, name),
            ("c", name) => (Self::Conditional, name),
            ("m", name) => (Self::Measured, name),
            (_, name) => (Self::Unknown, name),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    Cuda,
    Hip,
}

impl Vendor {
    pub const fn prefix(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
        }
    }
}

pub type Argument = usize;

/// One side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Linear(Argument),
    /// Rows. The pitch is the next argument.
    Pitched(Argument),
    /// A device variable, by its shadow on the host. The offset is argument 3.
    Symbol(Argument),
    /// A CUDA array, or the value of a fill.
    Absent,
}

/// The numbers are those of `cudaMemcpyKind` and `hipMemcpyKind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Given(Argument),
    Fixed(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub to: Operand,
    pub from: Operand,
    /// With a pitched operand this is the width, and the height is the next argument.
    pub count: Argument,
    /// The bytes that one of `count` stands for.
    pub unit: u8,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Argument 1.
    Bytes,
    /// Arguments 1 to 3 are the address of the pitch, the width and the height.
    Rows,
    /// Argument 0 is a `cudaPitchedPtr`, and 1 a `cudaExtent`.
    Slices,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Writes a block's address through argument 0.
    Allocate(Space, Extent),
    Free,
    /// Frees pinned memory.
    FreeHost,
    Pin,
    Unpin,
    Reset,
    /// The user's half of `<<<>>>`.
    Configure,
    /// The stub's half.
    TakeConfiguration,
    /// A template that goes on to launch from the vendor's header.
    Announce,
    /// Kernel, grid, block, arguments.
    Launch,
    /// Configuration, kernel, arguments.
    LaunchConfigured,
    /// The driver's form: function, three numbers each for grid and block, shared bytes, stream, arguments. `true` if
    /// the list of extras follows, which may have the arguments in one buffer.
    LaunchFunction(bool),
    /// The driver's form: configuration, function, arguments, extras.
    LaunchFunctionConfigured,
    /// Kokkos hands a large functor, which is argument 0, to its kernel through the device's memory.
    LaunchFunctor,
    /// Gives a graph's node the `cudaKernelNodeParams` at this argument.
    KernelNode(Argument),
    /// Gives it the `cudaGraphNodeParams` at the last argument, which may be those of a kernel.
    AnyNode,
    /// Writes another handle through argument 0 for the kernel at argument 1.
    Alias,
    /// Writes a handle through argument 0 for the kernel in the module at argument 1 whose symbol is argument 2.
    LookUp,
    /// Ends the handles from the module at argument 0.
    Unload,
    /// Kernel, attribute, value.
    SetAttribute,
    /// Waits for the device, or asks whether it is done.
    Wait,
    Transfer(Transfer),
    /// Takes a `cudaMemcpy3DParms` at this argument.
    Copy3D(Argument),
    /// Takes a `cudaMemcpy3DPeerParms`.
    CopyPeer3D,
    /// Takes arrays of destinations, sources and sizes, and their length.
    CopyBatch,
    /// Takes a `cudaPitchedPtr`, a value and a `cudaExtent`.
    Fill3D,
}

use Action::*;
use Direction::*;
use Operand::*;

const TO_DEVICE: Direction = Fixed(1);
const FROM_DEVICE: Direction = Fixed(2);
const ON_DEVICE: Direction = Fixed(3);
const ANY: Direction = Fixed(4);

const fn copy(to: Operand, from: Operand, count: Argument, direction: Direction) -> Action {
    Action::Transfer(Transfer { to, from, count, unit: 1, direction })
}

const fn fill(to: Operand, count: Argument, unit: u8) -> Action {
    Action::Transfer(Transfer { to, from: Absent, count, unit, direction: ON_DEVICE })
}

/// Named `cuda…` or `hip…`.
fn of_runtime(name: &str) -> Option<Action> {
    Some(match name {
        "Malloc" | "MallocFromPool" | "ExtMallocWithFlags" => Allocate(Space::Global, Extent::Bytes),
        "MallocPitch" => Allocate(Space::Global, Extent::Rows),
        "Malloc3D" => Allocate(Space::Global, Extent::Slices),
        "MallocManaged" => Allocate(Space::Managed, Extent::Bytes),
        "MallocHost" | "HostAlloc" | "HostMalloc" | "ExtHostAlloc" => Allocate(Space::Pinned, Extent::Bytes),
        "Free" => Free,
        "FreeHost" | "HostFree" => FreeHost,
        "HostRegister" => Pin,
        "HostUnregister" => Unpin,
        "DeviceReset" | "ThreadExit" => Reset,
        "PushCallConfiguration" => Configure,
        "PopCallConfiguration" => TakeConfiguration,
        "LaunchKernelEx" | "ExtLaunchKernelGGL" => Announce,
        "LaunchKernel" | "LaunchKernel_helper" | "LaunchCooperativeKernel" | "ExtLaunchKernel" => Launch,
        "LaunchKernelExC" => LaunchConfigured,
        "GetFuncBySymbol" | "GetKernel" => Alias,
        "LibraryGetKernel" => LookUp,
        "LibraryUnload" => Unload,
        "FuncSetAttribute" => SetAttribute,
        "DeviceSynchronize" | "ThreadSynchronize" | "StreamSynchronize" | "EventSynchronize" => Wait,
        "StreamQuery" | "EventQuery" => Wait,
        "Memcpy" | "MemcpyWithStream" => copy(Linear(0), Linear(1), 2, Given(3)),
        "MemcpyPeer" => copy(Linear(0), Linear(2), 4, ON_DEVICE),
        "Memcpy2D" => copy(Pitched(0), Pitched(2), 4, Given(6)),
        "MemcpyToSymbol" => copy(Symbol(0), Linear(1), 2, Given(4)),
        "MemcpyFromSymbol" => copy(Linear(0), Symbol(1), 2, Given(4)),
        "MemcpyToArray" => copy(Absent, Linear(3), 4, Given(5)),
        "MemcpyFromArray" => copy(Linear(0), Absent, 4, Given(5)),
        "Memcpy2DToArray" => copy(Absent, Pitched(3), 5, Given(7)),
        "Memcpy2DFromArray" => copy(Pitched(0), Absent, 5, Given(7)),
        "Memcpy3D" => Copy3D(0),
        "GraphAddMemcpyNode" => Copy3D(4),
        "GraphMemcpyNodeSetParams" => Copy3D(1),
        "GraphExecMemcpyNodeSetParams" => Copy3D(2),
        "GraphAddMemcpyNode1D" => copy(Linear(4), Linear(5), 6, Given(7)),
        "GraphMemcpyNodeSetParams1D" => copy(Linear(1), Linear(2), 3, Given(4)),
        "GraphExecMemcpyNodeSetParams1D" => copy(Linear(2), Linear(3), 4, Given(5)),
        "Memcpy3DPeer" => CopyPeer3D,
        "MemcpyBatch" => CopyBatch,
        "MemcpyWithAttributes" => copy(Linear(0), Linear(1), 2, ANY),
        "Memset" => fill(Linear(0), 2, 1),
        "Memset2D" => fill(Pitched(0), 3, 1),
        "Memset3D" => Fill3D,
        _ => return of_graph(name),
    })
}

/// In the runtime and in the driver alike.
fn of_graph(name: &str) -> Option<Action> {
    Some(match name {
        "GraphAddKernelNode" => KernelNode(4),
        "GraphKernelNodeSetParams" => KernelNode(1),
        "GraphExecKernelNodeSetParams" => KernelNode(2),
        "GraphAddNode" | "GraphNodeSetParams" | "GraphExecNodeSetParams" => AnyNode,
        _ => return None,
    })
}

/// The classes of Kokkos whose `invoke_kernel` starts a functor. A call of that has its class's name.
pub const KOKKOS_INVOKERS: [(&str, Vendor); 2] =
    [("CudaParallelLaunchKernelInvoker", Vendor::Cuda), ("HIPParallelLaunchKernelInvoker", Vendor::Hip)];

/// Named `cu…` or `hip…`.
fn of_driver(name: &str) -> Option<Action> {
    Some(match name {
        "MemAlloc" | "MemAllocFromPool" => Allocate(Space::Global, Extent::Bytes),
        "MemAllocPitch" => Allocate(Space::Global, Extent::Rows),
        "MemAllocManaged" => Allocate(Space::Managed, Extent::Bytes),
        "MemAllocHost" | "MemHostAlloc" => Allocate(Space::Pinned, Extent::Bytes),
        "MemFree" => Free,
        "MemFreeHost" => FreeHost,
        "LaunchKernel" | "ModuleLaunchKernel" | "ExtModuleLaunchKernel" => LaunchFunction(true),
        "LaunchCooperativeKernel" | "ModuleLaunchCooperativeKernel" => LaunchFunction(false),
        "LaunchKernelEx" | "DrvLaunchKernelEx" => LaunchFunctionConfigured,
        "KernelGetFunction" => Alias,
        "ModuleGetFunction" | "LibraryGetKernel" => LookUp,
        "ModuleUnload" | "LibraryUnload" => Unload,
        "MemHostRegister" => Pin,
        "MemHostUnregister" => Unpin,
        "CtxDestroy" | "DevicePrimaryCtxReset" | "DevicePrimaryCtxRelease" => Reset,
        "CtxSynchronize" | "StreamSynchronize" | "EventSynchronize" | "StreamQuery" | "EventQuery" => Wait,
        "Memcpy" | "MemcpyWithAttributes" => copy(Linear(0), Linear(1), 2, ANY),
        "MemcpyPeer" => copy(Linear(0), Linear(2), 4, ON_DEVICE),
        "MemcpyBatch" => CopyBatch,
        "MemcpyHtoD" => copy(Linear(0), Linear(1), 2, TO_DEVICE),
        "MemcpyDtoH" => copy(Linear(0), Linear(1), 2, FROM_DEVICE),
        "MemcpyDtoD" => copy(Linear(0), Linear(1), 2, ON_DEVICE),
        "MemsetD8" => fill(Linear(0), 2, 1),
        "MemsetD16" => fill(Linear(0), 2, 2),
        "MemsetD32" => fill(Linear(0), 2, 4),
        _ => return of_graph(name),
    })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub vendor: Vendor,
    pub action: Action,
}

/// The name as the source has it, without the suffixes that the vendors' macros add.
pub fn written_name(symbol: &str) -> &str {
    let suffixes = ["_ptsz", "_ptds", "_spt", "_v2"];
    suffixes.iter().fold(symbol, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

/// `cudaStreamPerThread` and `hipStreamPerThread`
pub const PER_THREAD_STREAM: u64 = 2;

/// What the null stream stands for in a call of this symbol: itself, or the stream of the calling thread.
pub fn default_stream(symbol: &str) -> u64 {
    if symbol.ends_with("_ptsz") || symbol.ends_with("_spt") { PER_THREAD_STREAM } else { 0 }
}

impl Function {
    /// An asynchronous form has the arguments of the plain one, and then a stream.
    pub fn named(symbol: &str) -> Option<Self> {
        if let Some(&(_, vendor)) = KOKKOS_INVOKERS.iter().find(|(class, _)| *class == symbol) {
            return Some(Self { vendor, action: LaunchFunctor });
        }
        let name = written_name(symbol);
        let name = name.strip_prefix("__").unwrap_or(name);
        let name = name.strip_suffix("Async").unwrap_or(name);
        let (vendor, action) = match (name.strip_prefix("cuda"), name.strip_prefix("hip")) {
            (Some(rest), _) => (Vendor::Cuda, of_runtime(rest)),
            (_, Some(rest)) => (Vendor::Hip, of_runtime(rest).or_else(|| of_driver(rest))),
            _ => (Vendor::Cuda, of_driver(name.strip_prefix("cu")?)),
        };
        Some(Self { vendor, action: action? })
    }

    /// How many arguments the runtime reads.
    pub fn arguments(self) -> usize {
        match self.action {
            Reset | Configure | TakeConfiguration | Announce | Wait => 0,
            Free | FreeHost | Unpin | CopyPeer3D | LaunchFunctor | Unload => 1,
            Allocate(_, Extent::Bytes | Extent::Slices) | Pin | Alias | AnyNode => 2,
            LaunchConfigured | SetAttribute | Fill3D | LookUp => 3,
            Allocate(_, Extent::Rows) | CopyBatch | LaunchFunctionConfigured => 4,
            Launch => 6,
            LaunchFunction(has_extras) => 10 + usize::from(has_extras),
            KernelNode(last) | Copy3D(last) => last + 1,
            Action::Transfer(Transfer { direction: Given(last), .. }) => last + 1,
            Action::Transfer(Transfer { to: Pitched(_), count, .. }) => count + 2,
            Action::Transfer(Transfer { count, .. }) => count + 1,
        }
    }

    /// The argument that gives a copy's direction.
    pub fn direction(self) -> Option<Argument> {
        let Action::Transfer(Transfer { direction: Given(at), .. }) = self.action else { return None };
        Some(at)
    }

    /// Such a call has all its arguments in its frame, and goes to the function that
    /// [`crate::entry::GPU_ROUTE`] returns.
    pub fn may_involve_twin(self) -> bool {
        matches!(self.action, Launch | LaunchConfigured | SetAttribute)
    }

    /// [`crate::entry::GPU_WAITED`] follows such a call.
    pub fn may_wait(self) -> bool {
        matches!(self.action, Wait | Free | FreeHost | Reset | Action::Transfer(_) | Copy3D(_))
    }

    /// Whether the runtime hears of the call after it, with its status. Otherwise it does before.
    pub fn is_followed(self) -> bool {
        matches!(self.action, Allocate(..) | Pin | Alias | LookUp)
    }
}
