//! The wrappers and the `typeart` program, used as build systems and people use them. The plain Clang is the
//! oracle. The tests of plans alone are in src/driver.

mod build_systems;
mod clients;
mod compiler;
mod declarations;
mod format;
mod inspect;
mod install;
mod large;
mod launcher;
mod linking;
mod lua;
#[path = "../support/lua_sources.rs"]
mod lua_sources;
mod mpi;
mod options;
mod processes;
mod recovery;
mod spack;
#[path = "../support/mod.rs"]
mod support;
mod targets;
mod versions;

use support::Folder;

/// Both sources are C and C++.
const MAKER: &str = "#include <stdlib.h>
struct grid { char tag; float cells[5]; };
float* make(void) { struct grid* grids = (struct grid*)malloc(4 * sizeof *grids); return grids[2].cells; }
";

const ASKER: &str = r#"#include <RuntimeInterface.h>
#include <stdio.h>
float* make(void);
int main(void) {
  typeart_type_info info;
  if (typeart_get_type(make(), &info) != TYPEART_OK) return puts("unknown") < 0;
  printf("%zu x %s\n", info.count, typeart_get_type_name(info.type_id));
}
"#;

/// What a program of these two prints.
const ANSWER: &str = "5 x float\n";

fn project() -> Folder {
    Folder::with(&[("maker.c", MAKER), ("asker.c", ASKER), ("maker.cpp", MAKER), ("asker.cpp", ASKER)])
}

impl Folder {
    /// Runs a build that must be silent on standard error, and then the `app` that it made.
    #[track_caller]
    fn builds_typed(&self, script: &str) {
        assert_eq!(
            self.run(&format!("rm -f app; {{ {script}\n}} 2>&1 >/dev/null; ./app")),
            ANSWER,
            "{script}"
        );
    }

    /// The message of a script that must fail with one line.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let output = self.output(script);
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{script}\n{message}");
        message
    }
}
