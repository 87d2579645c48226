//! What large sources cost the compiler, judged by the code and the data that are made of them and not by a clock.

use crate::Folder;

/// Runs the source of the kind `scopes`, and prints how many locals had their right count.
const COUNTER: &str = r#"#include <RuntimeInterface.h>
#include <stdio.h>
void f(double**, long);
static size_t shown, right;
void use(void* local) {
  typeart_type_info info;
  shown++;
  right += typeart_get_type(local, &info) == TYPEART_OK && info.count == shown % 7 + 1;
}
int main(void) { f(0, 0), printf("%zu\n", right); }
"#;

/// The IR of a source from benches/programs/large.
fn code(source: &str, compiler: &str) -> String {
    let script = format!("$ROOT/benches/programs/large {source} >a.c; {compiler} -S -emit-llvm a.c -o -");
    Folder::with(&[]).run(&script)
}

fn count(code: &str, text: &str) -> usize {
    code.lines().filter(|line| line.starts_with("  ") && line.contains(text)).count()
}

#[test]
fn a_scoped_local_costs_three_stores_and_no_branch() {
    let code = code("scopes 1000", "typeart-clang -O2");
    assert!((2900..3100).contains(&count(&code, "store ")), "{}", count(&code, "store "));
    assert!(count(&code, r#"asm "", "=r,0""#) >= 1000);
    assert!(count(&code, "br i1") < 50, "{}", count(&code, "br i1"));
}

#[test]
fn scoped_locals_share_entries_so_that_a_frame_has_room_for_all() {
    let script = "$ROOT/benches/programs/large scopes 4200 >a.c; typeart-clang -O1 a.c counter.c; ./a.out";
    assert_eq!(Folder::with(&[("counter.c", COUNTER)]).run(script), "4200\n");
}

#[test]
fn the_exit_of_a_large_frame_is_one_call() {
    let code = code("locals 500", "typeart-clang -O0");
    assert_eq!((count(&code, "store volatile i64 0"), count(&code, "@__typeart_stack_pop")), (0, 1));
}

#[test]
fn unoptimised_frames_need_no_slow_instruction_selection() {
    assert_eq!(count(&code("sites 10", "typeart-clang -O0"), "insertelement"), 0);
}

#[test]
fn the_loans_of_a_call_share_their_tests() {
    let source =
        "void keep(void*, void*, void*); int* a; float* b; long* c; int f(void) { keep(a, b, c); return 0; }";
    let code = Folder::with(&[("a.c", source)]).run("typeart-clang -O2 -S -emit-llvm a.c -o -");
    assert_eq!((count(&code, "@__typeart_lend"), count(&code, "br i1")), (3, 2));
}

#[test]
fn no_block_has_hundreds_of_checks() {
    let code = code("messages 400", "OMPI_CC=typeart-clang mpicc.openmpi -O2");
    let checks: Vec<_> = code.split("\n\n").map(|block| count(block, "@__typeart_call_enter")).collect();
    assert!(checks.iter().sum::<usize>() == 400 && checks.iter().all(|&it| it < 64), "{checks:?}");
}

#[test]
fn the_names_of_pointers_need_no_markers_of_their_own() {
    let code = code("scopes 100", "typeart-clang -Xclang -disable-llvm-passes");
    let markers = code.lines().filter(|line| line.starts_with("define") && line.contains("typeart.lend"));
    assert_eq!(markers.count(), 1);
}

#[test]
fn every_block_of_a_long_unoptimised_function_gets_its_type() {
    let script = "$ROOT/benches/programs/large untyped 2500 >a.c; typeart-clang -c a.c; typeart inspect a.o";
    let sites = Folder::with(&[]).run(script);
    assert_eq!(sites.lines().filter(|line| line.contains("heap") && line.contains("double")).count(), 2500);
}

#[test]
fn a_name_that_doubles_is_cut_short_and_its_type_is_whole() {
    let folder = Folder::with(&[]);
    let types = folder.run(
        "$ROOT/benches/programs/large templates 18 >a.cpp; typeart-clang++ -c a.cpp; typeart inspect a.o",
    );
    assert!(std::fs::metadata(folder.path("a.o")).unwrap().len() < 100_000);
    assert!(types.contains("two<two<int, int>, two<int, int> >: 16 bytes"), "{types}");
    assert!(types.contains(": 1048576 bytes"), "{types}");
}

#[test]
fn names_without_their_arguments_are_spelled_as_clang_would() {
    let source = "#include <array>
        #include <map>
        #include <string>
        #include <tuple>
        #include <vector>
        template <class...> struct types { int a; };
        template <bool, int, unsigned long, char, template <class...> class> struct values { int a; };
        void* f() {
          return new std::tuple<std::map<std::string, std::vector<const char*>>, std::array<short, 3>, types<>,
            types<int* const, const int&, float[2][3], void (*)(int, ...), int (&)[4], void>, values<true, -1, 7, 'x', types>>;
        }";
    let folder = Folder::with(&[("a.cpp", source)]);
    let [full, simple] = ["", "-gsimple-template-names"]
        .map(|flag| folder.run(&format!("typeart-clang++ -g {flag} -c a.cpp; typeart inspect a.o")));
    assert!(full.contains("values<true, -1, 7UL, 'x', types>"), "{full}");
    assert_eq!(full, simple);
}
