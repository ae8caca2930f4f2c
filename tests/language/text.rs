//! Files as people save them, the preprocessor, and option strings as applications write them.

use super::*;

const CLEAN: &str = "// A comment.\n#define TWICE(x) \\\n    (2 * (x))\nkernel void k(global int *v) {\n    \
                     *v = TWICE(*v) + __LINE__; /* Another. */\n}\n";

fn spirv(source: &[u8]) -> Vec<u32> {
    built(source, "-Werror").kernel_module(0).unwrap().spirv
}

#[test]
fn files_as_people_save_them_give_the_same_kernel() {
    let clean = spirv(CLEAN.as_bytes());
    assert_ne!(clean, spirv(format!("\n{CLEAN}").as_bytes()), "the kernel must depend on line numbers");
    for variant in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace("comment", "commentaire é 注"),
        CLEAN.trim_end().into(),
        format!("{CLEAN}\0"),
        format!("{}\0\0", CLEAN.trim_end()),
        format!("{CLEAN}\x1a"),
        CLEAN.replace("\\\n", "\\ \t\n"),
        CLEAN.replace("    ", "\u{a0}\t"),
        CLEAN.replace('{', "<%").replace('}', "??>").replace('#', "%:").replace('\\', "??/"),
    ] {
        assert_eq!(spirv(variant.as_bytes()), clean, "{variant:?}");
    }
    let latin1: Vec<u8> = CLEAN.bytes().map(|byte| if byte == b'A' { 0xc4 } else { byte }).collect();
    assert_eq!(spirv(&latin1), clean);
}

#[test]
fn wide_encodings_are_refused_by_name() {
    for text in [CLEAN.into(), format!("\u{feff}{CLEAN}")] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert!(
                refused(&text.encode_utf16().flat_map(order).collect::<Vec<u8>>(), "").contains("UTF-16")
            );
        }
        for order in [u32::to_le_bytes, u32::to_be_bytes] {
            assert!(
                refused(&text.chars().flat_map(|c| order(c.into())).collect::<Vec<u8>>(), "")
                    .contains("UTF-32")
            );
        }
    }
}

