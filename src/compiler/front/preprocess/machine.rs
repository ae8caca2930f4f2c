//! The macros with which Clang and GCC describe the machine. Portable code tests them in `#if`, where an undefined name
//! is zero and so picks a branch with no warning.

use super::super::types::Scalar;
use super::Dialect;
use super::predefined::{by_precision, float_limit, one_if};
use crate::compiler::Features;
use crate::compiler::options::FloatOptions;

/// What would follow `#define`, if this is one of those macros.
pub fn definition(name: &str, dialect: &Dialect) -> Option<String> {
    if name == "_LP64" {
        return Some("_LP64 1".into());
    }
    let rest = name.strip_prefix("__")?;
    if let Some(ty) = rest.strip_suffix("_C").and_then(integer_typedef) {
        let suffix = literal_suffix(ty);
        return Some(if suffix.is_empty() {
            format!("{name}(c) c")
        } else {
            format!("{name}(c) c##{suffix}")
        });
    }
    let value = match rest.strip_suffix("__") {
        Some(inner) => enclosed(inner, dialect)?,
        None => enumerator(rest, dialect)?.to_string(),
    };
    Some(format!("{name} {value}"))
}

/// What stands between `__` and `__`.
fn enclosed(name: &str, dialect: &Dialect) -> Option<String> {
    let options = dialect.options;
    let value = match name {
        "LP64" | "LITTLE_ENDIAN" | "STDC_UTF_16" | "STDC_UTF_32" | "GNUC_STDC_INLINE" | "NO_MATH_ERRNO"
        | "STRICT_ANSI" => "1",
        "STDC_EMBED_NOT_FOUND" => "0",
        "STDC_EMBED_FOUND" => "1",
        "STDC_EMBED_EMPTY" => "2",
        "WCHAR_MIN" | "WINT_MIN" | "SIG_ATOMIC_MIN" => "(-2147483647-1)",
        "ORDER_LITTLE_ENDIAN" => "1234",
        "ORDER_BIG_ENDIAN" => "4321",
        "ORDER_PDP_ENDIAN" => "3412",
        "BYTE_ORDER" | "FLOAT_WORD_ORDER" => "__ORDER_LITTLE_ENDIAN__",
        "CHAR_BIT" | "BIGGEST_ALIGNMENT" => "8",
        "BOOL_WIDTH" => "1",
        "POINTER_WIDTH" => "64",
        "FLT_EVAL_METHOD" => "0",
        "DECIMAL_DIG" => "17",
        "USER_LABEL_PREFIX" => "",
        "VERSION" => concat!("\"vulcl ", env!("CARGO_PKG_VERSION"), "\""),
        // Fixed, as `__DATE__` is.
        "TIMESTAMP" => "\"Thu Jan  1 00:00:00 1970\"",
        "FINITE_MATH_ONLY" if options.float.contains(FloatOptions::FINITE_MATH) => "1",
        "FINITE_MATH_ONLY" => "0",
        "FAST_MATH" => return one_if(options.float.contains(FloatOptions::FAST_MATH)),
        "OPTIMIZE" => return one_if(!options.unoptimized),
        "NO_INLINE" => return one_if(options.unoptimized),
        _ => {
            return match name.split_once('_')? {
                ("SIZEOF", ty) => size(ty, dialect).map(|size| size.to_string()),
                ("FLT16", limit) => float_property(Scalar::Half, limit, dialect),
                ("FLT", limit) => float_property(Scalar::Float, limit, dialect),
                ("DBL" | "LDBL", limit) => float_property(Scalar::Double, limit, dialect),
                _ => integer_property(name),
            };
        }
    };
    Some(value.into())
}

fn size(ty: &str, dialect: &Dialect) -> Option<u32> {
    match ty {
        "FLOAT" => Some(4),
        "DOUBLE" | "LONG_DOUBLE" if dialect.double => Some(8),
        "POINTER" => Some(8),
        "SHORT" => Some(2),
        _ => ty.strip_suffix("_T").map_or(integer_keyword(ty), integer_typedef).map(Scalar::size),
    }
}

fn float_property(ty: Scalar, name: &str, dialect: &Dialect) -> Option<String> {
    let values = match name {
        "DECIMAL_DIG" => ["5", "9", "17"],
        "DENORM_MIN" => ["0x1p-24h", "0x1p-149f", "0x1p-1074L"],
        "NORM_MAX" => return float_limit(ty, "MAX", dialect),
        "HAS_INFINITY" | "HAS_QUIET_NAN" => {
            return one_if(by_precision(ty, [true, dialect.target.has(Features::INF_NAN32), true], dialect)?);
        }
        "HAS_DENORM" => {
            let kept =
                by_precision(ty, [Features::DENORM16, Features::DENORM32, Features::DENORM64], dialect)?;
            return one_if(dialect.target.has(kept));
        }
        _ => return float_limit(ty, name, dialect),
    };
    by_precision(ty, values, dialect).map(String::from)
}

