//! What the pass, the device runtime and the host runtime agree on when kernels ask for types.
//!
//! A kernel that asks has a *twin* with one more argument: the address of a *launch block*, which the host
//! fills with the memory that it passes, and in which the threads log failed assertions. Each thread keeps its
//! own memory in a private table. Both hold *ranges*: a start, a size and an [`info`] word. Types are numbers
//! into a [`TypeTable`], whose front is a constant of the module and whose rest is in the launch block.

use crate::{Builtin, Kind, Role, Space, TypeRef, Unit};
use serde::{Deserialize, Serialize};

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: u64 = $value;)*
        /// The device runtime is compiled with these as macros.
        pub const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $name),)*];
    };
}

constants! {
    /// The most variables in a thread's table at one time.
    MAX_VARIABLES = 64;
    /// The most blocks from `malloc` or `new` in a thread's table at one time.
    MAX_BLOCKS = 16;
    /// A thread's table has these words, and then three for each range.
    TABLE_HEADER = 5;

    /// An info word starts with a type, and then a site, of this width each.
    ID_BITS = 24;
    INFO_SPACE = 2 * ID_BITS;
    /// The bytes of an array cookie, in the top of the word.
    INFO_HEADER = 56;
    /// Only the bounds are certain.
    IS_LOOSE = 1 << 52;
    IS_BLOCK = 1 << 53;

    /// Set once a thread has freed a block that it did not record.
    LAUNCH_FOREIGN_FREE = 0;
    /// The position of the ranges. Each has four words, the first being 0 if its start is an address, and
    /// otherwise the number, from 1, of the [`Anchor`] from which the start counts.
    LAUNCH_RANGES = 1;
    /// The position of the types, at which the ranges end.
    LAUNCH_TYPES = 2;
    LAUNCH_LOG = 3;

    /// The log has these words for each assertion. The first thread to fail it counts the first up from 0.
    LOG_WORDS = 11;
    LOG_OFFSET = 1;
    LOG_SIZE = 2;
    LOG_INFO = 3;
    LOG_COUNT = 4;
    /// Three coordinates of the thread, and on a GPU three of its block.
    LOG_THREAD = 5;

    /// A type from here on is this plus the position of its first word. Built-ins follow the table's length.
    FIRST_NAMED = 256;
    /// A type's first word has its size, then its number of members, then its class in the low bits. Each
    /// member has a word with its offset, and one with its count above its type.
    TYPE_SIZE = 24;
    TYPE_MEMBERS = 2;
    CLASS_ANY = 0;
    CLASS_INTEGER = 1;
    CLASS_FLOAT = 2;
    CLASS_AGGREGATE = 3;
}

/// The twin of `KERNEL` is this, the [`Tracking::fingerprint`], `_` and `KERNEL`.
const TWIN_PREFIX: &str = "__typeart_twin_";

/// The kernel that a symbol is the twin of.
pub fn original_of(symbol: &str) -> Option<&str> {
    Some(symbol.strip_prefix(TWIN_PREFIX)?.split_once('_')?.1)
}

pub fn info(ty: u64, site: usize, space: Space) -> u64 {
    ty | (site as u64) << ID_BITS | (space as u64) << INFO_SPACE
}

pub fn site_in(info: u64) -> usize {
    (info >> ID_BITS) as usize % (1 << ID_BITS)
}

/// An address that only the device knows, and whose size only the host does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// `None` for the dynamic shared memory of CUDA and HIP.
    pub parameter: Option<usize>,
    pub space: Space,
    /// Has the type that it is declared with.
    pub site: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Twin {
    /// The symbol of the kernel.
    pub kernel: String,
    pub anchors: Vec<Anchor>,
    /// It recurses or calls code that is out of sight, so no compiler knows how much stack it needs.
    pub has_open_stack: bool,
}

