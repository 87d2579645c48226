//! Tells what a container allocates and frees by the user's call that led there, as in `weights.resize(n)`.
//!
//! Before the optimiser, two *beacons* go around each such call. A beacon is an `llvm.sideeffect` with a note. It weighs
//! nothing in inlining, and no call moves past it. So afterwards, what lies between two beacons belongs to that call:
//!
//! | What is left there | Gets | Costs |
//! |---|---|---|
//! | an allocation, a claim or a free that was inlined | a site at the user's position | nothing |
//! | a call that may allocate | `ADOPT` after it, if the clock has moved | a comparison |
//! | a call that may free | the site's id in the shadow stack while it runs | two stores |

use super::allocators::Row;
use super::flow::Flow;
use super::pending::read_clock;
use super::tail;
use crate::llvm::{Block, Builder, Module, Node, Opcode, Predicate, Value};
use crate::source::marker::Markers;
use crate::source::naming;
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use std::cell::LazyCell;
use std::collections::hash_map::Entry;
use typeart_layout::abi::FREEING_CALL_OFFSET;
use typeart_layout::{CONTAINER_NAMESPACES, Purpose, Site, entry, is_in_container};

const BEACON: &str = "llvm.sideeffect";
/// A beacon's note is the number of the call that starts there, or [`END`].
const NOTE: &str = "typeart-owner";
const END: &str = "end";

/// How the names of the classes start that hold no array which a program would pass to a check.
const WITHOUT_ARRAYS: &[&str] =
    &["_", "basic_", "forward_list<", "function<", "list<", "map<", "multi", "set<", "unordered_"];
/// How those of the functions outside classes start that make something for their caller.
const MAKERS: &[&str] = &["make_", "allocate_", "create_mirror"];
/// And of those that give their first argument a new array.
const RESIZERS: &[&str] = &["resize<", "realloc<"];

/// Whether a mangled name is in one of [`CONTAINER_NAMESPACES`].
fn is_library(symbol: &str) -> bool {
    let Some(name) = symbol.strip_prefix("_Z") else { return false };
    let name = name.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']);
    let letters = name.trim_start_matches(|c: char| c.is_ascii_digit());
    let outermost = name[..name.len() - letters.len()].parse().ok().and_then(|length| letters.get(..length));
    name.starts_with('S') || outermost.is_some_and(|it| CONTAINER_NAMESPACES.contains(&it))
}

/// The library's functions that lead to one that `is_seed`, and those among the seeds.
fn leading_to(module: Module, is_seed: impl Fn(&str) -> bool) -> HashSet<Value> {
    let mut pending: Vec<_> = module.functions().filter(|it| is_seed(&it.name())).collect();
    let mut reached: HashSet<_> = pending.iter().copied().filter(|it| is_library(&it.name())).collect();
    while let Some(function) = pending.pop() {
        let callers = function.direct_calls().map(Value::function);
        pending.extend(callers.filter(|&caller| is_library(&caller.name()) && reached.insert(caller)));
    }
    reached
}

fn allocates(symbol: &str) -> bool {
    symbol.starts_with("_Zn")
        || ["malloc", "calloc", "aligned_alloc", "posix_memalign"].contains(&symbol)
        || symbol.contains("8allocate")
        || symbol == entry::RECORD_PIECE.symbol
}

fn frees(symbol: &str) -> bool {
    symbol.starts_with("_Zd") || symbol == "free" || symbol.contains("10deallocate")
}

/// Whether the first argument of the function is an object that may hold an array.
fn fills_first_argument(function: Value) -> bool {
    let Some(facts) = function.subprogram().map(Node::facts) else { return false };
    let starts = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let class = facts.scope.map(Node::facts).filter(naming::is_record);
    function.parameters().next().is_some_and(|first| match class {
        Some(class) => first.ty().is_pointer() && !starts(&class.name.get(), WITHOUT_ARRAYS),
        None if first.holds_result() => starts(&facts.name.get(), MAKERS),
        None => first.ty().is_pointer() && starts(&facts.name.get(), RESIZERS),
    })
}

