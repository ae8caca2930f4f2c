//! Clang's habits: what is honoured, what is dropped in silence, what gets a note and what is refused.

use vulcl::compiler::ir::{FloatMode, Op, Ty};

use super::*;

fn kernel(body: &str) -> String {
    format!("kernel void k(global int *v) {{\n{body}\n}}")
}

fn build_pedantically(source: &str, options: &str) -> Result<Program, BuildError> {
    Program::build(file("test.cl", source), options, &Target { pedantic: true, ..Target::default() }, &Native)
}

/// The strict float instructions in a source's IR.
fn strict_operations(source: &str, options: &str) -> usize {
    let program = built(source, options);
    let instructions = program.ir().functions.iter().flat_map(|function| &function.insts);
    instructions.filter(|inst| matches!(inst.op, Op::Float(_, FloatMode::Strict))).count()
}

#[test]
fn macros_describe_the_machine() {
    for (text, expected) in [
        ("__UINT_LEAST16_TYPE__ __INT_FAST8_MAX__ __WCHAR_WIDTH__", "unsigned short 127 32"),
        ("__UINT64_C(5) __INT16_C(5) [__UINT32_C_SUFFIX__] __SIZE_FMTu__", "5UL 5 [U] \"lu\""),
        ("__opencl_c_int64 [+ __USER_LABEL_PREFIX__-]", "1 [+ -]"),
        ("__ATOMIC_ACQ_REL __OPENCL_MEMORY_SCOPE_DEVICE __FPCLASS_POSINF", "4 2 512"),
        ("__FLT16_MANT_DIG__ __DBL_DECIMAL_DIG__ __FLT_DENORM_MIN__", "11 17 0x1p-149f"),
        ("__FILE_NAME__ __BASE_FILE__ __INCLUDE_LEVEL__ __OPTIMIZE__", "\"test.cl\" \"test.cl\" 0 1"),
        (
            "__clang__ __GNUC__ __INT_TYPE__ __INT7_MAX__ M_TAU CLK_Q HAS_INT8",
            "__clang__ __GNUC__ __INT_TYPE__ __INT7_MAX__ M_TAU CLK_Q HAS_INT8",
        ),
    ] {
        assert_eq!(expansion("", text, "-Werror"), expected);
    }
}

#[test]
fn predefined_macros_are_like_any_others() {
    for (prelude, text, expected) in [
        ("#undef INT_MAX", "INT_MAX", "INT_MAX"),
        ("#define M_PI 3", "M_PI", "3"),
        ("#define JOIN(a, b) a##b", "JOIN(CHAR_, BIT)", "8"),
        (
            "#pragma push_macro(\"CHAR_BIT\")\n#define CHAR_BIT 9\n#pragma pop_macro(\"CHAR_BIT\")",
            "CHAR_BIT",
            "8",
        ),
        (
            "#pragma push_macro(\"X\")\n#define X 1\n#pragma pop_macro(\"X\")\n#pragma pop_macro(\"X\")",
            "X",
            "X",
        ),
    ] {
        assert_eq!(expansion(prelude, text, "-Werror"), expected, "{prelude}");
    }
    assert!(refused(&kernel("int INT_MAX;"), "").contains("#define INT_MAX 2147483647"));
}

#[test]
fn conditions_can_ask_about_the_compiler() {
    for condition in [
        "__has_warning(\"-Wall\") && __has_warning(\"-Wint-conversion\") && !__has_warning(\"-Wglitter\")",
        "__has_c_attribute(fallthrough) == 201910 && __has_c_attribute(gnu::packed) && !__has_c_attribute(packed)",
        "__is_identifier(word) && !__is_identifier(__kernel) && !__is_identifier(_Float16)",
        "__has_attribute(ALIGNED) && __has_attribute(__mode__) && !__has_attribute(cleanup) && !__has_declspec_attribute(align)",
        "__has_builtin(__sync_swap) && __has_builtin(__builtin_reduce_add) && __has_builtin(__builtin_erff)",
        "!__has_builtin(__builtin_amdgcn_s_barrier) && !__has_builtin(__add_overflow) && !__is_target_arch(amdgcn)",
        "__has_embed(\"Cargo.toml\") == 1 && __has_embed(\"Cargo.toml\" limit(0)) == 2 && !__has_embed(<absent>)",
        "__has_extension(c_fixed_enum) && __cl_clang_bitfields && !defined __cl_clang_function_pointers",
    ] {
        built(&format!("#if !({condition})\n#error\n#endif"), "-Werror -DALIGNED=aligned");
    }
}

