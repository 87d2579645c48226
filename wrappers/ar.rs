fn main() -> std::process::ExitCode {
    typeart::driver::archiver::main("llvm-ar")
}
