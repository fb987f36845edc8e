"""Draws radar.png: python3 docs/figures/radar.py build/peaktag. It prints the echoes found."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

RATE, COUNT = 2e6, 3_000_000
AIRCRAFT = [(90.4, 120, -45), (90.4, -63, -58), (201, 31, -70), (310.7, -150, -62)]
HERE = Path(__file__).parent

random = np.random.default_rng(1)
bins, seconds = np.fft.fftfreq(COUNT, 1.0), np.arange(COUNT) / RATE
noise = random.standard_normal((3, 2 * COUNT)).view(complex) / 2**0.5
spectrum = np.fft.fft(noise[0]) * (abs(bins) < 0.38)
seen = 10 ** (-50 / 20) * noise[1]
for delay, hertz, level in [(0, 0, 0), (7.5, 0, -15), (140, 0, -30), *AIRCRAFT]:
    path = np.fft.ifft(spectrum * np.exp(-2j * np.pi * bins * delay))
    seen += 10 ** (level / 20) * path * np.exp(2j * np.pi * hertz * seconds)

with tempfile.TemporaryDirectory() as folder:
    recording = Path(folder, "sky.cf32")
    both = np.stack([np.fft.ifft(spectrum) + 1e-3 * noise[2], seen], 1)
    both.astype(np.complex64).tofile(recording)
    settings = ["-c", HERE / "../../conf/passive-radar.cfg", "--print", "table"]
    plot = ["--plot", HERE / "radar.png"]
    subprocess.run([sys.argv[1], "detect", *map(str, settings + plot), recording], check=True)
