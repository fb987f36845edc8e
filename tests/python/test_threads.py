"""Searches with clutter, beside each other and beside another user of the system's LAPACK."""

import ctypes
import threading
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


def test_searches_with_clutter_disturb_neither_each_other_nor_lapacks_other_users():
    lapack = ctypes.CDLL("liblapack.so.3")
    order, has_ended = ctypes.c_int(700), threading.Event()
    matrix = (1 + 700 * np.eye(700)).astype(np.complex64)

    def factorise():
        factor, fault = matrix.copy(), ctypes.c_int()
        size, address = ctypes.byref(order), ctypes.c_void_p(factor.ctypes.data)
        lapack.cpotrf_(b"L", size, address, size, ctypes.byref(fault), ctypes.c_size_t(1))
        return factor.tobytes()

    def count_wrong_factors(due):
        return sum(factorise() != due for _ in iter(has_ended.is_set, True))

    signals = [radar(seed) for seed in range(2)]
    alone = [search(x) for x in signals]
    assert [[round(peak[1]) for peak in peaks] for peaks in alone] == [[85] * 100] * 2
    with ThreadPoolExecutor(3) as pool:
        wrong = pool.submit(count_wrong_factors, factorise())
        try:
            assert list(pool.map(search, signals * 4)) == alone * 4
        finally:
            has_ended.set()
        assert wrong.result() == 0
