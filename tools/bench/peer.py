"""The bank by PyPI's matchedfilter, beside peaktag's figure. `peaktag bench peer` runs this.

It is given ready spectra, at whichever size suits it best, and does not normalise its scores.
"""

import sys
import time

import matchedfilter
import numpy as np

ROWS, LENGTH, SEGMENTS = 32 * 41, 1024, 16


def cells_a_second(size: int, seconds: float) -> float:
    spectra = np.random.default_rng(1).standard_normal((ROWS + SEGMENTS, 2 * size), np.float32)
    bank = matchedfilter.MatchedFilter(size, ndata=SEGMENTS, ntemplates=ROWS, device="cpu")
    bank.set_templates(spectra[:ROWS].view(np.complex64))
    lags, times = size - LENGTH + 1, [time.monotonic()]
    while len(times) < 3 or times[-1] < times[1] + seconds:
        bank.set_data(spectra[ROWS:].view(np.complex64))
        bank.run(binsize=LENGTH, threshold=1e9, window=(0, lags))
        times.append(time.monotonic())
    return (len(times) - 2) * SEGMENTS * ROWS * lags / (times[-1] - times[1])


if __name__ == "__main__":
    own = float(sys.argv[1])
    peer = max(cells_a_second(size, float(sys.argv[2])) for size in (2048, 4096, 8192)) / 1e9
    name, against = "cpu, one thread, bank 32 x 1024 x 41", "matchedfilter"
    print(f"{name:38} {own:8.4g} G cells/s {against:22} {peer:8.4g} {own / peer:7.2f}x")
