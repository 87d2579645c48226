//! `typeart spack`. A script stands in for Spack, and a YAML parser reads what it would read.

use crate::{Folder, project};
use yaml_rust2::{Yaml, YamlLoader};

fn parse(text: &str) -> Yaml {
    YamlLoader::load_from_str(text).unwrap()[0]["spack"].clone()
}

fn with_spack(version: &str) -> Folder {
    let folder = project();
    let script = format!("#!/bin/sh\ncase $1 in --version) echo '{version}' ;; arch) echo rocky8 ;; esac\n");
    folder.write("spack/spack", script);
    folder
}

/// Builds as Spack does: with the entry's variables, and with scripts of its own first on PATH.
fn build_with(folder: &Folder, environment: &Yaml, [c, cxx, fortran]: [&Yaml; 3]) {
    for name in ["clang", "clang++", "flang", "clang-22", "clang++-22", "flang-22"] {
        folder.write(&format!("env/{name}"), "#!/bin/sh\necho clang version 22.1.0, flang version 22.1.0\n");
    }
    let word = |text: &Yaml| shlex::try_quote(text.as_str().unwrap()).unwrap().into_owned();
    let set = environment["set"].as_hash().unwrap().iter();
    let set: String = set.map(|(name, value)| format!("export {}={}; ", word(name), word(value))).collect();
    let set = format!("PATH=$PWD/env:$PATH; {set}");
    folder.builds_typed(&format!("{set} {} asker.c maker.c -o app", word(c)));
    folder.builds_typed(&format!("{set} {} asker.cpp maker.cpp -o app", word(cxx)));
    folder.write("p.f90", "real, save :: field(7)\ncall use(field)\nend\n");
    let listing = folder.run(&format!("{set} {} -c p.f90; typeart inspect p.o", word(fortran)));
    assert!(listing.contains("field"), "{listing}");
    assert_eq!(environment["set"]["NVCC_APPEND_FLAGS"].as_str(), Some("-allow-unsupported-compiler"));
    assert!(environment["set"]["CUDACXX"].as_str().unwrap().ends_with("/typeart-nvcc"));
}

#[test]
fn spack_1_gets_an_external_package() {
    let folder = with_spack("1.1.0 (0c2be44)");
    let packages = &parse(&folder.run("PATH=$PWD/spack:$PATH typeart spack"))["packages"];
    let external = &packages["llvm"]["externals"][0];
    let llvm = external["spec"].as_str().unwrap().strip_suffix(" +clang +flang").unwrap();
    assert!(llvm.starts_with("llvm@=") && llvm.ends_with("-typeart"), "{llvm}");
    let languages = ["c", "cxx", "fortran"];
    assert_eq!(languages.map(|language| packages[language]["prefer"][0].as_str()), [Some(llvm); 3]);
    assert_eq!(packages["cuda"]["require"][0].as_str(), Some("+allow-unsupported-compilers"));
    folder.run(&format!("test -x {}/bin/clang", external["prefix"].as_str().unwrap()));
    let attributes = &external["extra_attributes"];
    build_with(
        &folder,
        &attributes["environment"],
        languages.map(|language| &attributes["compilers"][language]),
    );
}

#[test]
fn spack_0_23_gets_a_compiler_from_a_folder_of_any_name() {
    let folder = with_spack("0.23.1");
    let script = r#"bin="$PWD/a #b \"c\" 'd' \\é"; mkdir "$bin"; cp -P "$BIN"/typeart{,-clang,-clangxx,-flang} "$bin"
        PATH=$PWD/spack:$PATH "$bin/typeart" spack"#;
    let configuration = parse(&folder.run(script));
    let compiler = &configuration["compilers"][0]["compiler"];
    assert_eq!(compiler["operating_system"].as_str(), Some("rocky8"));
    let preferred = configuration["packages"]["all"]["prefer"][0].as_str().unwrap();
    assert_eq!(preferred.strip_prefix('%'), compiler["spec"].as_str());
    assert_eq!(compiler["paths"]["f77"], compiler["paths"]["fc"]);
    assert!(compiler["paths"]["cc"].as_str().unwrap().ends_with(r#"/a #b "c" 'd' \é/typeart-clang"#));
    build_with(&folder, &compiler["environment"], ["cc", "cxx", "fc"].map(|name| &compiler["paths"][name]));
}

#[test]
fn options_stand_in_for_a_missing_spack() {
    let folder = with_spack("2.0.0");
    let alone = "TYPEART_COMPILER=$(command -v clang-22) PATH=$BIN typeart spack";
    assert!(folder.refusal(alone).contains("--spack-version"));
    assert!(folder.refusal(&format!("{alone} --spack-version 0.23")).contains("--os"));
    assert!(folder.refusal("PATH=$PWD/spack:$PATH typeart spack").contains("'2.0.0'"));
    let configuration = parse(&folder.run(&format!("{alone} --spack-version 0.23 --os rhel9")));
    assert_eq!(configuration["compilers"][0]["compiler"]["operating_system"].as_str(), Some("rhel9"));
}

#[test]
fn without_flang_fortran_is_left_out() {
    let output = project().output("TYPEART_FLANG=missing typeart spack --spack-version 1.0");
    assert!(String::from_utf8_lossy(&output.stderr).contains("no Fortran compiler"));
    let packages = &parse(&String::from_utf8_lossy(&output.stdout))["packages"];
    assert!(packages["llvm"]["externals"][0]["spec"].as_str().unwrap().ends_with("~flang"));
    assert!(packages["fortran"].is_badvalue());
}
