//! Adds expression nodes to the tree, keeping count of their depth and cost.

use super::*;

impl Parser<'_> {
    pub(super) fn ty(&self, expr: ExprId) -> Type {
        self.tree.expr(expr).ty
    }

    pub(super) fn kind(&self, expr: ExprId) -> Kind {
        self.tree.kind(expr)
    }

    pub(super) fn loc_of(&self, expr: ExprId) -> Loc {
        self.tree.expr(expr).loc
    }

    fn push(&mut self, expr: Expr) -> ExprId {
        self.tree.exprs.push(expr);
        ExprId(self.tree.exprs.len() as u32 - 1)
    }

    /// A node that has no operands.
    pub(super) fn leaf(&mut self, node: Node, ty: Type, loc: Loc) -> ExprId {
        let is_lvalue = matches!(node, Node::Local(_) | Node::Global(_));
        self.push(Expr { node, ty, loc, depth: 1, cost: 0, is_lvalue })
    }

    pub(super) fn constant(&mut self, kind: Kind, bits: u64, loc: Loc) -> ExprId {
        self.leaf(Node::Const(bits), kind.into(), loc)
    }

    pub(super) fn nothing(&mut self, loc: Loc) -> ExprId {
        self.leaf(Node::Nothing, Kind::Void.into(), loc)
    }

    pub(super) fn list(&mut self, items: &[ExprId]) -> List {
        let start = self.tree.lists.len() as u32;
        self.tree.lists.extend_from_slice(items);
        List { start, length: items.len() as u32 }
    }

    pub(super) fn add(&mut self, node: Node, ty: impl Into<Type>, loc: Loc) -> Result<ExprId> {
        self.add_with_depth(node, ty.into(), loc, 0)
    }

    /// Evaluates each of `effects`, and then gives `value`.
    pub(super) fn sequence(&mut self, effects: &[ExprId], value: ExprId) -> Result<ExprId> {
        let loc = self.loc_of(value);
        let mut parts: Exprs = effects.iter().map(|&effect| self.discarded(effect)).collect::<Result<_>>()?;
        parts.push(self.rvalue(value)?);
        parts[1..]
            .iter()
            .try_fold(parts[0], |first, &next| self.add(Node::Comma(first, next), self.kind(next), loc))
    }

    /// Gives `value`, after those of `unused` that may have side effects.
    pub(super) fn after_effects(&mut self, unused: &[ExprId], value: ExprId) -> Result<ExprId> {
        let effects: Exprs =
            unused.iter().copied().filter(|&operand| self.tree.expr(operand).cost == Expr::EFFECTS).collect();
        self.sequence(&effects, value)
    }

    /// Makes the function's arithmetic be done as written.
    pub(super) fn keep_precise(&mut self) {
        if let Some(open) = &mut self.function {
            open.is_precise = true;
        }
    }

    /// What a node adds to its operands' [`Expr::cost`].
    fn own_cost(&self, node: Node) -> u8 {
        use Node::*;
        match node {
            Member(..) | Swizzle(..) | Vector(_) | Convert(_) | Reinterpret(_) | Deref(_) | AddressOf(_) => 0,
            Load(object) if self.is_register(object) => 0,
            Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Load(_) | Literal(..) | Statements(..) => {
                Expr::EFFECTS
            }
            Assign(..) | Update { .. } | Call(..) | Assembly => Expr::EFFECTS,
            Builtin(index, _) if !self.tree.builtins[index as usize].is_cheap() => Expr::EFFECTS,
            _ => 1,
        }
    }

    /// `hidden` is the depth of what the node holds apart from its operands.
    pub(super) fn add_with_depth(&mut self, node: Node, ty: Type, loc: Loc, hidden: u32) -> Result<ExprId> {
        use Node::*;
        let operands: &[ExprId] = match node {
            Const(_) | Nothing | Assembly | Local(_) | Global(_) | Literal(..) | Old => &[],
            Deref(a)
            | Member(a, ..)
            | BitField(a, ..)
            | Swizzle(a, _)
            | Load(a)
            | AddressOf(a)
            | Convert(a)
            | Reinterpret(a) => &[a],
            Unary(_, a) | Statements(_, a) => &[a],
            Element(a, b)
            | Lane(a, b)
            | Binary(_, a, b)
            | Product(a, b)
            | Compare(_, a, b)
            | Offset(a, b) => &[a, b],
            Comma(a, b)
            | Assign(a, b)
            | Logical { left: a, right: b, .. }
            | Update { target: a, value: b, .. } => &[a, b],
            Conditional(a, b, c) => &[a, b, c],
            Vector(list) | Call(_, list) | Builtin(_, list) => self.tree.list(list),
        };
        let mut cost = self.own_cost(node);
        let mut depth = hidden + 1;
        for (i, &operand) in operands.iter().enumerate() {
            let operand = self.tree.expr(operand);
            cost = cost.saturating_add(operand.cost);
            depth = depth.max(u32::from(operand.depth) + u32::from(i > 0 || node.first_operand().is_none()));
        }
        // One level of source makes up to three nodes: `p->next` is a load of a member of a dereference.
        if depth > 3 * limits::NESTING {
            return Err(self.too_deep(loc));
        }
        self.deepest = self.deepest.max(self.nesting + depth);
        let is_lvalue = match node {
            Deref(_) | Literal(..) => true,
            Member(whole, ..)
            | BitField(whole, ..)
            | Element(whole, _)
            | Swizzle(whole, _)
            | Lane(whole, _) => self.tree.expr(whole).is_lvalue,
            _ => false,
        };
        Ok(self.push(Expr { node, ty, loc, depth: depth as u16, cost, is_lvalue }))
    }

    /// Whether reading an object is safe at any time, and costs nothing once variables are promoted.
    fn is_register(&self, mut object: ExprId) -> bool {
        let volatile = self.ty(object).is_volatile();
        loop {
            match self.tree.expr(object).node {
                Node::Member(whole, ..) | Node::Swizzle(whole, _) => object = whole,
                node => return matches!(node, Node::Local(_)) && !volatile,
            }
        }
    }
}
