"""OpenCV's operations on `UMat`, against its CPU path.

OpenCV falls back to the CPU in silence, so each operation must also add a launch to the `VULCL_TRACE` file.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

random = np.random.default_rng(2)
COLOUR = cv2.GaussianBlur(random.integers(0, 256, (240, 320, 3), dtype=np.uint8), (5, 5), 0)
GREY = cv2.normalize(cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY), None, 0, 255, cv2.NORM_MINMAX)
REAL = GREY.astype(np.float32) / 64 + 0.25
TURN = cv2.getRotationMatrix2D((160, 120), 90, 1)
SQUARE = np.ones((3, 3), np.uint8)

# The input, the operation, and by how much the two paths may differ: integer results by their rounding.
OPERATIONS: dict[str, tuple[Any, Callable[[Any], Any], float]] = {
    "flip": (COLOUR, lambda m: cv2.flip(m, 1), 0),
    "transpose": (COLOUR, cv2.transpose, 0),
    "add": (COLOUR, lambda m: cv2.add(m, m), 0),
    "absdiff": (COLOUR, lambda m: cv2.absdiff(m, cv2.flip(m, 1)), 0),
    "multiply": (REAL, lambda m: cv2.multiply(m, m), 1e-5),
    "divide": (REAL, lambda m: cv2.divide(m, cv2.flip(m, 0)), 1e-5),
    "addWeighted": (COLOUR, lambda m: cv2.addWeighted(m, 0.3, cv2.flip(m, 1), 0.6, 5), 1),
    "compare": (GREY, lambda m: cv2.compare(m, cv2.flip(m, 0), cv2.CMP_GT), 0),
    "exp": (REAL, cv2.exp, 1e-4),
    "log": (REAL, cv2.log, 1e-5),
    "sqrt": (REAL, cv2.sqrt, 1e-5),
    "pow": (REAL, lambda m: cv2.pow(m, 1.7), 1e-4),
    "magnitude": (REAL, lambda m: cv2.magnitude(m, m), 1e-5),
    "sum": (GREY, cv2.sumElems, 0),
    "countNonZero": (GREY, cv2.countNonZero, 0),
    "minMaxLoc": (REAL, lambda m: cv2.minMaxLoc(m)[:2], 0),
    "reduce": (REAL, lambda m: cv2.reduce(m, 0, cv2.REDUCE_MAX), 0),
    "dft": (REAL, lambda m: cv2.dft(m, flags=cv2.DFT_COMPLEX_OUTPUT | cv2.DFT_SCALE), 1e-5),
    "cvtColor grey": (COLOUR, lambda m: cv2.cvtColor(m, cv2.COLOR_BGR2GRAY), 1),
    "cvtColor HSV": (COLOUR, lambda m: cv2.cvtColor(m, cv2.COLOR_BGR2HSV), 1),
    "cvtColor YCrCb": (COLOUR, lambda m: cv2.cvtColor(m, cv2.COLOR_BGR2YCrCb), 1),
    "threshold": (GREY, lambda m: cv2.threshold(m, 128, 255, cv2.THRESH_BINARY)[1], 0),
    "resize": (COLOUR, lambda m: cv2.resize(m, (200, 130)), 1),
    "warpAffine": (GREY, lambda m: cv2.warpAffine(m, TURN, (320, 240), flags=cv2.INTER_NEAREST), 0),
    "blur": (COLOUR, lambda m: cv2.blur(m, (5, 5)), 1),
    "GaussianBlur": (REAL, lambda m: cv2.GaussianBlur(m, (7, 7), 1.5), 1e-5),
    "medianBlur": (GREY, lambda m: cv2.medianBlur(m, 3), 0),
    "bilateralFilter": (GREY, lambda m: cv2.bilateralFilter(m, 5, 30, 3), 1),
    "Sobel": (GREY, lambda m: cv2.Sobel(m, cv2.CV_16S, 1, 0), 0),
    "filter2D": (REAL, lambda m: cv2.filter2D(m, -1, np.eye(3, dtype=np.float32)), 1e-5),
    "erode": (GREY, lambda m: cv2.erode(m, SQUARE), 0),
    "dilate": (GREY, lambda m: cv2.dilate(m, SQUARE), 0),
    "pyrDown": (COLOUR, cv2.pyrDown, 1),
    "pyrUp": (COLOUR, cv2.pyrUp, 1),
    "integral": (GREY, cv2.integral, 0),
    "equalizeHist": (GREY, cv2.equalizeHist, 1),
}


def launches() -> int:
    return Path(os.environ["VULCL_TRACE"]).read_text().count("clEnqueueNDRangeKernel")


assert cv2.ocl.useOpenCL(), "OpenCV does not use OpenCL"
faults = []
for name, (picture, operation, tolerance) in OPERATIONS.items():
    before = launches()
    result = operation(cv2.UMat(picture))
    result = np.float64(result.get() if isinstance(result, cv2.UMat) else result)
    difference = np.abs(result - np.float64(operation(picture))).max()
    if not difference <= tolerance:
        faults.append(f"{name} differs by {difference}")
    if launches() == before:
        faults.append(f"{name} did not run on the device")
assert not faults, "\n".join(faults)
print(f"{len(OPERATIONS)} operations ran on the device and match the CPU path")
