//! The witness stage: hands the runtime the types of pointers, which it weighs against those of allocations.
//!
//! A buffer of an MPI call has its witness in the call's frame. Elsewhere the type is about to be lost:
//!
//! ```c
//! share(pivots, n, MPI_INT);   // a loan: checks inside `share` see that the void* was an int*
//! message.data = pivots;       // a view: the runtime learns that the program keeps ints there
//! ```
//!
//! Neither may hinder the optimiser, so they become code only after it (`emit`). Until then they have these forms:
//!
//! | What | Form | Why |
//! |---|---|---|
//! | a view | an `llvm.assume` | it costs the inliner nothing, and goes away with its pointer |
//! | a loan to another module's function | a note on the argument | the call will stay |
//! | a loan to a function here that passes it on to one | stand-ins around the call | the call may be inlined |
//! | a loan to any other function here | a view, or nothing | no check can follow (`reach`) |
//!
//! A loan of a whole local, or of a whole global struct, that nothing else in the unit sees gets no code, since the variable's entry
//! has the same type.

mod emit;
mod fortran;
mod reach;
mod tail;

use crate::llvm::{Builder, Module, Node, Value};
use crate::memory::heap::Claimed;
use crate::source::marker::{self, Fact, Markers, Sight};
use crate::source::unit::Unit;
use foldhash::{HashMap, HashSet};
use reach::{Reach, Reaches};
use typeart_layout::{Builtin, Purpose, Shape, Site, TypeRef, mpi};

/// The attribute, of a call or of an argument, that has a witness's number.
const NOTE: &str = "typeart-witness";
/// The stand-ins. Each takes the pointer, and the site's id as it was before the call.
const BEGIN_LOAN: &str = "__typeart_pending_begin_loan";
const END_LOAN: &str = "__typeart_pending_end_loan";

enum Pointee {
    Described(Option<Node>),
    Builtin(Builtin),
}

/// A pointer's type at one place. Many are optimised away, so it is described only when code needs its site.
pub struct Witness {
    location: Option<Node>,
    ty: Pointee,
    name: String,
    shape: Shape,
}

impl Witness {
    fn ty(&self, unit: &mut Unit) -> TypeRef {
        match self.ty {
            Pointee::Described(node) => unit.types.layout(node).element,
            Pointee::Builtin(builtin) => TypeRef::Builtin(builtin),
        }
    }

    pub fn site(&self, purpose: Purpose, unit: &mut Unit) -> Site {
        let ty = self.ty(unit);
        let site = Site { ty, shape: self.shape, ..unit.site(purpose, self.location, &self.name) };
        unit.spelled(site)
    }
}

/// The witnesses of MPI's buffers, by the call and the position of the argument.
pub type Arguments = HashMap<(Value, usize), Witness>;

/// The same for the arguments of any other call.
pub type Lent<'a> = HashMap<(Value, usize), &'a Witness>;

/// An argument of a call, and the number of its witness.
pub struct Loan {
    call: Value,
    argument: usize,
    witness: usize,
}

/// The witnesses of a module's views and loans.
#[derive(Default)]
pub struct Witnesses(Vec<Witness>);

impl Witnesses {
    /// Erases the markers of witnesses, so that no other stage has to see through them.
    pub fn read(&mut self, markers: &Markers) -> (Arguments, Vec<Loan>) {
        let (mut arguments, mut loans) = (Arguments::default(), Vec::new());
        for (function, marker) in markers.all() {
            let Fact::Witness { sight, shape } = &marker.fact else { continue };
            for marked in function.direct_calls().collect::<Vec<_>>() {
                let witness = Witness {
                    location: marked.location(),
                    ty: Pointee::Described(marker.first_type()),
                    name: marker::text(marked),
                    shape: *shape,
                };
                let place = marked.users().find(|&user| user.is_call() && markers.of(user).is_none());
                let place =
                    place.and_then(|call| Some((call, call.arguments().position(|it| it == marked)?)));
                place.inspect(|(call, _)| call.keep_apart());
                match (sight, place) {
                    // The address goes into a datatype, and the call that uses it may pass `MPI_BOTTOM`.
                    (Sight::Argument, Some((call, 0))) if takes_address(call) => {
                        self.view(&Builder::before(marked), markers.look_through(marked), witness)
                    }
                    (Sight::Argument, _) => arguments.extend(place.map(|place| (place, witness))),
                    (Sight::Lend, Some((call, argument))) => {
                        loans.push(Loan { call, argument, witness: self.add(witness) })
                    }
                    _ if tail::is_own_result(marked.operand(0), markers) => {}
                    _ => self.view(&Builder::before(marked), markers.look_through(marked), witness),
                }
                marked.replace_uses_with(marked.operand(0));
                marked.erase();
            }
        }
        (arguments, loans)
    }

