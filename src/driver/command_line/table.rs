//! What Clang's options mean to us. Any option that is not here is one word, and passes through unread.
//! A test compares the numbers of values with Clang's own option table.

use std::collections::HashMap;
use std::sync::LazyLock;
use typeart_layout::gpu::Vendor;

/// The last step that a command runs, earliest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Preprocess,
    Parse,
    Compile,
    #[default]
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// `-E`, `-c` and the like: the command stops after this phase.
    Stop(Phase),
    Language,
    Target,
    /// The width of a pointer: `-m32`, `-m64` and the like.
    Width,
    /// A flag whose code cannot be linked with the runtime.
    OtherAbi,
    Library,
    /// Words for the linker, separated by commas.
    LinkerList,
    LinkerWord,
    /// Any other option that makes Clang link even without a file.
    LinkerInput,
    RunPath,
    Relocatable,
    Shared,
    Static,
    NoLibc,
    /// The inputs are C++20 header units.
    HeaderUnits,
    PassPlugin,
    /// A link of relocatable device code.
    DeviceLink(Vendor),
    Other,
}

use Meaning::*;

const FLAGS: &[(Meaning, &str)] = &[
    (Stop(Phase::Preprocess), "-E --preprocess -M --dependencies -MM --user-dependencies --driver-mode=cpp"),
    (
        Stop(Phase::Parse),
        "-fsyntax-only --precompile --analyze -emit-ast -extract-api -module-file-info -verify-pch",
    ),
    (Stop(Phase::Parse), "-rewrite-objc -rewrite-legacy-objc -emit-interface-stubs -emit-cir"),
    (
        Stop(Phase::Compile),
        "-c --compile -S --assemble --emit-static-lib --cuda-device-only --offload-device-only",
    ),
    (DeviceLink(Vendor::Cuda), "--offload-link"),
    (DeviceLink(Vendor::Hip), "--hip-link"),
    (Width, "-m16 -m32 -mx32 -m64"),
    (OtherAbi, "-femulated-tls"),
    (LinkerInput, "--no-undefined"),
    (Relocatable, "-r"),
    (Shared, "-shared --shared"),
    (Static, "-static --static -static-pie"),
    (NoLibc, "-nostdlib --no-standard-libraries -nodefaultlibs -nolibc"),
    (HeaderUnits, "-fmodule-header -fmodule-header=user -fmodule-header=system"),
];

/// Options whose value is the next word.
const SEPARATE: &[(Meaning, &str)] = &[
    (Language, "-x --language"),
    (Target, "-target"),
    (Library, "-l"),
    (LinkerWord, "-Xlinker --for-linker"),
    (LinkerInput, "-b -e -z -filelist -framework"),
    (RunPath, "-rpath"),
    (
        Other,
        "-A -B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -V -o -u
        -Xanalyzer -Xassembler -Xclang -Xclangas -Xcuda-fatbinary -Xcuda-ptxas -Xopenmp-target -Xpreprocessor
        -Xmicrosoft-visualc-tools-root -Xmicrosoft-visualc-tools-version -Xmicrosoft-windows-sdk-root
        -Xmicrosoft-windows-sdk-version -Xmicrosoft-windows-sys-root -Zlinker-input -mllvm -mmlir
        -cxx-isystem -iapinotes-modules -idirafter -iframework -iframeworkwithsysroot -imacros -imultilib
        -include -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix
        -iwithprefixbefore -iwithsysroot -stdlib++-isystem -vfsoverlay
        -ccc-gcc-name -ccc-install-dir -dependency-dot -dependency-file -dumpdir -fdebug-compilation-dir
        -fexperimental-openacc-macro-override -fmodule-implementation-of -fmodules-user-build-path
        -fnew-alignment -ftrapv-handler -gen-cdb-fragment-path -hlsl-entry -interface-stub-version= -meabi
        -module-dependency-dir -mthread-model -object-file-name -resource-dir -serialize-diagnostics -specs
        -validator-version -working-directory
        --CLASSPATH --analyzer-output --assert --bootclasspath --classpath --config --define-macro
        --dyld-prefix --encoding --extdirs --force-link --imacros --include --include-directory
        --include-directory-after --include-prefix --include-with-prefix --include-with-prefix-after
        --include-with-prefix-before --library-directory --mhwdiv --no-system-header-prefix --output
        --output-class-directory --param --prefix --print-file-name --print-prog-name --resource --rtlib
        --serialize-diagnostics --specs --std --stdlib --sysroot --system-header-prefix --undefine-macro
        --vfsoverlay
        -alias_list -allowable_client -arch -arch_only -bundle_loader -client_name -compatibility_version
        -current_version -darwin-target-variant -darwin-target-variant-triple -dsym-dir -dylib_file
        -dylinker_install_name -exported_symbols_list -force_load -image_base -init -install_name
        -lazy_framework -lazy_library -multiply_defined -multiply_defined_unused -pagezero_size
        -read_only_relocs -reexport_framework -reexport_library -seg1addr -seg_addr_table
        -seg_addr_table_filename -segs_read_only_addr -segs_read_write_addr -sub_library -sub_umbrella
        -umbrella -undefined -unexported_symbols_list -weak_framework -weak_library -weak_reference_mismatches",
    ),
    // Flang's.
    (Other, "-J -Xflang -fintrinsic-modules-path -module-dir"),
];

/// Options with several values, by their number.
const SEVERAL: &[(usize, &str)] =
    &[(2, "-sectobjectsymbols -segaddr"), (3, "-sectalign -sectcreate -sectorder -segcreate -segprot")];

/// Options whose value is the rest of the word, and how many more words they take.
const JOINED: &[(Meaning, &str, usize)] = &[
    (Language, "-x", 0),
    (Language, "--language=", 0),
    (Target, "--target=", 0),
    (Library, "-l", 0),
    (LinkerList, "-Wl,", 0),
    (LinkerWord, "--for-linker=", 0),
    (PassPlugin, "-fpass-plugin=", 0),
    (Other, "-Xarch_", 1),
    (Other, "-Xoffload-linker", 1),
    (Other, "-Xopenmp-target=", 1),
];

#[derive(Debug)]
pub struct ParsedOption<'a> {
    pub meaning: Meaning,
    /// The value within the word itself.
    pub joined: &'a [u8],
    /// How many of the next words belong to the option.
    pub values: usize,
}

pub fn read(option: &[u8]) -> ParsedOption<'_> {
    static WHOLE_WORDS: LazyLock<HashMap<&[u8], (Meaning, usize)>> = LazyLock::new(|| {
        let rows = (FLAGS.iter().map(|&(meaning, names)| (names, (meaning, 0))))
            .chain(SEPARATE.iter().map(|&(meaning, names)| (names, (meaning, 1))))
            .chain(SEVERAL.iter().map(|&(values, names)| (names, (Other, values))));
        rows.flat_map(|(names, row)| names.split_ascii_whitespace().map(move |name| (name.as_bytes(), row)))
            .collect()
    });
    if let Some(&(meaning, values)) = WHOLE_WORDS.get(option) {
        return ParsedOption { meaning, joined: &[], values };
    }
    let joined = JOINED.iter().find_map(|&(meaning, start, values)| {
        Some(ParsedOption { meaning, joined: option.strip_prefix(start.as_bytes())?, values })
    });
    joined.unwrap_or(ParsedOption { meaning: Other, joined: &[], values: 0 })
}
