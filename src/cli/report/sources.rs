//! Finds the source files that findings name, and their lines.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use typeart_layout::finding::Location;

const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// Any number of findings may quote one line.
const MAX_QUOTED_BYTES: usize = 4096;
/// A line is found by counting on from the last multiple of this.
const LINES_PER_MARK: usize = 16;

struct Text {
    text: String,
    /// Where every [`LINES_PER_MARK`]th line starts.
    marks: Vec<usize>,
}

pub struct Sources {
    /// Absolute, and without symbolic links if it exists.
    root: PathBuf,
    /// By [`Location::path`].
    names: HashMap<String, Rc<str>>,
    /// The files that were last read, by name. One that is missing has no lines.
    texts: HashMap<Rc<str>, Text>,
    bytes: u64,
}

/// A file of the kernel's gives its size as 0, and may never end.
fn read(path: &Path) -> Option<Vec<u8>> {
    let facts = path.metadata().ok()?;
    (facts.is_file() && (1..=MAX_SOURCE_BYTES).contains(&facts.len())).then(|| fs::read(path).ok())?
}

pub fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

impl Sources {
    pub fn new(root: &Path) -> Self {
        let root = root.canonicalize().or_else(|_| std::path::absolute(root)).unwrap_or_else(|_| root.into());
        Self { root, names: HashMap::new(), texts: HashMap::new(), bytes: 0 }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// GitHub shows no result whose file is a symbolic link, so links are followed. A file that is not where
    /// it was compiled is looked for under the root, without ever more of its leading folders: the checkout
    /// may have moved.
    fn find(&self, at: &Location, path: &str) -> String {
        let exact = self.root.join(&at.directory).join(&at.file);
        let tails = path.match_indices('/').map(|(slash, _)| self.root.join(&path[slash + 1..]));
        let found = [exact].into_iter().chain(tails).find_map(|place| place.canonicalize().ok());
        let found = found.unwrap_or_else(|| path.into());
        found.strip_prefix(&self.root).unwrap_or(&found).to_string_lossy().into()
    }

    /// The file's name from the root, or its absolute name if it lies outside. Empty if unknown.
    pub fn name(&mut self, at: &Location) -> Rc<str> {
        let path = at.path();
        if let Some(name) = self.names.get(&path) {
            return name.clone();
        }
        let name: Rc<str> = if path.is_empty() { "".into() } else { self.find(at, &path).into() };
        self.names.insert(path, name.clone());
        name
    }

    pub fn line(&mut self, at: &Location) -> Option<&str> {
        let index = (at.line as usize).checked_sub(1)?;
        let name = self.name(at);
        if self.bytes > MAX_SOURCE_BYTES && !self.texts.contains_key(&name) {
            (self.texts, self.bytes) = Default::default();
        }
        let Text { text, marks } = self.texts.entry(name).or_insert_with_key(|name| {
            let bytes = read(&self.root.join(&**name)).unwrap_or_default();
            self.bytes += bytes.len() as u64;
            let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
            let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
            Text { marks: starts.step_by(LINES_PER_MARK).collect(), text }
        });
        let line = text[*marks.get(index / LINES_PER_MARK)?..].lines().nth(index % LINES_PER_MARK)?;
        (line.len() <= MAX_QUOTED_BYTES).then_some(line)
    }
}
