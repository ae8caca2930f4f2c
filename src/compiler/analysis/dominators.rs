//! Dominators.

use smallvec::SmallVec;

use crate::compiler::ir::{BlockId, Cfg, Function};

/// A tree rooted at block 0 that grows at its leaves and answers ancestor queries in logarithmic time,
/// with the skip pointers of Myers, "An applicative random-access stack" (1983).
pub struct DominatorTree {
    nodes: Vec<TreeNode>,
}

#[derive(Clone, Copy)]
struct TreeNode {
    parent: BlockId,
    skip: BlockId,
    depth: u32,
}

const ROOT: TreeNode = TreeNode { parent: Function::ENTRY, skip: Function::ENTRY, depth: 0 };

impl Default for DominatorTree {
    fn default() -> Self {
        Self { nodes: vec![ROOT] }
    }
}

impl DominatorTree {
    /// Takes no account of edges that go back, which is exact for a reducible graph.
    pub fn of(cfg: &Cfg) -> Self {
        let mut tree = Self::default();
        for &block in &cfg.order[1..] {
            let common = cfg.forward_preds(block).reduce(|a, b| tree.common(a, b));
            let parent = common.expect("a reachable block has a forward edge");
            tree.add(block, parent);
        }
        tree
    }

    fn node(&self, block: BlockId) -> TreeNode {
        self.nodes[block.index()]
    }

    pub fn add(&mut self, block: BlockId, parent: BlockId) {
        let above = self.node(parent);
        let skipped = self.node(above.skip);
        let doubles = above.depth - skipped.depth == skipped.depth - self.node(skipped.skip).depth;
        if self.nodes.len() <= block.index() {
            self.nodes.resize(block.index() + 1, ROOT);
        }
        let skip = if doubles { skipped.skip } else { parent };
        self.nodes[block.index()] = TreeNode { parent, skip, depth: above.depth + 1 };
    }

    /// The immediate dominator. The root is its own.
    pub fn parent(&self, block: BlockId) -> BlockId {
        self.node(block).parent
    }

    fn ancestor(&self, mut block: BlockId, depth: u32) -> BlockId {
        while self.node(block).depth > depth {
            let node = self.node(block);
            block = if self.node(node.skip).depth >= depth { node.skip } else { node.parent };
        }
        block
    }

    /// Whether `a` is `b` or an ancestor of it.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.ancestor(b, self.node(a).depth) == a
    }

    /// Per block, its dominance frontier: the joins that it leads to and does not strictly dominate.
    pub fn frontiers(&self, cfg: &Cfg) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut frontiers = vec![SmallVec::new(); cfg.block_count()];
        for &join in cfg.order.iter().filter(|&&block| cfg.preds(block).len() > 1) {
            for mut block in cfg.preds(join).iter().copied() {
                while block != self.parent(join) && frontiers[block.index()].last() != Some(&join) {
                    frontiers[block.index()].push(join);
                    block = self.parent(block);
                }
            }
        }
        frontiers
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: BlockId, b: BlockId) -> BlockId {
        let depth = self.node(a).depth.min(self.node(b).depth);
        let (mut a, mut b) = (self.ancestor(a, depth), self.ancestor(b, depth));
        while a != b {
            let (x, y) = (self.node(a), self.node(b));
            (a, b) = if x.skip == y.skip { (x.parent, y.parent) } else { (x.skip, y.skip) };
        }
        a
    }
}

/// Whether every loop is entered only through its header.
pub fn is_reducible(cfg: &Cfg) -> bool {
    if !cfg.has_loops() {
        return true;
    }
    let tree = DominatorTree::of(cfg);
    cfg.order.iter().all(|&block| cfg.latches(block).all(|latch| tree.dominates(block, latch)))
}
