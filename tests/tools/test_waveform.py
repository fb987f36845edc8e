"""The built-in waveforms, against the standards' own properties and against real signals."""

import json
import re

import numpy as np
import pytest
from conftest import BURSTS, RECORDINGS, needs_recordings, peaktag


@pytest.fixture
def make(tmp_path):
    def write(rate, *words):
        result = peaktag("waveform", "-s", f"sample_rate={rate}", *words, "-o", tmp_path / "w.cf32")
        assert result.status == 0, result.err
        return np.fromfile(tmp_path / "w.cf32", np.complex64)

    return write


def likeness(a, b):
    return abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)


def circular(a, b):
    return np.fft.ifft(np.fft.fft(a) * np.fft.fft(b).conj())


def turns(samples):
    return np.angle(samples[1:] * samples[:-1].conj()) / (2 * np.pi)


def test_the_list_names_each_with_its_keys():
    listed = peaktag("waveform").out
    for name in ["gps-ca", "glonass-ca", "lte-pss", "nr-pss", "wifi-ltf", "adsb", "sync-word"]:
        assert re.search(f"^{name} .*\n +keys: ", listed, re.MULTILINE)


@pytest.mark.parametrize(("prn", "octal"), [(1, 0o1440), (2, 0o1620), (19, 0o1633), (32, 0o1712)])
def test_gps_starts_with_the_standards_ten_chips_and_is_a_gold_code(make, prn, octal):
    code = make(1.023e6, "gps-ca", f"id={prn}")
    assert "".join("01"[int(chip < 0)] for chip in code.real[:10]) == f"{octal:010b}"
    assert set(np.round(circular(code, make(1.023e6, "gps-ca", "id=7")).real)) == {-65, -1, 63}


def test_glonass_channels_are_562500_hz_apart(make):
    shift = make(8e6, "glonass-ca", "id=-3") * make(8e6, "glonass-ca")
    assert turns(shift) * 8e6 == pytest.approx(-3 * 562.5e3, abs=1)


@pytest.mark.parametrize("words", [["degree=7"], ["taps=9,5"]])
def test_an_m_sequence_has_flat_sidelobes(make, words):
    code = make(1, "m-sequence", *words)
    assert circular(code, code)[1:] == pytest.approx(-1, abs=1e-3)


@pytest.mark.parametrize("length", [2, 3, 4, 5, 7, 11, 13])
def test_a_barker_code_has_no_sidelobe_over_one(make, length):
    code = make(4, "barker", f"length={length}", "symbol_rate=1")[::4].real
    assert max(abs(np.correlate(code, code, "full")[length:])) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("length", [139, 64])
def test_zadoff_chu_has_no_sidelobes(make, length):
    code = make(1, "zadoff-chu", "id=25", f"length={length}")
    assert abs(code) == pytest.approx(1, abs=1e-5)
    assert circular(code, code)[1:] == pytest.approx(0, abs=1e-3)


def test_zadoff_chu_on_subcarriers_is_ltes_pss(make):
    symbol = make(1.92e6, "zadoff-chu", "id=29", "length=63", "subcarrier_spacing=15e3")
    assert symbol == pytest.approx(make(1.92e6, "lte-pss", "id=1"), abs=1e-4)


@pytest.mark.parametrize(
    "words", [["lte-pss", "id=1"], ["nr-pss", "id=2", "subcarrier_spacing=15e3"]]
)
def test_a_symbol_is_the_same_at_any_rate(make, words):
    assert make(5.76e6, *words)[::3] == pytest.approx(make(3.84e6, *words)[::2], abs=1e-4)


def test_wifi_starts_with_the_standards_samples_and_repeats(make):
    field = make(20e6, "wifi-ltf")
    assert likeness(field[:4], [-0.156, 0.012 - 0.098j, 0.092 - 0.106j, -0.092 - 0.115j]) > 0.9999
    assert field[:96] == pytest.approx(field[64:], abs=1e-5)


def test_adsb_has_its_pulses(make):
    assert "".join(f"{v:.0f}" for v in make(2e6, "adsb", "bits=10").real) == "10100001010000001001"


