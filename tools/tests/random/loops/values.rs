//! Random accesses to memory, and the integers, floats and conditions that are computed from them.

use super::indices::{Bounded, Indices};
use super::launches::{LOCAL_ROW, Layout, MOST_ITEMS, Shape};
use crate::Random;

/// A work-item keeps integers in the first of its words in a buffer, and floats from [`FLOAT_ZONE`] on. So no float is
/// made of stray bits, even where a sub-buffer moves the zones.
const ZONE_WORDS: i64 = 96;
const FLOAT_ZONE: i64 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer,
    Float,
}

/// Words that only this work-item writes, or that nothing does.
#[derive(Clone)]
pub struct Area {
    /// A pointer to `uint`, or for floats to `float`.
    pub pointer: String,
    pub space: &'static str,
    pub words: i64,
    pub kind: Kind,
    pub is_writable: bool,
    /// What is added to every index, and what every index is multiplied by first.
    pub start: String,
    pub stride: Option<&'static str>,
}

impl Area {
    pub fn array(pointer: &str, space: &'static str, words: i64, kind: Kind) -> Self {
        Self {
            pointer: pointer.into(),
            space,
            words,
            kind,
            is_writable: true,
            start: "0".into(),
            stride: None,
        }
    }

    /// The two zones that the work-item with number `id` has in a buffer.
    pub fn zones(buffer: &str, id: &str, layout: Layout) -> [Self; 2] {
        let (start, stride) = match layout {
            Layout::Rows => (format!("{id} * PITCH"), None),
            Layout::Planes => (id.into(), Some("TOTAL")),
        };
        let float_start = format!("{start} + {FLOAT_ZONE} * {}", stride.unwrap_or("1"));
        let floats = Self::array(&format!("((global float *){buffer})"), "global", ZONE_WORDS, Kind::Float);
        [
            Self { start, stride, ..Self::array(buffer, "global", ZONE_WORDS, Kind::Integer) },
            Self { start: float_start, stride, ..floats },
        ]
    }

    pub fn local_row(array: &str, id: &str, kind: Kind) -> Self {
        Self { start: format!("{id} * {LOCAL_ROW}"), ..Self::array(array, "local", LOCAL_ROW as i64, kind) }
    }

    pub fn read_only(self) -> Self {
        Self { is_writable: false, ..self }
    }

    pub fn element_type(&self) -> &'static str {
        if self.kind == Kind::Float { "float" } else { "uint" }
    }

    /// A pointer to its first word.
    pub fn first(&self) -> String {
        format!("({} + ({}))", self.pointer, self.start)
    }

    /// The word at `index + shift`, which is inside.
    pub fn word(&self, index: &str, shift: i64) -> String {
        let scale = self.stride.map_or(String::new(), |stride| format!(" * {stride}"));
        format!("{}[{} + ({index} + {shift}){scale}]", self.pointer, self.start)
    }
}

/// What the code being written can see.
#[derive(Clone, Default)]
pub struct Scope {
    pub areas: Vec<Area>,
    pub counters: Vec<Bounded>,
    /// Indices that were used before. Using them again is what makes accesses meet.
    pub indices: Vec<Bounded>,
    /// Accesses that were made before, each with whether it may be written.
    pub accesses: Vec<(String, Kind, bool)>,
}

pub struct Generator {
    pub random: Random,
    pub shape: Shape,
    pub scope: Scope,
}

