//! The words of a declaration file, and a cursor over them.

use super::{Error, Result};
use std::rc::Rc;

/// The longer of two with one start comes first.
const SYMBOLS: &[&str] = &[
    "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "->", "(", ")", "[", "]", "{", "}", ",", ";", ":", "?",
    "=", "<", ">", "+", "-", "*", "/", "%", "!", "&", "|", ".",
];
pub const MAX_NAME: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It may hold `::`, and the `{NAME}` of a loop's variable.
    Name,
    /// Also a character in single quotes.
    Number(i64),
    /// Without its double quotes.
    Text,
    Symbol,
    /// After the last token of a file, or of a part of one.
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub class: Class,
    pub text: Rc<str>,
    pub line: u32,
    pub column: u32,
}

impl Token {
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error { line: self.line, column: self.column, cause: cause.into() }
    }

    /// Whether it is this symbol, or this keyword in any case.
    pub fn is(&self, word: &str) -> bool {
        matches!(self.class, Class::Name | Class::Symbol) && self.text.eq_ignore_ascii_case(word)
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        match &*self.text {
            "" if self.class == Class::End => self.error(format!("expected {wanted}, but the file ends")),
            text => self.error(format!("expected {wanted}, not '{}'", text.escape_debug())),
        }
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|it| !is_letter(it)).unwrap_or(text.len())
}

fn name_length(text: &str) -> usize {
    let mut length = 0;
    loop {
        let rest = &text[length..];
        let variable =
            rest.strip_prefix('{').map(word_length).filter(|&it| it > 0 && rest[1 + it..].starts_with('}'));
        length += match (variable, word_length(rest)) {
            (Some(inner), _) => inner + 2,
            (None, 0) if length > 0 && rest.starts_with("::") => 2,
            (None, 0) => return length,
            (None, word) => word,
        };
    }
}

/// The length of the space or comment at the start.
fn blank_length(text: &str) -> std::result::Result<usize, String> {
    if text.starts_with("//") {
        Ok(text.find(['\n', '\r']).unwrap_or(text.len()))
    } else if let Some(inside) = text.strip_prefix("/*") {
        inside.find("*/").map(|length| length + 4).ok_or("this comment does not end".into())
    } else {
        Ok(text.len() - text.trim_start_matches(|it: char| it.is_whitespace() || it == '\u{feff}').len())
    }
}

/// The class and the length of the token at the start.
fn first_token(text: &str) -> std::result::Result<(Class, usize), String> {
    match text.as_bytes() {
        [b'0'..=b'9', ..] => {
            let word = text[..word_length(text)].to_ascii_lowercase();
            let number =
                word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| i64::from_str_radix(hex, 16));
            Ok((Class::Number(number.map_err(|_| "this is no integer of 64 bits")?), word.len()))
        }
        [b'\'', character @ b' '..=b'~', b'\'', ..] => Ok((Class::Number((*character).into()), 3)),
        [b'"', ..] => match text[1..].find(['"', '\n', '\r']) {
            Some(length) if text[1 + length..].starts_with('"') => Ok((Class::Text, length + 2)),
            _ => Err("this text lacks its closing quote".into()),
        },
        [b'#', ..] => {
            Err("there is no preprocessor: write a constant as 'define NAME = 1;', and a comment with //"
                .into())
        }
        _ if name_length(text) > 0 => Ok((Class::Name, name_length(text))),
        _ => match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => Ok((Class::Symbol, symbol.len())),
            None => Err(format!("unexpected character {:?}", text.chars().next().unwrap_or_default())),
        },
    }
}

/// The last token is of class `End`.
pub fn split(mut text: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut line, mut column) = (Vec::new(), 1, 1);
    while !text.is_empty() {
        let error = |cause| Error { line, column, cause };
        let mut length = blank_length(text).map_err(error)?;
        if length == 0 {
            let class;
            (class, length) = first_token(text).map_err(error)?;
            if length > MAX_NAME {
                return Err(error(format!("a name or a text may have {MAX_NAME} characters")));
            }
            let quote = usize::from(class == Class::Text);
            tokens.push(Token { class, text: text[quote..length - quote].into(), line, column });
        }
        for (at, character) in text[..length].char_indices() {
            let ends_line = character == '\n' || (character == '\r' && !text[at..].starts_with("\r\n"));
            (line, column) =
                if ends_line { (line + 1, 1) } else { (line, column + u32::from(character != '\u{feff}')) };
        }
        text = &text[length..];
    }
    tokens.push(Token { class: Class::End, text: "".into(), line, column });
    Ok(tokens)
}

/// Over tokens of which the last is of class `End`.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [Token]);

impl<'a> Cursor<'a> {
    pub fn peek(self) -> &'a Token {
        &self.0[0]
    }

    pub fn second(self) -> &'a Token {
        self.0.get(1).unwrap_or(self.peek())
    }

    pub fn is_done(self) -> bool {
        self.peek().class == Class::End
    }

    pub fn take(&mut self) -> &'a Token {
        let token = self.peek();
        self.0 = &self.0[usize::from(!self.is_done())..];
        token
    }

    pub fn eat(&mut self, word: &str) -> bool {
        self.peek().is(word) && self.take().is(word)
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { Err(self.peek().unexpected(&format!("'{word}'"))) }
    }

    pub fn name(&mut self, wanted: &str) -> Result<&'a Token> {
        match self.take() {
            token if token.class != Class::Name => Err(token.unexpected(wanted)),
            token if token.text.contains('{') => {
                Err(token.error(format!("'{}' has braces around what is no variable of a loop", token.text)))
            }
            token => Ok(token),
        }
    }

    pub fn text(&mut self) -> Result<&'a Token> {
        let token = self.take();
        if token.class == Class::Text { Ok(token) } else { Err(token.unexpected("text in double quotes")) }
    }

    /// Items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The same in parentheses, where there may be none.
    pub fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = if self.peek().is(")") { Vec::new() } else { self.list(item)? };
        if self.eat(")") { Ok(items) } else { Err(self.peek().unexpected("',' or ')'")) }
    }

    /// Skips to one of `ends` that is in no brackets, or to a bracket that closes. The tokens come with an `End`.
    pub fn until(&mut self, ends: &[&str]) -> Result<Vec<Token>> {
        let (mut tokens, mut open) = (Vec::new(), Vec::<&Token>::new());
        loop {
            let token = self.peek();
            let closes = [("(", ")"), ("[", "]"), ("{", "}")].into_iter().find(|pair| token.is(pair.1));
            let stops = closes.is_some() || self.is_done();
            match open.last() {
                None if stops || ends.iter().any(|end| token.is(end)) => {
                    tokens.push(Token { class: Class::End, ..token.clone() });
                    return Ok(tokens);
                }
                Some(opener) if closes.is_some_and(|pair| opener.is(pair.0)) => _ = open.pop(),
                Some(opener) if stops => {
                    return Err(opener.error(format!("this '{}' is not closed", opener.text)));
                }
                _ => open.extend(["(", "[", "{"].iter().any(|it| token.is(it)).then_some(token)),
            }
            tokens.push(self.take().clone());
        }
    }

    /// What stands between two brackets.
    pub fn between(&mut self, open: &str, close: &str) -> Result<Vec<Token>> {
        self.expect(open)?;
        let tokens = self.until(&[])?;
        self.expect(close).map(|()| tokens)
    }
}
