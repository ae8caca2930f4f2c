//! Invalid programs are refused, and the log says why and where.

use vulcl::compiler::Features;

use super::*;

#[test]
fn a_log_has_every_error_with_its_line_macro_and_suggestion() {
    let source = "#define HALF(x) ((x) / tow)\nkernel void k(global int *out) {\n\tint two = 2;\n    flaot y = 1;\n    \
                  out[0] = y;\n    out[1] = HALF(4);\n    out[2] = get_globl_id(0)\n}\n";
    let expected = "\
test.cl:4:5: error: unknown type name 'flaot'; did you mean 'float'?
    flaot y = 1;
    ^
test.cl:6:14: error: use of undeclared identifier 'tow'; did you mean 'two'?
    out[1] = HALF(4);
             ^
test.cl:1:24: note: expanded from macro 'HALF'
#define HALF(x) ((x) / tow)
                       ^
test.cl:7:14: error: use of undeclared identifier 'get_globl_id'; did you mean 'get_global_id'?
    out[2] = get_globl_id(0)
             ^
";
    assert_eq!(refused(source, ""), expected);
}

#[test]
fn suggestions_count_letters_and_not_bytes() {
    let log = |body: &str| refused(&format!("kernel void k(global int *v) {{ {body} }}"), "");
    assert!(log("int größe; *v = gröse;").contains("did you mean 'größe'"));
    assert!(!log("int ab; *v = aéé;").contains("did you mean"));
}

#[test]
fn invalid_statements_are_refused() {
    for (body, reason) in [
        ("int n = *v; int a[n];", "variable length"),
        ("int2 a; int3 b; a + b;", "invalid operands"),
        ("int4 a; a * 1.5f;", "greater rank"),
        ("float4 a; int4 b = (int4)a;", "convert_int4"),
        ("int4 a = (int4)(1, 2, 3);", "4 elements, but 3"),
        ("int2 a; a.z;", "components"),
        ("int4 a; a.xx = 1;", "repeated"),
        ("int4 a; &a.x;", "address of a vector"),
        ("int4 a; if (a) ;", "must be a scalar"),
        ("float4 a; a++;", "vector of floats"),
        ("as_int2(1);", "one size"),
        ("1.0f % 2;", "needs integers"),
        ("local int *p = v;", "address spaces differ"),
        ("int *p = (int *)v;", "address spaces differ"),
        ("const int c = 1; c = 2;", "cannot assign"),
        ("*\"text\" = 1;", "cannot assign"),
        ("int a[2], b[2]; a = b;", "cannot assign"),
        ("local int x = 1;", "initializer"),
        ("global int x;", "address space"),
        ("static int x;", "constant address space"),
        ("constant int x = *v;", "not a compile-time constant"),
        ("int x; int x;", "redefinition"),
        ("break;", "not inside a loop"),
        ("switch (*v) { case 1: case 1: ; }", "duplicate case"),
        ("switch (*v) { case 500: case 1 ... 999: ; }", "duplicate case"),
        ("switch (*v) { case 1 ... 999: case 999 ... 1000: ; }", "duplicate case"),
        ("goto dnoe; done: ;", "did you mean 'done'"),
        ("goto in; ({ in: 1; });", "statement expression"),
        ("switch (*v) { ({ case 1: 1; }); }", "not inside a switch"),
        ("struct { int count; } s; s.cuont;", "did you mean 'count'"),
        ("struct { int a : 3; } s;", "bit-fields"),
        ("void (*f)(void);", "pointers to functions"),
        ("asm volatile(\"nop\");", "inline assembly"),
        ("__asm__(\"nop\");", "inline assembly"),
        ("sqrt(1);", "ambiguous"),
        ("dot(v, v);", "no matching function"),
        ("to_global(v);", "-cl-std=CL3.0"),
        ("__ir_add(1, 2);", "undeclared"),
        ("int a[2] = {[2] = 1};", "no such element"),
        ("_Static_assert(sizeof(int) == 2, \"small ints\");", "small ints"),
        ("return 1;", "void function"),
        ("int x = 08;", "invalid digits"),
        ("int x = 99999999999999999999;", "too large"),
        ("char c = 'a;", "closing quote"),
        ("int x = 1 \u{2212} 2;", "unexpected character"),
        ("image2d_t i;", "a function's parameter"),
        ("generic int *p;", "generic address space"),
    ] {
        let log = refused(&format!("kernel void k(global int *v) {{\n{body}\n}}"), "");
        assert!(
            log.starts_with("test.cl:2:") && log.lines().next().unwrap().contains(reason),
            "{body}\n{log}"
        );
    }
}