fn integer_keyword(name: &str) -> Option<Scalar> {
    match name {
        "SCHAR" => Some(Scalar::Char),
        "SHRT" => Some(Scalar::Short),
        "INT" => Some(Scalar::Int),
        "LONG" | "LONG_LONG" | "LLONG" => Some(Scalar::Long),
        _ => None,
    }
}

/// The type of a name of `<stdint.h>` or `<stddef.h>`, such as `UINT_LEAST16`.
fn integer_typedef(name: &str) -> Option<Scalar> {
    match name {
        "SIZE" => return Some(Scalar::ULong),
        "PTRDIFF" => return Some(Scalar::Long),
        "WCHAR" | "WINT" | "SIG_ATOMIC" => return Some(Scalar::Int),
        "CHAR16" => return Some(Scalar::UShort),
        "CHAR32" => return Some(Scalar::UInt),
        _ => {}
    }
    let width = name.strip_prefix("INT").or(name.strip_prefix("UINT"))?;
    let size = match width.strip_prefix("_LEAST").or(width.strip_prefix("_FAST")).unwrap_or(width) {
        "8" => 1,
        "16" => 2,
        "32" => 4,
        "64" | "MAX" | "PTR" => 8,
        _ => return None,
    };
    Some(Scalar::integer(size, !name.starts_with('U')))
}

fn literal_suffix(ty: Scalar) -> &'static str {
    match ty {
        Scalar::UInt => "U",
        Scalar::Long => "L",
        Scalar::ULong => "UL",
        _ => "",
    }
}

/// `INT_MAX`, `UINT16_TYPE`, `SIZE_FMTu` and their relatives.
fn integer_property(name: &str) -> Option<String> {
    if let Some(ty) = name.strip_suffix("_C_SUFFIX") {
        return integer_typedef(ty).map(|ty| literal_suffix(ty).into());
    }
    let (subject, property) = name.rsplit_once('_')?;
    let ty = match property {
        "MAX" | "WIDTH" => integer_keyword(subject).or(integer_typedef(subject))?,
        _ => integer_typedef(subject)?,
    };
    match property {
        "MAX" => Some(format!("{}{}", ty.range().end(), literal_suffix(ty))),
        "WIDTH" => Some(ty.bits().to_string()),
        // In keywords, since programs write `unsigned __INT32_TYPE__`.
        "TYPE" if ty.is_signed() => Some(ty.name().into()),
        "TYPE" => Some(format!("unsigned {}", ty.with_sign(true).name())),
        "FMTd" | "FMTi" | "FMTo" | "FMTu" | "FMTx" | "FMTX" => {
            let length = ["hh", "h", "", "l"][ty.size().ilog2() as usize];
            Some(format!("\"{length}{}\"", &property["FMT".len()..]))
        }
        _ => None,
    }
}

/// The arguments of Clang's atomic built-ins and of `__builtin_isfpclass`, and which atomics are free of locks.
fn enumerator(name: &str, dialect: &Dialect) -> Option<u32> {
    if let Some(ty) = name.strip_prefix("CLANG_ATOMIC_").or(name.strip_prefix("GCC_ATOMIC_")) {
        return match ty {
            "SHORT_LOCK_FREE" | "INT_LOCK_FREE" | "CHAR16_T_LOCK_FREE" | "CHAR32_T_LOCK_FREE"
            | "WCHAR_T_LOCK_FREE" => Some(2),
            "LONG_LOCK_FREE" | "LLONG_LOCK_FREE" | "POINTER_LOCK_FREE"
                if dialect.has("cl_khr_int64_base_atomics") =>
            {
                Some(2)
            }
            _ => None,
        };
    }
    Some(match name {
        "ATOMIC_RELAXED" | "OPENCL_MEMORY_SCOPE_WORK_ITEM" | "MEMORY_SCOPE_SYSTEM" => 0,
        "ATOMIC_CONSUME" | "OPENCL_MEMORY_SCOPE_WORK_GROUP" | "MEMORY_SCOPE_DEVICE" => 1,
        "ATOMIC_ACQUIRE" | "OPENCL_MEMORY_SCOPE_DEVICE" | "MEMORY_SCOPE_WRKGRP" => 2,
        "ATOMIC_RELEASE" | "OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES" | "MEMORY_SCOPE_WVFRNT" => 3,
        "ATOMIC_ACQ_REL" | "OPENCL_MEMORY_SCOPE_SUB_GROUP" | "MEMORY_SCOPE_SINGLE" => 4,
        "ATOMIC_SEQ_CST" | "MEMORY_SCOPE_CLUSTR" => 5,
        _ => {
            let classes =
                "SNAN QNAN NEGINF NEGNORMAL NEGSUBNORMAL NEGZERO POSZERO POSSUBNORMAL POSNORMAL POSINF";
            let class = name.strip_prefix("FPCLASS_")?;
            1 << classes.split(' ').position(|known| known == class)?
        }
    })
}
