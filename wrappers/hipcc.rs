use typeart::driver::{self, Language, Wrapper};

fn main() -> std::process::ExitCode {
    driver::main(Wrapper::Hip, Language::Cxx)
}
