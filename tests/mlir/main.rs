//! MLIR as an input of the wrappers, end to end.
#![cfg(not(mlir_is_off))]

mod devices;
mod host;
mod input;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::Folder;

impl Folder {
    /// With a copy of the test programs, and of the header that they share with other tests.
    fn of_programs() -> Self {
        let folder = Self::with(&[]);
        let files = "{mlir/programs/*,support/check.h}";
        folder.run(&format!("cp '{}'/tests/{files} .", env!("CARGO_MANIFEST_DIR")));
        folder
    }

    /// A script's exit status, standard output and standard error.
    fn streams(&self, script: &str) -> (i32, String, String) {
        let output = self.output(script);
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        (output.status.code().unwrap_or(-1), out, errors)
    }

    /// The standard output of a script that must succeed without a word on standard error.
    #[track_caller]
    fn silently(&self, script: &str) -> String {
        let (status, out, errors) = self.streams(script);
        assert!(status == 0 && errors.is_empty(), "{script}\nstatus {status}\n{out}\n{errors}");
        out
    }

    fn inspect(&self, file: &str) -> Value {
        serde_json::from_str(&self.run(&format!("typeart inspect --json {file}"))).unwrap()
    }
}

/// Some item of the list must have all these fields.
#[track_caller]
fn assert_has(list: &Value, wanted: Value) {
    let fits = |item: &Value| wanted.as_object().unwrap().iter().all(|(key, value)| item[key] == *value);
    assert!(list.as_array().unwrap().iter().any(fits), "no {wanted} in {list:#}");
}
