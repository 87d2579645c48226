//! Holds the two sides of one call against each other: they must lie apart, and describe the same data.

use super::amount::{Data, Use, data_of, run_of};
use super::{Call, datatype};
use crate::matcher;
use crate::memory::Block;
use crate::report;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::mpi::Symbol::PMPI_Type_f2c;
use typeart_layout::mpi::{Access, Action, Amount, Argument, Buffer, Role, Target};

/// For two buffers whose extents overlap.
#[cold]
pub fn check_apart(call: &Call, read: &Buffer, written: &Buffer) -> Option<()> {
    // A packed buffer is used from its position on. A one-sided call reads its origin before it writes its result.
    if read.datatype.is_none()
        || written.datatype.is_none()
        || matches!(call.row.function.role, Role::Target(_))
    {
        return None;
    }
    let (read, written) = (Use::new(call, read)?, Use::new(call, written)?);
    let (from, to) = (read.placed()?, written.placed()?);
    let block = Block::around(run_of(&to).span().0 as usize);
    matcher::overlap(run_of(&from), run_of(&to)).then(|| {
        report::emit(
            Kind::BufferOverlap,
            Severity::Error,
            report::Subject::from(call.origin()).with(block),
            || {
                let advice = match call.row.function.action {
                    Action::Collective(_) => "; MPI_IN_PLACE is the way to use one buffer",
                    _ => "",
                };
                let message = format!("the send and the receive buffer of {} overlap{advice}", call.name());
                (message, block.iter().map(report::allocation).collect())
            },
        )
    })
}

/// A count and a datatype.
type Half = (Option<Argument>, Argument);

fn half_of(buffer: &Buffer) -> Option<Half> {
    match buffer.amount {
        Amount::Count(count) | Amount::Each(count) => Some((Some(count), buffer.datatype?)),
        _ => None,
    }
}

#[inline(always)]
fn are_alike(call: &Call, a: Option<Half>, b: Option<Half>) -> bool {
    let words = |(count, datatype): Half| (count.map(|it| call.count(it)), call.argument(datatype) as u32);
    a.is_some() && a.map(words) == b.map(words)
}

#[inline(always)]
pub fn check_halves(call: &Call) {
    let function = call.row.function;
    match (function.action, function.role) {
        (Action::Collective([sent, received]), Role::Collective { reduction: None, .. })
            if !are_alike(call, half_of(sent), half_of(received)) =>
        {
            check_own_share(call, sent, received);
        }
        (_, Role::Target(Target { count: count @ Some(_), datatype, .. })) => {
            let differs = |buffer: &&Buffer| !are_alike(call, half_of(buffer), Some((count, datatype)));
            function
                .buffers()
                .iter()
                .filter(differs)
                .for_each(|origin| _ = check_target(call, origin, (count, datatype)));
        }
        _ => {}
    }
}

/// What a rank sends to itself.
#[inline(never)]
fn check_own_share(call: &Call, sent: &Buffer, received: &Buffer) -> Option<()> {
    let (sent, received) = (Use::new(call, sent)?, Use::new(call, received)?);
    let communicator = sent.communicator().filter(|it| it.is_inter() == Some(false))?;
    let own = usize::try_from(communicator.rank()?).ok()?;
    let share = |it: Use| {
        it.peers()?;
        data_of(it.datatype(own)?, 0, Some(it.count_for(own)).filter(|&count| count >= 0)?)
    };
    compare(call, &share(sent)?, &share(received)?, true, ["sends itself", "receives"]);
    Some(())
}

#[inline(never)]
fn check_target(call: &Call, origin: &Buffer, (count, datatype): Half) -> Option<()> {
    let origin = Use::new(call, origin)?;
    let counts = [origin.count_for(0), call.count(count?)];
    let here =
        data_of(origin.datatype(0)?, 0, counts[0]).filter(|_| counts.iter().all(|&count| count >= 0))?;
    let there = data_of(datatype::of(call.library, call.handle(datatype, PMPI_Type_f2c))?, 0, counts[1])?;
    match origin.buffer.access {
        Access::Read => compare(call, &here, &there, false, ["takes from its origin", "its target is"]),
        _ => compare(call, &there, &here, false, ["takes from its target", "its buffer is"]),
    }
    Some(())
}

/// Unless it `must_fill` the second, the first may be shorter.
fn compare(call: &Call, from: &Data, to: &Data, must_fill: bool, [gives, takes]: [&str; 2]) {
    let [(sent, length), (received, room)] =
        [from, to].map(|it| (&it.item.sequence().signature, run_of(it).size() as u64));
    let difference = sent.difference(received, length.min(room));
    let (kind, severity) = match difference {
        _ if length > room || (must_fill && length < room) => (Kind::TypeMismatch, Severity::Error),
        Some(difference) if difference.is_sign => (Kind::Signedness, Severity::Warning),
        Some(_) => (Kind::TypeMismatch, Severity::Error),
        None => return,
    };
    report::emit(kind, severity, call.origin(), || {
        let (sent, received) = (sent.describe(length), received.describe(room));
        let remark = difference.map(|it| it.remark()).unwrap_or_default();
        (format!("{} {gives} {sent}, but {takes} {received}{remark}", call.name()), Vec::new())
    });
}
