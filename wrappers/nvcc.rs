fn main() -> std::process::ExitCode {
    typeart::driver::nvcc::main()
}
