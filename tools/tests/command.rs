//! `vulcl info`, `vulcl exec` and `vulcl compile`.

use std::{fs, path::Path, process::Command};

fn vulcl(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vulcl"));
    command.current_dir(folder).env("XDG_CACHE_HOME", folder);
    command
}

/// Gives all that the command printed.
#[track_caller]
fn exits_with(code: i32, command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{command:?}\n{text}");
    text
}

#[test]
fn info_lists_a_device_or_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    assert!(exits_with(0, vulcl(folder.path()).arg("info")).contains("Device 0: "));
    let no_driver = [("VK_DRIVER_FILES", "none.json"), ("VK_ICD_FILENAMES", "none.json")];
    assert!(exits_with(1, vulcl(folder.path()).arg("info").envs(no_driver)).contains("mesa-vulkan-drivers"));
}

#[test]
fn info_runs_a_kernel_and_says_whether_programs_would_find_vulcl() {
    let folder = tempfile::tempdir().unwrap();
    let mut alone = vulcl(folder.path());
    let report = exits_with(0, alone.arg("info").env("OCL_ICD_VENDORS", folder.path().join("")));
    for line in ["Device 0 ran a kernel", "/libOpenCL.so.1.", "That does not list vulcl"] {
        assert!(report.contains(line), "{report}");
    }
    let inside = ["exec", "--", env!("CARGO_BIN_EXE_vulcl"), "info"];
    assert!(exits_with(0, vulcl(folder.path()).args(inside)).contains("That lists vulcl"));
    let broken = exits_with(0, vulcl(folder.path()).arg("info").env("VULCL_FAULT", "device_lost=1"));
    assert!(broken.contains("Device 0 FAILED"), "{broken}");
}

/// A folder with the example of this name, compiled.
fn with_example(name: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let source = format!("{}/../examples/{name}.c", env!("CARGO_MANIFEST_DIR"));
    exits_with(
        0,
        Command::new("cc")
            .args([&source, "-Wall", "-Werror", "-lOpenCL", "-o"])
            .arg(folder.path().join(name)),
    );
    folder
}

#[test]
fn the_subdivision_launches_its_own_work() {
    let folder = with_example("subdivision");
    let text = exits_with(0, vulcl(folder.path()).args(["exec", "./subdivision"]));
    assert!(text.ends_with("with 0 refused: 0 wrong\n"), "{text}");
}

#[test]
fn exec_runs_the_example_with_and_without_the_loader() {
    let folder = with_example("ragged");
    for arguments in [&["exec", "--", "./ragged"][..], &["exec", "--drop-in", "./ragged"]] {
        let text = exits_with(0, vulcl(folder.path()).args(arguments));
        assert!(text.starts_with("vulcl: ") && text.ends_with(": 0 wrong\n"), "{text}");
    }
    let libraries = exits_with(0, vulcl(folder.path()).args(["exec", "--drop-in", "ldd", "./ragged"]));
    assert!(libraries.contains("vulcl/exec/"), "{libraries}");
    assert!(!exits_with(0, vulcl(folder.path()).args(["exec", "ldd", "./ragged"])).contains("vulcl/exec/"));
}

#[test]
fn exec_passes_on_arguments_and_the_exit_code() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        exits_with(7, vulcl(folder.path()).args(["exec", "sh", "-c", "echo \"$0\"; exit 7", "a b"])),
        "a b\n"
    );
    assert!(exits_with(2, vulcl(folder.path()).args(["exec", "./absent"])).contains("cannot run ./absent"));
}

