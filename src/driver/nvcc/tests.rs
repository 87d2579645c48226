use super::command_line::CommandLine;
use super::table::{self, Meaning, Product, Value};
use super::{cuda, translate};
use crate::driver::job;
use crate::driver::response_file::Contents;
use anyhow::Result;
use std::ffi::OsString;
use std::path::Path;

/// `texts` are files and variables, by name.
fn read(words: &str, texts: &[(&str, &str)]) -> Result<CommandLine> {
    let text = |name: &Path| texts.iter().find(|text| Path::new(text.0) == name).map(|text| text.1);
    CommandLine::read(
        words.split_whitespace().map(Into::into).collect(),
        |name| text(name.as_ref()).map(Into::into),
        |path| Some(Contents { bytes: text(path)?.into(), is_rereadable: true }),
    )
}

fn spelt(words: Vec<OsString>) -> String {
    words.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn values_are_not_taken_for_inputs_or_phases() {
    let cases = [
        ("-Xcompiler -c a.cu -o b.cu", Product::Program, "a.cu"),
        ("-dc -x=cu a.cpp --keep-dir b.cu", Product::Object, "a.cpp"),
        ("-x c++ -c a.cu", Product::Object, ""),
        ("-lib -lfoo a.cu b.o", Product::Archive, "a.cu"),
        ("-c -M a.cu", Product::Other, "a.cu"),
        ("-dlink -shared a.o", Product::Other, ""),
        ("-ptx -c a.cu", Product::Ptx, "a.cu"),
        ("-c -link a.cu", Product::Object, "a.cu"),
        ("-dc -dlink a.cu", Product::Object, "a.cu"),
        ("-dlink -lib a.cu", Product::Other, "a.cu"),
        ("-v -I a.cu", Product::Other, ""),
    ];
    for (words, product, sources) in cases {
        let line = read(words, &[]).unwrap();
        assert_eq!((line.product(), line.sources().join(" ".as_ref())), (product, sources.into()), "{words}");
    }
}

#[test]
fn files_and_variables_are_opened_up_only_to_take_something_out() {
    let texts = [
        ("clean", "-DA"),
        ("outer", "\u{feff}-optf clean,inner\r\n\r\n-DB\r\n"),
        ("inner", "-ccbin g++ --typeart-no-stack"),
        ("NVCC_PREPEND_FLAGS", "-ccbin=c++ -g"),
        ("NVCC_APPEND_FLAGS", "-c"),
    ];
    let line = read("--options-file clean -optf=outer -optf missing a.cu", &texts).unwrap();
    let (words, variables) =
        line.edited(&|argument| (argument.meaning == Meaning::HostCompiler).then(Vec::new));
    assert_eq!(spelt(words), "-g --options-file clean -DA -DB -optf missing a.cu");
    assert_eq!(variables, [("NVCC_PREPEND_FLAGS".into(), "".into())]);
    assert_eq!((line.product(), line.flags.len()), (Product::Object, 1));
    assert_eq!(line.last(Meaning::HostCompiler).unwrap().value, "g++");
    let error = read("-optf loop", &[("loop", "-optf loop,loop")]).unwrap_err();
    assert!(error.to_string().contains("more than 256 options files"), "{error}");
    let error = read("-optf big,big,big", &[("big", &" ".repeat(22 << 20))]).unwrap_err();
    assert!(error.to_string().contains("hold more than 64 MiB"), "{error}");
    for item in ["a ", "a,", r"a\ "] {
        let error = read("-optf flood", &[("flood", &item.repeat(1_000_001))]).unwrap_err();
        assert!(error.to_string().contains("more than 1000000 words"), "{error}");
    }
}

#[test]
fn options_are_put_into_the_words_of_clang() {
    let line = read(
        r#"-DA=1,B=x\,y -DC="p,q" -Xcompiler=-fPIC,-DD -O2 -rdc=true -ftz false -arch=sm_80 -Wall a.cu"#,
        &[],
    )
    .unwrap();
    assert_eq!(spelt(translate::for_parsing(&line)), r#"-D A=1 -D B=x,y -D C="p,q" -DD"#);
    let words = spelt(translate::for_compiling(&line).unwrap());
    assert!(words.ends_with(r#"-D C="p,q" -fPIC -DD -Xarch_host -O2 -fgpu-rdc -Wall"#), "{words}");
    let error = translate::for_compiling(&read("-dlto a.cu", &[]).unwrap()).unwrap_err();
    assert!(error.to_string().contains("nvcc's -dlto"), "{error}");
}

#[test]
fn very_many_options_are_translated() {
    let line = read(&"-ftz=true -use_fast_math ".repeat(10_000), &[]).unwrap();
    assert!(spelt(translate::for_compiling(&line).unwrap()).contains("flush-denormals"));
}

#[test]
fn the_last_value_counts_and_wins_over_fast_math() {
    let compiling = |words| spelt(translate::for_compiling(&read(words, &[]).unwrap()).unwrap());
    let undone =
        "-rdc=true -ftz=true -default-stream per-thread -rdc=false -ftz=false -default-stream legacy";
    assert_eq!(compiling(undone), compiling(""));
    let (fast, exact) = (compiling("-use_fast_math"), compiling("-ftz=false -use_fast_math -prec-sqrt=true"));
    for word in ["flush-denormals", "PREC_SQRT=0"] {
        assert!(fast.contains(word) && !exact.contains(word), "{fast}\n{exact}");
    }
}

#[test]
fn the_table_agrees_with_the_help_of_nvcc() {
    let newer = std::env::var_os("CUDA13_PATH").expect("`scripts/toolchains cuda13 cuda` sets this");
    let programs = [cuda::nvcc(&Default::default()).unwrap(), Path::new(&newer).join("bin/nvcc")];
    let help = programs.map(|nvcc| job::answer(&nvcc, "--help").unwrap()).concat();
    let rows = help.lines().map(str::trim_end).filter(|line| line.starts_with("--") && line.ends_with(')'));
    let mut count = 0;
    for row in rows {
        let (long, short) = row.trim_end_matches(')').rsplit_once('(').unwrap();
        let mut words = long.split_whitespace();
        let (name, takes_value) = (words.next().unwrap(), words.next().is_some());
        // The help leaves out the values of these.
        let expected = takes_value || ["--qpp-config", "--dependency-output"].contains(&name);
        for name in [name, short] {
            let (meaning, value) = table::read(name.as_bytes());
            assert!(meaning != Meaning::Unknown && (value == Value::Next) == expected, "{row}");
        }
        count += 1;
    }
    assert!(count > 200);
}
