//! What earlier and later releases built.

use crate::{ANSWER, project};
use std::collections::BTreeSet;

/// `MAKER`, as the first release of each format version compiled it with `-O2 -S`. These files never change.
const STORED: [&str; 1] = [include_str!("format/1.s")];

#[test]
fn objects_of_every_format_version_still_work() {
    assert_eq!(STORED.len(), usize::from(typeart_layout::FORMAT_VERSION));
    for assembly in STORED {
        let folder = project();
        folder.write("stored.s", assembly);
        assert_eq!(folder.run("clang-22 -c stored.s; typeart-clang asker.c stored.o; ./a.out"), ANSWER);
        assert!(folder.run("typeart inspect stored.o").contains("struct grid: 24 bytes"));
    }
}

#[test]
fn a_program_runs_on_with_an_object_of_a_newer_version() {
    let script = r"typeart-clang -c maker.c; LC_ALL=C sed 's/TyA\x01/TyA\x7f/' maker.o >newer.o
        typeart-clang asker.c newer.o; ./a.out 2>&1";
    let output = project().run(script);
    assert!(output.contains("format version 127") && output.contains("upgrade typeart"), "{output}");
    assert!(!output.contains("float"), "{output}");
}

#[test]
fn the_runtime_has_every_symbol_that_a_stored_object_may_use() {
    let symbols = project().run("nm -D --defined-only -j $(typeart config --libdir)/libtypeartRuntime.so");
    let released: BTreeSet<_> = include_str!("format/1.symbols").lines().collect();
    let exported: BTreeSet<_> = symbols.lines().collect();
    assert_eq!(released.difference(&exported).collect::<Vec<_>>(), [] as [&&str; 0]);
}
