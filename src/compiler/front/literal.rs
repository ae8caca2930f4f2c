//! The values of number, character and string literals.

use super::types::Scalar;
use crate::compiler::ir::parse_float;

/// More significant digits than any number halfway between two doubles has.
const MOST_DIGITS: usize = 800;

pub enum Number<'a> {
    Int {
        value: u64,
        ty: Scalar,
    },
    /// Digits and exponent, and the type that a suffix asks for.
    Float {
        digits: &'a str,
        suffix: Option<Scalar>,
    },
}

pub fn number(text: &str) -> Result<Number<'_>, String> {
    let (radix, body) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let end = body.find(|c: char| !c.is_digit(radix.max(10))).unwrap_or(body.len());
    let (digits, suffix) = body.split_at(end);
    if suffix.starts_with(['.', 'e', 'E', 'p', 'P']) {
        let (digits, suffix) = match text.as_bytes() {
            [.., b'f' | b'F', b'1', b'6'] => (&text[..text.len() - 3], Some(Scalar::Half)),
            [.., b'f' | b'F'] => (&text[..text.len() - 1], Some(Scalar::Float)),
            [.., b'h' | b'H'] => (&text[..text.len() - 1], Some(Scalar::Half)),
            [.., b'l' | b'L'] => (&text[..text.len() - 1], Some(Scalar::Double)),
            _ => (text, None),
        };
        return Ok(Number::Float { digits, suffix });
    }
    let length = suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U']));
    let (unsigned, length) = (length.is_some(), length.unwrap_or(suffix));
    if !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return Err(format!("invalid suffix '{suffix}' on an integer constant"));
    }
    let value = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => "integer constant is too large for any integer type".into(),
        _ => format!("invalid digits in the base-{radix} constant '{text}'"),
    })?;
    let ty = [Scalar::Int, Scalar::UInt, Scalar::Long]
        .into_iter()
        .filter(|ty| length.is_empty() || ty.size() == 8)
        .filter(|ty| if ty.is_signed() { !unsigned } else { unsigned || radix != 10 })
        .find(|ty| i128::from(value) <= *ty.range().end())
        .unwrap_or(Scalar::ULong);
    Ok(Number::Int { value, ty })
}

/// The bits of a float literal, rounded once.
pub fn float(digits: &str, ty: Scalar) -> Option<u64> {
    let is_hex = digits.starts_with("0x") || digits.starts_with("0X");
    // The parser takes time quadratic in the digits, and accepts an empty exponent.
    if digits.ends_with(['e', 'E', '+', '-']) || (is_hex && digits.len() > 2000) {
        None
    } else if is_hex || digits.len() <= MOST_DIGITS {
        parse_float(digits, ty.ir())
    } else {
        parse_float(&shortened(digits)?, ty.ir())
    }
}

/// A decimal number of about [`MOST_DIGITS`] digits that rounds as a longer one does.
fn shortened(number: &str) -> Option<String> {
    let (significand, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let magnitude = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if ![whole, fraction, magnitude].iter().all(|part| part.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let magnitude = i64::from(magnitude.parse().unwrap_or(i32::MAX));
    let exponent = if exponent.starts_with('-') { -magnitude } else { magnitude };
    let digits = [whole, fraction].concat();
    let digits = digits.trim_start_matches('0');
    let (kept, dropped) = digits.split_at(digits.len().min(MOST_DIGITS));
    let sticky_digit = u8::from(dropped.bytes().any(|digit| digit != b'0'));
    Some(format!("{kept}{sticky_digit}e{}", exponent - fraction.len() as i64 + dropped.len() as i64 - 1))
}

/// The bytes that a quoted literal stands for.
pub fn unescape(spelling: &[u8]) -> Result<Vec<u8>, String> {
    let spelling = spelling.strip_prefix(b"L").unwrap_or(spelling);
    let mut rest = &spelling[1..spelling.len() - 1];
    let mut bytes = Vec::with_capacity(rest.len() + 1);
    while let Some(at) = memchr::memchr(b'\\', rest) {
        bytes.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let (radix, skip, most) = match rest[0] {
            b'0'..=b'7' => (8, 0, 3),
            b'x' => (16, 1, usize::MAX),
            b'u' => (16, 1, 4),
            b'U' => (16, 1, 8),
            letter => {
                let known = memchr::memchr(letter, b"abfnrtve");
                bytes.push(known.map_or(letter, |i| b"\x07\x08\x0c\n\r\t\x0b\x1b"[i]));
                rest = &rest[1..];
                continue;
            }
        };
        let digits = rest[skip..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
        let (count, value) = digits
            .fold((0, 0u32), |(n, sum), digit| (n + 1, sum.saturating_mul(radix).saturating_add(digit)));
        if matches!(rest[0], b'u' | b'U') {
            match char::from_u32(value) {
                Some(c) if count == most => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                _ => return Err("invalid universal character name".into()),
            }
        } else if count == 0 {
            return Err("'\\x' has no hexadecimal digits after it".into());
        } else {
            bytes.push(u8::try_from(value).map_err(|_| "escape sequence is out of range")?);
        }
        rest = &rest[skip + count..];
    }
    bytes.extend_from_slice(rest);
    Ok(bytes)
}

/// `L'…'`, which holds one code point.
fn wide_character(spelling: &[u8]) -> Result<i32, String> {
    let content = String::from_utf8_lossy(&spelling[2..spelling.len() - 1]);
    if let Some(Ok(value)) = content.strip_prefix("\\x").map(|digits| u32::from_str_radix(digits, 16)) {
        return Ok(value.cast_signed());
    }
    let bytes = unescape(spelling)?;
    let letters: Vec<char> = str::from_utf8(&bytes).unwrap_or_default().chars().collect();
    match (&bytes[..], &letters[..]) {
        (&[byte], _) => Ok(byte.into()),
        (_, &[letter]) => Ok(letter as i32),
        _ => Err("a wide character constant must hold one character".into()),
    }
}

pub fn character(spelling: &[u8]) -> Result<i32, String> {
    if spelling.starts_with(b"L") {
        return wide_character(spelling);
    }
    match unescape(spelling)?[..] {
        [] => Err("empty character constant".into()),
        [byte] => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}
