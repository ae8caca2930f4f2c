//! Random expressions, which have no side effects and no undefined behaviour.

use std::fmt;

use crate::{Language, Random};

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bytes: u64,
    pub signed: bool,
    pub lanes: u64,
}

pub const INT: Type = Type { bytes: 4, signed: true, lanes: 1 };

impl Type {
    pub fn element(self) -> Self {
        Self { lanes: 1, ..self }
    }

    fn unsigned(self) -> Self {
        Self { signed: false, ..self }
    }

    fn promoted(self) -> Self {
        if self.bytes < 4 { INT } else { self }
    }

    /// The usual arithmetic conversions, for scalars.
    fn common(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |ty| (ty.bytes, !ty.signed))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        write!(f, "{}{name}", if self.signed { "" } else { "u" })?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

/// Bytes that may be reached through pointers of any type.
#[derive(Clone)]
pub struct Region {
    pub pointer: String,
    pub space: &'static str,
    pub bytes: u64,
    pub writable: bool,
}

/// What the code being written can see.
#[derive(Clone, Default)]
pub struct Scope {
    /// Variables and members, as lvalues.
    pub objects: Vec<(String, Type)>,
    /// Arrays of four.
    pub arrays: Vec<(String, Type)>,
    pub regions: Vec<Region>,
}

pub struct Generator {
    pub random: Random,
    pub language: Language,
    pub scope: Scope,
}

impl Generator {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.random.below(bound)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.random.pick(choices)
    }

    pub fn spelled(&self, opencl: String, c: String) -> String {
        if self.language == Language::OpenCl { opencl } else { c }
    }

    pub fn scalar_type(&mut self) -> Type {
        Type { bytes: self.pick(&[1, 2, 4, 4, 8]), signed: self.below(2) == 0, lanes: 1 }
    }

    pub fn vector_type(&mut self) -> Type {
        Type { lanes: self.pick(&[2, 2, 4, 4, 8]), ..self.scalar_type() }
    }

    /// A constant that favours the edges of ranges.
    pub fn literal(&mut self, ty: Type) -> String {
        let bit = 1u64 << self.below(8 * ty.bytes);
        let choices = [self.below(4), self.below(40), bit, bit - 1, bit.wrapping_neg(), self.random.next()];
        format!("({ty}){:#x}ul", self.pick(&choices))
    }

    /// An index under `bound`, which is a power of two.
    pub fn index(&mut self, bound: u64, depth: u32) -> String {
        match depth == 0 || self.below(2) == 0 {
            true => self.below(bound).to_string(),
            false => format!("({} & {})", self.scalar(depth - 1).0, bound - 1),
        }
    }

    /// An object of type `ty` somewhere in a region.
    pub fn in_region(&mut self, ty: Type, writing: bool, depth: u32) -> String {
        let regions: Vec<Region> =
            self.scope.regions.iter().filter(|region| region.writable || !writing).cloned().collect();
        let Region { pointer, space, bytes, .. } = self.pick(&regions);
        let index = self.index(bytes / ty.bytes, depth);
        match self.below(4) {
            0 => format!("(*({space} {ty} *)((ulong)({pointer}) + {index} * sizeof({ty})))"),
            1 => format!(
                "(*({space} {ty} *)(({space} char *)({pointer}) + {bytes} - ({index} + 1) * {}))",
                ty.bytes
            ),
            _ => format!("(({space} {ty} *)({pointer}))[{index}]"),
        }
    }

    /// A scalar lvalue.
    pub fn object(&mut self, writing: bool, depth: u32) -> (String, Type) {
        match self.below(8) {
            0 => {
                let (name, ty) = self.pick(&self.scope.arrays.clone());
                (format!("{name}[{}]", self.index(4, depth)), ty)
            }
            1 => {
                let ty = self.scalar_type();
                (self.in_region(ty, writing, depth), ty)
            }
            _ => match self.pick(&self.scope.objects.clone()) {
                (name, ty) if ty.lanes > 1 => {
                    (format!("{name}[{}]", self.index(ty.lanes, depth)), ty.element())
                }
                scalar => scalar,
            },
        }
    }

