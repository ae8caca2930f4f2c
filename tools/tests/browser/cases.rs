//! The kernel cases in the browser. tests/conformance/webgpu.txt lists those that cannot run there, and why.

use anyhow::{Result, bail, ensure};
use libtest_mimic::{Completion, Trial};
use serde_json::{Map, Value, json};
use vulcl_tools::cases::{Argument, Body, Case, GUARD, KernelCase, POISON};
use vulcl_wgsl::Limits;

use crate::browser::{Job, Launch};

/// The reason and the name of each.
fn listed() -> impl Iterator<Item = (&'static str, &'static str)> {
    let text = include_str!("../../../tests/conformance/webgpu.txt");
    text.split("\n[").skip(1).flat_map(|section| {
        let (reason, names) = section.split_once("]\n").expect("a heading ends its line");
        names
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(move |name| (reason, name))
    })
}

/// WebGPU has nothing that the `vulkan10` mask lacks, so a case that this finds a need of is skipped there too.
fn unmet_need(case: &KernelCase) -> Option<&str> {
    let target = Limits::default().target();
    let offered =
        [target.extensions(), target.c_features(), vec!["vulcl", "non-uniform", "inf-nan"]].concat();
    case.needs.iter().map(String::as_str).find(|need| !offered.contains(need))
}

/// What the case's `VULCL_LIMITS` come to.
fn limits(case: &KernelCase) -> Map<String, Value> {
    let settings = case.env.iter().filter(|(name, _)| name == "VULCL_LIMITS");
    let webgpu_limit = |setting: &str| {
        let (name, value) = setting.split_once('=')?;
        let name = match name {
            "group_count" => "maxComputeWorkgroupsPerDimension",
            "group_size" => "maxComputeInvocationsPerWorkgroup",
            _ => return None,
        };
        Some((name.into(), value.parse::<u32>().ok()?.min(65_535).into()))
    };
    settings.flat_map(|(_, list)| list.split(',')).filter_map(webgpu_limit).collect()
}

fn launch(case: &KernelCase) -> Result<Launch<'_>> {
    let encode = |(argument, bytes): (&Argument, Vec<u8>)| match *argument {
        Argument::Buffer(_) => json!({ "buffer": hex::encode([bytes, vec![POISON; GUARD]].concat()) }),
        Argument::Value(_) => json!({ "value": hex::encode(bytes) }),
        Argument::Local(size) => json!({ "local": size }),
        Argument::Pipe { packet_size, packets } => json!({ "pipe": [packet_size, packets] }),
        Argument::Null => json!({}),
    };
    Ok(Launch {
        kernels: [case.kernel.as_deref()]
            .into_iter()
            .chain(case.then.iter().map(|name| Some(&**name)))
            .collect(),
        arguments: case.args.iter().zip(case.argument_bytes()?).map(encode).collect(),
        ..Launch::on_buffers(&[], &case.range)
    })
}

fn run(case: &KernelCase) -> Result<()> {
    let launch = case.runs().then(|| launch(case)).transpose()?;
    let outcome = Job { source: &case.source, options: &case.options, limits: limits(case), launch }.run();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (kind, message) = (text(&outcome.report["error"]["kind"]), text(&outcome.report["error"]["message"]));
    if case.must_fail_to_build() {
        ensure!(kind == "build", "the program was built, and should have been refused");
        return case.check_log(&message, true);
    }
    if case.refused.is_some() {
        ensure!(kind == "range", "the range should have been refused: {message}");
        return Ok(());
    }
    let buffers = outcome.buffers()?;
    case.check_log(&text(&outcome.report["log"]), true)?;
    if !case.prints.is_empty() {
        case.check_printed(&text(&outcome.report["printed"]))?;
    }
    case.check_buffers(&buffers)
}

/// A listed case must fail with its reason.
fn judge(name: &str, case: &KernelCase) -> Result<Completion> {
    if let Some(need) = unmet_need(case) {
        return Ok(Completion::ignored_with(format!("needs {need}")));
    }
    match (run(case), listed().find(|(_, listed)| *listed == name)) {
        (Ok(()), None) => Ok(Completion::Completed),
        (Ok(()), Some(_)) => bail!("it passes, so take it out of webgpu.txt"),
        (Err(error), Some((reason, _))) if error.to_string().contains(reason) => {
            Ok(Completion::ignored_with(reason))
        }
        (Err(error), _) => Err(error),
    }
}

/// `SHARD=K/N` keeps every Nth.
pub fn trials(cases: Vec<Case>) -> Vec<Trial> {
    let unknown: Vec<_> = listed().filter(|(_, name)| cases.iter().all(|case| case.name != *name)).collect();
    assert!(unknown.is_empty(), "webgpu.txt names cases that do not exist: {unknown:?}");
    let shard = std::env::var("SHARD").unwrap_or("1/1".into());
    let (own, count) = shard.split_once('/').expect("SHARD is K/N");
    let trial = |Case { name, body }| {
        let Body::Kernel(case) = body else { return None };
        Some(Trial::ignorable_test(format!("cases/{name}"), move || Ok(judge(&name, &case)?)))
    };
    let all = cases.into_iter().filter_map(trial);
    all.skip(own.parse::<usize>().unwrap() - 1).step_by(count.parse().unwrap()).collect()
}
