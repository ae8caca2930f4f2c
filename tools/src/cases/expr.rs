//! The expressions in which cases state their values: C's operators on unbounded integers and doubles.

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
    /// `_`: a value that is not checked.
    Any,
}

impl Number {
    pub fn float(self) -> Result<f64> {
        match self {
            Self::Int(value) => Ok(value as f64),
            Self::Float(value) => Ok(value),
            Self::Any => bail!("`_` has no value"),
        }
    }

    pub fn int(self) -> Result<i128> {
        match self {
            Self::Int(value) => Ok(value),
            other => bail!("expected an integer, found {other:?}"),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Expr {
    Number(Number),
    Name(String),
    /// An operator or function.
    Apply(String, Vec<Expr>),
}

/// Binary operators, loosest first.
const LEVELS: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// Parses expressions separated by commas.
pub fn parse_list(text: &str) -> Result<Vec<Expr>> {
    let mut parser = Parser { rest: text };
    let list = parser.list()?;
    ensure!(parser.peek().is_empty(), "unexpected `{}`", parser.peek());
    Ok(list)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let text = self.rest;
        let is_decimal = text.starts_with(|c: char| c.is_ascii_digit()) && !text.starts_with("0x");
        let in_word = |&(at, c): &(usize, char)| {
            c.is_alphanumeric()
                || "_.".contains(c)
                || (is_decimal && "+-".contains(c) && text[..at].ends_with('e'))
        };
        let length = match text.char_indices().find(|place| !in_word(place)) {
            Some((0, c)) => {
                let operators =
                    LEVELS.iter().copied().flatten().filter(|&operator| text.starts_with(operator));
                operators.map(|operator| operator.len()).max().unwrap_or(c.len_utf8())
            }
            Some((at, _)) => at,
            None => text.len(),
        };
        &text[..length]
    }

    fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.rest = &self.rest[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && !self.next().is_empty()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        ensure!(self.eat(token), "expected `{token}`, found `{}`", self.peek());
        Ok(())
    }

    /// list = conditional { "," conditional }
    fn list(&mut self) -> Result<Vec<Expr>> {
        let mut list = vec![self.conditional()?];
        while self.eat(",") {
            list.push(self.conditional()?);
        }
        Ok(list)
    }

    /// conditional = binary [ "?" conditional ":" conditional ]
    fn conditional(&mut self) -> Result<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.conditional()?;
        self.expect(":")?;
        Ok(Expr::Apply("?".into(), vec![condition, then, self.conditional()?]))
    }

    fn binary(&mut self, level: usize) -> Result<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while operators.contains(&self.peek()) {
            left = Expr::Apply(self.next().into(), vec![left, self.binary(level + 1)?]);
        }
        Ok(left)
    }

    /// unary = ("-" | "~" | "!") unary | "(" conditional ")" | number | name [ "(" list ")" ]
    fn unary(&mut self) -> Result<Expr> {
        let token = self.next();
        Ok(match token {
            "-" | "~" | "!" => Expr::Apply(token.into(), vec![self.unary()?]),
            "(" => {
                let inner = self.conditional()?;
                self.expect(")")?;
                inner
            }
            "_" => Expr::Number(Number::Any),
            "inf" | "nan" => Expr::Number(Number::Float(token.parse()?)),
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => {
                let int = token
                    .strip_prefix("0x")
                    .map_or_else(|| token.parse(), |hex| i128::from_str_radix(hex, 16));
                let number = int.map(Number::Int).or_else(|_| token.parse().map(Number::Float));
                Expr::Number(number.ok().with_context(|| format!("`{token}` is no number"))?)
            }
            _ if !token.starts_with(char::is_alphabetic) => bail!("expected a value, found `{token}`"),
            _ if self.eat("(") => {
                let arguments = self.list()?;
                self.expect(")")?;
                Expr::Apply(token.into(), arguments)
            }
            _ => Expr::Name(token.into()),
        })
    }
}

impl Expr {
    /// Later entries of `names` hide earlier ones.
    pub fn eval<'a>(&'a self, names: &mut Vec<(&'a str, i128)>) -> Result<Number> {
        let (operator, operands) = match self {
            Self::Number(number) => return Ok(*number),
            Self::Name(name) => {
                let entry = names.iter().rev().find(|entry| entry.0 == name);
                return Ok(Number::Int(entry.with_context(|| format!("unknown name `{name}`"))?.1));
            }
            Self::Apply(operator, operands) => (operator.as_str(), operands.as_slice()),
        };
        match (operator, operands) {
            ("?", [condition, then, otherwise]) => {
                if condition.eval(names)?.int()? != 0 { then } else { otherwise }.eval(names)
            }
            ("pick", [index, choices @ ..]) => {
                let index = usize::try_from(index.eval(names)?.int()?)?;
                choices.get(index).context("`pick` has too few choices")?.eval(names)
            }
            ("sum", [Self::Name(name), count, term]) => {
                (0..count.eval(names)?.int()?).try_fold(Number::Int(0), |total, index| {
                    names.push((name, index));
                    let term = term.eval(names);
                    names.pop();
                    binary("+", total, term?)
                })
            }
            (_, [a]) => unary(operator, a.eval(names)?),
            (_, [a, b]) => binary(operator, a.eval(names)?, b.eval(names)?),
            _ => bail!("no function `{operator}` takes {} arguments", operands.len()),
        }
    }
}

