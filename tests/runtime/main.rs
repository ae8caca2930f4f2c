//! Runs the C programs beside this file against the shared library, with no loader. Each scenario has a
//! process of its own, since settings are read once and some scenarios end the process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Makes any device move data as a discrete GPU does.
const STAGED: (&str, &str) = ("VULCL_MASK", "unified_memory");
const TWO_DEVICES: (&str, &str) = ("VULCL_DEVICES", "0,0");
/// The layer keeps memory and threads of its own, and its state does not outlive its static destructors.
const NO_LAYER: [(&str, &str); 2] = [("VULCL_VALIDATE", "0"), ("VK_INSTANCE_LAYERS", "")];

fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libvulcl.so")
}

fn compile(name: &str, link: bool) -> PathBuf {
    compile_in("tests/runtime", name, link, &[])
}

fn compile_in(folder: &str, name: &str, link: bool, libraries: &[&str]) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let source = root.join(format!("{folder}/{name}.c"));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-{name}"));
    let mut cc = Command::new("cc");
    cc.args(["-O1", "-Wall", "-pthread", "-o"])
        .arg(&program)
        .arg(source)
        .args(link.then(library))
        .args(["-ldl", "-lm"])
        .args(libraries)
        .arg("-I")
        .arg(root.join("include"));
    assert!(cc.status().expect("a C compiler is needed").success(), "{name}.c did not compile");
    program
}

fn run(program: &Path, args: &[&str], env: &[(&str, &str)]) {
    let mut command = Command::new("timeout");
    command.arg("600").arg(program).args(args).env("VULCL_DEVICES", "0").envs(env.iter().copied());
    let output = command.output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    print!("{out}");
    assert!(output.status.success(), "{args:?} with {env:?} ended with {}:\n{errors}", output.status);
    // This is how the layer speaks on an instance that is not ours.
    assert!(![out, errors].concat().contains("Validation Error"), "{args:?} with {env:?} misused Vulkan");
}

/// Runs a scenario with the device's own memory, and again with staging.
fn scenario(name: &str, env: &[(&str, &str)]) {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compile("scenarios", true));
    run(&PROGRAM, &[name], env);
    run(&PROGRAM, &[name], &[env, &[STAGED]].concat());
}

macro_rules! scenarios {
    ($($name:ident: $env:expr;)*) => {$(
        #[test]
        fn $name() {
            scenario(stringify!($name), &$env);
        }
    )*};
}

scenarios! {
    out_of_device_memory: [("VULCL_MEMORY_LIMIT", "64M")];
    lost_device: [("VULCL_FAULT", "device_lost=5")];
    panic: [("VULCL_FAULT", "panic=1")];
    released_in_flight: [];
    failure_reaches_dependants: [];
    commands_after_a_failure_run: [];
    callbacks_call_opencl: [];
    long_loop: [];
    exit_with_work_queued: [];
    forks: [];
    calls_at_exit: NO_LAYER;
    idle: NO_LAYER;
}

#[test]
fn out_of_host_memory() {
    for allocation in 1..=10 {
        scenario("out_of_host_memory", &[("VULCL_FAULT", &format!("host_memory={allocation}"))]);
    }
}

#[test]
fn large_transfers() {
    scenario("large_transfers", &[]);
    scenario("large_transfers", &[TWO_DEVICES]);
}

fn images(name: &str, envs: &[&[(&str, &str)]]) {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compile("images", true));
    envs.iter().for_each(|env| run(&PROGRAM, &[name], env));
}

#[test]
fn every_image_format() {
    images("every_format", &[&[]]);
}

/// A device that is reported as a GPU filters in hardware.
#[test]
fn every_sampler() {
    images("every_sampler", &[&[], &[("VULCL_CPU_AS_GPU", "1")]]);
}

#[test]
fn wild_image_coordinates() {
    images("wild_coordinates", &[&[]]);
}

#[test]
fn image_hazards_and_migration() {
    images("hazards_and_migration", &[&[], &[STAGED], &[TWO_DEVICES]]);
}

