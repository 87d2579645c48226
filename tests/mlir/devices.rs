//! A `gpu.module` for each kind of device, and the host's code around it.

use crate::support::platform::toolchain;
use crate::{Folder, assert_has};
use serde_json::json;

#[test]
fn ptxas_accepts_the_ptx() {
    let folder = Folder::of_programs();
    folder.silently(&format!(
        "export CUDA_PATH={}; typeart-clang --offload-arch=sm_80 kernels.mlir -o kernels.ptx
        grep -q 'entry reverse' kernels.ptx
        grep -q 'target sm_80' kernels.ptx
        ptxas -arch=sm_80 kernels.ptx -o assembled.cubin
        typeart-clang --offload-arch=sm_80 kernels.mlir -o kernels.cubin
        readelf -h kernels.cubin | grep NVIDIA",
        toolchain("CUDA_PATH")
    ));
}

#[test]
fn a_code_object_for_amd_has_the_kernel() {
    let script =
        "typeart-clang --offload-arch=gfx90a kernels.mlir -o kernels.hsaco; llvm-readelf-22 -n kernels.hsaco";
    let notes = Folder::of_programs().silently(script);
    assert!(notes.contains("reverse.kd") && notes.contains("gfx90a"), "{notes}");
}

#[test]
fn an_object_describes_its_kernels_for_each_target() {
    let folder = Folder::of_programs();
    for (chip, target) in [("sm_80", "nvptx64"), ("gfx90a", "amdgcn"), ("spirv64", "spirv64")] {
        folder.silently(&format!(
            "export CUDA_PATH={}; typeart-clang --offload-arch={chip} -c kernels.mlir",
            toolchain("CUDA_PATH")
        ));
        let found = folder.inspect("kernels.o");
        assert_eq!(found["kernels"].as_array().unwrap().len(), 1);
        assert_has(&found["kernels"], json!({"name": "reverse", "target": target, "max_threads": 8}));
        let parameters = &found["kernels"][0]["parameters"];
        assert_has(parameters, json!({"name": "output", "type": "double", "pointer": true}));
        assert_has(parameters, json!({"name": "factor", "type": "float", "pointer": false}));
        assert_has(
            &found["variables"],
            json!({"name": "tile", "type": "float", "count": 8, "space": "shared"}),
        );
        assert_has(
            &found["variables"],
            json!({"name": "own", "type": "float", "count": 1, "space": "private"}),
        );
    }
}

#[test]
fn a_module_may_name_its_own_target() {
    let folder = Folder::of_programs();
    let (status, _, errors) = folder.streams("typeart-clang -c kernels.mlir");
    assert!(
        status == 1 && errors.starts_with("kernels.mlir:2:3: error: this gpu.module has no target"),
        "{errors}"
    );
    folder.silently(
        r#"sed -i 's/module @kernels/& [#rocdl.target<chip = "gfx908">]/' kernels.mlir
        typeart-clang -c kernels.mlir
        grep -q amdgcn-amd-amdhsa--gfx908 kernels.o"#,
    );
    assert_eq!(folder.inspect("kernels.o")["kernels"][0]["target"], "amdgcn");
}

#[test]
fn a_module_that_nothing_launches_is_left_for_the_host_to_load() {
    let host = r#"#include <stdio.h>
        extern const char alone_binary[];
        extern const size_t alone_binary_size;
        int main(void) { fwrite(alone_binary, 1, alone_binary_size, stdout); }"#;
    let module = "gpu.module @alone {
          func.func @square(%x: f32) -> f32 { %y = arith.mulf %x, %x : f32 return %y : f32 }
          gpu.func @apply(%all: memref<?xf32>) kernel {
            %i = gpu.global_id x
            %old = memref.load %all[%i] : memref<?xf32>
            %new = func.call @square(%old) : (f32) -> f32
            memref.store %new, %all[%i] : memref<?xf32>
            gpu.return
          }
        }";
    let folder = Folder::with(&[("host.c", host), ("alone.mlir", module)]);
    folder.silently(
        "typeart-clang -O2 --offload-arch=sm_80 alone.mlir host.c -o app; ./app >alone.ptx; ptxas -arch=sm_80 alone.ptx
        typeart-clang -O2 --offload-arch=spirv64 alone.mlir host.c -o app; ./app >alone.spv; spirv-val alone.spv",
    );
    assert_eq!(folder.inspect("alone.spv")["kernels"][0]["name"], "apply");

    folder.write("alone.mlir", module.replace("<?x", "<?x?x").replace("[%i]", "[%i, %i]"));
    let (status, _, errors) = folder.streams("typeart-clang --offload-arch=spirv64 -c alone.mlir");
    assert!(
        status == 1 && errors.starts_with("alone.mlir:5:20: error: a SPIR-V kernel does not get"),
        "{errors}"
    );
}

#[test]
fn an_outlined_launch_keeps_its_names() {
    let folder = Folder::of_programs();
    for chip in ["sm_80", "gfx90a:xnack+"] {
        folder.silently(&format!("typeart-clang --offload-arch={chip} -c outlined.mlir"));
        let found = folder.inspect("outlined.o");
        assert_has(&found["kernels"], json!({"name": "smooth_kernel", "max_threads": 64}));
        assert_has(&found["kernels"][0]["parameters"], json!({"name": "values", "type": "float"}));
        for variable in [
            json!({"name": "tile", "count": 64, "space": "shared", "line": 7}),
            json!({"name": "own", "count": 2, "space": "private"}),
            json!({"name": "rest", "count": null, "space": "shared"}),
        ] {
            assert_has(&found["variables"], variable);
        }
    }
}
