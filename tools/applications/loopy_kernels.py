"""Kernels that loopy generates, tiled and with local memory, against NumPy."""

import loopy as lp
import numpy as np
import pyopencl as cl

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
assert queue.device.platform.name == "vulcl", queue.device.platform.name
random = np.random.default_rng(6)


def make(domain: str, instructions: str) -> lp.TranslationUnit:
    return lp.make_kernel(domain, instructions, lang_version=(2018, 2))


def tiled(kernel: lp.TranslationUnit) -> lp.TranslationUnit:
    kernel = lp.split_iname(kernel, "i", 8, outer_tag="g.0", inner_tag="l.1")
    return lp.split_iname(kernel, "j", 8, outer_tag="g.1", inner_tag="l.0")


def run(kernel: lp.TranslationUnit, **arguments: np.ndarray) -> np.ndarray:
    return kernel.executor(queue.context)(queue, **arguments)[1][0]


product = lp.split_iname(tiled(make("{[i, j, k]: 0 <= i, j, k < n}", "c[i, j] = sum(k, a[i, k] * b[k, j])")), "k", 8)
product = lp.add_prefetch(
    product, "a", ["k_inner", "i_inner"], fetch_outer_inames="i_outer,j_outer,k_outer", default_tag="l.auto"
)
a, b = random.random((2, 45, 45))
np.testing.assert_allclose(run(product, a=a, b=b), a @ b, rtol=1e-12)

stencil = tiled(
    make("{[i, j]: 0 <= i, j < n}", "r[i, j] = u[i, j + 1] + u[i + 2, j + 1] - u[i + 1, j] * u[i + 1, j + 2]")
)
u = random.integers(-99, 99, (39, 39), dtype=np.int32)
np.testing.assert_array_equal(run(stencil, u=u), u[:-2, 1:-1] + u[2:, 1:-1] - u[1:-1, :-2] * u[1:-1, 2:])

waves = make("{[i]: 0 <= i < n}", "w[i] = exp(z[i]) / (1 + z[i] * z[i])")
waves = lp.split_iname(waves, "i", 64, outer_tag="g.0", inner_tag="l.0")
z = (random.random(1000) + 0.5j * random.random(1000)).astype(np.complex64)
np.testing.assert_allclose(run(waves, z=z), np.exp(z) / (1 + z * z), rtol=1e-5)

total = lp.tag_inames(make("{[i]: 0 <= i < 128}", "s = sum(i, x[i])"), {"i": "l.0"})
x = random.integers(0, 1 << 40, 128)
np.testing.assert_array_equal(run(total, x=x), x.sum())
print("4 kernels match NumPy")
