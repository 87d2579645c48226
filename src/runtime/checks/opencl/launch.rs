//! The check of a launch against `reqd_work_group_size`.

use super::library::*;
use super::{Call, argument};
use crate::checks::call::Argument;
use crate::report;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::track::original_of;

/// `None` where the program leaves the choice to the implementation.
fn work_group(call: &Call, shape: Option<(Argument, Argument)>) -> Option<[usize; 3]> {
    let Some((dimensions, sizes)) = shape else { return Some([1; 3]) };
    let dimensions = Some(call.argument(dimensions)).filter(|dimensions| (1..=3).contains(dimensions))?;
    let size = |axis| if axis < dimensions { call.word(sizes, axis) } else { Some(1) };
    Some([size(0)?, size(1)?, size(2)?])
}

pub fn check(call: &Call, kernel: Handle, shape: Option<(Argument, Argument)>) -> Option<()> {
    argument::settle_launch(kernel);
    let library = call.library;
    let (shape, device) = (work_group(call, shape)?, library.about(call.subject()).word(QUEUE_DEVICE)?);
    let required: [usize; 3] =
        library.about_part(kernel, device).words(COMPILE_WORK_GROUP_SIZE)?.try_into().ok()?;
    if required != shape && !required.contains(&0) {
        let name = library.about(kernel).text(KERNEL_FUNCTION_NAME)?;
        let name = original_of(&name).unwrap_or(&name);
        let [shape, required] = [shape, required].map(|[x, y, z]| format!("{x} x {y} x {z}"));
        let action = format!("{} runs kernel '{name}' in work-groups of {shape}", call.origin().name);
        report::emit(Kind::LaunchBounds, Severity::Error, call.origin(), || {
            (format!("{action}, but it requires {required}"), Vec::new())
        });
    }
    Some(())
}
