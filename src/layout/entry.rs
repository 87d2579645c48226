//! The runtime's entry points, and the header that a unit hands to the first of them.
//!
//! This is the only place that spells their names and signatures. The pass and the MLIR stage emit calls from the
//! [`EntryPoint`] constants, and the runtime expands the same rows into its exported functions. Objects outlive
//! releases, so a row never changes or goes.
//!
//! A row reads `CONSTANT = name(parameters) -> result, caller;`. The symbol is the name after [`PREFIX`]. `caller` says
//! that the runtime uses its own return address, so the call must not become a tail call.

pub const PREFIX: &str = "__typeart_";
/// The initial-exec thread-local that holds the thread's shadow stack and its clock.
pub const THREAD: &str = "__typeart_thread";

/// The type of a parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// 32 bits.
    Int,
    /// 64 bits.
    Word,
    Pointer,
    /// A struct that is returned in two registers.
    TwoWords,
    TwoPointers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub symbol: &'static str,
    pub parameters: &'static [Value],
    pub result: Option<Value>,
    pub uses_caller: bool,
}

/// Hands a macro the rows that a unit's constructors and destructors call.
#[macro_export]
macro_rules! load_time_entry_points {
    ($consumer:path) => {
        $consumer! {
            /// Takes a [`UnitHeader`].
            REGISTER_UNIT = register_unit(header: Pointer);
            UNREGISTER_UNIT = unregister_unit(header: Pointer);
            /// The unit defines `malloc` or `operator new`. It says so before any unit is registered.
            OWN_ALLOCATOR = own_allocator();
            /// The unit calls `operator new`, and the link has given it these forms of `operator delete`, or null. It says
            /// so after all units are registered.
            USES_DELETE = uses_delete(single: Pointer, array: Pointer);
            /// The file of this name was built without instrumentation. `typeart_left_out.h` makes the call.
            LEFT_OUT = left_out(file: Pointer);
            /// `record` is a `Record::Device`, and `handles` has the host's handle of each of its kernels.
            GPU_REGISTER = gpu_register(record: Pointer, handles: Pointer, count: Word);
            GPU_UNREGISTER = gpu_unregister(record: Pointer, handles: Pointer, count: Word);
        }
    };
}

