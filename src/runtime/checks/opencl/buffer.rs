//! What each `cl_mem` holds.
//!
//! A buffer is a window on a storage, which its sub-buffers share. A storage has typed extents, and bytes
//! between them. OpenCL says when it destroys an object, so no record outlives its handle, whoever retains
//! and releases it.

use super::kernel::Kernel;
use super::library::{Handle, Library};
use super::state;
use crate::memory::Block;
use crate::model::{Form, SiteId, Type};
use crate::sys::lock::{Guard, Level, Lock};
use std::collections::BTreeMap;
use std::sync::Arc;
use typeart_layout::{Kind, Role, Shape};

/// An element type, and how it fills its memory.
pub type Contents = (&'static Type, Shape);

/// An address in host memory, or an offset in a storage, with the block around it.
#[derive(Clone, Copy)]
pub struct Place {
    pub block: Block,
    pub at: usize,
}

impl Place {
    pub fn on_host(at: usize) -> Option<Self> {
        Block::find(at).map(|block| Self { block, at })
    }

    pub fn room(&self) -> usize {
        (self.block.start + self.block.size).saturating_sub(self.at)
    }

    /// What the next `bytes` are an array of: the block's elements, or those of a member. `None` if they
    /// are raw storage or no such array.
    pub fn contents(&self, bytes: usize) -> Option<Contents> {
        let (mut ty, mut offset, shape) = (self.block.ty, self.at - self.block.start, self.block.shape);
        if bytes > self.room() || (shape != Shape::Array && (offset != 0 || bytes < ty.size)) {
            return None;
        }
        loop {
            offset = offset.checked_rem(ty.size)?;
            if offset == 0 && bytes >= ty.size {
                return (!ty.is_raw_storage()).then_some((ty, shape));
            }
            let holder = ty.members.iter().find(|member| {
                let is_around = member.offset <= offset && offset + bytes <= member.offset + member.size();
                is_around && !matches!(member.role, Role::BitField(_)) && ty.form == Form::Named(Kind::Struct)
            })?;
            (ty, offset) = (holder.ty(), offset - holder.offset);
        }
    }
}

#[derive(Default)]
struct Storage {
    /// By where each starts to count. Its block starts earlier if its front has been overwritten.
    extents: BTreeMap<usize, Block>,
    /// A kernel or an image may write anything to it at any time.
    is_raw: bool,
    /// A kernel that asks for types may write anything to it. Only such kernels still learn of its extents.
    is_lent: bool,
}

#[derive(Clone)]
pub struct Buffer {
    storage: Arc<Lock<Storage>>,
    pub start: usize,
    pub size: usize,
    pub site: SiteId,
    /// Whether the storage had a type when it was made.
    pub is_declared: bool,
}

#[derive(Clone)]
pub enum Object {
    Buffer(Buffer),
    Image(SiteId),
}

impl Object {
    pub fn find(handle: Handle) -> Option<Self> {
        state().objects.get(&handle).cloned()
    }

    pub fn remember(self, library: Library, handle: Handle) {
        extern "C" fn destroyed(handle: Handle, _: usize) {
            state().objects.remove(&handle);
        }
        if library.on_destruction(handle, destroyed) {
            state().objects.insert(handle, self);
        }
    }
}

impl Buffer {
    pub fn new(size: usize, contents: Option<Contents>, site: SiteId) -> Self {
        let buffer = Self {
            storage: Arc::new(Lock::new(Level::OpenClStorage, Storage::default())),
            start: 0,
            size,
            site,
            is_declared: contents.is_some(),
        };
        buffer.overwrite(0, size, contents, site);
        buffer
    }

    pub fn find(handle: Handle) -> Option<Self> {
        let Object::Buffer(buffer) = Object::find(handle)? else { return None };
        Some(buffer)
    }

    pub fn part(&self, offset: usize, size: usize, site: SiteId) -> Self {
        Self { start: self.start + offset, size, site, ..self.clone() }
    }

    fn storage(&self) -> Guard<'_, Storage> {
        self.storage.lock()
    }

    /// The whole window as bytes.
    pub fn block(&self) -> Block {
        Block { start: self.start, size: self.size, ty: Type::bytes(), shape: Shape::Array, site: self.site }
    }

    /// What the host's checks may rely on.
    pub fn place(&self, offset: usize) -> Place {
        let place = self.recorded(offset);
        if self.storage().is_lent { Place { block: self.block(), ..place } } else { place }
    }

    /// The block ends with the extent or with the window.
    pub fn recorded(&self, offset: usize) -> Place {
        let (at, end) = (self.start.saturating_add(offset), self.start + self.size);
        let extent = self.storage().extents.range(..=at).next_back().map(|(_, &block)| block);
        let extent = extent.map(|block| Block { size: block.size.min(end - block.start.min(end)), ..block });
        let block = extent.filter(|block| at - block.start < block.size && block.size >= block.ty.size);
        Place { block: block.unwrap_or(self.block()), at }
    }

    /// The range must lie in the window.
    pub fn overwrite(&self, offset: usize, bytes: usize, contents: Option<Contents>, site: SiteId) {
        let (start, end) = (self.start + offset, self.start + offset + bytes);
        let storage = &mut *self.storage();
        let overlapped =
            storage.extents.range(..end).rev().take_while(|(_, old)| old.start + old.size > start);
        for (from, old) in overlapped.map(|(&from, &old)| (from, old)).collect::<Vec<_>>() {
            storage.extents.remove(&from);
            if from < start {
                storage.extents.insert(from, Block { size: start - old.start, ..old });
            }
            if old.start + old.size > end {
                storage.extents.insert(end, old);
            }
        }
        if let Some((ty, shape)) = contents.filter(|_| !storage.is_raw && bytes != 0) {
            storage.extents.insert(start, Block { start, size: bytes, ty, shape, site });
        }
    }

    /// Leaves the storage without types for good.
    pub fn give_up(&self) {
        *self.storage() = Storage { is_raw: true, ..Storage::default() };
    }

    /// The kernel may write any type to the buffer.
    pub fn expose_to(&self, kernel: &Kernel) {
        if kernel.twin.is_some() { self.storage().is_lent = true } else { self.give_up() }
    }
}
