//! What a size says about types.
//!
//! The front end spells a size as a formula (frontend/sizes.h has the notation), which is evaluated here to a sum:
//! one [`Term`] for each type whose `sizeof` it has, and an [`Extra`] for the rest. So
//! `sizeof(S) + n * sizeof(T) + 8` is one S, repeated Ts and a constant.

use typeart_layout::TypeRef;

/// A summand with a `sizeof` in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub ty: TypeRef,
    /// Whether it is multiplied by something.
    pub repeats: bool,
}

/// The summands without a `sizeof`. A sum keeps the later of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extra {
    #[default]
    Nothing,
    /// The 63 of `(n * sizeof(T) + 63) & ~63`.
    Rounding,
    Constant,
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// One for each type.
    pub terms: Vec<Term>,
    pub extra: Extra,
    /// Whether the size may also be something else, as after `round_up(n * sizeof(T))` or `c ? sizeof(T) : bytes`.
    pub is_vague: bool,
}

impl Size {
    pub fn unknown() -> Self {
        Self { extra: Extra::Variable, ..Self::default() }
    }

    pub fn of(ty: TypeRef) -> Self {
        Self { terms: vec![Term { ty, repeats: false }], ..Self::default() }
    }

    /// Whether it is a `sizeof` and no more.
    pub fn is_bare(&self) -> bool {
        matches!(self.terms[..], [Term { repeats: false, .. }]) && self.extra == Extra::Nothing
    }

    /// `None` for a formula that was too long to spell.
    pub fn parse(formula: &str, mut type_number: impl FnMut(usize) -> TypeRef) -> Option<Self> {
        let mut stack: Vec<Self> = Vec::new();
        for code in formula.chars() {
            let value = match code {
                'c' => Self { extra: Extra::Constant, ..Self::default() },
                'n' => Self::unknown(),
                '0'..='9' => Self::of(type_number(code as usize - '0' as usize)),
                _ => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    match code {
                        'A' => left.plus(right),
                        'P' => left.times(right),
                        'D' => left.over(&right),
                        'E' => left.or(right),
                        'F' => left.or(right).vague(),
                        _ => return None,
                    }
                }
            };
            stack.push(value);
        }
        stack.pop()
    }

    fn vague(self) -> Self {
        Self { is_vague: true, ..self }
    }

    fn plus(mut self, other: Self) -> Self {
        for term in other.terms {
            match self.terms.iter_mut().find(|known| known.ty == term.ty) {
                Some(known) => known.repeats = true,
                None => self.terms.push(term),
            }
        }
        Self { extra: self.extra.max(other.extra), is_vague: self.is_vague || other.is_vague, ..self }
    }

    /// `sizeof(char)` counts as a plain factor beside another `sizeof`. A product of two other types is vague.
    pub fn times(self, other: Self) -> Self {
        let counts_bytes = |size: &Self| {
            size.terms.iter().all(|term| matches!(term.ty, TypeRef::Builtin(b) if b.is_raw_storage()))
        };
        let (mut typed, factor) = match () {
            () if other.terms.is_empty() => (self, other),
            () if self.terms.is_empty() || counts_bytes(&self) => (other, self),
            () if counts_bytes(&other) => (self, other),
            () => return self.plus(other).vague(),
        };
        typed.terms.iter_mut().for_each(|term| term.repeats = true);
        // `n * (sizeof(T) + c)` is no array of T.
        if typed.extra == Extra::Constant && (factor.extra == Extra::Variable || !typed.terms.is_empty()) {
            typed.extra = Extra::Variable;
        }
        typed
    }

    /// A quotient or a mask.
    fn over(self, divisor: &Self) -> Self {
        match self.extra {
            // `sizeof(array) / sizeof(T)` is a number of elements.
            _ if !divisor.terms.is_empty() => Self::unknown(),
            Extra::Constant if !self.terms.is_empty() => Self { extra: Extra::Rounding, ..self },
            // `(n * sizeof(T) + alignment - 1) / alignment`
            Extra::Variable
                if divisor.extra == Extra::Variable
                    && matches!(self.terms[..], [Term { repeats: true, .. }]) =>
            {
                Self { extra: Extra::Rounding, is_vague: true, ..self }
            }
            _ => self,
        }
    }

    /// Either of two. The constant in `n ? n * sizeof(T) : 1` is a default or a minimum, and says nothing.
    fn or(self, other: Self) -> Self {
        let (typed, plain) = match () {
            () if other.terms.is_empty() => (self, other),
            () if self.terms.is_empty() => (other, self),
            () => return self.plus(other),
        };
        if plain.extra == Extra::Variable { typed.vague() } else { typed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use typeart_layout::Builtin::{Char, Float64, Int32};

    fn parse(formula: &str) -> Size {
        Size::parse(formula, |number| TypeRef::Builtin([Char, Float64, Int32][number])).unwrap()
    }

    #[test]
    fn sums_of_one_type_stay_one_term() {
        assert_eq!(parse("n1P1A"), parse("n1P"));
        assert_eq!(parse("n1Pn2PA").terms.len(), 2);
    }

    #[test]
    fn a_quotient_of_sizes_is_a_count() {
        assert_eq!(parse("2nP2D1P"), parse("n1P"));
    }

    #[test]
    fn only_what_may_be_the_alignment_is_rounding() {
        assert_eq!(parse("n1PnAcAnD").extra, Extra::Rounding);
        assert_eq!(parse("n1PnAcAcD").extra, Extra::Variable);
        assert_eq!(parse("n1PcAcD").extra, Extra::Rounding);
        assert_eq!(parse("1nAcAcD").extra, Extra::Variable);
        assert_eq!(parse("n1cAP").extra, Extra::Variable);
    }

    #[test]
    fn the_size_of_a_char_is_no_type_beside_another() {
        assert_eq!(parse("0n1PP"), parse("n1P"));
    }

    #[test]
    fn an_unknown_alternative_makes_a_size_vague() {
        assert!(parse("nn1PE").is_vague);
        assert!(!parse("cn1PE").is_vague);
    }

    #[test]
    fn a_formula_that_was_too_long_is_refused() {
        assert_eq!(Size::parse("x", |_| TypeRef::BYTES), None);
    }
}
