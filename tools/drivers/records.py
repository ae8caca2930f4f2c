"""The committed results, one file for each GPU, and the tables that the manual has of them."""

import re
from collections import Counter
from pathlib import Path

from answers import Info
from gpus import GPUS, Gpu
from sweep import Cost, Outcome

ROOT = Path(__file__).resolve().parents[2]
# These depend on the host, or on vulcl's version alone.
UNRECORDED_ROWS = ("Version", "Global memory", "Largest buffer", "Extensions")

Record = dict[str, dict[str, str]]
"""Each section's entries."""


def path(gpu: Gpu) -> Path:
    return ROOT / f"tools/drivers/results/{gpu.name}.txt"


def read(gpu: Gpu) -> Record:
    record: Record = {name: {} for name in ("device", "kernels", "cases", "refused", "skip")}
    if path(gpu).exists():
        for name, body in re.findall(r"^\[(\w+)\]\n((?:.+\n)*)", path(gpu).read_text(), re.MULTILINE):
            record[name] = dict(line.split(": ", 1) for line in body.splitlines())
    return record


def write(gpu: Gpu, info: Info, costs: dict[str, Cost], outcomes: dict[str, Outcome] | None, shard: str) -> None:
    """With no outcomes, those in the file are kept."""
    record = read(gpu)
    record["device"] = {row: value for row, value in info.items() if row not in UNRECORDED_ROWS}
    record["kernels"] = {name: describe(cost) for name, cost in costs.items()}
    if outcomes is not None:
        counts = Counter(outcome.status for outcome in outcomes.values())
        record["cases"] = {status: str(count) for status, count in sorted(counts.items())}
        if shard != "1/1":
            record["cases"]["shard"] = shard
        for status in ("refused", "skip"):
            record[status] = {name: own.reason for name, own in sorted(outcomes.items()) if own.status == status}
    text = "# Written by tools/check-drivers --record.\n"
    for name, entries in record.items():
        text += f"\n[{name}]\n" + "".join(f"{key}: {value}\n" for key, value in entries.items())
    path(gpu).parent.mkdir(exist_ok=True)
    path(gpu).write_text(text)


def describe(cost: Cost) -> str:
    figures = [(cost.instructions, "instructions"), (cost.spills, "spills"), (round(cost.milliseconds), "ms")]
    return ", ".join(f"{number} {unit}" for number, unit in figures if number is not None)


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [heads, ["---"] * len(heads), *rows])


def case_counts(cases: dict[str, str]) -> str:
    if not cases:
        return "not run"
    text = " / ".join([cases.get("pass", cases.get("made", "0")), cases.get("skip", "0"), cases.get("refused", "0")])
    if "fail" in cases:
        text += f", and {cases['fail']} failed"
    return f"{text} (shard {cases['shard']})" if "shard" in cases else text


def device_row(gpu: Gpu, record: Record) -> list[str]:
    device, cases = record["device"], record["cases"]
    features, quirks = device["Features"].split(), device["Workarounds"].split()
    floats = [name for name, bits in (("`half`", 16), ("`double`", 64)) if f"float{bits}" in features]
    fused = "no" if "unfused_fma" in quirks else "`double` only" if "unfused_single_fma" in quirks else "yes"
    return [
        f"`{gpu.name}`",
        device["Profile"].removesuffix("_PROFILE").lower(),
        "the host's" if gpu.executes else device["Compute units"],
        device["Work-group"].split()[0],
        device["Sub-group"],
        ", ".join(floats),
        fused,
        device["Unified memory"],
        case_counts(cases),
    ]


def kernel_cell(description: str) -> str:
    figures: dict[str, str] = {unit: number for number, unit in re.findall(r"(\d+) (\w+)", description)}
    spills = figures.get("spills", "0")
    return figures.get("instructions", "") + ("" if spills == "0" else f" ({spills})")


def renew_manual() -> None:
    records = {gpu.name: read(gpu) for gpu in GPUS if path(gpu).exists()}
    heads = ["GPU", "Profile", "Compute units", "Work-group", "Sub-group", "Floats", "Fuses", "Unified memory"]
    devices = [device_row(gpu, records[gpu.name]) for gpu in GPUS if gpu.name in records]
    kernels = list(dict.fromkeys(name for record in records.values() for name in record["kernels"]))
    costs = [
        [f"`{name}`", *(kernel_cell(record["kernels"].get(kernel, "")) for kernel in kernels)]
        for name, record in records.items()
    ]
    tables = {
        "devices": table([*heads, "Cases / skips / refusals"], devices),
        "instructions": table(["GPU", *kernels], [row for row in costs if any(row[1:])]),
    }
    manual = ROOT / "docs/devices.md"
    text = manual.read_text()
    for name, body in tables.items():
        start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
        text = text[: text.index(start)] + start + body + text[text.index(end) :]
    manual.write_text(text)
