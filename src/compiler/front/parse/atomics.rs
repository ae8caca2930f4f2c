//! The atomic built-ins of GCC and Clang: `__sync_*`, `__atomic_*`, `__c11_atomic_*`, `__opencl_atomic_*`,
//! `__scoped_atomic_*` and `__hip_atomic_*`. Each is rewritten into the operation of OpenCL C's that does the same.

use super::super::memory_model::order::SEQ_CST;
use super::super::memory_model::scope::DEVICE;
use super::builtins::{Builtin, Strategy};
use super::*;
use crate::compiler::ir::{AtomicOp, GLOBAL_FENCE, LOCAL_FENCE};

const UPDATES: &str = "add sub and or xor nand min max";

#[derive(Clone, Copy, PartialEq)]
enum Family {
    /// It has no memory orders, and is sequentially consistent.
    Sync,
    Gnu,
    C11,
    OpenCl,
    /// GNU's with a scope, whose numbers are not OpenCL's.
    Scoped,
    /// C11's with such a scope.
    Hip,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Init,
    Load,
    Store,
    /// Stores zero.
    Release,
    Exchange,
    /// Gives the old value.
    FetchAndUpdate(&'static str),
    /// Gives the new value.
    UpdateAndFetch(&'static str),
    /// Takes the expected value by its address, and says whether it was found.
    CompareExchange,
    /// Gives the old value.
    CompareAndSwap,
    /// Says whether it swapped.
    CompareAndTell,
    Fence,
    IsLockFree,
}

/// What a name says.
#[derive(Clone, Copy)]
struct Form {
    family: Family,
    operation: Operation,
    /// Values come and go by their addresses.
    is_indirect: bool,
}

fn sync_operation(name: &str) -> Option<Operation> {
    let name = ["_2", "_4", "_8"].into_iter().find_map(|size| name.strip_suffix(size)).unwrap_or(name);
    Some(match name {
        "lock_test_and_set" | "swap" => Operation::Exchange,
        "lock_release" => Operation::Release,
        "val_compare_and_swap" => Operation::CompareAndSwap,
        "bool_compare_and_swap" => Operation::CompareAndTell,
        "synchronize" => Operation::Fence,
        "fetch_and_umin" => Operation::FetchAndUpdate("umin"),
        "fetch_and_umax" => Operation::FetchAndUpdate("umax"),
        _ => match name.strip_prefix("fetch_and_") {
            Some(update) => Operation::FetchAndUpdate(listed(UPDATES, update)?),
            None => Operation::UpdateAndFetch(listed(UPDATES, name.strip_suffix("_and_fetch")?)?),
        },
    })
}

impl Form {
    fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("__")?;
        if let Some(name) = name.strip_prefix("sync_") {
            return Some(Self { family: Family::Sync, operation: sync_operation(name)?, is_indirect: false });
        }
        let (prefix, name) = name.split_once("atomic_")?;
        let family = match prefix {
            "" => Family::Gnu,
            "c11_" => Family::C11,
            "opencl_" => Family::OpenCl,
            "scoped_" => Family::Scoped,
            "hip_" => Family::Hip,
            _ => return None,
        };
        let is_gnu = matches!(family, Family::Gnu | Family::Scoped);
        let operation = match name.strip_suffix("_n").unwrap_or(name) {
            "init" if !is_gnu => Operation::Init,
            "load" => Operation::Load,
            "store" => Operation::Store,
            "exchange" => Operation::Exchange,
            "compare_exchange" if is_gnu => Operation::CompareExchange,
            "compare_exchange_strong" | "compare_exchange_weak" if !is_gnu => Operation::CompareExchange,
            "thread_fence" | "signal_fence" => Operation::Fence,
            "is_lock_free" | "always_lock_free" => Operation::IsLockFree,
            name => match name.strip_prefix("fetch_") {
                Some(update) => Operation::FetchAndUpdate(listed(UPDATES, update)?),
                None => Operation::UpdateAndFetch(listed(UPDATES, name.strip_suffix("_fetch")?)?),
            },
        };
        let is_indirect = is_gnu && matches!(name, "load" | "store" | "exchange" | "compare_exchange");
        Some(Self { family, operation, is_indirect })
    }

    /// How many arguments come before the memory orders, and how many orders there are.
    fn arity(self) -> (usize, usize) {
        let (address, orders) = (usize::from(self.is_indirect), usize::from(self.family != Family::Sync));
        match self.operation {
            Operation::Fence => (0, orders),
            Operation::IsLockFree => (1 + usize::from(self.family == Family::Gnu), 0),
            Operation::Init => (2, 0),
            Operation::Release => (1, 0),
            Operation::Load => (1 + address, orders),
            Operation::Exchange => (2 + address, orders),
            // GNU's says whether it may be weak.
            Operation::CompareExchange => {
                (3 + usize::from(matches!(self.family, Family::Gnu | Family::Scoped)), 2)
            }
            Operation::CompareAndSwap | Operation::CompareAndTell => (3, 0),
            _ => (2, orders),
        }
    }

    fn has_scope(self) -> bool {
        matches!(self.family, Family::OpenCl | Family::Scoped | Family::Hip)
            && self.operation != Operation::Init
    }
}

pub fn exists(name: &str) -> bool {
    Form::named(name).is_some()
}

/// One use of such a built-in.
struct Access {
    /// To the atomic type of `element`.
    pointer: ExprId,
    /// The object's type, as the program sees it.
    kind: Kind,
    element: Scalar,
    /// The memory orders and the scope. What is absent is the strongest.
    ordering: Exprs,
    loc: Loc,
}

impl Parser<'_> {
    /// `None` for a wrong number of arguments.
    pub(super) fn clang_atomic(&mut self, name: &str, args: &[ExprId], loc: Loc) -> Result<Option<ExprId>> {
        let form = Form::named(name).expect("the caller has asked whether it exists");
        let (operands, orders) = form.arity();
        let count = operands + orders + usize::from(form.has_scope());
        // GCC lets a list of the variables that are protected follow.
        if args.len() < count || (args.len() > count && form.family != Family::Sync) {
            return Ok(None);
        }
        let understood = if form.family == Family::OpenCl { count } else { operands + orders };
        let word = Kind::Num(Scalar::UInt, 1);
        let ordering: Exprs =
            args[operands..understood].iter().map(|&arg| self.assigned(arg, word)).collect::<Result<_>>()?;
        let result = match form.operation {
            Operation::Fence => self.fence(ordering.first().copied(), ordering.get(1).copied(), loc)?,
            Operation::IsLockFree => {
                let size = self.required_integer(args[0])?;
                let is_free =
                    matches!(size, 2 | 4) || (size == 8 && self.dialect.has("cl_khr_int64_base_atomics"));
                self.constant(Kind::BOOL, is_free.into(), loc)
            }
            _ => {
                let access = self.access(args[0], ordering, loc)?;
                self.atomic_on_object(form, &access, &args[1..operands])?
            }
        };
        let mut unused = Exprs::from_slice(&args[understood..count]);
        if form.operation == Operation::CompareExchange {
            unused.extend_from_slice(&args[3..operands]);
        }
        self.after_effects(&unused, result).map(Some)
    }

