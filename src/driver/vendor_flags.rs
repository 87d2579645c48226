//! The flags that CMake writes for other compilers, such as those of Intel, Cray and NVIDIA, as LLVM spells them. A launcher gets
//! these, since CMake has identified the compiler that the launcher replaces.

use crate::driver::kind::Language;
use std::ffi::OsString;

/// Each row has the vendors' spellings, of one word or two, and then LLVM's if it needs one.
type Row = (&'static [&'static str], Option<&'static str>);

const ANY_LANGUAGE: &[Row] = &[
    (&["-qopenmp", "-fiopenmp", "-mp", "-h omp", "-homp"], Some("-fopenmp")),
    (&["-qopenmp-simd", "-fiopenmp-simd"], Some("-fopenmp-simd")),
    (&["-xHost", "-xHOST", "-xhost"], Some("-march=native")),
    (&["-h PIC"], Some("-fPIC")),
    (&["-gopt"], Some("-g")),
    (&["-fast", "-traceback"], None),
];
const FORTRAN: &[Row] = &[
    (&["-module"], Some("-module-dir")),
    (&["-fpp", "-eT", "-eZ", "-Mpreprocess"], Some("-cpp")),
    (&["-nofpp", "-dT", "-dZ"], Some("-nocpp")),
    (&["-free", "-f free", "-Mfreeform"], Some("-ffree-form")),
    (&["-fixed", "-f fixed", "-Mnofreeform"], Some("-ffixed-form")),
    (&["-Mbounds"], Some("-fbounds-check")),
    (&["-em", "-ef", "-nofor-main", "-fpreprocessed"], None),
];

/// The words in LLVM's spelling.
pub fn translate(mut words: &[OsString], language: Language) -> Vec<OsString> {
    let rows = || ANY_LANGUAGE.iter().chain(FORTRAN.iter().filter(|_| language == Language::Fortran));
    let mut translated = Vec::new();
    while let [word, ..] = words {
        let taken = |spelling: &&str| {
            let length = spelling.split(' ').count();
            words.iter().take(length).eq(spelling.split(' ')).then_some(length)
        };
        let row =
            rows().find_map(|(theirs, ours)| Some((theirs.iter().find_map(taken)?, ours.map(Into::into))));
        let (length, word) = row.unwrap_or_else(|| (1, Some(word.clone())));
        translated.extend(word);
        words = &words[length..];
    }
    translated
}

#[test]
fn only_whole_spellings_of_the_language_are_translated() {
    let of = |line: &str, language| {
        translate(&Vec::from_iter(line.split(' ').map(OsString::from)), language).join(" ".as_ref())
    };
    assert_eq!(
        of("-em -f free -module m -h omp a.f", Language::Fortran),
        "-ffree-form -module-dir m -fopenmp a.f"
    );
    assert_eq!(of("-em -xHost -mpopcnt -h name -h", Language::C), "-em -march=native -mpopcnt -h name -h");
}
