use typeart::driver::install::Payload;

/// Included here and not in the library, so that the wrappers stay small.
static PAYLOAD: Payload = include!(concat!(env!("OUT_DIR"), "/payload.rs"));

fn main() -> std::process::ExitCode {
    typeart::cli::main(PAYLOAD)
}
