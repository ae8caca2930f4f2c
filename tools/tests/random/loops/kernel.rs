//! Random kernels of loops over memory. The one text is both OpenCL C and, after `host.h`, C.

use super::indices::Bounded;
use super::launches::{LOCAL_ROW, Launch, Layout, MOST_LOCAL, Numbering, Shape, scalars};
use super::values::{Area, Generator, Kind, Scope};
use crate::Random;

/// How deep loops nest. Old versions of lavapipe end a kernel after 65,535 trips in all.
const LOOP_DEPTH: usize = 2;
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";

pub struct Program {
    pub seed: u64,
    pub shape: Shape,
    pub source: String,
    pub launches: Vec<Launch>,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let shape = Shape::new(&mut random);
        let launches = Launch::series(shape, &mut random);
        let mut writer = Writer { g: Generator { random, shape, scope: Scope::default() }, names: 0 };
        Self { seed, shape, source: writer.kernel(seed), launches }
    }

    pub fn opencl(&self) -> String {
        let contraction = if self.shape.is_exact { "#pragma OPENCL FP_CONTRACT OFF\n" } else { "" };
        let wide = "#ifdef cl_khr_fp64\ntypedef double wide;\n#else\ntypedef float wide;\n#endif\n";
        let launches: String = self.launches.iter().map(|launch| format!("// {launch:?}\n")).collect();
        format!("{launches}{contraction}{wide}#define SHARED local\n{}", self.source)
    }
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Position {
    loops: usize,
    branches: u32,
    can_continue: bool,
}

struct Writer {
    g: Generator,
    /// How many variables have been given numbers.
    names: u32,
}

impl Writer {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn kernel(&mut self, seed: u64) -> String {
        let shape = self.g.shape;
        let mut text = self.head(seed) + &self.variables();
        if shape.has_groups {
            text += &self.local_memory();
        } else if self.g.random.one_in(2) {
            text += "if (id >= limit) return;\n";
        }
        for _ in 0..=self.g.random.below(if shape.is_light { 2 } else { 3 }) {
            text += &match self.g.random.below(8) {
                _ if shape.is_light => self.effect(),
                0..3 if shape.has_groups => self.exchange(),
                3 => self.statement(Position::default()),
                4 => self.lone_writer(),
                _ => self.effect() + &self.any_loop(Position::default()),
            };
        }
        text + &self.results() + "}\n#undef PITCH\n#undef TOTAL\n#undef TABLE\n"
    }

    fn head(&mut self, seed: u64) -> String {
        let random = &mut self.g.random;
        let pitch = random.pick(&["pitch", "pitch", "256"]);
        let total = random.pick(&["total", "total", "((int)(get_global_size(0) * get_global_size(1)))"]);
        let (space, restrict) =
            (random.pick(&["global", "global", "constant"]), random.pick(&["", "", "restrict"]));
        let scalars: String = scalars().map(|scalar| format!("{} {}, ", scalar.ty, scalar.name)).collect();
        let locals = if self.g.shape.has_groups { ", local uint *la, local uint *lb" } else { "" };
        for (pointer, kind) in [("r", Kind::Integer), (&format!("(({space} float *)r)"), Kind::Float)] {
            self.g.scope.areas.push(Area::array(pointer, space, 1000, kind).read_only());
        }
        format!(
            "#define PITCH {pitch}\n#define TOTAL {total}\n#define TABLE table{seed}\n\
             constant int TABLE[8] = {{{}}};\n\
             kernel void k{seed}(global uint *a, global uint *b, global uint *c, {space} uint *{restrict} r, \
             global uint *out, global uint *maybe, {scalars}int total, int has, float factor{locals}) {{\n",
            self.table()
        )
    }

    fn table(&mut self) -> String {
        [(); 8].map(|()| self.g.random.below(8).to_string()).join(", ")
    }

