//! Finding ROCm, and making its older releases work with our Clang.

use super::listing::{self, Subcommand};
use crate::driver::command_line::CommandLine;
use crate::driver::job::Job;
use crate::driver::search;
use crate::driver::word::joined;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub const MISSING_ROCM: &str = "cannot find ROCm: install it (apt install hipcc), or set ROCM_PATH";

/// The version of Clang whose headers no longer define [`RECIPROCALS`].
const FIRST_WITHOUT_RECIPROCALS: u32 = 22;

/// Patterns for the folder of the device libraries.
const BITCODE_FOLDERS: &[&str] = &[
    // AMD's own packages.
    "amdgcn/bitcode",
    "lib/llvm/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    // conda-forge.
    "lib/amdgcn/bitcode",
    // Debian 12 and 13.
    "lib/x86_64-linux-gnu/amdgcn/bitcode",
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",
    // Fedora.
    "lib64/amdgcn/bitcode",
    "lib64/rocm/llvm/lib/clang/*/amdgcn/bitcode",
];
const VERSION_FILES: &[&str] = &["share/hip/version", "bin/.hipVersion"];
/// With any of these, the user has chosen the device libraries.
const OWN_LIBRARIES: &[&str] = &["--hip-device-lib=", "-nogpulib", "-nocudalib", "--no-offloadlib"];
/// ROCm's headers and users' code test these macros, which Clang no longer defines.
const WAVEFRONT: [&str; 2] = ["__AMDGCN_WAVEFRONT_SIZE", "__AMDGCN_WAVEFRONT_SIZE__"];

/// The `hip_fp16.h` of ROCm 5 calls these, which Clang's headers no longer declare.
const RECIPROCALS: [&str; 2] = [
    "-D__llvm_amdgcn_rcp_f16=__builtin_amdgcn_rcph",
    "-D__llvm_amdgcn_rcp_2f16(h)=(__2f16{__builtin_amdgcn_rcph(__2f16(h).x),__builtin_amdgcn_rcph(__2f16(h).y)})",
];

pub struct Rocm {
    pub root: PathBuf,
}

