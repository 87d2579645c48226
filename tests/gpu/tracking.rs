//! Kernels that ask for types. tests/tracking/emulate runs their instrumented IR on the CPU.

use crate::{Bench, CUDA_12, CUDA_13, assert_has};

/// From the repository's root, as scripts/gpu-bundle builds it, since a twin's name depends on the paths.
const SOURCE: &str = "--typeart-device=track -w -Itests/gpu/programs tests/tracking/kernels.cu";

fn emulate(bench: &Bench, compiler: &str) {
    bench.run(&format!(
        r#"(cd "$ROOT"; {compiler} {SOURCE} --offload-device-only -S -emit-llvm -o -) >device.ll
        "$ROOT"/tests/tracking/emulate device.ll emulator.so"#
    ));
}

/// The bundle is in `moved`.
pub fn run_the_bundles_kernels(bench: &Bench) {
    for level in ["-O0", "-O2"] {
        emulate(bench, &format!("typeart-clang++ --offload-arch=sm_80 {level}"));
        let printed = bench.run(&format!("LD_PRELOAD=$PWD/emulator.so moved/run asks{level}"));
        assert_eq!(printed.matches("ok  ").count(), 4, "{printed}");
    }
    let run = |way: &str, argument: &str| {
        format!(
            "EMULATOR='{way}' LD_LIBRARY_PATH=moved/lib LD_PRELOAD=$PWD/emulator.so moved/asks-O2 {argument}"
        )
    };
    let report = "error: thread (2, 0, 0) of block (0, 0, 0) of kernel 'asks' expects 9 x float, but";
    let printed = bench.fails(66, &run("", "faulty"));
    let (reports, after) = printed.split_once("synchronised\n").unwrap();
    assert_has(reports, &[report, "note: 'tile' is 16 x double in shared memory", "of kernel 'allocates'"]);
    assert!(!after.contains("error"), "{printed}");
    assert_has(&bench.fails(1, &run("crashes", "faulty")), &[report]);

    assert_eq!(bench.run(&format!("TYPEART_CHECK=off {}", run("", "measure"))), "count 7\n");
    assert_eq!(bench.run(&run("captures", "measure")), "count 0\n");
    assert_has(&bench.run(&run("refuses", "measure")), &["kernel 'measures' gets no answers", "count 0"]);
    assert_has(&bench.run(&run("no mapping", "measure")), &["kernel 'measures' knows no buffers", "count 0"]);
}

#[test]
fn hip_kernels_compile_and_get_their_answers() {
    let bench = Bench::new(CUDA_12);
    for level in ["-O0", "-O2"] {
        let compiler = format!("typeart-hipcc --offload-arch=gfx90a {level}");
        emulate(&bench, &compiler);
        bench.run(&format!(
            r#"(cd "$ROOT"; {compiler} {SOURCE} -o "$OLDPWD/app")
            LD_PRELOAD=$PWD/emulator.so ./check ./app "$ROOT"/tests/tracking/{{kernels.cu,questions.h}}"#
        ));
    }
}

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
            llvm-objcopy-22 -R .llvm.offloading asks.o; grep -ac __typeart_twin_ asks.o || true"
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

#[test]
fn openmp_target_regions_run() {
    let folder = crate::Folder::with(&[("offload.c", include_str!("../tracking/offload.c"))]);
    for flags in ["-O0", "-O2 --typeart-device=track"] {
        let printed = folder.run(&format!(
            "typeart-clang {flags} -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu offload.c -o app
            OMP_TARGET_OFFLOAD=mandatory OMP_NUM_THREADS=2 ./app 2>&1"
        ));
        assert_eq!(printed, "sum 2144, last 65, on the host 0, holds 1, count 60\n");
    }
}
