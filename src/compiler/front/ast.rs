//! The checked syntax tree. Every expression has a type, and every conversion is a node.

use super::builtins::Builtin;
use super::diagnostics::SourceMap;
use super::source::Loc;
use super::symbol::{Sym, sym};
use super::types::{BitRange, Kind, Type, Types};
use crate::compiler::KernelInfo;
use crate::compiler::ir::{Space, Unroll};
use crate::compiler::options::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExprId(pub u32);

/// A run of [`Tree::lists`].
#[derive(Clone, Copy, Debug)]
pub struct List {
    pub start: u32,
    pub length: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// An infix operator of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(BinaryOp),
    Compare(CompareOp),
    Logical { and: bool },
}

impl Operator {
    /// The operator that a token spells, and its precedence, from 1 up.
    pub fn of(token: Sym) -> Option<(Self, u8)> {
        use Operator::*;
        Some(match token {
            sym::OR => (Logical { and: false }, 1),
            sym::AND => (Logical { and: true }, 2),
            sym::PIPE => (Arithmetic(BinaryOp::Or), 3),
            sym::CARET => (Arithmetic(BinaryOp::Xor), 4),
            sym::AMP => (Arithmetic(BinaryOp::And), 5),
            sym::EQ => (Compare(CompareOp::Eq), 6),
            sym::NE => (Compare(CompareOp::Ne), 6),
            sym::LT => (Compare(CompareOp::Lt), 7),
            sym::LE => (Compare(CompareOp::Le), 7),
            sym::GT => (Compare(CompareOp::Gt), 7),
            sym::GE => (Compare(CompareOp::Ge), 7),
            sym::SHL => (Arithmetic(BinaryOp::Shl), 8),
            sym::SHR => (Arithmetic(BinaryOp::Shr), 8),
            sym::PLUS => (Arithmetic(BinaryOp::Add), 9),
            sym::MINUS => (Arithmetic(BinaryOp::Sub), 9),
            sym::STAR => (Arithmetic(BinaryOp::Mul), 10),
            sym::SLASH => (Arithmetic(BinaryOp::Div), 10),
            sym::PERCENT => (Arithmetic(BinaryOp::Rem), 10),
            _ => return None,
        })
    }
}

/// Which lanes of a vector are meant, four bits each. The expression's type says how many.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection([u8; 8]);

impl Selection {
    pub fn get(self, index: u8) -> u8 {
        self.0[usize::from(index / 2)] >> (index % 2 * 4) & 15
    }
}

