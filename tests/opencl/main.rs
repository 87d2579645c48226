//! SPIR-V modules and the OpenCL checks, end to end on PoCL.

mod checks;
mod modules;
#[path = "../support/mod.rs"]
mod support;
mod tracking;

use serde_json::Value;
use std::collections::BTreeSet;
use support::Folder;

const LEVELS: [&str; 2] = ["-O0", "-O2"];

impl Folder {
    /// With a copy of the test programs.
    fn of_programs() -> Self {
        let folder = Self::with(&[]);
        folder.run(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/tests/opencl/programs/* ."));
        folder
    }

    /// A script's exit status, standard output and standard error, with PoCL as the only platform.
    fn on_pocl(&self, script: &str) -> (i32, String, String) {
        let vendors = std::env::var("OCL_ICD_VENDORS").expect("`scripts/toolchains opencl` sets this");
        let vendors = shlex::try_quote(&vendors).unwrap();
        let output = self.output(&format!("export OCL_ICD_VENDORS={vendors}\n{script}"));
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        (output.status.code().unwrap_or(-1), out, errors)
    }

    fn inspect(&self, file: &str) -> Value {
        serde_json::from_str(&self.run(&format!("typeart inspect --json {file}"))).unwrap()
    }

    /// The errors must be at just the lines of `file` that have one of these marks, and of their kinds.
    #[track_caller]
    fn assert_marked(&self, file: &str, marks: &[&str], errors: &str) {
        let source = std::fs::read_to_string(self.path(file)).unwrap();
        let kind_of =
            |line: &str| Some(marks.iter().find_map(|it| line.split_once(&format!("// {it}: ")))?.1.into());
        let expected: BTreeSet<(usize, String)> =
            (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, kind_of(line)?))).collect();
        let reported = errors.lines().filter_map(|line| {
            let (message, kind) = line.strip_suffix(']')?.rsplit_once("[typeart:")?;
            let number = message.strip_prefix(file).and_then(|rest| rest.split(':').nth(1)?.parse().ok());
            Some((number.unwrap_or(0), kind.into()))
        });
        let wrong = &expected ^ &reported.collect();
        assert!(wrong.is_empty() && !expected.is_empty(), "{wrong:?}\n{errors}");
    }
}