    pub fn of_loans(&self, loans: &[Loan]) -> Lent<'_> {
        loans.iter().map(|loan| ((loan.call, loan.argument), &self.0[loan.witness])).collect()
    }

    fn add(&mut self, witness: Witness) -> usize {
        self.0.push(witness);
        self.0.len() - 1
    }

    /// Says that the program has a pointer of the witness's type here.
    fn view(&mut self, builder: &Builder, pointer: Value, witness: Witness) {
        tag_view(builder, pointer, self.add(witness));
    }

    /// In `p = (int*)xmalloc(n * sizeof(int))` the claim says all that the view would.
    pub fn drop_views(&self, claimed: &Claimed, unit: &mut Unit) {
        // In the order of the witnesses, since describing a type adds to the unit.
        let views = claimed.iter().flat_map(|(call, &ty)| call.users().map(move |user| (user, ty)));
        let views = views.filter(|(user, _)| user.calls("llvm.assume"));
        let mut views: Vec<_> =
            views.filter_map(|(view, ty)| Some((emit::number(&view.note(NOTE)?)?, view, ty))).collect();
        views.sort_by_key(|&(witness, ..)| witness);
        for (witness, view, ty) in views {
            if self.0[witness].shape == Shape::Presumed && self.0[witness].ty(unit) == ty {
                view.erase();
            }
        }
    }

    /// `checked` has the calls that the call stage sees to.
    pub fn lend(&self, loans: &[Loan], checked: &HashSet<Value>, markers: &Markers, unit: &mut Unit) {
        let mut reaches = Reaches::new(markers);
        for &Loan { call, argument, witness } in loans.iter().filter(|loan| !checked.contains(&loan.call)) {
            let (reach, pointer) = (reaches.of_argument(call, argument), call.operand(argument));
            let is_defined = call.callee().is_some_and(|callee| !callee.is_declaration());
            if reach == Reach::Outside && is_defined && !tail::may_become_tail_call(call) {
                self.surround(call, pointer, witness, unit);
                continue;
            }
            if reach == Reach::Outside {
                call.set_argument_note(argument, NOTE, &witness.to_string());
            }
            // The note is lost if the call is inlined, as an indirect one may be too.
            if reach != Reach::Nowhere && (is_defined || call.callee().is_none()) {
                tag_view(&Builder::before(call), pointer, witness);
            }
        }
    }

    fn surround(&self, call: Value, pointer: Value, witness: usize, unit: &mut Unit) {
        let (before, site) = (Builder::before(call), self.0[witness].site(Purpose::View, unit));
        let id = unit.id(&before, &site);
        for (builder, name) in [(before, BEGIN_LOAN), (Builder::after(call), END_LOAN)] {
            let stand_in = builder.call(name, builder.module.void(), &[pointer, id]);
            stand_in.called_value().only_takes_notes();
            stand_in.set_note(NOTE, &witness.to_string());
            stand_in.set_note("call-inline-cost", "0");
        }
    }
}

fn takes_address(call: Value) -> bool {
    let function = call.callee().and_then(|callee| mpi::Function::named(&callee.name()));
    function.is_some_and(|function| function.action == mpi::Action::GetAddress)
}

fn tag_view(builder: &Builder, pointer: Value, witness: usize) {
    builder.mention(pointer).iter().for_each(|call| call.set_note(NOTE, &witness.to_string()));
}

/// Removes the stand-ins that are left. The other forms change no behaviour.
pub fn erase(module: Module) {
    for stand_in in [BEGIN_LOAN, END_LOAN].into_iter().filter_map(|name| module.function(name)) {
        stand_in.direct_calls().collect::<Vec<_>>().into_iter().for_each(Value::erase);
        stand_in.delete();
    }
}
