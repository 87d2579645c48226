//! Compiles the C++ shim.

#[path = "../../build/llvm.rs"]
mod llvm;

use llvm::llvm_config;

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=llvm/shim.cpp");
    cc::Build::new()
        .cpp(true)
        .compiler(llvm_config("--bindir")? + "/clang++")
        .std("c++17")
        .flags(["-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-isystem", &llvm_config("--includedir")?])
        .debug(false)
        .file("llvm/shim.cpp")
        .try_compile("shim")?;
    Ok(())
}