/// The name of an object, or for a temporary that of the one which it is assigned to.
fn name_of(object: Value, flow: &Flow, markers: &Markers) -> Option<String> {
    let assigned = |object: Value| {
        let is_assignment = |user: &Value| {
            let name = user.callee().and_then(Value::subprogram).map(|it| it.facts().name.get());
            name.is_some_and(|name| name.starts_with("operator=")) && user.arguments().nth(1) == Some(object)
        };
        flow.object_name_at(object.users().find(is_assignment)?.operand(0))
    };
    let object = markers.look_through(object);
    flow.object_name_at(object).or_else(|| {
        let marked = object.is_alloca().then(|| object.users().filter(|&it| markers.of(it).is_some()))?;
        marked.chain([object]).find_map(assigned)
    })
}

#[derive(Default)]
pub struct Owners {
    /// The position and the name of each call that has beacons.
    calls: Vec<(Node, String)>,
    /// By symbol, since the optimiser may replace a function.
    allocating: HashSet<String>,
    freeing: HashSet<String>,
    /// After the optimiser: the calls between beacons, in the module's order, and the number of each one's owner.
    owned: Vec<Value>,
    numbers: HashMap<Value, usize>,
}

impl Owners {
    /// Before the optimiser.
    pub fn mark(&mut self, module: Module, markers: &Markers) {
        let (allocating, freeing) = (leading_to(module, allocates), leading_to(module, frees));
        let entrances = allocating.union(&freeing).copied().filter(|&it| fills_first_argument(it));
        let calls: HashSet<_> = entrances.flat_map(Value::direct_calls).collect();
        let callers: HashSet<_> = calls.iter().map(|call| call.function()).collect();
        for function in module.functions().filter(|it| callers.contains(it) && !is_library(&it.name())) {
            let flow = LazyCell::new(|| Flow::new(function, markers));
            for call in function.instructions().filter(|it| calls.contains(it)).collect::<Vec<_>>() {
                let Some(place) =
                    call.location().filter(|it| it.facts().line != 0 && !call.must_be_tail_call())
                else {
                    continue;
                };
                let notes = [self.calls.len().to_string(), END.into()];
                self.calls.push((place, name_of(call.operand(0), &flow, markers).unwrap_or_default()));
                for (builder, note) in [Builder::before(call), Builder::after(call)].iter().zip(notes) {
                    builder.call(BEACON, module.void(), &[]).set_note(NOTE, &note);
                }
            }
        }
        [self.allocating, self.freeing] =
            [allocating, freeing].map(|all| all.into_iter().map(|it| it.name().into()).collect());
    }

    /// Goes through a block that `owner` enters, and returns the owner that leaves it.
    fn walk(&mut self, block: Block, mut owner: Option<usize>) -> Option<usize> {
        for instruction in block.instructions() {
            if instruction.is(Opcode::LLVMLandingPad) {
                owner = None;
            } else if instruction.is_call() {
                match (instruction.note(NOTE), owner) {
                    (Some(note), _) => owner = note.parse().ok().filter(|&number| number < self.calls.len()),
                    (None, Some(owner)) => _ = self.numbers.insert(instruction, owner),
                    (None, None) => _ = self.numbers.remove(&instruction),
                }
            }
        }
        owner
    }

    /// After the optimiser. A block that the calls of two owners share has none.
    pub fn find(&mut self, module: Module) {
        let functions: HashSet<_> = beacons(module).into_iter().map(Value::function).collect();
        for function in module.functions().filter(|it| functions.contains(it)) {
            let mut pending: Vec<_> = function.blocks().take(1).map(|entry| (entry, None)).collect();
            let mut entered = HashMap::default();
            while let Some((block, owner)) = pending.pop() {
                let owner = match entered.entry(block) {
                    Entry::Vacant(first) => *first.insert(owner),
                    Entry::Occupied(known) if known.get().is_none() || *known.get() == owner => continue,
                    Entry::Occupied(mut known) => known.insert(None).and(None),
                };
                let owner = self.walk(block, owner);
                pending.extend(block.successors().map(|next| (next, owner)));
            }
            self.owned.extend(function.instructions().filter(|it| self.numbers.contains_key(it)));
        }
        erase_beacons(module);
    }

