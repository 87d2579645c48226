fn main() -> std::process::ExitCode {
    typeart::driver::companion::scanner()
}
