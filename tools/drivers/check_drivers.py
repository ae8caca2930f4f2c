"""Checks vulcl on real Vulkan drivers, with no hardware: SwiftShader executes, and Mesa's drivers compile."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import answers
import debian
import records
import sweep
from gpus import GPUS, Gpu, Machine
from sweep import Cost, Outcome

AARCH64 = "aarch64-unknown-linux-gnu"
# It has the most features and the highest limits, so a mask shows best on it.
RICHEST = "radv-navi21"
# An `fma` kernel may have this many times the instructions of the `mad` one.
FMA_ALLOWANCE = 1.2


def surprises(gpu: Gpu, outcomes: dict[str, Outcome], is_recording: bool) -> Iterator[str]:
    """Failures, and new refusals unless they are being recorded."""
    known = records.read(gpu)["refused"]
    for name, outcome in outcomes.items():
        if outcome.status == "fail" or (outcome.status == "refused" and not is_recording and name not in known):
            yield f"{outcome.status} {name}: {outcome.reason}"


def lost_features(gpu: Gpu, info: answers.Info) -> Iterator[str]:
    """The cases that need one would only skip."""
    recorded = records.read(gpu)["device"].get("Features", "")
    for feature in sorted(set(recorded.split()) - set(info["Features"].split())):
        yield f"it no longer has {feature}"


def slow_fma(info: answers.Info, costs: dict[str, Cost]) -> Iterator[str]:
    quirks = set(info["Workarounds"].split())
    for kind, excuses in (("float", {"unfused_fma", "unfused_single_fma"}), ("double", {"unfused_fma"})):
        if f"fma.{kind}" in costs and not quirks & excuses:
            fma, mad = costs[f"fma.{kind}"].instructions or 0, costs[f"mad.{kind}"].instructions or 0
            if fma > FMA_ALLOWANCE * mad:
                yield f"fma on {kind} takes {fma} instructions, and mad {mad}"


def machine_for(gpu: Gpu, options: argparse.Namespace) -> Machine:
    if gpu.architecture == "arm64" and options.vulcl_aarch64 is None:
        debian.from_setup("build_for", AARCH64)
        options.vulcl_aarch64 = options.target / "systems" / AARCH64 / "debug/vulcl"
    vulcl = options.vulcl_aarch64.resolve() if gpu.architecture == "arm64" else options.vulcl
    return Machine(gpu, options.target / "drivers", vulcl)


def check(gpu: Gpu, options: argparse.Namespace) -> list[str]:
    machine = machine_for(gpu, options)
    info = answers.info(machine)
    faults = list(answers.past_limits(machine, info))
    if not options.record:
        faults += lost_features(gpu, info)
    if gpu.mask:
        richest = machine_for(next(other for other in GPUS if other.name == RICHEST), options)
        faults += answers.unlike_mask(machine, info, richest)
    costs = sweep.costs(machine)
    faults += slow_fma(info, costs)
    outcomes = None
    if not options.no_cases:
        if gpu.executes:
            outcomes = sweep.execute(machine, options.shard)
        else:
            outcomes = sweep.submit(machine, options.shard, [], {"VULCL_VALIDATE": "1", "VULCL_LOG": "warn"})
        faults += surprises(gpu, outcomes, options.record)
    if options.record:
        records.write(gpu, info, costs, outcomes, options.shard)
    return faults


def parse() -> tuple[argparse.Namespace, list[Gpu]]:
    parser = argparse.ArgumentParser(prog="tools/check-drivers", description=__doc__)
    names = ", ".join(gpu.name for gpu in GPUS)
    parser.add_argument("names", nargs="*", metavar="GPU", help=f"the start of a name (default: all): {names}")
    parser.add_argument("--record", action="store_true", help="renew tools/drivers/results and docs/devices.md")
    parser.add_argument("--no-cases", action="store_true", help="only the device's answers and the kernels' costs")
    parser.add_argument("--shard", default="1/1", metavar="K/N", help="only every Nth case")
    parser.add_argument("--vulcl", type=Path, help="the x86-64 command to use (default: build it)")
    parser.add_argument("--vulcl-aarch64", type=Path, help="the aarch64 one (default: build it)")
    parser.add_argument("--target", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.names:
        if not any(gpu.name.startswith(name) for gpu in GPUS):
            parser.error(f"no GPU's name starts with {name}: there are {names}")
    if options.vulcl is None:
        subprocess.run(["cargo", "build", "--locked"], cwd=records.ROOT, check=True)
    options.target = options.target.resolve()
    options.vulcl = (options.vulcl or options.target / "debug/vulcl").resolve()
    return options, [gpu for gpu in GPUS if gpu.name.startswith(tuple(options.names or [""]))]


def main() -> int:
    options, gpus = parse()
    failed = False
    for gpu in gpus:
        began = time.monotonic()
        faults = check(gpu, options)
        failed |= bool(faults)
        print(f"{gpu.name} ({time.monotonic() - began:.0f} s) {'FAIL' if faults else 'pass'}", *faults, sep="\n  ")
        sys.stdout.flush()
    if options.record:
        records.renew_manual()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
