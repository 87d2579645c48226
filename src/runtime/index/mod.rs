//! From an address to the block that holds it. A block here is only a start, a size and a number.

mod entry;
mod map;
mod marks;
mod shortcut;
mod site_id;
mod small;
mod table;
#[cfg(test)]
mod tests;

pub use entry::{Entry, SMALL_LIMIT};
pub use map::Index;
pub use marks::Marks;
pub use site_id::SiteId;
pub use small::Small;
pub use table::{Table, Zeroed};
