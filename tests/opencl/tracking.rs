//! The modules of kernels that ask for types. tests/cases/kernels runs them.

use crate::Folder;
use std::collections::BTreeSet;

const TRACK: &str = "typeart-clang --typeart-device=track --target=spirv64 -c";

fn folder() -> Folder {
    let folder = Folder::of_programs();
    folder.run(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/tracking/* ."));
    folder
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
