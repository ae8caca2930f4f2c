"""Checks of scientific libraries from PyPI."""

from xml.etree import ElementTree

from harness import HERE, Harness, require
from python_packages import PYOPENCL, unexcused

PYFAI = "pyFAI==2026.9.0"
SILX = "silx==3.1.3"
OPENMM = "openmm==8.6.1"
REIKNA = "reikna==0.9.0"
LOOPY = "loopy==2025.2"
# Later versions lack a method that this loopy calls.
ISLPY = "islpy==2025.2.5"
LIGHTGBM = "lightgbm==4.7.0"

# Their other modules of OpenCL tests download pictures.
PYFAI_TESTS = "addition preproc collective ocl_azim_csr ocl_azim_lut ocl_histo ocl_sort"
SILX_TESTS = "addition kahan array_utils doubleword processing sparse stats"

PYOPENCL_VARIABLES = {"PYOPENCL_CTX": "0", "PYOPENCL_NO_CACHE": "1"}


def script_result(harness: Harness, script: str, *packages: str) -> str:
    """Runs a script beside this file, which checks its own results and ends by saying what they were."""
    python = harness.pip("install", *packages)
    return harness.run([python, HERE / script], PYOPENCL_VARIABLES).splitlines()[-1]


def own_tests(harness: Harness, package: str, modules: str) -> str:
    """Runs a package's own tests, none of which may fail or skip."""
    python = harness.pip("install", package, PYOPENCL, "pytest", "mako")
    names = [f"{package.split('==')[0]}.opencl.test.test_{module}" for module in modules.split()]
    report = harness.work / "report.xml"
    command = ["-m", "pytest", "-rfEs", "-p", "no:cacheprovider", f"--junitxml={report}", "--pyargs"]
    harness.run([python, *command, *names[: 2 if harness.quick else None]], PYOPENCL_VARIABLES)
    skipped = unexcused(report, ("skipped",), {})
    require(not skipped, f"these were skipped: {sorted(skipped)}")
    return f"{len(list(ElementTree.parse(report).iter('testcase')))} of its tests pass"


def pyfai(harness: Harness) -> str:
    tests = own_tests(harness, PYFAI, PYFAI_TESTS)
    return f"{PYFAI}, {tests}; {script_result(harness, 'pyfai_integration.py', PYFAI)}"


def silx(harness: Harness) -> str:
    tests = own_tests(harness, SILX, SILX_TESTS)
    return f"{SILX}, {tests}; {script_result(harness, 'silx_images.py', SILX, 'scipy')}"


def openmm(harness: Harness) -> str:
    return f"{OPENMM}, {script_result(harness, 'openmm_water.py', OPENMM)}"


def reikna(harness: Harness) -> str:
    return f"{REIKNA}, {script_result(harness, 'reikna_algorithms.py', REIKNA, PYOPENCL)}"


def loopy(harness: Harness) -> str:
    return f"{LOOPY}, {script_result(harness, 'loopy_kernels.py', LOOPY, ISLPY, PYOPENCL)}"


def lightgbm(harness: Harness) -> str:
    harness.install("libgomp1")
    return f"{LIGHTGBM}, {script_result(harness, 'lightgbm_training.py', LIGHTGBM)}"
