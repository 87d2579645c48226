//! CUDA and HIP, end to end with the real compilers. Programs run on a stand-in for the vendors' runtimes.

mod checks;
mod cmake;
mod descriptions;
mod drivers;
#[path = "../support/mod.rs"]
mod support;
mod tracking;

use serde_json::Value;
use support::Folder;

/// The variables that name CUDA 12 and CUDA 13.
const CUDA_12: &str = "CUDA_PATH";
const CUDA_13: &str = "CUDA13_PATH";

/// A folder with the test programs, in which `$STAND_IN` is built and `$CUDA_PATH` is one toolkit.
struct Bench {
    folder: Folder,
    setup: String,
}

impl Bench {
    fn new(toolkit: &str) -> Self {
        let path = std::env::var(toolkit).expect("`scripts/toolchains cuda13 cuda` sets this");
        let [path, root] = [&path, env!("CARGO_MANIFEST_DIR")].map(|path| shlex::try_quote(path).unwrap());
        // No toolkit is on PATH, so the wrappers have to find it.
        let setup = format!(
            r#"export CUDA_PATH={path} ROOT={root} STAND_IN=$PWD/libcuda.so.1
            PATH=$(tr : '\n' <<<"$PATH" | grep -v /cuda | paste -sd:)
            CUDART=("-L$CUDA_PATH/lib64" "-Wl,-rpath,$CUDA_PATH/lib64" -lcudart)"#
        );
        let bench = Self { folder: Folder::with(&[]), setup };
        bench.run(r#"cp -r "$ROOT"/tests/gpu/programs/* .; clang-22 -shared -fPIC -Wl,-soname,libcuda.so.1 stand_in.c -o "$STAND_IN""#);
        bench
    }

    /// Both streams of a script that must succeed.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.folder.run(&format!("{}\nexec 2>&1\n{script}", self.setup))
    }

    /// Both streams of a script that must end with this status.
    #[track_caller]
    fn fails(&self, status: i32, script: &str) -> String {
        self.run(&format!("status=0; {{ {script}\n}} || status=$?; ((status == {status}))"))
    }

    fn inspect(&self, file: &str) -> Value {
        serde_json::from_str(&self.run(&format!("typeart inspect --json {file}"))).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}
