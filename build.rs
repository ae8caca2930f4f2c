//! Gives the shared library the OpenCL loader's symbol versions and keeps it loaded for good, and fingerprints
//! the compiler for the disk cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const VERSIONS: [&str; 8] = ["1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0", "3.1"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let mut hasher = DefaultHasher::new();
    for input in ["src/compiler", "shaders"] {
        println!("cargo::rerun-if-changed={input}");
        hash_tree(Path::new(input), &mut hasher);
    }
    println!("cargo::rustc-env=COMPILER_FINGERPRINT={:016x}", hasher.finish());
    println!("cargo::rustc-check-cfg=cfg(symbol_versions)");
    if !matches!(env::var("CARGO_CFG_TARGET_OS").as_deref(), Ok("linux" | "android" | "freebsd")) {
        return;
    }
    // Our threads and exit handlers outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    if env::var_os("CARGO_FEATURE_C_API").is_none() {
        return;
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let script = out.join("versions.map");
    let nodes: String = VERSIONS.iter().map(|version| format!("OPENCL_{version} {{}};\n")).collect();
    fs::write(&script, nodes).expect("OUT_DIR is writable");
    let argument = format!("-Wl,--version-script={}", script.display());
    if linker_takes(&argument, &out) {
        println!("cargo::rustc-cdylib-link-arg={argument}");
        println!("cargo::rustc-cfg=symbol_versions");
    } else {
        println!("cargo::warning=this linker cannot add symbol versions; link with lld to get them");
    }
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return (path, fs::read(path).ok()).hash(hasher) };
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_tree(path, hasher));
}

/// GNU ld refuses named version nodes beside the anonymous one that rustc passes; lld takes them.
fn linker_takes(argument: &str, out: &Path) -> bool {
    let source = out.join("probe.rs");
    fs::write(&source, "#[no_mangle] pub extern \"C\" fn probe() {}").expect("OUT_DIR is writable");
    let mut rustc = Command::new(env::var_os("RUSTC").expect("cargo sets RUSTC"));
    rustc.args(["--crate-type=cdylib", "--target", &env::var("TARGET").expect("cargo sets TARGET")]);
    rustc.args(
        env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split('\x1f').filter(|flag| !flag.is_empty()),
    );
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).arg("--out-dir").arg(out).arg(source);
    rustc.output().is_ok_and(|output| output.status.success())
}
