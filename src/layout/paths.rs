//! The paths that an object records, under flags such as `-ffile-prefix-map`. Clang applies those itself. Flang and
//! MLIR do not, so the driver hands the flags on.

/// Holds the flags for the pass in Flang, one on each line.
pub const VARIABLE: &str = "__TYPEART_PATH_FLAGS";

const MAPS: [&str; 2] = ["-ffile-prefix-map=", "-fdebug-prefix-map="];
const DIRECTORIES: [&str; 2] = ["-ffile-compilation-dir=", "-fdebug-compilation-dir="];

#[derive(Default)]
pub struct PathFlags(pub String);

impl PathFlags {
    /// Picks them from a command line.
    pub fn among(words: &[std::ffi::OsString]) -> Self {
        let is_one = |word: &&str| MAPS.iter().chain(&DIRECTORIES).any(|name| word.starts_with(name));
        Self(words.iter().filter_map(|word| word.to_str()).filter(is_one).collect::<Vec<_>>().join("\n"))
    }

    /// The last comes first, since it wins.
    fn values(&self, names: [&str; 2]) -> impl Iterator<Item = &str> {
        self.0.lines().rev().filter_map(move |flag| names.iter().find_map(|name| flag.strip_prefix(name)))
    }

    pub fn map(&self, path: &str) -> String {
        let mut maps = self.values(MAPS).filter_map(|map| map.split_once('='));
        maps.find_map(|(old, new)| Some(format!("{new}{}", path.strip_prefix(old)?))).unwrap_or(path.into())
    }

    /// The compile directory of a compiler that runs in `current`.
    pub fn directory(&self, current: &str) -> String {
        self.map(self.values(DIRECTORIES).next().unwrap_or(current))
    }
}
