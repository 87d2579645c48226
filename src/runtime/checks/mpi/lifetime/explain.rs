//! Puts into words what has happened to a pending buffer.

use super::super::Call;
use super::loans::{Problem, Term};
use crate::memory::{Block, heap, stack};
use crate::model::SiteId;
use crate::report::{self, Subject, Trace};
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::is_in_container;

fn message(trace: &Trace, term: Term, event: &str) -> String {
    match (term, trace.site.name) {
        (Term::Window, name) => format!("the memory of {name} {event} while its window has it"),
        (Term::Epoch, name) => format!("the buffer of {name} {event} before its window is synchronised"),
        (_, name) => format!("the buffer of {name} {event} while its request is pending"),
    }
}

/// `call` has brought them to light.
#[cold]
pub fn problems(call: &Call, problems: Vec<Problem>) {
    let in_use = |trace: &'static Trace, term, block: Option<Block>, event, severity| {
        report::emit(Kind::BufferInUse, severity, Subject::from(trace).with(block), || {
            let end = call.trace().notes(format!("it is still pending at this call of {}", call.name()));
            (
                message(trace, term, event),
                end.into_iter().chain(block.iter().map(report::allocation)).collect(),
            )
        })
    };
    for problem in problems {
        match problem {
            Problem::OutOfScope(trace, term, life, severity) => {
                in_use(trace, term, Some(Block::of(life.entry)), "goes out of scope", severity)
            }
            Problem::Changed(trace, term, address) => {
                in_use(trace, term, Block::around(address), "changes", Severity::Error)
            }
            Problem::Overlap(sides, address, severity) => overlap(sides, Block::around(address), severity),
            Problem::DeadWindow(trace) => {
                report::emit(Kind::BufferInUse, Severity::Error, call.trace(), || {
                    let message =
                        format!("{} uses a window whose memory is freed or out of scope", call.name());
                    (message, trace.notes(format!("{} was called here", trace.site.name)))
                })
            }
            Problem::StartsFreed(trace, address) => {
                let action = || format!("{} starts a request of {}", call.name(), trace.site.name);
                heap::freed_at(address).inspect(|&freed| report::use_after_free(call.trace(), freed, action));
            }
        }
    }
}

fn overlap(
    [(new, is_written), (pending, is_pending_written)]: [(&'static Trace, bool); 2],
    block: Option<Block>,
    severity: Severity,
) {
    report::emit(Kind::BufferOverlap, severity, Subject::from(new).with(block), || {
        let [verb, other_verb] =
            [is_written, is_pending_written].map(|it| if it { "writes" } else { "reads" });
        let (name, other) = (new.site.name, pending.site.name);
        let notes = pending
            .notes(format!("{other} was called here"))
            .into_iter()
            .chain(block.iter().map(report::allocation));
        (format!("{name} {verb} memory that a pending {other} {other_verb}"), notes.collect())
    });
}

pub fn free(trace: &'static Trace, term: Term, block: &Block, freed_at: Option<SiteId>) {
    let free = freed_at.map(|site| site.site().origin).filter(|origin| !origin.file.is_empty());
    // A container's free is at one place for the whole program, so the user's call into it says more.
    let own_free = free.filter(|origin| !is_in_container(origin.function));
    let own_free = own_free.or_else(|| Some(stack::freeing_call()?.site().origin));
    let subject = own_free.map_or(Subject::from(trace), Into::into).with(Some(*block));
    report::emit(Kind::BufferInUse, term.severity(), subject, || {
        let others = match own_free {
            Some(_) => trace.notes(format!("{} was called here", trace.site.name)),
            None => free.map(|free| report::note(free, "it is freed here".into())).into_iter().collect(),
        };
        (message(trace, term, "is freed"), others.into_iter().chain([report::allocation(block)]).collect())
    });
}
