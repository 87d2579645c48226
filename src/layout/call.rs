//! The libraries whose calls are checked. Each has a table of rows, one for each function, which both the pass and
//! the runtime read. `abi::frame` gives the form in which a call reaches the runtime.

use crate::abi::frame;

/// A frame holds one of these numbers, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Mpi = 1,
    /// CUDA and HIP.
    Gpu = 2,
    OpenCl = 3,
    /// Any that a [`crate::api::Declaration`] describes.
    Declared = 4,
}

impl Api {
    /// The bits of a frame's `SHAPE` word that name this API.
    pub const fn shape_bits(self) -> u64 {
        (self as u64) << frame::API_SHIFT
    }

    /// `None` for an API that a later release has added.
    #[inline(always)]
    pub fn of_shape(shape: u64) -> Option<Self> {
        match (shape >> frame::API_SHIFT) as u8 {
            1 => Some(Self::Mpi),
            2 => Some(Self::Gpu),
            3 => Some(Self::OpenCl),
            4 => Some(Self::Declared),
            _ => None,
        }
    }
}
