//! A real program: Lua, from the crate `lua-src`, behaves as its plain build does.

use crate::Folder;
use std::path::{Path, PathBuf};
use std::process::Command;

fn sources() -> PathBuf {
    let arguments =
        ["metadata", "--locked", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let package =
        metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "lua-src");
    let root = Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).parent().unwrap();
    let mut folders = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    folders.find(|folder| folder.file_name().unwrap().to_string_lossy().starts_with("lua-5.4")).unwrap()
}

#[test]
fn lua_gives_the_output_of_its_plain_build() {
    let (lua, ours) = (sources(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lua"));
    let run = |compiler: &str, level: &str| {
        let folder = Folder::with(&[]);
        folder.run(&format!("cp '{}'/* '{ours}'/* .; make -j2 CC={compiler} CFLAGS={level}", lua.display()));
        (folder.run("./lua workout.lua 2>&1"), folder)
    };
    let (expected, _) = run("clang-22", "-O0");
    let (output, folder) = run("typeart-clang", "-O2");
    assert!(expected.ends_with("done\n"), "{expected}");
    assert_eq!(output, expected);
    assert!(folder.run("typeart inspect lua").contains("struct lua_longjmp"));
}
