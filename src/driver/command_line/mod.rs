//! What a Clang command line asks for. The arguments keep their bytes and their order.

pub(super) mod table;

use crate::driver::response_file::{Contents, Expansion};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use table::{Meaning, Phase};
use typeart_layout::gpu::Vendor;
use typeart_layout::target;
use typeart_options::Setting;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Host,
    Device,
    /// A processor or system that the runtime does not support, as the user named it.
    Foreign(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Dynamic,
    Static,
}

/// Whether an input is MLIR. `language` is that of the last `-x`.
pub fn is_mlir(language: Option<&str>, input: &OsStr) -> bool {
    let extension = Path::new(input).extension().unwrap_or_default();
    // The extension wins, since CMake passes `-x c` for any file that it is told to give to the C compiler.
    language == Some("mlir") || extension == "mlir" || extension == "mlirbc"
}

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// What Clang is to get. Response files stay as they are, unless we have to take flags out.
    pub arguments: Vec<OsString>,
    /// As `arguments`, with every response file expanded.
    pub words: Vec<OsString>,
    /// The `--typeart-*` flags, which are in neither list.
    pub flags: Vec<Setting>,
    pub inputs: Vec<OsString>,
    /// The positions in `words` of the inputs that no `-x` applies to, in rising order.
    pub inputs_without_language: Vec<usize>,
    /// Some input is CUDA or HIP, or device code is linked.
    pub offload: Option<Vendor>,
    /// Some input goes through the preprocessor or the compiler.
    pub has_source: bool,
    /// Some input is MLIR. The arguments then have no response files.
    pub has_mlir: bool,
    pub has_run_path: bool,
    /// `-fpass-plugin=` names our pass already, from `typeart config` or from a wrapper further up.
    pub has_our_plugins: bool,
    /// The expanded arguments up to `--`, and the inputs after it.
    around_dashes: Option<(Vec<OsString>, Vec<OsString>)>,
    phase: Phase,
    language: Option<String>,
    triple: Option<String>,
    width: Option<String>,
    other_abi: Option<String>,
    has_code: bool,
    has_header: bool,
    has_link_input: bool,
    has_header_units: bool,
    /// No flag can be added: this is `clang -cc1`, or the last option lacks its value and would take ours.
    takes_no_more_flags: bool,
    is_relocatable: bool,
    is_shared: bool,
    is_static: bool,
    /// `-Wl,-Bstatic` is in force. If it still is at the end of the line, the C library is linked statically.
    takes_archives: bool,
    /// What `-Wl,--push-state` has saved of `takes_archives`.
    pushed_states: Vec<bool>,
    omits_libc: bool,
    names_libc: bool,
    names_mpi: bool,
}

impl CommandLine {
    pub(super) fn read(
        arguments: Vec<OsString>,
        read_file: impl Fn(&Path) -> Option<Contents>,
    ) -> Result<Self> {
        let expansion = Expansion::of(&arguments, &read_file)?;
        let mut line = Self::default();
        let mut kept = Vec::new();
        let mut words = expansion.words.into_iter();
        while let Some(word) = words.next() {
            if let Some(flag) = Setting::from_flag(&word) {
                line.flags.push(flag?);
            } else if word == "--" {
                let inputs: Vec<_> = words.by_ref().collect();
                inputs.iter().for_each(|input| line.note_input(input));
                line.around_dashes = Some((kept.clone(), inputs.clone()));
                kept.extend([word].into_iter().chain(inputs));
            } else if word.len() > 1 && word.as_bytes().starts_with(b"-") {
                line.takes_no_more_flags |= kept.is_empty() && word.as_bytes().starts_with(b"-cc1");
                let option = table::read(word.as_bytes());
                let values: Vec<_> = words.by_ref().take(option.values).collect();
                line.takes_no_more_flags |= values.len() < option.values;
                let value = values.first().map_or(option.joined, |value| value.as_bytes());
                line.note_option(option.meaning, &word, &String::from_utf8_lossy(value));
                kept.extend([word].into_iter().chain(values));
            } else {
                line.note_input(&word);
                line.inputs_without_language.extend(line.language.is_none().then_some(kept.len()));
                kept.push(word);
            }
        }
        let is_intact = line.flags.is_empty() && !expansion.is_consumed && !line.has_mlir;
        line.arguments = if is_intact { arguments } else { kept.clone() };
        line.words = kept;
        Ok(line)
    }

    fn note_option(&mut self, meaning: Meaning, word: &OsStr, value: &str) {
        match meaning {
            Meaning::Stop(phase) => self.phase = self.phase.min(phase),
            Meaning::Language => self.language = (value != "none").then(|| value.into()),
            Meaning::Target => self.triple = Some(value.into()),
            Meaning::Width => self.width = Some(word.to_string_lossy().into()),
            Meaning::OtherAbi => self.other_abi = Some(word.to_string_lossy().into()),
            Meaning::Library => self.note_linker_word(&format!("-l{value}")),
            Meaning::LinkerList => value.split(',').for_each(|word| self.note_linker_word(word)),
            Meaning::LinkerWord => self.note_linker_word(value),
            Meaning::LinkerInput => self.has_link_input = true,
            Meaning::RunPath => self.note_linker_word("-rpath"),
            Meaning::Relocatable => self.is_relocatable = true,
            Meaning::Shared => self.is_shared = true,
            Meaning::Static => self.is_static = true,
            Meaning::NoLibc => self.omits_libc = true,
            Meaning::HeaderUnits => self.has_header_units = true,
            Meaning::PassPlugin => self.has_our_plugins |= crate::driver::install::is_pass(value),
            Meaning::DeviceLink(vendor) => self.offload = self.offload.or(Some(vendor)),
            Meaning::Other => {}
        }
    }

