//! The buffers that a handle holds on to, as FFTW's plan does with its arrays.

use super::elements::Elements;
use super::evaluate::Evaluator;
use super::judge::{Source, Use};
use super::prepared::Ready;
use super::shape::Shape;
use crate::model::Origin;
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
    KEPT.lock().get(&key).cloned()
}

impl Kept {
    fn new(evaluator: &Evaluator) -> Self {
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
        Self { origin: evaluator.call.origin(), buffers }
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

/// `Keeps` comes after its call, and the others before theirs.
pub fn apply(evaluator: &Evaluator, keeping: &Keeping) -> Option<()> {
    match keeping {
        Keeping::Keeps { handle, .. } => {
            let (key, kept) = (key(evaluator, handle).filter(|key| key.0 != 0)?, Kept::new(evaluator).into());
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
