//! What the runtime knows of memrefs, and that the code computes what it should.

use crate::{Folder, LEVELS, assert_has};
use serde_json::json;

/// An element type, and the answer for a memref of three of them.
const ELEMENTS: &[(&str, &str)] = &[
    ("i1", "3 x bool"),
    ("i8", "3 x int8_t"),
    ("si16", "3 x short"),
    ("ui32", "3 x unsigned int"),
    ("i64", "3 x long int"),
    ("index", "3 x long int"),
    ("i24", "12 bytes"),
    ("i4", "3 bytes"),
    ("f32", "3 x float"),
    ("f64", "3 x double"),
    ("f80", "3 x long double"),
    ("complex<f32>", "3 x float complex"),
    ("complex<f64>", "3 x double complex"),
    ("complex<i16>", "3 x complex<i16>"),
    ("vector<4xf32>", "3 x vec4:float"),
    ("vector<3xf64>", "3 x vec3:double"),
    ("vector<2x4xi32>", "6 x vec4:int"),
    ("vector<16xi1>", "6 bytes"),
    ("memref<2xf32>", "unknown"),
];

/// Writes elements.mlir, and returns all that memrefs.cpp is to print.
fn prepare_memrefs(folder: &Folder) -> String {
    let case = |(at, (ty, _)): (usize, &(&str, &str))| {
        format!(
            "%m{at} = memref.alloc() : memref<3x{ty}>
            %p{at} = memref.extract_aligned_pointer_as_index %m{at} : memref<3x{ty}> -> index
            call @show(%p{at}) : (index) -> ()\n"
        )
    };
    let cases: String = ELEMENTS.iter().enumerate().map(case).collect();
    folder.write(
        "elements.mlir",
        format!("func.func private @show(index) func.func @elements() {{ {cases} return }}"),
    );
    let answers: String = ELEMENTS.iter().map(|(_, answer)| format!("{answer}\n")).collect();
    marked(include_str!("programs/memrefs.mlir")) + &answers
}

/// The output that a program's comments give.
fn marked(source: &str) -> String {
    source.lines().filter_map(|line| Some(format!("{}\n", line.split_once("// -> ")?.1))).collect()
}

#[test]
fn operations_that_must_be_taken_apart_give_the_right_results() {
    let folder = Folder::of_programs();
    for level in LEVELS {
        let printed = folder.silently(&format!("typeart-clang {level} composites.mlir -o app; ./app"));
        assert_eq!(printed, marked(include_str!("programs/composites.mlir")));
    }
}

#[test]
fn a_product_is_right_and_its_misuse_is_reported_with_the_mlir_line() {
    let folder = Folder::of_programs();
    for level in LEVELS {
        folder.silently(&format!(
            "typeart-mpicc --typeart-mpicc=mpicc.mpich {level} matmul.mlir matmul.c -o app"
        ));
        folder.silently("UCX_TLS=self,sm ./app");
        let (status, _, errors) = folder.streams("UCX_TLS=self,sm ./app wrong");
        assert_eq!(status, 66, "{errors}");
        let expected = "matmul.c:19:3: error: MPI_Bcast uses 4 x MPI_LONG, but the buffer holds double \
            [typeart:type-mismatch]\nmatmul.mlir:7:13: note: 'result' is 4 x double, allocated here on the heap";
        assert!(errors.starts_with(expected) && errors.matches("[typeart:").count() == 1, "{errors}");
    }
}

#[test]
fn each_kind_of_memref_is_known_while_it_lives() {
    let folder = Folder::of_programs();
    let expected = prepare_memrefs(&folder);
    for flags in ["-O0 -g", "-O2"] {
        let script = format!("typeart-clang++ {flags} memrefs.mlir elements.mlir memrefs.cpp -o app; ./app");
        assert_eq!(folder.silently(&script), expected);
    }
}

#[test]
fn tensors_are_bufferized_and_their_temporaries_freed() {
    let folder = Folder::of_programs();
    for flags in ["-O0 -fsanitize=address", "-O2"] {
        folder.silently(&format!("typeart-clang {flags} tensors.mlir tensors.c -o app; ./app"));
    }
}

#[test]
fn an_object_lists_its_sites_unless_they_are_switched_off() {
    let folder = Folder::of_programs();
    folder.silently("typeart-clang -c memrefs.mlir");
    let sites = &folder.inspect("memrefs.o")["sites"];
    for site in [
        json!({"kind": "heap", "name": "block", "type": "float", "count": null, "file": "memrefs.mlir", "line": 16}),
        json!({"kind": "stack", "name": "fixed", "type": "long int", "count": 4, "function": "locals"}),
        json!({"kind": "global", "name": "odd name", "type": "float", "count": 5}),
        json!({"kind": "free", "name": "memref.dealloc", "line": 19}),
    ] {
        assert_has(sites, site);
    }
    assert!(!sites.as_array().unwrap().iter().any(|site| site["name"] == "grid"), "it does not escape");

    folder.silently("typeart-clang -c --typeart-no-heap --typeart-no-stack --typeart-global memrefs.mlir");
    let kinds = folder.inspect("memrefs.o")["sites"].take();
    assert!(kinds.as_array().unwrap().iter().map(|site| &site["kind"]).eq(["global"; 2]), "{kinds}");
    assert!(
        !folder
            .silently("TYPEART_WRAPPER=OFF typeart-clang -c memrefs.mlir; nm memrefs.o")
            .contains("typeart")
    );
}

#[test]
fn the_emitted_module_stays_tracked_in_another_pipeline() {
    let folder = Folder::of_programs();
    folder.silently(
        "typeart-clang --typeart-emit=mlir matmul.mlir >tracked.mlir
        grep -q linalg.matmul tracked.mlir
        mlir-opt-22 tracked.mlir --convert-linalg-to-loops --convert-scf-to-cf --convert-to-llvm \
            --reconcile-unrealized-casts | mlir-translate-22 --mlir-to-llvmir >own.ll
        clang-22 -w -c own.ll
        export TYPEART_MPICC=mpicc.mpich UCX_TLS=self,sm
        typeart-mpicc own.o matmul.c -o app
        ./app
        typeart-clang -c tracked.mlir matmul.mlir",
    );
    assert_eq!(folder.inspect("tracked.o")["sites"], folder.inspect("matmul.o")["sites"]);
}

#[test]
fn calls_of_the_mpi_dialect_are_checked() {
    let folder = Folder::of_programs();
    for level in LEVELS {
        let with = |ty: &str| {
            format!(
                "sed s/SUMS/{ty}/ collectives.mlir >m.mlir
                typeart-mpicc --typeart-mpicc=mpicc.mpich {level} m.mlir -o app; UCX_TLS=self,sm ./app"
            )
        };
        folder.silently(&with("f32"));
        let expected = "m.mlir:8:5: error: MPI_Allreduce writes 8 x MPI_FLOAT, but the buffer holds int \
            [typeart:type-mismatch]\nm.mlir:7:13: note: 'sums' is 8 x int, declared here on the stack (rank 0)\n";
        assert_eq!(folder.streams(&with("i32")), (66, "".into(), expected.into()));
    }
}
