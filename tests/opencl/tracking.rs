//! Kernels that ask for types. tests/tracking/questions.h says how the cases are written.

use crate::Folder;
use std::collections::BTreeSet;

const TRACK: &str = "typeart-clang --typeart-device=track --target=spirv64 -c";

fn folder() -> Folder {
    let folder = Folder::of_programs();
    folder.run(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/tracking/* ."));
    folder
}

fn two_queues_get_their_answers(level: &str) {
    let folder = folder();
    folder.run(&format!(
        "{TRACK} {level} -cl-std=CL2.0 kernels.cl -o kernels.spv; spirv-val kernels.spv
        typeart-clang {level} host.c -lOpenCL -o host"
    ));
    assert_eq!(
        folder.on_pocl("./host kernels.spv"),
        (0, "28 right\n28 right\n".into(), "synchronised\n".into())
    );
    let (status, out, errors) = folder.on_pocl("./host kernels.spv faulty");
    assert_eq!((status, &*out), (66, "30 right\n30 right\n"), "{errors}");
    let (reports, _) = errors.split_once("synchronised\n").unwrap();
    let (shared, own): (Vec<_>, Vec<_>) = reports.lines().partition(|line| line.starts_with("./"));
    folder.assert_marked("./questions.h", &["expect"], &shared.join("\n"));
    folder.assert_marked("kernels.cl", &["expect"], &own.join("\n"));
    for part in [
        "error: work-item (2, 0, 0) of kernel 'asks' expects 9 x float, but the memory has only 32 of the 36 bytes",
        "note: 'reals' is 8 x float in private memory",
    ] {
        assert!(reports.contains(part), "{part}\n{reports}");
    }
}

#[test]
fn two_queues_get_their_answers_unoptimised() {
    two_queues_get_their_answers("-O0");
}

#[test]
fn two_queues_get_their_answers_optimised() {
    two_queues_get_their_answers("-O2");
}

#[test]
fn a_plain_host_can_launch_the_kernel() {
    let folder = folder();
    folder.run(&format!(
        "{TRACK} -O2 -cl-std=CL1.2 small.cl -o tracked.spv; spirv-val tracked.spv
        typeart-clang --target=spirv64 -c -O2 -cl-std=CL1.2 small.cl -o described.spv
        clang-22 small.c -lOpenCL -o plain; typeart-clang small.c -lOpenCL -o ours"
    ));
    for (command, counts) in [
        ("./ours tracked.spv", "private 3, buffer 4\n"),
        ("./plain tracked.spv", "private 3, buffer 0\n"),
        ("./ours described.spv", "private 0, buffer 0\n"),
    ] {
        assert_eq!(folder.on_pocl(command), (0, counts.into(), "".into()), "{command}");
    }
}

#[test]
fn other_code_may_replace_arguments_and_block_the_queue() {
    let folder = folder();
    folder.run(&format!(
        "{TRACK} -O2 -cl-std=CL1.2 small.cl -o small.spv
        clang-22 -shared -fPIC plain.c -lOpenCL -Wl,-z,now -o libplain.so; clang-22 -c plain.c"
    ));
    for link in ["./libplain.so", "plain.o -no-pie"] {
        folder.run(&format!(
            "typeart-clang -w behind.c {link} -Wl,--wrap=clEnqueueReadBuffer -lOpenCL -o behind"
        ));
        assert_eq!(
            folder.on_pocl("./behind small.spv replaces"),
            (0, "buffer 4, pointer 6\n".into(), "".into())
        );
    }
    let (status, _, errors) = folder.on_pocl("timeout 60 ./behind small.spv blocks");
    assert!(
        status == 66 && errors.contains("expects 2 x int, but the memory holds float"),
        "{status}: {errors}"
    );
}

#[test]
fn a_kernel_without_built_ins_knows_its_local_variables() {
    let folder = folder();
    folder.run("typeart-clang small.c -lOpenCL -o small");
    for flags in ["-O0", "-O0 -g", "-O2"] {
        folder.run(&format!("{TRACK} {flags} -cl-std=CL2.0 alone.cl -o alone.spv; spirv-val alone.spv"));
        let (status, out, errors) = folder.on_pocl("./small alone.spv");
        assert!(status == 0 && out.contains(" 7,"), "{flags}: {out}{errors}");
    }
}

#[test]
fn kernels_that_ask_can_print() {
    let folder = folder();
    folder.run("typeart-clang small.c -lOpenCL -o small");
    for flags in ["-O0 -g", "-O2"] {
        folder.run(&format!("{TRACK} {flags} -cl-std=CL2.0 prints.cl -o prints.spv; spirv-val prints.spv"));
        let expected = "own: 3 of type 23\n1.5 and 2,3\nout: 4 of type 13\nprivate 0, buffer 0\n";
        assert_eq!(folder.on_pocl("./small prints.spv"), (0, expected.into(), "".into()));
    }
}

#[test]
fn every_language_version_gives_a_valid_module() {
    folder().run(&format!(
        "for flags in '-O0 -cl-std=CL1.2' '-O3 -g -cl-std=CL1.2' '-O1 -cl-std=CL3.0' '-O0 -g -cl-std=clc++' '-Os -cl-std=clc++'; do
          {TRACK} $flags -Wall -Werror kernels.cl -o kernels.spv; spirv-val kernels.spv
        done"
    ));
}

#[test]
fn a_kernel_that_never_asks_stays_as_it_is() {
    folder().run(&format!(
        "for level in -O0 -O2; do
          {TRACK} $level -cl-std=CL2.0 features.cl -o tracked.spv
          typeart-clang --target=spirv64 -c $level -cl-std=CL2.0 features.cl -o described.spv
          cmp tracked.spv described.spv
        done"
    ));
}

#[test]
fn inserted_builtins_have_clangs_names() {
    let folder = folder();
    folder.write(
        "by_hand.cl",
        "kernel void both(volatile global uint* all) { atomic_inc(all + get_global_id(0)); }",
    );
    let declared = |command: &str| -> BTreeSet<String> {
        let text = folder.run(&format!("{command} -S -emit-llvm -o -"));
        let names = text.lines().filter_map(|line| {
            line.strip_prefix("declare ")?.split(['@', '(']).find(|it| it.starts_with('_'))
        });
        names.map(String::from).collect()
    };
    let by_hand = declared("clang-22 --target=spirv64 by_hand.cl");
    assert_eq!((by_hand.len(), declared(&format!("{TRACK} small.cl"))), (2, by_hand));
}
