//! What the compiler knew: types, the sites that use them, and the units that bring both. None of it is ever freed.

pub mod bounds;
pub mod label;
mod site;
pub mod types;
pub mod units;

pub use crate::index::SiteId;
pub use site::{Margins, Origin, Site};
pub use types::{Budget, FIRST_NAMED_ID, Form, Member, Registry, Type};
