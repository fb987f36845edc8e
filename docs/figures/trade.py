"""Prints what the default decision costs: the sensitivity lost in white noise,
and the false peaks in bursty interference.

python3 docs/figures/trade.py build/peaktag [-s KEY=VALUE]...
"""

from collections.abc import Callable

import numpy as np
from signals import Samples, at_nine_in_ten, noise, offsets, qpsk, random, share_found, unit

APART, COUNT, REFERENCES, PFA = 6000, 6000 * 1000, 40, 3e-7
SNRS_DB = np.arange(14, 17.6, 0.5)


def on_off(bits: int) -> Samples:
    return unit(np.array([[bit, 1 - bit] for bit in random.integers(0, 2, bits)]).ravel() + 0j)


def loss_db(reference: Samples) -> float:
    """Relative to the fixed threshold that has the same false-alarm rate in white noise."""
    rest, needed = noise(COUNT), []
    for setting in ["pfa=1e-9", f"threshold={1 - 1e-9 ** (1 / (len(reference) - 1))}"]:
        shares = [share_found(rest, reference, 10 ** (s / 20), APART, setting) for s in SNRS_DB]
        needed.append(at_nine_in_ten(shares, SNRS_DB))
    return needed[0] - needed[1]


def packets(frequency: float) -> Samples:
    """QPSK for a third of the time, 0 to 40 dB over the noise."""
    levels = 10 ** random.uniform(0, 2, (COUNT // APART, 1)) * (np.arange(APART) < APART // 3)
    carrier = np.exp(2j * np.pi * frequency * np.arange(COUNT))
    air: Samples = noise(COUNT) + levels.ravel() * qpsk(COUNT // 4) * np.sqrt(COUNT) * carrier
    return air


KINDS: dict[str, Callable[[], Samples]] = {
    "256 symbols": lambda: qpsk(256),
    "64 symbols": lambda: qpsk(64),
    "32 symbols": lambda: qpsk(32),
    "13 symbols": lambda: qpsk(13),
    "120 on-off bits": lambda: on_off(120),
}
AIRS = [packets(0), packets(0.3)]

print("| reference | lost in white noise | false peaks in packets | in packets beside its band |")
print("|---|---|---|---|")
for name, make in KINDS.items():
    references = [make() for _ in range(REFERENCES)]
    rates = [
        len(offsets(air, references, f"pfa={PFA}")) / (PFA * COUNT * REFERENCES) for air in AIRS
    ]
    print(f"| {name} | {loss_db(make()):.1f} dB | {rates[0]:.1f} | {rates[1]:.1f} |", flush=True)
