"""PyOpenCL's arrays, reductions and scans, against NumPy."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl import clmath
from pyopencl.reduction import ReductionKernel

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
assert queue.device.platform.name == "vulcl", queue.device.platform.name
random = np.random.default_rng(1)
checked = 0

for dtype, tolerance in ((np.float32, 1e-5), (np.float64, 1e-12)):
    a, b = (random.random(100_003).astype(dtype) + dtype(0.5) for _ in range(2))
    x, y = cla.to_device(queue, a), cla.to_device(queue, b)
    pairs = [
        (2 * x + y / x, 2 * a + b / a),
        (clmath.sqrt(x) * clmath.exp(y), np.sqrt(a) * np.exp(b)),
        (cla.maximum(x, y), np.maximum(a, b)),
        (cla.sum(x), a.sum(dtype=np.float64)),
        (cla.dot(x, y), a.astype(np.float64) @ b),
        (cla.min(x), a.min()),
    ]
    for result, expected in pairs:
        np.testing.assert_allclose(result.get(), expected, rtol=tolerance)
    checked += len(pairs)

words = random.integers(0, 1000, 70_001, dtype=np.int32)
on_device = cla.to_device(queue, words)
squares = ReductionKernel(queue.context, np.int64, "0", "a + b", "(long)x[i] * x[i]", "const int *x")
np.testing.assert_array_equal(squares(on_device).get(), (words.astype(np.int64) ** 2).sum())
np.testing.assert_array_equal(cla.cumsum(on_device).get(), words.cumsum())
print(f"{checked + 2} array operations match NumPy")
