//! Gives each generic block parameter, and each such parameter or result of a subroutine, the one address space that it
//! can point into. Folding does the rest.

use rustc_hash::FxHashMap;

use crate::compiler::analysis::{Origins, Port, Tracing};
use crate::compiler::ir::*;
use crate::compiler::transform::{Builder, rewrite};

const GENERIC: Ty = Ty::Ptr(Space::Generic);

pub fn infer_spaces(func: &mut Function) -> bool {
    narrow_ports(func) || narrow_params(func)
}

fn narrow_ports(func: &mut Function) -> bool {
    let generic = func.placed().filter(|(_, inst)| inst.ty == GENERIC);
    let readers: Vec<(Port, Value)> =
        generic.filter_map(|(value, inst)| Some((Port::read_by(func, inst)?, value))).collect();
    if readers.is_empty() {
        return false;
    }
    let origins = Origins::of(func, Tracing::WithinMemory);
    let mut types = FxHashMap::default();
    let mut narrowed = FxHashMap::default();
    for (port, reader) in readers {
        let only =
            types.entry(origins.group(reader)).or_insert_with(|| only_type(func, origins.roots(reader)));
        narrowed.extend(only.map(|ty| (port, ty)));
    }
    if narrowed.is_empty() {
        return false;
    }
    *func = rewrite(func, |b, site| {
        if let Some(port) = Port::read_by(func, site.inst) {
            let specific = b.push(site.inst.op, *narrowed.get(&port)?, site.args);
            return Some(b.cast(CastOp::Space, specific, GENERIC));
        }
        Port::written_by(site.inst).next()?;
        let mut args = Values::from_slice(site.args);
        for ((port, _), arg) in Port::written_by(site.inst).zip(&mut args) {
            if let Some(&ty) = narrowed.get(&port) {
                *arg = b.cast(CastOp::Space, *arg, ty);
            }
        }
        Some(b.push(site.inst.op, site.inst.ty, &args))
    });
    true
}

fn narrow_params(func: &mut Function) -> bool {
    let found = find_params(func);
    if found.is_empty() {
        return false;
    }
    let mut b = Builder::resume(std::mem::take(func));
    for (block, position, ty) in found {
        b.replace_param(block, position, ty, |specific| {
            (Op::Cast(CastOp::Space), Values::from_slice(&[specific]))
        });
    }
    convert_arguments(&mut b);
    *func = b.finish();
    true
}

/// The block, the position and the better type of each parameter that has one.
fn find_params(func: &Function) -> Vec<(BlockId, usize, Ty)> {
    let mut params = func.blocks[1..].iter().flat_map(|block| &block.params);
    if !params.any(|&param| func.ty(param) == GENERIC) {
        return Vec::new();
    }
    let origins = Origins::of(func, Tracing::WithinMemory);
    let mut types = FxHashMap::default();
    let mut found = Vec::new();
    for (index, block) in func.blocks.iter().enumerate().skip(1) {
        for (position, &param) in block.params.iter().enumerate() {
            if func.ty(param) == GENERIC
                && let Some(ty) = *types
                    .entry(origins.group(param))
                    .or_insert_with(|| only_type(func, origins.roots(param)))
            {
                found.push((BlockId::new(index), position, ty));
            }
        }
    }
    found
}

/// The pointer type from which all the roots were converted, if there is one.
fn only_type(func: &Function, roots: &[Value]) -> Option<Ty> {
    let mut types = roots.iter().map(|&root| match func.inst(root) {
        Inst { op: Op::Cast(CastOp::Space), args, .. } => Some(func.ty(args[0])),
        _ => None,
    });
    let first = types.next()??;
    types.all(|other| other == Some(first)).then_some(first)
}

/// Converts each edge's arguments to the types that the parameters now have.
fn convert_arguments(b: &mut Builder) {
    for block in (0..b.func.blocks.len()).map(BlockId::new) {
        b.switch_to(block);
        let mut term = std::mem::take(&mut b.func.block_mut(block).term);
        for edge in term.edges_mut() {
            for (position, arg) in edge.args.iter_mut().enumerate() {
                *arg = b.cast(CastOp::Space, *arg, b.ty(b.func.block(edge.to).params[position]));
            }
        }
        b.terminate(term);
    }
}
