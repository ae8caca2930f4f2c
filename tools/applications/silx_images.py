"""silx's filters against SciPy, and a tomogram of its own projections against the picture."""

import numpy as np
from scipy import ndimage
from silx.opencl import ocl
from silx.opencl.backprojection import Backprojection
from silx.opencl.convolution import Convolution
from silx.opencl.medfilt import MedianFilter2D
from silx.opencl.projection import Projection

assert [platform.name for platform in ocl.platforms] == ["vulcl"], ocl.platforms
SIZE = 96
picture = np.random.default_rng(4).random((SIZE, SIZE), dtype=np.float32)

median = MedianFilter2D(picture.shape).medfilt2d(picture, 5)
np.testing.assert_array_equal(median, ndimage.median_filter(picture, 5, mode="nearest"))

weights = np.array([1, 4, 6, 4, 1], np.float32) / 16
blurred = ndimage.convolve1d(ndimage.convolve1d(picture, weights, axis=0), weights, axis=1)
for textures in (True, False):
    convolution = Convolution(picture.shape, weights, extra_options={"dont_use_textures": not textures})
    np.testing.assert_allclose(convolution(picture), blurred, atol=1e-5)

y, x = np.mgrid[:SIZE, :SIZE] - SIZE / 2
phantom = (np.exp(-((x - 10) ** 2 + y**2) / 60) + 0.5 * np.exp(-((x + 12) ** 2 + (y - 9) ** 2) / 30)).astype(np.float32)
angles = np.linspace(0, np.pi, 120, endpoint=False)
sinogram = Projection(phantom.shape, angles).projection(phantom)
np.testing.assert_allclose(sinogram.sum(axis=1), phantom.sum(), rtol=0.01)
error = np.abs(Backprojection(sinogram.shape, angles=angles).filtered_backprojection(sinogram) - phantom).max()
assert error < 0.05, error
print(f"3 filters match SciPy, and a tomogram is within {error:.3f} of its picture")
