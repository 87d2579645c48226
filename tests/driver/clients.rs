//! Building against the runtime with a compiler that is no wrapper.

use crate::project;

#[test]
fn the_cmake_package_offers_both_apis() {
    let folder = project();
    folder.write("old.c", "#include <RuntimeInterface.h>\n_Static_assert(TYPEART_DOUBLE == 6, \"1.x\");");
    folder.write(
        "old/CMakeLists.txt",
        "find_package(typeart 1.9 CONFIG REQUIRED COMPONENTS Runtime API1)
        add_library(old ../old.c)\ntarget_link_libraries(old typeart::Runtime)",
    );
    folder.write(
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.20)
        project(p C)
        add_subdirectory(old)
        find_package(typeart CONFIG QUIET COMPONENTS Absent)
        set(absent ${typeart_FOUND})
        find_package(typeart CONFIG REQUIRED COMPONENTS Runtime)
        if(absent OR NOT typeart_VERSION GREATER 1 OR NOT EXISTS "${TYPEART_MPICC_CMD}"
           OR NOT EXISTS "${TYPEART_LIBRARY_DIR}/libtypeartRuntime.so")
          message(FATAL_ERROR "a variable is wrong")
        endif()
        add_executable(app asker.c maker.o)
        target_link_libraries(app typeart::Runtime)"#,
    );
    folder.builds_typed(
        r#"typeart-clang -c maker.c
        CC=gcc cmake -G Ninja -B build -DCMAKE_PREFIX_PATH="$(typeart config --prefix)"; ninja -C build; cp build/app ."#,
    );
}

#[test]
fn pkg_config_and_typeart_config_give_working_flags() {
    let folder = project();
    folder.run("clang-22 $(typeart config --instrument) -c maker.c");
    folder.builds_typed("gcc asker.c maker.o $(typeart config --cflags --libs) -o app");
    folder.builds_typed("gcc -static asker.c maker.o $(typeart config --cflags --static-libs) -o app");
    folder.builds_typed(
        "gcc asker.c maker.o $(PKG_CONFIG_PATH=$(typeart config --pkgconfigdir) pkg-config --cflags --libs typeart) -o app",
    );
}

#[test]
fn the_page_of_options_has_the_table() {
    let tables = project().run("typeart options --markdown");
    let page = include_str!("../../docs/options.md");
    assert!(
        page.contains(tables.trim_end()),
        "put the output of `typeart options --markdown` into docs/options.md"
    );
}