#[test]
fn further_directives() {
    let chain =
        "#if 0\n#elifdef ABSENT\n#elifndef NULL\n#elifdef NULL\n#define R 1\n#elifndef R\n#error\n#endif";
    assert_eq!(expansion(chain, "R", ""), "1");
    assert_eq!(expansion("# 10 \"a.cl\" 1 3\n#ident \"x\"\n#sccs \"y\"\n#", "__LINE__", "-Werror"), "15");

    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    };
    write(
        "a/wrap.h",
        "#if __has_include_next(<wrap.h>)\n#include_next <wrap.h>\n#endif\n#define BOTH INNER outer",
    );
    write("b/wrap.h", "#define INNER inner");
    write("b/once.h", "constant int once = 1;");
    write("b/data", "AB\n");
    let options = format!("-I {0}/a -isystem{0}/b", folder.path().display());
    assert_eq!(
        expansion("#import <once.h>\n#import <once.h>", "BOTH", &format!("-include wrap.h {options}")),
        "inner outer"
    );
    for (line, expected) in [
        ("<data>", "65 , 66 , 10"),
        ("\"data\" limit(1 + 1) prefix([) suffix(]) if_empty(none)", "[ 65 , 66]"),
        ("<data> limit(0) prefix([) if_empty(none)", "none"),
    ] {
        assert_eq!(expansion("", &format!("\n#embed {line}\n"), &options), expected);
    }
}

#[test]
fn hints_are_dropped_in_silence() {
    for hint in [
        "#pragma region setup\n#pragma endregion\n#pragma mark x\n#pragma warning(disable: 4996)\n#pragma ivdep",
        "#pragma omp simd\n#pragma GCC poison gets\n#pragma STDC FENV_ACCESS OFF\n#pragma OPENCL EXTENSION all : disable",
        "#pragma OPENCL SELECT_ROUNDING_MODE rte\n#pragma clang fp exceptions(ignore) reassociate(on)",
        "#pragma clang loop vectorize(enable) unroll_count(2)\nfor (int i = 0; i < *v; i++) v[i]++;",
        "#pragma GCC unroll 4\nfor (int i = 0; i < *v; i++) v[i]++;",
        "int x __attribute__((annotate(\"a\"), section(\".b\"), uninitialized, deprecated(\"old\", \"new\")));",
        "__attribute__((amdgpu_waves_per_eu(1, 2), target(\"avx2\"), no_sanitize(\"all\"))) int __cdecl f(int *_Nullable);",
        "[[clang::code_align(16)]] while (*v) [[clang::likely]]",
    ] {
        assert_eq!(built(&kernel(&format!("{hint}\n;")), "-Werror").log(), "", "{hint}");
    }
}

