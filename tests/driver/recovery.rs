//! A panic in the pass costs a file its instrumentation, and nothing else.
//!
//! `__TYPEART_INJECT_PANIC=STAGE:N` makes a stage panic at its N-th step. Each test raises N until the stage ends
//! before it, so that the stage is interrupted at its start and at several points inside.

use crate::Folder;

/// Gives every stage of a host's compile something to do. `show` prints a pointer's type.
const C_PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
void show(void*);
int MPI_Wait(void* request, void* status), cudaMalloc(void**, size_t), cudaDeviceSynchronize(void);
void __cudaRegisterFunction(void* module, void* handle, const char* symbol, const char* name);
struct cell { int id; double mass; };
float table[3];
_Thread_local short counter;
void kernel(struct cell* cells) { (void)cells; }
int main(int argc, char** argv) {
  int local[4] = {40}, sized[argc];
  double *block = malloc(2 * sizeof *block), *device;
  __cudaRegisterFunction(argv, kernel, "kernel", "kernel");
  cudaMalloc((void**)&device, 8 * sizeof *device);
  cudaDeviceSynchronize();
  MPI_Wait(&device, 0);
  block[0] = 2;
  block = realloc(block, 5 * sizeof *block);
  show(block), show(local), show(sized), show(table), show(&counter);
  printf("%g\n", block[0] + local[0]);
  free(block);
}
"#;

/// It does not show `block`, whose type the runtime can read from the array's descriptor even without a unit.
const FORTRAN_PROGRAM: &str = "program main
  type cell; integer id; end type
  real(8), allocatable :: block(:)
  type(cell), allocatable :: cells(:)
  integer :: shared(3)
  common /pool/ shared
  external show
  allocate(block(5), cells(2))
  block = 42
  call show(shared); call show(cells)
  print '(i0)', int(block(1))
end
";

const OTHER_FILE: &str = r#"#include <RuntimeInterface.h>
#include <stdio.h>
void show(void* pointer) {
  typeart_type_info info;
  int is_typed = typeart_get_type(pointer, &info) == TYPEART_OK && info.type_id != TYPEART_UNKNOWN_TYPE;
  printf("%s, ", is_typed ? typeart_get_type_name(info.type_id) : "?");
  fflush(stdout);
}
void show_(void* pointer) { show(pointer); }
int MPI_Wait(void* request, void* status) { return 0; }
int cudaMalloc(void** block, size_t size) { return *block = 0, 2; }
int cudaDeviceSynchronize(void) { return 0; }
void __cudaRegisterFunction(void* module, void* handle, const char* symbol, const char* name) {}
"#;

const KERNEL: &str = r#"#include <typeart_device.h>
static unsigned long count(__global int* numbers) { return typeart_device_query(numbers).count; }
__kernel void measure(__global int* numbers) {
  TYPEART_DEVICE_ASSERT(numbers, 2, int);
  printf("%lu\n", count(numbers));
}
"#;

const TO_TEXT: &str = "-S -emit-llvm -o out.ll";

/// Compiles to `out.ll` with a panic at ever later steps of each stage, and has `check` judge each result.
/// It is told whether the panic happened.
fn interrupt(folder: &Folder, compile: &str, stages: &[&str], check: impl Fn(bool, &str)) {
    for stage in stages {
        for step in (0..).map(|power| 3u64.pow(power)) {
            let script = format!("__TYPEART_INJECT_PANIC={stage}:{step} {compile} {TO_TEXT} 2>&1");
            let has_panicked = folder.run(&script).contains(&format!("since the stage '{stage}' failed"));
            assert!(has_panicked || step > 1, "{script}\nthere is no such stage");
            assert_eq!(folder.run("opt-22 -passes=verify -disable-output out.ll 2>&1"), "", "{script}");
            let code = std::fs::read_to_string(folder.path("out.ll")).unwrap();
            for leftover in ["@typeart.", "@__typeart_tag", "@__typeart_ids", "!DICompileUnit"] {
                assert!(!code.contains(leftover), "{script}\n{leftover} is left");
            }
            check(has_panicked, &script);
            if !has_panicked {
                break;
            }
        }
    }
}

/// The program must give its result either way, and know `types` unless the pass has panicked.
fn check_host(compiler: &str, level: &str, source: (&str, &str), stages: &[&str], types: &[&str]) {
    let folder = Folder::with(&[source, ("other.c", OTHER_FILE)]);
    folder.run("typeart-clang -c other.c");
    interrupt(&folder, &format!("{compiler} {level} {}", source.0), stages, |has_panicked, script| {
        let shown: String =
            types.iter().map(|ty| format!("{}, ", if has_panicked { "?" } else { ty })).collect();
        let output =
            folder.run(&format!("clang-22 -w -c out.ll; {compiler} out.o other.o -o app; ./app 2>&1"));
        assert_eq!(output, shown + "42\n", "{script}");
    });
}

fn check_c(level: &str) {
    let stages = [
        "read-markers",
        "read-witnesses",
        "plan-calls",
        "tag-loans",
        "export-types",
        "tag-heap",
        "tag-stack",
        "find-globals",
        "emit-calls",
        "register-kernels",
        "erase-markers",
        "find-tags",
        "emit-heap",
        "emit-stack",
        "list-globals",
        "erase-tags",
        "emit-witnesses",
        "cut-blocks",
        "emit-unit",
    ];
    check_host(
        "typeart-clang",
        level,
        ("main.c", C_PROGRAM),
        &stages,
        &["double", "int", "int", "float", "short"],
    );
}

#[test]
fn an_unoptimised_program_runs_after_a_panic_in_any_stage() {
    check_c("-O0");
}

#[test]
fn an_optimised_program_runs_after_a_panic_in_any_stage() {
    check_c("-O2");
}

#[test]
fn a_fortran_program_runs_after_a_panic() {
    let (source, stages) = (("main.f90", FORTRAN_PROGRAM), ["tag-fortran", "list-globals"]);
    check_host("typeart-flang", "-O2", source, &stages, &["/pool/", "cell"]);
}

#[test]
fn a_panic_leaves_a_kernel_as_it_was() {
    let folder = Folder::with(&[("kernel.cl", KERNEL)]);
    let compile = "typeart-clang --target=spirv64 -O2 kernel.cl";
    let body = || folder.run("sed -n '/^define.*@measure(/,/^}/p' out.ll");
    let has = |name: &str| std::fs::read_to_string(folder.path("out.ll")).unwrap().contains(name);
    folder.run(&format!("{compile} {TO_TEXT}"));
    let untracked = body().lines().count();

    let compile = &format!("{compile} --typeart-device=track");
    interrupt(&folder, compile, &["describe-device"], |has_panicked, script| {
        // Printing a module does not show whether the code generator can still use it.
        folder.run(&script.replace(TO_TEXT, "-c -o out.spv"));
        assert_eq!(has("@__typeart_"), !has_panicked, "{script}");
        assert_eq!(body().lines().count() == untracked, has_panicked, "{script}");
    });
    interrupt(&folder, compile, &["gather-printf"], |has_panicked, script| {
        assert!(has("@__typeart_twin_") && has("@__typeart_printf") != has_panicked, "{script}");
    });
}
