fn main() -> std::process::ExitCode {
    typeart::driver::companion::archiver("llvm-ar")
}
