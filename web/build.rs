//! Gives the module a stack for the compiler's recursion. A browser's own runs out before this one does.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").as_deref() == Ok("wasm") {
        println!("cargo::rustc-cdylib-link-arg=-zstack-size={}", 16 << 20);
    }
}