    pub fn scalar(&mut self, depth: u32) -> (String, Type) {
        if depth == 0 || self.below(6) == 0 {
            let ty = self.scalar_type();
            return if self.below(4) == 0 {
                (format!("({})", self.literal(ty)), ty)
            } else {
                self.object(false, depth)
            };
        }
        let ((a, x), (b, y)) = (self.scalar(depth - 1), self.scalar(depth - 1));
        let (common, left) = (x.common(y), x.promoted());
        match self.below(13) {
            0..3 => {
                let op = self.pick(&["+", "-", "*"]);
                let cannot_overflow = !common.signed || x.bytes + y.bytes < 4;
                let cast = if cannot_overflow { String::new() } else { format!("({})", common.unsigned()) };
                (format!("({cast}{a} {op} {b})"), if cannot_overflow { common } else { common.unsigned() })
            }
            3 | 4 => (format!("({a} {} {b})", self.pick(&["&", "|", "^"])), common),
            5 => {
                let divisor = if self.below(2) == 0 {
                    format!("(({b} & 127) + 1)")
                } else {
                    format!("(-2 - ({b} & 127))")
                };
                (format!("({a} {} {divisor})", self.pick(&["/", "%"])), common)
            }
            6 => {
                // OpenCL C masks the count by itself.
                let count = self.spelled(b.clone(), format!("({b} & {})", 8 * left.bytes - 1));
                match self.below(2) {
                    0 => (format!("({a} >> {count})"), left),
                    _ => (format!("(({}){a} << {count})", left.unsigned()), left.unsigned()),
                }
            }
            7 | 8 => {
                (format!("({a} {} {b})", self.pick(&["<", "<=", ">", ">=", "==", "!=", "&&", "||"])), INT)
            }
            9 => (format!("({} ? {a} : {b})", self.condition(depth - 1)), common),
            10 => match self.below(3) {
                0 => (format!("(!{a})"), INT),
                1 => (format!("(~{a})"), left),
                _ => (format!("(-({}){a})", left.unsigned()), left.unsigned()),
            },
            11 => (format!("(({y}){a})"), y),
            _ => {
                let ty = self.vector_type();
                let (vector, lane) = (self.vector(ty, depth - 1), self.below(ty.lanes));
                (self.spelled(format!("{vector}.s{lane}"), format!("{vector}[{lane}]")), ty.element())
            }
        }
    }

    /// A test that goes each way often.
    pub fn condition(&mut self, depth: u32) -> String {
        let (a, _) = self.scalar(depth);
        match self.below(3) {
            0 => format!("({a} & {})", 1 << self.below(8)),
            1 => format!("({a} < {})", self.scalar(depth).0),
            _ => format!("((uchar){a} % 3 == 0)"),
        }
    }

    fn reinterpreted(&self, ty: Type, vector: &str) -> String {
        self.spelled(format!("as_{ty}({vector})"), format!("(({ty}){vector})"))
    }

    pub fn vector(&mut self, ty: Type, depth: u32) -> String {
        let known: Vec<_> = self.scope.objects.iter().filter(|object| object.1.lanes > 1).cloned().collect();
        let choice = if depth == 0 { self.below(3) } else { self.below(10) };
        let (depth, unsigned) = (depth.saturating_sub(1), ty.unsigned());
        match choice {
            0 | 1 if !known.is_empty() => {
                let (name, own) = self.pick(&known);
                let lanes: Vec<String> = (0..ty.lanes).map(|_| self.below(own.lanes).to_string()).collect();
                let c = format!(
                    "__builtin_convertvector(__builtin_shufflevector({name}, {name}, {}), {ty})",
                    lanes.join(",")
                );
                self.spelled(format!("convert_{ty}({name}.s{})", lanes.concat()), c)
            }
            0..3 => {
                let lanes: Vec<String> = (0..ty.lanes).map(|_| self.scalar(0).0).collect();
                self.spelled(
                    format!("(({ty})({}))", lanes.join(", ")),
                    format!("(({ty}){{{}}})", lanes.join(", ")),
                )
            }
            3 | 4 => {
                let (a, op, b) =
                    (self.vector(unsigned, depth), self.pick(&["+", "-", "*"]), self.vector(unsigned, depth));
                self.reinterpreted(ty, &format!("({a} {op} {b})"))
            }
            5 => format!(
                "({} {} ~{})",
                self.vector(ty, depth),
                self.pick(&["&", "|", "^"]),
                self.vector(ty, depth)
            ),
            6 => {
                let (a, b) = (self.vector(ty, depth), self.vector(ty, depth));
                let divisor = format!("(({b} & ({0})63) + ({0})1)", ty.element());
                match self.below(3) {
                    0 => self
                        .spelled(format!("({a} >> {b})"), format!("({a} >> ({b} & {}))", 8 * ty.bytes - 1)),
                    _ => format!("({a} {} {divisor})", self.pick(&["/", "%"])),
                }
            }
            7 => {
                let [a, b, x, y] = [(); 4].map(|()| self.vector(ty, depth / 2));
                let test = format!("({a} {} {b})", self.pick(&["<", ">=", "!="]));
                self.spelled(
                    format!("({test} ? {x} : {y})"),
                    format!("(({ty}){test} & {x} | ~({ty}){test} & {y})"),
                )
            }
            8 => {
                let (other, size) = (self.scalar_type(), ty.bytes * ty.lanes);
                let other = if matches!(size / other.bytes, 2 | 4 | 8) {
                    Type { lanes: size / other.bytes, ..other }
                } else {
                    unsigned
                };
                let source = self.vector(other, depth);
                self.reinterpreted(ty, &source)
            }
            _ => format!(
                "({} ? {} : {})",
                self.condition(depth),
                self.vector(ty, depth),
                self.vector(ty, depth)
            ),
        }
    }
}
