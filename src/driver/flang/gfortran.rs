//! A command line that was written for gfortran, in Flang's terms.

use crate::driver::command_line::table;
use crate::driver::gcc_flags::{self, matches};
use crate::driver::job::Job;
use anyhow::{Result, bail};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

// These lists are written as those of `gcc_flags`.

/// Flang does by default what these ask for, or they only tune code, permit a shortcut or shape diagnostics. The pass
/// applies the prefix maps to sites.
const NEEDLESS: &str = "
    -faggressive-function-elimination -fall-intrinsics -fallow-* -fblas-matmul-limit -fcray-pointer -fdec -fdec-*
    -fdollar-ok -fexternal-blas -ffpe-summary -ffree-line-length-* -ffrontend-* -finit-derived -finline* -fmax-*
    -fpad-source -fprotect-parens -frange-check -frecursive -ftail-call-workaround -fwhole-file
    -falign-functions -falign-jumps -falign-labels -falign-loops -fasynchronous-unwind-tables -fcf-protection -fcommon
    -fcx-fortran-rules -fcx-limited-range -fdata-sections -fdebug-prefix-map -fdiagnostics-show-option -fexceptions
    -fexcess-precision -ffile-prefix-map -ffinite-math-only -ffloat-store -ffunction-sections -fmacro-prefix-map -fmath-errno
    -fmessage-length -fopenacc-dim -foptimize-sibling-calls -fplt -frounding-math -fsemantic-interposition
    -fsignaling-nans -fstack-check -fstack-clash-protection -fstack-protector* -fstrict-aliasing -fstrict-overflow
    -ftrapping-math -funsafe-math-optimizations -funwind-tables -fvisibility -fwhole-program
    -mavx* -mbmi* -mf16c -mfma* -mfpmath -mieee-fp -mmmx -momit-leaf-frame-pointer -mpopcnt -msse* -mssse3 -mtls-dialect
    -grecord-gcc-switches -gstrict-dwarf -gz -pipe -static-libgcc -static-libgfortran -static-libquadmath -traditional*";
/// They look for the program's mistakes, or measure it. A correct program gives the same results without them.
const CHECKS: &str = "-fbacktrace -fbounds-check -fcheck -fcheck-array-temporaries -ffpe-trap -finit-character
    -finit-integer -finit-logical -finit-real -fprofile-arcs -fsanitize* -ftest-coverage -ftrapv --coverage -pg";
/// They change results or the ABI.
const REFUSED: &str =
    "-falign-commons -fcoarray -fdefault-real-10 -fdefault-real-16 -ff2c -finteger-4-integer-8 -fmodule-private
    -fpack-derived -freal-4-* -freal-8-* -frecord-marker -fsecond-underscore -fshort-enums -fsign-zero";
/// As `REFUSED`, for what gfortran does unless it is told not to.
const REFUSED_NEGATIONS: &[&str] = &["-fno-align-commons", "-fno-sign-zero"];
/// A program may rely on these.
const ZEROING: &[&str] = &[
    "-finit-local-zero",
    "-finit-real=zero",
    "-finit-integer=0",
    "-finit-logical=false",
    "-finit-character=0",
];
/// Whole words, and what Flang gets for each.
const RENAMED: &[(&str, &[&str])] = &[
    ("-Og", &["-O1"]),
    ("-Os", &["-O2"]),
    ("-Oz", &["-O2"]),
    ("-Ofast", &["-O3", "-ffast-math", "-fstack-arrays"]),
    ("-g3", &["-g"]),
    ("-ggdb", &["-g"]),
    ("-ggdb1", &["-g1"]),
    ("-ggdb2", &["-g"]),
    ("-ggdb3", &["-g"]),
    ("-falign-commons", &[]),
    ("-fautomatic", &[]),
    ("-fcoarray=none", &[]),
    ("-fcoarray=single", &[]),
    ("-frecord-marker=4", &[]),
    ("-fsign-zero", &[]),
    ("-isystem", &["-I"]),
    // With both OpenMP runtimes in a program, every thread would have the number 0.
    ("-lgomp", &["-lomp"]),
    ("-pedantic-errors", &["-pedantic"]),
];
/// How a word starts, and how it starts for Flang.
const PREFIXES: &[(&str, &str)] = &[("-isystem", "-I"), ("-mcpu=", "-mtune=")];

#[derive(Default)]
pub struct Translation {
    pub words: Vec<OsString>,
    pub dropped_checks: Vec<String>,
    /// Local variables must start as zeros.
    pub zeroes_locals: bool,
}

fn is_warning(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-W") && !word.as_bytes().contains(&b',') && word != "-Werror"
}

/// Both compilers have many warnings, and Flang lists its own nowhere. So it is asked.
pub fn foreign_warnings(flang: &Path, words: &[OsString]) -> Vec<OsString> {
    let mut warnings: Vec<_> = words.iter().filter(|word| is_warning(word)).cloned().collect();
    if warnings.iter().any(|word| word != "-Wall" && word != "-Wextra") {
        let question = ["-fc1", "-fsyntax-only", "/dev/null"].map(OsString::from);
        let answer = Job::new(flang.into(), [&question[..], &warnings].concat()).ask();
        let answer =
            answer.map(|output| String::from_utf8_lossy(&output.stderr).into_owned()).unwrap_or_default();
        warnings.retain(|word| answer.split_whitespace().any(|refused| word == refused));
    }
    warnings
}

