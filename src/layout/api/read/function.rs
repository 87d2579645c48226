//! Reads the declaration of one function. An extent may name a later parameter, so the parameters are first taken down as
//! [`Written`], with their expressions as tokens.

use super::expression::{Scope, Sort, Term};
use super::tokens::{Class, Cursor, Token};
use super::types::{Base, Type, qualifiers};
use super::{Definition, Reader, Result, Space};
use crate::Builtin;
use crate::api::{
    Allocation, Buffer, Cell, Declaration, Decoder, Element, Expression, Item, Keeping, Operator, Passing,
};

const MAX_PARAMETERS: usize = 100;

/// With their numbers of arguments.
const DECODERS: &[(&str, Decoder, usize)] = &[
    ("hdf5_type", Decoder::Hdf5, 1),
    ("hdf5_stored_type", Decoder::Hdf5Stored, 3),
    ("netcdf_type", Decoder::NetCdf, 2),
    ("mpi_type", Decoder::Mpi, 1),
    ("mpi_fortran_type", Decoder::MpiFortran, 1),
];
/// The words that may follow a parameter, and so are not its name.
const SUFFIXES: &[&str] = &["unless", "when"];
const CLAUSES: &[&str] =
    &[";", "unless", "refuses", "also", "keeps", "checks", "drops", "allocates", "frees"];

enum Kind<'a> {
    Fixed(Type),
    /// The name of a table or a decoder, and the place of its arguments.
    Computed(&'a Token, Cursor<'a>),
}

/// A parameter, or the buffer of an `also`.
struct Written<'a> {
    at: &'a Token,
    name: Option<&'a Token>,
    kind: Kind<'a>,
    /// `const` and the like, in lower case.
    words: Vec<&'static str>,
    /// Each with its condition.
    spaces: Vec<(Space, Option<Vec<Token>>)>,
    /// `None` without brackets. `[]` has no dimensions.
    dimensions: Option<Vec<Vec<Token>>>,
    is_reference: bool,
    unless: Option<Vec<Token>>,
}

impl Written<'_> {
    fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// Whether it is one object that is passed by its address, and that its name stands for.
    fn is_by_reference(&self, is_fortran: bool) -> bool {
        let is_plain = matches!(&self.kind, Kind::Fixed(ty) if ty.stars == 0) && self.dimensions.is_none();
        self.is_reference || (is_fortran && is_plain && !self.has("value"))
    }

    /// What it points to, if that is a fixed type.
    fn pointee(&self, is_fortran: bool) -> Option<Type> {
        match &self.kind {
            Kind::Fixed(ty) if self.dimensions.is_some() || self.is_by_reference(is_fortran) => {
                Some(ty.clone())
            }
            Kind::Fixed(ty) => ty.pointee(),
            Kind::Computed(..) => None,
        }
    }

    fn passing(&self, is_fortran: bool) -> Result<Passing> {
        let ty = match (&self.kind, self.pointee(is_fortran).and_then(|it| it.item())) {
            _ if self.is_reference => return Ok(Passing::Reference),
            (_, Some(Item::Builtin(Builtin::Char))) if is_fortran => return Ok(Passing::Text),
            (Kind::Fixed(ty), _) if self.pointee(is_fortran).is_none() => ty,
            _ => return Ok(Passing::Pointer),
        };
        if !self.spaces.is_empty()
            || self.unless.is_some()
            || ["optional", "scratch", "kept"].iter().any(|it| self.has(it))
        {
            return Err(self.at.error("only a pointer can have such a qualifier or condition"));
        }
        match (&ty.base, ty.item().and_then(|it| it.cell())) {
            (Base::Handle, _) => Ok(Passing::Handle),
            (_, Some(Cell::Signed(_))) => Ok(Passing::Signed),
            (_, Some(Cell::Unsigned(_))) => Ok(Passing::Unsigned),
            (_, Some(Cell::BlasInteger)) => Ok(Passing::BlasInteger),
            (Base::Item(Item::Builtin(builtin)), Some(Cell::Floats(..))) => Ok(Passing::Float(*builtin)),
            _ => Err(self
                .at
                .error("this cannot be passed by value; write 'handle' for each word of a small struct")),
        }
    }

    /// What its name means in an expression.
    fn term(&self, position: u8, is_fortran: bool) -> Term {
        let (address, pointee) = (Expression::Argument(position), self.pointee(is_fortran));
        match pointee.as_ref().and_then(Type::item).filter(|_| self.is_by_reference(is_fortran)) {
            Some(item @ Item::Struct(_)) => Term::new(address, Sort::Struct(item)),
            Some(item) => {
                Term::new(item.cell().map_or(address, |it| Expression::Behind(position, it)), Sort::Number)
            }
            None => Term::new(address, pointee.map_or(Sort::Number, Sort::PointerTo)),
        }
    }
}

