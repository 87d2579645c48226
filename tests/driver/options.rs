//! The options that change what a compile tracks or writes.

use crate::Folder;

/// Prints which of its kinds of memory are known. The addresses go to an API, or to some other function.
const KINDS: &str = r#"#include <RuntimeInterface.h>
#include <stdio.h>
#include <stdlib.h>
void API_take(const char* name, void* address), other(const char* name, void* address);
#ifdef LIBRARY
void other(const char* name, void* address) {
  typeart_type_info info;
  if (typeart_get_type(address, &info) == TYPEART_OK) printf("%s ", name);
}
void API_take(const char* name, void* address) { other(name, address); }
#else
int global[3];
int main(void) {
  int array[3], scalar, *pointer;
  API_take("heap", malloc(sizeof(int)));
  API_take("global", global);
  API_take("array", array);
  API_take("scalar", &scalar);
  other("pointer", &pointer);
}
#endif
"#;

#[test]
fn each_kind_of_memory_can_be_left_out() {
    let folder = Folder::with(&[("kinds.c", KINDS)]);
    folder.run("typeart-clang -DLIBRARY -c kinds.c -o library.o");
    let cases = [
        ("typeart-clang", "heap global array scalar pointer "),
        ("typeart-clang --typeart-no-heap", "global array scalar pointer "),
        ("TYPEART_STACK=false typeart-clang", "heap "),
        ("TYPEART_OPTIONS='no-stack;global' typeart-clang", "heap global "),
        ("typeart-clang --typeart-no-global", "heap array scalar pointer "),
        ("typeart-clang --typeart-analysis-filter-non-array-alloca", "heap global array "),
        ("typeart-clang --typeart-analysis-filter-pointer-alloca", "heap global array scalar "),
        // A function of another file might pass its argument on to the API.
        ("typeart-clang --typeart-filter --typeart-filter-glob='API_*'", "heap global array scalar pointer "),
    ];
    for (compiler, known) in cases {
        assert_eq!(folder.run(&format!("{compiler} -O2 kinds.c library.o; ./a.out")), known, "{compiler}");
    }
}

#[test]
fn the_filter_drops_only_what_cannot_reach_the_api() {
    let source = "void API_take(void*);
        static void clear(int* values) { values[0] = 0; }
        static void forward(int* values) { int* copy = values; API_take(copy); }
        void work(void) { int dropped[2], kept[2]; clear(dropped); forward(kept); }";
    let folder = Folder::with(&[("work.c", source)]);
    let sites = |flags: &str| folder.run(&format!("typeart-clang {flags} -c work.c; typeart inspect work.o"));
    let (all, filtered) = (sites(""), sites("--typeart-filter --typeart-filter-glob='API_*'"));
    assert!(all.contains("dropped") && all.contains("kept"), "{all}");
    assert!(!filtered.contains("dropped") && filtered.contains("kept"), "{filtered}");
}

#[test]
fn stats_give_the_reason_for_each_untyped_site() {
    let source = "#include <stdlib.h>
void* plain(size_t n) { return malloc(n); }
void* sum(size_t n) { return malloc(n * sizeof(int) + n * sizeof(double)); }
int* typed(size_t n) { return malloc(n); }
";
    let expected = "\
a.c:2:32: remark: recorded as bytes: neither a conversion nor a sizeof names a type [typeart:untyped]
a.c:3:30: remark: recorded as bytes: the size is a sum of parts that are not all of one type [typeart:untyped]
typeart: a.c: 3 heap, 0 wrapper, 0 stack and 0 global sites; 2 untyped
";
    assert_eq!(Folder::with(&[("a.c", source)]).run("typeart-clang --typeart-stats -c a.c 2>&1"), expected);
}

#[test]
fn the_ir_is_written_before_and_after_instrumenting() {
    let script =
        "TYPEART_WRAPPER_EMIT_IR=1 typeart-clang -O2 -c maker.c; ls *.ll; grep -l __typeart_record *.ll";
    let files = "maker_base.ll\nmaker_heap.ll\nmaker_opt.ll\nmaker_stack.ll\n";
    assert_eq!(crate::project().run(script), format!("{files}maker_stack.ll\n"));
}

#[test]
fn a_setting_that_has_no_effect_is_pointed_out() {
    let folder = crate::project();
    assert!(folder.refusal("typeart-clang --typeart-help").ends_with("'typeart options' lists them all.\n"));
    let compile = folder.run("TYPEART_CONFIG_FILE=a.yml typeart-clang asker.c maker.c 2>&1");
    assert!(compile.starts_with("typeart: warning: TYPEART_CONFIG_FILE is not read"), "{compile}");
    // The wrappers' variables, and the user's own, are no matter for a running program.
    assert_eq!(
        folder.run("TYPEART_SUPRESSIONS=a TYPEART_HAEP=0 TYPEART_ROOT=/ ./a.out 2>&1 >/dev/null"),
        "typeart: warning: unknown variable TYPEART_SUPRESSIONS; did you mean TYPEART_SUPPRESSIONS?\n"
    );
}
