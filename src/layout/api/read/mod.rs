//! Reads a file of declarations. This module has the statements that define things and the loops; `function` has the
//! declarations themselves.
//!
//! A loop's body is kept as tokens, and read once for each row. So is the body of a `define`, at each use. Both can
//! multiply, so all work is charged to one budget.

mod expression;
mod function;
mod tokens;
mod types;

use super::{Answer, Declaration, Item, Library};
use std::collections::HashMap;
use std::rc::Rc;
use tokens::{Class, Cursor, MAX_NAME, Token};
use types::Type;

pub const MAX_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 100;
/// The tokens and the parts of expressions in a file, once its loops and definitions are expanded.
const MAX_WORK: usize = if cfg!(test) { 200_000 } else { 10_000_000 };

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
pub struct Error {
    pub line: u32,
    pub column: u32,
    pub cause: String,
}

type Result<T> = std::result::Result<T, Error>;
/// The values of a loop's variables, each with no `End`.
type Row = Vec<Vec<Token>>;

enum Definition {
    Type(Type),
    Table(Vec<(i64, Item)>),
    Macro { parameters: Vec<Rc<str>>, body: Vec<Token> },
    Rows(Vec<Row>),
    Ask { symbol: String, arguments: usize, answer: Answer },
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Space {
    #[default]
    Any,
    Host,
    Device,
}

#[derive(Default)]
struct Reader {
    /// By name in lower case. The last of each counts.
    definitions: HashMap<String, Vec<Rc<Definition>>>,
    /// Their names in the order of the file, so that a loop's body can take its own away.
    defined: Vec<String>,
    library: Library,
    space: Space,
    depth: usize,
    work: usize,
    declarations: Vec<Declaration>,
}

pub fn read(text: &str) -> Result<Vec<Declaration>> {
    if text.len() > MAX_BYTES {
        return Err(Error { line: 1, column: 1, cause: format!("a file may have {} MiB", MAX_BYTES >> 20) });
    }
    let mut reader = Reader::default();
    reader.statements(&tokens::split(text)?)?;
    Ok(reader.declarations)
}

impl Reader {
    fn charge(&mut self, work: usize, at: &Token) -> Result<()> {
        self.work += work;
        let cause = || format!("the file expands to more than {MAX_WORK} words; split it, or repeat less");
        if self.work > MAX_WORK { Err(at.error(cause())) } else { Ok(()) }
    }

