//! The macros that every unit starts with.

use std::fmt::Write;

use super::Dialect;

/// Names and values, in turn.
const ALWAYS: &str = "
    CL_VERSION_1_0 100  CL_VERSION_1_1 110  CL_VERSION_1_2 120  CL_VERSION_2_0 200  CL_VERSION_3_0 300
    CL_VERSION_3_1 310  __ENDIAN_LITTLE__ 1  __VULCL__ 1  __STDC__ 1  __STDC_VERSION__ 199901L  __STDC_HOSTED__ 0
    NULL ((void*)0)  __CHAR_BIT__ 8  __INT_MAX__ 2147483647  __LONG_MAX__ 0x7fffffffffffffffL  __SIZE_TYPE__ ulong
    __PTRDIFF_TYPE__ long  __SIZEOF_POINTER__ 8  __FLT_MAX__ 0x1.fffffep127f  __FLT_MIN__ 0x1p-126f
    __FLT_EPSILON__ 0x1p-23f
    CHAR_BIT 8  SCHAR_MAX 127  SCHAR_MIN (-127-1)  CHAR_MAX 127  CHAR_MIN (-127-1)  UCHAR_MAX 255
    SHRT_MAX 32767  SHRT_MIN (-32767-1)  USHRT_MAX 65535  INT_MAX 2147483647  INT_MIN (-2147483647-1)
    UINT_MAX 0xffffffffU  LONG_MAX 0x7fffffffffffffffL  LONG_MIN (-0x7fffffffffffffffL-1)
    ULONG_MAX 0xffffffffffffffffUL
    FLT_DIG 6  FLT_MANT_DIG 24  FLT_MAX_10_EXP 38  FLT_MAX_EXP 128  FLT_MIN_10_EXP (-37)  FLT_MIN_EXP (-125)
    FLT_RADIX 2  FLT_MAX 0x1.fffffep127f  FLT_MIN 0x1p-126f  FLT_EPSILON 0x1p-23f  MAXFLOAT 0x1.fffffep127f
    HUGE_VALF __builtin_inff()  INFINITY __builtin_inff()  NAN __builtin_astype(0x7fffffff,float)
    FP_ILOGB0 (-2147483647-1)  FP_ILOGBNAN 2147483647
    CLK_LOCAL_MEM_FENCE 1  CLK_GLOBAL_MEM_FENCE 2  CLK_IMAGE_MEM_FENCE 4  ATOMIC_FLAG_INIT 0
    ATOMIC_VAR_INIT(x) (x)
    CLK_NORMALIZED_COORDS_FALSE 0  CLK_NORMALIZED_COORDS_TRUE 1  CLK_ADDRESS_NONE 0  CLK_ADDRESS_CLAMP_TO_EDGE 2
    CLK_ADDRESS_CLAMP 4  CLK_ADDRESS_REPEAT 6  CLK_ADDRESS_MIRRORED_REPEAT 8  CLK_FILTER_NEAREST 0x10
    CLK_FILTER_LINEAR 0x20";

const DOUBLE: &str = "
    DBL_DIG 15  DBL_MANT_DIG 53  DBL_MAX_10_EXP 308  DBL_MAX_EXP 1024  DBL_MIN_10_EXP (-307)  DBL_MIN_EXP (-1021)
    DBL_RADIX 2  DBL_MAX 0x1.fffffffffffffp1023L  DBL_MIN 0x1p-1022L  DBL_EPSILON 0x1p-52L
    HUGE_VAL __builtin_inf()";

const HALF: &str = "
    HALF_DIG 3  HALF_MANT_DIG 11  HALF_MAX_10_EXP 4  HALF_MAX_EXP 16  HALF_MIN_10_EXP (-4)  HALF_MIN_EXP (-13)
    HALF_RADIX 2  HALF_MAX 0x1.ffcp15h  HALF_MIN 0x1p-14h  HALF_EPSILON 0x1p-10h";

/// `M_E` and its relatives, each in three precisions.
const MATH: &str = "
    E 2.718281828459045235360  LOG2E 1.442695040888963407360  LOG10E 0.434294481903251827651
    LN2 0.693147180559945309417  LN10 2.302585092994045684018  PI 3.141592653589793238463
    PI_2 1.570796326794896619231  PI_4 0.785398163397448309616  1_PI 0.318309886183790671538
    2_PI 0.636619772367581343076  2_SQRTPI 1.128379167095512573896  SQRT2 1.414213562373095048802
    SQRT1_2 0.707106781186547524401";

/// `CLK_` names whose values count up from the host API's first one.
const CHANNELS: [(u32, &str); 2] = [
    (
        0x10b0,
        "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA ABGR",
    ),
    (
        0x10d0,
        "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 \
         SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT \
         UNORM_INT24 UNORM_INT_101010_2",
    ),
];

fn pairs(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut words = table.split_ascii_whitespace();
    std::iter::from_fn(move || words.next().zip(words.next()))
}

/// The definitions, as source text.
pub fn text(dialect: &Dialect) -> String {
    let mut out = String::with_capacity(8 << 10);
    let mut define = |name: &dyn std::fmt::Display, value: &dyn std::fmt::Display| {
        _ = writeln!(out, "#define {name} {value}");
    };
    let images = dialect.has("__opencl_c_images");
    for (table, wanted) in [(ALWAYS, true), (DOUBLE, dialect.double), (HALF, dialect.half)] {
        pairs(table).filter(|_| wanted).for_each(|(name, value)| define(&name, &value));
    }
    for (name, value) in pairs(MATH) {
        for (tail, suffix, wanted) in [("_F", "f", true), ("", "", dialect.double), ("_H", "h", dialect.half)]
        {
            if wanted {
                define(&format_args!("M_{name}{tail}"), &format_args!("{value}{suffix}"));
            }
        }
    }
    for (first, names) in CHANNELS.into_iter().filter(|_| images) {
        for (value, name) in (first..).zip(names.split(' ')) {
            define(&format_args!("CLK_{name}"), &value);
        }
    }
    if dialect.target.embedded {
        define(&"__EMBEDDED_PROFILE__", &1);
    }
    define(&"__OPENCL_VERSION__", &dialect.target.version);
    define(&"__OPENCL_C_VERSION__", &dialect.options.version);
    let attributes =
        "__kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))";
    define(&"__kernel_exec(X, typen)", &attributes);
    define(&"kernel_exec(X, typen)", &attributes);
    // The features that extensions bring do not wait for a version of the language.
    let is_defined = |name: &&&str| {
        dialect.options.version >= 200
            || !name.starts_with("__")
            || name.contains("dot_product")
            || name.contains("kernel_clock")
    };
    let features = dialect.features.iter().filter(is_defined);
    let flags = [
        ("__IMAGE_SUPPORT__", images),
        (
            "__FAST_RELAXED_MATH__",
            dialect.options.float.contains(crate::compiler::options::FloatOptions::FAST_MATH),
        ),
        ("FP_FAST_FMAF", dialect.fused_fma),
        ("FP_FAST_FMA", dialect.fused_fma && dialect.double),
    ];
    for name in features.copied().chain(flags.iter().filter(|flag| flag.1).map(|flag| flag.0)) {
        define(&name, &1);
    }
    out
}
