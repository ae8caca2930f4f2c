//! The macros that every unit starts with. There are hundreds, and a unit uses few, so each is worked out from its
//! name when the unit first mentions it.

use super::super::dialect::CLANG_EXTENSIONS;
use super::super::types::Scalar;
use super::{Dialect, machine};
use crate::compiler::options::FloatOptions;
use crate::compiler::{Features, Quirks};

/// `CLK_` names whose values count up from the host API's first one.
const CHANNELS: [(usize, &str); 2] = [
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

/// What would follow `#define`, if a macro of this name is predefined.
pub fn definition(name: &str, dialect: &Dialect) -> Option<String> {
    if let Some(rest) = parameters_and_body(name) {
        return Some(format!("{name}{rest}"));
    }
    let value = match name.split_once('_') {
        Some(("CLK", "NULL_RESERVE_ID")) if dialect.has_pipes() => Some("__null_reserve_id".into()),
        Some(("CLK", rest)) => {
            named_constant(rest, dialect).or_else(|| enqueue_constant(name, dialect).map(String::from))
        }
        Some(("CL", _)) => fixed(name).or_else(|| enqueue_constant(name, dialect)).map(String::from),
        Some(("M", rest)) => math_constant(rest, dialect),
        Some(("FLT", rest)) => float_limit(Scalar::Float, rest, dialect),
        Some(("DBL", rest)) => float_limit(Scalar::Double, rest, dialect),
        Some(("HALF", rest)) => float_limit(Scalar::Half, rest, dialect),
        Some((group @ ("HAS" | "QUIRK" | "OPT"), flag)) if dialect.library => {
            library_flag(group, flag, dialect)
        }
        _ if CLANG_EXTENSIONS.contains(&name) => one_if(true),
        Some(("cl" | "cles", _)) => one_if(dialect.has(name)),
        _ if name.starts_with("__opencl_c_") => feature(name, dialect),
        _ => fixed(name).map(String::from).or_else(|| varying(name, dialect)),
    };
    match value {
        Some(value) => Some(format!("{name} {value}")),
        None => machine::definition(name, dialect),
    }
}

/// The value of a macro that is defined only under a condition.
pub(super) fn one_if(condition: bool) -> Option<String> {
    condition.then(|| "1".into())
}

fn parameters_and_body(name: &str) -> Option<&'static str> {
    match name {
        "ATOMIC_VAR_INIT" => Some("(x) (x)"),
        "kernel_exec" | "__kernel_exec" => Some(
            "(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))",
        ),
        _ => None,
    }
}

fn fixed(name: &str) -> Option<&'static str> {
    Some(match name {
        "CL_VERSION_1_0" => "100",
        "CL_VERSION_1_1" => "110",
        "CL_VERSION_1_2" => "120",
        "CL_VERSION_2_0" => "200",
        "CL_VERSION_3_0" => "300",
        "CL_VERSION_3_1" => "310",
        "__ENDIAN_LITTLE__" | "__VULCL__" | "__STDC__" => "1",
        "__STDC_VERSION__" => "199901L",
        "__STDC_HOSTED__" | "ATOMIC_FLAG_INIT" => "0",
        "NULL" => "((void*)0)",
        "CHAR_BIT" => "8",
        "CHAR_MAX" | "SCHAR_MAX" => "127",
        "CHAR_MIN" | "SCHAR_MIN" => "(-127-1)",
        "UCHAR_MAX" => "255",
        "SHRT_MAX" => "32767",
        "SHRT_MIN" => "(-32767-1)",
        "USHRT_MAX" => "65535",
        "INT_MAX" | "FP_ILOGBNAN" => "2147483647",
        "INT_MIN" | "FP_ILOGB0" => "(-2147483647-1)",
        "UINT_MAX" => "0xffffffffU",
        "LONG_MAX" => "0x7fffffffffffffffL",
        "LONG_MIN" => "(-0x7fffffffffffffffL-1)",
        "ULONG_MAX" => "0xffffffffffffffffUL",
        "MAXFLOAT" => "0x1.fffffep127f",
        "HUGE_VALF" | "INFINITY" => "__builtin_inff()",
        "NAN" => "__builtin_astype(0x7fffffff,float)",
        _ => return None,
    })
}

/// Those that follow the device or the options.
fn varying(name: &str, dialect: &Dialect) -> Option<String> {
    match name {
        "__OPENCL_VERSION__" => Some(dialect.target.version.to_string()),
        "__OPENCL_C_VERSION__" => Some(dialect.options.version.to_string()),
        "__EMBEDDED_PROFILE__" => one_if(dialect.target.embedded),
        "__IMAGE_SUPPORT__" => one_if(dialect.has("__opencl_c_images")),
        "__FAST_RELAXED_MATH__" => one_if(dialect.options.float.contains(FloatOptions::FAST_MATH)),
        "FP_FAST_FMAF" => one_if(dialect.fused_fma),
        "FP_FAST_FMA" => one_if(dialect.fused_fma && dialect.double),
        "MAX_WORK_DIM" if dialect.has_device_enqueue() => Some("3".into()),
        "HUGE_VAL" if dialect.double => Some("__builtin_inf()".into()),
        _ => None,
    }
}

fn feature(name: &str, dialect: &Dialect) -> Option<String> {
    // As in Clang, 64-bit integers and the features that extensions bring do not wait for a version of the language.
    let is_in_any_version =
        name == "__opencl_c_int64" || name.contains("dot_product") || name.contains("kernel_clock");
    one_if(dialect.has(name) && (dialect.options.version >= 200 || is_in_any_version))
}

