//! Which elements behind a pointer a call touches.

/// All numbers count elements, and none is negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Perhaps the first.
    Unknown,
    /// `columns` runs of `rows`, whose starts are `lead` apart. A plain array has one column.
    Matrix { rows: i64, columns: i64, lead: i64 },
    /// From `offset` on, with a count and a step for each axis, the innermost first.
    Grid { offset: i64, axes: Box<[(i64, i64)]> },
}

impl Shape {
    #[inline(always)]
    pub fn array(count: i64) -> Option<Self> {
        (count >= 0).then_some(Self::Matrix { rows: count, columns: 1, lead: count })
    }

    /// As in the BLAS, a negative step takes the same elements from the last to the first.
    #[inline(always)]
    pub fn vector(count: i64, step: i64) -> Option<Self> {
        (count >= 0).then_some(Self::Matrix { rows: 1, columns: count, lead: step.checked_abs()? })
    }

    #[inline(always)]
    pub fn matrix(rows: i64, columns: i64, lead: i64) -> Option<Self> {
        (rows >= 0 && columns >= 0 && lead >= rows.max(1)).then_some(Self::Matrix { rows, columns, lead })
    }

    /// Two elements, and some of those between them.
    pub fn ends(first: i64, last: i64) -> Option<Self> {
        (0..=last).contains(&first).then(|| Self::Grid { offset: first, axes: [(2, last - first)].into() })
    }

    /// How many elements an array needs in order to hold it.
    #[inline(always)]
    pub fn span(&self) -> Option<i64> {
        match *self {
            Self::Unknown => Some(1),
            Self::Matrix { rows, columns, .. } if rows == 0 || columns == 0 => Some(0),
            Self::Matrix { rows, columns, lead } => (columns - 1).checked_mul(lead)?.checked_add(rows),
            Self::Grid { offset, ref axes } => Self::span_of_grid(offset, axes),
        }
    }

    fn span_of_grid(offset: i64, axes: &[(i64, i64)]) -> Option<i64> {
        if axes.iter().any(|axis| axis.0 == 0) {
            return Some(0);
        }
        axes.iter().try_fold(offset.checked_add(1)?, |end, (count, step)| {
            end.checked_add((count - 1).checked_mul(*step)?)
        })
    }

    /// The offset and the axes.
    pub fn grid(&self) -> (i64, Vec<(i64, i64)>) {
        match *self {
            Self::Unknown => (0, Vec::new()),
            Self::Matrix { rows, columns, lead } => (0, vec![(rows, 1), (columns, lead)]),
            Self::Grid { offset, ref axes } => (offset, axes.to_vec()),
        }
    }

    /// Says where the span comes from, if that is not plain.
    pub fn explanation(&self) -> String {
        match *self {
            Self::Matrix { rows: 1, columns: count @ 2.., lead: step @ (0 | 2..) } => {
                format!(" ({count} elements that lie {step} apart)")
            }
            Self::Matrix { rows: rows @ 2.., columns: columns @ 2.., lead } => {
                format!(" ({columns} lines of {rows}, with leading dimension {lead})")
            }
            Self::Grid { offset: offset @ 1.., .. } => format!(" (from element {offset} on)"),
            _ => String::new(),
        }
    }
}
