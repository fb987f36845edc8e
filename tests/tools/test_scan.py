"""peaktag scan, and scan() in Python: what is named, and what is not."""

import os
import pty
import signal
import subprocess
import wave

import numpy as np
import peaktag as package
import pytest
from conftest import BUILD, peaktag
from protocol_scenes import Scene, noise, save, shifted
from test_find import MINE, sky
from transmissions import TRANSMISSIONS

WIDE = {"adsb", "ble", "droneid", "lte", "nr", "wifi", "zigbee"}


def scan(arguments, *more, **options):
    return peaktag("scan", *more, *arguments, **options)


def named(arguments, *more):
    return [row["protocol"] for row in scan(arguments, *more).events]


@pytest.mark.parametrize("name", TRANSMISSIONS)
def test_a_transmission_is_named_and_its_payload_is_not(name, tmp_path):
    """A wide capture's satellites take long, so they have a test of their own."""
    scene = Scene(name, rate=2.4e6 if name == "nr" else None, carrier=0 if name == "nr" else None)
    only = ["--find", ",".join(TRANSMISSIONS)] if name in WIDE else []
    (row,) = scan(scene.saved(tmp_path), *only).events
    assert row["protocol"] == name and row["count"] >= 2 and row["peak_snr_db"] > 20
    assert row["frequency"] == pytest.approx(scene.carrier, abs=0.1 * scene.rate / scene.symbol)


@pytest.mark.parametrize("name", ["ais", "ccsds", "dmr", "dstar", "nxdn", "p25", "pocsag", "rs41"])
def test_it_is_named_in_a_receivers_audio(name, tmp_path):
    assert named(Scene(name, carrier=0, snr_db=30).demodulated().saved(tmp_path)) == [name]


def test_a_satellite_is_named_if_it_is_in_both_dwells(tmp_path):
    assert named(save(tmp_path, *sky("gps", 4, rate=2e6))) == ["gps"]
    samples, rate = sky("gps", 11, rate=2e6)
    samples[10_500:] = noise(11_500, 2)
    arguments = save(tmp_path, samples, rate)
    assert peaktag("detect", "--find", "gps", *arguments).events
    assert named(arguments, "--find", "gps") == []


def test_nothing_is_named_in_noise_carriers_or_random_bits(tmp_path):
    rate, count = 250e3, 250_000
    air = noise(count) + 10 + shifted(np.full(count, 5), 40e3, rate)
    for baud, carrier, swing in (4800, -90e3, 1800), (9600, -50e3, 2400), (2400, 90e3, 4500):
        levels = np.random.default_rng(baud).choice([-1, 1], baud)
        hertz = carrier + swing * levels[(np.arange(count) * baud / rate).astype(int)]
        air += 10 * np.exp(2j * np.pi * np.cumsum(hertz) / rate)
    result = scan(save(tmp_path, air, rate))
    assert result.events == [] and "11 of 23 protocols tried, and 0 found" in result.err


def test_wide_fm_is_no_chirp(tmp_path):
    rate, count = 250e3, 100_000
    music = np.convolve(noise(count).real, np.hanning(600), "same")
    for hertz in (
        25e3 * music / music.std(),
        75e3 * np.sin(2 * np.pi * 100 / rate * np.arange(count)),
    ):
        air = np.exp(2j * np.pi * np.cumsum(hertz) / rate) + 0.1 * noise(count)
        assert named(save(tmp_path, air, rate), "--find", "lora") == []


def test_a_slower_signals_preamble_is_not_ais(tmp_path):
    """A high-pass filter makes the end of a long run cross over, as the end of AIS's flag does."""
    audio = Scene("rs41", carrier=0, snr_db=30).demodulated().samples
    high_passed = audio - np.convolve(audio, 0.04 * 0.96 ** np.arange(300))[: len(audio)]
    assert named(save(tmp_path, high_passed, 48e3)) == ["rs41"]


def test_stereo_audio_is_not_silently_taken_for_iq(tmp_path):
    audio = Scene("dmr", carrier=0, snr_db=30).demodulated().samples
    for right in audio, 0 * audio, noise(len(audio)).real:
        with wave.open(str(tmp_path / "x.wav"), "wb") as file:
            file.setparams((2, 2, 48_000, 0, "NONE", ""))
            file.writeframes((5000 * np.c_[audio, right]).astype("<i2").tobytes())
        is_warned = "give -s channels=2" in scan([tmp_path / "x.wav"], "--find", "dmr").err
        assert is_warned == (right is audio or not right.any())
        assert named([tmp_path / "x.wav"], "-s", "channels=2") == ["dmr"]


def audio_with(words, seconds=20):
    """Random bits at 4,800 Bd, with each of those digits at its symbol."""
    bits = np.random.default_rng(4).integers(0, 2, 4800 * seconds)
    for place, digits in words.items():
        bits[place : place + 4 * len(digits)] = np.unpackbits(
            np.frombuffer(bytes.fromhex(digits), np.uint8)
        )
    return np.repeat(bits - 0.5, 5) + 0.02 * noise(5 * len(bits)).real, 24e3


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ({1000: "bc64b2"}, []),
        ({1000: "bc64b2", 1200: "bc64b2", 1700: "bc64b2"}, []),
        ({1000: "bc64b2", 1288: "bc64b2"}, ["dmr"]),
        ({1000: "bc64b2", 1096: "bc64b2", 1192: "bc64b2", 1288: "bc64b2"}, []),
        ({1000: "1acffc1d"}, ["ccsds"]),
        ({1000: "1acffc1c"}, []),
    ],
    ids=["once", "off the frames", "a frame apart", "idle payload", "long", "long but wrong"],
)
def test_a_short_word_needs_its_frames_period(words, expected, tmp_path):
    arguments = save(tmp_path, *audio_with(words))
    assert len(peaktag("detect", "--find", "dmr,ccsds", *arguments).events) >= len(words) - 2
    assert named(arguments) == expected


