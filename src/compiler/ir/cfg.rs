//! Control-flow graphs: block order and predecessors.

use std::ops::Range;

use super::{BlockId, Function};

/// The reachable part of a graph whose entry is block 0.
pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<BlockId>,
    rank: Vec<u32>,
    preds: Vec<BlockId>,
    /// Per block, its part of `preds`.
    pred_spans: Vec<Range<u32>>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    pub fn of(func: &Function) -> Self {
        Self::new(func.blocks.len(), |block| func.block(block).term.edges().iter().map(|edge| edge.to))
    }

    pub fn new<I>(count: usize, successors: impl Fn(BlockId) -> I) -> Self
    where
        I: Iterator<Item = BlockId>,
    {
        // The blocks are read once and in order. The search then stays in arrays that fit the processor's caches.
        let (mut targets, mut spans) = (Vec::with_capacity(2 * count), Vec::with_capacity(count));
        let mut pred_spans = vec![0..0u32; count];
        for block in (0..count).map(BlockId::new) {
            let start = targets.len() as u32;
            targets.extend(successors(block).inspect(|next| pred_spans[next.index()].end += 1));
            spans.push(start..targets.len() as u32);
        }
        let mut start = 0;
        for span in &mut pred_spans {
            start += std::mem::replace(span, start..start).end;
        }
        let (order, preds) = (Vec::with_capacity(count), vec![Function::ENTRY; targets.len()]);
        let mut cfg = Self { order, rank: vec![UNREACHED; count], preds, pred_spans };
        let mut stack = vec![Function::ENTRY];
        cfg.rank[0] = 0;
        while let Some(&block) = stack.last() {
            // Last first, so that reverse postorder follows the source.
            let Some(edge) = spans[block.index()].next_back() else {
                cfg.order.push(block);
                stack.pop();
                continue;
            };
            let next = targets[edge as usize];
            let span = &mut cfg.pred_spans[next.index()];
            cfg.preds[span.end as usize] = block;
            span.end += 1;
            if std::mem::replace(&mut cfg.rank[next.index()], 0) == UNREACHED {
                stack.push(next);
            }
        }
        cfg.order.reverse();
        for (rank, block) in (0..).zip(&cfg.order) {
            cfg.rank[block.index()] = rank;
        }
        cfg
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.rank.len()
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.rank(block) != UNREACHED
    }

    /// The block's place in [`Self::order`].
    pub fn rank(&self, block: BlockId) -> u32 {
        self.rank[block.index()]
    }

    /// One entry per edge.
    pub fn preds(&self, block: BlockId) -> &[BlockId] {
        let Range { start, end } = self.pred_spans[block.index()];
        &self.preds[start as usize..end as usize]
    }

    /// The sources of the edges that come from earlier in [`Self::order`].
    pub fn forward_preds(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.preds(block).iter().copied().filter(move |&pred| self.rank(pred) < self.rank(block))
    }

    /// The sources of the edges that come back to the block.
    pub fn latches(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.preds(block).iter().copied().filter(move |&pred| self.rank(pred) >= self.rank(block))
    }

    pub fn is_loop_header(&self, block: BlockId) -> bool {
        self.latches(block).next().is_some()
    }

    pub fn has_loops(&self) -> bool {
        self.order.iter().any(|&block| self.is_loop_header(block))
    }
}
