//! The checks of a kernel's arguments.
//!
//! A program may pass a buffer and only then fill it with the kernel's type. So a buffer of another type is
//! a doubt until the kernel is launched, the argument is set again or the program ends. Where a user event
//! may hold the launch back, it is one until that is set.

use super::buffer::{Buffer, Object, Place};
use super::kernel::{Kernel, Parameter, Takes};
use super::library::Handle;
use super::{Call, compare, order, state, svm};
use crate::matcher::{self, Class, Layout, Run, Scalar, Verdict};
use crate::memory::Block;
use crate::model::{Form, Origin, SiteId};
use crate::report;
use std::ops::RangeBounds;
use std::sync::{Arc, Once};
use typeart_layout::device::Resource;
use typeart_layout::finding::{Kind, Note, Severity};
use typeart_layout::{Builtin, Space};

const HANDLE_BYTES: usize = size_of::<Handle>();
static HANDLE: Layout = Layout::scalar(Scalar { class: Class::Address, size: 8, name: "a handle" });

enum Problem {
    /// With what the message calls the memory.
    Fault(Verdict, &'static str),
    Other(Kind, String, Option<Note>),
    Doubt(Buffer),
}

/// One argument, as one call has set it.
struct Setting {
    origin: &'static Origin,
    kernel: Arc<Kernel>,
    index: usize,
}

pub struct Doubt {
    setting: Setting,
    buffer: Buffer,
}

fn fault(verdict: Verdict, subject: &'static str) -> Option<Problem> {
    verdict.fault.map(|_| Problem::Fault(verdict, subject))
}

fn other(kind: Kind, problem: &str, note: Option<Note>) -> Option<Problem> {
    Some(Problem::Other(kind, problem.into(), note))
}

fn made_at(site: SiteId, what: &str) -> Option<Note> {
    Some(report::note(site.site().origin, format!("the {what} was made here")))
}

fn check_pointee(place: Place, parameter: &Parameter) -> Option<Problem> {
    let element = parameter.element.as_ref()?;
    fault(compare::pointee(place, element), "the buffer").or_else(|| {
        let (host, device) = (place.block.ty.size, element.ty.size);
        compare::drifts(place, element).then(|| {
            let problem = format!("an element takes {host} bytes on the host and {device} on the device");
            Problem::Other(Kind::TypeMismatch, problem, Some(report::allocation(&place.block)))
        })
    })
}

fn check_value(address: usize, size: usize, item: &Layout, wanted: usize) -> Option<Problem> {
    let verdict = compare::leniently(|rules| matcher::check(address, Run::once(0, item), rules));
    let is_too_short = matches!(verdict.fault, Some(matcher::Fault::Overflow { .. })) && size != wanted;
    fault(verdict, "the value").filter(|_| !is_too_short).or_else(|| {
        (size != wanted).then(|| {
            let problem = format!("it passes {size} bytes and the kernel takes {wanted}");
            Problem::Other(Kind::TypeMismatch, problem, verdict.block.as_ref().map(report::allocation))
        })
    })
}

/// Numbers, which no implementation of OpenCL uses as an object.
fn is_host_data(block: &Block) -> bool {
    let is_number = |builtin: Builtin| builtin.id() > Builtin::Bool.id() && !builtin.is_raw_storage();
    matches!(block.ty.form, Form::Builtin(builtin) if is_number(builtin))
}

fn check_object(handle: Handle, kernel: &Kernel, parameter: &Parameter) -> Option<Problem> {
    match (Object::find(handle), parameter.takes) {
        (Some(Object::Buffer(buffer)), Takes::Pointer(space)) => {
            // A type that is not known may be `char` too.
            let takes_anything = parameter.element.as_ref().is_none_or(|it| it.ty.is_raw_storage());
            if space != Space::Constant && !parameter.is_const && takes_anything {
                buffer.expose_to(kernel);
            }
            check_pointee(buffer.place(0), parameter).map(|_| Problem::Doubt(buffer))
        }
        (Some(Object::Buffer(buffer)), Takes::Resource(Resource::Opaque)) => {
            buffer.give_up();
            None
        }
        (_, Takes::Resource(Resource::Opaque))
        | (Some(Object::Image(_)), Takes::Resource(Resource::Image)) => None,
        (Some(Object::Buffer(buffer)), _) => {
            other(Kind::TypeMismatch, "the value is a buffer", made_at(buffer.site, "buffer"))
        }
        (Some(Object::Image(site)), _) => {
            other(Kind::TypeMismatch, "the value is an image", made_at(site, "image"))
        }
        (None, _) => {
            let block = Block::find(handle).filter(is_host_data)?;
            other(
                Kind::AddressSpace,
                "the value is a pointer and no cl_mem",
                Some(report::allocation(&block)),
            )
        }
    }
}

fn check(kernel: &Kernel, parameter: &Parameter, size: usize, address: usize) -> Option<Problem> {
    match parameter.takes {
        Takes::Value => {
            let element = parameter.element.as_ref()?;
            check_value(address, size, &element.layout, element.ty.size)
        }
        Takes::Pointer(Space::Shared) if address == 0 => None,
        Takes::Pointer(Space::Shared) => {
            other(Kind::AddressSpace, "local memory takes a size and no value", None)
        }
        // A null buffer.
        _ if address == 0 && matches!(size, 0 | HANDLE_BYTES) => None,
        _ if address == 0 => other(Kind::AddressSpace, "a size with no value asks for local memory", None),
        _ if Object::find(address).is_some() => {
            other(Kind::TypeMismatch, "it passes the cl_mem itself in place of its address", None)
        }
        _ => check_value(address, size, &HANDLE, HANDLE_BYTES).or_else(|| {
            // SAFETY: OpenCL is about to read the same handle.
            check_object(unsafe { (address as *const Handle).read_unaligned() }, kernel, parameter)
        }),
    }
}

fn check_svm(call: &Call, parameter: &Parameter, address: usize) -> Option<Problem> {
    match parameter.takes {
        Takes::Pointer(Space::Shared) => other(Kind::AddressSpace, "that points into local memory", None),
        Takes::Value => other(Kind::TypeMismatch, "that is no pointer", None),
        Takes::Resource(Resource::Opaque) => None,
        Takes::Resource(_) => other(Kind::TypeMismatch, "that takes a handle", None),
        Takes::Pointer(_) => {
            let place = Place::on_host(address)?;
            if svm::is_out_of_reach(call.library, call.subject(), address) {
                let problem = "the memory is not from clSVMAlloc, and no device here can reach other memory";
                return other(Kind::AddressSpace, problem, Some(report::allocation(&place.block)));
            }
            check_pointee(place, parameter)
        }
    }
}

impl Setting {
    fn report(&self, at: report::Subject, problem: Problem) {
        let (kernel, parameter) = (&self.kernel, &self.kernel.parameters[self.index]);
        let action = || format!("{} sets {} of kernel '{}'", self.origin.name, parameter.name, kernel.name);
        match problem {
            Problem::Fault(verdict, subject) => {
                report::fault_in(subject, at, &verdict, || (action(), vec![kernel.declaration(parameter)]));
            }
            Problem::Other(kind, problem, note) => report::emit(kind, Severity::Error, at, || {
                let notes = note.into_iter().chain([kernel.declaration(parameter)]);
                (format!("{}, but {problem}", action()), notes.collect())
            }),
            Problem::Doubt(buffer) => {
                check_pointee(buffer.place(0), parameter)
                    .into_iter()
                    .for_each(|problem| self.report(at, problem));
            }
        }
    }
}

/// The doubts about these arguments of these kernels.
fn take(which: impl RangeBounds<(Handle, usize)>) -> Vec<Doubt> {
    let doubts = &mut state().doubts;
    let keys: Vec<_> = doubts.range(which).map(|(&key, _)| key).collect();
    keys.iter().filter_map(|key| doubts.remove(key)).collect()
}

/// Reports those that still stand.
fn decide(doubts: Vec<Doubt>) {
    for Doubt { setting, buffer } in doubts {
        setting.report(report::Subject::past(setting.origin), Problem::Doubt(buffer));
    }
}

pub fn settle(which: impl RangeBounds<(Handle, usize)>) {
    decide(take(which));
}

pub fn settle_launch(kernel: Handle) {
    let doubts = take((kernel, 0)..=(kernel, usize::MAX));
    if order::is_known() { decide(doubts) } else { state().held_back.extend(doubts) }
}

pub fn settle_held_back() {
    let doubts = std::mem::take(&mut state().held_back);
    decide(doubts);
}

fn set(call: &Call, index: usize, examine: impl Fn(&Kernel, &Parameter) -> Option<Problem>) -> Option<()> {
    let key @ (handle, _) = (call.subject(), index);
    settle(key..=key);
    let examine = |kernel: &Kernel| examine(kernel, kernel.parameters.get(index)?);
    examine(&*Kernel::remembered(call.library, handle)?)?;
    let kernel = Kernel::fresh(call.library, handle)?;
    let problem = examine(&kernel)?;
    let setting = Setting { origin: call.origin(), kernel, index };
    match problem {
        Problem::Doubt(buffer) => {
            static HOOKED: Once = Once::new();
            extern "C" fn exiting() {
                settle(..);
            }
            // SAFETY: the handler stays loaded. It runs before the one that sets the exit status.
            HOOKED.call_once(|| _ = unsafe { libc::atexit(exiting) });
            state().doubts.insert(key, Doubt { setting, buffer });
        }
        _ => setting.report(call.origin().into(), problem),
    }
    Some(())
}

pub fn set_value(call: &Call, index: usize, size: usize, value: usize) {
    if size == HANDLE_BYTES && value != 0 && Kernel::remembered(call.library, call.subject()).is_none() {
        // SAFETY: OpenCL is about to read the same bytes.
        Buffer::find(unsafe { (value as *const Handle).read_unaligned() }).inspect(Buffer::give_up);
    }
    set(call, index, |kernel, parameter| check(kernel, parameter, size, value));
}

pub fn set_pointer(call: &Call, index: usize, pointer: usize) {
    report::count(call.site, Block::find(pointer), false);
    set(call, index, |_, parameter| check_svm(call, parameter, pointer));
}
