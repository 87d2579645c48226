//! From the device compiles of a file to its host compile, through a folder that the driver names.

use crate::llvm::Module;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use typeart_layout::abi::DEVICE_FOLDER;
use typeart_layout::device::Device;

/// One command may compile several files.
fn folder_of(module: Module) -> Option<PathBuf> {
    let source = BuildHasherDefault::<DefaultHasher>::new().hash_one(module.source_file());
    Some(PathBuf::from(std::env::var_os(DEVICE_FOLDER)?).join(format!("{source:x}")))
}

pub fn leave(module: Module, device: &Device, records: &[u8]) {
    let Some(folder) = folder_of(module) else { return };
    let file = folder.join(format!("{}-{}", device.target, device.architecture));
    if let Err(error) = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&file, records)) {
        eprintln!("typeart: warning: kernels go undescribed: cannot write {}: {error}", file.display());
    }
}
