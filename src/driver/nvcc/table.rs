//! What nvcc's options mean to us, and to Clang when it makes the device code. An option that is not here is
//! one word. A test compares the table with nvcc's help.

/// What a command makes. Of several, nvcc stops at the first in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Product {
    /// Nothing that holds the host's code: a listing, dependencies, a fat binary.
    Other,
    Ptx,
    Cubin,
    Object,
    DeviceLink,
    Archive,
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Makes(Product),
    /// `-dc`: an object with relocatable device code.
    Separable,
    Run,
    RunArguments,
    Output,
    OutputFolder,
    Language,
    HostCompiler,
    Library,
    OptionsFile,
    /// The command prints its jobs.
    Verbose,
    DryRun,
    /// Keeps nvcc's intermediate files.
    Keep,
    /// A list for the preprocessor. Clang gets this flag before each item: `-DA,B` becomes `-D A -D B`.
    Each(&'static str),
    /// Words for the host compiler.
    HostWords,
    AssemblerWords,
    Standard,
    /// Clang gets these flags. The value, if there is one, is joined to the last.
    Becomes(&'static [&'static str]),
    /// Stands for [`FAST_MATH`], and for approximate functions.
    FastMath,
    /// Clang gets the choice's flags if the last such option has the choice's value, as in `-ftz=true`.
    If(Choice),
    /// Clang can do without it: it changes diagnostics, tuning or the link, or names architectures, which we
    /// take from nvcc's dry run.
    Harmless,
    /// Clang has nothing like it.
    OnlyNvcc,
    /// For the host compiler, or from a newer nvcc.
    Unknown,
    Input,
}

use Meaning::*;
use Product::*;

