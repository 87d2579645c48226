//! Where cargo has put the crate `lua-src`.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn folder() -> PathBuf {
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
