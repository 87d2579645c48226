//! What locals and globals share: the site that describes a variable.

use crate::source::describe::fortran::with_bounds;
use crate::source::tag::Local;
use crate::source::unit::Unit;
use typeart_layout::{Purpose, Shape, Site};

/// The site of a local or global variable of `size` bytes. It is bytes if its type does not explain that
/// size.
pub fn describe_variable(local: &Local, purpose: Purpose, size: u64, unit: &mut Unit) -> Site {
    let name = local.variable.map(|variable| variable.facts().name.get()).unwrap_or_default();
    let place = local.location.filter(|location| location.facts().line != 0).or(local.variable);
    let site = Site { bytes: Some(size).filter(|&size| size != 0), ..unit.site(purpose, place, &name) };
    let bounds = local.variable.filter(|_| unit.types.is_fortran).and_then(|it| with_bounds(&it.facts()));
    unit.bounds.extend(bounds.map(|text| ((site.line, site.name), text)));
    let layout = unit.types.layout(local.ty);
    // Of a temporary, only the element type is known.
    let repeats = layout.is_array || local.variable.is_none();
    if size == layout.size || (repeats && size.is_multiple_of(layout.element_size)) {
        return unit.spelled(Site { ty: layout.element, ..site });
    }
    // `static struct { int n; int rest[]; } s = {2, {3, 4}};` is larger than its type.
    let ends_open =
        unit.types.get(layout.element).and_then(|ty| ty.members.last()).is_some_and(|last| last.count == 0);
    if ends_open && size > layout.size {
        Site { ty: layout.element, shape: Shape::Flexible, ..site }
    } else {
        site
    }
}
