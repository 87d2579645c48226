//! Panics on demand, so that tests can reach the pipeline's recovery from the middle of any stage.
//!
//! The methods of this layer that read or add to a module call [`point`] before they change anything.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// How many more points are passed before one panics. 0 is never.
static COUNTDOWN: AtomicU64 = AtomicU64::new(0);

/// Makes the `count`-th point from now panic, or with 0 none.
pub fn arm(count: u64) {
    COUNTDOWN.store(count, Relaxed);
}

#[inline]
pub fn point() {
    if COUNTDOWN.load(Relaxed) != 0 {
        assert!(COUNTDOWN.fetch_sub(1, Relaxed) != 1, "a test has asked for this fault");
    }
}