    fn variables(&mut self) -> String {
        let shape = self.g.shape;
        let id = match shape.numbering {
            Numbering::Plain => "get_global_id(0)",
            Numbering::Relative => "get_global_id(0) - get_global_offset(0)",
            Numbering::TwoDimensional => "get_global_id(1) * get_global_size(0) + get_global_id(0)",
        };
        let ty = self.g.random.pick(&["int", "int", "uint", "size_t"]);
        let mut text = format!("{ty} id = {id};\nint order[8] = {{{}}};\n", self.table());
        text += "uint x0 = id, x1 = 1, x2 = 7;\nfloat y0 = 0, y1 = 1;\n";
        for buffer in ["a", "a", "b", "c"] {
            self.g.scope.areas.extend(Area::zones(buffer, "id", shape.layout));
        }
        if shape.is_light {
            // The first of a work-item's words, which lies beside its neighbour's.
            self.g.scope.indices = vec![Bounded::constant(0), Bounded::constant(0), Bounded::id()];
            return text;
        }
        if self.g.random.one_in(2) {
            text += "uint v[8] = {1, id, 3};\nfloat f[8] = {0.5f, id};\n";
            self.g
                .scope
                .areas
                .extend([Area::array("v", "", 8, Kind::Integer), Area::array("f", "", 8, Kind::Float)]);
        }
        if self.g.random.one_in(3) {
            text += &format!("global uint *p = {} ? a : b, *q = c;\n", self.g.condition(0));
            self.g
                .scope
                .areas
                .extend(["p", "q"].into_iter().flat_map(|name| Area::zones(name, "id", shape.layout)));
        }
        text
    }

    fn has_area(&self, pointer: &str) -> bool {
        self.g.scope.areas.iter().any(|area| area.pointer == pointer)
    }

    fn local_rows(id: &str) -> [Area; 4] {
        let [tile, la, lb] = ["tile", "la", "lb"].map(|array| Area::local_row(array, id, Kind::Integer));
        [tile, la, lb, Area::local_row("reals", id, Kind::Float)]
    }

    fn local_memory(&mut self) -> String {
        self.g.scope.areas.extend(Self::local_rows("lid"));
        let size = MOST_LOCAL * LOCAL_ROW;
        format!(
            "SHARED uint tile[{size}], ring[{MOST_LOCAL} + 1];\nSHARED float reals[{size}];\nint lid = get_local_id(0), size = get_local_size(0);\n\
             for (int i = lid; i < size * {LOCAL_ROW}; i += size) {{\n\
             tile[i] = r[i];\nla[i] = i;\nlb[i] = r[i] >> 8;\nreals[i] = as_float(r[i + 1]);\n}}\n\
             ring[lid] = id;\nif (lid == 0) ring[size] = 5;\n{BARRIER}"
        )
    }

    fn results(&mut self) -> String {
        let mut text = String::new();
        if self.has_area("v") {
            text += "for (int i = 0; i < 8; i++) x1 = x1 * 31 + v[i] + as_uint(f[i]);\n";
        }
        if self.g.shape.has_groups {
            text += &format!(
                "for (int i = lid * {LOCAL_ROW}; i < (lid + 1) * {LOCAL_ROW}; i++)\n\
                 x2 = x2 * 31 + tile[i] + la[i] * 3 + lb[i] * 5 + as_uint(reals[i]);\n"
            );
        }
        text + "out[id] = x0 + x1 * 31 + x2 * 961;\nout[64 + id] = as_uint(y0) + as_uint(y1) * 31;\n"
    }

    /// Writes something with a scope of its own.
    fn nested(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.g.scope.clone();
        let text = write(self);
        self.g.scope = outer;
        text
    }

    fn block(&mut self, at: Position) -> String {
        self.nested(|this| (0..=this.g.random.below(3)).map(|_| this.statement(at)).collect())
    }

    fn statement(&mut self, at: Position) -> String {
        match self.g.random.below(12) {
            0 | 1 if at.loops < LOOP_DEPTH => self.any_loop(at),
            2 | 3 if at.branches < 2 => {
                let inner = Position { branches: at.branches + 1, ..at };
                let (condition, then) = (self.g.condition(1), self.block(inner));
                let otherwise = if self.g.random.one_in(3) { self.block(inner) } else { String::new() };
                format!("if ({condition}) {{\n{then}}} else {{\n{otherwise}}}\n")
            }
            4 if at.loops > 0 && self.g.random.one_in(2) => {
                let jump = match self.g.random.below(5) {
                    0 | 1 if at.can_continue => "continue",
                    2 if !self.g.shape.has_groups => "return",
                    _ => "break",
                };
                format!("if ({} && {}) {jump};\n", self.g.condition(0), self.g.condition(0))
            }
            _ => self.effect(),
        }
    }

