//! The crate's API. The browser's tests check what shaders compute.

use vulcl_wgsl::{Argument, Error, Input, Limits, Program, Range, Resource};

const BUFFER: Argument = Argument::Buffer { id: 0, size: 64 };

fn build(source: &str) -> Program {
    Program::build(source, "-cl-std=CL3.0", Limits::default()).unwrap()
}

fn range<'a>(global: &'a [u64], local: &'a [u64]) -> Range<'a> {
    Range { global, local: Some(local), offset: None }
}

/// The build log of a kernel `k` that WebGPU cannot run.
fn refusal(source: &str) -> String {
    let program = Program::build(source, "-cl-std=CL3.0", Limits::default());
    match program.and_then(|program| program.shader("k", None, 0)) {
        Err(Error::Build(log)) => log,
        other => panic!("{source} gave {other:?}"),
    }
}

#[test]
fn what_webgpu_lacks_is_named_at_its_line() {
    for (statement, words) in [
        ("double d = *v;", "double"),
        ("v[1] = atomic_load((global atomic_int *)v);", "only relaxed atomics"),
        ("mem_fence(CLK_GLOBAL_MEM_FENCE); v[1] = atomic_inc(v);", "no fence"),
        ("enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *v = 1; });", "no device-side enqueue"),
    ] {
        let log = refusal(&format!("kernel void k(global int *v) {{\n{statement}\n}}"));
        assert!(log.starts_with("<source>:2:") && log.contains(words), "{log}");
    }
}

#[test]
fn limits_are_named() {
    let local = "kernel void k(global int *v) { local int a[5000]; a[*v] = 1; barrier(1); *v = a[v[1]]; }";
    assert!(refusal(local).contains("20000 bytes of local memory"));
    let nested = format!("kernel void k(volatile global int *v) {{ {} *v = 1; }}", "while (*v)".repeat(60));
    assert!(refusal(&nested).contains("more deeply than WGSL allows"));
}

#[test]
fn a_fence_that_nothing_can_observe_is_dropped() {
    let program =
        build("kernel void k(global int *v) { v[1] = 1; mem_fence(CLK_GLOBAL_MEM_FENCE); atomic_inc(v); }");
    assert!(program.shader("k", None, 0).unwrap().code.contains("atomicAdd"));
}

#[test]
fn only_buffers_that_differ_count_against_the_limit() {
    let source = "kernel void k(global int *a, global int *b) {\n++*a;\n++*b;\n}";
    let limits = Limits { max_storage_buffers_per_shader_stage: 1, ..Limits::default() };
    let program = Program::build(source, "", limits).unwrap();
    let launch = program.launch("k", &[BUFFER, BUFFER], range(&[1], &[1])).unwrap();
    assert_eq!(launch.dispatches[0].shader.bindings[0].resource, Resource::Argument(0));
    let other = Argument::Buffer { id: 1, size: 64 };
    let log = program.launch("k", &[BUFFER, other], range(&[1], &[1])).unwrap_err().to_string();
    assert!(log.starts_with("<source>:3: error: 'k' needs 2 storage buffers"), "{log}");
}

#[test]
fn each_region_is_told_where_it_starts() {
    let program = build("kernel void k(global ulong *v) { v[get_local_id(0)] = get_global_id(0); }");
    let global = [(1 << 32) + 300];
    let launch = program.launch("k", &[BUFFER], range(&global, &[256])).unwrap();
    let mut next = 0;
    for dispatch in &launch.dispatches {
        let first =
            dispatch.shader.uniforms.iter().find(|uniform| uniform.input == Input::FirstGlobalId(0)).unwrap();
        assert_eq!(dispatch.uniforms[first.offset as usize..][..8], u64::to_le_bytes(next));
        assert!(dispatch.groups[0] <= 65_535);
        next += u64::from(dispatch.groups[0] * dispatch.shader.workgroup_size[0]);
    }
    assert_eq!(next, global[0]);
}

#[test]
fn wrong_arguments_are_named() {
    let program = build("kernel void k(global int *v, short n) { *v = n; }");
    for (arguments, words) in [
        (&[BUFFER][..], "takes 2 arguments"),
        (&[BUFFER, Argument::Value(&[0; 4])], "'n' of 'k' must be a short of 2 bytes"),
        (&[Argument::Local(4), Argument::Value(&[0; 2])], "'v' of 'k' must be a buffer"),
        (
            &[Argument::Buffer { id: 0, size: 1 << 30 }, Argument::Value(&[0; 2])],
            "maxStorageBufferBindingSize",
        ),
    ] {
        let error = program.launch("k", arguments, range(&[1], &[1])).unwrap_err();
        assert!(matches!(&error, Error::Argument(text) if text.contains(words)), "{error}");
    }
}