    fn note_linker_word(&mut self, word: &str) {
        self.has_link_input = true;
        let file = word.rsplit(['/', ':']).next().unwrap_or(word);
        self.names_mpi |= word.starts_with("-lmpi") || (file.starts_with("libmpi") && file.ends_with(".a"));
        // GNU ld takes a long option with one dash or two.
        let option = word.strip_prefix('-').map_or("", |name| name.trim_start_matches('-'));
        match option.split('=').next() {
            Some("r" | "i" | "Ur" | "relocatable") => self.is_relocatable = true,
            Some("shared" | "Bshareable") => self.is_shared = true,
            Some("static" | "Bstatic" | "dn" | "non_shared") => self.takes_archives = true,
            Some("Bdynamic" | "dy" | "call_shared") => self.takes_archives = false,
            Some("push-state") => self.pushed_states.push(self.takes_archives),
            Some("pop-state") => self.takes_archives = self.pushed_states.pop().unwrap_or_default(),
            Some("rpath" | "R") => self.has_run_path = true,
            Some("lc") => self.names_libc = true,
            _ => self.names_libc |= ["libc.a", "libc.so"].iter().any(|libc| Path::new(word).ends_with(libc)),
        }
    }

    fn note_input(&mut self, input: &OsStr) {
        if input.is_empty() {
            return;
        }
        self.inputs.push(input.into());
        let name = input.to_string_lossy();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_versioned_library = name.contains(".so.") && extension.parse::<u32>().is_ok();
        self.has_mlir |= is_mlir(self.language.as_deref(), input);
        match (self.language.as_deref(), extension) {
            (Some("cuda" | "cu" | "cuda-cpp-output"), _) | (None, "cu" | "cui") => {
                self.offload = Some(Vendor::Cuda)
            }
            (Some("hip" | "hip-cpp-output"), _) | (None, "hip" | "hipi") => self.offload = Some(Vendor::Hip),
            _ => {}
        }
        match (self.language.as_deref(), extension) {
            (Some(language), _) if language.contains("-header") => self.has_header = true,
            (None, "h" | "H" | "hh" | "hpp" | "hxx" | "iih") => self.has_header = true,
            (Some("assembler" | "assembler-with-cpp"), _) | (None, "s" | "S") => self.has_link_input = true,
            (None, _) if is_versioned_library || matches!(extension, "o" | "a" | "so" | "lo" | "obj") => {
                return self.note_linker_word(&name);
            }
            _ => self.has_code = true,
        }
        self.has_source = true;
    }

    /// What follows `prefix` in the last word that has it.
    pub fn value_of(&self, prefix: &str) -> Option<OsString> {
        let rest = self.words.iter().rev().find_map(|word| word.as_bytes().strip_prefix(prefix.as_bytes()));
        rest.map(|rest| OsStr::from_bytes(rest).into())
    }

    /// False for a query such as `-v`, which one more linker flag would turn into a link.
    pub fn has_work(&self) -> bool {
        (self.has_source || self.has_link_input) && !self.takes_no_more_flags
    }

    pub fn parses_source(&self) -> bool {
        (self.has_code || self.has_header) && self.phase > Phase::Preprocess
    }

    /// As with `-E`, and unlike `-M`.
    pub fn prints_source(&self) -> bool {
        self.phase == Phase::Preprocess && self.arguments.iter().any(|word| word == "-E")
    }

    pub fn generates_code(&self) -> bool {
        self.has_code && self.phase >= Phase::Compile
    }

    /// `None` unless a program or a shared library is made.
    pub fn linkage(&self) -> Option<Linkage> {
        let has_input = self.has_link_input || self.has_code && !self.has_header_units;
        let is_static = self.is_static || self.takes_archives && !self.omits_libc;
        let linkage = if is_static && !self.is_shared { Linkage::Static } else { Linkage::Dynamic };
        (has_input && self.phase == Phase::Link && !self.is_relocatable).then_some(linkage)
    }

    /// Whether this links a program with an MPI library, which may be a static one.
    pub fn may_embed_mpi(&self) -> bool {
        self.names_mpi && !self.is_shared
    }

    /// Whether this links a program with no C library. A shared library gets one from the program that loads
    /// it, and libtool links every C++ library with `-nostdlib`.
    pub fn is_freestanding(&self) -> bool {
        self.linkage().is_some() && self.omits_libc && !self.names_libc && !self.is_shared
    }

    /// Without `--target`, Clang is taken to compile for this machine.
    pub fn target(&self) -> Target {
        let triple = self.triple.as_deref().unwrap_or("x86_64-linux-gnu");
        if ["spir", "nvptx", "amdgcn"].iter().any(|device| triple.starts_with(device)) {
            return Target::Device;
        }
        match self.other_abi.as_ref().or(self.width.as_ref()) {
            Some(flag) if flag != "-m64" => Target::Foreign(flag.clone()),
            _ if target::is_supported(triple) => Target::Host,
            _ => Target::Foreign(triple.into()),
        }
    }

    /// The arguments without `--`, after which Clang would take the flags that we append for inputs.
    pub fn without_double_dash(self) -> Vec<OsString> {
        let Some((options, inputs)) = self.around_dashes else { return self.arguments };
        let as_file = |input: OsString| match input.as_bytes() {
            [b'-', _, ..] => Path::new(".").join(input).into(),
            _ => input,
        };
        options.into_iter().chain(inputs.into_iter().map(as_file)).collect()
    }
}
