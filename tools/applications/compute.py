"""Checks of the numerical and password-recovery programs that Debian packages."""

import hashlib
import re
from pathlib import Path

from harness import HERE, Harness, require, tail

# Hashes, key derivations, ciphers and archives. 6100 keeps pointers in structs; 17200 has case labels in loops.
HASHCAT_MODES = "0 100 1400 1700 6100 17200 900 1000 300 500 600 1500 3000 3200 5100 6000 10800 11500 17400 12000"

# The routines whose tests fail on every driver in CLBlast 1.5.3, each with the reason.
BROKEN_IN_CLBLAST = {
    "iHAMAX": "the test compares the 32-bit index as two halves",
    "HAXPYBATCHED": "the kernel reads floats from a buffer of halves",
    "HGEMMBATCHED": "the kernel reads floats from a buffer of halves",
}


def clinfo(harness: Harness) -> str:
    version = harness.install("clinfo")
    output = harness.run(["clinfo"])
    require(re.search(r"Platform Name +vulcl", output), "the platform is missing")
    require(re.search(r"Number of devices +[1-9]", output), "there is no device")
    errors = re.findall(r".*(?:: error -?\d+|size mismatch).*", output)
    require(not errors, "\n".join(errors))
    return f"{version}, no query fails"


def clpeak(harness: Harness) -> str:
    version = harness.install("clpeak")
    output = harness.run(["clpeak"])
    require(not re.search(r"error|Build Log|\(-\d+\)", output, re.IGNORECASE), tail(output))
    for section in ("Global memory bandwidth", "Single-precision", "Integer compute", "Transfer", "launch latency"):
        require(section in output, f"the section '{section}' is missing")
    figures = re.findall(r": +\d+\.\d+", output)
    return f"{version}, {len(figures)} figures"


def clblast(harness: Harness) -> str:
    version = harness.install("clblast-tests", "clblast-utils")
    programs = sorted(path.name for path in Path("/usr/bin").glob("clblast_test_x*"))
    programs = ["clblast_test_xaxpy", "clblast_test_xdot"] if harness.quick else programs
    passed, broken = 0, []
    for program in programs:
        output = re.sub(r"\x1b\[[\d;]*m", "", harness.run([program, "-q"], may_fail=True))
        routines = re.findall(r"Starting tests for the '(\w+)'", output)
        counts = re.findall(r"(\d+) test\(s\) passed\s+\d+ test\(s\) skipped\s+(\d+) test\(s\) failed", output)
        require(0 < len(routines) == len(counts), tail(output))
        for routine, (good, bad) in zip(routines, counts, strict=True):
            if int(bad) > 0 and routine in BROKEN_IN_CLBLAST:
                broken.append(routine)
            else:
                require(int(good) > 0 == int(bad), f"{routine}: {good} passed, {bad} failed")
            passed += int(good)
    if harness.quick:
        return f"{version}, {passed} tests in {len(programs)} programs"
    output = harness.run(["clblast_tuner_xaxpy", "-n", "262144", "-runs", "1"])
    require("results match" in output and not re.search(r"L2 error|error -\d", output), tail(output))
    return f"{version}, {passed} tests in {len(programs)} programs, and the xaxpy tuner; broken in CLBlast: {broken}"


def clfft(harness: Harness) -> str:
    version = harness.install("clfft-client")
    shapes = ["-x 1024", "-x 360", "-x 64 -y 48", "-x 32 -y 16 -z 20"]
    runs = [shape.split() + precision for shape in shapes for precision in ([], ["--double"])]
    for arguments in runs:
        output = harness.run(["clFFT-client", "-p", "1", *arguments])
        require("PASS" in output and "FAIL" not in output, tail(output))
    return f"{version}, {len(runs)} transforms"


def boost(harness: Harness) -> str:
    version = harness.install("libboost-dev", "g++", "ocl-icd-opencl-dev")
    harness.run(["g++", "-w", HERE / "boost_algorithms.cpp", "-lOpenCL", "-o", "algorithms"])
    return f"{version}, {harness.run(['./algorithms']).splitlines()[-1]}"


def hashcat(harness: Harness) -> str:
    version = harness.install("hashcat", "python3-bcrypt")
    common = ["hashcat", "--potfile-disable", "--backend-vector-width", "1", "--backend-ignore-cuda"]
    script = "import bcrypt; print(bcrypt.hashpw(b'vulkan', bcrypt.gensalt(4)).decode())"
    hashes = {
        "0": (hashlib.md5(b"vulkan").hexdigest(), "vu?l?l?l?l"),
        "1400": (hashlib.sha256(b"vulkan").hexdigest(), "vu?l?l?l?l"),
        "3200": (harness.run(["/usr/bin/python3", "-c", script]).strip(), "vulk?l?l"),
    }
    for mode, (digest, mask) in list(hashes.items())[: 1 if harness.quick else None]:
        output = harness.run([*common, "-a", "3", "-O", "-m", mode, digest, mask])
        require(f"{digest}:vulkan" in output, tail(output))
    if harness.quick:
        return f"{version}, recovers a word from MD5"
    for mode in HASHCAT_MODES.split():
        output = harness.run([*common, "--benchmark", "-O", "-w", "1", "-m", mode])
        require("Speed.#" in output and not re.search(r"self-test failed|Skipping", output), tail(output))
    return f"{version}, recovers {len(hashes)} words, and {len(HASHCAT_MODES.split())} modes pass their self-tests"


def expected_piglit_results(harness: Harness) -> Path:
    """The results recorded on this Vulkan driver, or else those on the reference driver."""
    recorded = HERE.parents[1] / "third_party/piglit"
    driver = re.findall(r"Vulkan driver +(.*)", harness.run([harness.vulcl, "info"]))[0]
    for path in sorted(recorded.glob("*.txt")):
        if re.search(rf"^device: .* on {re.escape(driver)}$", path.read_text(), re.MULTILINE):
            return path
    return recorded / "lavapipe-26.txt"


def piglit(harness: Harness) -> str:
    version = harness.install("piglit")
    expected = expected_piglit_results(harness)
    shard = ["--shard", "1/40"] if harness.quick else []
    output = harness.run([harness.vulcl, "test", "--piglit", "--expected", expected, *shard], {"VULCL_CPU_AS_GPU": "0"})
    return f"{version}, against {expected.name}: {output.splitlines()[-1]}"
