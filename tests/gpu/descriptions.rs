//! What the device stage records, and that it changes no device code.

use crate::{Bench, CUDA_12, CUDA_13};
use serde_json::{Value, json};

/// `found` may have more fields and, in any order, more items.
fn holds(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| holds(&found[name], value)),
        (Value::Array(items), Value::Array(own)) => {
            own.iter().all(|own| items.iter().any(|item| holds(item, own)))
        }
        _ => found == wanted,
    }
}

#[track_caller]
fn assert_holds(found: &Value, wanted: Value) {
    assert!(holds(found, &wanted), "{wanted:#} is not in\n{:#}\n{:#}", found["kernels"], found["variables"]);
}

#[track_caller]
fn described(bench: &Bench, command: &str, kernel: Value) -> Value {
    assert_eq!(bench.run(&format!("{command} -w -c features.cu -o features.o")), "");
    let found = bench.inspect("features.o");
    let parameters = json!([
        {"name": "grid", "type": "Grid", "pointer": false, "pointers": [{"path": ".cells", "offset": 8, "type": "float"}]},
        {"name": "in", "type": "double", "pointer": true, "const": true},
        {"name": "image", "resource": "texture", "pointer": false},
    ]);
    let variables = json!([
        {"name": "taps", "type": "short", "count": 6, "space": "constant"},
        {"name": "home", "type": "Grid", "count": 1, "space": "global"},
        {"name": "line", "type": "float", "count": 32, "space": "shared", "function": "blur"},
    ]);
    let common = json!({"name": "blur", "max_threads": 128, "parameters": parameters});
    assert_holds(&found, json!({"kernels": [common, kernel], "variables": variables}));
    found
}

#[test]
fn every_form_of_cuda_compile_describes_its_kernels() {
    let bench = Bench::new(CUDA_12);
    let kernel = |architectures: &[&str]| {
        let parameters = json!([{"name": "grid", "grid_constant": true}, {"name": "in", "space": "generic"}]);
        json!({"target": "nvptx64", "architectures": architectures, "min_blocks": 2, "parameters": parameters})
    };
    described(
        &bench,
        "typeart-clang++ -O2 --offload-arch=sm_75,sm_90 --offload-jobs=2",
        kernel(&["sm_75", "sm_90"]),
    );
    for flags in ["-fgpu-rdc -g", "--no-offload-new-driver -O2 -g", "-save-temps -O1"] {
        described(&bench, &format!("typeart-clang++ --offload-arch=sm_80 {flags}"), kernel(&["sm_80"]));
    }
    let codes = "-gencode arch=compute_75,code=sm_75 -gencode=arch=compute_90,code=sm_90";
    let found = described(&bench, &format!("typeart-nvcc -dc {codes}"), kernel(&["sm_75", "sm_90"]));
    assert_holds(&found, json!({"variables": [{"name": "total", "count": 1, "space": "managed"}]}));
    described(
        &bench,
        &format!("typeart-nvcc --typeart-device-compiler=clang {codes}"),
        kernel(&["sm_75", "sm_90"]),
    );
}

#[test]
fn hip_compiles_describe_their_kernels() {
    let bench = Bench::new(CUDA_12);
    let architectures = ["gfx90a", "gfx1030"];
    let kernel = json!({"target": "amdgcn", "architectures": architectures, "parameters": [{"name": "in", "space": "global"}]});
    let found =
        described(&bench, "typeart-hipcc --offload-arch=gfx90a:xnack- --amdgpu-target=gfx1030", kernel);
    assert_holds(&found, json!({"variables": [{"name": "total", "count": 1, "space": "managed"}]}));
    let command = "typeart-clang++ -x hip --offload-arch=gfx908 -fgpu-rdc --offload-new-driver";
    described(&bench, command, json!({"architectures": ["gfx908"], "waves_per_eu": [2]}));
}

#[test]
fn old_annotations_and_new_attributes_are_read() {
    let bench = Bench::new(CUDA_12);
    bench.run(
        r#"touch records; __TYPEART_DEVICE_FILE=records typeart-clang -w --target=nvptx64-nvidia-cuda -emit-llvm -c annotations.ll
        llvm-objcopy-22 -I binary -O elf64-x86-64 --rename-section .data=typeart_meta records records.o"#,
    );
    let parameters =
        json!([{"resource": "image", "access": "read_only"}, {"resource": "sampler"}, {"alignment": 16}]);
    let kernels = json!([
        {"name": "old", "required_threads": [8, 4, 1], "max_registers": 40, "parameters": parameters},
        {"name": "new", "cluster_dimensions": [2, 1, 1], "max_cluster_rank": 4},
    ]);
    assert_holds(&bench.inspect("records.o"), json!({"kernels": kernels}));
}

#[test]
fn describing_changes_no_device_code() {
    Bench::new(CUDA_12).run(
        r#"same() {
          flags=(-w -fuse-cuid=none --offload-device-only features.cu)
          plain=$(typeart-clang++ --typeart-plan "$@" "${flags[@]}" | sed -E '/^#/d; s/ -f(pass-)?plugin[^ ]*//g')
          eval "$plain -o plain"; typeart-clang++ "$@" "${flags[@]}" -o ours; cmp plain ours
        }
        for flags in -O0 "-O2 -g"; do same $flags -S --offload-arch=sm_80; done
        grep -q '\.entry.*blur' ours
        for flags in -O0 -O2; do same $flags -c -x hip --offload-arch=gfx90a; done"#,
    );
}

#[test]
fn nvccs_own_files_name_parameters_and_shared_scalars() {
    let source = "__shared__ unsigned long top[2][3];
        extern __shared__ float rest[];
        namespace n {
        template <class T> __global__ void sum(T* data, int (*weigh)(int), long) {
          __shared__ __align__(16) volatile int part[8];
          *data = part[threadIdx.x] + top[1][threadIdx.x] + rest[1] + weigh(1);
        }
        }
        static __global__ void fill(float* values) { *values = 1; }
        void start(float* data) { n::sum<<<1, 1>>>(data, nullptr, 0); fill<<<1, 1>>>(data); }";
    for (platform, flags) in [
        (CUDA_12, "-gencode arch=compute_75,code=sm_75 -gencode arch=compute_90,code=sm_90 -dc"),
        (CUDA_13, "-c"),
    ] {
        let bench = Bench::new(platform);
        bench.folder.write("sum.cu", source);
        let plan =
            bench.run(&format!("typeart-nvcc {flags} sum.cu; typeart-nvcc --typeart-plan {flags} sum.cu"));
        assert!(!plan.contains("-emit-llvm"), "{plan}");
        let kernels = json!([
            {"parameters": [{"name": "data", "type": "float"}, {"name": "weigh"}, {"name": "", "type": "long int"}]},
            {"name": "fill", "parameters": [{"name": "values"}]},
        ]);
        let variables = json!([
            {"name": "top", "type": "unsigned long int", "count": 6, "space": "shared", "function": "", "line": 1},
            {"name": "part", "type": "int", "count": 8, "function": "n::sum<float>", "file": "sum.cu", "line": 5},
            {"name": "rest", "count": null, "space": "shared"},
        ]);
        assert_holds(&bench.inspect("sum.o"), json!({"kernels": kernels, "variables": variables}));
    }
}
