//! Checks the arguments that describe a call's data: counts, and the arrays of counts, displacements, datatypes, requests
//! and statuses.

use super::Call;
use super::amount::{Extent, Use};
use super::library::integer_at;
use super::usual::has_room;
use crate::matcher::{self, Class, Fault, Layout, Rules, Run, Scalar};
use crate::memory::{Block, heap};
use crate::report;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::mpi::{Amount, Argument, Array, Element};

static INT: Layout = Layout::scalar(Scalar { class: Class::Integer, size: 4, name: "int" });
static WIDE: Layout = Layout::scalar(Scalar { class: Class::Address, size: 8, name: "a 64-bit integer" });
static BYTE: Layout = Layout::bytes(1);
/// The least that any MPI has for a status in Fortran.
const FORTRAN_STATUS_BYTES: usize = 20;

fn noun(element: Element) -> &'static str {
    match element {
        Element::Int => "integer",
        Element::Count => "count",
        Element::Displacement | Element::Address => "displacement",
        Element::Datatype => "datatype",
        Element::Request => "request",
        Element::Status => "status",
    }
}

#[inline(always)]
fn is_wide(call: &Call, element: Element) -> bool {
    element == Element::Address || (element != Element::Int && call.row.function.large)
}

/// Whether the array has so many elements.
#[inline(always)]
fn fits(call: &Call, array: Argument, element: Element, length: i64, rules: Rules) -> bool {
    let (address, abi) = (call.argument(array), call.library.abi);
    let bytes =
        |size: usize| Run { offset: 0, count: length.saturating_mul(size as i64), stride: 1, item: &BYTE };
    let run = match element {
        _ if length <= 0 => return true,
        // Fortran's `MPI_STATUSES_IGNORE` is one status in a COMMON block, or part of that.
        Element::Status if call.is_fortran() && is_ignored_by_fortran(address) => return true,
        Element::Status if call.is_fortran() => bytes(FORTRAN_STATUS_BYTES),
        Element::Status if address == 0 || address as i64 == abi.status_ignore => return true,
        Element::Status => bytes(abi.status_bytes),
        Element::Datatype | Element::Request => bytes(call.handle_bytes()),
        _ if is_wide(call, element) => Run { offset: 0, count: length, stride: 8, item: &WIDE },
        _ => Run { offset: 0, count: length, stride: 4, item: &INT },
    };
    // Fortran's integers may be of any width. Its binding hands the arrays on to C, where their types are checked.
    let rules = Rules { only_bounds: call.is_fortran(), ..rules };
    let is_known = match run.stride {
        1 => has_room(address, run.count as usize),
        _ => matcher::known_match(address, None, run, rules).is_some(),
    };
    is_known || judge(call, address, element, length, run, rules)
}

#[cold]
fn is_ignored_by_fortran(address: usize) -> bool {
    let is_mpis =
        |name: &str| name.get(..3).is_some_and(|it| it.eq_ignore_ascii_case("mpi")) || name.is_empty();
    Block::find(address).is_none_or(|it| !it.is_on_heap() && is_mpis(it.origin().name))
}

/// The array's own pointer is no witness, since the prototype forces its type. So only the known mistake counts as a
/// wrong type: integers of another width.
#[inline(never)]
fn judge(call: &Call, address: usize, element: Element, length: i64, run: Run, rules: Rules) -> bool {
    let mut verdict = matcher::check(address, run, rules);
    let holds_integers = |block: Block| {
        Scalar::of(block.ty)
            .is_some_and(|it| matches!(it.class, Class::Signed | Class::Unsigned | Class::Integer))
    };
    if matches!(verdict.fault, Some(Fault::Mismatch(_))) && !verdict.block.is_some_and(holds_integers) {
        verdict = matcher::check(address, run, Rules { only_bounds: true, ..rules });
    }
    if call.is_converted() && !matches!(verdict.fault, Some(Fault::Mismatch(_))) {
        return !verdict.is_error();
    }
    let action = || {
        let plural = if length == 1 {
            ""
        } else if element == Element::Status {
            "es"
        } else {
            "s"
        };
        format!("{} uses {length} {}{plural}", call.name(), noun(element))
    };
    if let Some(freed) = verdict.block.is_none().then(|| heap::freed_at(address)).flatten() {
        report::use_after_free(call.origin(), freed, action);
        return false;
    }
    let noun = if length == 1 { "its argument" } else { "the array" };
    report::fault_in(noun, call.origin(), &verdict, || (action(), Vec::new()));
    !verdict.is_error()
}

