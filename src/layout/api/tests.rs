use super::catalogue::Catalogue;
use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const SAMPLE: &str = r#"library "Mine" in "libmine*" beside mine_version;
memory host;
typedef long index;
struct point { double x[3]; int id; }
types kind { 0: int; 1, 2: struct point; }
define packed(n) = n * (n + 1) / 2;
ask int shape(handle grid, out int lengths[3]);
rows precisions = (s, float, ), (z, double complex, [int extra,]);
for (P, T, EXTRA) in precisions {
  fortran {P}pack(char uplo, blas_int n, EXTRA scratch T a[uplo is "U" ? packed(n) : matrix(n, n, n + 1)] unless n == 0,
                  int info when 0 else 1) refuses n < 0, !info;
}
if (1) { void* take(index n) allocates 2 * n from malloc; }
handle plan(handle grid, kept device if (k == 1) kind(k) data[shape(grid)[0]], int k, struct point* p)
  unless sum(i < k, p[i].id) > 'a' keeps result untouched if p->id & 0x40
  also optional const int ids[4] at p + 1 for i < k unless k < 2;
"#;

fn cause(text: &str) -> String {
    read(text).expect_err(text).to_string()
}

fn extent(expression: &str) -> Expression {
    read(&format!("void f(int n, double x[{expression}]);")).unwrap().remove(0).buffers.remove(0).extent
}

#[test]
fn a_family_has_one_function_for_each_row() {
    let all = read(SAMPLE).unwrap();
    let shown: Vec<_> =
        all.iter().map(|it| (&*it.name, it.line, it.parameters.len(), it.buffers.len())).collect();
    assert_eq!(shown, [("spack", 10, 3, 2), ("zpack", 10, 4, 3), ("take", 13, 1, 0), ("plan", 14, 4, 3)]);
    assert_eq!(all[1].buffers[2].element, Element::Fixed(Item::Builtin(Builtin::Complex128)));
    assert_eq!(all[3].symbols()[..2], ["mine_version", "shape"]);
}

#[test]
fn lines_from_a_header_can_be_pasted() {
    let pasted = r#"enum kind { INT, FLOAT = 4, DOUBLE, };
        types kind { INT: int; DOUBLE: double; }
        extern "C" int put(const kind(k) data[1], kind k) const;"#;
    let element = read(pasted).unwrap().remove(0).buffers.remove(0).element;
    let items = vec![(0, Item::Builtin(Builtin::Int32)), (5, Item::Builtin(Builtin::Float64))];
    assert_eq!(element, Element::Chosen(Expression::Argument(1), items));
}

#[test]
fn operators_bind_as_in_c() {
    let cases = [
        ("1 + 2 * 3 - 4 / 2 % 3", 5),
        ("10 - 3 - 2", 5),
        ("1 << 2 + 1", 8),
        ("6 & 3 == 3 | 8", 8),
        ("0 || 2 && 3", 1),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("-2 * -3 + !0", 7),
        ("max(1, 5, 3) + min(2, 4)", 7),
        ("'t' is \"NT\"", 1),
        (
            "sizeof(long double complex) + sizeof(real*8) + sizeof(complex(8)) + sizeof(unsigned short int)",
            58,
        ),
    ];
    for (text, value) in cases {
        assert_eq!(extent(text), Expression::Number(value), "{text}");
    }
    assert_eq!(extent("1 / 0"), Expression::Apply(Function::Undefined, Vec::new()));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = read(SAMPLE).unwrap();
    for text in [
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        format!("\u{feff}{SAMPLE}\n\n"),
        SAMPLE.replace("  ", "\t"),
    ] {
        assert_eq!(read(&text).unwrap(), clean);
    }
    let shouted = read("FORTRAN Smooth(REAL(KIND=8) x[N], INTEGER n) UNLESS n == 0;");
    assert_eq!(shouted, read("fortran smooth(double x[n], int n) unless n == 0;"));
}

