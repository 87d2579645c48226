//! Reads the lists of numbers in which targets state a kernel's launch limits.

use crate::llvm::Value;

/// The numbers in an attribute such as `"16,16,1"`.
pub fn numbers(function: Value, attribute: &str) -> Option<Vec<u64>> {
    parse_numbers(&function.attribute_text(attribute)?)
}

pub fn parse_numbers(list: &str) -> Option<Vec<u64>> {
    list.split(',').map(|number| number.trim().parse().ok()).collect()
}

/// Dimensions that are left out are 1.
pub fn shape(dimensions: &[u64]) -> [u64; 3] {
    std::array::from_fn(|axis| dimensions.get(axis).copied().unwrap_or(1))
}
