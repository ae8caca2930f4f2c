//! Writes a reducible graph as a sequence in which only loops nest, for a driver that cannot take deep branches.
//!
//! Blocks are numbered in a topological order that keeps each loop together, and the exit code holds the number of the
//! block that is to run next. Each block stands behind a test of it. So does each run of blocks, so that work-items
//! pass over long stretches at once.

use rustc_hash::FxHashSet;

use super::nesting::distinct_edges;
use super::outline::{Label, Outline, Token};
use super::structure::Condition;
use crate::compiler::analysis::LoopAnalysis;
use crate::compiler::ir::*;

/// The most tests in a row, with no further test around them.
const RUN_LENGTH: usize = 8;
/// The number of no block.
const END: u32 = u32::MAX;

/// A part of a sequence. A loop is known by its header.
#[derive(Clone, Copy)]
enum Part {
    Block(BlockId),
    Loop(BlockId),
}

struct Flattener<'a> {
    func: &'a Function,
    cfg: Cfg,
    /// Per header, the parts of its loop. Those of the whole function are the entry's.
    sequences: Vec<Vec<Part>>,
    numbers: Vec<u32>,
    /// Per header, the number that asks for another iteration. It follows those of the loop's blocks.
    repeats: Vec<u32>,
    tokens: Vec<Token<'a>>,
}

/// It recurses once for each level of loops, which the caller must have limited.
pub fn flat_outline(func: &Function) -> Outline<'_> {
    let (cfg, count) = (Cfg::of(func), func.blocks.len());
    let sequences = sequences(&cfg);
    let (numbers, repeats) = (vec![0; count], vec![0; count]);
    let mut flattener = Flattener { func, cfg, sequences, numbers, repeats, tokens: Vec::new() };
    flattener.number(Function::ENTRY, &mut 0);
    let parts = flattener.sequences[Function::ENTRY.index()].clone();
    flattener.headed_sequence(&parts);
    flattener.tokens.push(Token::Return);
    Outline { tokens: flattener.tokens, exited: FxHashSet::default() }
}

fn sequences(cfg: &Cfg) -> Vec<Vec<Part>> {
    let loops = LoopAnalysis::of(cfg);
    let mut sequences = vec![Vec::new(); cfg.block_count()];
    for &block in &cfg.order {
        let mut headers = loops.enclosing(block).chain([Function::ENTRY]);
        let mut add = |part| sequences[headers.next().expect("the entry is in no loop").index()].push(part);
        add(Part::Block(block));
        if cfg.is_loop_header(block) {
            add(Part::Loop(block));
        }
    }
    sequences
}

impl<'a> Flattener<'a> {
    fn number(&mut self, header: BlockId, next: &mut u32) {
        for part in self.sequences[header.index()].clone() {
            let slot = match part {
                Part::Block(block) => &mut self.numbers[block.index()],
                Part::Loop(inner) => {
                    self.number(inner, next);
                    &mut self.repeats[inner.index()]
                }
            };
            *slot = *next;
            *next += 1;
        }
    }

    /// The first part is the entry or a loop's header, and needs no test.
    fn headed_sequence(&mut self, parts: &[Part]) {
        self.part(parts[0]);
        self.sequence(&parts[1..]);
    }

    /// The exit code is never less than the number of the block in hand, so one comparison serves for a whole run.
    fn sequence(&mut self, parts: &[Part]) {
        for run in parts.chunks(parts.len().div_ceil(RUN_LENGTH).max(1)) {
            let (Part::Block(last) | Part::Loop(last)) = run[run.len() - 1];
            self.tokens.push(Token::If(Condition::ExitCodeAtMost(self.numbers[last.index()])));
            match *run {
                [only] => self.part(only),
                _ => self.sequence(run),
            }
            self.tokens.push(Token::End);
        }
    }

    fn part(&mut self, part: Part) {
        match part {
            Part::Block(block) => self.block(block),
            Part::Loop(header) => {
                // No edge uses the label of a header, so it can stand for the loop's end.
                let end = Label::Block(header);
                self.tokens.push(Token::Loop(header, end));
                self.headed_sequence(&self.sequences[header.index()].clone());
                let repeats = Condition::ExitCodeIs(self.repeats[header.index()]);
                self.tokens.extend([
                    Token::If(repeats),
                    Token::Else,
                    Token::Exit(end),
                    Token::End,
                    Token::End,
                ]);
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        self.tokens.push(Token::Code(block));
        let term = &self.func.block(block).term;
        match term {
            Terminator::Unreachable | Terminator::Return(_) => self.tokens.push(Token::SetExitCode(END)),
            Terminator::Jump(edge) => self.take(block, edge),
            Terminator::Branch(condition, [taken, other]) => {
                self.tokens.push(Token::If(Condition::Value(*condition)));
                self.take(block, taken);
                self.tokens.push(Token::Else);
                self.take(block, other);
                self.tokens.push(Token::End);
            }
            Terminator::Switch { value, cases, .. } => {
                self.tokens.push(Token::Switch(*value, Label::Nowhere));
                for (edge, indices) in distinct_edges(term) {
                    self.tokens.push(Token::case(cases, &indices));
                    self.take(block, edge);
                }
                self.tokens.push(Token::End);
            }
        }
    }

    fn take(&mut self, from: BlockId, edge: &'a Edge) {
        let goes_back = self.cfg.rank(edge.to) <= self.cfg.rank(from);
        let numbers = if goes_back { &self.repeats } else { &self.numbers };
        self.tokens.extend([Token::Pass(edge), Token::SetExitCode(numbers[edge.to.index()])]);
    }
}
