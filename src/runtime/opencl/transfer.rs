//! Reads, writes, copies, fills and maps: their bounds and types on both sides, and what they leave behind.

use super::buffer::{Buffer, Contents, Place};
use super::{Call, compare, order};
use crate::matcher::{self, Rules, Run, Verdict};
use crate::report;
use typeart_layout::opencl::Function::*;

/// Where a call reads or writes.
enum Memory {
    Host(usize),
    Buffer(Buffer),
    /// An image, or a buffer that uninstrumented code has made.
    Unknown,
}

struct Side {
    memory: Memory,
    offset: usize,
    /// From the first byte to the end of the last row.
    span: usize,
}

/// What a call writes.
enum Source {
    Side(Side),
    /// Data that is as good as the buffer's if it has this type, and otherwise leaves the buffer untyped: a
    /// pattern may be mere zeros, and a mapping may be written in any way.
    Loose(Option<Contents>),
}

pub struct Transfer {
    from: Source,
    to: Option<Side>,
    /// The bytes that follow one another on both sides.
    row: usize,
}

fn buffer(handle: usize) -> Memory {
    Buffer::find(handle).map_or(Memory::Unknown, Memory::Buffer)
}

impl Side {
    fn place(&self) -> Option<Place> {
        match &self.memory {
            Memory::Host(address) => Place::on_host(address.checked_add(self.offset)?),
            Memory::Buffer(buffer) => Some(buffer.place(self.offset)),
            Memory::Unknown => None,
        }
    }

    fn subject(&self) -> &'static str {
        if matches!(self.memory, Memory::Host(_)) { "the host memory" } else { "the buffer" }
    }

    /// Returns whether the side is within its bounds, as far as those are known.
    fn check_bounds(&self, call: &Call, verb: &str) -> bool {
        let [offset, count] = [self.offset, self.span].map(|bytes| bytes.min(1 << 56) as i64);
        let run = Run { offset, count, stride: 1, item: &compare::BYTE };
        let verdict = match &self.memory {
            Memory::Host(address) => matcher::check(*address, run, Rules::default()),
            Memory::Buffer(buffer) => matcher::in_block(
                buffer.block(),
                Run { offset: offset + buffer.start as i64, ..run },
                Rules::default(),
            ),
            Memory::Unknown => Verdict::default(),
        };
        report::count(&Verdict { block: self.place().map(|place| place.block), fault: None });
        let action = || (format!("{} {verb} {} bytes", call.origin().name, self.span), Vec::new());
        report::fault_in(self.subject(), call.origin(), &verdict, action);
        verdict.fault.is_none()
    }
}

impl Transfer {
    /// `None` for a call that moves nothing.
    pub fn of(call: &Call) -> Option<Self> {
        const MAP_FOR_WRITING: usize = 2 | 4;
        let argument = |index| call.argument(index);
        let side = |memory, offset, span| Side { memory, offset, span };
        let host = |address, size| side(Memory::Host(argument(address)), 0, argument(size));
        let device = |handle, offset, size| side(buffer(argument(handle)), argument(offset), argument(size));
        let pattern = |address, size| {
            Source::Loose(Place::on_host(argument(address)).and_then(|it| it.contents(argument(size))))
        };
        let (from, to) = match call.function {
            clEnqueueReadBuffer => (Source::Side(device(1, 3, 4)), Some(host(5, 4))),
            clEnqueueWriteBuffer => (Source::Side(host(5, 4)), Some(device(1, 3, 4))),
            clEnqueueCopyBuffer => (Source::Side(device(1, 3, 5)), Some(device(2, 4, 5))),
            clEnqueueSVMMemcpy => (Source::Side(host(3, 4)), Some(host(2, 4))),
            clEnqueueFillBuffer => (pattern(2, 3), Some(device(1, 4, 5))),
            clEnqueueSVMMemFill => (pattern(2, 3), Some(host(1, 4))),
            clEnqueueSVMMap => (Source::Side(host(3, 4)), None),
            clEnqueueMapBuffer if argument(3) & MAP_FOR_WRITING == 0 => (Source::Side(device(1, 4, 5)), None),
            clEnqueueMapBuffer => (Source::Loose(call.contents()), Some(device(1, 4, 5))),
            clEnqueueReadBufferRect | clEnqueueWriteBufferRect | clEnqueueCopyBufferRect => {
                return Self::rectangle(call);
            }
            _ => return None,
        };
        let row = match (&from, &to) {
            (Source::Side(side), _) | (_, Some(side)) => side.span,
            _ => 0,
        };
        (row != 0).then_some(Self { from, to, row })
    }