def test_a_long_input_is_scanned_in_its_first_part_unless_told_otherwise(tmp_path):
    arguments = save(tmp_path, *audio_with({4800 * 179: "1acffc1d"}, 180))
    result = scan(arguments)
    assert result.events == [] and "in the first 4194304 samples" in result.err
    assert named(arguments, "--start", 4e6) == named(arguments, "--count", 5e6) == ["ccsds"]
    samples = np.load(arguments[-1])
    assert len(package.scan(samples, sample_rate=24e3)) == 0
    for source in samples, arguments[-1]:
        assert package.scan(source, sample_rate=24e3, start=4_000_000)["protocol"] == ["ccsds"]
    scan(arguments, "--start", 5e6).assert_refused("past the end")
    scan(arguments, "--count", 1e9).assert_refused("--count", "268435456")


def test_each_style_a_pipe_and_python_say_the_same(tmp_path):
    scene = Scene("dmr", carrier=-13e3)
    pager = Scene("pocsag", carrier=12e3, baud=2400).samples
    pager[: len(scene.samples)] += scene.samples
    arguments = save(tmp_path, pager, 48e3)
    rows = scan(arguments).events
    assert [(row["protocol"], row["count"]) for row in rows] == [("dmr", 13), ("pocsag", 3)]
    assert list(rows[0]) == ["protocol", "count", "frequency", "peak_snr_db"]
    table = [line.split() for line in scan(arguments, "--print", "table").out.splitlines()]
    assert table[0] == list(rows[0]) and table[2][:2] == ["pocsag", "3"]
    csv = scan(arguments, "--print", "csv").out.splitlines()
    assert csv[0] == ",".join(rows[0]) and csv[1].startswith('"dmr",13,')
    piped = scan([*arguments[:2], "-s", "format=cf32", "-"], input=pager.astype("c8").tobytes())
    assert piped.events == rows
    for source in pager, arguments[-1]:
        found = package.scan(source, sample_rate=48e3)
        assert found[["protocol", "count"]].tolist() == [("dmr", 13), ("pocsag", 3)]
        assert found["frequency"] == pytest.approx([row["frequency"] for row in rows], abs=0.01)
    with pytest.warns(RuntimeWarning, match="gps was not tried"):
        assert package.scan(pager, sample_rate=48e3, find="gps,pocsag")["protocol"] == ["pocsag"]
    assert "too few: gps\n" in scan(arguments, "--find", "gps,pocsag").err
    assert named(arguments, "--find", "gps,pocsag") == ["pocsag"]


def test_its_plot_has_a_label_for_each_protocol(tmp_path):
    arguments = Scene("dmr").saved(tmp_path)
    sizes = []
    for names in "dmr", "p25":
        assert scan(arguments, "--find", names, "--plot", tmp_path / "scan.svg").status == 0
        sizes.append((tmp_path / "scan.svg").read_text().count("<use"))
    assert sizes[0] - sizes[1] >= len("dmr")
    scan(arguments, "--plot", arguments[-1]).assert_refused(".png or .svg")


def test_one_wrong_protocol_does_not_stop_the_others(tmp_path):
    (tmp_path / "aaa.cfg").write_text("nonsense")
    (tmp_path / '=a"b.cfg').write_text(MINE % "mine" + "frame_periods = [ 0.18 ];")
    environment = {**os.environ, "PEAKTAG_PROTOCOL_PATH": str(tmp_path)}
    result = scan(Scene("p25").saved(tmp_path), "--print", "csv", env=environment)
    assert result.status == 2 and "aaa was not tried" in result.err
    assert [line.split(",")[0] for line in result.out.splitlines()[1:]] == ['"\'=a""b"', '"p25"']


def test_wrong_settings_are_said_once(tmp_path):
    arguments = save(tmp_path, noise(1000), 48e3)
    scan(arguments[2:]).assert_refused("sample_rate is missing")
    scan(arguments, "-s", "threshold=0.5").assert_refused("remove `threshold`")
    scan(arguments, "--find", "dmx").assert_refused("no protocol")
    with pytest.raises(package.SettingsError, match="sample_rate is missing"):
        package.scan(noise(1000))


def test_a_terminal_shows_which_protocol_is_being_tried(tmp_path):
    screen, terminal = pty.openpty()
    command = [BUILD / "peaktag", "scan", "--find", "dmr,p25", *save(tmp_path, noise(9000), 48e3)]
    subprocess.run(command, stderr=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(terminal)
    os.close(screen)
    assert "]   0%  dmr" in shown and "]  50%  p25" in shown


def test_a_signal_ends_a_scan_within_a_protocol(tmp_path):
    """The heading comes once the samples are read. That search would take many minutes."""
    arguments = [*save(tmp_path, noise(200_000), 4e6), "-s", "frequency=all", "-s", "backend=cpu"]
    command = [BUILD / "peaktag", "scan", "--find", "galileo", "--print", "csv", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline().startswith(b"protocol,")
            child.terminate()
            assert child.wait(60) == -signal.SIGTERM
        finally:
            child.kill()
