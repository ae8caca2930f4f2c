//! Random integer expressions with known bounds, so that an index stays inside its array with no mask.

use super::launches::{MOST_ITEMS, SMALL_SCALARS};
use crate::Random;

/// An expression whose value is from `low` to `high` in every launch.
#[derive(Clone)]
pub struct Bounded {
    pub text: String,
    pub low: i64,
    pub high: i64,
}

impl Bounded {
    pub fn new(text: impl Into<String>, low: i64, high: i64) -> Self {
        Self { text: text.into(), low, high }
    }

    pub fn constant(value: i64) -> Self {
        Self::new(format!("({value})"), value, value)
    }

    pub fn scalar(name: &str) -> Self {
        let scalar = SMALL_SCALARS.iter().find(|scalar| scalar.name == name).unwrap();
        Self::new(name, *scalar.values.iter().min().unwrap(), *scalar.values.iter().max().unwrap())
    }

    pub fn id() -> Self {
        Self::new("id", 0, MOST_ITEMS - 1)
    }

    fn cast(&self, ty: &str) -> Self {
        Self::new(format!("(({ty}){})", self.text), self.low, self.high)
    }

    /// For an operation that is monotonic in each operand.
    fn combine(&self, other: &Self, text: String, operation: fn(i64, i64) -> i64) -> Self {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| operation(a, b)));
        let corners = corners.as_flattened();
        Self::new(text, *corners.iter().min().unwrap(), *corners.iter().max().unwrap())
    }

    fn infix(&self, operator: &str, other: &Self, operation: fn(i64, i64) -> i64) -> Self {
        self.combine(other, format!("({} {operator} {})", self.text, other.text), operation)
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.infix("+", other, |a, b| a + b)
    }

    pub fn times(&self, other: &Self) -> Self {
        self.infix("*", other, |a, b| a * b)
    }

    fn magnitude(&self) -> i64 {
        self.high.max(-self.low)
    }
}

/// Makes expressions from the scalars, the work-item's number and the counters of the loops around them.
pub struct Indices<'a> {
    pub random: &'a mut Random,
    pub counters: &'a [Bounded],
}

