//! What the pass and the runtime agree on about MPI calls.
//!
//! Around a call that [`Function::named`] knows, instrumented code fills a frame of 64-bit words and calls
//! [`crate::entry::CALL_ENTER`], and where asked, [`crate::entry::CALL_LEAVE`]. The frame holds the
//! call's own arguments, and its site's name is the function's. So an object records only what the MPI
//! standard defines, and a later runtime may know more about a call than the one it was built with.

mod fortran;
mod row;
mod table;

pub use crate::abi::frame;
pub use fortran::{Binding, FortranName, THUNK_SUFFIX};
pub use row::{
    Access, Action, Amount, Argument, Array, Buffer, Element, Envelope, Flow, Makers, Outcome, Role, Row,
    Target, When,
};

crate::abi::symbols! {
    ompi_mpi_comm_world ompi_mpi_comm_null ompi_mpi_datatype_null ompi_mpi_op_no_op ompi_message_no_proc
    PMPI_Initialized PMPI_Finalized
    PMPI_Comm_rank PMPI_Comm_size PMPI_Comm_remote_size PMPI_Comm_test_inter
    PMPI_Topo_test PMPI_Cartdim_get PMPI_Cart_shift PMPI_Graph_neighbors_count PMPI_Dist_graph_neighbors_count
    PMPI_Type_get_envelope PMPI_Type_get_envelope_c PMPI_Type_get_contents PMPI_Type_get_contents_c
    PMPI_Type_get_extent PMPI_Type_get_true_extent PMPI_Type_get_name PMPI_Type_free
    PMPI_Type_create_keyval PMPI_Type_set_attr PMPI_Win_create_keyval PMPI_Win_set_attr PMPI_Win_shared_query
    ompi_request_empty
    PMPI_Comm_f2c PMPI_Type_f2c PMPI_Op_f2c PMPI_Win_f2c PMPI_Message_f2c PMPI_Request_f2c
    mpi_fortran_bottom_ mpi_fortran_in_place_ mpipriv1_
    PMPI_Abi_get_version MPIR_Dup_fn ompi_mpi_win_null PMPI_Dist_graph_neighbors
    mpi_fortran_buffer_automatic_ mpifcmba_ ompi_request_empty_send
    MPIR_F08_MPI_BOTTOM MPIR_F08_MPI_IN_PLACE MPIR_F08_MPI_BUFFER_AUTOMATIC
    mpi_fortran_bottom mpi_fortran_in_place mpi_fortran_buffer_automatic mpipriv1 mpifcmba
    PMPI_Comm_fromint PMPI_Type_fromint PMPI_Op_fromint PMPI_Win_fromint PMPI_Message_fromint PMPI_Request_fromint
    PMPI_Comm_group PMPI_Comm_remote_group PMPI_Group_translate_ranks PMPI_Group_size PMPI_Group_rank PMPI_Group_free
    PMPI_Group_from_session_pset PMPI_Graph_neighbors PMPI_Query_thread PMPI_Test_cancelled PMPI_Error_class
    ompi_mpi_comm_self
    ompi_mpi_op_max ompi_mpi_op_min ompi_mpi_op_sum ompi_mpi_op_prod ompi_mpi_op_land ompi_mpi_op_band ompi_mpi_op_lor
    ompi_mpi_op_bor ompi_mpi_op_lxor ompi_mpi_op_bxor ompi_mpi_op_minloc ompi_mpi_op_maxloc
}

/// Those that a unit refers to. The runtime needs the others only in a shared library, where it can look them up.
pub const UNIT_SYMBOLS: &[&str] = SYMBOLS.split_at(Symbol::PMPI_Comm_group as usize).0;

/// The kind of request that a call returns through its last argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Active,
    Persistent,
    /// A flush or an unlock may release its buffers before it is completed.
    OneSided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub row: &'static Row,
    pub request: Option<Request>,
    /// An MPI 4 `_c` form: its counts, and its arrays of counts and displacements, have 64 bits.
    pub large: bool,
}

impl std::ops::Deref for Function {
    type Target = Row;

    #[inline(always)]
    fn deref(&self) -> &Row {
        self.row
    }
}

impl Row {
    fn transfers(&self) -> bool {
        matches!(self.action, Action::Transfer(_) | Action::Collective(_) | Action::Neighbourhood(_))
    }
}

