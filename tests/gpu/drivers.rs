//! The GPU wrappers in the place of their compilers.

use crate::{Bench, CUDA_12, CUDA_13, assert_has};

/// Has one fault if it is given an argument.
const PROGRAM: &str = "#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#endif
__device__ float twice(float);
__global__ void __launch_bounds__(LIMIT) grow(float* values) { *values = twice(*values); }
int main(int argc, char**) {
  float* values = 0;
  (void)cudaMalloc(&values, 4);
  grow<<<1, LIMIT + argc - 1>>>(values);
}
";
const TWICE: &str = "#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
__device__ float twice(float value) { return 2 * value; }
";

fn project() -> Bench {
    let bench = Bench::new(CUDA_12);
    bench.folder.write("grow.cu", PROGRAM);
    bench.folder.write("twice.cu", TWICE);
    bench
}

impl Bench {
    /// The script must silently build `app` from the two sources.
    #[track_caller]
    fn builds_checked(&self, script: &str) {
        let run = "device ./app";
        assert_eq!(self.run(&format!("rm -f app; {script}\n{run}")), "");
        let message = "grow.cu:10:";
        assert_has(
            &self.fails(66, &format!("{run} faulty")),
            &[message, "65 threads in a block, but it allows 64"],
        );
    }
}

#[test]
fn relocatable_device_code_links_by_every_route() {
    let bench = project();
    bench.builds_checked(
        r#"typeart-clang++ -w -DLIMIT=64 --offload-arch=sm_80 -fgpu-rdc -c grow.cu twice.cu
        typeart-clang++ -w --offload-arch=sm_80 --offload-link grow.o twice.o -Ltoolkit/lib64 -lcudart -o app"#,
    );
    bench.builds_checked(
        "HCC_AMDGPU_TARGET=gfx90a HIPCC_COMPILE_FLAGS_APPEND=-DLIMIT=64 typeart-hipcc -fgpu-rdc -c grow.cu twice.cu
        typeart-hipcc --offload-arch=gfx90a -fgpu-rdc grow.o twice.o -o app",
    );
    bench.builds_checked(
        "printf -- '-DLIMIT=64 -ccbin g++\\r\\n' > flags; export NVCC_PREPEND_FLAGS='-ccbin=c++ -arch sm_80'
        NVCC_APPEND_FLAGS=-dc typeart-nvcc --options-file flags -Xcompiler -Wall,-fPIC grow.cu twice.cu
        typeart-nvcc -dlink grow.o twice.o -o device.o
        typeart-nvcc -nodlink -cudart shared -Xlinker --as-needed grow.o twice.o device.o -o app",
    );
    bench.builds_checked(
        "typeart-nvcc --typeart-device-compiler=clang -DLIMIT=64 -arch=sm_80 -rdc=true -cudart=shared grow.cu twice.cu -o app",
    );
}

#[test]
fn verbose_links_may_be_partial_or_static() {
    let bench = Bench::new(CUDA_13);
    bench.folder.write("seven.c", "int main(void) { return 7; }\n");
    bench.run(
        "typeart-clang -c seven.c; link='typeart-nvcc --typeart-no-fallback -v -nodlink'
        $link -r seven.o -o part.o; $link -cudart none -Xcompiler=-O1,-static part.o -o app",
    );
    bench.fails(7, "./app");
}

#[test]
fn warnings_that_gcc_would_not_give_cost_no_instrumentation() {
    let bench = project();
    bench.folder.write("quiet.cu", "static inline __device__ int unused() { return 1; }\n");
    let flags = "-arch=sm_80 -Xcudafe -w -Xcompiler -Wall,-pedantic,-Werror,-Wno-class-memaccess -c quiet.cu";
    assert_eq!(bench.run(&format!("typeart-nvcc {flags}")), "");
    assert_has(&bench.fails(1, &format!("typeart-nvcc {flags} -o")), &["argument expected after '-o'"]);
}

#[test]
fn gccs_openmp_library_gives_way_to_the_one_that_clang_needs() {
    let bench = project();
    let source = "#include <omp.h>
        int main() {
          int sum = 0;
        #pragma omp parallel num_threads(3) reduction(+ : sum)
          sum += omp_get_thread_num();
          return sum;
        }";
    bench.folder.write("threads.cu", source);
    let build = "typeart-nvcc -arch=sm_80 -Xcompiler -fopenmp -c threads.cu
        typeart-nvcc -arch=sm_80 threads.o -lm,gomp -o app";
    assert_eq!(bench.run(build), "");
    bench.fails(3, "./app");
}

