"""The Python package beside the C library, SciPy and CuPy. `peaktag bench python` runs this.

Each finds a preamble of 256 samples. SciPy and CuPy are given a threshold that suits the noise.
"""

import importlib.util
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

sys.path.append(str(Path(__file__).parent / "python"))

import peaktag

LENGTH, APART, COUNT, SHORT = 256, 1 << 18, 1 << 25, 1 << 14


def seconds_each(search: Callable[[Any], Any], x: Any, seconds: float) -> float:
    times = [time.monotonic()]
    while len(times) < 3 or times[-1] < times[1] + seconds:
        if search(x).tolist() != list(range(100, len(x), APART)):
            sys.exit("the benchmark did not find its bursts")
        times.append(time.monotonic())
    return (times[-1] - times[1]) / (len(times) - 2)


def show(name: str, own: float, against: str, other: float) -> None:
    print(f"{name:38} {own:8.4g} {'MS/s':9} {against:22} {other:8.4g} {own / other:7.2f}x")


def main(library_rate: float, seconds: float) -> None:
    random = np.random.default_rng(1)
    reference = np.exp(2j * np.pi * random.random(LENGTH)).astype(np.complex64)
    x = np.tile(random.standard_normal(2 * APART, np.float32).view(np.complex64), COUNT // APART)
    x.reshape(-1, APART)[:, 100 : 100 + LENGTH] += 10 * reference

    def rate(search: Callable[[Any], Any], samples: Any) -> float:
        return len(samples) / seconds_each(search, samples, seconds) / 1e6

    def own(samples: Any) -> Any:
        return peaktag.detect(samples, reference)["offset"]

    def by(signal: Any, wanted: Any) -> Callable[[Any], Any]:
        def search(samples: Any) -> Any:
            magnitudes = abs(signal.correlate(samples, wanted, "valid", "fft"))
            return signal.find_peaks(magnitudes, 5 * LENGTH, distance=LENGTH)[0]

        return search

    long, short = rate(own, x), rate(own, x[:SHORT])
    show("python, preamble 256", long, "the C library", library_rate)
    if importlib.util.find_spec("scipy"):
        import scipy.signal

        theirs = by(scipy.signal, reference)
        show("  the same", long, "SciPy", rate(theirs, x[: COUNT // 8]))
        show(f"  {SHORT} samples a call", short, "SciPy", rate(theirs, x[:SHORT]))
    if importlib.util.find_spec("cupy"):
        import cupy
        import cupyx.scipy.signal

        on_gpu, theirs = cupy.asarray(x), by(cupyx.scipy.signal, cupy.asarray(reference))
        show("  on the GPU already", rate(own, on_gpu), "CuPy", rate(theirs, on_gpu))


if __name__ == "__main__":
    main(float(sys.argv[1]), float(sys.argv[2]))