#[cold]
fn report_count(call: &Call, block: Option<Block>, problem: impl FnOnce() -> String) {
    if call.is_converted() {
        return;
    }
    report::emit(Kind::BadCount, Severity::Error, report::Subject::from(call.origin()).with(block), || {
        (format!("{} {}", call.name(), problem()), block.iter().map(report::allocation).collect())
    });
}

#[cold]
fn report_negative(call: &Call, block: Option<Block>, count: i64, index: Option<usize>) {
    let place = || {
        index.map_or(String::new(), |index| format!(" at index {}", index + usize::from(call.is_fortran())))
    };
    report_count(call, block, || format!("has the negative count {count}{}", place()));
}

/// Checks those that the row lists, and the place for a new request.
#[inline(always)]
pub fn check(call: &Call) {
    let (function, rules) = (call.row.function, Rules::chosen());
    if let Some(request) = function.request.and(function.requests(call.arguments.len())) {
        fits(call, request, Element::Request, 1, rules);
    }
    if let Some(status) = function.status().filter(|&at| at < call.arguments.len()) {
        fits(call, status, Element::Status, 1, rules);
    }
    for &count in function.counts {
        if let count @ ..0 = call.count(count) {
            report_negative(call, None, count, None);
        }
    }
    for &Array { address, element, length } in function.arrays {
        let length = if let Some(length) = length { call.integer(length) } else { 1 };
        if fits(call, address, element, length, rules) && element == Element::Count {
            // SAFETY: MPI is about to read the same elements.
            let count =
                |index| (index, unsafe { integer_at(call.argument(address) as i64, index, function.large) });
            if let Some((index, count)) = (0..length.max(0) as usize).map(count).find(|it| it.1 < 0) {
                report_negative(call, None, count, Some(index));
            }
        }
    }
}

/// Whether the arrays that describe a buffer can be read.
pub fn of_buffer_fit(it: Use, rules: Rules) -> bool {
    let all_fit = |arrays: &[(Argument, Element)], slots: Option<i64>| {
        slots.is_some_and(|slots| {
            arrays.iter().all(|&(array, element)| fits(it.call, array, element, slots, rules))
        })
    };
    let slots = || it.peers().map(|peers| peers.slots as i64);
    match (it.buffer.amount, it.buffer.datatype) {
        (Amount::Varying(counts), _) => {
            all_fit(&[(counts, Element::Count), (counts + 1, Element::Displacement)], slots())
        }
        (Amount::Typed(counts), Some(datatypes)) => {
            let displacement = if it.is_neighbourhood() { Element::Address } else { Element::Displacement };
            all_fit(
                &[(counts, Element::Count), (counts + 1, displacement), (datatypes, Element::Datatype)],
                slots(),
            )
        }
        (Amount::Total { count, varying: true } | Amount::Share { count, varying: true }, _) => {
            all_fit(&[(count, Element::Count)], it.communicator().and_then(|it| it.size()))
        }
        _ => true,
    }
}

/// Whether no count of a buffer is negative, and no displacement has wrapped.
pub fn has_sound_counts(it: Use, extent: Extent) -> bool {
    let block = || Block::around(it.address());
    let peers = match extent {
        Extent::Row(count @ ..0, _) => {
            report_negative(it.call, block(), count, None);
            return false;
        }
        Extent::Row(..) => return true,
        Extent::Slots(peers) => peers,
    };
    let mut end_before = 0;
    for slot in peers.present() {
        let (count, displacement) = (it.count_for(slot), it.displacement(slot));
        if count < 0 {
            report_negative(it.call, block(), count, Some(slot));
            return false;
        }
        if count > 0 && displacement < 0 && has_wrapped(it, displacement, end_before, block()) {
            let meant = displacement as u32;
            report_count(it.call, block(), || {
                format!(
                    "has the displacement {displacement} for rank {slot}, which has wrapped around from {meant}"
                )
            });
            return false;
        }
        end_before = displacement.saturating_add(count);
    }
    true
}

/// A displacement may be negative. But if it is read as unsigned, a wrapped one follows the slot before it, or is the
/// only reading that stays in the block.
#[cold]
fn has_wrapped(it: Use, displacement: i64, end_before: i64, block: Option<Block>) -> bool {
    let unit =
        if let Amount::Typed(_) = it.buffer.amount { 1 } else { it.datatype(0).map_or(0, |it| it.extent) };
    let is_inside = |displacement: i64| {
        let address = it.address().wrapping_add_signed(displacement.saturating_mul(unit) as isize);
        block.is_some_and(|block| block.bounds().contains(&address))
    };
    let meant = i64::from(displacement as u32);
    i32::try_from(displacement).is_ok()
        && (meant == end_before || (is_inside(meant) && !is_inside(displacement)))
}
