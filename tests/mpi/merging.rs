//! `typeart report`. The lines here are in version 1 of the format, which every later release must read.

use crate::Folder;
use serde_json::{Value, json};

fn line(rank: u32, count: u32) -> String {
    format!(
        r#"{{"version":1,"kind":"type-mismatch","severity":"error","file":"my dir/a.c","line":2,"column":4,"function":"f","message":"wrong \u001b[2J","notes":[{{"file":"b.c","line":9,"column":1,"function":"g","message":"from here"}}],"rank":{rank},"count":{count},"later":true}}"#
    ) + "\n"
}

const WARNING: &str =
    r#"{"version":1,"kind":"a-later-kind","severity":"warning","message":"odd","rank":null,"count":1}"#;

fn job() -> Folder {
    let folder =
        Folder::with(&[("my dir/a.c", "first\r\n\té send();\r\n"), ("warned", WARNING), ("clean", "")]);
    [0, 1, 2, 7]
        .iter()
        .for_each(|&rank| folder.write(&format!("run/{rank}.jsonl"), line(rank, 1) + &line(rank, 2)));
    folder
}

#[test]
fn ranks_merge_into_one_finding_with_its_source_line() {
    let text = "my dir/a.c:2:4: error: wrong \\u{1b}[2J [typeart:type-mismatch]
    2 |     é send();
      |      ^
b.c:9:1: note: from here (12 times on ranks 0-2, 7)

1 error and 0 warnings in 4 files
1\n";
    let folder = job();
    assert_eq!(folder.run("typeart report run || echo $?"), text);
    folder.run(r"sed -i '1s/^/\xef\xbb\xbf/; s/$/  \r\n\r/' run/*");
    assert_eq!(folder.run("typeart report run/* || echo $?"), text);
    assert!(folder.run("typeart report warned clean").ends_with("0 errors and 1 warning in 2 files\n"));
}

#[test]
fn sarif_has_the_same_findings() {
    let log: Value = serde_json::from_str(&job().run("exits 1 typeart report --format sarif run")).unwrap();
    let [result] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log}") };
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        json!([result["ruleId"], result["level"], result["occurrenceCount"], result["properties"]["ranks"]]),
        json!(["type-mismatch", "error", 12, [0, 1, 2, 7]])
    );
    assert_eq!(place["artifactLocation"]["uri"], "my%20dir/a.c");
    assert_eq!(place["region"], json!({"startLine": 2, "startColumn": 3, "endLine": 2, "endColumn": 4}));
}

#[test]
fn bad_input_is_named_and_the_rest_still_counts() {
    let folder = job();
    folder.write("cut", line(9, 1) + &line(9, 1)[..40]);
    folder.write("newer", r#"{"version":2}"#);
    let output = folder.output("typeart report cut newer missing run");
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.code() == Some(2) && out.contains("13 times on ranks 0-2, 7, 9"), "{out}");
    for cause in [r#""cut", line 2"#, "upgrade typeart", r#""missing": No such file"#] {
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let deep = format!(r#"{{"version":1,"notes":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for (text, cause) in [
        ("x".repeat(17 << 20), "line 1 is longer than 16 MiB"),
        ("prose\n".repeat(6), "more than 5 bad lines"),
        (deep, "recursion limit"),
    ] {
        let output = Folder::with(&[("bad", &text)]).output("typeart report bad");
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && errors.contains(cause), "{errors}");
    }
}

#[test]
fn text_from_a_file_stays_text() {
    let folder = job();
    folder.write("odd", line(0, 1).replace("wrong", r"S<P{0}> [a](b) \u009b\u202e"));
    folder.write("bad", line(0, 1).replace("error", r"\u001b[2J\n"));
    let shown = folder.run("exits 2 typeart report odd bad 2>&1");
    assert!(shown.contains(r"unknown variant `\u{1b}[2J\n`"), "{shown}");
    assert!(shown.contains(r"S<P{0}> [a](b) \u{9b}\u{202e}"), "{shown}");
    let sarif = folder.run("exits 1 typeart report --sarif odd");
    assert!(sarif.contains(r"S<P{{0}}> [a\\](b) \u009b\u202e"), "{sarif}");
}

#[test]
fn quoted_sources_take_bounded_memory() {
    let source = format!("{}{}\nsend();\n{}", "\n".repeat(40_000), "x".repeat(5_000), "y".repeat(8 << 20));
    let at = |copy: usize, number: u32| {
        let line = line(0, 1).replace("my dir/a.c", &format!("{copy}.c"));
        line.replace(r#""line":2,"#, &format!(r#""line":{number},"#))
    };
    let findings: String = (0..40).map(|copy| at(copy, 40_001) + &at(copy, 40_002)).collect();
    let folder = Folder::with(&[("a.c", &source), ("found", &findings)]);
    let shown =
        folder.run("for n in {0..39}; do ln a.c $n.c; done; ulimit -d 200000; exits 1 typeart report found");
    assert_eq!((shown.matches("40002 | send();").count(), shown.contains("xxx")), (40, false));
}