impl FromIterator<u8> for Selection {
    fn from_iter<I: IntoIterator<Item = u8>>(lanes: I) -> Self {
        let mut packed = [0; 8];
        for (index, lane) in lanes.into_iter().enumerate() {
            packed[index / 2] |= lane << (index % 2 * 4);
        }
        Self(packed)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// The bits of a scalar, pointer, sampler or event.
    Const(u64),
    /// Nothing, of type `void`.
    Nothing,
    /// Inline assembly that is not empty. It is an error if it can be reached.
    Assembly,

    // Objects. A part of something that is not an lvalue is not one either.
    Local(u32),
    Global(u32),
    /// A compound literal: a local, and the [`Tree::initializers`] entry that fills it.
    Literal(u32, u32),
    Deref(ExprId),
    /// The member at a byte offset, and its alignment.
    Member(ExprId, u32, u32),
    /// The bit-field that starts in the byte at an offset.
    BitField(ExprId, u32, BitRange),
    /// An array, and a `long` index.
    Element(ExprId, ExprId),
    Swizzle(ExprId, Selection),
    /// A vector, and a `uint` index that is not constant.
    Lane(ExprId, ExprId),

    /// The value of an lvalue.
    Load(ExprId),
    AddressOf(ExprId),
    /// To this node's type, lane by lane. A scalar goes to every lane.
    Convert(ExprId),
    /// The same bytes, as this node's type.
    Reinterpret(ExprId),
    /// Scalars and vectors, whose lanes together are this vector's.
    Vector(List),
    Unary(UnaryOp, ExprId),
    /// Both operands have this node's type.
    Binary(BinaryOp, ExprId, ExprId),
    /// A float product that may be fused with a sum around it.
    Product(ExprId, ExprId),
    /// Of operands of one type. True is 1 in a scalar, and -1 in a vector's lane.
    Compare(CompareOp, ExprId, ExprId),
    /// `&&` or `||` of two `bool`s.
    Logical {
        and: bool,
        left: ExprId,
        right: ExprId,
    },
    /// A pointer, and a `long` number of bytes.
    Offset(ExprId, ExprId),
    /// The condition is a `bool`, or a vector that chooses lanes by their top bits.
    Conditional(ExprId, ExprId, ExprId),
    Comma(ExprId, ExprId),
    Assign(ExprId, ExprId),
    /// Stores `value`, in which [`Node::Old`] is what `target` held. Gives the old value if `postfix`.
    Update {
        target: ExprId,
        value: ExprId,
        postfix: bool,
    },
    Old,
    Call(u32, List),
    /// An entry of [`Tree::builtins`].
    Builtin(u32, List),
    /// An entry of [`Tree::blocks`], and then the value.
    Statements(u32, ExprId),
}

impl Node {
    /// The operand that is evaluated first, for nodes that lowering follows in a loop. Chains of these
    /// can be of any length.
    pub fn first_operand(self) -> Option<ExprId> {
        match self {
            Self::Convert(first)
            | Self::Unary(_, first)
            | Self::Binary(_, first, _)
            | Self::Product(first, _)
            | Self::Compare(_, first, _)
            | Self::Logical { left: first, .. }
            | Self::Offset(first, _)
            | Self::Comma(first, _) => Some(first),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub node: Node,
    pub ty: Type,
    pub loc: Loc,
    /// How deep lowering must recurse for it.
    pub depth: u16,
    /// About how many operations it takes, or [`Expr::EFFECTS`].
    pub cost: u8,
    pub is_lvalue: bool,
}

impl Expr {
    /// The cost of something that may write, read memory or be slow, so runs only if the source says so.
    pub const EFFECTS: u8 = u8::MAX;
}

/// One step of an initializer. Later steps overwrite earlier ones.
#[derive(Clone, Debug)]
pub enum Init {
    Value(u64, ExprId),
    BitField(u64, BitRange, ExprId),
    Bytes(u64, Vec<u8>),
    /// An offset and a size.
    Clear(u64, u64),
    /// The whole object, from a [`Tree::globals`] entry.
    CopyOf(u32),
}

#[derive(Debug)]
pub enum Stmt {
    Expr(ExprId),
    /// A local, and the [`Tree::initializers`] entry that fills it.
    Init(u32, u32),
    /// `if`, then each `else if`. `has_labels` says that control can enter other than at the top.
    If {
        arms: Vec<(ExprId, Vec<Stmt>)>,
        otherwise: Vec<Stmt>,
        has_labels: bool,
    },
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    /// Named labels and those of cases are numbered together, in each function.
    Label(u32),
    Goto(u32),
    Break,
    Continue,
    Return(Option<ExprId>),
}

#[derive(Debug)]
pub struct Loop {
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub tests_first: bool,
    pub step: Option<ExprId>,
    pub body: Vec<Stmt>,
    pub unroll: Unroll,
}

#[derive(Debug)]
pub struct Switch {
    pub value: ExprId,
    /// Values, and their labels.
    pub cases: Vec<(u64, u32)>,
    /// The first and the last value of each range for which only the first is among the cases.
    pub wide_ranges: Vec<(u64, u64)>,
    pub default: Option<u32>,
    pub body: Vec<Stmt>,
}

/// A private variable or a parameter.
#[derive(Clone, Copy)]
pub struct Local {
    pub ty: Type,
    pub align: u32,
    /// The value of a `const` scalar with a constant initializer.
    pub constant: Option<u64>,
}

#[derive(Default)]
pub struct Body {
    /// The declared parameters come first.
    pub locals: Vec<Local>,
    /// The locals that are a block's captures. Its signature has them after the declared parameters.
    pub captures: Vec<u32>,
    pub labels: u32,
    pub statements: Vec<Stmt>,
    /// Some of its arithmetic must be done as written, whatever the options allow.
    pub is_precise: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    /// `inline`: other units may use it, or have their own.
    Shared,
    /// An external definition in another unit takes its place, even in its own.
    Weak,
}

pub struct Function {
    pub name: Sym,
    pub loc: Loc,
    pub signature: u32,
    pub linkage: Linkage,
    pub overloadable: bool,
    pub is_noinline: bool,
    /// The next function of the same name.
    pub next_overload: Option<u32>,
    pub is_kernel: bool,
    /// Complete once a kernel is defined, or a block enqueued.
    pub info: KernelInfo,
    pub body: Option<Body>,
    /// The [`Tree::builtins`] entry that it declares again, which stands in if it gets no body.
    pub builtin: Option<u32>,
    /// The function that it is another name for, if it gets no body.
    pub alias_of: Option<Sym>,
}

impl Function {
    /// One that is only declared.
    pub fn new(name: Sym, loc: Loc, signature: u32) -> Self {
        Self {
            name,
            loc,
            signature,
            linkage: Linkage::External,
            is_noinline: false,
            overloadable: false,
            next_overload: None,
            is_kernel: false,
            info: KernelInfo::default(),
            body: None,
            builtin: None,
            alias_of: None,
        }
    }
}

/// A pointer in a variable's initial value, to a [`Tree::globals`] entry.
#[derive(Clone, Copy)]
pub struct Address {
    pub global: u32,
    pub addend: i64,
}

/// The first bytes of a variable; the rest are zero.
#[derive(Clone, Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub pointers: std::collections::BTreeMap<u64, Address>,
}

/// A variable in constant, global or local memory.
pub struct Global {
    pub name: Sym,
    pub loc: Loc,
    pub ty: Type,
    /// More than the type's size if a flexible array member is initialized.
    pub size: u64,
    pub align: u32,
    pub linkage: Linkage,
    pub is_defined: bool,
    pub data: Option<Data>,
}

impl Global {
    pub fn space(&self) -> Space {
        self.ty.space.unwrap_or(Space::Constant)
    }
}

/// The checked content of a translation unit.
#[derive(Default)]
pub struct Tree {
    pub types: Types,
    pub exprs: Vec<Expr>,
    pub lists: Vec<ExprId>,
    pub blocks: Vec<Vec<Stmt>>,
    pub initializers: Vec<Vec<Init>>,
    pub builtins: Vec<Builtin>,
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// The kernels that are defined, in source order.
    pub kernels: Vec<u32>,
    /// Whether [`Builtin::is_of_sub_group`] holds for any of the built-ins.
    pub has_sub_groups: bool,
}

impl Tree {
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0 as usize]
    }

