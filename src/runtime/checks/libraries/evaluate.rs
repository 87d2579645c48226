//! Evaluates the expressions of a declaration for one call.

use super::elements::Elements;
use super::hdf5::Hdf5;
use super::prepared::Ready;
use super::shape::Shape;
use super::{Call, kept, netcdf};
use crate::checks::mpi;
use crate::model::Origin;
use crate::sys::PAGE;
use crate::sys::arch::invoke;
use std::borrow::Cow;
use std::cell::Cell;
use typeart_layout::api::{self, Answer, Ask, Decoder, Element, Expression, Function, LOOPS, Operator};

/// A call whose sums, products and repeated buffers take more turns than this is not checked further.
const MAX_TURNS: i64 = 1 << 24;

pub struct Evaluator<'a, 'frame> {
    pub call: &'a Call<'frame>,
    result: i64,
    pub variables: [Cell<i64>; LOOPS],
    turns: Cell<i64>,
    /// The call whose kept buffer has given a shape.
    pub keeper: Cell<Option<&'static Origin>>,
}

impl<'a, 'frame> Evaluator<'a, 'frame> {
    #[inline(always)]
    pub fn new(call: &'a Call<'frame>, result: i64) -> Self {
        Self { call, result, variables: Default::default(), turns: Cell::new(0), keeper: Cell::new(None) }
    }

    /// What is undefined counts as true, since every condition that holds is a reason for silence.
    pub fn may_hold(&self, condition: &Expression) -> bool {
        self.number(condition) != Some(0)
    }

    /// Operands are mostly arguments and constants, which so cost no call.
    #[inline(always)]
    pub fn number(&self, expression: &Expression) -> Option<i64> {
        match *expression {
            Expression::Number(number) => Some(number),
            Expression::Argument(position) => Some(self.call.argument(position.into()) as i64),
            Expression::Behind(position, cell) => self.load(self.call.argument(position.into()), cell),
            _ => self.compound(expression),
        }
    }

    fn compound(&self, expression: &Expression) -> Option<i64> {
        match expression {
            Expression::Binary(operator, both) => {
                operator.apply(self.number(&both[0])?, self.number(&both[1])?)
            }
            Expression::Choice(all) => self.number(self.chosen(all)?),
            Expression::Letter(character, letters) => {
                Some(Expression::letter_is_among(self.number(character)?, *letters).into())
            }
            _ => self.unusual(expression),
        }
    }

    #[inline(never)]
    fn unusual(&self, expression: &Expression) -> Option<i64> {
        match expression {
            Expression::Load(address, cell) => self.load(self.number(address)? as usize, *cell),
            Expression::IntegerBytes => self.call.library.provider.integer_bytes.map(i64::from),
            Expression::Result => Some(self.result),
            Expression::Variable(number) => self.variables.get(usize::from(*number)).map(Cell::get),
            Expression::Loop(operator, variable, both) => self.fold(*operator, *variable, both),
            Expression::Ask(ask) => self.ask(ask),
            Expression::Apply(function, arguments) => match (function, &arguments[..]) {
                (Function::Abs, [value]) => self.number(value)?.checked_abs(),
                (Function::Otherwise, [value, other]) => self.number(value).or_else(|| self.number(other)),
                (Function::IsKept, [handle]) => Some(kept::find(self, handle).is_some().into()),
                (Function::Hdf5Converts, _) => self.hdf5(arguments, Hdf5::converts).map(i64::from),
                (Function::Matrix | Function::Vector, _) => self.shape(expression)?.span(),
                _ => self.special_shape(*function, arguments)?.span(),
            },
            _ => None,
        }
    }