def test_a_lora_chirp_sweeps_its_band(make):
    up = make(500e3, "chirp", "bandwidth=125e3", "spreading_factor=7", "repeat=2")
    assert turns(up[:512]) * 500e3 == pytest.approx((np.arange(511) - 255.5) * 125e3 / 512, abs=1)
    down = make(500e3, "chirp", "bandwidth=125e3", "duration=1.024e-3", "down=true")
    assert down == pytest.approx(up[512:].conj(), abs=1e-4)


def test_a_sync_word_in_each_modulation(make):
    bits = np.array([int(bit) for bit in f"{0x1ACFFC1D:032b}"])
    word = ["sync-word", "hex=0x1ACF_FC1D", "symbol_rate=1e3"]
    assert make(4e3, *word) == pytest.approx(np.repeat(1 - 2 * bits, 4), abs=1e-5)
    pairs = (1 - 2 * bits[::2] + 1j - 2j * bits[1::2]) / np.sqrt(2)
    assert make(2.5e3, *word, "modulation=qpsk", "pulse=rc")[::5] == pytest.approx(
        pairs[::2], abs=1e-3
    )
    fsk = make(8e3, *word, "modulation=fsk", "deviation=700")
    assert turns(fsk) * 8e3 == pytest.approx(np.repeat(1400 * bits - 700, 8)[:-1], abs=1)
    gmsk = turns(make(8e3, *word, "modulation=gmsk", "bt=0.3")) * 8e3
    assert list(gmsk[3::8] > 0) == list(bits)
    assert max(gmsk) == pytest.approx(250, abs=1)
    assert max(abs(np.diff(gmsk))) < 80


def test_root_raised_cosine_twice_is_free_of_interference(make):
    word = ["sync-word", "hex=1acffc1d", "symbol_rate=1"]
    shaped = make(4, *word, "pulse=rrc", "rolloff=0.5")
    f = abs(np.fft.fftfreq(128)) * 4
    matched = np.fft.ifft(np.fft.fft(shaped) * np.cos(np.pi * np.clip(f - 0.25, 0, 0.5)))
    assert likeness(matched[::4][4:-4], make(1, *word)[4:-4]) > 0.9995


def test_a_reference_cut_from_a_recording_finds_its_like(bench):
    cut = ["--cut", bench.folder / "air.cf32", "start=5000", "count=128"]
    assert peaktag("waveform", *cut, "-o", bench.folder / "cut.cf32").status == 0
    peaktag("waveform", *cut, "-o", bench.folder / "air.cf32").assert_refused("itself")
    peaktag("waveform", *cut, "-o", bench.folder / "cut.cs16").assert_refused(".cf32")
    bench.configure(entry='file = "cut.cf32";')
    assert bench.detect().offsets == BURSTS


def write_barker(path):
    return peaktag("waveform", "-s", "sample_rate=1e6", "barker", "-o", path)


@pytest.mark.parametrize("name", ["w.npy", "W.NPY"])
def test_a_npy_ending_gets_a_numpy_array(make, tmp_path, name):
    result = write_barker(tmp_path / name)
    assert result.status == 0 and "warning" not in result.err
    assert (tmp_path / name).read_bytes()[127:] == b"\n" + make(1e6, "barker").tobytes()
    assert np.array_equal(np.load(tmp_path / name), make(1e6, "barker"))
    assert np.array_equal(make(1e6, "--cut", tmp_path / name), make(1e6, "barker"))


@pytest.mark.parametrize("ending", ["sdriq", "c16", "fc64", "cf32_be", "ci16_le", "complex16s"])
def test_an_ending_that_hints_at_another_format_gets_cf32_and_a_warning(make, tmp_path, ending):
    result = write_barker(tmp_path / f"w.{ending}")
    assert result.status == 0 and "its ending says otherwise" in result.err
    assert (tmp_path / f"w.{ending}").read_bytes() == make(1e6, "barker").tobytes()


@pytest.mark.parametrize("ending", ["cfile", "complex", "cf32_le", "bin"])
def test_an_ending_that_allows_cf32_gets_no_warning(tmp_path, ending):
    result = write_barker(tmp_path / f"w.{ending}")
    assert result.status == 0 and "warning" not in result.err


