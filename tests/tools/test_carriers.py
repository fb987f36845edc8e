"""`carriers`, the whole band and drift, as they are written, and what the outputs say of them."""

import json

import numpy as np
import pytest
from test_plot import SPECTROGRAM, hottest, plot

EACH, COUNT = 32, 200000
SENDERS = [(40000, -300e3), (40100, 100e3), (140000, 200e3)]


@pytest.fixture
def band(bench):
    """The sync word at 31,250 Bd, from three senders, of which two send at once."""
    word = np.convolve(np.repeat(bench.sync, EACH), np.hanning(EACH) / (EACH / 2), "same")
    word.astype(np.complex64).tofile(bench.folder / "sync.cf32")
    air = np.random.default_rng(5).normal(0, 0.5**0.5, 2 * COUNT).view(complex)
    for offset, hertz in SENDERS:
        turns = hertz / 1e6 * np.arange(len(word))
        air[offset : offset + len(word)] += 3 * word * np.exp(2j * np.pi * turns)
    air.astype(np.complex64).tofile(bench.folder / "air.cf32")
    return bench


def found(bench, *arguments):
    events = bench.detect("-s", "pfa=1e-9", *arguments).events
    return [(event["offset"], round(event["frequency"], -2)) for event in events]


@pytest.mark.parametrize(
    "text",
    [
        "carriers = [-300e3, 100000, 2e5];",
        "carriers = (2e5, -3e5, 1e5,);",
        "carriers = { first = 2e5; step = -1e5; count = 6; };",
        "carriers = [-299e3, 101e3, 201e3]; frequency = { min = -2e3; max = 0; };",
        'frequency = "all";',
        'frequency = "All"; frequency.drift = { min = -1e4; max = 1e4; };',
        "frequency = { min = -3e5; max = 2e5; drift = { min = 0; max = 0; }; };",
        f"carriers = {[*range(-300000, 200001, 20000), *(3e5 + n / 2 for n in range(400))]};",
    ],
    ids=lambda text: text[:30],
)
def test_each_way_to_write_it_finds_every_sender(band, text):
    band.configure(text)
    assert found(band) == SENDERS


@pytest.mark.parametrize(
    ("text", "override"),
    [
        ("frequency = { min = 1; max = 2; };", "frequency=all"),
        ("carriers = { first = 0; step = 1; count = 2; };", "carriers=[-3e5, 1e5, 2e5]"),
        ("carriers = 5;", "carriers=-3e5,1e5,2e5"),
        ("carriers = [5];", "carriers={first=-3e5; step=1e5; count=6;}"),
        ('frequency = "all"; carriers = [-3e5, 1e5, 2e5];', "frequency={min=0; max=0;}"),
    ],
)
def test_an_override_replaces_the_other_form(band, text, override):
    band.configure(text)
    assert found(band, "-s", override) == SENDERS


def test_an_entry_has_its_own_and_takes_the_rest_from_the_instance(band):
    entries = """references=({name="a"; file="%s"; carriers=[-299e3, 201e3];},
        {name="b"; file="%s"; frequency={min=0; max=1e3;};}, {name="c"; file="%s";})"""
    band.configure("carriers = [99.5e3]; frequency = { min = -2e3; max = -1e3; };")
    overrides = ["-s", "pfa=1e-9", "-s", entries % ((band.folder / "sync.cf32",) * 3)]
    events = band.detect(*overrides).events
    assert [(each["reference"], each["offset"]) for each in events] == [
        ("a", 40000),
        ("b", 40100),
        ("a", 140000),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("carriers = [0, 433.92e6];", ["433920000", "outside the sampled band", "+-500000"]),
        ("carriers = { first = 0; step = 1e5; count = 7; };", ["600000", "outside"]),
        ("carriers = { first = 0; step = 1e5; };", ["all three"]),
        ("carriers = { first = 0; step = 1; count = 5000; };", ["carriers.count", "4096"]),
        ("carriers = [];", ["one or more"]),
        ("carriers = [1e3, 1000];", ["twice"]),
        ('carriers = "1 MHz";', ["no unit"]),
        ("carriers = [0]; carriers.count = 3;", ["both set"]),
        ('frequency = "all"; frequency.max = 5;', ["both set"]),
        ('frequency = "all"; carriers = [1e3];', ["every carrier"]),
        ('frequency = "any";', ['"all"']),
        ("frequency = 5e3;", ["frequency.min"]),
        ("frequency.drift = 5;", ["frequency.drift.min"]),
        ("frequency = 1e5;", ["frequency.min", "carriers", "radio.frequency"]),
        ('carriers = "all";', ['frequency = "all"']),
        ("frequency.drift.min = 5;", ["lies above"]),
        ("frequency.drift = { min = -1e9; max = 0; };", ["limit of 256"]),
        ("frequency.drift.max = 5; integrate = { period = 5000; count = 2; };", ["integrate"]),
        ('carriers = { first = 0; step = 1; count = 300; }; report = "best";', ["256", "best"]),
    ],
)
def test_a_wrong_one_is_refused(band, text, words):
    band.configure(text)
    band.detect().assert_refused(*words)


