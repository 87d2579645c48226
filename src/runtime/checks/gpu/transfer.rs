//! The checks of copies and fills.

use super::{Call, PitchedPointer, free, vendor};
use crate::matcher::{self, Fault, Layout, Rules, Run};
use crate::memory::device::{is_current, space_of};
use crate::memory::{Block, heap};
use crate::report;
use crate::sys::OPTIONS;
use typeart_layout::Space;
use typeart_layout::finding::{Kind, Severity};
use typeart_layout::gpu::{Action, Direction, Operand, Transfer};

static BYTE: Layout = Layout::bytes(1);

/// By `cudaMemcpyKind`: its name, and whether the destination and the source are on the device.
const DIRECTIONS: [(&str, [bool; 2]); 4] = [
    ("from host to host", [false, false]),
    ("from host to device", [true, false]),
    ("from device to host", [false, true]),
    ("from device to device", [true, true]),
];
const ON_DEVICE: u32 = 3;
const ANY_DIRECTION: u32 = 4;

/// One side of a copy.
#[derive(Clone, Copy)]
struct Side {
    address: usize,
    /// How far from the address the copy ends.
    reach: usize,
    /// Of rows.
    pitch: Option<usize>,
    /// The address is that of a device variable's shadow.
    is_symbol: bool,
}

struct Movement {
    /// The destination and the source.
    sides: [Option<Side>; 2],
    /// In bytes, rows and slices.
    extent: [usize; 3],
    direction: u32,
}

/// One side of a `cudaMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Volume {
    array: usize,
    position: [usize; 3],
    pointer: PitchedPointer,
}

#[repr(C)]
struct Parameters3D {
    from: Volume,
    to: Volume,
    extent: [usize; 3],
    direction: u32,
}

/// `cudaMemcpy3DPeerParms`, which has a device after each side.
#[repr(C)]
struct PeerParameters3D {
    from: Volume,
    _from_device: i32,
    to: Volume,
    _to_device: i32,
    extent: [usize; 3],
}

fn pitched(pointer: PitchedPointer, [x, y, z]: [usize; 3], [width, height, depth]: [usize; 3]) -> Side {
    let last = |first: usize, count: usize| first.saturating_add(count.saturating_sub(1));
    let row = last(z, depth).saturating_mul(pointer.height).saturating_add(last(y, height));
    let reach = row.saturating_mul(pointer.pitch).saturating_add(x).saturating_add(width);
    let has_rows = height > 1 || depth > 1;
    Side { address: pointer.address, reach, pitch: has_rows.then_some(pointer.pitch), is_symbol: false }
}

impl Side {
    fn linear(address: usize, reach: usize) -> Self {
        Self { address, reach, pitch: None, is_symbol: false }
    }
}

impl Movement {
    /// With an array, the width counts elements whose size only the vendor knows.
    fn of_volumes(to: Volume, from: Volume, extent: [usize; 3], direction: u32) -> Option<Self> {
        let sides = [to, from].map(|volume| Some(pitched(volume.pointer, volume.position, extent)));
        (from.array == 0 && to.array == 0).then_some(Self { sides, extent, direction })
    }

    fn of_batch(call: &Call, index: usize) -> Option<Self> {
        // SAFETY: the first three arguments are arrays of words, and the index is below their length.
        let [to, from, size] = [0, 1, 2].map(|array| unsafe { call.element(array, index) });
        let sides = [to?, from?].map(|address| Some(Side::linear(address, size?)));
        Some(Self { sides, extent: [size?, 1, 1], direction: ANY_DIRECTION })
    }

    fn of_arguments(call: &Call, transfer: Transfer) -> Self {
        let operands = [transfer.to, transfer.from];
        let has_rows = operands.iter().any(|operand| matches!(operand, Operand::Pitched(_)));
        let width = call.argument(transfer.count).saturating_mul(transfer.unit.into());
        let extent = [width, if has_rows { call.argument(transfer.count + 1) } else { 1 }, 1];
        let linear = |at| Side::linear(call.argument(at), width);
        let side = |operand| match operand {
            Operand::Linear(at) => Some(linear(at)),
            Operand::Symbol(at) => {
                Some(Side { reach: width.saturating_add(call.argument(3)), is_symbol: true, ..linear(at) })
            }
            Operand::Pitched(at) => {
                let (address, pitch) = (call.argument(at), call.argument(at + 1));
                Some(pitched(PitchedPointer { address, pitch, width, height: 0 }, [0; 3], extent))
            }
            Operand::Absent => None,
        };
        let direction = match transfer.direction {
            Direction::Given(at) => call.argument(at) as u32,
            Direction::Fixed(direction) => direction,
        };
        Self { sides: operands.map(side), extent, direction }
    }

    fn of(call: &Call) -> Option<Self> {
        match call.row.action {
            Action::Transfer(transfer) => Some(Self::of_arguments(call, transfer)),
            Action::Copy3D(at) => {
                // SAFETY: the row says where the function takes this.
                let Parameters3D { from, to, extent, direction } = unsafe { call.behind(at)? };
                Self::of_volumes(to, from, extent, direction)
            }
            Action::CopyPeer3D => {
                // SAFETY: this is the function's one argument.
                let PeerParameters3D { from, to, extent, .. } = unsafe { call.behind(0)? };
                Self::of_volumes(to, from, extent, ON_DEVICE)
            }
            Action::Fill3D => {
                // SAFETY: these are the function's arguments.
                let (pointer, extent) = unsafe { (call.behind(0)?, call.behind(2)?) };
                Some(Self {
                    sides: [Some(pitched(pointer, [0; 3], extent)), None],
                    extent,
                    direction: ON_DEVICE,
                })
            }
            _ => None,
        }
    }