#[test]
fn clang_refuses_what_it_would_drop() {
    let bench = project();
    let compile = "typeart-nvcc --typeart-device-compiler=clang -arch=sm_90 -c";
    for (source, name) in [
        ("__device__ __managed__ int a;", "__managed__"),
        ("__global__ void __cluster_dims__(2) k() {}", "__cluster_dims__"),
    ] {
        bench.folder.write("new.cu", source);
        assert_has(
            &bench.fails(1, &format!("{compile} new.cu")),
            &[&format!("Clang does not support {name}")],
        );
    }
    bench.run("typeart-nvcc -arch=sm_90 -c new.cu");
    assert_eq!(bench.inspect("new.o")["kernels"][0]["cluster_dimensions"], serde_json::json!([2, 1, 1]));
    bench.folder.write("root.cu", "__global__ void root(float* x) { *x = sqrtf(*x); }");
    let ptx = |flags| bench.run(&format!("{compile} {flags} -ptx root.cu; cat root.ptx"));
    assert_has(&ptx(""), &["LLVM", "sqrt.rn.f32"]);
    assert_has(&ptx("--use_fast_math"), &["sqrt.approx.ftz.f32"]);
}

#[test]
fn clang_launches_into_the_default_stream_that_nvcc_would() {
    let bench = project();
    bench
        .folder
        .write("launch.cu", "__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); cudaStreamSynchronize(0); }");
    for (flag, suffix) in [
        ("", ""),
        ("--default-stream per-thread", "_ptsz"),
        ("-DCUDA_API_PER_THREAD_DEFAULT_STREAM", "_ptsz"),
    ] {
        let symbols = bench.run(&format!(
            "typeart-nvcc --typeart-device-compiler=clang -arch=sm_80 {flag} -c launch.cu; nm -u launch.o"
        ));
        assert_has(
            &symbols,
            &[&format!("cudaLaunchKernel{suffix}\n"), &format!("cudaStreamSynchronize{suffix}\n")],
        );
    }
}

#[test]
fn plans_show_the_jobs_and_their_stages() {
    let bench = project();
    let plan = |command: &str| bench.run(&format!("{command} --typeart-plan -c twice.cu; test ! -e twice.o"));
    let host = "#   host   x86_64 x86-64 twice.cu: heap stack global call launch\n";
    let both = plan("typeart-clang++ --offload-arch=sm_75,sm_80");
    assert_has(
        &both,
        &["#   device nvptx64 sm_75 twice.cu: describe\n", "nvptx64 sm_80", "#   tool   ptxas\n", host],
    );
    assert!(!plan("typeart-clang++ --offload-arch=sm_80 --offload-host-only").contains("#   device"));
    assert_has(
        &plan("typeart-hipcc --offload-arch=gfx90a"),
        &["#   device amdgcn gfx90a twice.cu: describe\n", host],
    );
    let parts = [
        "#   device cicc compute_80\n",
        "#   host   typeart-clangxx: heap call launch\n",
        "# if that fails: ",
    ];
    assert_has(&plan("typeart-nvcc -arch=sm_80 --typeart-no-stack"), &parts);
    assert_has(
        &plan("typeart-nvcc -arch=sm_80 -ccbin mpicxx.mpich"),
        &["TYPEART_MPICXX=mpicxx.mpich", "typeart-mpicxx"],
    );
}

#[test]
fn questions_and_device_products_are_those_of_the_real_compiler() {
    project().run(
        r#"for words in --version "-arch=sm_80 -dc -ptx twice.cu -o /dev/stdout" "-arch=sm_80 -MM twice.cu"; do
          cmp <(typeart-nvcc $words) <("$CUDA_PATH"/bin/nvcc $words)
        done
        typeart-hipcc --version > version; grep -q '^HIP version: [0-9]' version; grep -q 'clang version 22' version
        typeart-clang++ -DLIMIT=1 --offload-arch=sm_80 --offload-host-only -c grow.cu
        TYPEART_WRAPPER=OFF typeart-nvcc -arch=sm_80 -DLIMIT=1 -dc grow.cu -o plain.o
        nm grow.o > ours; nm plain.o > plain; grep -q __typeart_call_enter ours; exits 1 grep typeart plain"#,
    );
}