    pub fn kind(&self, id: ExprId) -> Kind {
        self.expr(id).ty.kind
    }

    pub fn constant(&self, id: ExprId) -> Option<u64> {
        if let Node::Const(bits) = self.expr(id).node { Some(bits) } else { None }
    }

    pub fn list(&self, list: List) -> &[ExprId] {
        &self.lists[list.start as usize..][..list.length as usize]
    }
}

/// A translation unit that has no errors. Its functions are lowered when it is linked, since only then is
/// it known which of them are needed.
pub struct Unit {
    pub tree: Tree,
    pub source_map: SourceMap,
    pub options: Options,
    pub is_library: bool,
    pub has_generic_pointers: bool,
    /// Its tokens after preprocessing, for program binaries.
    pub text: std::sync::Arc<[u8]>,
}

/// Takes nested statements apart in a loop, since a unit can be dropped on a thread with a small stack.
impl Drop for Unit {
    fn drop(&mut self) {
        let mut blocks = std::mem::take(&mut self.tree.blocks);
        blocks.extend(self.tree.functions.drain(..).filter_map(|function| Some(function.body?.statements)));
        while let Some(block) = blocks.pop() {
            for statement in block {
                match statement {
                    Stmt::If { arms, otherwise, .. } => {
                        blocks.extend(arms.into_iter().map(|arm| arm.1).chain([otherwise]))
                    }
                    Stmt::Loop(looped) => blocks.push(looped.body),
                    Stmt::Switch(switch) => blocks.push(switch.body),
                    _ => {}
                }
            }
        }
    }
}

impl Unit {
    pub fn name(&self, name: Sym) -> String {
        self.source_map.symbols.text(name).into_owned()
    }

    /// An error message about a place in this unit.
    pub fn error(&self, loc: Loc, message: impl std::fmt::Display) -> String {
        let mut log = String::new();
        self.source_map.render(&mut log, "error", loc, &message);
        log
    }
}