    fn site(&self, call: Value, purpose: Purpose, unit: &mut Unit) -> Option<Site> {
        let (place, name) = &self.calls[*self.numbers.get(&call)?];
        Some(unit.site(purpose, Some(*place), name))
    }

    /// The site of a call, moved to its owner's position if it is in a container.
    pub fn tell(&self, call: Value, site: Site, unit: &mut Unit) -> Site {
        let is_inside = matches!(site.purpose, Purpose::Heap | Purpose::Wrapper | Purpose::Free)
            && is_in_container(unit.record.text(site.function));
        match is_inside.then(|| self.site(call, site.purpose, unit)).flatten() {
            Some(Site { file, function, line, column, name, .. }) => {
                Site { file, function, line, column, name, ..site }
            }
            None => site,
        }
    }

    /// The same for an argument of the runtime that is a site's id, perhaps with a claim's evidence in it.
    fn told_id(&self, call: Value, id: Value, unit: &mut Unit) -> Option<Value> {
        if id.is(Opcode::LLVMOr) && id.operand(1).is_constant() && id.operand(0).is(Opcode::LLVMLoad) {
            return Some(Builder::before(call).or(self.told_id(call, id.operand(0), unit)?, id.operand(1)));
        }
        let site = unit.site_of_id(id)?;
        let told = self.tell(call, site.clone(), unit);
        (told != site).then(|| unit.id(&Builder::before(call), &told))
    }

    fn surround(&self, call: Value, may_allocate: bool, may_free: bool, unit: &mut Unit) {
        let Some(site) = self.site(call, Purpose::Owner, unit) else { return };
        let module = call.function().module();
        if tail::is_before_return(call) {
            tail::keep(call, module.int(1).constant(1));
        }
        let (before, next) = (Builder::before(call), Builder::point_after(call));
        if may_free {
            let stack = before.load(module.pointer(), before.thread_state());
            let slot = before.offset(stack, FREEING_CALL_OFFSET);
            before.store_volatile(unit.id(&before, &site), slot);
            Builder::before(next).store_volatile(module.int(32).zero(), slot);
        }
        if may_allocate {
            let (since, after) = (read_clock(&before), Builder::before(next));
            let builder =
                Builder::unlikely(after.compare(Predicate::LLVMIntNE, read_clock(&after), since), next);
            builder.call_runtime(entry::ADOPT, &[since, unit.id(&builder, &site)]);
        }
    }

    /// Deals with all owned calls but those of allocators, whose sites go through [`Self::tell`].
    pub fn emit(&self, unit: &mut Unit) {
        // Splitting a block moves all that follows, so the last split comes first.
        for &call in self.owned.iter().rev().filter(|&&call| Row::of(call).is_none()) {
            let symbol = call.callee().map(Value::name).unwrap_or_default();
            let (may_allocate, may_free) =
                (self.allocating.contains(&*symbol), self.freeing.contains(&*symbol));
            if symbol.starts_with(entry::PREFIX) {
                for (index, argument) in call.arguments().enumerate() {
                    self.told_id(call, argument, unit).inspect(|&id| call.set_operand(index, id));
                }
            } else if may_allocate || may_free {
                self.surround(call, may_allocate, may_free, unit);
            }
        }
    }
}

fn beacons(module: Module) -> Vec<Value> {
    let calls = module.function(BEACON).into_iter().flat_map(Value::direct_calls);
    calls.filter(|call| call.note(NOTE).is_some()).collect()
}

pub fn erase_beacons(module: Module) {
    beacons(module).into_iter().for_each(Value::erase);
}
