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

fn code_of(source: &str) -> String {
    Folder::with(&[("a.c", source)]).run("typeart-clang -O2 -S -emit-llvm a.c -o -")
}

#[test]
fn a_scoped_local_costs_one_call_and_no_branch() {
    let code = code("scopes 1000", "typeart-clang -O2");
    assert_eq!(count(&code, "@__typeart_frame_fill"), 1000);
    assert!(count(&code, "store ") + count(&code, "br i1") < 50, "{}", count(&code, "store "));
}

#[test]
fn a_dense_function_gets_two_more_calls_and_no_branch() {
    let code = code("sites 1500", "typeart-clang -O2");
    assert_eq!((count(&code, "@__typeart_allocate"), count(&code, "br i1")), (600, 0));
    assert_eq!(count(&code, "@__typeart_frame_"), 300);
    assert_eq!(count(&code, "@__typeart_lend"), 0);
}

#[test]
fn the_blocks_of_a_dense_unit_have_their_types() {
    let keep = r#"#include <RuntimeInterface.h>
        #include <stdio.h>
        void f7(long);
        void keep(void* a, void* b, void* c, void* d, void* e) {
          typeart_type_info info;
          for (void** it = (void*[]){a, b, c, d, e, 0}; *it; it++)
            if (typeart_get_type(*it, &info) == TYPEART_OK) printf("%zu %s, ", info.count, typeart_get_type_name(info.type_id));
        }
        int main(void) { f7(3); }"#;
    let script = "$ROOT/benches/programs/large sites 1500 >a.c; typeart-clang -O1 a.c keep.c; ./a.out";
    let types = Folder::with(&[("keep.c", keep)]).run(script);
    assert_eq!(types, "1 s7, 1 s7, 2 int, 3 s7, 3 int, 1 s7, 1 s7, 1 int, 6 int, 3 long int, ");
}

#[test]
fn a_usual_unit_calls_malloc_itself() {
    assert_eq!(count(&code("sites 500", "typeart-clang -O2"), "ptr @malloc("), 200);
}

#[test]
fn a_wrappers_block_costs_one_call_in_a_long_function_and_a_test_in_a_short_loop() {
    let code = code("wrappers 100", "typeart-clang -O2");
    let [claims, views] = ["@__typeart_claim_sized", "@__typeart_view"].map(|call| count(&code, call));
    assert_eq!((claims, views, count(&code, "br i1")), (100, 0, 0));
    let code = code_of(
        "void* get(long), work(void);
        void f(double** p, long n) { work(), work(), work(), work(); while (n--) p[n] = get(n * sizeof **p); }",
    );
    assert_eq!((count(&code, "@__typeart_claim_sized"), count(&code, "@__typeart_claim_or_mute")), (0, 1));
}

#[test]
fn a_search_makes_no_claim() {
    let source = "void* SEARCH(const void*, const void*, unsigned long, unsigned long, int (*)(const void*, const void*));
        void* kept;
        void f(void* key, void* all, long n, long size) { kept = SEARCH(key, all, n, size, 0); }";
    let claims = |name| count(&code_of(&source.replace("SEARCH", name)), "@__typeart_claim");
    assert_eq!(["bsearch", "insert"].map(claims), [0, 1]);
}

#[test]
fn a_function_that_only_frees_gets_no_loan() {
    let loans = |(prototype, call)| {
        let source = format!(
            "enum place {{ HOST }}; double* p; void {prototype}; int f(void) {{ {call}; return 0; }}"
        );
        count(&code_of(&source), "@__typeart_lend")
    };
    let calls = [
        ("pool_Free(void*, enum place)", "pool_Free(p, HOST)"),
        ("pool_Send(void*, enum place)", "pool_Send(p, HOST)"),
        ("send_and_free(void*, int)", "send_and_free(p, 2)"),
        ("send_and_free(void*)", "send_and_free((int*)p)"),
    ];
    assert_eq!(calls.map(loans), [0, 1, 1, 1]);
}

#[test]
fn scoped_locals_share_entries_so_that_a_frame_has_room_for_all() {
    let script = "$ROOT/benches/programs/large scopes 4200 >a.c; typeart-clang -O1 a.c counter.c; ./a.out";
    assert_eq!(Folder::with(&[("counter.c", COUNTER)]).run(script), "4200\n");
}

#[test]
fn the_exit_of_a_large_frame_is_one_call() {
    let code = code("locals 500", "typeart-clang -O0");
    assert_eq!((count(&code, "store volatile i64 0"), count(&code, "@__typeart_frame_close")), (0, 1));
    assert_eq!(count(&code, "@__typeart_frame_extend"), 124);
}

#[test]
fn unoptimised_frames_need_no_slow_instruction_selection() {
    let code = code("locals 2", "typeart-clang -O0");
    assert_eq!((count(&code, "@__typeart_stack_room"), count(&code, "insertelement")), (1, 0));
}

#[test]
fn the_loans_of_a_call_share_their_tests() {
    let source =
        "void keep(void*, void*, void*); int* a; float* b; long* c; int f(void) { keep(a, b, c); return 0; }";
    let code = code_of(source);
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

#[test]
fn a_long_unoptimised_block_is_cut_too() {
    let code = code("loans 1000", "typeart-clang -O0");
    let loans: Vec<_> = code.split("\n\n").map(|block| count(block, "@__typeart_lend")).collect();
    assert!(loans.iter().sum::<usize>() == 1000 && loans.iter().all(|&it| it < 128), "{loans:?}");
}
