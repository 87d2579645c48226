//! The functions that the runtime calls in order to check a declaration. It links none of them. A [`super::Linked`] has
//! their names beside their addresses, so these lists may change freely.

use super::{Declaration, Decoder, Element, Expression, Function};
use std::collections::BTreeSet;

pub mod hdf5 {
    crate::abi::symbols! {
        H5Eauto_is_v2 H5Eget_auto1 H5Eset_auto1 H5Eget_auto2 H5Eset_auto2 H5Eclear2
        H5Tget_class H5Tget_size H5Tget_sign H5Tget_super H5Tis_variable_str H5Tget_nmembers H5Tget_member_type
        H5Tget_member_offset H5Tclose H5Tfind
        H5Sget_simple_extent_ndims H5Sget_simple_extent_dims H5Sget_simple_extent_npoints H5Sget_select_type
        H5Sget_select_npoints H5Sselect_valid H5Sget_select_bounds H5Sis_regular_hyperslab H5Sget_regular_hyperslab
        H5Sget_select_hyper_nblocks H5Sget_select_hyper_blocklist H5Sget_select_elem_pointlist H5Sclose
        H5Dopen2 H5Dget_space H5Dget_type H5Dclose H5Aopen_by_name H5Aget_space H5Aget_type H5Aclose
    }
}

pub mod netcdf {
    crate::abi::symbols! { nc_inq_user_type nc_inq_compound_field }
}

/// Each shows how wide the integers of its library are.
pub mod integers {
    crate::abi::symbols! { idamax_ cblas_idamax ilaver_ LAPACKE_ilaver }
}

/// Of both vendors.
pub fn of_gpu(prefix: &str) -> impl Iterator<Item = String> {
    crate::gpu::SYMBOLS.iter().map(move |name| format!("{prefix}{name}"))
}

impl Declaration {
    pub fn symbols(&self) -> Vec<String> {
        use Function::{Hdf5Converts, Hdf5Points, Hdf5Selection};
        let mut names: BTreeSet<&str> = self.library.companions.iter().map(|name| &**name).collect();
        for part in self.expressions().flat_map(Expression::parts) {
            match part {
                Expression::Ask(ask) => names.extend([&*ask.symbol]),
                Expression::Apply(Hdf5Converts | Hdf5Points | Hdf5Selection, _) => {
                    names.extend(hdf5::SYMBOLS)
                }
                _ => {}
            }
        }
        for buffer in &self.buffers {
            names.extend(match buffer.element {
                Element::Decoded(Decoder::Hdf5 | Decoder::Hdf5Stored, _) => hdf5::SYMBOLS,
                Element::Decoded(Decoder::NetCdf, _) => netcdf::SYMBOLS,
                Element::Decoded(Decoder::Mpi | Decoder::MpiFortran, _) => crate::mpi::UNIT_SYMBOLS,
                _ => &[],
            });
        }
        names.extend(if self.has_blas_integers() { integers::SYMBOLS } else { &[] });
        let needs_device = self.buffers.iter().any(|it| it.needs_device != Expression::FALSE);
        let vendors = ["cuda", "hip"].into_iter().filter(|_| needs_device).flat_map(of_gpu);
        names.into_iter().map(String::from).chain(vendors).collect()
    }
}
