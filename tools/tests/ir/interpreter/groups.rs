//! Runs a work-group: each work-item in turn, until it must meet the others.

use anyhow::{Context, Result, bail, ensure};
use vulcl::compiler::analysis::evaluate;
use vulcl::compiler::ir::{Combine, GroupOp, Inst, Op, Scope, Ty};

use super::ids;
use super::launch::Launch;
use super::memory::Memory;
use super::work_item::{Shared, Variables, WorkItem};

pub fn run_group(launch: &Launch, device: &mut Memory, group: [u64; 3]) -> Result<()> {
    let mut shared = Shared { device, local: Variables::default() };
    let mut items: Vec<WorkItem> =
        ids(launch.local_size).map(|id| WorkItem::new(launch, group, id)).collect();
    loop {
        for item in &mut items {
            item.run(&mut shared)?;
        }
        if items.iter().all(|item| item.waits_at().is_none()) {
            return Ok(());
        }
        let mut sub_groups = items.chunks_mut(launch.sub_group_size() as usize);
        let in_sub_group = sub_groups.find_map(|lanes| Some((first_sub_group_operation(lanes)?, lanes)));
        if let Some((inst, lanes)) = in_sub_group {
            meet(inst, lanes)?;
            continue;
        }
        let inst = items.iter().find_map(WorkItem::waits_at).expect("some work-item waits");
        ensure!(items.iter().all(|item| is_at(item, inst)), "not every work-item reaches {}", inst.op);
        meet(inst, &mut items)?;
    }
}

fn first_sub_group_operation<'a>(lanes: &[WorkItem<'a>]) -> Option<&'a Inst> {
    let is_of_sub_group = |inst: &&Inst| {
        matches!(inst.op, Op::Group(Scope::SubGroup, _) | Op::Barrier { execution: Scope::SubGroup, .. })
    };
    lanes.iter().filter_map(WorkItem::waits_at).find(is_of_sub_group)
}

fn is_at(item: &WorkItem, inst: &Inst) -> bool {
    item.waits_at().is_some_and(|own| std::ptr::eq(own, inst))
}

/// Does an instruction for those of these work-items that wait at it.
fn meet(inst: &Inst, items: &mut [WorkItem]) -> Result<()> {
    let operands: Vec<Option<Vec<u64>>> =
        items.iter().map(|item| is_at(item, inst).then(|| item.waiting_operands.clone())).collect();
    for (lane, item) in items.iter_mut().enumerate() {
        if operands[lane].is_some() {
            item.resume(match inst.op {
                Op::Group(_, op) => operate(op, inst.ty, lane, &operands)?,
                _ => 0,
            });
        }
    }
    Ok(())
}

/// One lane's result, from the operands of each lane that takes part.
fn operate(op: GroupOp, ty: Ty, lane: usize, operands: &[Option<Vec<u64>>]) -> Result<u64> {
    let own = operands[lane].as_deref().expect("the lane takes part");
    let first = operands.iter().position(Option::is_some).expect("this lane does");
    // Reading a lane that takes no part gives an undefined value.
    let from = |lane: u64| operands.get(lane as usize).and_then(Option::as_ref).map_or(0, |args| args[0]);
    let combined = |combine: Combine, lanes: &[Option<Vec<u64>>]| {
        let step = |sum, args: &Vec<u64>| Some(evaluate(combine.op(), ty, ty, &[sum, args[0]])? & ty.mask());
        lanes.iter().flatten().try_fold(combine.identity(ty), step).context("the values cannot be combined")
    };
    Ok(match op {
        GroupOp::Reduce(combine) => combined(combine, operands)?,
        GroupOp::InclusiveScan(combine) => combined(combine, &operands[..=lane])?,
        GroupOp::ExclusiveScan(combine) => combined(combine, &operands[..lane])?,
        GroupOp::Broadcast | GroupOp::Shuffle => from(own[1]),
        GroupOp::BroadcastFirst => from(first as u64),
        GroupOp::ShuffleXor => from(lane as u64 ^ own[1]),
        GroupOp::ShuffleUp => from((lane as u64).wrapping_sub(own[1])),
        GroupOp::ShuffleDown => from(lane as u64 + own[1]),
        GroupOp::Elect => (lane == first).into(),
        GroupOp::Ballot(word) => (0..32).map(|bit| from(32 * u64::from(word) + bit) << bit).sum(),
        _ => bail!("the interpreter has no {op:?}"),
    })
}