#[test]
fn compile_checks_and_writes() {
    let folder = tempfile::tempdir().unwrap();
    let source = "kernel void a(global int *v) { *v = VALUE; }\nkernel void b(global float *v) { *v += 1; }";
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let compile = |code, arguments: &[&str]| {
        exits_with(code, vulcl(folder.path()).args(["compile", "k.cl"]).args(arguments))
    };
    assert!(compile(1, &[]).contains("k.cl:1:37"));
    assert_eq!(compile(0, &["--", "-DVALUE=\"1 + 2\""]), "");
    assert!(compile(0, &["--emit", "ir", "-k", "b", "--", "-DVALUE=1"]).contains("fadd"));
    assert!(compile(2, &["-o", "k.spv", "--", "-DVALUE=1"]).contains("--kernel"));
    assert!(compile(2, &["-k", "c", "--", "-DVALUE=1"]).contains("no kernel c"));
    compile(0, &["-o", "k.spv", "-k", "a", "--", "-DVALUE=1"]);
    exits_with(
        0,
        Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(folder.path().join("k.spv")),
    );
    fs::write(folder.path().join("k.cl"), "").unwrap();
    assert!(compile(2, &["-o", "k.spv"]).contains("has no kernel to write"));
}

#[test]
fn compile_writes_wgsl_and_its_description() {
    let folder = tempfile::tempdir().unwrap();
    let source = "kernel void k(global float *v, local float *shared, float a) {\n\
                  *shared = (T)a; barrier(CLK_LOCAL_MEM_FENCE); *v = *shared; }";
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let compile = |code, arguments: &str| {
        exits_with(code, vulcl(folder.path()).args(["compile", "k.cl"]).args(arguments.split(' ')))
    };
    let wgsl = compile(0, "--emit wgsl --local-size 8x4 --local-memory 64 -- -DT=float");
    for part in ["// Binding 0: v, which is argument 0", "@workgroup_size(8, 4, 1)", "array<f32, 16>"] {
        assert!(wgsl.contains(part), "{wgsl}");
    }
    let json = compile(0, "--emit wgsl-json --local-memory 64 -- -DT=float");
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["kernel"]["parameters"][1]["kind"], "local");
    let first = serde_json::json!({ "binding": 0, "resource": "argument", "argument": 0, "isWritten": true });
    assert_eq!(json["shader"]["bindings"][0], first);

    assert!(compile(1, "--emit wgsl -- -DT=double").starts_with("k.cl:2:"));
    assert!(compile(1, "--emit wgsl --local-memory 99999 -- -DT=float").contains("bytes of local memory"));
    assert!(compile(2, "--emit wgsl -- -DT=float").contains("--local-memory"));
    assert!(compile(2, "--emit wgsl --checked -- -DT=float").contains("not for WGSL"));
}

#[test]
fn compile_prints_skips_and_times_passes() {
    let folder = tempfile::tempdir().unwrap();
    let source = "kernel void k(global int *v) { for (int i = 0; i < 3; i++) v[i] = i; }";
    fs::write(folder.path().join("k.cl"), source).unwrap();
    let compile = |code, arguments: &str| {
        exits_with(code, vulcl(folder.path()).args(["compile", "k.cl"]).args(arguments.split(' ')))
    };
    let assembly = compile(0, "--emit spvasm");
    assert!(assembly.contains("OpEntryPoint GLCompute") && !assembly.contains("OpLoopMerge"), "{assembly}");
    assert!(compile(0, "--emit spvasm --skip unroll,majority").contains("OpLoopMerge"));
    assert!(compile(2, "--skip inline").contains("possible values"));

    let listing = compile(0, "--print-after unroll,memory");
    let (unrolled, lowered) = listing.split_once("// After memory").unwrap();
    assert!(unrolled.starts_with("// After unroll") && !unrolled.contains("= address"), "{listing}");
    assert_eq!((unrolled.matches("store.").count(), lowered.matches("= address").count()), (3, 3));
    assert!(compile(2, "--print-after nothing").contains("possible values"));

    let table = compile(0, "--time-passes");
    let milliseconds = |name: &str| -> f64 {
        let row = table.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_else(|| panic!("{table}"));
        row.split_whitespace().next().unwrap().parse().unwrap()
    };
    assert!(0.0 < milliseconds("inline") && milliseconds("inline") < milliseconds("total"), "{table}");
}