    fn action(&self, call: &Call, side: usize) -> String {
        let amount = match self.extent {
            [width, 1, 1] => format!("{width} bytes"),
            [width, height, depth] => format!("{} rows of {width} bytes", height.saturating_mul(depth)),
        };
        let offset =
            self.sides[side].filter(|side| side.is_symbol).map_or(0, |side| side.reach - self.extent[0]);
        let place = if offset == 0 { String::new() } else { format!(" at offset {offset}") };
        format!("{} {} {amount}{place}", call.origin().name, ["writes", "reads"][side])
    }

    fn check_direction(&self, call: &Call, index: usize, side: Side, block: Block) -> Option<()> {
        let (direction, on_device) = DIRECTIONS.get(self.direction as usize)?;
        let memory = match (space_of(side.address, Some(&block))?, on_device[index]) {
            _ if side.is_symbol => return None,
            (Space::Global, false) if is_current(&block) => "device memory",
            (Space::Host, true) if call.library.cannot_reach(side.address) => "the host's pageable memory",
            _ => return None,
        };
        let subject = report::Subject::from(call.origin()).with(Some(block));
        report::emit(Kind::AddressSpace, Severity::Error, subject, || {
            let (name, role) = (call.origin().name, ["destination", "source"][index]);
            let is_fill = name.contains("Memset");
            let action = if is_fill { "fills device memory".into() } else { format!("copies {direction}") };
            (format!("{name} {action}, but the {role} is {memory}"), vec![report::allocation(&block)])
        });
        Some(())
    }

    fn check_unknown(&self, call: &Call, index: usize, address: usize) {
        let for_device =
            DIRECTIONS.get(self.direction as usize).is_some_and(|(_, on_device)| on_device[index]);
        let on_device = free::dangling(call.library, address, for_device).map(Into::into);
        if let Some(freed) = on_device.or_else(|| heap::freed_at(address)) {
            report::use_after_free(call.origin(), freed, || self.action(call, index));
        }
    }

    /// Returns the block that the side starts in.
    fn check_side(&self, call: &Call, index: usize) -> Option<Block> {
        let side = self.sides[index].filter(|side| side.address != 0)?;
        let count = i64::try_from(side.reach).unwrap_or(i64::MAX);
        let verdict =
            matcher::check(side.address, Run { offset: 0, count, stride: 1, item: &BYTE }, Rules::default());
        report::count(call.site, verdict.block, false);
        if let Some(pitch) = side.pitch.filter(|&pitch| pitch < self.extent[0]) {
            let subject = report::Subject::from(call.origin()).with(verdict.block);
            report::emit(Kind::BufferOverflow, Severity::Error, subject, || {
                let notes = verdict.block.iter().map(report::allocation).collect();
                (format!("{}, but the pitch is only {pitch}", self.action(call, index)), notes)
            });
        }
        if verdict.block.is_none() {
            self.check_unknown(call, index, side.address);
        }
        report::fault(call.origin(), &verdict, || self.action(call, index));
        let block = verdict.block.filter(|block| block.bounds().contains(&side.address))?;
        self.check_direction(call, index, side, block);
        Some(block)
    }

    /// Compares the first row.
    fn check_types(&self, call: &Call, source: Block) -> Option<()> {
        let [to, from] = [self.sides[0]?, self.sides[1]?];
        let starts_at_address = !matches!(call.row.action, Action::Copy3D(_) | Action::CopyPeer3D)
            && [to, from].iter().all(|side| !side.is_symbol || side.reach == self.extent[0]);
        let (ty, count) = (source.ty, self.extent[0] / source.ty.size);
        if ty.is_raw_storage()
            || !starts_at_address
            || !from.address.abs_diff(source.start).is_multiple_of(ty.size)
        {
            return None;
        }
        let run = Run {
            offset: 0,
            count: count.try_into().ok()?,
            stride: ty.size as i64,
            item: &Layout::of_type(ty)?,
        };
        let verdict = matcher::check(to.address, run, Rules { strict: true, ..Rules::default() });
        if matches!(verdict.fault?, Fault::Mismatch(_) | Fault::Sign(_)) && is_current(&source) {
            report::fault(call.origin(), &verdict, || {
                format!("{} writes {count} x {}", call.origin().name, ty.name())
            });
        }
        Some(())
    }

    fn check(&self, call: &Call) {
        if !self.extent.contains(&0)
            && let [Some(_), Some(source)] = [0, 1].map(|side| self.check_side(call, side))
            && OPTIONS.strict
        {
            self.check_types(call, source);
        }
    }
}

pub(super) fn check(call: &Call) {
    if vendor::lacks_device() {
        return;
    }
    let batch = if call.row.action == Action::CopyBatch { 0..call.argument(3) } else { 0..0 };
    let movements = batch.map_while(|index| Movement::of_batch(call, index)).chain(Movement::of(call));
    movements.for_each(|movement| movement.check(call));
}
