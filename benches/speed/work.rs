//! What is measured. The commands are for bash, with `$CC`, `$CXX`, `$PLAIN`, `$SCALE`, `$PROGRAMS` and `$LUA` set.
//! Counting instructions is slow, so `$PART` is then 10 in place of 1, for work that is the same at every step.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    /// Time and memory of the run, over those of the plain build's.
    Ratios,
    /// The cost of one call, from a run that makes `$CALLS` of them and one that makes none.
    PerCall,
}

pub struct Work<'a> {
    pub name: &'a str,
    /// Runs once for each compiler and scale.
    pub build: &'a str,
    pub run: &'a str,
    pub figure: Figure,
}

pub const fn ratios(name: &'static str, build: &'static str, run: &'static str) -> Work<'static> {
    Work { name, build, run, figure: Figure::Ratios }
}

pub const fn per_call(name: &'static str, build: &'static str, run: &'static str) -> Work<'static> {
    Work { name, build, run, figure: Figure::PerCall }
}

const QUERY: &str = r#"$CC -O2 "$PROGRAMS"/query.c -o a.out"#;
const HEAP: &str = r#"$CC -O2 -pthread "$PROGRAMS"/heap.c -o a.out"#;

/// Compiles a source from `programs/large`, whose arguments are `$source`.
macro_rules! compiling {
    ($what:literal, $source:literal, $command:literal) => {
        ratios(
            concat!("compiling ", $what),
            concat!(r#""$PROGRAMS"/large "#, $source, " >a.c"),
            concat!($command, " -c a.c"),
        )
    };
}

/// Each level holds the one below twice, so a walk that remembers nothing would never end.
const DEEP_TYPES: &str = r#"
    echo 'void* malloc(unsigned long);' >a.c
    for family in {1..40}; do
        echo "union t${family}_0 { int a; };"
        for ((i = 1; i <= 25 * SCALE; i++)); do
            echo "union t${family}_$i { union t${family}_$((i - 1)) a, b; };
                void* f${family}_$i(long n) { return malloc(n * sizeof(union t${family}_$i)); }"
        done
    done >>a.c"#;

pub const USUAL: &[Work] = &[
    ratios("malloc and free", HEAP, "./a.out $((30000000 * SCALE / PART)) 1 1000"),
    ratios("malloc and free, 2 threads", HEAP, "./a.out $((15000000 * SCALE / PART)) 2 1000"),
    ratios("malloc and free, 1M live blocks", HEAP, "./a.out $((4000000 * SCALE)) 1 $((1000000 * SCALE))"),
    ratios(
        "short calls with escaping locals",
        r#"$CC -O2 "$PROGRAMS"/stack.c -o a.out"#,
        "./a.out $((30000000 * SCALE / PART))",
    ),
    ratios(
        "C++ containers",
        r#"$CXX -O2 "$PROGRAMS"/containers.cpp -o a.out"#,
        "./a.out $((700000 * SCALE / PART))",
    ),
    ratios(
        "Lua, binary trees",
        r#"cp "$LUA"/* "$PROGRAMS"/../../tests/lua/* .; make -s CC="$CC" CFLAGS=-O2"#,
        r#"env TREES=$((4 * SCALE)) ./lua "$PROGRAMS"/trees.lua"#,
    ),
    per_call("a query, 1,000 live blocks", QUERY, "./a.out $CALLS $((1000 * SCALE))"),
    per_call("a query, 100,000 live blocks", QUERY, "./a.out $CALLS $((100000 * SCALE))"),
    per_call("a query, 1M live blocks", QUERY, "./a.out $CALLS $((1000000 * SCALE))"),
    ratios(
        "compiling C++ at -O2",
        r#"for ((i = 0; i < SCALE; i++)); do
            sed "s/Record/Record$i/g; s/main/main$i/" "$PROGRAMS"/containers.cpp
        done >a.cpp"#,
        r#"$CXX -O2 -I "$PROGRAMS" -c a.cpp"#,
    ),
    compiling!("template-heavy C++", "instances $((5 * SCALE))", "$CXX -xc++ -O2"),
    compiling!("10,000 sites", "sites $((10000 * SCALE))", "$CC -O2"),
    compiling!("10,000 sites at -O0", "sites $((10000 * SCALE))", "$CC -O0"),
    compiling!("2,000 scoped locals", "scopes $((2000 * SCALE))", "$CC -O2"),
    compiling!("2,000 scoped locals at -O0", "scopes $((2000 * SCALE))", "$CC -O0"),
    // Three more levels make the type eight times as large.
    compiling!("a type that doubles 24 times", "templates $((24 + SCALE / 3))", "$CXX -xc++ -O2"),
    ratios("compiling types 25 deep", DEEP_TYPES, "$CC -O2 -c a.c"),
];