#[test]
fn what_would_change_the_meaning_is_refused() {
    for body in [
        "#pragma OPENCL SELECT_ROUNDING_MODE rtz",
        "#pragma STDC FENV_ROUND FE_UPWARD",
        "#pragma clang fp eval_method(double)",
        "#pragma options align=packed",
        "#pragma redefine_extname f g",
        "int x __attribute__((cleanup(f)));",
        "[[gnu::constructor]] void f(void);",
        "struct __attribute__((scalar_storage_order(\"big-endian\"))) S;",
    ] {
        assert!(refused(&kernel(body), "-w").contains("would change the program's meaning"), "{body}");
    }
    let fields = "#pragma OPENCL EXTENSION __cl_clang_bitfields : enable\nstruct B { int a : 3; } b;";
    for (body, reason) in [
        ("typedef int wide __attribute__((mode(TI)));", "machine mode"),
        ("__attribute__((address_space(7))) int *p;", "no address space 7"),
        ("#pragma clang attribute push(__attribute__((packed)), apply_to = record)", "only 'overloadable'"),
        ("#pragma GCC error \"stop\"", "stop"),
        ("enum : char { BIG = 128 };", "cannot hold 128"),
        ("__auto_type x;", "expected '='"),
        ("__sync_fetch_and_add((global char *)v, 1);", "no atomic operations"),
        ("__atomic_load_n(v);", "wrong number of arguments"),
        ("__builtin_strlen((global char *)v);", "must be a constant"),
        ("__builtin_bit_cast(long, *v);", "cannot reinterpret"),
        ("_Complex float z;", "not supported"),
        (&format!("{fields} &b.a;"), "address of a bit-field"),
        (&format!("{fields} sizeof b.a;"), "no size"),
        (&format!("{fields} struct {{ char a : 9; }} c;"), "9 bits"),
    ] {
        let log = refused(&kernel(body), "-w");
        assert!(log.contains(reason), "{body}\n{log}");
    }
    for options in
        ["-funsigned-char", "-m32", "-x c++", "-cl-std=CLC++", "-cl-ext=cl_khr_fp64", "-fpack-struct=3"]
    {
        assert!(matches!(build("", options), Err(BuildError::Options(_))), "{options}");
    }
}

#[test]
fn warnings_answer_to_their_names() {
    let (doubt, name) = ("global float *p = v;", "incompatible-pointer-types");
    let pragma = |action: &str| format!("_Pragma(\"clang diagnostic {action} \\\"-W{name}\\\"\")");
    let (ignored, push, pop) = (pragma("ignored"), pragma("push"), pragma("pop"));
    for (body, options, expected) in [
        (doubt.into(), format!("-Werror -Wno-{name}"), ""),
        (doubt.into(), "-Werror -Wno-everything".into(), ""),
        (doubt.into(), format!("-Werror -Wno-error={name}"), "warning"),
        (doubt.into(), "-Werror -Wno-error -Wno-glitter".into(), "warning"),
        (doubt.into(), format!("-Werror={name}"), "error"),
        (format!("{push} {ignored} {doubt} {pop}"), "-Werror".into(), ""),
        (format!("{push} {ignored} {pop} {doubt}"), "-Werror".into(), "error"),
        (format!("{doubt} {ignored}"), "-Werror".into(), "error"),
        (format!("{} {doubt}", pragma("warning")), "-Werror".into(), "warning"),
        (format!("{} {doubt}", pragma("error")), String::new(), "error"),
        ("#pragma message \"hello\"".into(), "-Werror".into(), "warning"),
        ("#pragma glitter".into(), "-Wall".into(), "warning"),
    ] {
        let found = match build(&kernel(&body), &options) {
            Ok(program) if program.log().is_empty() => "",
            Ok(_) => "warning",
            Err(_) => "error",
        };
        assert_eq!(found, expected, "{body} with {options}");
    }
}

#[test]
fn other_compilers_options_get_a_note() {
    for option in [
        "-cl-nv-verbose",
        "-cl-nv-maxrregcount 32",
        "-cl-intel-greater-than-4GB-buffer-required",
        "-igc_opts 'VISAOptions=-nolocalra'",
        "-mllvm -amdgpu-early-inline-all",
        "-fno-bin-llvmir",
    ] {
        let program = built(&kernel("*v = N;"), &format!("{option} -Werror -DN=1"));
        assert_eq!(program.log().replace('\\', ""), format!("note: the option '{option}' is ignored\n"));
        assert_eq!(built("", &format!("-w {option}")).log(), "");
        assert!(matches!(build_pedantically("", option), Err(BuildError::Options(_))), "{option}");
    }
}