/// Hands a macro all other rows.
#[macro_export]
macro_rules! run_time_entry_points {
    ($consumer:path) => {
        $consumer! {
            /// What `TYPEART_ID_OF` becomes.
            TYPE_OF_SITE = type_of_site(site: Int) -> Int;

            /// Follows an allocation.
            RECORD = record(start: Pointer, size: Word, site: Int), caller;
            /// Takes the place of `malloc(size)` and its [`RECORD`].
            ALLOCATE = allocate(size: Word, site: Int, malloc: Pointer) -> Pointer, caller;
            RECORD_STRING = record_string(text: Pointer, site: Int), caller;
            RECORD_MAPPING = record_mapping(start: Pointer, size: Word, site: Int), caller;
            /// Follows a call of a function that the option `allocator` names.
            RECORD_POOLED = record_pooled(start: Pointer, size: Word, site: Int), caller;
            /// As [`RECORD_POOLED`], for a library's pool that the user has not named. A piece of unknown memory stays unknown,
            /// since that may be a device's.
            RECORD_PIECE = record_piece(start: Pointer, size: Word, site: Int), caller;
            /// A new `Kokkos::View` has these elements, at the end of a block of its own. `label` is a C string.
            RECORD_VIEW = record_view(elements: Pointer, size: Word, site: Int, label: Pointer), caller;
            /// The program's own `malloc`, or if `is_new` its `operator new`, is about to return this block.
            OWN_BLOCK = own_block(start: Pointer, size: Word, is_new: Int);
            /// The optimiser merged the allocations of several sites, and control has now reached this one's.
            RETAG = retag(start: Pointer, site: Int), caller;

            /// Comes before a free.
            FORGET = forget(start: Pointer, site: Int);
            FORGET_POOLED = forget_pooled(start: Pointer, site: Int);
            UNMAP = unmap(start: Pointer, size: Word);
            /// Takes the place of `free(start, second, third)`.
            RELEASE = release(start: Pointer, second: Word, third: Word, site: Int, free: Pointer);

            /// Takes the place of `realloc(start, size)`.
            RESIZE = resize(start: Pointer, size: Word, site: Int, realloc: Pointer) -> Pointer, caller;
            /// Comes before any other reallocation, and returns the block's size and site for the next two.
            HOLD = hold(start: Word, site: Int) -> TwoWords;
            /// Puts the record back if the reallocation has failed.
            RESTORE = restore(result: Pointer, size: Word, start: Word, held_size: Word, held_site: Word);
            RECORD_RESIZED = record_resized(start: Pointer, size: Word, site: Int, held_site: Word), caller;

            /// How many heap blocks this thread has recorded.
            CLOCK = clock() -> Word;
            /// Follows a call that may be a wrapper of an allocator. The top byte of `site` is an `abi::Evidence`, and
            /// `call` leads to the clock before the call and `abi::CLAIM_SIZES` of its arguments.
            CLAIM = claim(address: Pointer, site: Int, call: Pointer), caller;
            /// The same for a call that may have written the block's address to `slot`.
            CLAIM_THROUGH = claim_through(slot: Pointer, site: Int, call: Pointer), caller;
            /// As [`CLAIM`]. The runtime sets the word at `muted` to 1 once the claim has long had no effect, and code
            /// then makes it only if the clock has moved.
            CLAIM_OR_MUTE = claim_or_mute(address: Pointer, site: Int, call: Pointer, muted: Pointer), caller;
            /// As [`CLAIM_OR_MUTE`], for code that makes no test of its own and passes the clock and the sizes by value.
            CLAIM_SIZED = claim_sized(address: Pointer, site: Int, since: Word, a: Word, b: Word, c: Word), caller;
            /// Asks whether a function may give up its tail call to make claims after it. `frame` is the address of the
            /// function's return address, and up to `arguments` bytes above that hold its arguments. The result is 0
            /// for no, and otherwise goes to [`TAIL_LEAVE`] after the call.
            TAIL_ENTER = tail_enter(frame: Pointer, arguments: Word, stack_pointer: Pointer) -> Word;
            TAIL_LEAVE = tail_leave(entered: Word);
            /// Follows a call into a container, at a `Purpose::Owner` site, that has recorded blocks since the clock read
            /// `since`.
            ADOPT = adopt(since: Word, site: Int);
            /// Comes before a placement new.
            PLACE = place(address: Pointer, size: Word, site: Int), caller;
            /// The block's elements end here, and `size` bytes of the C++ library's own follow.
            TRIM = trim(address: Pointer, size: Word);
            /// Follows [`TRIM`] once those bytes are filled. They say that the block has `count` elements.
            TRIM_TO_COUNT = trim_to_count(address: Pointer, count: Word);
            /// A program's own allocator is about to say that this block has `size` bytes.
            SET_BOUNDS = set_bounds(start: Pointer, size: Word);

            /// The program has a pointer of the site's type to this address, and it now goes out of sight. `id` is where
            /// the unit keeps the id of that `Purpose::View` site. The runtime clears it once the site has long told it
            /// nothing, and code need not make the call while it is 0.
            VIEW = view(address: Pointer, id: Pointer);
            /// The same for a pointer that is passed to a function. It is a witness in the checks that follow, up to
            /// [`LENT`].
            LEND = lend(address: Pointer, id: Pointer);
            /// The function has returned. This must follow every [`LEND`] that was made, even if the id has been cleared
            /// since. A null address stands for all, as after an exception.
            LENT = lent(address: Pointer);

            /// The shadow stack seems to lack room for `count` entries. Returns a stack, and the first entry to use.
            STACK_ROOM = stack_room(count: Word) -> TwoPointers;
            /// Reserves `count` entries and returns the first. The addresses up to the first null fill them, with the sites
            /// whose ids follow one another at `ids`. If that is null, `a` is the frame's mark.
            FRAME_OPEN = frame_open(count: Int, ids: Pointer, a: Pointer, b: Pointer, c: Pointer, d: Pointer) -> Pointer;
            /// Fills more entries in the same way, from this one on.
            FRAME_EXTEND = frame_extend(entry: Pointer, ids: Pointer, a: Pointer, b: Pointer, c: Pointer, d: Pointer);
            /// Gives an entry other than the first to a local, whether or not it has been cleared.
            FRAME_FILL = frame_fill(entry: Pointer, id: Pointer, address: Pointer);
            /// Clears the entries of a [`FRAME_OPEN`], and gives them back.
            FRAME_CLOSE = frame_close(first: Pointer, count: Int);
            /// Adds a variable-length array or the result of `alloca` to the innermost frame.
            STACK_PUSH = stack_push(stack: Pointer, start: Pointer, size: Word, site: Int);
            /// Pops what was pushed from `first` on and lies below `bound` on the real stack.
            STACK_POP = stack_pop(stack: Pointer, first: Pointer, bound: Word);
            /// Pops the frames that are gone now that the stack pointer has this value again.
            STACK_UNWIND = stack_unwind(stack_pointer: Pointer);
            /// The thread is about to leave its stack for another.
            STACK_SWITCH = stack_switch();
            /// The personality of instrumented C functions, which have no landing pads to pop their frame in.
            PERSONALITY = personality(version: Int, actions: Int) -> Int;
            /// For code without inline frames. Opens one at the caller's stack pointer, unless that is null, and
            /// returns the height to close with.
            STACK_OPEN = stack_open(stack_pointer: Pointer) -> Word;
            STACK_ADD = stack_add(start: Word, size: Word, site: Int);
            STACK_CLOSE = stack_close(height: Word);

            /// A memref's block starts at `start`, and its elements at `first`.
            RECORD_MEMREF = record_memref(start: Pointer, first: Pointer, size: Word, site: Int), caller;
            FORGET_MEMREF = forget_memref(first: Word, site: Int);
            RECORD_DEVICE = record_device(start: Word, size: Word, site: Int, space: Int), caller;
            FORGET_DEVICE = forget_device(start: Word, site: Int);

            /// Ties Flang's description of a derived type to a site that has the type.
            FORTRAN_TYPE = fortran_type(description: Pointer, site: Int);
            /// A number that changes when the descriptor gets another block, or 0 if it has none.
            FORTRAN_SHAPE = fortran_shape(descriptor: Pointer) -> Word;
            /// Records the descriptor's block, unless its shape is still `earlier`.
            FORTRAN_RECORD = fortran_record(descriptor: Pointer, earlier: Word, site: Int), caller;
            /// Comes before a deallocation.
            FORTRAN_RELEASE = fortran_release(descriptor: Pointer, site: Int);

            /// Comes before a checked call of any API. `abi::frame` gives the frame's form.
            CALL_ENTER = call_enter(frame: Pointer);
            /// Follows it, with its result extended to a word.
            CALL_LEAVE = call_leave(frame: Pointer, result: Word), caller;
            /// The first release has a pair for each API, and its frames do not name one.
            MPI_ENTER = mpi_enter(frame: Pointer);
            MPI_LEAVE = mpi_leave(frame: Pointer, status: Int);
            GPU_ENTER = gpu_enter(frame: Pointer);
            GPU_LEAVE = gpu_leave(frame: Pointer, status: Int), caller;
            OPENCL_ENTER = opencl_enter(frame: Pointer);
            OPENCL_LEAVE = opencl_leave(frame: Pointer, result: Word);

            /// Types the device block of this size that the thread has allocated since its clock read `since`.
            GPU_CLAIM = gpu_claim(since: Word, size: Word, site: Int), caller;
            /// The next launch is passed this address, which comes straight from an allocator.
            GPU_START = gpu_start(address: Pointer);
            /// Follows a call that may have waited for a kernel.
            GPU_WAITED = gpu_waited(status: Int);
            /// For a call that may involve a twin: returns the function to call in place of `function`.
            GPU_ROUTE = gpu_route(frame: Pointer, function: Pointer, default_stream: Word) -> Pointer;
            OPENCL_ROUTE = opencl_route(frame: Pointer, function: Pointer) -> Pointer;
        }
    };
}

