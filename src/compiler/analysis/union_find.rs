//! Disjoint sets of a function's values.

use crate::compiler::ir::{Function, Value};

/// A forest in which each value points to one that stands for it.
pub struct UnionFind(Vec<Value>);

impl UnionFind {
    /// Each value starts in a set of its own.
    pub fn new(func: &Function) -> Self {
        Self((0..func.insts.len()).map(Value::new).collect())
    }

    /// The value that stands for this one's set.
    pub fn find(&mut self, mut value: Value) -> Value {
        while self.0[value.index()] != value {
            let above = self.0[self.0[value.index()].index()];
            self.0[value.index()] = above;
            value = above;
        }
        value
    }

    /// Merges two sets. What stood for that of `into` stands for both.
    pub fn merge(&mut self, value: Value, into: Value) {
        let (value, into) = (self.find(value), self.find(into));
        self.0[value.index()] = into;
    }
}
