//! What an nvcc command asks for, with its options files and variables. The arguments stay as they were
//! written, unless one has to be taken out of a file or a variable.

use super::table::{self, Meaning, Product, Value};
use crate::driver::response_file::{self, Contents, MAX_BYTES, MAX_WORDS};
use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use typeart_options::Setting;

const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];
/// How many options files one command may read. It also ends a file that names itself.
const MAX_FILES: usize = 256;

#[derive(Clone, Debug)]
pub struct Argument {
    pub meaning: Meaning,
    pub words: Vec<OsString>,
    /// The option's value, or the name of an input.
    pub value: OsString,
    /// What an options file holds.
    inner: Vec<Argument>,
    /// nvcc must get `inner` in place of this options file, which was a pipe or holds `--typeart-*` flags.
    is_consumed: bool,
}

impl Argument {
    /// The items of a list. A comma stays in quotes and after a backslash.
    pub fn items(&self) -> Vec<OsString> {
        let (mut items, mut item, mut is_quoted) = (Vec::new(), Vec::new(), false);
        let mut bytes = self.value.as_bytes().iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' => item.push(bytes.next_if_eq(&b',').unwrap_or(byte)),
                b',' if !is_quoted => items.push(std::mem::take(&mut item)),
                _ => item.push(byte),
            }
            is_quoted ^= byte == b'"';
        }
        items.into_iter().chain([item]).filter(|item| !item.is_empty()).map(OsString::from_vec).collect()
    }
}

/// The arguments, with each options file replaced by what it holds.
fn flattened(arguments: &[Argument]) -> Vec<&Argument> {
    let of = |argument| match argument {
        &Argument { meaning: Meaning::OptionsFile, ref inner, .. } => flattened(inner),
        _ => vec![argument],
    };
    arguments.iter().flat_map(of).collect()
}

struct Reader<F> {
    read_file: F,
    files: usize,
    bytes: usize,
    words: usize,
    flags: Vec<Setting>,
}

impl<F: Fn(&Path) -> Option<Contents>> Reader<F> {
    fn read(&mut self, words: Vec<OsString>) -> Result<Vec<Argument>> {
        let (mut arguments, mut words) = (Vec::new(), words.into_iter());
        while let Some(word) = words.next() {
            if let Some(flag) = Setting::from_flag(&word) {
                self.flags.push(flag?);
                continue;
            }
            let is_option = word.len() > 1 && word.as_bytes().starts_with(b"-");
            let (meaning, place) = if is_option {
                table::read(word.as_bytes())
            } else {
                (Meaning::Input, Value::Joined(word.as_bytes()))
            };
            let next = (place == Value::Next).then(|| words.next()).flatten();
            let value = match place {
                Value::Joined(value) => OsStr::from_bytes(value).into(),
                _ => next.clone().unwrap_or_default(),
            };
            let words = [word].into_iter().chain(next).collect();
            let mut argument = Argument { meaning, words, value, inner: Vec::new(), is_consumed: false };
            if meaning == Meaning::OptionsFile {
                self.expand(&mut argument)?;
            }
            arguments.push(argument);
        }
        Ok(arguments)
    }

    /// A file that cannot be read is left for nvcc to complain about.
    fn expand(&mut self, argument: &mut Argument) -> Result<()> {
        let mut files = Vec::new();
        for name in argument.items() {
            let Some(contents) = (self.read_file)(name.as_ref()) else { return Ok(()) };
            (self.files, self.bytes) = (self.files + 1, self.bytes + contents.bytes.len());
            let name = name.display();
            ensure!(
                self.files <= MAX_FILES,
                "{name}: one command reads more than {MAX_FILES} options files, or one names itself"
            );
            ensure!(self.bytes <= MAX_BYTES, "{name}: options files hold more than {} MiB", MAX_BYTES >> 20);
            files.push(contents);
        }
        for contents in files {
            argument.is_consumed |= !contents.is_rereadable;
            self.fill(argument, contents.bytes)?;
        }
        Ok(())
    }

    fn fill(&mut self, holder: &mut Argument, text: Vec<u8>) -> Result<()> {
        let flags = self.flags.len();
        let mut words = Vec::new();
        for word in response_file::words(text) {
            // The items of a list become words of their own.
            self.words += word.as_bytes().split(|&byte| byte == b',' || byte.is_ascii_whitespace()).count();
            ensure!(self.words <= MAX_WORDS, "options files hold more than {MAX_WORDS} words");
            words.push(word);
        }
        holder.inner.extend(self.read(words)?);
        holder.is_consumed |= self.flags.len() != flags || holder.inner.iter().any(|inner| inner.is_consumed);
        Ok(())
    }
}

