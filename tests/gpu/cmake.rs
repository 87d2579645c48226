//! A CMake project with C++, CUDA, Thrust and separable compilation.

use crate::{Bench, CUDA_12, assert_has};

fn builds(compilers: &str) {
    let bench = Bench::new(CUDA_12);
    let log = bench.run(&format!(
        "cmake -S project -B build -G Ninja -DCMAKE_CUDA_ARCHITECTURES=80 {compilers}
        cmake --build build -j1; build/static_cudart; build/only_cuda"
    ));
    assert!(!log.contains("typeart: "), "{log}");
    let run = "device build/shared_cudart";
    assert_eq!(bench.run(&format!("{run} correct")), "");
    let parts = [
        "kernels.cu:9:",
        "grow takes 'values' as a pointer to float",
        "is 10 x double, allocated here on the device",
    ];
    assert_has(&bench.fails(66, &format!("{run} with fault")), &parts);
}

#[test]
fn with_nvcc_and_a_plain_cxx_compiler() {
    builds("-DCMAKE_CUDA_COMPILER=typeart-nvcc -DCMAKE_CXX_COMPILER=g++");
}

#[test]
fn with_clang() {
    builds(
        r#"-DCMAKE_CUDA_COMPILER=typeart-clang++ -DCMAKE_CXX_COMPILER=typeart-clang++ -DCUDAToolkit_ROOT="$CUDA_PATH""#,
    );
}
