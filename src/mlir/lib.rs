//! The MLIR stage: a program that the driver runs on each `.mlir` input.
//!
//!     parse → decompose → bufferize → outline kernels → describe kernels → instrument memrefs → lower
//!
//! The instrumented module is complete: it holds its records and calls the runtime itself, so any lowering to
//! LLVM keeps it tracked. MLIR may end the process on bad input, which the driver turns into an error.
#![cfg(feature = "stage")]

mod bufferize;
mod decompose;
mod device;
mod element;
mod failure;
mod host;
mod instrument;
mod ir;
mod memory_space;
mod request;
mod runtime;
mod source;
mod unit;

use failure::{Failed, Result};
use ir::{Op, Operations};
use request::{Product, Request};
use source::Source;
use std::ffi::c_int;
use std::io::Write;
use typeart_options::Options;
use unit::Unit;

/// MLIR's parser and passes recurse on the nesting of their input.
const STACK_BYTES: usize = 256 << 20;

fn write(request: &Request, bytes: &[u8]) -> Result<()> {
    let written = match request.output.as_os_str() == "-" {
        true => std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush()),
        false => std::fs::write(&request.output, bytes),
    };
    written.map_err(|error| failure::fail(format!("cannot write {}: {error}", request.output.display())))
}

fn prepare(mut module: Op, source: &Source) -> Result<Op> {
    decompose::run(module, source)?;
    module = bufferize::run(module, source)?;
    if module.descendants().into_iter().any(instrument::has_affine_layout) {
        ir::run_passes(module, "normalize-memrefs")?;
    }
    device::outline::run(module, source)?;
    Ok(module)
}

fn run() -> Result<()> {
    let request = Request::read()?;
    // The driver has refused bad options already.
    let (options, _) = Options::from_env_lenient(|name| std::env::var_os(name));
    let source = Source::read(&request.input, &request.paths)?;
    let module = source.parse()?;
    if request.product == Product::Nothing {
        return Ok(());
    }
    let module = prepare(module, source)?;
    if let Product::DeviceAssembly | Product::DeviceBinary = request.product {
        return write(&request, &device::compile_alone(module, source, &request)?);
    }
    let devices = device::Module::all(module, source, &request)?;
    if request.is_tracked && !Unit::is_in(module) {
        let mut unit = Unit::new(source);
        devices.iter().for_each(|device| unit.add_records(&device.records));
        instrument::run(module, &options, &mut unit)?;
        if options.stats {
            eprint!("{}", unit.summary());
        }
        unit.emit(module)?;
    }
    if request.product == Product::Mlir {
        return write(&request, ir::print(module, request.has_debug_info)?.as_bytes());
    }
    devices.iter().try_for_each(|device| device.embed(module, &request))?;
    write(&request, &host::lower(module, source, &request)?)
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    let finished = thread.map_err(|error| failure::fail(format!("cannot start a thread: {error}")));
    c_int::from(finished.and_then(|thread| thread.join().unwrap_or(Err(Failed))).is_err())
}
