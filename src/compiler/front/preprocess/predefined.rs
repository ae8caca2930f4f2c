//! The macros that every unit starts with.

use std::fmt::{Display, Write};

use super::Dialect;
use crate::compiler::Features;
use crate::compiler::options::FloatOptions;

/// Names and values, in turn.
const ALWAYS: &str = "
    CL_VERSION_1_0 100  CL_VERSION_1_1 110  CL_VERSION_1_2 120  CL_VERSION_2_0 200  CL_VERSION_3_0 300
    CL_VERSION_3_1 310  __ENDIAN_LITTLE__ 1  __VULCL__ 1  __STDC__ 1  __STDC_VERSION__ 199901L  __STDC_HOSTED__ 0
    NULL ((void*)0)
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

/// What Clang and GCC say of the machine. Portable code tests these in `#if`, where an undefined name is zero
/// and so picks a branch with no warning.
const MACHINE: &str = "
    __ORDER_LITTLE_ENDIAN__ 1234  __ORDER_BIG_ENDIAN__ 4321  __ORDER_PDP_ENDIAN__ 3412  __LITTLE_ENDIAN__ 1
    __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__  __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__  __LP64__ 1  _LP64 1
    __SIZEOF_SHORT__ 2  __SIZEOF_INT__ 4  __SIZEOF_LONG__ 8  __SIZEOF_LONG_LONG__ 8  __SIZEOF_FLOAT__ 4
    __SIZEOF_POINTER__ 8  __SIZEOF_SIZE_T__ 8  __SIZEOF_PTRDIFF_T__ 8
    __CHAR_BIT__ 8  __SHRT_WIDTH__ 16  __INT_WIDTH__ 32  __LONG_WIDTH__ 64  __LLONG_WIDTH__ 64  __POINTER_WIDTH__ 64
    __SCHAR_MAX__ 127  __SHRT_MAX__ 32767  __INT_MAX__ 2147483647  __LONG_MAX__ 0x7fffffffffffffffL
    __LONG_LONG_MAX__ 0x7fffffffffffffffL
    __SIZE_TYPE__ ulong  __SIZE_WIDTH__ 64  __SIZE_MAX__ 0xffffffffffffffffUL
    __PTRDIFF_TYPE__ long  __PTRDIFF_WIDTH__ 64  __PTRDIFF_MAX__ 0x7fffffffffffffffL
    __INTPTR_TYPE__ long  __INTPTR_WIDTH__ 64  __INTPTR_MAX__ 0x7fffffffffffffffL
    __UINTPTR_TYPE__ ulong  __UINTPTR_WIDTH__ 64  __UINTPTR_MAX__ 0xffffffffffffffffUL
    __INTMAX_TYPE__ long  __INTMAX_WIDTH__ 64  __INTMAX_MAX__ 0x7fffffffffffffffL
    __UINTMAX_TYPE__ ulong  __UINTMAX_WIDTH__ 64  __UINTMAX_MAX__ 0xffffffffffffffffUL
    __INT8_TYPE__ char  __INT8_MAX__ 127  __UINT8_TYPE__ uchar  __UINT8_MAX__ 255
    __INT16_TYPE__ short  __INT16_MAX__ 32767  __UINT16_TYPE__ ushort  __UINT16_MAX__ 65535
    __INT32_TYPE__ int  __INT32_MAX__ 2147483647  __UINT32_TYPE__ uint  __UINT32_MAX__ 0xffffffffU
    __INT64_TYPE__ long  __INT64_MAX__ 0x7fffffffffffffffL  __UINT64_TYPE__ ulong  __UINT64_MAX__ 0xffffffffffffffffUL
    __FLT_RADIX__ 2  __FLT_EVAL_METHOD__ 0  __FLT_DIG__ 6  __FLT_DECIMAL_DIG__ 9  __FLT_MANT_DIG__ 24
    __FLT_MAX_10_EXP__ 38  __FLT_MAX_EXP__ 128  __FLT_MIN_10_EXP__ (-37)  __FLT_MIN_EXP__ (-125)
    __FLT_MAX__ 0x1.fffffep127f  __FLT_MIN__ 0x1p-126f  __FLT_EPSILON__ 0x1p-23f";