/// Splits a product of arguments and constants.
fn factors(size: &Expression, positions: &mut Vec<u8>) -> Option<u64> {
    match size {
        Expression::Number(number) => (*number).try_into().ok(),
        Expression::Argument(position) => {
            positions.push(*position);
            Some(1)
        }
        Expression::Binary(Operator::Multiply, both) => {
            factors(&both[0], positions)?.checked_mul(factors(&both[1], positions)?)
        }
        _ => None,
    }
}

fn from_malloc(cursor: &mut Cursor) -> Result<bool> {
    if cursor.eat("from") { cursor.expect("malloc").map(|()| true) } else { Ok(false) }
}

impl Reader {
    pub(super) fn function(&mut self, cursor: &mut Cursor) -> Result<Declaration> {
        let is_fortran = cursor.eat("fortran");
        let result = if is_fortran { None } else { Some(self.ty(cursor)?) };
        let name = cursor.name("the function's name")?;
        let library = &self.library;
        self.charge(
            library.files.iter().chain(&library.companions).map(|it| 1 + it.len() / 8).sum::<usize>() + 20,
            name,
        )?;
        let mut declaration = Declaration {
            name: if is_fortran { name.text.to_ascii_lowercase() } else { name.text.to_string() },
            line: name.line,
            is_fortran,
            library: self.library.clone(),
            ..Declaration::default()
        };
        let scope = &mut Scope::default();
        for (position, written) in self.parameters(cursor, is_fortran, scope)?.iter().enumerate() {
            let name =
                written.name.map_or_else(|| format!("argument {}", position + 1), |it| it.text.to_string());
            let buffer =
                self.buffer(written, &name, Expression::Argument(position as u8), is_fortran, scope)?;
            declaration.buffers.extend(buffer);
            declaration.parameters.push((name, written.passing(is_fortran)?));
        }
        qualifiers(cursor);
        while !cursor.peek().is(";") {
            self.clause(cursor, &mut declaration, result.as_ref(), scope)?;
        }
        let keeps = matches!(declaration.keeping, Some(Keeping::Keeps { .. }));
        match declaration.buffers.iter().find(|it| it.is_kept) {
            Some(kept) if !keeps => {
                Err(name.error(format!("'{}' is kept, but no 'keeps' says by what", kept.name)))
            }
            _ => Ok(declaration),
        }
    }

