//! What the host's checks report and what they do not. programs/twins.c says how the cases are written.

use crate::{Folder, LEVELS};

const SIGNATURES: &str =
    "typeart-clang --target=spirv64 -cl-std=CL2.0 -O2 -c signatures.cl -o signatures.spv";

#[test]
fn twins_with_spirv_and_with_source() {
    let folder = Folder::of_programs();
    folder.run(SIGNATURES);
    for level in LEVELS {
        folder
            .run(&format!("clang-22 -c plain.c; typeart-clang {level} -w twins.c plain.o -lOpenCL -o twins"));
        for (kernels, marks) in
            [("signatures.spv", &["expect", "expect in SPIR-V"][..]), ("signatures.cl", &["expect"])]
        {
            assert_eq!(folder.on_pocl(&format!("./twins {kernels}")), (0, "".into(), "".into()));
            let (status, _, errors) = folder.on_pocl(&format!("./twins {kernels} faulty"));
            folder.assert_marked("twins.c", marks, &errors);
            assert_eq!(status, 66, "{errors}");
        }
    }
    let (_, _, errors) = folder.on_pocl("./twins signatures.spv faulty");
    for line in [
        "error: clSetKernelArg sets argument 0 ('data') of kernel 'ints', but the buffer holds float where int is expected",
        "signatures.cl:7:1: note: kernel 'ints' declares argument 0 ('data') as global int*",
        "runs kernel 'shaped' in work-groups of 2 x 4 x 1, but it requires 4 x 2 x 1",
    ] {
        assert!(errors.contains(line), "{line}\n{errors}");
    }
    assert_eq!(folder.on_pocl("TYPEART_CHECK=off ./twins signatures.spv faulty").2, "");

    // The types that a driver derives from a plain module are guesses, and must not be believed.
    folder.run(&SIGNATURES.replace("typeart-clang", "clang-22"));
    assert_eq!(folder.on_pocl("./twins signatures.spv"), (0, "".into(), "".into()));
}

#[test]
fn the_cpp_bindings_are_checked() {
    let folder = Folder::of_programs();
    folder.run(&format!("{SIGNATURES}; typeart-clang++ bindings.cpp -lOpenCL -o bindings"));
    assert_eq!(folder.on_pocl("./bindings"), (0, "".into(), "".into()));
    let (status, _, errors) = folder.on_pocl("./bindings faulty");
    assert!(status == 66 && errors.contains("of kernel 'floats', but the buffer holds int"), "{errors}");
}

#[test]
fn host_memory_is_refused_only_where_the_device_cannot_reach_it() {
    let folder = Folder::of_programs();
    folder
        .run(&format!("{SIGNATURES}; typeart-clang coarse.c -Wl,--wrap=clGetDeviceInfo -lOpenCL -o coarse"));
    assert_eq!(folder.on_pocl("./coarse"), (0, "".into(), "".into()));
    folder.assert_marked("coarse.c", &["expect"], &folder.on_pocl("COARSE=1 ./coarse").2);
}

#[test]
fn old_drivers_binaries_native_kernels_and_user_events_raise_no_alarm() {
    let folder = Folder::of_programs();
    let wraps =
        "-Wl,--wrap=clGetDeviceInfo,--wrap=clGetKernelArgInfo,--wrap=clSetMemObjectDestructorCallback";
    for level in LEVELS {
        folder.run(&format!("typeart-clang {level} -w unusual.c {wraps} -lOpenCL -o unusual"));
        for case in ["1.0", "1.1", "binary", "native", "gated"] {
            assert_eq!(folder.on_pocl(&format!("./unusual {case}")), (0, "".into(), "".into()), "{case}");
        }
        for case in ["native", "gated"] {
            let (_, _, errors) = folder.on_pocl(&format!("./unusual {case} faulty"));
            folder.assert_marked("unusual.c", &[&format!("expect if {case}")], &errors);
        }
    }
}