    fn nested<T>(&mut self, at: &Token, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(
                at.error(format!("this nests more than {MAX_NESTING} deep, or a definition uses itself"))
            );
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn define(&mut self, name: &Token, definition: Definition) {
        let name = name.text.to_ascii_lowercase();
        self.definitions.entry(name.clone()).or_default().push(definition.into());
        self.defined.push(name);
    }

    /// A type may share its name with a table or a constant, as `enum kind` and `types kind`, or `double` and `DOUBLE`, do.
    fn latest(&self, name: &Token, is_type: bool) -> Option<Rc<Definition>> {
        let all =
            self.definitions.get(&name.text.to_ascii_lowercase()).filter(|_| name.class == Class::Name)?;
        all.iter().rev().take(MAX_NESTING).find(|it| matches!(***it, Definition::Type(_)) == is_type).cloned()
    }

    fn definition(&self, name: &Token) -> Option<Rc<Definition>> {
        self.latest(name, false)
    }

    fn statements(&mut self, tokens: &[Token]) -> Result<()> {
        let cursor = &mut Cursor(tokens);
        while !cursor.is_done() {
            if cursor.eat("for") {
                self.repeat(cursor)?;
            } else if cursor.eat("if") {
                let at = cursor.peek();
                let condition = self.constant(&mut Cursor(&cursor.between("(", ")")?))?;
                let body = cursor.between("{", "}")?;
                self.charge(body.len(), at)?;
                self.block(if condition == 0 { &body[body.len() - 1..] } else { &body }, at)?;
            } else if cursor.eat("types") {
                self.table(cursor)?;
            } else if cursor.peek().is("struct") && cursor.0.get(2).is_some_and(|it| it.is("{")) {
                self.structure(cursor)?;
            } else if cursor.peek().is("enum") && cursor.0.iter().skip(1).take(2).any(|it| it.is("{")) {
                self.enumeration(cursor)?;
            } else if !cursor.eat(";") {
                self.simple_statement(cursor)?;
                cursor.expect(";")?;
            }
        }
        Ok(())
    }

    /// One that ends in a semicolon.
    fn simple_statement(&mut self, cursor: &mut Cursor) -> Result<()> {
        if cursor.eat("library") {
            self.library = Self::library(cursor)?;
        } else if cursor.eat("memory") {
            let (word, spaces) =
                (cursor.take(), [("any", Space::Any), ("host", Space::Host), ("device", Space::Device)]);
            let found = spaces.into_iter().find(|it| word.is(it.0));
            self.space = found.ok_or_else(|| word.unexpected("'host', 'device' or 'any'"))?.1;
        } else if cursor.eat("typedef") {
            let ty = self.ty(cursor)?;
            self.define(cursor.name("the new type's name")?, Definition::Type(ty));
        } else if cursor.eat("define") {
            let name = cursor.name("a name")?;
            let parameter = |cursor: &mut Cursor| Ok(cursor.name("a parameter's name")?.text.clone());
            let parameters = if cursor.peek().is("(") { cursor.arguments(parameter)? } else { Vec::new() };
            cursor.expect("=")?;
            self.define(name, Definition::Macro { parameters, body: cursor.until(&[";"])? });
        } else if cursor.eat("rows") {
            let name = cursor.name("a name")?;
            cursor.expect("=")?;
            let rows = self.rows(cursor)?;
            self.define(name, Definition::Rows(rows));
        } else if cursor.eat("ask") {
            self.ask(cursor)?;
        } else {
            let declaration = self.function(cursor)?;
            self.declarations.push(declaration);
        }
        Ok(())
    }

    fn library(cursor: &mut Cursor) -> Result<Library> {
        let mut library = Library { name: cursor.text()?.text.to_string(), ..Library::default() };
        if cursor.eat("in") {
            library.files = cursor.list(|cursor| Ok(cursor.text()?.text.to_string()))?;
        }
        if cursor.eat("beside") {
            library.companions = cursor.list(|cursor| Ok(cursor.name("a symbol")?.text.to_string()))?;
        }
        Ok(library)
    }

    fn rows(&mut self, cursor: &mut Cursor) -> Result<Vec<Row>> {
        let value = |cursor: &mut Cursor| {
            let mut tokens =
                if cursor.peek().is("[") { cursor.between("[", "]")? } else { cursor.until(&[","])? };
            tokens.pop();
            Ok(tokens)
        };
        let some = cursor.list(|cursor| {
            if cursor.eat("(") {
                let row = cursor.list(value)?;
                return cursor.expect(")").map(|()| vec![row]);
            }
            let name = cursor.take();
            match self.definition(name).as_deref() {
                Some(Definition::Rows(rows)) => {
                    self.charge(rows.iter().flatten().map(|value| 1 + value.len()).sum(), name)?;
                    Ok(rows.clone())
                }
                _ => Err(name.unexpected("a row in parentheses, or the name of some rows")),
            }
        });
        Ok(some?.concat())
    }

    /// `for (P, T) in (s, float), (d, double) { ... }`
    fn repeat(&mut self, cursor: &mut Cursor) -> Result<()> {
        let at = cursor.peek();
        let variables = cursor.arguments(|cursor| cursor.name("a variable's name"))?;
        cursor.expect("in")?;
        let (rows, body) = (self.rows(cursor)?, cursor.between("{", "}")?);
        for row in rows {
            if row.len() != variables.len() {
                let cause = format!("a row has {} values for {} variables", row.len(), variables.len());
                return Err(row.iter().flatten().next().unwrap_or(at).error(cause));
            }
            let values = variables.iter().map(|it| &*it.text).zip(row.iter().map(Vec::as_slice)).collect();
            let tokens = self.substitute(&body, &values)?;
            self.block(&tokens, at)?;
        }
        Ok(())
    }

    /// What it defines ends with it.
    fn block(&mut self, tokens: &[Token], at: &Token) -> Result<()> {
        let outer = self.defined.len();
        self.nested(at, |reader| reader.statements(tokens))?;
        for name in self.defined.split_off(outer) {
            self.definitions.entry(name).or_default().pop();
        }
        Ok(())
    }

    fn substitute(&mut self, body: &[Token], values: &HashMap<&str, &[Token]>) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        for token in body {
            let before = tokens.len();
            match values.get(&*token.text) {
                Some(value) if token.class == Class::Name => tokens.extend_from_slice(value),
                _ if token.class == Class::Name && token.text.contains('{') => {
                    let text = self.paste(token, values)?;
                    tokens.extend((!text.is_empty()).then(|| Token { text: text.into(), ..token.clone() }));
                }
                _ => tokens.push(token.clone()),
            }
            self.charge(1.max(tokens.len() - before), token)?;
        }
        Ok(tokens)
    }

    /// The name with each `{VARIABLE}` replaced. Those of inner loops stay.
    fn paste(&mut self, name: &Token, values: &HashMap<&str, &[Token]>) -> Result<String> {
        let mut text = String::new();
        for piece in name.text.split_inclusive('}') {
            let variable = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{'));
            match variable.and_then(|(before, variable)| Some((before, values.get(variable)?))) {
                Some((before, value)) => {
                    text.extend([before].into_iter().chain(value.iter().take(MAX_NAME).map(|it| &*it.text)))
                }
                None => text += piece,
            }
            if text.len() > MAX_NAME {
                return Err(name.error(format!("a name may have {MAX_NAME} characters")));
            }
        }
        self.charge(text.len() / 8, name).map(|()| text)
    }
}
