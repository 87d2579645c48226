//! Our Clang in the place of ROCm's own.

use crate::{Bench, assert_has};

#[test]
fn cmakes_hip_language_takes_the_wrapper() {
    let bench = Bench::new("hip");
    let project = "cmake_minimum_required(VERSION 3.21)
        project(halves CXX HIP)
        message(\"root: ${CMAKE_HIP_COMPILER_ROCM_ROOT}.\")
        add_library(kernels STATIC kernels.hip)
        add_executable(app main.cpp)
        target_link_libraries(app kernels)";
    bench.folder.write("CMakeLists.txt", project);
    let kernels = "#include <hip/hip_runtime.h>
        __global__ void set(float* x) { *x = 1; }
        int start(int faulty) {
          double* field;
          (void)hipMalloc(&field, 8 * sizeof(double));
          if (faulty) set<<<1, 1>>>((float*)field);
          return (float)(__bf16)(float)faulty;
        }";
    bench.folder.write("kernels.hip", kernels);
    bench
        .folder
        .write("main.cpp", "int start(int); int main(int argc, char**) { return start(argc - 1) > 1; }");
    let log = bench.run(
        r#"cmake -B build -G Ninja -DCMAKE_HIP_COMPILER=typeart-clang++ -DCMAKE_CXX_COMPILER=g++ -DCMAKE_HIP_ARCHITECTURES=gfx90a > log 2>&1
        grep -F "root: $(hipconfig --rocmpath)." log; cmake --build build -j1"#,
    );
    assert!(!log.contains("warning"), "{log}");
    assert_eq!(bench.run("device build/app"), "");
    assert_has(&bench.fails(66, "device build/app faulty"), &["kernels.hip:6:", "[typeart:type-mismatch]"]);
}

#[test]
fn both_macros_give_the_wavefront_of_each_gpu() {
    let bench = Bench::new("hip");
    bench.folder.write("size.hip", "size __AMDGCN_WAVEFRONT_SIZE __AMDGCN_WAVEFRONT_SIZE__\n");
    for (flags, size) in [
        ("--offload-arch=gfx90a", 64),
        ("--offload-arch=gfx1030", 32),
        ("--offload-arch=gfx1030 -nogpulib", 32),
        ("--offload-arch=gfx1030 -mwavefrontsize64", 64),
        ("--offload-arch=gfx90a -D__AMDGCN_WAVEFRONT_SIZE__=16", 16),
        ("--offload-arch=gfx90a -D__AMDGCN_WAVEFRONT_SIZE=16", 16),
    ] {
        let command =
            format!("typeart-hipcc -Werror {flags} -nogpuinc --offload-device-only -E size.hip | grep ^size");
        assert_eq!(bench.run(&command).trim(), format!("size {size} {size}"), "{flags}");
    }
}

#[test]
fn device_libraries_are_found_where_each_packager_puts_them() {
    let bench = Bench::new("hip");
    for folder in [
        "amdgcn/bitcode",
        "lib/amdgcn/bitcode",
        "lib/llvm-17/lib/clang/17/amdgcn/bitcode",
        "lib/llvm/lib/clang/20/lib/amdgcn/bitcode",
    ] {
        let plan = bench.run(&format!(
            r#"root="$PWD/rocm[1]"; rm -rf "$root"; mkdir -p "$root/{folder}" "$root/include/hip"
            touch "$root/{folder}/ocml.bc" "$root/include/hip/hip_runtime.h" empty.hip
            ROCM_PATH=$root typeart-hipcc --typeart-plan --offload-arch=gfx90a -c empty.hip"#
        ));
        assert_has(&plan, &["--rocm-device-lib-path=", &format!("rocm[1]/{folder}")]);
    }
}

#[test]
fn hipccs_variables_win_and_its_libraries_are_linked() {
    let bench = Bench::new("hip");
    bench
        .folder
        .write("half.cpp", "int main(int argc, char**) { return (float)(__bf16)(argc * 1.f) + STATUS; }");
    let build =
        "export HIPCC_COMPILE_FLAGS_APPEND='-USTATUS -DSTATUS=6 -parallel-jobs=4 --amdgpu-target=gfx90a'
        typeart-hipcc -Werror -O0 -DSTATUS=1 -c half.cpp; typeart-hipcc -parallel-jobs=2 half.o -o app";
    assert_eq!(bench.run(build), "");
    bench.fails(7, "device ./app");
}
