//! Reads expressions, and folds what is constant. Names resolve at once, so the result has only positions and sizes.

use super::tokens::{Class, Cursor, Token};
use super::types::{Base, Type};
use super::{Definition, MAX_NESTING, Reader, Result};
use crate::api::{Answer, Ask, Cell, Expression, Function, Item, LOOPS, Operator};
use std::rc::Rc;

/// Of one expression, with its definitions expanded.
const MAX_PARTS: usize = 10_000;

/// From the loosest binding to the tightest, as in C. `&&` and `||` come before them.
const LEVELS: &[&[(&str, Operator)]] = {
    use Operator::*;
    &[
        &[("|", BitOr)],
        &[("&", BitAnd)],
        &[("==", Equal), ("!=", Unequal)],
        &[("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual)],
        &[("<<", ShiftLeft), (">>", ShiftRight)],
        &[("+", Add), ("-", Subtract)],
        &[("*", Multiply), ("/", Divide), ("%", Remainder)],
    ]
};

/// With their numbers of arguments.
const FUNCTIONS: &[(&str, Function, usize)] = {
    use Function::*;
    &[
        ("abs", Abs, 1),
        ("otherwise", Otherwise, 2),
        ("vector", Vector, 2),
        ("matrix", Matrix, 3),
        ("ends", Ends, 1),
        ("unknown", Unknown, 0),
        ("undefined", Undefined, 0),
        ("kept", Kept, 2),
        ("is_kept", IsKept, 1),
        ("hdf5_selection", Hdf5Selection, 3),
        ("hdf5_points", Hdf5Points, 3),
        ("hdf5_converts", Hdf5Converts, 2),
    ]
};

/// A value, with what the reader needs to know in order to go on from it.
#[derive(Clone)]
pub struct Term {
    pub value: Expression,
    pub sort: Sort,
    /// How deep the value nests, and how many parts it has.
    measures: (usize, usize),
}

#[derive(Clone)]
pub enum Sort {
    Number,
    PointerTo(Type),
    /// The value is the address of a struct.
    Struct(Item),
    /// A parameter that `when` has left out, and that has no `else`.
    Absent,
}

impl Term {
    pub fn new(value: Expression, sort: Sort) -> Self {
        Self { value, sort, measures: (1, 1) }
    }

    pub fn number(value: i64) -> Self {
        Self::new(Expression::Number(value), Sort::Number)
    }
}

/// The names that an expression may use besides the file's definitions. The last one counts.
#[derive(Clone, Default)]
pub struct Scope {
    pub names: Vec<(Rc<str>, Term)>,
    pub loops: u8,
}

impl Scope {
    fn find(&self, name: &str) -> Option<&Term> {
        let exact = self.names.iter().rfind(|it| &*it.0 == name);
        exact.or_else(|| self.names.iter().rfind(|it| it.0.eq_ignore_ascii_case(name))).map(|it| &it.1)
    }

    /// Runs `read` with one more loop variable.
    pub fn with_variable<T>(&mut self, name: &Token, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if usize::from(self.loops) == LOOPS {
            return Err(name.error(format!("sums and products may nest {LOOPS} deep")));
        }
        self.names.push((name.text.clone(), Term::new(Expression::Variable(self.loops), Sort::Number)));
        self.loops += 1;
        let result = read(self);
        self.loops -= 1;
        self.names.pop();
        result
    }
}

/// A number that is made of others.
fn combine(at: &Token, terms: Vec<Term>, make: impl FnOnce(Vec<Expression>) -> Expression) -> Result<Term> {
    let measures = terms.iter().fold((1, 1), |sum, it| (sum.0.max(it.measures.0 + 1), sum.1 + it.measures.1));
    if measures.0 > MAX_NESTING {
        return Err(at.error(format!("this expression nests more than {MAX_NESTING} deep")));
    }
    if measures.1 > MAX_PARTS {
        return Err(at.error(format!("this expression expands to more than {MAX_PARTS} parts")));
    }
    Ok(Term { value: make(terms.into_iter().map(|it| it.value).collect()), sort: Sort::Number, measures })
}

fn boxed<const N: usize>(values: Vec<Expression>) -> Box<[Expression; N]> {
    values.try_into().expect("the caller has passed so many")
}

fn binary(at: &Token, operator: Operator, left: Term, right: Term) -> Result<Term> {
    match (&left.value, operator, &right.value) {
        (&Expression::Number(left), _, &Expression::Number(right)) => {
            Ok(operator.apply(left, right).map_or(undefined(), Term::number))
        }
        (_, Operator::Add, Expression::Number(0)) | (_, Operator::Multiply, Expression::Number(1)) => {
            Ok(Term { sort: Sort::Number, ..left })
        }
        _ => combine(at, vec![left, right], |both| Expression::Binary(operator, boxed(both))),
    }
}

fn undefined() -> Term {
    Term::new(Expression::Apply(Function::Undefined, Vec::new()), Sort::Number)
}

fn choice(at: &Token, condition: Term, then: Term, otherwise: Term) -> Result<Term> {
    match condition.value {
        Expression::Number(0) => Ok(otherwise),
        Expression::Number(_) => Ok(then),
        _ => combine(at, vec![condition, then, otherwise], |all| Expression::Choice(boxed(all))),
    }
}

/// What lies at an address.
fn object(at: &Token, address: Term, ty: &Type) -> Result<Term> {
    let item = ty.item();
    match (item.as_ref().and_then(Item::cell), item) {
        (Some(cell), _) => {
            let loaded = combine(at, vec![address], |mut it| Expression::Load(it.remove(0).into(), cell))?;
            Ok(Term { sort: ty.pointee().map_or(Sort::Number, Sort::PointerTo), ..loaded })
        }
        (None, Some(item @ Item::Struct(_))) => Ok(Term { sort: Sort::Struct(item), ..address }),
        _ => Err(at.error("this pointer has no element type that can be read")),
    }
}

fn element(at: &Token, array: Term, index: Term) -> Result<Term> {
    let Sort::PointerTo(ty) = array.sort.clone() else {
        return Err(at.error("this is no pointer of a fixed type"));
    };
    let size = ty
        .item()
        .and_then(|it| it.measures())
        .map_or(Expression::IntegerBytes, |it| Expression::Number(it.0));
    let offset = binary(at, Operator::Multiply, index, Term::new(size, Sort::Number))?;
    object(at, binary(at, Operator::Add, array, offset)?, &ty)
}

fn member(name: &Token, whole: Term) -> Result<Term> {
    let Sort::Struct(Item::Struct(it)) = whole.sort.clone() else {
        return Err(name.error("only a struct that this file defines has members"));
    };
    let field = it.fields.iter().find(|field| field.name.eq_ignore_ascii_case(&name.text));
    let field = it.fields.iter().find(|field| *field.name == *name.text).or(field);
    let field = field.ok_or_else(|| name.error(format!("{} has no member '{}'", it.name, name.text)))?;
    let address = binary(name, Operator::Add, whole, Term::number(field.offset))?;
    let ty = Type { base: Base::Item(field.item.clone()), stars: 0 };
    if field.count == 1 {
        object(name, address, &ty)
    } else {
        Ok(Term { sort: Sort::PointerTo(ty), ..address })
    }
}

fn count_arguments(name: &Token, found: usize, wanted: usize) -> Result<()> {
    let cause = || {
        format!("'{}' takes {wanted} argument{}, not {found}", name.text, if wanted == 1 { "" } else { "s" })
    };
    if found == wanted { Ok(()) } else { Err(name.error(cause())) }
}

impl Reader {
    pub(super) fn expression(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Expression> {
        Ok(self.term(cursor, scope)?.value)
    }

    /// All of the tokens.
    pub(super) fn whole(&mut self, tokens: &[Token], scope: &mut Scope) -> Result<Term> {
        let cursor = &mut Cursor(tokens);
        let term = self.term(cursor, scope)?;
        if cursor.is_done() { Ok(term) } else { Err(cursor.peek().unexpected("an operator")) }
    }

    /// The product of some dimensions.
    pub(super) fn extent(&mut self, dimensions: &[Vec<Token>], scope: &mut Scope) -> Result<Expression> {
        let mut product = None;
        for tokens in dimensions {
            let next = self.whole(tokens, scope)?;
            product = Some(match product {
                Some(product) => binary(&tokens[0], Operator::Multiply, product, next)?,
                None => next,
            });
        }
        Ok(product.map_or(Expression::Apply(Function::Unknown, Vec::new()), |it| it.value))
    }

    pub(super) fn constant(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let at = cursor.peek();
        match self.expression(cursor, &mut Scope::default())? {
            Expression::Number(number) => Ok(number),
            _ => Err(at.error("this must be a constant")),
        }
    }

    fn term(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        let at = cursor.peek();
        self.nested(at, |reader| {
            let condition = reader.logical(cursor, scope, "||")?;
            if !cursor.eat("?") {
                return Ok(condition);
            }
            let then = reader.term(cursor, scope)?;
            cursor.expect(":")?;
            choice(at, condition, then, reader.term(cursor, scope)?)
        })
    }

    fn logical(&mut self, cursor: &mut Cursor, scope: &mut Scope, symbol: &str) -> Result<Term> {
        let mut operand = |reader: &mut Self, cursor: &mut Cursor| match symbol {
            "||" => reader.logical(cursor, scope, "&&"),
            _ => reader.operation(cursor, scope, 0),
        };
        let mut left = operand(self, cursor)?;
        while cursor.peek().is(symbol) {
            let at = cursor.take();
            let right = binary(at, Operator::Unequal, operand(self, cursor)?, Term::number(0))?;
            left = match symbol {
                "||" => choice(at, left, Term::number(1), right),
                _ => choice(at, left, right, Term::number(0)),
            }?;
        }
        Ok(left)
    }

    /// With the operators from a level on.
    fn operation(&mut self, cursor: &mut Cursor, scope: &mut Scope, lowest: usize) -> Result<Term> {
        let mut left = self.unary(cursor, scope)?;
        loop {
            let at = cursor.peek();
            let find = |level: usize| Some((level, LEVELS[level].iter().find(|it| at.is(it.0))?.1));
            let Some((level, operator)) = (lowest..LEVELS.len()).find_map(find) else { return Ok(left) };
            cursor.take();
            left = binary(
                at,
                operator,
                left,
                self.nested(at, |reader| reader.operation(cursor, scope, level + 1))?,
            )?;
        }
    }

    fn unary(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        let at = cursor.peek();
        self.charge(1, at)?;
        if !["-", "!", "*"].iter().any(|symbol| cursor.eat(symbol)) {
            return self.postfix(cursor, scope);
        }
        let operand = self.nested(at, |reader| reader.unary(cursor, scope))?;
        match &*at.text {
            "-" => binary(at, Operator::Subtract, Term::number(0), operand),
            "!" => binary(at, Operator::Equal, operand, Term::number(0)),
            _ => element(at, operand, Term::number(0)),
        }
    }

    fn postfix(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        let mut term = self.primary(cursor, scope)?;
        loop {
            let at = cursor.peek();
            term = if cursor.peek().is("[") {
                element(at, term, self.whole(&cursor.between("[", "]")?, scope)?)?
            } else if cursor.eat("->") {
                member(cursor.name("a member's name")?, element(at, term, Term::number(0))?)?
            } else if cursor.eat(".") {
                member(cursor.name("a member's name")?, term)?
            } else if cursor.eat("is") {
                Self::letter(cursor.text()?, term)?
            } else {
                return Ok(term);
            };
        }
    }

    fn letter(text: &Token, character: Term) -> Result<Term> {
        if text.text.is_empty() || !text.text.bytes().all(|it| it.is_ascii_alphabetic()) {
            return Err(text.error("'is' takes letters only"));
        }
        let letters = text.text.bytes().fold(0, |all, it| all | 1 << (it.to_ascii_uppercase() - b'A'));
        match character.value {
            Expression::Number(known) => Ok(Term::number(Expression::letter_is_among(known, letters).into())),
            _ => combine(text, vec![character], |mut it| Expression::Letter(it.remove(0).into(), letters)),
        }
    }

    fn primary(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        if let Class::Number(number) = cursor.peek().class {
            cursor.take();
            return Ok(Term::number(number));
        }
        if cursor.eat("(") {
            let inner = self.term(cursor, scope)?;
            return cursor.expect(")").map(|()| inner);
        }
        let name = cursor.name("a value")?;
        match scope.find(&name.text).filter(|_| !cursor.peek().is("(")) {
            Some(Term { sort: Sort::Absent, .. }) => {
                Err(name.error(format!("'{}' is left out here; give it a value with 'else'", name.text)))
            }
            Some(term) => self.charge(term.measures.1, name).map(|()| term.clone()),
            None if name.is("null") => Ok(Term::number(0)),
            None if name.is("sizeof") => {
                cursor.expect("(")?;
                let size = self.size_of(cursor)?;
                cursor.expect(")").map(|()| Term::number(size))
            }
            None if name.is("sum") => self.fold(Operator::Add, cursor, scope),
            None if name.is("product") => self.fold(Operator::Multiply, cursor, scope),
            None => self.call(name, cursor, scope),
        }
    }

    /// `sum(i < n, counts[i])`
    fn fold(&mut self, operator: Operator, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        cursor.expect("(")?;
        let (name, variable) = (cursor.name("a variable's name")?, scope.loops);
        cursor.expect("<")?;
        let count = self.term(cursor, scope)?;
        cursor.expect(",")?;
        let body = scope.with_variable(name, |scope| self.term(cursor, scope))?;
        cursor.expect(")")?;
        combine(name, vec![count, body], |both| Expression::Loop(operator, variable, boxed(both)))
    }

    fn call(&mut self, name: &Token, cursor: &mut Cursor, scope: &mut Scope) -> Result<Term> {
        let has_arguments = cursor.peek().is("(");
        let mut terms =
            if has_arguments { cursor.arguments(|cursor| self.term(cursor, scope))? } else { Vec::new() };
        let extreme =
            [("min", Operator::Minimum), ("max", Operator::Maximum)].into_iter().find(|it| name.is(it.0));
        match (self.definition(name).as_deref(), FUNCTIONS.iter().find(|it| name.is(it.0)), extreme) {
            (Some(Definition::Macro { parameters, body }), ..) => {
                count_arguments(name, terms.len(), parameters.len())?;
                // The body also sees the parameters of the function that it is used in.
                let outer = scope.names.len();
                scope.names.extend(parameters.iter().cloned().zip(terms));
                let term = self.whole(body, scope);
                scope.names.truncate(outer);
                term
            }
            (Some(Definition::Ask { symbol, arguments, answer }), ..) => {
                count_arguments(name, terms.len(), *arguments)?;
                let mut answer = answer.clone();
                let is_array = matches!(answer, Answer::Written { length: 2.., .. });
                if is_array {
                    terms.push(self.whole(&cursor.between("[", "]")?, scope)?);
                }
                combine(name, terms, |mut arguments| {
                    if let Answer::Written { index, .. } = &mut answer {
                        *index = arguments.pop_if(|_| is_array).unwrap_or(Expression::Number(0));
                    }
                    Expression::Ask(Ask { symbol: symbol.clone(), arguments, answer }.into())
                })
            }
            (_, Some(&(_, function, arguments)), _) => {
                count_arguments(name, terms.len(), arguments)?;
                combine(name, terms, |arguments| Expression::Apply(function, arguments))
            }
            (.., Some((_, operator))) => {
                count_arguments(name, terms.len(), terms.len().max(2))?;
                let first = terms.remove(0);
                terms.into_iter().try_fold(first, |all, next| binary(name, operator, all, next))
            }
            _ if has_arguments => Err(name.error(format!("unknown function '{}'", name.text))),
            _ => Err(name.error(format!("'{}' is neither a parameter nor defined", name.text))),
        }
    }

    /// `ask int nc_inq_dimlen(int file, int dimension, out size_t length)`
    pub(super) fn ask(&mut self, cursor: &mut Cursor) -> Result<()> {
        /// What the runtime can pass, and has room for.
        const ARGUMENTS: usize = 11;
        const LENGTH: i64 = 1024;
        let cell = |at: &Token, ty: Type| match (ty.item().and_then(|it| it.cell()), ty.base) {
            (Some(cell @ (Cell::Signed(_) | Cell::Unsigned(_))), _) => Ok(cell),
            (_, Base::Handle) => Ok(Cell::Signed(8)),
            _ => Err(at.error("a function that is asked takes and gives only integers and pointers")),
        };
        let mut answer = Answer::Returned(cell(cursor.peek(), self.ty(cursor)?)?);
        let (name, mut position) = (cursor.name("the function's symbol")?, 0);
        let parameters = cursor.arguments(|cursor| {
            let (at, is_out) = (cursor.peek(), cursor.eat("out"));
            let cell = cell(at, self.ty(cursor)?)?;
            if cursor.peek().class == Class::Name {
                cursor.take();
            }
            let is_array = is_out && cursor.peek().is("[");
            let length = if is_array { self.constant(&mut Cursor(&cursor.between("[", "]")?))? } else { 1 };
            if usize::from(position) == ARGUMENTS || !(1..=LENGTH).contains(&length) {
                return Err(at.error(format!(
                    "it may have {ARGUMENTS} parameters, and an answer of 1 to {LENGTH} numbers"
                )));
            }
            if is_out && matches!(answer, Answer::Written { .. }) {
                return Err(at.error("only one parameter can be the answer"));
            }
            if is_out {
                answer =
                    Answer::Written { position, cell, length: length as u16, index: Expression::Number(0) };
            }
            position += 1;
            Ok(is_out)
        })?;
        let arguments = parameters.iter().filter(|&&is_out| !is_out).count();
        self.define(name, Definition::Ask { symbol: name.text.to_string(), arguments, answer });
        Ok(())
    }
}
