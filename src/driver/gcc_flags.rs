//! The flags of GCC that LLVM's compilers refuse, and that a program does as well without: they tune GCC's own passes,
//! or shape its diagnostics and debug information. A flag that changes a result or the ABI is not here, and stays an error.

use std::ffi::OsStr;

/// Each also stands for its `no-` form and for any `=VALUE`. A `*` matches any end.
const HARMLESS: &str = "
    -faggressive-loop-optimizations -fallocation-dce -fallow-store-data-races -fauto-inc-dec -fbit-tests
    -fbranch-probabilities -fcaller-saves -fcode-hoisting -fcombine-stack-adjustments -fcompare-elim -fconserve-stack
    -fcprop-registers -fcrossjumping -fcse-* -fdce -fdeclone-ctor-dtor -fdelayed-branch -fdelete-dead-exceptions -fdse
    -fdevirtualize* -fearly-inlining -fexpensive-optimizations -ffold-simple-inlines -fforward-propagate -ffunction-cse
    -fgcse* -fgraphite* -fguess-branch-probability -fharden-* -fhoist-adjacent-loads -fif-conversion* -findirect-inlining
    -finline-atomics -finline-functions-called-once -finline-limit* -finline-small-functions -fipa-* -fira-*
    -fisolate-erroneous-* -fivopts -flifetime-dse -flimit-function-alignment -flive-range-shrinkage -floop-block
    -floop-nest-optimize -floop-parallelize-all -floop-strip-mine -floop-unroll-and-jam -flra-remat -flto-partition
    -fmodulo-sched* -fmove-loop-* -fnothrow-opt -foptimize-strlen -fpartial-inlining -fpeel-loops -fpeephole*
    -fpredictive-commoning -fprefetch-loop-arrays -fprintf-return-value -frename-registers -freorder-* -frerun-*
    -fsched* -fsection-anchors -fsel-sched-* -fselective-scheduling* -fshrink-wrap* -fsimd-cost-model -fsplit-ivs-*
    -fsplit-loops -fsplit-paths -fsplit-wide-types* -fssa-* -fstack-reuse -fstdarg-opt -fstore-merging -fstrength-reduce
    -fthread-jumps -ftoplevel-reorder -ftracer -ftree-* -funconstrained-commons -funroll-all-loops
    -funroll-completely-* -funswitch-loops -fuse-linker-plugin -fvariable-expansion-in-unroller -fvect-cost-model
    -fversion-loops-for-strides -fvpt -fweb
    -maccumulate-outgoing-args -mavx256-split-unaligned-* -mbranch-cost -minline-stringops-dynamically -mmemcpy-strategy
    -mmemset-strategy -mmove-max -mprefer-avx128 -mpush-args -mstore-max -mstringop-strategy -mstv -mtune-ctrl
    -fgnu-unique -fcanonical-system-headers -fconcepts-diagnostics-depth -fconstexpr-cache-depth -fconstexpr-loop-limit
    -fconstexpr-ops-limit -fext-numeric-literals -fmax-include-depth -fpch-deps -fworking-directory
    -fanalyzer* -fcallgraph-info -fdiagnostics-column-* -fdiagnostics-path-* -fdiagnostics-plain-output
    -fdiagnostics-show-caret -fdiagnostics-show-labels -fdiagnostics-urls -fdump-* -fopt-info* -foptional-diags
    -fpretty-templates -ftrack-macro-expansion
    -femit-struct-debug-* -fvar-tracking* -gas-loc-support -gas-locview-support -ginline-points -gstatement-frontiers
    -gvariable-location-views";
/// LLVM's compilers have these too.
const SHARED: &str = "-ftree-vectorize -ftree-slp-vectorize";

/// Whether `word` is one of `patterns`, which are written as those of [`HARMLESS`].
pub fn matches(patterns: &str, word: &OsStr) -> bool {
    let Some((family, rest)) = word.to_str().and_then(|word| word.split_at_checked(2)) else { return false };
    let name = rest.strip_prefix("no-").unwrap_or(rest).split('=').next().unwrap_or_default();
    let mut patterns = patterns.split_ascii_whitespace().filter_map(|pattern| pattern.strip_prefix(family));
    patterns.any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
}

pub fn is_harmless(word: &OsStr) -> bool {
    // Version 0 is GCC's default.
    word == "-fabi-version=0" || matches(HARMLESS, word) && !matches(SHARED, word)
}

#[test]
fn only_flags_that_change_no_result_are_harmless() {
    for word in ["-fno-gnu-unique", "-fipa-pta", "-fno-tree-pre", "-fvect-cost-model=cheap", "-mno-push-args"]
    {
        assert!(is_harmless(word.as_ref()), "{word}");
    }
    for word in
        ["-fabi-version=2", "-fno-tree-vectorize", "-fdce2", "-mdce", "-fsplit-stack", "-", "é", "a.o"]
    {
        assert!(!is_harmless(word.as_ref()), "{word}");
    }
}
