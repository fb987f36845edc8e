"""Live references in the command: their settings, several recordings, and the map's pictures."""

import json

import numpy as np
import pytest
from conftest import BUILD, ROOT, peaktag
from pictures import read_png
from test_radio import DRIVER, on_air

RATE, LENGTH, COUNT = 1e6, 8192, 40000
ENTRY = f"channel = 0; length = {LENGTH}; lags = {{ min = -50; max = 50; }};"


def heard(times):
    """One signal in a quarter of the band, at any times in seconds."""
    random = np.random.default_rng(3)
    hertz, phases = random.uniform(-1.2e5, 1.2e5, 400), random.uniform(0, 1, 400)
    tones = (np.exp(2j * np.pi * (f * times + p)) for f, p in zip(hertz, phases, strict=True))
    return (sum(tones) / 20).astype(np.complex64)


def noise(seed, count, band=0.8):
    spectrum = np.random.default_rng(seed).standard_normal(2 * count).view(complex)
    return np.fft.ifft(spectrum * (abs(np.fft.fftfreq(count)) < band / 2)) * (count / 2) ** 0.5


def radar(count, rate=RATE):
    """Two columns, with echoes at (30, 250 Hz) and (70, -125 Hz) for each MS/s."""
    sent, turns = noise(1, count), 2j * np.pi * np.arange(count) / rate
    seen = sent + 0.3 * np.roll(sent, 5) + 1e-3 * noise(2, count, 1)
    seen += 0.01 * np.roll(sent, 30) * np.exp(250e-6 * rate * turns)
    seen += 0.003 * np.roll(sent, 70) * np.exp(-125e-6 * rate * turns)
    return np.stack([sent, seen], 1).astype(np.complex64)


def write_sigmf(folder, name, samples, rate=RATE, stamps=((0, 0),)):
    """Each stamp is a sample, and its time in ns."""
    samples.tofile(folder / f"{name}.sigmf-data")
    captures = [
        {"core:sample_start": n, "core:datetime": f"2024-05-01T12:00:{ns / 1e9 + 10:012.9f}Z"}
        for n, ns in stamps
    ]
    about = {"core:datatype": "cf32_le", "core:sample_rate": rate}
    path = folder / f"{name}.sigmf-meta"
    path.write_text(json.dumps({"global": about, "captures": captures}))
    return path


def detect(folder, *arguments, entry=ENTRY, more="", **options):
    (folder / "c.cfg").write_text(f"references = ( {{ {entry} }} );\n{more}\n")
    return peaktag("detect", "-c", folder / "c.cfg", *arguments, **options)


def delays(result, channel=1):
    return [e["delay"] for e in result.events if e.get("channel") == channel]


@pytest.fixture(scope="module")
def first():
    return heard(np.arange(COUNT) / RATE)