#[test]
fn clangs_options_are_honoured() {
    for (options, text, expected) in [
        ("-x cl -std=cl2.0 -Os -fno-strict-aliasing", "__OPENCL_C_VERSION__", "200"),
        ("-ffast-math", "__FAST_RELAXED_MATH__ __FINITE_MATH_ONLY__", "1 1"),
        (
            "-cl-fast-relaxed-math -fno-finite-math-only",
            "__FAST_MATH__ __FINITE_MATH_ONLY__",
            "__FAST_MATH__ 0",
        ),
        ("-Xclang -cl-ext=-all,+cl_khr_fp16", "cl_khr_fp64 cl_khr_fp16", "cl_khr_fp64 1"),
    ] {
        assert_eq!(expansion("", text, options), expected, "{options}");
        assert_eq!(built("", options).log(), "");
    }
}

#[test]
fn precise_code_is_spared_by_fast_math() {
    let source = |before: &str, inside: &str| {
        format!("{before}\nkernel void k(global float *v) {{\n{inside}\n*v = *v + 1; }}")
    };
    for (before, inside, expected) in [
        ("", "", 0),
        ("", "#pragma clang fp reassociate(off)", 1),
        ("#pragma float_control(precise, on)", "", 1),
        ("#pragma float_control(precise, on, push)\n#pragma float_control(pop)", "", 0),
        ("void f(void) {\n#pragma clang fp reassociate(off)\n}", "", 0),
        ("", "asm(\"\" : \"+f\"(*v));", 1),
    ] {
        assert_eq!(
            strict_operations(&source(before, inside), "-cl-fast-relaxed-math"),
            expected,
            "{before} {inside}"
        );
    }
}

#[test]
fn pedantic_mode_brings_back_the_refusals() {
    for (source, reason) in [
        (kernel("{ local int x; }"), "outermost scope"),
        ("void f() { local int x; }".into(), "outermost scope"),
        (kernel("*v = ctz(*v) + get_local_linear_id();"), "-cl-std=CL3.0"),
        (kernel("atomic_store((global atomic_int *)v, 1);"), "-cl-std=CL3.0"),
    ] {
        let binary = built(&source, "-Werror -cl-nv-verbose").to_binary();
        assert!(build_pedantically(&source, "").err().unwrap().to_string().contains(reason), "{source}");
        Program::from_binary(&binary, &Target { pedantic: true, ..Target::default() }, &Native).unwrap();
    }
    assert!(refused(&kernel("ctz(1);"), "-cl-std=CL1.2").contains("-cl-std=CL3.0"));
}

#[test]
fn a_program_keeps_its_own_meaning_for_newer_names() {
    let own = "typedef int atomic_int; enum { memory_order_relaxed = 7 };\n\
        __attribute__((overloadable)) long ctz(long x) { return 1; }\n";
    let program = built(&(own.to_owned() + &kernel("atomic_int x = memory_order_relaxed; *v = ctz(x);")), "");
    assert_eq!(program.ir().functions[1].results, [Ty::I64]);
}

#[test]
fn a_definition_in_another_unit_replaces_a_weak_one_or_a_built_in() {
    let target = Target::default();
    let compile =
        |source: &str| Program::compile(file("unit.cl", source), &[], "", &target, &Native).unwrap();
    for declaration in ["__attribute__((weak)) int ctz(int x) { return 111; }", "int ctz(int);"] {
        let user = compile(&format!("{declaration} kernel void k(global int *v) {{ *v = ctz(*v); }}"));
        let other = compile("int ctz(int x) { return 0x12345; }");
        let listing = |units: &[&Program]| {
            Program::link(units, "", &target, &Native).unwrap().ir_text(Some(0)).unwrap()
        };
        assert!(
            !listing(&[&user]).contains("12345") && listing(&[&user, &other]).contains("12345"),
            "{declaration}"
        );
    }
}

#[test]
fn a_weak_constant_is_not_folded() {
    let target = Target::default();
    let compile =
        |source: &str| Program::compile(file("unit.cl", source), &[], "", &target, &Native).unwrap();
    let user = compile(&format!("constant int size __attribute__((weak)) = 1; {}", kernel("*v = size;")));
    let program = Program::link(&[&user, &compile("constant int size = 2;")], "", &target, &Native).unwrap();
    assert_eq!(program.data().relocated(0), 2u32.to_le_bytes());
}
