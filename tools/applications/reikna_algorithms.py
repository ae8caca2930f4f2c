"""reikna's transforms, linear algebra, reductions and random numbers, against NumPy."""

import numpy as np
from reikna import algorithms, cbrng, cluda, core, fft, linalg

thread = cluda.ocl_api().Thread.create()
random = np.random.default_rng(5)
checked = 0


def check(computation: core.Computation, inputs: list[np.ndarray], expected: np.ndarray, tolerance: float) -> None:
    global checked
    output = thread.empty_like(computation.parameter.output)
    computation.compile(thread)(output, *map(thread.to_device, inputs))
    np.testing.assert_allclose(output.get(), expected, rtol=0, atol=tolerance * np.abs(expected).max())
    checked += 1


# A length that is no power of two takes Bluestein's algorithm.
for shape, dtype, tolerance in (
    ((1024,), np.complex64, 1e-5),
    ((32, 64), np.complex128, 1e-12),
    ((100,), np.complex64, 1e-5),
):
    signal = (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype)
    check(fft.FFT(signal), [signal], np.fft.fftn(signal), tolerance)

a, b = random.random((70, 90), dtype=np.float32), random.random((90, 50), dtype=np.float32)
check(linalg.MatrixMul(a, b), [a, b], a @ b, 1e-5)
check(algorithms.Transpose(a), [a], a.T, 0)
words = random.integers(0, 100, 50_001, dtype=np.int32)
check(algorithms.Reduce(words, algorithms.predicate_sum(np.int32)), [words], words.sum(), 0)
check(algorithms.Scan(words, algorithms.predicate_sum(np.int32)), [words], words.cumsum(), 0)

generator = cbrng.CBRNG.normal_bm(core.Type(np.float32, shape=(64, 1024)), 1, seed=1)
counters, samples = thread.to_device(generator.create_counters()), thread.array((64, 1024), np.float32)
generator.compile(thread)(counters, samples)
assert abs(samples.get().mean()) < 0.02 and abs(samples.get().std() - 1) < 0.02
print(f"{checked} computations match NumPy, and its normal numbers have the right moments")
