//! Clang in the place of nvcc's host compiler, and what `typeart-nvcc` does where that fails.

use crate::{Bench, CUDA_12, CUDA_13, assert_has};

const FAULT: &str = "__global__ void set(float* x) { *x = 1; }
void fault() {
  double* field;
  cudaMalloc(&field, 8 * sizeof(double));
  set<<<1, 1>>>((float*)field);
}
";
const NVCC: &str = "typeart-nvcc -arch=sm_80 -cudart shared";

/// A source that calls `fault` if it is given an argument, and otherwise returns `result`.
fn program(start: &str, result: &str) -> String {
    format!("{start}\n{FAULT}int main(int argc, char**) {{ return argc > 1 ? fault(), 0 : {result}; }}\n")
}

#[test]
fn intrinsics_and_gccs_own_flags_cost_no_instrumentation() {
    let sum = "_mm_cvtsd_si32(_mm_shuffle_pd(_mm_sqrt_pd(_mm_set_pd(49, 4)), _mm_setzero_pd(), 1))";
    for (platform, standard) in [(CUDA_12, 11), (CUDA_13, 20)] {
        let bench = Bench::new(platform);
        bench.folder.write("simd.cu", program("#include <random>\n#include <x86intrin.h>", sum));
        let flags = "-Xcompiler -march=x86-64-v2,-fno-gnu-unique,-fipa-pta,-fext-numeric-literals,-fabi-version=0,-Wall,-Werror";
        assert_eq!(
            bench.run(&format!("{NVCC} --typeart-no-fallback -std=c++{standard} {flags} simd.cu -o app")),
            ""
        );
        bench.fails(7, "device ./app");
        assert_has(
            &bench.fails(66, "device ./app faulty"),
            &["simd.cu:7:", "set takes 'x' as a pointer to float"],
        );
    }
}

#[test]
fn clang_makes_the_device_code_if_nvcc_cannot_work_over_it() {
    let bench = Bench::new(CUDA_12);
    let refusal = "#if defined(__NVCC__) && defined(__clang__)\n#error not this pair\n#endif";
    bench.folder.write("pair.cu", program(refusal, "7"));
    let warning = bench.run(&format!("{NVCC} -Xcompiler -fno-gnu-unique pair.cu -o app"));
    assert_has(&warning, &["typeart: warning: Clang has made the device code, since", "not this pair"]);
    assert_eq!(warning.lines().count(), 1, "{warning}");
    assert_has(&bench.fails(66, "device ./app faulty"), &["pair.cu:8:", "[typeart:type-mismatch]"]);
    assert_has(&bench.fails(1, &format!("{NVCC} --typeart-no-fallback -c pair.cu")), &["'fallback' is off"]);

    // Relocatable code stays nvcc's, so that it links with the other files.
    assert_has(&bench.run(&format!("{NVCC} -dc pair.cu")), &["built without instrumentation"]);

    // Clang would accept this.
    bench.folder.write("broken.cu", "#ifdef __NVCC__\nint broken = ;\n#endif\n");
    let both = ["typeart-nvcc", "$CUDA_PATH/bin/nvcc"]
        .map(|nvcc| bench.run(&format!("{nvcc} -arch=sm_80 -c broken.cu || echo $?")));
    assert_eq!(both[0], both[1]);
}

#[test]
fn a_run_tells_of_a_file_that_was_left_out() {
    let bench = Bench::new(CUDA_12);
    bench
        .folder
        .write("gnu.cu", program("#include <typeart.h>\n#ifdef __clang__\n#error only GCC\n#endif", "0"));
    let warning = bench.run(&format!("{NVCC} -Xcompiler -Wall,-Werror -c gnu.cu"));
    assert!(warning.starts_with("typeart: warning: built without instrumentation"), "{warning}");
    assert_eq!(warning.lines().count(), 1, "{warning}");

    // Only GCC has this flag. The link still needs the runtime for the other object.
    bench.folder.write("part.c", "#include <stdlib.h>\nint* part(void) { return malloc(8); }\n");
    let link = format!("typeart-clang -c part.c; {NVCC} -Xcompiler -fno-weak gnu.o part.o -o app");
    assert_has(&bench.run(&link), &["built without instrumentation"]);
    assert_eq!(bench.run("device ./app"), "");
    for run in ["TYPEART_STATS=on device ./app", "device typeart run -- sh -c './app; ./app'"] {
        let printed = bench.run(run);
        assert_has(&printed, &["typeart: warning: gnu.cu was built without instrumentation"]);
        assert_eq!(printed.matches("without instrumentation").count(), 1, "{printed}");
    }
    // Here no other object needs the runtime.
    let printed = bench.run(&format!("{NVCC} gnu.cu -o whole 2>log; TYPEART_STATS=on device ./whole"));
    assert_has(&printed, &["typeart: warning: gnu.cu was built without instrumentation"]);
    assert_eq!(bench.run("$CUDA_PATH/bin/nvcc -arch=sm_80 gnu.o -o plain; ./plain"), "");
}

