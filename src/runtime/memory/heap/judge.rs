//! Whether a claim holds. Nothing here reads or changes a record.
//!
//! The pass cannot tell an `xmalloc` from an arena or an accessor. So after each call that may be a wrapper of an
//! allocator, instrumented code makes a *claim*: the result holds this type, and the call had these integer arguments.
//!
//! - A block that was allocated during the call gets the type, if an argument or the product of two reaches from the
//!   result to about the block's end. Claims arrive from the inside out, so the outermost wrapper's caller wins.
//! - An older block is being handed out again, as by a pool, if an argument can be the size of what is asked for. It
//!   becomes bytes unless it has that type already.
//!
//! A claim sets a block's type and count, and never its bounds.

use crate::memory::Block;
use crate::memory::resolve::resolve;
use crate::model::{Form, Type};
use typeart_layout::abi::{CLAIM_SIZES, Evidence};
use typeart_layout::{Kind, Purpose, Shape};

/// What a wrapper may add to a size, by rounding or as a trailer.
const SLACK: usize = 64;
/// What it may add for alignment.
const ALIGNMENT: usize = 4096;

#[derive(Clone, Copy)]
pub struct Claim {
    pub address: usize,
    /// Bytes if the caller names none.
    pub ty: &'static Type,
    pub evidence: Evidence,
    /// Unused ones are 0.
    pub sizes: [usize; CLAIM_SIZES],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// Allocated during the call.
    New,
    Old,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    Keep,
    /// So many bytes from the claim's address have its type, and the rest of the block is margin.
    Type {
        size: usize,
    },
    Untype,
    /// The block's type may be only that of the storage, as with a pool of `double` for alignment.
    Weaken,
}

/// What one claim suggests that its call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    /// It has returned unknown memory, the inside of an older block, or its start with no argument that can be a size.
    Accessor,
    /// It has typed a new block.
    Wrapper,
    /// It has handed an older block out again.
    Pool,
    /// A pool returns the start of a block that is large enough. So does `item(list, 8)`, whose index may pass for a size.
    Unclear,
}

impl Claim {
    pub fn role(&self, block: &Block, age: Age, ruling: Ruling) -> Role {
        let (asked, is_start) = (self.asked_of_old(block), block.start == self.address);
        match (age, ruling) {
            (_, Ruling::Untype) => Role::Pool,
            (Age::New, Ruling::Type { .. }) => Role::Wrapper,
            (Age::New, _) => Role::Unclear,
            (Age::Old, _) if is_start && asked.is_some() => Role::Unclear,
            // An element's index or offset cannot both fit behind the element and be more than half of the array.
            (Age::Old, _) if asked.is_some_and(|size| size > block.size / 2) => Role::Pool,
            (Age::Old, _) => Role::Accessor,
        }
    }

    /// The usual case, for a new block of `size` bytes of `held` that starts at the address: that is just what was asked
    /// for, and it is no other struct.
    #[inline(always)]
    pub fn fits_exactly(&self, size: usize, held: &Type) -> bool {
        let [a, b, _] = self.sizes;
        let is_asked = match self.evidence {
            Evidence::None => (a == size || b == size) && !self.ty.is_bytes(),
            Evidence::Resize => a == size || b == size,
            Evidence::Element => a == size || a.checked_mul(b) == Some(size),
            Evidence::Total | Evidence::Rest | Evidence::Held => a == size,
        };
        is_asked && (matches!(held.form, Form::Builtin(_)) || held.is(self.ty))
    }

    /// `block` must hold the address within its bounds, or end there.
    pub fn judge(&self, block: &Block, age: Age) -> Ruling {
        if age == Age::Old {
            return self.on_old_block(block);
        }
        let is_at_start = block.start == self.address;
        if is_at_start && self.fits_exactly(block.size, block.ty) {
            return Ruling::Type { size: block.size };
        }
        // `struct matrix* make_matrix(4, 6)`, where the struct happens to have 24 bytes.
        let is_constructed = is_at_start
            && block.shape == Shape::Array
            && block.ty.is_record()
            && block.size == block.ty.size
            && !self.ty.begins_with(block.ty);
        // `(double*)get(3 * sizeof(double))`, where the pool's cells are structs.
        if is_constructed && !self.ty.is_record() && self.contradicts(block) {
            return Ruling::Weaken;
        }
        // With no `sizeof`, any two numbers may come near the size. That is no reason to change a count.
        let adds_no_type =
            self.ty.is_bytes() || (is_at_start && block.ty.is(self.ty) && !block.site.is_weak());
        if is_constructed || (adds_no_type && self.evidence == Evidence::None) {
            return self.on_storage(block, || self.requested(block).is_some());
        }
        match self.requested(block) {
            Some(size) => Ruling::Type { size },
            // A pool that has just grown hands out the first part of its new block.
            None if self.evidence != Evidence::None => self.on_old_block(block),
            None => Ruling::Keep,
        }
    }

    /// Whether a `sizeof` stands behind the claim, and the block has another type at its address.
    pub fn contradicts(&self, block: &Block) -> bool {
        self.evidence != Evidence::None && !self.ty.is_raw_storage() && !agrees(block, self.address, self.ty)
    }

