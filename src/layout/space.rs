//! The address spaces of hosts and devices.

use serde::{Deserialize, Serialize};

macro_rules! spaces {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// Where memory lies. A row's position is its number in `typeart.h` and in objects, so new rows
        /// go at the end.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Space { $($(#[$doc])* $variant,)* }

        impl Space {
            pub const ALL: &[Space] = &[$(Space::$variant,)*];

            /// The same on every target.
            pub const fn name(self) -> &'static str {
                match self { $(Space::$variant => $name,)* }
            }
        }
    };
}

spaces! {
    /// The host's ordinary, pageable memory.
    Host "host",
    /// A device pointer that may point into any of the device's spaces.
    Generic "generic",
    /// The device's main memory.
    Global "global",
    /// Shared by a block or work-group. OpenCL calls it local.
    Shared "shared",
    Constant "constant",
    Private "private",
    Input "input",
    /// At one address for both host and device.
    Managed "managed",
    /// Host memory that is locked and mapped for the device.
    Pinned "pinned",
}
