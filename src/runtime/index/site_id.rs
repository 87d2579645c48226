//! The number that the index keeps with a block. `model::site` gives it a meaning.

use std::num::NonZeroU32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(NonZeroU32);

impl SiteId {
    pub const BITS: u32 = 22;
    /// Bytes from nowhere.
    pub const UNTYPED: Self = Self(NonZeroU32::MIN);

    #[inline(always)]
    pub fn from_low_bits(word: u64) -> Option<Self> {
        NonZeroU32::new((word % (1 << Self::BITS)) as u32).map(Self)
    }

    /// An id from instrumented code, which passes 0 until its unit is registered.
    #[inline(always)]
    pub fn passed(id: u32) -> Self {
        Self::from_low_bits(id.into()).unwrap_or(Self::UNTYPED)
    }

    pub const fn get(self) -> u32 {
        self.0.get()
    }
}