    /// How many bytes the caller asked for, if that is about what the block has from the address on.
    fn requested(&self, block: &Block) -> Option<usize> {
        let header =
            Some(self.address - block.allocation_start()).filter(|&header| header <= ALIGNMENT + SLACK)?;
        let rest = (block.start + block.size).checked_sub(self.address)?;
        let alignment = if header == 0 { 0 } else { ALIGNMENT.min(1 << self.address.trailing_zeros()) };
        let fits = |&size: &usize| rest.checked_sub(size).is_some_and(|slack| slack <= SLACK + alignment);
        // In `new_vector(10)` for 80 bytes, the argument is a count.
        let fills = |size: &usize| fits(size) && *size > rest / 2;
        let may_be_alignment = |size: usize| size.is_power_of_two() && self.address.is_multiple_of(size);
        let [a, b, c] = self.sizes;
        let (ab, ac, bc) = (a.saturating_mul(b), a.saturating_mul(c), b.saturating_mul(c));
        match self.evidence {
            Evidence::Rest => Some(rest),
            // `xcalloc(rows, columns * sizeof(T))`
            Evidence::Total | Evidence::Resize if [a, ab, ac].contains(&rest) => Some(rest),
            Evidence::Total | Evidence::Held => Some(a).filter(fits),
            // `grow(block, old * sizeof(T), bytes)`: either may be the new size.
            Evidence::Resize if b == rest => Some(rest),
            Evidence::Resize => [a, if may_be_alignment(b) { a } else { b }].into_iter().filter(fits).max(),
            // `new_matrix(sizeof(T), rows, columns)`: a larger block also has row pointers, or a third dimension.
            Evidence::Element if b > 1 && c > 1 && ab.saturating_mul(c) <= rest => {
                Some(rest).filter(|_| ab * c == rest)
            }
            // `xcalloc(n, sizeof(T))`, or one object as in `aligned(sizeof(T), 64)`.
            Evidence::Element => {
                let is_one = |size: &usize| fills(size) || (b >= 16 && may_be_alignment(b) && fits(size));
                let many = [ab, ac].into_iter().filter(|size| *size != 0 && fits(size)).max();
                many.or(Some(a).filter(is_one)).or(Some(0).filter(|_| rest == 0))
            }
            Evidence::None if [a, b, c, ab, ac, bc].contains(&rest) => Some(rest),
            // `aligned(bytes, 64)`: one candidate must remain, once those that may be the alignment are set aside.
            Evidence::None => {
                let filling = [a, b, c, ab, ac, bc].into_iter().filter(fills);
                let is_aligned = header != 0 && !filling.clone().all(may_be_alignment);
                let mut candidates = filling.filter(|&size| !(is_aligned && may_be_alignment(size)));
                candidates.next().filter(|&size| candidates.all(|other| other == size))
            }
        }
    }

    /// The largest size that the caller can have asked for, if it was given this part of an older block.
    fn asked_of_old(&self, block: &Block) -> Option<usize> {
        let room = block.bounds().end.saturating_sub(self.address);
        let [a, b, _] = self.sizes;
        let can_be_size =
            |size: &usize| (1..=room).contains(size) && size.is_multiple_of(self.ty.size.max(1));
        [a, b, a.saturating_mul(b)].into_iter().filter(can_be_size).max()
    }

    /// A caller that asks for bytes and keeps a `void*` has never named the scalars that the block is made of.
    fn on_storage(&self, block: &Block, asks_for_bytes: impl FnOnce() -> bool) -> Ruling {
        let is_firm =
            matches!(block.ty.form, Form::Builtin(_)) && !block.ty.is_raw_storage() && !block.site.is_weak();
        if self.ty.is_raw_storage() && is_firm && asks_for_bytes() { Ruling::Weaken } else { Ruling::Keep }
    }

    fn on_old_block(&self, block: &Block) -> Ruling {
        let asked = self.asked_of_old(block);
        let is_wrappers_start = block.start == self.address && block.origin().purpose == Purpose::Wrapper;
        let is_handed_out = match self.evidence {
            Evidence::Element | Evidence::Total | Evidence::Resize => true,
            // A `char*` or `void*` into the middle of a block is how any container finds an element.
            Evidence::None => asked.is_some() && (is_wrappers_start || !self.ty.is_raw_storage()),
            // Only an earlier claim's type is in doubt, and not that of a `new` or a declaration.
            Evidence::Held => block.origin().purpose == Purpose::Wrapper,
            Evidence::Rest => false,
        };
        match asked {
            _ if !is_handed_out => {
                let is_index =
                    |&it: &usize| it.wrapping_mul(block.ty.size) == self.address.wrapping_sub(block.start);
                self.on_storage(block, || {
                    asked.is_some() && !self.sizes.iter().filter(|&&it| it != 0).any(is_index)
                })
            }
            _ if !agrees(block, self.address, self.ty) => Ruling::Untype,
            // `reserve(buffer, bytes)` has found room in what it had rounded up.
            Some(size) if is_wrappers_start && size > block.size && block.ty.is(self.ty) => {
                Ruling::Type { size }
            }
            _ => Ruling::Keep,
        }
    }
}

/// Whether an object of `ty` at `address` leaves the block's type true.
pub fn agrees(block: &Block, address: usize, ty: &Type) -> bool {
    // A union is expected to hold one member after another, and raw storage to hold anything.
    fn admits(held: &Type, ty: &Type) -> bool {
        let mut leading = held.members.iter().take_while(|member| member.offset == 0);
        held.is(ty)
            || held.is_raw_storage()
            || matches!(held.form, Form::Named(Kind::Union | Kind::Declaration))
            || leading.any(|member| admits(member.ty(), ty))
    }
    !block.holds(address) || resolve(block, address).is_ok_and(|run| admits(run.ty, ty))
}
