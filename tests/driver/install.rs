//! Unpacking, upgrading and `typeart doctor`. scripts/test-installs tests the ways to install.

use crate::{ANSWER, Folder, project};

/// The programs alone, as `cargo install` leaves them.
fn installed(prefix: &str) -> Folder {
    let folder = project();
    folder.run(&format!(
        r#"mkdir -p '{prefix}/bin'; cp "$BIN"/typeart{{,-clang,-clangxx,-mpicc}} '{prefix}/bin'"#
    ));
    folder
}

#[test]
fn an_upgrade_replaces_the_files_under_earlier_programs() {
    let folder = installed("usr");
    folder.builds_typed("usr/bin/typeart-clang asker.c maker.c -o app");
    folder.run(
        "cd usr; echo older | tee lib/typeart/build-id lib/typeart/pass-22.so; touch -d 2001-01-01 include/typeart/typeart.h",
    );
    assert_eq!(
        folder.run("usr/bin/typeart-clang++ asker.cpp maker.cpp -o newer; ./newer; ./app"),
        ANSWER.repeat(2)
    );
    assert_eq!(folder.run("date -r usr/include/typeart/typeart.h +%Y"), "2001\n");
}

#[test]
fn an_unwritable_prefix_falls_back_to_the_users_folder() {
    let folder = installed("usr");
    // Permissions would not stop root.
    folder.write("usr/lib", "");
    folder.builds_typed("usr/bin/typeart-clang asker.c maker.c -o app");
    assert!(folder.run("ldd app").contains("/.local/share/typeart/"));
    assert!(
        folder
            .refusal("XDG_DATA_HOME=$PWD/usr/lib usr/bin/typeart-clang -c maker.c")
            .contains("XDG_DATA_HOME")
    );
}

#[test]
fn a_moved_folder_of_programs_is_still_found_from_its_files() {
    let script = "mv usr/bin old; mkdir old/typeart-files; ln -s /absent old/typeart-files/bin
        old/typeart unpack; mv old new; test new/typeart-files/bin -ef new";
    installed("usr").run(script);
}

#[test]
fn a_prefix_may_hold_spaces_and_commas() {
    let folder = installed("a b,c");
    folder.builds_typed("'a b,c/bin/typeart-mpicc' asker.c maker.c -o app");
    assert!(folder.run("ldd app").contains("a b,c/lib"));
}

#[test]
fn doctor_fails_only_for_what_is_required() {
    let folder = project();
    let report = folder.run("TYPEART_MPICC=absent typeart doctor");
    assert!(report.contains("ok       C++") && report.contains("missing  MPI for C "), "{report}");
    let output = folder.output("TYPEART_COMPILER=gcc typeart doctor");
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stdout).contains("apt install clang-22")
    );
    assert!(folder.run("TYPEART_WRAPPER=OFF exits 1 typeart doctor").contains("the option 'wrapper' is off"));
}
