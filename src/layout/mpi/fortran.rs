//! The symbols of MPI's Fortran procedures.

/// Ends the name of a procedure that the driver puts between Flang's call and gfortran's library. It takes what the
/// procedure of that name would take if Flang had built it.
pub const THUNK_SUFFIX: &str = "_typeart";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// `mpif.h` and `use mpi`: `mpi_send_`.
    Integers,
    /// `use mpi_f08`: `mpi_send_f08_`. A handle holds just that integer, and `ierror` may be null.
    F08,
    /// The same with an array descriptor for each buffer: `mpi_send_f08ts_`.
    Descriptors,
}

#[derive(Debug, PartialEq, Eq)]
pub struct FortranName {
    /// As C spells it.
    pub function: String,
    pub binding: Binding,
}

impl FortranName {
    /// The symbol may lack its underscore.
    pub fn of(symbol: &str) -> Option<Self> {
        let name = symbol.strip_prefix("mpi_")?;
        let name = name.strip_suffix('_').unwrap_or(name);
        let name = name.strip_suffix(THUNK_SUFFIX).unwrap_or(name);
        // MPICH 4.0 has `mpi_send_f08ts_large_` for the standard's `mpi_send_c_f08ts_`.
        let (name, large) = name.strip_suffix("_large").map_or((name, ""), |name| (name, "_c"));
        let (name, binding) = match name.rsplit_once('_') {
            Some((name, "f08")) => (name, Binding::F08),
            Some((name, "f08ts")) => (name, Binding::Descriptors),
            _ => (name.trim_end_matches("_cptr"), Binding::Integers),
        };
        let (initial, rest) = name.split_at_checked(1)?;
        Some(Self { function: format!("MPI_{}{rest}{large}", initial.to_ascii_uppercase()), binding })
    }
}

#[cfg(test)]
mod tests {
    use super::Binding::*;
    use super::*;

    #[test]
    fn a_symbol_tells_the_function_and_the_binding() {
        for (symbol, function, binding) in [
            ("mpi_send_", "MPI_Send", Integers),
            ("mpi_send", "MPI_Send", Integers),
            ("mpi_win_allocate_cptr_", "MPI_Win_allocate", Integers),
            ("mpi_wait_f08", "MPI_Wait", F08),
            ("mpi_type_vector_f08_large_", "MPI_Type_vector_c", F08),
            ("mpi_send_c_f08ts_", "MPI_Send_c", Descriptors),
            ("mpi_send_f08ts_large_typeart_", "MPI_Send_c", Descriptors),
        ] {
            assert_eq!(FortranName::of(symbol), Some(FortranName { function: function.into(), binding }));
        }
        assert_eq!(FortranName::of("pmpi_send_"), None);
        assert_eq!(FortranName::of("mpi_"), None);
    }
}
