"""Writes the tutorial's recording, air.cs16: three FSK packets from a cheap transmitter."""

import numpy as np

RATE, EACH, COUNT = 1e6, 40, 200_000
PACKETS = [(31_000, b"hello", 0.05), (88_500, b"world", 0.12), (150_250, b"again", 0.03)]

air = 0.01 * np.random.RandomState(1).standard_normal(2 * COUNT).view(complex)
for start, text, gain in PACKETS:
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("aaaa2dd4e9ca") + text, np.uint8))
    hertz = 31e3 + 23e3 * np.repeat(2.0 * bits - 1, EACH)
    air[start : start + len(hertz)] += gain * np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE)
(air.view(float) * 32768).astype(np.int16).tofile("air.cs16")