#[test]
fn image_misuse() {
    images("misuse", &[&[]]);
}

fn addresses(name: &str, envs: &[&[(&str, &str)]]) {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| compile("addresses", true));
    envs.iter().for_each(|env| run(&PROGRAM, &[name], env));
}

#[test]
fn shared_virtual_memory() {
    addresses("linked_list", &[&[], &[STAGED], &[TWO_DEVICES]]);
    addresses("as_host_pointer", &[&[], &[STAGED]]);
    addresses("misuse", &[&[TWO_DEVICES]]);
}

#[test]
fn pointer_arguments_have_hazards() {
    addresses("hazards", &[&[], &[STAGED]]);
}

#[test]
fn command_buffers() {
    let program = compile("replay", true);
    for name in ["mixed_commands", "updates"] {
        [&[][..], &[STAGED], &[TWO_DEVICES]].into_iter().for_each(|env| run(&program, &[name], env));
    }
    run(&program, &["cost"], &NO_LAYER);
}

/// Runs a program that has a Vulkan instance of its own, under the validation layer if ours would be.
fn run_as_host(program: &Path, args: &[&str], env: &[(&str, &str)]) {
    let layer = [
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"),
    ];
    let validates = std::env::var("VULCL_VALIDATE").is_ok_and(|value| value == "1");
    run(program, args, &[env, if validates { &layer } else { &[] }].concat());
}

macro_rules! embedded {
    ($($name:ident: $env:expr;)*) => {$(
        #[test]
        fn $name() {
            run_as_host(&EMBEDDED, &[stringify!($name)], &$env);
        }
    )*};
}

static EMBEDDED: LazyLock<PathBuf> =
    LazyLock::new(|| compile_in("tests/runtime", "embedded", true, &["-lvulkan"]));

embedded! {
    clean_shutdown: [];
    memory_budget: [];
    slicing: [];
    cancelling: [];
    shared_images: [];
    zeroed_after_reuse: [("VULCL_CHECK", "1")];
}

/// Debian's layer can time out in its own bookkeeping when the host signals a semaphore that is being waited for.
#[test]
fn waits_on_the_device() {
    run(&EMBEDDED, &["waits_on_the_device"], &NO_LAYER);
}

#[test]
fn sharing_between_processes() {
    run_as_host(&compile_in("tests/runtime", "processes", true, &["-lvulkan"]), &[], &[]);
}

#[test]
fn the_embedding_example() {
    run_as_host(&compile_in("examples", "embed", true, &["-lvulkan"]), &[], &[]);
}

#[test]
fn the_version_can_be_lowered() {
    scenario("version", &[]);
    scenario("version", &[("VULCL_VERSION", "3.0")]);
}

#[test]
fn unloading() {
    run(&compile("unload", false), &[library().to_str().unwrap()], &[]);
}

/// `MODEL_COMMANDS` sets the length of each of the four runs.
#[test]
fn random_graphs_match_the_model() {
    let (program, commands) =
        (compile("model", true), std::env::var("MODEL_COMMANDS").unwrap_or("3000".into()));
    for (seed, env) in [&[][..], &[STAGED], &[TWO_DEVICES], &[STAGED, TWO_DEVICES]].into_iter().enumerate() {
        run(&program, &[&seed.to_string(), &commands], env);
    }
}

/// `CHURN_CYCLES` sets the length.
#[test]
fn memory_stays_flat() {
    run(&compile("churn", true), &[&std::env::var("CHURN_CYCLES").unwrap_or("4000".into())], &NO_LAYER);
}

/// Kernels are listed for all devices together.
#[test]
fn time_is_linear_in_kernels() {
    run(&compile("many_kernels", true), &[], &[TWO_DEVICES]);
}

#[test]
fn calls_return_only_the_codes_that_they_list() {
    let program = compile("error_codes", true);
    run(&program, &[], &[("VULCL_MEMORY_LIMIT", "1")]);
    run(&program, &[], &[("VULCL_MEMORY_LIMIT", "1"), STAGED]);
}
