//! What an API may ask the call stage for. Planning changes nothing in the module.

use crate::llvm::{Module, Value};
use crate::memory::fortran::section::Section;
use crate::source::declared::DeclaredCall;
use crate::source::marker::Markers;
use crate::source::unit::Unit;
use crate::witness::{Arguments, Lent};
use foldhash::HashSet;
use std::rc::Rc;
use typeart_layout::api::Linked;
use typeart_layout::call::Api;
use typeart_layout::entry::EntryPoint;
use typeart_layout::{Purpose, Site};
use typeart_options::Options;

/// A library that the runtime calls but does not link. Each frame leads to a table of its addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library {
    pub api: Api,
    /// Names the table in the IR.
    pub name: &'static str,
    /// What comes before each of `symbols`, where several vendors have the same functions.
    pub prefix: &'static str,
    /// One in lower case is a variable, and the others are functions.
    pub symbols: &'static [&'static str],
}

/// A value that the stage hands to the runtime.
pub enum Operand {
    Value(Value),
    /// An integer, extended to a word.
    Integer {
        value: Value,
        is_signed: bool,
    },
    /// 0 if these floats all are, and otherwise 1.
    IsNonZero(Vec<Value>),
    /// The address so many bytes after this one.
    Offset(Value, u64),
    /// The pointer that is at this address.
    PointerAt(Value),
    /// The one after that.
    PointerAfter(Value),
    /// The 32-bit integer that is at this address.
    IntAt(Value),
    /// The address after a Fortran section.
    EndOf(Section),
    /// The id that the runtime gives to this site.
    Site(Site),
}

/// Lets the runtime choose the function that a call goes to, so that it can launch a kernel's twin.
pub struct Route {
    /// Takes the frame, the function that the program calls, and then `extra`.
    pub entry: EntryPoint,
    pub extra: Option<Value>,
}

/// How one call is checked.
pub struct Check {
    pub library: Library,
    pub call: Value,
    /// Its name is the function's, by which the runtime finds the row.
    pub site: Site,
    /// How many of the call's arguments go into the frame, from the first on.
    pub arguments: usize,
    /// The API's own bits of the frame's `SHAPE` word.
    pub flags: u64,
    /// Further words of the frame, by their index. One may replace an argument.
    pub words: Vec<(usize, Operand)>,
    /// Whether the runtime sees the frame before the call.
    pub enters: bool,
    /// If it sees the frame after the call: the result that it gets with it.
    pub result: Option<Operand>,
    pub route: Option<Route>,
    /// A declared function has a table of its own, in place of the library's.
    pub declared: Option<Rc<Linked>>,
}

impl Check {
    /// The plain check: the runtime sees all the arguments before the call.
    pub fn new(library: Library, call: Value, name: &str, unit: &mut Unit) -> Self {
        Self {
            library,
            call,
            site: unit.site(Purpose::Call, call.location(), name),
            arguments: call.arguments().count(),
            flags: 0,
            words: Vec::new(),
            enters: true,
            result: None,
            route: None,
            declared: None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Side {
    Before,
    After,
}

/// One value for the runtime, beside a call. It needs no frame.
pub struct Notice {
    pub call: Value,
    pub side: Side,
    pub entry: EntryPoint,
    pub operand: Operand,
}

/// The lists are in the module's order, which keeps objects reproducible.
#[derive(Default)]
pub struct Plan {
    pub checks: Vec<Check>,
    pub notices: Vec<Notice>,
    /// The calls and functions whose blocks the checks record, and which the heap stage so leaves alone.
    pub handled: HashSet<Value>,
}

impl Plan {
    /// The calls that get a check, or need none. A function that the user has declared may lead to further checks.
    pub fn calls(&self) -> HashSet<Value> {
        let is_last = |check: &&Check| {
            check.declared.as_ref().is_none_or(|it| it.declaration.library.may_have_namesakes())
        };
        self.checks
            .iter()
            .filter(is_last)
            .map(|check| check.call)
            .chain(self.handled.iter().copied())
            .collect()
    }
}

/// What an API reads, and the plan that it adds to.
pub struct Planner<'a> {
    pub module: Module,
    pub markers: &'a Markers,
    pub witnesses: &'a Arguments,
    pub lent: &'a Lent<'a>,
    pub declared: &'a [DeclaredCall],
    pub options: &'a Options,
    pub unit: &'a mut Unit,
    pub plan: Plan,
}

/// The direct calls of the functions whose names start so.
pub fn calls_with_prefix(module: Module, prefix: &str) -> impl Iterator<Item = Value> {
    module.functions().filter(move |callee| callee.is_named(prefix)).flat_map(Value::direct_calls)
}

/// Whether each argument is a pointer, an `int` or a `long`.
pub fn takes_words(call: Value) -> bool {
    call.arguments()
        .all(|value| value.ty().is_pointer() || matches!(value.ty().integer_bits(), Some(32 | 64)))
}