    fn any_loop(&mut self, at: Position) -> String {
        self.nested(|this| match this.g.random.below(13) {
            0 => this.pointer_loop(at),
            1 => this.guarding_loop(),
            2 if at.loops == 0 => this.nest(),
            3 | 4 => this.uneven_loop(),
            5 => this.inexact_loop(),
            _ => this.counted_loop(at),
        })
    }

    /// The type of a counter `i`, the head of its loop, and the values that it has there.
    fn loop_head(&mut self, i: &str) -> (&'static str, String, Bounded) {
        let Bounded { text: count, high, .. } = self.g.indices().trip_count();
        let random = &mut self.g.random;
        let (start, step) =
            (random.pick(&["0", "0", "0", "1", "t"]), random.pick(&["1", "1", "1", "2", "3", "s"]));
        let any_type = random.pick(&["int", "int", "int", "uint", "long", "size_t", "uchar"]);
        let (inclusive, counter) = (random.pick(&["", "", "="]), Bounded::new(i, 0, high));
        match random.below(16) {
            0 => (any_type, format!("{i} = 0; {i} != {count}; {i}++"), counter),
            1 | 2 => ("int", format!("{i} = {count}; {i} >{inclusive} {start}; {i} -= {step}"), counter),
            3 => (any_type, format!("{i} = {count}; {i}-- > 0;"), counter),
            4 => ("int", format!("{i} = -(int)m; {i} <= (int)m; {i} += {step}"), Bounded::new(i, -5, 5)),
            5 => ("int", format!("{i} = e; {i} < {count} - 2; {i} += {step}"), Bounded::new(i, -9, high)),
            6 => (any_type, format!("{i} = 1; {i} <{inclusive} {count}; {i} *= 2"), counter),
            // These end at their types' limits, or wrap round on the way.
            7 => (
                "int",
                format!("{i} = top - {count}; {i} < top; {i}++"),
                Bounded::new(format!("(top - {i})"), 0, high),
            ),
            8 => (
                "uint",
                format!("{i} = big; {i} != big + {count}; {i}++"),
                Bounded::new(format!("({i} - big)"), 0, high),
            ),
            9 => (
                "uint",
                format!("{i} = big + 15 - {count}; {i} < big + 15; {i}++"),
                Bounded::new(format!("(big + 15 - {i})"), 0, high),
            ),
            10 => {
                let condition = self.g.condition(0);
                ("int", format!("{i} = 0; {i} < {count} && ({i} < 3 || {condition}); {i}++"), counter)
            }
            _ => (any_type, format!("{i} = {start}; {i} <{inclusive} {count}; {i} += {step}"), counter),
        }
    }

    fn counted_loop(&mut self, at: Position) -> String {
        let i = self.name("i");
        // A place that does not depend on the counter, to keep a sum in.
        let kind = self.g.random.pick(&[Kind::Integer, Kind::Float]);
        let sum = self.g.access(kind, true);
        let (ty, head, counter) = self.loop_head(&i);
        self.g.scope.counters.push(counter.clone());
        self.g.scope.indices.push(counter);
        let mut body = String::new();
        if self.g.random.one_in(2) {
            body += &format!("{sum} += {};\n", self.value(kind));
        }
        if body.is_empty() || self.g.random.one_in(2) {
            let block = self.block(Position { loops: at.loops + 1, can_continue: true, ..at });
            body = if self.g.random.one_in(2) { body + &block } else { block + &body };
        }
        let hint = self.unroll_hint();
        let last_value = if self.g.random.one_in(3) { format!("x1 += (uint){i};\n") } else { String::new() };
        format!("{{\n{ty} {i};\n{hint}for ({head}) {{\n{body}}}\n{last_value}}}\n")
    }