fn unary(operator: &str, a: Number) -> Result<Number> {
    use Number::{Float, Int};
    if let Some(ty) = super::value::Scalar::from_name(operator) {
        return ty.convert(a);
    }
    Ok(match (operator, a) {
        ("-", Int(a)) => Int(-a),
        ("~", Int(a)) => Int(!a),
        ("!", Int(a)) => Int((a == 0).into()),
        ("abs", Int(a)) => Int(a.abs()),
        ("popcount", Int(a)) => Int(a.count_ones().into()),
        _ => {
            let function = match operator {
                "-" => |a: f64| -a,
                "abs" => f64::abs,
                "floor" => f64::floor,
                "sqrt" => f64::sqrt,
                // Not every C library reduces a huge angle exactly.
                "sin" => libm::sin,
                "cos" => libm::cos,
                "exp" => libm::exp,
                "log" => libm::log,
                _ => bail!("`{operator}` does not apply to {a:?}"),
            };
            Float(function(a.float()?))
        }
    })
}

fn binary(operator: &str, a: Number, b: Number) -> Result<Number> {
    use Number::{Float, Int};
    let order = match (a, b) {
        (Int(a), Int(b)) => a.partial_cmp(&b),
        _ => a.float()?.partial_cmp(&b.float()?),
    };
    let (less, equal, greater) = order.map_or((false, false, false), |o| (o.is_lt(), o.is_eq(), o.is_gt()));
    let undefined = || format!("`{operator}` is not defined for {a:?} and {b:?}");
    Ok(match (operator, a, b) {
        ("==", ..) => Int(equal.into()),
        ("!=", ..) => Int((!equal).into()),
        ("<", ..) => Int(less.into()),
        ("<=", ..) => Int((less || equal).into()),
        (">", ..) => Int(greater.into()),
        (">=", ..) => Int((greater || equal).into()),
        ("min", ..) if less => a,
        ("max", ..) if greater => a,
        ("min" | "max", ..) => b,
        ("pow", ..) => Float(libm::pow(a.float()?, b.float()?)),
        (_, Int(a), Int(b)) => Int(on_integers(operator, a, b).with_context(undefined)?),
        ("+", ..) => Float(a.float()? + b.float()?),
        ("-", ..) => Float(a.float()? - b.float()?),
        ("*", ..) => Float(a.float()? * b.float()?),
        ("/", ..) => Float(a.float()? / b.float()?),
        ("%", ..) => Float(a.float()? % b.float()?),
        _ => bail!(undefined()),
    })
}

fn on_integers(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "+" => Some(a.wrapping_add(b)),
        "-" => Some(a.wrapping_sub(b)),
        "*" => Some(a.wrapping_mul(b)),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" => u32::try_from(b).ok().and_then(|b| a.checked_shl(b)),
        ">>" => u32::try_from(b).ok().and_then(|b| a.checked_shr(b)),
        "&&" => Some((a != 0 && b != 0).into()),
        "||" => Some((a != 0 || b != 0).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Number::*, *};

    fn eval(text: &str) -> Result<Number> {
        parse_list(text)?[0].eval(&mut vec![("i", 5)])
    }

    #[test]
    fn follows_c() {
        for (text, value) in [
            ("1 + 2 * 3 << 1", Int(14)),
            ("-7 / 2 + -7 % 2", Int(-4)),
            ("i >= 5 && i != 6 ? 0x1e+1 : _", Int(31)),
            ("(1 << 64) - 1", Int(u64::MAX.into())),
            ("2.5e-1 * i", Float(1.25)),
            ("sum(j, i, j * i)", Int(50)),
            ("pick(i - 4, 7, 8, 9)", Int(8)),
            ("char(200) + uchar(-1) + int(-2.9)", Int(197)),
            ("float(0.1)", Float(0.1f32.into())),
        ] {
            assert_eq!(eval(text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn refuses_nonsense() {
        for text in ["", "1 +", "(1", "1 2", "j", "1 / 0", "1.5 & 1", "_ + 1", "12x", "f(1)", "é§"] {
            assert!(eval(text).is_err(), "{text}");
        }
    }
}
