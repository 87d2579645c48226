# The conda package, for rattler-build. scripts/conda-package builds it.
package:
  name: typeart
  version: ${{ load_from_file("../Cargo.toml").workspace.package.version }}

source:
  path: ..

build:
  script:
    env:
      TYPEART_BUILD_MLIR: "off"
    content:
      - export TYPEART_BUILD_LLVM="$BUILD_PREFIX" CLANG_NO_DEFAULT_CONFIG=1
      - export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER="$BUILD_PREFIX/bin/clang"
      - cargo install --locked --no-track --path . --root "$PREFIX"
      - '"$PREFIX/bin/typeart" unpack'
  dynamic_linking:
    # The program `typeart` carries the libraries, and would take a changed one for a damaged one.
    binary_relocation: false

requirements:
  build:
    - rust >=1.89
    - clangxx 22.*
    - clangdev 22.*
    - sysroot_linux-64 2.28.*
    # The oldest that this Clang may run with.
    - libstdcxx-devel_linux-64 14.*
    - libgcc-devel_linux-64 14.*
  run:
    - __glibc >=2.28
    - clangxx 22.*
    - compiler-rt 22.*
    - llvm-tools 22.*
    # For LTO, C++20 modules and the link of CUDA programs.
    - lld 22.*
    - clang-tools 22.*

tests:
  - script:
      - typeart doctor

about:
  summary: Compiler wrappers that know the type behind any pointer, and report the bugs that void* APIs hide
  license: BSD-3-Clause
  license_file: LICENSE
