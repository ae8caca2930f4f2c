//! No source can exhaust the host, even from a thread with a small stack.

use super::*;

/// Builds all the way to SPIR-V, and drops everything, with 128 KiB of stack.
fn on_small_stack(source: &str) -> Result<(), String> {
    let work = || {
        let object = Program::compile(file("test.cl", source), &[], "-w", &Target::default(), &Native)?;
        let program = Program::link(&[&object], "", &Target::default(), &Native)?;
        (0..program.kernels().len()).try_for_each(|index| program.kernel_module(index).map(drop))
    };
    let builder = std::thread::Builder::new().stack_size(128 << 10);
    let start = std::time::Instant::now();
    let result = std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap());
    eprintln!("{:8.2?} {}", start.elapsed(), source[..source.len().min(90)].escape_debug());
    result.map_err(|log| log.to_string())
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *v) {{ int x = *v; {body} *v = x; }}")
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + middle + &close.repeat(depth)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

/// Every way of nesting, `depth` deep.
fn nested(depth: usize) -> Vec<String> {
    let expression = |open, close| kernel(&format!("x = {};", nest(open, "x", close, depth)));
    vec![
        expression("(", ")"),
        expression("- ", ""),
        expression("(char)", ""),
        expression("x * (1 + ", ")"),
        expression("x > 3 ? v[1] : ", ""),
        expression("x = ", ""),
        expression("v[", "]"),
        expression("abs(", ")"),
        expression("({ x++; ", "; })"),
        expression("(int){", "}"),
        expression("sizeof ", ""),
        expression("((int2)(1, ", ")).y"),
        kernel(&nest("{", "", "}", depth)),
        kernel(&format!("int y = {};", nest("{", "1", "}", depth))),
        kernel(&format!("int {};", nest("(", "y", ")", depth))),
        kernel(&format!("{} y;", nest("typeof(", "int", ")", depth))),
        kernel(&format!("int y {};", nest("__attribute__((aligned(sizeof(int ", "", "))))", depth))),
        kernel(&nest("do ", "x++;", " while (0);", depth)),
        format!("void f() {{ int x = 1; {} }}", nest("if (x) while (x) switch (x) ", ";", "", depth / 3)),
        kernel(&format!(
            "struct S {{ global struct S *n; }}; x = !((global struct S *)v){};",
            "->n".repeat(depth)
        )),
        format!("#if {}\n#endif", nest("!(", "1", ")", depth)),
        format!("#define F(a) a\n{}", expression("F(", ")")),
    ]
}

#[test]
fn deep_nesting_compiles() {
    for source in nested(1000) {
        on_small_stack(&source).unwrap();
    }
}