    fn unroll_hint(&mut self) -> String {
        if !self.g.random.one_in(4) {
            return String::new();
        }
        format!(
            "#pragma unroll {}\n",
            self.g.random.pick(&["", "1", "2", "3", "4", "5", "6", "10", "12", "16"])
        )
    }

    /// A loop that tests at its end, and whose result comes from each work-item's own last trip.
    fn uneven_loop(&mut self) -> String {
        let (i, result, hint) = (self.name("i"), self.g.random.below(3), self.unroll_hint());
        self.g.scope.counters.push(Bounded::new(&i, 0, 4));
        self.g.scope.indices.push(Bounded::new(&i, 0, 4));
        let (value, effect) = (self.value(Kind::Integer), self.effect());
        format!(
            "{{\nint {i} = 0;\nuint last;\n{hint}do {{\nlast = {value};\n{effect}}} while (++{i} < (int)(id % 5));\n\
             x{result} += last;\n}}\n"
        )
    }

    /// A loop of constants, whose trips are not its distance divided by its step.
    fn inexact_loop(&mut self) -> String {
        let (i, hint, trips) = (self.name("i"), self.unroll_hint(), 2 + self.g.random.below(10));
        let head = match self.g.random.below(3) {
            0 => format!("uint {i} = {trips}; {i} < -23u; {i}--"),
            1 => format!("uint {i} = -3 * {trips}; {i} > 8; {i} += 3"),
            _ => {
                let step = self.g.random.pick(&[1, 3, 7]);
                format!("float {i} = 0; {i} < {}e-1f; {i} += 0.{step}f", step * trips)
            }
        };
        let exit = self.g.random.pick(&["", "if (x0 == 12345) break;\n"]);
        format!("{hint}for ({head}) {{\nx0 = x0 * 3 + 1;\n{exit}}}\n")
    }

    /// A loop that moves a pointer, and tests at its end.
    fn pointer_loop(&mut self, at: Position) -> String {
        let fits = |area: &Area| area.stride.is_none() && area.words >= 96 && area.is_writable;
        let Some(area) = self.g.area(fits) else { return self.counted_loop(at) };
        let (walker, count) = (self.name("walker"), self.g.indices().trip_count().text);
        // The body may change the pointer that the area starts from.
        let (first, step) = (format!("{walker}_base"), self.g.random.pick(&[1, 1, 2]));
        let (from, test) = match self.g.random.below(2) {
            0 => (first.clone(), format!("({walker} += {step}) < {first} + {count} * {step}")),
            _ => (format!("{first} + 2 + {count} * {step}"), format!("({walker} -= {step}) > {first} + 1")),
        };
        for access in [format!("(*{walker})"), format!("(*{walker})"), format!("{walker}[1]")] {
            self.g.scope.accesses.push((access, area.kind, true));
        }
        let update = format!("*{walker} += {};\n", self.value(area.kind));
        let body = self.block(Position { loops: at.loops + 1, can_continue: true, ..at });
        let (ty, start) = (area.element_type(), area.first());
        format!(
            "{{\nglobal {ty} *{first} = {start}, *{walker} = {from};\ndo {{\n{update}{body}}} while ({test});\n}}\n"
        )
    }

    /// Two loops, of which only the inner one writes a place that is read before, between and after them.
    fn nest(&mut self) -> String {
        let (place, mut text) = (self.g.access(Kind::Integer, true), String::new());
        let read = format!("x0 = x0 * 3 + {place};\n");
        for _ in 0..2 {
            let i = self.name("i");
            let (ty, head, counter) = self.loop_head(&i);
            self.g.scope.counters.push(counter);
            text += if self.g.random.one_in(4) { "" } else { &read };
            text += &format!("for ({ty} {head}) {{\n");
        }
        let operator = self.g.random.pick(&["", "+"]);
        format!("{text}{place} {operator}= {};\n}}\n}}\n{read}", self.g.integer(1))
    }