#[derive(Debug)]
pub struct CommandLine {
    /// The first and the last stand for [`VARIABLES`], as options files without words.
    arguments: Vec<Argument>,
    pub flags: Vec<Setting>,
}

impl CommandLine {
    pub fn read(
        words: Vec<OsString>,
        variable: impl Fn(&str) -> Option<OsString>,
        read_file: impl Fn(&Path) -> Option<Contents>,
    ) -> Result<Self> {
        let mut reader = Reader { read_file, files: 0, bytes: 0, words: 0, flags: Vec::new() };
        let blank = Argument {
            meaning: Meaning::OptionsFile,
            words: Vec::new(),
            value: OsString::new(),
            inner: Vec::new(),
            is_consumed: false,
        };
        let [mut first, mut last] = [blank.clone(), blank];
        reader.fill(&mut first, variable(VARIABLES[0]).unwrap_or_default().into_vec())?;
        let written = reader.read(words)?;
        reader.fill(&mut last, variable(VARIABLES[1]).unwrap_or_default().into_vec())?;
        Ok(Self { arguments: [vec![first], written, vec![last]].concat(), flags: reader.flags })
    }

    /// Every argument in the order in which nvcc reads them, with the options files expanded.
    pub fn all(&self) -> Vec<&Argument> {
        flattened(&self.arguments)
    }

    pub fn last(&self, meaning: Meaning) -> Option<&Argument> {
        self.all().into_iter().rfind(|argument| argument.meaning == meaning)
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.last(meaning).is_some()
    }

    /// Whether the last option lacks its value, and so would take a word that we append.
    pub fn lacks_last_value(&self) -> bool {
        let last = self.all().pop().filter(|last| last.meaning != Meaning::Input);
        last.is_some_and(
            |last| matches!(&last.words[..], [word] if table::read(word.as_bytes()).1 == Value::Next),
        )
    }

    pub fn product(&self) -> Product {
        let made = self.all().into_iter().filter_map(|argument| match argument.meaning {
            Meaning::Makes(product) => Some(product),
            Meaning::Separable => Some(Product::Object),
            _ => None,
        });
        match made.min().unwrap_or(Product::Program) {
            first if first == Product::DeviceLink || !self.has(Meaning::Input) => Product::Other,
            first => first,
        }
    }

    /// False for a static or a partial link, whichever tool is told so.
    pub fn links_shared_libraries(&self) -> bool {
        const OTHERS: &[&str] =
            &["-r", "--relocatable-link", "--relocatable", "-static", "--static", "-static-pie"];
        let words = self.all().into_iter().flat_map(|argument| [argument.words.clone(), argument.items()]);
        !words.flatten().any(|word| OTHERS.iter().any(|other| word == *other))
    }

    /// The inputs that are CUDA.
    pub fn sources(&self) -> Vec<&OsStr> {
        let language = self.last(Meaning::Language).map(|language| &*language.value);
        let inputs = self.all().into_iter().filter(|argument| argument.meaning == Meaning::Input);
        let is_cuda = |input: &&OsStr| language.or(Path::new(input).extension()) == Some("cu".as_ref());
        inputs.map(|input| &*input.value).filter(is_cuda).collect()
    }

    /// The arguments after `edit` has replaced some. An options file or a variable is expanded only if
    /// something in it changes; the second result empties such variables, so that nvcc does not read their
    /// words twice.
    pub fn edited(
        &self,
        edit: &dyn Fn(&Argument) -> Option<Vec<OsString>>,
    ) -> (Vec<OsString>, Vec<(String, OsString)>) {
        let is_changed = |argument: &Argument| {
            argument.is_consumed || flattened(&argument.inner).into_iter().any(|inner| edit(inner).is_some())
        };
        let ends = [self.arguments.first(), self.arguments.last()].into_iter().flatten();
        let emptied = VARIABLES.into_iter().zip(ends).filter(|(_, holder)| is_changed(holder));
        let mut pending: Vec<_> = self.arguments.iter().rev().collect();
        let mut words = Vec::new();
        while let Some(argument) = pending.pop() {
            match is_changed(argument) {
                true => pending.extend(argument.inner.iter().rev()),
                false => words.extend(edit(argument).unwrap_or_else(|| argument.words.clone())),
            }
        }
        (words, emptied.map(|(name, _)| (name.into(), OsString::new())).collect())
    }
}
