"""The satellites' codes, and dwells that follow their carriers."""

import zlib
from pathlib import Path

import numpy as np
import peaktag as package
import pytest
from conftest import peaktag, require_backend

L1 = 1575.42e6
# The chips in a second, and the second half of each over its first.
SIGNALS = {
    "gps-ca": (1.023e6, 1),
    "gps-l2c": (511.5e3, 0),
    "gps-l5": (10.23e6, 1),
    "galileo-e1": (1.023e6, -1),
    "galileo-e5a": (10.23e6, 1),
    "beidou-b1i": (2.046e6, 1),
    "beidou-b1c": (1.023e6, -1),
}
L1_CODES = [
    {"name": "G", "waveform": "gps-ca", "id": "6-8"},
    {"name": "E", "waveform": "galileo-e1", "id": "1-2"},
    {"name": "C", "waveform": "beidou-b1c", "id": "19-20"},
]


def checksums(name):
    lines = Path(__file__).with_name("code_checksums.txt").read_text().splitlines()
    return [
        pair.split(":") for line in lines if line.split()[0] == name for pair in line.split()[1:]
    ]


@pytest.mark.parametrize("name", SIGNALS)
def test_every_code_has_its_checksum_and_its_subcarrier(name):
    rate, second_half = SIGNALS[name]
    assert len(checksums(name)) >= 50
    for number, checksum in checksums(name):
        first, second = package.waveform(name, 2 * rate, id=int(number)).real.reshape(-1, 2).T
        text = (ord("0") + (first < 0)).astype(np.uint8).tobytes()
        assert f"{zlib.crc32(text):08x}" == checksum, number
        assert np.array_equal(second, second_half * first)


def noise(count, seed=1):
    return np.random.default_rng(seed).standard_normal(2 * count).view(complex) / np.sqrt(2)


def satellite(name, number, count, rate, offset, hertz, cn0, intermediate=0):
    """Its code runs as much too fast as its carrier is too high."""
    halves, n = np.sign(package.waveform(name, 2.046e6, id=number).real), np.arange(count)
    places = np.floor((n - offset) * (1 + hertz / L1) * 2.046e6 / rate).astype(int)
    turns = (hertz + intermediate) / rate * n
    return (
        halves[places % len(halves)] * np.exp(2j * np.pi * turns) * np.sqrt(10 ** (cn0 / 10) / rate)
    )


def about(hertz, reach):
    return {"min": hertz - reach, "max": hertz + reach}


@pytest.mark.parametrize("backend", ["cpu", "liquid", "cuda"])
@pytest.mark.parametrize("ppm", [-60, 60])
def test_a_long_dwell_follows_a_clocks_error(backend, ppm):
    require_backend(backend)
    count, hertz = 2048 * 202, ppm * 1e-6 * L1
    x = satellite("gps-ca", 7, count, 2.048e6, 200.4, hertz, 33) + noise(count)
    code = {"waveform": "gps-ca", "id": 7}
    keys = {"sample_rate": 2.048e6, "backend": backend, "frequency": about(hertz + 3e3, 4e3)}
    assert len(package.detect(x, code, integrate={"count": 100}, **keys)) == 0
    peaks = package.detect(x, code, integrate={"count": 100, "carrier": L1}, **keys)
    arrivals = [200.4, 200.4 + 204800 / (1 + hertz / L1)]
    assert peaks["offset"] + peaks["fraction"] == pytest.approx(arrivals, abs=0.6)
    assert peaks["frequency"] == pytest.approx([hertz] * 2, abs=100)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize("overlap", [1, 2])
def test_each_frequency_has_its_own_period(backend, overlap):
    require_backend(backend)
    count, wanted = 2048 * 62, {"G06": (300, -48e3), "G07": (1500, 45e3)}
    x = noise(count)
    for name, (offset, hertz) in wanted.items():
        x += satellite("gps-ca", int(name[1:]), count, 2.048e6, offset, hertz, 40)
    keys = {"sample_rate": 2.048e6, "backend": backend, "frequency": about(0, 50e3)}
    peaks = package.detect(
        x, L1_CODES[0], integrate={"count": 60, "carrier": L1}, overlap=overlap, **keys
    )
    assert list(peaks["reference"]) == list(wanted)
    assert peaks["offset"] + peaks["fraction"] == pytest.approx([300, 1500], abs=0.7)
    assert peaks["cn0_dbhz"] == pytest.approx([40, 40], abs=2)


