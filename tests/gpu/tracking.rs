//! How kernels that ask for types are built. tests/cases/kernels runs them.

use crate::{Bench, CUDA_12, CUDA_13, assert_has};

const ASKS: &str = "#include <typeart_device.h>
    __global__ void asks(int* out) { int own[SIZE]; *out = typeart_device_query(own).count; }
    int main() { asks<<<1, 1>>>(nullptr); }";

#[test]
fn nvcc_leaves_only_the_kernels_that_ask_to_clang() {
    let bench = Bench::new(CUDA_13);
    bench.folder.write("asks.cu", ASKS);
    bench.folder.write("silent.cu", "__managed__ int total; __global__ void silent() { total++; }");
    let nvcc = "typeart-nvcc --typeart-no-fallback -arch=sm_80 -DSIZE=3";
    let build = format!(
        "export TYPEART_DEVICE=track; {nvcc} -dc silent.cu; {nvcc} -dc asks.cu; {nvcc} asks.o silent.o -o app
        grep -q __typeart_twin_ app"
    );
    assert_eq!(bench.run(&build), "");
    let forced =
        bench.run(&format!("{nvcc} --typeart-device=track --typeart-device-compiler=nvcc -c asks.cu"));
    assert_has(&forced, &["the kernels of asks.cu get no answers, since nvcc makes their code"]);
}

#[test]
fn a_twin_is_registered_only_if_every_architecture_has_it() {
    let bench = Bench::new(CUDA_12);
    bench.folder.write("asks.cu", format!("#ifndef __CUDA_ARCH__\n#define __CUDA_ARCH__ 1\n#endif\n{ASKS}"));
    let build = |flags: &str| {
        bench.run(&format!(
            "typeart-clang++ --typeart-device=track -w --offload-arch=sm_75,sm_80 -fgpu-rdc {flags} -c asks.cu
            llvm-objcopy-22 -R .llvm.offloading asks.o; grep -ac __typeart_twin_ asks.o || test $? = 1"
        ))
    };
    assert_eq!(build("-DSIZE=3"), "1\n");
    assert_has(&build("-DSIZE=__CUDA_ARCH__"), &["what they track differs between architectures", "\n0\n"]);
}

#[test]
fn a_kernel_keeps_its_code() {
    let bench = Bench::new(CUDA_12);
    bench.folder.write("asks.cu", ASKS);
    bench.run(
        r#"for mode in describe track; do
          typeart-clang++ --typeart-device=$mode -w -O2 -DSIZE=3 --offload-arch=sm_80 --offload-device-only -S asks.cu -o $mode.ptx
          sed -n '/\.entry _Z4asks/,/^}/p' $mode.ptx >$mode.kernel
        done
        test -s track.kernel; cmp describe.kernel track.kernel; grep -q '\.maxntid 1024' track.ptx"#,
    );
}