impl Rocm {
    pub fn find(line: &CommandLine) -> Option<Self> {
        if let Some(root) = line.value_of("--rocm-path=") {
            return Some(Self { root: root.into() });
        }
        let named = ["ROCM_PATH", "HIP_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let on_path = search::programs("hipcc")
            .filter_map(|hipcc| Some(hipcc.canonicalize().ok()?.parent()?.parent()?.to_owned()));
        let mut roots = named.chain(on_path).chain(["/opt/rocm".into(), "/usr".into()]);
        roots
            .find(|root| root.is_absolute() && root.join("include/hip/hip_runtime.h").is_file())
            .map(|root| Self { root })
    }

    /// Major, minor and patch.
    pub fn version(&self) -> Option<[u32; 3]> {
        let text = VERSION_FILES.iter().find_map(|name| fs::read_to_string(self.root.join(name)).ok())?;
        let part = |name| {
            let value = text.lines().find_map(|line| line.strip_prefix(&format!("HIP_VERSION_{name}=")))?;
            value.trim().split('-').next()?.parse().ok()
        };
        Some([part("MAJOR")?, part("MINOR")?, part("PATCH")?])
    }

    /// The folder of the device libraries.
    pub fn bitcode(&self, line: &CommandLine) -> Option<PathBuf> {
        let flags = ["--rocm-device-lib-path=", "--hip-device-lib-path="].map(|flag| line.value_of(flag));
        let variables = ["HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"].map(env::var_os);
        let named = flags.into_iter().chain(variables).flatten().map(PathBuf::from);
        let root = glob::Pattern::escape(&self.root.to_string_lossy());
        let newest_first = |pattern| {
            let found = glob::glob(&format!("{root}/{pattern}")).into_iter().flatten().flatten();
            found.collect::<Vec<_>>().into_iter().rev()
        };
        let own = BITCODE_FOLDERS.iter().flat_map(newest_first);
        named.chain(own).find(|folder| folder.join("ocml.bc").is_file())
    }

    /// Whether its package for CMake's HIP language works with a compiler in another folder, as that of AMD's own
    /// ROCm does.
    pub fn serves_cmake(&self) -> bool {
        ["lib/cmake/hip-lang/hip-lang-config.cmake", "llvm/bin"]
            .iter()
            .all(|part| self.root.join(part).exists())
    }

    /// The flags that this ROCm needs. They go before the arguments of `job`, so that the user's win.
    pub fn flags(&self, line: &CommandLine, job: &Job, clang: u32) -> Vec<OsString> {
        let mut flags = vec![joined("--rocm-path=", &self.root)];
        let bitcode = self.bitcode(line);
        if let Some(folder) = &bitcode {
            flags.push(joined("--rocm-device-lib-path=", folder));
            if !folder.join("oclc_abi_version_600.bc").exists() {
                flags.push("-mcode-object-version=5".into());
            }
        }
        let is_given = |start: &str| line.value_of(start).is_some();
        if self.version().is_some_and(|[major, ..]| major < 6)
            && clang >= FIRST_WITHOUT_RECIPROCALS
            && !["-nogpuinc", "-nocudainc", "--no-offload-inc"].into_iter().any(is_given)
        {
            flags.extend(RECIPROCALS.map(OsString::from));
        }
        let lacks_libraries = bitcode.is_some_and(|folder| folder.join("oclc_daz_opt_off.bc").exists())
            && !OWN_LIBRARIES.iter().any(|flag| is_given(flag));
        let [size, alias] = WAVEFRONT;
        let [has_size, has_alias] = WAVEFRONT.map(|name| is_given(&format!("-D{name}=")));
        flags.extend((!has_alias).then(|| format!("-D{alias}={size}").into()));
        flags.extend((has_alias && !has_size).then(|| format!("-D{size}={alias}").into()));
        let lacks_macro = !has_size && !has_alias;
        if !line.has_source || !(lacks_libraries || lacks_macro) {
            return flags;
        }
        let mut query = job.clone();
        query.arguments.splice(..0, flags.clone());
        flags.extend(lacks_macro.then(|| format!("-D{size}=64").into()));
        let mut seen = Vec::new();
        for compile in listing::of_clang(&query).iter().filter(|command| command.has("-fcuda-is-device")) {
            let (target, mut own) = (target_id(compile), Vec::new());
            let libraries = libraries(compile);
            if seen.contains(&target) {
                continue;
            }
            if lacks_macro && has_narrow_wavefronts(compile) {
                own.extend([format!("-U{size}"), format!("-D{size}=32")]);
            }
            if lacks_libraries && !libraries.is_empty() && !libraries.contains(&"hip.bc") {
                own.extend(
                    with_dropped_libraries(compile, libraries)
                        .iter()
                        .map(|name| format!("--hip-device-lib={name}")),
                );
            }
            flags.extend(own.into_iter().flat_map(|flag| [format!("-Xarch_{target}").into(), flag.into()]));
            seen.push(target);
        }
        flags
    }
}

/// The GPU of a device compile in the form that `-Xarch_` takes, such as `gfx90a:sramecc+:xnack-`.
fn target_id(compile: &Subcommand) -> String {
    let features = ["sramecc", "xnack"].into_iter().filter_map(|name| {
        let sign = compile.values("-target-feature").find_map(|feature| feature.strip_suffix(name))?;
        Some(format!(":{name}{sign}"))
    });
    compile.values("-target-cpu").take(1).map(String::from).chain(features).collect()
}

/// From gfx10 on, a wavefront has 32 lanes unless `-mwavefrontsize64` is given.
fn has_narrow_wavefronts(compile: &Subcommand) -> bool {
    compile.values("-target-cpu").any(|name| name.starts_with("gfx1"))
        && !compile.values("-target-feature").any(|feature| feature == "+wavefrontsize64")
}

/// The device libraries that Clang has chosen, by processor and mathematics flags.
fn libraries(compile: &Subcommand) -> Vec<&str> {
    let paths = compile.values("-mlink-builtin-bitcode").chain(compile.values("-mlink-bitcode-file"));
    paths.filter_map(|path| Path::new(path).file_name()?.to_str()).collect()
}

/// Adds `hip.bc` and `oclc_daz_opt_*.bc`, which Clang has stopped linking and an older ROCm still needs.
/// A library must come after those that use it.
fn with_dropped_libraries<'a>(compile: &Subcommand, chosen: Vec<&'a str>) -> Vec<&'a str> {
    let flushes = compile.0.iter().any(|word| word.starts_with("-fdenormal-fp-math-f32=preserve-sign"));
    [vec!["hip.bc"], chosen, vec![if flushes { "oclc_daz_opt_on.bc" } else { "oclc_daz_opt_off.bc" }]]
        .concat()
}
