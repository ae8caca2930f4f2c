//! Makes kernel SPIR-V with the programs that applications use.

use std::process::Command;

/// Runs a program in a new folder that has `input`, and gives what it leaves in `output`.
pub fn pipe(program: &str, arguments: &str, input: &[u8]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let mut command = Command::new(program);
    command.current_dir(&folder).args(arguments.split_whitespace()).args(["input", "-o", "output"]);
    let ran =
        command.output().unwrap_or_else(|error| panic!("{program}, which tools/test installs: {error}"));
    let log = String::from_utf8_lossy(&ran.stderr);
    let reason =
        log.lines().find(|line| line.contains("error")).or(log.lines().next()).unwrap_or("it crashed");
    if ran.status.success() {
        Ok(std::fs::read(folder.path().join("output")).unwrap())
    } else {
        Err(format!("{program}: {reason}"))
    }
}

/// The error says why Clang or llvm-spirv gave up, which the latter does for many things that LLVM can make.
pub fn clang(source: &str, options: &str) -> Result<Vec<u8>, String> {
    let language = if options.contains("CLC++") { "clcpp" } else { "cl" };
    let fixed = "-c -emit-llvm -target spir64 -fno-strict-aliasing -fno-crash-diagnostics";
    let (clang, pointers) =
        std::env::var("CLANG").map_or(("clang-15".into(), "-Xclang -no-opaque-pointers"), |name| (name, ""));
    let translator = std::env::var("LLVM_SPIRV").unwrap_or("llvm-spirv-15".into());
    let bitcode = pipe(&clang, &format!("{fixed} {pointers} {options} -x {language}"), source.as_bytes())?;
    let extensions = "bit_instructions expect_assume linkonce_odr no_integer_wrap_decoration subgroup_rotate";
    let extensions: Vec<String> = extensions.split(' ').map(|name| format!("+SPV_KHR_{name}")).collect();
    let flags = "--preserve-ocl-kernel-arg-type-metadata-through-string";
    pipe(&translator, &format!("{flags} --spirv-ext={}", extensions.join(",")), &bitcode)
}
