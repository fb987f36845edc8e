"""What air.py and trade.py share: seeded signals, and the command that their arguments name."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex128]
random = np.random.default_rng(1)


def noise(count: int) -> Samples:
    return random.normal(0, 0.5**0.5, 2 * count).view(complex)


def unit(samples: Samples) -> Samples:
    scaled: Samples = samples / np.linalg.norm(samples)
    return scaled


def qpsk(symbols: int, each: int = 4) -> Samples:
    """Root-raised-cosine, with a roll-off of 0.35 and unit energy."""
    pulses = np.kron(1j ** random.integers(0, 4, symbols), np.eye(each)[0])
    edge = np.clip((abs(np.fft.fftfreq(len(pulses), 1.0)) * each - 0.325) / 0.35, 0, 1)
    return unit(np.fft.ifft(np.fft.fft(pulses) * np.cos(np.pi / 2 * edge)))


def offsets(air: Samples, references: list[Samples], setting: str = "pfa=1e-9") -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.cf32") for i in range(len(references) + 1)]
        for path, samples in zip(paths, [air, *references], strict=True):
            samples.astype(np.complex64).tofile(path)
        listed = ",".join(f'{{file="{path}"}}' for path in paths[1:])
        settings = ["-s", "sample_rate=1", "-s", f"references=({listed})", "-s", setting]
        command = [sys.argv[1], "detect", *sys.argv[2:], *settings, str(paths[0])]
        printed = subprocess.run(command, capture_output=True, check=True).stdout
    return [json.loads(line)["offset"] for line in printed.splitlines()]


def share_found(
    rest: Samples, reference: Samples, gain: float, apart: int, setting: str = "pfa=1e-9"
) -> float:
    """The fraction found, of bursts planted in the middle of each `apart` samples."""
    bursts = len(rest) // apart
    one = np.pad(reference, (apart // 2, apart - apart // 2 - len(reference)))
    found = offsets(rest + gain * np.tile(one, bursts), [reference], setting)
    return sum(abs(offset % apart - apart // 2) <= 4 for offset in found) / bursts


def at_nine_in_ten(shares: list[float], snrs_db: NDArray[np.float64]) -> float:
    return float(np.interp(0.9, np.maximum.accumulate(shares), snrs_db, right=np.inf))
