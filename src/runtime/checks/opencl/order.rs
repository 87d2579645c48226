//! Whether commands run in the order in which they are queued, as far as they depend on one another.
//!
//! A wait list can name only earlier commands, and user events. So only while a user event is unset can a
//! correct program have a command run before one that it queued earlier.

use super::library::Handle;
use super::{argument, state};

pub fn is_known() -> bool {
    state().user_events.is_empty()
}

pub fn event_created(event: Handle) {
    state().user_events.insert(event);
}

pub fn event_set(event: Handle) {
    state().user_events.remove(&event);
    if is_known() {
        argument::settle_held_back();
    }
}