@pytest.mark.parametrize(
    ("entry", "more", "words"),
    [
        (ENTRY.replace("channel = 0", "channel = 2"), "", "no channel 2"),
        (ENTRY, "channels = 1;", "no other channel"),
        (ENTRY.replace("max = 50", "max = 2000000"), "", "lags.max"),
        (ENTRY.replace("max = 50", "max = -60"), "", "lags.min = -50 lies above"),
        (ENTRY.replace("max = 50", "max = 0.5"), "", "whole number"),
        ("channel = 0; length = 100;", "", "both ends of its lags"),
        ("channel = 0; lags.min = 0; lags.max = 1;", "", "needs a `length`"),
        (ENTRY + "step = 9000;", "", "step = 9000"),
        (ENTRY + 'file = "a.cf32";', "", "takes no `file`"),
        (ENTRY + "clutter = { frequency = 2; };", "", "clutter needs its lags"),
        (ENTRY + "clutter = { lags = 3000; };", "", "quarter of its length"),
        (ENTRY + "clutter = { lags = 99; frequency = 5e3; };", "", "lower clutter.lags"),
        (ENTRY + "clutter = 32;", "", "clutter.lags"),
        (ENTRY, "clutter = { lags = 32; };", "belongs to a live reference"),
        (ENTRY, "integrate = { period = 100; count = 2; };", "cannot integrate"),
        ('waveform = "wifi-ltf"; clutter = { lags = 4; };', "", "clutter needs a live reference"),
        (ENTRY + "}, {" + ENTRY, "", "used twice"),
        (
            "channel = 0; length = 16e6; lags = { min = -1e6; max = 1e6; };",
            "frequency = { min = -1e5; max = 1e5; };",
            "over the limit of 8",
        ),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, entry, more, words):
    channels = "" if "channels" in more else "channels = 2;"
    text = f"sample_rate = 1e6; {channels} references = ( {{ {entry} }} ); {more}"
    (tmp_path / "c.cfg").write_text(text)
    peaktag("info", "-c", tmp_path / "c.cfg").assert_refused(words)


def test_recordings_are_aligned_by_their_stamps_and_resampled(tmp_path, first):
    paths = [write_sigmf(tmp_path, "a", first)]
    late = heard(-3.4567e-3 + np.arange(COUNT + 9000) / RATE - 17.3e-6)
    paths.append(write_sigmf(tmp_path, "b", late, stamps=[(0, -3456700)]))
    fast = heard(np.arange(3 * COUNT) / 2.4e6 + 20.25e-6)
    paths.append(write_sigmf(tmp_path, "c", fast, 2.4e6))
    drifting = heard(np.arange(COUNT) / RATE * (1 + 8e-5) - 5e-6)
    paths.append(write_sigmf(tmp_path, "d", drifting, stamps=[(0, 0), (25000, 25002000)]))
    result = detect(tmp_path, *paths)
    assert delays(result, 1) == pytest.approx([17.3] * 4, abs=0.01)
    assert delays(result, 2) == pytest.approx([-20.25] * 3, abs=0.01)
    assert delays(result, 3) == pytest.approx([5] * 4, abs=0.01)
    assert result.events[0]["time_ns"] == 1714564810 * 10**9 + 5000
    assert detect(tmp_path, "--chunk", 999, *paths).out == result.out

    names = [{"name": "a", "hash": ""}, ["b", ""], {"name": "c.sigmf-meta"}, {"name": "d"}]
    (tmp_path / "all.sigmf-collection").write_text(
        json.dumps({"collection": {"core:streams": names}})
    )
    assert detect(tmp_path, tmp_path / "all.sigmf-collection").out == result.out
    slices = [detect(tmp_path, "--start", n, "--count", 20000, *paths) for n in (0, 20000)]
    assert slices[0].out + slices[1].out == result.out


def test_a_gap_in_another_recording_keeps_its_later_samples_in_place(tmp_path, first):
    late = heard(np.arange(COUNT) / RATE - 9e-6)
    stamps = [(0, 0), (8000, 17_000_000)]
    other = write_sigmf(tmp_path, "b", np.r_[late[:8000], late[17000:]], stamps=stamps)
    result = detect(tmp_path, write_sigmf(tmp_path, "a", first), other)
    assert result.offsets == [9, 2 * LENGTH + 9, 3 * LENGTH + 9]


def test_recordings_without_stamps_start_together_whatever_their_formats(tmp_path, first):
    first.tofile(tmp_path / "a.cf32")
    (np.roll(first, 7).view(np.float32) * 5000).astype(np.int16).tofile(tmp_path / "b.cs16")
    paths = [tmp_path / "a.cf32", tmp_path / "b.cs16"]
    result = detect(tmp_path, *paths, more="sample_rate = 1e6;")
    assert delays(result) == pytest.approx([7] * 4, abs=0.01)
    assert result.events[1]["gain"] == pytest.approx(5000 / 32768, rel=0.01)
    assert "warning" not in result.err
    mixed = detect(tmp_path, write_sigmf(tmp_path, "c", first), paths[1])
    assert mixed.offsets == result.offsets
    assert "b.cs16 has no time stamps" in mixed.err
    table = detect(tmp_path, "--print", "table", *paths, more="sample_rate = 1e6;").out.split()
    assert table[table.index("reference") - 1] == "delay" and table[-2:] == ["7.000", "channel0"]
    rows = detect(tmp_path, "--print", "csv", *paths, more="sample_rate = 1e6;").out.splitlines()
    assert float(rows[1].split(",")[rows[0].split(",").index("delay")]) == pytest.approx(7, 0.01)


def test_real_recordings_stay_real(tmp_path, first):
    first.real.tofile(tmp_path / "a.rf32")
    np.roll(first.real, 7).tofile(tmp_path / "b.rf32")
    result = detect(tmp_path, tmp_path / "a.rf32", tmp_path / "b.rf32", more="sample_rate = 1e6;")
    assert delays(result) == pytest.approx([7] * 4, abs=0.01)


def test_recordings_that_cannot_go_together_are_refused(tmp_path, first):
    a, b = write_sigmf(tmp_path, "a", first), write_sigmf(tmp_path, "b", first, stamps=[(0, 5e9)])
    detect(tmp_path, a, b).assert_refused("does not overlap", "starts 4.96 s after")
    detect(tmp_path, b, a).assert_refused("does not overlap", "ends 4.96 s before")
    detect(tmp_path, a, a, more="channels = 3;").assert_refused("2 channels in all")
    detect(tmp_path, a, "-").assert_refused("one of several")
    detect(tmp_path, a, tmp_path / "c.cf32").assert_refused("c.cf32 cannot be read")
    detect(tmp_path, "--annotate", a, a).assert_refused("--annotate")
    (tmp_path / "x.sigmf-collection").write_text('{"collection": {}}')
    detect(tmp_path, tmp_path / "x.sigmf-collection").assert_refused("lists no recordings")


@pytest.mark.skipif(not (BUILD / "soapy").exists(), reason="no SoapySDR")
@pytest.mark.parametrize("scale", [32768, 2048])
def test_a_radio_gives_several_channels(tmp_path, first, scale):
    both = np.stack([first, np.roll(first, 11)], 1) / 2
    radio = on_air(tmp_path, both, f"driver=playback,end=fail,channels=2,scale={scale}")
    more = "sample_rate = 1e6; channels = 2; radio.frequency = 1e8;"
    result = detect(tmp_path, radio, more=more, env=DRIVER)
    found = [json.loads(line)["delay"] for line in result.out.splitlines()]
    assert found == pytest.approx([11] * 4, abs=0.01)
    assert result.err.count("tuned 100000000") == 2
    detect(tmp_path, "-s", "channels=3", radio, more=more, env=DRIVER).assert_refused("2 channels")


@pytest.mark.parametrize(
    ("command", "option", "inside"),
    [("detect", "--plot", np.s_[772:1293, 92:898]), ("scope", "--snapshot", np.s_[77:413, 92:748])],
)
def test_the_map_is_drawn_by_delay_and_doppler(tmp_path, command, option, inside):
    if command == "scope" and "left out" in peaktag("scope").err:
        pytest.skip("no OpenGL")
    radar(70000).tofile(tmp_path / "x.cf32")
    entry = "channel = 0; length = 32768; lags = { min = 0; max = 99; }; clutter = { lags = 8; };"
    (tmp_path / "c.cfg").write_text(
        f"sample_rate = 1e6; channels = 2; overlap = 4; references = ( {{ {entry} }} );"
        "frequency = { min = -500; max = 500; };"
    )
    picture = tmp_path / "map.png"
    result = peaktag(command, "-c", tmp_path / "c.cfg", option, picture, tmp_path / "x.cf32")
    assert delays(result) == pytest.approx([30, 70] * 2, abs=0.05)
    heat = read_png(picture)[inside]
    rows, columns = np.nonzero((heat[..., 1] > 240) & (heat[..., 0] < 170))
    assert np.median(columns) / heat.shape[1] == pytest.approx(0.305, abs=0.01)
    assert 1 - np.median(rows) / heat.shape[0] == pytest.approx(0.75, abs=0.02)


def test_the_shipped_settings_find_their_signals(tmp_path, first):
    radar(1_500_000, 2e6).tofile(tmp_path / "x.cf32")
    conf = ["-c", ROOT / "conf/passive-radar.cfg", "-s", "frequency.max=600"]
    found = peaktag("detect", *conf, "-s", "frequency.min=-600", tmp_path / "x.cf32")
    assert [(round(e["delay"]), round(e["frequency"])) for e in found.events] == [
        (30, 500),
        (70, -250),
    ]
    sent = noise(4, 140000).astype(np.complex64)
    paths = [write_sigmf(tmp_path, "a", sent), write_sigmf(tmp_path, "b", np.roll(sent, 33))]
    found = peaktag("detect", "-c", ROOT / "conf/time-difference.cfg", *paths)
    assert delays(found) == pytest.approx([33] * 2, abs=0.01)