#[test]
fn macros_are_replaced_as_c99_says() {
    let prelude = "#define SELF SELF + 1\n#define PING PONG\n#define PONG PING\n#define ID(x) x\n#define NONE\n\
        #define CAT(a, b) a ## b\n#define CAT3(a, b, c) a ## b ## c\n#define XCAT(a, b) CAT(a, b)\n#define ONE 1\n\
        #define STR(x) #x\n#define CALL ID\n#define TAIL(x) x * NEXT\n#define NEXT(x) TAIL(x)\n#define OPEN (\n\
        #define REST(a, ...) [__VA_ARGS__]\n#define GNU(a, rest...) f(a, ## rest)\n\
        #define OPT(a, ...) g(a __VA_OPT__(, (__VA_ARGS__)))\n#define ZERO() 0\n#define HASHES # ## #";
    for (text, expected) in [
        ("SELF", "SELF + 1"),
        ("ID(ID(SELF))", "SELF + 1"),
        ("PING PONG", "PING PONG"),
        ("ID(ID)(2)", "ID(2)"),
        ("CALL(2)", "2"),
        ("ID + ID (3)", "ID + 3"),
        ("TAIL(2)(9)", "2 * 9 * NEXT"),
        ("CAT(ONE, 2) XCAT(ONE, 2) CAT(O, NE)", "ONE2 12 1"),
        ("CAT3(, , 7) CAT3(1, , 3) CAT3(, 2, ) [CAT3(, , )]", "7 13 2 []"),
        ("CAT(<, <=) CAT(1e, +) CAT(a b, c d)", "<<= 1e+ a bc d"),
        ("STR(ONE) STR( a  +\n b ) STR()", r#""ONE" "a + b" """#),
        (r#"STR("a\n" '"')"#, r#""\"a\\n\" '\"'""#),
        ("REST(1) REST(1, 2, (3, 4))", "[] [2, (3, 4)]"),
        ("GNU(1) GNU(1, 2)", "f(1) f(1, 2)"),
        ("OPT(1) OPT(1, NONE) OPT(1, 2)", "g(1) g(1) g(1, (2))"),
        ("ZERO() ZERO( ) ZERO", "0 0 ZERO"),
        ("a HASHES b", "a ## b"),
        ("__COUNTER__ __COUNTER__ __FILE__", "0 1 \"test.cl\""),
        ("\n#ifdef ONE\n yes\n#else\n no\n#endif\n", "yes"),
    ] {
        assert_eq!(expansion(prelude, text, "-Werror"), expected, "{text}");
    }
    assert_eq!(expansion("#line 70 \"other.cl\"", "__LINE__ __FILE__", ""), "72 \"other.cl\"");
}

#[test]
fn conditions_use_the_widest_integers() {
    for (condition, holds) in [
        ("-1 < 0", true),
        ("-1 < 0u", false),
        ("0xffffffff > -1", true),
        ("1 << 40 > 1 << 31", true),
        ("(1 ? -1 : 0u) > 0", true),
        ("0 && 1 / 0", false),
        ("1 || 1 % 0", true),
        ("-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1 == -4", true),
        ("'a' == 97 && '\\377' < 0", true),
        ("UNKNOWN == 0 && !defined UNKNOWN && defined(HAS) && HAS", true),
        ("__has_attribute(packed) && !__has_attribute(glitter)", true),
        (
            "__has_builtin(__builtin_clz) && __has_builtin(__builtin_expect) && !__has_builtin(__builtin_x)",
            true,
        ),
        ("__has_include(\"Cargo.toml\") && !__has_include(<no/such.h>)", true),
        ("__OPENCL_C_VERSION__ == CL_VERSION_1_2 && cl_khr_fp64 && !defined __FAST_RELAXED_MATH__", true),
    ] {
        let prelude =
            format!("#define HAS defined(HAS)\n#if {condition}\n#define R 1\n#else\n#define R 0\n#endif");
        assert_eq!(expansion(&prelude, "R", "") == "1", holds, "{condition}");
    }
    let skipped = "#if 0\nit's \"odd\n#bad\n#if 1 / 0\n#else\n#endif\n/*\n#endif\n*/\n#elif 1\n#define R 2\n#elif 1 / 0\n#endif";
    assert_eq!(expansion(skipped, "R", ""), "2");
}

#[test]
fn definitions_survive_the_quoting_of_applications() {
    for (options, text, expected) in [
        ("-DA -D B=2 -D C=", "A B [C]", "1 2 []"),
        ("-D S(x)=#x", "S(a)", "\"a\""),
        ("-D EACH=f(0);f(1),g()", "EACH", "f(0);f(1),g()"),
        ("-DT=\"unsigned int\" -D 'U=a b' \"-DV=c d\"", "T U V", "unsigned int a b c d"),
        ("-DNAME=\"word\" -DOTHER=\\\"word\\\" -DC='x'", "NAME OTHER C", "\"word\" \"word\" 'x'"),
        ("-DTEXT='\"two words\"'", "TEXT", "\"two words\""),
        ("-DA=1 -UA\n\t-DB=x==y", "A B", "A x==y"),
        ("-cl-std=CL3.0 -cl-fast-relaxed-math", "__OPENCL_C_VERSION__ __FAST_RELAXED_MATH__", "300 1"),
    ] {
        assert_eq!(expansion("", text, options), expected, "{options}");
    }
    for options in ["-cl-std=CL9.9", "-D", "-I\"/a b", "stray", "-create-library"] {
        assert!(matches!(build("", options), Err(BuildError::Options(_))), "{options}");
    }
}

#[test]
fn headers_are_found_beside_their_includer_and_on_the_path() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("it's a folder");
    std::fs::create_dir_all(folder.join("sub")).unwrap();
    std::fs::write(folder.join("sub/outer.h"), "#pragma once\n#include \"inner.h\"\nconstant int once = 1;")
        .unwrap();
    std::fs::write(folder.join("sub/inner.h"), "#define FOUND inner").unwrap();
    std::fs::write(folder.join("inner.h"), "#error the wrong one").unwrap();
    let prelude = "#define NAME <sub/outer.h>\n#include NAME\n#include \"sub/../sub/outer.h\"";
    let folder = folder.to_str().unwrap();
    for options in
        [format!("-I\"{folder}\""), format!("-I \"{folder}\""), format!("-I{}", folder.replace(' ', "\\ "))]
    {
        assert_eq!(expansion(prelude, "FOUND", &options), "inner");
    }
}
