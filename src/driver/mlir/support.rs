//! The libraries that lowered code calls: MLIR's on the host, and the vendors' on a device.

use crate::driver::clang::{self, CommandLine, joined};
use crate::driver::gpu::{cuda, rocm::Rocm};
use crate::driver::search;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Each library, with the texts in LLVM IR that may need it.
const LIBRARIES: &[(&str, &[&str])] = &[
    ("libmlir_float16_utils.so", &[" bfloat"]),
    ("libmlir_c_runner_utils.so", &["@print", "@memrefCopy(", "@rtclock("]),
    ("libmlir_runner_utils.so", &["printMemref", "verifyMemRef", "nanoTime("]),
];

pub const GPU_ADVICE: &str = "the host's gpu operations call the mgpu functions of MLIR's GPU runtime: \
    link libmlir_cuda_runtime or its kin";

pub fn needs_gpu_runtime(code: &str) -> bool {
    code.contains("@mgpu")
}

/// For a dynamic link. None if the code has no use for them, since the run path leads to other libraries too.
pub fn link_flags(code: &str) -> Vec<OsString> {
    let folder = Path::new(option_env!("TYPEART_BUILD_MLIR_LIB").unwrap_or_default());
    let wanted = LIBRARIES.iter().filter(|(_, marks)| marks.iter().any(|mark| code.contains(mark)));
    let files = wanted.map(|(name, _)| folder.join(name)).filter(|file| file.exists());
    let files: Vec<_> = files.flat_map(|file| ["-Xlinker".into(), file.into()]).collect();
    if files.is_empty() { files } else { [as_needed(files), clang::run_path(folder.into()).into()].concat() }
}

pub fn as_needed(libraries: Vec<OsString>) -> Vec<OsString> {
    [vec!["-Wl,--push-state,--as-needed".into()], libraries, vec!["-Wl,--pop-state".into()]].concat()
}

/// The stage's settings for those that are found. Unlike Clang, MLIR searches for neither.
pub fn toolkits(line: &CommandLine) -> impl Iterator<Item = OsString> {
    let on_path =
        search::programs("ptxas").filter_map(|it| Some(it.canonicalize().ok()?.ancestors().nth(2)?.into()));
    let usual = ["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from);
    let mut roots = cuda::toolkit().into_iter().chain(on_path).chain(usual);
    let named = line.value_of("--cuda-path=").map(PathBuf::from);
    let cuda = named.or_else(|| roots.find(|root| root.join("nvvm/libdevice").is_dir()));
    // The device libraries may be installed without HIP.
    let rocm = Rocm::find(line).unwrap_or(Rocm { root: "/usr".into() }).bitcode(line);
    [("cuda=", cuda), ("rocm-libraries=", rocm)]
        .into_iter()
        .filter_map(|(name, folder)| Some(joined(name, folder?)))
}