/// The compiler's stack must hold the deepest code that the limit lets through.
#[test]
fn nesting_near_the_limit_fits_the_stack() {
    for source in
        [2700, 4080, 8180].into_iter().flat_map(nested).filter(|source| !source.starts_with("#define"))
    {
        if let Err(log) = build(&source, "-w") {
            assert!(log.to_string().contains("limit of 8192"), "{log}");
        }
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for source in nested(30_000) {
        assert!(on_small_stack(&source).unwrap_err().contains("limit"), "{}", &source[..100]);
    }
}

#[test]
fn long_generated_code_compiles() {
    for source in [
        kernel(&format!("x = 0{};", lines(20_000, |i| format!(" + v[{i}]")))),
        kernel(&format!("x = x{};", lines(20_000, |i| format!(", x ^= {i}")))),
        kernel(&format!("x = x{};", lines(5000, |i| format!(" && v[{i}]")))),
        kernel(&(lines(5000, |i| format!("if (x == {i}) x = v[{i}]; else ")) + "x = 0;")),
        kernel(&format!("x = {} 0;", lines(3000, |i| format!("x == {i} ? v[{i}] : ")))),
        kernel(&format!("switch (x) {{ {} x++; }}", lines(10_000, |i| format!("case {i}: ")))),
        format!("constant int t[] = {{{}}}; {}", lines(200_000, |i| format!("{i},")), kernel("x = t[x];")),
        lines(20_000, |i| format!("#define M{i} M{}\n", i + 1)) + "#define M20000 1\n" + &kernel("x = M0;"),
        nest("#if 1\n", "", "#endif\n", 100_000),
        "int f0(int x) { return x; }".to_owned()
            + &lines(5000, |i| format!("int f{}(int x) {{ return f{i}(x) + 1; }}", i + 1))
            + &kernel("x = f5000(x);"),
    ] {
        on_small_stack(&source).unwrap();
    }
}

#[test]
fn growth_past_a_limit_is_refused_by_name() {
    let doubling = |first: &str| {
        format!("#define M0 {first}\n") + &lines(60, |i| format!("#define M{} M{i} M{i}\n", i + 1)) + "M60"
    };
    let calls = "int f0(int x) { barrier(CLK_LOCAL_MEM_FENCE); return x * x; }".to_owned()
        + &lines(80, |i| format!("int f{}(int x) {{ return f{i}(f{i}(x)); }}", i + 1));
    for (source, limit) in [
        (doubling(""), "macro expansion"),
        (doubling("; ; ; ; ; ; ; ; ; ; ; ; ; ; ; ;"), "macro expansion"),
        (doubling(&format!("\"{}\"", "a".repeat(50_000))), "macro expansion"),
        (format!("#define C(a) a##a\n#define X(a) C(a)\n{}", nest("X(", "a", ")", 60)), "macro expansion"),
        (format!("#define S(a) #a\n#define X(a) S(a a)\n{}", nest("X(", "a", ")", 60)), "macro expansion"),
        (calls + &kernel("x = f80(x);"), "once its calls are inlined"),
        (kernel("int a[1 << 28]; a[x] = 1; x = a[v[1]];"), "private memory"),
        (kernel("local int a[1 << 28]; a[x] = 1; x = a[v[1]];"), "local memory"),
        (kernel("char a[1L << 40];"), "the type is larger"),
        (kernel(&"switch (x) { case 0 ... 63: ; }".repeat(20_000)), "ranges"),
        ("constant char a[] = {[2000000000] = 1};".into(), "initialized data"),
        ("constant char a[9999][9999] = {[0 ... 9998] = {[0 ... 9998] = 1}};".into(), "ranges"),
        (
            format!("constant char a[2][9999999] = {{[1][9999998] = 1, {}}};", "[0] = {}, ".repeat(99_999)),
            "initialized data",
        ),
        (format!("int {}p;", "*".repeat(100_000)), "the type is nested"),
    ] {
        let log = on_small_stack(&source).unwrap_err();
        assert!(log.contains(limit) && log.contains("limit") && log.len() < 20_000, "{log}");
    }
}

/// A kernel is compiled for the device only when it is used, but the build must be what fails.
#[test]
fn the_back_ends_limits_fail_the_build() {
    let array = "int f(int x) { int a[100000]; a[x] = x; return a[x * x]; }";
    let loops = |depth| nest("while (v[x]--) { ", "", "x++; }", depth);
    for (source, limit) in [
        (format!("{array} {}", kernel("x = f(f(f(x)));")), "private memory"),
        (
            kernel(&format!(
                "switch (x) {{ {} }}",
                lines(17_000, |i| format!("case {i}: v[1] = {i}; break;"))
            )),
            "cases",
        ),
        (kernel(&loops(1100)), "nests control flow"),
        (
            "void f0(global int *v) {}".to_owned()
                + &lines(11, |i| {
                    format!(
                        "void f{}(global int *v) {{ {} }}",
                        i + 1,
                        nest("while ((*v)--) ", &format!("f{i}(v);"), "", 100)
                    )
                })
                + &kernel("f11(v);"),
            "nests control flow",
        ),
    ] {
        let log = refused(&source, "");
        assert!(log.contains(limit) && log.contains("limit"), "{log}");
    }
}

#[test]
fn includes_are_bounded() {
    let log = |header: &str| {
        let source = file("test.cl", "#include \"a.h\"");
        Program::compile(source, &[file("a.h", header)], "", &Target::default(), &Native)
            .err()
            .unwrap()
            .to_string()
    };
    assert!(log("#include \"a.h\"").contains("nested past the limit"));
    // Includes itself twice at each of twenty levels.
    let level =
        |i| format!("#elif !defined L{i}\n#define L{i}\n#include \"a.h\"\n#include \"a.h\"\n#undef L{i}\n");
    assert!(log(&format!("#if 0\n{}#endif", lines(20, level))).contains("#include lines"));
    assert!(log("#include \".\"").contains("not found"));
}
