//! What is checked is the very value that is used, and no kernel sees what another context left behind.

use vulcl_tools::client::{Arg, Driver, Range, Session};

use super::Checked;

/// The sum of nine terms is cut to 32 bits, since a private or local pointer has no more.
#[test]
fn a_pointer_that_wraps_round_is_reported_or_lands_where_it_was_checked() {
    let c = Checked::new();
    for (space, ty) in [("private", "int"), ("private", "long"), ("local", "int"), ("local", "short")] {
        let kernel = c.kernel(&format!(
            "kernel void k(global int *out, global long *a) {{
                {space} {ty} t[64];
                {space} {ty} *p = t + a[0] + a[1] + a[2] + a[3] + a[4] + a[5] + a[6] + a[7] + 1;
                *p = 77;
                for (int i = 0; i < 64; i++) out[i] = t[i];
            }}"
        ));
        for first in [1i64 << 29, 1 << 30, 1 << 31, -1 << 30, 3 << 30] {
            let (out, terms) =
                (c.s.buffer(&[9; 64]).unwrap(), c.s.buffer(&[first, 2, 0, 0, 0, 0, 0, 0]).unwrap());
            c.s.set_args(&kernel, &[Arg::Buffer(&out), Arg::Buffer(&terms)]).unwrap();
            let mut expected = [0; 64];
            if c.run(&kernel, 1).is_none() {
                expected[3] = 77;
            }
            assert_eq!(c.s.read::<i32>(&out, 64).unwrap(), expected, "{space} {ty} moved by {first}");
        }
    }
}

/// A `uchar` cannot pass the table's end, so the access has no check.
#[test]
fn a_float_that_is_out_of_range_becomes_an_index_in_range() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *out, global float *x) {
            local int table[256];
            int i = get_local_id(0);
            for (int j = i; j < 256; j += 5) table[j] = j + 1000;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = table[(uchar)x[i]];
            out[i + 5] = table[(char)x[i] + 128];
            out[i + 10] = (int)x[i];
        }",
    );
    let (out, x) = (c.s.buffer(&[9; 15]).unwrap(), c.s.buffer(&[7.9, 3e4, -3e10, 3e10, f32::NAN]).unwrap());
    c.s.set_args(&kernel, &[Arg::Buffer(&out), Arg::Buffer(&x)]).unwrap();
    assert_eq!(c.run(&kernel, 5), None);
    let expected =
        [[1007, 1255, 1000, 1255, 1000], [1135, 1255, 1000, 1255, 1128], [7, 30000, i32::MIN, i32::MAX, 0]];
    assert_eq!(c.s.read::<i32>(&out, 15).unwrap(), expected.as_flattened());
}

/// Old lavapipe leaves this loop while its condition still holds.
#[test]
fn an_index_is_checked_after_a_loop_that_the_driver_may_cut_short() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global uint *v) {
            local uint table[64];
            uint i = v[0];
            while (!(i < 64)) i -= v[1];
            table[i] = 5;
            barrier(CLK_LOCAL_MEM_FENCE);
            v[2] = table[v[3]];
        }",
    );
    let v = c.s.buffer(&[0x1000_0000u32, 1024, 9, 0]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&v)]).unwrap();
    let event = c.s.launch(&kernel, &Range::new(&[1], &[1])).unwrap();
    if c.s.wait(&event).is_ok() {
        assert_eq!(c.s.read::<u32>(&v, 3).unwrap()[2], 5);
    }
}

#[test]
fn a_stray_load_is_not_done_in_a_branch_that_nobody_takes() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global ulong *v) {
            global int *p = (global int *)v[0];
            if (v[1]) v[1] = p[0] + p[5] + p[10] + p[15] + p[20] + p[25] + p[30] + p[35] + p[40] + 3;
        }",
    );
    let v = c.s.buffer(&[64u64, 1]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&v)]).unwrap();
    assert!(c.run(&kernel, 1).unwrap().ends_with("in none of the kernel's objects"));
    assert_eq!(c.s.read::<u64>(&v, 2).unwrap(), [64, 3]);
}

#[test]
fn a_load_from_an_empty_local_argument_is_reported() {
    let c = Checked::new();
    let kernel = c.kernel("kernel void k(global int *out, local int *none) { *out = *none + 3; }");
    let out = c.s.buffer(&[9]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&out), Arg::Local(0)]).unwrap();
    assert!(c.run(&kernel, 1).unwrap().ends_with("offset 0 of argument 1 `none`, which has 0 bytes"));
    assert_eq!(c.s.read::<i32>(&out, 1).unwrap(), [3]);
}

/// The checked kernel has no loop of its own, and reads a few places that an unchecked one has just filled.
#[test]
fn arrays_of_any_size_start_zeroed() {
    const ITEMS: usize = 8;
    let (c, plain) = (Checked::new(), Session::new(Driver::default().open().unwrap(), 0).unwrap());
    for (space, ty, length) in [
        ("private", "uchar", 33),
        ("private", "int", 1000),
        ("private", "int", 100_001),
        ("private", "uchar", 1_000_003),
        ("local", "uchar", 16_001),
    ] {
        let source = format!(
            "kernel void k(volatile global int *v) {{
                volatile {space} {ty} t[{length}];
                int a = v[0], b = v[1], c = v[2];
                v[3 + get_local_id(0)] = t[a] | t[b] | t[c];
                barrier(CLK_LOCAL_MEM_FENCE);
                t[a] = t[b] = t[c] = 0x5e;
            }}"
        );
        let dirtying = plain.kernel(&plain.build(&source, "").unwrap(), "k").unwrap();
        let checked = c.kernel(&source);
        let words = [&[0, length / 3 * 2, length - 1][..], &[9; ITEMS]].concat();
        let (dirty, seen) = (plain.buffer(&words).unwrap(), c.s.buffer(&words).unwrap());
        plain.set_args(&dirtying, &[Arg::Buffer(&dirty)]).unwrap();
        c.s.set_args(&checked, &[Arg::Buffer(&seen)]).unwrap();
        for _ in 0..2 {
            plain.wait(&plain.launch(&dirtying, &Range::new(&[ITEMS], &[ITEMS])).unwrap()).unwrap();
            assert_eq!(c.run(&checked, ITEMS), None);
            assert_eq!(
                c.s.read::<i32>(&seen, words.len()).unwrap()[3..],
                [0; ITEMS],
                "{space} {ty}[{length}]"
            );
        }
    }
}
