//! `typeart inspect` on real files.

use crate::project;
use serde_json::{Value, json};

#[test]
fn every_container_gives_the_same_type_and_site() {
    let folder = project();
    folder.run(
        "mkdir sub; typeart-clang -fPIC -c maker.c -o sub/maker.o; typeart-clang -flto -c maker.c -o lto.o
        ar rcs fat.a sub/maker.o maker.c; ar rcsT sub/thin.a sub/maker.o; ar rcS lto.a lto.o
        typeart-clang -shared sub/maker.o -o maker.so; typeart-clang -s asker.c sub/maker.o -o app",
    );
    for file in ["sub/maker.o", "lto.o", "fat.a", "sub/thin.a", "lto.a", "maker.so", "app"] {
        let listing: Value =
            serde_json::from_str(&folder.run(&format!("typeart inspect --json {file}"))).unwrap();
        let find = |list: &str, key: &str, value: &str| {
            listing[list].as_array().unwrap().iter().find(|item| item[key] == value).expect(file)
        };
        let (grid, site) = (find("types", "name", "grid"), find("sites", "kind", "heap"));
        assert_eq!(grid["padding"], json!([{"offset": 1, "size": 3}]), "{file}");
        let cells = &grid["members"][1];
        assert_eq!(json!([cells["offset"], cells["type"], cells["count"]]), json!([4, "float", 5]));
        assert_eq!(json!([site["file"], site["line"], site["type_id"]]), json!(["maker.c", 3, grid["id"]]));
    }
}

#[test]
fn yaml_is_typearts_types_file() {
    let expected = "---
- id:              256
  name:            grid
  extent:          24
  member_count:    2
  offsets:         [ 0, 4 ]
  types:           [ 6, 23 ]
  sizes:           [ 1, 5 ]
  flags:           1
...
";
    assert_eq!(project().run("typeart-clang -c maker.c; typeart inspect --yaml maker.o"), expected);
}

#[test]
fn a_bad_file_gets_its_cause() {
    let folder = project();
    folder.run(
        r"typeart-clang -c maker.c; head -c 200 maker.o >cut.o; LC_ALL=C sed 's/TyA\x01/TyA\x7f/' maker.o >newer.o
        cp maker.o gone.o; ar rcsT thin.a gone.o; rm gone.o; printf 'BC\xc0\xde' >cut.bc; : >empty",
    );
    let cases = [
        ("absent", "No such file"),
        (".", "not a regular file"),
        ("empty", "not an ELF object"),
        ("maker.c", "not an ELF object"),
        ("cut.o", "damaged"),
        ("cut.bc", "cannot read the bitcode"),
        ("newer.o", "upgrade typeart"),
        ("thin.a", "gone.o"),
    ];
    for (file, cause) in cases {
        let message = folder.refusal(&format!("typeart inspect {file}"));
        assert!(message.contains(cause) && message.contains(file), "{message}");
    }
    assert!(folder.refusal(r"typeart inspect $'a\e[2J\nb'").contains(r"a\u{1b}[2J\nb: No such file"));
    assert!(
        folder.run("clang-22 -c maker.c; typeart inspect maker.o 2>&1").contains("holds no types or sites")
    );
}

#[test]
fn a_listing_need_not_fit_in_memory() {
    let folder = project();
    let (name, calls) = ("n".repeat(20_000), "*p++ = malloc(4);\n".repeat(2_500));
    folder.write("long.c", format!("#include <stdlib.h>\nvoid {name}(int **p) {{\n{calls}}}"));
    folder.run("typeart-clang -c long.c");
    for format in ["", "--json"] {
        let count = folder.run(&format!("(ulimit -d 32000; typeart inspect {format} long.o) | grep -c nnn"));
        assert!(count.trim().parse::<u32>().unwrap() >= 2_500, "{count}");
    }
}
