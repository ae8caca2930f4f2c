//! Lists the `.cl` conformance cases, so that the command carries them.

use std::{env, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../tests/conformance");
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
