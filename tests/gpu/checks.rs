//! What is reported and what is not. programs/twins.h says how the cases are written.

use crate::{Bench, CUDA_12, CUDA_13, assert_has};

#[test]
fn the_bundle_passes_with_clang_and_nvcc() {
    let bench = Bench::new(CUDA_12);
    let printed = bench.run(
        r#""$ROOT"/scripts/gpu-bundle built 80; mv built moved; (($(du -sm moved | cut -f1) < 40))
        LD_PRELOAD=$STAND_IN moved/run {clang,nvcc}-O{0,2}
        STAND_IN_REACHES=1 LD_PRELOAD=$STAND_IN moved/run {clang,nvcc}-O{0,2}"#,
    );
    assert_eq!(printed.matches("ok  ").count(), 32, "{printed}");
    let run = "LD_LIBRARY_PATH=moved/lib LD_PRELOAD=$STAND_IN moved/nvcc-O2 faulty";
    let messages = [
        "error: second takes 'values' as a pointer to double, but the buffer holds float [typeart:type-mismatch]",
        "note: 'block' is 100 x float, allocated here on the device",
        "error: mesh_in takes 'mesh.rows[1].data' as a pointer to float, but",
        "error: bounded is launched with 72 threads in a block, but it allows 64",
        "error: cudaMemcpyToSymbol writes 8 bytes at offset 28, but",
    ];
    assert_has(&bench.fails(66, run), &messages);
    assert_eq!(bench.run(&format!("TYPEART_CHECK=off {run} >/dev/null")), "");
    crate::tracking::run_the_bundles_kernels(&bench);
}

#[test]
fn twins_with_the_stubs_of_cuda_13() {
    Bench::new(CUDA_13).run(
        r#"clang-22 -isystem "$CUDA_PATH/include" -c plain.c
        typeart-nvcc --typeart-no-fallback -O2 -default-stream per-thread -w --extended-lambda -cudart shared \
          twins.cu driver_api.c plain.o -L. -l:libcuda.so.1 -o app
        LD_LIBRARY_PATH=$CUDA_PATH/lib64 LD_PRELOAD=$STAND_IN ./check ./app twins.cu driver_api.c"#,
    );
}

#[test]
fn twins_with_hip() {
    Bench::new(CUDA_12).run(
        r#"clang-22 -w -D__HIP_PLATFORM_AMD__ -c plain.c
        for level in -O0 -O2; do
          typeart-hipcc $level -w --offload-arch=gfx90a twins.cu plain.o -o app
          LD_PRELOAD=$STAND_IN ./check ./app twins.cu
        done"#,
    );
}

#[test]
fn mpi_is_checked_against_device_buffers() {
    let bench = Bench::new(CUDA_12);
    let source = "#include <cuda_runtime_api.h>
        #include <mpi.h>
        int main(int argc, char** argv) {
          double* field;
          MPI_Init(0, 0);
          cudaMalloc((void**)&field, 8 * sizeof *field);
          MPI_Bcast(field, argc > 1 ? 9 : 8, MPI_DOUBLE, 0, MPI_COMM_SELF);
          MPI_Bcast(field, 8, argc > 1 ? MPI_INT : MPI_DOUBLE, 0, MPI_COMM_SELF);
          return MPI_Finalize();
        }";
    bench.folder.write("halo.c", source);
    bench.run(r#"TYPEART_MPICC=mpicc.mpich typeart-mpicc -I"$CUDA_PATH/include" halo.c "$STAND_IN" -Wl,-rpath,"$PWD" -o app"#);
    let run = "UCX_TLS=self,sm UCX_MEM_EVENTS=n HYDRA_IFACE=lo ./app";
    assert_eq!(bench.run(run), "");
    let parts =
        ["halo.c:7:11: error", "halo.c:8:11: error", "'field' is 8 x double, allocated here on the device"];
    assert_has(&bench.fails(66, &format!("{run} faulty")), &parts);
}
