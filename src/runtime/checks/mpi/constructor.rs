//! The layout that each datatype constructor makes of its arguments.

use super::abi::Abi;
use super::datatype::Datatype;
use crate::matcher::Cohesion::{self, Loose, Rigid, Rows};
use crate::matcher::{Layout, Part};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combiner {
    Named,
    Dup,
    Contiguous,
    Vector,
    HVector,
    Indexed,
    HIndexed,
    IndexedBlock,
    HIndexedBlock,
    Struct,
    Subarray,
    Darray,
    Real,
    Complex,
    Integer,
    Resized,
}

impl Combiner {
    /// Such a datatype is never freed.
    pub fn is_predefined(self) -> bool {
        matches!(self, Self::Named | Self::Real | Self::Complex | Self::Integer)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Contiguous => "a contiguous datatype",
            Self::Vector | Self::HVector => "a vector datatype",
            Self::Indexed | Self::HIndexed | Self::IndexedBlock | Self::HIndexedBlock => {
                "an indexed datatype"
            }
            Self::Struct => "a struct datatype",
            Self::Subarray => "a subarray datatype",
            Self::Darray => "a darray datatype",
            Self::Resized => "a resized datatype",
            _ => "a derived datatype",
        }
    }
}

fn single(part: Part) -> Option<Arc<Layout>> {
    Layout::of([part], Rigid).map(Arc::new)
}

/// Lists of lengths, displacements in `unit`s, and datatypes.
fn blocks<'a>(
    blocks: impl Iterator<Item = ((&'a i64, &'a i64), &'a Datatype)>,
    unit: i64,
    cohesion: Cohesion,
) -> Option<Arc<Layout>> {
    let parts = blocks.filter(|&((&count, _), _)| count > 0);
    let parts = parts.map(|((&count, at), old)| old.part(at.checked_mul(unit)?, count));
    Layout::of(parts.collect::<Option<Vec<_>>>()?, cohesion).map(Arc::new)
}

/// Nests the dimensions of an array from the fastest outwards. `select` gives the parts of one dimension
/// from its index, its stride and the layout of one step.
fn dimensions(
    sizes: &[i64],
    row_major: bool,
    old: &Datatype,
    select: impl Fn(usize, i64, Arc<Layout>) -> Option<Vec<Part>>,
) -> Option<Arc<Layout>> {
    let (mut item, mut stride) = (old.layout.clone()?, old.extent);
    for step in 0..sizes.len() {
        let dimension = if row_major { sizes.len() - 1 - step } else { step };
        item = Layout::of(select(dimension, stride, item)?, Rigid)?.into();
        stride = stride.checked_mul(sizes[dimension])?;
    }
    Some(item)
}

/// Splits `N` lists of one length off the front.
fn lists<const N: usize>(numbers: &[i64], length: i64) -> Option<([&[i64]; N], &[i64])> {
    let length = usize::try_from(length).ok()?;
    let (front, rest) = numbers.split_at_checked(length.checked_mul(N)?)?;
    Some((std::array::from_fn(|index| &front[index * length..][..length]), rest))
}

/// Every distribution is block-cyclic, with some size of block.
fn darray(abi: &Abi, rank: i64, lists: [&[i64]; 4], row_major: bool, old: &Datatype) -> Option<Arc<Layout>> {
    let [sizes, distributions, arguments, grid] = lists;
    dimensions(sizes, row_major, old, |dimension, stride, item| {
        let (size, processes) = (sizes[dimension], grid[dimension]);
        // The grid of processes is row-major whatever the array's order.
        let above = grid[dimension + 1..].iter().try_fold(rank, |rank, &extent| rank.checked_div(extent))?;
        let coordinate = above.checked_rem(processes)?;
        let chosen = Some(arguments[dimension]).filter(|&argument| argument != abi.default_darg);
        let block = match (distributions[dimension] - abi.distribute_block, chosen) {
            (0, None) => size.checked_add(processes - 1)?.checked_div(processes)?,
            (1, None) => 1,
            (0 | 1, Some(chosen)) => chosen,
            _ if processes == 1 => size,
            _ => return None,
        };
        let (start, cycle) = (block.checked_mul(coordinate)?, block.checked_mul(processes)?);
        let length = size.checked_sub(start)?.max(0);
        let (cycles, rest) = (length.checked_div(cycle)?, (length % cycle).min(block));
        let whole = single(Part { offset: 0, count: block, stride, item: item.clone() })?;
        let bytes = |elements: i64| elements.checked_mul(stride);
        Some(vec![
            Part { offset: bytes(start)?, count: cycles, stride: bytes(cycle)?, item: whole },
            Part { offset: bytes(start + cycles * cycle)?, count: rest, stride, item },
        ])
    })
}

/// `numbers` has the constructor's integer arguments in their order, and `olds` its datatypes. `None` if
/// they make no layout that can be checked.
pub fn layout(abi: &Abi, combiner: Combiner, numbers: &[i64], olds: &[Datatype]) -> Option<Arc<Layout>> {
    use Combiner::*;
    use std::iter::repeat;
    if let (Struct, &[count, ref rest @ ..]) = (combiner, numbers) {
        let ([lengths, offsets], _) = lists(rest, count)?;
        return blocks(lengths.iter().zip(offsets).zip(olds), 1, Loose);
    }
    let old = olds.first()?;
    let in_bytes = matches!(combiner, HVector | HIndexed | HIndexedBlock);
    let (unit, cohesion) = if in_bytes { (1, Loose) } else { (old.extent, Rows) };
    match (combiner, numbers) {
        (Dup | Resized, _) => old.layout.clone(),
        (Contiguous, &[count, ..]) => single(old.part(0, count)?),
        // The stride of a pair may be the distance between two arrays.
        (Vector | HVector, [2, length, stride, ..]) => {
            blocks(repeat(length).zip([&0, stride]).zip(repeat(old)), unit, cohesion)
        }
        (Vector | HVector, &[count, length, stride, ..]) => single(Part {
            offset: 0,
            count,
            stride: stride.checked_mul(unit)?,
            item: single(old.part(0, length)?)?,
        }),
        (Indexed | HIndexed, &[count, ref rest @ ..]) => {
            let ([lengths, offsets], _) = lists(rest, count)?;
            blocks(lengths.iter().zip(offsets).zip(repeat(old)), unit, cohesion)
        }
        (IndexedBlock | HIndexedBlock, [count, length, rest @ ..]) => {
            let ([offsets], _) = lists(rest, *count)?;
            blocks(repeat(length).zip(offsets).zip(repeat(old)), unit, cohesion)
        }
        (Subarray, &[rank, ref rest @ ..]) => {
            let ([sizes, counts, starts], order) = lists(rest, rank)?;
            dimensions(sizes, *order.first()? == abi.order_c, old, |index, stride, item| {
                Some(vec![Part {
                    offset: starts[index].checked_mul(stride)?,
                    count: counts[index],
                    stride,
                    item,
                }])
            })
        }
        (Darray, &[_, process, rank, ref rest @ ..]) => {
            let (lists, order) = lists(rest, rank)?;
            darray(abi, process, lists, *order.first()? == abi.order_c, old)
        }
        _ => None,
    }
}