@pytest.mark.parametrize(
    ("ids", "names"),
    [('"9-10"', "g09 g10"), ("[2, 31]", "g02 g31"), ("7", "g"), ('"1,4-5"', "g01 g04 g05")],
)
def test_one_entry_names_several_ids(bench, ids, names):
    bench.configure(
        entry=f'name = "g"; waveform = "GPS-CA"; id = {ids};', rate="sample_rate = 2e6;"
    )
    assert f"of 2000 samples: {names}\n" in peaktag("info", "-c", bench.settings).out


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ('waveform = "gps";', "peaktag waveform"),
        ('waveform = "gps-ca";', "id from 1 to 210"),
        ('waveform = "gps-ca"; id = "5-299";', "id from 1 to 210"),
        ('waveform = "gps-ca"; id = 1;', "raise sample_rate"),
        ('waveform = "barker"; id = 1;', "takes no `id`"),
        ('waveform = "barker"; length = 6;', "no code of 6"),
        ('waveform = "m-sequence"; taps = [8, 4];', "repeats early"),
        ('waveform = "zadoff-chu"; id = 3; length = 63;', "no factor in common"),
        (
            'waveform = "zadoff-chu"; id = 1; length = 7; subcarrier_spacing = 15e3; repeat = 2;',
            "takes no",
        ),
        ('waveform = "sync-word"; hex = "xyz";', "hex ="),
        ('waveform = "sync-word"; hex = "ab"; modulation = "fsk";', "deviation"),
        ('waveform = "chirp"; bandwidth = 1e3; duration = 1e3;', "over the limit"),
        ('waveform = "barker"; file = "sync.cf32";', "either"),
        ('file = "sync.cf32"; start = 100; count = 100;', "ends before"),
    ],
)
def test_a_bad_entry_is_told_its_cure(bench, entry, words):
    bench.configure(entry=entry)
    bench.detect().assert_refused("radio.cfg:3", words)


FAMILIES = {
    r"gps_ca_prn(\d+)": ["gps-ca", "id={}"],
    r"glonass_ca()": ["glonass-ca"],
    r"lte_pss(\d)": ["lte-pss", "id={}"],
    r"nr_pss(\d)_30k": ["nr-pss", "id={}", "subcarrier_spacing=30e3"],
    r"wifi_lltf()": ["wifi-ltf"],
    r"modes_msg_([0-9a-f]+)": ["adsb", "hex={}"],
}


@needs_recordings
def test_they_match_references_made_from_the_standards(make):
    checked = 0
    for path in sorted((RECORDINGS / "references").glob("*.cf32")):
        for pattern, words in FAMILIES.items():
            if found := re.fullmatch(pattern + r"_(\d+)M(\d*)", path.stem):
                made = make(f"{found[2]}.{found[3]}e6", *(word.format(found[1]) for word in words))
                assert likeness(made, np.fromfile(path, np.complex64)) > 0.999, path.name
                checked += 1
    assert checked >= 70


@needs_recordings
@pytest.mark.parametrize(
    ("case", "entry"),
    [
        ("gps_cttc", 'waveform="gps-ca"; id="1-32"'),
        ("glonass_nt1065", 'waveform="glonass-ca"'),
        ("lte_rtlsdr_739", 'waveform="lte-pss"; id="0-2"'),
        ("nr_srs_n78", 'waveform="nr-pss"; id="0-2"; subcarrier_spacing=30e3'),
        ("wifi_mcs2", 'waveform="wifi-ltf"'),
    ],
)
def test_they_find_the_real_signals(case, entry):
    known = json.loads((RECORDINGS / f"{case}.json").read_text())
    settings = ["-c", RECORDINGS / f"{case}.cfg", "-s", f"references=({{{entry}}})"]
    found = set(peaktag("detect", *settings, RECORDINGS / known["recording"]).offsets)
    for peak in known["peaks"]:
        near = any(abs(offset - peak["offset"]) <= known["offset_tolerance"] for offset in found)
        assert near or not peak["required"]
