//! Types as a declaration file writes them: those of C and Fortran, structs, and tables from an enum to a type.

use super::tokens::{Class, Cursor, Token};
use super::{Definition, Reader, Result};
use crate::Builtin::{self, *};
use crate::api::{Cell, Field, Item, Struct};

/// A struct may have this many members, those of the structs in it included.
const MAX_FIELDS: usize = 1000;
/// Of a struct.
const MAX_SIZE: i64 = 1 << 40;

const C_WORDS: &[&str] = &[
    "signed",
    "unsigned",
    "char",
    "short",
    "int",
    "long",
    "float",
    "double",
    "complex",
    "_complex",
    "__float128",
];
const IGNORED: &[&str] = &["volatile", "restrict", "__restrict", "__restrict__", "extern"];

/// In lower case. The words of one type are in the order of the alphabet, without `int` and `signed` beside others.
const NAMES: &[(Builtin, &[&str])] = &[
    (Unknown, &["void"]),
    (Bool, &["bool", "_bool"]),
    (Char, &["char", "character"]),
    (UChar, &["char unsigned"]),
    (Int8, &["int8_t", "integer1"]),
    (UInt8, &["uint8_t"]),
    (Int16, &["short", "int16_t", "integer2"]),
    (UInt16, &["short unsigned", "uint16_t"]),
    (Int32, &["int", "signed", "int32_t", "integer", "integer4"]),
    (UInt32, &["unsigned", "uint32_t"]),
    (Int64, &["long", "long long", "int64_t", "ssize_t", "ptrdiff_t", "intptr_t", "integer8"]),
    (UInt64, &["long unsigned", "long long unsigned", "uint64_t", "size_t", "uintptr_t"]),
    (Float16, &["_float16", "half"]),
    (BFloat16, &["__bf16"]),
    (Float32, &["float", "real", "real4"]),
    (Float64, &["double", "real8"]),
    (Float128, &["double long"]),
    (Quad, &["__float128", "real16"]),
    (Complex64, &["complex float", "complex", "complex4"]),
    (Complex128, &["complex double", "complex8"]),
    (Complex256, &["complex double long"]),
    (ComplexQuad, &["__float128 complex", "complex16"]),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    Item(Item),
    /// Any integer or pointer.
    Handle,
    /// A struct that the file does not define.
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Type {
    pub base: Base,
    pub stars: usize,
}

impl Type {
    /// `None` for a type whose size is not known.
    pub fn item(&self) -> Option<Item> {
        match &self.base {
            _ if self.stars > 0 => Some(Item::Builtin(Pointer)),
            Base::Item(item) => Some(item.clone()),
            Base::Handle | Base::Opaque => None,
        }
    }

    pub fn pointee(&self) -> Option<Self> {
        Some(Self { base: self.base.clone(), stars: self.stars.checked_sub(1)? })
    }
}

impl Item {
    /// The size and the alignment. `None` if they depend on a library.
    pub(super) fn measures(&self) -> Option<(i64, i64)> {
        match (self, self.cell()) {
            (Self::Builtin(builtin), Some(Cell::Floats(_, size))) => {
                Some((builtin.size() as i64, size.into()))
            }
            (Self::Builtin(builtin), _) => Some((builtin.size() as i64, builtin.size() as i64)),
            (Self::Struct(it), _) => Some((it.size, it.alignment)),
            _ => None,
        }
    }

    /// `None` for one that is no number.
    pub fn cell(&self) -> Option<Cell> {
        let builtin = match self {
            Self::Builtin(builtin) => *builtin,
            Self::BlasInteger | Self::BlasLogical => return Some(Cell::BlasInteger),
            Self::Struct(_) => return None,
        };
        let size = builtin.size() as u8;
        Some(match builtin {
            Unknown => return None,
            Char | Int8 | Int16 | Int32 | Int64 => Cell::Signed(size),
            Complex64 | Complex128 | Complex256 | ComplexQuad => Cell::Floats(2, size / 2),
            Float16 | BFloat16 | Float32 | Float64 | Float128 | Quad => Cell::Floats(1, size),
            _ => Cell::Unsigned(size),
        })
    }

    /// How many items it is made of.
    pub(super) fn weight(&self) -> usize {
        let Self::Struct(it) = self else { return 1 };
        1 + it.fields.iter().map(|field| field.item.weight()).sum::<usize>()
    }
}

impl Builtin {
    /// For the words of a C type in any order, or one name such as `size_t`.
    pub fn spelled(spelling: &str) -> Option<Self> {
        let spelling = spelling.to_ascii_lowercase().replace("_complex", "complex");
        let mut words: Vec<_> = spelling.split_whitespace().filter(|&word| word != "const").collect();
        for needless in ["int", "signed"] {
            let is_implied = words.len() > 1 && !words.iter().any(|word| ["float", "double"].contains(word));
            words.retain(|&word| !is_implied || word != needless);
        }
        words.sort();
        let name = words.join(" ");
        NAMES.iter().find(|row| row.1.contains(&&*name)).map(|row| row.0)
    }
}

/// Skips the qualifiers that mean nothing here, and says whether `const` is among them.
pub fn qualifiers(cursor: &mut Cursor) -> bool {
    let mut is_const = false;
    while cursor.peek().is("const") || IGNORED.iter().any(|word| cursor.peek().is(word)) {
        let word = cursor.take();
        is_const |= word.is("const");
        if word.is("extern") && cursor.peek().class == Class::Text {
            cursor.take();
        }
    }
    is_const
}

/// The kind in `real(8)`, `real(kind=8)` or `real*8`.
fn kind(name: &Token, cursor: &mut Cursor) -> Result<Option<i64>> {
    let number = |token: &Token| if let Class::Number(number) = token.class { Some(number) } else { None };
    if let Some(bytes) = number(cursor.second()).filter(|_| cursor.eat("*")) {
        cursor.take();
        return Ok(Some(bytes >> u8::from(name.is("complex"))));
    }
    if !cursor.eat("(") {
        return Ok(None);
    }
    if cursor.eat("kind") {
        cursor.expect("=")?;
    }
    let token = cursor.take();
    let kind = number(token).ok_or_else(|| token.unexpected("a kind as a number of bytes"))?;
    cursor.expect(")").map(|()| Some(kind))
}

impl Reader {
    pub(super) fn ty(&mut self, cursor: &mut Cursor) -> Result<Type> {
        qualifiers(cursor);
        let mut ty = self.base(cursor)?;
        qualifiers(cursor);
        while cursor.eat("*") {
            ty.stars += 1;
            qualifiers(cursor);
        }
        Ok(ty)
    }

    fn base(&mut self, cursor: &mut Cursor) -> Result<Type> {
        let plain = |base| Ok(Type { base, stars: 0 });
        let (is_struct, is_enum) =
            (["struct", "class", "union"].iter().any(|it| cursor.eat(it)), cursor.eat("enum"));
        let first = cursor.name("a type")?;
        if let Some(Definition::Type(ty)) = self.latest(first, true).as_deref() {
            self.charge(ty.pointee().unwrap_or(ty.clone()).item().map_or(1, |it| it.weight()), first)?;
            return Ok(ty.clone());
        }
        let mut spelling = first.text.to_ascii_lowercase();
        match &*spelling {
            _ if is_struct => return plain(Base::Opaque),
            _ if is_enum => return plain(Base::Item(Item::Builtin(Int32))),
            "handle" => return plain(Base::Handle),
            "blas_int" => return plain(Base::Item(Item::BlasInteger)),
            "blas_logical" => return plain(Base::Item(Item::BlasLogical)),
            "double" => _ = cursor.eat("precision"),
            "integer" | "real" | "complex" => {
                spelling.extend(kind(first, cursor)?.map(|kind| kind.to_string()))
            }
            "logical" => spelling = format!("integer{}", kind(first, cursor)?.unwrap_or(4)),
            _ => {}
        }
        let is_c_word = |token: &Token| C_WORDS.iter().any(|word| token.is(word));
        while is_c_word(first) && is_c_word(cursor.peek()) {
            spelling.extend([" ", &cursor.take().text]);
        }
        match Builtin::spelled(&spelling) {
            Some(builtin) => plain(Base::Item(Item::Builtin(builtin))),
            None if *first.text.to_ascii_lowercase() != *spelling => Err(first.error("there is no such type")),
            None => Err(first.error(format!(
                "unknown type '{}'; define it with typedef, or write 'handle' for an argument that needs no check",
                first.text
            ))),
        }
    }

    fn sized(&mut self, cursor: &mut Cursor) -> Result<Item> {
        let at = cursor.peek();
        self.ty(cursor)?.item().ok_or_else(|| at.error("the size of this type is not known"))
    }

    pub(super) fn size_of(&mut self, cursor: &mut Cursor) -> Result<i64> {
        let at = cursor.peek();
        Ok(self.sized(cursor)?.measures().ok_or_else(|| at.error("the size of this type is not constant"))?.0)
    }

    /// `struct point { double x[3]; int id; }`, laid out as in C.
    pub(super) fn structure(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.expect("struct")?;
        let name = cursor.name("the struct's name")?;
        let mut it = Struct { name: name.text.to_string(), size: 0, alignment: 1, fields: Vec::new() };
        let (mut weight, too_large) =
            (0, || name.error(format!("a struct may have {MAX_FIELDS} members and 1 TiB")));
        cursor.expect("{")?;
        while it.fields.is_empty() || !cursor.eat("}") {
            let at = cursor.peek();
            let item = self.sized(cursor)?;
            let (size, alignment) =
                item.measures().ok_or_else(|| at.error("the size of this type is not constant"))?;
            cursor.list(|cursor| {
                let (name, mut count) = (cursor.name("a member's name")?.text.to_string(), 1i64);
                while cursor.eat("[") {
                    count = count.saturating_mul(self.constant(cursor)?.max(0));
                    cursor.expect("]")?;
                }
                let offset = (it.size as u64).next_multiple_of(alignment as u64) as i64;
                (it.size, weight) =
                    (offset.saturating_add(size.saturating_mul(count)), weight + item.weight());
                it.fields.push(Field { name, offset, count, item: item.clone() });
                if it.size > MAX_SIZE || weight > MAX_FIELDS { Err(too_large()) } else { Ok(()) }
            })?;
            it.alignment = it.alignment.max(alignment);
            cursor.expect(";")?;
        }
        it.size = (it.size as u64).next_multiple_of(it.alignment as u64) as i64;
        self.charge(weight, name)?;
        self.define(name, Definition::Type(Type { base: Base::Item(Item::Struct(it.into())), stars: 0 }));
        Ok(())
    }

    /// `enum kind { INT, DOUBLE = 4 }`, as in C.
    pub(super) fn enumeration(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.expect("enum")?;
        if !cursor.peek().is("{") {
            let ty = Type { base: Base::Item(Item::Builtin(Int32)), stars: 0 };
            self.define(cursor.name("the enum's name")?, Definition::Type(ty));
        }
        cursor.expect("{")?;
        let mut next = 0;
        while !cursor.eat("}") {
            let name = cursor.name("a constant's name")?;
            let value = if cursor.eat("=") { self.constant(cursor)? } else { next };
            let body = [Class::Number(value), Class::End].map(|class| Token { class, ..name.clone() }).into();
            self.define(name, Definition::Macro { parameters: Vec::new(), body });
            next = value.saturating_add(1);
            if !cursor.peek().is("}") {
                cursor.expect(",")?;
            }
        }
        Ok(())
    }

    /// `types kind { 0: float; 1, 2: double; }`
    pub(super) fn table(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (name, mut items) = (cursor.name("the table's name")?, std::collections::BTreeMap::new());
        cursor.expect("{")?;
        while !cursor.eat("}") {
            let values = cursor.list(|cursor| Ok((cursor.peek(), self.constant(cursor)?)))?;
            cursor.expect(":")?;
            let item = self.sized(cursor)?;
            for (at, value) in values {
                self.charge(item.weight(), at)?;
                if items.insert(value, item.clone()).is_some() {
                    return Err(at.error(format!("the table has {value} already")));
                }
            }
            cursor.expect(";")?;
        }
        self.define(name, Definition::Table(items.into_iter().collect()));
        Ok(())
    }
}
