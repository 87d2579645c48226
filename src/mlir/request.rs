//! What the driver asks for: `mlir INPUT OUTPUT NAME[=VALUE]...`. Both come from one build, so this is no
//! interface for users.

use crate::failure::{Result, fail};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use typeart_layout::paths::PathFlags;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Product {
    /// The host's code, with that of the devices inside.
    #[default]
    LlvmIr,
    Mlir,
    DeviceAssembly,
    DeviceBinary,
    /// Only diagnostics.
    Nothing,
}

#[derive(Default)]
pub struct Request {
    pub input: PathBuf,
    pub output: PathBuf,
    pub product: Product,
    /// A processor, or the first part of a device's triple.
    pub architecture: Option<String>,
    pub is_tracked: bool,
    pub is_for_x86_64: bool,
    pub has_debug_info: bool,
    pub cuda: Option<PathBuf>,
    pub rocm_libraries: Option<PathBuf>,
    pub paths: PathFlags,
    /// A folder that the driver removes.
    pub scratch: PathBuf,
}

impl Request {
    pub fn read() -> Result<Self> {
        let misused = || fail("this program is run by the wrappers: use typeart-clang FILE.mlir");
        let mut words = std::env::args_os().skip(1);
        let (input, output) = words.next().zip(words.next()).ok_or_else(misused)?;
        let mut request = Self { input: input.into(), output: output.into(), ..Self::default() };
        for word in words {
            let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=');
            let (name, value) = (parts.next().unwrap_or_default(), parts.next().map(OsStr::from_bytes));
            match name {
                b"mlir" => request.product = Product::Mlir,
                b"device-assembly" => request.product = Product::DeviceAssembly,
                b"device-binary" => request.product = Product::DeviceBinary,
                b"nothing" => request.product = Product::Nothing,
                b"architecture" => request.architecture = value.map(|name| name.to_string_lossy().into()),
                b"tracked" => request.is_tracked = true,
                b"x86-64" => request.is_for_x86_64 = true,
                b"debug" => request.has_debug_info = true,
                b"cuda" => request.cuda = value.map(Into::into),
                b"rocm-libraries" => request.rocm_libraries = value.map(Into::into),
                b"paths" => request.paths.0 = value.unwrap_or_default().to_string_lossy().into(),
                b"scratch" => request.scratch = value.unwrap_or_default().into(),
                _ => return Err(misused()),
            }
        }
        Ok(request)
    }
}