const MACHINE_DOUBLE: &str = "
    __SIZEOF_DOUBLE__ 8  __DBL_DIG__ 15  __DBL_DECIMAL_DIG__ 17  __DBL_MANT_DIG__ 53  __DBL_MAX_10_EXP__ 308
    __DBL_MAX_EXP__ 1024  __DBL_MIN_10_EXP__ (-307)  __DBL_MIN_EXP__ (-1021)  __DBL_MAX__ 0x1.fffffffffffffp1023L
    __DBL_MIN__ 0x1p-1022L  __DBL_EPSILON__ 0x1p-52L  __DBL_HAS_INFINITY__ 1  __DBL_HAS_QUIET_NAN__ 1";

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

/// `#define` lines.
struct Definitions(String);

impl Definitions {
    fn define(&mut self, name: impl Display, value: impl Display) {
        _ = writeln!(self.0, "#define {name} {value}");
    }

    fn define_all(&mut self, table: &str) {
        for (name, value) in pairs(table) {
            self.define(name, value);
        }
    }

    fn define_if(&mut self, condition: bool, name: &str) {
        if condition {
            self.define(name, 1);
        }
    }

    /// `M_PI` and its relatives, with this ending on their names and this suffix on their values.
    fn define_math(&mut self, ending: &str, suffix: &str) {
        for (name, value) in pairs(MATH) {
            self.define(format_args!("M_{name}{ending}"), format_args!("{value}{suffix}"));
        }
    }

    fn define_types(&mut self, dialect: &Dialect) {
        self.define_math("_F", "f");
        self.define_if(dialect.fused_fma, "FP_FAST_FMAF");
        if dialect.double {
            self.define_all(DOUBLE);
            self.define_math("", "");
            self.define_if(dialect.fused_fma, "FP_FAST_FMA");
        }
        if dialect.half {
            self.define_all(HALF);
            self.define_math("_H", "h");
        }
        if dialect.has("__opencl_c_images") {
            self.define("__IMAGE_SUPPORT__", 1);
            for (first, names) in CHANNELS {
                for (value, name) in (first..).zip(names.split(' ')) {
                    self.define(format_args!("CLK_{name}"), value);
                }
            }
        }
    }

    fn define_language(&mut self, dialect: &Dialect) {
        self.define_if(dialect.target.embedded, "__EMBEDDED_PROFILE__");
        self.define("__OPENCL_VERSION__", dialect.target.version);
        self.define("__OPENCL_C_VERSION__", dialect.options.version);
        self.define_if(dialect.options.float.contains(FloatOptions::FAST_MATH), "__FAST_RELAXED_MATH__");
        let attributes =
            "__kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))";
        self.define("__kernel_exec(X, typen)", attributes);
        self.define("kernel_exec(X, typen)", attributes);
        for name in &dialect.features {
            // The features that extensions bring do not wait for a version of the language.
            let is_from_extension =
                !name.starts_with("__") || name.contains("dot_product") || name.contains("kernel_clock");
            self.define_if(dialect.options.version >= 200 || is_from_extension, name);
        }
    }

    fn define_machine(&mut self, dialect: &Dialect) {
        self.define_all(MACHINE);
        if dialect.double {
            self.define_all(MACHINE_DOUBLE);
        }
        let has_infinities = dialect.target.has(Features::INF_NAN32);
        self.define_if(has_infinities, "__FLT_HAS_INFINITY__");
        self.define_if(has_infinities, "__FLT_HAS_QUIET_NAN__");
        let float = dialect.options.float;
        self.define("__FINITE_MATH_ONLY__", u8::from(float.contains(FloatOptions::FINITE_MATH)));
        self.define_if(float.contains(FloatOptions::FAST_MATH), "__FAST_MATH__");
    }
}

/// The definitions, as source text.
pub fn text(dialect: &Dialect) -> String {
    let mut definitions = Definitions(String::with_capacity(12 << 10));
    definitions.define_all(ALWAYS);
    definitions.define_types(dialect);
    definitions.define_language(dialect);
    // The built-in library has no use for these, and is many small units.
    if !dialect.library {
        definitions.define_machine(dialect);
    }
    definitions.0
}
