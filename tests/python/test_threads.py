"""Searches with clutter, beside each other."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peaktag as package

LIVE = {"channel": 0, "length": 512, "lags": {"min": 0, "max": 99}, "clutter": {"lags": 60}}


def radar(seed):
    """Each block has one echo, 40 dB under the direct signal."""
    sent = np.random.default_rng(seed).standard_normal(2 * 512 * 100).view(complex)
    return np.stack([sent, sent + 0.3 * np.roll(sent, 20) + 0.01 * np.roll(sent, 85)], 1)


def search(x):
    peaks = package.detect(x, LIVE, sample_rate=1, backend="cpu", threads=1)
    return peaks[["offset", "delay", "score", "gain"]].tolist()


def test_searches_with_clutter_do_not_disturb_each_other():
    signals = [radar(seed) for seed in range(2)]
    alone = [search(x) for x in signals]
    assert [[round(peak[1]) for peak in peaks] for peaks in alone] == [[85] * 100] * 2
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(search, signals * 4)) == alone * 4
