"""Writes the tutorial's recording, air.sigmf-meta: a pager, a two-way radio, a meter, and three
packets from a cheap FSK transmitter."""

import json
from pathlib import Path

import numpy as np

RATE, COUNT = 1e6, 300_000
random = np.random.RandomState(1)
air = 0.01 * random.standard_normal(2 * COUNT).view(complex)


def send(start: int, data: bytes, baud: float, carrier: float, swing: float, gain: float) -> None:
    """FSK, in which a 1 is `swing` Hz over the carrier."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8))
    symbols = (np.arange(int(len(bits) * RATE / baud)) * baud / RATE).astype(int)
    hertz = carrier + swing * (2.0 * bits[symbols] - 1)
    air[start : start + len(hertz)] += gain * np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE)


send(10_000, bytes.fromhex("aa" * 12 + "7cd215d8") + random.bytes(64), 2400, -250e3, -4500, 0.01)
for start in range(20_000, 270_000, 60_000):
    burst = b"".join([random.bytes(7), bytes.fromhex("bc64b2"), random.bytes(6)])
    send(start, burst, 4800, -100e3, 1944, 0.02)
for start in (60_000, 230_000):
    send(start, bytes.fromhex("55" * 4 + "543d") + random.bytes(40), 100e3, 325e3, 50e3, 0.06)
for start, text, gain in (
    (31_000, b"hello", 0.05),
    (88_500, b"world", 0.12),
    (150_250, b"again", 0.03),
):
    send(start, bytes.fromhex("aaaa2dd4e9ca") + text, 25e3, 31e3, 23e3, gain)

(air.view(float) * 32768).astype("<i2").tofile("air.sigmf-data")
about = {"core:datatype": "ci16_le", "core:sample_rate": RATE, "core:version": "1.2.0"}
Path("air.sigmf-meta").write_text(
    json.dumps({"global": about, "captures": [{"core:sample_start": 0}], "annotations": []})
)
