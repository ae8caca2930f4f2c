//! Inlines every call, callees first, so that each function is optimized once however often it is used.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::reducible::make_reducible;
use super::rewrite::{Site, rewrite, simplify, splice};
use super::{dead, generic, promote, tables, unroll};
use crate::compiler::Target;
use crate::compiler::ir::*;

/// The most instructions that a function may have once its calls are inlined.
pub const MAX_INSTRUCTIONS: usize = 2_000_000;
/// Each round frees the variables whose addresses were held in those that the last one promoted, or unrolls
/// one more level of loops.
const ROUNDS: usize = 12;

pub fn callees(func: &Function) -> impl Iterator<Item = FuncId> {
    func.placed().filter_map(|(_, inst)| if let Op::Call(callee) = inst.op { Some(callee) } else { None })
}

/// `root`, simplified and with no call left. With a target, loops are unrolled too.
pub fn flatten(module: &Module, root: &Function, unroll_for: Option<&Target>) -> Result<Function, String> {
    let mut done = FxHashMap::<FuncId, Function>::default();
    // A function waits here, already prepared, while its callees are finished.
    let mut stack = vec![(None, prepare(module, root)?)];
    loop {
        let (_, (_, waiting)) = stack.last_mut().expect("the root is finished last");
        if let Some(callee) = waiting.pop() {
            if !done.contains_key(&callee) {
                if stack.len() > module.functions.len() {
                    return Err(format!("'{}' is recursive", module.functions[callee.index()].name));
                }
                stack.push((Some(callee), prepare(module, &module.functions[callee.index()])?));
            }
            continue;
        }
        let (id, (func, _)) = stack.pop().expect("the root is finished last");
        let func = finish(module, inline(module, &func, &done)?, unroll_for);
        match id {
            Some(id) => done.insert(id, func),
            None => return Ok(func),
        };
    }
}

/// Promotes the function's own variables, so that constant arguments are seen when its calls are inlined.
/// Also gives the functions that it still calls.
fn prepare(module: &Module, func: &Function) -> Result<(Function, Vec<FuncId>), String> {
    if func.blocks.is_empty() {
        return Err(format!("'{}' has no body", func.name));
    }
    super::check(func, module, "the front end");
    let reducible = if Cfg::of(func).is_reducible() {
        Cow::Borrowed(func)
    } else {
        Cow::Owned(make_reducible(func.clone()))
    };
    let mut func = simplify(&reducible);
    dead::remove_dead(&mut func);
    promote::promote(&mut func, module.is_checked);
    super::check(&func, module, "promotion");
    let callees = callees(&func).collect();
    Ok((func, callees))
}

fn inline(module: &Module, func: &Function, done: &FxHashMap<FuncId, Function>) -> Result<Function, String> {
    let mut tuples = FxHashMap::<Value, Values>::default();
    let mut too_large = false;
    let mut read_tables = |out: &mut Builder, site: &Site| tables::read(out, site, module);
    let sizes = callees(func).map(|callee| (done[&callee].insts.len(), done[&callee].blocks.len()));
    let mut growth = sizes.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).filter(|sum| sum.0 <= MAX_INSTRUCTIONS);
    let func = rewrite(func, |out, site| match site.inst.op {
        Op::Call(callee) => {
            if let Some((insts, blocks)) = growth.take() {
                out.reserve(insts, blocks);
            }
            let callee = &done[&callee];
            too_large |= out.func.insts.len() + callee.insts.len() > MAX_INSTRUCTIONS;
            let results = if too_large {
                callee.results.iter().map(|&ty| out.constant(ty, 0)).collect()
            } else {
                splice(out, callee, site.args, &mut read_tables)
            };
            // A tuple's own value is never used, so any will do.
            let first = results.first().copied().unwrap_or(Value::NONE);
            if site.inst.ty == Ty::Tuple {
                tuples.insert(site.value, results);
            }
            Some(first)
        }
        Op::Extract(index) => tuples.get(&site.inst.args[0]).map(|results| results[index as usize]),
        _ => read_tables(out, site),
    });
    if too_large {
        return Err(format!(
            "'{}' passes the limit of {MAX_INSTRUCTIONS} instructions once its calls are inlined",
            func.name
        ));
    }
    Ok(func)
}

fn finish(module: &Module, mut func: Function, unroll_for: Option<&Target>) -> Function {
    for _ in 0..ROUNDS {
        let changed = dead::remove_dead(&mut func) | promote::promote(&mut func, module.is_checked);
        if !changed
            && !generic::infer(&mut func)
            && !unroll_for.is_some_and(|target| unroll::unroll_fully(&mut func, target))
        {
            break;
        }
        func = rewrite(&func, |out, site| tables::read(out, site, module));
    }
    dead::remove_dead(&mut func);
    super::check(&func, module, "inlining");
    func
}