/// What the host needs to launch a module's twins and to read their logs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tracking {
    pub unit: Unit,
    /// The site of each part of the log.
    pub assertions: Vec<usize>,
    /// The named types in the module's table, and their numbers.
    pub types: Vec<(TypeRef, u64)>,
    pub table_words: u64,
    pub twins: Vec<Twin>,
}

impl Tracking {
    pub(crate) fn flaw(&self) -> Option<&'static str> {
        let is_too_long = self.table_words > u32::MAX.into();
        self.unit.flaw().or(is_too_long.then_some("a device's table of types has 2^32 words or more"))
    }

    /// Keeps a twin from being launched with the numbers of another module.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&crate::wire::payload(self))
    }
}

impl Twin {
    pub fn symbol(&self, fingerprint: u64) -> String {
        format!("{TWIN_PREFIX}{fingerprint:016x}_{}", self.kernel)
    }
}

/// A member's role, offset, type and count.
pub type Member = (Role, u64, u64, u64);

/// Types as the device runtime reads them.
pub struct TypeTable {
    /// The position of the first of `words`.
    start: u64,
    pub words: Vec<u64>,
}

/// The built-ins that every module's table has, however old the module is.
const BUILTINS: usize = Builtin::BFloat16 as usize + 1;

/// A built-in's number in the table. Devices know one format of float for each size.
pub fn number_of(builtin: Builtin) -> u64 {
    match builtin {
        Builtin::Quad => Builtin::Float128 as u64,
        Builtin::ComplexQuad => Builtin::Complex256 as u64,
        Builtin::Logical16 => Builtin::Int16 as u64,
        Builtin::Logical32 => Builtin::Int32 as u64,
        Builtin::Logical64 => Builtin::Int64 as u64,
        _ => builtin as u64,
    }
}

fn class_of(builtin: Builtin) -> u64 {
    use Builtin::*;
    match builtin {
        Complex64 | Complex128 | Complex256 => CLASS_ANY,
        _ if builtin.size() == 1 => CLASS_ANY,
        Float32 | Float64 | Float128 => CLASS_FLOAT,
        // A half is an integer on the host.
        _ => CLASS_INTEGER,
    }
}

impl TypeTable {
    /// The front, with the built-ins.
    pub fn of_module() -> Self {
        let builtins =
            Builtin::ALL[..BUILTINS].iter().map(|&builtin| builtin.size() << TYPE_SIZE | class_of(builtin));
        Self { start: 0, words: std::iter::once(1 + BUILTINS as u64).chain(builtins).collect() }
    }

    pub fn of_launch(tracking: &Tracking) -> Self {
        Self { start: tracking.table_words, words: Vec::new() }
    }

    /// Returns the type's number, which is that of bytes if it does not fit the encoding.
    pub fn add(&mut self, kind: Kind, size: u64, mut members: Vec<Member>) -> u64 {
        let is_open = !matches!(kind, Kind::Union | Kind::Declaration);
        members.retain(|&(role, _, _, count)| is_open && count != 0 && !matches!(role, Role::BitField(_)));
        let (number, count) = (FIRST_NAMED + self.start + self.words.len() as u64, members.len() as u64);
        let fits = number >> ID_BITS == 0 && count >> (TYPE_SIZE - TYPE_MEMBERS) == 0;
        if !fits || !(1..1 << (64 - TYPE_SIZE)).contains(&size) {
            return Builtin::Unknown as u64;
        }
        let class = if is_open { CLASS_AGGREGATE } else { CLASS_ANY };
        self.words.push(size << TYPE_SIZE | count << TYPE_MEMBERS | class);
        self.words
            .extend(members.into_iter().flat_map(|(_, offset, ty, count)| [offset, count << ID_BITS | ty]));
        if self.start == 0 {
            self.words[0] = self.words.len() as u64;
        }
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_has_a_row_of_its_size() {
        let table = TypeTable::of_module();
        for &builtin in Builtin::ALL {
            assert_eq!(
                table.words[1 + number_of(builtin) as usize] >> TYPE_SIZE,
                builtin.size(),
                "{builtin:?}"
            );
        }
    }
}
