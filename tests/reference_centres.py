"""The least sum of distances, by a method that shares nothing with the engine's."""

import numpy as np


def sum_of_distances(points, centre):
    return np.linalg.norm(points - centre, axis=-1).sum(axis=-1)


def least_sum(points):
    """Newton's method on ever less smoothed distances, or else the best observation."""
    centre = np.median(points, axis=0)
    spread = sum_of_distances(points, centre) / len(points)
    for smoothing in spread * 10.0 ** -np.arange(10) if spread else ():

        def smoothed(point, smoothing=smoothing):
            return np.sqrt(((points - point) ** 2).sum(axis=1) + smoothing**2)

        for _ in range(25):
            distances = smoothed(centre)
            pulls = (points - centre) / distances[:, None]
            curvature = np.eye(len(centre)) * (1 / distances).sum() - (pulls / distances[:, None]).T @ pulls
            step = np.linalg.lstsq(curvature, pulls.sum(axis=0))[0]
            trials = (centre + step / 4**halvings for halvings in range(20))
            better = next((trial for trial in trials if smoothed(trial).sum() < distances.sum()), None)
            if better is None:
                break
            centre = better
    return min(sum_of_distances(points, centre), sum_of_distances(points, points[:, None]).min())
