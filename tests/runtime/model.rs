//! A seeded slice of the model test. `MODEL_COMMANDS` sets the length of each run.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::programs::{Settings, compile, run, run_to_failure};
use crate::{DELAYED, FENCES, JITTER, LANES, STAGED, TWO_DEVICES, fault, limit};

static MODEL: LazyLock<PathBuf> = LazyLock::new(|| compile("tests/runtime/model"));

const NO_WINDOW: Settings = &[("VULCL_MASK", "unified_memory,memory_window")];
const TIGHT: Settings = limit!("32M");
const VISIBLE_FAULTS: Settings = fault!("host_memory=/53,device_memory=/31,recording=/17,pipeline=/3");
const HIDDEN_FAULTS: Settings = fault!("submission=/7,wait=/11");
const FAILING_BATCHES: Settings = fault!("batch=/41");

macro_rules! runs {
    ($($name:ident: $seed:literal, $settings:expr;)*) => {$(
        #[test]
        fn $name() {
            let commands = std::env::var("MODEL_COMMANDS").unwrap_or("5000".into());
            run(&MODEL, &["--seed", stringify!($seed), "--commands", &commands], &$settings);
        }
    )*};
}

runs! {
    plain: 1000000, [];
    staged: 2000000, [STAGED];
    staged_with_no_window: 3000000, [NO_WINDOW];
    delayed: 4000000, [STAGED, DELAYED];
    two_devices: 5000000, [TWO_DEVICES];
    two_staged_devices: 6000000, [TWO_DEVICES, STAGED];
    vulkan_1_0: 13000000, [&[("VULCL_MASK", "vulkan10")]];
    tight_memory: 7000000, [TIGHT];
    tight_staged_memory: 8000000, [TIGHT, STAGED];
    visible_faults: 9000000, [VISIBLE_FAULTS, STAGED];
    hidden_faults: 10000000, [HIDDEN_FAULTS, STAGED];
    failing_batches: 11000000, [FAILING_BATCHES, STAGED];
    failing_batches_of_two_devices: 12000000, [FAILING_BATCHES, TWO_DEVICES];
    lanes: 17000000, [LANES, JITTER, STAGED];
    lanes_in_unified_memory: 14000000, [LANES, JITTER];
    lanes_with_failing_batches: 15000000, [LANES, JITTER, STAGED, FAILING_BATCHES];
    fences: 16000000, [FENCES];
}

#[test]
fn it_misses_each_kind_of_wait_between_lanes() {
    const WRONG_BYTE: &str = "and should be";
    let kinds = [
        ("read_after_write", WRONG_BYTE),
        ("write_after_read", WRONG_BYTE),
        ("write_after_write", WRONG_BYTE),
        ("undeclared", WRONG_BYTE),
        ("dependencies", "is profiled, and ran before"),
        ("retirement", "an event has status"),
        ("host_bytes", WRONG_BYTE),
    ];
    // Any seed will do.
    let arguments = ["--seed", "1000", "--seconds", "300", "--shrink", "0"];
    for (kind, complaint) in kinds {
        let fault = format!("{kind}=/1");
        let log = run_to_failure(&MODEL, &arguments, &[LANES, JITTER, STAGED, fault!(&fault)]);
        print!("Without {kind}: {log}");
        assert!(log.contains(complaint) || log.contains(WRONG_BYTE), "it failed for another reason");
    }
}

#[test]
fn a_failure_at_each_point_in_turn() {
    for kind in ["host_memory", "device_memory", "pipeline", "recording", "submission", "batch", "wait"] {
        // One has images, and the other a user event.
        for seed in ["300", "903"] {
            run(&MODEL, &["--seed", seed, "--steps", "25", "--sweep", kind], &[STAGED]);
        }
    }
}
