//! What the compiler makes of floats does not depend on the floating-point environment of the thread that calls it.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use std::arch::asm;

use super::*;

/// Literals, the front end's constants, the optimizer's, the library's, and conversions, some of them denormal.
const SOURCE: &str = "
    constant double table[] = {0.1, 1e23, 3e-320, 1.0 / 3, 0.3f, 1e-40f, (long)2.5, 16777217L * 1.0f};
    kernel void k(global float *f, global double *d, global long *l) {
        float one = 1, tiny = 1e-9f, denormal = 1e-40f, zero = 0;
        double third = 1, large = 0x1p60;
        long odd = 0x1000001;
        f[0] = one + tiny, f[1] = one - tiny, f[2] = denormal * 0.5f, f[3] = odd, f[4] = native_sqrt(one + one);
        f[5] = zero / zero, f[6] = one / zero, f[7] = third / 3, f[8] = fma(one, tiny, one), f[9] = f[9] / 4;
        f[10] = rint(one / 2), f[11] = denormal > zero, f[12] = exp(one), f[13] = (half)(one / 3);
        d[0] = large + third, d[1] = sqrt(third + 1), d[2] = table[l[0]], d[3] = denormal;
        l[0] = large * large, l[1] = f[14];
    }";

/// Rounding up, down and towards zero, flushing denormals, and trapping at every exception.
#[cfg(target_arch = "x86_64")]
const ENVIRONMENTS: [u64; 5] = [0x5f80, 0x3f80, 0x7f80, 0x9fc0, 0];
#[cfg(target_arch = "aarch64")]
const ENVIRONMENTS: [u64; 5] = [1 << 22, 2 << 22, 3 << 22, 1 << 24, 0x9f00];

/// Sets the control register, and gives what it held. Threads that this one starts inherit it.
fn swap_environment(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both operands are valid, and the code that runs before the old value is back must use no floats.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new);
        #[cfg(target_arch = "aarch64")]
        asm!("mrs {}, fpcr", "msr fpcr, {}", inout(reg) old, in(reg) new);
    }
    old
}

#[test]
fn kernels_are_the_same_in_every_environment() {
    for (number, environment) in (0..).zip(ENVIRONMENTS) {
        // Each target has its own copy of the built-in library, so that is compiled in this environment too.
        let compile = |group_size| {
            let target = Target { group_size, ..Target::default() };
            let program = Program::build(file("test.cl", SOURCE), "", &target, &Native).unwrap();
            (program.kernel_module(0).unwrap().spirv, program.data().relocated(0))
        };
        let usual = swap_environment(environment);
        let got = compile(100 + number);
        swap_environment(usual);
        assert!(got == compile(1024), "the kernel differs with the control register at {environment:#x}");
    }
}

#[test]
fn long_literals_round_once() {
    let value = |literal: &str| {
        let source = format!(
            "constant double x[] = {{{literal}}}; kernel void k(global double *v) {{ *v = x[(int)*v]; }}"
        );
        f64::from_le_bytes(built(&source, "").data().relocated(0)[..8].try_into().unwrap())
    };
    let (halfway, zeros) = ("9007199254740993", "0".repeat(5000));
    for literal in [
        format!("{halfway}.{zeros}"),
        format!("{halfway}.{zeros}1"),
        format!("0.{zeros}{halfway}{zeros}1e+5016"),
        format!("{halfway}{zeros}e-5000"),
        format!("0.{zeros}"),
        format!("1.{zeros}e99999999999999999999"),
    ] {
        assert_eq!(value(&literal), literal.parse::<f64>().unwrap());
    }
    for literal in ["1e", "1e+", "1.2.3", &format!("1.{zeros}.3"), &format!("1.{zeros}1x")] {
        assert!(refused(&format!("constant double x = {literal};"), "").contains("invalid"));
    }
}
