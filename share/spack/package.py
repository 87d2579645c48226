from spack_repo.builtin.build_systems.generic import Package

from spack.package import *


class Typeart(Package):
    """Compiler wrappers that let a running program know the type and count behind any pointer,
    and that report the bugs which void* APIs such as MPI hide."""

    license("BSD-3-Clause")

    # Built from a checkout: spack dev-build typeart@2.0.0
    has_code = False
    version("2.0.0")

    variant("fortran", default=False, description="Bring the Flang that typeart-flang runs")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("rust@1.89:", type="build")
    depends_on("llvm@19:23 +clang +llvm_dylib +link_llvm_dylib", type=("build", "run"))
    depends_on("llvm@22 +flang", type=("build", "run"), when="+fortran")

    requires("platform=linux target=x86_64:", msg="the runtime is for x86-64 Linux")

    def setup_build_environment(self, env):
        # Only this LLVM, and none that an llvm-config on PATH leads to.
        env.set("TYPEART_BUILD_LLVM", self.spec["llvm"].prefix)

    def setup_run_environment(self, env):
        llvm = self.spec["llvm"]
        env.set("TYPEART_COMPILER", llvm.prefix.bin.clang)
        if self.spec.satisfies("+fortran"):
            env.set("TYPEART_FLANG", llvm.prefix.bin.flang)

    def setup_dependent_build_environment(self, env, dependent_spec):
        self.setup_run_environment(env)

    def install(self, spec, prefix):
        cargo = which("cargo", required=True)
        cargo("install", "--locked", "--no-track", "--path", ".", "--root", prefix)
        # The prefix may be read-only by the time of the first use.
        Executable(prefix.bin.typeart)("unpack")
