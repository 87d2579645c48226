//! The expressions of a declaration. Each gives a 64-bit integer, or is undefined: after an overflow, a division by 0, a
//! read through null or a question that a library does not answer. An extent may also give a shape.

use serde::{Deserialize, Serialize};

/// How deep sums and products may nest.
pub const LOOPS: usize = 4;

/// A number in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cell {
    /// Of so many bytes.
    Signed(u8),
    Unsigned(u8),
    BlasInteger,
    /// So many floats of so many bytes each. It reads as 0 if they all are, and otherwise as 1.
    Floats(u8, u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Minimum,
    Maximum,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    BitAnd,
    BitOr,
    ShiftLeft,
    ShiftRight,
}

impl Operator {
    #[inline(always)]
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        use Operator::*;
        Some(match self {
            Add => left.checked_add(right)?,
            Subtract => left.checked_sub(right)?,
            Multiply => left.checked_mul(right)?,
            Divide => left.checked_div(right)?,
            Remainder => left.checked_rem(right)?,
            Minimum => left.min(right),
            Maximum => left.max(right),
            Equal => (left == right).into(),
            Unequal => (left != right).into(),
            Less => (left < right).into(),
            LessOrEqual => (left <= right).into(),
            Greater => (left > right).into(),
            GreaterOrEqual => (left >= right).into(),
            BitAnd => left & right,
            BitOr => left | right,
            ShiftLeft => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?)?,
            ShiftRight => left.checked_shr(right.try_into().ok()?)?,
        })
    }
}

/// docs/declarations.md says what each gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Function {
    Abs,
    Otherwise,
    Vector,
    Matrix,
    Ends,
    Unknown,
    Undefined,
    Kept,
    IsKept,
    Hdf5Selection,
    Hdf5Points,
    Hdf5Converts,
}

/// Where a function that is asked gives its answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Returned(Cell),
    /// It returns 0, and fills an array of `length` through the parameter at `position`.
    Written {
        position: u8,
        cell: Cell,
        length: u16,
        index: Expression,
    },
}

/// A call of a library's function by the runtime.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    pub symbol: String,
    pub arguments: Vec<Expression>,
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Expression {
    Number(i64),
    /// By its position.
    Argument(u8),
    /// What an argument that is passed by reference holds.
    Behind(u8, Cell),
    /// What lies at an address.
    Load(Box<Self>, Cell),
    /// The size of a [`Cell::BlasInteger`].
    IntegerBytes,
    Result,
    /// The variable of a loop.
    Variable(u8),
    Binary(Operator, Box<[Self; 2]>),
    /// `a ? b : c`, which evaluates only one of the two.
    Choice(Box<[Self; 3]>),
    /// Whether a character is one of these letters in either case. Bit 0 stands for `A`.
    Letter(Box<Self>, u32),
    /// Has the variable of this number run up to the first, and adds or multiplies the values of the second.
    Loop(Operator, u8, Box<[Self; 2]>),
    Ask(Box<Ask>),
    Apply(Function, Vec<Self>),
}

impl Expression {
    pub const FALSE: Self = Self::Number(0);
    pub const TRUE: Self = Self::Number(1);

    pub fn letter_is_among(character: i64, letters: u32) -> bool {
        let character = (character as u8).to_ascii_uppercase();
        character.is_ascii_uppercase() && letters >> (character - b'A') & 1 == 1
    }

    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let (some, more): (&[Self], _) = match self {
            Self::Load(inner, _) | Self::Letter(inner, _) => (std::slice::from_ref(inner), None),
            Self::Binary(_, both) | Self::Loop(_, _, both) => (&both[..], None),
            Self::Choice(all) => (&all[..], None),
            Self::Apply(_, arguments) => (arguments, None),
            Self::Ask(ask) => match &ask.answer {
                Answer::Written { index, .. } => (&ask.arguments, Some(index)),
                Answer::Returned(_) => (&ask.arguments, None),
            },
            _ => (&[], None),
        };
        some.iter().chain(more)
    }

    /// This expression and all that are inside it.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|next| pending.extend(next.operands())))
    }

    /// Whether it is quick and safe to evaluate whatever the arguments are.
    pub fn is_plain(&self) -> bool {
        use Function::*;
        self.parts().all(|part| match part {
            Self::Load(..) | Self::Loop(..) | Self::Ask(_) => false,
            Self::Apply(function, _) => {
                matches!(function, Abs | Otherwise | Vector | Matrix | Ends | Undefined)
            }
            _ => true,
        })
    }
}
