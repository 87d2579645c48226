//! The versions of LLVM that typeart knows, for the build and the driver.

use std::ops::RangeInclusive;
use std::path::PathBuf;

/// The major versions that the plugins' sources are written for.
pub const SUPPORTED: RangeInclusive<u32> = 19..=23;
/// The one version of Flang and of MLIR.
pub const FLANG_AND_MLIR: u32 = 22;

/// The major version of a release such as `22.1.8`. Releases start at N.1: an N.0 is a snapshot, as vendors' forks are,
/// and has the binary interface of no release.
pub fn release(version: &str) -> Option<u32> {
    let (major, rest) = version.split_once('.')?;
    major.parse().ok().filter(|_| !rest.starts_with('0'))
}

/// Where Debian's and Red Hat's packages put a version.
pub fn package_prefixes(major: u32) -> [PathBuf; 2] {
    [format!("/usr/lib/llvm-{major}").into(), format!("/usr/lib64/llvm{major}").into()]
}

/// The file name of a plugin, which loads only into the major version that it was built for.
pub fn plugin(name: &str, major: u32) -> String {
    format!("{name}-{major}.so")
}
