//! Which targets the runtime is for. The driver and the pass both ask here: if they disagreed, a build would
//! link the runtime, instrument nothing and give no warning.

/// LLVM's names for x86-64.
const ARCHITECTURES: &[&str] = &["x86_64", "amd64", "x86_64h"];
/// The environments that mean glibc. SUSE's and Red Hat's triples have none at all, which means glibc too.
const GLIBC: &[&str] = &["gnu", "unknown", "none", "elf"];
/// Clang takes these for the environment even in the vendor's place: `x86_64-musl-linux` is musl.
const OTHER_ENVIRONMENTS: &[&str] = &["android", "gnux32", "llvm", "mlibc", "musl", "ohos"];

/// Whether a triple is for x86-64 Linux with glibc. It may be as a user writes it (`amd64-linux-gnu`), or as
/// Clang puts it into a module (`amd64-unknown-linux-gnu`).
pub fn is_supported(triple: &str) -> bool {
    let parts: Vec<_> = triple.split('-').collect();
    let Some(system) = parts.iter().position(|part| without_version(part) == "linux") else { return false };
    let is_other = |part: &&str| OTHER_ENVIRONMENTS.iter().any(|name| part.starts_with(name));
    ARCHITECTURES.contains(&parts[0])
        && !parts[..system].iter().any(is_other)
        && parts[system + 1..].iter().all(|part| GLIBC.contains(&without_version(part)))
}

/// `gnu` for `gnu2.17`.
fn without_version(part: &str) -> &str {
    part.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::is_supported;

    /// As a user writes it, as Clang 22 puts it into the module, and whether the runtime is for it.
    const TRIPLES: &[(&str, &str, bool)] = &[
        ("x86_64-linux-gnu", "x86_64-unknown-linux-gnu", true),
        ("x86_64--linux-gnu", "x86_64-unknown-linux-gnu", true),
        ("x86_64-gnu-linux", "x86_64-unknown-linux-gnu", true),
        ("x86_64-linux", "x86_64-unknown-linux", true),
        ("x86_64-pc-linux", "x86_64-pc-linux", true),
        ("x86_64-suse-linux", "x86_64-suse-linux", true),
        ("x86_64-redhat-linux", "x86_64-redhat-linux", true),
        ("x86_64-conda-linux-gnu", "x86_64-conda-linux-gnu", true),
        ("amd64-linux-gnu", "amd64-unknown-linux-gnu", true),
        ("x86_64h-linux-gnu", "x86_64h-unknown-linux-gnu", true),
        ("x86_64-linux-gnu2.17", "x86_64-unknown-linux-gnu2.17", true),
        ("x86_64-linux6.1-gnu", "x86_64-unknown-linux6.1-gnu", true),
        ("x86_64-linux-elf", "x86_64-unknown-linux-elf", true),
        ("x86_64-linux-musl", "x86_64-unknown-linux-musl", false),
        ("x86_64-musl-linux", "x86_64-unknown-linux-musl", false),
        ("x86_64-alpine-linux-musl", "x86_64-alpine-linux-musl", false),
        ("x86_64-linux-android24", "x86_64-unknown-linux-android24", false),
        ("x86_64-linux-gnux32", "x86_64-unknown-linux-gnux32", false),
        ("x86_64-linux-ohos", "x86_64-unknown-linux-ohos", false),
        ("x86_64-pc-linux-llvm", "x86_64-pc-linux-llvm", false),
        ("x86_64-pc-kfreebsd-gnu", "x86_64-pc-kfreebsd-gnu", false),
        ("x86_64-w64-windows-gnu", "x86_64-w64-windows-gnu", false),
        ("x86_64", "x86_64", false),
        ("i686-linux-gnu", "i686-unknown-linux-gnu", false),
        ("aarch64-redhat-linux", "aarch64-redhat-linux", false),
        ("nvptx64-nvidia-cuda", "nvptx64-nvidia-cuda", false),
        ("", "", false),
    ];

    #[test]
    fn both_spellings_of_a_triple_get_the_right_answer() {
        for &(written, normalised, expected) in TRIPLES {
            assert_eq!((is_supported(written), is_supported(normalised)), (expected, expected), "{written}");
        }
    }
}