impl Function {
    /// Knows each row of the table with its non-blocking, persistent and large-count forms.
    pub fn named(name: &str) -> Option<Self> {
        let name = name
            .strip_prefix("MPI_")
            .or(name.strip_prefix("MPIX_").filter(|it| it.ends_with("is_complete")))?;
        let (name, large) = name.strip_suffix("_c").map_or((name, false), |name| (name, true));
        let form = |base: &str, request: Option<Request>| {
            let row = table::ROWS.iter().find(|row| row.name.eq_ignore_ascii_case(base))?;
            (row.transfers() || request.is_none()).then_some(Self { row, request, large })
        };
        let active = Some(Request::Active);
        match name {
            "Comm_idup" | "Comm_idup_with_info" | "Grequest_start" => form(name, active),
            "Buffer_iflush" | "Comm_iflush_buffer" | "Session_iflush_buffer" => form(name, active),
            _ => form(name, None)
                .or_else(|| form(name.strip_suffix("_init")?, Some(Request::Persistent)))
                .or_else(|| form(name.strip_prefix('I')?, active))
                .or_else(|| form(&format!("File_{}", name.strip_prefix("File_i")?), active))
                .or_else(|| form(name.strip_prefix('R')?, Some(Request::OneSided))),
        }
    }

    /// Every name that [`Self::named`] knows and an MPI may have, among some that none has.
    pub fn names() -> impl Iterator<Item = String> {
        let forms = table::ROWS.iter().flat_map(|row| {
            let (name, lower) = (row.name, row.name.to_ascii_lowercase());
            let mut forms =
                vec![format!("MPI{}_{name}", if row.action == Action::RequestQuery { "X" } else { "" })];
            match (name.strip_prefix("File_"), row.role) {
                _ if !row.transfers() => {}
                (Some(rest), _) => forms.push(format!("MPI_File_i{rest}")),
                (_, Role::Target(_)) => forms.push(format!("MPI_R{lower}")),
                _ => forms.extend([format!("MPI_I{lower}"), format!("MPI_{name}_init")]),
            }
            forms
        });
        forms.flat_map(|name| [format!("{name}_c"), name])
    }

    /// The same for all forms of a function that match one another.
    #[inline(always)]
    pub fn key(&self) -> usize {
        std::ptr::from_ref(self.row).addr() + self.request.map_or(0, |request| 1 + request as usize)
    }

    /// The argument with a status that the row's arrays do not list.
    #[inline]
    pub fn status(&self) -> Option<Argument> {
        let receives = matches!(
            self.role,
            Role::Messages { receive: Some(_), .. } | Role::MatchedReceive | Role::Probe { .. }
        );
        (receives && self.request.is_none()).then_some(self.arguments)
    }

    /// Whether a call with so many arguments can be this function, and not a namesake.
    #[inline]
    pub fn takes(&self, arguments: usize, is_fortran: bool) -> bool {
        // Fortran has no `argc` and `argv`.
        let arguments = arguments + if is_fortran && matches!(self.action, Action::Init) { 2 } else { 0 };
        (self.arguments + usize::from(self.request.is_some())..=self.arguments + 2).contains(&arguments)
    }

    /// How many arguments the C function has. For a blocking call this may count a status that it lacks.
    #[inline]
    pub fn most_arguments(&self) -> usize {
        let has_info =
            matches!(self.request, Some(Request::Persistent)) && !matches!(self.role, Role::Messages { .. });
        self.arguments + 1 + usize::from(has_info)
    }

    /// The argument that points to one or more requests.
    #[inline]
    pub fn requests(&self, arguments: usize) -> Option<Argument> {
        match self.action {
            Action::Complete { many, .. } | Action::Start { many } => Some(many.into()),
            Action::RequestFree | Action::Cancel => Some(0),
            _ => self.request.and(arguments.checked_sub(1)),
        }
    }

    #[inline]
    pub fn buffers(&self) -> &'static [Buffer] {
        match self.action {
            Action::Transfer(buffers) | Action::Collective(buffers) | Action::Neighbourhood(buffers) => {
                buffers
            }
            _ => &[],
        }
    }

    pub fn needs_leave(&self) -> bool {
        use Action::*;
        self.request.is_some()
            || matches!(
                self.action,
                Complete { .. } | Start { .. } | WinAllocate { .. } | Session { .. } | Init
            )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_are_derived_from_a_name() {
        let form = |name| Function::named(name).map(|function| (function.request, function.large));
        assert_eq!(form("MPI_Rsend"), Some((None, false)));
        assert_eq!(form("MPI_Irsend_c"), Some((Some(Request::Active), true)));
        assert_eq!(form("MPI_Neighbor_alltoallw_init"), Some((Some(Request::Persistent), false)));
        assert_eq!(form("MPI_File_iread_at_all"), Some((Some(Request::Active), false)));
        assert_eq!(form("MPI_Rget_accumulate"), Some((Some(Request::OneSided), false)));
        for other in ["PMPI_Send", "MPI_Iprobe", "MPI_Iwait", "MPI_", "MPI_Type_commit"] {
            assert_eq!(form(other), None, "{other}");
        }
        assert!(Function::names().all(|name| Function::named(&name).is_some() || name.starts_with("MPIX_")));
    }
}