/// The constants of device-side enqueue, with Clang's values.
fn enqueue_constant(name: &str, dialect: &Dialect) -> Option<&'static str> {
    if !dialect.has_device_enqueue() && !dialect.library {
        return None;
    }
    Some(match name {
        "CL_COMPLETE" | "CLK_SUCCESS" | "CLK_ENQUEUE_FLAGS_NO_WAIT" => "0",
        "CL_RUNNING" | "CLK_ENQUEUE_FLAGS_WAIT_KERNEL" | "CLK_PROFILING_COMMAND_EXEC_TIME" => "1",
        "CL_SUBMITTED" | "CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP" => "2",
        "CL_QUEUED" => "3",
        "CLK_OUT_OF_RESOURCES" => "(-5)",
        "CLK_INVALID_ARG_SIZE" => "(-51)",
        "CLK_INVALID_EVENT_WAIT_LIST" => "(-57)",
        "CLK_EVENT_ALLOCATION_FAILURE" => "(-100)",
        "CLK_ENQUEUE_FAILURE" => "(-101)",
        "CLK_INVALID_QUEUE" => "(-102)",
        "CLK_INVALID_NDRANGE" => "(-160)",
        "CLK_DEVICE_QUEUE_FULL" => "(-161)",
        "CLK_NULL_QUEUE" => "__null_queue",
        "CLK_NULL_EVENT" => "__null_event",
        _ => return None,
    })
}

/// What follows `CLK_`.
fn named_constant(name: &str, dialect: &Dialect) -> Option<String> {
    let value = match name {
        "NORMALIZED_COORDS_FALSE" | "ADDRESS_NONE" => "0",
        "LOCAL_MEM_FENCE" | "NORMALIZED_COORDS_TRUE" => "1",
        "GLOBAL_MEM_FENCE" | "ADDRESS_CLAMP_TO_EDGE" => "2",
        "IMAGE_MEM_FENCE" | "ADDRESS_CLAMP" => "4",
        "ADDRESS_REPEAT" => "6",
        "ADDRESS_MIRRORED_REPEAT" => "8",
        "FILTER_NEAREST" => "0x10",
        "FILTER_LINEAR" => "0x20",
        _ if dialect.has("__opencl_c_images") => {
            let value = |(first, names): (usize, &str)| {
                Some(first + names.split(' ').position(|channel| channel == name)?)
            };
            return CHANNELS.into_iter().find_map(value).map(|value| value.to_string());
        }
        _ => return None,
    };
    Some(value.into())
}

/// What follows `M_`.
fn math_constant(name: &str, dialect: &Dialect) -> Option<String> {
    let (name, suffix) = match name.rsplit_once('_') {
        Some((name, "F")) => (name, "f"),
        Some((name, "H")) if dialect.half => (name, "h"),
        _ if dialect.double => (name, ""),
        _ => return None,
    };
    let digits = match name {
        "E" => "2.718281828459045235360",
        "LOG2E" => "1.442695040888963407360",
        "LOG10E" => "0.434294481903251827651",
        "LN2" => "0.693147180559945309417",
        "LN10" => "2.302585092994045684018",
        "PI" => "3.141592653589793238463",
        "PI_2" => "1.570796326794896619231",
        "PI_4" => "0.785398163397448309616",
        "1_PI" => "0.318309886183790671538",
        "2_PI" => "0.636619772367581343076",
        "2_SQRTPI" => "1.128379167095512573896",
        "SQRT2" => "1.414213562373095048802",
        "SQRT1_2" => "0.707106781186547524401",
        _ => return None,
    };
    Some(format!("{digits}{suffix}"))
}

/// What follows `FLT_`, `DBL_` or `HALF_`.
pub(super) fn float_limit(ty: Scalar, limit: &str, dialect: &Dialect) -> Option<String> {
    let values = match limit {
        "RADIX" => ["2", "2", "2"],
        "DIG" => ["3", "6", "15"],
        "MANT_DIG" => ["11", "24", "53"],
        "MAX_10_EXP" => ["4", "38", "308"],
        "MAX_EXP" => ["16", "128", "1024"],
        "MIN_10_EXP" => ["(-4)", "(-37)", "(-307)"],
        "MIN_EXP" => ["(-13)", "(-125)", "(-1021)"],
        "MAX" => ["0x1.ffcp15h", "0x1.fffffep127f", "0x1.fffffffffffffp1023L"],
        "MIN" => ["0x1p-14h", "0x1p-126f", "0x1p-1022L"],
        "EPSILON" => ["0x1p-10h", "0x1p-23f", "0x1p-52L"],
        _ => return None,
    };
    by_precision(ty, values, dialect).map(String::from)
}

/// That of the values for `half`, `float` and `double` which is for `ty`, if the device has that type.
pub(super) fn by_precision<T>(ty: Scalar, [half, float, double]: [T; 3], dialect: &Dialect) -> Option<T> {
    match ty {
        Scalar::Half => dialect.half.then_some(half),
        Scalar::Double => dialect.double.then_some(double),
        _ => Some(float),
    }
}

/// What tells the built-in library of the device and of the calling program's options.
fn library_flag(group: &str, flag: &str, dialect: &Dialect) -> Option<String> {
    let is_set = match group {
        "HAS" => dialect.target.has(Features::from_name(flag)?),
        "QUIRK" => dialect.target.quirks.contains(Quirks::from_name(flag)?),
        _ => dialect.options.float.contains(FloatOptions::from_name(flag)?),
    };
    Some(u8::from(is_set).to_string())
}