    /// Those that the function has. Their names go into the scope.
    fn parameters<'a>(
        &mut self,
        cursor: &mut Cursor<'a>,
        is_fortran: bool,
        scope: &mut Scope,
    ) -> Result<Vec<Written<'a>>> {
        if cursor.0.len() > 3 && cursor.0.iter().zip(["(", "void", ")"]).all(|(token, word)| token.is(word)) {
            cursor.0 = &cursor.0[3..];
            return Ok(Vec::new());
        }
        let (mut all, mut count) = (Vec::new(), 0);
        cursor.arguments(|cursor| {
            let mut written = self.written(cursor)?;
            count += 1;
            if count > MAX_PARAMETERS {
                return Err(written.at.error(format!("a function may have {MAX_PARAMETERS} parameters")));
            }
            if cursor.eat("unless") {
                written.unless = Some(cursor.until(&[",", "when", ";"])?);
            }
            let (mut is_present, mut stand_in) = (true, Term::new(Expression::FALSE, Sort::Absent));
            if cursor.eat("when") {
                is_present = self.constant(cursor)? != 0;
                stand_in = if cursor.eat("else") { Term::number(self.constant(cursor)?) } else { stand_in };
            }
            if let Some(name) = written.name {
                if scope.names.iter().any(|it| it.0 == name.text) {
                    return Err(name.error(format!("there is a parameter '{}' already", name.text)));
                }
                let term = if is_present { written.term(all.len() as u8, is_fortran) } else { stand_in };
                scope.names.push((name.text.clone(), term));
            }
            all.extend(is_present.then_some(written));
            Ok(())
        })?;
        Ok(all)
    }

    /// Up to the end of the brackets.
    fn written<'a>(&mut self, cursor: &mut Cursor<'a>) -> Result<Written<'a>> {
        let (at, mut words, mut spaces) = (cursor.peek(), Vec::new(), Vec::new());
        loop {
            words.extend(qualifiers(cursor).then_some("const"));
            let named = [("host", Space::Host), ("device", Space::Device), ("anywhere", Space::Any)];
            if let Some((_, space)) = named.into_iter().find(|it| cursor.eat(it.0)) {
                spaces.push((space, if cursor.eat("if") { Some(cursor.between("(", ")")?) } else { None }));
            } else if let Some(word) =
                ["optional", "scratch", "kept", "value"].into_iter().find(|it| cursor.eat(it))
            {
                words.push(word);
            } else {
                break;
            }
        }
        if at.is(".") {
            return Err(at.error("a function with '...' cannot be declared"));
        }
        let is_table = matches!(self.definition(cursor.peek()).as_deref(), Some(Definition::Table(_)))
            && cursor.second().is("(");
        let kind = if is_table || DECODERS.iter().any(|it| cursor.peek().is(it.0)) {
            let kind = Kind::Computed(cursor.take(), *cursor);
            cursor.between("(", ")")?;
            cursor.eat("*");
            kind
        } else {
            Kind::Fixed(self.ty(cursor)?)
        };
        let is_reference = cursor.eat("&");
        let is_named = cursor.peek().class == Class::Name && !SUFFIXES.iter().any(|it| cursor.peek().is(it));
        let name = if is_named { Some(cursor.name("a name")?) } else { None };
        if cursor.peek().is("(") {
            let cause = if is_named {
                "write an extent in square brackets"
            } else {
                "write 'handle' for a pointer to a function"
            };
            return Err(cursor.peek().error(cause));
        }
        let mut dimensions = None::<Vec<_>>;
        while cursor.peek().is("[") {
            dimensions.get_or_insert_default().push(cursor.between("[", "]")?);
        }
        // With one dimension open, as in `x[][3]`, so is the extent.
        let is_open = |tokens: &Vec<Token>| Cursor(tokens).is_done();
        let dimensions = dimensions.map(|all| if all.iter().any(is_open) { Vec::new() } else { all });
        Ok(Written { at, name, kind, words, spaces, dimensions, is_reference, unless: None })
    }

    fn element(&mut self, name: &Token, mut cursor: Cursor, scope: &mut Scope) -> Result<Element> {
        let mut arguments = cursor.arguments(|cursor| self.expression(cursor, scope))?;
        match (self.definition(name).as_deref(), DECODERS.iter().find(|it| name.is(it.0))) {
            (Some(Definition::Table(items)), _) if arguments.len() == 1 => {
                self.charge(items.iter().map(|it| it.1.weight()).sum(), name)?;
                Ok(Element::Chosen(arguments.remove(0), items.clone()))
            }
            (_, Some(&(_, decoder, count))) if arguments.len() == count => {
                Ok(Element::Decoded(decoder, arguments))
            }
            (_, decoder) => Err(name.error(format!(
                "'{}' takes {} in parentheses",
                name.text,
                match decoder.map_or(1, |it| it.2) {
                    1 => "one value".into(),
                    count => format!("{count} values"),
                }
            ))),
        }
    }

    /// `None` for what needs no check.
    fn buffer(
        &mut self,
        written: &Written,
        name: &str,
        address: Expression,
        is_fortran: bool,
        scope: &mut Scope,
    ) -> Result<Option<Buffer>> {
        let is_scalar = written.is_by_reference(is_fortran);
        let has_extent = written.dimensions.as_ref().is_some_and(|it| !it.is_empty());
        let element = match (&written.kind, written.pointee(is_fortran)) {
            (Kind::Computed(name, arguments), _) => self.element(name, *arguments, scope)?,
            (_, None) => return Ok(None),
            (_, Some(ty)) => match ty.item() {
                None if has_extent => return Err(written.at.error("the size of this type is not known")),
                None | Some(Item::Builtin(Builtin::Unknown | Builtin::Char)) if !has_extent => {
                    if written.spaces.iter().all(|it| it.0 == Space::Any) {
                        return Ok(None);
                    }
                    Element::Fixed(Item::Builtin(Builtin::Unknown))
                }
                item => Element::Fixed(item.unwrap_or(Item::Builtin(Builtin::Unknown))),
            },
        };
        let extent = match &written.dimensions {
            _ if is_scalar => Expression::Number(1),
            dimensions => self.extent(dimensions.as_deref().unwrap_or_default(), scope)?,
        };
        let (default, mut condition) = (self.space, |tokens: &Option<Vec<Token>>, absent| match tokens {
            Some(tokens) => Ok(self.whole(tokens, scope)?.value),
            None => Ok(absent),
        });
        let [needs_host, needs_device] =
            [Space::Host, Space::Device].map(|space| match written.spaces.iter().find(|it| it.0 == space) {
                Some((_, tokens)) => condition(tokens, Expression::TRUE),
                None => Ok(Expression::Number(
                    (written.spaces.is_empty() && !is_scalar && default == space).into(),
                )),
            });
        Ok(Some(Buffer {
            name: name.into(),
            address,
            element,
            extent,
            repeat: None,
            unused: condition(&written.unless, Expression::FALSE)?,
            needs_host: needs_host?,
            needs_device: needs_device?,
            is_const: written.has("const"),
            is_scalar,
            is_optional: written.has("optional") || !has_extent,
            is_scratch: written.has("scratch"),
            is_kept: written.has("kept"),
        }))
    }

    fn clause(
        &mut self,
        cursor: &mut Cursor,
        declaration: &mut Declaration,
        result: Option<&Type>,
        scope: &mut Scope,
    ) -> Result<()> {
        let word = cursor.take();
        let is_second = match &*word.text.to_ascii_lowercase() {
            _ if word.class != Class::Name => return Err(word.unexpected("';'")),
            "unless" => return self.expression(cursor, scope).map(|it| declaration.unless.push(it)),
            "refuses" => {
                return cursor
                    .list(|cursor| self.expression(cursor, scope))
                    .map(|it| declaration.refusals.extend(it));
            }
            "also" => return self.also(cursor, scope).map(|it| declaration.buffers.extend(it)),
            "keeps" => {
                let mut after = scope.clone();
                after.names.insert(0, ("result".into(), Term::new(Expression::Result, Sort::Number)));
                let handle = self.expression(cursor, &mut after)?;
                let is_from_malloc = from_malloc(cursor)?;
                let is_deferred = match cursor.eat("untouched") {
                    true => cursor.expect("if").and_then(|()| self.expression(cursor, scope))?,
                    false => Expression::FALSE,
                };
                declaration.keeping.replace(Keeping::Keeps { handle, is_from_malloc, is_deferred }).is_some()
            }
            "checks" => {
                declaration.keeping.replace(Keeping::Checks(self.expression(cursor, scope)?)).is_some()
            }
            "drops" => declaration.keeping.replace(Keeping::Drops(self.expression(cursor, scope)?)).is_some(),
            "allocates" | "frees" => {
                let allocation = self.allocation(word, cursor, declaration, result, scope)?;
                declaration.allocation.replace(allocation).is_some()
            }
            _ => return Err(word.unexpected("';', or a clause such as 'unless'")),
        };
        if is_second { Err(word.error("the function has a clause of this kind already")) } else { Ok(()) }
    }

    /// `also double row[n] at rows[i] for i < m unless n == 0`
    fn also(&mut self, cursor: &mut Cursor, scope: &mut Scope) -> Result<Option<Buffer>> {
        let mut written = self.written(cursor)?;
        let name = written.name.ok_or_else(|| cursor.peek().unexpected("a name for reports"))?;
        if written.dimensions.is_none() {
            return Err(cursor.peek().unexpected("an extent in brackets"));
        }
        cursor.expect("at")?;
        let address = cursor.until(&[CLAUSES, &["for"]].concat())?;
        let mut repeat = None;
        if cursor.eat("for") {
            let variable = cursor.name("a variable's name")?;
            cursor.expect("<")?;
            repeat = Some((variable, self.expression(cursor, scope)?));
        }
        if cursor.eat("unless") {
            written.unless = Some(cursor.until(CLAUSES)?);
        }
        let mut read = |scope: &mut Scope| {
            let address = self.whole(&address, scope)?.value;
            self.buffer(&written, &name.text, address, false, scope)
        };
        let Some((variable, count)) = repeat else { return read(scope) };
        Ok(scope.with_variable(variable, read)?.map(|buffer| Buffer { repeat: Some(count), ..buffer }))
    }

    fn allocation(
        &mut self,
        word: &Token,
        cursor: &mut Cursor,
        declaration: &Declaration,
        result: Option<&Type>,
        scope: &mut Scope,
    ) -> Result<Allocation> {
        let (at, value) = (cursor.peek(), self.expression(cursor, scope)?);
        let is_from_malloc = from_malloc(cursor)?;
        let passing = |position: u8| declaration.parameters[usize::from(position)].1;
        if word.is("frees") {
            return match value {
                Expression::Argument(block) if passing(block) == Passing::Pointer => {
                    Ok(Allocation::Frees { block, is_from_malloc })
                }
                _ => Err(at.error("'frees' takes the name of a pointer")),
            };
        }
        let element = result.and_then(Type::pointee).and_then(|it| it.item()).and_then(|item| match item {
            Item::Builtin(builtin) => Some((builtin, builtin.size())),
            item => Some((Builtin::Unknown, item.measures()?.0 as u64)),
        });
        let (element, size) =
            element.ok_or_else(|| word.error("a function that allocates must return a pointer"))?;
        let mut positions = Vec::new();
        let bytes = factors(&value, &mut positions).and_then(|it| it.checked_mul(size));
        match bytes.filter(|_| {
            positions.iter().all(|&it| matches!(passing(it), Passing::Signed | Passing::Unsigned))
        }) {
            Some(bytes) => Ok(Allocation::Allocates { factors: positions, bytes, element, is_from_malloc }),
            None => Err(at.error("'allocates' takes a product of integer parameters and constants")),
        }
    }
}
