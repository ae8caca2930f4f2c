//! The library's files compile for every type and device, including the paths that no test device takes.

use vulcl::compiler::{Features, Quirks};

use super::*;

#[test]
fn conversions_and_tests_compile_for_every_type_and_target() {
    let plain = Features::INT8 | Features::INT16 | Features::INT64 | Features::STORAGE8 | Features::STORAGE16;
    for (features, quirks) in [
        (plain, Quirks::all()),
        (Target::default().features, Quirks::all()),
        (Features::all(), Quirks::empty()),
    ] {
        let target = Target { features, quirks, ..Target::default() };
        let integers = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
        let floats =
            if target.has(Features::FLOAT64) { &["half", "float", "double"][..] } else { &["float"] };
        for from in integers.iter().chain(floats) {
            let mut calls: Vec<String> =
                integers.iter().map(|to| format!("convert_{to}_sat_rtp(*v)")).collect();
            calls.extend(floats.iter().map(|to| format!("convert_{to}_rtn(*v)")));
            calls.push(
                if floats.contains(from) { "isless(*v, v[1])" } else { "mad_sat(*v, v[1], v[2])" }.into(),
            );
            let body: String = calls.iter().map(|call| format!("*out++ = {call};")).collect();
            let source = format!("kernel void k(global {from} *v, global long *out) {{ {body} }}");
            let program = Program::build(file("test.cl", &source), "", &target, &Native)
                .unwrap_or_else(|log| panic!("{log}"));
            assert!(!program.kernel_module(0).unwrap().spirv.is_empty());
        }
    }
}
