"""Remove spikes and drift from repeated recordings, with SciPy, NumPy and pandas. The recordings are simulated."""

import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

rng = np.random.default_rng(0)
trials = rng.standard_normal((40, 500_000), np.float32)
trials.flat[rng.integers(trials.size, size=trials.size // 200)] += 50

smooth = signal.medfilt(trials, (1, 9))
drift = ndimage.percentile_filter(smooth, 20, size=(1, 31))
typical = stats.trim_mean(smooth - drift, 0.1)
noise = stats.median_abs_deviation(trials, scale="normal")
ceiling = pd.DataFrame(trials[:8].T).rolling(30).quantile(0.75)

print(f"typical {np.median(typical):.3f}, noise {np.median(noise):.3f}, ceiling {ceiling.mean().mean():.3f}")
