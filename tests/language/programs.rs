//! Separate compilation, libraries, binaries, and what is reported of kernels.

use vulcl::compiler::{ArgKind, Features, ProgramKind};

use super::*;

const MAIN: &str = "#include \"lib/api.h\"\nstatic int own(int x) { return x + 1; }\n\
                    kernel void k(global int *v) { *v = scale(own(*v)) + pick(1.0f) + twice(table[*v]); }";
const API: &str = "#include \"../inline.h\"\nint scale(int); extern constant int table[];\n\
                   int __attribute__((overloadable)) pick(int); int __attribute__((overloadable)) pick(float);";
const LIBRARY: &str = "#include \"lib/api.h\"\nstatic int own(int x) { return x * FACTOR; }\n\
                       int scale(int x) { return own(x); } constant int table[] = {5, 6};\n\
                       int __attribute__((overloadable)) pick(int x) { return 10; }\n\
                       int __attribute__((overloadable)) pick(float x) { return 20; }";

fn object(source: &str, options: &str) -> Program {
    let headers = [file("lib/api.h", API), file("inline.h", "inline int twice(int x) { return 2 * x; }")];
    Program::compile(file("test.cl", source), &headers, options, &Target::default(), &Native).unwrap()
}

fn link(inputs: &[&Program], options: &str) -> Result<Program, BuildError> {
    Program::link(inputs, options, &Target::default(), &Native)
}

fn reloaded(program: &Program) -> Program {
    let loaded = Program::from_binary(&program.to_binary(), &Target::default(), &Native).unwrap();
    assert_eq!((loaded.kind(), loaded.kernels()), (program.kind(), program.kernels()));
    loaded
}

#[test]
fn linked_units_equal_one_source_also_through_binaries() {
    let whole = "constant int table[] = {5, 6}; kernel void k(global int *v) { *v = (*v + 1) * 3 + 20 + 2 * table[*v]; }";
    let expected = built(whole, "").kernel_module(0).unwrap().spirv;
    let (main, helpers) = (object(MAIN, ""), object(LIBRARY, "-DFACTOR=3"));
    let library = link(&[&reloaded(&helpers)], "-create-library").unwrap();
    assert_eq!((main.kind(), library.kind()), (ProgramKind::Object, ProgramKind::Library));
    let linked = link(&[&reloaded(&library), &main], "").unwrap();
    let whole_library = link(&[&main, &helpers], "-create-library").unwrap();
    for program in [reloaded(&linked), reloaded(&whole_library).rebuild("", &Native).unwrap(), linked] {
        assert_eq!(program.kind(), ProgramKind::Executable);
        assert_eq!(program.kernel_module(0).unwrap().spirv, expected);
    }
}

#[test]
fn the_linker_names_what_is_missing_repeated_or_mismatched() {
    let (main, helpers) = (object(MAIN, ""), object(LIBRARY, "-DFACTOR=3"));
    let (other, back) =
        (object("long scale(long x) { return x; }", ""), object("void k(); void f() { k(); }", ""));
    let forth = object("void f(); kernel void k() { f(); }", "");
    for (inputs, reason) in [
        (&[&main][..], "'scale' is not defined"),
        (&[&main, &helpers, &helpers], "'scale' is defined in more than one unit"),
        (&[&main, &other], "'scale' is defined with another type"),
        (&[&forth, &back], "k -> f -> k"),
    ] {
        let Err(BuildError::Link(log)) = link(inputs, "") else { panic!("no link error: {reason}") };
        assert!(log.contains(reason), "{log}");
    }
}

#[test]
fn only_what_a_kernel_reaches_enters_the_program() {
    let source = "constant int unused[999] = {1}; int absent(void); int idle() { return absent() + unused[2]; }\n\
                  kernel void k(global int *v) { if (0) *v = absent(); }";
    let program = built(source, "");
    assert_eq!(program.data().size(), 0);
    assert!(!program.ir_text(None).unwrap().contains("idle"));
}

#[test]
fn a_binary_is_not_preprocessed_again() {
    let source = "#undef CHAR_BIT\n#pragma pack(1)\nstruct S { char c; int CHAR_BIT; };\n\
                  kernel void k(global float *v, struct S s) {\n#pragma OPENCL FP_CONTRACT OFF\n*v = *v * 0.1 + s.CHAR_BIT; }";
    let program = built(source, "-cl-single-precision-constant");
    assert_eq!(program.kernels()[0].args[1].kind, ArgKind::Value { size: 5, align: 1 });
    assert_eq!(reloaded(&program).kernel_module(0).unwrap().spirv, program.kernel_module(0).unwrap().spirv);
}

#[test]
fn a_binary_keeps_the_positions_that_the_source_asks_for() {
    let source = "\n\nkernel void k(global int *v) { *v = __builtin_LINE() * 100 + __builtin_COLUMN() + __builtin_FILE()[*v]; }";
    let program = built(source, "");
    let loaded = reloaded(&program);
    assert_eq!(loaded.ir_text(None).unwrap(), program.ir_text(None).unwrap());
    assert!(loaded.data().relocated(0).starts_with(b"test.cl\0"));
}

