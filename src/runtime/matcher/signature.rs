//! A layout's scalars in their order, without their offsets.

use super::layout::{Class, Layout, Scalar};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use typeart_layout::ledger;
use typeart_layout::signature::{self, Scalars, Signature};

/// A layout that takes more steps, or has more changes of type in its period, counts as bytes.
const MAX_STEPS: u32 = 1 << 16;
const MAX_RUNS: usize = 1 << 10;

#[derive(Debug)]
pub struct Sequence {
    pub signature: Signature,
    pub has_bytes: bool,
    /// The `ledger::weight` of one item of the layout.
    pub weight: u64,
    /// The signature's id in the ledger, or 0.
    pub in_ledger: AtomicU32,
}

type Period = Vec<(Scalar, u64)>;

fn bytes_of(period: &Period) -> u64 {
    period
        .iter()
        .map(|&(scalar, count)| (scalar.size as u64).saturating_mul(count))
        .fold(0, u64::saturating_add)
}

/// The scalars that repeat throughout the layout.
fn period(layout: &Layout, steps: &mut u32) -> Option<Period> {
    *steps = steps.checked_sub(1)?;
    if layout.uniform {
        return Some(vec![(layout.first.1, 1)]);
    }
    let periods: Vec<_> = layout.parts.iter().map(|part| period(&part.item, steps)).collect::<Option<_>>()?;
    if periods.iter().all(|it| *it == periods[0]) {
        return periods.into_iter().next();
    }
    let mut whole = Period::new();
    for (part, inner) in layout.parts.iter().zip(periods) {
        let repeats = (part.run(0).size() as u64).checked_div(bytes_of(&inner))?;
        let (rounds, factor) = if inner.len() == 1 { (1, repeats) } else { (repeats, 1) };
        for &(scalar, count) in (0..rounds).flat_map(|_| &inner) {
            let is_full = whole.len() == MAX_RUNS;
            match whole.last_mut() {
                Some(last) if last.0 == scalar => last.1 = last.1.checked_add(count.checked_mul(factor)?)?,
                _ if is_full => return None,
                _ => whole.push((scalar, count.checked_mul(factor)?)),
            }
        }
    }
    Some(whole)
}

fn scalars((Scalar { class, size, name }, count): (Scalar, u64)) -> Option<Scalars> {
    use signature::Class as To;
    let class = match class {
        Class::Byte => {
            return Some(Scalars {
                class: To::Byte,
                size: 1,
                name: name.into(),
                count: count.checked_mul(size as u64)?,
            });
        }
        // In memory, all characters are alike. Between two datatypes their sign counts.
        Class::Char if name.contains("UNSIGNED") || name.contains("UINT") => To::UnsignedChar,
        Class::Char => To::Char,
        Class::Bool => To::Bool,
        Class::Signed => To::Signed,
        Class::Unsigned => To::Unsigned,
        Class::Integer | Class::Logical | Class::Address | Class::Pointer => To::Integer,
        Class::Float | Class::Extended | Class::Quad => To::Float,
    };
    Some(Scalars { class, size: size.try_into().ok()?, name: name.into(), count })
}

impl Layout {
    #[inline(always)]
    pub fn sequence(&self) -> &Arc<Sequence> {
        self.sequence.get_or_init(|| {
            let runs =
                period(self, &mut { MAX_STEPS }).and_then(|runs| runs.into_iter().map(scalars).collect());
            let signature =
                runs.map(Signature).filter(Signature::is_sound).unwrap_or(Signature::bytes("byte"));
            let weight = ledger::weight(&signature).wrapping_mul(self.size as u64 / signature.period());
            Arc::new(Sequence {
                has_bytes: signature.has_bytes(),
                signature,
                weight,
                in_ledger: AtomicU32::new(0),
            })
        })
    }
}