#[test]
fn a_mistake_has_its_place_and_cause() {
    let cases = [
        ("void f(flaot x[3]);", "1:8: unknown type 'flaot'"),
        ("void f(int n,\n  double x[m]);", "2:12: 'm' is neither a parameter nor defined"),
        ("void f(int n, double x[n);", "1:25: expected ']', not ')'"),
        ("void f(int n, double x[(n]);", "1:24: this '(' is not closed"),
        ("void f(int n)", "1:14: expected ';', but the file ends"),
        ("void f(int n)\nvoid g(int n);", "2:1: expected ';', or a clause such as 'unless', not 'void'"),
        ("void f(int n, int n);", "1:19: there is a parameter 'n' already"),
        ("void f(double x[vector(3)]);", "1:17: 'vector' takes 2 arguments, not 1"),
        ("void f(device int n);", "1:8: only a pointer can have such a qualifier"),
        ("void f(void* p, double x[*p]);", "1:26: this pointer has no element type"),
        ("void f(int n when 0, double x[n]);", "1:31: 'n' is left out here"),
        ("void f(kept double x[1]);", "1:6: 'x' is kept, but no 'keeps' says by what"),
        ("void* f(int n) allocates n + 1;", "1:26: 'allocates' takes a product"),
        ("for (A, B) in (x) {}", "1:16: a row has 1 values for 2 variables"),
        ("void f{P}(void);", "1:6: 'f{P}' has braces around what is no variable"),
        ("types t { 1: int; 1: long; }", "1:19: the table has 1 already"),
        ("fortran f(real(8) x(n));", "1:20: write an extent in square brackets"),
        ("void f(int (*visit)(int));", "1:12: write 'handle' for a pointer to a function"),
        ("void f(int n, ...);", "1:15: a function with '...' cannot be declared"),
        ("#define N 3", "1:1: there is no preprocessor"),
        ("/* open", "1:1: this comment does not end"),
        ("void f(double x[99999999999999999999]);", "1:17: this is no integer of 64 bits"),
    ];
    for (text, start) in cases {
        assert!(cause(text).starts_with(start), "{text}: {}", cause(text));
    }
}

#[test]
fn what_grows_without_bound_is_refused() {
    let doubling: String = (1..60).map(|it| format!("define a{it} = a{0} + a{0};", it - 1)).collect();
    let squaring: String = (1..40).map(|it| format!("define b{it}(x) = b{0}(x * x);", it - 1)).collect();
    let structs: String = (1..60).map(|it| format!("struct s{it} {{ s{0} a, b; }}", it - 1)).collect();
    let loops: String = (0..40).map(|it| format!("for (A{it}) in (1), (2) {{")).collect();
    let rows: String = (1..60).map(|it| format!("rows r{it} = r{0}, r{0};", it - 1)).collect();
    let cases = [
        (format!("define a0 = n; {doubling} void f(int n, int x[a59]);"), "expands to more than"),
        (format!("define b0(x) = x; {squaring} void f(int n, int x[b39(n)]);"), "expands to more than"),
        (format!("struct s0 {{ char c; }} {structs}"), "a struct may have"),
        (format!("rows r0 = (); {rows}"), "expands to more than"),
        (loops + &"}".repeat(40), "expands to more than"),
        ("define a = a; void f(int x[a]);".into(), "a definition uses itself"),
        (format!("void f(int x[{}1{}]);", "(".repeat(100_000), ")".repeat(100_000)), "nests more than"),
        (format!("void f(int n, int x[{}n]);", "n - ".repeat(100_000)), "nests more than"),
        (format!("void f({}int);", "int,".repeat(100)), "100 parameters"),
        (" ".repeat(MAX_BYTES + 1), "4 MiB"),
    ];
    for (text, part) in cases {
        let error = read(&text).err().map(|it| it.cause).unwrap_or_default();
        assert!(error.contains(part), "{:.60}: {error}", text);
    }
}

#[test]
fn a_catalogue_finds_each_declaration_of_a_name() {
    let all = read("void b(int x); void a(void); void b(long y); void bb(void);").unwrap();
    let bytes = Catalogue::encode(all.clone());
    assert_eq!(Catalogue(&bytes).named("b").collect::<Vec<_>>(), [all[0].clone(), all[2].clone()]);
    assert_eq!(
        Catalogue(&bytes).named("c").count() + Catalogue(&Catalogue::encode(Vec::new())).named("a").count(),
        0
    );
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Config::default() })]

    /// Pieces of the sample are moved about, so that most inputs get past the first word.
    #[test]
    fn any_text_gives_declarations_that_can_be_stored_or_an_error_inside_it(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..12usize, 0..SAMPLE.len(), 0..12usize), 1..4),
    ) {
        let mut text = SAMPLE.to_owned();
        for (at, removed, from, added) in edits {
            let at = at.min(text.len());
            text.replace_range(at..text.len().min(at + removed), &SAMPLE[from..SAMPLE.len().min(from + added)]);
        }
        match read(&text) {
            Err(error) => prop_assert!((1..=text.lines().count() as u32 + 1).contains(&error.line) && error.column > 0),
            Ok(all) => for declaration in all {
                let linked = Linked { symbols: declaration.symbols(), declaration, symbol: "f".into(), is_wide: false };
                prop_assert_eq!(Linked::decode(&linked.encode()), Some(linked));
            },
        }
    }
}