    /// A fence on all memory.
    pub(super) fn fence(&mut self, order: Option<ExprId>, scope: Option<ExprId>, loc: Loc) -> Result<ExprId> {
        let mut word = |value| self.constant(Kind::Num(Scalar::UInt, 1), value, loc);
        let args =
            [word(LOCAL_FENCE | GLOBAL_FENCE), order.unwrap_or(word(SEQ_CST)), scope.unwrap_or(word(DEVICE))];
        self.call_builtin("atomic_work_item_fence", &args, loc)
    }

    fn access(&mut self, pointer: ExprId, ordering: Exprs, loc: Loc) -> Result<Access> {
        let object = self.dereference(pointer, loc)?;
        let ty = self.ty(object);
        let kind = if let Kind::Atomic(scalar) = ty.kind { Kind::Num(scalar, 1) } else { ty.kind };
        let element = kind.lane_scalar();
        if !matches!(kind, Kind::Num(_, 1) | Kind::Pointer(_))
            || element.size() == 1
            || ty.space == Some(Space::Constant)
        {
            return Err(self.error(loc, format_args!("there are no atomic operations on {}", self.show(ty))));
        }
        self.check_supported(Kind::Atomic(element), loc);
        let atomic = self.pointer_to(Type { kind: Kind::Atomic(element), aligned: None, ..ty }, loc)?;
        Ok(Access { pointer: self.cast(pointer, atomic, loc)?, kind, element, ordering, loc })
    }

