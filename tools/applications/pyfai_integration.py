"""pyFAI's azimuthal integration of a made-up diffraction pattern, with each OpenCL method against its Cython twin."""

import numpy as np
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

SHAPE, PIXEL, BINS = (200, 240), 1e-4, 150
COMMON = {"unit": "2th_deg", "error_model": "poisson"}
integrator = AzimuthalIntegrator(dist=0.05, poni1=0.009, poni2=0.013, detector=Detector(PIXEL, PIXEL, max_shape=SHAPE))
random = np.random.default_rng(3)
rings = 1000 + 800 * np.sin(integrator.center_array(unit="2th_deg") * 2)
picture, mask = random.poisson(rings).astype(np.int32), random.random(SHAPE) < 0.02

# Without the optional arrays, the kernels get null buffers and must not read them.
corrections = [{}, {"mask": mask, "dark": np.full(SHAPE, 3.0), "flat": random.uniform(0.9, 1.1, SHAPE)}]
checked = 0
for split, algorithm in (("no", "histogram"), ("bbox", "csr"), ("bbox", "lut"), ("full", "csr")):
    for extra in corrections:
        # A histogram engine that is kept would go on without the mask.
        integrator.reset()
        ours, theirs = (
            integrator.integrate1d(picture, BINS, **COMMON, method=(split, algorithm, engine), **extra)
            for engine in ("opencl", "cython")
        )
        assert ours.method.impl_lower == "opencl", ours.method
        np.testing.assert_allclose(ours.intensity, theirs.intensity, rtol=1e-5, err_msg=str(ours.method))
        np.testing.assert_allclose(ours.sigma, theirs.sigma, rtol=1e-5, err_msg=str(ours.method))
        checked += 1
print(f"{checked} integrations match the CPU's")