    /// A loop that has no trips when its pointer is null.
    fn guarding_loop(&mut self) -> String {
        let (i, invariant) = (self.name("i"), self.g.unsafe_word());
        let count = self.g.indices().trip_count();
        self.g.scope.counters.push(Bounded::new(&i, 0, count.high));
        let (varying, sum) = (self.g.unsafe_word(), self.g.access(Kind::Integer, true));
        let update = format!("{sum} += {invariant} ^ {varying};");
        match self.g.random.below(3) {
            0 => format!("for (int {i} = 0; {i} < {} * has; {i}++) {update}\n", count.text),
            1 => {
                format!("for (int {i} = 0; {i} < {}; {i}++) {{\nx0++;\nif (maybe) {update}\n}}\n", count.text)
            }
            _ => {
                format!("for (int {i} = 0; {i} < {}; {i}++) {{\nif (!has) break;\n{update}\n}}\n", count.text)
            }
        }
    }

    /// All work-items run a loop, in which only one writes a word.
    fn lone_writer(&mut self) -> String {
        self.nested(|this| {
            let (i, count) = (this.name("i"), this.g.indices().trip_count());
            let cell = format!("out[{}]", 128 + this.names);
            this.g.scope.counters.push(Bounded::new(&i, 0, count.high));
            let (update, owner) =
                (format!("{cell} += {};", this.g.integer(1)), this.g.random.pick(&["4", "m", "s"]));
            match this.g.random.below(2) {
                0 => format!("for (int {i} = 0; {i} < {}; {i}++) if (id == {owner}) {update}\n", count.text),
                _ => format!("for (int {i} = 0; {i} < (id == {owner}) * {}; {i}++) {update}\n", count.text),
            }
        })
    }

    /// Work-items read what the others of their group wrote, between barriers.
    fn exchange(&mut self) -> String {
        if self.g.random.one_in(4) {
            let row = self.g.random.pick(&Self::local_rows("lid")).pointer;
            return format!(
                "for (int h = get_local_size(0) / 2; h > 0; h >>= 1) {{\n{BARRIER}\
                 if (lid < h) {row}[lid * {LOCAL_ROW}] += {row}[(lid + h) * {LOCAL_ROW}];\n}}\n{BARRIER}"
            );
        }
        if self.g.random.one_in(3) {
            // Within one work-item, the word that is written is apart from the one that is read.
            let step = format!("x0 = x0 * 3 + ring[lid + 1];\n{BARRIER}ring[lid] += x0;\n{BARRIER}");
            let rounds = self.g.random.pick(&["2", "m + 1"]);
            return format!("for (int round = 0; round < {rounds}; round++) {{\n{step}}}\n{step}");
        }
        let (round, rounds) = (self.name("round"), self.g.random.pick(&["1", "2", "m", "s"]));
        let writes =
            self.effect() + &self.statement(Position { loops: LOOP_DEPTH - 1, ..Position::default() });
        let reads = self.nested(|this| {
            let other = this.g.random.pick(&["((lid + 1) % size)", "(size - 1 - lid)", "0"]);
            let mut areas = Self::local_rows(other).to_vec();
            let number = format!("((int)id - lid + {other})");
            areas.extend(
                ["a", "b"].into_iter().flat_map(|name| Area::zones(name, &number, this.g.shape.layout)),
            );
            this.g.scope.areas = areas;
            format!("x0 = x0 * 3 + {};\ny0 += {};\n", this.g.integer(1), this.g.float(0))
        });
        // A jump among the writes leaves only the inner loop, so that all work-items meet the barriers.
        format!(
            "for (int {round} = 0; {round} < {rounds}; {round}++) {{\ndo {{\n{writes}}} while (0);\n{BARRIER}{reads}{BARRIER}}}\n"
        )
    }

    fn value(&mut self, kind: Kind) -> String {
        let depth = self.g.random.pick(&[0, 1, 1, 2]);
        if kind == Kind::Float { self.g.float(depth) } else { self.g.integer(depth) }
    }