#[test]
fn the_replaced_compiler_keeps_its_library_and_its_flags() {
    let bench = Bench::new(CUDA_12);
    let source =
        "#include <vendor.h>\n#include <of_gcc_99>\nint main() { return vendor() + OF_GCC + MACRO; }";
    bench.folder.write("main.cu", source);
    bench.run(
        r#"own=$(dirname "$(g++ -print-libgcc-file-name)"); version=$(basename "$own"); triple=$(g++ -dumpmachine)
        gcc=$PWD/gcc/lib/gcc/$triple/99; mkdir -p "$gcc" gcc/include/c++/99 "gcc/include/$triple/c++" "my mpi"
        ln -s "$own"/*.{o,a} "$gcc"; ln -s "$(realpath "$own/libstdc++.so")" "$gcc/libstdc++.so"; cp "$own/libgcc_s.so" "$gcc"
        ln -s "/usr/include/c++/$version"/* gcc/include/c++/99; ln -s "/usr/include/$triple/c++/$version" "gcc/include/$triple/c++/99"
        echo '#define OF_GCC 1' > gcc/include/c++/99/of_gcc_99
        echo 'extern "C" int vendor();' > "my mpi/vendor.h"; echo 'int vendor(void) { return 2; }' > vendor.c
        cc -c vendor.c; ar rc libvendor.a vendor.o
        wrapper() { printf '#!/bin/sh\ncase $1 in\n-print-libgcc-file-name) echo %s;;\n%s\n*) exit 1;;\nesac\n' "$gcc/libgcc.a" "$2" > "$1"; chmod +x "$1"; }
        wrapper CC "--cray-print-opts=cflags) echo '-I \"my mpi\" -DMACRO=4';; --cray-print-opts=libs) echo -L. -lvendor;;"
        wrapper mpiicpx "-show) echo 'icpx -qopt-zmm-usage=high -I\"my mpi\" -DMACRO=4 -L. -Xlinker -O1 -lvendor';;""#,
    );
    for compiler in ["./CC", "./mpiicpx"] {
        assert_eq!(
            bench.run(&format!("rm -f app; {NVCC} --typeart-no-fallback -ccbin {compiler} main.cu -o app")),
            ""
        );
        bench.fails(7, "device ./app");
    }
}

#[test]
fn the_replaced_compiler_keeps_its_run_path_and_its_sysroot() {
    let bench = Bench::new(CUDA_12);
    let source =
        "#include <of_sysroot.h>\nextern \"C\" int own();\nint main() { return own() + OF_SYSROOT; }";
    bench.folder.write("main.cu", source);
    bench.run(
        r#"mkdir -p own root/usr/local/include; ln -s /lib /lib64 root; ln -s /usr/include /usr/lib /usr/lib64 root/usr
        echo '#define OF_SYSROOT 5' > root/usr/local/include/of_sysroot.h
        echo 'int own(void) { return 2; }' > own.c; cc -shared -fPIC own.c -o own/libown.so
        printf '#!/bin/sh\nexec g++ --sysroot=%s/root -Wl,-rpath,%s/own "$@"\n' "$PWD" "$PWD" > own-g++; chmod +x own-g++"#,
    );
    assert_eq!(
        bench.run(&format!("{NVCC} --typeart-no-fallback -ccbin ./own-g++ main.cu -Lown -lown -o app")),
        ""
    );
    bench.fails(7, "device ./app");
}
