//! Findings with stacks in `typeart report`: SARIF, baselines and written suppressions.

use crate::Folder;
use serde_json::{Value, json};

const COMM: &str = "void share(void* p) {\n  MPI_Bcast(p);\n}\n";
const MAIN: &str = "double a;\nfloat b;\nshare(&a);\nshare(&b);\n";

/// What the release without fingerprints wrote for the first finding through the wrapper.
const BARE_LOG: &str = r#"{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"typeart","version":"2.0.0"}},"results":[{
  "ruleId":"type-mismatch","level":"error","message":{"text":"wrong (1 time on rank 0)"},
  "relatedLocations":[{"physicalLocation":{"artifactLocation":{"uri":"file:///old/main.c"},
    "region":{"startLine":2,"startColumn":1},"contextRegion":{"startLine":2,"snippet":{"text":"float b;"}}},
    "id":0,"message":{"text":"declared here"}}],
  "locations":[{"physicalLocation":{"artifactLocation":{"uri":"comm.c"},
    "region":{"startLine":2,"startColumn":3},"contextRegion":{"startLine":2,"snippet":{"text":"  MPI_Bcast(p);"}}},
    "logicalLocations":[{"name":"share","kind":"function"}]}],
  "occurrenceCount":1,"properties":{"ranks":[0]}}]}]}"#;

/// A checkout, built with recursive make. All its files start with some empty lines.
struct Checkout<'a> {
    folder: &'a Folder,
    name: &'a str,
    shift: usize,
}

impl<'a> Checkout<'a> {
    fn new(folder: &'a Folder, name: &'a str, shift: usize) -> Self {
        for (file, text) in [("mesh/comm.c", COMM), ("solver/comm.c", COMM), ("main.c", MAIN)] {
            folder.write(&format!("{name}/{file}"), "\n".repeat(shift) + text);
        }
        Self { folder, name, shift }
    }

    /// The wrapper in `part` gets the variable on line `variable` of main.c.
    fn finding(&self, part: &str, variable: usize, caller: &str) -> String {
        let at = |file: &str, line: usize, column: u32, function: &str| {
            let directory = self.folder.path(self.name).join(part);
            json!({"file": file, "line": line + self.shift, "column": column, "function": function, "directory": directory})
        };
        let (call, from) = (at("comm.c", 2, 3, "share"), at("../main.c", variable + 2, 1, caller));
        let origin = at("../main.c", variable, 1, "");
        let (mut finding, mut notes) = (call.clone(), [from.clone(), origin.clone()]);
        (notes[0]["message"], notes[1]["message"]) =
            (json!(format!("called from {caller}")), json!("a[0] is here"));
        let rest = json!({"version": 1, "kind": "type-mismatch", "severity": "error", "message": "wrong", "rank": 0,
            "count": 1, "notes": notes, "stack": [call, from], "origin": origin});
        finding.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
        format!("{finding}\n")
    }
}

fn results(folder: &Folder, script: &str) -> Vec<Value> {
    let log: Value = serde_json::from_str(&folder.run(script)).unwrap();
    log["runs"][0]["results"].as_array().unwrap().clone()
}

#[test]
fn findings_differ_by_folder_and_by_caller_and_merge_beside_old_ones() {
    let folder = Folder::with(&[(
        "old",
        r#"{"version":1,"kind":"signedness","severity":"warning","file":"main.c","line":1,"message":"m","rank":0,"count":1}"#,
    )]);
    let tree = Checkout::new(&folder, "tree", 0);
    let lines = [("mesh", 1), ("mesh", 2), ("solver", 1), ("solver/../mesh", 1)];
    folder.write("new", lines.map(|(part, variable)| tree.finding(part, variable, "step")).concat());
    let text = folder.run("exits 1 typeart report --source-root tree new old");
    let first = "mesh/comm.c:2:3: error: wrong [typeart:type-mismatch]
    2 |   MPI_Bcast(p);
      |   ^
main.c:3:1: note: called from step
    3 | share(&a);
      | ^
main.c:1:1: note: a[0] is here (2 times on rank 0)\n";
    assert!(text.starts_with(first) && text.ends_with("3 errors and 1 warning in 2 files\n"), "{text}");

    // The files are found after the checkout has moved, and through a link.
    let results = results(
        &folder,
        "mv tree moved; ln -s moved link; exits 1 typeart report --sarif --source-root link new",
    );
    let uri = |location: &Value| location["physicalLocation"]["artifactLocation"]["uri"].clone();
    let uris: Value = results.iter().map(|result| uri(&result["locations"][0])).collect();
    assert_eq!(uris, json!(["mesh/comm.c", "mesh/comm.c", "solver/comm.c"]));
    let result = &results[0];
    let files =
        |steps: &Value| steps.as_array().unwrap().iter().map(|it| uri(&it["location"])).collect::<Value>();
    assert_eq!(files(&result["stacks"][0]["frames"]), json!(["mesh/comm.c", "main.c"]));
    assert_eq!(
        files(&result["codeFlows"][0]["threadFlows"][0]["locations"]),
        json!(["main.c", "mesh/comm.c"])
    );
    assert_eq!(
        result["message"]["text"],
        "wrong (2 times on rank 0)\n[called from step](1)\n[a\\[0\\] is here](2)"
    );
    assert_eq!(result["relatedLocations"][1]["id"], 2);
    assert_ne!(result["partialFingerprints"], results[1]["partialFingerprints"]);
}

