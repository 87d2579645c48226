//! From an address to the block that holds it. A block here is only a start, a size and a number.

mod map;
mod marks;
mod shortcut;
mod site_id;
mod table;
#[cfg(test)]
mod tests;

pub use map::{Entry, Index, SMALL_LIMIT, Small};
pub use marks::Marks;
pub use site_id::SiteId;
pub use table::{Table, Zeroed};
