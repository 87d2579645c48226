//! The wrappers for CUDA and HIP, with the real compilers. Programs run on a stand-in for the vendors' runtimes.

mod cmake;
mod descriptions;
mod drivers;
mod nvcc_host;
mod rocm;
#[path = "../support/mod.rs"]
mod support;
mod tracking;

use serde_json::Value;
use support::Folder;

/// The platforms with CUDA 12 and CUDA 13.
const CUDA_12: &str = "cuda";
const CUDA_13: &str = "cuda13";

/// A folder with the test programs, in which `$STAND_IN` is built and `$CUDA_PATH` is one toolkit.
struct Bench {
    folder: Folder,
    setup: String,
}

impl Bench {
    fn new(platform: &str) -> Self {
        let bench = Self { folder: Folder::with(&[]), setup: support::platform::on(platform, "exec 2>&1\n") };
        bench.run(r#"cp -r "$ROOT"/tests/gpu/programs/* ."#);
        bench
    }

    /// Both streams of a script that must succeed.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        self.folder.run(&format!("{}{script}", self.setup))
    }

    /// Both streams of a script that must end with this status.
    #[track_caller]
    fn fails(&self, status: i32, script: &str) -> String {
        let output = self.folder.output(&format!("{}{script}", self.setup));
        let printed = String::from_utf8_lossy(&output.stdout).into();
        assert_eq!(output.status.code(), Some(status), "{script}\n{printed}");
        printed
    }

    fn inspect(&self, file: &str) -> Value {
        serde_json::from_str(&self.run(&format!("typeart inspect --json {file}"))).unwrap()
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in\n{text}"));
}
