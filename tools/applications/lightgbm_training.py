"""LightGBM's training with histograms from the device, against the same on the CPU. Each bin count has its own kernel."""

import lightgbm
import numpy as np

random = np.random.default_rng(7)
features = random.normal(size=(5000, 12))
target = np.sin(features[:, 0]) + features[:, 1] * features[:, 2] + 0.1 * random.normal(size=5000)

gaps = []
for bins in (15, 63, 255):
    common = {"max_bin": bins, "num_leaves": 15, "learning_rate": 0.3, "num_threads": 1, "verbose": -1}
    ours, theirs = (
        lightgbm.train({**common, "device_type": device}, lightgbm.Dataset(features, target), 10).predict(features)
        for device in ("gpu", "cpu")
    )
    assert np.mean((ours - target) ** 2) < 0.5 * target.var(), "the model has learnt little"
    gaps.append(np.abs(ours - theirs).max())
assert max(gaps) < 1e-4, gaps
print(f"{len(gaps)} models predict within {max(gaps):.0e} of the CPU's")
