//! The example checks its own pixels. This runs it under Vulkan's validation layer.

use std::process::Command;

#[test]
fn the_pixels_are_right_and_vulkan_is_used_rightly() {
    let output = Command::new(env!("CARGO_BIN_EXE_vulcl-particles"))
        .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/particles.png"))
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("all as expected"), "{text}");
    assert!(!text.contains("Validation Error"), "{text}");
}
