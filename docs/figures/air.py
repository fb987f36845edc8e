"""Draws air.png, and prints the sensitivity lost to each kind of interference.

python3 docs/figures/air.py build/peaktag [-s KEY=VALUE]...
"""

from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy import signal, stats
from signals import Samples, at_nine_in_ten, noise, qpsk, share_found

APART, COUNT, PFA = 9000, 9000 * 600, 1e-9
SNRS_DB = np.arange(11, 18.1, 0.5)
REFERENCE, FLAT = qpsk(256), np.ones(1 << 16)
Air = tuple[Samples, NDArray[np.float64]]  # with its density


def tone(frequency: float, db: float) -> Air:
    """An ideal filter takes it out at no cost."""
    return noise(COUNT) + 10 ** (db / 20) * np.exp(2j * np.pi * frequency * np.arange(COUNT)), FLAT


def band(middle: float, width: float, db: float, floor: float = 1) -> Air:
    """Noise whose density is `db` over 1 in part of the band, on a white floor."""
    taps = (
        10 ** (db / 20) * signal.firwin(255, width) * np.exp(2j * np.pi * middle * np.arange(255))
    )
    air = signal.oaconvolve(noise(COUNT), taps, "same") + np.sqrt(floor) * noise(COUNT)
    return air, abs(np.fft.fft(taps, len(FLAT))) ** 2 + floor


def curve(air: Air) -> list[float]:
    """The SNR is that after a matched filter that knows the density."""
    ideal = np.mean(abs(np.fft.fft(REFERENCE, len(FLAT))) ** 2 / air[1])
    return [share_found(air[0], REFERENCE, np.sqrt(10 ** (s / 10) / ideal), APART) for s in SNRS_DB]


KINDS: dict[str, Callable[[], Air]] = {
    "white noise": lambda: (noise(COUNT), FLAT),
    "a carrier outside the band, 40 dB": lambda: tone(0.3712, 40),
    "a tone in the band, 30 dB": lambda: tone(0.0437, 30),
    "a DC spike, 20 dB": lambda: tone(0, 20),
    "a neighbouring channel, 30 dB": lambda: band(0.3, 0.15, 38),
    "a receiver's filter": lambda: (band(0, 0.36, 0, 1e-4)[0], FLAT),  # as bursts pass it too
    "half of the band jammed, 25 dB": lambda: band(0.11, 0.2, 32),
}
THEORY = list(stats.ncx2.sf(-2 * np.log(PFA), 2, 2 * 10 ** (SNRS_DB / 10)))

plt.figure(figsize=(8, 4))
plt.plot(SNRS_DB, THEORY, "k-", linewidth=2, label="a filter that knows the spectrum")
for name, make in KINDS.items():
    shares = curve(make())
    cost = at_nine_in_ten(shares, SNRS_DB) - at_nine_in_ten(THEORY, SNRS_DB)
    print(f"{name}: {cost:.2f} dB", flush=True)
    plt.plot(SNRS_DB, shares, ".-", linewidth=1, label=name)
plt.xlabel("SNR after that filter (dB)")
plt.ylabel("share of bursts found")
plt.legend(frameon=False, fontsize=9, loc="lower right")
plt.savefig(Path(__file__).with_suffix(".png"), dpi=100, bbox_inches="tight")
