//! Reads, writes, copies, fills and maps: their bounds and types on both sides, and what they leave behind.

use super::buffer::{Buffer, Contents, Place};
use super::{Call, compare, order};
use crate::matcher::{self, Rules, Run, Verdict};
use crate::report;
use typeart_layout::opencl::{self as row, Action, Argument, Operand, Rectangle};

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

impl Memory {
    fn of(call: &Call, memory: row::Memory) -> Self {
        match memory {
            row::Memory::Host(address) => Self::Host(call.argument(address)),
            row::Memory::Buffer(handle) => {
                Buffer::find(call.argument(handle)).map_or(Self::Unknown, Self::Buffer)
            }
        }
    }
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
        report::count(call.site, self.place().map(|place| place.block), false);
        let action = || (format!("{} {verb} {} bytes", call.origin().name, self.span), Vec::new());
        report::fault_in(self.subject(), call.origin(), &verdict, action);
        verdict.fault.is_none()
    }
}

impl Transfer {
    /// `None` for a call that moves nothing.
    pub fn of(call: &Call, row: row::Transfer) -> Option<Self> {
        const MAP_FOR_WRITING: usize = 2 | 4;
        let side = |operand: Operand, size| Side {
            memory: Memory::of(call, operand.memory),
            offset: operand.offset.map_or(0, |offset| call.argument(offset)),
            span: call.argument(size),
        };
        let (from, to) = match row {
            row::Transfer::Copy { from, to, size } => (Source::Side(side(from, size)), Some(side(to, size))),
            row::Transfer::CopyRectangle { from, to, region } => {
                return Self::rectangle(call, from, to, region);
            }
            row::Transfer::Fill { pattern, pattern_size, to, size } => {
                let pattern = Place::on_host(call.argument(pattern));
                (
                    Source::Loose(pattern.and_then(|it| it.contents(call.argument(pattern_size)))),
                    Some(side(to, size)),
                )
            }
            row::Transfer::Map { memory, size, flags: Some(flags) }
                if call.argument(flags) & MAP_FOR_WRITING != 0 =>
            {
                (Source::Loose(call.contents()), Some(side(memory, size)))
            }
            row::Transfer::Map { memory, size, .. } => (Source::Side(side(memory, size)), None),
        };
        let row = match (&from, &to) {
            (Source::Side(side), _) | (_, Some(side)) => side.span,
            _ => 0,
        };
        (row != 0).then_some(Self { from, to, row })
    }

    fn rectangle(call: &Call, from: Rectangle, to: Rectangle, region: Argument) -> Option<Self> {
        let triple = |array| Some([call.word(array, 0)?, call.word(array, 1)?, call.word(array, 2)?]);
        let [width, rows, slices] = triple(region)?;
        let side = |rectangle: Rectangle| {
            let or = |index, packed| Some(call.argument(index)).filter(|&pitch| pitch != 0).or(packed);
            let row = or(rectangle.row_pitch, Some(width))?;
            let slice = or(rectangle.slice_pitch, row.checked_mul(rows))?;
            let at = |[x, y, z]: [usize; 3]| {
                x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
            };
            let span = at([width, rows.checked_sub(1)?, slices.checked_sub(1)?])?;
            Some(Side {
                memory: Memory::of(call, rectangle.memory),
                offset: at(triple(rectangle.origin)?)?,
                span,
            })
        };
        let (from, to) = (side(from)?, side(to)?);
        let is_packed =
            |side: &Side| Some(side.span) == width.checked_mul(rows).and_then(|it| it.checked_mul(slices));
        let row = if is_packed(&from) && is_packed(&to) { from.span } else { width };
        (width != 0).then_some(Self { from: Source::Side(from), to: Some(to), row })
    }

    /// Whether what the destination held before says nothing about what it may be given.
    fn retypes(to: &Side) -> bool {
        matches!(&to.memory, Memory::Buffer(buffer) if to.span == buffer.size || !buffer.is_declared)
    }

    pub fn check(&self, call: &Call) -> Option<()> {
        let maps = matches!(call.row.action, Action::Transfer(row::Transfer::Map { .. }));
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
