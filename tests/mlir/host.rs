//! The sites of a module's host code.

use crate::{Folder, assert_has};
use serde_json::json;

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