macro_rules! constants {
    ($($(#[$doc:meta])* $constant:ident = $name:ident($($parameter:ident: $ty:ident),*)
        $(-> $result:ident)? $(, $caller:ident)?;)*) => {
        $($(#[$doc])*
        pub const $constant: EntryPoint = EntryPoint {
            symbol: concat!("__typeart_", stringify!($name)),
            parameters: &[$(Value::$ty),*],
            result: [$(Some(Value::$result),)? None][0],
            uses_caller: !stringify!($($caller)?).is_empty(),
        };)*
    };
}
load_time_entry_points!(constants);
run_time_entry_points!(constants);

/// What a unit passes to [`REGISTER_UNIT`]. Each field is one word, which an emitter has as a `W`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UnitHeader<W> {
    /// The address of the `Record::Unit`.
    pub record: W,
    /// An array of the addresses of `Record::Type`s. Each comes after the types of its members.
    pub types: W,
    pub type_count: W,
    /// An array of one 32-bit id for each site. The runtime fills it, and the code passes the ids back.
    pub ids: W,
    pub site_count: W,
    /// An array of [`UnitVariable`]s.
    pub variables: W,
    pub variable_count: W,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct UnitVariable<W> {
    /// For a thread-local: a function that returns the address of the calling thread's instance.
    pub address: W,
    /// The position of its site in the unit's record.
    pub site: W,
}

impl<W> UnitHeader<W> {
    /// In the order in which they lie in memory.
    pub fn into_words(self) -> [W; 7] {
        let Self { record, types, type_count, ids, site_count, variables, variable_count } = self;
        [record, types, type_count, ids, site_count, variables, variable_count]
    }
}

impl<W> UnitVariable<W> {
    /// In the order in which they lie in memory.
    pub fn into_words(self) -> [W; 2] {
        [self.address, self.site]
    }
}
