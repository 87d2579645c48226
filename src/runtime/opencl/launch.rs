//! The check of a launch against `reqd_work_group_size`.

use super::library::*;
use super::{Call, argument};
use crate::report;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::track::original_of;

fn check(call: &Call, shape: Option<[usize; 3]>) -> Option<()> {
    let (library, queue, kernel) = (call.library, call.argument(0), call.argument(1));
    argument::settle_launch(kernel);
    let (shape, device) = (shape?, library.about(queue).word(QUEUE_DEVICE)?);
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

/// `clEnqueueNDRangeKernel`. With no local size, the implementation chooses one.
pub fn range(call: &Call) {
    let dimensions = call.argument(2);
    let size = |axis| if axis < dimensions { call.element(5, axis) } else { Some(1) };
    let shape = (1..=3).contains(&dimensions).then(|| Some([size(0)?, size(1)?, size(2)?]));
    check(call, shape.flatten());
}

/// `clEnqueueTask`.
pub fn task(call: &Call) {
    check(call, Some([1; 3]));
}
