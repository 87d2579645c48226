//! Type signatures: the sequence of scalars in some data, without their places in memory. Two sides of a transfer must
//! agree in it.

use serde::{Deserialize, Serialize};

/// A comparison that takes more steps ends as if the rest agreed.
const MAX_STEPS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    /// Matches anything, by length.
    Byte,
    Char,
    UnsignedChar,
    Bool,
    Signed,
    Unsigned,
    /// Of either sign.
    Integer,
    Float,
}

/// `count` scalars in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scalars {
    pub class: Class,
    pub size: u8,
    pub name: String,
    pub count: u64,
}

impl Scalars {
    pub fn bytes(&self) -> u64 {
        self.count.saturating_mul(self.size.into())
    }

    /// Equal for scalars that differ at most in their sign.
    pub fn kind(&self) -> u32 {
        let class = match self.class {
            Class::Signed | Class::Unsigned => Class::Integer,
            Class::UnsignedChar => Class::Char,
            class => class,
        };
        (class as u32) << 8 | u32::from(self.size)
    }

    pub fn differs_in_sign(&self, other: &Self) -> bool {
        let is_signed = |it: &Self| matches!(it.class, Class::Signed | Class::Char);
        let is_unsigned = |it: &Self| matches!(it.class, Class::Unsigned | Class::UnsignedChar);
        (is_signed(self) && is_unsigned(other)) || (is_unsigned(self) && is_signed(other))
    }
}

/// The scalars that repeat throughout the data. Its length in bytes is kept beside this.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature(pub Vec<Scalars>);

/// The first place at which two signatures differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Difference<'a> {
    pub byte: u64,
    pub scalars: [&'a Scalars; 2],
    /// They differ in nothing but signs, here and later.
    pub is_sign: bool,
}

impl Signature {
    pub fn bytes(name: &str) -> Self {
        Self(vec![Scalars { class: Class::Byte, size: 1, name: name.into(), count: 1 }])
    }

    /// The bytes after which it repeats.
    pub fn period(&self) -> u64 {
        self.0.iter().map(Scalars::bytes).fold(0, u64::saturating_add)
    }

    /// One from a file may not be.
    pub fn is_sound(&self) -> bool {
        !self.0.is_empty() && self.0.iter().all(|it| it.bytes() != 0)
    }

    pub fn has_bytes(&self) -> bool {
        self.0.iter().any(|it| it.class == Class::Byte)
    }

    /// Compares the first `length` bytes.
    pub fn difference<'a>(&'a self, other: &'a Self, length: u64) -> Option<Difference<'a>> {
        // Two periodic sequences that agree for both their periods together agree for ever.
        let is_exact = !self.has_bytes() && !other.has_bytes();
        let length = if is_exact { length.min(self.period().saturating_add(other.period())) } else { length };
        let mut sides = [self, other].map(|signature| {
            let is_endless = signature.0.len() == 1;
            let ends = signature.0.iter().cycle().scan(0u64, move |end, scalars| {
                *end = if is_endless { u64::MAX } else { end.saturating_add(scalars.bytes()) };
                Some((scalars, *end))
            });
            ends.peekable()
        });
        if [self, other].iter().any(|signature| signature.0.iter().all(|it| it.class == Class::Byte)) {
            return None;
        }
        let (mut byte, mut sign) = (0, None);
        for _ in 0..MAX_STEPS {
            if byte >= length {
                break;
            }
            let ((a, a_end), (b, b_end)) = (*sides[0].peek()?, *sides[1].peek()?);
            let found = Difference { byte, scalars: [a, b], is_sign: a.kind() == b.kind() };
            if a.kind() != b.kind() && a.class != Class::Byte && b.class != Class::Byte {
                return Some(found);
            }
            sign = sign.or(Some(found).filter(|it| it.is_sign && a.differs_in_sign(b)));
            byte = a_end.min(b_end);
            sides.iter_mut().for_each(|side| _ = side.next_if(|&(_, end)| end == byte));
        }
        sign
    }

    /// As in `8 x MPI_INT`, or `2 x {MPI_INT, 3 x MPI_DOUBLE}`.
    pub fn describe(&self, length: u64) -> String {
        const SHOWN: usize = 4;
        if let [only] = &self.0[..] {
            return format!("{} x {}", length / u64::from(only.size), only.name);
        }
        let show = |it: &Scalars| {
            if it.count == 1 { it.name.clone() } else { format!("{} x {}", it.count, it.name) }
        };
        let mut parts: Vec<_> = self.0.iter().take(SHOWN).map(show).collect();
        parts.extend((self.0.len() > SHOWN).then(|| "...".into()));
        format!("{} x {{{}}}", length / self.period(), parts.join(", "))
    }
}

impl Difference<'_> {
    /// What to add to the descriptions of both sides, if those leave the place unclear.
    pub fn remark(&self) -> String {
        match (self.byte, self.scalars) {
            (0, _) => String::new(),
            (byte, [a, b]) => format!(": {} meets {} at byte {byte}", a.name, b.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Class::*;
    use super::*;
    use proptest::prelude::*;

    fn of(runs: &[(Class, u8, u64)]) -> Signature {
        let run = |&(class, size, count): &(Class, u8, u64)| Scalars {
            class,
            size,
            name: format!("{class:?}"),
            count,
        };
        Signature(runs.iter().map(run).collect())
    }

    #[test]
    fn a_short_message_ends_before_the_difference() {
        let (ints, mixed) = (of(&[(Signed, 4, 1)]), of(&[(Signed, 4, 2), (Float, 8, 1)]));
        assert_eq!(ints.difference(&mixed, 8), None);
        assert_eq!(ints.difference(&mixed, 1 << 40).unwrap().remark(), ": Signed meets Float at byte 8");
        assert_eq!(mixed.describe(32), "2 x {2 x Signed, Float}");
    }

    fn signatures() -> impl Strategy<Value = Signature> {
        let scalar = prop::sample::select(&[
            (Byte, 1),
            (Signed, 4),
            (Signed, 4),
            (Unsigned, 4),
            (Integer, 4),
            (Float, 8),
        ]);
        let run = (scalar, 1..4u64).prop_map(|((class, size), count)| (class, size, count));
        prop::collection::vec(run, 1..4).prop_map(|runs| of(&runs))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn it_is_the_comparison_of_each_byte(a in signatures(), b in signatures(), length in 0..300usize) {
            fn bytes(it: &Signature) -> impl Iterator<Item = &Scalars> {
                it.0.iter().flat_map(|it| std::iter::repeat_n(it, it.bytes() as usize)).cycle()
            }
            let clashes = |(a, b): (&Scalars, &Scalars)| a.kind() != b.kind() && a.class != Byte && b.class != Byte;
            let expected = bytes(&a).zip(bytes(&b)).take(length).position(clashes);
            let found = a.difference(&b, length as u64).filter(|it| !it.is_sign);
            prop_assert_eq!(found.map(|it| it.byte as usize), expected);
        }
    }
}
