//! The names that a program gives its blocks while it runs, as in `Kokkos::View<double*>("density", n)`.

use crate::sys::lock::{Level, Lock};
use std::collections::BTreeSet;
use std::ffi::CString;

/// A program may number its labels, and each takes up sites for good. Later ones are left out.
const MOST: usize = 1 << 13;
const MOST_BYTES: usize = 256;

/// Equal labels have one address.
pub type Label = &'static CString;

/// `None` for an empty label, and if there is no room for a new one. A report shows a label on one line, so control
/// characters become spaces.
pub fn intern(text: &[u8]) -> Option<Label> {
    static LABELS: Lock<BTreeSet<Label>> = Lock::new(Level::DeviceBlocks, BTreeSet::new());
    let text = String::from_utf8_lossy(&text[..text.len().min(MOST_BYTES)]).replace(char::is_control, " ");
    let (text, mut labels) = (CString::new(text).ok().filter(|it| !it.is_empty())?, LABELS.lock());
    if let Some(&known) = labels.get(&text) {
        return Some(known);
    }
    let label: Label = (labels.len() < MOST).then(|| Box::leak(Box::new(text)))?;
    labels.insert(label);
    Some(label)
}
