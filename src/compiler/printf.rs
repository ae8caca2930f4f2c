//! Formats the records that kernels leave in the printf buffer.
//!
//! A record is 32-bit words: its size in bytes, then each argument, the format first. An argument is a
//! descriptor, then one word for each lane, or two if it has 64 bits. Since a record describes itself, a
//! format that disagrees with its arguments cannot read past them.

use super::front::fold;
use super::front::lower::printf::HEADER_BYTES;
use super::front::types::Scalar;

/// The most that a width or precision can ask for.
const WIDEST: usize = 1 << 12;

struct PrintedValue {
    element: Scalar,
    lanes: Vec<u64>,
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

fn argument(record: &mut &[u8]) -> Option<PrintedValue> {
    let descriptor = word(record)?;
    let element = *Scalar::ELEMENTS.get(descriptor as usize & 0xff)?;
    let lane = |_| {
        let (low, high) = (word(record)?, if element.size() == 8 { word(record)? } else { 0 });
        Some((u64::from(high) << 32 | u64::from(low)) & element.ir().mask())
    };
    Some(PrintedValue { element, lanes: (0..descriptor >> 8).map(lane).collect::<Option<_>>()? })
}

/// The text of a buffer, and whether any was lost. `string` gives the constant bytes from an address on.
pub fn format<'a>(mut buffer: &[u8], string: impl Fn(u64) -> Option<&'a [u8]>) -> (Vec<u8>, bool) {
    let Some(mut header) = buffer.split_off(..HEADER_BYTES) else { return (Vec::new(), false) };
    let (used, capacity) = word(&mut header).zip(word(&mut header)).unwrap_or_default();
    let mut records = &buffer[..buffer.len().min(used.min(capacity) as usize)];
    let string = |argument: &PrintedValue| {
        if argument.element != Scalar::ULong {
            return None;
        }
        let bytes = string(*argument.lanes.first()?)?;
        bytes.split(|&byte| byte == 0).next()
    };
    let mut out = Vec::new();
    while let Some(size) = word(&mut records).and_then(|size| size.checked_sub(4))
        && let Some(mut record) = records.split_off(..size as usize)
    {
        let mut args = std::iter::from_fn(|| argument(&mut record));
        let format = args.next().and_then(|format| string(&format));
        print(&mut out, format.unwrap_or(b"(printf's format is not a string literal)\n"), &mut args, string);
    }
    (out, used > capacity)
}

/// One conversion specification.
#[derive(Default)]
struct Specification {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
    /// The bytes of an integer, from the length modifier.
    size: Option<u32>,
    conversion: u8,
}

fn print<'a>(
    out: &mut Vec<u8>,
    mut format: &[u8],
    args: &mut impl Iterator<Item = PrintedValue>,
    string: impl Fn(&PrintedValue) -> Option<&'a [u8]>,
) {
    while let Some(at) = memchr::memchr(b'%', format) {
        out.extend_from_slice(&format[..at]);
        let whole = &format[at..];
        format = &whole[1..];
        let spec = Specification::read(&mut format, args);
        if spec.conversion == b'%' {
            out.push(b'%');
        } else if let Some(arg) =
            b"diouxXfFeEgGaAcsp".contains(&spec.conversion).then(|| args.next()).flatten()
        {
            for (i, &bits) in arg.lanes.iter().enumerate() {
                out.extend((i > 0).then_some(b','));
                match spec.conversion {
                    b's' => {
                        let text = string(&arg).unwrap_or(b"(null)");
                        spec.pad(
                            out,
                            "",
                            &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))],
                            false,
                        );
                    }
                    b'c' => spec.pad(out, "", &[bits as u8], false),
                    b'p' => spec.pad(out, "0x", format!("{bits:016x}").as_bytes(), false),
                    b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => spec.integer(out, arg.element, bits),
                    _ => spec.float(out, fold::convert(arg.element, Scalar::Double, bits)),
                }
            }
        } else {
            // It is invalid or has no argument, so it is shown as it was written.
            out.extend_from_slice(&whole[..whole.len() - format.len()]);
        }
    }
    out.extend_from_slice(format);
}

