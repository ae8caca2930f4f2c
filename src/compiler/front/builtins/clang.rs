//! Those of Clang's `__builtin_*` functions that a signature describes.
//!
//! Many are one generic function at a type that the name fixes, as `__builtin_clzl` is `__builtin_clzg` at `ulong`, and
//! `__builtin_sinf` is `sin` at `float`.

use super::Strategy::*;
use super::table::{ALL, Family, LIBRARY, fixed, generic, scalar};
use super::{Builtin, Scalar};

#[rustfmt::skip]
pub static FAMILIES: &[Family] = &[
    scalar("__builtin_clzg __builtin_ctzg", Lanewise, "integer", "int(T) int(T,int)"),
    scalar("__builtin_popcountg __builtin_parityg __builtin_ffsg __builtin_clrsbg", Lanewise, "integer", "int(T)"),
    scalar("__builtin_bswapg __builtin_bitreverseg __builtin_stdc_bit_floor __builtin_stdc_bit_ceil",
        Lanewise, "integer", "T(T)"),
    scalar("__builtin_stdc_rotate_left __builtin_stdc_rotate_right", Lanewise, "integer", "T(T,uint)"),
    scalar("__builtin_stdc_bit_width __builtin_stdc_count_ones __builtin_stdc_count_zeros \
        __builtin_stdc_leading_ones __builtin_stdc_leading_zeros __builtin_stdc_trailing_ones \
        __builtin_stdc_trailing_zeros __builtin_stdc_first_leading_one __builtin_stdc_first_leading_zero \
        __builtin_stdc_first_trailing_one __builtin_stdc_first_trailing_zero", Lanewise, "integer", "uint(T)"),
    scalar("__builtin_stdc_has_single_bit", Lanewise, "integer", "bool(T)"),
    scalar("__builtin_addcg __builtin_subcg", Lanewise, "integer", "T(T,T,T,glp*T)"),
    scalar("__add_overflow __sub_overflow __mul_overflow", Lanewise, "integer", "bool(T,T,glp*T)").needs(LIBRARY),
    // Each operand is its bits, and whether those are a signed number's.
    scalar("__mixed_add_overflow __mixed_sub_overflow __mixed_mul_overflow", Lanewise, "integer",
        "bool(ulong,int,ulong,int,glp*T)").needs(LIBRARY),

    generic("__builtin_elementwise_abs", Lanewise, ALL, "T(T)"),
    generic("__builtin_elementwise_max __builtin_elementwise_min", Lanewise, ALL, "T(T,T)"),
    generic("__builtin_elementwise_clzg __builtin_elementwise_ctzg", Lanewise, "integer", "T(T) T(T,T)"),
    generic("__builtin_elementwise_fshl __builtin_elementwise_fshr", Lanewise, "integer", "T(T,T,T)"),
    generic("__builtin_elementwise_clmul __builtin_elementwise_pdep __builtin_elementwise_pext",
        Lanewise, "integer", "T(T,T)"),
    generic("__builtin_elementwise_maximum __builtin_elementwise_minimum", Lanewise, "real", "T(T,T)"),

    generic("__builtin_canonicalize", Lanewise, "real", "T(T)"),
    scalar("__builtin_lrint __builtin_lround", Lanewise, "real", "long(T)"),
    scalar("__builtin_scalbln", Lanewise, "real", "T(T,long)"),
    scalar("__builtin_isinf_sign __builtin_issignaling __builtin_issubnormal __builtin_iszero", Lanewise, "real", "int(T)"),
    generic("__builtin_isfpclass", Test, "real", "R(T,int)"),
    scalar("__float_class", Lanewise, "real", "int(T)").needs(LIBRARY),

    // The parser adds the result of the first three.
    fixed("__builtin_memcpy", CopyBytes, "void(glp*void,glpc&void,ulong)"),
    fixed("__builtin_memmove", MoveBytes, "void(glp*void,glpc&void,ulong)"),
    fixed("__builtin_memset", FillBytes, "void(glp*void,uchar,ulong)"),
    fixed("__builtin_memcmp", CompareBytes, "int(glpc&void,glpc&void,ulong)"),
    fixed("__builtin_trap __builtin_debugtrap __builtin_abort", Trap, "void()"),
    fixed("__builtin_verbose_trap", Trap, "void(c&char,c&char)"),
];

/// A generic function's name, and the scalar type that it is wanted at, if it is wanted at only one.
pub type Instance = (String, Option<Scalar>);

