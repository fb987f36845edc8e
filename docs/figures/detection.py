"""Draws detection.png. Run it with build/python on PYTHONPATH."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from gnuradio import blocks, digital, gr, peaktag
from numpy.typing import NDArray

LENGTH, APART, BURSTS, PFA = 256, 1500, 400, 1e-9
SNRS_DB = np.arange(-16, 6.1, 1.0)
Samples = NDArray[np.complex64]
random = np.random.default_rng(1)
REFERENCE = np.exp(2j * np.pi * random.random(LENGTH)).astype(np.complex64)


def tags_of(block: Any, key: str, air: Samples) -> list[int]:
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(blocks.vector_source_c(air), block, sink)
    graph.run()
    return [tag.offset for tag in sink.tags() if str(tag.key) == key]


def by_peaktag(air: Samples) -> list[int]:
    return tags_of(peaktag.correlator("", REFERENCE, sample_rate=1), "peaktag", air)


def by_theory(air: Samples) -> list[int]:
    least = 1 - PFA ** (1 / (LENGTH - 1))
    return tags_of(
        peaktag.correlator("", REFERENCE, sample_rate=1, threshold=least), "peaktag", air
    )


def by_corr_est(air: Samples) -> list[int]:
    """It delays its output by the reference's length, and tags one sample early."""
    return [
        n + 1 - LENGTH for n in tags_of(digital.corr_est_cc(REFERENCE, 1, 0), "corr_start", air)
    ]


def by_qdetector(air: Samples) -> list[int]:
    """It reports once its buffer, of twice the reference's length, starts with the burst."""
    liquid = ctypes.CDLL("libliquid.so")
    liquid.qdetector_cccf_create.restype = liquid.qdetector_cccf_execute.restype = ctypes.c_void_p
    liquid.qdetector_cccf_execute.argtypes = [ctypes.c_void_p, ctypes.c_double]  # two floats
    detector = ctypes.c_void_p(liquid.qdetector_cccf_create(REFERENCE.ctypes, LENGTH))
    liquid.qdetector_cccf_set_range(detector, ctypes.c_float(0))
    samples = enumerate(air.view(np.float64).tolist())
    return [n + 1 - 2 * LENGTH for n, x in samples if liquid.qdetector_cccf_execute(detector, x)]


def tally(detect: Callable[[Samples], list[int]], snr_db: float) -> tuple[float, int]:
    """The share of the bursts that are found, and the count of false tags."""
    noise = np.random.default_rng(2).standard_normal((BURSTS, 2 * APART)).view(complex)
    air = noise * np.sqrt(0.5 / 10 ** (snr_db / 10))
    air[:, 500 : 500 + LENGTH] += REFERENCE
    found = detect(air.astype(np.complex64).ravel())
    true = [n // APART for n in found if abs(n % APART - 500) <= 1]
    return len(set(true)) / BURSTS, len(found) - len(true)


figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6))
for name, detector, style in [
    ("peaktag, no threshold set", by_peaktag, "o"),
    ("the exact threshold for white noise", by_theory, "k-"),
    ("qdetector, its default of 0.5", by_qdetector, "s-"),
    ("corr_est_cc, its default of 0.9, at a gain of exactly 1", by_corr_est, "^-"),
]:
    shares, false_tags = zip(*(tally(detector, snr) for snr in SNRS_DB), strict=True)
    left.plot(SNRS_DB, shares, style, label=name)
    right.plot(SNRS_DB, false_tags, style)
left.set(xlabel="SNR for each sample (dB)", ylabel="share of bursts found")
right.set(xlabel="SNR for each sample (dB)", ylabel="false tags", yscale="symlog")
figure.legend(loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=2, frameon=False)
plt.savefig(Path(__file__).with_suffix(".png"), dpi=100, bbox_inches="tight")
