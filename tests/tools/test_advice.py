"""What the command says when a file gives no peaks. Each cure is pasted, and must then work."""

import re

import numpy as np
import peaktag as package
import pytest
from conftest import peaktag
from protocol_scenes import Scene, noise, save, shifted

RATE, STARTS = 250e3, [9000, 30_000]
WORD = {"hex": "1acffc1d", "symbol_rate": 25e3, "modulation": "gmsk"}
ENTRY = 'waveform = "sync-word"; hex = "1acffc1d"; symbol_rate = 25e3; modulation = "gmsk";'
CHIRP = 'waveform = "chirp"; bandwidth = 100e3; duration = 2e-3;'


def planted(burst, gain=3):
    air = noise(40_000)
    for start in STARTS:
        air[start : start + len(burst)] += gain * burst
    return air


def advised(folder, air, entry, *more, rate=RATE):
    """Returns the advice, and the offsets that its flags give. The time is ample."""
    arguments = ["-s", f"references=({{ {entry} }})", *more, *save(folder, air, rate)]
    result = peaktag("detect", "--advice", 200, *arguments)
    assert result.events == []
    advice = result.err.splitlines()[-1]
    flags = advice.partition(" add ")[2].split()
    return advice, peaktag("detect", *arguments, *flags).offsets if flags else None


def word(rate=RATE, **keys):
    return package.waveform("sync-word", rate, **WORD | keys)


def chirp(rate=RATE):
    return package.waveform("chirp", rate, bandwidth=100e3, duration=2e-3)


@pytest.mark.parametrize("more", [[], ["-s", "carriers=-90e3,-60e3"]])
def test_another_carrier(more, tmp_path):
    advice, found = advised(tmp_path, planted(shifted(word(), 71e3, RATE)), ENTRY, *more)
    assert float(re.search(r"another carrier, (\d+) Hz", advice)[1]) == pytest.approx(71e3, abs=99)
    assert found == STARTS


def test_carriers_that_lie_far_apart(tmp_path):
    air = planted(shifted(word(), 71e3, RATE))
    air[20_000:20_320] += 3 * shifted(word(), -80e3, RATE)
    advice, found = advised(tmp_path, air, ENTRY)
    assert advice.endswith("-s frequency=all") and found == [9000, 20_000, 30_000]


def test_i_and_q_swapped(tmp_path):
    advice, found = advised(tmp_path, planted(chirp().conj()), CHIRP)
    assert advice.endswith("swapped; add -s swap_iq=true") and found == STARTS
    advice, found = advised(tmp_path, planted(chirp()), CHIRP, "-s", "swap_iq=true")
    assert advice.endswith("-s swap_iq=false") and found == STARTS


def test_another_rate(tmp_path):
    advice, found = advised(tmp_path, planted(word(1.024e6), 1), ENTRY, rate=2.4e6)
    assert advice.endswith("-s sample_rate=1024000") and found == pytest.approx(STARTS, abs=3)


def test_another_rate_and_carrier(tmp_path):
    advice, found = advised(tmp_path, planted(shifted(word(500e3), 120e3, 500e3)), ENTRY)
    assert "at 500000 samples a second, at another carrier" in advice
    assert found == pytest.approx(STARTS, abs=1)


def test_a_threshold_that_is_too_high(tmp_path):
    advice, found = advised(tmp_path, planted(word(), 1), ENTRY, "-s", "threshold=0.9")
    assert "no fixed threshold" in advice and found == pytest.approx(STARTS, abs=1)


def test_a_match_that_is_just_too_weak(tmp_path):
    air = planted(chirp(), 0)
    air[9000:9500] += chirp() * (40**0.5 - np.vdot(chirp(), air[9000:9500]) / 500**0.5) / 500**0.5
    advice, found = advised(tmp_path, air, CHIRP, "-s", "pfa=1e-20")
    assert float(re.search(r"within ([\d.]+) dB", advice)[1]) == pytest.approx(0.8, abs=0.6)
    assert "at 0.036 s" in advice and found == [9000]


def test_matches_that_were_dropped(tmp_path):
    digits = "1acffc1d930b51de" * 2 + "7cd215d8352e352e" * 2
    entry = f'waveform = "sync-word"; hex = "{digits}"; modulation = "qpsk";'
    half = package.waveform("sync-word", RATE, hex=digits, modulation="qpsk")
    half[:64] = np.exp(2j * np.pi * np.random.default_rng(1).random(64))
    advice, found = advised(tmp_path, planted(half, 10), entry)
    assert "2 matches were dropped" in advice and "partial" in advice and found == STARTS


def test_a_word_with_wrong_bits(tmp_path):
    entry = ENTRY.replace("gmsk", "ook")
    advice, found = advised(tmp_path, planted(word(hex="1acf0c1d", modulation="ook"), 10), entry)
    assert "4 wrong symbols" in advice and found == pytest.approx(STARTS, abs=2)


def test_noise_gets_no_cure(tmp_path):
    advice, found = advised(tmp_path, noise(40_000), ENTRY)
    assert "may be noise" in advice and found is None


def test_silence_is_named(tmp_path):
    assert "every sample is 0" in advised(tmp_path, np.zeros(9000, complex), ENTRY)[0]


@pytest.mark.parametrize("absent", ["ais", "dstar", "ccsds"])
def test_another_protocols_audio_gets_no_cure(absent, tmp_path):
    arguments = Scene("dmr", carrier=0, snr_db=30).demodulated().saved(tmp_path)
    result = peaktag("detect", "--find", absent, "--advice", 200, *arguments)
    assert result.events == [] and "finds" not in result.err


def test_it_is_left_out_for_a_slice_a_pipe_or_peaks_and_can_be_turned_off(tmp_path):
    air = planted(shifted(word(), 71e3, RATE))
    arguments = ["-s", f"references=({{ {ENTRY} }})", *save(tmp_path, air, RATE)]

    def last_line(*more, **options):
        return peaktag("detect", *more, **options).err.splitlines()[-1]

    assert "searched in" in last_line("--advice", 0, *arguments)
    assert "searched in" in last_line("--count", 20_000, *arguments)
    assert "second look" in last_line("--count", 20_000, "--advice", 200, *arguments)
    assert "searched in" in last_line("-s", "frequency=all", *arguments)
    piped = [*arguments[:-1], "-s", "format=cf32", "-"]
    assert "searched in" in last_line(*piped, input=air.astype("c8").tobytes())