impl Translation {
    pub fn of(words: &[OsString], foreign_warnings: &[OsString], links: bool) -> Result<Self> {
        let (mut translation, mut rest) = (Self::default(), words.iter());
        while let Some(word) = rest.next() {
            if word == "--" {
                translation.words.extend([word].into_iter().chain(rest.by_ref()).cloned());
            } else if !foreign_warnings.contains(word) {
                translation.add(word, links)?;
                translation.words.extend(rest.by_ref().take(table::read(word.as_bytes()).values).cloned());
            }
        }
        let has = |flag: &str| words.iter().any(|word| word == flag);
        let is_for_gfortran =
            words.iter().any(|word| foreign_warnings.contains(word) || is_foreign_standard(word));
        // gfortran has OpenMP 4.5 and more. Flang's default is 3.1, with which it fails on some `simd` loops.
        if is_for_gfortran && has("-fopenmp") {
            translation.words.insert(0, "-fopenmp-version=50".into());
        }
        // A build that is clean under gfortran's warnings need not be under Flang's.
        if is_for_gfortran && has("-Werror") {
            translation.words.retain(|word| word != "-Werror");
            translation.drop_check("-Werror");
        }
        Ok(translation)
    }

    fn drop_check(&mut self, flag: &str) {
        if !self.dropped_checks.iter().any(|dropped| dropped == flag) {
            self.dropped_checks.push(flag.into());
        }
    }

    fn add(&mut self, word: &OsStr, links: bool) -> Result<()> {
        let text = word.to_str().unwrap_or_default();
        let is_negated = text.starts_with("-fno-");
        let with_prefix = |&(old, new): &(&str, &str)| Some(format!("{new}{}", text.strip_prefix(old)?));
        if let Some((_, words)) = RENAMED.iter().find(|row| row.0 == text) {
            self.words.extend(words.iter().map(OsString::from));
        } else if let Some(word) = PREFIXES.iter().find_map(with_prefix) {
            self.words.push(word.into());
        } else if let Some(list) = text.strip_prefix("-Wp,") {
            self.words.extend(list.split(',').map(OsString::from));
        } else if text == "-s" {
            self.words.extend(links.then(|| "-Wl,-s".into()));
        } else if ZEROING.contains(&text) {
            self.zeroes_locals = true;
        } else if matches(CHECKS, word) || matches(REFUSED, word) && text != "-fcoarray" {
            match is_negated && !REFUSED_NEGATIONS.contains(&text) {
                true => {}
                false if matches(CHECKS, word) => self.drop_check(text),
                false => bail!("Flang has nothing like gfortran's {text}, which changes what a program does"),
            }
        } else if !(matches(NEEDLESS, word)
            || gcc_flags::is_harmless(word)
            || is_foreign_standard(word)
            || text.starts_with("-Wa,"))
        {
            self.words.push(word.into());
        }
        Ok(())
    }
}

/// gfortran keeps large local arrays off the stack unless one of these flags is given. It makes them static. The heap does as well,
/// and is safe for recursion and threads.
pub fn large_array_flags(written: &[OsString]) -> Vec<OsString> {
    const MOST_ELEMENTS: u32 = 1 << 16;
    if written.iter().any(|word| word == "-frecursive" || word == "-fopenmp" || word == "-fopenacc") {
        return Vec::new();
    }
    vec!["-mmlir".into(), format!("--fstack-array-size={MOST_ELEMENTS}").into()]
}

fn is_foreign_standard(word: &OsStr) -> bool {
    word.as_bytes().starts_with(b"-std=") && word != "-std=f2018"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(words: &str) -> Result<(String, String)> {
        let words: Vec<_> = words.split(' ').map(OsString::from).collect();
        let Translation { words, dropped_checks, .. } = Translation::of(&words, &["-Wall".into()], false)?;
        Ok((words.join(" ".as_ref()).into_string().unwrap(), dropped_checks.join(" ")))
    }

    #[test]
    fn flags_are_kept_renamed_dropped_or_refused() {
        for (words, kept, dropped) in [
            ("-Og -ggdb3 -pipe -std=legacy -ffree-line-length-none -s a.f", "-O1 -g a.f", ""),
            ("-fcheck=all -fno-backtrace -finit-real=snan -fcheck=all", "", "-fcheck=all -finit-real=snan"),
            ("-o -pipe -isystem a -isystemb -Wp,-DA,-UB -- -pipe", "-o -pipe -I a -Ib -DA -UB -- -pipe", ""),
            (
                "-Werror -std=f2018 -fno-second-underscore -fcoarray -Wl,-s",
                "-Werror -std=f2018 -fcoarray -Wl,-s",
                "",
            ),
            ("-Werror -Wall -ftree-vectorize -ftree-parallelize-loops=4", "-ftree-vectorize", "-Werror"),
        ] {
            assert_eq!(translated(words).unwrap(), (kept.into(), dropped.into()), "{words}");
        }
        for word in
            ["-freal-4-real-8", "-frecord-marker=8", "-fcoarray=lib", "-fno-align-commons", "-fno-sign-zero"]
        {
            assert!(translated(word).unwrap_err().to_string().contains(word));
        }
    }
}
