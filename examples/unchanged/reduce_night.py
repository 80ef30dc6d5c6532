"""Combine a night's frames and measure the sky, with astropy, photutils and SciPy. The frames are simulated."""

import numpy as np
from astropy.stats import mad_std, sigma_clipped_stats
from photutils.background import Background2D
from scipy import ndimage

rng = np.random.default_rng(0)
frames = 1000 + 10 * rng.standard_normal((21, 1500, 1500), np.float32)
cosmic_rays = rng.integers(frames.size, size=frames.size // 200)
frames.flat[cosmic_rays] += 900

stacked, _, _ = sigma_clipped_stats(frames, axis=0, stdfunc="mad_std")
noise = mad_std(frames, axis=0)
sky = Background2D(stacked, 60).background_median
_, level, scatter = sigma_clipped_stats(stacked - sky)
is_hot = stacked - ndimage.median_filter(stacked, 7) > 4 * scatter

print(f"sky {sky:.1f}, residual {abs(level):.1f}, noise {np.median(noise):.1f}, hot pixels {is_hot.mean():.2%}")
