//! What a SPIR-V module says about itself.

use crate::Folder;
use serde_json::{Value, json};

const SPIRV: &str = "--target=spirv64 -cl-std=CL2.0 -c";

/// Some item of the list must have all these fields.
#[track_caller]
fn assert_has(list: &Value, wanted: Value) {
    let fits = |item: &Value| wanted.as_object().unwrap().iter().all(|(key, value)| item[key] == *value);
    assert!(list.as_array().unwrap().iter().any(fits), "no {wanted} in {list:#}");
}

#[test]
fn a_module_describes_its_kernels_and_variables() {
    let folder = Folder::of_programs();
    for flags in ["-O0", "-O2", "-O2 -g", "-O2 -emit-llvm"] {
        folder.run(&format!("typeart-clang {SPIRV} {flags} features.cl -o module"));
        let found = folder.inspect("module");
        assert_eq!(found["kernels"].as_array().unwrap().len(), 1);
        assert_has(
            &found["kernels"],
            json!({"name": "everything", "target": "spirv64", "max_threads": 4, "required_threads": [4, 1, 1],
                "work_group_size_hint": [4, 1, 1], "vec_type_hint": "uint4", "imports": [],
                "builtins": ["__spirv_BuiltInGlobalInvocationId", "__spirv_ocl_fmax", "__spirv_ocl_sqrt",
                    "__translate_sampler_initializer", "atomic_add", "barrier", "floor", "get_local_id", "printf",
                    "read_imagef"]}),
        );
        for parameter in [
            json!({"name": "out", "type": "float", "space": "global", "qualifiers": "restrict"}),
            json!({"name": "bodies", "type": "body", "pointer": true, "storage_class": "CrossWorkgroup"}),
            json!({"name": "bias", "type": "body", "pointer": false}),
            json!({"name": "image", "resource": "image", "access": "read_only", "opaque_type": "spirv.Image"}),
            json!({"name": "sampler", "resource": "sampler", "declared_type": "sampler_t"}),
            json!({"name": "total", "base_type": "int*", "qualifiers": "volatile"}),
            json!({"name": "scratch", "space": "shared", "storage_class": "Workgroup"}),
        ] {
            assert_has(&found["kernels"][0]["parameters"], parameter);
        }
        for variable in [
            json!({"name": "weights", "type": "float", "count": 4, "storage_class": "UniformConstant"}),
            json!({"name": "calls", "space": "global", "storage_class": "CrossWorkgroup"}),
            json!({"name": "order", "count": 4, "space": "shared", "function": "everything"}),
        ] {
            assert_has(&found["variables"], variable);
        }
        assert_has(&found["types"], json!({"name": "body", "size": 32}));
    }
}

#[test]
fn cpp_for_opencl_bitcode_and_linked_modules_are_described() {
    let folder = Folder::of_programs();
    folder.write(
        "pairs.clcpp",
        "template <class T> struct pair { T first, second; };
        template struct pair<float>;
        float helper(float);
        kernel void swap(global pair<float>* all, read_only pipe int in) { all->first = helper(all->second); }",
    );
    folder.write(
        "helper.clcpp",
        "float helper(float x) { return -x; } kernel void idle(global long* out) { *out = 0; }",
    );
    folder.run(&format!(
        "typeart-clang --target=spirv64 -cl-std=clc++ -O2 -c pairs.clcpp -o pairs.spv
        typeart-clang --target=spirv64 -cl-std=clc++ -O2 pairs.clcpp helper.clcpp -o linked.spv
        clang-22 {SPIRV} -O2 -emit-llvm -cl-kernel-arg-info signatures.cl -o plain.bc
        typeart-clang {SPIRV} -g -emit-llvm signatures.cl -o ours.bc
        for name in plain ours; do typeart-clang --target=spirv64 -c $name.bc -o $name.spv; done
        for module in *.spv; do spirv-val $module; done"
    ));
    let pairs = folder.inspect("pairs.spv");
    assert_has(&pairs["kernels"], json!({"name": "swap", "imports": ["helper"]}));
    assert_has(&pairs["kernels"][0]["parameters"], json!({"type": "pair<float>", "pointer": true}));
    assert_has(&pairs["kernels"][0]["parameters"], json!({"type": "int", "resource": "pipe"}));
    let linked = folder.inspect("linked.spv");
    ["swap", "idle"].iter().for_each(|name| assert_has(&linked["kernels"], json!({"name": name})));
    for module in ["plain.spv", "ours.spv"] {
        let kernels = folder.inspect(module)["kernels"].take();
        let vectors = kernels.as_array().unwrap().iter().find(|kernel| kernel["name"] == "vectors").unwrap();
        assert_has(&vectors["parameters"], json!({"name": "triples", "type": "float3", "pointer": true}));
        assert_eq!(kernels.as_array().unwrap().len(), 9);
    }
}

#[test]
fn large_descriptions_load_and_damaged_ones_are_named() {
    let folder = Folder::of_programs();
    let members: String =
        (0..8000).map(|number| format!("int a_member_with_a_long_name_{number};")).collect();
    folder.write(
        "wide.h",
        format!("struct wide {{ {members} }}; kernel void wide(global struct wide* all) {{}}"),
    );
    folder.run(&format!(
        "typeart-clang {SPIRV} -include wide.h signatures.cl -o signatures.spv; spirv-val signatures.spv
        typeart-clang -I. \"$ROOT\"/tests/cases/opencl/coarse.c -Wl,--wrap=clGetDeviceInfo -lOpenCL -o coarse
        head -c 1000 signatures.spv >cut.spv"
    ));
    assert!(folder.path("signatures.spv").metadata().unwrap().len() > 300_000);
    assert_eq!(folder.on_pocl("./coarse"), (0, "".into(), "".into()));
    let (status, _, errors) = folder.on_pocl("typeart inspect cut.spv");
    assert!(status == 1 && errors.contains("the SPIR-V module is damaged: it is cut short"), "{errors}");

    let (_, _, errors) = folder.on_pocl("truncate -s 1025M cut.spv; typeart inspect cut.spv");
    assert!(errors.contains("larger than 1024 MiB"), "{errors}");

    folder.run("LC_ALL=C sed -i 's/typeart:1:/typeart:7:/' signatures.spv");
    let (status, _, errors) = folder.on_pocl("./coarse");
    assert!(status == 0 && errors.contains("the types of kernel 'floats' are not checked"), "{errors}");
}
