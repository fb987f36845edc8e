"""Each recipe of the manual, as it is written, on the signal that it describes."""

import csv
import runpy
import shlex

import numpy as np
import peaktag as package
import pytest
from conftest import ROOT, peaktag
from protocol_scenes import Scene, noise, shifted, sigmf
from transmissions import lsb_first

EXAMPLES = runpy.run_path(ROOT / "tests/python/examples.py")
PAGE = ROOT / "docs/recipes.md"


def cook(name, folder, samples, rate):
    EXAMPLES["save_files"](PAGE, folder)
    (words,) = [shlex.split(line) for line, _ in EXAMPLES["commands"](PAGE) if f" {name} " in line]
    sigmf(folder, samples, rate, name=words[-1].removesuffix(".sigmf-meta"))
    return peaktag(*words[1:], cwd=folder)


@pytest.mark.parametrize("chip", [305e-6, 350e-6, 405e-6])
def test_a_remote_control(chip, tmp_path):
    rate, code = 250e3, np.random.default_rng(1).integers(0, 2, 24)
    frame = np.r_[1, np.zeros(31), np.concatenate([[1, bit, bit, 0] for bit in code])]
    chips = np.r_[np.zeros(100), np.tile(frame, 4), np.zeros(100)]
    sent = chips[(np.arange(int(len(chips) * chip * rate)) / rate / chip).astype(int)]
    events = cook(
        "remote.cfg", tmp_path, 2 * shifted(sent, 63e3, rate) + noise(len(sent)), rate
    ).events
    starts = (100 + 128 * np.arange(4)) * chip * rate
    assert [event["offset"] for event in events] == pytest.approx(starts, abs=chip * rate)


def ax25(frames, rng):
    """The levels on the air, and the bit at which each frame's last two flags start."""
    bits, starts = [], []
    for call in frames:
        bits += list(np.tile(lsb_first(0x7E, 8), 20))
        starts.append(len(bits) - 16)
        for byte in [*(2 * letter for letter in call.ljust(6)), *rng.integers(0, 256, 60)]:
            for bit in lsb_first(byte, 8):
                bits += [bit, 0] if bit and bits[-4:] == [1] * 4 else [bit]
    sent = [0] * 17
    for level in np.cumsum(1 - np.array(bits)) % 2:
        sent.append(level ^ sent[-12] ^ sent[-17])
    return 2.0 * np.array(sent[17:]) - 1, starts


@pytest.mark.parametrize("is_audio", [False, True])
def test_a_cubesat(is_audio, tmp_path):
    levels, starts = ax25([b"CQ", b"BEACON", b"CQ"], np.random.default_rng(1))
    hertz = np.convolve(np.repeat(2400 * levels, 5), np.ones(3) / 3, "same") + 9e3
    air = np.exp(2j * np.pi * np.cumsum(hertz) / 48e3) + 0.15 * noise(len(hertz))
    air = np.angle(air[1:] * air[:-1].conj()) if is_audio else air
    offsets = cook("cubesat.cfg", tmp_path, air, 48e3).offsets
    assert offsets == pytest.approx([5 * starts[0], 5 * starts[2]], abs=5)
    assert (tmp_path / "frames.sigmf-data").stat().st_size > 0


def test_all_of_a_bands_channels(tmp_path):
    carriers = [-93.75e3, -6.25e3, 6.25e3, 81.25e3]
    scenes = [Scene("dmr", 250e3, carrier + 300, 35, kind="ms") for carrier in carriers]
    air = sum(np.roll(scene.samples, 700 * i) for i, scene in enumerate(scenes))
    rows = list(csv.DictReader(cook("pmr446.cfg", tmp_path, air, 250e3).out.splitlines()))
    found = sorted(round(float(row["frequency"]) / 6250) * 6250 for row in rows)
    assert found == sorted(carriers * len(scenes[0].starts))


def test_weak_gps(tmp_path):
    rate, doppler, rng = 2.048e6, 2830.0, np.random.default_rng(1)
    chips = package.waveform("gps-ca", 1.023e6, id=19).real
    sent = ((np.arange(840_000) + 9000) / rate * 1.023e6 * (1 + doppler / 1575.42e6)).astype(int)
    signal = chips[sent % 1023] * rng.choice([-1, 1], 30)[sent // 20460]
    air = shifted(signal, doppler, rate) * (10**2.6 / rate) ** 0.5 + noise(len(signal))
    _, row = cook("weak-gps.cfg", tmp_path, air, rate).out.splitlines()
    _, _, offset, frequency, *_, name = row.split()
    assert name == "G19" and float(frequency) == pytest.approx(doppler, abs=30)
    assert (int(offset) + 9000 + 1) % 2048 <= 2