impl Indices<'_> {
    /// It has the type of its variable.
    fn atom(&mut self) -> Bounded {
        match self.random.below(10) {
            0..6 if !self.counters.is_empty() => {
                // The innermost is the likeliest.
                let from = self.random.below(self.counters.len() as u64) as usize;
                self.random.pick(&self.counters[from..])
            }
            6 => Bounded::id(),
            0..3 | 7 => Bounded::constant(self.random.below(5) as i64),
            _ => Bounded::scalar(self.random.pick(&["n", "m", "m", "s", "w", "d", "e", "t"])),
        }
    }

    fn factor(&mut self) -> Bounded {
        match self.random.below(4) {
            0 => Bounded::scalar(self.random.pick(&["s", "s", "w"])),
            _ => Bounded::constant(self.random.pick(&[1, 1, 1, 2, 3, 4, 4])),
        }
    }

    /// A sum of products of values that are not negative, in whatever types those have.
    fn affine(&mut self) -> Bounded {
        let mut term = || {
            let atom = std::iter::repeat_with(|| self.atom()).find(|atom| atom.low >= 0).unwrap();
            atom.times(&self.factor())
        };
        let (first, second) = (term(), term());
        match self.random.below(8) {
            0..3 => first.plus(&second),
            3 => first.cast(self.random.pick(&["uint", "ulong", "ushort"])),
            // The sum wraps round twice.
            4 => Bounded::new(format!("(((uint){} + big) + 16u)", first.text), first.low, first.high),
            _ => first,
        }
    }

    /// An `int`.
    pub fn signed(&mut self, depth: u32) -> Bounded {
        if depth == 0 {
            return self.atom().cast("int");
        }
        let (a, b) = (self.signed(depth - 1), self.signed(depth / 2));
        let (x, y, most) = (&a.text, &b.text, a.magnitude());
        let at_least = |bound: i64| if a.low < 0 { -bound } else { 0 };
        let divisor = self.random.pick(&["s", "(int)w", "2", "3", "4", "8"]);
        match self.random.below(19) {
            0 | 1 => a.plus(&b),
            2 | 3 => a.infix("-", &b, |a, b| a - b),
            4 => a.times(&self.factor().cast("int")),
            5 => Bounded::new(format!("({x} / {divisor})"), a.low.min(0), a.high.max(0)),
            6 => Bounded::new(format!("({x} % {divisor})"), at_least(15), 15),
            7 => Bounded::new(format!("({x} {} d)", self.random.pick(&["/", "%"])), -most, most),
            8 => a.combine(&b, format!("min({x}, {y})"), i64::min),
            9 => a.combine(&b, format!("max({x}, {y})"), i64::max),
            10 => Bounded::new(format!("clamp({x}, 0, (int)w - 1)"), 0, 15),
            11 => a.infix(">>", &Bounded::constant(1 + self.random.below(2) as i64), |a, b| a >> b),
            12 => Bounded::new(format!("({x} & ((int)w - 1))"), 0, 15),
            13 => Bounded::new(
                format!("({x} < {y} ? {x} : 1 - {y})"),
                a.low.min(1 - b.high),
                a.high.max(1 - b.low),
            ),
            14 => Bounded::new(format!("({}[{x} & 7])", self.random.pick(&["order", "TABLE"])), 0, 7),
            15..17 => {
                // The constant carries into the bits that are kept, or just does not.
                let unit = self.random.pick(&[2, 4, 8]);
                let sum = a
                    .times(&Bounded::constant(unit))
                    .plus(&Bounded::constant(unit - 1 + self.random.below(2) as i64));
                match self.random.below(2) {
                    0 => sum.infix(">>", &Bounded::constant(1 + self.random.below(4) as i64), |a, b| a >> b),
                    _ => {
                        Bounded::new(format!("({} & {})", sum.text, self.random.pick(&[3, 7, 12, 15])), 0, 15)
                    }
                }
            }
            // These wrap round for some values.
            _ => match self.random.below(6) {
                3 => Bounded::new(format!("((uchar)({x} + 253) < 100)"), 0, 1),
                4 => Bounded::new(format!("((char)({x} + 125) % 3)"), -2, 2),
                5 => Bounded::new(format!("((int)({x} + 0x7ffffffdl) > 0)"), 0, 1),
                0 => Bounded::new(format!("((uchar)({x} + 250) / 16)"), 0, 15),
                1 => Bounded::new(format!("((char)({x} + 120) / 16)"), -8, 7),
                _ => Bounded::new(format!("((int)((uint){x} >> 29))"), 0, 7),
            },
        }
    }

    /// One that takes at most `count` different values. If it can be negative, it is an `int`.
    pub fn spanning(&mut self, count: i64) -> Bounded {
        for _ in 0..8 {
            let depth = self.random.pick(&[0, 1, 1, 2]);
            let index = if self.random.one_in(2) { self.affine() } else { self.signed(depth) };
            if index.high - index.low.min(0) < count {
                return index;
            }
        }
        let mask = (1 << count.ilog2()) - 1;
        Bounded::new(format!("({} & {mask})", self.signed(1).text), 0, mask)
    }

    /// An `int` from zero to a few dozen.
    pub fn trip_count(&mut self) -> Bounded {
        match self.random.below(8) {
            0..4 => Bounded::scalar(self.random.pick(&["n", "n", "n", "m", "w"])).cast("int"),
            4 => Bounded::constant(self.random.pick(&[1, 3, 4, 8, 20, 33])),
            _ => {
                let count = self.spanning(36).cast("int");
                if count.low >= 0 {
                    count
                } else {
                    Bounded::new(format!("max({}, 0)", count.text), 0, count.high.max(0))
                }
            }
        }
    }
}
