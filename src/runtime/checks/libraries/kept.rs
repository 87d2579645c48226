//! The buffers that a handle holds on to, as FFTW's plan does with its arrays.

use super::elements::Elements;
use super::evaluate::Evaluator;
use super::judge::{Source, Use};
use super::prepared::Ready;
use super::shape::Shape;
use crate::memory::heap;
use crate::model::{Origin, SiteId};
use crate::sys::lock::{Level, Lock};
use std::collections::BTreeMap;
use std::sync::Arc;
use typeart_layout::api::{Expression, Keeping};

struct Buffer {
    ready: &'static Ready,
    address: usize,
    elements: Elements,
    shape: Shape,
}

pub struct Kept {
    /// The call that has made the handle.
    pub origin: &'static Origin,
    /// If the handle is a block from `malloc`: the site of the record that it was given, which any `free` ends.
    record: Option<SiteId>,
    /// `None` for one that is unused, or whose extent is undefined.
    buffers: Vec<Option<Buffer>>,
}

/// By the handle, and the name of its library.
type Key = (i64, &'static str);

static KEPT: Lock<BTreeMap<Key, Arc<Kept>>> = Lock::new(Level::Kept, BTreeMap::new());

fn key(evaluator: &Evaluator, handle: &Expression) -> Option<Key> {
    Some((evaluator.number(handle)?, &evaluator.call.library.declaration.library.name))
}

pub fn find(evaluator: &Evaluator, handle: &Expression) -> Option<Arc<Kept>> {
    let key = key(evaluator, handle)?;
    let kept = KEPT.lock().get(&key).cloned()?;
    // A handle may end out of sight, and another may get its address.
    let is_alive = |site| heap::starting_at(key.0 as usize).is_some_and(|it| it.site == site);
    kept.record.is_none_or(is_alive).then_some(kept)
}

impl Kept {
    fn new(evaluator: &Evaluator, record: Option<SiteId>) -> Self {
        let prepared = evaluator.call.library;
        let is_unused = prepared.declaration.unless.iter().any(|it| evaluator.may_hold(it));
        let buffer = |ready: &'static Ready| {
            if is_unused || evaluator.may_hold(&ready.buffer.unused) {
                return None;
            }
            let (address, shape) =
                (evaluator.number(&ready.buffer.address)? as usize, evaluator.shape(&ready.buffer.extent)?);
            Some(Buffer { ready, address, shape, elements: evaluator.elements(ready)?.into_owned() })
        };
        let buffers = prepared.arrays.iter().filter(|it| it.buffer.is_kept).map(buffer).collect();
        Self { origin: evaluator.call.origin(), record, buffers }
    }

    pub fn shape(&self, position: usize) -> Option<Shape> {
        Some(self.buffers.get(position)?.as_ref()?.shape.clone())
    }

    fn check(&self, evaluator: &Evaluator) {
        let is_used =
            |it: &&Buffer| it.shape.span() > Some(0) && (it.address != 0 || !it.ready.buffer.is_optional);
        for Buffer { ready, address, elements, shape } in self.buffers.iter().flatten().filter(is_used) {
            let (source, keeper) = (Source::default(), Some(self.origin));
            let it = Use { evaluator, ready, address: *address, shape, elements, source, keeper };
            if it.problem().is_some_and(|problem| it.report(problem)) {
                return;
            }
        }
    }
}

/// `Keeps` comes after its call, at `caller`, and the others before theirs.
pub fn apply(evaluator: &Evaluator, keeping: &Keeping, caller: usize) -> Option<()> {
    match keeping {
        Keeping::Keeps { handle, is_from_malloc, .. } => {
            let (key, site) = (key(evaluator, handle).filter(|key| key.0 != 0)?, evaluator.call.site);
            if *is_from_malloc {
                let size = heap::starting_at(key.0 as usize).map_or(1, |it| it.size);
                heap::record(key.0 as usize, size, site.get(), caller);
            }
            let kept = Kept::new(evaluator, is_from_malloc.then_some(site)).into();
            KEPT.lock().insert(key, kept);
        }
        Keeping::Checks(handle) => find(evaluator, handle)?.check(evaluator),
        Keeping::Drops(handle) => {
            let key = key(evaluator, handle)?;
            KEPT.lock().remove(&key);
        }
    }
    Some(())
}