@pytest.mark.parametrize("is_real", [False, True])
def test_an_intermediate_frequency_does_not_move_the_code(is_real):
    count = 6000 * 42
    x = satellite("gps-ca", 7, count, 6e6, 900, 2e3, 40, 1.5e6) + noise(count)
    dwell = {"count": 40, "carrier": L1} | ({} if is_real else {"intermediate": 1.5e6})
    keys = {"sample_rate": 6e6, "frequency": about(1.5e6, 3e3), "integrate": dwell}
    peaks = package.detect(x.real if is_real else x, L1_CODES[0], **keys)
    assert (list(peaks["reference"]), peaks["offset"][0]) == (["G07"], pytest.approx(900, abs=1))


@pytest.mark.parametrize("cn0", [35, 42, 50])
@pytest.mark.parametrize("name", ["gps-ca", "galileo-e1", "beidou-b1c"])
def test_cn0_is_within_one_and_a_half_db(name, cn0):
    count = 4000 * 81
    x = satellite(name, 7, count, 4e6, 1000.3, 530, cn0) + noise(count, cn0)
    keys = {"sample_rate": 4e6, "frequency": about(500, 500), "integrate": {"time": 0.06}}
    peaks = package.detect(x, {"waveform": name, "id": 7}, **keys)
    assert peaks["cn0_dbhz"] == pytest.approx([cn0], abs=1.5)


def whole_sky():
    count = 4000 * 52
    x = noise(count) + satellite("gps-ca", 7, count, 4e6, 1000, 300, 43)
    x += satellite("galileo-e1", 2, count, 4e6, 9000, -700, 43)
    return x + satellite("beidou-b1c", 19, count, 4e6, 30000, 120, 46)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize("dwell", [{"time": 0.02}, {"count": 2}])
def test_codes_of_three_lengths_share_a_dwell(backend, dwell):
    require_backend(backend)
    keys = {"sample_rate": 4e6, "frequency": about(0, 1e3), "backend": backend}
    peaks = package.detect(whole_sky(), L1_CODES, integrate=dwell | {"carrier": L1}, **keys)
    assert list(peaks["reference"]) == ["G07", "E02", "C19"] * 2
    assert peaks["offset"] == pytest.approx([1000, 9000, 30000, 81000, 89000, 110000], abs=1)


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_strong_satellite_shows_none_of_another_system_and_hides_none(backend):
    require_backend(backend)
    count = 4000 * 125
    x = noise(count) + satellite("gps-ca", 7, count, 4e6, 1000, 300, 57)
    x += satellite("galileo-e1", 2, count, 4e6, 9000, -700, 37)
    keys = {"sample_rate": 4e6, "frequency": about(0, 1e3), "backend": backend}
    keys["integrate"] = {"time": 0.06}
    galileo = L1_CODES[1] | {"id": "1-6"}
    assert list(package.detect(x, galileo, **keys)["reference"]) == ["E02"] * 2
    peaks = package.detect(x, [L1_CODES[0], galileo], **keys)
    assert list(peaks["reference"]) == ["G07", "E02"] * 2


@pytest.mark.parametrize("cn0", [50, 51, 51.5, 52])
def test_a_code_that_is_part_of_another_stays_beside_any_satellite(cn0):
    count = 4000 * 46
    x = noise(count) + satellite("gps-ca", 7, count, 4e6, 1000.5, 250, 47)
    x += satellite("gps-ca", 9, count, 4e6, 3000, 0, cn0)
    own = {"once": {"id": 7}, "twice": {"id": 7, "repeat": 2}, "other": {"id": 9}}
    codes = [{"name": name, "waveform": "gps-ca"} | keys for name, keys in own.items()]
    keys = {"sample_rate": 4e6, "frequency": about(0, 1e3), "integrate": {"time": 0.04}}
    assert set(package.detect(x, codes, **keys)["reference"]) == set(own)


