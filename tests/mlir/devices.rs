//! A `gpu.module` for each kind of device, and the host's code around it.

use crate::{Folder, LEVELS, assert_has};
use serde_json::json;

/// A command that passes on a variable which `scripts/toolchains` sets.
fn exported(name: &str) -> String {
    let value = std::env::var(name).unwrap_or_else(|_| panic!("`scripts/toolchains` sets {name}"));
    format!("export {name}={}\n", shlex::try_quote(&value).unwrap())
}

#[test]
fn ptxas_accepts_the_ptx() {
    let folder = Folder::of_programs();
    folder.silently(&format!(
        "{}typeart-clang --offload-arch=sm_80 kernels.mlir -o kernels.ptx
        grep -q 'entry reverse' kernels.ptx
        grep -q 'target sm_80' kernels.ptx
        ptxas -arch=sm_80 kernels.ptx -o assembled.cubin
        typeart-clang --offload-arch=sm_80 kernels.mlir -o kernels.cubin
        readelf -h kernels.cubin | grep NVIDIA",
        exported("CUDA_PATH")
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
fn spirv_runs_on_pocl_with_its_arguments_checked() {
    let folder = Folder::of_programs();
    folder
        .silently("typeart-clang --offload-arch=spirv64 kernels.mlir -o kernels.spv; spirv-val kernels.spv");
    let pocl = exported("OCL_ICD_VENDORS");
    for level in LEVELS {
        let results =
            folder.silently(&format!("{pocl}typeart-clang {level} opencl.c -lOpenCL -o host; ./host"));
        assert_eq!(results, "14 12 10 8 6 4 2 0 30 28 26 24 22 20 18 16 ");
        let (status, _, errors) = folder.streams(&format!("{pocl}./host wrong"));
        assert_eq!((status, errors.matches("[typeart:type-mismatch]").count()), (66, 2), "{errors}");
        for part in ["opencl.c:14:", "'factor'", "opencl.c:15:", "'input'", "kernels.mlir:4"] {
            assert!(errors.contains(part), "no {part} in {errors}");
        }
    }
}

#[test]
fn an_object_describes_its_kernels_for_each_target() {
    let folder = Folder::of_programs();
    for (chip, target) in [("sm_80", "nvptx64"), ("gfx90a", "amdgcn"), ("spirv64", "spirv64")] {
        folder.silently(&format!(
            "{}typeart-clang --offload-arch={chip} -c kernels.mlir",
            exported("CUDA_PATH")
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
fn device_memory_is_known_while_it_lives() {
    let folder = Folder::of_programs();
    folder.run("clang-22 -c stand_in.c");
    for level in LEVELS {
        folder.silently(&format!(
            "{}typeart-clang {level} --offload-arch=sm_80 kernels.mlir launch.c stand_in.o -o app; ./app",
            exported("CUDA_PATH")
        ));
    }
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
