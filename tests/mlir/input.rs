//! Odd and bad input, and the command lines of build systems.

use crate::{Folder, assert_has};
use serde_json::json;

const MATMUL: &str = include_str!("programs/matmul.mlir");

#[test]
fn bad_input_gets_a_position_and_status_1() {
    let cases: &[(&[u8], &str)] = &[
        (b"func.func @f() {\n  %a = memref.alloc( : memref<2xf32>\n}", "bad.mlir:2:21: error: expected"),
        (b"func.func @f() -> i32 {\n  return\n}", "bad.mlir:2:3: error: 'func.return' op has 0 operands"),
        (b"\n\"own.op\"() : () -> ()", "bad.mlir:2:"),
        (b"\xff\xfe\0", "bad.mlir:1:1: error: "),
        (b"ML\xefR\x01\x02", "bad.mlir: error: "),
        (
            b"func.func @f() -> !shape.size {\n  %a = shape.const_size 1\n  return %a : !shape.size\n}",
            "bad.mlir:2:8: error: cannot lower 'shape.const_size'",
        ),
    ];
    let folder = Folder::with(&[]);
    for (text, expected) in cases {
        folder.write("bad.mlir", text);
        let (status, _, errors) = folder.streams("typeart-clang -c bad.mlir");
        assert!(status == 1 && errors.starts_with(expected), "{expected}: status {status}\n{errors}");
        assert!(!folder.path("bad.o").exists());
    }
}

#[test]
fn a_bad_command_names_its_cause() {
    let folder = Folder::of_programs();
    for (arguments, expected) in [
        ("-c missing.mlir", "cannot read missing.mlir"),
        ("-c kernels.mlir --offload-arch=pentium", "'pentium' names no processor"),
        ("-c kernels.mlir --offload-arch=gfx9999", "LLVM knows no processor 'gfx9999'"),
        ("kernels.mlir launch.c --offload-arch=gfx90a", "link libmlir_cuda_runtime"),
        ("matmul.mlir --offload-arch=sm_80 -o matmul.ptx", "there is no gpu.module"),
        ("--typeart-emit=mlir -c tensors.c", "needs a .mlir input"),
    ] {
        let (status, _, errors) = folder.streams(&format!("typeart-clang {arguments}"));
        assert!(status == 1 && errors.contains(expected), "{arguments}: status {status}\n{errors}");
    }
}

#[test]
fn a_file_with_a_hole_compiles_or_gets_an_error() {
    let (folder, mut random) = (Folder::with(&[]), fastrand::Rng::with_seed(22));
    for _ in 0..12 {
        let start = random.usize(..MATMUL.len() - 8);
        let text = [&MATMUL[..start], &MATMUL[start + random.usize(1..8)..]].concat();
        folder.write("cut.mlir", &text);
        let (status, _, errors) = folder.streams("typeart-clang -c cut.mlir");
        assert!(status == 0 || status == 1 && errors.starts_with("cut.mlir:"), "{text}\n{status}\n{errors}");
    }
}

#[test]
fn line_ends_a_byte_order_mark_and_bytecode_change_no_site() {
    let folder = Folder::with(&[("clean/m.mlir", MATMUL), ("empty.mlir", "")]);
    folder.write("odd/m.mlir", format!("\u{feff}{}\r\n\r\n", MATMUL.replace('\n', "\r\n")));
    folder.silently(
        "for name in clean odd; do (cd $name; typeart-clang -ffile-compilation-dir=. -c m.mlir); done
        cmp clean/m.o odd/m.o
        mlir-opt-22 --emit-bytecode clean/m.mlir -o m.mlirbc
        typeart-clang -c m.mlirbc empty.mlir",
    );
    assert_has(&folder.inspect("m.o")["sites"], json!({"file": "clean/m.mlir", "line": 7, "type": "double"}));
}

#[test]
fn it_takes_the_flags_of_a_build_and_leaves_nothing_behind() {
    let folder = Folder::with(&[("a b.mlir", MATMUL), ("flags", "-O2 -fPIC -Wall -Werror -DX -I. -std=c11")]);
    let left = folder.silently(
        "mkdir tmp; export TMPDIR=$PWD/tmp
        typeart-clang @flags -MD -c 'a b.mlir'
        typeart-clang -shared -fPIC -x mlir - -o piped.so <'a b.mlir'
        typeart-clang -fsyntax-only 'a b.mlir'
        typeart-clang --typeart-plan 'a b.mlir' -o planned >/dev/null
        cat 'a b.d'; LC_ALL=C ls . tmp",
    );
    assert_eq!(left, "a\\ b.o: a\\ b.mlir\n.:\na b.d\na b.mlir\na b.o\nflags\npiped.so\ntmp\n\ntmp:\n");
    assert_has(&folder.inspect("piped.so")["sites"], json!({"file": "<stdin>", "name": "result"}));
}

#[test]
fn cmake_builds_it_as_a_source_in_c() {
    let folder = Folder::of_programs();
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)
        project(tensors C)
        add_executable(app tensors.c tensors.mlir)
        set_source_files_properties(tensors.mlir PROPERTIES LANGUAGE C)",
    );
    // Ninja hides a compiler's warnings in its own output.
    let script =
        "CC=typeart-clang CFLAGS=-Werror cmake -GNinja -B build; ninja -C build; build/app; ninja -C build";
    assert!(folder.silently(script).ends_with("no work to do.\n"));
}

#[test]
fn the_wrappers_for_fortran_and_hip_take_it_too() {
    let fortran = "interface
          integer(8) function counters() bind(c)
          end function
        end interface
        if (counters() == 0) stop 1
        end";
    let hip = r#"extern "C" long counters(); int main() { return !counters(); }"#;
    let folder = Folder::with(&[("m.mlir", MATMUL), ("main.f90", fortran), ("main.hip", hip)]);
    for command in ["typeart-flang main.f90", "typeart-hipcc --offload-arch=gfx90a main.hip"] {
        folder.silently(&format!("{command} m.mlir -o app; ./app"));
        assert_has(&folder.inspect("app")["sites"], json!({"file": "m.mlir", "name": "counters"}));
    }
}
