//! A map that only grows, and is read without a lock or a system call.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

const BUCKET_BITS: u32 = 13;
/// 2^64 divided by the golden ratio. A product with it has well-mixed high bits.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Adds a word to a hash.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * u128::from(SPREAD);
    (product as u64 ^ (product >> 64) as u64).wrapping_add(SPREAD)
}

/// A number of `bits` bits that depends on all of the key.
#[inline(always)]
pub fn spread(key: u64, bits: u32) -> usize {
    (key.wrapping_mul(SPREAD) >> (u64::BITS - bits)) as usize
}

struct Node<T> {
    key: u64,
    value: T,
    next: *const Node<T>,
}

pub struct Memo<T> {
    buckets: [AtomicPtr<Node<T>>; 1 << BUCKET_BITS],
    is_used: AtomicBool,
}

impl<T: Copy + Sync> Memo<T> {
    pub const fn new() -> Self {
        Self { buckets: [const { AtomicPtr::new(null_mut()) }; _], is_used: AtomicBool::new(false) }
    }

    /// The latest value for the key.
    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<T> {
        let mut next = self.buckets[spread(key, BUCKET_BITS)].load(Acquire).cast_const();
        // SAFETY: a node is complete before it is published, and is never changed or freed.
        while let Some(node) = unsafe { next.as_ref() } {
            if node.key == key {
                return Some(node.value);
            }
            next = node.next;
        }
        None
    }

    pub fn insert(&self, key: u64, value: T) {
        self.is_used.store(true, Relaxed);
        let node = Box::into_raw(Box::new(Node { key, value, next: null_mut() }));
        let _ = self.buckets[spread(key, BUCKET_BITS)].fetch_update(Release, Acquire, |first| {
            // SAFETY: no other thread has the node yet.
            unsafe { (*node).next = first };
            Some(node)
        });
    }

    pub fn clear(&self) {
        // The pages of a map that was never used stay untouched.
        if self.is_used.swap(false, Relaxed) {
            self.buckets.iter().for_each(|bucket| bucket.store(null_mut(), Relaxed));
        }
    }
}
