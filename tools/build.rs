//! Lists the `.cl` conformance cases, so that the command carries them.

use std::{env, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // In a checkout, conformance/ is a link, which not every system has. `cargo package` copies what it leads to.
    let mut root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("conformance");
    println!("cargo::rustc-check-cfg=cfg(packaged)");
    if root.symlink_metadata()?.is_dir() {
        println!("cargo::rustc-cfg=packaged");
    } else {
        root.set_file_name("../tests/conformance");
    }
    println!("cargo::rerun-if-changed={}", root.display());
    let mut table = String::from("&[\n");
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "cl") {
            let name = path.strip_prefix(&root)?.with_extension("").to_string_lossy().replace('\\', "/");
            writeln!(table, "({name:?}, include_str!({path:?})),")?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("cases.rs"), table + "]")?;
    Ok(())
}
