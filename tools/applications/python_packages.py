"""Checks of the applications that come from PyPI."""

import tarfile
from pathlib import Path
from xml.etree import ElementTree

from harness import HERE, Harness, require

PYOPENCL = "pyopencl==2026.1.5"
OPENCV = "opencv-python-headless==5.1.0.95"
TINYGRAD = "tinygrad==0.14.0"

# The tests that fail through PyOpenCL's own fault, in parts that it skips on the peers, each with its message.
BROKEN_IN_PYOPENCL = {"test_wrapper.py::test_get_info": "'Image' object has no attribute 'image'"}

# The tests that may skip, each with a word of its message. Any other skip means that the device has lost a feature.
SKIPPED_IN_PYOPENCL = {
    "test_enqueue_copy.py::test_enqueue_copy_buffer_p2p_amd": "AMD",
    "test_clmath.py::test_complex_bessel": "pyfmmlib",
    "test_clmath.py::test_hankel_01_complex": "pyfmmlib",
}


def unexcused(report: Path, tags: tuple[str, ...], excuses: dict[str, str]) -> set[str]:
    """The tests of a JUnit report that have such an outcome and no excuse, without their parameters."""
    names = set()
    for case in ElementTree.parse(report).iter("testcase"):
        name = f"{case.get('classname', '').split('.')[-1]}.py::{case.get('name', '').split('[')[0]}"
        for message in (child.get("message", "") for child in case if child.tag in tags):
            if name not in excuses or excuses[name] not in message:
                names.add(name)
    return names


def failures(report: Path) -> set[str]:
    return unexcused(report, ("failure", "error"), BROKEN_IN_PYOPENCL)


def pyopencl(harness: Harness) -> str:
    python = harness.pip("install", PYOPENCL, "pytest", "mako", "scipy")
    variables = {"PYOPENCL_TEST": "0", "PYOPENCL_CTX": "0", "PYOPENCL_NO_CACHE": "1"}
    arrays = harness.run([python, HERE / "pyopencl_arrays.py"], variables).splitlines()[-1]
    if harness.quick:
        return f"{PYOPENCL}, {arrays}"

    harness.install("pocl-opencl-icd")
    harness.pip("download", "--no-deps", "--no-binary", "pyopencl", "--dest", harness.work, PYOPENCL)
    with tarfile.open(next(harness.work.glob("pyopencl*.tar.gz"))) as archive:
        for member in archive:
            path = Path(member.name)
            if path.parent.name == "test" and (contents := archive.extractfile(member)):
                (harness.work / path.name).write_bytes(contents.read())
    ours, theirs = harness.work / "ours.xml", harness.work / "theirs.xml"
    harness.run([python, "-m", "pytest", "-rfEs", f"--junitxml={ours}"], variables, may_fail=True)
    require(ours.exists(), "pytest did not finish")
    failed = failures(ours)
    if failed:
        harness.run([python, "-m", "pytest", f"--junitxml={theirs}", *failed], variables, on_peer=True, may_fail=True)
        own = failed - (failures(theirs) if theirs.exists() else set())
        require(not own, f"these fail on vulcl and not on the peer: {sorted(own)}")
    cases = list(ElementTree.parse(ours).iter("testcase"))
    skipped = sum(case.find("skipped") is not None for case in cases)
    wrongly_skipped = unexcused(ours, ("skipped",), SKIPPED_IN_PYOPENCL)
    require(not wrongly_skipped, f"these were skipped: {sorted(wrongly_skipped)}")
    require(len(cases) > 300, f"only {len(cases)} tests were found")
    return (
        f"{PYOPENCL}, {len(cases)} tests, {skipped} skipped; failing here and on the peer: {sorted(failed) or 'none'}"
    )


def opencv(harness: Harness) -> str:
    python = harness.pip("install", OPENCV)
    variables = {
        "OPENCV_OPENCL_DEVICE": ":GPU:0",
        "OPENCV_OPENCL_RAISE_ERROR": "1",
        "OPENCV_OPENCL_CACHE_ENABLE": "0",
        "VULCL_TRACE": str(harness.work / "trace.json"),
    }
    return f"{OPENCV}, {harness.run([python, HERE / 'opencv_operations.py'], variables).splitlines()[-1]}"


def tinygrad(harness: Harness) -> str:
    harness.install("clang")
    python = harness.pip("install", TINYGRAD, "numpy")
    ours, theirs = (
        [float(loss) for loss in harness.run([python, HERE / "tinygrad_training.py"], {"DEV": device}).split()]
        for device in ("CL", "CPU")
    )
    require(ours[-1] < ours[0] / 2, f"the loss went only from {ours[0]} to {ours[-1]}")
    gap = max(abs(a - b) / b for a, b in zip(ours, theirs, strict=True))
    require(gap < 1e-3, f"the losses part from the CPU's by {gap}: {ours} against {theirs}")
    return f"{TINYGRAD}, loss {ours[0]:.3f} to {ours[-1]:.3f} in {len(ours)} steps, within {gap:.0e} of the CPU's"