impl Specification {
    /// Reads what follows a `%`.
    fn read(format: &mut &[u8], args: &mut impl Iterator<Item = PrintedValue>) -> Self {
        let eat = |format: &mut &[u8], text: &str| {
            format.strip_prefix(text.as_bytes()).map(|rest| *format = rest).is_some()
        };
        let mut number = |format: &mut &[u8]| {
            if eat(format, "*") {
                return args.next().and_then(|arg| arg.lanes.first().map(|&bits| bits as i32)).unwrap_or(0);
            }
            let digits = format.split_off(..format.iter().take_while(|byte| byte.is_ascii_digit()).count());
            digits
                .unwrap_or_default()
                .iter()
                .fold(0, |sum, digit| (sum * 10 + i32::from(digit - b'0')).min(1 << 20))
        };
        let flags = format
            .split_off(..format.iter().take_while(|byte| b"-+ #0".contains(byte)).count())
            .unwrap_or_default();
        let [left, plus, space, alternate, zero] = b"-+ #0".map(|flag| flags.contains(&flag));
        let width = number(format);
        let precision =
            eat(format, ".").then(|| number(format)).and_then(|precision| usize::try_from(precision).ok());
        // The argument says how many lanes it has.
        if eat(format, "v") {
            number(format);
        }
        let sizes = [("hh", 1), ("hl", 4), ("h", 2), ("ll", 8), ("l", 8), ("z", 8), ("t", 8), ("j", 8)];
        Self {
            left: left || width < 0,
            plus,
            space,
            alternate,
            zero,
            width: WIDEST.min(width.unsigned_abs() as usize),
            precision: precision.map(|precision| precision.min(WIDEST)),
            size: sizes.into_iter().find(|(text, _)| eat(format, text)).map(|(_, size)| size),
            conversion: format.split_off_first().copied().unwrap_or(0),
        }
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &str, body: &[u8], zeros: bool) {
        let fill = self.width.saturating_sub(prefix.len() + body.len());
        let [before, within, after] = if self.left {
            [0, 0, fill]
        } else if zeros {
            [0, fill, 0]
        } else {
            [fill, 0, 0]
        };
        let start = out.len();
        out.extend(
            std::iter::repeat_n(b' ', before).chain(prefix.bytes()).chain(std::iter::repeat_n(b'0', within)),
        );
        out.extend(body.iter().copied().chain(std::iter::repeat_n(b' ', after)));
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.plus, "+"), (self.space, " ")]
            .iter()
            .find(|sign| sign.0)
            .map_or("", |sign| sign.1)
    }

    fn integer(&self, out: &mut Vec<u8>, element: Scalar, bits: u64) {
        let signed = matches!(self.conversion, b'd' | b'i');
        let shown = Scalar::integer(self.size.unwrap_or(element.size()), signed);
        let value = shown.value(fold::convert(element, shown, bits));
        let magnitude = value.unsigned_abs();
        let digits = match self.conversion {
            _ if value == 0 => String::new(),
            b'o' => format!("{magnitude:o}"),
            b'x' | b'X' => format!("{magnitude:x}"),
            _ => magnitude.to_string(),
        };
        let octal_mark = if self.alternate && self.conversion == b'o' { digits.len() + 1 } else { 0 };
        let digits = format!("{digits:0>least$}", least = self.precision.unwrap_or(1).max(octal_mark));
        let prefix = match self.conversion {
            b'x' | b'X' if self.alternate && value != 0 => "0x",
            _ if signed => self.sign(value < 0),
            _ => "",
        };
        self.pad(out, prefix, digits.as_bytes(), self.zero && self.precision.is_none());
    }

    fn float(&self, out: &mut Vec<u8>, bits: u64) {
        let magnitude = bits << 1 >> 1;
        if magnitude > f64::INFINITY.to_bits() {
            return self.pad(out, self.sign(false), b"nan", false);
        }
        let sign = self.sign(bits != magnitude);
        if magnitude == f64::INFINITY.to_bits() {
            return self.pad(out, sign, b"inf", false);
        }
        // The standard library formats it with integer arithmetic.
        let value = f64::from_bits(magnitude);
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), exponent.parse::<i32>().unwrap_or_default())
        };
        let with_exponent = |(digits, exponent)| (digits, format!("e{exponent:+03}"));
        let (precision, conversion) = (self.precision.unwrap_or(6), self.conversion.to_ascii_lowercase());
        let (mut digits, exponent) = match conversion {
            b'f' => (format!("{value:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(precision)),
            b'a' => hexadecimal(magnitude, self.precision),
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent) if (-4..precision.max(1) as i32).contains(&exponent) => {
                    (format!("{value:.*}", (precision.max(1) as i32 - 1 - exponent) as usize), String::new())
                }
                other => with_exponent(other),
            },
        };
        match (self.alternate, digits.contains('.')) {
            (true, false) => digits.push('.'),
            (false, true) if conversion == b'g' => {
                digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len())
            }
            _ => {}
        }
        let prefix = format!("{sign}{}", if conversion == b'a' { "0x" } else { "" });
        self.pad(out, &prefix, (digits + &exponent).as_bytes(), self.zero);
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(bits: u64, precision: Option<usize>) -> (String, String) {
    let (field, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
    let exponent = if bits == 0 { 0 } else { field.max(1) - 1023 };
    let precision = precision.unwrap_or(13 - (fraction.trailing_zeros() as usize / 4).min(13));
    let kept = precision.min(13);
    let (significand, unit) = (fraction | u64::from(field > 0) << 52, 1 << (4 * (13 - kept)));
    let (truncated, rest) = (significand / unit, significand % unit);
    let rounds_up = 2 * rest > unit || (2 * rest == unit && truncated % 2 == 1);
    let mut digits = format!("{:0width$x}", truncated + u64::from(rounds_up), width = kept + 1);
    digits.extend(std::iter::repeat_n('0', precision - kept));
    if precision > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}