#[test]
fn invalid_programs_are_refused() {
    for (source, reason) in [
        (
            "int g(int); int f(int x) { return g(x); } int g(int x) { return f(x); } kernel void k() { f(1); }",
            "f -> g -> f",
        ),
        ("int f(int); kernel void k() { f(1); }", "'f' is not defined"),
        ("extern constant int c; kernel void k(global int *v) { *v = c; }", "'c' is not defined"),
        ("int f(int); float f(int);", "conflicting types"),
        ("void f() {} void f() {}", "redefinition"),
        ("int x = 1;", "constant address space"),
        ("constant int x;", "must be initialized"),
        ("kernel int k() { return 1; }", "return void"),
        ("kernel void k(int *p) {}", "global, constant or local"),
        ("kernel void k(bool b) {}", "'bool'"),
        ("kernel void k(global int *global *p) {}", "pointer to a pointer"),
        ("void f(int x, ...);", "variadic"),
        ("struct S { struct S inner; };", "cannot have type"),
        ("kernel void k(read_only pipe int p) {}", "pipe"),
        ("#include \"absent.h\"", "'absent.h' file not found"),
        ("#if 1\n", "no #endif"),
        ("#inclde <x>", "did you mean 'include'"),
        ("#error stop  here", "stop here"),
        ("#define F(a) a\nF(1, 2)", "takes 1 arguments"),
        ("/* open", "unterminated"),
        ("void f() {", "expected '}'"),
    ] {
        let log = refused(source, "");
        assert!(
            log.starts_with("test.cl:") && log.lines().next().unwrap().contains(reason),
            "{source}\n{log}"
        );
    }
}

#[test]
fn doubtful_code_only_warns() {
    for (body, reason) in [
        ("global float *p = v;", "incompatible pointer"),
        ("int x __attribute__((glitter(1)));", "unknown attribute"),
        ("struct { int a } s;", "expected ';'"),
        ("\n#warning mind the gap\n", "mind the gap"),
        ("_Pragma(\"OPENCL EXTENSION cl_glitter : enable\")", "no extension"),
        ("int a[1] = {1, 2};", "excess elements"),
    ] {
        let source = format!("kernel void k(global int *v) {{ {body} }}");
        assert!(built(&source, "").log().contains(reason), "{body}");
        assert_eq!(built(&source, "-w").log(), "");
        assert!(refused(&source, "-Werror").contains(reason));
    }
}

#[test]
fn types_follow_the_device() {
    let features = Target::default().features - Features::FLOAT64 - Features::FLOAT16 - Features::IMAGES;
    let build = |body| {
        let source = format!("kernel void k(global float *v, global half *h) {{ {body} }}");
        Program::build(file("test.cl", &source), "", &Target { features, ..Target::default() }, &Native)
    };
    build("_Static_assert(sizeof 1.0 == 4); vstore_half_rtp(vload_half(0, h) * 0.5, 1, h);")
        .unwrap()
        .kernel_module(0)
        .unwrap();
    for (body, needs) in [
        ("sampler_t s = 0;", "__opencl_c_images"),
        ("double d;", "cl_khr_fp64"),
        ("*v = *h;", "cl_khr_fp16"),
        ("*v = convert_double(1);", "cl_khr_fp64"),
    ] {
        assert!(build(body).err().unwrap().to_string().contains(needs), "{body}");
    }
}