@pytest.mark.parametrize("coherent", ["true", "false"])
def test_carriers_on_all_channels_have_one_limit(band, coherent):
    word = 'waveform = "sync-word"; hex = "1acffc1d"; symbol_rate = 1e3; modulation = "gmsk";'
    word += f"coherent = {coherent};"
    band.configure("channels = 2; carriers = { first = 0; step = 100; count = 2049; };", word)
    band.settings.write_text(band.settings.read_text().replace("threshold = 0.5;", ""))
    band.detect().assert_refused("2049 carriers on 2 channels", "4096")


def test_a_thousands_separator_is_not_two_carriers(band):
    band.detect("-s", "carriers=100,000").assert_refused("100,000", "thousands separator")


def test_a_slice_gives_the_whole_files_events(band):
    air = np.fromfile(band.folder / "air.cf32", np.complex64)
    tone = 20 * np.exp(2j * np.pi * 0.103 * np.arange(6 * COUNT))
    (np.tile(air, 6) + tone).astype(np.complex64).tofile(band.folder / "air.cf32")
    band.configure("carriers = [-3e5, 1e5, 2e5];")
    whole = band.detect("-s", "pfa=1e-9").events
    assert len(whole) == 18
    sliced = band.detect("-s", "pfa=1e-9", "--start", 5 * COUNT + 40050).events
    assert sliced == [pytest.approx(event, rel=1e-6, abs=0.011) for event in whole[-2:]]


def test_annotations_have_each_peaks_band_and_another_carriers_are_kept(band):
    for carriers in ("-3e5", "1e5,2e5"):
        band.detect("-s", "pfa=1e-9", "-s", f"carriers={carriers}", "--annotate")
    marks = json.loads((band.folder / "air.sigmf-meta").read_text())["annotations"]
    edges = np.array(
        [[each["core:freq_lower_edge"], each["core:freq_upper_edge"]] for each in marks]
    )
    assert edges.mean(axis=1) == pytest.approx([hertz for _, hertz in SENDERS], abs=2e3)
    assert np.diff(edges).ravel() == pytest.approx([1e6 / EACH] * 3, rel=0.25)


def test_the_spectrogram_has_each_sender_in_its_box(band):
    _, trace, pixels = plot(band, "-s", "pfa=1e-9", "-s", "carriers=-3e5,1e5,2e5")
    assert [place for place, _ in trace.rings] == pytest.approx([0.2, 0.7], abs=0.006)
    assert trace.filled[:780].all()
    assert hottest(pixels)[:2] == pytest.approx((0.5, 0.5), abs=0.02)
    shown = pixels[SPECTROGRAM].astype(int)
    height, width = shown.shape[:2]
    is_line, near = (
        (shown.min(axis=2) > 150) & (shown[..., 0] > 170),
        np.zeros((height, width), bool),
    )
    for offset, hertz in SENDERS:
        row, first, last = (
            round((0.5 - hertz / 1e6) * height),
            offset * width // COUNT,
            (offset + 128 * EACH) * width // COUNT,
        )
        assert is_line[row - 8 : row + 8, first + 2 : last - 2].any(axis=0).all()
        assert shown[row, first + 4 : last - 4, 1].mean() > 2 * shown[..., 1].mean()
        near[row - 8 : row + 9, first - 3 : last + 4] = True
    assert not is_line[~near].any()


def test_drift_is_printed_only_where_it_is_searched(band):
    assert "drift" not in band.detect("-s", "pfa=1e-9", "-s", "carriers=2e5").events[0]
    band.configure("carriers = 2e5; frequency.drift = { min = -1e6; max = 1e6; };")
    assert band.detect("-s", "pfa=1e-9").events[0]["drift"] == pytest.approx(0, abs=1e4)
