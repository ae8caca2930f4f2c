//! Random programs that are almost all control flow: deep nests of loops and switches, and jumps out of them. Each
//! statement that a work-item runs changes a hash, which chooses its next branches.

use crate::{Random, WORDS};

const DEPTH: u32 = 5;
/// The statements after which a program opens no further construct.
const SIZE: u32 = 50;
const LABELS: u64 = 3;

struct Writer {
    random: Random,
    statements: u32,
    /// The labels that have no place yet.
    unplaced: Vec<u64>,
    /// Each program has only some kinds, since one kind can hide a fault that another shows.
    jumps: Vec<Jump>,
}

#[derive(Clone, Copy)]
enum Jump {
    Break,
    Continue,
    Forward,
    Anywhere,
    Return,
}

#[derive(Clone, Copy)]
struct Position {
    depth: u32,
    in_switch_or_loop: bool,
}

/// The text is both C and OpenCL C.
pub fn program(seed: u64) -> String {
    let mut random = Random(seed);
    let mut jumps = vec![Jump::Break, Jump::Break, Jump::Continue];
    jumps.extend([Jump::Forward, Jump::Anywhere, Jump::Return].into_iter().filter(|_| random.one_in(3)));
    let mut writer = Writer { random, statements: 0, unplaced: (0..LABELS).collect(), jumps };
    let mut body = String::new();
    while writer.statements < SIZE / 2 {
        body += &writer.block(Position { depth: 0, in_switch_or_loop: false });
    }
    let labels: String =
        writer.unplaced.iter().rev().map(|label| format!("L{label}: h ^= {label};\n")).collect();
    let counters: Vec<String> = (0..DEPTH).map(|depth| format!("i{depth} = 0")).collect();
    // With no step, a `continue` goes straight to the loop's header.
    format!(
        "kernel void k{seed}(global ulong *buffer) {{\nglobal ulong *g = buffer + get_local_id(0) * {WORDS};\n\
         ulong h = g[0], common = buffer[1];\nfor (int round = 0; round++ < 32;) {{\n\
         int fuel = 4, {};\n{body}{labels}}}\ng[{}] = h;\n}}\n",
        counters.join(", "),
        WORDS - 1
    )
}

impl Writer {
    /// A number from 0 to 3, which is the same for all work-items or is not.
    fn choice(&mut self) -> String {
        let shift = self.random.below(28);
        if self.random.one_in(4) {
            format!("(common >> (round + {shift}) & 3)")
        } else {
            format!("(h >> {} & 3)", 32 + shift)
        }
    }

    fn condition(&mut self) -> String {
        format!("{} {}", self.choice(), self.random.pick(&["== 0", "== 3", "< 2"]))
    }

    fn block(&mut self, at: Position) -> String {
        let mut text = String::new();
        for _ in 0..=self.random.below(4) {
            if let Some(label) = self.unplaced.pop_if(|_| self.random.one_in(16)) {
                text += &format!("L{label}: ");
            }
            text += &(self.statement(at) + "\n");
        }
        text
    }

    fn statement(&mut self, at: Position) -> String {
        self.statements += 1;
        let may_nest = at.depth < DEPTH && self.statements < SIZE;
        let inner = Position { depth: at.depth + 1, ..at };
        let breakable = Position { in_switch_or_loop: true, ..inner };
        match self.random.below(if may_nest { 12 } else { 7 }) {
            0..3 => self.effect(),
            3..7 => self.jump(at),
            7 => self.counted_loop(at.depth, breakable),
            8 | 9 => self.switch(breakable),
            _ => {
                let (condition, then) = (self.condition(), self.block(inner));
                let otherwise = if self.random.one_in(2) { self.block(inner) } else { String::new() };
                format!("if ({condition}) {{\n{then}}} else {{\n{otherwise}}}")
            }
        }
    }

    fn effect(&mut self) -> String {
        let step = format!("h = h * 6364136223846793005ul + {};", self.statements);
        // The first two words are read by other work-items.
        if self.random.one_in(3) { format!("{step} g[{}] += h;", 2 + self.random.below(6)) } else { step }
    }

    fn jump(&mut self, at: Position) -> String {
        let (also, jump) = match self.random.pick(&self.jumps) {
            Jump::Break if at.in_switch_or_loop => ("", "break".into()),
            Jump::Continue => ("", "continue".into()),
            Jump::Forward if !self.unplaced.is_empty() => {
                ("", format!("goto L{}", self.random.pick(&self.unplaced)))
            }
            Jump::Anywhere => (" && fuel-- > 0", format!("goto L{}", self.random.below(LABELS))),
            Jump::Return => (" && round > 24", "return".into()),
            _ => return self.effect(),
        };
        format!("if ({}{also}) {{ {} {jump}; }}", self.condition(), self.effect())
    }

    fn counted_loop(&mut self, depth: u32, inner: Position) -> String {
        let limit = if self.random.one_in(2) { "2".into() } else { format!("(int){}", self.choice()) };
        let (i, body) = (format!("i{depth}"), self.block(inner));
        match self.random.below(3) {
            0 => format!("for ({i} = 0; {i} < {limit}; {i}++) {{\n{body}}}"),
            1 => format!("{i} = 0; while ({i}++ < {limit}) {{\n{body}}}"),
            _ => format!("{i} = 0; do {{\n{body}}} while (++{i} < {limit});"),
        }
    }

    fn switch(&mut self, inner: Position) -> String {
        let mut text = format!("switch ((int){}) {{\n", self.choice());
        for case in ["case 0", "default", "case 2"] {
            if !self.random.one_in(3) {
                text += &format!(
                    "{case}: {}{}",
                    self.block(inner),
                    self.random.pick(&["break;\n", "break;\n", ""])
                );
            }
        }
        text + "}"
    }
}
