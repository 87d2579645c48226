//! From the device compiles of a command to its host compiles, through a file that the driver names.
//! Each device compile appends its records with one write.

use crate::llvm::Module;
use std::fs::File;
use std::io::Write;
use typeart_layout::abi::DEVICE_FILE;
use typeart_layout::device::Device;
use typeart_layout::{Record, Type};

pub fn leave(_: Module, device: &Device, records: &[u8]) {
    let Some(path) = std::env::var_os(DEVICE_FILE) else { return };
    if let Err(error) = File::options().append(true).open(&path).and_then(|mut file| file.write_all(records))
    {
        let (source, path) = (device.source.escape_debug(), path.display());
        eprintln!("typeart: warning: the kernels of {source} go undescribed: cannot write {path}: {error}");
    }
}

/// The descriptions of the sources that are wanted, and their types. The order does not depend on which
/// compile finished first.
pub fn collect(is_wanted: impl Fn(&str) -> bool) -> (Vec<Device>, Vec<Type>) {
    let bytes = std::env::var_os(DEVICE_FILE).and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let (mut found, mut types) = (Vec::new(), Vec::new());
    for record in typeart_layout::records(&bytes).unwrap_or_default() {
        match record {
            Record::Type(ty) => types.push(ty),
            Record::Device(device) if is_wanted(&device.source) => {
                found.push((device, std::mem::take(&mut types)))
            }
            _ => types.clear(),
        }
    }
    found.sort_by(|a, b| a.0.architecture.cmp(&b.0.architecture));
    let (devices, types): (_, Vec<_>) = found.into_iter().unzip();
    (devices, types.concat())
}