def test_a_long_dwell_in_narrow_noise_gives_a_weak_signals_frequency():
    def narrowed(x, share):
        kept = np.fft.ifft(np.fft.fft(x) * (abs(np.fft.fftfreq(len(x))) <= share / 2))
        return kept / kept.std()

    word, n = narrowed(noise(2048, 5), 1 / 128), np.arange(2048 * 1002)
    x = narrowed(noise(len(n), 2), 1 / 64) + 0.01 * noise(len(n), 3)
    x += 0.19 * word[(n - 700) % 2048] * np.exp(2j * np.pi * 100 / 2.048e6 * n)
    keys = {"frequency": about(0, 1e3), "integrate": {"period": 2048, "count": 100}}
    peaks = package.detect(x, word, sample_rate=2.048e6, **keys)
    assert len(peaks) >= 5 and peaks["frequency"] == pytest.approx(100, abs=200)


def test_the_plot_looks_closely_at_a_code_that_is_not_the_longest(tmp_path):
    x = noise(4000 * 30) + satellite("gps-ca", 7, 4000 * 30, 4e6, 1000, 300, 43)
    x.astype(np.complex64).tofile(tmp_path / "sky.cf32")
    (tmp_path / "sky.cfg").write_text(
        """sample_rate = 4e6; integrate = { count = 5; carrier = 1575.42e6; };
        references = ( { waveform = "gps-ca"; id = 7; }, { waveform = "galileo-e1"; id = 1; } );"""
    )
    plot = tmp_path / "sky.png"
    result = peaktag("detect", "-c", tmp_path / "sky.cfg", "--plot", plot, tmp_path / "sky.cf32")
    assert result.offsets == [1000] and plot.exists()


@pytest.mark.parametrize(
    ("reference", "keys", "words"),
    [
        (
            {"waveform": "galileo-e1", "id": 1},
            {"sample_rate": 2e6},
            "half chips.*raise sample_rate",
        ),
        ({"waveform": "gps-l5", "id": 1}, {}, "raise sample_rate"),
        ({"waveform": "gps-l2c", "id": 64}, {}, "no id 64"),
        (L1_CODES, {"integrate": {"count": 1}}, "10 ms does not hold whole periods of a code of 4"),
        (L1_CODES, {"integrate": True}, "group of keys"),
        (L1_CODES, {"integrate": {"carrier": L1}}, "add integrate.count"),
        (L1_CODES, {"integrate": {"count": 2, "intermediate": 1e6}}, "add integrate.carrier"),
        (L1_CODES, {"integrate": {"count": 2, "carrier": 1575.42}}, "give it in Hz"),
        (
            L1_CODES,
            {"integrate": {"count": 2, "carrier": L1}, "frequency": about(1e6, 1e3)},
            "set integrate.intermediate",
        ),
        ([L1_CODES[0], np.ones(4000)], {}, "cannot mix"),
        (np.ones(4000), {"integrate": {"count": 2}}, "add integrate.period"),
    ],
)
def test_bad_settings_name_their_cause(reference, keys, words):
    with pytest.raises(package.SettingsError, match=words):
        package.detect(
            noise(100), reference, **{"sample_rate": 4e6, "frequency": about(0, 1e3)} | keys
        )


def test_time_and_count_replace_each_other_but_not_in_one_file(tmp_path):
    def shortest(text, **dwell):
        (tmp_path / "a.cfg").write_text(f"sample_rate = 2e6; integrate = {{ {text} }};")
        with package.Stream(L1_CODES[0], tmp_path / "a.cfg", integrate=dwell) as stream:
            return stream.info()["shortest"]

    assert shortest("count = 10;", time=0.02) == shortest("time = 1;", count=20) == 41999
    with pytest.raises(package.SettingsError, match="keep one"):
        shortest("count = 10; time = 1;", carrier=L1)


def test_samples_too_few_for_a_dwell_get_a_warning():
    with pytest.warns(RuntimeWarning, match="needs 41999"):
        package.detect(noise(40000), L1_CODES[0], sample_rate=2e6, integrate={"time": 0.02})