    /// `operands` are those between the pointer and the orders.
    fn atomic_on_object(&mut self, form: Form, access: &Access, operands: &[ExprId]) -> Result<ExprId> {
        let (loc, mut operands) = (access.loc, Exprs::from_slice(operands));
        let mut destination = None;
        if form.is_indirect {
            if matches!(form.operation, Operation::Load | Operation::Exchange) {
                destination = operands.pop();
            }
            if let Some(value) = operands.get_mut(usize::from(form.operation == Operation::CompareExchange)) {
                *value = self.dereference(*value, loc)?;
            }
        }
        let result = match form.operation {
            Operation::Load => self.atomic_node(access, "load", Some(AtomicOp::Load), &[])?,
            Operation::Init | Operation::Store => {
                self.atomic_node(access, "store", Some(AtomicOp::Store), &operands)?
            }
            Operation::Release => {
                let zero = self.constant(Kind::INT, 0, loc);
                self.atomic_node(access, "store", Some(AtomicOp::Store), &[zero])?
            }
            Operation::Exchange => {
                self.atomic_node(access, "exchange", Some(AtomicOp::Exchange), &operands)?
            }
            Operation::FetchAndUpdate(update) => self.atomic_node(access, update, None, &operands)?,
            Operation::UpdateAndFetch(update) => self.update_and_fetch(access, update, operands[0])?,
            Operation::CompareAndSwap => {
                self.atomic_node(access, "swap", Some(AtomicOp::CompareExchange), &operands)?
            }
            Operation::CompareAndTell => self.compare_and_tell(access, operands[0], operands[1])?,
            _ => self.compare_exchange(access, operands[0], operands[1])?,
        };
        match destination {
            Some(pointer) => {
                self.dereference(pointer, loc).and_then(|object| self.assign(object, result, loc))
            }
            None => Ok(result),
        }
    }

    /// A value as the number that the operation works on.
    fn atomic_operand(&mut self, access: &Access, value: ExprId) -> Result<ExprId> {
        let number = Kind::Num(access.element, 1);
        if access.kind.is_pointer() {
            self.cast(value, number, access.loc)
        } else {
            self.assigned(value, number)
        }
    }

    /// Gives the old value, or nothing for a store. With no `op`, the name says what it is.
    fn atomic_node(
        &mut self,
        access: &Access,
        name: &'static str,
        op: Option<AtomicOp>,
        values: &[ExprId],
    ) -> Result<ExprId> {
        let Access { pointer, kind, element, loc, .. } = *access;
        if element.is_float() && matches!(name, "and" | "or" | "xor" | "nand" | "umin" | "umax" | "swap") {
            return Err(self.error(loc, "this atomic operation needs integers"));
        }
        let mut args = Exprs::from_slice(&[pointer]);
        for &value in values {
            args.push(self.atomic_operand(access, value)?);
        }
        args.extend_from_slice(&access.ordering);
        let builtin = Builtin { name, strategy: Strategy::Atomic(op), element, lanes: 1 };
        if op == Some(AtomicOp::Store) {
            return self.builtin_node(builtin, &args, Kind::Void, loc);
        }
        let old = self.builtin_node(builtin, &args, Kind::Num(element, 1), loc)?;
        self.convert(old, kind)
    }

    fn update_and_fetch(&mut self, access: &Access, update: &'static str, value: ExprId) -> Result<ExprId> {
        let (loc, value) = (access.loc, self.atomic_operand(access, value)?);
        let (evaluation, value) = self.used_twice(value)?;
        let old = self.atomic_node(access, update, None, &[value])?;
        let old = self.convert(old, self.kind(value))?;
        let new = self.named_operation(update, old, value, loc)?;
        let new = self.convert(new, access.kind)?;
        self.sequence(&[evaluation], new)
    }

    fn compare_and_tell(&mut self, access: &Access, expected: ExprId, desired: ExprId) -> Result<ExprId> {
        let expected = self.atomic_operand(access, expected)?;
        let (evaluation, expected) = self.used_twice(expected)?;
        let old = self.atomic_node(access, "swap", Some(AtomicOp::CompareExchange), &[expected, desired])?;
        let old = self.convert(old, self.kind(expected))?;
        let swapped = self.infix(Operator::Compare(CompareOp::Eq), old, expected, access.loc)?;
        let swapped = self.convert(swapped, Kind::BOOL)?;
        self.sequence(&[evaluation], swapped)
    }

    fn compare_exchange(&mut self, access: &Access, expected: ExprId, desired: ExprId) -> Result<ExprId> {
        let Access { pointer, kind, element, loc, .. } = *access;
        let object = self.dereference(expected, loc)?;
        if self.ty(object).is_read_only() || self.tree.types.size(self.kind(object)) != element.size().into()
        {
            return Err(
                self.error(self.loc_of(expected), format_args!("expected a pointer to {}", self.show(kind)))
            );
        }
        let mut args =
            Exprs::from_slice(&[pointer, self.rvalue(expected)?, self.atomic_operand(access, desired)?]);
        args.extend_from_slice(&access.ordering);
        let builtin =
            Builtin { name: "compare_exchange", strategy: Strategy::CompareExchange, element, lanes: 1 };
        self.builtin_node(builtin, &args, Kind::BOOL, loc)
    }
}