    fn effect(&mut self) -> String {
        let kind = self.g.random.pick(&[Kind::Integer, Kind::Integer, Kind::Float]);
        match self.g.random.below(18) {
            0 | 1 => format!("x{0} = x{0} * 5 + {1};\n", self.g.random.below(3), self.value(Kind::Integer)),
            2 => format!("y{} += {};\n", self.g.random.below(2), self.value(Kind::Float)),
            3 | 4 => self.neighbours(kind),
            5 if self.g.shape.layout == Layout::Rows => self.vector_copy(),
            6 if self.has_area("p") => "{\nglobal uint *spare = p;\np = q;\nq = spare;\n}\n".into(),
            7 if !self.g.shape.is_light => {
                let fits =
                    |area: &Area| area.kind == Kind::Integer && area.is_writable && !area.space.is_empty();
                let area = self.g.area(fits).unwrap();
                let (index, shift) = self.g.index(area.words);
                let word = area.word(&index, shift);
                format!("x1 ^= {word};\natomic_add(&{word}, {});\nx2 += {word};\n", self.g.integer(0))
            }
            8 => {
                // The bits of a float, written as an integer.
                let area = self.g.area(|area| area.kind == Kind::Float && area.is_writable).unwrap();
                let ((index, shift), bits) = (self.g.index(area.words), self.g.integer(0));
                format!(
                    "*({} uint *)&{} = 0x3f000000 | ({bits} & 0xffffff);\n",
                    area.space,
                    area.word(&index, shift)
                )
            }
            10 | 11 => self.parts_of_a_word(),
            9 => format!(
                "if ({}) {} = {};\n",
                self.g.condition(1),
                self.g.access(kind, true),
                self.value(kind)
            ),
            _ => {
                let operator = if kind == Kind::Float {
                    self.g.random.pick(&["", "+", "-"])
                } else {
                    self.g.random.pick(&["", "", "+", "^"])
                };
                format!("{} {operator}= {};\n", self.g.access(kind, true), self.value(kind))
            }
        }
    }

    /// Accesses of several widths to one word.
    fn parts_of_a_word(&mut self) -> String {
        let area = self.g.area(|area| area.kind == Kind::Integer && area.is_writable).unwrap();
        let (index, shift) = self.g.index(area.words);
        let word = area.word(&index, shift);
        let statement = |_| {
            let (ty, count) = self.g.random.pick(&[("uint", 1), ("uint", 1), ("ushort", 2), ("uchar", 4)]);
            let part = format!("(({} {ty} *)&{word})[{}]", area.space, self.g.random.below(count));
            self.g.scope.accesses.push((part.clone(), Kind::Integer, true));
            match self.g.random.below(3) {
                0 => format!("{part} = x0 + 77;\n"),
                1 => format!("{part} += x1;\n"),
                _ => format!("x2 = x2 * 3 + {part};\n"),
            }
        };
        (0..3).map(statement).collect()
    }

    /// Accesses to adjacent words, which may be joined.
    fn neighbours(&mut self, kind: Kind) -> String {
        let count = self.g.random.pick(&[2, 3, 4, 4]);
        let to = self.g.area(|area| area.kind == kind && area.is_writable).unwrap();
        let from = self.g.area(|area| area.kind == kind).unwrap();
        let [(i, to_shift), (j, from_shift)] = [&to, &from].map(|area| self.g.index(area.words - count));
        let (operator, term) =
            (self.g.random.pick(&["", "+"]), if kind == Kind::Float { "factor" } else { "x0" });
        let statement = |k| {
            format!("{} {operator}= {} + {term};\n", to.word(&i, to_shift + k), from.word(&j, from_shift + k))
        };
        (0..count).map(statement).collect()
    }

    fn vector_copy(&mut self) -> String {
        let lanes = self.g.random.pick(&[2, 4]);
        let to = self.g.area(|area| area.kind == Kind::Integer && area.is_writable).unwrap();
        let from = self.g.area(|area| area.kind == Kind::Integer).unwrap();
        let [to, from] = [to, from].map(|area| {
            let (index, shift) = self.g.index(area.words / lanes - 1);
            format!("{index} + {shift}, {} + {}", area.first(), self.g.random.pick(&[0, 0, 1]))
        });
        format!("vstore{lanes}(vload{lanes}({from}) + x1, {to});\n")
    }
}
