"""Passive radar by PyPI's pyAPRiL, beside peaktag's figure. `peaktag bench pyapril` runs this.

It takes the clutter out and makes the map, by its quickest methods, and looks for no echoes there.
Its detector needs a whole number of its batches, so it is given a block that is a little shorter.
"""

import contextlib
import io
import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from pyapril.clutterCancellation import Wiener_SMI_MRE
from pyapril.detector import cc_detector_ons

RATE, DELAYS, TAPS, DOPPLER = 2e6, 411, 410, 200
BLOCK = 1_500_000 // DELAYS * DELAYS


def times_real_time(seconds: float) -> float:
    noise = np.random.default_rng(1).standard_normal((2, 2 * BLOCK), np.float32)
    reference, other = noise.view(np.complex64)
    other += reference
    times = [time.monotonic()]
    while len(times) < 3 or times[-1] < times[1] + seconds:
        with contextlib.redirect_stdout(io.StringIO()):
            cleaned, _ = Wiener_SMI_MRE(reference, other, TAPS)
            cc_detector_ons(reference, cleaned, RATE, DOPPLER, DELAYS)
        times.append(time.monotonic())
    return (len(times) - 2) * BLOCK / RATE / (times[-1] - times[1])


if __name__ == "__main__":
    own = float(sys.argv[1]) * RATE / 1e6
    peer = times_real_time(float(sys.argv[2])) * RATE / 1e6
    name, against = "cpu, one thread, radar", "pyAPRiL"
    print(f"{name:38} {own:8.4g} {'MS/s':9} {against:22} {peer:8.4g} {own / peer:7.2f}x")