#[test]
fn a_baseline_outlives_moved_lines_and_hides_no_new_caller() {
    let folder = Folder::with(&[]);
    let (before, after) = (Checkout::new(&folder, "before", 0), Checkout::new(&folder, "after", 5));
    folder.write("first", before.finding("mesh", 2, "step"));
    folder.write("same", after.finding("mesh", 2, "step"));
    folder.write("other", after.finding("mesh", 1, "step"));
    folder.write("bare", format!("\u{feff}{BARE_LOG}"));
    folder.run("exits 1 typeart report --sarif --source-root before first >fingerprinted; rm -r before");
    for baseline in ["fingerprinted", "bare"] {
        let report = format!("typeart report --source-root after --baseline {baseline}");
        assert_eq!(
            folder.run(&format!("{report} same")),
            "0 errors and 0 warnings in 1 file (1 more in the baseline)\n"
        );
        let text = folder.run(&format!("exits 1 {report} same other"));
        assert!(text.contains("share(&a)") && !text.contains("share(&b)"), "{text}");
        let results = results(&folder, &format!("exits 1 {report} --sarif same other"));
        assert_eq!(
            results.iter().map(|it| it["baselineState"].clone()).collect::<Value>(),
            json!(["new", "unchanged"])
        );
    }
}

/// Stored baselines hold this value.
#[test]
fn a_fingerprint_is_the_same_in_every_release() {
    let folder = Folder::with(&[]);
    folder.write("found", Checkout::new(&folder, "tree", 0).finding("mesh", 1, "step"));
    let results = results(&folder, "exits 1 typeart report --sarif --source-root tree found");
    assert_eq!(results[0]["partialFingerprints"]["typeartFinding/v1"], "a5c8bbc190199526:1");
}

#[test]
fn written_suppressions_hide_what_was_found_and_no_more() {
    let folder = Folder::with(&[]);
    let tree = Checkout::new(&folder, "tree", 0);
    let callers = ["operator*", "is?", "f #g @h", "say \"\\\n*:*"];
    folder.write(
        "found",
        callers.iter().zip(1..).map(|(name, line)| tree.finding("mesh", line, name)).collect::<String>(),
    );
    let others = [("mesh", 1, "operator+"), ("mesh", 2, "is1"), ("mesh", 3, "f"), ("solver", 1, "operator*")];
    folder.write("others", others.map(|(part, line, name)| tree.finding(part, line + 10, name)).concat());
    let written = folder.run("cd tree; exits 1 typeart report --format suppressions ../found | tee ../known");
    let first = r#"type-mismatch @call:"mesh/comm.c" @call:"share" @stack:"operator*" @origin:"main.c""#;
    assert!(written.starts_with(&format!("# wrong\n{first}\n")), "{written}");
    let text = folder.run("exits 1 typeart report --suppressions known found others 2>&1");
    assert!(text.ends_with("4 errors and 0 warnings in 2 files (4 more suppressed)\n"), "{text}");
    assert_eq!(folder.run("typeart report --suppressions known found 2>&1").lines().count(), 1);
}

#[test]
fn sarif_is_written_in_memory_that_the_findings_bound() {
    let folder = Folder::with(&[]);
    let tree = Checkout::new(&folder, "tree", 0);
    folder.write("found", (1..=5_000).map(|line| tree.finding("mesh", line, "step")).collect::<String>());
    assert_eq!(results(&folder, "ulimit -d 50000; exits 1 typeart report --sarif found").len(), 5_000);
}
