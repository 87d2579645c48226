//! A real program: Lua, from the crate `lua-src`, behaves as its plain build does.

use crate::{Folder, lua_sources};

#[test]
fn lua_gives_the_output_of_its_plain_build() {
    let (lua, ours) = (lua_sources::folder(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lua"));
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
