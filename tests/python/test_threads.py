"""Searches with clutter, beside each other and beside another user of the system's LAPACK."""

import ctypes
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peaktag as package
from conftest import BUILD, ROOT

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


# The real race is too rare to rely on. This passes for the serial OpenBLAS, and always catches it.
WATCHED_LAPACK = """
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
static atomic_int inside;
static void enter(void) { if (inside++) abort(); usleep(200); inside--; }
int openblas_get_parallel(void) { return 0; }
void cpotrf_(void) { enter(); }
void ctrsv_(void) { enter(); }
"""
SEARCHES = """
import ctypes, threading, test_threads as test
searches = [threading.Thread(target=test.search, args=[test.radar(n)]) for n in range(2)]
lapack = ctypes.CDLL("liblapack.so.3")
for each in searches:
    each.start()
while any(each.is_alive() for each in searches):
    lapack.ctrsv_()
"""


def test_no_two_threads_meet_in_a_serial_lapack(tmp_path):
    library = tmp_path / "liblapack.so.3"
    for_numpy = ["-Wl,--no-as-needed", "-l:libopenblas.so.0"]  # the other routines
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", library, *for_numpy]
    subprocess.run(compiler, input=WATCHED_LAPACK, text=True, check=True)
    environment = {
        **os.environ,
        "PYTHONPATH": f"{BUILD}/python:{ROOT}/tests:{ROOT}/tests/python",
        "LD_LIBRARY_PATH": f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', tmp_path)}",
    }
    done = subprocess.run(
        [sys.executable, "-c", SEARCHES], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
