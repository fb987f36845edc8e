"""Draws words.png: packets found against SNR, by each search and by GNU Radio's stock chain.

PYTHONPATH=build/python python3 docs/figures/words.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import peaktag
from gnuradio import analog, blocks, digital, gr
from gnuradio import filter as filters
from numpy.typing import NDArray

RATE, BAUD, EACH, DEVIATION, PACKETS = 250e3, 25e3, 10, 12.5e3, 200
WORD, APART = "2dd4e9ca", 4000
SNRS_DB = np.arange(-4, 21, 1.5)
Samples = NDArray[np.complex128]
random = np.random.default_rng(1)


def packets(deviation: float) -> tuple[Samples, NDArray[np.int64]]:
    """Each has 32 bits of preamble, the word and 64 more, on a carrier up to 2 kHz off."""
    air, starts = np.zeros(APART * (PACKETS + 1), complex), APART * np.arange(1, PACKETS + 1)
    for start in starts:
        octets = np.frombuffer(bytes.fromhex("aaaaaaaa" + WORD) + random.bytes(8), np.uint8)
        hertz = deviation * np.repeat(2.0 * np.unpackbits(octets) - 1, EACH)
        hertz += random.uniform(-2e3, 2e3)
        sent = np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE)
        air[start - 32 * EACH :][: len(sent)] = sent
    return air, starts


def by_peaktag(x: Samples, starts: NDArray[np.int64], **keys: bool) -> float:
    word = {"waveform": "sync-word", "hex": WORD, "modulation": "fsk", "symbol_rate": BAUD}
    found = peaktag.detect(
        x,
        {**word, "deviation": DEVIATION, **keys},
        sample_rate=RATE,
        frequency={"min": -2e3, "max": 2e3},
    )
    return float(np.mean((abs(found["offset"].astype(int)[:, None] - starts) < EACH).any(0)))


def by_stock_chain(x: Samples) -> float:
    """It allows two errors, as peaktag does. Every tag of its own is taken as true."""
    graph, kept = gr.top_block(), blocks.vector_sink_b()
    graph.connect(
        blocks.vector_source_c(x),
        filters.fir_filter_ccf(1, filters.firdes.low_pass(1, RATE, DEVIATION + BAUD / 2, 5e3)),
        analog.quadrature_demod_cf(RATE / (2 * np.pi * DEVIATION)),
        filters.fir_filter_fff(1, [1 / EACH] * EACH),
        digital.symbol_sync_ff(digital.TED_GARDNER, EACH, 0.1, 1, 1, 0.02, 1),
        digital.binary_slicer_fb(),
        digital.correlate_access_code_tag_bb(f"{int(WORD, 16):032b}", 2, "word"),
        kept,
    )
    graph.run()
    return len(kept.tags()) / PACKETS


figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
for panel, share in zip(panels, (1, 0.8), strict=True):
    air, starts = packets(share * DEVIATION)
    noise = random.normal(0, 0.5**0.5, (len(air), 2)) @ [1, 1j]
    signals = [noise + air * 10 ** (snr / 20) / EACH**0.5 for snr in SNRS_DB]
    curves = {
        "both": [by_peaktag(x, starts) for x in signals],
        "coherent": [by_peaktag(x, starts, demodulate=False) for x in signals],
        "by symbols": [by_peaktag(x, starts, coherent=False) for x in signals],
        "the stock chain": [by_stock_chain(x) for x in signals],
    }
    for (name, shares), style in zip(curves.items(), ("-", "o", "x--", ":"), strict=True):
        panel.plot(SNRS_DB, shares, style, label=name)
    panel.set(xlabel="Eb/N0 (dB)", title=f"{share:.0%} of the data sheet's deviation")
    panel.grid(alpha=0.3)
panels[0].set_ylabel("share of the packets found")
panels[0].legend()
figure.savefig(Path(__file__).with_name("words.png"), dpi=100)
