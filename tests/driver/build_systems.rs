//! The real build tools.

use crate::{ANSWER, project};

const CMAKE_LISTS: &str = "cmake_minimum_required(VERSION 3.21)
project(p C CXX)
add_library(maker SHARED maker.c)
add_executable(asker asker.c)
target_link_libraries(asker maker)
target_precompile_headers(asker PRIVATE <stdio.h>)
set_target_properties(asker PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
add_library(archive STATIC maker.cpp)
add_executable(cxx asker.cpp)
target_link_libraries(cxx archive)
install(TARGETS maker asker cxx LIBRARY DESTINATION lib)
";

/// Installing rewrites the programs' run paths, which ours must survive.
fn cmake(settings: &str) {
    let folder = project();
    folder.write("CMakeLists.txt", CMAKE_LISTS);
    folder.run(&format!(
        "cmake -B build --install-prefix $PWD/usr {settings}; cmake --build build -j2 -t install"
    ));
    assert_eq!(folder.run("rm -r build; usr/bin/asker; usr/bin/cxx"), ANSWER.repeat(2));
}

#[test]
fn cmake_compilers_with_ninja_and_lto() {
    cmake(
        "-G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON \
        -DCMAKE_C_COMPILER=typeart-clang -DCMAKE_CXX_COMPILER=typeart-clang++",
    );
}

#[test]
fn cmake_launchers_with_make() {
    cmake(
        "-DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_{C,CXX}_{COMPILER,LINKER}_LAUNCHER=typeart-clang",
    );
}

#[test]
fn a_launcher_takes_any_compiler_and_a_cache() {
    let folder = project();
    folder.builds_typed("typeart-clang g++ asker.cpp maker.cpp -o app");
    assert!(folder.run("readelf -d app").contains("libstdc++"));
    folder.builds_typed("typeart-clang typeart-clang asker.c maker.c -o app");
    folder.builds_typed("typeart-clang ccache clang-22 -c maker.c; typeart-clang asker.c maker.o -o app");
    // The cache sees no TYPEART_* variable, and must not hand out the object from above.
    let script = "TYPEART_HEAP=0 typeart-clang ccache clang-22 -c maker.c; typeart-clang asker.c maker.o -o app; ./app";
    assert_eq!(folder.run(script), "unknown\n");
}

#[test]
fn ccache_hits_until_the_wrapper_changes() {
    let folder = project();
    let hits = |before: &str| {
        let count =
            "ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print n }'";
        folder.run(&format!("{before}; rm -f maker.o; ccache ./typeart-clang -c maker.c; {count}"))
    };
    assert_eq!(hits(r#"cp "$BIN/typeart-clang" ."#), "0\n");
    assert_eq!(hits("true"), "1\n");
    folder.builds_typed("typeart-clang asker.c maker.o -o app");
    assert_eq!(hits("touch -d tomorrow typeart-clang"), "1\n");
    // With `compiler_check = content` it is the wrapper's bytes that must change with the plugins.
    folder.run(r#"grep -qF "$(cat "$(typeart config --libdir)/typeart/build-id")" typeart-clang"#);
}

/// The command is the one that CMake 3.28 and later run on each C++20 source.
#[test]
fn the_module_scanner_sees_our_headers_and_not_our_flags() {
    let scan = "typeart-clang-scan-deps -format=p1689 -- $BIN/typeart-clang++ --typeart-filter -std=c++20 -x c++ \
        -c -o asker.o -resource-dir $(clang-22 -print-resource-dir) -MT asker.ddi -MD -MF asker.d asker.cpp";
    assert!(project().run(&format!("{scan}; cat asker.d")).contains("RuntimeInterface.h"));
}

#[test]
fn meson() {
    let folder = project();
    folder.write(
        "meson.build",
        "project('p', 'c', default_options: ['werror=true'])
        executable('asker', 'asker.c', link_with: library('maker', 'maker.c'), install: false)
        executable('whole', 'asker.c', 'maker.c', install: true)",
    );
    folder.run("CC=typeart-clang meson setup build --prefix $PWD/usr; meson install -C build");
    assert_eq!(folder.run("build/asker; usr/bin/whole"), ANSWER.repeat(2));
}

#[test]
fn autotools_with_libtool() {
    let folder = project();
    folder.write(
        "configure.ac",
        "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    );
    folder.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libmaker.la\nlibmaker_la_SOURCES = maker.cpp\nlibmaker_la_LDFLAGS = -Wl,-z,defs\n\
        bin_PROGRAMS = asker\nasker_SOURCES = asker.cpp\nasker_LDADD = libmaker.la\n",
    );
    folder.run(
        "autoreconf -i; ./configure --prefix=$PWD/usr CC=typeart-clang CXX=typeart-clang++; make -j2 install",
    );
    assert_eq!(
        folder.run("./asker; usr/bin/asker; ls usr/lib/libmaker.so"),
        ANSWER.repeat(2) + "usr/lib/libmaker.so\n"
    );
}

/// Spack's wrapper script puts every `-I`, `-L` and run path first, and splits `-Wl,a,b` in two.
#[test]
fn arguments_in_spacks_order() {
    project().builds_typed(
        "mkdir lib; first=(-march=x86-64 -I$PWD -isystem /usr/local/include)
        link=(-L$PWD/lib -Wl,--disable-new-dtags -Wl,-rpath,$PWD/lib)
        typeart-clang ${first[@]} -fPIC -c maker.c -frandom-seed=maker.c
        typeart-clang ${first[@]} ${link[@]} -shared -Wl,-soname -Wl,libmaker.so maker.o -o lib/libmaker.so
        typeart-clang ${first[@]} ${link[@]} -Wl,-z -Wl,defs asker.c -o app -lmaker",
    );
}