    #[inline(always)]
    fn chosen<'e>(&self, [condition, then, otherwise]: &'e [Expression; 3]) -> Option<&'e Expression> {
        let holds = match condition {
            Expression::Letter(character, letters) => {
                Expression::letter_is_among(self.number(character)?, *letters)
            }
            _ => self.number(condition)? != 0,
        };
        Some(if holds { then } else { otherwise })
    }

    #[inline(always)]
    fn load(&self, address: usize, cell: api::Cell) -> Option<i64> {
        if address < PAGE {
            return None;
        }
        // SAFETY: the declaration says that the function reads the same number.
        unsafe {
            Some(match cell {
                api::Cell::BlasInteger if self.call.library.provider.integer_bytes == Some(8) => {
                    read::<i64>(address)
                }
                api::Cell::BlasInteger => read::<i32>(address).into(),
                api::Cell::Signed(1) => read::<i8>(address).into(),
                _ => load_any(address, cell),
            })
        }
    }

    /// The values that a loop's variable takes.
    pub fn turns(&self, count: &Expression) -> Option<std::ops::Range<i64>> {
        let count = self.number(count)?;
        self.turns.set(self.turns.get().saturating_add(count.max(0)));
        (count >= 0 && self.turns.get() <= MAX_TURNS).then_some(0..count)
    }

    fn fold(&self, operator: Operator, variable: u8, [count, body]: &[Expression; 2]) -> Option<i64> {
        // The argument of a definition may have a loop with the same variable as one around it.
        let variable = self.variables.get(usize::from(variable))?;
        let outer = variable.get();
        let total = self.turns(count)?.try_fold((operator == Operator::Multiply).into(), |total, turn| {
            variable.set(turn);
            operator.apply(total, self.number(body)?)
        });
        variable.set(outer);
        total
    }

    fn ask(&self, Ask { symbol, arguments, answer }: &Ask) -> Option<i64> {
        let function = Some(self.call.library.address(symbol)).filter(|&address| address != 0)?;
        let mut words =
            arguments.iter().map(|it| Some(self.number(it)? as usize)).collect::<Option<Vec<_>>>()?;
        match answer {
            Answer::Returned(cell) => {
                // SAFETY: the declaration gives the function's parameters. A word starts with its lower bytes.
                unsafe {
                    Some(load_any(std::ptr::from_ref(&invoke(function, &words)).expose_provenance(), *cell))
                }
            }
            Answer::Written { position, cell, length, index } => {
                let (api::Cell::Signed(size) | api::Cell::Unsigned(size)) = *cell else { return None };
                let index = usize::try_from(self.number(index)?).ok().filter(|&it| it < (*length).into())?;
                let mut room = vec![0u64; (*length).into()];
                let room = room.as_mut_ptr().expose_provenance();
                words.insert(words.len().min((*position).into()), room);
                // SAFETY: as above, and there is room for the answer.
                unsafe {
                    (invoke(function, &words) as i32 == 0)
                        .then(|| load_any(room + index * usize::from(size), *cell))
                }
            }
        }
    }

    #[inline(always)]
    pub fn shape(&self, mut extent: &Expression) -> Option<Shape> {
        while let Expression::Choice(all) = extent {
            extent = self.chosen(all)?;
        }
        let Expression::Apply(function, arguments) = extent else {
            return Shape::array(self.number(extent)?);
        };
        match (function, &arguments[..]) {
            (Function::Matrix, [rows, columns, lead]) => {
                Shape::matrix(self.number(rows)?, self.number(columns)?, self.number(lead)?)
            }
            (Function::Vector, [count, step]) => Shape::vector(self.number(count)?, self.number(step)?),
            (Function::Abs | Function::IsKept | Function::Hdf5Converts, _) => {
                Shape::array(self.unusual(extent)?)
            }
            _ => self.special_shape(*function, arguments),
        }
    }

    #[inline(never)]
    fn special_shape(&self, function: Function, arguments: &[Expression]) -> Option<Shape> {
        match (function, arguments) {
            (Function::Otherwise, [shape, other]) => self.shape(shape).or_else(|| self.shape(other)),
            (Function::Ends, [span]) => match self.number(span)? {
                0 => Shape::array(0),
                span => Shape::ends(0, span.checked_sub(1)?),
            },
            (Function::Unknown, _) => Some(Shape::Unknown),
            (Function::Kept, [handle, position]) => {
                let kept = kept::find(self, handle)?;
                self.keeper.set(Some(kept.origin));
                kept.shape(usize::try_from(self.number(position)?).ok()?)
            }
            (Function::Hdf5Selection, _) => self.hdf5(arguments, Hdf5::selection),
            (Function::Hdf5Points, _) => Shape::array(self.hdf5(arguments, Hdf5::points)?),
            _ => None,
        }
    }

    fn numbers<const N: usize>(&self, arguments: &[Expression]) -> Option<[i64; N]> {
        let mut numbers = [0; N];
        for (number, argument) in numbers.iter_mut().zip(<&[_; N]>::try_from(arguments).ok()?) {
            *number = self.number(argument)?;
        }
        Some(numbers)
    }

    fn hdf5<const N: usize, T>(
        &self,
        arguments: &[Expression],
        ask: fn(&Hdf5<'static>, [i64; N]) -> Option<T>,
    ) -> Option<T> {
        let numbers = self.numbers(arguments)?;
        ask(&Hdf5::quietly(&self.call.library.hdf5)?, numbers)
    }

    pub fn elements<'r>(&self, ready: &'r Ready) -> Option<Cow<'r, Elements>> {
        let prepared = self.call.library;
        let (decoder, arguments) = match &ready.buffer.element {
            Element::Fixed(_) => return ready.elements.first().map(|it| Cow::Borrowed(&it.1)),
            Element::Chosen(choice, _) => {
                let value = self.number(choice)?;
                return ready.elements.iter().find(|it| it.0 == value).map(|it| Cow::Borrowed(&it.1));
            }
            Element::Decoded(decoder, arguments) => (decoder, arguments),
        };
        Some(Cow::Owned(match decoder {
            Decoder::Hdf5 => self.hdf5(arguments, Hdf5::elements)?,
            Decoder::Hdf5Stored => self.hdf5(arguments, Hdf5::stored_elements)?,
            Decoder::NetCdf => netcdf::elements(&prepared.netcdf, self.numbers(arguments)?)?,
            Decoder::Mpi | Decoder::MpiFortran => {
                let [handle] = self.numbers(arguments)?;
                let (piece, stride, name) =
                    mpi::decode(&prepared.mpi, handle, *decoder == Decoder::MpiFortran)?;
                Elements { piece, pieces: 1, stride, name, is_text: false }
            }
        }))
    }
}

unsafe fn read<T>(address: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { (address as *const T).read_unaligned() }
}

/// # Safety
/// The cell must be readable.
unsafe fn load_any(address: usize, cell: api::Cell) -> i64 {
    use api::Cell::*;
    // SAFETY: the caller's promise.
    unsafe {
        match cell {
            Signed(1) => read::<i8>(address).into(),
            Signed(2) => read::<i16>(address).into(),
            Signed(4) | BlasInteger => read::<i32>(address).into(),
            Unsigned(1) => read::<u8>(address).into(),
            Unsigned(2) => read::<u16>(address).into(),
            Unsigned(4) => read::<u32>(address).into(),
            Signed(_) | Unsigned(_) => read(address),
            // Comparing bits raises no floating-point exception. The last is the sign.
            Floats(count, size) => {
                let bytes =
                    std::slice::from_raw_parts(address as *const u8, usize::from(count) * usize::from(size));
                let is_zero =
                    |float: &[u8]| matches!(float, [rest @ .., 0 | 0x80] if rest.iter().all(|&it| it == 0));
                (!bytes.chunks(size.max(1).into()).all(is_zero)).into()
            }
        }
    }
}