/// Applications keep binaries on disk, so these bytes must load in every later release.
#[test]
fn format_1_loads() {
    let text = b"kernel void kept ( global int * v ) { * v = 7 ; }";
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let content =
        [&[2, 0, 0, 0][..], &field(b"cl_khr_fp64"), &[1, 0, 0, 0], &[0; 4], &field(b"-w"), &field(text)]
            .concat();
    let binary =
        [&b"\x7fvulcl\r\n\x01\0\0\0"[..], &crc32fast::hash(&content).to_le_bytes(), &field(&content)]
            .concat();
    assert_eq!(Program::from_binary(&binary, &Target::default(), &Native).unwrap().kernels()[0].name, "kept");

    let small = Target { features: Target::default().features - Features::FLOAT64, ..Target::default() };
    assert!(
        Program::from_binary(&binary, &small, &Native).err().unwrap().to_string().contains("cl_khr_fp64")
    );
    for at in 0..binary.len() {
        let mut damaged = binary.clone();
        damaged[at] ^= 4;
        for bytes in [&damaged, &binary[..at]] {
            assert!(
                matches!(
                    Program::from_binary(bytes, &Target::default(), &Native),
                    Err(BuildError::Binary(_))
                ),
                "{at}"
            );
        }
    }
}

#[test]
fn a_binary_from_before_generic_pointers_keeps_private_ones() {
    let text = b"kernel void kept ( ) { int x , * p = & x ; private int * q = p ; }";
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let content =
        [&[2, 0, 0, 0][..], &field(b""), &[1, 0, 0, 0], &[0; 4], &field(b"-cl-std=CL3.0"), &field(text)]
            .concat();
    let binary =
        [&b"\x7fvulcl\r\n\x01\0\0\0"[..], &crc32fast::hash(&content).to_le_bytes(), &field(&content)]
            .concat();
    let program = Program::from_binary(&binary, &Target::default(), &Native).unwrap();
    assert_eq!(reloaded(&program).kernels()[0].name, "kept");
}

#[test]
fn kernels_report_their_arguments_and_attributes() {
    let source = "typedef float real; enum E { A }; struct S { char c; long l; };\n\
        __attribute__((reqd_work_group_size(2 * 4, 1, 1))) kernel void k(const global unsigned int *restrict a,\n\
        volatile local float3 *b, constant real c[], struct S d, enum E e) __attribute__((vec_type_hint(uint4))) {}";
    let program = built(source, "");
    let info = &program.kernels()[0];
    assert_eq!(info.attributes, "reqd_work_group_size(8,1,1) vec_type_hint(uint4)");
    assert_eq!((info.required_local_size, info.uniform_work_groups), (Some([8, 1, 1]), true));
    let args = info
        .args
        .iter()
        .map(|arg| (&arg.name[..], &arg.type_name[..], [arg.is_const, arg.is_restrict, arg.is_volatile]));
    let expected = [
        ("a", "uint*", [true, true, false]),
        ("b", "float3*", [false, false, true]),
        ("c", "real*", [true, false, false]),
        ("d", "struct S", [false; 3]),
        ("e", "enum E", [false; 3]),
    ];
    assert_eq!(args.collect::<Vec<_>>(), expected);
    assert_eq!(
        [info.args[1].kind, info.args[3].kind],
        [ArgKind::Local { align: 16 }, ArgKind::Value { size: 16, align: 8 }]
    );
    assert!(!built(source, "-cl-std=CL3.0").kernels()[0].uniform_work_groups);
}

#[test]
fn concurrent_builds_share_the_library_and_agree() {
    let source =
        "kernel void k(global long *v) { *v = mad_sat(v[0], v[1], convert_long_sat_rtp(as_double(v[2]))); }";
    let spirv = || built(source, "").kernel_module(0).unwrap().spirv;
    let modules =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(spirv)).map(|thread| thread.join().unwrap()));
    assert!(modules.iter().all(|module| *module == modules[0]));
}

/// Lanes that leave a loop on one trip must do a sub-group operation before the `break` by themselves.
#[test]
fn a_sub_group_operation_stays_in_its_loop_whatever_its_name_or_unit() {
    let main = "int share(int); kernel void k(global int *v) { for (;;) if (v[get_global_id(0)]++) { *v = share(*v); break; } }";
    let helper = |name: &str| format!("int share(int x) {{ return {name}(x, 0); }}");
    let spirv = |program: Program| program.kernel_module(0).unwrap().spirv;
    let expected = spirv(built(&(helper("sub_group_shuffle") + main), ""));
    let linked = link(&[&object(main, ""), &object(&helper("sub_group_shuffle"), "")], "").unwrap();
    let intels = built(&(helper("intel_sub_group_shuffle") + main), "");
    assert_eq!([linked, intels].map(|program| spirv(program) == expected), [true; 2]);
}
