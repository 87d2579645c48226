use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::os::unix::ffi::OsStringExt;

fn environment<'a>(pairs: &'a [(&str, &str)]) -> impl Fn(&str) -> Option<OsString> + 'a {
    |name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into())
}

fn read(pairs: &[(&str, &str)]) -> Options {
    Options::from_env(environment(pairs)).unwrap()
}

fn flag(text: &str) -> Result<Setting, Error> {
    Setting::from_flag(text.as_ref()).unwrap()
}

#[test]
fn everything_is_tracked_by_default() {
    let options = read(&[("TYPEART_HEAP", "")]);
    assert!(options.heap && options.stack && options.global && options.check && !options.filter);
    assert_eq!((options.exit_code, options.filter_glob.as_str()), (66, "*MPI_*"));
}

#[test]
fn a_variable_beats_the_list_which_beats_a_stage_list() {
    let options = read(&[
        ("TYPEART_EXIT_CODE", "1"),
        ("TYPEART_OPTIONS", "exit-code=2;filter-glob=API_*"),
        ("TYPEART_OPTIONS_STACK", "filter;filter-glob=other"),
    ]);
    assert_eq!((options.exit_code, options.filter_glob.as_str(), options.filter), (1, "API_*", true));
}

#[test]
fn a_stage_list_has_no_say_in_the_other_stage() {
    let crossed = [("TYPEART_OPTIONS_HEAP", "heap;no-stack"), ("TYPEART_OPTIONS_STACK", "no-heap;stack")];
    assert_eq!(read(&crossed), Options::default());
    assert!(!read(&[("TYPEART_OPTIONS_HEAP", "no-heap")]).heap);
}

#[test]
fn global_follows_stack_unless_it_is_set() {
    assert!(!read(&[("TYPEART_STACK", "0")]).global);
    assert!(read(&[("TYPEART_STACK", "0"), ("TYPEART_OPTIONS", "global")]).global);
}

#[test]
fn an_untidy_list_reads_as_a_clean_one() {
    let untidy =
        read(&[("TYPEART_OPTIONS", "\u{feff}No-Heap ;;\r\n\r\n HALT_ON_ERROR = True\rreport = a=b \r")]);
    assert_eq!(untidy, read(&[("TYPEART_OPTIONS", "no-heap;halt-on-error;report=a=b")]));
    assert_eq!(untidy.report, Some("a=b".into()));
}

#[test]
fn bad_settings_are_named_and_the_rest_hold() {
    let pairs = [("TYPEART_OPTIONS", "no-stak;strict;report"), ("TYPEART_EXIT_CODE", "300")];
    let (options, errors) = Options::from_env_lenient(environment(&pairs));
    assert!(options.strict && options.exit_code == 66);
    assert_eq!(
        errors.iter().map(Error::to_string).collect::<Vec<_>>(),
        [
            "unknown option 'no-stak' in TYPEART_OPTIONS; did you mean 'no-stack'?",
            "option 'report' in TYPEART_OPTIONS must be written as report=PATH",
            "option 'exit-code' in TYPEART_EXIT_CODE must be a number from 0 to 255, not '300'",
        ]
    );
}

#[test]
fn flags_become_variables() {
    let flags = ["--typeart-heap", "--typeart-no-heap", "--typeart-allocator=b", "--typeart-allocator=c"];
    let variables = variables(&flags.map(|f| flag(f).unwrap()), environment(&[("TYPEART_ALLOCATOR", "a")]));
    assert_eq!(
        variables,
        [("TYPEART_HEAP".into(), "off".into()), ("TYPEART_ALLOCATOR".into(), "a;b;c".into())]
    );
    assert!(flag("--typeart-heap=maybe").is_err() && flag("--typeart-no-report").is_err());
}

#[test]
fn allocators_take_cxx_names() {
    let options = read(&[("TYPEART_ALLOCATOR", "ns::get; Pool<int, 4>::take:2*3, ::ns::give:1")]);
    let take = Allocator {
        alloc: "Pool<int, 4>::take".into(),
        size: vec![2, 3],
        free: Some("ns::give".into()),
        pointer: Some(1),
    };
    assert_eq!(
        options.allocator,
        [Allocator { alloc: "ns::get".into(), size: vec![], free: None, pointer: None }, take]
    );
    for bad in ["a:0", "a:", ":1", "a::1", "a:1*2*3", "a,", "a,b:1*2", "a,b,c", "a:x", "a:1:2"] {
        assert_eq!(Allocator::parse(bad), None, "{bad}");
    }
}

#[test]
fn the_last_word_on_an_allocator_holds_among_many() {
    let list: String = (0..200_000).map(|number| format!("f{number};")).collect();
    let options = read(&[("TYPEART_OPTIONS", "allocator=f1:1"), ("TYPEART_ALLOCATOR", &(list + "f0:2"))]);
    let [first, .., last] = &options.allocator[..] else { panic!("too few") };
    assert_eq!((&*first.alloc, &*first.size, &*last.alloc, &*last.size), ("f1", &[][..], "f0", &[2][..]));
    assert_eq!(options.allocator.len(), 200_000);
}

#[test]
fn only_a_near_miss_is_a_misspelt_variable() {
    use crate::setting::misspelt;
    assert_eq!(misspelt("TYPEART_STAK").map(|spec| spec.name), Some("stack"));
    for variable in ["TYPEART_STACK", "TYPEART_ROOT", "TYPEART_OPTIONS", "TYPEART_MPICC_CMD", "STAK"] {
        assert!(misspelt(variable).is_none(), "{variable}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn junk_in_a_list_spoils_no_other_item(row in 0..TABLE.len(), junk: Vec<u8>) {
        let list = OsString::from_vec([TABLE[row].name.as_bytes(), b"=", &junk, b";exit-code=7"].concat());
        let (options, errors) = Options::from_env_lenient(|name| (name == "TYPEART_OPTIONS").then(|| list.clone()));
        prop_assert_eq!(options.exit_code, 7);
        prop_assert!(errors.iter().all(|error| !error.to_string().contains(char::is_control)));
    }
}