/// What `__builtin_NAME` stands for, unless that is itself in a table. `is_math` says whether a name is that of a
/// generic function of floats.
pub fn instance(name: &str, is_math: impl Fn(&str) -> bool) -> Option<Instance> {
    let math = |name: &str| {
        let own = opencl_name(name);
        [own.into(), format!("__builtin_{own}")].into_iter().find(|name| is_math(name))
    };
    if let Some(name) = name.strip_prefix("elementwise_") {
        let is_integer = matches!(name, "add_sat" | "sub_sat" | "popcount" | "bitreverse");
        return Some((if is_integer { opencl_name(name).into() } else { math(name)? }, None));
    }
    if name.starts_with("is") || name == "signbit" {
        return Some((math(name)?, None));
    }
    let by_precision = |(suffix, ty)| Some((math(name.strip_suffix(suffix)?)?, Some(ty)));
    let precisions =
        [("", Scalar::Double), ("f", Scalar::Float), ("f16", Scalar::Half), ("l", Scalar::Double)];
    integer_instance(name).or_else(|| precisions.into_iter().find_map(by_precision))
}

fn opencl_name(name: &str) -> &str {
    match name {
        "nearbyint" | "roundeven" => "rint",
        "scalbn" => "ldexp",
        "powi" => "pown",
        "maxnum" | "maximumnum" | "fmaximum_num" => "fmax",
        "minnum" | "minimumnum" | "fminimum_num" => "fmin",
        "llrint" => "lrint",
        "llround" => "lround",
        "bitreverse" => "bit_reverse",
        _ => name,
    }
}

fn integer_instance(name: &str) -> Option<Instance> {
    if let "abs" | "labs" | "llabs" = name {
        return Some((
            "__builtin_elementwise_abs".into(),
            Some(if name == "abs" { Scalar::Int } else { Scalar::Long }),
        ));
    }
    let stems = "clz ctz popcount parity ffs clrsb addc subc bswap bitreverse rotateleft rotateright";
    let (stem, suffix) = stems.split(' ').find_map(|stem| Some((stem, name.strip_prefix(stem)?)))?;
    let size = match suffix {
        "b" | "8" => 1,
        "s" | "16" => 2,
        "" | "32" => 4,
        "l" | "ll" | "64" => 8,
        _ => return None,
    };
    let generic = match stem.strip_prefix("rotate") {
        Some(direction) => format!("__builtin_stdc_rotate_{direction}"),
        None => format!("__builtin_{stem}g"),
    };
    Some((generic, Some(Scalar::integer(size, false))))
}

/// The value of a call with constant arguments, for the functions that programs use in constant expressions.
pub fn fold(builtin: Builtin, args: &[u64]) -> Option<u64> {
    if builtin.lanes > 1 {
        return None;
    } else if builtin.element.is_float() {
        return fold_float(builtin.name, builtin.element, args);
    }
    let (name, ty) = (builtin.name.strip_prefix("__builtin_")?, builtin.element);
    let (&x, unused) = (args.first()?, 64 - ty.bits());
    let rotated = |count: u64| {
        (u128::from(x) << ty.bits() | u128::from(x)) << (count % u64::from(ty.bits())) >> ty.bits()
    };
    let count = match (name, args) {
        ("clzg" | "ctzg", &[0, fallback]) => return Some(fallback),
        ("clzg", _) => x.leading_zeros() - unused,
        ("ctzg", _) => x.trailing_zeros().min(ty.bits()),
        ("popcountg", _) => x.count_ones(),
        ("parityg", _) => x.count_ones() % 2,
        ("ffsg", _) => (x.trailing_zeros() + 1) % 65,
        ("bswapg", _) => return Some(x.swap_bytes() >> unused),
        ("bitreverseg", _) => return Some(x.reverse_bits() >> unused),
        ("elementwise_abs", _) => return Some(ty.value(x).unsigned_abs() as u64),
        ("stdc_rotate_left", &[_, count]) => return Some(rotated(count) as u64 & ty.ir().mask()),
        ("stdc_rotate_right", &[_, count]) => {
            return Some(rotated(count.wrapping_neg()) as u64 & ty.ir().mask());
        }
        _ => return None,
    };
    Some(count.into())
}

/// Those that only look at bits, and so give the same on every device.
fn fold_float(name: &str, ty: Scalar, args: &[u64]) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    let (magnitude, infinity) = (args.first()? & !sign, ty.ir().infinity());
    Some(match (name, args) {
        ("fabs", _) => magnitude,
        ("copysign", [_, other]) => magnitude | other & sign,
        ("signbit", [bits]) => (bits & sign != 0).into(),
        ("isnan", _) => (magnitude > infinity).into(),
        ("isinf", _) => (magnitude == infinity).into(),
        ("isfinite", _) => (magnitude < infinity).into(),
        _ => return None,
    })
}