    /// The three calls have their origins, region and pitches in the same places.
    fn rectangle(call: &Call) -> Option<Self> {
        let triple =
            |index| Some([call.element(index, 0)?, call.element(index, 1)?, call.element(index, 2)?]);
        let [width, rows, slices] = triple(5)?;
        let side = |memory, origin, pitches: usize| {
            let or = |index, packed| Some(call.argument(index)).filter(|&pitch| pitch != 0).or(packed);
            let row = or(pitches, Some(width))?;
            let slice = or(pitches + 1, row.checked_mul(rows))?;
            let at = |[x, y, z]: [usize; 3]| {
                x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
            };
            let span = at([width, rows.checked_sub(1)?, slices.checked_sub(1)?])?;
            Some(Side { memory, offset: at(triple(origin)?)?, span })
        };
        let second = match call.function {
            clEnqueueCopyBufferRect => buffer(call.argument(2)),
            _ => Memory::Host(call.argument(10)),
        };
        let (first, second) = (side(buffer(call.argument(1)), 3, 6)?, side(second, 4, 8)?);
        let is_packed =
            |side: &Side| Some(side.span) == width.checked_mul(rows).and_then(|it| it.checked_mul(slices));
        let row = if is_packed(&first) && is_packed(&second) { first.span } else { width };
        let (from, to) =
            if call.function == clEnqueueWriteBufferRect { (second, first) } else { (first, second) };
        (width != 0).then_some(Self { from: Source::Side(from), to: Some(to), row })
    }

    /// Whether what the destination held before says nothing about what it may be given.
    fn retypes(to: &Side) -> bool {
        matches!(&to.memory, Memory::Buffer(buffer) if to.span == buffer.size || !buffer.is_declared)
    }

    pub fn check(&self, call: &Call) -> Option<()> {
        let maps = matches!(call.function, clEnqueueMapBuffer | clEnqueueSVMMap);
        let from = if let Source::Side(from) = &self.from { Some(from) } else { None };
        let fits = [(from, "reads"), (self.to.as_ref(), "writes")].map(|(side, verb)| {
            side.is_none_or(|side| side.check_bounds(call, if maps { "maps" } else { verb }))
        });
        let (from, to) = (from?, self.to.as_ref().filter(|to| fits == [true; 2] && !Self::retypes(to))?);
        let source = from.place().filter(|_| order::is_known())?;
        let ((ty, _), verdict) = compare::difference(source, to.place()?, self.row)?;
        report::fault_in(to.subject(), call.origin(), &verdict, || {
            let action = format!("{} copies {} x {}", call.origin().name, self.row / ty.size, ty.name());
            (action, vec![report::allocation(&source.block)])
        });
        Some(())
    }

    /// Follows a call that has succeeded.
    pub fn apply(&self, call: &Call) {
        let Some(to @ Side { memory: Memory::Buffer(buffer), .. }) = &self.to else { return };
        if to.offset.checked_add(to.span).is_none_or(|end| end > buffer.size) {
            return;
        }
        let (place, is_full) = (buffer.recorded(to.offset), self.row == buffer.size);
        let contents = match &self.from {
            Source::Side(from) => from.place().and_then(|from| from.contents(self.row)),
            Source::Loose(contents) => *contents,
        };
        let agrees =
            || contents.is_some_and(|contents| compare::holds(place, contents, self.row).fault.is_none());
        // Bytes agree with anything, and a typed extent may follow them.
        let keeps_type = || !place.block.ty.is_raw_storage() && to.span <= place.room() && agrees();
        match self.from {
            // Which write comes last is not known.
            _ if !order::is_known() => {
                if !keeps_type() {
                    buffer.overwrite(to.offset, to.span, None, call.site);
                }
            }
            Source::Side(_) if is_full => buffer.overwrite(0, buffer.size, contents, call.site),
            // That was checked. It changes only a part, and so not what the buffer is for.
            Source::Side(_) if !Self::retypes(to) => {}
            _ if keeps_type() => {}
            _ => buffer.overwrite(to.offset, to.span, None, call.site),
        }
    }
}
