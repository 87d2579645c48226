//! OpenCL's rules for what may stand for what, on top of the matcher's.

use super::buffer::{Contents, Place};
use super::kernel::Element;
use crate::matcher::{self, Fault, Layout, Rules, Run, Verdict};
use crate::model::{Form, Type};
use typeart_layout::{Kind, Shape};

pub static BYTE: Layout = Layout::bytes(1);

/// Programs pass `int` for `uint` as a matter of course.
pub fn leniently(check: impl Fn(Rules) -> Verdict) -> Verdict {
    let rules = Rules::chosen();
    let mut verdict = check(rules);
    verdict.fault = verdict.fault.filter(|fault| rules.strict || !matches!(fault, Fault::Sign(_)));
    verdict
}

/// Compares types only, of as many items as there is room for and at least of the first scalar.
fn array(place: Place, item: &Layout, stride: usize, most: usize) -> Verdict {
    let count = (place.room() / stride).min(most).max(1) as i64;
    let run = Run { offset: place.at as i64, count, stride: stride as i64, item };
    let mut verdict = Verdict { block: Some(place.block), fault: None };
    if !run.is_empty() {
        verdict = leniently(|rules| matcher::in_block(place.block, run, rules));
    }
    verdict.fault = verdict.fault.filter(|fault| !matches!(fault, Fault::Overflow { .. }));
    verdict
}

/// The host's `cl_float4` and its like are unions of ways to name their lanes.
fn lanes(ty: &'static Type) -> &'static Type {
    let is_vector = ty.form == Form::Named(Kind::Union) && ty.name().starts_with("cl_");
    ty.members.first().filter(|lanes| is_vector && lanes.size() == ty.size).map_or(ty, |lanes| lanes.ty())
}

/// Whether `bytes` at a place are of these contents.
pub fn holds(place: Place, (ty, shape): Contents, bytes: usize) -> Verdict {
    let ty = lanes(ty);
    let most = if shape == Shape::Array { bytes / ty.size } else { 1 };
    Layout::of_type(ty).map_or(Verdict::default(), |layout| array(place, &layout, ty.size, most))
}

/// What `one` holds and the verdict on `other`, if `bytes` of the two differ. Padding matches nothing, so
/// either side may take the other's layout.
pub fn difference(one: Place, other: Place, bytes: usize) -> Option<(Contents, Verdict)> {
    let contents = one.contents(bytes.min(one.room()))?;
    let verdict = holds(other, contents, bytes.min(one.room()));
    verdict.fault?;
    let fits_back = other.contents(bytes).is_some_and(|back| holds(one, back, bytes).fault.is_none());
    (!fits_back).then_some((contents, verdict))
}

/// Whether a kernel that points to this place finds its elements there.
pub fn pointee(place: Place, element: &Element) -> Verdict {
    let Place { block, at } = place;
    // Elsewhere the pointer may be that of one member.
    let is_array = !block.ty.is_record()
        || (element.ty.is_record() && (at - block.start).is_multiple_of(block.ty.size))
        || (at == block.start && block.count() > 1);
    let item = if element.ty.is_raw_storage() { &BYTE } else { &element.layout };
    let most = if is_array && block.shape == Shape::Array { usize::MAX } else { 1 };
    array(place, item, element.ty.size, most)
}

fn has_padding(ty: &Type) -> bool {
    let is_open = matches!(ty.form, Form::Named(Kind::Struct | Kind::Vector));
    is_open && ty.members.iter().map(|member| member.size()).fold(0, usize::saturating_add) < ty.size
}

/// Whether an array of the host's structs falls out of step with the kernel's elements although their
/// scalars agree, as three floats do with a `float3`.
pub fn drifts(place: Place, element: &Element) -> bool {
    let (host, device) = (place.block.ty, element.ty);
    let is_array = host.form == Form::Named(Kind::Struct)
        && place.block.shape == Shape::Array
        && (place.at - place.block.start).is_multiple_of(host.size)
        && place.room() >= 2 * host.size;
    let is_padded = has_padding(device) || device.members.iter().any(|member| has_padding(member.ty()));
    let groups = device.size.is_multiple_of(host.size)
        && (!is_padded || device.members.iter().all(|member| member.ty().size.is_multiple_of(host.size)));
    let has_stride = device.form == Form::Named(Kind::Struct) || has_padding(device);
    let is_raw = host.members.iter().all(|member| member.ty().is_raw_storage());
    is_array && has_stride && !is_raw && !groups && !host.size.is_multiple_of(device.size)
}
