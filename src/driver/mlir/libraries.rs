//! The libraries that lowered code calls: MLIR's on the host, and the vendors' on a device.

use crate::driver::command_line::CommandLine;
use crate::driver::gpu::{cuda, rocm::Rocm};
use crate::driver::plan::Completion;
use crate::driver::word::joined;
use crate::driver::{clang, search};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Each library, with the strings whose presence in LLVM IR shows that the code may call it.
const LIBRARIES: &[(&str, &[&str])] = &[
    ("libmlir_float16_utils.so", &[" bfloat"]),
    ("libmlir_c_runner_utils.so", &["@print", "@memrefCopy(", "@rtclock("]),
    ("libmlir_runner_utils.so", &["printMemref", "verifyMemRef", "nanoTime("]),
];

const GPU_ADVICE: &str = "the host's gpu operations call the mgpu functions of MLIR's GPU runtime: \
    link libmlir_cuda_runtime or its kin";

/// What the link of these files of LLVM IR needs. MLIR's libraries are shared ones, so only a dynamic link
/// can have them.
pub fn for_link(lowered: &[PathBuf], is_dynamic: bool) -> Completion {
    let code: String = lowered.iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
    let arguments = if is_dynamic { link_flags(&code) } else { Vec::new() };
    Completion { arguments, advice: code.contains("@mgpu").then_some(GPU_ADVICE) }
}

/// Empty if the code calls none of the libraries: a run path to LLVM's folder could change which other
/// libraries the program loads.
fn link_flags(code: &str) -> Vec<OsString> {
    let folder = Path::new(option_env!("TYPEART_BUILD_MLIR_LIB").unwrap_or_default());
    let wanted = LIBRARIES.iter().filter(|(_, marks)| marks.iter().any(|mark| code.contains(mark)));
    let files = wanted.map(|(name, _)| folder.join(name)).filter(|file| file.exists());
    let files: Vec<_> = files.flat_map(|file| ["-Xlinker".into(), file.into()]).collect();
    if files.is_empty() { files } else { [as_needed(files), clang::run_path(folder.into()).into()].concat() }
}

pub fn as_needed(libraries: Vec<OsString>) -> Vec<OsString> {
    [vec!["-Wl,--push-state,--as-needed".into()], libraries, vec!["-Wl,--pop-state".into()]].concat()
}

/// The settings that tell the MLIR stage where CUDA and ROCm's device libraries are, if they are found.
/// Unlike Clang, MLIR searches for neither.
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