impl Generator {
    pub fn indices(&mut self) -> Indices<'_> {
        Indices { random: &mut self.random, counters: &self.scope.counters }
    }

    /// An index for `count` elements, and what must be added to it.
    pub fn index(&mut self, count: i64) -> (String, i64) {
        let fits = |index: &&Bounded| index.high - index.low.min(0) < count;
        let known: Vec<Bounded> = self.scope.indices.iter().filter(fits).cloned().collect();
        let index = match known.is_empty() || self.random.one_in(2) {
            true => self.indices().spanning(count),
            false => self.random.pick(&known),
        };
        self.scope.indices.push(index.clone());
        let (least, most) = (-index.low.min(0), count - 1 - index.high);
        (index.text, (least + self.random.pick(&[0, 0, 0, 1, 2, 4])).min(most))
    }

    pub fn area(&mut self, fits: impl Fn(&Area) -> bool) -> Option<Area> {
        let areas: Vec<Area> = self.scope.areas.iter().filter(|area| fits(area)).cloned().collect();
        (!areas.is_empty()).then(|| self.random.pick(&areas))
    }

    /// An lvalue in memory. That of an integer is of any width, and unsigned if it is to be written.
    pub fn access(&mut self, kind: Kind, is_written: bool) -> String {
        let fits = |access: &&(String, Kind, bool)| access.1 == kind && (access.2 || !is_written);
        let known: Vec<String> =
            self.scope.accesses.iter().filter(fits).map(|access| access.0.clone()).collect();
        if !known.is_empty() && self.random.one_in(3) {
            return self.random.pick(&known);
        }
        let area = self.area(|area| area.kind == kind && (area.is_writable || !is_written)).unwrap();
        let is_plain = kind == Kind::Float || area.stride.is_some() || !self.random.one_in(4);
        let (ty, bytes) = match area.space {
            _ if is_plain => (area.element_type(), 4),
            "global" if self.random.one_in(3) => ("ulong", 8),
            _ if !is_written && self.random.one_in(3) => self.random.pick(&[("char", 1), ("short", 2)]),
            _ => self.random.pick(&[("uchar", 1), ("ushort", 2)]),
        };
        let (index, shift) = self.index(area.words * 4 / bytes);
        let qualifier = if self.random.one_in(40) && area.is_writable { "volatile" } else { "" };
        let text = if area.stride.is_some() || (is_plain && !self.random.one_in(3)) {
            area.word(&index, shift)
        } else {
            format!("(({qualifier} {} {ty} *){} + {shift})[{index}]", area.space, area.first())
        };
        self.scope.accesses.push((text.clone(), kind, area.is_writable && ty.starts_with(['u', 'f'])));
        text
    }

    /// A word of the buffer that is null in some launches, to be read only behind a guard.
    pub fn unsafe_word(&mut self) -> String {
        let (index, shift) = self.index(MOST_ITEMS * 2);
        format!("maybe[{index} + {shift}]")
    }

    /// A `uint`.
    pub fn integer(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.below(12) {
                0..6 => format!("(uint){}", self.access(Kind::Integer, false)),
                6 | 7 => format!("x{}", self.random.below(3)),
                8 | 9 => format!("(uint){}", self.indices().signed(2).text),
                10 => format!("as_uint({})", self.access(Kind::Float, false)),
                _ => format!("(uint)({})", self.range_value()),
            };
        }
        let (a, b) = (self.integer(depth - 1), self.integer(depth / 2));
        match self.random.below(14) {
            0..6 => format!("({a} {} {b})", self.random.pick(&["+", "+", "-", "*", "^", "|"])),
            6 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
            7 => format!(
                "({a} {} (uint){})",
                self.random.pick(&["/", "%"]),
                self.random.pick(&["s", "w", "d"])
            ),
            8 => format!(
                "(uint)(((int){a} | 1) {} {})",
                self.random.pick(&["/", "%"]),
                self.random.pick(&["s", "w", "d"])
            ),
            9 => format!("({a} {} m)", self.random.pick(&["<<", ">>"])),
            10 => format!("({} ? {} : {a})", self.random.pick(&["maybe", "has"]), self.unsafe_word()),
            11 => format!("(uint)(((long){} * top + {a}) >> 16)", self.indices().signed(1).text),
            12 => format!("(uint)(int)fmax(fmin({} * 64, 1e6f), -1e6f)", self.float(depth - 1)),
            _ => a,
        }
    }

    /// Something that the range decides.
    fn range_value(&mut self) -> &'static str {
        if self.shape.has_groups && self.random.one_in(2) {
            return self.random.pick(&["get_local_size(0)", "get_group_id(0)", "get_num_groups(0)", "lid"]);
        }
        self.random.pick(&[
            "get_global_size(0)",
            "get_global_size(1)",
            "get_global_id(0) >> 2",
            "get_global_id(0) % 7",
            "get_global_id(0) * 3 >> 31",
            "get_global_id(0) > 0x7fffffff",
            "(int)get_global_id(0) / 4",
            "get_global_offset(0) / 3",
            "get_global_id(1)",
        ])
    }

    pub fn float(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.below(10) {
                0..4 => self.access(Kind::Float, false),
                4 => format!("y{}", self.random.below(2)),
                5 => self.random.pick(&["factor", "0.1f", "7.0f", "-0.3f"]).into(),
                6 => format!("(float)((uint)({}) & 255)", self.range_value()),
                _ => {
                    let depth = self.random.below(2) as u32;
                    format!("(float){}", self.indices().signed(depth).text)
                }
            };
        }
        if !self.shape.is_exact && self.random.one_in(2) {
            return self.inexact_float(depth);
        }
        let (a, b) = (self.float(depth - 1), self.float(depth / 2));
        match self.random.below(8) {
            0..3 => format!("({a} {} {b})", self.random.pick(&["+", "-"])),
            3 | 4 => format!("({a} * {} + {b})", self.small_float()),
            5 => format!("fma({a}, {}, {b})", self.small_float()),
            6 => format!("({} ? {a} : {b})", self.condition(depth - 1)),
            _ => format!("{}({a})", self.random.pick(&["fabs", "floor", "-"])),
        }
    }

    /// A factor under one, so that no loop takes a product out of range.
    fn small_float(&mut self) -> String {
        let (index, shift) = self.index(MOST_ITEMS);
        let loaded = format!("(as_float(r[{index} + {shift}]) * 0.4f)");
        let converted = format!("((float){} * 0.027f)", self.random.pick(&["n", "w", "d"]));
        self.random.pick(&[loaded, converted, "factor".into(), "0.3f".into()])
    }

    /// An operation whose last bits are the driver's choice, so that folding it would change them.
    fn inexact_float(&mut self, depth: u32) -> String {
        let known = self.random.pick(&["s", "w", "(n + 3)", "pitch", "total", "get_global_size(0)"]);
        let known = if self.shape.has_groups && self.random.one_in(3) { "get_local_size(0)" } else { known };
        let a = self.float(depth - 1);
        let positive = match self.random.below(3) {
            0 => format!("(fabs({a}) + 1.5f)"),
            1 => format!("(float)({} + 1)", self.indices().trip_count().text),
            _ => format!("(float){known}"),
        };
        let function = self.random.pick(&[
            "sqrt",
            "sqrt",
            "rsqrt",
            "log",
            "log2",
            "sin",
            "cos",
            "atan",
            "cbrt",
            "native_sin",
            "native_sqrt",
            "native_recip",
        ]);
        match self.random.below(9) {
            0..3 => format!("({a} / {positive})"),
            3 => format!("(7.0f / {positive} + {a})"),
            4 => format!("mad({a}, {}, (float)exp(-1 / {positive}))", self.small_float()),
            5 => format!("(float)((wide){a} / (wide){known})"),
            6 => format!("(float)pow({positive}, 0.3f)"),
            _ => format!("(float){function}({positive})"),
        }
    }

    pub fn condition(&mut self, depth: u32) -> String {
        let operator = self.random.pick(&["<", "<", "<=", ">=", "==", "!="]);
        match self.random.below(if depth == 0 { 6 } else { 10 }) {
            0..3 => {
                format!("({} {operator} {})", self.indices().signed(1).text, self.indices().signed(0).text)
            }
            3 => format!("((uint){} {operator} (uint)w)", self.indices().signed(1).text),
            4 => format!("({} & {})", self.integer(0), self.random.pick(&[1, 6, 0x100])),
            5 => format!("({} < {})", self.float(0), self.float(0)),
            6 => format!("({} && {} & 1)", self.random.pick(&["maybe", "has"]), self.unsafe_word()),
            7 => format!("(!has || {} & 2)", self.unsafe_word()),
            _ => {
                let (a, b) = (self.condition(depth - 1), self.condition(depth - 1));
                format!("({a} {} {b})", self.random.pick(&["&&", "||"]))
            }
        }
    }
}
