//! The table of MPI functions against the prototypes of an MPI 5 header.

use crate::Folder;
use crate::support::platform::on;
use typeart_layout::mpi::{Action, Amount, Element, Flow, Function, Makers, Role, When};

/// They have a pointer and a datatype, and the pointer is not a buffer.
fn has_no_buffer(name: &str) -> bool {
    name.starts_with("MPI_T_") || name.starts_with("MPI_Type_")
}

fn check(name: &str, parameters: &[&str]) {
    let has = |text: &str| parameters.iter().any(|parameter| parameter.contains(text));
    let only_takes_one = ["MPI_Start", "MPI_Cancel", "MPI_Request_free"].contains(&name);
    let returns_request = !only_takes_one && parameters.last().unwrap().contains("Request *");
    let Some(function) = Function::named(name) else {
        let is_due = returns_request || (has("void *") && has("MPI_Datatype") && !has_no_buffer(name));
        return assert!(!is_due, "{name} is not in the table");
    };
    let count = parameters.iter().filter(|&&parameter| parameter != "void").count();
    assert!(function.takes(count, false) && function.request.is_some() == returns_request, "{name}");
    let is = |index: usize, texts: &[&str]| {
        assert!(texts.iter().any(|text| parameters[index].contains(text)), "{name}: {}", parameters[index]);
    };
    function.requests(count).inspect(|&index| is(index, &["Request"]));
    assert!((count..=count + 1).contains(&function.most_arguments()), "{name}");
    function.status().inspect(|&index| is(index, &["MPI_Status"]));
    function
        .counts
        .iter()
        .for_each(|&index| is(index, &[if function.large { "MPI_Count " } else { "int " }]));
    for array in function.arrays {
        is(
            array.address,
            match array.element {
                Element::Count | Element::Displacement if function.large => &["MPI_Count "],
                Element::Int | Element::Count | Element::Displacement => &["int "],
                Element::Address => &["MPI_Aint ", "MPI_Count "],
                Element::Datatype => &["MPI_Datatype"],
                Element::Request => &["MPI_Request"],
                Element::Status => &["MPI_Status"],
            },
        );
        array.length.inspect(|&index| is(index, &["count", "ndims", "nnodes", "degree", "int n"]));
    }
    let last = function.arguments.saturating_sub(1);
    match function.role {
        Role::Messages { send, receive } => {
            send.inspect(|it| is(it.peer, &["dest"]));
            receive.inspect(|it| is(it.peer, &["source"]));
            send.iter().chain(&receive).for_each(|it| is(it.tag, &["tag"]));
            is(last, &["MPI_Comm"]);
        }
        Role::Collective { flow, reduction } => {
            reduction.inspect(|&index| is(index, &["MPI_Op"]));
            match flow {
                Flow::FromRoot(root) | Flow::ToRoot(root) => is(root, &["root"]),
                Flow::None | Flow::All => assert!(!has("root"), "{name}"),
            }
        }
        Role::Target(target) => {
            is(target.rank + 1, &["target_disp"]);
            target.count.inspect(|&index| is(index, &["target_count"]));
            is(target.datatype, &["MPI_Datatype"]);
            is(last, &["MPI_Win"]);
        }
        Role::MakesCommunicator(makers) => {
            is(last, &["MPI_Comm *"]);
            is(if let Makers::Named { text } = makers { text } else { 0 }, &["MPI_Comm ", "stringtag"]);
        }
        Role::MakesWindow { communicator, size } => {
            is(communicator, &["MPI_Comm"]);
            size.inspect(|&index| is(index + 1, &["disp_unit"]));
            is(last, &["MPI_Win *"]);
        }
        Role::Ends => is(function.arguments, &["MPI_Status"]),
        Role::Probe { .. } => is(last, &["MPI_Message"]),
        _ => {}
    }
    let buffers = match function.action {
        Action::Transfer(buffers) => buffers,
        Action::Collective(buffers) | Action::Neighbourhood(buffers) => {
            is(function.arguments - 1, &["MPI_Comm"]);
            buffers
        }
        _ => &[],
    };
    for buffer in buffers {
        is(buffer.address, &["void *"]);
        buffer.datatype.inspect(|&index| is(index, &["MPI_Datatype"]));
        match buffer.amount {
            Amount::One => {}
            Amount::Size(size) => is(size, &["MPI_Aint ", "MPI_Count "]),
            Amount::Varying(counts) | Amount::Typed(counts) => {
                is(counts, &["counts["]);
                is(counts + 1, &["displs["]);
                let in_bytes =
                    matches!((function.action, buffer.amount), (Action::Neighbourhood(_), Amount::Typed(_)));
                is(counts, &[if function.large { "MPI_Count " } else { " int " }]);
                is(counts + 1, &[if function.large || in_bytes { "MPI_Aint " } else { " int " }]);
            }
            Amount::Count(count)
            | Amount::Each(count)
            | Amount::Partitions { count, .. }
            | Amount::Total { count, .. }
            | Amount::Share { count, .. } => is(count, &["count", "size"]),
        }
        match buffer.when {
            When::Peer(rank) | When::EitherPeer(_, rank) => is(rank, &["dest", "source", "rank", "root"]),
            When::Root(root) | When::Member(root) => is(root, &["root"]),
            When::Operand { operation, .. } => is(operation, &["MPI_Op"]),
            When::Message(message) => is(message, &["MPI_Message"]),
            When::Always | When::NotFirstRank | When::HasDestinations => {}
        }
    }
}

#[test]
fn every_function_with_a_buffer_has_a_row_that_fits_it() {
    let header = Folder::with(&[("a.c", "#include <mpi.h>\n")])
        .run(&on("mpich5", "mpicc.mpich5 -E -P a.c"))
        .replace('\n', " ");
    let prototypes: Vec<_> = header
        .split(';')
        .filter_map(|text| text.trim().strip_prefix("int ")?.split_once(')')?.0.split_once('('))
        .filter(|(name, _)| name.starts_with("MPI_"))
        .collect();
    assert!(prototypes.len() > 500);
    for (name, parameters) in prototypes {
        check(name, &parameters.split(',').map(str::trim).collect::<Vec<_>>());
    }
}