/// A value of an option, and the flags that Clang gets for it.
pub type Choice = (&'static str, &'static [&'static str]);

const FLUSH: Choice = ("true", &["-fgpu-flush-denormals-to-zero"]);
const APPROXIMATE_SQRT: Choice = ("false", &["-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=0"]);
/// What `-use_fast_math` implies. An explicit `-ftz` or `-prec-sqrt` wins, wherever it stands.
pub const FAST_MATH: [Choice; 2] = [FLUSH, APPROXIMATE_SQRT];
/// This defines `CUDA_API_PER_THREAD_DEFAULT_STREAM`, which by itself would leave Clang's `<<<>>>` in the
/// legacy stream. Clang's driver passes the flag on only for HIP.
pub const PER_THREAD: &[&str] = &["-Xclang", "-fgpu-default-stream=per-thread"];

/// Options without a value. Each is written `--long/-short`.
const FLAGS: &[(Meaning, &str)] = &[
    (Makes(Other), "--preprocess/-E --generate-dependencies/-M --generate-nonsystem-dependencies/-MM --cuda/-cuda
        --clean-targets/-clean --help/-h --version/-V --list-gpu-code/-code-ls
        --list-gpu-arch/-arch-ls --fatbin/-fatbin --optix-ir/-optix-ir --ltoir/-ltoir
        --fdevice-syntax-only/-fdevice-syntax-only"),
    (Makes(Ptx), "--ptx/-ptx"),
    (Makes(Cubin), "--cubin/-cubin"),
    (Makes(Object), "--compile/-c --device-w/-dw"),
    (Makes(DeviceLink), "--device-link/-dlink"),
    (Makes(Archive), "--lib/-lib"),
    (Makes(Program), "--link/-link"),
    (Separable, "--device-c/-dc"),
    (Run, "--run/-run"),
    (Verbose, "--verbose/-v --verbose2/-v2"),
    (DryRun, "--dryrun/-dryrun"),
    (Keep, "--keep/-keep --save-temps/-save-temps"),
    (Becomes(&["-MD"]), "--generate-dependencies-with-compile/-MD"),
    (Becomes(&["-MMD"]), "--generate-nonsystem-dependencies-with-compile/-MMD"),
    (Becomes(&["-MP"]), "--generate-dependency-targets/-MP"),
    (Becomes(&["-Xarch_host", "-pg"]), "--profile/-pg"),
    (Becomes(&["-Xarch_host", "-g"]), "--debug/-g"),
    (Becomes(&["-Xarch_device", "-g", "--cuda-noopt-device-debug"]), "--device-debug/-G"),
    (Becomes(&["-Xarch_device", "-gline-tables-only"]), "--generate-line-info/-lineinfo"),
    (Becomes(&["-fno-exceptions"]), "--no-exceptions/-noeh"),
    (FastMath, "--use_fast_math/-use_fast_math"),
    (Becomes(&["-w"]), "--disable-warnings/-w"),
    (Becomes(&["-Wno-deprecated-declarations"]), "--Wno-deprecated-declarations/-Wno-deprecated-declarations"),
    (Becomes(&["-Xcuda-ptxas", "-v"]), "--resource-usage/-res-usage"),
    (Harmless, "--objdir-as-tempdir/-objtemp --allow-unsupported-compiler/-allow-unsupported-compiler
        --shared/-shared --m64/-m64 --no-host-device-initializer-list/-nohdinitlist
        --no-host-device-move-forward/-nohdmoveforward --expt-relaxed-constexpr/-expt-relaxed-constexpr
        --extended-lambda/-extended-lambda --expt-extended-lambda/-expt-extended-lambda
        --forward-unknown-to-host-compiler/-forward-unknown-to-host-compiler
        --forward-unknown-to-host-linker/-forward-unknown-to-host-linker
        --forward-unknown-opts/-forward-unknown-opts --no-device-link/-nodlink --restrict/-restrict
        --extra-device-vectorization/-extra-device-vectorization --source-in-ptx/-src-in-ptx
        --Wreorder/-Wreorder --Wdefault-stream-launch/-Wdefault-stream-launch --no-compress/-no-compress
        --Wmissing-launch-bounds/-Wmissing-launch-bounds --Wext-lambda-captures-this/-Wext-lambda-captures-this
        --Wno-deprecated-gpu-targets/-Wno-deprecated-gpu-targets --display-error-number/-err-no
        --no-display-error-number/-no-err-no --augment-host-linker-script/-aug-hls --jobserver/-jobserver
        --host-relocatable-link/-r --relocatable-link/-r --dont-use-profile/-noprof --no-align-double
        --use-local-env/-use-local-env --force-cl-env-setup/-force-cl-env-setup
        --skip-ptx-semantics-check/-skip-ptx-semantics-check"),
    (OnlyNvcc, "--dlink-time-opt/-dlto --lto/-lto --gen-opt-lto/-gen-opt-lto --extensible-whole-program/-ewp
        --keep-device-functions/-keep-device-functions --compile-as-tools-patch/-astoolspatch
        --relocatable-ptx/-reloc-ptx"),
];

/// Options whose value follows `=` or is the next word.
const VALUED: &[(Meaning, &str)] = &[
    (Output, "--output-file/-o"),
    (OutputFolder, "--output-directory/-odir"),
    (Language, "--x/-x"),
    (HostCompiler, "--compiler-bindir/-ccbin"),
    (Library, "--library/-l"),
    (OptionsFile, "--options-file/-optf"),
    (RunArguments, "--run-args/-run-args"),
    (Each("-include"), "--pre-include/-include"),
    (Each("-D"), "--define-macro/-D"),
    (Each("-U"), "--undefine-macro/-U"),
    (Each("-I"), "--include-path/-I"),
    (Each("-isystem"), "--system-include/-isystem"),
    (HostWords, "--compiler-options/-Xcompiler"),
    (AssemblerWords, "--ptxas-options/-Xptxas"),
    (Standard, "--std/-std"),
    (Becomes(&["-MF"]), "--dependency-output/-MF"),
    (Becomes(&["-MT"]), "--dependency-target-name/-MT"),
    (Becomes(&["-Xarch_host", "-O"]), "--optimize/-O"),
    (Becomes(&["-ftemplate-depth="]), "--ftemplate-depth/-ftemplate-depth"),
    (Becomes(&["-Xcuda-ptxas", "--maxrregcount="]), "--maxrregcount/-maxrregcount"),
    (If(("true", &["-fgpu-rdc"])), "--relocatable-device-code/-rdc"),
    (If(FLUSH), "--ftz/-ftz"),
    (If(APPROXIMATE_SQRT), "--prec-sqrt/-prec-sqrt"),
    (If(("false", &["-Xarch_device", "-ffp-contract=off", "-Xcuda-ptxas", "--fmad=false"])), "--fmad/-fmad"),
    (If(("per-thread", PER_THREAD)), "--default-stream/-default-stream"),
    (
        Harmless,
        "--library-path/-L --archiver-binary/-arbin --cudart/-cudart --cudadevrt/-cudadevrt
        --libdevice-directory/-ldir --target-directory/-target-dir --optimization-info/-opt-info
        --Ofast-compile/-Ofc --dopt/-dopt --ftemplate-backtrace-limit/-ftemplate-backtrace-limit --machine/-m
        --linker-options/-Xlinker --archive-options/-Xarchive --nvlink-options/-Xnvlink --threads/-t
        --fatbin-options/-Xfatbin --cudafe-options/-Xcudafe --cicc-options/-Xcicc
        --static-global-template-stub/-static-global-template-stub --split-compile/-split-compile
        --device-entity-has-hidden-visibility/-device-entity-has-hidden-visibility
        --split-compile-extended/-split-compile-extended --fdevice-time-trace/-fdevice-time-trace
        --keep-dir/-keep-dir --time/-time --input-drive-prefix/-idp --dependency-drive-prefix/-ddp
        --drive-prefix/-dp --gpu-architecture/-arch --gpu-code/-code --generate-code/-gencode
        --prec-div/-prec-div --Werror/-Werror --diag-error/-diag-error --diag-suppress/-diag-suppress
        --diag-warn/-diag-warn --host-linker-script/-hls --brief-diagnostics/-brief-diag
        --jump-table-density/-jtd --compress-mode/-compress-mode --frandom-seed/-frandom-seed
        --qpp-config/-qpp-config",
    ),
    (
        OnlyNvcc,
        "--entries/-e --device-stack-protector/-device-stack-protector --fdevice-sanitize/-fdevice-sanitize",
    ),
];

/// The short options whose value may also follow at once.
const JOINED: &[&str] = &["-D", "-U", "-I", "-L", "-l", "-O", "-t"];

fn find(rows: &[(Meaning, &str)], name: &[u8]) -> Option<Meaning> {
    let has_name = |names: &str| names.split([' ', '\n', '/']).any(|own| own.as_bytes() == name);
    rows.iter().find(|row| has_name(row.1)).map(|row| row.0)
}

/// Where an option's value is.
#[derive(Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Absent,
    Joined(&'a [u8]),
    Next,
}

/// `word` starts with a dash.
pub fn read(word: &[u8]) -> (Meaning, Value<'_>) {
    let after_equals = || {
        let at = word.iter().position(|&byte| byte == b'=')?;
        Some((find(VALUED, &word[..at])?, Value::Joined(&word[at + 1..])))
    };
    let at_once = || {
        let name = JOINED.iter().map(|name| name.as_bytes()).find(|name| word.starts_with(name))?;
        Some((find(VALUED, name)?, Value::Joined(&word[name.len()..])))
    };
    (find(FLAGS, word).map(|meaning| (meaning, Value::Absent)))
        .or_else(|| Some((find(VALUED, word)?, Value::Next)))
        .or_else(after_equals)
        .or_else(at_once)
        .unwrap_or((Unknown, Value::Absent))
}
