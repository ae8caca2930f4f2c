//! Moves a block's loads from device memory up to the first of them, so that they are in flight together and can be
//! joined. A driver cannot take them past a store, since it does not know that the buffers are distinct.

use rustc_hash::FxHashMap;

use super::loop_body::{is_device_load, reads_argument};
use crate::compiler::analysis::{AliasAnalysis, Location, MemoryUse};
use crate::compiler::ir::*;
use crate::compiler::transform::PassContext;

/// The most bytes that are loaded together, and so wait in registers.
const MOST_BYTES: u32 = 192;
/// How many instructions a load is moved over.
const MOST_DISTANCE: usize = 640;
/// The longest chain of loads, each needing the last for its address, that is moved.
const MOST_LEVELS: u8 = 2;

/// The instructions from one load on.
#[derive(Default)]
struct Window {
    insts: Vec<Value>,
    /// For each of them, its position, and if it can move, the number of loads in the chain that ends with it.
    levels: FxHashMap<Value, (usize, Option<u8>)>,
    loads: Vec<Value>,
    bytes: u32,
    stores: Vec<Location>,
}

pub fn gather_loads(func: &mut Function, context: &PassContext) -> bool {
    let cfg = Cfg::of(func);
    let aliases = context.alias_analysis(func, &cfg);
    let mut has_changed = false;
    for &id in &cfg.order {
        let insts = reorder(func, &func.block(id).insts, &aliases);
        has_changed |= insts != func.block(id).insts;
        func.block_mut(id).insts = insts;
    }
    has_changed
}

fn reorder(func: &Function, insts: &[Value], aliases: &AliasAnalysis) -> Vec<Value> {
    let (mut window, mut done) = (Window::default(), Vec::with_capacity(insts.len()));
    for &value in insts {
        let used = aliases.use_of(func, value);
        if used == MemoryUse::Ordering || window.insts.len() == MOST_DISTANCE {
            window.close(func, &mut done);
        }
        match used {
            MemoryUse::Load(location) if is_device_load(func, func.inst(value)) => {
                if !window.has_room_for(&location) {
                    window.close(func, &mut done);
                }
                window.add_load(func, value, &location);
            }
            _ if window.insts.is_empty() => done.push(value),
            _ if func.inst(value).op.is_pure() || reads_argument(func, func.inst(value)) => {
                window.add(value, window.level_before(func, value))
            }
            MemoryUse::Store(location) => {
                window.stores.push(location);
                window.add(value, None);
            }
            _ => window.add(value, None),
        }
    }
    window.close(func, &mut done);
    done
}

impl Window {
    fn has_room_for(&self, load: &Location) -> bool {
        self.bytes + load.size.max(4) <= MOST_BYTES
            && !self.stores.iter().any(|store| store.may_overlap(load))
    }

    /// The highest level of an instruction's operands, unless one of them cannot move.
    fn level_before(&self, func: &Function, value: Value) -> Option<u8> {
        let mut inside = func.inst(value).args.iter().filter_map(|arg| self.levels.get(arg));
        inside.try_fold(0, |highest, &(_, level)| Some(level?.max(highest)))
    }

    fn add(&mut self, value: Value, level: Option<u8>) {
        self.levels.insert(value, (self.insts.len(), level));
        self.insts.push(value);
    }

    fn add_load(&mut self, func: &Function, load: Value, location: &Location) {
        let level =
            self.level_before(func, load).map(|level| level + 1).filter(|&level| level <= MOST_LEVELS);
        if level.is_some() {
            self.loads.push(load);
            self.bytes += location.size.max(4);
        }
        self.add(load, level);
    }

    /// Appends the loads, each after what it needs, and then the rest.
    fn close(&mut self, func: &Function, done: &mut Vec<Value>) {
        let Self { insts, mut levels, mut loads, .. } = std::mem::take(self);
        loads.sort_by_key(|load| levels[load].1);
        for load in loads {
            let (mut work, mut needed) = (vec![load], Vec::new());
            while let Some(value) = work.pop() {
                if let Some((position, _)) = levels.remove(&value) {
                    needed.push(position);
                    work.extend(&func.inst(value).args);
                }
            }
            needed.sort_unstable();
            done.extend(needed.into_iter().map(|position| insts[position]));
        }
        done.extend(insts.into_iter().filter(|value| levels.contains_key(value)));
    }
}
